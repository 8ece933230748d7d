//! An error in the data, and its place.

use crate::abi::*;
use crate::dialect::LineEnd;
use crate::messages::{OptionNames, escaped, input_name, quoted, render};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::Range;
use unicode_width::UnicodeWidthStr;

/// The kinds of error that the data can have. It displays as its name in the JSON report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DataErrorKind {
    /// A record has fewer fields than the table has columns.
    TooFewColumns,
    /// A record has more.
    TooManyColumns,
    /// A quoted field does not end.
    UnclosedQuote,
    /// Text follows a closing quote.
    TextAfterQuote,
    /// A record has bytes that its encoding does not allow.
    InvalidEncoding,
    /// A value does not fit its declared type, or an expression fails.
    TypeMismatch,
    /// A value breaks a constraint, or a record repeats a unique key.
    Constraint,
    /// A record is past the limit on size.
    RecordTooLong,
    /// The inputs' columns are not those of the schema.
    SchemaMismatch,
    /// An input is empty, damaged, not CSV, or past a limit.
    UnreadableInput,
}

impl fmt::Display for DataErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl DataErrorKind {
    /// The error in a record as a whole, if it has one.
    pub(crate) fn of_structure(verdict: u32) -> Option<Self> {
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

    /// Whether it is in a record as a whole, and not in one of its values.
    pub(crate) fn is_of_structure(self) -> bool {
        !matches!(self, Self::TypeMismatch | Self::Constraint | Self::SchemaMismatch | Self::UnreadableInput)
    }

    /// Each kind that a record has, and how often.
    pub(crate) fn counts_in(record: &Record) -> impl Iterator<Item = (Self, u64)> {
        let values = [(Self::TypeMismatch, record.mismatches.into()), (Self::Constraint, record.violations.into())];
        Self::of_structure(record.verdict)
            .map(|kind| (kind, 1))
            .into_iter()
            .chain(values)
            .filter(|&(_, count)| count > 0)
    }
}

/// One error in the data. It serializes as its entry in the JSON report, and displays as its place, message and excerpt.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DataError {
    /// The input, if the error is in just one.
    pub file: Option<String>,
    /// The line where the record starts, from 1, if the error is in a record.
    pub line: Option<u64>,
    /// The record's number, from 1, header included.
    pub record: Option<u64>,
    /// The bytes of decoded text before the record.
    pub offset: Option<usize>,
    /// The column's number, from 1.
    pub column: Option<usize>,
    /// The column's name.
    pub column_name: Option<String>,
    /// What kind of error it is.
    pub kind: DataErrorKind,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub hint: String,
    #[serde(skip)]
    pub(crate) excerpt: String,
}

impl DataError {
    /// An error that is in no one record.
    pub(crate) fn new(kind: DataErrorKind, file: Option<&str>, message: String, hint: String) -> DataError {
        let (file, excerpt) = (file.map(Into::into), String::new());
        DataError {
            file,
            line: None,
            record: None,
            offset: None,
            column: None,
            column_name: None,
            kind,
            message,
            hint,
            excerpt,
        }
    }

    /// Such as `a.csv, line 3`.
    pub(crate) fn place(&self) -> String {
        let line = self.line.map(|line| format!(", line {line}"));
        input_name(self.file.as_deref().unwrap_or_default()) + &line.unwrap_or_default()
    }

    pub(crate) fn rendered(self, names: OptionNames) -> DataError {
        DataError { message: render(&self.message, names), hint: render(&self.hint, names), ..self }
    }
}

impl fmt::Display for DataError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.line.is_none() {
            return f.write_str(&self.message);
        }
        f.write_str(&self.place())?;
        if let Some(number) = self.column {
            let name = self.column_name.as_ref().map(|name| format!(" {}", quoted(name)));
            write!(f, ", column {number}{}", name.unwrap_or_default())?;
        }
        write!(f, ": {}\n{}", self.message, self.excerpt)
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

/// The part of a line round an error, escaped, and short enough for 80 columns.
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
