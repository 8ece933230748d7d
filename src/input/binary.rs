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
    let controls = start.iter().filter(|byte| matches!(byte, 0 | 2..=8 | 14..=25)).count();
    let (format, hint) = match FORMATS.iter().find(|(magic, ..)| start.starts_with(magic)) {
        Some(&(_, format, hint)) => (format, hint),
        None if controls > 8 && controls * 20 > start.len() => ("a binary file", NOT_TEXT),
        None => return Ok(()),
    };
    Err(error::data(format!("{name} is {format}, not CSV"), hint))
}
