//! Filters, samples, limits and sorting, and how they meet types and errors.

use crate::harness::*;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use std::cmp::Reverse;

fn numbered(rows: std::ops::Range<u64>) -> String {
    rows.fold("n,s\n".into(), |csv, n| csv + &format!("{n},v{n}\n"))
}

fn footer(folder: &Folder) -> ParquetMetaData {
    ParquetMetaDataReader::new().parse_and_finish(&std::fs::File::open(folder.path("out.parquet")).unwrap()).unwrap()
}

fn first_column(imported: &Imported) -> Vec<u64> {
    cells(imported.table()).iter().map(|row| row[0].parse().unwrap()).collect()
}

#[test]
fn the_steps_run_in_their_order() {
    let flags = [
        "--select=s,half",
        "--cluster-by=n:desc",
        "--limit=3",
        "--where=half > 1",
        "--where=n <> 4",
        "--derive=half = n / 2",
    ];
    import(numbered(0..20), &flags)
        .is("s Utf8|half Float64", &["v6|3.0", "v5|2.5", "v3|1.5"])
        .says("20 rows read, 3 written, 0 skipped");
    import(numbered(0..20), &["--where=n < 0"]).is("n Int64|s Utf8", &[]);
    import(numbered(0..20), &["--where=TRUE", "--limit=0"]).is("n Int64|s Utf8", &[]);
    import("n,s\n", &["--derive=m = length(s)"]).is("n Utf8|s Utf8|m Int64", &[]);
    import(numbered(0..2), &["--derive=one = 1", "--select=one"]).is("one Int64", &["1", "1"]);
}

#[test]
fn rows_that_are_dropped_still_decide_types() {
    import("n\n1\n2\n2.5\n", &["--where=n < 2"]).is("n Float64", &["1.0"]);
    import("n\n1\n2\n2.5\n", &["--sample=1", "--limit=1"]).is("n Float64", &["1.0"]);
    import("n\n1\n2\n2.5\n", &["--derive=m = n", "--limit=1"]).is("n Int64|m Int64", &["1|1"]);
}

#[test]
fn expressions_are_judged_by_the_whole_input_and_not_by_its_samples() {
    // No sample looks at this row.
    let with = |usual: &str, odd: &str| {
        (0..60_000)
            .fold("n,v\n".to_string(), |csv, n| csv + &format!("{n},{}\n", if n == 31_234 { odd } else { usual }))
    };
    import(with("", "5"), &["--where=v > 1"]).is("n Int64|v Int64", &["31234|5"]);
    import(with("4000000000", "0.5"), &["--where=v * v < 1"]).is("n Int64|v Float64", &["31234|0.5"]);
    import(with("5", "five"), &["--where=v > 1"]).fails(2, "expected a number, found string");
    import(with("", "five"), &["--where=v > 1"]).fails(2, "expected a number, found string");
}

#[test]
fn an_overflow_is_an_error_of_its_record() {
    let csv = "a,b\n2,3\n9223372036854775807,2\n4,5\n1\n-9223372036854775808,-1\n";
    import(csv, &["--derive=sum = a / b", "--derive=c = a * b", "--pad-short"])
        .fails(1, "in.csv, line 3: overflow in --derive 'c = a * b'\n  3 | 9223372036854775807,2\n");
    import(csv, &["--where=abs(a) > 0", "--pad-short"]).fails(1, "line 6: overflow in --where");
    import("d\n9999-12-31\n", &["--derive=e = d + 1"]).fails(1, "overflow");
    import("d\n99999999999999999999\n", &["--derive=e = d * d"]).fails(1, "overflow");

    let folder = Folder::with(&[("in.csv", csv.as_bytes())]);
    let imported = folder.import(&["@in.csv", "--derive=c = a * b", "--select=c", "--rejects=@bad.csv"]);
    imported
        .is("c Int64", &["6", "20"])
        .says("1 too_few_columns, 2 type_mismatch")
        .says("5 rows read, 2 written, 3 skipped");
    assert_eq!(
        std::fs::read_to_string(folder.path("bad.csv")).unwrap(),
        "a,b\n9223372036854775807,2\n1\n-9223372036854775808,-1\n"
    );
}

#[test]
fn an_overflow_that_is_not_used_is_no_error() {
    let csv = "a\n3\n9223372036854775807\n";
    import(csv, &["--derive=b = CASE WHEN a < 10 THEN a * a END", "--select=b"]).is("b Int64", &["9", "∅"]);
    import(csv, &["--where=a * a > 0 AND a < 10"]).is("a Int64", &["3"]);
    import(csv, &["--where=a < 10", "--where=a * a > 0"]).is("a Int64", &["3"]);
}

#[test]
fn a_derived_column_that_nothing_uses_is_not_computed() {
    let csv = "a\n3\n9223372036854775807\n";
    let derived = ["--derive=square = a * a", "--derive=less = a - 1", "--derive=more = less + 2"];
    let selecting = |columns| import(csv, &[&derived[..], &[columns]].concat());
    selecting("--select=less").is("less Int64", &["2", "9223372036854775806"]);
    selecting("--select=more").fails(1, "line 3: overflow in --derive 'more = less + 2'");
    selecting("--select=less,square").fails(1, "line 3: overflow in --derive 'square = a * a'");
}

