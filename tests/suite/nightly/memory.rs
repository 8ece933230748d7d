//! The formats and flags that later loads take from earlier ones.

use super::*;

#[test]
fn formats_are_remembered_and_an_inputs_own_values_come_first() {
    on_both_engines(|nights| {
        nights.deliver("1.csv", "v;day\n1.250,50;25/12/2024\n");
        nights.gives(&[], "1250.5|2024-12-25");
        nights.deliver("2.csv", "v;day\n1.250;03/04/2024\n");
        nights.gives(&[], "1250.0|2024-04-03 1250.5|2024-12-25");
        nights.deliver("3.csv", "v;day\n2.5;12/31/2024\n");
        nights.gives(&[], "1250.0|2024-04-03 1250.5|2024-12-25 2.5|2024-12-31");
        // Another program wrote this one, so the memory says nothing of it.
        nights.deliver("4.csv", "v,day\n7,03/04/2024\n");
        nights.stops(&[], 1, "--date-format");
    });
}

#[test]
fn a_column_that_has_been_written_both_ways_settles_nothing() {
    for (first, second, both, open, flag) in [
        ("2,5", "3.5", "2.5 3.5", "1.250", "--thousands"),
        ("13/02/2024", "02/14/2024", "2024-02-13 2024-02-14", "03/04/2024", "--date-format"),
    ] {
        on_both_engines(|nights| {
            let rows = |count| both.split(' ').take(count).map(|value| format!("x|{value}")).collect::<Vec<_>>();
            nights.deliver("1.csv", format!("k;v\nx;{first}\n"));
            nights.gives(&[], &rows(1).join(" "));
            nights.deliver("2.csv", format!("k;v\nx;{second}\n"));
            nights.gives(&[], &rows(2).join(" "));
            nights.deliver("3.csv", format!("k;v\nx;{open}\n"));
            nights.stops(&[], 1, flag);
        });
    }
    // Within one load, too.
    on_both_engines(|nights| {
        nights.deliver("1.csv", "k;v\nx;2,5\n");
        nights.deliver("2.csv", "k;v\nx;3.5\n");
        nights.gives(&[], "x|2.5 x|3.5");
        nights.deliver("3.csv", "k;v\nx;1.250\n");
        nights.stops(&[], 1, "--thousands");
    });
}

#[test]
fn the_type_that_a_hint_offers_holds_the_stored_values_too() {
    for (old, new, wider, rows) in
        [("1", "2.5", "float64", "1.0 2.5"), ("1.5", "9007199254740993", "string", "1.5 9007199254740993")]
    {
        on_both_engines(|nights| {
            nights.deliver("1.csv", format!("v\n{old}\n"));
            nights.gives(&[], old);
            nights.deliver("2.csv", format!("v\n{new}\n"));
            nights.stops(&[], 1, &format!("pass --type v={wider} "));
            nights.gives(&[&format!("--type=v={wider}")], rows);
        });
    }
}

#[test]
fn a_value_with_two_readings_stops_a_load_if_nothing_has_shown_which() {
    on_both_engines(|nights| {
        nights.deliver("1.csv", "n;v\n1;15\n");
        nights.gives(&["--type=v=float64"], "1|15.0");
        nights.deliver("2.csv", "n;v\n2;1.250\n");
        nights.stops(&[], 1, "--thousands");
        nights.gives(&["--thousands=."], "1|15.0 2|1250.0");
    });
}

#[test]
fn flags_are_remembered_and_a_new_one_overrides() {
    on_both_engines(|nights| {
        nights.deliver("1.csv", b"# x\nA b|C|D|E\n1|-999|caf\xe9|x\n0|1|x|x\n");
        let flags = ["--comment=#", "--clean-names", "--null=-999", "--encoding=latin1", "--rename=d=name", "--drop=e"];
        let shaping = [
            "--set=name = upper(name)",
            "--derive=twice = a_b * 2",
            "--where=a_b > 0",
            "--type=c=int8",
            "--skip-empty",
        ];
        nights.gives(&[&flags[..], &shaping].concat(), "1|∅|CAFÉ|2");
        nights.deliver("2.csv", b"A b|C|D|E\n2|-999|th\xe9|y\n# y\n-1|1|x|y\n");
        nights.deliver("empty.csv", "");
        let said = nights.gives(&[], "1|∅|CAFÉ|2 2|∅|THÉ|4");
        assert!(said.contains("note: took --skip-empty, --encoding, --comment,"), "{said}");
        nights.deliver("3.csv", "A b|C|D|E\n3|7|é|z\n");
        nights.stops(&[], 1, "--encoding utf-8");
        nights.gives(&["--encoding=utf-8", "--derive=twice = a_b * 10"], "1|∅|CAFÉ|2 2|∅|THÉ|4 3|7|É|30");
        nights.deliver("4.csv", "A b|C|D|E\n4|-999|è|z\n");
        nights.gives(&[], "1|∅|CAFÉ|2 2|∅|THÉ|4 3|7|É|30 4|∅|È|40");
        nights.remove("empty.csv");
        nights.deliver("5.csv", "a_b,c,name,twice\n0,1,x,5\n");
        nights.gives(&["--forget-options"], "0|1|x|5 1|∅|CAFÉ|2 2|∅|THÉ|4 3|7|É|30 4|∅|È|40");
    });
}

