//! Reads one input's data: the text after its header and before its footer.
//!
//! Where a stream's footer starts is known only at its end, so the last lines are held back until more data follows.

use super::digest::{Digester, TextDigest};
use super::excerpts::{Excerpts, LONG_STREAM_BYTES};
use super::probe::START_BYTES;
use super::{Source, inexact_cut};
use crate::detect::{Notice, Tail};
use crate::dialect::{LineEnd, TextOptions};
use crate::error;
use crate::input::{InflatedTexts, Opener, Piece, TextBytes, TextStream};
use crate::runtime::JobContext;
use anyhow::Result;
use bytes::Bytes;
use indicatif::HumanBytes;
use std::ops::Range;
use std::sync::OnceLock;

/// The most that is held back, unless a record, or the footer's records, may be longer.
const MAX_HELD_BYTES: usize = 64 << 20;
/// A footer's records may have several lines each, so with `--skip-footer` this much more is held.
const FOOTER_MARGIN: usize = 4 << 20;
/// Past this, the held text is searched again only when it has doubled.
const CHEAP_SEARCH_BYTES: usize = 64 << 10;
/// The bytes at a piece's end that are searched first for a footer. The piece may have to be fetched from a device.
const FIRST_SEARCH_BYTES: usize = 4 << 10;

/// Some of an input's data. Each input gives at least one.
pub struct Part {
    pub input: usize,
    pub pieces: Vec<Piece>,
    /// With its first part, if the input's own bytes are wanted.
    pub header: Option<Header>,
    /// With its last part.
    pub ending: Option<InputEnd>,
}

/// The lines from the table's first record to its data.
#[derive(Clone, Default)]
pub struct Header {
    pub text: Vec<u8>,
    /// These two are the input's own bytes.
    pub original: Vec<u8>,
    pub byte_order_mark: Vec<u8>,
}

/// What is known once an input has been read to its end.
#[derive(Default)]
pub struct InputEnd {
    pub notices: Vec<Notice>,
    /// If it is too long to be sampled from its start.
    pub(super) excerpts: Option<Box<Excerpts>>,
}

impl Part {
    pub fn bytes(&self) -> usize {
        self.pieces.iter().map(|piece| piece.text.len()).sum()
    }
}

