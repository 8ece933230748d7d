use crate::harness::*;

const PAIR: &str = "n Int64|v Utf8";

#[test]
fn line_ends_of_every_kind_end_records() {
    import("n,v\r\n1,a\n2,b\r3,c\r\n\r\n  \n4,d", &[]).is(PAIR, &["1|a", "2|b", "3|c", "4|d"]);
    import("n,v\n1,a\n\x1a", &[]).is(PAIR, &["1|a"]);
}

#[test]
fn quotes_open_only_at_the_start_of_a_field() {
    import("n,v\n1,3\" nail\n2,hose 12\"\n3,6\" by 2\"\n", &[])
        .is(PAIR, &["1|3\" nail", "2|hose 12\"", "3|6\" by 2\""]);
}

#[test]
fn quoted_fields_keep_their_text() {
    let csv = "n,v\n1,\"say \"\"go\"\", then\"\n2,\"a\r\nb\rc\n\"\n3,\"\"\"\"\n4,\"D:\\\"  \n5,\"\"\n6,\n";
    import(csv, &[]).is(PAIR, &["1|say \"go\", then", "2|a\r\nb\rc\n", "3|\"", "4|D:\\", "5|", "6|∅"]);
}

#[test]
fn anything_may_straddle_a_chunk_or_a_tile() {
    let values = ["\"x\r\n9,\"\"y\"\"\n\"", "é€𝄞", "3\" nail", "\"\""];
    let expected = ["x\r\n9,\"y\"\n", "é€𝄞", "3\" nail", ""];
    let rows: String = (0..6000).map(|n| format!("{n},{}\r\n", values[n % 4])).collect();
    let want: Vec<String> = (0..6000).map(|n| format!("{n}|{}", expected[n % 4])).collect();
    import(format!("n,v\r\n{rows}"), &[]).is(PAIR, &want.iter().map(String::as_str).collect::<Vec<_>>());
}

#[test]
fn a_record_may_be_far_longer_than_a_chunk() {
    let long = "lorem, \"\"ipsum\"\"\n".repeat(9000);
    import(format!("n,v\n1,a\n2,\"{long}\"\n3,b\n"), &[])
        .is(PAIR, &["1|a", &format!("2|{}", long.replace("\"\"", "\"")), "3|b"]);
}

#[test]
fn a_blank_line_is_null_in_one_column() {
    import("n\n1\n\n2\n \n3\n\n\n", &[]).is("n Int64", &["1", "∅", "2", "∅", "3"]);
}

#[test]
fn long_delimiters_match_whole() {
    import("n||v\n1||a|b\n2|||c\n3||\"d||\"\n", &["--delimiter", "||"]).is(PAIR, &["1|a|b", "2||c", "3|d||"]);
    import("n→v\n1→←\n", &["--delimiter", "→"]).is(PAIR, &["1|←"]);
    import("n<=>|v\n\"1\"<=>|<=>\n", &["--delimiter", "<=>|"]).is(PAIR, &["1|<=>"]);
}

#[test]
fn an_escape_applies_only_where_one_is_needed() {
    let csv = "n,v\n1,\"a\\\"b\\\\\"\n2,c\\,d\n3,C:\\temp\n4,\\N\n5,e\\\nf\n";
    import(csv, &["--escape", "\\"]).is(PAIR, &["1|a\"b\\", "2|c,d", "3|C:\\temp", "4|∅", "5|e\nf"]);
}

#[test]
fn comments_start_only_at_a_line_start() {
    import("n,v\n#\"x\n1,a#b\n2,\"c\n#d\"\n# end", &["--comment", "#"]).is(PAIR, &["1|a#b", "2|c\n#d"]);
}

#[test]
fn trimming_leaves_quoted_spaces() {
    import("n,v\n  1 ,  a b  \n \"2\" , \" c \" \n3,  \n", &["--trim"]).is(PAIR, &["1|a b", "2| c ", "3|∅"]);
}

#[test]
fn quoting_can_be_off() {
    import("n\tv\n1\t\"a\n2\t\"b\" c\n", &["--quote", "none"]).is(PAIR, &["1|\"a", "2|\"b\" c"]);
}

#[test]
fn records_lists_places_lengths_and_counts() {
    let folder = Folder::with(&[("in.csv", b"\xef\xbb\xbfa,b\r\n1,\"x\ny\"\r\n\r\n2\n3,4,5\n6,7")]);
    let (run, listing) = folder.agreed(&["records", "@in.csv", "-o", "@out.csv"], |_| {
        std::fs::read_to_string(folder.path("out.csv")).unwrap()
    });
    assert_eq!(run.status, 0);
    assert_eq!(
        listing,
        "record,line,offset,length,columns,error\n1,1,3,3,2,false\n2,2,8,7,2,false\n3,5,19,1,1,true\n4,6,21,5,3,true\n5,7,27,3,2,false\n"
    );
    let (_, rows) =
        folder.agreed(&["records", "@in.csv", "-o", "@out.parquet"], |_| cells(&read(&folder.path("out.parquet"))));
    assert_eq!(rows.iter().map(|row| row.join(",")).collect::<Vec<_>>(), listing.lines().skip(1).collect::<Vec<_>>());
}

#[test]
fn records_are_measured_across_warps_and_blocks() {
    let widths = |n: usize| if [31, 32, 255, 256, 1024].contains(&n) { 5 } else { 2 };
    let csv: String = (0..1500).map(|n| format!("{}{n}\n", "x,".repeat(widths(n) - 1))).collect();
    let folder = Folder::with(&[("in.csv", csv.as_bytes())]);
    let (_, rows) =
        folder.agreed(&["records", "@in.csv", "-o", "@out.arrow"], |_| cells(&read(&folder.path("out.arrow"))));
    assert_eq!(rows.len(), 1500);
    for (n, (row, line)) in rows.iter().zip(csv.lines()).enumerate() {
        assert_eq!(row[3..], [line.len().to_string(), widths(n).to_string(), (widths(n) != 2).to_string()]);
    }
}
