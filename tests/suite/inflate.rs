//! One deflate stream, shared among threads or inflated by kernels, against zlib.

use crate::harness::*;
use crate::packing::*;
use csvgpu::testing::{Decoder, Gpu, inflate};
use zlib_rs::{Deflate, DeflateConfig, DeflateFlush, Strategy};

const STRATEGIES: [Strategy; 5] =
    [Strategy::Default, Strategy::Filtered, Strategy::HuffmanOnly, Strategy::Rle, Strategy::Fixed];

pub fn kernels(chunk_bytes: Option<usize>) -> Decoder {
    let emulated = if chunk_bytes.is_some() { Gpu::EmulatedBackwards } else { Gpu::Emulated };
    Decoder::Kernels { gpu: if on_hardware() { Gpu::Hardware } else { emulated }, chunk_bytes }
}

/// Threads share a stream only if it is eight pieces long.
fn decoders(gzip: &[u8]) -> [Decoder; 4] {
    let threads = |pieces: usize| Decoder::Threads { piece_bytes: (gzip.len() / pieces).max(1) };
    [threads(8), threads(60), kernels(None), kernels(Some(64))]
}

/// Gives the share of the text that kernels wrote, at their usual sizes.
#[track_caller]
fn inflates_to(gzip: &[u8], text: &[u8]) -> f64 {
    assert!(inflate(Decoder::Library, gzip).result.as_deref() == Ok(text), "zlib differs");
    let by_kernels = decoders(gzip).map(|decoder| {
        let inflated = inflate(decoder, gzip);
        assert_eq!(inflated.result.as_ref().map(Vec::len), Ok(text.len()), "{decoder:?}");
        assert!(inflated.result.unwrap() == text, "{decoder:?} differs");
        inflated.by_kernels
    });
    by_kernels[2] as f64 / text.len() as f64
}

fn config(level: i32, strategy: Strategy, mem_level: i32) -> DeflateConfig {
    DeflateConfig { level, strategy, mem_level, window_bits: 31, ..DeflateConfig::default() }
}

/// One member, with a flush after each of the parts.
fn flushed<'a>(config: DeflateConfig, parts: impl IntoIterator<Item = (&'a [u8], DeflateFlush)>) -> Vec<u8> {
    let mut deflate = Deflate::new_with_config(config);
    let mut gzip = Vec::new();
    for (part, flush) in parts.into_iter().chain([(&[][..], DeflateFlush::Finish)]) {
        gzip.resize(gzip.len() + 2 * part.len() + (1 << 17), 0);
        let written = deflate.total_out() as usize;
        deflate.compress(part, &mut gzip[written..], flush).unwrap();
        gzip.truncate(deflate.total_out() as usize);
    }
    gzip
}

fn deflated(config: DeflateConfig, text: &[u8]) -> Vec<u8> {
    flushed(config, [(text, DeflateFlush::NoFlush)])
}

/// Rows that copy much from those before them, near and far, with a word now and then that has a long code.
pub fn rows(seed: u64, bytes: usize) -> Vec<u8> {
    let mut roll = dice(seed);
    let words = ["DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN", "0000000000000000000000"];
    let mut text = b"id,price,how,note\n".to_vec();
    while text.len() < bytes {
        let rare = char::from_u32(0xc0 + roll(64) as u32).unwrap().to_string();
        let note = if roll(300) == 0 { rare.repeat(1 + roll(400) as usize) } else { "n".into() };
        let row = format!("{},{}.{:02},{},{note}\n", text.len(), roll(9000), roll(100), words[roll(5) as usize]);
        text.extend(row.as_bytes());
    }
    text
}

pub fn noise(seed: u64, bytes: usize) -> Vec<u8> {
    let mut roll = dice(seed);
    (0..bytes).map(|_| roll(256) as u8).collect()
}

#[test]
fn every_level_and_strategy_gives_its_text() {
    let cases = (0..=9).flat_map(|level| STRATEGIES.map(|strategy| (level, strategy)));
    for (level, strategy) in cases.step_by(if is_sanitized() { 6 } else { 1 }) {
        let text = rows(level as u64, 60_000);
        // Less memory makes shorter blocks.
        let by_kernels = inflates_to(&deflated(config(level, strategy, 4 + level % 5), &text), &text);
        assert_eq!(by_kernels, 1.0, "level {level}, {strategy:?}");
    }
}

#[test]
fn markers_live_through_many_windows() {
    // Each length makes the scan of the windows take other rounds.
    for stretches in [2, 3, 4, 7, 13] {
        let text = rows(stretches as u64, (stretches << 17) - 1000);
        assert_eq!(inflates_to(&deflated(config(6, Strategy::Default, 8), &text), &text), 1.0);
    }
}

