//! A piece of an input's text, which can be paired with the input's own bytes.

use super::remote::TextBytes;
use crate::dialect::BYTE_ORDER_MARK;
use crate::dialect::charset::Encoding;
use anyhow::Result;
use bytes::Bytes;

/// Some UTF-8 text, and perhaps the bytes that it was decoded from. Text that was decoded is on the host.
#[derive(Clone, Default)]
pub struct Piece {
    pub text: TextBytes,
    original: Option<(Bytes, Encoding)>,
}

impl From<TextBytes> for Piece {
    fn from(text: TextBytes) -> Piece {
        Piece { text, original: None }
    }
}

impl Piece {
    pub(super) fn decoded(text: Bytes, original: Option<(Bytes, Encoding)>) -> Piece {
        Piece { text: text.into(), original }
    }

    /// The input's own bytes, if they were kept or are the text.
    pub fn original(&self) -> TextBytes {
        self.original.as_ref().map_or_else(|| self.text.clone(), |(bytes, _)| bytes.clone().into())
    }

    pub fn has_original(&self) -> bool {
        self.original.is_some()
    }

    /// Takes the first bytes of the text, which must be whole lines.
    pub fn split_to(&mut self, length: usize) -> Piece {
        let first = self.text.split_to(length);
        let (Some((bytes, encoding)), TextBytes::Host(text)) = (&mut self.original, &first) else {
            return first.into();
        };
        let length = match text.last() {
            None => 0,
            // Decoding keeps every ASCII mark, so the line ends pair the two texts up.
            Some(&last) if last.is_ascii_control() || (last.is_ascii_punctuation() && !self.text.is_empty()) => {
                after_occurrences(bytes, *encoding, last, memchr::memchr_iter(last, text).count())
            }
            // The last line has no line end.
            Some(_) => bytes.len(),
        };
        Piece { text: first, original: Some((bytes.split_to(length), *encoding)) }
    }

    /// Takes the byte order mark that the text starts with, if it does, and gives the input's own bytes for it.
    pub fn split_mark(&mut self) -> Result<Bytes> {
        if self.text.first(BYTE_ORDER_MARK.len()).fetch()? != BYTE_ORDER_MARK {
            return Ok(Bytes::new());
        }
        self.text.split_to(BYTE_ORDER_MARK.len());
        Ok(match &mut self.original {
            Some((bytes, _)) => bytes.split_to(encoding_rs::Encoding::for_bom(bytes).map_or(0, |(_, length)| length)),
            None => BYTE_ORDER_MARK.into(),
        })
    }

    /// Several pieces are joined on the host. One stays where it is.
    pub fn joined(pieces: &[Piece]) -> Result<Piece> {
        if let [only] = pieces {
            return Ok(only.clone());
        }
        let text = TextBytes::fetch_all(pieces.iter().map(|piece| &piece.text))?;
        let Some(encoding) = pieces.iter().find_map(|piece| Some(piece.original.as_ref()?.1)) else {
            return Ok(Piece::decoded(text, None));
        };
        let originals: Vec<_> = pieces.iter().map(Piece::original).collect();
        Ok(Piece::decoded(text, Some((TextBytes::fetch_all(&originals)?, encoding))))
    }
}

/// The length of the text up to and including the `count`th occurrence of an ASCII character.
fn after_occurrences(bytes: &[u8], encoding: Encoding, character: u8, count: usize) -> usize {
    if let Encoding::Whatwg(whatwg) = encoding
        && character.is_ascii_punctuation()
        && !encoding.is_single_byte()
        && !encoding.is_utf16()
    {
        return after_decoded_occurrences(bytes, whatwg, character, count);
    }
    let width = if encoding.is_utf16() { 2 } else { 1 };
    let low = usize::from(encoding == Encoding::UTF_16BE);
    let is_it = |unit: &[u8]| unit[low] == character && (width == 1 || unit[1 - low] == 0);
    let ends = bytes.chunks_exact(width).zip(1..).filter(|(unit, _)| is_it(unit));
    ends.take(count).last().map_or(0, |(_, units)| units * width)
}

/// The same where the character's byte may also end a longer one, as `|` does in Shift JIS.
fn after_decoded_occurrences(
    bytes: &[u8],
    encoding: &'static encoding_rs::Encoding,
    character: u8,
    count: usize,
) -> usize {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let mut length = 0;
    let mut found = 0;
    for run in bytes.split_inclusive(|&byte| byte == character) {
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(run.len()).unwrap_or(0));
        // The text has room for all of the run.
        let _ = decoder.decode_to_string(run, &mut text, false);
        length += run.len();
        found += usize::from(text.ends_with(char::from(character)));
        if found == count {
            break;
        }
    }
    length
}
