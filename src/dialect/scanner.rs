//! Reads one record at a time, by the grammar's table: the baseline that both engines must agree with.

use super::{Grammar, ParserState, Spaces};
use crate::abi::*;
use std::ops::Range;

/// One field of a scanned record.
#[derive(Clone, Debug)]
pub struct Field {
    /// Its value, in the scanner's buffer.
    value: Range<usize>,
    /// Where it stands in the text, quotes included.
    pub source: Range<usize>,
    pub quoted: bool,
    pub marks: u16,
}

/// A scanned record.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScannedRecord {
    pub start: usize,
    /// The length of the NULs and byte order marks that it starts with.
    pub padding: usize,
    /// Where its line end is.
    pub end: usize,
    /// Where the next record starts.
    pub next: usize,
    /// Its line ends, the last included.
    pub lines: u32,
    pub marks: u16,
    /// It passed the limit, where scanning stopped.
    pub too_long: bool,
    /// Scanning stopped near the end of the text, where more text could change the record.
    pub is_near_end: bool,
}

impl ScannedRecord {
    /// Whether it is an empty line, a line of spaces or a comment.
    pub fn is_blank(&self) -> bool {
        self.marks & (MARK_BLANK | MARK_IGNORED) != 0
    }
}

/// Classifies a record by its marks and its field count, and returns the verdict and the effective column count.
/// `extras_are_empty` describes the fields past the expected columns, if there are any.
#[inline]
pub fn verdict(shape: &RecordShape, marks: u16, fields: u32, extras_are_empty: bool) -> (u32, u32) {
    let columns = if shape.drops_empty_extras && extras_are_empty { fields.min(shape.columns) } else { fields };
    let verdict = if marks & MARK_IGNORED != 0 || (marks & MARK_BLANK != 0 && shape.columns != 1) {
        VERDICT_IGNORED
    } else if marks & MARK_UNCLOSED_QUOTE != 0 {
        VERDICT_UNCLOSED_QUOTE
    } else if marks & MARK_TEXT_AFTER_QUOTE != 0 {
        VERDICT_TEXT_AFTER_QUOTE
    } else if columns < shape.columns && !shape.pad_short {
        VERDICT_TOO_FEW
    } else if columns > shape.columns {
        VERDICT_TOO_MANY
    } else if marks & MARK_INVALID_UTF8 != 0 {
        VERDICT_INVALID_UTF8
    } else {
        VERDICT_ROW
    };
    (verdict, columns)
}

/// A quoted field that does not close properly.
#[derive(Debug)]
struct UnclosedQuote {
    /// The first line end in the field.
    line_end: usize,
    is_near_end: bool,
}

/// Fields past the widest table are counted but not kept.
const MAX_KEPT_FIELDS: usize = 1 << 16;

pub struct Scanner<'a> {
    grammar: &'a Grammar,
    limit: usize,
    values: Vec<u8>,
    fields: Vec<Field>,
    field_count: usize,
}

impl<'a> Scanner<'a> {
    /// A scanner of records of up to `limit` bytes.
    pub fn new(grammar: &'a Grammar, limit: usize) -> Self {
        Scanner { grammar, limit, values: Vec::new(), fields: Vec::new(), field_count: 0 }
    }

