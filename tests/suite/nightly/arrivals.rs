//! Which inputs, and which of their rows, are new.

use super::*;
use std::time::{Duration, SystemTime};

#[test]
fn only_new_files_are_loaded_and_a_night_without_any_changes_nothing() {
    for first in ["--mode=append", "--mode=create"] {
        for format in ["--format=parquet", "--format=arrow", "--format=arrow-stream"] {
            on_both_engines(|nights| {
                nights.gives(&[format], "");
                nights.deliver("a.csv", "n\n1\n2\n");
                nights.gives(&[first, format], "1 2");
                nights.deliver("b.csv", "n\n3\n");
                assert!(nights.gives(&[], "1 2 3").contains("skipped 1 file that lake/ already has"));
                let files = nights.folder.files_in("lake");
                assert!(nights.gives(&[], "1 2 3").contains("nothing was added"));
                nights.remove("a.csv");
                nights.remove("b.csv");
                nights.gives(&[], "1 2 3");
                assert_eq!(nights.folder.files_in("lake"), files);
            });
        }
    }
}

#[test]
fn a_file_with_its_recorded_size_and_time_is_not_read() {
    on_both_engines(|nights| {
        let set_time = |time| fs::File::open(nights.folder.path("land/a.csv")).unwrap().set_modified(time).unwrap();
        let time = SystemTime::now() - Duration::from_secs(100);
        nights.deliver("a.csv", "n\n1\n");
        set_time(time);
        nights.gives(&[], "1");
        nights.deliver("a.csv", "\0\0\0\0");
        set_time(time);
        nights.gives(&[], "1");
        set_time(time + Duration::from_secs(1));
        nights.stops(&[], 1, "a.csv");
    });
}

#[test]
fn the_same_text_adds_nothing_under_any_name_codec_or_archive() {
    let text = (0..2000).fold("n\n".to_string(), |text, n| text + &format!("{n}\n"));
    for first in [text.clone().into_bytes(), gzip(&text, 1)] {
        on_both_engines(|nights| {
            nights.deliver("a.csv", &first);
            assert!(nights.run(&[]).stderr.contains("2,000 written"));
            nights.deliver("a.csv", gzip(&text, 9));
            nights.deliver("copy.csv", &text);
            nights.deliver("other.csv.zst", zstd::encode_all(text.as_bytes(), 3).unwrap());
            nights.deliver("all.csv.zip", zip(&[("x.csv", &text), ("y.csv", "n\n-1\n"), ("z.csv", "n\n-1\n")]));
            std::os::unix::fs::symlink("copy.csv", nights.folder.path("land/link.csv")).unwrap();
            let said = nights.run(&[]).stderr;
            assert!(said.contains("skipped 6 inputs whose contents") && said.contains("1 row read"), "{said}");
            assert_eq!(nights.rows().split(' ').count(), 2001);
        });
    }
}

#[test]
fn the_same_text_is_new_where_its_path_gives_a_column() {
    on_both_engines(|nights| {
        nights.deliver("a.csv", "n\n1\n");
        nights.run(&["--source-column=file", "--set=file = split_part(file, '/', -1)"]);
        nights.deliver("b.csv", "n\n1\n");
        nights.remove("a.csv");
        nights.deliver("a.csv.gz", gzip("n\n1\n", 6));
        nights.gives(&[], "1|a.csv 1|b.csv");
    });
}

