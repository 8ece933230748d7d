//! `--partition-by`.

use crate::harness::*;
use crate::sorting::{HOLDS, awkward_rows};
use parquet::file::metadata::ParquetMetaDataReader;
use std::collections::BTreeMap;

fn partition(csv: &str, flags: &[&str]) -> (crate::in_process::Run, Vec<String>) {
    let folder = Folder::with(&[("in.csv", csv.as_bytes())]);
    let found =
        folder.agreed(&[&["import", "@in.csv", "-o", "@new/out/"], flags].concat(), |_| folder.dataset("new/out"));
    assert!(found.0.status == 0 || folder.names() == ["in.csv"], "{:?}", folder.names());
    found
}

#[test]
fn each_key_has_a_folder_and_is_left_out_of_the_files() {
    let csv = "n,day,kind\n1,2024-03-01,b\n2,2023-12-31,a\n3,2024-01-05,b\n4,,a\n5,2024-02-02,\n6,2024-07-07,a\n";
    let (_, parts) = partition(csv, &["--derive=y = year(day)", "--partition-by=y,kind", "--drop=day"]);
    let expected = [
        "y=2023/kind=a/part-00000.parquet: 2",
        "y=2024/kind=__HIVE_DEFAULT_PARTITION__/part-00000.parquet: 5",
        "y=2024/kind=a/part-00000.parquet: 6",
        "y=2024/kind=b/part-00000.parquet: 1 3",
        "y=__HIVE_DEFAULT_PARTITION__/kind=a/part-00000.parquet: 4",
    ];
    assert_eq!(parts, expected);
    let (_, parts) = partition(
        csv,
        &["--partition-by=kind", "--select=n", "--where=kind = 'b'", "--format=arrow", "--max-file-size=1"],
    );
    assert_eq!(parts, ["kind=b/part-00000.arrow: 1", "kind=b/part-00001.arrow: 3"]);
    assert!(partition(csv, &["--partition-by=kind", "--where=n < 0"]).1.is_empty());
}

#[test]
fn no_value_leaves_its_folder_or_takes_anothers() {
    let cases = [
        ("%2F", "%252F"),
        ("\"null\"", "%6Eull"),
        ("../x", "..%2Fx"),
        ("\"a\u{1b}\n +\"", "a%1B%0A%20%2B"),
        ("a/b=c", "a%2Fb%3Dc"),
        ("żółw\u{3000}\u{202e}", "żółw\u{3000}\u{202e}"),
    ];
    let csv = cases.iter().fold("n,Order Date (%)\n".to_string(), |csv, (value, _)| csv + &format!("1,{value}\n"));
    let (_, parts) = partition(&csv, &["--partition-by=Order Date (%)"]);
    assert_eq!(parts, cases.map(|(_, name)| format!("Order Date (%)={name}/part-00000.parquet: 1")));
}

#[test]
fn keys_of_each_type_are_spelled_as_casts_spell_them() {
    let csv = "n,b,i,d,day,at,t\n1,true,-3,1.50,2024-01-31,2024-01-31 10:00:00.5Z,23:59:00\n";
    let (_, parts) = partition(csv, &["--partition-by=b,i,d,day,at,t", "--type=d=decimal(5,2)"]);
    let folder = "b=true/i=-3/d=1.50/day=2024-01-31/at=2024-01-31%2010%3A00%3A00.5%2B00/t=23%3A59%3A00";
    assert_eq!(parts, [format!("{folder}/part-00000.parquet: 1")]);
}

#[test]
fn interleaved_keys_make_one_part_each_in_memory_or_not() {
    let (rows, csv) = awkward_rows(1500);
    let mut expected = BTreeMap::<String, Vec<String>>::new();
    for row in &rows {
        let name = |value: Option<String>| value.unwrap_or("__HIVE_DEFAULT_PARTITION__".into());
        let number = name(row.number.map(|number| number.to_string()));
        let is_big = name(row.big.map(|big| (big > 0).to_string()));
        expected.entry(format!("number={number}/up={is_big}/part-00000.parquet")).or_default().push(row.id.to_string());
    }
    let expected: Vec<_> = expected.iter().map(|(part, ids)| format!("{part}: {}", ids.join(" "))).collect();
    for hold in [HOLDS[0], &["--hold-size=20kB"]] {
        let flags = [&["--derive=up = big > 0", "--partition-by=number,up", "--select=id"], hold].concat();
        assert_eq!(partition(&csv, &flags).1, expected);
    }
}

#[test]
fn rows_are_sorted_within_their_partitions() {
    let folder = Folder::with(&[("in.csv", b"k,n\na,1\nb,5\na,3\nb,4\na,2\n")]);
    for flag in ["--sort-by=n:desc,k", "--cluster-by=n:desc"] {
        let (_, parts) =
            folder.agreed(&["import", "@in.csv", "-o", "@out/", "--partition-by=k", flag], |_| folder.dataset("out"));
        assert_eq!(parts, ["k=a/part-00000.parquet: 3 2 1", "k=b/part-00000.parquet: 5 4"]);
        let part = std::fs::File::open(folder.path("out/k=a/part-00000.parquet")).unwrap();
        let footer = ParquetMetaDataReader::new().parse_and_finish(&part).unwrap();
        let order = footer.row_group(0).sorting_columns().unwrap();
        assert_eq!(order.iter().map(|key| (key.column_idx, key.descending)).collect::<Vec<_>>(), [(0, true)]);
        std::fs::remove_dir_all(folder.path("out")).unwrap();
    }
}

