//! Duplicates, unique keys and patterns.

use crate::harness::*;
use crate::sorting::{HOLDS, Row, awkward_rows, ids};
use csvgpu::testing::hash_bytes;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::fs;

fn is_deduplicated_by<K: Ord>(keys: &str, key: fn(&Row) -> K) {
    let (rows, csv) = awkward_rows(1500);
    let kept = |rows: &mut dyn Iterator<Item = &Row>| {
        let mut seen = BTreeSet::new();
        Vec::from_iter(rows.filter(|row| seen.insert(key(row))).map(|row| row.id).collect::<BTreeSet<_>>())
    };
    for hold in HOLDS {
        assert_eq!(ids(&import(&csv, &[&["--dedupe", keys], hold].concat())), kept(&mut rows.iter()), "{hold:?}");
    }
    assert_eq!(ids(&import(&csv, &["--dedupe", keys, "--keep=last", HOLDS[2][0]])), kept(&mut rows.iter().rev()));
}

#[test]
fn duplicates_of_strings_and_floats_go() {
    is_deduplicated_by("text,float", |row| (row.text.clone(), row.float_rank()));
}

#[test]
fn duplicates_of_numbers_go() {
    is_deduplicated_by("number,big", |row| (row.number, row.big));
}

#[test]
fn duplicates_go_after_the_filter_and_before_the_limit_and_the_sort() {
    let csv = "k,v\nb,1\nB,2\na,3\nb,4\n,5\n,6\nc,7\n";
    import(csv, &["--set=k = lower(k)", "--where=v > 1", "--dedupe=k", "--limit=3", "--sort-by=k", "--drop=k"])
        .is("v Int64", &["3", "2", "5"])
        .says("7 rows read, 3 written, 0 skipped, 2 duplicates dropped");
    import("a,b,\n1,x,\n1,y,\n1.0,x,\n,,\n,z,\n,z,\n", &["--dedupe-rows", "--select=a"])
        .is("a Float64", &["1.0", "1.0", "∅", "∅"]);
    import(",\n,\n,\n", &["--dedupe-rows", "--header", "--keep-empty", "--keep-repeated-headers"])
        .says("1 duplicate dropped");
    import(",\n,\n,\n", &["--dedupe-rows", "--header"]).says("0 written");
    let alone = Folder::with(&[]).run(setups(0)[0], &["import", "@in.csv", "--keep=last"]);
    assert!(alone.status == 2 && alone.stderr.contains("--dedupe"), "{alone:?}");
    assert!(command("stats", csv, &["--dedupe=k"]).stdout.starts_with("5 rows"));
}

#[test]
fn a_bad_record_hides_no_good_one() {
    let csv = "k,n,m\n1,x,1\n1,2,9223372036854775807\n1,3\n1,4,1\n1,5,1\n";
    for flag in ["--dedupe=k", "--unique=k"] {
        import(csv, &[flag, "--type=n=int8", "--set=m = m + 1", "--on-error=skip"])
            .is("k Int64|n Int8|m Int64", &["1|4|2"]);
    }
    import("k,n\n0,0\n1,x\n1,2\n", &["--dedupe=k", "--infer-rows=1", "--on-error=skip"])
        .is("k Int64|n Int64", &["0|0", "1|2"]);
}

#[test]
fn keys_are_compared_in_the_types_of_the_whole_input() {
    // No sample looks at this row, which makes the keys text.
    let key = |n: u32| if n == 31_234 { "007".to_string() } else { n.to_string() };
    let csv = (0..60_000).fold("k,filler\n".to_string(), |csv, n| csv + &key(n) + ",x\n");
    let folder = Folder::with(&[("in.csv", csv.as_bytes())]);
    let run = folder.run(setups(0)[0], &["validate", "@in.csv", "--unique=k"]);
    assert_eq!(run.stdout, "valid: 60,000 records\n");
    let run = folder.run(setups(0)[0], &["import", "@in.csv", "-o", "@out.parquet", "--dedupe=k"]);
    assert!(run.stderr.contains("60,000 written"), "{run:?}");
}

