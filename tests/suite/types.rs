use crate::harness::*;

/// Imports values as the second column of a file with semicolons.
pub fn column(values: &[&str], flags: &[&str]) -> Imported {
    let rows: String = values.iter().map(|value| format!("1;{value}\n")).collect();
    import(format!("n;v\n{rows}"), &[&["--select", "v", "-d", ";", "--header"], flags].concat())
}

#[track_caller]
pub fn reads(values: &[&str], kind: &str, expected: &[&str]) {
    column(values, &[]).is(&format!("v {kind}"), expected).has_no_warning();
}

#[track_caller]
pub fn stays_text(values: &[&str]) -> Imported {
    column(values, &[]).is("v Utf8", values)
}

#[test]
fn booleans_are_only_true_and_false() {
    reads(&["\"true\"", "FALSE", " True ", ""], "Boolean", &["true", "false", "true", "∅"]);
    reads(&["0", "1"], "Int64", &["0", "1"]);
    stays_text(&["T", "F"]).has_no_warning();
}

#[test]
fn integers_fill_64_bits() {
    reads(
        &["9223372036854775807", "-9223372036854775808", "+12", " 7 "],
        "Int64",
        &["9223372036854775807", "-9223372036854775808", "12", "7"],
    );
}

#[test]
fn codes_stay_text() {
    for values in [["60614", "00501"], ["+12025550142", "5"], ["0x40", "0x25"], ["1e999", "1e-999"], ["007.5", "1.5"]] {
        stays_text(&values).has_no_warning();
    }
    stays_text(&["1", &"9".repeat(39)]).has_no_warning();
}

#[test]
fn decimals_hold_what_floats_would_damage() {
    reads(&["9223372036854775808", "-1"], "Decimal128(38, 0)", &["9223372036854775808", "-1"]);
    reads(&["0.123456789012345678", "5"], "Decimal128(38, 18)", &["0.123456789012345678", "5.000000000000000000"]);
    reads(&["9007199254740993", "0.5"], "Decimal128(38, 1)", &["9007199254740993.0", "0.5"]);
    reads(&["9007199254740992", "0.50000000000000000000"], "Float64", &["9007199254740992.0", "0.5"]);
    stays_text(&["0.1234567890123456789012345678901234567891"]).says("to round them");
}

#[test]
fn floats_have_many_spellings() {
    reads(
        &[".5", "5.", "-0.0", "1E3", "NaN", "-inf", "+Infinity", "5e-324"],
        "Float64",
        &["0.5", "5.0", "-0.0", "1000.0", "NaN", "-inf", "inf", "5e-324"],
    );
}

#[test]
fn null_words_apply_to_typed_columns() {
    reads(
        &["NA", "N/A", "n/a", "#N/A", "NULL", "null", "\\N", "\"\"", "4"],
        "Int64",
        &["∅", "∅", "∅", "∅", "∅", "∅", "∅", "∅", "4"],
    );
    reads(&["NA", "ZM", "\\N", "\"\\N\""], "Utf8", &["NA", "ZM", "∅", "\\N"]);
    reads(&["", "NA"], "Utf8", &["∅", "NA"]);
    column(&["-", "x", "-999"], &["--null", "-", "--null", "-999"]).is("v Utf8", &["∅", "x", "∅"]);
    column(&["01", "\\N", "", "\"\""], &["--all-strings"]).is("v Utf8", &["01", "\\N", "∅", ""]);
}

#[test]
fn local_numbers_are_read_when_values_settle_them() {
    reads(&["2.450,75", "3,5", "-12"], "Float64", &["2450.75", "3.5", "-12.0"]);
    reads(&["1,234.5", "12,500"], "Float64", &["1234.5", "12500.0"]);
    reads(&["1 234,5", "1\u{a0}000", "2\u{202f}000\u{202f}000"], "Float64", &["1234.5", "1000.0", "2000000.0"]);
    import("a\tb\nx\t1.250\n", &["--select", "b"]).is("b Float64", &["1.25"]);
    import("a;b\n1,5;1.250\n2;12\n", &["--select", "b"]).is("b Int64", &["1250", "12"]);
    import("a,b\nx,\"12,500\"\n", &["--thousands=,"]).is("a Utf8|b Int64", &["x|12500"]);
    import("a,b\nx,\"12,500\"\n", &["--decimal-comma"]).is("a Utf8|b Float64", &["x|12.5"]);
    column(&["1'200.5"], &["--thousands", "'"]).is("v Float64", &["1200.5"]);
}

#[test]
fn ambiguous_numbers_stay_text() {
    stays_text(&["12,500", "740,250"]).says("--decimal-comma");
    stays_text(&["555 123 456"]).says("--thousands");
    stays_text(&["1,5", "2.5"]).says("several formats");
    stays_text(&["3,7,12", "10,2,8"]).has_no_warning();
    column(&["12,500"], &["--thousands", ","]).is("v Int64", &["12500"]);
    column(&["12,500"], &["--type", "v=float64"]).fails(1, "--decimal-comma");
}