#[test]
fn a_file_that_has_moved_is_not_loaded_again_for_its_new_path() {
    let flags = ["--source-column=file", "--set=file = split_part(file, '/', -2)"];
    let shift = |nights: &Nights, from: &str, to: &str| {
        fs::rename(nights.folder.path("land").join(from), nights.folder.path("land").join(to)).unwrap();
    };
    on_both_engines(|nights| {
        nights.deliver("in/a.csv", "n\n1\n");
        nights.gives(&flags, "1|in");
        // An equal file beside it is another input.
        nights.deliver("other/a.csv", "n\n1\n");
        nights.gives(&[], "1|in 1|other");
        shift(nights, "in", "done");
        nights.stops(&[], 1, "seem to have moved");
        nights.gives(&["--assume-loaded"], "1|in 1|other");
        nights.deliver("done/a.csv", "n\n1\n2\n");
        nights.gives(&[], "1|in 1|other 2|done");
        shift(nights, "other", "again");
        nights.stops(&[], 1, "seem to have moved");
        nights.gives(&["--on-changed=append"], "1|again 1|in 1|other 2|done");
    });
}

#[test]
fn a_file_that_grows_by_whole_records_adds_those() {
    let steps: [&[(&str, &str)]; 4] = [
        &[("n,s\n", ""), ("1,a\n", "1|a"), ("2,\"b\nc\"\n3,d\n", "1|a 2|b\nc 3|d")],
        &[("n,s\r\n1,a", "1|a"), ("\r\n2,b\r", "1|a 2|b"), ("\n3,c\r\n", "1|a 2|b 3|c")],
        &[("\u{feff}Title\n\nn,s\n1,é\n", "1|é"), ("\n", "1|é"), ("2,b\n", "1|é 2|b")],
        &[("n,s\n1,a\n", "1|a"), ("1,a\n", "1|a 1|a"), ("n,s\n2,b\n", "1|a 1|a 2|b")],
    ];
    for (steps, is_gzipped) in steps.iter().flat_map(|steps| [(steps, false), (steps, true)]) {
        on_both_engines(|nights| {
            let mut text = String::new();
            for (more, rows) in *steps {
                text += more;
                nights.deliver("a.csv", if is_gzipped { gzip(&text, 6) } else { text.clone().into() });
                nights.gives(&[], rows);
            }
        });
    }
}

#[test]
fn an_error_in_the_new_records_has_its_place_in_the_file() {
    on_both_engines(|nights| {
        nights.deliver("a.csv", "n,s\n1,a\n2,b\n");
        nights.gives(&[], "1|a 2|b");
        nights.deliver("a.csv", "n,s\n1,a\n2,b\n3,c\nx,d\n");
        nights.stops(&[], 1, "land/a.csv, line 5, column 1");
        nights.gives(&["--rejects=@bad.csv"], "1|a 2|b 3|c");
        assert_eq!(fs::read_to_string(nights.folder.path("bad.csv")).unwrap(), "n,s\nx,d\n");
    });
}

#[test]
fn a_log_that_grew_and_was_rotated_is_known_by_its_start() {
    on_both_engines(|nights| {
        let text = (0..2000).fold("n\n".to_string(), |text, n| text + &format!("{n}\n"));
        nights.deliver("app.csv", &text);
        nights.run(&[]);
        nights.deliver("app-1.csv.gz", gzip(&(text + "-1\n"), 6));
        nights.deliver("app.csv", "n\n-2\n");
        let said = nights.run(&["--on-changed=append"]).stderr;
        assert!(said.contains("2 written") && nights.rows().starts_with("-1 -2 0 1 "), "{said}");
    });
}

#[test]
fn any_other_change_stops_the_run_unless_it_is_a_new_delivery() {
    on_both_engines(|nights| {
        nights.deliver("a.csv", "n\n1\n2");
        nights.gives(&[], "1 2");
        nights.deliver("b.csv", "n\n9\n");
        for (text, words) in [
            ("n\n1\n25\n", "took its last line"),
            ("n\n1\n", "a.csv (load 1)"),
            ("n\n3\n4\n5\n", "--on-changed append"),
        ] {
            nights.deliver("a.csv", text);
            nights.stops(&[], 1, words);
        }
        nights.gives(&["--on-changed=append"], "1 2 3 4 5 9");
        nights.deliver("a.csv", "n\n1\n2");
        nights.gives(&[], "1 2 3 4 5 9");
        nights.remove("b.csv");
        nights.deliver("b.csv.gz", gzip("n\n8\n", 6));
        nights.stops(&[], 1, "b.csv.gz (load 2)");
    });
}

