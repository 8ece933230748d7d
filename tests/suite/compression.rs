//! What the kernels compress, against libzstd and `snap`.

use crate::harness::*;
use csvgpu::testing::{Gpu, compress};

const PIECE: usize = 32 << 10;

/// Gives the size of each zstd frame. The order in which threads run must change nothing.
#[track_caller]
fn round_trip(raws: &[Vec<u8>]) -> Vec<usize> {
    let raws: Vec<&[u8]> = raws.iter().map(Vec::as_slice).collect();
    let gpus = if on_hardware() { [Gpu::Hardware; 2] } else { [Gpu::Emulated, Gpu::EmulatedBackwards] };
    let [frames, again] = gpus.map(|gpu| compress(gpu, "zstd", &raws).unwrap());
    assert!(frames == again, "the bytes differ between runs");
    let snappy = compress(gpus[0], "snappy", &raws).unwrap();
    for (index, raw) in raws.iter().enumerate() {
        let frame = &frames[index];
        let case = format!("case {index}, of {} bytes", raw.len());
        assert_eq!(zstd::zstd_safe::find_frame_compressed_size(frame), Ok(frame.len()), "{case} is not one frame");
        assert_eq!(zstd::zstd_safe::get_frame_content_size(frame).ok(), Some(Some(raw.len() as u64)), "{case}");
        assert!(zstd::bulk::decompress(frame, raw.len()).expect(&case) == *raw, "{case} differs");
        assert!(snap::raw::Decoder::new().decompress_vec(&snappy[index]).expect(&case) == *raw, "{case} differs");
    }
    frames.iter().map(Vec::len).collect()
}

fn noise(roll: &mut impl FnMut(u64) -> u64, alphabet: u64, bytes: usize) -> Vec<u8> {
    (0..bytes).map(|_| roll(alphabet) as u8).collect()
}

/// Literals and copies, whose lengths are at most those given.
fn copies(roll: &mut impl FnMut(u64) -> u64, most_literals: u64, most_copied: u64, bytes: usize) -> Vec<u8> {
    let alphabet = [2, 20, 129, 256][roll(4) as usize];
    let mut raw = Vec::new();
    let mut back = 1;
    while raw.len() < bytes {
        let literals = roll(most_literals + 1) as usize + usize::from(raw.is_empty());
        raw.extend(noise(roll, alphabet, literals));
        if roll(3) > 0 {
            let reach = raw.len().min(2 << roll(15));
            back = 1 + roll(reach as u64) as usize;
        }
        for _ in 0..=roll(most_copied) {
            raw.push(raw[raw.len() - back]);
        }
    }
    raw.truncate(bytes);
    raw
}

#[test]
fn empty_and_tiny_pages() {
    let mut roll = dice(1);
    let lengths = (0..80).chain(250..262);
    let raws: Vec<_> =
        lengths.flat_map(|bytes| [1, 3, 256].map(|alphabet| noise(&mut roll, alphabet, bytes))).collect();
    round_trip(&raws);
    round_trip(&[Vec::new()]);
}

#[test]
fn constant_pages_shrink_to_little() {
    let raws = [PIECE - 1, PIECE, PIECE + 1, 3 * PIECE + 70].map(|bytes| vec![bytes as u8; bytes]);
    for (size, raw) in round_trip(&raws).into_iter().zip(&raws) {
        assert!(size < raw.len() / 40, "{size} bytes for {}", raw.len());
    }
}

#[test]
fn noise_grows_only_by_its_headers() {
    let raw = noise(&mut dice(2), 256, 2 * PIECE + 5);
    assert_eq!(round_trip(std::slice::from_ref(&raw)), [raw.len() + 10 + 3 * 3]);
}

#[test]
fn skewed_bytes_come_near_their_entropy() {
    let mut roll = dice(3);
    // Each byte is half as common as the one before, which asks for longer words than the format has.
    let halving = (0..PIECE).map(|_| (roll(1 << 30) | 1 << 30).trailing_zeros() as u8).collect();
    // High bytes need a table of weights that is itself coded.
    let high = (0..PIECE).map(|_| 255 - (roll(256) >> roll(6)) as u8).collect();
    let even = noise(&mut roll, 64, PIECE);
    let raws: [Vec<u8>; 3] = [halving, high, even];
    for (size, raw) in round_trip(&raws).into_iter().zip(&raws) {
        let reference = zstd::bulk::compress(raw, 1).unwrap().len();
        assert!(size * 100 < reference * 115, "{size} bytes against {reference}");
    }
}

#[test]
fn every_alphabet_has_a_code() {
    let mut roll = dice(4);
    let mut raws = Vec::new();
    for alphabet in [2, 3, 5, 64, 127, 128, 129, 130, 200, 255, 256] {
        for first in [0, 256 - alphabet] {
            // With equal counts every weight is the same, which FSE has no way to write.
            let mut even: Vec<u8> = (0..8 * alphabet).map(|at| (first + at % alphabet) as u8).collect();
            for at in 1..even.len() {
                even.swap(at, roll(at as u64 + 1) as usize);
            }
            raws.push(even);
            raws.push(
                (0..3000).map(|_| (first + roll(alphabet).min(roll(alphabet)).min(roll(alphabet))) as u8).collect(),
            );
        }
    }
    round_trip(&raws);
}

#[test]
fn matches_and_literals_of_every_length() {
    let seeds = if is_sanitized() { 2 } else { 6 };
    for seed in 0..seeds {
        let mut roll = dice(seed);
        let mut raws = Vec::new();
        for most_literals in [0, 2, 70, 20_000] {
            for most_copied in [8, 70, 3000] {
                let bytes = ((2 * PIECE as u64) >> roll(5)) + roll(1000);
                raws.push(copies(&mut roll, most_literals, most_copied, bytes as usize));
            }
        }
        round_trip(&raws);
    }
}

#[test]
fn a_large_page_of_text_is_nearly_as_small_as_libzstd_makes_it() {
    let mut roll = dice(5);
    let word = |_| {
        let letters = 2 + roll(8);
        (0..letters).map(|_| b"eeettaaoinshrdlcumwf"[roll(20) as usize]).chain([b' ']).collect()
    };
    let words: Vec<Vec<u8>> = (0..4096).map(word).collect();
    let raw: Vec<u8> = (0..170_000).flat_map(|_| &words[(roll(4096) >> roll(12)) as usize]).copied().collect();
    let reference = zstd::bulk::compress(&raw, 1).unwrap().len();
    let size = round_trip(&[raw])[0];
    assert!(size * 100 < reference * 115, "{size} bytes against {reference}");
}
