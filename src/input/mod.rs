//! Inputs as UTF-8 text in memory: files are mapped, and all else is spooled first.

mod container;
mod encoding;
mod spool;

pub use spool::Watch;

use crate::display::escaped;
use crate::error;
use anyhow::{Context, Result};
use encoding_rs::{Encoding, UTF_8};
use spool::Content;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::ops::Range;
use std::os::fd::AsFd;
use std::path::Path;

pub struct Input {
    /// As the user gave it.
    pub path: String,
    /// Fit for messages.
    pub name: String,
    /// Before decompression.
    pub stored_bytes: usize,
    pub encoding: &'static Encoding,
    /// Whether the encoding was stated, by the user or by the text.
    settled: bool,
    content: Content,
    /// The bytes before decoding, unless they are the text.
    encoded: Option<Content>,
}

impl Input {
    pub fn open(path: &Path, encoding: Option<&'static Encoding>, watch: Watch) -> Result<Input> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "stdin".into() } else { escaped(path.as_os_str().as_encoded_bytes()) };
        let file = if is_stdin { io::stdin().as_fd().try_clone_to_owned().map(File::from) } else { File::open(path) };
        let cannot_read = || format!("cannot read {name}");
        let file = file.with_context(cannot_read)?;
        if is_stdin && file.is_terminal() {
            return Err(error::usage("no input was named, and stdin is a terminal", "name a CSV file, or pipe one in"));
        }
        let metadata = file.metadata().with_context(cannot_read)?;
        let content = Content::of_file(file, &metadata, watch).with_context(cannot_read)?;
        let stored_bytes = content.len();
        let content = container::unpack(content, &name, watch)?;

        let known = encoding.or_else(|| encoding::evident(&content));
        if known.is_none() {
            container::refuse_binary(&content, &name)?;
        }
        let mut input = Input {
            path: path.to_string_lossy().into(),
            name,
            stored_bytes,
            encoding: UTF_8,
            settled: known.is_some(),
            content,
            encoded: None,
        };
        if let Some(encoding) = known.filter(|&encoding| encoding != UTF_8) {
            input.decode(encoding)?;
        }
        Ok(input)
    }

    pub fn text(&self) -> &[u8] {
        &self.content
    }

    /// Whether invalid UTF-8 in it might mean that it has another encoding.
    pub fn may_be_legacy(&self) -> bool {
        !self.settled && self.encoded.is_none()
    }

    /// Whether its encoding is a guess.
    pub fn is_guessed(&self) -> bool {
        !self.settled && self.encoded.is_some()
    }

    /// Weighs the whole input, once some of it has turned out not to be UTF-8.
    pub fn legacy_encoding(&self) -> Option<&'static Encoding> {
        encoding::legacy(&self.content)
    }

    pub fn decode(&mut self, encoding: &'static Encoding) -> Result<()> {
        let decoded =
            encoding::to_utf8(&self.content, encoding).with_context(|| format!("cannot decode {}", self.name))?;
        self.encoded = Some(std::mem::replace(&mut self.content, decoded));
        self.encoding = encoding;
        Ok(())
    }

    /// Whole lines of the text, as the input's own bytes. The cursor only moves forward.
    pub fn original(&self, lines: Range<usize>, cursor: &mut Cursor) -> &[u8] {
        let Some(encoded) = &self.encoded else { return &self.content[lines] };
        // Decoding keeps every CR and LF, so they pair the two texts up.
        let mut advance = |to: usize| {
            let line_ends = memchr::memchr2_iter(b'\r', b'\n', &self.content[cursor.decoded..to]).count();
            let skipped = encoding::after_line_ends(&encoded[cursor.encoded..], self.encoding, line_ends);
            *cursor = Cursor {
                decoded: to,
                encoded: if to == self.content.len() { encoded.len() } else { cursor.encoded + skipped },
            };
            cursor.encoded
        };
        &encoded[advance(lines.start)..advance(lines.end)]
    }

    pub fn byte_order_mark(&self) -> &[u8] {
        let bytes = self.encoded.as_ref().unwrap_or(&self.content);
        &bytes[..Encoding::for_bom(bytes).map_or(0, |(_, length)| length)]
    }
}

/// A place in an input, before and after decoding.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    decoded: usize,
    encoded: usize,
}