#[test]
fn an_input_that_was_loaded_in_part_is_neither_old_nor_new() {
    on_both_engines(|nights| {
        nights.deliver("a.csv", "n\n1\n2\n");
        nights.stops(&["--limit=1"], 2, "--limit");
        nights.gives(&["--mode=create", "--limit=1"], "1");
        nights.stops(&[], 1, "took only its first rows");
    });
}

#[test]
fn only_replacing_the_dataset_makes_its_inputs_new() {
    on_both_engines(|nights| {
        nights.deliver("a.csv", "k,n\na,1\nb,2\nc,3\n");
        nights.gives(&["--partition-by=k", "--null=3"], "a|1 b|2 c|∅");
        for (gone, rows) in [("c", "a|1 b|2"), ("b", "a|1")] {
            fs::remove_dir_all(nights.folder.path(&format!("lake/k={gone}"))).unwrap();
            nights.gives(&[], rows);
        }
        nights.remove("a.csv");
        nights.deliver("b.csv", "k,n\na,3\n");
        nights.gives(&["--mode=replace-partitions"], "a|∅");
        nights.deliver("a.csv", "k,n\na,1\nb,2\nc,3\n");
        nights.gives(&[], "a|∅");
        nights.remove("a.csv");
        nights.gives(&["--mode=replace"], "a|3");
        nights.deliver("a.csv", "k,n\na,1\nb,2\nc,3\n");
        nights.gives(&[], "a|1 a|3 b|2 c|3");
    });
}

#[test]
fn a_stale_copy_of_a_growing_file_does_not_make_its_later_rows_new() {
    // A stale copy that has rows is not recorded, so its night takes no number.
    for (stale, last_load) in [("n\n1\n", "a.csv (load 4)"), ("n\n", "a.csv (load 5)")] {
        on_both_engines(|nights| {
            for (text, rows) in
                [("n\n", ""), ("n\n1\n", "1"), ("n\n1\n2\n", "1 2"), (stale, "1 2"), ("n\n1\n2\n3\n", "1 2 3")]
            {
                nights.deliver("a.csv", text);
                nights.gives(&[], rows);
            }
            // It still starts with what it once was, but a row has changed.
            nights.deliver("a.csv", "n\n1\n2\n4\n5\n");
            nights.stops(&[], 1, last_load);
        });
    }
    on_both_engines(|nights| {
        for (text, rows) in [("n\n1\n", "1"), ("n\n1\n2\n3\n", "1 2 3"), ("n\n1\n", "1 2 3")] {
            nights.deliver("a.csv", text);
            nights.gives(&[], rows);
        }
        nights.deliver("a.csv", "n\n1\n2\n");
        nights.stops(&[], 1, "a.csv (load 2)");
    });
}

#[test]
fn a_long_file_that_goes_on_in_its_last_line_is_no_new_delivery() {
    on_both_engines(|nights| {
        let flags = ["--drop=pad", "--on-changed=append"];
        nights.deliver("log.csv", export(0..3) + "3,half");
        nights.gives(&flags, "0 1 2 3");
        nights.deliver("log.csv", export(0..3) + "3,half and half\n4,x\n");
        nights.stops(&flags, 1, "before that was complete");
        assert!(!nights.run(&[]).stderr.contains("--on-changed append"));
    });
}

#[test]
fn a_file_may_be_compressed_and_unpacked_again_as_it_grows() {
    on_both_engines(|nights| {
        nights.deliver("a.csv", "n\n1\n");
        nights.gives(&[], "1");
        nights.remove("a.csv");
        nights.deliver("a.csv.gz", gzip("n\n1\n2\n", 6));
        nights.gives(&[], "1 2");
        nights.remove("a.csv.gz");
        nights.deliver("a.csv", "n\n1\n4\n");
        nights.stops(&[], 1, "a.csv (load 2)");
        nights.deliver("a.csv", "n\n1\n2\n3\n");
        nights.gives(&[], "1 2 3");
    });
}