    /// The fields of the last record.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub fn field_count(&self) -> usize {
        self.field_count
    }

    /// A field's text, with quotes and escapes resolved.
    pub fn value(&self, field: &Field) -> &[u8] {
        let mut value = &self.values[field.value.clone()];
        let trims = self.grammar.dialect.spaces == Spaces::Trimmed && !field.quoted;
        while trims && let [rest @ .., b' '] = value {
            value = rest;
        }
        value
    }

    /// Whether the last record's last field has no text.
    pub fn ends_empty(&self) -> bool {
        self.fields.last().is_some_and(|field| field.value.start == self.values.len())
    }

    /// Classifies the last record, and describes it as if it were the first of a chunk.
    pub fn judge(&self, shape: &RecordShape, scanned: &ScannedRecord) -> Record {
        let first_extra = self.fields.get(shape.columns as usize);
        let extras_are_empty = first_extra.is_some_and(|field| field.value.start == self.values.len());
        let (verdict, columns) = if scanned.too_long {
            (VERDICT_TOO_LONG, 0)
        } else {
            verdict(shape, scanned.marks, self.field_count as u32, extras_are_empty)
        };
        Record { length: (scanned.end - scanned.start) as u32, columns, verdict, ..Record::default() }
    }

    /// Reads the record at `start`, which is before the end of the text.
    pub fn scan(&mut self, text: &[u8], start: usize) -> ScannedRecord {
        let mut record = match self.scan_until(text, start, usize::MAX) {
            Ok(record) => record,
            Err(UnclosedQuote { line_end, is_near_end }) => {
                let record = self.scan_until(text, start, line_end).expect("a doomed line end closes the record");
                ScannedRecord { is_near_end, ..record }
            }
        };
        if !record.too_long && simdutf8::basic::from_utf8(&text[start..record.end]).is_err() {
            record.marks |= MARK_INVALID_UTF8;
        }
        record
    }

    /// Keeps the bytes at the start of a text that would change no state, and returns their count and their line ends'.
    #[inline(always)]
    fn skip(&mut self, step: u16, text: &[u8], is_past_line_end: bool) -> (usize, u32) {
        let Grammar { dialect, is_ordinary, .. } = self.grammar;
        let state = step & STEP_STATE;
        if state != ParserState::Quoted as u16 && state != ParserState::Unquoted as u16 {
            return (0, 0);
        }
        let mut length = text.iter().take_while(|&&byte| is_ordinary[usize::from(byte)]).count();
        let mut lines = 0;
        // Only a field's first line end can end its record. A quote that never closes may have very many.
        if is_past_line_end
            && state == ParserState::Quoted as u16
            && length > 0
            && let Some(quote) = dialect.quote
        {
            length = memchr::memchr2(quote, dialect.escape.unwrap_or(quote), text).unwrap_or(text.len());
            lines = dialect.line_end.count(&text[..length]) as u32;
        }
        self.values.extend_from_slice(&text[..length]);
        (length, lines)
    }

    /// Fails with the first line end of a quoted field that does not close properly. Given that
    /// position as `doomed`, it ends the record there.
    fn scan_until(&mut self, text: &[u8], start: usize, doomed: usize) -> Result<ScannedRecord, UnclosedQuote> {
        self.values.clear();
        self.fields.clear();
        self.field_count = 0;
        let grammar = self.grammar;
        let end = text.len().min(start.saturating_add(self.limit));
        let padding = grammar.padding(&text[start..end]);
        let first = start + padding;
        let mut record = ScannedRecord { start, padding, ..ScannedRecord::default() };
        let is_near_end =
            |at: usize| at + LOOKAHEAD > text.len() && (at == text.len() || grammar.class_at(&text[at..]) != Class::Lf);
        let mut field = Field { value: 0..0, source: first..first, quoted: false, marks: 0 };
        let mut first_quoted_line_end = None;
        let mut step = ParserState::RecordStart as u16;
        let mut next = first;
        while next <= end {
            let (skipped, lines) = self.skip(step, &text[next..end], first_quoted_line_end.is_some());
            let at = next + skipped;
            next = at + 1;
            record.lines += lines;
            let mut class = if at < text.len() { grammar.class_at(&text[at..]) } else { Class::Lf };
            if matches!(class, Class::Cr | Class::Lf) {
                let ends_pair = class == Class::Lf && at > start && grammar.class_at(&text[at - 1..]) == Class::Cr;
                record.lines += u32::from(!ends_pair);
                if at == doomed {
                    class = Class::DoomedLf;
                } else if step & STEP_STATE == ParserState::Quoted as u16 {
                    first_quoted_line_end.get_or_insert(at);
                }
            }
            step = self.grammar.step(step, class);
            field.marks |= step & MARKS;
            if step & MARK_TEXT_AFTER_QUOTE != 0
                && let Some(line_end) = first_quoted_line_end
            {
                return Err(UnclosedQuote { line_end, is_near_end: is_near_end(at) });
            }
            if step & STEP_KEEP != 0 && at < text.len() {
                let byte = text[at];
                let is_escaped = step & STEP_ESCAPED != 0;
                self.values.push(if is_escaped { grammar.automaton.unescaped[usize::from(byte)] } else { byte });
            }
            if step & STEP_END_FIELD != 0 {
                let value_end = self.values.len();
                let after = at + grammar.dialect.delimiter.len();
                record.marks |= field.marks;
                self.field_count += 1;
                if self.fields.len() < MAX_KEPT_FIELDS {
                    field.value.end = value_end;
                    field.source.end = at;
                    field.quoted = step & STEP_QUOTED != 0;
                    self.fields.push(field);
                }
                field = Field { value: value_end..value_end, source: after..after, quoted: false, marks: 0 };
                first_quoted_line_end = None;
            }
            if step & STEP_END_RECORD != 0 {
                let next = grammar.dialect.line_end.after(text, at);
                return Ok(ScannedRecord { end: at, next, is_near_end: is_near_end(at), ..record });
            }
        }
        let is_near_end = is_near_end(end);
        match first_quoted_line_end {
            Some(line_end) => Err(UnclosedQuote { line_end, is_near_end }),
            None => Ok(ScannedRecord { end, next: text.len(), too_long: true, is_near_end, ..record }),
        }
    }
}
