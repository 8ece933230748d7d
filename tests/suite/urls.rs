//! Words that look like URLs. None of these runs gets as far as a request.

use crate::harness::*;
use std::process::Command;

/// Every place that takes a path, with `WORD` in it.
const PLACES: [&str; 9] = [
    "import WORD -o out.parquet",
    "import --files-from list.txt -o out.parquet",
    "import --files-from WORD -o out.parquet",
    "import in.csv --schema WORD -o out.parquet",
    "import in.csv -o WORD --format parquet",
    "import in.csv -o WORD/ --partition-by k",
    "import in.csv -o out.parquet --rejects WORD",
    "validate in.csv --report WORD",
    "records in.csv -o WORD",
];

/// Gives stderr. The run must be a usage error that writes nothing.
fn refusal(place: &str, word: &str) -> String {
    let folder = Folder::with(&[("in.csv", b"k,n\na,1\n"), ("list.txt", word.as_bytes())]);
    let mut command = Command::new(std::path::absolute(program()).unwrap());
    let output = command.args(place.replace("WORD", word).split(' ')).current_dir(folder.0.path()).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2), "{place}, {word}: {said}");
    assert_eq!(folder.names(), ["in.csv", "list.txt"], "{place}, {word}");
    said
}

#[test]
fn an_unknown_scheme_is_never_a_local_path() {
    for place in PLACES {
        for word in ["hdfs://node/t", "file:///t", "s4://bucket/t", "s3:/bucket/t"] {
            assert!(refusal(place, word).contains(word));
        }
    }
}

#[test]
fn no_message_shows_a_password_or_a_query() {
    let mut cases = Vec::new();
    for place in PLACES {
        cases.extend(["ftp://me:SECRET@127.0.0.1/t?sig=SECRET", "s3://me:SECRET@bucket/t"].map(|word| (place, word)));
    }
    for place in PLACES[2..].iter().chain(&["WORD", "records in.csv WORD", "import in.csv --threads=WORD"]) {
        cases.extend(
            ["http://me:SECRET@127.0.0.1:1/t?sig=SECRET", "az://box/t?sv=1&sig=SECRET"].map(|word| (*place, word)),
        );
    }
    for (place, word) in cases {
        let said = refusal(place, word);
        assert!(!said.contains("SECRET"), "{said}");
    }
}
