//! What an input's name, its folders and the other inputs say about it.

use crate::harness::*;

#[test]
fn a_tsv_is_split_at_its_tabs() {
    let text = "a,b,c\t2023\nx,y,z\t1\nu,v,w\t2\n";
    import_all(&[("a.tsv", text)], &[]).has_columns("a,b,c Utf8|2023 Int64");
    import_all(&[("a.tsv", "n,v\n1,a\tb\n2,c\n3,d\n")], &[]).has_columns("n Int64|v Utf8");
}

#[test]
fn other_formats_are_refused_by_name() {
    let cases = [
        ("{\"a\": 1, \"b\": 2}\n{\"a\": 3, \"b\": 4}\n", "is JSON"),
        ("\u{feff}[\n  {\"a\": 1},\n  {\"a\": 2}\n]\n", "is JSON"),
        ("\n<!DOCTYPE HTML>\n<p>a, b</p>\n", "is an HTML page"),
        ("<?xml version=\"1.0\"?>\n<Error>a,b</Error>\n", "is XML"),
        ("-- MySQL dump\n\nINSERT INTO t VALUES (1,2);\n", "is an SQL dump"),
        ("--\nSET client_encoding = 'UTF8';\n", "is an SQL dump"),
    ];
    for (text, words) in cases {
        import(text, &[]).fails(1, words);
        import_all(&[("a.csv", "n,v\n1,2\n"), ("b.csv", text)], &["--delimiter=,"]).fails(1, &format!("b.csv {words}"));
    }
    for text in [
        "[id],[v]\n1,2\n",
        "<TICKER>,<V>\na,2\n",
        "{\"a\": 1}\t5\n{\"a\": 2}\t6\n",
        "Set name;Year;\na;1999;\n",
        "Create table date,x\n1,2\n",
        "<!-- made -->\na,b\n1,2\n",
    ] {
        assert_eq!(import(text, &[]).table().num_columns(), 2, "{text}");
    }
}

#[test]
fn inputs_must_be_linked_by_their_names() {
    import_all(&[("a.csv", "n,v\n1,2\n"), ("b.csv", "Bad Gateway\ntry later\n")], &[])
        .fails(1, "b.csv has the columns");
    import_all(&[("a.csv", "ann,north\nbo,south\n"), ("b.csv", "cy,east\ndi,west\n")], &[]).fails(1, "--no-header");
    let chain = [("a.csv", "n,v\n1,2\n"), ("b.csv", "x,y\n3,4\n"), ("c.csv", "v,x\n5,6\n")];
    import_all(&chain, &[]).has_columns("n Int64|v Int64|x Int64|y Int64");
}

#[test]
fn a_repeated_name_is_matched_only_where_the_headers_agree() {
    let first = ("a.csv", "paid,unit,fee,unit\n1,USD,2,EUR\n");
    for other in ["fee,unit\n3,EUR\n", "fee,unit,paid,unit\n3,EUR,4,USD\n"] {
        import_all(&[first, ("b.csv", other)], &[]).fails(1, "several columns named \"unit\"");
    }
    import_all(&[first, ("b.csv", "paid,unit,fee,unit,n\n3,USD,4,EUR,5\n")], &["--select=unit_2"])
        .is("unit_2 Utf8", &["EUR", "EUR"]);
}

#[test]
fn an_input_with_no_header_takes_the_names_before_it_if_it_is_alike() {
    let parts = [
        ("0.csv", "n,v\n1,a\n"),
        ("1.csv", "2,b\n3,c\n"),
        ("2.csv", "v,n\nd,4\n"),
        ("3.csv", "e,5\n"),
        ("4.csv", "f,6\n"),
    ];
    import_all(&parts, &[])
        .is("n Int64|v Utf8", &["1|a", "2|b", "3|c", "4|d", "5|e", "6|f"])
        .says("names of the input before");
    for unlike in ["b,2\nc,3\n", "2024-01-31,b\n2024-02-01,c\n", "2,b,x\n3,c,y\n"] {
        import_all(&[parts[0], ("1.csv", unlike)], &[]).fails(1, "1.csv has the columns");
    }
}

