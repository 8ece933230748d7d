//! `csvgpu stats`.

use crate::harness::*;
use serde_json::{Value, json};

/// Float sums may differ in their last places, so floats are compared to twelve digits.
fn rounded(value: Value) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => {
            format!("{:.11e}", number.as_f64().unwrap()).parse::<f64>().unwrap().into()
        }
        Value::Array(items) => items.into_iter().map(rounded).collect(),
        Value::Object(map) => {
            map.into_iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key, rounded(value))).collect()
        }
        other => other,
    }
}

fn profile(csv: &str, flags: &[&str]) -> Value {
    let folder = Folder::with(&[("in.csv", csv.as_bytes())]);
    let each = setups(csv.len()).into_iter().step_by(if is_sanitized() { 3 } else { 1 }).map(|setup| {
        let run = folder.run(setup, &[&["stats", "@in.csv", "--format=json"], flags].concat());
        rounded(serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}")))
    });
    each.reduce(|first, next| (assert_eq!(first, next), first).1).unwrap()
}

const CSV: &str = "\
n,price,name,day,paid,none
1,2.5,Zoë,2024-01-31,true,
2,,lamp,2024-03-01,false,
2,-0.5,\"\",,true,
11,10,lamp,2023-12-25,,
";

#[test]
fn a_small_table_is_profiled_exactly() {
    let expected = json!({"rows": 4, "columns": [
        {"name": "n", "type": "int64", "count": 4, "nulls": 0, "min": 1, "max": 11, "sum": 16, "mean": 4.0, "stddev": 22f64.sqrt(),
         "distinct": 3, "p25": 1.75, "median": 2, "p75": 4.25, "approximate": []},
        {"name": "price", "type": "float64", "count": 3, "nulls": 1, "min": -0.5, "max": 10.0, "sum": 12.0, "mean": 4.0, "stddev": 29.25f64.sqrt(),
         "distinct": 3, "p25": 1.0, "median": 2.5, "p75": 6.25, "approximate": []},
        {"name": "name", "type": "string", "count": 4, "nulls": 0, "min": "", "max": "lamp", "distinct": 3,
         "min_length": 0, "mean_length": 2.75, "max_length": 4, "approximate": []},
        {"name": "day", "type": "date32", "count": 3, "nulls": 1, "min": "2023-12-25", "max": "2024-03-01", "distinct": 3,
         "p25": "2023-12-25", "median": "2024-01-31", "p75": "2024-01-31", "approximate": []},
        {"name": "paid", "type": "bool", "count": 3, "nulls": 1, "min": false, "max": true, "sum": 2, "mean": 2.0 / 3.0, "distinct": 2, "approximate": []},
        {"name": "none", "type": "string", "count": 0, "nulls": 4, "distinct": 0, "approximate": []},
    ]});
    assert_eq!(profile(CSV, &[]), rounded(expected));
}

#[test]
fn the_text_view_has_tables_and_histograms() {
    let expected = "\
4 rows, 2 columns

column  type    count  nulls  distinct  histogram
n       int64       4      0         3  ▄█        ▄
name    string      4      0         3  ▄  ▄█

column  min   p25  median   p75  max
n         1  1.75       2  4.25   11

column  sum  mean   stddev
n        16     4  4.69042

column  min  max
name         lamp

column  min_length  mean_length  max_length
name             0         2.75           4
";
    let text = command("stats", CSV, &["--select=n,name"]).stdout;
    assert!(text.starts_with(expected), "{text}");
}

#[test]
fn it_takes_the_shaping_flags_and_reports_errors() {
    let report = profile(CSV, &["--derive=total = n * price", "--where=paid", "--select=total"]);
    assert_eq!(
        (&report["rows"], &report["columns"][0]["sum"], report["columns"].as_array().unwrap().len()),
        (&json!(2), &json!(1.5), 1)
    );
    assert_eq!(profile(CSV, &["--where=n > 99"])["columns"][0]["count"], 0);
    assert_eq!(command("stats", "a,b\n1,2\n3\n4,5\n", &[]).status, 1);
    assert_eq!(profile("a,b\n1,2\n3\n4,5\n", &["--on-error=skip"])["columns"][0]["sum"], 5);
}

