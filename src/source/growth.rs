//! Tells which earlier texts an input starts with, and where its new records start.

use super::Source;
use super::body::Pieces;
use super::digest::{Digester, STEP_BYTES, TextDigest};
use crate::dialect::{LineEnd, Position};
use crate::input::{Opener, PIECE_BYTES, TextStream};
use crate::runtime::JobContext;
use anyhow::Result;

/// What follows an earlier text in an input that starts with it.
#[derive(Clone, Copy)]
pub enum Growth {
    Nothing,
    /// The earlier text had no record.
    AllRecords,
    /// Its next record is here.
    Records(Position),
    /// Its last line goes on.
    LastLine,
}

/// The bytes of the longest line end.
const LINE_END_BYTES: usize = 2;

/// A place in a text.
#[derive(Clone, Default)]
struct Seam {
    offset: usize,
    /// The line ends before it.
    lines: u64,
    /// The bytes on each side.
    before: Vec<u8>,
    after: Vec<u8>,
}

impl Seam {
    fn advance(&mut self, text: &[u8], line_end: LineEnd) {
        let splits_pair = line_end == LineEnd::Any && self.before.ends_with(b"\r") && text.starts_with(b"\n");
        self.offset += text.len();
        self.lines += line_end.count(text) - u64::from(splits_pair);
        self.before.drain(..self.before.len().saturating_sub(1));
        self.before.extend_from_slice(&text[text.len().saturating_sub(LINE_END_BYTES)..]);
    }

    /// `data` is where the input's first record is.
    fn growth(&self, line_end: LineEnd, data: Position) -> Growth {
        let Seam { before, after, .. } = self;
        let (skipped, more_lines) = if after.is_empty() {
            return Growth::Nothing;
        } else if line_end.pairs() && before.ends_with(b"\r") && after.starts_with(b"\n") {
            (1, u64::from(line_end != LineEnd::Any))
        } else if line_end.ends(before) {
            (0, 0)
        } else if line_end.places(after).next() == Some(0) {
            (line_end.after(after, 0), 1)
        } else {
            return Growth::LastLine;
        };
        let (offset, line) = (self.offset + skipped, 1 + self.lines + more_lines);
        let next = Position { offset, line, record: data.record + line.saturating_sub(data.line) };
        if offset <= data.offset { Growth::AllRecords } else { Growth::Records(next) }
    }
}

impl Source {
    /// Whether an input that is said to be in a single-byte encoding has new records in UTF-8 beyond ASCII.
    pub fn looks_like_utf8(&self, opener: &mut Opener) -> Result<bool> {
        let mut stream = opener.open(&self.input)?;
        let mut old_bytes = self.resume.map_or(0, |start| start.offset);
        while old_bytes > 0 && !stream.peek(1)?.is_empty() {
            // No byte becomes more than three.
            let bytes = stream.next((old_bytes / 3).clamp(1, PIECE_BYTES))?;
            old_bytes = old_bytes.saturating_sub(TextStream::decode_start(&bytes, self.encoding, true).len());
        }
        stream.is_utf8_beyond_ascii()
    }

    /// Gives those of some texts that the input starts with, from the shortest. Each comes with something of the caller's.
    /// It reads all of the input, so its digest is then known too.
    pub fn starts_among<T>(
        &self,
        mut texts: Vec<(TextDigest, T)>,
        opener: &mut Opener,
        context: &JobContext,
    ) -> Result<Vec<(T, Growth)>> {
        texts.retain(|(text, _)| text.length > 0);
        texts.sort_by_key(|(text, _)| text.length);
        let mut texts = texts.into_iter().peekable();
        let line_end = self.layout().grammar.dialect.line_end;
        let (mut pieces, mut digester) = (Pieces::open(self, opener, false)?, Digester::new(context));
        let (mut here, mut found) = (Seam::default(), Vec::<(T, Seam)>::new());
        while let Some(mut piece) = pieces.next()? {
            while !piece.text.is_empty() {
                let left = texts.peek().map(|(text, _)| STEP_BYTES.min(text.length - here.offset));
                let step = piece.text.split_to(left.unwrap_or(usize::MAX).min(piece.text.len()));
                for (_, seam) in found.iter_mut().filter(|(_, seam)| seam.after.len() < LINE_END_BYTES) {
                    seam.after.extend_from_slice(&step.first(LINE_END_BYTES - seam.after.len()).fetch()?);
                }
                digester.add(&step)?;
                if left.is_some() {
                    here.advance(&step.fetch()?, line_end);
                }
                while let Some((text, own)) = texts.next_if(|(text, _)| text.length == here.offset) {
                    found.extend((text == digester.digest()).then(|| (own, here.clone())));
                }
            }
        }
        digester.finish(&self.digest);
        Ok(found.into_iter().map(|(own, seam)| (own, seam.growth(line_end, self.detected.data))).collect())
    }
}
