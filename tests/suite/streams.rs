//! Inputs that are read as they are decompressed or as they arrive. Each must give what the plain file gives.

use crate::harness::*;
use crate::packing::*;
use std::io::Write;
use std::path::PathBuf;

const CSV: &[u8] = b"n,v\n1,a\n2,b\n";

#[test]
fn zeros_after_a_stream_are_padding() {
    for pack in [gzip, bzip2] {
        import([pack(CSV), vec![0; 700]].concat(), &[]).is("n Int64|v Utf8", &["1|a", "2|b"]);
        import([pack(CSV), vec![0; 700], b"3,c\n".into()].concat(), &[]).fails(1, "damaged");
    }
}

#[test]
fn bgzf_needs_its_end_block() {
    let blocks: Vec<u8> = CSV.chunks(4).flat_map(bgzf_block).collect();
    import([&blocks[..], &bgzf_block(b"")].concat(), &[]).is("n Int64|v Utf8", &["1|a", "2|b"]);
    import(blocks, &["--on-error=skip"]).fails(1, "end block is missing");
}

#[test]
fn lzma_is_read() {
    let bytes = lzma(CSV);
    import(&bytes, &[]).is("n Int64|v Utf8", &["1|a", "2|b"]);
    import(&bytes[..bytes.len() - 3], &[]).fails(1, "cut short");
}

#[test]
fn what_only_looks_like_a_member_is_not_taken_for_one() {
    let lookalike = gzip(b"9,never\n");
    let members = (0..40).flat_map(|n| stored_gzip(&[format!("{n},x\n#").as_bytes(), &lookalike, b"\n"].concat()));
    assert!(!lookalike.contains(&b'\n') && !lookalike.contains(&b'\r'));
    let bytes: Vec<u8> = gzip(b"n,v\n").into_iter().chain(members).collect();
    let imported = import(bytes, &["--comment=#", "--encoding=utf-8", "-d,", "--threads=3"]);
    assert_eq!(cells(imported.table()), (0..40).map(|n| [n.to_string(), "x".into()]).collect::<Vec<_>>());
}

/// More rows than a stream's start, which is all that is sampled at first. They are long, so the emulator is quick.
fn long_rows(row: impl Fn(&str) -> String) -> String {
    row(&"x".repeat(1000)).repeat(2300)
}

/// The gzip must give what the plain file gives, messages included.
fn as_plain(csv: &[u8], flags: &[&str]) -> Imported {
    let run = |bytes: &[u8], setup: usize| {
        let folder = Folder::with(&[("in.csv", bytes)]);
        let run = folder.run(setups(4 << 20)[setup], &[&["import", "@in.csv", "-o", "@out.arrow"], flags].concat());
        Imported { table: (run.status == 0).then(|| read(&folder.path("out.arrow"))), run }
    };
    let plain = run(csv, 0);
    for stream in [0, 1, 5].map(|setup| run(&gzip(csv), setup)) {
        assert_eq!((&stream.run.stderr, &stream.table), (&plain.run.stderr, &plain.table));
    }
    plain
}

fn last_row(imported: &Imported) -> Vec<String> {
    cells(&imported.table().slice(imported.table().num_rows() - 1, 1)).remove(0)
}

#[test]
fn what_comes_after_a_streams_start_has_its_say() {
    let rows = long_rows(|text| format!("1,{text}\n"));
    let ending = |end: &[u8], flags: &[&str]| as_plain(&[b"n,v\n", rows.as_bytes(), end].concat(), flags);
    assert_eq!(last_row(&ending(b"007,y\n", &[])), ["007", "y"]);
    assert_eq!(last_row(&ending(b"2,\"a \\\"b\\\"\"\n", &[])), ["2", "a \"b\""]);
    ending(b"2,caf\xe9 cr\xe8me\n", &[]).fails(1, "--encoding windows-1252 if the line should read \"2,café crème\"");
    assert_eq!(last_row(&ending(b"$2,y\n", &["--type=n=float64"])), ["2.0", "y"]);
    assert_eq!(last_row(&ending("2,'a,b'\n".repeat(50).as_bytes(), &[])), ["2", "a,b"]);
    ending(b"2\n3,y\n", &[]).fails(1, "line 2302");
}

