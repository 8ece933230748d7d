//! Bytes that can be read more than once, in bounded memory.

use memmap2::Mmap;
use std::fs::{File, Metadata};
use std::io::{self, Seek, Write};
use std::ops::Deref;

/// More than this goes to a temporary file.
const MEMORY_BYTES: usize = 16 << 20;

/// Is told of each so many bytes that are spooled.
pub type Watch<'a> = &'a dyn Fn(usize);

pub enum Content {
    Held(Vec<u8>),
    Mapped(Mmap),
}

impl Content {
    pub fn of_file(mut file: File, metadata: &Metadata, watch: Watch) -> io::Result<Content> {
        // Files in /proc claim to be empty, and a script may have read part of its stdin.
        if metadata.is_file()
            && metadata.len() > 0
            && file.stream_position()? == 0
            && let Ok(content) = Content::map(&file)
        {
            return Ok(content);
        }
        let mut spool = Spool::new(watch);
        io::copy(&mut io::BufReader::with_capacity(1 << 20, &mut file), &mut spool)?;
        spool.finish()
    }

    fn map(file: &File) -> io::Result<Content> {
        // SAFETY: the mapping is only read, with bounds checks. If the file shrinks, the SIGBUS handler ends the run.
        unsafe { Mmap::map(file) }.map(Content::Mapped)
    }
}

impl Deref for Content {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Content::Held(bytes) => bytes,
            Content::Mapped(mapping) => mapping,
        }
    }
}

/// Its temporary file has no name, and only the user may read it.
pub struct Spool<'a> {
    watch: Watch<'a>,
    held: Vec<u8>,
    file: Option<File>,
}

impl<'a> Spool<'a> {
    pub fn new(watch: Watch<'a>) -> Self {
        Spool { watch, held: Vec::new(), file: None }
    }

    pub fn finish(mut self) -> io::Result<Content> {
        if self.file.is_some() {
            self.flush()?;
        }
        self.file.as_ref().map_or(Ok(Content::Held(self.held)), Content::map)
    }
}

impl Write for Spool<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (self.watch)(bytes.len());
        self.held.extend_from_slice(bytes);
        if self.held.len() > MEMORY_BYTES {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut spill = || {
            let mut file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
            file.write_all(&self.held)?;
            self.held.clear();
            self.file = Some(file);
            Ok(())
        };
        spill().map_err(|error: io::Error| {
            let folder = std::env::temp_dir();
            io::Error::new(
                error.kind(),
                format!(
                    "cannot keep a copy in {}: {error}\n  hint: set TMPDIR to a folder with room",
                    folder.display()
                ),
            )
        })
    }
}
