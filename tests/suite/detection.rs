use crate::harness::*;

const PAIR: &str = "n Int64|v Utf8";

#[test]
fn each_usual_delimiter_is_found() {
    for delimiter in [",", ";", "\t", "|", " ", ":"] {
        import("n_v\n1_a\n2_b\n3_c\n".replace('_', delimiter), &[]).is(PAIR, &["1|a", "2|b", "3|c"]);
    }
    import("sep=;\r\nn;v\r\n1;a,b,c\r\n", &[]).is(PAIR, &["1|a,b,c"]);
    import("  n    v\n  1   ab\n 22    c\n", &[]).is(PAIR, &["1|ab", "22|c"]);
}

#[test]
fn the_delimiter_that_leaves_values_wins() {
    import("1,5;2,5\n3,5;4,5\n", &[]).is("column_1 Float64|column_2 Float64", &["1.5|2.5", "3.5|4.5"]);
    import("n\tv\n1\ta, b, c\n2\td, e, f\n", &[]).is(PAIR, &["1|a, b, c", "2|d, e, f"]);
    import("n,v\n1,a|b|c\n2,d|e|f\n", &[]).is(PAIR, &["1|a|b|c", "2|d|e|f"]);
}

#[test]
fn untidy_files_get_their_delimiter() {
    let preamble: String = (0..40).map(|n| format!("Key {n}: value, more, {n}\n")).collect();
    let cases = [
        (format!("{preamble}t\tv\n1\t0,5\n2\t0,25\n3\t1\n"), "t Int64|v Float64"),
        ("Meter: XRF, model 7\nOperator: J. Doe\n\nx,y\n1,2\n".into(), "x Int64|y Int64"),
        ("1,5 2,5\n4,5 5,25\n".into(), "column_1 Float64|column_2 Float64"),
        ("\"a b\" c\n\"d e\" f\n".into(), "a b Utf8|c Utf8"),
        ("a,\tb\n1,\t2\n3,\t4\n".into(), "a Int64|b Int64"),
        ("Oak Road 12\nElm Street 7\nAsh Lane 9\n".into(), "Oak Road 12 Utf8"),
        ("Report for March, 2024\na,b,c\nx,y,z\n".into(), "a Utf8|b Utf8|c Utf8"),
        ("weight\n12 kg\n14 kg\n15 kg\n".into(), "weight Utf8"),
        ("a, b,\"c\"\n1, 2,\"x\"\n".into(), "a Int64|b Int64|c Utf8"),
    ];
    for (csv, columns) in cases {
        import(csv, &[]).has_columns(columns);
    }
}

#[test]
fn one_column_stays_one() {
    import("name\nSmith, J\nDoe, K\n", &[]).is("name Utf8", &["Smith, J", "Doe, K"]);
    import("at\n2024-01-31 10:00\n2024-01-31 11:00\n", &[]).has_columns("at Timestamp(µs)");
    import("full name\nAnn Lee\nBo Day\n", &[]).has_columns("full name Utf8");
    import("wert\n1,5\n2,25\n", &[]).is("wert Float64", &["1.5", "2.25"]);
    import("title\nDawn\nNoon, later\nDusk\nNight\n", &[])
        .is("title Utf8", &["Dawn", "Noon, later", "Dusk", "Night"])
        .says("--delimiter");
}

#[test]
fn a_ragged_row_never_makes_a_file_one_column() {
    import("a;b\n1\n", &[]).fails(1, "line 2");
    import("n\n1\n2,3\n4\n", &[]).fails(1, "line 3");
    import("a,b,c\n1,2\n3,4\n5,6\n", &[]).fails(1, "line 2");
}

#[test]
fn other_quoting_is_taken_only_when_the_usual_fails() {
    import("n,v\n1,'a,b'\n2,'c'\n3,d\n", &[]).is(PAIR, &["1|a,b", "2|c", "3|d"]);
    import("n,v\n1,'a'\n2,'tis\n", &[]).is(PAIR, &["1|'a'", "2|'tis"]);
    import("n,v\n1,\"a \\\"b\\\" c\"\n2,d\n", &[]).is(PAIR, &["1|a \"b\" c", "2|d"]);
    import("n,v\n1,\"C:\\\"\n", &[]).is(PAIR, &["1|C:\\"]);
}