#[test]
fn extreme_values_keep_their_digits() {
    let most = "99999999999999999999999999999999999.999";
    let long = "é".repeat(40);
    let csv = format!(
        "i,d,f,u,s\n9223372036854775807,{most},NaN,18446744073709551615,{long}\n9223372036854775805,{most},-inf,1,a\n9223372036854775803,-0.001,1,2,b\n"
    );
    let text = command("stats", &csv, &["--format=json", "--select=i,d"]).stdout;
    for figure in [
        "\"sum\": 27670116110564327415,",
        "\"stddev\": 2.0,",
        "\"sum\": 199999999999999999999999999999999999.997,",
        "\"min\": -0.001,",
    ] {
        assert!(text.contains(figure), "{figure} is not in {text}");
    }
    let columns = &profile(&csv, &["--type=u=uint64"])["columns"];
    assert_eq!([&columns[2]["min"], &columns[2]["max"], &columns[2]["mean"]], ["-inf", "NaN", "NaN"]);
    assert_eq!([&columns[3]["median"], &columns[3]["max"]], [2, u64::MAX]);
    assert_eq!((&columns[4]["max"], &columns[4]["approximate"]), (&json!("é".repeat(32)), &json!(["max"])));
}

#[test]
fn rounding_neither_spreads_a_constant_nor_moves_a_bound() {
    let text = command(
        "stats",
        "a,lat,n\n0.1,40.712776,-9223372036854775808\n0.1,40.712801,9223372036854775807\n0.1,,9223372036854775807\n",
        &[],
    )
    .stdout;
    for words in [" 40.712776 ", " 40.712801\n", " -9223372036854775808 ", " 0.1 0\n"] {
        assert!(
            text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ").contains(words),
            "{words} is not in {text}"
        );
    }
}

#[test]
fn estimates_are_marked_and_within_two_percent() {
    let (mut roll, rows) = (dice(5), 300_000);
    let mut values: Vec<u64> = (0..rows).map(|_| roll(1000) * roll(1000)).collect();
    let csv = values.iter().enumerate().fold("v,rare\n".to_string(), |csv, (row, v)| {
        csv + &format!("{v},{}\n", if row % 1000 == 0 { format!("w{row}") } else { String::new() })
    });
    let columns = &profile(&csv, &[])["columns"];
    assert_eq!(
        (&columns[0]["approximate"], &columns[0]["sum"]),
        (&json!(["distinct", "p25", "median", "p75"]), &json!(values.iter().sum::<u64>()))
    );
    assert_eq!((&columns[1]["approximate"], &columns[1]["distinct"]), (&json!([]), &json!(300)));
    let mean = values.iter().sum::<u64>() as f64 / rows as f64;
    let variance = values.iter().map(|&v| (v as f64 - mean).powi(2)).sum::<f64>() / (rows - 1) as f64;
    assert!((columns[0]["stddev"].as_f64().unwrap() / variance.sqrt() - 1.0).abs() < 1e-10);
    values.sort_unstable();
    let distinct = values.chunk_by(|a, b| a == b).count() as u64;
    for (name, exact) in
        [("p25", values[rows / 4]), ("median", values[rows / 2]), ("p75", values[rows / 4 * 3]), ("distinct", distinct)]
    {
        assert!(
            (columns[0][name].as_f64().unwrap() / exact as f64 - 1.0).abs() < 0.02,
            "{name}: {} for {exact}",
            columns[0][name]
        );
    }
}

#[test]
fn a_wide_table_is_profiled_in_parts() {
    // The CPU engine takes 2,048 columns in a pass, and the GPU engine fewer.
    const COLUMNS: usize = 2100;
    let row = |cell: fn(usize) -> String| (0..COLUMNS).map(cell).collect::<Vec<_>>().join(",");
    let csv = [row(|n| format!("c{n}")), row(|n| n.to_string()), row(|_| "1".into())].join("\n");
    let folder = Folder::with(&[("in.csv", csv.as_bytes())]);
    let [cpu, gpu] = [0, 3].map(|setup| folder.run(setups(0)[setup], &["stats", "@in.csv", "--format=json"]).stdout);
    assert!(cpu == gpu);
    let report: Value = serde_json::from_str(&cpu).unwrap();
    let sums: Vec<_> = report["columns"]
        .as_array()
        .unwrap()
        .iter()
        .map(|column| (column["name"].clone(), column["sum"].clone()))
        .collect();
    assert_eq!(sums, (0..COLUMNS).map(|n| (json!(format!("c{n}")), json!(n + 1))).collect::<Vec<_>>());
}
