//! Text that is kept until its pass is known to be the last, in bounded memory.

use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use tempfile::SpooledTempFile;

/// More than this goes to a temporary file.
const MEMORY_BYTES: usize = 8 << 20;

#[derive(Debug)]
pub struct Spool(BufWriter<SpooledTempFile>);

impl Default for Spool {
    fn default() -> Self {
        Spool(BufWriter::new(SpooledTempFile::new(MEMORY_BYTES)))
    }
}

impl Spool {
    pub fn writer(&mut self) -> &mut impl Write {
        &mut self.0
    }

    /// From the start.
    pub fn reader(&mut self) -> io::Result<impl BufRead> {
        self.0.rewind()?;
        Ok(BufReader::new(self.0.get_mut()))
    }
}
