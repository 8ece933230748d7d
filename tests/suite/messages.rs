//! `--messages json`.

use crate::harness::*;
use serde_json::{Value, json};

const CSV: &[u8] = b"Sales report\n\na,b\n1,2\n1,2\n3\n4,5\n";

fn messages(setup: Setup, arguments: &[&str]) -> (u8, Vec<Value>) {
    let run = Folder::with(&[("in.csv", CSV)]).run_whole(setup, arguments);
    (run.status, run.stderr.lines().map(|line| serde_json::from_str(line).expect(line)).collect())
}

fn levels(messages: &[Value]) -> Vec<&str> {
    messages.iter().map(|message| message["level"].as_str().unwrap()).collect()
}

#[test]
fn an_import_ends_with_its_figures() {
    for setup in setups(0) {
        let arguments = ["--messages=json", "import", "@in.csv", "-o", "@out.csv", "--on-error=skip", "--dedupe=a"];
        let (status, mut said) = messages(setup, &arguments);
        assert_eq!((status, levels(&said)), (0, vec!["note", "warning", "summary"]));
        assert!(said[1]["message"].as_str().unwrap().starts_with("skipped 1 bad record"));
        let summary = said[2].as_object_mut().unwrap();
        assert!(summary.remove("seconds").unwrap().is_f64());
        assert!(summary.remove("message").unwrap().as_str().unwrap().starts_with("4 rows read, 2 written"));
        let figures = json!({
            "level": "summary", "rows_read": 4, "rows_written": 2, "rows_skipped": 1, "duplicates_dropped": 1,
            "input_bytes": CSV.len(), "output_bytes": 12, "engine": setup.engine,
        });
        assert_eq!(said[2], figures);
    }
}

#[test]
fn an_error_has_its_hint_apart() {
    let (status, said) = messages(setups(0)[0], &["import", "@in.csv", "-o", "@out.csv", "--messages", "json", "-q"]);
    assert_eq!((status, levels(&said)), (1, vec!["error"]));
    assert!(said[0]["message"].as_str().unwrap().starts_with("in.csv, line 6"));
    assert!(said[0]["hint"].as_str().unwrap().contains("--on-error skip"));
}

#[test]
fn nothing_else_reaches_stderr() {
    let (status, said) = messages(setups(0)[0], &["import", "--delimeter", "--messages=json"]);
    assert_eq!((status, levels(&said)), (2, vec!["error"]));
    assert!(said[0]["message"].as_str().unwrap().ends_with("'--delimiter'"));

    let (status, said) = messages(setups(0)[3], &["validate", "@in.csv", "-vv", "--messages=json"]);
    assert!(status == 1 && levels(&said).contains(&"detail"));
    assert!(said.iter().any(|message| message["level"] == "summary" && message["rows_read"] == 4));
}