#[test]
fn a_file_and_a_compressed_one_of_its_name_grow_apart_while_both_are_there() {
    on_both_engines(|nights| {
        nights.deliver("a.csv", "n\n1\n");
        nights.gives(&[], "1");
        nights.deliver("a.csv.gz", gzip("n\n7\n", 6));
        nights.gives(&["--on-changed=append"], "1 7");
        nights.deliver("a.csv", "n\n1\n2\n");
        nights.gives(&[], "1 2 7");
    });
}

/// Long enough to be known by its start, once it has a few rows.
fn export(numbers: std::ops::Range<usize>) -> String {
    numbers.fold("n,pad\n".into(), |text, n| text + &format!("{n},{}\n", "x".repeat(1500)))
}

#[test]
fn exports_that_each_hold_the_one_before_add_each_row_once_however_many_come_in_a_night() {
    on_both_engines(|nights| {
        nights.deliver("1.csv", export(0..3));
        nights.deliver("2.csv", export(0..4));
        nights.gives(&["--drop=pad"], "0 1 2 3");
        nights.deliver("3.csv", export(0..7));
        nights.deliver("4.csv", export(0..5));
        nights.deliver("5.csv", export(0..5));
        nights.deliver("small.csv", "n,pad\n8,x\n9,x\n");
        nights.deliver("small.csv.gz", gzip("n,pad\n8,x\n", 6));
        nights.gives(&[], "0 1 2 3 4 5 6 8 9");
        // The latest that was recorded is not the longest.
        nights.deliver("6.csv", export(0..8));
        nights.gives(&[], "0 1 2 3 4 5 6 7 8 9");
    });
}

#[test]
fn the_start_of_a_bad_input_is_loaded_and_one_that_starts_with_a_bad_input_is_not() {
    on_both_engines(|nights| {
        let flags = ["--drop=pad", "--skip-bad-inputs"];
        nights.deliver("1.csv", export(0..3));
        nights.deliver("2.csv", export(0..4) + "short\n");
        nights.deliver("3.csv", export(0..4) + "short\n4,x\n");
        nights.deliver("4.csv", export(0..4) + "short\n4,x\n5,x\n");
        assert!(nights.gives(&flags, "0 1 2").contains("left out 3 bad inputs"));
        nights.deliver("4.csv", export(0..6));
        nights.gives(&flags, "0 1 2 3 4 5");
    });
}

#[test]
fn a_copy_that_ends_part_way_through_a_line_stops_the_load() {
    on_both_engines(|nights| {
        nights.deliver("1.csv", &export(0..4)[..5000]);
        nights.deliver("2.csv", export(0..4));
        nights.stops(&["--drop=pad"], 1, "land/1.csv is the start of land/2.csv");
        nights.remove("1.csv");
        nights.gives(&["--drop=pad"], "0 1 2 3");
    });
}

#[test]
fn a_small_file_that_grew_is_not_loaded_again_through_a_longer_copy() {
    on_both_engines(|nights| {
        nights.deliver("now.csv", export(0..1));
        nights.gives(&["--drop=pad"], "0");
        nights.deliver("now.csv", export(0..3));
        nights.deliver("later.csv", export(0..4));
        nights.gives(&[], "0 1 2 3");
    });
}

#[test]
fn the_longest_export_is_found_among_any_number_of_shorter_ones() {
    let nights = Nights { folder: Folder::with(&[]), setup: setups(0)[0] };
    let text = |rows: usize| (0..rows).fold(export(0..3), |text, n| text + &format!("1{n},x\n"));
    (0..300).for_each(|rows| nights.deliver(&format!("day-{rows}.csv"), text(rows)));
    nights.deliver("current.csv", text(400));
    assert!(nights.run(&[]).stderr.contains("403 written"));
    nights.deliver("next.csv", text(401));
    assert!(nights.run(&[]).stderr.contains("1 row read"));
}

