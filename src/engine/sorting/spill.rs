//! Temporary files for blocks. They have no names, so nothing is left of them however the run ends.

use crate::error;
use crate::messages::escaped;
use rayon::ThreadPool;
use rayon::prelude::*;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// Each block is striped over this number of files, since a file system allows only one writer at a time for each.
const FILES: usize = 8;

/// An I/O error in a temporary file. Falling back to the other engine would not help.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SpillError(#[source] anyhow::Error);

fn failure(cause: io::Error) -> SpillError {
    let folder = escaped(std::env::temp_dir().as_os_str().as_encoded_bytes());
    SpillError(error::system(
        format!("cannot write temporary files in {folder}: {cause}"),
        "set TMPDIR to a folder with room, or raise ⟨memory⟩ or ⟨gpu_memory⟩",
    ))
}

pub struct SpillFiles<'a> {
    pool: &'a ThreadPool,
    files: Vec<File>,
    /// The length of each file.
    end: u64,
}

fn share(length: usize) -> usize {
    length.div_ceil(FILES).max(1)
}

impl<'a> SpillFiles<'a> {
    pub fn new(pool: &'a ThreadPool) -> Result<Self, SpillError> {
        let files = (0..FILES).map(|_| tempfile::tempfile()).collect::<io::Result<_>>().map_err(failure)?;
        Ok(SpillFiles { pool, files, end: 0 })
    }

    /// Returns the offset from which to read the bytes back.
    pub fn append(&mut self, bytes: &[u8]) -> Result<u64, SpillError> {
        let place = self.end;
        let parts = bytes.par_chunks(share(bytes.len())).zip(&self.files);
        self.pool.install(|| parts.try_for_each(|(part, file)| file.write_all_at(part, place))).map_err(failure)?;
        self.end += share(bytes.len()) as u64;
        Ok(place)
    }

    /// `bytes` is as long as what was appended there.
    pub fn read(&self, place: u64, bytes: &mut [u8]) -> Result<(), SpillError> {
        let parts = bytes.par_chunks_mut(share(bytes.len())).zip(&self.files);
        self.pool.install(|| parts.try_for_each(|(part, file)| file.read_exact_at(part, place))).map_err(failure)
    }
}