/// Where an input's text comes from: the host's decoders, its file, or a device that inflates it.
pub enum Pieces<'a> {
    Decoded(Box<TextStream>),
    /// All of it as one piece, which the engine's own threads read.
    Unread(Option<TextBytes>),
    /// `None` once the input has ended, since the next input's text follows.
    Inflated(Option<&'a mut dyn InflatedTexts>),
    /// Either of those, whose digest is stored once it has ended.
    Digested(Box<(Pieces<'a>, Digester<'a>)>, &'a OnceLock<TextDigest>),
}

impl<'a> Pieces<'a> {
    pub fn open(source: &Source, opener: &mut Opener, keeps_originals: bool) -> Result<Self> {
        if let Some(text) = source.unread_text(opener.piece_bytes)? {
            return Ok(Pieces::Unread(Some(text)));
        }
        let text = TextStream::new(opener.open(&source.input)?, source.encoding, opener, keeps_originals);
        Ok(Pieces::Decoded(Box::new(text)))
    }

    pub fn digested(self, source: &'a Source, context: &'a JobContext) -> Self {
        Pieces::Digested(Box::new((self, Digester::new(context))), &source.digest)
    }

    pub fn next(&mut self) -> Result<Option<Piece>> {
        match self {
            Pieces::Digested(digested, slot) => {
                let (pieces, digester) = &mut **digested;
                let piece = pieces.next()?;
                match &piece {
                    Some(piece) => digester.add(&piece.text)?,
                    None => digester.finish(slot),
                }
                Ok(piece)
            }
            Pieces::Decoded(text) => text.next(),
            Pieces::Unread(text) => Ok(text.take().map(Piece::from)),
            Pieces::Inflated(None) => Ok(None),
            Pieces::Inflated(Some(texts)) => {
                let text = texts.next()?;
                if text.is_none() {
                    *self = Pieces::Inflated(None);
                }
                Ok(text.map(Piece::from))
            }
        }
    }

    pub fn has_ended(&self) -> bool {
        match self {
            Pieces::Decoded(text) => text.has_ended(),
            // Only its end is to be fetched, as if more might follow.
            Pieces::Unread(_) => false,
            Pieces::Inflated(texts) => texts.is_none(),
            Pieces::Digested(digested, _) => digested.0.has_ended(),
        }
    }
}

/// Reads one input once.
pub struct Body<'a, 'p> {
    source: &'a Source,
    options: &'a TextOptions,
    input: usize,
    text: Pieces<'p>,
    header: Option<Header>,
    /// It starts a line, unless it has had to make room.
    held: Vec<Piece>,
    held_bytes: usize,
    /// How much was held when a search last found no data in it.
    searched_bytes: usize,
    has_sent: bool,
    /// To make room, lines were sent that would be left out if they were the last.
    may_have_sent_footer: bool,
    /// Of what has been sent, if the input may be too long to sample from its start.
    pub excerpts: Option<Excerpts>,
    /// Whether what is held is a slice that ends before the input does.
    is_cut: bool,
    has_ended: bool,
}

impl<'a, 'p> Body<'a, 'p> {
    /// `input` is the index that its parts carry.
    pub fn open(
        source: &'a Source,
        input: usize,
        options: &'a TextOptions,
        mut text: Pieces<'p>,
        keeps_originals: bool,
    ) -> Result<Self> {
        let first = source.detected.first.offset;
        let data = source.detected.data.offset;
        let mut pieces = Vec::new();
        let mut length = 0;
        while length < data.max(1) {
            let Some(piece) = text.next()? else { break };
            length += piece.text.len();
            pieces.push(piece);
        }
        let changed = || error::changed(format!("{} was changed", source.input.name()));
        if length < data {
            return Err(changed());
        }

        let mut start = Piece::joined(&pieces)?;
        let byte_order_mark = if first > 0 { start.split_mark()? } else { Bytes::new() };
        let mark_length = length - start.text.len();
        start.split_to(first.saturating_sub(mark_length));
        let lines = start.split_to(data - first);
        let header_text = lines.text.fetch()?;
        if memchr::memmem::find(&header_text, &source.layout().repeated_header).is_none() {
            return Err(changed());
        }
        let original = lines.original().fetch()?;
        let header = keeps_originals.then(|| Header {
            text: header_text.to_vec(),
            original: original.to_vec(),
            byte_order_mark: byte_order_mark.to_vec(),
        });
        let may_be_long = source.input.pipe().is_some() || source.likely_bytes() >= LONG_STREAM_BYTES / 4;
        Ok(Body {
            source,
            options,
            input,
            text,
            header,
            held_bytes: start.text.len(),
            held: vec![start],
            searched_bytes: 0,
            has_sent: false,
            may_have_sent_footer: false,
            excerpts: (source.text_bytes.is_none() && may_be_long).then(Excerpts::default),
            is_cut: false,
            has_ended: false,
        })
    }

    /// Reads only the input's slice or its new records, if that is all that is wanted.
    pub fn sliced(mut self) -> Result<Self> {
        let (start, end) = (self.source.data_start().offset, self.source.slice.and_then(|slice| slice.end));
        // That of what is held.
        let mut offset = self.source.detected.data.offset;
        let has_sent = start != offset;
        if !has_sent && end.is_none() {
            return Ok(self);
        }
        while offset + self.held_bytes < end.unwrap_or(start) {
            if offset + self.held_bytes <= start {
                offset += std::mem::take(&mut self.held_bytes);
                self.held.clear();
            }
            let piece = self.text.next()?.ok_or_else(inexact_cut)?;
            self.held_bytes += piece.text.len();
            self.held.push(piece);
        }
        let mut rest = Piece::joined(&self.held)?;
        rest.split_to(start.checked_sub(offset).ok_or_else(inexact_cut)?);
        if let Some(end) = end {
            rest = rest.split_to(end.checked_sub(start).ok_or_else(inexact_cut)?);
        }
        Ok(Body { held_bytes: rest.text.len(), held: vec![rest], has_sent, is_cut: end.is_some(), ..self })
    }

    pub fn next(&mut self) -> Result<Option<Part>> {
        while !self.has_ended {
            if self.is_cut {
                self.has_ended = true;
                let pieces = std::mem::take(&mut self.held);
                return Ok(Some(Part { ending: Some(InputEnd::default()), ..self.part(pieces)? }));
            }
            // A mapped file goes as one part.
            let pieces = if self.text.has_ended() { Vec::new() } else { self.take_data()? };
            if !pieces.is_empty() {
                self.has_sent = true;
                return self.part(pieces).map(Some);
            }
            let Some(piece) = self.text.next()? else { return self.last_part().map(Some) };
            self.held_bytes += piece.text.len();
            self.held.push(piece);
        }
        Ok(None)
    }

    fn part(&mut self, pieces: Vec<Piece>) -> Result<Part> {
        if let Some(excerpts) = &mut self.excerpts {
            for piece in &pieces {
                excerpts.add(&piece.text)?;
            }
        }
        Ok(Part { input: self.input, pieces, header: self.header.take(), ending: None })
    }

    fn tail<'t>(&'t self, text: &'t [u8]) -> Tail<'t> {
        Tail { text, is_all_data: !self.has_sent, grammar: &self.source.layout().grammar }
    }

    fn max_held_bytes(&self) -> usize {
        let footer = self.options.footer_records().saturating_mul(self.options.max_record_bytes());
        MAX_HELD_BYTES.max(self.options.max_record_bytes()).max(footer)
    }

    fn line_end(&self) -> LineEnd {
        self.source.layout().grammar.dialect.line_end
    }

    /// From after the first line end to after the last.
    fn whole_lines(&self, text: &[u8]) -> Option<Range<usize>> {
        let line_end = self.line_end();
        Some(line_end.line_starts(text).next()?..line_end.line_starts(text).next_back()?)
    }

    fn has_bare_rows(&self, pieces: &[Piece]) -> Result<bool> {
        for piece in pieces {
            let text = piece.text.fetch()?;
            if self.whole_lines(&text).is_some_and(|lines| self.tail(&text[lines]).has_bare_rows()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Takes the held text that is surely data.
    fn take_data(&mut self) -> Result<Vec<Piece>> {
        if self.held_bytes == self.searched_bytes {
            return Ok(Vec::new());
        }
        let mut cut = self.find_cut()?;
        if cut.is_none()
            && self.held.len() > 1
            && (self.held_bytes < CHEAP_SEARCH_BYTES || self.held_bytes >= 2 * self.held[0].text.len())
        {
            self.held = vec![Piece::joined(&self.held)?];
            cut = self.find_cut()?;
        }
        let mut sent = Vec::new();
        if let Some(cut) = cut {
            sent = std::mem::take(&mut self.held);
            let mut rest = sent.pop().expect("the cut is in a piece");
            sent.push(rest.split_to(cut));
            self.held_bytes = rest.text.len();
            self.held.push(rest);
            self.may_have_sent_footer = false;
        } else if self.held_bytes > self.max_held_bytes() {
            sent = std::mem::take(&mut self.held);
            let is_one_column = self.source.layout().shape.columns == 1;
            self.may_have_sent_footer |= is_one_column || (!self.options.keep_empty && self.has_bare_rows(&sent)?);
            self.held_bytes = 0;
        }
        self.searched_bytes = self.held_bytes;
        Ok(sent)
    }

    /// A line start in the newest piece, after which there is more data than any footer could be.
    fn find_cut(&self) -> Result<Option<usize>> {
        let margin = if self.options.footer_records() > 0 { FOOTER_MARGIN } else { 0 };
        let Some(newest) = self.held.last() else { return Ok(None) };
        let text = newest.text.first(newest.text.len().saturating_sub(margin));
        let mut length = FIRST_SEARCH_BYTES;
        loop {
            let end = text.last(length).fetch()?;
            let cut = self.cut_in(&end).map(|cut| text.len() - end.len() + cut);
            if cut.is_some() || end.len() == text.len() {
                return Ok(cut);
            }
            length *= 16;
        }
    }

    fn cut_in(&self, text: &[u8]) -> Option<usize> {
        let whole = self.whole_lines(text)?;
        let lines = self.options.footer_records().saturating_add(1);
        Some(whole.start + self.tail(&text[whole]).last_lines(lines, self.options.keep_empty)?)
    }

    fn last_part(&mut self) -> Result<Part> {
        self.has_ended = true;
        let mut rest = Piece::joined(&std::mem::take(&mut self.held))?;
        let text = rest.text.fetch()?;
        let (end, notices) = match self.tail(&text).footer(self.options) {
            Some(footer) => footer,
            // The rest holds no data, but may end a line that was sent in part to make room.
            None if self.options.footer_records() == 0 && !self.may_have_sent_footer => {
                (self.line_end().next_line(&text, 0), Vec::new())
            }
            None => {
                let most = if self.options.footer_records() > 0 { FOOTER_MARGIN } else { MAX_HELD_BYTES };
                let what = format!(
                    "{} ends with more than {} that may be a footer, too much for a stream to hold back",
                    self.source.input.name(),
                    HumanBytes(most as u64)
                );
                return Err(error::data(what, "import it as a plain UTF-8 file"));
            }
        };
        let mut part = self.part(vec![rest.split_to(end)])?;
        let excerpts = self.excerpts.take().filter(|excerpts| excerpts.seen > START_BYTES / 2);
        part.ending = Some(InputEnd { notices, excerpts: excerpts.map(Excerpts::finish).transpose()? });
        Ok(part)
    }
}
