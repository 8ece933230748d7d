//! Works out how a text is laid out: its dialect, its header, and where its data starts and ends.

mod dialect;
mod finder;
mod footer;
mod header;
mod options;
mod sample;
mod titles;

pub use options::TextOptions;
pub use sample::{Cell, Row, rows};

use crate::abi::*;
use crate::dialect::{Grammar, Spaces, after_line_end};
use crate::fault::Position;
use finder::Finder;
use sample::Sampler;

pub const MAX_COLUMNS: usize = 65_535;
/// Type hints come from a window in every so many bytes, up to a number of windows.
const BYTES_PER_WINDOW: usize = 4 << 20;
const MAX_WINDOWS: usize = 128;

/// What the user should know of a layout.
#[derive(Clone, Debug)]
pub enum Remark {
    Note(String),
    Warning(String),
}

/// Why a text holds no table.
#[derive(Debug)]
pub enum Unreadable {
    Empty,
    /// The record there is malformed, and the rest depends on it.
    BadRecord(Box<Grammar>, Position),
    TooWide {
        line: u64,
        columns: usize,
    },
    /// `--names` has too few or too many.
    Names {
        columns: usize,
    },
}

pub struct Layout {
    pub grammar: Grammar,
    pub shape: Shape,
    pub has_header: bool,
    /// The table's first record, which is the header if there is one.
    pub first: Position,
    pub data: Position,
    /// The end of the data's last record.
    pub end: usize,
    pub names: Vec<String>,
    /// How many of the last columns have no name, and so go if they have no values.
    pub unnamed_last: usize,
    /// Good rows from throughout the data.
    pub sample: Vec<Row>,
    pub remarks: Vec<Remark>,
}

fn next_line(text: &[u8], at: usize) -> usize {
    memchr::memchr2(b'\r', b'\n', &text[at..]).map_or(text.len(), |end| after_line_end(text, at + end))
}

/// `suspect` is the start of a record that an earlier layout could not read.
pub fn detect(text: &[u8], options: &TextOptions, suspect: Option<usize>) -> Result<Layout, Unreadable> {
    let text = text.strip_suffix(b"\x1a").unwrap_or(text);
    let mut layout = detect_within(text, text.len(), options, suspect)?;
    if let Some(limit) = options.limit {
        // Records past the limit must have no say, so look again without them.
        let good = rows(text, &layout.grammar, layout.data.offset, options.max_record_size)
            .filter(|row| !row.has_quote_fault() && row.width <= layout.names.len() + 1);
        let horizon = good.take(limit.clamp(1, 10_000) as usize).last().map_or(text.len(), |row| row.scanned.next);
        layout = detect_within(text, horizon, options, suspect)?;
    }
    Ok(layout)
}

/// Takes its evidence from before `horizon`.
fn detect_within(
    text: &[u8],
    horizon: usize,
    options: &TextOptions,
    suspect: Option<usize>,
) -> Result<Layout, Unreadable> {
    let bom = if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    let mut start = (0..options.skip_rows.unwrap_or(0).min(text.len())).fold(bom, |at, _| next_line(text, at));
    let announced = announced_delimiter(&text[start..next_line(text, start)]);
    if announced.is_some() {
        start = next_line(text, start);
    }
    let sampler = Sampler { text: &text[..horizon], start, limit: options.max_record_size, suspect };
    let (dialect, is_whole_lines) =
        dialect::detect(&sampler, options, options.delimiter.as_ref().map(String::as_bytes).or(announced));
    let grammar = Grammar::new(dialect);
    let sample = sampler.take(&grammar, (horizon / BYTES_PER_WINDOW).clamp(2, MAX_WINDOWS));

    let mut finder = Finder { text, options, grammar, remarks: Vec::new() };
    if announced.is_some() {
        finder.note("skipped the sep= line, which names the delimiter".into());
    }
    if is_whole_lines {
        finder.note("reading one column, commas and all; to split at them, pass --delimiter ,".into());
    }
    if options.spaces().is_none() && finder.grammar.dialect.spaces == Spaces::AfterDelimiter {
        finder.note("dropped the spaces after each delimiter; --no-trim keeps them".into());
    }
    finder.lay_out(sample)
}

/// The delimiter in Excel's `sep=;` line.
fn announced_delimiter(line: &[u8]) -> Option<&[u8]> {
    let line = &line[..line.iter().take_while(|byte| !b"\r\n".contains(byte)).count()];
    let line = line.strip_prefix(b"\"").and_then(|line| line.strip_suffix(b"\"")).unwrap_or(line);
    let (key, rest) = line.split_at_checked(4)?;
    let first = rest.first().filter(|first| !first.is_ascii_alphanumeric() && first.is_ascii())?;
    (key.eq_ignore_ascii_case(b"sep=") && rest.iter().all(|byte| byte == first)).then(|| &rest[..1])
}