#[test]
fn money_and_percentages_need_a_declaration() {
    stays_text(&["£1,200.50", "-£3"]).says("--type v=float64");
    column(&["£1,200.50", "-£3", "£ -4", "5"], &["--type", "v=decimal(9,2)"])
        .is("v Decimal128(9, 2)", &["1200.50", "-3.00", "-4.00", "5.00"]);
    column(&["14.1%", "7 %"], &["--type", "v=float64"]).is("v Float64", &["14.1", "7.0"]);
    column(&["$1", "€2"], &["--type", "v=int8"]).fails(1, "line 3");
}

#[test]
fn dates_have_many_spellings() {
    for date in [
        "2024-01-31",
        "2024/01/31",
        "31.01.2024",
        "31/01/2024",
        "1/31/2024",
        "31 Jan 2024",
        "31-JAN-2024",
        "January 31, 2024",
    ] {
        reads(&[date], "Date32", &["2024-01-31"]);
    }
    reads(
        &["0001-01-01", "1900-02-28", "2000-02-29", "9999-12-31"],
        "Date32",
        &["0001-01-01", "1900-02-28", "2000-02-29", "9999-12-31"],
    );
    reads(&["04/03/2023", "27/02/2023"], "Date32", &["2023-03-04", "2023-02-27"]);
    stays_text(&["2023-01-15", "2023-01-16", "1900-02-29"]).says("line 4");
}

#[test]
fn ambiguous_dates_need_a_format() {
    stays_text(&["05/06/2021"]).says("--date-format v=%d/%m/%Y or --date-format v=%m/%d/%Y");
    stays_text(&["31/01/24"]).says("--date-format v=%d/%m/%y");
    column(&["05/06/2021"], &["--date-format", "%m/%d/%Y"]).is("v Date32", &["2021-05-06"]);
    column(&["31/01/68", "31/01/69"], &["--date-format", "v=%d/%m/%y"]).is("v Date32", &["2068-01-31", "1969-01-31"]);
    column(&["20240131"], &["--date-format", "v=%Y%m%d"]).is("v Date32", &["2024-01-31"]);
    column(&["05/06/2021"], &["--type", "v=date"]).fails(1, "--date-format");
    column(&["x"], &["--date-format", "%d/%M/%Y"]).fails(2, "a year and a month");
}

#[test]
fn times_are_under_24_hours() {
    reads(
        &["6:45", "23:59:59.25", "12:00 AM", "12:30pm"],
        "Time64(µs)",
        &["06:45:00", "23:59:59.250", "00:00:00", "12:30:00"],
    );
    stays_text(&["03:10:00", "31:05:20"]);
}

#[test]
fn timestamps_take_the_unit_and_zone_that_they_need() {
    reads(
        &["2024-01-31 09:15", "2024-02-01", "1969-12-31T23:59:59.5"],
        "Timestamp(µs)",
        &["2024-01-31T09:15:00", "2024-02-01T00:00:00", "1969-12-31T23:59:59.500"],
    );
    reads(
        &["2024-06-03T09:15:00+02:00", "2024-06-03 00:00:00 -0130"],
        "Timestamp(µs, \"UTC\")",
        &["2024-06-03T07:15:00", "2024-06-03T01:30:00"],
    );
    reads(&["2024-06-03T09:15:00.000000001Z"], "Timestamp(ns, \"UTC\")", &["2024-06-03T09:15:00.000000001"]);
    reads(&["1/31/2024 1:05 PM"], "Timestamp(µs)", &["2024-01-31T13:05:00"]);
    stays_text(&["2024-06-03T09:15:00Z", "2024-06-03T09:15:00"]).says("timestamptz");
    stays_text(&["2024-06-03T09:15:00.000000001", "1066-10-14 09:00"]).says("nanoseconds");
    column(&["Wed 31/Jan/2024:10:00:07 +0100"], &["--timestamp-format", "%a %d/%b/%Y:%T %z"])
        .is("v Timestamp(µs, \"UTC\")", &["2024-01-31T09:00:07"]);
}

#[test]
fn a_value_that_the_samples_miss_still_decides_the_type() {
    let around = |common: &str, rare: &str| {
        format!("v,w\n{0}{rare},x\n{0}{0}", format!("{common},x\n").repeat(40_000 / (common.len() + 3) + 100))
    };
    for (common, rare, kind) in
        [("4", "2.75", "Float64"), ("4", "R5", "Utf8"), ("", "7", "Int64"), ("05/06/2021", "13/06/2021", "Date32")]
    {
        import(around(common, rare), &["--select", "v"]).has_columns(&format!("v {kind}"));
    }
    assert!(import(around("4", "2.75"), &[]).run.stderr.contains("written, 0 skipped"));
    let folder = Folder::with(&[("in.csv", around("4", "2.75").as_bytes())]);
    assert!(folder.run(setups(0)[0], &["import", "@in.csv", "-o", "@out.arrow", "-v"]).stderr.contains("read again"));
}