#[test]
fn a_late_date_settles_the_order_of_a_declared_column() {
    let csv = format!("d,v\n{}01/13/2024,y\n", long_rows(|text| format!("01/02/2024,{text}\n")));
    assert_eq!(cells(&as_plain(csv.as_bytes(), &["--type=d=date"]).table().slice(0, 1))[0][0], "2024-01-02");
}

#[test]
fn a_late_date_gives_its_format_to_a_column_that_was_empty() {
    let rows = long_rows(|text| format!(",{text}\n"));
    let imported = as_plain(format!("d,v\n{rows}13.01.2024,y\n{rows}").as_bytes(), &["--type=d=date"]);
    assert_eq!(cells(&imported.table().slice(2300, 1))[0], ["2024-01-13", "y"]);
}

#[test]
fn a_streams_footer_is_held_back() {
    let rows = long_rows(|text| format!("1,\"{text}\n\"\n"));
    let csv = format!("n,v\n{rows}{rows}{rows}2,y\n\"Printed\nby\",\"me\"\nend\n,\n,\n\n");
    assert_eq!(last_row(&as_plain(csv.as_bytes(), &["--skip-footer=2"]).says("dropped 2 rows")), ["2", "y"]);
    let csv = format!("n,v\n{}{}", "1,a\n,\n".repeat(30), ",\n\n".repeat(100));
    assert_eq!(import(gzip(csv.as_bytes()), &[]).says("dropped 101 rows").table().num_rows(), 59);
}

#[test]
fn damage_is_reported_in_place_of_the_errors_that_it_causes() {
    let rows = long_rows(|text| format!("1,{text}\n"));
    let bytes = stored_gzip(format!("n,v\n{rows}2,flip\n{rows}").as_bytes());
    let folder = Folder::with(&[("in.csv", &replaced(&bytes, b"2,flip", b"2;flip"))]);
    let run = folder.run(setups(0)[0], &["validate", "@in.csv", "--on-error=fail"]);
    assert!(run.status == 1 && run.stderr.contains("in.csv is cut short or damaged"), "{run:?}");
}

#[test]
fn a_limit_does_not_hide_damage() {
    let csv = format!("n,v\n1,flip\n{}", long_rows(|text| format!("1,{text}\n")).repeat(2));
    for bytes in [stored_gzip(csv.as_bytes()), zip(&[("x.csv", csv.as_bytes())])] {
        let folder = Folder::with(&[("in.csv", &replaced(&bytes, b"1,flip", b"9,flip"))]);
        let run = folder.run(setups(0)[0], &["import", "@in.csv", "--limit=1", "-o", "@out.parquet"]);
        assert!(run.status == 1 && run.stderr.contains("damaged") && folder.names() == ["in.csv"], "{run:?}");
    }
}

#[test]
fn the_first_records_can_fix_the_types() {
    let cases = [
        ("1", "2.5", "int64"),
        ("1", "007", "int64"),
        ("1", "1,250", "int64"),
        ("1.5", "9007199254740993", "float64"),
        ("1.5", "1e-999", "float64"),
        ("true", "1", "bool"),
        ("2024-01-31", "2024-01-31 00:00", "date"),
        ("2024-01-31 10:00Z", "2024-01-31 10:00", "timestamptz"),
    ];
    for (first, misfit, kind) in cases {
        let csv = format!("v;w\n{first};a\n{first};b\nNA;c\n{misfit};d\n{first};e\n");
        import(&csv, &["--infer-rows=2"])
            .fails(1, &format!("line 5, column 1 \"v\": expected {kind}, as in the first records"));
        let skipped = import(&csv, &["--infer-rows=2", "--on-error=skip"]);
        assert_eq!(cells(skipped.table()).iter().map(|row| row[1].as_str()).collect::<String>(), "abce");
        assert_eq!(command("validate", &csv, &["--infer-rows=2"]).status, 1);
    }
    import("v\n1\n2.5\n3\n", &["--infer-rows=2"]).is("v Float64", &["1.0", "2.5", "3.0"]);
    assert!(command("schema", "v\n1\n2\nx\n", &["--infer-rows=2"]).stdout.contains("int64"));
}

#[test]
fn a_column_that_is_empty_in_the_first_records_loses_no_later_value() {
    import("a,b\n1,\n2,\n3,007\n", &["--infer-rows=2"]).is("a Int64|b Utf8", &["1|∅", "2|∅", "3|007"]);
    import("a,b\n1,\n2,\n3,4\n", &["--infer-rows=2", "--derive", "c = b + 1"]).fails(2, "--derive");
    import("a,b,\n1,x,\n2,y,\n3,z,late\n", &["--infer-rows=2"]).fails(1, "--keep-empty");
}

