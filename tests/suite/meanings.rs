//! A column gets a type only if its values have one reading and nothing is lost, and a record has only one shape.

use crate::expressions::check;
use crate::harness::*;
use crate::types::{column, reads, stays_text};
use crate::zones::with_schema;

const UTC: &str = "v Timestamp(µs, \"UTC\")";
const BERLIN: &str = "--timezone=Europe/Berlin";

#[test]
fn a_mark_before_three_digits_is_settled_by_its_own_column_or_by_the_others() {
    // The delimiter, the column's values, those of two other columns, and what the first value then is.
    let cases = [
        (",", "1.250 0.125", "x x", "1.25"),
        (";", "1.250 1234.567", "2,5 x", "1.25"),
        (";", "1.250 1.000.000", "2.5 x", "1250"),
        (";", "44,567 2,5", "2.5 x", "44.567"),
        (",", "44,567 950", "x x", "44567"),
        (";", "44,567 950", "x x", "44,567"),
        (";", "1.250 3.000", "2,5 x", "1250"),
        (";", "1.250 3.000", "2.5 x", "1.25"),
        (";", "1.250 3.000", "2,5 2.5", "1.250"),
        (";", "1.250 3.000", "x x", "1.250"),
        (",", "1.250 3.000", "x x", "1.25"),
        (",", "1.250 3.000", "2,5 x", "1.250"),
        ("\t", "1.250 3.000", "2,5 x", "1.250"),
        ("\t", "1.250 3.000", "555.123.456 x", "1.25"),
        (";", "1.250 3.000", "10.0.0.1 1.000.000", "1.250"),
        (",", "44,567 4,812", "2.5 x", "44567"),
        (",", "44,567 4,812", "2,5 x", "44,567"),
        (",", "44,567 4,812", "x x", "44,567"),
        ("|", "44,567 4,812", "2,5 x", "44.567"),
        ("|", "44,567 4,812", "2,5 2.5", "44,567"),
    ];
    for (delimiter, values, others, expected) in cases {
        let row = |value| format!("\"{value}\" \"{}\"\n", others.replace(' ', "\" \"")).replace(' ', delimiter);
        let csv = "v a b\n".replace(' ', delimiter) + &values.split(' ').map(row).collect::<String>();
        let imported = import(&csv, &["--select=v", "--type=a=string"]);
        assert_eq!(cells(imported.table())[0][0], expected, "{csv}");
        if values.starts_with(&format!("{expected} ")) {
            imported.says("--thousands");
            import(&csv, &["--type=v=float64"]).fails(1, "--thousands");
        }
    }
}

#[test]
fn a_float_holds_only_the_numbers_that_it_gives_back() {
    reads(&["0.30000000000000004", "1.000000000000000056e-01"], "Float64", &["0.30000000000000004", "0.1"]);
    reads(&["0.10000000000000001", "1234567.8901234567"], "Float64", &["0.1", "1234567.8901234567"]);
    reads(&["90071992547409.93", "12.5"], "Decimal128(38, 2)", &["90071992547409.93", "12.50"]);
    reads(&["0.30000000000000003"], "Decimal128(38, 17)", &["0.30000000000000003"]);
    for other in ["NaN", "1e-40"] {
        stays_text(&["90071992547409.93", other]).says("--type v=float64");
    }
}

#[test]
fn random_long_numbers_are_floats_just_if_they_come_back() {
    let mut roll = dice(26);
    let values: Vec<String> = (0..200)
        .map(|_| {
            let places = 15 + roll(5) as usize;
            let value = (1 + roll(1 << 53)) as f64 / (1u64 << 50) as f64 + 1.0;
            let text = format!("{value:.places$}");
            if roll(2) == 0 { text } else { format!("{}{}", &text[..text.len() - 1], 1 + roll(9)) }
        })
        .collect();
    let names: Vec<String> = (0..values.len()).map(|index| format!("c{index}")).collect();
    let imported = import(format!("{}\n{}\n", names.join(","), values.join(",")), &[]);
    for (value, field) in values.iter().zip(imported.table().schema().fields()) {
        let (float, digits) = (value.parse::<f64>().unwrap(), value.trim_end_matches('0'));
        let comes_back =
            format!("{float:.*}", digits.split_once('.').unwrap().1.len()) == digits || float.to_string() == digits;
        assert_eq!(field.data_type().is_floating(), comes_back, "{value}");
    }
}

