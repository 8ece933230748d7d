//! The rarer spellings of values, each with the near misses that must stay text or errors.

use crate::harness::*;
use crate::types::{column, reads, stays_text};

const STAMP: &str = "Timestamp(µs)";
const STAMP_UTC: &str = "Timestamp(µs, \"UTC\")";

/// Checks that each value becomes the cell beside it, and that every misfit is an error.
#[track_caller]
fn declared(flags: &[&str], kind: &str, cases: &[(&str, &str)], misfits: &[&str]) {
    let (mut values, cells): (Vec<&str>, Vec<&str>) = cases.iter().copied().unzip();
    values.extend(misfits);
    let imported = column(&values, &[flags, &["--on-error=skip"]].concat()).is(&format!("v {kind}"), &cells);
    if !misfits.is_empty() {
        imported.says(&format!("{} type_mismatch", misfits.len()));
    }
}

/// Imports each value as a column of its own, and checks that all stay text.
#[track_caller]
fn each_stays_text(values: &[&str], flags: &[&str]) {
    let names: Vec<String> = (0..values.len()).map(|index| format!("c{index}")).collect();
    let columns: Vec<String> = names.iter().map(|name| format!("{name} Utf8")).collect();
    let csv = format!("{}\n{}\n", names.join(";"), values.join(";"));
    import(csv, &[&["-d;", "--header"], flags].concat()).is(&columns.join("|"), &[&values.join("|")]);
}

#[test]
fn the_unicode_minus_is_a_minus() {
    reads(&["−5", "7", "−9223372036854775808"], "Int64", &["-5", "7", "-9223372036854775808"]);
    reads(&["−1.234,5", "1,5e−3", "−inf", "−Infinity"], "Float64", &["-1234.5", "0.0015", "-inf", "-inf"]);
    reads(&["−inf", "−Infinity", "−NaN", "1"], "Float64", &["-inf", "-inf", "NaN", "1.0"]);
    reads(&["2024-01-31T10:00−05:00"], STAMP_UTC, &["2024-01-31T15:00:00"]);
    each_stays_text(&["−", "−−5", "-−5", "− 5", "–5", "−007", "5−3"], &[]);
}

#[test]
fn no_break_spaces_are_spaces_in_a_time() {
    reads(&["3:05\u{202f}PM", "9:00:01\u{a0}am"], "Time64(µs)", &["15:05:00", "09:00:01"]);
    reads(&["1/31/2024\u{a0}3:05\u{202f}PM\u{a0}UTC"], STAMP_UTC, &["2024-01-31T15:05:00"]);
    column(&["31\u{a0}01 2024, 3.05\u{202f}PM"], &["--timestamp-format", "%d %m %Y, %I.%M %p"])
        .is(&format!("v {STAMP}"), &["2024-01-31T15:05:00"]);
    each_stays_text(&["3:05\u{202f}", "3:05\u{202f}\u{202f}PM", "3\u{a0}:05", "2024-01-31\u{a0}"], &[]);
}

#[test]
fn sept_is_september() {
    reads(&["14 Sept 2024", "1 SEP 2024", "2 September 2024"], "Date32", &["2024-09-14", "2024-09-01", "2024-09-02"]);
    reads(&["SEPT 14, 2024"], "Date32", &["2024-09-14"]);
    column(&["14Sept2024"], &["--date-format", "%d%b%Y"]).is("v Date32", &["2024-09-14"]);
    column(&["2024-14SepT10"], &["--timestamp-format", "%Y-%d%bT%H"])
        .is(&format!("v {STAMP}"), &["2024-09-14T10:00:00"]);
    each_stays_text(&["14 Septe 2024", "14 Octt 2024", "14 Septembert 2024", "31 Sept 2024"], &[]);
}

