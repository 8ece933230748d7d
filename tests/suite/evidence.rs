//! What a value means depends on all the values, and not on where they are or on which columns are wanted.

use crate::harness::{Folder, cells, dice, is_sanitized, read, setups};
use std::collections::BTreeMap;

/// Each column's type and its values by `id`, or the exit status.
type Table = Result<BTreeMap<String, (String, BTreeMap<String, String>)>, u8>;

/// `setup` picks an engine and a chunk size.
fn import(files: &[String], flags: &[&str], setup: usize) -> Table {
    let names: Vec<_> = (0..files.len()).map(|number| format!("in/{number:03}.csv")).collect();
    let folder = Folder::with(&Vec::from_iter(names.iter().zip(files).map(|(name, text)| (&**name, text.as_bytes()))));
    let setups = setups(files.iter().map(String::len).sum());
    let run = folder.run(setups[setup % setups.len()], &[&["import", "@in", "-o", "@out.arrow"], flags].concat());
    if run.status != 0 {
        return Err(run.status);
    }
    let table = read(&folder.path("out.arrow"));
    let (schema, rows) = (table.schema(), cells(&table));
    let columns = schema.fields().iter().enumerate().map(|(index, field)| {
        let values = rows.iter().map(|row| (row[0].clone(), row[index].clone())).collect();
        (field.name().clone(), (field.data_type().to_string(), values))
    });
    Ok(columns.collect())
}

/// The type of a column, and its value in one row.
fn cell(table: Table, column: &str, id: &str) -> Result<String, u8> {
    table.map(|columns| format!("{} {}", columns[column].0, columns[column].1[id]))
}

/// Enough rows that most are in no sample. One has `odd` in its last column.
fn with_one_odd_row(odd: &str, place: usize) -> [String; 1] {
    let row = |id| format!("{id};1.250;{}\n", if id == place { odd } else { "" });
    [(1..=260_000).map(row).fold("id;price;ip\n".into(), |text: String, row| text + &row)]
}

#[test]
fn an_address_is_no_evidence_wherever_it_is() {
    for place in [2, 182_013] {
        let table = import(&with_one_odd_row("192.168.100.200", place), &[], 0);
        assert_eq!(cell(table, "price", "1"), Ok("Utf8 1.250".into()), "row {place}");
    }
}

#[test]
fn one_decimal_comma_settles_a_declared_column_wherever_it_is() {
    for place in [2, 182_013] {
        let table = import(&with_one_odd_row("2,5", place), &["--type", "price=float64"], 0);
        assert_eq!(cell(table, "price", "1"), Ok("Float64 1250.0".into()), "row {place}");
    }
}

#[test]
fn the_number_of_inputs_has_no_say() {
    for (count, setup) in [(2, 3), (63, 0), (64, 0), (200, 0)] {
        let mut files = vec!["id;a;b\n1;2,5;7\n".to_string(); count];
        files[count - 1] = "id;a;b\n91;1.250;3.14\n".into();
        assert_eq!(cell(import(&files, &[], setup), "a", "91"), Ok("Utf8 1.250".into()), "{count} inputs");
    }
}

/// A column has one of these as its usual value, and perhaps one of the others in a few rows.
const KINDS: [(&str, &[&str]); 7] = [
    ("1.250", &["0.125", "2,5", "1.000.000", "1234.567", "950", "x"]),
    ("44,567", &["2,5", "1,000,000", "3.14", "950"]),
    ("", &["2,5", "3.14", "192.168.100.200", "1.000.000", "007", "1 234"]),
    ("7", &["2,5", "3.14", "007", "99999999999999999999", "NA", "1e3"]),
    ("01/02/2024", &["13/02/2024", "02/13/2024", "NA"]),
    ("2024-01-31", &["2024-01-31 12:00:00", "31.01.2024", ""]),
    ("true", &["1", "maybe", "FALSE"]),
];