#[test]
fn codes_that_read_as_numbers_or_dates_stay_text() {
    let codes: [&[&str]; 9] = [
        &["2.1", "2.10"],
        &["1.2", "1.19", "1.20"],
        &["1E2", "10E1", "7"],
        &["+44", "+1"],
        &["inf", "nan"],
        &["2023.1.2", "2024.10.12"],
        &["1.01.1001"],
        &["13.01.3000"],
        &["Jan 5, 1799"],
    ];
    for values in codes {
        stays_text(values).says("--type v=").has_no_warning();
    }
    reads(&["1E2", "2.5"], "Float64", &["100.0", "2.5"]);
    reads(&["1e+2", "1e-2"], "Float64", &["100.0", "0.01"]);
    reads(&["+4", "-1"], "Int64", &["4", "-1"]);
    reads(&["NaN", "nan"], "Float64", &["NaN", "NaN"]);
    reads(&["31.12.9999", "13.01.1800"], "Date32", &["9999-12-31", "1800-01-13"]);
    reads(&["1001-01-01"], "Date32", &["1001-01-01"]);
    for prices in [&["1.5", "1.50", "2.25"][..], &["1.5", "1.50", "1.49", "2.05"], &["2.1", "3.10"]] {
        column(prices, &[]).has_columns("v Float64").has_no_warning();
    }
}

#[test]
fn a_code_counts_wherever_it_lies() {
    let mut values: Vec<String> = (0..9000).map(|n| format!("{}.{}", 3 + n % 50, 2 + n % 7)).collect();
    values[4321] = "2.1".into();
    values[6543] = "2.10".into();
    column(&values.iter().map(String::as_str).collect::<Vec<_>>(), &[])
        .has_columns("v Utf8")
        .says("\"2.1\" and \"2.10\"");
}

#[test]
fn codes_settle_no_other_column() {
    for flags in [&["--select=a"][..], &["--select=a", "--type=v=string"]] {
        import("a;v\n1,250;2.1\n3,500;2.10\n", flags).is("a Utf8", &["1,250", "3,500"]);
    }
    import("a;v\n1,250;2.1\n3,500;2.20\n", &["--select=a"]).is("a Int64", &["1250", "3500"]);
}

#[test]
fn numbers_with_a_word_get_a_note() {
    stays_text(&["5.00 DR", "2,000.00 CR", "7"]).says("the word in \"5.00 DR\"").has_no_warning();
    stays_text(&["5.00 DR", "none of it"]).omits("note");
}

#[test]
fn more_dates_are_read() {
    reads(&["2019.03.29.", "2019. 03. 30."], "Date32", &["2019-03-29", "2019-03-30"]);
    reads(&["1/22/2023, 12:33 PM"], "Timestamp(µs)", &["2023-01-22T12:33:00"]);
    reads(&["Sat Mar 30 2019"], "Date32", &["2019-03-30"]);
    let values =
        ["Sat Mar 30 2019 21:00:00 GMT+0100", "Sun Mar 31 2019 03:00:00 GMT+0200 (Central European Summer Time)"];
    column(&values, &[]).is(UTC, &["2019-03-30T20:00:00", "2019-03-31T01:00:00"]);
}

#[test]
fn a_columns_formats_are_tried_in_order_and_can_be_saved() {
    let csv = "n,v\n1,2020-03-01\n2,3/2/45\n3,25/2/29\n";
    let flags = ["--date-format=v=%F", "--date-format=v=%m/%d/%y", "--date-format=v=%d/%m/%y", "--century-start=1930"];
    let rows = ["1|2020-03-01", "2|1945-03-02", "3|2029-02-25"];
    import(csv, &flags).is("n Int64|v Date32", &rows).has_no_warning();
    let schema = command("schema", csv, &[&["--format=json"], &flags[..]].concat()).stdout;
    assert!(schema.contains("\"csvgpuVersion\": 3"), "{schema}");
    with_schema(csv, &schema, &[]).is("n Int64|v Date32", &rows);
    stays_text(&["25/2/29"]).says("--century-start");
}

#[test]
fn a_zone_settles_its_own_abbreviations() {
    let flags = |zone| ["--type=v=timestamptz", zone];
    column(&["2023-07-05 12:00 BST"], &flags("--timezone=Europe/London")).is(UTC, &["2023-07-05T11:00:00"]);
    column(&["2023-01-05 12:00 CST"], &flags("--timezone=America/Chicago")).is(UTC, &["2023-01-05T18:00:00"]);
    column(&["2023-01-05 12:00 PST"], &flags(BERLIN)).fails(1, "\"PST\" has no one offset");
}

