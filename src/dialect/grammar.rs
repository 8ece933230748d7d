//! The format as named states, and the table built from them.

use super::{Dialect, LineEnd, Spaces};
use crate::abi::*;
use bytemuck::Contiguous;
use std::hash::{Hash, Hasher};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Contiguous)]
#[repr(u8)]
pub enum ParserState {
    RecordStart,
    AfterCr,
    /// Nothing but spaces so far in this record.
    Indent,
    FieldStart,
    Unquoted,
    UnquotedEscape,
    Quoted,
    QuotedEscape,
    /// After a quote that either closes the field or is the first of two.
    QuoteSeen,
    /// In spaces after a closing quote.
    Closed,
    /// In text after a closing quote.
    AfterQuote,
    InComment,
    /// One, two or three bytes of a long delimiter remain.
    Rest1,
    Rest2,
    Rest3,
    /// In an unquoted field that has had an escape decoded. It counts as quoted, so that `\\N` is no null.
    Decoded,
}

use Class::*;
use ParserState::*;

/// A table has room for no more states, so a spreadsheet's `="a, b"` takes two that only the longest delimiters need.
/// The first is after its equals sign or a closing quote, and the second is between its quotes.
const FORMULA: ParserState = Rest2;
const FORMULA_TEXT: ParserState = Rest3;

pub(super) const ALL_CLASSES: [Class; 12] =
    [Other, Delimiter, Quote, Space, Escape, Comment, Cr, Lf, DoomedCr, DoomedLf, Padding, Equals];
/// The letters that PostgreSQL and MySQL put after a backslash, and what they stand for.
pub const ESCAPED_LETTERS: [(u8, u8); 8] =
    [(b'n', b'\n'), (b't', b'\t'), (b'r', b'\r'), (b'0', 0), (b'b', 8), (b'v', 11), (b'f', 12), (b'Z', 26)];
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The next state, and the `STEP_` and `MARK_` flags for the byte.
fn step(dialect: &Dialect, state: ParserState, class: Class) -> (ParserState, u16) {
    let next_field = [FieldStart, Rest1, Rest2, Rest3][dialect.delimiter.len() - 1];
    let next_record = if matches!(class, Cr | DoomedCr) { AfterCr } else { RecordStart };
    let end_record = |flags| (next_record, STEP_END_FIELD | STEP_END_RECORD | flags);
    let trims = dialect.spaces == Spaces::Trimmed;
    let is_aligned = trims && dialect.delimiter == b" "; // a run of spaces is one delimiter
    // A dump writes null as \N, so its empty field counts as quoted: it is the empty string.
    let is_empty = matches!(state, RecordStart | AfterCr | FieldStart);
    let unquoted = if dialect.unescapes && is_empty { STEP_QUOTED } else { 0 };
    match (state, class) {
        (Rest3, _) if !dialect.has_formulas() => (Rest2, 0),
        (Rest2, _) if !dialect.has_formulas() => (Rest1, 0),
        (Rest1, _) => (FieldStart, 0),
        (UnquotedEscape, _) if dialect.unescapes => (Decoded, STEP_KEEP | STEP_ESCAPED),
        (QuotedEscape, _) if dialect.unescapes => (Quoted, STEP_KEEP | STEP_ESCAPED),
        (UnquotedEscape, _) => (Unquoted, STEP_KEEP),
        (QuotedEscape, _) => (Quoted, STEP_KEEP),

        (Quoted, Quote) => (QuoteSeen, 0),
        (Quoted, Escape) => (QuotedEscape, 0),
        (Quoted, DoomedCr | DoomedLf) => end_record(STEP_QUOTED | MARK_UNCLOSED_QUOTE),
        (Quoted, _) => (Quoted, STEP_KEEP),

        (AfterCr, Lf | DoomedLf) => (RecordStart, 0),
        (AfterCr, _) if dialect.line_end == LineEnd::CrLf => (RecordStart, 0), // an LF has no class there
        (_, Cr | Lf | DoomedCr | DoomedLf) => end_record(match state {
            RecordStart | AfterCr | Indent => MARK_BLANK | unquoted,
            InComment => MARK_IGNORED,
            QuoteSeen | Closed | AfterQuote | Decoded => STEP_QUOTED,
            _ => unquoted,
        }),

        // The value keeps its sign and its quotes, which tell that it is text.
        (RecordStart | AfterCr | FieldStart, Equals) | (FORMULA_TEXT, Quote) => (FORMULA, STEP_KEEP),
        (Indent, Equals) if trims => (FORMULA, STEP_KEEP),
        (FORMULA, Quote) | (FORMULA_TEXT, _) => (FORMULA_TEXT, STEP_KEEP),

        (RecordStart | AfterCr, Padding) => (RecordStart, 0),
        (RecordStart | AfterCr, Comment) | (InComment, _) => (InComment, 0),
        (RecordStart | AfterCr | Indent, Delimiter) if is_aligned => (Indent, 0),
        (FieldStart, Delimiter) if is_aligned => (FieldStart, 0),
        (QuoteSeen | Closed | AfterQuote | Decoded, Delimiter) => (next_field, STEP_END_FIELD | STEP_QUOTED),
        (_, Delimiter) => (next_field, STEP_END_FIELD | unquoted),

        (QuoteSeen, Quote) => (Quoted, STEP_KEEP), // as in: "say ""go"""
        (QuoteSeen | Closed, Space) => (Closed, 0),
        (QuoteSeen | Closed, _) => (AfterQuote, STEP_KEEP | MARK_TEXT_AFTER_QUOTE),
        (AfterQuote, _) => (AfterQuote, STEP_KEEP),

        (RecordStart | AfterCr | Indent, Space) => (Indent, if trims { 0 } else { STEP_KEEP }),
        (FieldStart, Space) if dialect.spaces != Spaces::Kept => (FieldStart, 0),
        (RecordStart | AfterCr | FieldStart, Quote) => (Quoted, 0),
        (Indent, Quote) if trims => (Quoted, 0),
        (_, Escape) => (UnquotedEscape, 0),
        (Decoded, _) => (Decoded, STEP_KEEP),
        _ => (Unquoted, STEP_KEEP), // quotes too, as in: 3" nail
    }
}