#[test]
fn matches_reach_from_one_byte_to_a_whole_window() {
    for period in [1, 2, 3, 15, 16, 17, 31, 33, 257, 2047, 2049, 32_000, 32_500] {
        let text: Vec<u8> = noise(period as u64, period).into_iter().cycle().take(140_000).collect();
        assert_eq!(inflates_to(&deflated(config(9, Strategy::Default, 8), &text), &text), 1.0);
    }
}

#[test]
fn stored_fixed_and_empty_blocks_mix_with_others() {
    let flushes = [DeflateFlush::SyncFlush, DeflateFlush::FullFlush, DeflateFlush::PartialFlush, DeflateFlush::Block];
    for seed in 0..8 {
        let mut roll = dice(seed);
        let mut part = |index: u64| {
            let length = 1 + (roll(40_000) >> roll(14)) as usize;
            let text = if roll(4) == 0 { noise(index, length) } else { rows(index, length) };
            (text, flushes[roll(4) as usize])
        };
        let parts: Vec<_> = (0..40).map(&mut part).collect();
        let gzip = flushed(config(6, Strategy::Default, 8), parts.iter().map(|(text, flush)| (&text[..], *flush)));
        inflates_to(&gzip, &parts.into_iter().flat_map(|(text, _)| text).collect::<Vec<_>>());
    }
}

#[test]
fn the_cpu_takes_what_does_not_suit_the_kernels_and_hands_back() {
    let text = rows(1, 400_000);
    let (first, rest) = text.split_at(100_000);
    let (lines, last) = rest.split_at(20_000);
    // A flush after every line makes a long run of tiny fixed blocks.
    let lines = lines.split_inclusive(|&byte| byte == b'\n');
    let parts = [first].into_iter().chain(lines).chain(last.chunks(10_000)).map(|part| (part, DeflateFlush::SyncFlush));
    let by_kernels = inflates_to(&flushed(config(6, Strategy::Default, 8), parts), &text);
    assert!(0.3 < by_kernels && by_kernels < 0.9, "{by_kernels}");
}

#[test]
fn members_may_end_anywhere() {
    let named = |text: &[u8]| {
        let builder = flate2::GzBuilder::new().filename("a.csv").comment("nightly").extra(*b"xy\x01\0z");
        let mut encoder = builder.write(Vec::new(), flate2::Compression::default());
        std::io::Write::write_all(&mut encoder, text).unwrap();
        encoder.finish().unwrap()
    };
    for seed in 0..6 {
        let mut roll = dice(seed);
        let text = rows(seed, 300_000);
        let mut rest = &text[..];
        let mut members = Vec::new();
        while !rest.is_empty() {
            let part = rest.split_off(..rest.len().min((roll(60_000) >> roll(16)) as usize)).unwrap();
            members.extend([gzip, stored_gzip, bgzf_block, named][roll(4) as usize](part));
            members.extend(vec![0; (roll(3) * roll(3)) as usize]);
        }
        members.extend(bgzf_block(b""));
        members.extend(vec![0; 100_000 * (seed as usize % 2)]);
        assert_eq!(inflates_to(&members, &text), 1.0);
    }
}

#[test]
fn blocks_headers_and_padding_may_cross_from_one_section_to_the_next() {
    let text = rows(9, 2_400_000);
    let named = |text: &[u8]| {
        let builder = flate2::GzBuilder::new().filename("n".repeat(65_000)).comment("c".repeat(65_000));
        let mut encoder = builder.extra(vec![1; 65_000]).write(Vec::new(), flate2::Compression::default());
        std::io::Write::write_all(&mut encoder, text).unwrap();
        encoder.finish().unwrap()
    };
    let mut members = Vec::new();
    for (part, padding) in text.chunks(500_000).zip([0, 700_000, 1, 260_000, 900_000]) {
        members.extend(named(part));
        members.extend(vec![0; padding]);
    }
    assert!(inflates_to(&members, &text) > 0.5);
    members.push(7);
    assert!(!agrees_with_zlib(&members));
}

#[test]
fn what_only_looks_like_a_block_is_not_taken_for_one() {
    for length in [300, 20_000] {
        let lookalike = deflated(config(6, Strategy::Default, 3), &rows(1, length));
        let hidden = [lookalike.repeat(12), noise(2, 5_000)].concat();
        let (before, after) = (rows(3, 80_000), rows(4, 80_000));
        inflates_to(&stored_gzip(&hidden), &hidden);
        // Deflate finds nothing to gain here, and stores it between dynamic blocks.
        let text = [&before[..], &hidden, &after].concat();
        let parts = [&before, &hidden, &after].map(|part| (&part[..], DeflateFlush::SyncFlush));
        inflates_to(&flushed(config(6, Strategy::Rle, 8), parts), &text);
    }
}