#[test]
fn a_repeated_hour_goes_by_the_order_of_the_rows() {
    let times = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"].map(|time| format!("2024-10-27 {time}"));
    let mut values: Vec<&str> = times.iter().map(String::as_str).collect();
    let mut instants = ["26T23:30", "27T00:00", "27T00:30", "27T01:00", "27T01:30", "27T02:00"]
        .map(|time| format!("2024-10-{time}:00"));
    for _ in 0..2 {
        column(&values, &[BERLIN, "--dst=in-order"]).is(UTC, &instants.each_ref().map(String::as_str));
        values.reverse();
        instants.reverse();
    }
    let csv: String = values.iter().map(|value| format!("{value},1\n")).collect();
    check(
        &format!("v,n\n{csv}"),
        &[BERLIN, "--dst=in-order", "--where=v > '2024-10-27 00:45Z'"],
        &[("minute(v)", "Int64: 0|30|0")],
    );
    column(&["2024-10-27 01:30", "2024-10-27 02:30", "2024-10-27 03:30"], &[BERLIN, "--dst=in-order"])
        .fails(1, "line 3");
    column(&["2024-03-31 02:30"], &[BERLIN, "--dst=in-order"]).fails(1, "never came");
}

#[test]
fn expressions_are_in_the_zone_of_the_run() {
    let stamp = "Timestamp(µs, \"UTC\")";
    check(
        "t,d\n2020-01-01 04:00:00,2020-01-01\n2020-07-31 23:30:00,2020-08-01\n",
        &["--timezone=Asia/Kolkata"],
        &[
            ("t::date", "Date32: 2020-01-01|2020-07-31"),
            ("year(t) * 100 + hour(t)", "Int64: 202004|202023"),
            ("t::time", "Time64(µs): 04:00:00|23:30:00"),
            ("t::timestamp", "Timestamp(µs): 2020-01-01T04:00:00|2020-07-31T23:30:00"),
            ("t::string", "Utf8: 2020-01-01 04:00:00+05:30|2020-07-31 23:30:00+05:30"),
            ("date_trunc('month', t)", &format!("{stamp}: 2019-12-31T18:30:00|2020-06-30T18:30:00")),
            ("date_trunc('hour', t)", &format!("{stamp}: 2019-12-31T22:30:00|2020-07-31T17:30:00")),
            ("t >= d", "Boolean: true|false"),
            ("t >= '2020-01-01' AND t = TIMESTAMPTZ '2020-01-01 04:00'", "Boolean: true|false"),
            ("t = '2020-07-31 18:00Z' AND t = (t::timestamp::string)::timestamptz", "Boolean: false|true"),
        ],
    );
}

#[test]
fn text_is_parsed_and_taken_apart_by_patterns() {
    check(
        "s,n\n5/3/2024 x-12,1\n31/2/2024,2\n,3\n",
        &[],
        &[
            ("regexp_extract(s, '\\d+/\\d+')", "Utf8: 5/3|31/2|∅"),
            ("regexp_extract(s, '(X)-(\\d+)$', 2, 'i')", "Utf8: 12||∅"),
            ("try_strptime(split_part(s, ' ', 1), '%d/%m/%Y')", "Timestamp(µs): 2024-03-05T00:00:00|∅|∅"),
            (
                "strptime(n || ':30', '%H:%M')",
                "Timestamp(µs): 1900-01-01T01:30:00|1900-01-01T02:30:00|1900-01-01T03:30:00",
            ),
            ("hour(strptime('2024 10+0' || n, '%Y %H%z'))", "Int64: 9|8|7"),
        ],
    );
    import("s,n\nsoon,1\n", &["--derive=t = strptime(s, '%F')"]).fails(1, "try_strptime");
    import("s,n\nsoon,1\n", &["--derive=t = regexp_extract(s, 'o', 1)"]).fails(2, "no group 1");
}

#[test]
fn two_stray_quotes_do_not_swallow_the_rows_between_them() {
    let line =
        |n| format!("{n}\t{}\n", ["plain", "\"Come", "6 ft 2\""][usize::from(n == 700) + 2 * usize::from(n == 1500)]);
    let tsv = "n\ttext\n".to_string() + &(0..2000).map(line).collect::<String>();
    import(&tsv, &[]).fails(1, "line 702").says("--quote none").says("--quote '\"'");
    assert_eq!(command("validate", &tsv, &["-q"]).status, 1);
    assert_eq!(import(&tsv, &["--quote=none"]).table().num_rows(), 2000);
    assert_eq!(import(&tsv, &["--quote=\""]).table().num_rows(), 1200);
    import("n,\"v\n1,a\n2,6 ft\"\n3,b\n", &[]).fails(1, "line 1: a quote");
    import_all(&[("a.csv", "n,v\n0,\"a, b\"\n"), ("b.csv", "n,v\n1,\"a\n2,b\"\n")], &[]).fails(1, "b.csv, line 2");
    // Without quoting, the last row would be uneven.
    import("n,v\n1,\"a\n2,b\"\n3,\"c,d\"\n", &[]).is("n Int64|v Utf8", &["1|a\n2,b", "3|c,d"]);
}

