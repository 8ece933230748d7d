//! Zip archives.

use super::Input;
use super::archive::Member;
use super::codec::{Codec, Decompressor, damaged};
use super::deflate::{Damage, Framing};
use super::stream::{Producer, Stream};
use crate::display::quoted;
use crate::error;
use anyhow::Result;
use bytes::Bytes;
use rawzip::{CompressionMethod, ZipArchive, ZipFileHeaderRecord, ZipSliceArchive};

const END_OF_DIRECTORY: &[u8] = b"PK\x05\x06";

pub fn is_zip(start: &[u8]) -> bool {
    start.starts_with(b"PK\x03\x04") || start.starts_with(END_OF_DIRECTORY)
}

/// What the archive's directory says of a member.
#[derive(Clone, Copy)]
pub struct Entry {
    codec: Option<Codec>,
    crc: u32,
    /// Once it is unzipped.
    pub length: usize,
}

impl Entry {
    pub fn deflate_framing(self) -> Option<Framing> {
        (self.codec == Some(Codec::Deflate)).then_some(Framing::Zip { crc: self.crc, length: self.length })
    }

    pub fn unzip(self, stored: Stream, name: String) -> Stream {
        let bytes = match self.codec {
            Some(codec) => Stream::new(Decompressor::new(stored, codec, name.clone())),
            None => stored,
        };
        Stream::new(Checked { bytes, entry: self, crc: flate2::Crc::new(), length: 0, name })
    }
}

/// The archive's files, in the order of its directory. Two may have one name.
pub fn members(archive: &Input, bytes: &[u8]) -> Result<Vec<Member>> {
    let damaged = |cause| damaged(&archive.name(), "zip", cause);
    let zip = ZipArchive::from_slice(bytes).map_err(damaged)?;
    let mut members = Vec::new();
    let mut start = zip.directory_offset();
    for header in zip.entries() {
        let header = header.map_err(damaged)?;
        start = start.min(header.local_header_offset());
        // Old Windows programs put backslashes between folders.
        let path = String::from_utf8_lossy(header.file_path().as_bytes()).replace('\\', "/");
        if !path.ends_with('/') {
            members.push(Member { input: member(archive, &zip, &header, &path), path });
        }
    }
    if memchr::memmem::find(&bytes[..bytes.len().min(start as usize)], END_OF_DIRECTORY).is_some() {
        return Err(error::data(
            format!("{} is several zip archives joined together", archive.name()),
            "name each one as an input",
        ));
    }
    Ok(members)
}

fn member(archive: &Input, zip: &ZipSliceArchive<&[u8]>, header: &ZipFileHeaderRecord, path: &str) -> Result<Input> {
    let refusal = |reason: String| {
        error::data(
            format!("cannot unzip {} from {}: {reason}", quoted(path), archive.name()),
            "unpack the archive, and import its files",
        )
    };
    if header.flags().is_encrypted() {
        return Err(refusal("it is encrypted".into()));
    }
    if header.mode().is_symlink() {
        return Err(refusal("it is a link".into()));
    }
    let codec = match header.compression_method() {
        CompressionMethod::STORE => None,
        CompressionMethod::DEFLATE => Some(Codec::Deflate),
        CompressionMethod::DEFLATE64 => Some(Codec::Deflate64),
        CompressionMethod::BZIP2 => Some(Codec::Bzip2),
        CompressionMethod::ZSTD => Some(Codec::Zstd),
        CompressionMethod::XZ => Some(Codec::Xz),
        other => return Err(refusal(format!("its compression is {other}"))),
    };
    let data = zip.get_entry(header.wayfinder()).map_err(|cause| damaged(&archive.name(), "zip", cause))?;
    let (start, end) = data.compressed_data_range();
    let entry = Entry { codec, crc: header.crc32(), length: header.uncompressed_size_hint() as usize };
    Ok(Input { zipped: Some(entry), ..archive.member(path, archive.store.clone(), start as usize..end as usize) })
}

/// Fails if a member's bytes are not those that the directory describes.
struct Checked {
    bytes: Stream,
    entry: Entry,
    crc: flate2::Crc,
    length: usize,
    name: String,
}

impl Producer for Checked {
    fn produce(&mut self, wanted: usize) -> Result<Bytes> {
        let piece = self.bytes.next(wanted)?;
        self.crc.update(&piece);
        self.length += piece.len();
        let is_as_described = self.length == self.entry.length && self.crc.sum() == self.entry.crc;
        if self.length > self.entry.length || (piece.is_empty() && !is_as_described) {
            return Err(damaged(&self.name, "zip", Damage::NotAsListed));
        }
        Ok(piece)
    }
}
