//! Explains a bad record. The engines find errors and count them; only those that are shown come here.

mod structure;
mod values;

pub use structure::broken_record_length;
pub use values::{ColumnCheck, TypeSource};

use crate::abi::RecordShape;
use crate::detect::ErrorContext;
use crate::dialect::charset::{Encoding, EncodingHints};
use crate::dialect::{Grammar, Position, ScannedRecord, Scanner};
use crate::error::{DataError, DataErrorKind, Excerpt};
use std::ops::Range;

const SKIP: &str = "⟨on_error=skip⟩ to leave such records out";

/// A record, and how its input is read.
pub struct BadRecord<'a> {
    pub file: &'a str,
    pub grammar: &'a Grammar,
    pub shape: RecordShape,
    /// Of the input's fields.
    pub names: &'a [String],
    pub position: Position,
    /// From the record's start to its end, or further.
    pub text: &'a [u8],
    /// From the record's start to its input's end, if that is near and has arrived.
    /// It has, at any chunk size, for the last record and for the lines of a footer.
    pub rest: Option<&'a [u8]>,
    /// Whether it is a part of a record that a line break has cut.
    pub is_broken: bool,
    pub labels: &'a [String],
    pub context: ErrorContext,
    pub encoding: Encoding,
    pub encoding_hints: EncodingHints,
}

/// What is wrong, and where in the text.
struct Finding {
    kind: DataErrorKind,
    field: Option<usize>,
    source: Range<usize>,
    message: String,
    hint: String,
}

impl BadRecord<'_> {
    fn scan(&self) -> (Scanner<'_>, ScannedRecord) {
        let mut scanner = Scanner::new(self.grammar, self.shape.max_record_bytes as usize);
        let scanned = scanner.scan(self.text, 0);
        (scanner, scanned)
    }

    fn error(&self, finding: Finding) -> DataError {
        let Position { offset, line, record } = self.position;
        DataError {
            line: Some(line),
            record: Some(record),
            offset: Some(offset),
            column: finding.field.map(|field| field + 1),
            column_name: finding.field.and_then(|field| self.names.get(field).cloned()),
            excerpt: Excerpt::new(self.text, self.grammar.dialect.line_end, line, finding.source).to_string(),
            ..DataError::new(finding.kind, Some(self.file), finding.message, finding.hint)
        }
    }
}
