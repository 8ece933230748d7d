//! The CSV grammar, written once for both engines.

pub mod charset;
mod closing;
pub mod column_names;
mod grammar;
mod line_end;
pub mod options;
mod position;
mod scanner;

pub use closing::ClosingAutomaton;
pub use grammar::{BYTE_ORDER_MARK, BlankLineOptions, ESCAPED_LETTERS, Grammar, ParserState};
pub use line_end::LineEnd;
pub use options::{Character, TextOptions};
pub use position::{Extent, Position};
pub use scanner::{Field, ScannedRecord, Scanner, verdict};

/// The punctuation of one file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dialect {
    /// One to four bytes, with no line end.
    pub delimiter: Vec<u8>,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub comment: Option<u8>,
    pub spaces: Spaces,
    pub line_end: LineEnd,
    /// An escape before a letter such as `n` stands for a control character.
    pub unescapes: bool,
}

impl Dialect {
    /// Whether `="a, b"` is one field.
    pub fn has_formulas(&self) -> bool {
        self.quote == Some(b'"') && self.delimiter.len() <= 2 && self.escape.is_none()
    }
}

/// Which spaces outside quotes are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spaces {
    /// None.
    Kept,
    /// Those that follow a delimiter.
    AfterDelimiter,
    /// Those on both sides of a field.
    Trimmed,
}

impl Default for Dialect {
    fn default() -> Self {
        Dialect {
            delimiter: b",".to_vec(),
            quote: Some(b'"'),
            escape: None,
            comment: None,
            spaces: Spaces::Kept,
            line_end: LineEnd::Any,
            unescapes: false,
        }
    }
}
