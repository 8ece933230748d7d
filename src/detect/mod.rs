//! Works out how a text is laid out: its dialect, its header, its footer, and its columns' names.

mod admission;
mod candidate;
mod context;
pub mod diagnosis;
mod dialect;
mod footer;
mod footer_lines;
mod foreign;
mod header;
mod layout;
mod names;
mod notice;
mod quoting;
mod sample;
mod score;
mod titles;
mod underline;

pub use context::{ErrorContext, rows_if_unquoted};
pub use footer::Tail;
pub use footer_lines::{CUTS_EVERY_INPUT, MAX_FOOTER_LINE_BYTES, MAX_FOOTER_LINES, footer_length, looks_like_footer};
pub use names::{ColumnNames, snake_case};
pub use notice::{Notice, Topic};
pub use sample::{Cell, KnownText, Row, rows};

use crate::abi::RecordShape;
use crate::dialect::{BYTE_ORDER_MARK, Grammar, Position, Spaces, TextOptions};
use layout::LayoutDetector;
use sample::Sampler;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

pub const MAX_COLUMNS: usize = 65_535;
/// The bytes of text for each window that is sampled for type hints, and the most windows.
const BYTES_PER_WINDOW: usize = 4 << 20;
const MAX_WINDOWS: usize = 128;
/// The most records that are waited for, when only the first ones decide the layout.
const MAX_HORIZON: u64 = 10_000;
/// The number of data lines that confirm that a text is laid out as another is.
const CONFIRMING_LINES: usize = 12;

/// Why a text holds no table.
#[derive(Debug)]
pub enum DetectError {
    /// No table starts in what is known of the text.
    Empty,
    /// The record there is malformed, and the rest depends on it.
    BadRecord(Box<Grammar>, Position),
    /// The table has more than `MAX_COLUMNS`.
    TooWide { line: u64, columns: usize },
    /// It is one line, and that control byte may be what ends its records.
    NoLineEnd(u8),
    /// The text is in that other format.
    Foreign(&'static str),
    /// `--names` has too few or too many.
    Names { columns: usize },
}

/// How records are read. Inputs that share a layout can share a chunk.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Layout {
    pub grammar: Grammar,
    pub shape: RecordShape,
    pub has_header: bool,
    pub names: ColumnNames,
    /// The header as it is written, if a record that repeats it is dropped.
    pub repeated_header: Vec<u8>,
    /// Whether the header ends with a delimiter that some rows lack.
    pub has_trailing_name: bool,
}

impl Layout {
    /// The same for all inputs that have its names and its delimiter, on any machine. They are evidence for one another.
    pub fn family(&self) -> u64 {
        let delimiter = Some(&self.grammar.dialect.delimiter).filter(|_| self.shape.columns > 1);
        BuildHasherDefault::<DefaultHasher>::default().hash_one((&self.names.all, delimiter))
    }
}

/// What detection finds in one text.
#[derive(Clone)]
pub struct Detected {
    pub layout: Arc<Layout>,
    /// The table's first record, which is the header if there is one.
    pub first: Position,
    pub data: Position,
    /// Good rows from throughout what is known of the data.
    pub sample: Vec<Row>,
    pub notices: Vec<Notice>,
    pub context: ErrorContext,
    /// More of the text's start could change the result.
    pub is_short: bool,
}

impl Detected {
    /// Keeps evenly spaced rows of the sample, the last among them, that take about `max_bytes`.
    pub fn thin_sample(&mut self, max_bytes: usize) {
        const BYTES_PER_CELL: usize = 48;
        let rows = std::mem::take(&mut self.sample);
        let size = |row: &Row| row.scanned.next - row.scanned.start + BYTES_PER_CELL * row.cells.len();
        let step = rows.iter().map(size).sum::<usize>().div_ceil(max_bytes.max(1));
        if step <= rows.len() {
            self.sample = rows.into_iter().rev().step_by(step.max(1)).collect();
            self.sample.reverse();
            self.sample.shrink_to_fit();
        }
    }
}

pub fn detect(mut known: KnownText, options: &TextOptions) -> Result<Detected, DetectError> {
    if known.is_whole {
        known.start_length = footer::unpadded(known.start(), options).len();
    }
    if options.quote.is_none()
        && !options.unescape
        && let Some(format) = foreign::format_of(known.start())
    {
        return Err(DetectError::Foreign(format));
    }
    let detected = detect_within(known, known.start_length, options, None)?;
    let Some(records) = options.horizon() else { return Ok(detected) };

    // Records past the horizon must not affect the result, so detect again without them.
    let Detected { layout, data, .. } = &detected;
    let records = records.clamp(1, MAX_HORIZON) as usize;
    let good = rows(known.start(), &layout.grammar, data.offset, options.max_record_bytes())
        .take_while(|row| known.is_whole || !row.scanned.is_near_end)
        .filter(|row| !row.has_quote_error() && row.width <= layout.names.all.len() + 1);
    let (count, horizon) =
        good.take(records).fold((0, known.start_length), |(count, _), row| (count + 1, row.scanned.next));
    let near = detect_within(known, horizon, options, None)?;
    Ok(Detected { is_short: detected.is_short && count < records, ..near })
}

