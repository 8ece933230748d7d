//! A stream of bytes to a file, a device or stdout.

use super::access::Access;
use super::parallel::{BATCH_BYTES, ParallelWriter, WriteBatch};
use super::temporary::{self, TemporaryFile};
use crate::display::escaped;
use anyhow::{Context, Result, bail};
use bytes::{Bytes, BytesMut};
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Shorter parts are copied together, which costs less than keeping track of them.
const SHORT_PART: usize = 512;
const MAX_WRITERS: usize = 8;
/// The most that Linux gives a pipe by default.
const PIPE_BYTES: usize = 1 << 20;
const MAX_LINKS: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Stdout,
    Path(PathBuf),
}

impl Destination {
    pub fn new(path: Option<&Path>) -> Self {
        match path {
            Some(path) if path != Path::new("-") => Self::Path(path.into()),
            _ => Self::Stdout,
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Stdout => "stdout".into(),
            Self::Path(path) => escaped(path.as_os_str().as_encoded_bytes()),
        }
    }

    /// What is at the destination now.
    pub fn metadata(&self) -> Option<Metadata> {
        match self {
            Self::Stdout => stdout().and_then(|file| file.metadata()).ok(),
            Self::Path(path) => fs::metadata(path).ok(),
        }
    }

    /// The folder that the destination names: one that exists, or a path that ends in a slash.
    pub fn folder(&self) -> Option<&Path> {
        let Self::Path(path) = self else { return None };
        (path.as_os_str().as_encoded_bytes().ends_with(b"/") || path.is_dir()).then_some(path)
    }

    /// The regular file that the destination names, through any symbolic links. `None` for what is written in place.
    pub fn file(&self) -> Option<PathBuf> {
        let Self::Path(path) = self else { return None };
        let mut path = std::path::absolute(path).unwrap_or_else(|_| path.clone());
        for _ in 0..MAX_LINKS {
            let folder = path.parent()?.canonicalize().unwrap_or_else(|_| path.with_file_name(""));
            // Links there stand for open descriptors, as /dev/stdout does.
            if folder.starts_with("/proc") {
                return None;
            }
            match fs::read_link(&path) {
                Ok(target) => path = folder.join(target),
                Err(_) => {
                    return self.metadata().is_none_or(|old| old.is_file()).then_some(folder.join(path.file_name()?));
                }
            }
        }
        None
    }
}

fn stdout() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}

/// Dropping an output before `commit` leaves a file as it was.
pub struct Output {
    name: String,
    writers: Option<ParallelWriter>,
    file: Arc<File>,
    temporary: Option<TemporaryFile>,
    threads: usize,
    /// The bytes since the last whole batch; `short` follows its parts.
    batch: WriteBatch,
    short: BytesMut,
    position: usize,
    /// Whether a row group is written out without waiting for a whole batch.
    flushes_groups: bool,
    /// The first failure, which a buffering writer above may have swallowed.
    failure: Option<io::Error>,
}

impl Output {
    pub fn create(destination: &Destination, threads: usize) -> Result<Output> {
        let name = destination.name();
        let file = match (destination.file(), destination) {
            (Some(target), _) => {
                let access = Access::of(&target);
                return Output::replacing(target, access, name, threads);
            }
            (None, Destination::Path(path)) => OpenOptions::new().append(true).open(path),
            (None, Destination::Stdout) => stdout(),
        };
        let file = file.with_context(|| format!("cannot write {name}"))?;
        // A larger pipe wakes its two ends less often. Anything else refuses this, as may a pipe.
        let _ = rustix::pipe::fcntl_setpipe_size(&file, PIPE_BYTES);
        Ok(Output::new(name, file, None, threads))
    }

    /// A regular file, which is to have the given access and is called `name` in messages.
    pub(super) fn replacing(target: PathBuf, access: Option<Access>, name: String, threads: usize) -> Result<Output> {
        let (temporary, file) =
            TemporaryFile::create(target, access).with_context(|| format!("cannot write {name}"))?;
        Ok(Output::new(name, file, Some(temporary), threads))
    }

