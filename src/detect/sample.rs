//! Records from the start of a text and from places throughout it.

use crate::abi::{MARK_TEXT_AFTER_QUOTE, MARK_UNCLOSED_QUOTE, NumberStyle, ParseOptions, label_of};
use crate::dialect::{BlankLineOptions, Field, Grammar, ScannedRecord, Scanner};
use crate::values::{DateTime, Number, Patterns, affix_of, trimmed};
use std::ops::Range;
use std::sync::LazyLock;

const HEAD_BYTES: usize = 32 << 10;
/// The least number of records in the head, if they are not too long, to get past a preamble.
const HEAD_RECORDS: usize = 100;
const MAX_HEAD_BYTES: usize = 1 << 20;
const WINDOW_BYTES: usize = 8 << 10;
const WINDOW_RECORDS: usize = 5;
const MAX_WINDOW_RECORD: usize = 128 << 10;

/// What a cell seems to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellKind {
    Empty,
    Null,
    Bool,
    Number,
    DateTime,
    Text,
}

#[derive(Clone, Debug)]
pub struct Cell {
    pub value: Vec<u8>,
    pub quoted: bool,
    pub after_space: bool,
}

impl Cell {
    pub fn text(&self) -> &[u8] {
        trimmed(&self.value)
    }

    pub fn kind(&self) -> CellKind {
        kind_of(self.text())
    }
}

pub fn kind_of(text: &[u8]) -> CellKind {
    static OPTIONS: LazyLock<ParseOptions> = LazyLock::new(|| Patterns::default().spellings(NumberStyle::USUAL, false));
    let mut patterns = OPTIONS.patterns.iter().take(Patterns::BUILT_IN.count_ones() as usize);
    if text.is_empty() {
        CellKind::Empty
    } else if crate::values::is_null_word(text) || text == b"\\N" {
        CellKind::Null
    } else if crate::values::parse_bool(text).is_some() {
        CellKind::Bool
    } else if NumberStyle::USUAL.into_iter().any(|style| Number::scan(text, style).is_some()) {
        CellKind::Number
    } else if text.len() > 64 || !text.iter().any(u8::is_ascii_digit) {
        CellKind::Text
    } else if patterns.any(|pattern| DateTime::parse(text, pattern).is_some()) {
        CellKind::DateTime
    } else if affix_of(text).is_some() {
        CellKind::Number
    } else {
        CellKind::Text
    }
}

impl CellKind {
    pub fn is_typed(self) -> bool {
        matches!(self, CellKind::Bool | CellKind::Number | CellKind::DateTime)
    }
}

/// A record that is not blank.
#[derive(Clone, Debug, Default)]
pub struct Row {
    pub scanned: ScannedRecord,
    pub width: usize,
    pub cells: Vec<Cell>,
}

impl Row {
    /// The record as it is written, without its padding or its line end.
    pub fn source<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        &text[self.scanned.start + self.scanned.padding..self.scanned.end]
    }

    /// The cell of one of its fields, or of one of its input's labels.
    pub fn cell<'a>(&'a self, source: u32, labels: &'a [Cell]) -> Option<&'a Cell> {
        label_of(source).map_or_else(|| self.cells.get(source as usize), |label| labels.get(label))
    }

    pub fn values(&self) -> Vec<&[u8]> {
        self.cells.iter().map(|cell| &cell.value[..]).collect()
    }

    /// Whether it comes straight after another, with no blank line between them.
    pub fn follows(&self, above: &Row) -> bool {
        above.scanned.next == self.scanned.start
    }

    pub fn has_quoted_cell(&self) -> bool {
        self.cells.iter().any(|cell| cell.quoted)
    }

    pub fn has_quote_error(&self) -> bool {
        self.scanned.marks & (MARK_TEXT_AFTER_QUOTE | MARK_UNCLOSED_QUOTE) != 0
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.text().is_empty()).count()
    }

    pub fn ends_empty(&self) -> bool {
        self.cells.last().is_some_and(|cell| cell.value.is_empty())
    }

    /// Whether every field after the first `columns` is empty.
    pub fn is_empty_past(&self, columns: usize) -> bool {
        self.cells.iter().skip(columns).all(|cell| cell.value.is_empty())
    }

    pub fn is_all_text(&self) -> bool {
        !self.cells.iter().any(|cell| cell.kind().is_typed())
    }
}