#[test]
fn a_thousandfold_stream_keeps_to_a_small_budget() {
    let csv = format!("n,v\n{}", format!("1,{}\n", "x".repeat(40_000)).repeat(300));
    let bytes = deflated(config(9, Strategy::Default, 8), csv.as_bytes());
    assert!(bytes.len() * 500 < csv.len());
    let folder = Folder::with(&[("in.csv.gz", &bytes)]);
    for setup in [0, 3].map(|setup| setups(0)[setup]) {
        let run = folder.run(setup, &["validate", "@in.csv.gz", "--gpu-memory=8MiB"]);
        assert_eq!((run.status, run.stdout.trim()), (0, "valid: 300 records"), "{run:?}");
    }
}

/// Damage must fail as it does in zlib, and a change that zlib passes must give the same text.
#[track_caller]
fn agrees_with_zlib(gzip: &[u8]) -> bool {
    let expected = inflate(Decoder::Library, gzip).result;
    for decoder in &decoders(gzip)[1..3] {
        let result = inflate(*decoder, gzip).result;
        assert_eq!(result.as_ref().err(), expected.as_ref().err(), "{decoder:?}");
        assert!(result == expected, "{decoder:?} differs");
    }
    expected.is_ok()
}

fn three_members(seed: u64) -> Vec<u8> {
    let member = |level, strategy, bytes| deflated(config(level, strategy, 3), &rows(seed, bytes));
    [member(6, Strategy::Default, 6000), member(0, Strategy::Default, 60), member(6, Strategy::Fixed, 600)].concat()
}

#[test]
fn flipped_bits_fail_as_they_do_in_zlib() {
    let mut roll = dice(5);
    let (mut failures, tries) = (0, if is_sanitized() { 30 } else { 300 });
    for seed in 0..tries {
        let mut gzip = three_members(seed);
        // Half are in the first block's header, or in the last trailer.
        let at = match seed % 4 {
            0 => roll(70) as usize,
            1 => gzip.len() - 1 - roll(12) as usize,
            _ => roll(gzip.len() as u64) as usize,
        };
        gzip[at] ^= 1 << roll(8);
        failures += u32::from(!agrees_with_zlib(&gzip));
    }
    assert!(u64::from(failures) * 10 > tries * 9, "{failures}");
}

#[test]
fn a_stream_that_is_cut_anywhere_fails() {
    let gzip = deflated(config(6, Strategy::Default, 2), &rows(1, 3000));
    for length in (1..gzip.len()).filter(|length| length % 7 == 0 || *length < 80 || gzip.len() - length < 20) {
        assert!(!agrees_with_zlib(&gzip[..length]), "{length}");
    }
}

#[test]
fn a_match_cannot_reach_before_its_member() {
    let text = rows(1, 20_000);
    let mut deflate = Deflate::new(6, false, 15);
    deflate.set_dictionary(&text).unwrap();
    let mut blocks = vec![0; text.len()];
    deflate.compress(&text, &mut blocks, DeflateFlush::Finish).unwrap();
    blocks.truncate(deflate.total_out() as usize);
    // The checksum is that of the text that a careless decoder would give.
    let first = gzip(&text);
    let second = [&first[..10], &blocks, &first[first.len() - 8..]].concat();
    assert!(!agrees_with_zlib(&[&first[..], &second].concat()));
    assert!(!agrees_with_zlib(&second));
}

/// Rows that are long, so that the emulator is quick, and that do not compress to nothing.
fn long_rows(seed: u64, count: usize) -> Vec<String> {
    let mut roll = dice(seed);
    let mut words = || (0..100).map(|_| format!("w{}", roll(500))).collect::<Vec<_>>().join(" ");
    (0..count).map(|row| format!("{row},{}\n", words())).collect()
}

#[test]
fn errors_keep_their_places_and_their_rejects() {
    let mut lines = long_rows(1, 2000);
    for line in [0, 700, 701, 1999] {
        lines[line].insert_str(0, "extra,");
    }
    let csv = format!("\u{feff}n,v\n{}\n(2000 rows)\n", lines.concat());
    let validated = |bytes: &[u8]| {
        let folder = Folder::with(&[("in.csv", bytes)]);
        let arguments = ["validate", "@in.csv", "--rejects=@bad.csv", "--report=@report.json"];
        let read = |name: &str| std::fs::read_to_string(folder.path(name)).unwrap();
        let (run, files) = folder.agreed(&arguments, |_| (read("bad.csv"), read("report.json")));
        (run.status, run.stdout, files.0, files.1.replace(folder.path("").to_str().unwrap(), ""))
    };
    let plain = validated(csv.as_bytes());
    assert_eq!(plain.2, format!("\u{feff}n,v\n{}", [0, 700, 701, 1999].map(|line| &lines[line][..]).concat()));
    assert_eq!(validated(&gzip(csv.as_bytes())), plain);
    assert_eq!(validated(&zip(&[("in.csv", csv.as_bytes())])), plain);
}

