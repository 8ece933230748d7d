//! Makes compressed files and archives for other tests.

use std::io::{Cursor, Read, Write};

fn read_all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

pub fn gzip(text: &[u8]) -> Vec<u8> {
    read_all(flate2::read::GzEncoder::new(text, flate2::Compression::fast()))
}

/// Its text stands in it as it is.
pub fn stored_gzip(text: &[u8]) -> Vec<u8> {
    read_all(flate2::read::GzEncoder::new(text, flate2::Compression::none()))
}

pub fn zstd(text: &[u8]) -> Vec<u8> {
    zstd::encode_all(text, 1).unwrap()
}

pub fn bzip2(text: &[u8]) -> Vec<u8> {
    read_all(bzip2::read::BzEncoder::new(text, bzip2::Compression::fast()))
}

pub fn xz(text: &[u8]) -> Vec<u8> {
    read_all(liblzma::read::XzEncoder::new(text, 0))
}

pub fn lzma(text: &[u8]) -> Vec<u8> {
    let options = liblzma::stream::LzmaOptions::new_preset(0).unwrap();
    read_all(liblzma::read::XzEncoder::new_stream(text, liblzma::stream::Stream::new_lzma_encoder(&options).unwrap()))
}

/// An empty one ends a file.
pub fn bgzf_block(text: &[u8]) -> Vec<u8> {
    let mut block = read_all(flate2::GzBuilder::new().extra(*b"BC\x02\0\0\0").read(text, flate2::Compression::fast()));
    let size = (block.len() - 1) as u16;
    block[16..18].copy_from_slice(&size.to_le_bytes());
    block
}

/// A name that ends in a slash is a folder.
pub fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (index, (name, bytes)) in members.iter().enumerate() {
        let method = if index % 2 == 0 { zip::CompressionMethod::Stored } else { zip::CompressionMethod::Deflated };
        zip.start_file(*name, zip::write::SimpleFileOptions::default().compression_method(method)).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn tar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_entry_type(if name.ends_with('/') { tar::EntryType::Directory } else { tar::EntryType::Regular });
        tar.append_data(&mut header, name, *bytes).unwrap();
    }
    tar.into_inner().unwrap()
}

/// Replaces every occurrence.
pub fn replaced(bytes: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for at in memchr::memmem::find_iter(&bytes.clone(), from) {
        bytes[at..at + from.len()].copy_from_slice(to);
    }
    bytes
}
