//! Which encoding a text has, and its UTF-8 form.

use super::spool::{Content, Spool};
use encoding_rs::{DecoderResult, Encoding, UTF_16BE, UTF_16LE};
use rayon::prelude::*;
use std::io::{self, Write};

const BLOCK_BYTES: usize = 1 << 20;

/// The encoding that the first bytes prove: by a byte order mark, or by UTF-16's zero bytes.
pub fn evident(bytes: &[u8]) -> Option<&'static Encoding> {
    let units = bytes[..bytes.len().min(4096)].as_chunks::<2>().0;
    let ascii_units = |low: usize| {
        units
            .iter()
            .filter(|unit| unit[1 - low] == 0 && matches!(unit[low], b'\t' | b'\n' | b'\r' | b' '..=b'~'))
            .count()
    };
    let is_utf16 = |low: usize| {
        !units.contains(&[0, 0]) && ascii_units(low) >= 2.max(units.len() / 8).max(4 * ascii_units(1 - low))
    };
    Encoding::for_bom(bytes)
        .map(|(encoding, _)| encoding)
        .or(is_utf16(0).then_some(UTF_16LE))
        .or(is_utf16(1).then_some(UTF_16BE))
}

/// The likeliest legacy encoding, unless most of the bytes beyond ASCII are valid UTF-8.
pub fn legacy(bytes: &[u8]) -> Option<&'static Encoding> {
    let beyond_ascii = |text: &[u8]| text.iter().filter(|byte| !byte.is_ascii()).count() as i64;
    let balance = |block: &[u8]| match simdutf8::basic::from_utf8(block) {
        Ok(_) => beyond_ascii(block),
        Err(_) => {
            block.utf8_chunks().map(|chunk| beyond_ascii(chunk.valid().as_bytes()) - chunk.invalid().len() as i64).sum()
        }
    };
    if bytes.par_chunks(BLOCK_BYTES).map(balance).sum::<i64>() > 0 {
        return None;
    }
    let mut detector = chardetng::EncodingDetector::new();
    let mut fed = 0;
    for line in bytes.split_inclusive(|&byte| byte == b'\n' || byte == b'\r').filter(|line| !line.is_ascii()) {
        detector.feed(line, false);
        fed += line.len();
        if fed > BLOCK_BYTES {
            break;
        }
    }
    Some(detector.guess(None, false))
}

/// What cannot be decoded becomes a byte that UTF-8 forbids, so the engines report it in its place.
pub fn to_utf8(mut bytes: &[u8], encoding: &'static Encoding) -> io::Result<Content> {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let (mut spool, mut buffer) = (Spool::new(&|_| ()), vec![0; BLOCK_BYTES]);
    loop {
        let (result, read, written) = decoder.decode_to_utf8_without_replacement(bytes, &mut buffer, true);
        spool.write_all(&buffer[..written])?;
        bytes = &bytes[read..];
        match result {
            DecoderResult::InputEmpty => return spool.finish(),
            DecoderResult::Malformed(..) => spool.write_all(&[0xff])?,
            DecoderResult::OutputFull => {}
        }
    }
}

/// The length of the text up to and including its `count`th CR or LF.
pub fn after_line_ends(bytes: &[u8], encoding: &'static Encoding, count: usize) -> usize {
    let (width, low) = if encoding == UTF_16BE { (2, 1) } else { (1 + usize::from(encoding == UTF_16LE), 0) };
    let is_line_end = |unit: &[u8]| matches!(unit[low], b'\r' | b'\n') && (width == 1 || unit[1 - low] == 0);
    let ends = bytes.chunks_exact(width).zip(1..).filter(|(unit, _)| is_line_end(unit));
    ends.take(count).last().map_or(0, |(_, units)| units * width)
}
