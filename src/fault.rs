//! Places in an input, and the faults found there.

use crate::abi::*;
use crate::dialect::LineEnd;
use crate::display::{escaped, input_name, quoted};
use std::fmt;
use std::ops::{AddAssign, Range};
use unicode_width::UnicodeWidthStr;

/// Where a record starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// Bytes before it.
    pub offset: usize,
    /// Its physical line, from 1.
    pub line: u64,
    /// Its number among the records, from 1, header included.
    pub record: u64,
}

impl Position {
    /// The position of a record in the chunk that starts here.
    pub fn of(self, record: &Record) -> Position {
        self.advanced(Extent {
            bytes: record.start as usize,
            lines: record.line.into(),
            records: record.ordinal.into(),
        })
    }

    pub fn advanced(self, by: Extent) -> Position {
        Position { offset: self.offset + by.bytes, line: self.line + by.lines, record: self.record + by.records }
    }
}

/// The size of a run of whole records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    pub bytes: usize,
    pub lines: u64,
    pub records: u64,
}

impl AddAssign for Extent {
    fn add_assign(&mut self, next: Extent) {
        self.bytes += next.bytes;
        self.lines += next.lines;
        self.records += next.records;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FaultKind {
    TooFewColumns,
    TooManyColumns,
    UnclosedQuote,
    TextAfterQuote,
    InvalidEncoding,
    TypeMismatch,
    Constraint,
    RecordTooLong,
}

impl FaultKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::TooFewColumns => "too_few_columns",
            Self::TooManyColumns => "too_many_columns",
            Self::UnclosedQuote => "unclosed_quote",
            Self::TextAfterQuote => "text_after_quote",
            Self::InvalidEncoding => "invalid_encoding",
            Self::TypeMismatch => "type_mismatch",
            Self::Constraint => "constraint",
            Self::RecordTooLong => "record_too_long",
        }
    }

    /// The fault in a record as a whole, if it has one.
    pub fn of_structure(verdict: u32) -> Option<Self> {
        match verdict {
            VERDICT_TOO_LONG => Some(Self::RecordTooLong),
            VERDICT_UNCLOSED_QUOTE => Some(Self::UnclosedQuote),
            VERDICT_TEXT_AFTER_QUOTE => Some(Self::TextAfterQuote),
            VERDICT_TOO_FEW => Some(Self::TooFewColumns),
            VERDICT_TOO_MANY => Some(Self::TooManyColumns),
            VERDICT_INVALID_UTF8 => Some(Self::InvalidEncoding),
            _ => None,
        }
    }

    /// Each kind that a record has, and how often.
    pub fn counts_in(record: &Record) -> impl Iterator<Item = (Self, u64)> {
        let values = [(Self::TypeMismatch, record.mismatches.into()), (Self::Constraint, record.violations.into())];
        Self::of_structure(record.verdict)
            .map(|kind| (kind, 1))
            .into_iter()
            .chain(values)
            .filter(|&(_, count)| count > 0)
    }
}

/// A fault, explained.
#[derive(Clone, Debug)]
pub struct Fault {
    pub file: String,
    pub position: Position,
    /// Its number, from 1, and its name if it has one.
    pub column: Option<(usize, Option<String>)>,
    pub kind: FaultKind,
    pub message: String,
    pub hint: String,
    pub excerpt: Excerpt,
}

impl Fault {
    pub fn file_name(&self) -> String {
        input_name(&self.file)
    }

    pub fn to_json(&self) -> serde_json::Value {
        let Position { offset, line, record } = self.position;
        let (column, name) = self.column.clone().unzip();
        serde_json::json!({
            "file": self.file, "line": line, "record": record, "offset": offset, "column": column, "column_name": name.flatten(),
            "kind": self.kind.name(), "message": self.message, "hint": self.hint,
        })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, line {}", self.file_name(), self.position.line)?;
        if let Some((number, name)) = &self.column {
            write!(f, ", column {number}{}", name.as_ref().map_or(String::new(), |name| format!(" {}", quoted(name))))?;
        }
        write!(f, ": {}\n{}\n  hint: {}", self.message, self.excerpt, self.hint)
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Excerpt { line, before, marked, after } = self;
        let gutter = " ".repeat(line.to_string().len());
        let indent = " ".repeat(before.width());
        let carets = "^".repeat(marked.width().max(1));
        write!(f, "  {line} | {before}{marked}{after}\n  {gutter} | {indent}{carets}")
    }
}

/// The part of a line round a fault, escaped, and short enough for 80 columns.
#[derive(Clone, Debug)]
pub struct Excerpt {
    line: u64,
    before: String,
    marked: String,
    after: String,
}

impl Excerpt {
    const WIDTH: usize = 64;

    /// `text` starts with a record, which starts on that line and holds `source`.
    pub fn new(text: &[u8], line_end: LineEnd, first_line: u64, source: Range<usize>) -> Self {
        let record = &text[..source.start];
        let line = first_line + line_end.count(record);
        let line_start = line_end.line_starts(record).next_back().unwrap_or(0);
        let ahead = &text[source.start..text.len().min(source.start + 8 * Self::WIDTH)];
        let ahead = &ahead[..line_end.places(ahead).next().unwrap_or(ahead.len())];
        let (marked, after) = ahead.split_at(source.len().min(ahead.len()));
        let before = escaped(&text[line_start.max(source.start.saturating_sub(8 * Self::WIDTH))..source.start]);
        let marked = escaped(marked);
        let after = escaped(after);

        let marked = fitted(marked.chars(), Self::WIDTH / 2);
        let room = Self::WIDTH.saturating_sub(marked.width());
        let before: String = fitted(before.chars().rev(), room - after.width().min(room / 3)).chars().rev().collect();
        let after = if marked.ends_with('…') {
            String::new()
        } else {
            fitted(after.chars(), room.saturating_sub(before.width()))
        };
        Excerpt { line, before, marked, after }
    }
}

/// As many characters as fit a width, with an ellipsis if some do not.
fn fitted(characters: impl Iterator<Item = char>, width: usize) -> String {
    let mut shown: String = characters.collect();
    if shown.width() > width {
        while shown.width() >= width.max(1) {
            shown.pop();
        }
        shown.push('…');
    }
    shown
}
