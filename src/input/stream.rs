//! Bytes that arrive in order, a piece at a time.

use super::PIECE_BYTES;
use anyhow::Result;
use bytes::{Buf, Bytes};
use std::io::{self, BufRead, Read};
use std::ops::Range;
use std::time::Duration;

/// Enough to tell a file's format and its encoding.
const SIGNATURE_BYTES: usize = 4096;

/// What a stream draws on.
pub trait Producer: Send {
    /// The next bytes, of which there are about `wanted` or fewer. Empty only at the end.
    fn produce(&mut self, wanted: usize) -> Result<Bytes>;

    /// Whether `produce` has something to give within that time. Only a pipe can keep it waiting.
    fn is_ready(&mut self, _patience: Duration) -> bool {
        true
    }
}

impl<F: FnMut(usize) -> Result<Bytes> + Send> Producer for F {
    fn produce(&mut self, wanted: usize) -> Result<Bytes> {
        self(wanted)
    }
}

/// Carries a failure to read through a decoder from another crate, so that it is not taken for damage to the data.
/// `io::Error::downcast` gives it back.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ReadError(pub anyhow::Error);

impl From<ReadError> for io::Error {
    fn from(error: ReadError) -> io::Error {
        io::Error::other(error)
    }
}

pub struct Stream {
    /// What has been produced and not yet taken.
    front: Bytes,
    /// `None` once there is no more than the front.
    producer: Option<Box<dyn Producer>>,
    /// How much the next read by a decoder asks for. It grows, so that a look at the start costs little.
    read_bytes: usize,
}

impl Stream {
    pub fn new(producer: impl Producer + 'static) -> Stream {
        Stream { producer: Some(Box::new(producer)), ..Stream::whole(Bytes::new()) }
    }

    pub fn whole(bytes: Bytes) -> Stream {
        Stream { front: bytes, producer: None, read_bytes: SIGNATURE_BYTES }
    }

    /// A range of some bytes. `read_at` is given an offset and a length, and may return fewer bytes than that.
    pub fn of_range(
        mut rest: Range<usize>,
        mut read_at: impl FnMut(usize, usize) -> Result<Bytes> + Send + 'static,
    ) -> Stream {
        Stream::new(move |wanted: usize| {
            let bytes = if rest.is_empty() { Bytes::new() } else { read_at(rest.start, wanted.min(rest.len()))? };
            rest.start += bytes.len();
            Ok(bytes)
        })
    }

    /// What has been looked at and not yet taken.
    pub fn front(&self) -> &Bytes {
        &self.front
    }

    /// Whether the front is all that is left.
    pub fn is_whole(&self) -> bool {
        self.producer.is_none()
    }

    pub fn is_ready(&mut self, timeout: Duration) -> bool {
        self.producer.as_mut().is_none_or(|producer| producer.is_ready(timeout))
    }

    fn produce(&mut self, wanted: usize) -> Result<Bytes> {
        let Some(producer) = &mut self.producer else { return Ok(Bytes::new()) };
        let bytes = producer.produce(wanted)?;
        if bytes.is_empty() {
            self.producer = None;
        }
        Ok(bytes)
    }

    /// Takes up to `wanted` bytes. Empty only at the end.
    pub fn next(&mut self, wanted: usize) -> Result<Bytes> {
        if self.front.is_empty() {
            self.front = self.produce(wanted)?;
        }
        Ok(self.front.split_to(wanted.min(self.front.len())))
    }

    /// Adds to the front what one read gives.
    pub fn peek_more(&mut self, wanted: usize) -> Result<()> {
        let more = self.produce(wanted)?;
        if self.front.is_empty() {
            self.front = more;
        } else if !more.is_empty() {
            // This copies the front only if something else shares it.
            let mut joined = Vec::from(std::mem::take(&mut self.front));
            joined.extend_from_slice(&more);
            self.front = joined.into();
        }
        Ok(())
    }

    /// Buffers at least `length` bytes in the front, or all that is left, and returns the front.
    pub fn peek(&mut self, length: usize) -> Result<&Bytes> {
        while self.front.len() < length && !self.is_whole() {
            self.peek_more((length - self.front.len()).clamp(SIGNATURE_BYTES, PIECE_BYTES))?;
        }
        Ok(&self.front)
    }

    /// Enough of the start to tell its format. Whole lines of plain text are enough, so a slow pipe is not waited for.
    pub fn signature(&mut self) -> Result<&[u8]> {
        let is_plain = |start: &[u8]| start.ends_with(b"\n") && !start.contains(&0) && str::from_utf8(start).is_ok();
        while self.front.len() < SIGNATURE_BYTES && !self.is_whole() && !is_plain(&self.front) {
            self.peek_more(4 * SIGNATURE_BYTES)?;
        }
        Ok(&self.front[..self.front.len().min(SIGNATURE_BYTES)])
    }

    /// Whether the rest is valid UTF-8, and not all ASCII.
    pub fn is_utf8_beyond_ascii(&mut self) -> Result<bool> {
        let (mut decoder, mut text) = (encoding_rs::UTF_8.new_decoder_without_bom_handling(), vec![0; 2 * PIECE_BYTES]);
        let mut is_ascii = true;
        loop {
            let bytes = self.next(PIECE_BYTES)?;
            is_ascii &= bytes.is_ascii();
            let (result, ..) = decoder.decode_to_utf8_without_replacement(&bytes, &mut text, bytes.is_empty());
            let is_valid = result == encoding_rs::DecoderResult::InputEmpty;
            if !is_valid || bytes.is_empty() {
                return Ok(is_valid && !is_ascii);
            }
        }
    }

    /// Skips up to `length` bytes, and returns the number skipped.
    pub fn skip(&mut self, length: usize) -> Result<usize> {
        let mut skipped = 0;
        while skipped < length {
            let wanted = if self.is_whole() { length - skipped } else { PIECE_BYTES.min(length - skipped) };
            match self.next(wanted)?.len() {
                0 => break,
                taken => skipped += taken,
            }
        }
        Ok(skipped)
    }
}

impl BufRead for Stream {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.front.is_empty() {
            self.read_bytes = (4 * self.read_bytes).min(PIECE_BYTES);
            self.front = self.produce(self.read_bytes).map_err(ReadError)?;
        }
        Ok(&self.front)
    }

    fn consume(&mut self, length: usize) {
        self.front.advance(length);
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

/// A buffer as a piece, without the room that it did not need.
pub fn into_piece(mut buffer: Vec<u8>) -> Bytes {
    if buffer.len() < buffer.capacity() / 2 {
        buffer = buffer.clone();
    }
    buffer.into()
}