#[test]
fn a_long_integer_beside_exponents_makes_a_decimal() {
    let long = "9007199254740993";
    reads(&[long, "7.25E+17", "0e99"], "Decimal128(38, 0)", &[long, "725000000000000000", "0"]);
    reads(&[long, "-1.5e-3", "0.5"], "Decimal128(38, 4)", &["9007199254740993.0000", "-0.0015", "0.5000"]);
    reads(&[long, "9e+37"], "Decimal128(38, 0)", &[long, &format!("9{}", "0".repeat(37))]);
    reads(&["9007199254740992", "1e+3"], "Float64", &["9007199254740992.0", "1000.0"]);
    for other in ["1e+38", "1e+308", "1e-23", "NaN", "inf"] {
        stays_text(&[long, other]).says("to round them");
    }
    column(&["0.123456789012345678", "1e3"], &[]).has_columns("v Decimal128(38, 18)");
}

#[test]
fn declared_numbers_may_be_negative_as_in_ledgers() {
    declared(
        &["--type=v=decimal(10,2)"],
        "Decimal128(10, 2)",
        &[("7,00-", "-7.00"), ("1.480,31−", "-1480.31"), ("(12,75)", "-12.75"), ("( 1.200,5 )", "-1200.50")],
        &["-5-", "(-5)", "(5-)", "-(5)", "+5-", "(+5)", "5--", "((5))", "(5", "5)", "()", "-", "5 -", "65+", "1-2"],
    );
    declared(&["--type=v=float64"], "Float64", &[("(.5)", "-0.5"), ("(1e3)", "-1000.0")], &["(inf)", "NaN-"]);
    declared(&["--type=v=int8"], "Int8", &[("(128)", "-128"), ("007-", "-7")], &["(129)", "(1.5)"]);
    declared(&["--type=v=uint8"], "UInt8", &[("5", "5")], &["(5)", "5-"]);
}

#[test]
fn a_currency_may_stand_inside_or_outside_the_negation() {
    let dollars =
        ["($2.5)", "$(2.5)", "$ (2.5)", "$2.5-", "−$2.5", "$−2.5", "(2.5 $)", "(2.5)\u{202f}$", "2.5- $", "2.5 $-"];
    let misfits = ["$($2.5)", "($-2.5)", "-$−2.5", "(€2.5)", "($)"];
    declared(&["--type=v=float64"], "Float64", &dollars.map(|value| (value, "-2.5")), &misfits);
    declared(&["--type=v=float32"], "Float32", &[("(1.5%)", "-1.5"), ("(2)%", "-2.0")], &["(%2)"]);
}

#[test]
fn declared_numbers_may_have_indian_or_swiss_groups() {
    declared(
        &["--type=v=float64"],
        "Float64",
        &[
            ("1,23,456.50", "123456.5"),
            ("-12,34,56,789", "-123456789.0"),
            ("1,234,567.5", "1234567.5"),
            ("2'480.15", "2480.15"),
            ("(1’234’567)", "-1234567.0"),
        ],
        &["1,23,45", "123,45,678", "1,23,456,789", "1,234,56,789", "1.23.456", "1 23 456", "5'11", "1'234’567", "'123"],
    );
}

#[test]
fn the_thousands_flag_takes_either_apostrophe() {
    for flag in ["'", "’"] {
        column(&["1’234.50", "12'000", "950.25"], &["--thousands", flag])
            .is("v Float64", &["1234.5", "12000.0", "950.25"]);
    }
    each_stays_text(&["1’23", "1,23,456", "1‘234"], &["--thousands", "'"]);
}

#[test]
fn the_thousands_flag_takes_indian_groups() {
    column(&["1,23,456", "12,34,56,789", "1,234"], &["--thousands", ","])
        .is("v Int64", &["123456", "123456789", "1234"]);
    each_stays_text(&["1,23,45", "01,23,456", "1,23,456,789", "(1,234)", "1'234", "1D3"], &["--thousands", ","]);
}

#[test]
fn declared_numbers_may_have_fortrans_exponent() {
    let cases = [("1.25D+03", "1250.0"), ("-4.0d-02", "-0.04"), ("1D3", "1000.0")];
    declared(&["--type=v=float64"], "Float64", &cases, &["5d", "1.5D+", "D3", "1D999", "1D2e3"]);
}