#[test]
fn no_value_changes_when_rows_move_or_are_split_or_another_column_is_dropped_or_declared() {
    let cases = std::env::var("CSVGPU_TEST_CASES")
        .map_or(if is_sanitized() { 32 } else { 160 }, |cases| cases.parse().unwrap());
    let mut types_seen = BTreeMap::new();
    for seed in 0..cases {
        let mut roll = dice(seed);
        let mut roll = |bound: usize| roll(bound as u64) as usize;
        let delimiter = [";", ";", "\t", ","][roll(4)];
        // Most rows of a long table are in no sample. The emulator takes only the short ones.
        let (count, setup) = if seed % 8 == 0 { (4 + roll(30), roll(6)) } else { (260 + roll(400), roll(3)) };
        let mut rows: Vec<Vec<String>> = (0..count).map(|id| vec![id.to_string(), "p".repeat(PAD)]).collect();
        for _ in 0..3 {
            // The kinds that bear on one another come more often.
            let (usual, others) = KINDS[roll(KINDS.len()).min(roll(KINDS.len()))];
            let mut values = vec![usual; count];
            for _ in 0..roll(3) {
                values[roll(count)] = others[roll(others.len())];
            }
            let field = |value: &str| if value.contains(delimiter) { format!("\"{value}\"") } else { value.into() };
            rows.iter_mut().zip(values).for_each(|(row, value)| row.push(field(value)));
        }
        let file = |rows: &[Vec<String>]| {
            let header = ["id", "pad", "a", "b", "c"].join(delimiter);
            rows.iter().fold(header + "\n", |text, row| text + &row.join(delimiter) + "\n")
        };
        let base: &[&str] = if roll(3) == 0 { &["--type", "a=float64", "--on-error", "skip"] } else { &[] };
        let whole = [file(&rows)];
        let expected = import(&whole, base, 0);
        let check = |what: &str, found: Table, expected: &Table| {
            let types = |table: &Table| {
                table.clone().map(|columns| Vec::from_iter(columns.into_values().map(|column| column.0)))
            };
            assert!(found == *expected, "seed {seed}, {what}: {:?}, not {:?}", types(&found), types(expected));
        };

        for last in (1..count).rev() {
            rows.swap(last, roll(last + 1));
        }
        check("moved", import(&[file(&rows)], base, setup), &expected);

        let files: Vec<_> = rows.chunks(count.div_ceil([2, 5, 70][roll(3)])).map(file).collect();
        let mut split = import(&files, base, setup);
        // Inputs that have different decimal marks make a column that has both readings text, or stop the run.
        let is_numbers = |index: usize| rows.iter().all(|row| !row[index].contains(['x', '/', '-', 't']));
        let has = |values: &[&str]| {
            (2..5)
                .any(|index| is_numbers(index) && rows.iter().any(|row| values.contains(&row[index].trim_matches('"'))))
        };
        if has(&["2,5"]) && has(&["3.14", "0.125", "1234.567"]) {
            split = match (split, &expected) {
                (Ok(found), Ok(expected)) => Ok(found
                    .into_iter()
                    .map(|(name, column)| {
                        (name.clone(), if column.0 == "Utf8" { expected[&name].clone() } else { column })
                    })
                    .collect()),
                (Err(1), _) => expected.clone(),
                (split, _) => split,
            };
        }
        // Inputs that settle one column in two ways are each read their own way, which one input cannot be.
        let is_in =
            |index: usize, values: &[&str]| rows.iter().any(|row| values.contains(&row[index].trim_matches('"')));
        let has_two_ways = |index: usize| {
            (is_in(index, &["2,5", "1.000.000", "192.168.100.200"])
                && is_in(index, &["3.14", "0.125", "1234.567", "1,000,000"]))
                || (is_in(index, &["13/02/2024"]) && is_in(index, &["02/13/2024"]))
                || is_in(index, &["31.01.2024"])
        };
        if !(2..5).any(has_two_ways) {
            check("split", split, &expected);
        }

        let without_c =
            |table: Table| table.map(|columns| columns.into_iter().filter(|(name, _)| name != "c").collect());
        for flags in [["--drop", "c"], ["--select", "id,pad,a,b"], ["--type", "c=string"]] {
            let found = import(&whole, &[base, &flags].concat(), setup);
            check(flags[0], without_c(found), &without_c(expected.clone()));
        }
        for (kind, _) in expected.into_iter().flatten().filter(|(name, _)| name.len() == 1).map(|(_, column)| column) {
            *types_seen.entry(kind).or_insert(0) += 1;
        }
    }
    assert!(["Float64", "Int64", "Utf8"].iter().all(|kind| types_seen[*kind] > 5), "{types_seen:?}");
}