/// A table's records, as one file holds them.
struct Table {
    records: Vec<Vec<u8>>,
    is_bad: Vec<bool>,
}

fn random_table(roll: &mut impl FnMut(u64) -> u64) -> Table {
    let count = 40 + roll(200);
    let late = count / 2 + roll(count / 2);
    let change = ["0.5", "007", "1e3", "8"][roll(4) as usize];
    let line_end = ["\n", "\r\n"][roll(2) as usize];
    let mut table = Table { records: Vec::new(), is_bad: Vec::new() };
    for number in 0..count {
        let value = if number == late { change.into() } else { roll(1000).to_string() };
        let text =
            ["plain", "crème", "\"a,b\"", "\"two\nlines\"", "\"say \"\"go\"\"\"", "", "\"\r\n\""][roll(7) as usize];
        let errors = [
            format!("{number},{value}"),
            format!("{number},{value},{text},more"),
            format!("{number},{value},\"a\"b"),
            format!("{number},{value},\"open"),
        ];
        let is_bad = number != late && roll(12) == 0;
        let record = if is_bad { errors[roll(4) as usize].clone() } else { format!("{number},{value},{text}") };
        // An open quote takes in what follows as far as the next quote, which must therefore be one that cannot close it.
        let is_open = record.ends_with("\"open");
        table.records.push(format!("{record}{line_end}").into());
        table.is_bad.push(is_bad);
        if is_open {
            table.records.push(format!("{number},1,\"x\"{line_end}").into());
            table.is_bad.push(false);
        }
    }
    table
}

/// Cuts bytes anywhere, and compresses each part as a member of its own.
fn in_members(text: &[u8], pack: fn(&[u8]) -> Vec<u8>, roll: &mut impl FnMut(u64) -> u64) -> Vec<u8> {
    text.chunks(1 + roll(text.len() as u64) as usize).flat_map(pack).collect()
}

/// A FIFO that is sent its bytes in small writes, once.
fn pipe(path: PathBuf, bytes: Vec<u8>, write_bytes: usize) -> std::thread::JoinHandle<()> {
    let _ = std::fs::remove_file(&path);
    rustix::fs::mkfifoat(rustix::fs::CWD, &path, rustix::fs::Mode::RWXU).unwrap();
    std::thread::spawn(move || {
        let mut file = std::fs::OpenOptions::new().write(true).open(path).unwrap();
        bytes.chunks(write_bytes).for_each(|part| file.write_all(part).unwrap());
    })
}

