//! Cuts one large plain file, so that several machines can each read a slice of it.
//!
//! A cut is a guess at a record's start. The first slice starts at a true one. If a slice that does so has no unclosed
//! quote, it ends at a true one too. So the slices have exactly the file's records unless one has such an error.

use super::{Source, Sources};
use crate::detect::{self, Tail};
use crate::dialect::charset::Encoding;
use crate::dialect::{Position, TextOptions};
use crate::error;
use crate::input::{Opener, PIECE_BYTES};
use anyhow::Result;
use std::sync::Arc;

/// The bytes and the line starts that are searched for a cut, and the number of good records that must follow it.
const SEARCHED_BYTES: usize = 1 << 20;
const SEARCHED_LINES: usize = 256;
const GOOD_RECORDS: usize = 8;
/// A file whose footer may be longer than this is not cut.
const FOOTER_BYTES: usize = 8 << 20;

/// Some whole records of an input's data.
#[derive(Clone, Copy, Debug)]
pub struct Slice {
    /// `None` for the first slice, and for the end of the last.
    pub start: Option<Position>,
    pub end: Option<usize>,
}

/// The failure of a slice that might not be read as it would be in the whole file.
pub fn inexact_cut() -> anyhow::Error {
    error::data("the input cannot be read in slices", "read it whole")
}

impl Source {
    /// Offsets that divide the data into at most `slices` slices. Only a plain UTF-8 file has any.
    pub fn cuts(&self, slices: usize, options: &TextOptions) -> Result<Vec<usize>> {
        let grammar = &self.layout().grammar;
        // An escaped line end would carry a record over a cut, and leave no error to show it.
        if !self.input.is_plain_file() || self.encoding != Encoding::UTF_8 || grammar.dialect.escape.is_some() {
            return Ok(Vec::new());
        }
        let text = match self.unread_text(PIECE_BYTES)? {
            Some(text) => text,
            None => Opener::default().open(&self.input)?.peek(usize::MAX)?.clone().into(),
        };
        let start = self.detected.data.offset.min(text.len());
        let data = text.slice(start..text.len());
        // The search for the footer starts at a line.
        let end = data.last(FOOTER_BYTES).fetch()?;
        let is_all_data = end.len() == data.len();
        let lines = &end[if is_all_data { 0 } else { grammar.dialect.line_end.next_line(&end, 0) }..];
        let footer = Tail { text: lines, is_all_data, grammar }
            .last_lines(options.footer_records().saturating_add(1), options.keep_empty);
        let before_footer = footer.map_or(0, |footer| data.len() - lines.len() + footer);

        let mut cuts = Vec::new();
        for slice in 1..slices {
            let from = before_footer / slices * slice;
            let text = data.slice(from..before_footer.min(from + SEARCHED_BYTES)).fetch()?;
            if let Some(cut) = self.likely_record_start(&text).map(|at| start + from + at)
                && cuts.last() < Some(&cut)
            {
                cuts.push(cut);
            }
        }
        Ok(cuts)
    }

    fn likely_record_start(&self, text: &[u8]) -> Option<usize> {
        let layout = self.layout();
        let is_good = |row: &detect::Row| row.scanned.marks == 0 && row.width == layout.shape.columns as usize;
        layout.grammar.dialect.line_end.line_starts(text).take(SEARCHED_LINES).find(|&at| {
            detect::rows(text, &layout.grammar, at, text.len()).take(GOOD_RECORDS).filter(is_good).count()
                == GOOD_RECORDS
        })
    }

    /// Of the first record that a pass reads.
    pub fn data_start(&self) -> Position {
        self.slice.and_then(|slice| slice.start).or(self.resume).unwrap_or(self.detected.data)
    }
}

impl Sources {
    /// Has passes read only a slice of the one input. Detection has looked at all of it.
    pub fn keep_slice(&mut self, slice: Slice) {
        let source = Arc::get_mut(&mut self.all[0]).expect("no pass has begun");
        source.slice = Some(slice);
        let end = slice.end.unwrap_or(source.input.stored_bytes());
        self.file_bytes = end.saturating_sub(slice.start.map_or(0, |start| start.offset));
        source.text_bytes = Some(self.file_bytes);
    }

    pub fn slice(&self) -> Option<Slice> {
        self.all.first()?.slice
    }
}