/// Which lines `skip_blanks` skips.
#[derive(Clone, Copy)]
pub struct BlankLineOptions {
    pub empty_lines: bool,
    /// The longest comment, which is 0 for none.
    pub comment_bytes: usize,
}

/// A dialect, and the table that reads it.
#[derive(Clone, Debug)]
pub struct Grammar {
    pub dialect: Dialect,
    pub automaton: Automaton,
    /// For each byte, whether it is mere text in the middle of any field.
    pub(super) is_ordinary: [bool; 256],
}

/// The dialect determines the tables.
impl PartialEq for Grammar {
    fn eq(&self, other: &Grammar) -> bool {
        self.dialect == other.dialect
    }
}

impl Eq for Grammar {}

impl Hash for Grammar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.dialect.hash(state);
    }
}

impl Grammar {
    pub fn new(dialect: Dialect) -> Self {
        let mut classes = [Other; 256];
        let short_delimiter = (dialect.delimiter.len() == 1).then(|| dialect.delimiter[0]);
        let feed = match dialect.line_end {
            LineEnd::Any | LineEnd::LfOrCrLf => Some(b'\n'),
            LineEnd::CrLf => None,
            LineEnd::Byte(byte) => Some(byte),
        };
        let special = [
            (Some(0), Padding),
            (Some(b' '), Space),
            (dialect.has_formulas().then_some(b'='), Equals),
            (dialect.comment, Comment),
            (dialect.escape, Escape),
            (dialect.quote, Quote),
            (short_delimiter, Delimiter),
            (dialect.line_end.pairs().then_some(b'\r'), Cr),
            (feed, Lf),
        ];
        for (byte, class) in special {
            if let Some(byte) = byte {
                classes[usize::from(byte)] = class;
            }
        }
        let mut steps = [[0; STATES]; STATES];
        for class in ALL_CLASSES {
            for state in (0..=ParserState::MAX_VALUE).filter_map(ParserState::from_integer) {
                let (next, flags) = step(&dialect, state, class);
                steps[class as usize][state as usize] = next as u16 | flags;
            }
        }
        let mut delimiter = [0; LOOKAHEAD];
        delimiter[..dialect.delimiter.len()].copy_from_slice(&dialect.delimiter);
        let mut unescaped = std::array::from_fn(|byte| byte as u8);
        if dialect.unescapes {
            for (letter, byte) in ESCAPED_LETTERS {
                unescaped[usize::from(letter)] = byte;
            }
        }
        let cr_needs_lf = matches!(dialect.line_end, LineEnd::LfOrCrLf | LineEnd::CrLf);
        let automaton = Automaton {
            classes,
            steps,
            delimiter,
            delimiter_length: dialect.delimiter.len() as u32,
            unescaped,
            unescapes: dialect.unescapes,
            cr_needs_lf,
            looks_ahead: short_delimiter.is_none() || classes.contains(&Escape) || cr_needs_lf,
        };
        let mut is_ordinary = classes.map(|class| matches!(class, Other | Space | Comment | Padding | Equals));
        is_ordinary[usize::from(dialect.delimiter[0])] = false;
        Grammar { dialect, automaton, is_ordinary }
    }

