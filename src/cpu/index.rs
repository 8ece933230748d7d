//! Finds a chunk's fields and records. Ordinary records take a short cut; the grammar reads the rest.

use super::specials::Specials;
use crate::abi::*;
use crate::dialect::{Scanner, Spaces, after_line_end, verdict};
use crate::engine::Scan;
use crate::fault::Extent;

const QUOTED: u32 = 1 << 31;
/// The value is not as it stands in the text, so it is in the index's own buffer.
const REWRITTEN: u32 = 1 << 31;

/// A flag in the top bit of each half.
#[derive(Clone, Copy)]
struct Field {
    start_and_rewritten: u32,
    length_and_quoted: u32,
}

/// The records that start in one range of the text.
pub struct Index<'a> {
    scan: &'a Scan<'a>,
    /// From the start of the chunk.
    text: &'a [u8],
    fields: Vec<Field>,
    rewritten: Vec<u8>,
    /// Ignored lines are left out.
    pub records: Vec<Record>,
    pub extent: Extent,
}

/// Where a record ends.
struct End {
    at: usize,
    lines: u32,
}

impl<'a> Index<'a> {
    pub fn new(scan: &'a Scan<'a>) -> Self {
        Index {
            scan,
            text: &[],
            fields: Vec::new(),
            rewritten: Vec::new(),
            records: Vec::new(),
            extent: Extent::default(),
        }
    }

    /// A field's value, and whether it was quoted. A field that the record lacks is empty.
    #[inline(always)]
    pub fn field(&self, record: &Record, source: u32) -> (&[u8], bool) {
        if source >= record.columns {
            return if source == SOURCE_NAME { (&self.scan.rules.input_name, true) } else { (&[], false) };
        }
        let field = self.fields[(record.first_field + source) as usize];
        let buffer = if field.start_and_rewritten & REWRITTEN == 0 { self.text } else { &self.rewritten };
        let span = Span { start: field.start_and_rewritten & !REWRITTEN, length: field.length_and_quoted & !QUOTED };
        (&buffer[span.range()], field.length_and_quoted & QUOTED != 0)
    }

    /// Reads from `start`, a record start, until a record starts at `until` or later, or there are `most`.
    pub fn build(&mut self, start: usize, until: usize, most: usize) {
        let (scan, until) = (self.scan, until - start);
        let (dialect, limit) = (&scan.grammar.dialect, scan.shape.max_record_bytes as usize);
        self.text = &scan.text[start..];
        self.fields.clear();
        self.rewritten.clear();
        self.records.clear();
        self.extent = Extent::default();

        let is_simple = scan.grammar.automaton.looks_ahead == 0 && dialect.spaces == Spaces::Kept;
        let reach = &self.text[..self.text.len().min(until + limit)];
        let mut specials =
            Specials::new(reach, [dialect.delimiter[0], dialect.quote.unwrap_or(b'\n'), b'\r', b'\n'], 0);
        let mut scanner = Scanner::new(scan.grammar, limit);
        let mut utf8 = Utf8Check { text: self.text, valid_until: 0 };
        while self.extent.bytes < until && self.records.len() < most {
            let (start, first_field) = (self.extent.bytes, self.fields.len());
            let simple = is_simple
                .then(|| self.split(&mut specials, start))
                .flatten()
                .filter(|end| end.at - start <= limit && utf8.holds(start, end.at));
            let (record, next, lines) = if let Some(end) = simple {
                let last_is_empty = self.fields.last().is_some_and(|field| field.length_and_quoted & !QUOTED == 0);
                let (verdict, columns) =
                    verdict(&scan.shape, 0, (self.fields.len() - first_field) as u32, last_is_empty);
                let next = after_line_end(self.text, end.at);
                if next > end.at + 1 {
                    specials.next();
                }
                (Record { length: (end.at - start) as u32, columns, verdict, ..Record::default() }, next, end.lines)
            } else {
                self.fields.truncate(first_field);
                let scanned = scanner.scan(self.text, start);
                let record = scanner.judge(&scan.shape, &scanned);
                if record.verdict == VERDICT_ROW {
                    scanner.fields().iter().for_each(|field| self.push_rewritten([scanner.value(field)], field.quoted));
                }
                specials.seek(scanned.next);
                (record, scanned.next, scanned.lines)
            };
            if record.verdict != VERDICT_IGNORED {
                let (line, ordinal) = (self.extent.lines as u32, self.records.len() as u32);
                self.records.push(Record {
                    start: start as u32,
                    line,
                    ordinal,
                    first_field: first_field as u32,
                    ..record
                });
            }
            self.extent =
                Extent { bytes: next, lines: self.extent.lines + u64::from(lines), records: self.records.len() as u64 };
        }
    }

