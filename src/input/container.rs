//! Compressed and binary files, known by their content.

use super::spool::{Content, Spool, Watch};
use crate::display::{listed, quoted};
use crate::error;
use anyhow::Result;
use std::io::{Cursor, Read, Write};

const WORKBOOK_HINT: &str = "save the sheet as CSV, and import that";
const BINARY_FORMATS: [(&[u8], &str); 8] = [
    (b"PAR1\x15", "a Parquet file"),
    (b"ARROW1\0", "an Arrow file"),
    (b"\xff\xff\xff\xff", "an Arrow stream"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (b"%PDF-", "a PDF document"),
    (b"SQLite format 3\0", "an SQLite database"),
    (b"7z\xbc\xaf\x27\x1c", "a 7-Zip archive"),
    (b"\x04\x22\x4d\x18", "an LZ4 file"),
];

/// Decompresses what is compressed.
pub fn unpack(content: Content, name: &str, watch: Watch) -> Result<Content> {
    let bytes = &content[..];
    match bytes {
        [0x1f, 0x8b, ..] => drain(flate2::bufread::MultiGzDecoder::new(bytes), "gzip", name, watch),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            let mut decoder = zstd::Decoder::with_buffer(bytes)?;
            decoder.window_log_max(31)?;
            drain(decoder, "zstd", name, watch)
        }
        [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, ..] | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, ..] => {
            drain(bzip2::bufread::MultiBzDecoder::new(bytes), "bzip2", name, watch)
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
            drain(liblzma::bufread::XzDecoder::new_multi_decoder(bytes), "xz", name, watch)
        }
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => unzip(bytes, name, watch),
        _ => Ok(content),
    }
}

fn damaged(name: &str, format: &str, cause: impl std::fmt::Display) -> anyhow::Error {
    error::data(format!("{name} is cut short or damaged ({format}: {cause})"), "fetch or make the file again")
}

fn drain(mut decoder: impl Read, format: &str, name: &str, watch: Watch) -> Result<Content> {
    let (mut spool, mut buffer) = (Spool::new(watch), vec![0; 1 << 20]);
    loop {
        match decoder.read(&mut buffer).map_err(|cause| damaged(name, format, cause))? {
            0 => return Ok(spool.finish()?),
            length => spool.write_all(&buffer[..length])?,
        }
    }
}

fn unzip(bytes: &[u8], name: &str, watch: Watch) -> Result<Content> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|cause| damaged(name, "zip", cause))?;
    let files: Vec<String> = archive
        .file_names()
        .filter(|file| !file.ends_with('/') && !file.starts_with("__MACOSX/"))
        .map(String::from)
        .collect();
    if files.iter().any(|file| file == "[Content_Types].xml" || file == "mimetype" || file.starts_with("xl/")) {
        return Err(error::data(format!("{name} is a workbook, not CSV"), WORKBOOK_HINT));
    }
    let unzip_hint = "pipe in the one that you want: unzip -p ARCHIVE FILE | csvgpu ...";
    let [file] = &files[..] else {
        return Err(error::data(
            format!("{name} is a zip of {} files, not one: {}", files.len(), listed(files.iter().map(quoted), 5)),
            unzip_hint,
        ));
    };
    let decoder =
        archive.by_name(file).map_err(|cause| error::data(format!("cannot unzip {name}: {cause}"), unzip_hint))?;
    drain(decoder, "zip", name, watch)
}

pub fn refuse_binary(bytes: &[u8], name: &str) -> Result<()> {
    let head = &bytes[..bytes.len().min(4096)];
    let controls = head.iter().filter(|byte| matches!(byte, 0 | 2..=8 | 14..=25)).count();
    let format = match BINARY_FORMATS.iter().find(|(magic, _)| bytes.starts_with(magic)) {
        Some((_, format)) => format,
        None if head.get(257..262) == Some(b"ustar") && controls > 0 => "a tar archive",
        None if controls > 8 && controls * 20 > head.len() => "a binary file",
        None => return Ok(()),
    };
    let hint = if format.contains("workbook") {
        WORKBOOK_HINT
    } else {
        "csvgpu reads text; if this is text, name its encoding with --encoding"
    };
    Err(error::data(format!("{name} is {format}, not CSV"), hint))
}