#[test]
fn an_escape_that_the_samples_miss_costs_only_another_pass() {
    let rows = "1,\"plain\"\n".repeat(4200);
    let imported = import(format!("n,v\n{rows}2,\"a \\\"b\\\" c\"\n{rows}{rows}"), &[]);
    assert_eq!(cells(imported.table())[4200], ["2", "a \"b\" c"]);
}

#[test]
fn spaces_go_only_when_every_field_has_them() {
    import("n, v\n1, \"a, b\"\n2, c\n", &[]).is(PAIR, &["1|a, b", "2|c"]).says("--no-trim");
    import("n,v\n1, a\n2,b\n", &[]).is(PAIR, &["1| a", "2|b"]);
    import("n, v\n1, a\n", &["--no-trim"]).is(PAIR, &["1| a"]);
    import("n,v\n1,a\n2, \"b, c\"\n3,d\n", &[]).fails(1, "--trim");
}

#[test]
fn lines_above_the_table_are_skipped_and_noted() {
    let details = "Account:;DE12 3456\nFrom:;01.01.2024\nTo:;31.01.2024\nBalance:;1.200,50\nOwner:;A. Lee\n\n";
    for above in
        ["Harbour report\nPrinted on Monday, 3 June\n\n", "# one\n# two; three\n", "Spend 2024;;\n;;\n", details]
    {
        import(format!("{above}n;v;w\n1;a;2\n3;b;4\n"), &[])
            .is("n Int64|v Utf8|w Int64", &["1|a|2", "3|b|4"])
            .says("--skip-rows");
    }
    import("x\ny\nn,v\n1,a\n", &["--skip-rows", "2"]).is(PAIR, &["1|a"]);
    import("Title\n\nn,v\n1,a\n2\n", &[]).fails(1, "line 5");
}

#[test]
fn a_table_is_never_taken_for_a_title() {
    import("a,b\n1,2\n3,4,5\n6,7,8\n9,10,11\n", &[]).fails(1, "line 3");
    import("a,b\n1,2\n3,4\n\nx,y,z\n5,6,7\n8,9,10\n11,12,13\n", &[]).fails(1, "line 5");
}

#[test]
fn a_last_comment_may_be_the_header() {
    assert_eq!(import("#fff,1\n#000,2\nred,3\nblue,4\ngreen,5\ngrey,6\nteal,7\n", &[]).table().num_rows(), 7);
    import("# made by a meter\n# n,v\n1,a\n2,b\n", &[]).is(PAIR, &["1|a", "2|b"]);
    let orders = format!("n,v\n#101,a\n#102,b\n{}", "103,c\n".repeat(8));
    for header in ["n,v", "#,v"] {
        assert_eq!(import(orders.replace("n,v", header), &[]).table().num_rows(), 10);
    }
    import("#1,v\n1,a\n2,b\n", &[]).is("1 Int64|v Utf8", &["1|a", "2|b"]);
    import("#,v\n1,a\n", &[]).is("# Int64|v Utf8", &["1|a"]);
}

#[test]
fn a_header_is_absent_only_when_the_first_row_is_like_the_rest() {
    import("101,pear\n102,plum\n", &[]).is("column_1 Int64|column_2 Utf8", &["101|pear", "102|plum"]).says("--header");
    import("area,2021,2022\nnorth,14,17\n", &[]).has_columns("area Utf8|2021 Int64|2022 Int64");
    import("area,2024-01-01\nnorth,14\n", &[]).has_columns("area Utf8|2024-01-01 Int64");
    import("2019,a\n2020,b\n", &[]).has_columns("column_1 Int64|column_2 Utf8");
    import("a,b\nc,d\n", &[]).is("a Utf8|b Utf8", &["c|d"]).says("--no-header");
    import("a,b\nc,d\n", &["--no-header"]).is("column_1 Utf8|column_2 Utf8", &["a|b", "c|d"]);
    import("1,2\n3,4\n", &["--header"]).is("1 Int64|2 Int64", &["3|4"]);
    import("a,b", &[]).is("a Utf8|b Utf8", &[]);
    import("Title\n\na;b;c\n", &[]).is("a Utf8|b Utf8|c Utf8", &[]);
}

