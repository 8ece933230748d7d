//! `--sort-by`, in memory and through temporary files.

use crate::harness::*;
use parquet::file::metadata::ParquetMetaDataReader;
use std::cmp::{Ordering, Reverse};

/// Flags under which some hundred kilobytes of rows fit in memory, make a few runs, and take several merges.
pub const HOLDS: [&[&str]; 3] = [&[], &["--hold-size=200kB"], &["--hold-size=40kB"]];

pub struct Row {
    pub id: usize,
    pub text: Option<String>,
    pub number: Option<i64>,
    pub float: Option<f64>,
    pub big: Option<i128>,
}

/// Rows whose keys are hard to tell apart, and their CSV.
pub fn awkward_rows(count: usize) -> (Vec<Row>, String) {
    let mut roll = dice(count as u64);
    let starts =
        ["", "k", "ż", "seven b", "a prefix that is longer than two words, ", &"é".repeat(190)].map(String::from);
    let numbers = [i64::MIN, -1, 0, 1, 7, i64::MAX];
    let floats = [f64::NEG_INFINITY, -0.0, 0.0, 0.5, f64::INFINITY, f64::NAN];
    let row = |id| {
        let mut pick = || Some(roll(7) as usize).filter(|&index| index < 6);
        let [text, number, float, big, end] = [pick(), pick(), pick(), pick(), pick()];
        Row {
            id,
            text: text.map(|index| format!("{}{}", starts[index], ["", "\0", "a", "ab", "b", "€"][end.unwrap_or(0)])),
            number: number.map(|index| numbers[index]),
            float: float.map(|index| floats[index]),
            big: big.map(|index| (index as i128 - 3) * (1 << 64) + end.unwrap_or(0) as i128),
        }
    };
    let rows: Vec<Row> = (0..count).map(row).collect();
    let mut csv = "id,text,number,float,big\n".to_string();
    for row in &rows {
        let cells = [
            row.text.as_ref().map(|text| format!("\"{text}\"")),
            row.number.map(|number| number.to_string()),
            row.float.map(|float| format!("{float:?}")),
            row.big.map(|big| big.to_string()),
        ];
        csv += &format!("{},{}\n", row.id, cells.map(Option::unwrap_or_default).join(","));
    }
    (rows, csv)
}

impl Row {
    /// The zeros are equal, and NaN is the greatest.
    pub fn float_rank(&self) -> Option<i64> {
        self.float.map(|float| if float.is_nan() { 9 } else { (float.clamp(-2.0, 2.0) * 2.0) as i64 })
    }
}

pub fn ids(imported: &Imported) -> Vec<usize> {
    cells(imported.table()).iter().map(|row| row[0].parse().unwrap()).collect()
}

fn nulls_last<T: Ord>(a: Option<T>, b: Option<T>) -> Ordering {
    (a.is_none(), a).cmp(&(b.is_none(), b))
}

fn is_sorted_by(keys: &str, order: fn(&Row, &Row) -> Ordering) {
    let (mut rows, csv) = awkward_rows(1500);
    let unsorted = cells(import(&csv, &[]).table());
    rows.sort_by(order);
    let expected: Vec<_> = rows.iter().map(|row| unsorted[row.id].clone()).collect();
    for hold in HOLDS {
        assert!(cells(import(&csv, &[&["--sort-by", keys], hold].concat()).table()) == expected, "{hold:?}");
    }
}

#[test]
fn long_strings_and_then_numbers() {
    is_sorted_by("text,number:desc", |a, b| {
        nulls_last(a.text.as_ref(), b.text.as_ref()).then(nulls_last(a.number.map(Reverse), b.number.map(Reverse)))
    });
}

#[test]
fn floats_and_then_strings_downwards() {
    is_sorted_by("float,text:desc", |a, b| {
        nulls_last(a.float_rank(), b.float_rank())
            .then(nulls_last(a.text.as_ref().map(Reverse), b.text.as_ref().map(Reverse)))
    });
}

#[test]
fn numbers_at_their_limits_and_past_64_bits() {
    is_sorted_by("number,big:desc,float", |a, b| {
        let big = nulls_last(a.big.map(Reverse), b.big.map(Reverse));
        nulls_last(a.number, b.number).then(big).then(nulls_last(a.float_rank(), b.float_rank()))
    });
}