/// Different strings with one hash and one first word: each later word undoes the difference that the one before made.
fn colliding_strings(count: usize) -> Vec<String> {
    let mix = |word: u64| {
        let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        word ^ word >> 31
    };
    let word = |text: &str| u64::from_le_bytes(text.as_bytes().try_into().unwrap());
    let start = mix(mix(24 ^ mix(0x9e37_79b9_7f4a_7c15)) ^ word("the same"));
    let complete = |number: u32| {
        let middle = format!("{number:08}");
        let end = mix(start ^ word(&middle)).to_le_bytes();
        let is_plain = end.iter().all(|&byte| byte.is_ascii_graphic() && !b"\",\\".contains(&byte));
        is_plain.then(|| format!("the same{middle}{}", str::from_utf8(&end).unwrap()))
    };
    (0..).filter_map(complete).take(count).collect()
}

#[test]
fn keys_with_one_hash_are_told_apart() {
    let strings = colliding_strings(50);
    assert!(strings.iter().all(|string| hash_bytes(string.as_bytes()) == hash_bytes(strings[0].as_bytes())));
    let csv = (0..1200).fold("id,k\n".to_string(), |csv, id| csv + &format!("{id},{}\n", strings[id * 7 % 50]));
    for hold in [HOLDS[0], HOLDS[2]] {
        assert_eq!(ids(&import(&csv, &[&["--dedupe=k", "--delimiter=,"], hold].concat())), (0..50).collect::<Vec<_>>());
    }
}