#[test]
fn only_inputs_that_are_written_alike_settle_each_others_dates() {
    let days = |other: &str, flags: &[&str]| {
        import_all(
            &[("a.csv", "d,n\n25/03/2024,1\n02/04/2024,2\n"), ("b.csv", other)],
            &[&["--select=d"], flags].concat(),
        )
    };
    days("d,n\n03/04/2024,3\n", &[]).is("d Date32", &["2024-03-25", "2024-04-02", "2024-04-03"]);
    for unlike in ["d,n\n3/4/2024,3\n", "d;n\n03/04/2024;3\n", "d,m\n03/04/2024,3\n"] {
        days(unlike, &[]).has_columns("d Utf8").says("--date-format");
        days(unlike, &["--type=d=date"]).fails(1, "--date-format");
    }
    for flags in [&[][..], &["--type=d=date"]] {
        days("d,n\n03/04/2024,3\n03/26/2024,4\n", flags)
            .is("d Date32", &["2024-03-25", "2024-04-02", "2024-03-04", "2024-03-26"]);
    }
}

#[test]
fn inputs_that_each_settle_their_numbers_are_read_their_own_ways() {
    let inputs = [("a.csv", "n;v\n1;1,5\n2;1.250\n"), ("b.csv", "n;v\n3;1.5\n4;1.250\n")];
    for flags in [&["--select=v"][..], &["--select=v", "--type=v=float64"]] {
        import_all(&inputs, flags).is("v Float64", &["1.5", "1250.0", "1.5", "1.25"]).has_no_warning();
    }
}

#[test]
fn inputs_with_one_header_share_their_quoting() {
    let shown = ("b.csv", "n,v\n2,'x, y'\n3,'z'\n4,'w'\n");
    import_all(&[("a.csv", "n,v\n1,'a'\n"), shown], &["--select=v"]).is("v Utf8", &["a", "x, y", "z", "w"]);
    import_all(&[("a.csv", "n,v\n1,\"a, b\"\n"), shown], &["--select=v"]).is("v Utf8", &["a, b", "x, y", "z", "w"]);
}

#[test]
fn folders_named_by_keys_become_columns() {
    let files = [
        ("day=2024-01-31/kind=a%2Fb/x.csv", "n\n1\n2\n"),
        ("day=2024-02-01/kind=__HIVE_DEFAULT_PARTITION__/x.csv", "n\n3\n"),
        ("day=2024-02-02/kind=c/x.csv", "n,kind\n4,own\n"),
        ("other/x.csv", "n\n5\n"),
    ];
    let rows = ["1|a/b|2024-01-31", "2|a/b|2024-01-31", "3|∅|2024-02-01", "4|own|2024-02-02", "5|∅|∅"];
    import_all(&files, &[]).is("n Int64|kind Utf8|day Date32", &rows);
    import_all(&files, &["--where=day > '2024-01-31'", "--select=n"]).is("n Int64", &["3", "4"]);
    import_all(&files[..2], &["--no-folder-columns"]).has_columns("n Int64");
    import_all(&files[..2], &["--type=day=int8"]).fails(1, "found \"2024-01-31\"");

    import_all(&[("k=1.250/x.csv", "n;v\n1;2,5\n")], &["--select=k"]).is("k Utf8", &["1.250"]);

    let folder = Folder::with(&[("top=1/k=007/x.csv", b"n\n1\n"), ("top=1/k=8/x.csv", b"n\n2\n")]);
    for name in ["@top=1", "@top=1/*/x.csv"] {
        folder.import(&[name]).is("n Int64|k Utf8", &["1|007", "2|8"]);
    }
    folder.import(&["@top=1/k=8/x.csv"]).has_columns("n Int64");
}

#[test]
fn the_same_bytes_in_another_folder_are_other_rows() {
    let folder = Folder::with(&[("mon/k=a/x.csv", b"n\n1\n"), ("tue/k=b/x.csv", b"n\n1\n")]);
    for day in ["@mon", "@tue", "@tue"] {
        assert_eq!(folder.run(setups(0)[0], &["import", day, "-o", "@lake/", "--mode=append"]).status, 0);
    }
    assert_eq!(folder.dataset("lake").len(), 2);
}