#[test]
fn a_table_cut_into_files_members_and_pipes_is_the_same_table() {
    const HEADER: &[u8] = b"n,value,text\n";
    const FLAGS: [&str; 3] = ["--on-error=skip", "--show=0", "--skip-rows=0"];
    let cases =
        std::env::var("CSVGPU_TEST_CASES").map_or(if is_sanitized() { 3 } else { 16 }, |cases| cases.parse().unwrap());
    for seed in 0..cases {
        let mut roll = dice(seed);
        let table = random_table(&mut roll);
        let plain = import([HEADER, &table.records.concat()].concat(), &FLAGS);
        assert_eq!(plain.table().num_rows(), table.is_bad.iter().filter(|&&is_bad| !is_bad).count(), "seed {seed}");

        let folder = Folder::with(&[]);
        let mut inputs = Vec::new();
        let mut pipes = Vec::new();
        let mut errors = Vec::new();
        let mut names = Vec::new();
        let mut rest = table.records.iter().zip(&table.is_bad).peekable();
        while rest.peek().is_some() {
            let name = format!("{}", inputs.len());
            let way = roll(9);
            let mut texts = Vec::new();
            for member in 0..if way < 3 { 2 + roll(3) } else { 1 } {
                let file = if way < 3 { format!("{name}/{member}.csv") } else { name.clone() };
                let mut text = [if way == 6 { "\u{feff}".as_bytes() } else { b"" }, HEADER].concat();
                let count = roll(30) as usize;
                let mut part: Vec<_> = rest.by_ref().take(count).collect();
                // Where most of a file's records are bad, they have a say in its layout.
                while 4 * part.iter().filter(|(_, is_bad)| **is_bad).count() > part.len() && rest.peek().is_some() {
                    part.extend(rest.next());
                }
                for (number, (record, &is_bad)) in part.into_iter().enumerate() {
                    let line = 1 + text.iter().filter(|&&byte| byte == b'\n').count();
                    if is_bad {
                        errors.push(serde_json::json!([file, line, number + 2, text.len()]));
                    } else {
                        names.push(file.clone());
                    }
                    text.extend(record);
                }
                if roll(3) == 0 {
                    text.truncate(text.trim_ascii_end().len());
                }
                texts.push((format!("{member}.csv"), text));
            }
            let members: Vec<_> = texts.iter().map(|(name, text)| (name.as_str(), text.as_slice())).collect();
            let text = &texts[0].1;
            let bytes = match way {
                0 => zip(&members),
                1 => tar(&members),
                2 => in_members(&tar(&members), gzip, &mut roll),
                3 => in_members(text, gzip, &mut roll),
                4 => in_members(text, zstd, &mut roll),
                5 => [in_members(text, bgzf_block, &mut roll), bgzf_block(b"")].concat(),
                6 => String::from_utf8_lossy(text).encode_utf16().flat_map(u16::to_le_bytes).collect(),
                _ => text.clone(),
            };
            if roll(4) == 0 {
                pipes.push((name.clone(), bytes, 1 + roll(300) as usize));
            } else {
                std::fs::write(folder.path(&name), bytes).unwrap();
            }
            inputs.push(format!("@{name}"));
        }

        let mut arguments = vec![
            "import",
            "-o",
            "@out.parquet",
            "--report",
            "@report.json",
            "--source-column=file",
            "--threads=3",
            "--columns=3",
        ];
        arguments.extend(FLAGS.into_iter().chain(inputs.iter().map(String::as_str)));
        for setup in setups(3000) {
            let writers: Vec<_> =
                pipes.iter().map(|(name, bytes, size)| pipe(folder.path(name), bytes.clone(), *size)).collect();
            let run = folder.run(setup, &arguments);
            assert_eq!(run.status, 0, "seed {seed}, {setup:?}: {}", run.stderr);
            writers.into_iter().for_each(|writer| writer.join().unwrap());

            let prefix = folder.path("").display().to_string();
            let mut cut = read(&folder.path("out.parquet"));
            let files: Vec<_> = cells(&cut).iter().map(|row| row[3].replace(&prefix, "")).collect();
            cut.remove_column(3);
            assert_eq!((&cut, &files), (plain.table(), &names), "seed {seed}, {setup:?}");
            let report = std::fs::read_to_string(folder.path("report.json")).unwrap().replace(&prefix, "");
            let report: serde_json::Value = serde_json::from_str(&report).unwrap();
            let place = |error: &serde_json::Value| {
                serde_json::json!([error["file"], error["line"], error["record"], error["offset"]])
            };
            assert_eq!(
                report["errors"].as_array().unwrap().iter().map(place).collect::<Vec<_>>(),
                errors,
                "seed {seed}, {setup:?}"
            );
        }
    }
}

#[test]
fn rejects_are_the_inputs_own_bytes_in_any_encoding() {
    let text = |rows: &str| format!("\u{feff}名,値\r\n{rows}");
    let (all, bad) = (
        text(&"一,𠮷\r\n欠ける\r\n\"二\r\n行\",x,y\r\n".repeat(30)),
        text(&"欠ける\r\n\"二\r\n行\",x,y\r\n".repeat(30)),
    );
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>();
    let shift_jis = |text: &str| encoding_rs::SHIFT_JIS.encode(&text[3..].replace('𠮷', "吉")).0.into_owned();
    for (encode, label) in [(&utf16 as &dyn Fn(&str) -> Vec<u8>, "utf-16be"), (&shift_jis, "shift_jis")] {
        let folder = Folder::with(&[("in.csv", &gzip(&encode(&all)))]);
        let arguments = [
            "validate",
            "@in.csv",
            "--rejects",
            "@bad.csv",
            "--encoding",
            label,
            "--columns=2",
            "--skip-rows=0",
            "--header",
        ];
        assert_eq!(folder.agreed(&arguments, |_| std::fs::read(folder.path("bad.csv")).unwrap()).1, encode(&bad));
    }
}