/// What an import gives, which must be the same whether the odd rows are in the samples or not. Each row is `id;pad;` and
/// then `usual` or an odd one. `late` rows are never in the samples.
fn wherever(usual: &str, odd: &[&str], late: &[&str], flags: &[&str]) -> Table {
    let [first, second] = [3, 160].map(|place| {
        let mut rows: Vec<_> = (0..260).map(|id| (id, usual.replace('#', &id.to_string()))).collect();
        rows.splice(165..165, (2000..).zip(late.iter().map(|row| row.to_string())));
        rows.splice(place..place, (1000..).zip(odd.iter().map(|row| row.to_string())));
        let line = |(id, row): &(usize, String)| format!("{id};{};{row}\n", "p".repeat(PAD));
        import(&[format!("id;pad;a;b\n{}", rows.iter().map(line).collect::<String>())], flags, 0)
    });
    assert!(first == second, "{usual} with {odd:?}: {:?}, then {:?}", cell(first, "a", "9"), cell(second, "a", "9"));
    first
}

/// With rows this long, the samples have few.
const PAD: usize = 300;

#[test]
fn a_few_numbers_do_not_make_numbers_of_addresses() {
    for odd in ["0;x", "2,5;x", "1.000.000.000.000;x"] {
        assert_eq!(cell(wherever("192.168.100.200;x", &[odd], &[], &[]), "a", "9"), Ok("Utf8 192.168.100.200".into()));
    }
}

#[test]
fn keys_are_compared_under_the_whole_inputs_types() {
    assert_eq!(cell(wherever("#;x", &["007;x"], &[], &["--unique=a"]), "a", "1000"), Ok("Utf8 007".into()));
    assert_eq!(wherever("#;x", &["7;x"], &[], &["--unique=a"]), Err(1));
}

#[test]
fn skipped_records_vote_wherever_they_are() {
    let dates = ["--type=a=date", "--type=b=int64", "--on-error=skip"];
    assert_eq!(wherever("05/06/2021;1", &["13/01/2021;x"], &["01/13/2021;x"], &dates), Err(1));
    assert_eq!(
        wherever("1.250;2.5", &["7;x"], &[], &["--type=a=float64", "--type=b=float64", "--on-error=skip"]),
        Err(1)
    );
    let signs = wherever("05/06/2021;1", &["13/01/2021;2"], &["05/06/2021;$5"], &["--type=a=date", "--type=b=float64"]);
    assert_eq!(cell(signs, "b", "2000"), Ok("Float64 5.0".into()));
}

#[test]
fn partitions_are_named_under_the_whole_inputs_types() {
    let row = |id: usize| {
        format!("{id};{};{}\n", "p".repeat(PAD), if id == 160 { "1" } else { ["NA", "NULL", "\"\""][id % 3] })
    };
    let folder = Folder::with(&[("in.csv", format!("id;pad;k\n{}", (0..260).map(row).collect::<String>()).as_bytes())]);
    let run = folder.run(setups(0)[0], &["import", "@in.csv", "-o", "@out/", "--partition-by=k", "--max-partitions=2"]);
    assert_eq!(folder.files_in("out").len(), 2, "{run:?}");
}