/// What `detect` would find, if a few lines show that the text is laid out as `like` is. It tries only one delimiter.
pub fn confirm(known: KnownText, options: &TextOptions, like: &Detected) -> Option<Detected> {
    let start = known.start();
    let lines = like.data.line as usize - 1 + CONFIRMING_LINES;
    let length = (0..lines).fold(0, |at, _| like.layout.grammar.dialect.line_end.next_line(start, at));
    let known = KnownText {
        is_tsv: known.is_tsv,
        ..KnownText::of_start(&start[..length], known.is_whole && length == start.len())
    };
    let Layout { grammar, shape, has_header, .. } = &*like.layout;
    // Without a header to compare, and in a file of one column, only the other delimiters' absence settles it.
    let delimiter = &grammar.dialect.delimiter;
    let is_ambiguous = options.delimiter.is_none()
        && (shape.columns == 1
            || dialect::is_rare(delimiter)
            || (known.is_tsv && delimiter != b"\t" && known.bytes.contains(&b'\t'))
            || (!has_header && dialect::has_rival(known.bytes, delimiter)));
    if is_ambiguous || footer::unpadded(known.bytes, options).len() < length {
        return None;
    }
    let found = detect_within(known, length, options, Some(delimiter)).ok()?;
    let topics = |detected: &Detected| detected.notices.iter().map(|notice| notice.topic).collect::<Vec<_>>();
    let is_alike = found.layout == like.layout && found.data.line == like.data.line && topics(&found) == topics(like);
    (is_alike && (known.is_whole || found.sample.len() >= 2)).then_some(found)
}

/// Takes its evidence from before `horizon`. `likely` is a delimiter to take where nothing states one.
fn detect_within(
    known: KnownText,
    horizon: usize,
    options: &TextOptions,
    likely: Option<&[u8]>,
) -> Result<Detected, DetectError> {
    let text = known.start();
    let mut start = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let line_end = options.line_end.unwrap_or_default();
    for _ in 0..options.skip_rows.unwrap_or(0).min(text.len()) {
        start = line_end.next_line(text, start);
    }
    let announced =
        announced_delimiter(&text[start..line_end.places(&text[start..]).next().map_or(text.len(), |end| start + end)]);
    if announced.is_some() {
        start = line_end.next_line(text, start);
    }
    let is_whole = known.is_whole || horizon < text.len();
    let within = KnownText { start_length: horizon, is_whole, ..known };
    let sampler = Sampler { known: within, start, limit: options.max_record_bytes() };
    let stated = options.delimiter.as_ref().map(String::as_bytes).or(announced).or(likely);
    let (dialect, is_whole_lines) = dialect::detect(&sampler, options, stated);
    if options.line_end.is_none()
        && let Some(byte) = notice::own_line_end(text, known.is_whole, &dialect.delimiter)
    {
        return Err(DetectError::NoLineEnd(byte));
    }
    let grammar = Grammar::new(dialect);
    let length = if known.excerpts.is_empty() { horizon } else { known.length };
    let windows = (length / BYTES_PER_WINDOW).clamp(2, MAX_WINDOWS);
    let sample = sampler.take(&grammar, windows);

    let mut detector = LayoutDetector { text, is_whole: known.is_whole, options, grammar, notices: Vec::new() };
    if announced.is_some() {
        detector.note(Topic::SepLine, "skipped the sep= line, which names the delimiter");
    }
    if is_whole_lines {
        detector.note(Topic::OneColumn, "reading one column, commas and all; to split at them, pass ⟨delimiter=,⟩");
    }
    if options.spaces.is_none() && detector.grammar.dialect.spaces == Spaces::AfterDelimiter {
        detector.note(Topic::Spaces, "dropped the spaces after each delimiter; ⟨trim=false⟩ keeps them");
    }
    detector.detect(sample)
}

/// The delimiter in Excel's `sep=;` line.
fn announced_delimiter(line: &[u8]) -> Option<&[u8]> {
    let line = line.strip_prefix(b"\"").and_then(|line| line.strip_suffix(b"\"")).unwrap_or(line);
    let (key, rest) = line.split_at_checked(4)?;
    let first = rest.first().filter(|first| !first.is_ascii_alphanumeric() && first.is_ascii())?;
    (key.eq_ignore_ascii_case(b"sep=") && rest.iter().all(|byte| byte == first)).then(|| &rest[..1])
}
