//! The record, and what it tells.

use super::*;

#[test]
fn a_dry_run_checks_and_tells_and_writes_nothing() {
    on_both_engines(|nights| {
        nights.deliver("a.csv", "n\n1\n");
        nights.gives(&["--dry-run", "--report=@report.json", "--rejects=@bad/"], "");
        assert_eq!(nights.folder.names(), ["land"]);
        nights.deliver("b.csv", "n\n2\n");
        nights.gives(&[], "1 2");
        let files = nights.folder.files_in("lake");
        nights.deliver("b.csv", "n\n2\n3\n");
        nights.deliver("c.csv", "n\n4\n");
        let said = nights.gives(&["--dry-run"], "1 2");
        for words in
            ["would skip 1 file", "new records of 1 input that grew: land/b.csv", "would load 1 input: land/c.csv"]
        {
            assert!(said.contains(words), "{said}");
        }
        assert!(nights.gives(&["--dry-run", "--mode=replace"], "1 2").contains("would replace 1 file"));
        nights.deliver("d.csv", "n\nx\n");
        nights.stops(&["--dry-run"], 1, "d.csv, line 2");
        assert_eq!(nights.folder.files_in("lake"), files);
    });
}

#[test]
fn the_history_has_each_load_and_its_inputs() {
    on_both_engines(|nights| {
        nights.deliver("a.csv", "n\n1\n2\n");
        nights.deliver("b.csv", "n\n3\n");
        nights.gives(&["--mode=create"], "1 2 3");
        nights.deliver("c.csv.zip", zip(&[("c.csv", "n\n4\nx\n5\n"), ("in/d.csv", "n\n6\n")]));
        nights.gives(&["--on-error=skip", "--where=n < 6"], "1 2 3 4 5");
        let history = nights.history();
        let inputs = |load: &Value| {
            let input =
                |input: &Value| format!("{} {} {}", input["name"].as_str().unwrap(), input["member"], input["rows"]);
            load["inputs"].as_array().unwrap().iter().map(input).collect::<Vec<_>>().join(", ")
        };
        let load = |load: &Value| {
            format!("{} {} {} {}: {}", load["number"], load["mode"], load["rows"], load["options"], inputs(load))
        };
        let expected = [
            r#"1 "create" 3 null: land/a.csv null 2, land/b.csv null 1"#,
            r#"2 "append" 2 {"where":["n < 6"]}: land/c.csv.zip "c.csv" 2, land/c.csv.zip "in/d.csv" 1"#,
        ];
        assert_eq!(history.as_array().unwrap().iter().map(load).collect::<Vec<_>>(), expected);
        assert!(
            history.as_array().unwrap().iter().all(|load| load["time"]
                .as_str()
                .unwrap()
                .parse::<jiff::Timestamp>()
                .is_ok())
        );
        let first = &history[0]["inputs"][0];
        assert_eq!(first["digest"], blake3::hash(b"n\n1\n2\n").to_hex()[..32]);
        assert_eq!((&first["size"], &first["head"]), (&6.into(), &crc32fast::hash(b"n\n1\n2\n").into()));
    });
}

#[test]
fn a_damaged_or_lost_record_is_an_error_that_assuming_mends() {
    on_both_engines(|nights| {
        nights.deliver("a.csv", "n\n1\n");
        nights.gives(&[], "1");
        let part = nights.record_parts().remove(0);
        let whole = fs::read(&part).unwrap();
        let start = memchr::memmem::find(&whole, b"1:KLUv").unwrap();
        for (place, words) in [
            (start, "a newer csvgpu wrote it"),
            (start + 40, "cannot read the record"),
            (whole.len() - 1, "cannot read the record"),
        ] {
            let mut damaged = whole.clone();
            damaged[place] = if whole[place] == b'2' { b'3' } else { b'2' };
            fs::write(&part, damaged).unwrap();
            nights.stops(&[], 3, words);
        }
        fs::remove_file(&part).unwrap();
        nights.stops(&[], 3, "has lost the part with the record");
        nights.gives(&["--assume-loaded"], "1");
        nights.deliver("b.csv", "n\n2\n");
        nights.gives(&[], "1 2");
    });
}

#[test]
fn a_new_dataset_that_loses_its_last_part_does_not_pass_for_one_without_a_record() {
    on_both_engines(|nights| {
        nights.deliver("a.csv", "k,n\na,1\nb,2\n");
        nights.gives(&["--mode=create", "--partition-by=k"], "a|1 b|2");
        fs::remove_dir_all(nights.folder.path("lake/k=b")).unwrap();
        nights.stops(&[], 3, "--assume-loaded");
    });
}