/// The records from `start`, as far as the first that is too long.
pub fn rows<'a>(text: &'a [u8], grammar: &'a Grammar, start: usize, limit: usize) -> Rows<'a> {
    let blanks = BlankLineOptions { empty_lines: true, comment_bytes: limit };
    Rows { text, grammar, scanner: Scanner::new(grammar, limit), blanks, at: start, until: text.len() }
}

pub struct Rows<'a> {
    text: &'a [u8],
    grammar: &'a Grammar,
    scanner: Scanner<'a>,
    blanks: BlankLineOptions,
    at: usize,
    /// No record is looked for from here on.
    until: usize,
}

impl Iterator for Rows<'_> {
    type Item = Row;

    fn next(&mut self) -> Option<Row> {
        let scanned = loop {
            (self.at, _) = self.grammar.skip_blanks(self.text, self.at..self.until, self.blanks);
            if self.at >= self.until {
                return None;
            }
            let scanned = self.scanner.scan(self.text, self.at);
            self.at = scanned.next;
            if !scanned.is_blank() {
                break scanned;
            }
        };
        let cell = |field: &Field| Cell {
            value: self.scanner.value(field).to_vec(),
            quoted: field.quoted,
            after_space: self.text.get(field.source.start) == Some(&b' '),
        };
        let cells = self.scanner.fields().iter().map(cell).collect();
        Some(Row { scanned, width: self.scanner.field_count(), cells })
    }
}

/// The records of a text with commas.
#[cfg(test)]
pub fn rows_of(text: &str) -> Vec<Row> {
    rows(text.as_bytes(), &Grammar::new(Default::default()), 0, usize::MAX).collect()
}

/// As much of a text as is known.
#[derive(Clone, Copy)]
pub struct KnownText<'a> {
    /// The start of the text, and then any excerpts.
    pub bytes: &'a [u8],
    pub start_length: usize,
    /// Whether the start is all of the text.
    pub is_whole: bool,
    /// Of the whole text, or as much of it as has been read.
    pub length: usize,
    /// Excerpts from throughout the text, in order. The last ends with the data.
    pub excerpts: &'a [Range<usize>],
    /// Starts with a record that an earlier layout could not read.
    pub suspect: Option<&'a Range<usize>>,
    /// Whether its name says that tabs part its fields.
    pub is_tsv: bool,
}

impl<'a> KnownText<'a> {
    pub fn of_start(bytes: &'a [u8], is_whole: bool) -> Self {
        KnownText {
            bytes,
            start_length: bytes.len(),
            length: bytes.len(),
            is_whole,
            excerpts: &[],
            suspect: None,
            is_tsv: false,
        }
    }

    pub fn start(&self) -> &'a [u8] {
        &self.bytes[..self.start_length]
    }
}

/// Where samples are taken.
#[derive(Clone, Copy)]
pub struct Sampler<'a> {
    pub known: KnownText<'a>,
    /// Where the table's first record may be.
    pub start: usize,
    pub limit: usize,
}

pub struct Sample {
    pub head: Vec<Row>,
    pub later: Vec<Row>,
    /// The head would have more records if more of the text were known.
    pub is_short: bool,
}

