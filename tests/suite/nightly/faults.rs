//! Bad inputs, bad records and repeated keys.

use super::*;

#[test]
fn bad_inputs_are_left_out_whole_until_they_are_mended() {
    on_both_engines(|nights| {
        let flags = ["--skip-bad-inputs", "--report=@report.json"];
        let long = (0..3000).fold("n,s\n".to_string(), |text, n| text + &format!("9{n},x\n"));
        let whole = gzip(&long, 6);
        nights.deliver("1.csv", "n,s\n1,a\n");
        nights.deliver("2.csv", "n,s\n2.5,b\nshort\n3,c\n");
        nights.deliver("3.csv.gz", &whole[..whole.len() - 9]);
        nights.deliver("4.csv", "\0\0\0\0\0\0");
        nights.deliver("5.csv.zip", zip(&[("a.csv", "n,s\n5,e\n"), ("b.csv", "n,s\n6,\"f\n")]));
        nights.stops(&[], 1, "");
        let said = nights.gives(&flags, "1|a 5|e");
        assert!(said.contains("left out 4 bad inputs"), "{said}");
        let bad_files = |report: Value| {
            let bad = report["bad_inputs"].as_array().unwrap().iter();
            let mut files: Vec<_> =
                bad.map(|error| error["file"].as_str().unwrap().split_once("land/").unwrap().1.to_string()).collect();
            files.sort();
            files.join(" ")
        };
        assert_eq!(bad_files(nights.json("report.json")), "2.csv 3.csv.gz 4.csv 5.csv.zip/b.csv");
        let validation = nights.folder.run(nights.setup, &["validate", "@land", "--report=@all.json"]);
        assert_eq!(
            (validation.status, &*bad_files(nights.json("all.json"))),
            (1, "2.csv 3.csv.gz 4.csv 5.csv.zip/b.csv")
        );

        nights.gives(&flags, "1|a 5|e");
        nights.deliver("2.csv", "n,s\n2,b\n3,c\n");
        nights.deliver("4.csv", "n,s\nfour,d\n");
        nights.deliver("5.csv.zip", zip(&[("a.csv", "n,s\n5,e\n"), ("b.csv", "n,s\n6,f\n")]));
        nights.gives(&flags, "1|a 2|b 3|c 5|e 6|f");
        assert_eq!(bad_files(nights.json("report.json")), "3.csv.gz 4.csv");
    });
}

#[test]
fn an_input_that_does_not_belong_is_a_bad_one() {
    on_both_engines(|nights| {
        nights.deliver("1.csv", "n,s\n1,a\n");
        nights.deliver("2.csv", "n,s\n2,b\n");
        nights.deliver("3.csv", "x,y\n3,c\n");
        nights.gives(&["--skip-bad-inputs"], "1|a 2|b");
        nights.deliver("4.csv", "n,s,new\n4,d,1\n");
        nights.deliver("5.csv", "n,s\n5,e\n");
        nights.gives(&["--skip-bad-inputs"], "1|a 2|b 5|e");
    });
}

#[test]
fn a_single_file_takes_the_good_inputs_too() {
    let files = [("a.csv", "n,s\n1,a\n"), ("b.csv", "n,s\n1.5,b\n2\n3,c\n"), ("c.csv", "n,s\n4,d\n")];
    import_all(&files, &["--skip-bad-inputs"]).is("n Int64|s Utf8", &["1|a", "4|d"]).says("b.csv, line 3");
    import_all(&files[1..2], &["--skip-bad-inputs"]).fails(1, "b.csv, line 3");
}

#[test]
fn a_folder_of_rejects_has_a_file_for_each_input_and_loses_none() {
    on_both_engines(|nights| {
        let rejects = || -> Vec<String> {
            let text = |name: &String| fs::read_to_string(nights.folder.path("bad").join(name)).unwrap();
            let mut texts: Vec<_> =
                nights.folder.files_in("bad").iter().map(|name| format!("{}: {}", &name[..1], text(name))).collect();
            texts.sort();
            texts
        };
        nights.deliver("a.csv", "n,s\n1,a\nx\n2,b\n");
        nights.deliver("b.csv", "s;n\nc;3\ny\nd;4\n");
        nights.gives(&["--rejects=@bad/"], "1|a 2|b 3|c 4|d");
        nights.deliver("a.csv", "n,s\n1,a\nx\n2,b\nz\n5,e\n");
        nights.gives(&["--rejects=@bad/"], "1|a 2|b 3|c 4|d 5|e");
        assert_eq!(rejects(), ["a: n,s\nx\n", "a: n,s\nz\n", "b: s;n\ny\n"]);
        nights.stops(&["--rejects=@land/bad/"], 2, "put the rejects somewhere else");
    });
}

#[test]
fn unique_keys_are_checked_against_the_stored_rows() {
    for format in ["--format=parquet", "--format=arrow"] {
        on_both_engines(|nights| {
            nights.deliver("1.csv", "k,id,s\na,1,a long key that is hashed\nb,2,y\nb,,z\n");
            let stored = "a|1|a long key that is hashed b|2|y b|∅|z";
            nights.gives(&["--unique=k,id", "--unique=s", "--partition-by=k", format], stored);
            for row in ["b,2,new", "c,9,a long key that is hashed"] {
                nights.deliver("2.csv", format!("k,id,s\nc,3,w\n{row}\n"));
                nights.stops(&[], 1, "line 3");
                nights.stops(&[], 1, "in a row that the dataset has");
            }
            nights.deliver("2.csv", "k,id,s\na,2,v\nb,,u\nb,2,t\n");
            nights.gives(&["--on-error=skip"], "a|1|a long key that is hashed a|2|v b|2|y b|∅|u b|∅|z");
            nights.remove("1.csv");
            nights.deliver("2.csv", "k,id,s\nb,2,y\n");
            nights.gives(&["--mode=replace-partitions"], "a|1|a long key that is hashed a|2|v b|2|y");
        });
    }
}

#[test]
fn deduping_says_that_it_leaves_the_stored_rows_out() {
    on_both_engines(|nights| {
        nights.deliver("1.csv", "n,s\n1,a\n1,b\n");
        assert!(!nights.gives(&["--dedupe=n"], "1|a").contains("only this load's"));
        nights.deliver("2.csv", "n,s\n1,c\n1,d\n");
        assert!(nights.gives(&[], "1|a 1|c").contains("--dedupe compares only this load's rows"));
    });
}
