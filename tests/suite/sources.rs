use crate::harness::*;
use crate::packing::*;

const CSV: &str = "n,v\n1,crème\n2,thé\n";
const COLUMNS: &str = "n Int64|v Utf8";
const ROWS: [&str; 2] = ["1|crème", "2|thé"];

/// In two members, where the format has them.
fn compressed() -> Vec<Vec<u8>> {
    let (front, back) = CSV.as_bytes().split_at(9);
    let members = [gzip, zstd, bzip2, xz].map(|pack| [pack(front), pack(back)].concat());
    members.into_iter().chain([zip(&[("a.csv", CSV.as_bytes())])]).collect()
}

#[test]
fn compression_is_known_by_content() {
    for bytes in compressed() {
        import(bytes, &[]).is(COLUMNS, &ROWS);
    }
}

#[test]
fn a_cut_stream_fails_even_when_skipping() {
    for bytes in compressed() {
        import(&bytes[..bytes.len() - 3], &["--on-error", "skip"]).fails(1, "cut short");
    }
}

#[test]
fn binary_files_are_refused_by_name() {
    import(zip(&[("[Content_Types].xml", b""), ("xl/workbook.xml", b"")]), &[]).fails(1, "workbook");
    import(zip(&[("m/a.csv", b"n\n1\n"), ("xl/a.csv", b"n\n2\n")]), &[]).is("n Int64", &["1", "2"]);
    import(b"PAR1\x15\x00\x15", &[]).fails(1, "Parquet");
    import((0..=255).collect::<Vec<u8>>().repeat(4), &[]).fails(1, "binary");
}

#[test]
fn a_cut_header_is_damage() {
    let text = CSV.as_bytes();
    let tar = tar(&[("a.csv", text)]);
    let files = [
        ("a.gz", gzip(text)),
        ("a.zst", zstd(text)),
        ("a.bz2", bzip2(text)),
        ("a.xz", xz(text)),
        ("a.lzma", lzma(text)),
        ("a.zip", zip(&[("a.csv", text)])),
        ("a.tar", tar.clone()),
    ];
    let is_damage = |name: &str, bytes: &[u8]| {
        let folder = Folder::with(&[(name, bytes)]);
        let run = folder.run(setups(0)[0], &["import", &format!("@{name}"), "-o", "@out.parquet", "--skip-empty"]);
        assert!(run.status == 1 && run.stderr.contains("cut short or damaged"), "{name}, {bytes:?}: {run:?}");
    };
    for (name, bytes) in &files {
        for length in 1..16 {
            is_damage(name, &bytes[..length]);
            if length >= 3 && *name != "a.tar" {
                is_damage("download", &bytes[..length]);
            }
        }
    }
    for length in [20, 101, 300, 511] {
        is_damage("download", &tar[..length]);
    }
    import("PK", &[]).is("PK Utf8", &[]);
}

#[test]
fn work_folders_are_passed_over_and_counted() {
    let files: [(&str, &[u8]); 5] = [
        ("t/_1.csv", b"n\n1\n"),
        ("t/_k=a/2.csv", b"n\n2\n"),
        ("t/_temporary/0/1.csv", b"n\n1\n"),
        ("t/_temporary/1/2.csv", b"n\n2\n"),
        ("t/sub/_tmp/3.csv", b"n\n3\n"),
    ];
    let archive = tar(&files);
    let folder = Folder::with(&[&files[..], &[("t.tar", &archive)]].concat());
    for input in ["@t", "@t/**/*.csv", "@t/*", "@t.tar"] {
        folder.import(&[input]).is("n Int64|_k Utf8", &["1|∅", "2|a"]).says("skipped 2 folders named with a leading _");
    }
    folder.import(&["@t.tar", "--member=*.csv", "--select=n"]).is("n Int64", &["1", "2"]);
    for input in ["@t/sub/_tmp", "@t/*/_t*/*.csv"] {
        folder.import(&[input]).is("n Int64", &["3"]);
    }
}

#[test]
fn an_archive_that_holds_two_versions_of_a_file_is_refused() {
    import(tar(&[("a.csv", b"n\n1\n"), ("a.csv", b"n\n1\n2\n")]), &[]).fails(1, "holds \"a.csv\" twice");
}

#[test]
fn a_dump_keeps_its_empty_strings() {
    let dump = "\t1\t\t\n\\N\t\t\\N\t\na\t\\N\tb\t\n\t\t\t\n";
    let columns = |second| format!("column_1 Utf8|column_2 {second}|column_3 Utf8|column_4 Utf8");
    import(dump, &["--unescape", "--no-header"]).is(&columns("Int64"), &["|1||", "∅|∅|∅|", "a|∅|b|", "|∅||"]);
    import(dump, &["--unescape", "--no-header", "--all-strings"])
        .is(&columns("Utf8"), &["|1||", "∅||∅|", "a|∅|b|", "|||"]);
    import("a\tb\nx\t\ny\n", &["--unescape", "--pad-short", "--header"]).is("a Utf8|b Utf8", &["x|", "y|∅"]);
    import("a\n\n\\N\nb\n\n", &["--unescape", "--no-header"]).is("column_1 Utf8", &["a", "", "∅", "b", ""]);
}

#[test]
fn several_inputs_are_matched_by_name() {
    let folder = Folder::with(&[("a.csv", b"n,v\n1,x\n"), ("b.csv", b"w\tn\ntrue\t2.5\n")]);
    folder
        .import(&["@a.csv", "@b.csv"])
        .is("n Float64|v Utf8|w Boolean", &["1.0|x|∅", "2.5|∅|true"])
        .says("a.csv lacks \"w\"");
    let named = folder.import(&["@a.csv", "@b.csv", "--source-column", "file", "--select", "n", "--limit", "2"]);
    assert_eq!(
        cells(named.table()),
        [["1.0", folder.path("a.csv").to_str().unwrap()], ["2.5", folder.path("b.csv").to_str().unwrap()]]
    );
}