#[test]
fn names_are_made_distinct() {
    import("x\nr1,1\nr2,2\n", &[]).is("column_1 Utf8|x Int64", &["r1|1", "r2|2"]).says("warning");
    import(", a ,a,a_2,a\n1,2,3,4,5\n", &[]).has_columns("column_1 Int64|a Int64|a_3 Int64|a_2 Int64|a_4 Int64");
    import("\"a\";\"b\"\n\"r1\";1;2\n\"r2\";3;4\n", &[])
        .is("column_1 Utf8|a Int64|b Int64", &["r1|1|2", "r2|3|4"])
        .says("warning");
    import("No.,Name\n1,a\n", &["--names", "n,v"]).is(PAIR, &["1|a"]);
    import("1,a\n", &["--names", "n,v,w", "--header"]).fails(2, "--names");
}

#[test]
fn a_header_may_take_several_rows() {
    import("id,2023,,2024\n,low,high,low\n1,2,3,4\n", &["--header-rows", "2"])
        .has_columns("id Int64|2023 low Int64|2023 high Int64|2024 low Int64");
    import("n,v\nkg,-\n1,a\n", &["--skip-after-header", "1"]).is(PAIR, &["1|a"]);
}

#[test]
fn a_trailing_delimiter_makes_no_column() {
    for csv in ["n,v,\n1,a,\n2,b,\n", "n,v\n1,a,\n2,b,\n", "n,v,\n1,a\n2,b\n", "n,v,,\n1,a,,\n2,b,,\n"] {
        import(csv, &[]).is(PAIR, &["1|a", "2|b"]).says("--keep-empty");
    }
    import("n,v,\n1,a,\n", &["--keep-empty"]).is("n Int64|v Utf8|column_3 Utf8", &["1|a|∅"]);
    import("n,v,\n1,a,\n2,b,7\n", &[]).is("n Int64|v Utf8|column_3 Int64", &["1|a|∅", "2|b|7"]);
}

#[test]
fn footers_are_dropped_only_when_empty_or_named() {
    import("n;v\r\n1;a\r\n;\r\n2;b\r\n;\r\n;\r\n", &[]).is(PAIR, &["1|a", "∅|∅", "2|b"]).says("dropped 2 rows");
    import("n;v\n1;a\n;\n", &["--keep-empty"]).is(PAIR, &["1|a", "∅|∅"]);
    import("v,n\na,1\nb,2\nTotal,3\n", &[]).is("v Utf8|n Int64", &["a|1", "b|2", "Total|3"]).says("--skip-footer 1");
    import("n,v\n1,a\n2,b\n\nPrinted\n\"on a\nMonday\"\n", &["--skip-footer", "2"]).is(PAIR, &["1|a", "2|b"]);
    import("n,v\n1,a\n\nEnd\n\n", &["--skip-footer", "1"]).is(PAIR, &["1|a"]);
}

#[test]
fn records_past_the_limit_have_no_say() {
    import("n,v\n1,a\n2,b\nx,y,z\n5.5,6,7\n8,9,\"\n", &["--limit", "2"]).is(PAIR, &["1|a", "2|b"]);
    import("n,v\n1,a\n2\n3,c\n4.5,d\n", &["--limit", "2", "--on-error", "skip"])
        .is(PAIR, &["1|a", "3|c"])
        .says("1 skipped");
    import("n,v\n1,a\n", &["--limit", "0"]).is("n Utf8|v Utf8", &[]);
}

#[test]
fn an_empty_input_is_an_error() {
    for csv in ["", "\n \r\n", "\u{feff}"] {
        import(csv, &[]).fails(1, "is empty");
    }
}

#[test]
fn flags_take_bytes_in_hexadecimal() {
    import("n\x03v\n1\x03a\n", &["--delimiter", "\\x03"]).is(PAIR, &["1|a"]);
    import("n\x1f|v\n1\x1f|a\n", &["--delimiter", "\\x1F|"]).is(PAIR, &["1|a"]);
    import("n\\xv\n1\\xa\n", &["--delimiter", "\\x"]).is(PAIR, &["1|a"]);
    import("n\\nv\n1\\na\n", &["--delimiter", "\\n"]).is(PAIR, &["1|a"]);
    import("n,v\n!x\n1,'a,b'\n2,c^,d\n", &["--quote=\\x27", "--escape=\\x5e", "--comment=\\x21"])
        .is(PAIR, &["1|a,b", "2|c,d"]);
    for flag in ["--delimiter=\\x0a", "--delimiter=\\xfe", "--quote=\\xfe", "--quote=\\x0d"] {
        import("n,v\n", &[flag]).fails(2, "expected");
    }
}

