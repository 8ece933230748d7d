//! Which encoding a text has.

use super::PIECE_BYTES;
use super::binary::{is_utf8, without_end_padding};
use super::stream::Stream;
use crate::charset::Encoding;
use anyhow::Result;
use rayon::prelude::*;

/// So much text beyond ASCII decides among the legacy encodings.
const EVIDENCE_BYTES: usize = 1 << 20;
/// It starts as the mark of UTF-16 does.
const UTF_32LE_MARK: &[u8] = b"\xff\xfe\0\0";

/// The encoding that a byte order mark names.
pub fn marked_encoding(bytes: &[u8]) -> Option<Encoding> {
    let (encoding, _) = encoding_rs::Encoding::for_bom(bytes).filter(|_| !bytes.starts_with(UTF_32LE_MARK))?;
    Some(Encoding::Whatwg(encoding))
}

/// The encoding that the first bytes prove: by a byte order mark, or by UTF-16's zero bytes.
pub fn evident_encoding(bytes: &[u8]) -> Option<Encoding> {
    if let Some(encoding) = marked_encoding(bytes) {
        return Some(encoding);
    }
    if !bytes.contains(&0) || bytes.starts_with(UTF_32LE_MARK) {
        return None;
    }
    // The last character's high byte is no padding.
    let length = bytes.len().min(without_end_padding(bytes).len().next_multiple_of(2));
    let bytes = &bytes[..length];
    let units = bytes.as_chunks::<2>().0;
    let is_plain = |byte: u8| matches!(byte, b'\t' | b'\n' | b'\r' | b' '..=b'~');
    let ascii_units = |low: usize| units.iter().filter(|unit| unit[1 - low] == 0 && is_plain(unit[low])).count();
    // Bytes that also read as plain UTF-8, with NULs in its fields, are UTF-16 only if nearly all of that is ASCII.
    let may_be_utf8 = is_utf8(bytes) && bytes.iter().all(|&byte| byte == 0 || is_plain(byte) || !byte.is_ascii());
    let least = if may_be_utf8 { (9 * units.len()).div_ceil(10) } else { units.len() / 8 };
    let is_utf16 =
        |low: usize| !units.contains(&[0, 0]) && ascii_units(low) >= least.max(2).max(4 * ascii_units(1 - low));
    if is_utf16(0) { Some(Encoding::UTF_16LE) } else { is_utf16(1).then_some(Encoding::UTF_16BE) }
}

/// The likeliest legacy encoding, unless most of the bytes beyond ASCII are valid UTF-8. Reads the stream to its end.
pub fn legacy_encoding(mut bytes: Stream) -> Result<Option<Encoding>> {
    let mut detector = chardetng::EncodingDetector::new();
    let mut fed = 0;
    let mut balance = 0;
    loop {
        let lines = next_lines(&mut bytes)?;
        if lines.is_empty() {
            return Ok((balance <= 0).then(|| Encoding::Whatwg(detector.guess(None, false))));
        }
        balance += if lines.len() > 4 * PIECE_BYTES {
            lines.par_chunks(PIECE_BYTES).map(utf8_balance).sum()
        } else {
            utf8_balance(&lines)
        };
        let mut telling = lines.split_inclusive(|&byte| byte == b'\n' || byte == b'\r').filter(|line| !line.is_ascii());
        while fed <= EVIDENCE_BYTES
            && let Some(line) = telling.next()
        {
            detector.feed(line, false);
            fed += line.len();
        }
    }
}

/// Whole lines where it can, so that no character is cut in two.
fn next_lines(bytes: &mut Stream) -> Result<bytes::Bytes> {
    let front = bytes.peek(PIECE_BYTES)?;
    let length = memchr::memrchr2(b'\r', b'\n', front).map_or(front.len(), |end| end + 1);
    bytes.next(length)
}

/// The bytes beyond ASCII that are valid UTF-8, less those that are not.
fn utf8_balance(text: &[u8]) -> i64 {
    let beyond_ascii = |text: &[u8]| text.iter().filter(|byte| !byte.is_ascii()).count() as i64;
    if simdutf8::basic::from_utf8(text).is_ok() {
        return beyond_ascii(text);
    }
    text.utf8_chunks().map(|chunk| beyond_ascii(chunk.valid().as_bytes()) - chunk.invalid().len() as i64).sum()
}
