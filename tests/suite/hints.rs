//! Values that could mean two things, and hints that must be safe to follow.

use crate::harness::*;
use crate::types::{column, reads, stays_text};
use crate::zones::with_schema;

#[test]
fn a_point_beside_whole_numbers_may_be_for_thousands() {
    let values = ["2.155", "812"];
    stays_text(&values).says("pass --thousands . and if not, --thousands ,");
    column(&values, &["--thousands=."]).is("v Int64", &["2155", "812"]);
    column(&values, &["--thousands=,"]).is("v Float64", &["2.155", "812.0"]);
    column(&values, &["--type=v=float64"]).fails(1, "pass --thousands . if its points are for thousands");
    reads(&["2.155", "812", "0.125"], "Float64", &["2.155", "812.0", "0.125"]);
    stays_text(&["2.155", "3.125"]);
    import("v;w\n2.155;1.5\n812;2\n", &[]).is("v Float64|w Float64", &["2.155|1.5", "812.0|2.0"]);
    import("v\tw\n2.155\t1\n812\t2\n", &[]).is("v Float64|w Int64", &["2.155|1", "812.0|2"]);
}

#[test]
fn decimal_commas_among_commas_name_their_flag() {
    let csv = "v,w\n\"-1.250,00\",12\n\"38,9\",\"3,5\"\n\"2,25\",7\n";
    import(csv, &[])
        .has_columns("v Utf8|w Utf8")
        .says("the comma in \"-1.250,00\"; if it is a decimal comma, pass --decimal-comma")
        .says("the comma in \"3,5\"");
    import(csv, &["--decimal-comma"]).is("v Float64|w Float64", &["-1250.0|12.0", "38.9|3.5", "2.25|7.0"]);
    import("v,w\n\"1,2,3\",a\n\"4,5\",b\n", &[]).omits("--decimal-comma");
    import("v,w\n\"1.5\",a\n\"4,5\",b\n", &[]).omits("--decimal-comma");
}

#[test]
fn integers_that_look_like_dates_get_a_note() {
    column(&["20240131", "NA", "19991231"], &[]).has_columns("v Int64").says("--date-format v=%Y%m%d").has_no_warning();
    column(&["20240131"], &["--date-format=v=%Y%m%d"]).is("v Date32", &["2024-01-31"]).has_no_warning();
    for other in ["20230229", "20241301", "12340101", "202401311"] {
        column(&["20240131", other], &[]).omits("%Y");
    }
}

#[test]
fn numbers_that_need_a_declaration_get_a_note() {
    for values in [&["1,50", "2,50", "7,00-"][..], &["$5", "($12.75)"], &["2'480.15", "9.50"], &["1.25D+03"]] {
        stays_text(values).says("--type v=float64").has_no_warning();
        column(values, &["--type=v=float64"]).has_columns("v Float64");
    }
    for values in [["007", "12"], ["(12)", "(a)"]] {
        stays_text(&values).omits("--type");
    }
}

#[test]
fn both_orders_of_day_and_month_are_offered() {
    stays_text(&["11/6/18"]).says("v=%d/%m/%y").says("v=%m/%d/%y");
    stays_text(&["11/6/18", "11/26/18"]).says("v=%m/%d/%y").omits("%d/%m");
    column(&["11-06-2018"], &["--type=v=date"]).fails(1, "v=%d-%m-%Y").says("v=%m-%d-%Y");
}

#[test]
fn only_a_placeholder_is_offered_as_null() {
    for placeholder in ["-", "?", "n.a.", "Unknown", "#VALUE!"] {
        stays_text(&["1", placeholder, "2"]).says("--null").says(&format!("v={placeholder}"));
    }
    for value in ["16a", "R+42.8", "<5", "twelve", "+"] {
        stays_text(&[value, "1", "2"]).says("--type v=string").omits("--null");
    }
}

#[test]
fn only_what_looks_like_no_row_is_offered_for_skipping() {
    import("age,n\n20,1\n40,2\n65+,-\n", &[]).omits("--skip-footer");
    import("age,n\n20,1\n40,2\nTotal,3\n", &[]).says("--skip-footer 1 if that row is a footer");
    import("age,n\n<20,1\n40,2\n60,3\n", &[]).omits("--skip-after-header");
    import("age,mass\nyears,kg\n40,2\n60,3\n", &[]).says("--skip-after-header 1");
}

#[test]
fn a_format_that_reads_nothing_gets_a_warning() {
    let csv = "d,n\n2024-01-31,1\n";
    import(csv, &["--date-format=d=%d.%m.%Y"]).says("--date-format d=%d.%m.%Y was not used");
    import(csv, &["--timestamp-format=%d.%m.%Y %R"]).says("no column of dates or times has that format");
    import(csv, &["--date-format=n=%F", "--type=n=int8"]).says("column \"n\" is declared int8");
    import(csv, &["--date-format=%F", "--select=n"]).has_no_warning();
    assert!(command("schema", csv, &["--date-format=n=%F"]).stderr.contains("was not used"));
}

#[test]
fn a_number_that_would_be_rounded_is_named_as_such() {
    let schema = r#"{"fields": [{"name": "v", "type": "number"}]}"#;
    with_schema("v\n9007199254740993\n", schema, &[])
        .fails(1, "float64 would round \"9007199254740993\"")
        .says("--type 'v=decimal(38,0)' to keep every digit, or --type v=float64");
    with_schema("v\n1\nabc\n", schema, &[]).fails(1, "expected float64");
}

