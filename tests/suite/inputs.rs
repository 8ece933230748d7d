//! Folders, globs, lists and archives, and inputs whose columns drift.

use crate::harness::*;
use crate::packing::*;

const A: &[u8] = b"n\n1\n";
const B: &[u8] = b"n\n2\n";
const C: &[u8] = b"n\n3\n";

/// Each row's input, and its value.
fn sources(folder: &Folder, inputs_and_flags: &[&str]) -> (Vec<String>, String) {
    let imported = folder.import(&[inputs_and_flags, &["--source-column", "file"]].concat());
    let prefix = folder.path("").display().to_string();
    let rows =
        cells(imported.table()).iter().map(|row| format!("{} {}", row[1].replace(&prefix, ""), row[0])).collect();
    (rows, imported.run.stderr)
}

fn tree() -> Folder {
    Folder::with(&[
        ("in/b.csv", B),
        ("in/a/z.TSV.gz", &gzip(A)),
        ("in/c/d/e.txt", C),
        ("in/notes.md", b"# notes"),
        ("in/c/_SUCCESS", b""),
        ("in/.b.csv", C),
        ("in/.old/a.csv", C),
    ])
}

#[test]
fn a_folder_gives_its_csv_files_in_path_order() {
    let (rows, stderr) = sources(&tree(), &["@in"]);
    assert_eq!(rows, ["in/a/z.TSV.gz 1", "in/b.csv 2", "in/c/d/e.txt 3"]);
    assert!(stderr.contains("note: skipped 2 files"), "{stderr}");
    Folder::with(&[("in/notes.md", A)]).import(&["@in"]).fails(3, "the folder has no .csv");
}

#[test]
fn a_word_that_names_no_file_is_a_glob() {
    let folder = tree();
    let cases: [(&str, &[&str]); 6] = [
        ("@in/*/", &["in/a/z.TSV.gz 1", "in/c/d/e.txt 3"]),
        ("@in/*.csv", &["in/b.csv 2"]),
        ("@in/**/[a-e].???", &["in/b.csv 2", "in/c/d/e.txt 3"]),
        ("@i?/[ac]", &["in/a/z.TSV.gz 1", "in/c/d/e.txt 3"]),
        ("@in/.*.csv", &["in/.b.csv 3"]),
        ("@*/*/*.gz", &["in/a/z.TSV.gz 1"]),
    ];
    for (glob, rows) in cases {
        assert_eq!(sources(&folder, &[glob]).0, rows, "{glob}");
    }
    folder.import(&["@in/*.psv"]).fails(3, "no file has that name, or matches it");
    folder.import(&["@in/[a.csv"]).fails(3, "unclosed character class");
    assert_eq!(sources(&Folder::with(&[("a[1].csv", A), ("a1.csv", B)]), &["@a[1].csv"]).0, ["a[1].csv 1"]);
}

#[test]
fn a_list_names_inputs_after_the_others() {
    let folder = tree();
    let list = format!("\u{feff}{0}in/c\r\n\r\n{0}in/a/*\r\n", folder.path("").display());
    std::fs::write(folder.path("list"), list).unwrap();
    assert_eq!(
        sources(&folder, &["@in/b.csv", "--files-from", "@list"]).0,
        ["in/b.csv 2", "in/c/d/e.txt 3", "in/a/z.TSV.gz 1"]
    );
    Folder::with(&[("list", b"\n")]).import(&["--files-from", "@list"]).fails(1, "lists no inputs");
}

#[test]
fn a_file_in_a_folder_is_not_overwritten() {
    tree().import(&["@in", "--rejects", "@in/b.csv"]).fails(2, "is an input");
}