#[test]
fn a_saved_schema_is_remembered_without_its_file() {
    on_both_engines(|nights| {
        let schema =
            r#"{"fields": [{"name": "n", "type": "integer", "constraints": {"maximum": 5}}], "missingValues": ["?"]}"#;
        fs::write(nights.folder.path("s.json"), schema).unwrap();
        nights.deliver("1.csv", "n\n1\n");
        nights.gives(&["--schema=@s.json"], "1");
        fs::remove_file(nights.folder.path("s.json")).unwrap();
        nights.deliver("2.csv", "n\n?\n6\n");
        nights.gives(&["--on-error=skip"], "1 ∅");
    });
}

#[test]
fn an_input_that_departs_from_the_memory_does_not_speak_for_the_nights_others() {
    for (first, rows, open, other, flag) in [
        ("25/01/2024", "x|2024-01-25", "03/04/2024", "03/25/2024", "--date-format"),
        ("1.250,50", "x|1250.5", "1.250", "2.5", "--thousands"),
    ] {
        for names in [["2.csv", "3.csv"], ["3.csv", "2.csv"]] {
            on_both_engines(|nights| {
                nights.deliver("1.csv", format!("k;v\nx;{first}\n"));
                nights.gives(&[], rows);
                nights.deliver(names[0], format!("k;v\nx;{open}\n"));
                nights.deliver(names[1], format!("k;v\nx;{other}\n"));
                nights.stops(&[], 1, flag);
            });
        }
    }
}

#[test]
fn a_point_is_not_taken_for_a_decimal_mark_where_another_column_has_had_commas() {
    on_both_engines(|nights| {
        nights.deliver("1.csv", "n\tprice\n25\t2,5\n");
        nights.gives(&[], "25|2.5");
        nights.deliver("2.csv", "n\tprice\n1.000\t3\n");
        nights.stops(&[], 1, "--thousands");
        nights.gives(&["--thousands=."], "1000|3.0 25|2.5");
    });
}

#[test]
fn zero_overrides_a_remembered_count() {
    for (flag, rows) in [("--skip-footer", "1 3 4"), ("--skip-after-header", "2 3 4")] {
        on_both_engines(|nights| {
            nights.deliver("1.csv", "n\n1\n2\n");
            nights.gives(&[flag, "1"], &rows[..1]);
            nights.deliver("2.csv", "n\n3\n4\n");
            nights.gives(&[flag, "0"], rows);
        });
    }
    // What was cut as a footer would be lost.
    on_both_engines(|nights| {
        nights.deliver("1.csv", "n\n1\n2\n");
        nights.gives(&["--skip-footer=1"], "1");
        nights.deliver("1.csv", "n\n1\n2\n3\n");
        nights.stops(&["--skip-footer=0"], 1, "as a footer");
    });
}

#[test]
fn options_of_a_night_with_nothing_new_are_checked_by_the_next_load() {
    on_both_engines(|nights| {
        nights.deliver("1.csv", "n\n1\n");
        nights.gives(&[], "1");
        for flag in ["--drop=ssn", "--drop=pim", "--drop=pin", "--drop=pin"] {
            nights.gives(&[flag], "1");
        }
        nights.deliver("2.csv", "n,ssn,pin\n2,a,b\n");
        nights.gives(&["--add-columns"], "1 2");
        nights.gives(&["--where=nosuch > 1"], "1 2");
        nights.deliver("3.csv", "n\n3\n");
        nights.stops(&[], 2, "--forget-options");
        nights.gives(&["--forget-options"], "1 2 3");
    });
}