#[test]
fn one_repeated_key_and_sorted_rows_keep_their_order() {
    let csv = (0..5000).fold("id,same\n".to_string(), |csv, id| csv + &format!("{id},one and the same\n"));
    for hold in [HOLDS[0], &["--hold-size=90kB"]] {
        assert_eq!(ids(&import(&csv, &[&["--sort-by=same:desc"], hold].concat())), (0..5000).collect::<Vec<_>>());
        assert_eq!(ids(&import(&csv, &[&["--sort-by=id:desc"], hold].concat())), (0..5000).rev().collect::<Vec<_>>());
    }
}

#[test]
fn rows_that_do_not_fit_are_set_aside_even_if_one_is_larger_than_the_room() {
    let csv =
        (0..12).fold("id,s\n".to_string(), |csv, id| csv + &format!("{},{}\n", id * 5 % 12, "x".repeat(500 * id)));
    let folder = Folder::with(&[("in.csv", csv.as_bytes())]);
    assert_eq!(ids(&folder.import(&["@in.csv", "--sort-by=id", "--hold-size=1000"])), (0..12).collect::<Vec<_>>());
    for setup in setups(0).into_iter().skip(1).step_by(3) {
        let said =
            |hold| folder.run(setup, &["import", "@in.csv", "-o", "@out.parquet", "-v", "--sort-by=id", hold]).stderr;
        assert!(said("--hold-size=1000").contains("sorted runs") && !said("--hold-size=1MB").contains("sorted runs"));
    }
}

#[test]
fn the_limit_comes_first_and_every_row_group_states_the_order() {
    let folder = Folder::with(&[("a.csv", b"n,s\n5,e\n9,i\n1,a\n"), ("b.csv", b"s;n\nc;3\ng;7\nz;0\n")]);
    let flags = ["@a.csv", "@b.csv", "--sort-by=n:desc", "--where=n <> 9", "--limit=4", "--row-group-rows=3"];
    folder.import(&flags).is("n Int64|s Utf8", &["7|g", "5|e", "3|c", "1|a"]);
    let footer =
        ParquetMetaDataReader::new().parse_and_finish(&std::fs::File::open(folder.path("out.parquet")).unwrap());
    let groups = footer
        .unwrap()
        .row_groups()
        .iter()
        .map(|group| {
            let key = &group.sorting_columns().unwrap()[0];
            (group.num_rows(), key.column_idx, key.descending, key.nulls_first)
        })
        .collect::<Vec<_>>();
    assert_eq!(groups, [(3, 0, true, false), (1, 0, true, false)]);

    import("n\n3\n1\n2\n", &["--sort-by=n", "--limit=2"]).is("n Int64", &["1", "3"]);
    import("n\n3\n", &["--sort-by=n", "--where=n < 0"]).is("n Int64", &[]);
    let both = folder.run(setups(0)[0], &["import", "@a.csv", "--sort-by=n", "--cluster-by=n"]);
    assert!(both.status == 2 && both.stderr.contains("cannot be used with"), "{both:?}");
}

/// From 4 MiB on, the GPU encodes on streams of its own, which must wait for the sort's last copy into the row group.
#[test]
fn a_large_sorted_table_reaches_the_encoding_streams_whole() {
    let row = |id: usize| format!("{id},x{}", id.to_string().repeat(1 + 1200 / id.to_string().len()));
    let rows: Vec<String> = (0..4000).rev().map(row).collect();
    let csv = format!("id,text\n{}\n", rows.join("\n"));
    assert!(csv.len() > 4 << 20);
    let folder = Folder::with(&[("in.csv", csv.as_bytes())]);
    let gpu = setups(0).into_iter().find(|setup| setup.engine == "gpu").unwrap();
    let run = folder.run(gpu, &["import", "@in.csv", "-o", "@out.arrow", "--sort-by=id"]);
    assert_eq!(run.status, 0, "{}", run.stderr);
    let found = cells(&read(&folder.path("out.arrow")));
    assert!(found.iter().map(|cells| cells.join(",")).eq((0..4000).map(row)));
}
