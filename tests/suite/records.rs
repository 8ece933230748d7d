//! What ends a record, and what is dropped from one: padding, repeated headers, empty extra fields, escapes.

use crate::harness::*;
use crate::packing::gzip;

#[test]
fn a_lone_return_is_text_only_if_that_makes_the_rows_even() {
    for end in ["\n", "\r\n"] {
        let csv = format!("n,note,qty{end}1,ok,3{end}2,bent\rreturned,4{end}3,ok,5{end}");
        import(&csv, &[]).is("n Int64|note Utf8|qty Int64", &["1|ok|3", "2|bent\rreturned|4", "3|ok|5"]);
        import(&csv, &["--line-end=any"]).fails(1, "line 3");
    }
    import("n,v\n1,a\r2,b\n3,c\n", &[]).is("n Int64|v Utf8", &["1|a", "2|b", "3|c"]);
    import("v\na\rb\nc\n", &[]).is("v Utf8", &["a", "b", "c"]);
}

#[test]
fn a_lone_return_may_come_where_no_sample_looks() {
    let rows = format!("1,{},2\n", "x".repeat(500)).repeat(100);
    let csv = format!("n,v,w\n{rows}3,a\rb,4\n{}", rows.repeat(5));
    assert_eq!(cells(import(csv, &[]).table())[100], ["3", "a\rb", "4"]);
}

#[test]
fn only_the_stated_line_end_ends_a_record() {
    let cases = [
        ("lf", "\n", "a\rb\r"),
        ("cr", "\r", "\na\nb"),
        ("crlf", "\r\n", "\na\rb\n\r"),
        ("\\x02", "\x02", "a\r\nb"),
        ("\\x00", "\0", "a\nb"),
        ("~", "~", "a\nb"),
    ];
    for (flag, end, text) in cases {
        let rows: String = (0..20).map(|n| format!("{n},\"q{end}\",{text}{end}")).collect();
        let csv = format!("Title{end}{end}n,q,v{end}{rows}short{end}{end}20,\"open{end}21,q,{text}");
        let mut expected: Vec<_> = (0..20).map(|n| [n.to_string(), format!("q{end}"), text.into()]).collect();
        expected.push(["21".into(), "q".into(), text.into()]);
        let folder = Folder::with(&[("a.csv", csv.as_bytes()), ("b.csv", &gzip(csv.as_bytes()))]);
        let imported = folder.import(&["@a.csv", "@b.csv", "--line-end", flag, "--on-error=skip"]);
        assert_eq!(
            cells(imported.says("skipped 4 bad records").says("a.csv, line 44").table()),
            [&expected[..], &expected].concat(),
            "{flag}"
        );
    }
    import("a;b", &["-d;", "--line-end=;"]).fails(2, "also the delimiter");
}

#[test]
fn control_bytes_with_no_line_end_name_the_flag() {
    for ending in ["", "\n"] {
        import(format!("1,bolt\x022,nut\x02{ending}"), &[]).fails(1, "--line-end '\\x02'");
    }
    import("a,b\x1a", &["--header"]).is("a Utf8|b Utf8", &[]);
    import("1\x012", &[]).is("column_1 Int64|column_2 Int64", &["1|2"]);
    import("1,a\x02b", &["--line-end=any", "--no-header"]).is("column_1 Int64|column_2 Utf8", &["1|a\x02b"]);
}

#[test]
fn padding_is_dropped_only_at_the_start_of_a_record() {
    let nuls = "\0".repeat(150);
    import(format!("n,v\n1,a\n{nuls}\"2\",\0b\n\0\n3,c\0\n"), &[])
        .is("n Int64|v Utf8", &["1|a", "2|\0b", "3|c\0"])
        .says("NUL bytes at the starts of lines, the first at in.csv, line 3");
    // A mark falls on every place in a kernel's 64 bytes.
    let rows: String =
        (0..70).map(|n| format!("\u{feff}\"{n}\",\u{feff}{}\n\u{ff01},»\n", "x".repeat(n % 7))).collect();
    let expected = (0..70)
        .flat_map(|n| [[n.to_string(), format!("\u{feff}{}", "x".repeat(n % 7))], ["\u{ff01}".into(), "»".into()]]);
    let imported = import(format!("n,v\n{rows}"), &[]);
    assert_eq!(cells(imported.table()), expected.collect::<Vec<_>>());
    assert!(!imported.run.stderr.contains("NUL"));
}