fn errors(folder: &Folder, flags: &[&str]) -> Vec<String> {
    let (run, ()) = folder.agreed(&[&["validate", "--format=json"], flags].concat(), |_| ());
    let report: Value = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"));
    let text = |value: &Value| value.as_str().unwrap().to_string();
    let describe = |error: &Value| {
        format!("{}:{} {}: {}", text(&error["file"]), error["line"], text(&error["kind"]), text(&error["message"]))
    };
    report["errors"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn a_repeat_names_the_first_line_in_any_input() {
    let folder = Folder::with(&[
        ("a.csv", b"id,part,note\n1,a,\"two\nlines\"\n\n2,a,x\n2,b,x\n,a,x\n,a,x\n2,a,x"),
        ("b.csv", b"id,part,note\n3,a,x\n1\n2,a,x\n"),
        ("c.csv", b"part;id;note\r\na;3;x\r\nb;1;x\r\nb;1;x\r\n"),
    ]);
    let expected = [
        "a.csv:9 constraint: the key \"id\", \"part\" is the same as on line 5",
        "b.csv:3 too_few_columns: expected 3 columns, found 1",
        "b.csv:4 constraint: the key \"id\", \"part\" is the same as on a.csv, line 5",
        "c.csv:2 constraint: the key \"id\", \"part\" is the same as on b.csv, line 2",
        "c.csv:4 constraint: the key \"id\", \"part\" is the same as on line 3",
    ];
    let flags = ["@a.csv", "@b.csv", "@c.csv", "--unique=id,part"];
    assert_eq!(errors(&folder, &flags), expected);
    assert_eq!(errors(&folder, &[&flags[..], &["--hold-size=1", "--show=1"]].concat()), expected[..1]);
    assert_eq!(errors(&folder, &[&flags[..], &["--max-errors=2"]].concat()), expected[..3]);
    assert_eq!(errors(&folder, &["@b.csv", "--unique=id"]), expected[1..2]);
}

#[test]
fn the_earliest_repeats_are_explained_among_many() {
    let csv = (0..3000).fold("k\n".to_string(), |csv, n| csv + &format!("{}\n", n % 700));
    let folder = Folder::with(&[("in.csv", csv.as_bytes())]);
    let expected =
        |n: usize| format!("in.csv:{} constraint: the key \"k\" is the same as on line {}", n + 2, n % 700 + 2);
    assert_eq!(errors(&folder, &["@in.csv", "--unique=k", "--show=3"]), (700..703).map(expected).collect::<Vec<_>>());
    assert_eq!(
        errors(&folder, &["@in.csv", "--unique=k", "--show=0", HOLDS[2][0]]),
        (700..3000).map(expected).collect::<Vec<_>>()
    );
}

#[test]
fn import_stops_at_a_repeat_or_sets_it_aside() {
    let folder = Folder::with(&[("in.csv", b"k,v\na,1\nb,2\nA,3\n\"a\",4\n")]);
    folder
        .import(&["@in.csv", "--unique=k"])
        .fails(1, "line 5, column 1 \"k\": the key \"k\" is the same as on line 2");
    folder.import(&["@in.csv", "--unique=k", "--where=v > 1"]).fails(1, "line 5");
    folder.import(&["@in.csv", "--unique=k", "--limit=3"]).is("k Utf8|v Int64", &["a|1", "b|2", "A|3"]);
    folder
        .import(&["@in.csv", "--set=k = lower(k)", "--unique=k", "--rejects=@bad.csv"])
        .is("k Utf8|v Int64", &["a|1", "b|2"])
        .says("skipped 2 bad records (2 constraint)");
    assert_eq!(fs::read_to_string(folder.path("bad.csv")).unwrap(), "k,v\nA,3\n\"a\",4\n");
}

#[test]
fn a_schemas_keys_and_patterns_are_enforced_and_saved() {
    let schema = json!({"primaryKey": ["id"], "uniqueKeys": [["a", "b"]], "fields": [
        {"name": "id", "type": "integer", "constraints": {"unique": true}},
        {"name": "code", "constraints": {"unique": true, "pattern": r"\w-\d|none"}},
        {"name": "a", "type": "number"},
        {"name": "b"},
    ]});
    let csv = "id,code,a,b\n1,é-1,1.0,x\n2,a-12,2,x\n,none,3,x\n01,é-1,1,x\n5,,1,\n6,,1,\n";
    let folder = Folder::with(&[("in.csv", csv.as_bytes()), ("s.json", schema.to_string().as_bytes())]);
    let expected = [
        r#"in.csv:3 constraint: expected a match for \w-\d|none, found "a-12""#,
        "in.csv:4 constraint: \"id\" is required, and has no value",
        "in.csv:5 constraint: the key \"id\" is the same as on line 2",
        "in.csv:5 constraint: the key \"a\", \"b\" is the same as on line 2",
        "in.csv:5 constraint: the key \"code\" is the same as on line 2",
    ];
    assert_eq!(errors(&folder, &["@in.csv", "--schema=@s.json", "--strict"]), expected);
    folder.import(&["@in.csv", "--schema=@s.json", "--on-error=skip", "--select=b"]).is("b Utf8", &["x", "∅", "∅"]);

    let (saved, ()) =
        folder.agreed(&["schema", "@in.csv", "--schema=@s.json", "--on-error=skip", "--format=json"], |_| ());
    fs::write(folder.path("saved.json"), saved.stdout).unwrap();
    assert_eq!(errors(&folder, &["@in.csv", "--schema=@saved.json"]), expected);
}

#[test]
fn a_key_or_a_pattern_that_cannot_be_used_is_refused() {
    let cases = [
        (json!({"primaryKey": "b", "fields": [{"name": "a"}]}), "a key names \"b\", which is no field"),
        (json!({"uniqueKeys": [[1]], "fields": [{"name": "a"}]}), "each of uniqueKeys must be a field's name"),
        (json!({"fields": [{"name": "a", "constraints": {"pattern": "(?!x)."}}]}), "look-around"),
    ];
    for (schema, words) in cases {
        let folder = Folder::with(&[("in.csv", b"a\nx\n"), ("s.json", schema.to_string().as_bytes())]);
        folder.import(&["@in.csv", "--schema=@s.json"]).fails(2, words);
    }
    import("a\nx\n", &["--unique=b"]).fails(2, "--unique: there is no column \"b\"");
}

#[test]
fn a_record_too_long_for_its_expressions_stops_a_run_with_keys() {
    let folder =
        Folder::with(&[("in.csv", format!("id,s\n1,a\n2,{}\n", "x".repeat(12 << 20)).as_bytes()), ("out.csv", b"old")]);
    let derived: Vec<_> = (0..100).map(|n| format!("--derive=z{n} = s || '{n}'")).collect();
    let mut arguments = vec!["import", "@in.csv", "-o", "@out.csv", "--unique=id"];
    arguments.extend(derived.iter().map(String::as_str));
    let run = folder.run(setups(0)[0], &arguments);
    assert!(run.status == 1 && run.stderr.contains("line 3"), "{run:?}");
    assert_eq!(std::fs::read(folder.path("out.csv")).unwrap(), b"old");
}
