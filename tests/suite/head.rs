//! `head`, which shows the first rows.

use crate::harness::*;

/// The values of a table of one column.
fn shown(csv: &str, flags: &[&str]) -> String {
    let run = command("head", csv, &[&["--select=n"], flags].concat());
    assert_eq!(run.status, 0, "{}", run.stderr);
    run.stdout.lines().skip(2).take_while(|line| !line.is_empty()).map(str::trim).collect::<Vec<_>>().join(" ")
}

fn numbered(rows: u32) -> String {
    ["n,k\n".into()].into_iter().chain((1..=rows).map(|n| format!("{n},{}\n", n % 3))).collect()
}

#[test]
fn rows_are_shown_under_their_names_and_types() {
    let csv = "id,at,note\n7,2024-01-31T08:30:00Z,\"two\nlines\x1b[2J\"\n,,\n-120,,\"\"\n4,,\" a\"\n5,,\"null\"\n";
    let table = r#"   id  at                    note
int64  timestamptz           string
    7  2024-01-31T08:30:00Z  two\nlines\u{1b}[2J
 null  null                  null
 -120  null                  ""
    4  null                  " a"
    5  null                  "null"

5 rows, 3 columns
"#;
    assert_eq!(command("head", csv, &[]).stdout, table);
    assert_eq!(command("head", "a,b\n1,x\n", &["-n", "0"]).stdout, "    a  b\nint64  string\n\n0 rows, 2 columns\n");
    assert_eq!(command("head", "a,b\n", &[]).stdout, "a       b\nstring  string\n\n0 rows, 2 columns\n");
}

#[test]
fn records_after_the_rows_are_not_read() {
    let csv = numbered(12) + "short\n";
    assert_eq!(shown(&csv, &[]), "1 2 3 4 5 6 7 8 9 10");
    assert_eq!(shown(&csv, &["-n3"]), "1 2 3");
    assert_eq!(shown(&csv, &["-n3", "--limit=2"]), "1 2");
    assert!(command("head", &csv, &["-n13"]).stderr.contains("line 14"));
}

#[test]
fn a_filter_reads_on_until_it_has_its_rows() {
    let csv = numbered(12_000);
    assert_eq!(shown(&(csv.clone() + "short\n"), &["-n2", "--where=k = 0"]), "3 6");
    assert_eq!(shown(&csv, &["-n3", "--where=n > 9998"]), "9999 10000 10001");
    assert_eq!(shown(&csv, &["--where=n > 11998"]), "11999 12000");
}

#[test]
fn shaping_flags_act_on_the_whole_table() {
    let csv = numbered(30);
    assert_eq!(shown(&csv, &["-n2", "--sort-by=n:desc"]), "30 29");
    assert_eq!(shown(&csv, &["-n2", "--sort-by=n:desc", "--limit=5"]), "5 4");
    assert_eq!(shown(&csv, &["--dedupe=k"]), "1 2 3");
    assert_eq!(shown(&csv, &["-n2", "--dedupe=k", "--keep=last"]), "28 29");
    assert_eq!(shown(&csv, &["-n2", "--set=n = n * 10"]), "10 20");
}