fn archives(members: &[(&str, &[u8])]) -> [(&'static str, Vec<u8>); 4] {
    let tarred = tar(members);
    [("a.zip", zip(members)), ("a.tgz", gzip(&tarred)), ("a.tzst", zstd(&tarred)), ("a.tar", tarred)]
}

#[test]
fn an_archive_is_read_like_a_folder_in_its_own_order() {
    let members: [(&str, &[u8]); 8] = [
        ("d/", b""),
        ("d/z.csv", A),
        ("__MACOSX/d/._z.csv", b"\0\x05\x16\x07"),
        (".DS_Store", b"\0"),
        ("README", b"read me"),
        ("b.csv.gz", &gzip(B)),
        ("d/.hidden.csv", A),
        ("c.dat", C),
    ];
    for (name, bytes) in archives(&members) {
        let folder = Folder::with(&[(name, &bytes)]);
        let input = format!("@{name}");
        let (rows, stderr) = sources(&folder, &[&input]);
        assert_eq!(rows, [format!("{name}/d/z.csv 1"), format!("{name}/b.csv.gz 2")]);
        assert!(stderr.contains("skipped 2 archive members"), "{stderr}");
        let picked = sources(&folder, &[&input, "--member", "*.dat", "--member", "z.*"]).0;
        assert_eq!(picked, [format!("{name}/d/z.csv 1"), format!("{name}/c.dat 3")]);
        folder.import(&[&input, "--member", "*.tsv"]).fails(1, "it holds \"d/z.csv\", \"README\"");
    }
}

#[test]
fn an_archives_only_file_is_read_whatever_its_name() {
    for (name, bytes) in archives(&[("d/", b""), ("d/export", A), ("d/.DS_Store", b"\0")]) {
        let member = if name == "a.zip" { "" } else { "/d/export" };
        assert_eq!(sources(&Folder::with(&[(name, &bytes)]), &[&format!("@{name}")]).0, [format!("{name}{member} 1")]);
    }
}

#[test]
fn a_tar_needs_no_signature() {
    let mut old = tar::Builder::new(Vec::new());
    for (name, bytes) in [("x.csv", A), ("y.csv", B)] {
        let mut header = tar::Header::new_old();
        header.set_size(bytes.len() as u64);
        old.append_data(&mut header, name, bytes).unwrap();
    }
    import(old.into_inner().unwrap(), &[]).is("n Int64", &["1", "2"]);
}

#[test]
fn a_damaged_archive_fails_even_when_skipping() {
    let members: [(&str, &[u8]); 2] = [("x.csv", b"n\n1234\n"), ("y.csv", B)];
    let tarred = tar(&members);
    let mut wrong_sum = gzip(&tarred);
    let at = wrong_sum.len() - 6;
    wrong_sum[at] ^= 1;
    let damaged = [
        replaced(&zip(&members), b"1234", b"1235"),
        tarred[..1024].into(),
        tarred[..515].into(),
        gzip(&tarred[..1024]),
        wrong_sum,
    ];
    for bytes in damaged {
        import(bytes, &["--on-error", "skip"]).fails(1, "cut short or damaged");
    }
    import(tarred.repeat(2), &[]).fails(1, "more data after the end");
    import([zip(&members), zip(&members[1..])].concat(), &[]).fails(1, "joined together");
    import(zip(&[("x.csv", &tarred)]), &[]).fails(1, "inside another");
}

#[test]
fn an_error_names_its_member() {
    let folder = Folder::with(&[("a.zip", &zip(&[("x.csv", b"n,v\n1,a\n"), ("y.csv", b"n,v\n2,b\n3\n4,d\n")]))]);
    folder.import(&["@a.zip"]).fails(1, "a.zip/y.csv, line 3");
    let run = folder.run(setups(0)[0], &["records", "@a.zip"]);
    assert!(run.status == 2 && run.stderr.contains("--member"), "{run:?}");
}

#[test]
fn empty_inputs_are_passed_over_only_by_flag() {
    let folder =
        Folder::with(&[("a.csv", A), ("b.csv", b""), ("c.csv.gz", &gzip(b"\n")), ("d.csv", b"n\n"), ("e.csv", B)]);
    folder.import(&["@"]).fails(1, "b.csv is empty").says("--skip-empty");
    folder.import(&["@", "--skip-empty"]).is("n Int64", &["1", "2"]).says("skipped 2 empty inputs: the first is b.csv");
    folder.import(&["@b.csv", "@c.csv.gz", "--skip-empty"]).fails(1, "all 2 inputs are empty");
}

#[test]
fn names_are_cleaned_and_renamed_before_inputs_are_matched() {
    let folder = Folder::with(&[
        ("a.csv", b"Order ID,Qty\n1,5\n"),
        ("b.csv", b"quantity;orderId\n6;2\n"),
        ("c.csv", b"ORDER-ID,qty\n3,7\n"),
    ]);
    let flags = ["--clean-names", "--rename", "qty=quantity", "--type", "quantity=int8", "--where", "order_id > 1"];
    folder.import(&[&["@"], &flags[..]].concat()).is("order_id Int64|quantity Int8", &["2|6", "3|7"]).has_no_warning();
    folder.import(&["@a.csv", "@c.csv"]).fails(1, "--clean-names");
    folder.import(&["@a.csv", "@c.csv", "--rename=ORDER-ID=Order ID"]).says("\"Qty\" and \"qty\"");
    folder.import(&["@a.csv", "--rename", "Qtty=n"]).says("warning: --rename has no effect");
    folder.import(&["@a.csv", "--rename", "Qty=a", "--rename", "Qty=b"]).fails(2, "twice");
}

#[test]
fn columns_that_would_share_a_name_are_numbered() {
    import("A b,a_b,%,c\n1,2,3,4\n", &["--clean-names", "--rename", "c=a_b"])
        .has_columns("a_b Int64|a_b_2 Int64|column_3 Int64|a_b_3 Int64")
        .says("two columns would be named \"a_b\"");
    import("a,b\n1,x\n", &["--rename", "a=b", "--rename", "b=a"]).has_columns("b Int64|a Utf8");
    import("Id,id\n1,2\n", &[]).says("differ only in case");
}

#[test]
fn a_schemas_absent_fields_are_null_only_by_flag() {
    let schema = |required| {
        let rest =
            r#"{"name": "b", "type": "date"}, {"name": "c", "type": "integer"}, {"name": "d", "type": "boolean"}"#;
        format!(
            r#"{{"fields": [{{"name": "a", "type": "string", "constraints": {{"required": {required}}}}}, {rest}]}}"#
        )
    };
    let folder = Folder::with(&[
        ("in.csv", b"c\n1\n"),
        ("optional", schema(false).as_bytes()),
        ("required", schema(true).as_bytes()),
    ]);
    folder.import(&["@in.csv", "--schema", "@optional"]).fails(1, "--allow-missing");
    folder
        .import(&["@in.csv", "--schema", "@optional", "--allow-missing"])
        .is("a Utf8|b Date32|c Int64|d Boolean", &["∅|∅|1|∅"]);
    folder.import(&["@in.csv", "--schema", "@required", "--allow-missing"]).fails(1, "no column \"a\"");
}

/// So many files that most are only checked against the one before.
fn daily(text_of: impl Fn(usize) -> Vec<u8>) -> Folder {
    let files: Vec<_> = (0..130).map(|day| (format!("{day:03}.csv"), text_of(day))).collect();
    Folder::with(&files.iter().map(|(name, text)| (name.as_str(), text.as_slice())).collect::<Vec<_>>())
}

#[test]
fn like_warnings_about_many_inputs_become_one() {
    let folder = daily(|day| {
        if day == 129 { "n,v,w\n1,a,b\n".into() } else { format!("Day {day}\n\nn,v\n1,a\n2,b\nTotal,c\n").into() }
    });
    let imported = folder
        .import(&["@"])
        .says("000.csv and 128 other inputs lack \"w\"")
        .says("000.csv (and likewise 128 other inputs): skipped 2 lines");
    assert_eq!(imported.run.stderr.matches("labelled \"Total\"").count(), 1);
    assert!(imported.run.stderr.lines().count() < 8, "{}", imported.run.stderr);
}

#[test]
fn one_input_among_many_may_differ_anywhere() {
    let rows = "1,x\n".repeat(20);
    let folder = daily(|day| match day {
        7 => format!("n;v\n{}2;a,b\n", rows.replace(',', ";")).into(),
        31 => format!("v,n\n{}b,2\n", "x,1\n".repeat(20)).into(),
        66 | 99 => format!("n,v\n{rows}2,\"a \\\"b\\\"\"\n").into(),
        11 => format!("n,v\n{rows}{}", "0,'a,b'\n".repeat(20)).into(),
        101 => format!("n,v\n{rows}2.5,y").into(),
        _ => format!("n,v\n{rows}").into(),
    });
    let imported = folder.import(&["@", "--where", "n > 1"]);
    imported.is("n Float64|v Utf8", &["2.0|a,b", "2.0|b", "2.0|a \"b\"", "2.0|a \"b\"", "2.5|y"]);
}

#[test]
fn an_input_that_ends_badly_does_not_reach_into_the_next() {
    let folder = Folder::with(&[
        ("a.csv", b"n,v\n1,x\n2,\"open"),
        ("b.csv", b"n,v\n3,shut\"\n4,y\r"),
        ("c.csv", b"n,v\n5,end\\"),
        ("d.csv", b"n,v\n6,z\n"),
    ]);
    for escape in ["--escape=none", "--escape=\\"] {
        let imported = folder.import(&["@", "--on-error=skip", "--quote=\"", escape]).says("a.csv, line 3");
        imported.is("n Int64|v Utf8", &["1|x", "3|shut\"", "4|y", "5|end\\", "6|z"]);
    }
}

#[test]
fn a_sample_does_not_depend_on_how_rows_are_split_into_files() {
    let rows = |day: usize| (0..5).map(|row| format!("{day},{row}\n")).collect::<String>();
    let flags = ["--sample=0.5", "--derive", "r = random()", "--seed=3"];
    let whole = import(format!("day,row\n{}", (0..130).map(rows).collect::<String>()), &flags);
    let split = daily(|day| format!("day,row\n{}", rows(day)).into()).import(&[&["@"], &flags[..]].concat());
    assert_eq!(split.table(), whole.table());
    assert!((250..400).contains(&whole.table().num_rows()));
}
