//! Files that are not text, and what to call them.

use crate::error;
use anyhow::Result;

const UNPACK: &str = "unpack it, and import what it holds";
const NOT_TEXT: &str = "csvgpu reads text; if this is text, name its encoding with --encoding";
pub const WORKBOOK_HINT: &str = "save the sheet as CSV, and import that";

/// Each format's first bytes, its name, and the remedy.
const FORMATS: [(&[u8], &str, &str); 13] = [
    (b"PAR1\x15", "a Parquet file", NOT_TEXT),
    (b"ARROW1\0", "an Arrow file", NOT_TEXT),
    (b"\xff\xff\xff\xff", "an Arrow stream", NOT_TEXT),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook", WORKBOOK_HINT),
    (b"%PDF-", "a PDF document", NOT_TEXT),
    (b"SQLite format 3\0", "an SQLite database", NOT_TEXT),
    (b"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", UNPACK),
    (b"Rar!\x1a\x07", "a RAR archive", UNPACK),
    (b"\x04\x22\x4d\x18", "an LZ4 file", UNPACK),
    (b"LZIP\x01", "an lzip file", UNPACK),
    (b"\x89LZO\0", "an LZO file", UNPACK),
    (b"\x1f\x9d", "a file made by compress", UNPACK),
    (b"\xff\x06\0\0sNaPpY", "a Snappy file", UNPACK),
];

/// `start` is the start of an input, after decompression.
pub fn refuse_binary(start: &[u8], name: &str) -> Result<()> {
    let (format, hint) = match FORMATS.iter().find(|(magic, ..)| start.starts_with(magic)) {
        Some(&(_, format, hint)) => (format, hint),
        None if is_utf32(start) => ("UTF-32 text", "convert it to UTF-8, as with iconv -f UTF-32 -t UTF-8"),
        None if is_binary(start) => ("a binary file", NOT_TEXT),
        None => return Ok(()),
    };
    Err(error::data(format!("{name} is {format}, not CSV"), hint))
}

/// Whether the start of an input, which may stop part way through a character, is UTF-8.
pub fn is_utf8(start: &[u8]) -> bool {
    str::from_utf8(start).err().is_none_or(|error| error.error_len().is_none())
}

pub fn without_end_padding(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

/// With no byte order mark, its ASCII would pass for UTF-8 with three NULs to each character.
fn is_utf32(start: &[u8]) -> bool {
    let units = start.as_chunks::<4>().0;
    let is_mostly_ascii = |value_of: fn([u8; 4]) -> u32| {
        let values = || units.iter().map(|&unit| value_of(unit));
        values().all(|value| value != 0 && char::from_u32(value).is_some())
            && 2 * values().filter(|&value| value < 0x80).count() > units.len()
    };
    units.len() >= 3 && (is_mostly_ascii(u32::from_le_bytes) || is_mostly_ascii(u32::from_be_bytes))
}

/// Binary data has many control bytes. Text may have NULs, and one other control byte that ends its records.
fn is_binary(start: &[u8]) -> bool {
    let is_control = |byte: &&u8| matches!(byte, 2..=8 | 14..=25);
    let controls = || start.iter().filter(is_control);
    let first = controls().next();
    if is_utf8(start) && controls().all(|byte| Some(byte) == first) {
        return false;
    }
    // NULs that pad a line's start or the text's end have no say.
    let lines = without_end_padding(start).split(|&byte| byte == b'\n');
    let nuls = lines.flat_map(|line| line.iter().skip_while(|&&byte| byte == 0)).filter(|&&byte| byte == 0).count();
    let count = controls().count() + nuls;
    count > 8 && count * 20 > start.iter().filter(|&&byte| byte != 0).count() + nuls
}
