//! `--timezone`, `--dst` and `--timestamp-unit`.

use crate::harness::*;
use crate::types::column;

const STAMP: &str = "v Timestamp(µs)";
const UTC: &str = "v Timestamp(µs, \"UTC\")";
const BERLIN: &str = "--timezone=Europe/Berlin";
const SKIPPED: &str = "2024-03-31 02:30:00";
const REPEATED: &str = "2024-10-27 02:30:00";

/// Imports under a schema that was saved with the flags, and checks that the flags give the same table.
#[track_caller]
pub fn with_saved_schema(csv: &str, flags: &[&str]) -> Imported {
    let schema = command("schema", csv, &[&["--format=json"], flags].concat()).stdout;
    assert!(schema.contains("\"csvgpuVersion\": 2"), "{schema}");
    let imported = with_schema(csv, &schema, &[]);
    assert_eq!(imported.table(), import(csv, flags).table());
    imported
}

pub fn with_schema(csv: &str, schema: &str, flags: &[&str]) -> Imported {
    let folder = Folder::with(&[("in.csv", csv.as_bytes()), ("schema.json", schema.as_bytes())]);
    folder.import(&[&["@in.csv", "--schema", "@schema.json"], flags].concat())
}

#[test]
fn local_times_are_stored_as_utc() {
    let (values, cells): (Vec<_>, Vec<_>) = [
        ("2024-01-15 14:30:00", "2024-01-15T13:30:00"),
        ("2024-07-15 14:30:00", "2024-07-15T12:30:00"),
        ("2024-03-31 01:59:59.5", "2024-03-31T00:59:59.500"),
        ("2024-03-31 03:00:00", "2024-03-31T01:00:00"),
        ("2024-10-27 01:59:59", "2024-10-26T23:59:59"),
        ("2024-10-27 03:00:00", "2024-10-27T02:00:00"),
        ("2024-07-15", "2024-07-14T22:00:00"),
        ("2024-03-31 02:30:00Z", "2024-03-31T02:30:00"),
        ("2024-07-15 14:30-04:00", "2024-07-15T18:30:00"),
        ("1800-01-01 12:00:00", "1800-01-01T11:06:32"),
        ("2500-07-01 12:00:00", "2500-07-01T10:00:00"),
        ("9999-12-31 23:59:59", "9999-12-31T22:59:59"),
        ("", "∅"),
    ]
    .into_iter()
    .unzip();
    for flags in [&[BERLIN][..], &[BERLIN, "--type=v=timestamptz"], &[BERLIN, "--infer-rows=1"]] {
        column(&values, flags).is(UTC, &cells).has_no_warning();
    }
    column(&["2024-01-15 14:30:00.123456789"], &["--timezone=asia/kathmandu"])
        .is("v Timestamp(ns, \"UTC\")", &["2024-01-15T08:45:00.123456789"]);
}

#[test]
fn a_skipped_or_repeated_time_is_an_error() {
    for more in ["--header", "--type=v=timestamptz", "--infer-rows=1"] {
        let run = |value| import(format!("n,v\n1,2024-01-15 14:30:00\n2,{value}\n"), &[BERLIN, more]);
        run(SKIPPED).fails(1, "never came in Europe/Berlin").says("--dst earlier");
        run(REPEATED).fails(1, "came twice in Europe/Berlin").says("--dst later");
    }
    // The year 8024 has the calendar of 2024.
    let values = ["2024-03-31 02:00:00", "2024-01-15 14:30:00", "2024-10-27 02:59:59.9", "8024-03-31 02:30:00"];
    column(&values, &[BERLIN, "--on-error=skip"]).is(UTC, &["2024-01-15T13:30:00"]).says("3 type_mismatch");
    let run = command("validate", format!("n,v\n1,{SKIPPED}\n"), &[BERLIN]);
    assert!(run.status == 1 && run.stdout.contains("never came"), "{run:?}");
    column(&[SKIPPED, "soon"], &[BERLIN]).is("v Utf8", &[SKIPPED, "soon"]);
}

#[test]
fn a_skipped_record_may_have_decided_another_columns_type() {
    import(format!("n,v\n1,2024-01-15 14:30:00\n2.5,{SKIPPED}\n"), &[BERLIN, "--on-error=skip"])
        .is(&format!("n Float64|{UTC}"), &["1.0|2024-01-15T13:30:00"]);
}