    /// Splits a record that is well formed, not blank and not too wide. Gives up on any other.
    #[inline(always)]
    fn split(&mut self, specials: &mut Specials, record_start: usize) -> Option<End> {
        let (text, dialect) = (self.text, &self.scan.grammar.dialect);
        let (delimiter, most_fields) = (dialect.delimiter[0], self.fields.len() + self.scan.shape.columns as usize + 1);
        let (mut start, mut lines) = (record_start, 1);
        if dialect.comment == Some(text[start]) {
            return None;
        }
        while self.fields.len() < most_fields {
            let mut at = specials.next()?;
            while text[at] != delimiter && at != start && !matches!(text[at], b'\r' | b'\n') {
                at = specials.next()?; // a quote inside a field is a character
            }
            if text[at] == delimiter || matches!(text[at], b'\r' | b'\n') {
                self.fields.push(Field { start_and_rewritten: start as u32, length_and_quoted: (at - start) as u32 });
            } else {
                at = self.split_quoted(specials, at, &mut lines)?;
            }
            if text[at] != delimiter {
                let may_be_blank = start == record_start && (at == start || text[start] == b' ');
                return (!may_be_blank).then_some(End { at, lines });
            }
            start = at + 1;
        }
        None
    }

    /// Takes the field that opens at `open`, and gives the place of the delimiter or line end after it.
    #[inline(always)]
    fn split_quoted(&mut self, specials: &mut Specials, open: usize, lines: &mut u32) -> Option<usize> {
        let (text, quote) = (self.text, self.text[open]);
        let mut has_pairs = false;
        let (close, after) = loop {
            let at = specials.next()?;
            if text[at] != quote {
                *lines += u32::from(text[at] == b'\r' || (text[at] == b'\n' && text[at - 1] != b'\r'));
                continue;
            }
            let next = specials.next().filter(|&next| next == at + 1)?;
            if text[next] != quote {
                break (at, next);
            }
            has_pairs = true;
        };
        let value = &text[open + 1..close];
        if has_pairs {
            // Each part ends with the first quote of a pair, and the second is passed over.
            let mut from = 0;
            let ends = memchr::memchr_iter(quote, value).step_by(2).map(|at| at + 1).chain([value.len()]);
            self.push_rewritten(ends.map(|end| &value[std::mem::replace(&mut from, end + 1)..end]), true);
        } else {
            self.fields
                .push(Field { start_and_rewritten: open as u32 + 1, length_and_quoted: value.len() as u32 | QUOTED });
        }
        Some(after)
    }

    fn push_rewritten<'b>(&mut self, parts: impl IntoIterator<Item = &'b [u8]>, quoted: bool) {
        let start = self.rewritten.len();
        parts.into_iter().for_each(|part| self.rewritten.extend_from_slice(part));
        let length = (self.rewritten.len() - start) as u32;
        self.fields.push(Field {
            start_and_rewritten: start as u32 | REWRITTEN,
            length_and_quoted: length | if quoted { QUOTED } else { 0 },
        });
    }
}

/// Checks many records' UTF-8 in one go.
struct Utf8Check<'a> {
    text: &'a [u8],
    valid_until: usize,
}

impl Utf8Check<'_> {
    const AHEAD: usize = 16 << 10;

    #[inline(always)]
    fn holds(&mut self, start: usize, end: usize) -> bool {
        if end > self.valid_until {
            let ahead = &self.text[start..self.text.len().min(end + Self::AHEAD)];
            self.valid_until =
                start + simdutf8::compat::from_utf8(ahead).map_or_else(|error| error.valid_up_to(), str::len);
        }
        end <= self.valid_until
    }
}