#[test]
fn padding_counts_towards_a_records_size() {
    let flags = ["--max-record-size=50", "--comment=#", "--header", "-d,"];
    for padding in ["\0".repeat(51), "\0".repeat(90), "\u{feff}".repeat(17)] {
        import(format!("n,v\n1,a\n{padding}2,b\n"), &flags).fails(1, "--max-record-size");
    }
    import(format!("n,v\n1,a\n{}2,b\n", "\0".repeat(47)), &flags).is("n Int64|v Utf8", &["1|a", "2|b"]);
}

#[test]
fn joined_files_lose_their_repeated_headers() {
    let csv = "\u{feff}\"n\",v\r\n1,a\r\n2,b\r\n".repeat(3);
    let imported = import(&csv, &[]).is("n Int64|v Utf8", &["1|a", "2|b"].repeat(3));
    imported.says("dropped 2 repeats of the header, the first at in.csv, line 4").says("6 rows read");
    import(&csv, &["--limit=3", "--type=n=int8"]).is("n Int8|v Utf8", &["1|a", "2|b", "1|a"]).says("dropped 1 repeat");
    assert_eq!(cells(import(&csv, &["--keep-repeated-headers"]).table())[2], ["n", "v"]);
    import("v\na\nv\n", &[]).is("v Utf8", &["a", "v"]);
    import("n,v\n1,a\nn,w\n", &[]).is("n Utf8|v Utf8", &["1|a", "n|w"]);
}

#[test]
fn empty_fields_past_the_headers_are_dropped_aloud() {
    import("n,v\n1,a,,,\n2,b,,,\n3,c,\n4,d\n", &[])
        .is("n Int64|v Utf8", &["1|a", "2|b", "3|c", "4|d"])
        .has_no_warning();
    let rare = "n,v\n1,a\n2,b\n3,c,,\"\"\n4,d\n";
    import(rare, &[])
        .is("n Int64|v Utf8", &["1|a", "2|b", "3|c", "4|d"])
        .says("warning: dropped empty fields past the header's, the first at in.csv, line 4");
    import(rare, &["--columns=2"]).fails(1, "found 4");
    import("n,v\n1,a,,\n2,b,,\n3,c,,x\n4,d,,\n", &[]).fails(1, "found 4");
}

#[test]
fn a_databases_escapes_are_decoded_by_flag() {
    let csv = "1\ta\\nb\\tc\\r\\0\t\\N\n2\tC:\\\\new\t\\\\N\n3\t\"q\" \\\\\tx\\\\\\n\n".repeat(6);
    let decoded = ["1|a\nb\tc\r\0|∅", "2|C:\\new|\\N", "3|\"q\" \\|x\\\n"].repeat(6);
    import(&csv, &["--unescape"]).is("column_1 Int64|column_2 Utf8|column_3 Utf8", &decoded).has_no_warning();
    import("n,v\n1,\"a\\nb\\\"\"\n", &["--unescape"]).is("n Int64|v Utf8", &["1|a\nb\""]);
    import("n\tv\n1\ta\\nb\n", &[]).is("n Int64|v Utf8", &["1|a\\nb"]).says("--unescape");
    import("n\tv\n1\tC:\\new\n2\tC:\\Users\n", &[]).has_no_warning();
}

#[test]
fn a_line_of_spaces_is_a_value_of_one_column() {
    import("v\nx\n  \n\ny\n", &[]).is("v Utf8", &["x", "  ", "∅", "y"]);
    import("v\n1\n  \n2\n", &[]).is("v Int64", &["1", "∅", "2"]);
    import("v,w\n1,a\n  \n2,b\n", &[]).is("v Int64|w Utf8", &["1|a", "2|b"]);
}