#[test]
fn dst_chooses_the_instant() {
    column(&[SKIPPED, REPEATED], &[BERLIN, "--dst=earlier"]).is(UTC, &["2024-03-31T00:30:00", "2024-10-27T00:30:00"]);
    column(&[SKIPPED, REPEATED], &[BERLIN, "--dst=later"]).is(UTC, &["2024-03-31T01:30:00", "2024-10-27T01:30:00"]);
    column(&["2011-12-30 12:00"], &["--timezone=Pacific/Apia", "--dst=later"]).is(UTC, &["2011-12-30T22:00:00"]);
}

#[test]
fn only_local_timestamps_are_shifted() {
    column(&["2024-03-31"], &[BERLIN]).is("v Date32", &["2024-03-31"]).says("--timezone was not used");
    column(&["02:30:00"], &[BERLIN]).is("v Time64(µs)", &["02:30:00"]);
    column(&[SKIPPED], &[BERLIN, "--type=v=timestamp"]).is(STAMP, &["2024-03-31T02:30:00"]);
    for more in ["--quiet", "--type=v=timestamptz"] {
        column(&["1706695200"], &[BERLIN, "--timestamp-format=v=%s", more]).is(UTC, &["2024-01-31T10:00:00"]);
    }
    column(&["2024-01-31T10:00:00Z"], &[BERLIN, "--timestamp-format=%FT%TZ"]).is(UTC, &["2024-01-31T10:00:00"]);
    column(&[SKIPPED], &["--timezone=Europe/Berln"]).fails(2, "did you mean \"Europe/Berlin\"?");
    column(&[SKIPPED], &["--dst=later"]).says("--dst was not used");
}

#[test]
fn a_unit_cuts_toward_the_earlier_time() {
    let values = ["2024-01-31 10:00:00.123999999", "1969-12-31 23:59:59.9999", "3000-01-01 00:00:00.5", "2024-01-31"];
    let millis =
        ["2024-01-31T10:00:00.123", "1969-12-31T23:59:59.999", "3000-01-01T00:00:00.500", "2024-01-31T00:00:00"];
    for more in ["--quiet", "--type=v=timestamp", "--infer-rows=1"] {
        column(&values, &["--timestamp-unit=ms", more]).is("v Timestamp(ms)", &millis);
    }
    column(&values, &["--timestamp-unit=ms"]).says("cut 2 values of column \"v\" to whole ms");
    column(&[values[0], SKIPPED], &["--timestamp-unit=us"])
        .is(STAMP, &["2024-01-31T10:00:00.123999", "2024-03-31T02:30:00"])
        .says("cut 1 value of column \"v\" to whole us");
    column(&values[..1], &["--type=v=timestamp_ms"]).fails(1, "expected timestamp_ms");
    column(&["10:00:00.1234"], &["--timestamp-unit=ms"]).is("v Time64(µs)", &["10:00:00.123400"]).says("was not used");
    column(&["01/02/2024 1:00:00.0001", "01/13/2024 1:00:00.0001"], &["--timestamp-unit=ms", "--type=v=timestamp"])
        .is("v Timestamp(ms)", &["2024-01-02T01:00:00", "2024-01-13T01:00:00"]);
}

#[test]
fn milliseconds_work_in_expressions_and_stats() {
    let csv = "v\n2024-01-31 10:00:00.123\n2024-01-31 11:00:00.124\n";
    import(csv, &["--timestamp-unit=ms", "--where", "v > '2024-01-31 10:00:00.1235' and hour(v) = 11"])
        .is("v Timestamp(ms)", &["2024-01-31T11:00:00.124"]);
    let stats = command("stats", csv, &["--timestamp-unit=ms", "--format=json"]).stdout;
    assert!(stats.contains("2024-01-31 11:00:00.124"), "{stats}");
}

#[test]
fn a_saved_schema_keeps_the_zone_and_the_unit() {
    let csv = format!("v,d\n{REPEATED}.1239,2024-01-31\n2024-01-15 14:30Z,2024-02-01\n");
    with_saved_schema(&csv, &[BERLIN, "--dst=later", "--timestamp-unit=ms"]).is(
        "v Timestamp(ms, \"UTC\")|d Date32",
        &["2024-10-27T01:30:00.123|2024-01-31", "2024-01-15T14:30:00|2024-02-01"],
    );
}

#[test]
fn the_flags_apply_to_another_tools_schema() {
    let schema =
        r#"{"fields": [{"name": "v", "type": "datetime", "constraints": {"minimum": "2024-01-15T14:30:00"}}]}"#;
    with_schema("v\n2024-01-15T14:30:00.1239\n", schema, &[BERLIN, "--timestamp-unit=ms"])
        .is("v Timestamp(ms, \"UTC\")", &["2024-01-15T13:30:00.123"])
        .says("cut 1 value");
    with_schema("v\n2024-03-31T02:30:00\n", schema, &[BERLIN]).fails(1, "never came");
}
