//! Records from the start of a text and from places throughout it.

use crate::abi::*;
use crate::dialect::{Grammar, Scanned, Scanner, after_line_end};
use crate::values::{Moment, Number, Patterns, trimmed};
use std::sync::LazyLock;

const HEAD_BYTES: usize = 32 << 10;
/// The head has at least so many records, if they are not too long, to get past a preamble.
const HEAD_RECORDS: usize = 100;
const MAX_HEAD_BYTES: usize = 1 << 20;
const WINDOW_BYTES: usize = 8 << 10;
const WINDOW_RECORDS: usize = 5;
const MAX_WINDOW_RECORD: usize = 128 << 10;

/// What a cell seems to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    Empty,
    Null,
    Bool,
    Number,
    Moment,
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

    pub fn look(&self) -> Look {
        look_of(self.text())
    }
}

pub fn look_of(text: &[u8]) -> Look {
    const STYLES: [NumberStyle; 2] = [NumberStyle { mark: b'.', group: b',' }, NumberStyle { mark: b',', group: b'.' }];
    static SPELLINGS: LazyLock<Spellings> = LazyLock::new(|| Patterns::default().spellings(STYLES, false));
    let mut patterns = SPELLINGS.patterns.iter().take(Patterns::BUILT_IN.count_ones() as usize);
    if text.is_empty() {
        Look::Empty
    } else if crate::values::is_null_word(text) || text == b"\\N" {
        Look::Null
    } else if crate::values::parse_bool(text).is_some() {
        Look::Bool
    } else if STYLES.into_iter().any(|style| Number::scan(text, style).is_some()) {
        Look::Number
    } else if text.len() > 64 || !text.iter().any(u8::is_ascii_digit) {
        Look::Text
    } else if patterns.any(|pattern| Moment::parse(text, pattern).is_some()) {
        Look::Moment
    } else if crate::schema::affix_of(text).is_some() {
        Look::Number
    } else {
        Look::Text
    }
}

impl Look {
    pub fn is_typed(self) -> bool {
        matches!(self, Look::Bool | Look::Number | Look::Moment)
    }
}

/// A record that is not blank.
#[derive(Clone, Debug)]
pub struct Row {
    pub scanned: Scanned,
    pub width: usize,
    pub cells: Vec<Cell>,
}

impl Row {
    pub fn has_quote_fault(&self) -> bool {
        self.scanned.marks & (MARK_TEXT_AFTER_QUOTE | MARK_UNCLOSED_QUOTE) != 0
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.text().is_empty()).count()
    }

    pub fn ends_empty(&self) -> bool {
        self.cells.last().is_some_and(|cell| cell.value.is_empty())
    }

    pub fn is_all_text(&self) -> bool {
        !self.cells.iter().any(|cell| cell.look().is_typed())
    }
}

/// The records from `start`, as far as the first that is too long.
pub fn rows<'a>(
    text: &'a [u8],
    grammar: &'a Grammar,
    mut start: usize,
    limit: usize,
) -> impl Iterator<Item = Row> + 'a {
    let mut scanner = Scanner::new(grammar, limit);
    std::iter::from_fn(move || {
        while start < text.len() {
            let scanned = scanner.scan(text, start);
            start = scanned.next;
            if !scanned.is_blank() {
                let cell = |field: &crate::dialect::Field| Cell {
                    value: scanner.value(field).to_vec(),
                    quoted: field.quoted,
                    after_space: text.get(field.source.start) == Some(&b' '),
                };
                return Some(Row {
                    scanned,
                    width: scanner.field_count(),
                    cells: scanner.fields().iter().map(cell).collect(),
                });
            }
        }
        None
    })
}

/// Where samples are taken.
#[derive(Clone, Copy)]
pub struct Sampler<'a> {
    pub text: &'a [u8],
    pub start: usize,
    pub limit: usize,
    /// A record start that must be looked at too.
    pub suspect: Option<usize>,
}

pub struct Sample {
    pub head: Vec<Row>,
    pub later: Vec<Row>,
}

impl Sampler<'_> {
    /// The head, and up to `windows` later stretches, of which the last ends with the text.
    pub fn take(&self, grammar: &Grammar, windows: usize) -> Sample {
        let in_head = |(count, row): &(usize, Row)| {
            let before = row.scanned.start - self.start;
            *count < 2 || before < if *count < HEAD_RECORDS { MAX_HEAD_BYTES } else { HEAD_BYTES }
        };
        let head: Vec<Row> = rows(self.text, grammar, self.start, self.limit)
            .enumerate()
            .take_while(in_head)
            .map(|(_, row)| row)
            .collect();
        let head_end = head.last().map_or(self.text.len(), |row| row.scanned.next);
        let rest = self.text.len() - head_end;
        let windows = windows.min(rest.div_ceil(4 * WINDOW_BYTES));
        // The last window must have time to find its footing before the text ends.
        let record_bytes = (head_end - self.start) / head.len().max(1);
        let last = rest.saturating_sub(WINDOW_BYTES.max(WINDOW_RECORDS * record_bytes.min(MAX_WINDOW_RECORD)));
        let mut later: Vec<Row> = (1..=windows)
            .flat_map(|index| self.window(grammar, head_end + last / windows * index, index == windows))
            .collect();
        later.extend(
            self.suspect.into_iter().flat_map(|start| rows(self.text, grammar, start, self.limit).take(WINDOW_RECORDS)),
        );
        Sample { head, later }
    }

    /// A window may open inside quotes, so its records count only after two sound ones of one width.
    fn window(&self, grammar: &Grammar, from: usize, is_last: bool) -> Vec<Row> {
        let near = &self.text[from..self.text.len().min(from + MAX_WINDOW_RECORD)];
        let Some(line_end) = memchr::memchr2(b'\r', b'\n', near) else { return Vec::new() };
        let start = after_line_end(self.text, from + line_end);
        let is_near = |(count, row): &(usize, Row)| {
            !row.scanned.too_long && (is_last || *count < WINDOW_RECORDS || row.scanned.start < start + WINDOW_BYTES)
        };
        let mut found: Vec<Row> = rows(self.text, grammar, start, MAX_WINDOW_RECORD)
            .enumerate()
            .take_while(is_near)
            .map(|(_, row)| row)
            .collect();
        let is_sound = |pair: &[Row]| pair[0].width == pair[1].width && !pair.iter().any(Row::has_quote_fault);
        let footing = found.windows(2).enumerate().position(|(at, pair)| {
            is_sound(pair) && (pair[0].width > 1 || found[at..].iter().all(|row| row.width == 1))
        });
        let found = found.split_off(footing.map_or(found.len(), |at| at + 2));
        // Lines of prose, deep inside a long field, can pass that test but do not stay even.
        let uneven = found.windows(2).filter(|pair| pair[0].width != pair[1].width).count();
        if 4 * uneven > found.len() { Vec::new() } else { found }
    }
}

/// The commonest width; of equals, the one seen first.
pub fn usual_width<'a>(rows: impl Iterator<Item = &'a Row>) -> Option<usize> {
    let mut counts = foldhash::HashMap::<usize, (usize, usize)>::default();
    for (index, row) in rows.enumerate() {
        counts.entry(row.width).or_insert((0, usize::MAX - index)).0 += 1;
    }
    counts.into_iter().max_by_key(|&(_, rank)| rank).map(|(width, _)| width)
}