#[test]
fn keys_that_cannot_name_folders_are_refused() {
    let refuses = |csv: &str, flags: &[&str], status, words: &str| {
        let (run, _) = partition(csv, flags);
        assert!(run.status == status && run.stderr.contains(words), "{run:?}");
    };
    let long = format!("n,k\n1,a\n2,b{}\n", "/".repeat(90));
    refuses(&long, &["--partition-by=k"], 1, "the partition where \"k\" is \"b////");
    for key in ["_k", ".k", "a/b", "a=b", "a?", "a\\b", "a%20b"] {
        refuses(&format!("n,{key}\n1,a\n"), &["--partition-by", key], 2, "--rename");
    }
    for value in ["", "__HIVE_DEFAULT_PARTITION__"] {
        let (csv, cure) = (format!("n,k\n1,\"{value}\"\n"), format!("\"k\" = nullif(\"k\", '{value}')"));
        refuses(&csv, &["--partition-by=k"], 1, &format!("--set '{}'", cure.replace('\'', "'\\''")));
        let (_, parts) = partition(&csv, &["--partition-by=k", "--set", &cure]);
        assert_eq!(parts, ["k=__HIVE_DEFAULT_PARTITION__/part-00000.parquet: 1"]);
    }
    refuses("n,k\n1,0.5\n", &["--partition-by=k"], 2, "\"k\" is float64");
    refuses("n,k\n1,2\n", &["--partition-by=k,n"], 2, "leaves no column");
    refuses("n,k\n1,2\n", &["--partition-by=j"], 2, "--partition-by: there is no column \"j\"");

    // No few rows have too many keys, so a spilled table is refused only when it is merged.
    let csv = (0..900).fold("n,k\n".to_string(), |csv, n| csv + &format!("{n},{}\n", n / 100));
    for hold in [HOLDS[0], &["--hold-size=9kB"]] {
        refuses(&csv, &[&["--partition-by=k", "--max-partitions=8"], hold].concat(), 2, "more than 8 partitions");
        assert_eq!(partition(&csv, &[&["--partition-by=k", "--max-partitions=9"], hold].concat()).1.len(), 9);
    }
}

#[test]
fn a_wrong_key_is_refused_before_the_input_is_read_to_its_end() {
    let csv = (0..20_000).fold("n,k\n".to_string(), |csv, n| csv + &format!("1,{n}\n")) + "short\n";
    let folder = Folder::with(&[("in.csv", csv.as_bytes())]);
    for setup in [setups(4000)[1], setups(csv.len())[4]] {
        let run = folder.run(setup, &["import", "@in.csv", "-o", "@out/", "--partition-by=k", "--max-partitions=5"]);
        assert!(run.status == 2 && run.stderr.contains("more than 5 partitions"), "{run:?}");
    }
}

#[test]
fn every_column_keeps_its_values_and_its_nulls() {
    let (_, csv) = awkward_rows(1500);
    let whole = cells(import(&csv, &[]).table());
    let rows = |key: usize| whole.iter().skip(key).step_by(2).map(|row| row.join("|")).collect::<Vec<_>>().join(" ");
    let (_, parts) = partition(&csv, &["--derive=k = id % 2", "--partition-by=k"]);
    assert!(parts == [0, 1].map(|key| format!("k={key}/part-00000.parquet: {}", rows(key))));
}

/// The GPU encodes small partitions together, and each must still get its own pages, dictionaries and row groups.
#[test]
fn partitions_of_all_sizes_make_the_same_files_on_both_engines() {
    let sizes = [1, 3, 1100, 40, 8193, 2, 9100, 5, 700, 1];
    let (mut csv, mut expected) = ("k,n,word,text,flag\n".to_string(), Vec::new());
    for (key, &size) in sizes.iter().enumerate() {
        // Only some partitions repeat their words enough for a dictionary.
        let words = if key % 2 == 0 { 3 } else { size };
        let row = |n: usize| {
            [format!("{n}"), format!("w{key}.{}", n % words), format!("t{n}"), n.is_multiple_of(3).to_string()]
        };
        csv.extend((0..size).map(|n| format!("{key},{}\n", row(n).join(","))));
        expected.push((0..size).map(|n| row(n).join("|")).collect::<Vec<_>>().join(" "));
    }
    for format in ["parquet", "arrow"] {
        let folder = Folder::with(&[("in.csv", csv.as_bytes())]);
        let flags = ["--partition-by=k", "--compression=none", "--row-group-rows=9000"];
        let command = [&["import", "@in.csv", "-o", "@out/", "--format", format], &flags[..]].concat();
        // The last part has the record, with its time.
        let bytes = |part: &String| std::fs::read(folder.path("out").join(part)).unwrap();
        let (_, (_, parts)) = folder.agreed(&command, |_| {
            (folder.parts_in("out")[..sizes.len() - 1].iter().map(bytes).collect::<Vec<_>>(), folder.dataset("out"))
        });
        let named = expected.iter().enumerate().map(|(key, rows)| format!("k={key}/part-00000.{format}: {rows}"));
        assert!(parts == named.collect::<Vec<_>>());
    }
}
