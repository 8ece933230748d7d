//! Regular files. A large one is mapped; a small one is read, which costs less.

use super::names::NamedFile;
use super::stream::{Producer, Stream};
use crate::signals::NamedOnFault;
use anyhow::{Context, Result};
use bytes::Bytes;
use memmap2::{Mmap, MmapOptions};
use rustix::buffer::spare_capacity;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// A file as it was when the run began. What is appended to it later is not read.
pub struct StoredFile {
    path: PathBuf,
    identity: (u64, u64),
    pub length: usize,
    /// The whole file, once it has been mapped, if the mapping is to be kept.
    mapping: Option<OnceLock<Bytes>>,
    /// Some file systems cannot map their files.
    has_failed_to_map: AtomicBool,
}

impl StoredFile {
    pub fn new(named: &NamedFile, keeps_mapping: bool) -> StoredFile {
        let mapping = keeps_mapping.then(OnceLock::new);
        StoredFile {
            path: named.path.clone(),
            identity: named.identity,
            length: named.length,
            mapping,
            has_failed_to_map: false.into(),
        }
    }

    /// As far as is known from opening it.
    pub fn cannot_be_mapped(&self) -> bool {
        self.has_failed_to_map.load(Ordering::Relaxed)
    }

    /// Maps the range if it has at least `map_from` bytes.
    pub fn open(&self, range: Range<usize>, map_from: usize, name: &str) -> Result<Stream> {
        if let Some(mapping) = self.mapping.as_ref().and_then(OnceLock::get) {
            return Ok(Stream::whole(mapping.slice(range)));
        }
        let file = File::open(&self.path).with_context(|| format!("cannot read {name}"))?;
        let metadata = file.metadata().with_context(|| format!("cannot read {name}"))?;
        if (metadata.dev(), metadata.ino()) != self.identity {
            return Err(changed(name, "replaced"));
        }
        if (metadata.len() as usize) < self.length {
            return Err(changed(name, "cut short"));
        }
        if range.len() >= map_from
            && let Ok(bytes) = map(&file, range.clone(), name)
        {
            if let Some(mapping) = &self.mapping
                && range.len() == self.length
            {
                mapping.get_or_init(|| bytes.clone());
            }
            return Ok(Stream::whole(bytes));
        }
        self.has_failed_to_map.fetch_or(range.len() >= map_from, Ordering::Relaxed);
        Ok(Stream::new(FileReader { file, rest: range, name: name.into() }))
    }
}

fn changed(name: &str, how: &str) -> anyhow::Error {
    crate::error::changed(format!("{name} was {how}"))
}

struct Mapping {
    // Fields are dropped in order, so the name goes before its addresses can be used again.
    _name: NamedOnFault,
    bytes: Mmap,
}

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub fn map(file: &File, range: Range<usize>, name: &str) -> io::Result<Bytes> {
    // SAFETY: the mapping is only read, with bounds checks. If the file shrinks, the SIGBUS handler ends the run.
    let bytes = unsafe { MmapOptions::new().offset(range.start as u64).len(range.len()).map(file) }?;
    Ok(Bytes::from_owner(Mapping { _name: NamedOnFault::new(&bytes, name), bytes }))
}

/// Reads up to `length` bytes at an offset. Gives none only at the end of the file.
pub fn read_at(file: &File, offset: usize, length: usize) -> io::Result<Bytes> {
    let mut buffer = Vec::with_capacity(length);
    rustix::io::retry_on_intr(|| rustix::io::pread(file, spare_capacity(&mut buffer), offset as u64))?;
    buffer.truncate(length);
    Ok(buffer.into())
}

struct FileReader {
    file: File,
    rest: Range<usize>,
    name: String,
}

impl Producer for FileReader {
    fn produce(&mut self, wanted: usize) -> Result<Bytes> {
        if self.rest.is_empty() {
            return Ok(Bytes::new());
        }
        let bytes = read_at(&self.file, self.rest.start, wanted.min(self.rest.len()))
            .with_context(|| format!("cannot read {}", self.name))?;
        // Files in /sys claim more bytes than they have, and their size stays as it was.
        if bytes.is_empty() && self.file.metadata().is_ok_and(|now| (now.len() as usize) < self.rest.end) {
            return Err(changed(&self.name, "cut short"));
        }
        self.rest.start += bytes.len();
        Ok(bytes)
    }
}
