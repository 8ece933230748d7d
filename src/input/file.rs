//! Regular files. A large one is mapped; a small one is read, which costs less.

use super::names::{NamedFile, metadata_of, stdin_file};
use super::stream::Stream;
use anyhow::{Context, Result};
use bytes::Bytes;
use memmap2::MmapOptions;
use rustix::buffer::spare_capacity;
use std::cmp;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// The bytes at each end of a file that tell an append from a rewrite.
const FINGERPRINT_BYTES: usize = 4 << 10;

/// A file as it was when the run began. What is appended to it later is not read.
pub struct StoredFile {
    pub named: NamedFile,
    /// A checksum of its two ends, from when it was first opened.
    fingerprint: OnceLock<u32>,
    /// The whole file, once it has been mapped, if the mapping is to be kept.
    mapping: Option<OnceLock<Bytes>>,
    /// Some file systems cannot map their files.
    has_failed_to_map: AtomicBool,
}

impl StoredFile {
    pub fn new(named: &NamedFile, keeps_mapping: bool) -> StoredFile {
        let mapping = keeps_mapping.then(OnceLock::new);
        StoredFile { named: named.clone(), fingerprint: OnceLock::new(), mapping, has_failed_to_map: false.into() }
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
        let cannot_read = || format!("cannot read {name}");
        let file = self.file().with_context(cannot_read)?;
        let metadata = file.metadata().with_context(cannot_read)?;
        if (metadata.dev(), metadata.ino()) != self.named.identity {
            return Err(changed(name, "replaced"));
        }
        if (metadata.len() as usize) < self.named.length {
            return Err(changed(name, "cut short"));
        }
        if self.fingerprint.get().is_none() {
            let fingerprint = self.fingerprint_of(&file).with_context(cannot_read)?;
            self.fingerprint.get_or_init(|| fingerprint);
        }
        if range.len() >= map_from
            && let Ok(bytes) = map(&file, range.clone())
        {
            if let Some(mapping) = &self.mapping
                && range.len() == self.named.length
            {
                mapping.get_or_init(|| bytes.clone());
            }
            return Ok(Stream::whole(bytes));
        }
        self.has_failed_to_map.fetch_or(range.len() >= map_from, Ordering::Relaxed);
        Ok(read_range(file, range, name.into()))
    }

    /// Fails if the bytes that were read may no longer be one version of the file. If it is text and has grown, they
    /// must also end with a whole line.
    pub fn check_unchanged(&self, is_text: bool, name: &str) -> Result<()> {
        let NamedFile { identity, length, modified, .. } = self.named;
        let metadata = metadata_of(&self.named.path);
        // A file that was moved or deleted has kept its bytes.
        let Some(metadata) = metadata.ok().filter(|now| (now.dev(), now.ino()) == identity) else { return Ok(()) };
        match (metadata.len() as usize).cmp(&length) {
            cmp::Ordering::Less => return Err(changed(name, "cut short")),
            cmp::Ordering::Equal if metadata.modified().ok() == modified => return Ok(()),
            cmp::Ordering::Equal => return Err(changed(name, "rewritten")),
            cmp::Ordering::Greater => {}
        }
        let cannot_read = || format!("cannot read {name}");
        let file = self.file().with_context(cannot_read)?;
        if Some(&self.fingerprint_of(&file).with_context(cannot_read)?) != self.fingerprint.get() {
            return Err(changed(name, "rewritten"));
        }
        // In UTF-16 a line end takes two bytes.
        let border = read_at(&file, length.saturating_sub(2), 3).with_context(cannot_read)?;
        if is_text && !matches!(border[..], [_, b'\n' | b'\r', _] | [b'\n' | b'\r', 0, _] | [.., b'\n' | b'\r']) {
            return Err(changed(name, "half written, and grew"));
        }
        Ok(())
    }

    fn file(&self) -> io::Result<File> {
        if self.named.is_stdin() { stdin_file() } else { File::open(&self.named.path) }
    }

    fn fingerprint_of(&self, file: &File) -> io::Result<u32> {
        let length = self.named.length.min(FINGERPRINT_BYTES);
        let mut checksum = crc32fast::Hasher::new();
        for offset in [0, self.named.length - length] {
            checksum.update(&read_at(file, offset, length)?);
        }
        Ok(checksum.finalize())
    }
}

fn changed(name: &str, how: &str) -> anyhow::Error {
    crate::error::changed(format!("{name} was {how}"))
}

pub fn map(file: &File, range: Range<usize>) -> io::Result<Bytes> {
    // SAFETY: the mapping is only read, with bounds checks. If the file shrinks, the process gets SIGBUS.
    let bytes = unsafe { MmapOptions::new().offset(range.start as u64).len(range.len()).map(file) }?;
    Ok(Bytes::from_owner(bytes))
}

/// Reads up to `length` bytes at an offset. Gives none only at the end of the file.
pub fn read_at(file: &File, offset: usize, length: usize) -> io::Result<Bytes> {
    let mut buffer = Vec::with_capacity(length);
    rustix::io::retry_on_intr(|| rustix::io::pread(file, spare_capacity(&mut buffer), offset as u64))?;
    buffer.truncate(length);
    Ok(buffer.into())
}

fn read_range(file: File, range: Range<usize>, name: String) -> Stream {
    let end = range.end;
    Stream::of_range(range, move |offset, length| {
        let bytes = read_at(&file, offset, length).with_context(|| format!("cannot read {name}"))?;
        // Files in /sys claim more bytes than they have, and their size stays as it was.
        if bytes.is_empty() && file.metadata().is_ok_and(|now| (now.len() as usize) < end) {
            return Err(changed(&name, "cut short"));
        }
        Ok(bytes)
    })
}