#[test]
fn a_stray_value_is_named() {
    stays_text(&["0.5", "#DIV/0!", "2", "3"])
        .says("holds numbers, but stays text because of \"#DIV/0!\" (line 3); pass --null 'v=#DIV/0!'");
    import("v,w\nkg,\n2,1\n3,1\n", &[]).says("--skip-after-header 1");
    let wide = import(format!("a,b,c,d,e,f,g\n{}x,x,x,x,x,x,x\n", "1,1,1,1,1,1,1\n".repeat(3)), &[])
        .says("and 2 more columns");
    assert_eq!(wide.run.stderr.matches("warning").count(), 1);
}

#[test]
fn declared_types_never_wrap_cut_or_round() {
    let cases = [
        ("int8", "Int8", ["-128", "127"], "128"),
        ("int16", "Int16", ["-32768", "32767"], "-32769"),
        ("int32", "Int32", ["-2147483648", "2147483647"], "2147483648"),
        ("int64", "Int64", ["-9223372036854775808", "0"], "1.5"),
        ("uint8", "UInt8", ["0", "255"], "-1"),
        ("uint32", "UInt32", ["0", "4294967295"], "4294967296"),
        ("uint64", "UInt64", ["0", "18446744073709551615"], "18446744073709551616"),
        ("float32", "Float32", ["0.1", "3.4028235e38"], "3.5e38"),
        ("decimal(1,0)", "Decimal128(1, 0)", ["-9", "9"], "10"),
        ("decimal(18,2)", "Decimal128(18, 2)", ["-0.05", "9999999999999999.99"], "0.125"),
        ("decimal(22,2)", "Decimal128(22, 2)", ["-99999999999999999999.99", "4.19"], "100000000000000000000"),
        ("varchar(4)", "Utf8", ["Łódź", "ab"], "Malmö"),
        ("bool", "Boolean", ["true", "false"], "maybe"),
        ("date", "Date32", ["2024-01-31", "1970-01-01"], "2024-01-31 10:00"),
        ("timestamp", "Timestamp(µs)", ["2024-01-31T10:00:00", "1970-01-01T00:00:00"], "2024-01-31T10:00:00Z"),
    ];
    for (declared, arrow, [a, b], misfit) in cases {
        column(&[a, misfit, b], &["--type", &format!("v={declared}"), "--on-error=skip"])
            .is(&format!("v {arrow}"), &[a, b])
            .says("1 type_mismatch");
    }
    column(&["007", "12.0", "1e2"], &["--type", "v=int16"]).is("v Int16", &["7", "12", "100"]);
}

#[test]
fn a_saved_schema_reads_the_file_as_before() {
    let csv = "d;t;x;k;at;big\n31.01.2024;6:45;1.200,5;007;1/31/2024 10:00Z;1,23456789012345678901\n";
    let schema = command("schema", csv, &["--format", "json"]).stdout;
    let folder = Folder::with(&[
        ("in.csv", csv.as_bytes()),
        ("later.csv", b"d;t;x;k;at;big\n01.02.2024;7:00;1.200;8;1/2/2024;2\n"),
        ("s.json", schema.as_bytes()),
    ]);
    assert_eq!(folder.import(&["@in.csv", "--schema", "@s.json"]).has_no_warning().table(), import(csv, &[]).table());
    let later = folder.import(&["@later.csv", "--schema", "@s.json"]);
    assert_eq!(
        cells(later.table())[0].join("|"),
        "2024-02-01|07:00:00|1200.0|8|2024-01-02T00:00:00|2.00000000000000000000"
    );
}

#[test]
fn a_version_1_schema_still_opens() {
    let folder = Folder::with(&[
        ("in.csv", include_bytes!("../../sample_data/european.csv")),
        ("s.json", include_bytes!("../../sample_data/european.schema.json")),
    ]);
    folder
        .import(&["@in.csv", "--schema", "@s.json"])
        .has_columns("Datum Date32|Konto Utf8|Text Utf8|Betrag Float64")
        .has_no_warning();
}

#[test]
fn schema_shows_what_was_decided_and_why() {
    let run = command("schema", "zip;sum;day\n00501;1,5;31.01.2024\n60614;2;01.02.2024\n", &[]);
    let expected = "in.csv: UTF-8, delimiter \";\", quote \", header on line 1\n2 rows, 3 columns\n\n\
        column  type     why            examples\n\
        zip     string   codes          00501 | 60614\n\
        sum     float64  decimal comma  1,5 | 2\n\
        day     date32   %d.%m.%Y       31.01.2024 | 01.02.2024\n";
    assert_eq!(run.stdout, expected);
}

#[test]
fn select_picks_and_orders() {
    import("a,\"b,c\",d\n1,2,3\n", &["--select", "d,b,c"]).is("d Int64|b,c Int64", &["3|2"]);
    import("price,b\n1,2\n", &["--select", "Prize"]).fails(2, "did you mean \"price\"?");
}
