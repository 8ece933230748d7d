//! Text as UTF-8, whatever its encoding.

use super::opener::{Opener, WorkerLease};
use super::piece::Piece;
use super::remote::TextBytes;
use super::stream::Stream;
use crate::dialect::charset::{Encoding, dos_table};
use crate::runtime::Pending;
use anyhow::Result;
use bytes::Bytes;
use encoding_rs::{Decoder, DecoderResult};
use oem_cp::code_table_type::TableType;
use std::collections::VecDeque;
use std::time::Duration;

const PIECES_PER_THREAD: usize = 2;
const MAX_PIECES_AHEAD: usize = 32;
/// What cannot be decoded becomes a byte that UTF-8 forbids, so the engines report it in its place.
const UNDECODABLE: u8 = 0xff;

/// Decodes bytes whose meaning does not depend on any before them.
fn decode_alone(encoding: Encoding, bytes: &[u8], is_last: bool) -> Bytes {
    match encoding {
        Encoding::Whatwg(encoding) => decode(&mut encoding.new_decoder_without_bom_handling(), bytes, is_last),
        Encoding::Dos(name) => decode_dos(dos_table(name), bytes),
    }
}

fn decode_dos(table: &TableType, bytes: &[u8]) -> Bytes {
    let mut text = Vec::with_capacity(bytes.len() + bytes.len() / 8);
    for &byte in bytes {
        match table.decode_char_checked(byte) {
            Some(character) if character.is_ascii() => text.push(character as u8),
            Some(character) => text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
            None => text.push(UNDECODABLE),
        }
    }
    text.into()
}

fn decode(decoder: &mut Decoder, mut bytes: &[u8], is_last: bool) -> Bytes {
    let mut text = vec![0; bytes.len() + bytes.len() / 8 + 8];
    let mut length = 0;
    loop {
        let (result, read, written) = decoder.decode_to_utf8_without_replacement(bytes, &mut text[length..], is_last);
        bytes = &bytes[read..];
        length += written;
        if result == DecoderResult::InputEmpty {
            text.truncate(length);
            return text.into();
        }
        text.resize(text.len().max(length + 2 * bytes.len() + 8), 0);
        if let DecoderResult::Malformed(..) = result {
            text[length] = UNDECODABLE;
            length += 1;
        }
    }
}

/// The pieces of a stream, as UTF-8.
pub struct TextStream {
    bytes: Stream,
    encoding: Encoding,
    keeps_originals: bool,
    piece_bytes: usize,
    lease: Option<WorkerLease>,
    /// For an encoding in which a byte's meaning depends on those before it.
    decoder: Option<Decoder>,
    decoding: VecDeque<Pending<Piece>>,
}

impl TextStream {
    pub fn new(bytes: Stream, encoding: Encoding, opener: &Opener, keeps_originals: bool) -> TextStream {
        let is_independent = encoding.is_single_byte() || encoding == Encoding::UTF_8 || encoding.is_utf16();
        let decoder = match encoding {
            Encoding::Whatwg(encoding) if !is_independent => Some(encoding.new_decoder_without_bom_handling()),
            _ => None,
        };
        let (piece_bytes, lease) = (opener.piece_bytes, opener.lease.clone());
        TextStream { bytes, encoding, keeps_originals, piece_bytes, lease, decoder, decoding: VecDeque::new() }
    }

    /// All of some bytes as text. Unless `is_whole`, they may stop part way through a character.
    pub fn decode_start(bytes: &Bytes, encoding: Encoding, is_whole: bool) -> Bytes {
        if encoding == Encoding::UTF_8 { bytes.clone() } else { decode_alone(encoding, bytes, is_whole) }
    }

    /// Whether it is known to have no more pieces.
    pub fn has_ended(&self) -> bool {
        self.bytes.is_whole() && self.bytes.front().is_empty() && self.decoding.is_empty()
    }

    /// The next piece. A mapped file of UTF-8 is one piece, with no copy.
    pub fn next(&mut self) -> Result<Option<Piece>> {
        if self.encoding == Encoding::UTF_8 {
            let text = self.bytes.next(if self.bytes.is_whole() { usize::MAX } else { self.piece_bytes })?;
            return Ok((!text.is_empty()).then_some(TextBytes::from(text).into()));
        }
        let encoding = self.encoding;
        let keeps_originals = self.keeps_originals;
        let paired = move |text, bytes| Piece::decoded(text, keeps_originals.then_some((bytes, encoding)));
        if let Some(decoder) = &mut self.decoder {
            let bytes = self.bytes.next(self.piece_bytes)?;
            let text = decode(decoder, &bytes, bytes.is_empty());
            if bytes.is_empty() {
                self.decoder = None;
            }
            return Ok(Some(paired(text, bytes)));
        }

        let alone = move |bytes: Bytes| paired(decode_alone(encoding, &bytes, true), bytes);
        let lease = self.lease.clone();
        while let Some(workers) = lease.as_ref().and_then(WorkerLease::workers)
            && self.decoding.len() < (PIECES_PER_THREAD * workers.threads).min(MAX_PIECES_AHEAD)
            && self.bytes.is_ready(Duration::ZERO)
            && let Some(bytes) = self.next_characters()?
        {
            if self.decoding.is_empty() && bytes.len() < self.piece_bytes / 2 {
                return Ok(Some(alone(bytes)));
            }
            self.decoding.push_back(workers.start(move || alone(bytes))?);
        }
        match self.decoding.pop_front() {
            Some(piece) => piece.wait().map(Some),
            None => Ok(self.next_characters()?.map(alone)),
        }
    }

    /// The next bytes, cut between two characters.
    fn next_characters(&mut self) -> Result<Option<Bytes>> {
        if self.bytes.front().len() < 4 {
            self.bytes.peek_more(self.piece_bytes)?;
        }
        let mut length = self.bytes.peek(4)?.len().min(self.piece_bytes);
        if !self.encoding.is_single_byte() && length >= 4 {
            length -= length % 2;
            let high = self.bytes.front()[length - 1 - usize::from(self.encoding == Encoding::UTF_16BE)];
            let starts_pair = (0xd8..0xdc).contains(&high);
            length -= if starts_pair { 2 } else { 0 };
        }
        let bytes = self.bytes.next(length)?;
        Ok((!bytes.is_empty()).then_some(bytes))
    }
}