#[test]
fn windows_and_dos_code_pages_are_read() {
    let cases: [(&str, &[u8], &str); 7] = [
        ("cp437", b"\x9b5 \xe1", "¢5 ß"),
        ("cp850", b"K\x94ln \x9b", "Köln ø"),
        ("cp852", b"\x9d\xa2d\xab", "Łódź"),
        ("cp932", b"\x91\x71\x8c\xc9\x87\x40", "倉庫①"),
        ("cp936", b"\xd6\xd0\xce\xc4", "中文"),
        ("cp949", b"\xc7\xd1\xb1\xdb", "한글"),
        ("cp950", b"\xa4\xa4\xa4\xe5", "中文"),
    ];
    for (label, bytes, text) in cases {
        import([b"n,v\n1,", bytes, b"\n"].concat(), &["--encoding", label]).is(PAIR, &[&format!("1|{text}")]);
    }
}

#[test]
fn an_encoding_error_names_the_encoding() {
    import(b"n,v\n1,a\xff\n", &["--encoding=cp932"]).fails(1, "not valid Shift_JIS");
    import(b"n,v\n1,a\xd5\n", &["--encoding=cp857"]).fails(1, "not valid cp857");
    import(b"n,v\xff\n1,a\n", &["--encoding=utf-8"]).fails(1, "not valid UTF-8");
}

#[test]
fn nuls_make_text_neither_utf16_nor_binary() {
    import(format!("n,v\n{}", "1,\0\n".repeat(12)), &[]).is(PAIR, &["1|\0"; 12]);
    import(format!("n,v\n1,é{}\n", "\0".repeat(40)), &[]).is(PAIR, &[&format!("1|é{}", "\0".repeat(40))]);
    import("n,v\n1,a\n".chars().flat_map(|c| u32::from(c).to_le_bytes()).collect::<Vec<_>>(), &[]).fails(1, "UTF-32");
    import("\u{feff}n,v\n1,a\n".chars().flat_map(|c| u32::from(c).to_le_bytes()).collect::<Vec<_>>(), &[])
        .fails(1, "UTF-32");
    import((0..400u16).flat_map(|n| (n % 30).to_le_bytes()).collect::<Vec<_>>(), &[]).fails(1, "binary");
}