impl Sampler<'_> {
    /// The head, and up to `windows` later stretches, of which the last ends with the text.
    pub fn take(&self, grammar: &Grammar, windows: usize) -> Sample {
        let KnownText { bytes, is_whole, excerpts, suspect, .. } = self.known;
        let text = self.known.start();
        let (head, is_short) = self.head(grammar);

        let mut later = Vec::new();
        let head_end = head.last().map_or(text.len(), |row| row.scanned.next);
        // The last window needs enough records to find a true record start before the text ends.
        let record_bytes = (head_end - self.start) / head.len().max(1);
        let last_bytes = WINDOW_BYTES.max(WINDOW_RECORDS * record_bytes.min(MAX_WINDOW_RECORD));
        if excerpts.is_empty() {
            let rest = text.len() - head_end;
            let windows = windows.min(rest.div_ceil(4 * WINDOW_BYTES));
            let last = rest.saturating_sub(last_bytes);
            for index in 1..=windows {
                later.extend(window(text, is_whole, grammar, head_end + last / windows * index, index == windows));
            }
        } else {
            let windows = windows.min(excerpts.len());
            for index in 1..=windows {
                let excerpt = &excerpts[excerpts.len() * index / windows - 1];
                let is_last = index == windows;
                let from =
                    if is_last { excerpt.start.max(excerpt.end.saturating_sub(last_bytes)) } else { excerpt.start };
                later.extend(window(&bytes[..excerpt.end], is_last, grammar, from, is_last));
            }
        }
        if let Some(suspect) = suspect {
            later.extend(rows(&bytes[..suspect.end], grammar, suspect.start, self.limit).take(WINDOW_RECORDS));
        }
        Sample { head, later, is_short }
    }

    /// The first records, and whether there would be more if more of the text were known.
    fn head(&self, grammar: &Grammar) -> (Vec<Row>, bool) {
        let text = self.known.start();
        let is_whole = self.known.is_whole;
        let mut head = Vec::new();
        let mut found = rows(text, grammar, self.start, self.limit);
        while let Some(row) = found.next() {
            if row.scanned.is_near_end && !is_whole {
                return (head, true);
            }
            let is_too_long = row.scanned.too_long;
            head.push(row);
            if is_too_long {
                return (head, false);
            }
            if head.len() >= 2 {
                let head_bytes = if head.len() < HEAD_RECORDS { MAX_HEAD_BYTES } else { HEAD_BYTES };
                found.until = text.len().min(self.start + head_bytes);
            }
        }
        (head, !is_whole && found.at == text.len())
    }
}

/// A window may open inside quotes, so its records count only after two sound ones of one width.
fn window(text: &[u8], is_whole: bool, grammar: &Grammar, from: usize, is_last: bool) -> Vec<Row> {
    let near = &text[from..text.len().min(from + MAX_WINDOW_RECORD)];
    let line_end = grammar.dialect.line_end;
    let Some(at) = line_end.places(near).next() else { return Vec::new() };
    let start = line_end.after(text, from + at);
    let is_near = |(count, row): &(usize, Row)| {
        let is_cut = row.scanned.too_long || (row.scanned.is_near_end && !is_whole);
        !is_cut && (is_last || *count < WINDOW_RECORDS || row.scanned.start < start + WINDOW_BYTES)
    };
    let mut near = rows(text, grammar, start, MAX_WINDOW_RECORD);
    near.until = text.len().min(start + (WINDOW_RECORDS + 1) * MAX_WINDOW_RECORD);
    let mut found: Vec<Row> = near.enumerate().take_while(is_near).map(|(_, row)| row).collect();
    let is_sound = |pair: &[Row]| pair[0].width == pair[1].width && !pair.iter().any(Row::has_quote_error);
    let in_step = found
        .windows(2)
        .enumerate()
        .position(|(at, pair)| is_sound(pair) && (pair[0].width > 1 || found[at..].iter().all(|row| row.width == 1)));
    let found = found.split_off(in_step.map_or(found.len(), |at| at + 2));
    // Lines of prose, deep inside a long field, can pass that test but do not stay even.
    let uneven = found.windows(2).filter(|pair| pair[0].width != pair[1].width).count();
    if 4 * uneven > found.len() { Vec::new() } else { found }
}

/// The commonest width; of equals, the one seen first.
pub fn usual_width<'a>(rows: impl Iterator<Item = &'a Row>) -> Option<usize> {
    let mut counts = foldhash::HashMap::<usize, (usize, usize)>::default();
    for (index, row) in rows.enumerate() {
        counts.entry(row.width).or_insert((0, usize::MAX - index)).0 += 1;
    }
    counts.into_iter().max_by_key(|&(_, rank)| rank).map(|(width, _)| width)
}