#[test]
fn a_new_delivery_after_an_empty_one_is_whole_even_if_it_starts_as_an_old_one_did() {
    on_both_engines(|nights| {
        for (text, rows) in [("n\n1\n", "1"), ("n\n7\n", "1 7"), ("n\n", "1 7"), ("n\n1\n2\n", "1 1 2 7")] {
            nights.deliver("a.csv", text);
            nights.gives(&["--on-changed=append"], rows);
        }
    });
}

#[test]
fn files_whose_header_is_all_that_their_starts_show_are_told_apart() {
    let wide = |rows: &str| format!("n,{}\n{rows}", "h".repeat(4200));
    on_both_engines(|nights| {
        nights.deliver("log.csv", wide("1,x\n"));
        nights.deliver("empty.csv", wide(""));
        nights.gives(&["--select=n"], "1");
        nights.deliver("log.1.csv", wide("1,x\n2,x\n"));
        nights.deliver("log.csv", wide("3,x\n"));
        nights.gives(&["--on-changed=append"], "1 2 3");
        nights.deliver("log.2.csv", wide("1,x\n2,x\n"));
        nights.deliver("log.1.csv", wide("3,x\n4,x\n"));
        nights.deliver("log.csv", wide("5,x\n"));
        nights.gives(&["--on-changed=append"], "1 2 3 4 5");
        nights.deliver("totals.csv", wide("6,x\ntotal,x\n"));
        nights.gives(&["--skip-footer=1"], "1 2 3 4 5 6");
    });
}

#[test]
fn logs_that_take_one_anothers_names_add_only_their_new_rows() {
    on_both_engines(|nights| {
        nights.deliver("app.1.csv", export(0..3));
        nights.deliver("app.csv", export(3..6));
        nights.gives(&["--drop=pad"], "0 1 2 3 4 5");
        nights.deliver("app.2.csv", export(0..3));
        nights.deliver("app.1.csv", export(3..7));
        nights.deliver("app.csv", export(7..8));
        nights.gives(&["--on-changed=append"], "0 1 2 3 4 5 6 7");
    });
}

#[test]
fn a_zips_file_is_the_same_one_whether_or_not_it_is_alone() {
    on_both_engines(|nights| {
        let flags = ["--source-column=file", "--drop=file"];
        nights.deliver("x.csv.zip", zip(&[("a.csv", "n\n1\n")]));
        nights.deliver("y.csv.zip", zip(&[("c.csv", "n\n5\n"), ("d.csv", "n\n6\n")]));
        nights.gives(&flags, "1 5 6");
        nights.deliver("x.csv.zip", zip(&[("a.csv", "n\n1\n2\n"), ("b.csv", "n\n3\n")]));
        nights.deliver("y.csv.zip", zip(&[("c.csv", "n\n5\n")]));
        nights.gives(&[], "1 2 3 5 6");
        nights.deliver("y.csv.zip", zip(&[("c.csv", "n\n50\n"), ("e.csv", "n\n7\n")]));
        nights.stops(&[], 1, "have changed");
    });
    on_both_engines(|nights| {
        for time in [1, 2] {
            nights.deliver("x.csv.zip", zip(&[("a.csv", "n\n1\n")]));
            let file = fs::File::open(nights.folder.path("land/x.csv.zip")).unwrap();
            file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(time)).unwrap();
            nights.gives(&[], "1");
        }
        nights.deliver("x.csv.zip", zip(&[("a.csv", "n\n2\n"), ("b.csv", "n\n3\n")]));
        nights.stops(&[], 1, "have changed");
    });
}