#[test]
fn dropped_columns_and_null_markers_add_up() {
    on_both_engines(|nights| {
        nights.deliver("1.csv", "n,secret\n1,a\n-9,a\n");
        nights.gives(&["--drop=secret", "--null=-9"], "1 ∅");
        nights.deliver("2.csv", "n,secret,note\n-9,b,x\nnone,b,x\n");
        nights.stops(&["--drop=nose", "--null=none"], 2, "there is no column \"nose\"");
        let said = nights.gives(&["--drop=note", "--null=none", "--add-columns"], "1 ∅ ∅ ∅");
        assert!(said.contains("took --null, --drop"), "{said}");
        // An input need not have a column that is to be left out.
        nights.deliver("3.csv", "n,note\n3,x\n");
        nights.gives(&["--drop=note", "--add-columns"], "1 3 ∅ ∅ ∅");
        assert_eq!(nights.history()[2]["options"], Value::Null);
        // Nor does another spelling of its name bring it back.
        nights.deliver("4.csv", "n,SECRET,note\n4,c,x\n");
        let said = nights.gives(&["--add-columns", "--rename=note=remark"], "1 3 4 ∅ ∅ ∅");
        assert!(said.contains("\"SECRET\" is left out, since it seems to be \"secret\""), "{said}");
    });
    on_both_engines(|nights| {
        nights.deliver("1.csv", "n,price,\"price, net\"\n1,10,8\n");
        nights.gives(&["--drop=price, net"], "1|10");
        nights.deliver("2.csv", "n,price\n2,20\n");
        nights.gives(&[], "1|10 2|20");
    });
}

#[test]
fn a_remembered_encoding_does_not_garble_utf8_that_shows_late() {
    on_both_engines(|nights| {
        nights.deliver("1.csv", b"v\ncaf\xe9\n");
        nights.gives(&["--encoding=latin1"], "café");
        nights.deliver("2.csv.gz", gzip(&format!("v\n{}thé\n", "plain text\n".repeat(20_000)), 6));
        nights.stops(&[], 1, "2.csv.gz looks like UTF-8");
        nights.deliver("1.csv", b"v\ncaf\xe9\n\x80 th\xe9\n");
        nights.gives(&["--skip-bad-inputs"], "café € thé");
        nights.remove("2.csv.gz");
        nights.deliver("1.csv", b"v\ncaf\xe9\n\x80 th\xe9\n\xc3\xa9\n");
        nights.stops(&[], 1, "1.csv looks like UTF-8");
    });
}

#[test]
fn text_that_only_an_expression_reads_stays_text() {
    for shaping in [&["--derive=k = concat(r, '')", "--drop=r"][..], &["--set=r = concat(r, '')"]] {
        on_both_engines(|nights| {
            nights.deliver("1.csv", "r\nA1\n");
            nights.gives(shaping, "A1");
            nights.gives(&[], "A1");
            for (name, value, rows) in [("2.csv", "1.10", "1.10 A1"), ("3.csv", "NA", "1.10 A1 NA")] {
                nights.deliver(name, format!("r\n{value}\n"));
                nights.gives(&[], rows);
            }
        });
    }
}

#[test]
fn a_number_that_only_an_expression_reads_keeps_its_type_if_it_becomes_text() {
    for shaping in [&["--derive=k = concat('#', r)", "--drop=r"][..], &["--set=r = concat('#', r)"]] {
        on_both_engines(|nights| {
            nights.deliver("1.csv", "r\n1\n");
            nights.gives(shaping, "#1");
            nights.deliver("2.csv", "r\n1\n2.5\n");
            nights.stops(&[], 1, "--type r=string");
            nights.gives(&["--type=r=string"], "#1 #1 #2.5");
        });
        on_both_engines(|nights| {
            nights.deliver("1.csv", "r\n2\n2.5\n");
            nights.gives(shaping, "#2.0 #2.5");
            nights.deliver("2.csv", "r\n3\n");
            nights.gives(&[], "#2.0 #2.5 #3.0");
        });
    }
    // Other numbers are not held to their type.
    on_both_engines(|nights| {
        nights.deliver("1.csv", "r\n1\n");
        nights.gives(&["--set=r = try_cast(r AS double)"], "1.0");
        nights.deliver("2.csv", "r\n2.5\noops\n");
        nights.gives(&[], "1.0 2.5 ∅");
    });
    on_both_engines(|nights| {
        nights.deliver("1.csv", "n,r\n1,1\n");
        nights.gives(&["--derive=k = concat('#', n)", "--where=r > 0", "--drop=n,r"], "#1");
        nights.deliver("2.csv", "n,r\n2,0.5\n");
        nights.gives(&[], "#1 #2");
    });
}

#[test]
fn text_that_was_kept_whole_is_kept_whole_in_later_loads() {
    on_both_engines(|nights| {
        nights.deliver("1.csv", "a,b\n\\N,=\"1\"\n");
        nights.gives(&["--all-strings"], "\\N|=\"1\"");
        nights.deliver("2.csv", "a,b\n\\N,=\"2\"\n");
        nights.gives(&[], "\\N|=\"1\" \\N|=\"2\"");
    });
}