#[test]
fn rare_spellings_stay_text_unless_declared() {
    each_stays_text(&["7,00-", "(12.75)", "($12.75)", "1,23,456.50", "2'480.15", "2’480.15", "1.25D+03"], &[]);
    each_stays_text(&["yes", "n", "2024-01-31 24:00", "2024-01-31 10:00 CET", "3 févr. 2024", "3 Mai 2024"], &[]);
    stays_text(&["2024-01-31T10:00-05:00[America/Toronto]"]);
}

#[test]
fn a_declared_bool_may_be_yes_or_no() {
    let truths = ["yes", "YES", "y", "Y", "t", "1"].map(|value| (value, "true"));
    let falsehoods = ["no", "No", "n", "N", "F", "0"].map(|value| (value, "false"));
    let cases = [&truths[..], &falsehoods, &[("NA", "∅")]].concat();
    declared(&["--type=v=bool"], "Boolean", &cases, &["ye", "yess", "non", "on", "2"]);
}

#[test]
fn hour_24_is_the_next_midnight() {
    declared(
        &["--type=v=timestamp"],
        STAMP,
        &[("2024-02-28 24:00", "2024-02-29T00:00:00"), ("2024-12-31T24:00:00.000", "2025-01-01T00:00:00")],
        &[
            "2024-01-31 24:01",
            "2024-01-31 24:00:01",
            "2024-01-31 24:00:00.1",
            "2024-01-31 24:00 PM",
            "2024-02-30 24:00",
        ],
    );
    declared(&["--type=v=timestamptz"], STAMP_UTC, &[("2024-01-31 24:00+01:00", "2024-01-31T23:00:00")], &[]);
    column(&["2024013124"], &["--timestamp-format=v=%Y%m%d%H"]).is(&format!("v {STAMP}"), &["2024-02-01T00:00:00"]);
    declared(&["--type=v=time"], "Time64(µs)", &[("23:00", "23:00:00")], &["24:00", "24:00:00"]);
    declared(&["--type=v=date"], "Date32", &[("2024-01-31", "2024-01-31")], &["2024-01-31 24:00"]);
    each_stays_text(&["24h00"], &["--timestamp-format=%Hh%M"]);
}

#[test]
fn percent_s_is_seconds_since_1970() {
    let cases = [
        ("1706695200", "2024-01-31T10:00:00"),
        ("0", "1970-01-01T00:00:00"),
        ("-1", "1969-12-31T23:59:59"),
        ("253402300799", "9999-12-31T23:59:59"),
    ];
    let misfits = ["1706695200000", "99999999999999999999", "-62135596801", "1.5", "1e9", "-", "2024-01-31"];
    declared(&["--type=v=timestamptz", "--timestamp-format=v=%s"], STAMP_UTC, &cases, &misfits);
    declared(&["--type=v=timestamp", "--timestamp-format=v=%s"], STAMP, &cases, &misfits);
    column(&["1.25", "-1.25", "-0.5", "7"], &["--timestamp-format=v=%s%.f"]).is(
        &format!("v {STAMP_UTC}"),
        &["1970-01-01T00:00:01.250", "1969-12-31T23:59:58.750", "1969-12-31T23:59:59.500", "1970-01-01T00:00:07"],
    );
    for format in ["%s%3f", "%s000", "%Y-%m-%d %s", "%s %z"] {
        column(&["1"], &["--timestamp-format", format]).fails(2, "%s can only have a fraction after it");
    }
}