    fn new(name: String, file: File, temporary: Option<TemporaryFile>, threads: usize) -> Output {
        Output {
            name,
            writers: None,
            file: file.into(),
            temporary,
            threads,
            batch: WriteBatch { offset: 0, parts: Vec::new() },
            short: BytesMut::new(),
            position: 0,
            flushes_groups: false,
            failure: None,
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.file.is_terminal()
    }

    /// Whether `rewind` can take back what was written.
    pub fn can_rewind(&self) -> bool {
        self.temporary.is_some()
    }

    /// Fails if anything has already gone to a pipe or device.
    pub fn rewind(&mut self) -> Result<()> {
        if !self.can_rewind() && self.batch.offset > 0 {
            bail!("cannot start again, since part of the output has gone to {}\n  hint: pass --engine cpu", self.name);
        }
        self.writers = None;
        self.batch = WriteBatch { offset: 0, parts: Vec::new() };
        self.position = 0;
        self.short.clear();
        let result = if self.can_rewind() { self.file.set_len(0) } else { Ok(()) };
        Ok(self.record_failure(result)?)
    }

    pub fn position(&self) -> usize {
        self.position
    }

    /// Like `write_all`, without the copy.
    pub fn append(&mut self, mut bytes: Bytes) -> io::Result<()> {
        if bytes.len() < SHORT_PART {
            return self.write_all(&bytes);
        }
        self.close_short();
        while !bytes.is_empty() {
            let part = bytes.split_to(bytes.len().min(self.room()));
            let length = part.len();
            self.batch.parts.push(part);
            self.advance(length)?;
        }
        Ok(())
    }

    /// Has no effect on a file, which nobody can read before `commit`.
    pub(super) fn flush_each_group(&mut self) {
        self.flushes_groups = !self.can_rewind();
    }

    /// Marks the end of a row group.
    pub(super) fn end_group(&mut self) -> io::Result<()> {
        if self.flushes_groups { self.send_batch() } else { Ok(()) }
    }

    /// Writes what is left, and puts a file in its place. Gives the size.
    pub fn commit(mut self, durable: bool) -> Result<usize> {
        let written = self.write_rest();
        self.record_failure(written)?;
        let file = Arc::into_inner(self.file).expect("the writing threads have ended");
        let closed = match self.temporary {
            Some(temporary) => temporary.commit(file, durable),
            None => temporary::close(file),
        };
        closed.map_err(|error| explained(&self.name, &error))?;
        Ok(self.position)
    }

    fn write_rest(&mut self) -> io::Result<()> {
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        let rest = self.take_batch();
        if !self.can_rewind() {
            return self.write_in_place(&rest);
        }
        if let Some(mut writers) = self.writers.take() {
            writers.finish()?;
        }
        rest.write_plainly(&self.file)?;
        self.file.set_len(self.position as u64)
    }

    /// The bytes that the current batch can still take.
    fn room(&self) -> usize {
        self.batch.offset + BATCH_BYTES - self.position
    }

    fn close_short(&mut self) {
        if !self.short.is_empty() {
            self.batch.parts.push(self.short.split().freeze());
        }
    }

    fn take_batch(&mut self) -> WriteBatch {
        self.close_short();
        let next = WriteBatch { offset: self.position, parts: Vec::new() };
        std::mem::replace(&mut self.batch, next)
    }

    fn advance(&mut self, length: usize) -> io::Result<()> {
        self.position += length;
        if self.room() == 0 { self.send_batch() } else { Ok(()) }
    }

    fn send_batch(&mut self) -> io::Result<()> {
        let batch = self.take_batch();
        let result = if self.can_rewind() {
            let threads = self.threads.div_ceil(2).min(MAX_WRITERS);
            self.writers.get_or_insert_with(|| ParallelWriter::start(self.file.clone(), threads)).write(batch)
        } else {
            self.write_in_place(&batch)
        };
        self.record_failure(result)
    }

    fn write_in_place(&self, batch: &WriteBatch) -> io::Result<()> {
        let mut file = io::BufWriter::new(&*self.file);
        for part in &batch.parts {
            file.write_all(part)?;
        }
        file.flush()
    }

    /// Names the output in a failure, and remembers the failure.
    fn record_failure(&mut self, result: io::Result<()>) -> io::Result<()> {
        result.map_err(|error| {
            let named = explained(&self.name, &error);
            self.failure.get_or_insert(error);
            named
        })
    }
}

/// A failure to write, with the output's name and any remedy.
fn explained(name: &str, error: &io::Error) -> io::Error {
    let is_full =
        matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge);
    let hint = if is_full { "\n  hint: make room, or write somewhere else" } else { "" };
    io::Error::new(error.kind(), format!("cannot write {name}: {error}{hint}"))
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = bytes.len().min(self.room());
        self.short.extend_from_slice(&bytes[..length]);
        self.advance(length)?;
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::fd::AsRawFd;

    #[test]
    fn a_pipe_gets_each_group_at_once_only_when_that_is_asked_for() {
        let (reader, writer) = io::pipe().unwrap();
        let destination = Destination::Path(format!("/proc/self/fd/{}", writer.as_raw_fd()).into());
        let mut output = Output::create(&destination, 1).unwrap();
        let waiting_after_group = |output: &mut Output| {
            output.write_all(b"group").unwrap();
            output.end_group().unwrap();
            rustix::io::ioctl_fionread(&reader).unwrap()
        };
        assert_eq!(waiting_after_group(&mut output), 0);
        output.flush_each_group();
        assert_eq!(waiting_after_group(&mut output), 10);
        assert_eq!(waiting_after_group(&mut output), 15);
        assert_eq!(output.commit(false).unwrap(), 15);
    }
}