fn deliveries() -> Vec<(String, Vec<u8>)> {
    let file = |day: u64| gzip(format!("n,v\n{}", long_rows(day, 1 + day as usize * 9).concat()).as_bytes());
    (0..12).map(|day| (format!("in/{day:02}.csv.gz"), file(day))).collect()
}

fn folder_of(files: &[(String, Vec<u8>)]) -> Folder {
    Folder::with(&files.iter().map(|(name, bytes)| (&name[..], &bytes[..])).collect::<Vec<_>>())
}

#[test]
fn many_files_share_the_kernels_which_say_how_much_they_did() {
    let folder = folder_of(&deliveries());
    let expected: Vec<_> = (0..12).flat_map(|day| long_rows(day, 1 + day as usize * 9)).collect();
    for setup in [3, 4].map(|setup| setups(200_000)[setup]) {
        let run = folder.run(setup, &["import", "@in", "-o", "@out.arrow", "-v"]);
        let rows = cells(&read(&folder.path("out.arrow")));
        assert_eq!(rows.iter().map(|row| row.join(",") + "\n").collect::<Vec<_>>(), expected);
        let (_, told) = run.stderr.split_once("inflated on the GPU: ").unwrap();
        assert_eq!(
            told.lines().next().unwrap().replace(',', ""),
            format!("{} bytes", expected.concat().len() + 12 * "n,v\n".len())
        );
        assert!(!run.stderr.contains("inflated on the CPU"), "{}", run.stderr);
    }
}

#[test]
fn damage_names_its_file_even_when_skipping() {
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.truncate(bytes.len() - 20),
        |bytes| *bytes.iter_mut().nth_back(6).unwrap() ^= 1,
        |bytes| *bytes.last_mut().unwrap() ^= 1,
    ];
    for damage in damages {
        // The file is longer than the start that is read to detect it.
        let mut files = deliveries();
        files[5].1 = gzip(format!("n,v\n{}", long_rows(0, 20).concat().repeat(300)).as_bytes());
        damage(&mut files[5].1);
        let folder = folder_of(&files);
        for setup in [0, 1, 3].map(|setup| setups(20_000)[setup]) {
            let run = folder.run(setup, &["import", "@in", "-o", "@out.arrow", "--on-error=skip"]);
            assert!(run.status == 1 && run.stderr.contains("in/05.csv.gz is cut short or damaged"), "{run:?}");
            assert_eq!(folder.names(), ["in"]);
        }
    }
}

#[test]
fn when_the_kernels_fail_auto_inflates_on_the_cpu() {
    let folder = folder_of(&deliveries());
    let run = folder.run_on(Gpu::FailingToInflate, &["validate", "@in", "--engine=gpu"]);
    assert!(run.status == 3 && run.stderr.contains("failed while launching"), "{run:?}");
    let run = folder.run_on(Gpu::FailingToInflate, &["validate", "@in"]);
    assert!(run.status == 0 && run.stderr.contains("so the CPU does the work"), "{run:?}");
}

#[test]
fn a_member_may_be_longer_than_its_trailer_can_say() {
    let row = format!("1,{}\n", "x".repeat((1 << 16) - 3));
    let part = row.repeat(64);
    let repeats = (1 << 32) / part.len() + 1;
    // After a full flush, blocks can be repeated as they are.
    let once = flushed(config(6, Strategy::Default, 8), [(part.as_bytes(), DeflateFlush::FullFlush)]);
    let (blocks, last_block) = once[10..once.len() - 8].split_at(once.len() - 20);
    let mut of_part = flate2::Crc::new();
    of_part.update(part.as_bytes());
    let mut crc = flate2::Crc::new();
    (0..repeats).for_each(|_| crc.combine(&of_part));
    let trailer = [crc.sum(), (repeats * part.len()) as u32].map(u32::to_le_bytes).concat();
    let folder = Folder::with(&[("in.csv.gz", &[&once[..10], &blocks.repeat(repeats), last_block, &trailer].concat())]);
    // The emulator would take an hour.
    let engines = if on_hardware() && !is_sanitized() { &["cpu", "gpu"][..] } else { &["cpu"] };
    for engine in engines {
        let flags = ["--no-header", "--chunk-size=256KiB", "--threads=2", "--engine", engine];
        let run = folder.run_on(Gpu::Hardware, &[&["validate", "@in.csv.gz"], &flags[..]].concat());
        assert_eq!((run.status, run.stdout.trim()), (0, "valid: 65,600 records"), "{run:?}");
    }
}