#[test]
fn the_users_formats_read_months_in_other_languages() {
    let years = [
        "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
        "JANVIER FÉVRIER MARS AVRIL MAI JUIN JUILLET AOÛT SEPTEMBRE OCTOBRE NOVEMBRE DÉCEMBRE",
        "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
        "Jän. Feb. MÄR Apr. Mai Jun. Jul. Aug. Sep. Okt. Nov. Dez.",
        "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
        "ene feb mar abr may jun jul ago sept oct nov dic",
        "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
        "gen feb mar apr mag giu lug ago set ott nov dic",
        "janeiro fevereiro MARÇO abril maio junho julho agosto setembro outubro novembro dezembro",
        "jan. fev. mar. abr. mai. jun. jul. ago. set. out. nov. dez.",
        "januari februari maart april mei juni juli augustus september oktober november december",
        "jan feb mrt apr mei jun jul aug sep okt nov dec",
    ];
    let months = years.iter().flat_map(|year| year.split(' ').zip(1..));
    let cases: Vec<_> = months.map(|(name, month)| (format!("3 {name} 2024"), format!("2024-{month:02}-03"))).collect();
    let cases: Vec<_> = cases.iter().map(|(value, cell)| (value.as_str(), cell.as_str())).collect();
    let misfits = ["3 jui 2024", "3 jui. 2024", "3 ma 2024", "3 marsh 2024", "3 déc.. 2024", "30 févr. 2024"];
    declared(&["--type=v=date", "--date-format=v=%d %B %Y"], "Date32", &cases, &misfits);

    column(&["3.Okt.2024", "3.Dez..2024"], &["--date-format=%d.%b.%Y"]).is("v Date32", &["2024-10-03", "2024-12-03"]);
    declared(&["--type=v=date"], "Date32", &[("3 May 2024", "2024-05-03")], &["3 Mai 2024"]);
}

#[test]
fn a_saved_schema_keeps_the_users_formats() {
    let csv = "day;at\n3 févr. 2024;1706695200\n";
    let flags = ["--date-format=day=%d %b %Y", "--timestamp-format=at=%s", "--format=json"];
    let schema = command("schema", csv, &flags).stdout;
    Folder::with(&[("in.csv", csv.as_bytes()), ("s.json", schema.as_bytes())])
        .import(&["@in.csv", "--schema", "@s.json"])
        .is(&format!("day Date32|at {STAMP_UTC}"), &["2024-02-03|2024-01-31T10:00:00"]);
}

#[test]
fn a_zone_may_be_a_name_that_means_one_offset() {
    let cases = [
        ("2024-01-31 10:00 CET", "2024-01-31T09:00:00"),
        ("2024-07-31 10:00:00CEST", "2024-07-31T08:00:00"),
        ("2024-01-31 10:00 PM est", "2024-02-01T03:00:00"),
        ("2024-01-31 10:00 ACST", "2024-01-31T00:30:00"),
        ("2024-01-31 10:00 WITA", "2024-01-31T02:00:00"),
        ("2024-01-31T10:00-05:00[America/Toronto]", "2024-01-31T15:00:00"),
        ("2024-01-31T10:00Z[Etc/GMT+0]", "2024-01-31T10:00:00"),
    ];
    let zones =
        [" IST", " CST", " BST", " PST", " MSK", " CETX", " CET+1", "[Europe/Paris]", "Z[]", "Z[UTC", "Z[UTC]x"];
    let misfits = zones.map(|zone| format!("2024-01-31 10:00{zone}"));
    declared(&["--type=v=timestamptz"], STAMP_UTC, &cases, &misfits.each_ref().map(String::as_str));
    declared(&["--type=v=timestamp"], STAMP, &[("2024-01-31 10:00", "2024-01-31T10:00:00")], &[cases[0].0]);
    column(&["Wed Jan 31 10:00:00 EET 2024"], &["--timestamp-format=%a %b %d %T %Z %Y"])
        .is(&format!("v {STAMP_UTC}"), &["2024-01-31T08:00:00"]);
}

#[test]
fn a_numeric_null_word_matches_by_value() {
    let nulls = ["-999.0", "-9.99e2", "−999", "-999.000000000000000000000000"];
    column(&[&nulls[..], &["999", "-9990", "-99"]].concat(), &["--null=-999"])
        .is("v Int64", &["∅", "∅", "∅", "∅", "999", "-9990", "-99"]);
    column(&["-999", "-999.00000000000000001"], &["--null=-999.0"])
        .is("v Decimal128(38, 17)", &["∅", "-999.00000000000000001"]);
    column(&["1E+99", "-0.0", "2"], &["--null=1e99", "--null=0"]).is("v Int64", &["∅", "∅", "2"]);
    column(&["-999.0", "2024-01-31"], &["--null=-999"]).is("v Date32", &["∅", "2024-01-31"]);
    column(&["-999.0", "NA"], &["--null=-999"]).is("v Float64", &["∅", "∅"]);
    declared(&["--type=v=uint8", "--null=-999"], "UInt8", &[("($999)", "∅"), ("-0999.0", "∅"), ("$9", "9")], &["-99"]);
}