fn import_both(first: &str, second: &str, flags: &[&str]) -> Imported {
    Folder::with(&[("a.csv", first.as_bytes()), ("b.csv", second.as_bytes())])
        .import(&[&["@a.csv", "@b.csv"], flags].concat())
}

#[test]
fn one_inputs_decimal_mark_does_not_change_anothers_numbers() {
    let commas = "n;v\n1;1,5\n";
    for flags in [&["--select=v"][..], &["--select=v", "--type=v=float64"]] {
        for points in ["n,v\n2,1.250\n", "n;v;w\n2;1.250;0.5\n"] {
            import_both(commas, points, flags).is("v Float64", &["1.5", "1.25"]);
        }
        import_both("v;w\n1,250;0,5\n", "v,n\n2.5,1\n", flags).is("v Float64", &["1.25", "2.5"]);
    }
    import_both(commas, "n,v\n2,\"12,500\"\n", &["--select=v"]).is("v Utf8", &["1,5", "12,500"]).says("--thousands ,");

    let cause = "some inputs have decimal commas, some have decimal points";
    let (first, second) = ("v;w\n1,5;7\n", "v;w\n1.250;0.5\n");
    import_both(first, second, &["--select=v"]).is("v Utf8", &["1,5", "1.250"]).says(cause);
    import_both(first, second, &["--type=v=float64"]).fails(1, cause);
}

#[test]
fn inputs_that_do_not_differ_share_a_decimal_mark() {
    let commas = "n;v\n1;1,5\n";
    // A note or a version with a point in it does not make its input differ.
    for other in ["ok", "1.3"] {
        for flags in [&["--select=v"][..], &["--select=v", "--type=v=float64"]] {
            import_both("v;w\n1,250;1.5\n", &format!("v;w\n2,5;{other}\n"), flags).is("v Float64", &["1.25", "2.5"]);
        }
    }
    import_both("v\n1,5\n2,5\n", "v\n1.250\n812\n", &[]).is("v Float64", &["1.5", "2.5", "1250.0", "812.0"]);
    import_both(commas, "n,v\n2,1.250\n", &["--select=n", "--type=v=float64"]).is("n Int64", &["1", "2"]);
    import_both(commas, "n,v\n2,7\n", &["--select=v"]).is("v Float64", &["1.5", "7.0"]).has_no_warning();
    import_both(commas, "n;v\n2;1.250\n", &["--select=v"]).is("v Float64", &["1.5", "1250.0"]);
    import_both(commas, "n,v\n2,1.250\n", &["--select=v", "--decimal-comma"]).is("v Float64", &["1.5", "1250.0"]);
    import_both(commas, "n,v\n2,9.999\n", &["--select=v", "--null=9.999"]).is("v Float64", &["1.5", "∅"]);
}

#[test]
fn ip_addresses_are_no_numbers_and_settle_none() {
    for address in ["192.168.100.200", "10.100.200.150", "192.168.001.010"] {
        let csv = format!("ip\tload\n{address}\t1.250\nNA\t2.375\n");
        import(&csv, &[])
            .is("ip Utf8|load Float64", &[&format!("{address}|1.25"), "NA|2.375"])
            .says("looks like an IP address");
        import(csv.replace('\t', ","), &[]).omits("--");
    }
    import("v;w\n1.200.100.000;1\n1.700.100.200;2\n", &["--select=v"]).is("v Int64", &["1200100000", "1700100200"]);
    // Only a decimal mark in another column is evidence.
    import("v;w\n1.200.100.200;1.250\n", &["--type=v=int64"]).is("v Int64|w Utf8", &["1200100200|1.250"]);
    import("v;w\n120.000.000.000;1.250\n", &[]).is("v Int64|w Utf8", &["120000000000|1.250"]);
    import("v,w\n1.234.567,1\n", &[]).says("if they are for thousands, pass --thousands .");
}

#[test]
fn a_hint_to_skip_a_footer_says_that_other_inputs_would_lose_rows() {
    let rows = "item,qty\nlamp,2\nrope,12\nsaw,3\n";
    for footer in ["Total,17\n", "Source: the stockroom\n", "Trailer,three\n"] {
        let with_footer = format!("{rows}{footer}");
        import_both(&with_footer, rows, &[]).says("--skip-footer 1 (which cuts every input");
        import(&with_footer, &[]).says("--skip-footer 1").omits("every input");
    }
}

#[test]
fn a_hinted_flag_takes_a_name_that_starts_with_a_hyphen() {
    let csv = "n,-d\n1,01/02/2024\n";
    import(csv, &[]).says("--date-format -d=%d/%m/%Y");
    import(csv, &["--date-format", "-d=%d/%m/%Y"]).is("n Int64|-d Date32", &["1|2024-02-01"]);
    import(csv, &["--type", "-d=string"]).has_no_warning();
}

#[test]
fn rejects_under_several_headers_get_a_warning() {
    let first = "a,b\n1,2\n3\n4,5\n";
    import_both(first, "b,a\n1,2\n3\n4,5\n", &["--rejects=@bad.csv"]).says("split the rejects at each header");
    import_both(first, first, &["--rejects=@bad.csv"]).omits("split");
}