    /// The class of the first byte of `rest`.
    #[inline]
    pub fn class_at(&self, rest: &[u8]) -> Class {
        let class = self.automaton.classes[usize::from(rest[0])];
        if !self.automaton.looks_ahead {
            return class;
        }
        if rest.starts_with(&self.dialect.delimiter) {
            return Delimiter;
        }
        match class {
            Cr if self.automaton.cr_needs_lf && !rest.starts_with(b"\r\n") => Other,
            // As in \N and C:\temp.
            Escape if !rest.get(1).is_some_and(|&next| self.needs_escape(next)) => Other,
            _ => class,
        }
    }

    /// The length of the NULs and byte order marks that a record starts with. The table alone knows only of NULs.
    #[inline]
    pub fn padding(&self, record: &[u8]) -> usize {
        let mut length = 0;
        while let rest @ [0 | 0xef, ..] = &record[length..] {
            length += match self.class_at(rest) {
                Padding => 1,
                Other if rest.starts_with(BYTE_ORDER_MARK) => BYTE_ORDER_MARK.len(),
                _ => break,
            };
        }
        length
    }

    fn needs_escape(&self, byte: u8) -> bool {
        byte == self.automaton.delimiter[0]
            || self.automaton.unescaped[usize::from(byte)] != byte
            || matches!(self.automaton.classes[usize::from(byte)], Quote | Escape | Cr | Lf)
    }

    #[inline]
    pub fn step(&self, state: u16, class: Class) -> u16 {
        self.automaton.steps[class as usize][usize::from(state & STEP_STATE)]
    }

    /// Skips blank lines that start in a range, from its start, and returns the position after them and their count.
    /// It is far faster than the scanner. It may leave some, and always leaves one that more text could change.
    pub fn skip_blanks(&self, text: &[u8], range: Range<usize>, blanks: BlankLineOptions) -> (usize, u64) {
        let line_end = self.dialect.line_end;
        let mut at = range.start;
        let mut lines = 0;
        while at < range.end && at + LOOKAHEAD <= text.len() {
            let length = match self.class_at(&text[at..]) {
                Class::Cr | Class::Lf if blanks.empty_lines => {
                    let (bytes, count) = line_end.run_at_start(&text[at..range.end.min(text.len())]);
                    if count > 0 {
                        at += bytes;
                        lines += count as u64;
                        continue;
                    }
                    Some(0)
                }
                Class::Comment => {
                    let rest = &text[at..];
                    line_end.places(&rest[..rest.len().min(blanks.comment_bytes)]).next()
                }
                _ => None,
            };
            let Some(length) = length.filter(|length| at + length + LOOKAHEAD <= text.len()) else { break };
            at = line_end.after(text, at + length);
            lines += 1;
        }
        (at, lines)
    }
}