#[test]
fn a_numeric_null_word_leaves_strings_and_codes_alone() {
    column(&["-999", "-999.0", "x"], &["--null=-999"]).is("v Utf8", &["∅", "-999.0", "x"]);
    column(&["-999.0"], &["--null=-999", "--all-strings"]).is("v Utf8", &["-999.0"]);
    column(&["-0999", "5"], &["--null=-999"]).is("v Utf8", &["-0999", "5"]);
    column(&["000", "0"], &["--null=000"]).is("v Int64", &["∅", "0"]);
}

#[test]
fn a_numeric_null_word_follows_the_columns_decimal_mark() {
    column(&["-999,0", "1,5"], &["--null=-999.0"]).is("v Float64", &["∅", "1.5"]);
    column(&["-99,90", "1,5"], &["--null=-99,9"]).is("v Float64", &["∅", "1.5"]);
    column(&["-999.000", "1.5"], &["--null=-999"]).is("v Float64", &["∅", "1.5"]);
    column(&["-999.000", "1,5"], &["--null=-999"]).is("v Float64", &["-999000.0", "1.5"]);
    column(&["-999.000", "1.25"], &["--null=-999", "--type=v=float64"]).is("v Float64", &["∅", "1.25"]);
    column(&["1.000", "1", "1000"], &["--null=1.000", "--decimal-comma"]).is("v Int64", &["∅", "1", "1000"]);
}

/// Joins scraps of the rare spellings at random, where the engines are most likely to part.
#[test]
fn engines_agree_on_scraps_of_rare_spellings() {
    let numbers =
        ["9", "9", "12", ",34", ",567", ".0", "'000", "’", "(", ")", "-", "−", "$", " ", "\u{a0}", "D", "e", "y"];
    let times = ["24:00", "9:30", ":00", " ", "\u{202f}", "PM", "CET", "Z", "−05", "[", "UTC", "]", ".0"];
    let mut roll = dice(3);
    let mut values = |start: &str, scraps: &[&str]| -> Vec<String> {
        let mut value = |length| (0..length).map(|_| scraps[roll(scraps.len() as u64) as usize]).collect::<String>();
        (0..4000).map(|index| format!("{start}{}", value(1 + index % 5))).collect()
    };
    for (values, kind) in [(values("", &numbers), "float64"), (values("2024-01-31 ", &times), "timestamptz")] {
        let values: Vec<&str> = values.iter().map(String::as_str).collect();
        let flags = [&format!("--type=v={kind}"), "--thousands=,", "--null=-9", "--on-error=skip", "--skip-rows=0"];
        let rows = column(&values, &flags).table().num_rows();
        assert!(rows > 50 && rows < values.len(), "{rows} rows of {kind}");
    }
}

#[test]
fn a_null_word_may_be_for_one_column() {
    let csv = "temp,change,a=b\n-99,-99,?\n-99.0,4,1\n12,5,2\n";
    import(csv, &["--null", "temp=-99", "--null", "a=b=?"])
        .is("temp Int64|change Int64|a=b Int64", &["∅|-99|∅", "∅|4|1", "12|5|2"])
        .has_no_warning();
    import("n,s\n1,x=y\n=NA(),z\n", &["--null", "x=y", "--null", "=NA()"])
        .is("n Int64|s Utf8", &["1|∅", "∅|z"])
        .says("--null \"x=y\" is a word for all columns, since there is no column \"x\"");
}

#[test]
fn a_columns_null_word_has_no_say_in_its_format() {
    let csv = "n,d\n1,12/31/9999\n2,12/31/9999\n3,13/01/2024\n4,01/02/2024\n";
    let rows = ["1|∅", "2|∅", "3|2024-01-13", "4|2024-02-01"];
    import(csv, &["--null", "d=12/31/9999"]).is("n Int64|d Date32", &rows);
    import(csv, &["--null", "d=12/31/9999", "--type", "d=date"]).is("n Int64|d Date32", &rows);
}