#[test]
fn an_empty_extra_field_is_dropped_only_if_no_value_can_have_shifted() {
    import("n,v,w\n1,a,\n2,b,c,\n3,d,e\n", &[]).fails(1, "line 3").says("may have shifted");
    import("n,v,w\n1,a,b,\n2,c,\"\"\n3,d,e\n", &["--on-error=skip"]).is("n Int64|v Utf8|w Utf8", &["2|c|", "3|d|e"]);
    import("n,v,w\n1,a,b\n2,c,d,\n", &[]).is("n Int64|v Utf8|w Utf8", &["1|a|b", "2|c|d"]);
    import("n,v,w\n1,a,,\n2,c,d,\n", &[]).is("n Int64|v Utf8|w Utf8", &["1|a|∅", "2|c|d"]);
    let rows = "1,a,b\n".repeat(9000);
    import(format!("n,v,w\n2,b,c,\n{rows}3,d,\n{rows}"), &[]).fails(1, "line 2,");
    import_all(&[("a.csv", "n,v\n1,a,\n2,b\n3,c\n"), ("b.csv", "n,v\n4,\n")], &[]).fails(1, "a.csv, line 2");
}

#[test]
fn a_formula_with_the_delimiter_in_its_text_is_one_field() {
    for delimiter in [",", "||"] {
        let csv = "a,b,n\n=\"007\",=\"Ely, Cambs\",1\n=\"x,y\",=2,2\n".replace(',', delimiter);
        let rows = ["007|Ely, Cambs|1", "x,y|=2|2"].map(|row| row.replace(',', delimiter));
        import(csv, &["--delimiter", delimiter]).is("a Utf8|b Utf8|n Int64", &[&rows[0], &rows[1]]);
    }
}

#[test]
fn padding_is_not_offered_for_a_footer_or_a_broken_line() {
    let rows = "day;text;amount\n2024-01-02;a;1,5\n2024-01-03;b;2,5\n";
    import(format!("{rows}Saldo;4,0\n"), &[]).fails(1, "--skip-footer 1").omits("--pad-short");
    for broken in ["2024-01-04;c\nd;3,5\n", "2024-01-04;c\nd\ne;3,5\n"] {
        let run = command("validate", format!("{rows}{broken}2024-01-05;f;1,0\n"), &[]);
        let said = run.stdout + &run.stderr;
        assert!(said.contains("line break") && !said.contains("--pad-short"), "{said}");
    }
    import("n,v,w\n1,a,b\n2,c\n3,d\n4,e,f\n", &[]).fails(1, "--pad-short");
}

#[test]
fn lines_of_one_field_above_a_table_with_no_header_are_records() {
    let csv = "1;a;2\nbroken\n3,b,4\n5,c,6\n7,d,8\n";
    assert_eq!(command("validate", csv, &["-q"]).status, 1);
    import(csv, &[]).fails(1, "line 1").says("--skip-rows 2");
    for titles in ["Run: 12\n", "Report\n\n", "% by hand\n"] {
        import(format!("{titles}3,b,4\n5,c,6\n"), &[])
            .is("column_1 Int64|column_2 Utf8|column_3 Int64", &["3|b|4", "5|c|6"]);
    }
}

#[test]
fn comments_can_give_the_names() {
    let rows = ["1|a", "2|b"];
    import("#Version: 1\n#Fields: n v\n#Date: today\n1 a\n2 b\n", &[]).is("n Int64|v Utf8", &rows);
    import("#fields\tn\tv\n#types\tcount\tstring\n1\ta\n2\tb\n#close\n", &["--comment=#"]).is("n Int64|v Utf8", &rows);
    import("#Fields: n v\n1 a\n2 3\n", &[]).is("n Int64|v Utf8", &["1|a", "2|3"]);
    import("% list\n% n;v\n1;a\n% more\n2;b\n", &["--comment=%"]).is("n Int64|v Utf8", &rows);
    import("#made,nightly\nk,v\nx,a\n", &["--comment=#"]).is("k Utf8|v Utf8", &["x|a"]);
    import("#old,names\nn,v\n1,a\n2,b\n", &["--comment=#"]).is("n Int64|v Utf8", &rows);
}

#[test]
fn names_in_single_quotes_show_the_quote() {
    import("'n','v'\n1,'a'\n2,'it''s'\n", &[]).is("n Int64|v Utf8", &["1|a", "2|it's"]);
}