#[test]
fn a_selective_filter_leaves_full_row_groups() {
    let folder = Folder::with(&[("in.csv", numbered(0..20_000).as_bytes())]);
    let imported = folder.import(&["@in.csv", "--where=n % 80 = 0", "--row-group-rows=100"]);
    assert_eq!(first_column(&imported), (0..20_000).step_by(80).collect::<Vec<_>>());
    assert_eq!(footer(&folder).row_groups().iter().map(|group| group.num_rows()).collect::<Vec<_>>(), [100, 100, 50]);
}

#[test]
fn derived_strings_may_be_longer_than_their_records() {
    let long = "x".repeat(3000);
    let imported = import(
        numbered(0..2000),
        &[
            &format!("--derive=t = CASE WHEN n % 2 = 0 THEN '{long}' ELSE s END"),
            "--derive=u = t",
            "--source-column=file",
        ],
    );
    let rows = cells(imported.table());
    assert_eq!(
        (&rows[1998][3..], &rows[1999][3..]),
        (&[long.clone(), long][..], &["v1999".to_string(), "v1999".into()][..])
    );
}

#[test]
fn a_sample_depends_only_on_the_seed_and_the_records_number() {
    let (whole, first, second) = (numbered(0..10_000), numbered(0..3333), numbered(3333..10_000));
    let damaged = whole.replace("\n17,v17\n", "\n17\n\n");
    let folder = Folder::with(&[
        ("whole.csv", whole.as_bytes()),
        ("a.csv", first.as_bytes()),
        ("b.csv", second.as_bytes()),
        ("bad.csv", damaged.as_bytes()),
    ]);
    let picked = |flags: &[&str]| first_column(&folder.import(&[flags, &["--sample=0.1"]].concat()));
    let sample = picked(&["@whole.csv"]);
    assert!((900..1100).contains(&sample.len()), "{}", sample.len());
    assert_eq!(picked(&["@a.csv", "@b.csv", "--derive=r = random()"]), sample);
    assert_eq!(
        picked(&["@bad.csv", "--on-error=skip", "--where=n > 5000"]),
        sample.iter().copied().filter(|&n| n > 5000).collect::<Vec<_>>()
    );
    assert!(picked(&["@whole.csv", "--seed=1"]).iter().filter(|n| sample.contains(n)).count() < 150);
    // Had they one stream, every sampled row would pass.
    assert!((60..140).contains(&picked(&["@whole.csv", "--where=random() < 0.1"]).len()));
    assert!(first_column(&folder.import(&["@a.csv", "--sample=0"])).is_empty());
}

#[test]
fn random_numbers_are_the_same_in_every_release() {
    import("n\n1\n2\n", &["--derive=a = random()", "--derive=b = random()", "--select=a,b", "--seed=4294967297"])
        .is("a Float64|b Float64", &["0.5494161440797748|0.8082302884549384", "0.6337442200490419|0.698513257008321"]);
}

#[test]
fn clustering_is_stable_and_puts_nulls_last() {
    let csv = "id,k,f,s\n1,2,NaN,b\n2,,0.0,\n3,1,-inf,abcdefghz\n4,2,-0.0,abcdefgha\n5,9223372036854775807,,\"\"\n6,-9223372036854775808,1.5,abcdefg\n7,,-1,b\n";
    let cases = [
        ("k", [6, 3, 1, 4, 5, 2, 7]),
        ("k:desc", [5, 1, 4, 3, 6, 2, 7]),
        ("k:asc, id:DESC", [6, 3, 4, 1, 5, 7, 2]),
        ("f", [3, 7, 2, 4, 6, 1, 5]),
        ("f:desc", [1, 6, 2, 4, 7, 3, 5]),
        ("s", [5, 6, 4, 3, 1, 7, 2]),
        ("s:desc,f", [7, 1, 3, 4, 6, 5, 2]),
    ];
    for (keys, ids) in cases {
        assert_eq!(first_column(&import(csv, &["--cluster-by", keys])), ids, "{keys}");
    }
    let wide = "id,u\n1,18446744073709551615\n2,18446744073709551614\n3,5\n";
    for kind in ["--type=u=uint64", "--type=u=decimal(30,2)"] {
        assert_eq!(first_column(&import(wide, &["--cluster-by=u", kind])), [3, 2, 1]);
    }
}

#[test]
fn each_row_group_is_sorted_and_says_so() {
    let mut roll = dice(3);
    let mut rows: Vec<_> = (0..12_000u64)
        .map(|id| (id, format!("{}{}", ["k", "a long prefix "][roll(2) as usize], roll(40)), roll(300)))
        .collect();
    let csv = rows.iter().fold("id,s,n\n".to_string(), |csv, (id, s, n)| csv + &format!("{id},{s},{n}\n"));
    let folder = Folder::with(&[("in.csv", csv.as_bytes())]);
    let imported = folder.import(&["@in.csv", "--cluster-by=s:desc,n", "--select=id,s", "--row-group-rows=5500"]);
    rows.chunks_mut(5500).for_each(|group| group.sort_by_key(|(_, s, n)| (Reverse(s.clone()), *n)));
    assert_eq!(cells(imported.table()), rows.into_iter().map(|(id, s, _)| vec![id.to_string(), s]).collect::<Vec<_>>());
    for group in footer(&folder).row_groups() {
        let keys: Vec<_> = group
            .sorting_columns()
            .unwrap()
            .iter()
            .map(|key| (key.column_idx, key.descending, key.nulls_first))
            .collect();
        assert_eq!(keys, [(1, true, false)]);
    }
}
