//! A stream of bytes to a file, a device or stdout.

use super::parallel::{BATCH_BYTES, ParallelWriter, WriteBatch};
use super::temporary::TemporaryFile;
use crate::display::escaped;
use anyhow::{Context, Result, bail};
use bytes::{Bytes, BytesMut};
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, IsTerminal, Write};
use std::mem::take;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Shorter parts are copied together, which costs less than keeping track of them.
const SHORT_PART: usize = 512;
const MAX_WRITERS: usize = 8;
const MAX_LINKS: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Stdout,
    Path(PathBuf),
}

impl Destination {
    pub fn new(path: Option<&Path>) -> Self {
        path.filter(|path| *path != Path::new("-")).map_or(Self::Stdout, |path| Self::Path(path.into()))
    }

    pub fn name(&self) -> String {
        match self {
            Self::Stdout => "stdout".into(),
            Self::Path(path) => escaped(path.as_os_str().as_encoded_bytes()),
        }
    }

    /// What is there now.
    pub fn metadata(&self) -> Option<Metadata> {
        match self {
            Self::Stdout => stdout().and_then(|file| file.metadata()).ok(),
            Self::Path(path) => fs::metadata(path).ok(),
        }
    }

    /// The folder that it names: one that exists, or a path that ends in a slash.
    pub fn folder(&self) -> Option<&Path> {
        let Self::Path(path) = self else { return None };
        (path.as_os_str().as_encoded_bytes().ends_with(b"/") || path.is_dir()).then_some(path)
    }

    /// The regular file that it names, through any symbolic links. `None` for what is written in place.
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

/// Dropping it before `commit` leaves a file as it was.
pub struct Output {
    name: String,
    spread: Option<ParallelWriter>,
    file: Arc<File>,
    aside: Option<TemporaryFile>,
    threads: usize,
    /// The bytes since the last whole job; `short` follows its parts.
    job: WriteBatch,
    short: BytesMut,
    position: usize,
    /// The first failure, which a buffering writer above may have swallowed.
    failure: Option<io::Error>,
}

impl Output {
    pub fn create(destination: &Destination, threads: usize) -> Result<Output> {
        let opened = match (destination.file(), destination) {
            (Some(target), _) => TemporaryFile::create(target).map(|(aside, file)| (Some(aside), file)),
            (None, Destination::Path(path)) => OpenOptions::new().append(true).open(path).map(|file| (None, file)),
            (None, Destination::Stdout) => stdout().map(|file| (None, file)),
        };
        let name = destination.name();
        let (aside, file) = opened.with_context(|| format!("cannot write {name}"))?;
        let job = WriteBatch { offset: 0, parts: Vec::new() };
        Ok(Output {
            name,
            spread: None,
            file: file.into(),
            aside,
            threads,
            job,
            short: BytesMut::new(),
            position: 0,
            failure: None,
        })
    }

    /// Gives it another name in messages.
    pub fn called(self, name: &str) -> Output {
        Output { name: name.into(), ..self }
    }

    pub fn is_terminal(&self) -> bool {
        self.file.is_terminal()
    }

    /// Whether `rewind` can take back what was written.
    pub fn can_rewind(&self) -> bool {
        self.aside.is_some()
    }

    /// Fails if anything has already gone to a pipe or device.
    pub fn rewind(&mut self) -> Result<()> {
        if !self.can_rewind() && self.job.offset > 0 {
            bail!("cannot start again, since part of the output has gone to {}\n  hint: pass --engine cpu", self.name);
        }
        self.spread = None;
        (self.job, self.position) = (WriteBatch { offset: 0, parts: Vec::new() }, 0);
        self.short.clear();
        let result = if self.can_rewind() { self.file.set_len(0) } else { Ok(()) };
        Ok(self.noting(result)?)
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
            self.job.parts.push(part);
            self.advance(length)?;
        }
        Ok(())
    }

    /// Writes what is left, and puts a file in its place. Gives the size.
    pub fn commit(mut self, durable: bool) -> Result<usize> {
        let result = self.failure.take().map_or(Ok(()), Err).and_then(|()| {
            let rest = self.take_job();
            let Some(aside) = self.aside.take() else { return self.write_in_place(&rest) };
            self.spread.as_mut().map_or(Ok(()), ParallelWriter::finish)?;
            rest.write_plainly(&self.file)?;
            self.file.set_len(self.position as u64)?;
            aside.commit(&self.file, durable)
        });
        self.noting(result)?;
        Ok(self.position)
    }

    fn room(&self) -> usize {
        self.job.offset + BATCH_BYTES - self.position
    }

    fn close_short(&mut self) {
        if !self.short.is_empty() {
            self.job.parts.push(self.short.split().freeze());
        }
    }

    fn take_job(&mut self) -> WriteBatch {
        self.close_short();
        WriteBatch { offset: std::mem::replace(&mut self.job.offset, self.position), parts: take(&mut self.job.parts) }
    }

    fn advance(&mut self, length: usize) -> io::Result<()> {
        self.position += length;
        if self.room() > 0 {
            return Ok(());
        }
        let job = self.take_job();
        let result = if self.can_rewind() {
            let threads = self.threads.div_ceil(2).min(MAX_WRITERS);
            self.spread.get_or_insert_with(|| ParallelWriter::start(self.file.clone(), threads)).write(job)
        } else {
            self.write_in_place(&job)
        };
        self.noting(result)
    }

    fn write_in_place(&self, job: &WriteBatch) -> io::Result<()> {
        let mut file = io::BufWriter::new(&*self.file);
        job.parts.iter().try_for_each(|part| file.write_all(part))?;
        file.flush()
    }

    /// Names the output in a failure, and remembers it.
    fn noting(&mut self, result: io::Result<()>) -> io::Result<()> {
        result.map_err(|error| {
            let is_full = matches!(
                error.kind(),
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge
            );
            let hint = if is_full { "\n  hint: make room, or write somewhere else" } else { "" };
            let named = io::Error::new(error.kind(), format!("cannot write {}: {error}{hint}", self.name));
            self.failure.get_or_insert(error);
            named
        })
    }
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