#[test]
fn nuls_at_the_end_are_padding() {
    let padding = "\0".repeat(5000);
    for text in ["n,v\n1,a\n", "n,v\r\n1,a", "n,v\n1,a\n\x1a"] {
        import(format!("{text}{padding}"), &[]).is(PAIR, &["1|a"]).says("5,000 NUL bytes").says("--keep-empty");
    }
    let utf16: Vec<u8> = format!("n,v\n1,a\n{padding}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    import(utf16, &["--encoding=utf-16le"]).is(PAIR, &["1|a"]).says("NUL");
    import("n,v\n1,a\0\0", &["--keep-empty"]).is(PAIR, &["1|a\0\0"]);
}

#[test]
fn rare_delimiters_are_found_on_strong_evidence() {
    for delimiter in ["\x01", "\x1f", "#", "~", "^", "||", "|~|", "::"] {
        import("n_v\n1_a, b\n2_c, d\n".replace('_', delimiter), &[]).is(PAIR, &["1|a, b", "2|c, d"]);
        import("1_a,b_2.5\n2_c,d_3\n".replace('_', delimiter), &[])
            .is("column_1 Int64|column_2 Utf8|column_3 Float64", &["1|a,b|2.5", "2|c,d|3.0"]);
    }
    import("n||v\n1||a|b\n2||c\n", &[]).is(PAIR, &["1|a|b", "2|c"]);
}

#[test]
fn rare_delimiters_in_values_are_text() {
    import("1||3\n2||4\n", &[]).is("column_1 Int64|column_2 Utf8|column_3 Int64", &["1|∅|3", "2|∅|4"]);
    import("1|a||3\n2|b||4\n", &[]).has_columns("column_1 Int64|column_2 Utf8|column_3 Utf8|column_4 Int64");
    import("n,v\n1,a\x01b\n2,c\x01d\n", &[]).is(PAIR, &["1|a\x01b", "2|c\x01d"]);
    import("1,#12\n2,#34\n", &[]).has_columns("column_1 Int64|column_2 Utf8");
    import("part #,v\n1,a#1\n2,b#2\n", &[]).has_columns("part # Int64|v Utf8");
    import("ann#12\nbo#34\ncy#56\n", &[]).is("ann#12 Utf8", &["bo#34", "cy#56"]);
}

#[test]
fn a_list_with_stray_tabs_is_one_column() {
    import("item\n\tbolt\n\t\tnut\n\tcog\n", &[]).is("item Utf8", &["\tbolt", "\t\tnut", "\tcog"]);
    import("item\t\nbolt\t\nnut\t\n", &[]).is("item Utf8", &["bolt", "nut"]);
}

#[test]
fn a_table_is_found_below_http_headers_or_a_long_report() {
    let http = "HTTP/1.1 200 OK\r\nDate: Mon, 3 June\r\nContent-Type: text/csv; charset=utf-8\r\n\r\n";
    let report = "Filter: north; open\nPrinted Monday, 3 June\nNet; final\n".repeat(10) + "\n";
    for above in [http, &report] {
        import(format!("{above}\"a\",\"b\"\n\"c\",\"d\"\n"), &[]).is("a Utf8|b Utf8", &["c|d"]).says("--skip-rows");
    }
}

#[test]
fn what_query_tools_print_round_a_table_is_dropped_and_noted() {
    let outputs = [
        "n,v\r\n-,-\r\n1,a\r\n2,b\r\n\r\n(2 rows affected)\r\n",
        "n|v\n-+-\n1|a\n2|b\n(2 rows)\n",
        "n    v\n---- ----\n   1 a\n   2 b\n\n(2 row(s) affected)\n",
    ];
    for csv in outputs {
        import(csv, &[]).is(PAIR, &["1|a", "2|b"]).says("dashes below the header").says("the last line, \"(2 row");
    }
    import("name\n------\nAnn Lee\n(1 row)\n", &[]).is("name Utf8", &["Ann Lee"]);
    import("id,v\n--,-\n\n(0 rows affected)\n", &[]).is("id Utf8|v Utf8", &[]);
    import("n,v\n--,--\n1,a\n(1 row)\n", &["--skip-after-header=1", "--skip-footer=1"]).is(PAIR, &["1|a"]);
    import("v\n---\na\n(1 row)\n", &["--keep-empty"]).is("v Utf8", &["---", "a", "(1 row)"]);
}

#[test]
fn dashes_that_may_be_values_stay() {
    import("a,b\n-,-\nc,d\n", &[]).is("a Utf8|b Utf8", &["-|-", "c|d"]);
    import("a,b\n---,---\nc,---\n", &[]).is("a Utf8|b Utf8", &["---|---", "c|---"]);
    import("a,b\nc,d\n---,---\n", &[]).is("a Utf8|b Utf8", &["c|d", "---|---"]);
    import("Report\n------\nn,v\n1,a\n", &[]).is(PAIR, &["1|a"]).says("skipped 2 lines");
}

#[test]
fn totals_are_recognised_in_many_languages() {
    for label in ["Summe", "Total général", "TOTALE:", "Razem", "Итого", "合計"] {
        import(format!("v;n\na;1\n{label};1\n"), &[]).says("--skip-footer 1");
    }
    import("v,n\na,1\nTotal,1\n(2 rows)\n", &[]).says("--skip-footer 2");
    import("v,n\na,1\nTotal Recall,1\n", &[]).has_no_warning();
}

#[test]
fn lines_that_are_each_one_quoted_record_get_a_warning() {
    import("\"n;v\"\n\"1;\"\"a;b\"\"\"\n", &[]).is("n;v Utf8", &["1;\"a;b\""]).says("one quoted record");
    for csv in ["\"Lee, A\"\n\"Day, B\"\n", "\"tags\"\n\"a,b\"\n\"c,d\"\n", "\"1,5\"\n\"2,5\"\n"] {
        import(csv, &[]).has_no_warning();
    }
}

#[test]
fn a_likely_second_header_row_gets_a_warning() {
    let csv = "day,Travel,,Total\n,Air,Rail,\n1,,x,y\n2,x,,y\n";
    import(csv, &[]).says("pass --header-rows 2");
    import(format!("Title\n\n{csv}"), &[]).says("pass --skip-rows 2 --header-rows 2");
    import(csv, &["--header-rows=2"])
        .has_columns("day Int64|Travel Air Utf8|Travel Rail Utf8|Total Utf8")
        .has_no_warning();
    import("a,b,,c\nd,e,f,\ng,h,i,j\n", &[]).has_no_warning();
}

#[test]
fn text_in_single_quotes_gets_a_note() {
    import("n,v\n1,'a'\n2,\n3,'c'\n", &[]).is(PAIR, &["1|'a'", "2|∅", "3|'c'"]).says("--quote \"'\"");
    for csv in ["n,v\n1,'a'\n2,b\n", "n,v\n\"1\",'a'\n"] {
        assert!(!import(csv, &[]).run.stderr.contains("--quote"));
    }
}

#[test]
fn the_hint_for_a_footer_counts_its_lines() {
    let rows = "1,a\n".repeat(40);
    let footers =
        [("Source: the census\n", 1), ("\nSource: the census\n,\nAcme Ltd\n", 3), ("Generated today\n(40 rows)\n", 2)];
    for (footer, lines) in footers {
        let csv = format!("n,v\n{rows}{footer}");
        import(&csv, &[]).fails(1, &format!("--skip-footer {lines}"));
        import(gzip(&csv), &[]).fails(1, &format!("--skip-footer {lines}"));
        import(&csv, &[&format!("--skip-footer={lines}")]).is(PAIR, &["1|a"; 40]);
    }
    import("n,v\n1,a\n2,b\nSource: x\nNote: y\n", &["--skip-footer=1"]).fails(1, "--skip-footer 2");
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_short_row_is_never_called_a_footer() {
    for csv in ["age,n,v\n0-64,1,a\n65+,2\n", "n,v\n1,a\nNote: x\n2,b\n", "v,n\na,1\nNew York\nSource: x\n"] {
        assert!(!import(csv, &[]).fails(1, "line 3").run.stderr.contains("--skip-footer"), "{csv:?}");
    }
}

#[test]
fn a_second_table_is_named_and_never_padded() {
    let seconds =
        [("\nx,y\n7,8\n", 5), ("x,y,z,w\n5,6,7,8\n", 4), ("\n# Costs\nx,y,z\n7,8,9\n", 6), ("\nx,y\nz,w\n", 5)];
    for (second, line) in seconds {
        let csv = format!("a,b,c\n1,2,3\n4,5,6\n{second}");
        let failed = import(&csv, &[]).fails(1, &format!("a second table starts on line {line}")).says("--limit 2");
        assert!(!failed.run.stderr.contains("--pad-short"));
        import(&csv, &["--limit=2"]).is("a Int64|b Int64|c Int64", &["1|2|3", "4|5|6"]);
        assert_eq!(import(&csv, &[&format!("--skip-rows={}", line - 1)]).table().schema().field(0).name(), "x");
    }
    let far = import(format!("a,b,c\n{}\nx,y\n7,8\n", "100,200,300\n".repeat(4000)), &[]).fails(1, "second table");
    assert!(!far.run.stderr.contains("--pad-short"));
    import("a,b,c\n1,2,3\n\n4,5\n6,7\n", &[]).fails(1, "--pad-short");
    let broken = import("a,b,c\nx,y,1\nx,bent\nreturned,2\nx,y,3\n", &[]).fails(1, "line 3");
    assert!(!broken.run.stderr.contains("second table"));
}

#[test]
fn each_of_many_inputs_gets_its_own_delimiter() {
    let folder = Folder::with(&[
        ("a.csv", b"1|a|2\n3|b|4\n"),
        ("b.csv", b"5|~|c|~|6\n7|~|d|~|8\n"),
        ("c.csv", b"9#e#1\n2#f#3\n"),
    ]);
    folder
        .import(&["@a.csv", "@b.csv", "@c.csv"])
        .is("column_1 Int64|column_2 Utf8|column_3 Int64", &["1|a|2", "3|b|4", "5|c|6", "7|d|8", "9|e|1", "2|f|3"]);
}
