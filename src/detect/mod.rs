//! Works out how a text is laid out: its dialect, its header, and where its data starts and ends.

mod dialect;
mod footer;
mod header;
mod options;
mod sample;
mod titles;

pub use options::TextOptions;
pub use sample::{Cell, Row, rows};

use crate::abi::*;
use crate::dialect::{Grammar, Spaces, after_line_end, line_count};
use crate::display::{counted, listed, quoted};
use crate::fault::Position;
use header::Evidence;
use sample::{Sample, Sampler, usual_width};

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

struct Finder<'a> {
    text: &'a [u8],
    options: &'a TextOptions,
    grammar: Grammar,
    remarks: Vec<Remark>,
}

impl Finder<'_> {
    fn note(&mut self, note: String) {
        self.remarks.push(Remark::Note(note));
    }

    fn position(&self, offset: usize, record: usize) -> Position {
        Position { offset, line: 1 + line_count(&self.text[..offset]), record: record as u64 }
    }

    fn lay_out(mut self, sample: Sample) -> Result<Layout, Unreadable> {
        let (start, header_rows, is_remark) = self.find_header(&sample)?;
        let head = &sample.head[start..];
        let first = self.position(head[0].scanned.start, 1);
        let header: Vec<Row> =
            rows(self.text, &self.grammar, first.offset, self.options.max_record_size).take(header_rows).collect();
        let is_bad =
            |row: &Row| row.scanned.too_long || row.has_quote_fault() || row.scanned.marks & MARK_INVALID_UTF8 != 0;
        if let Some(at) = header.iter().position(is_bad).or(head[0].scanned.too_long.then_some(0)) {
            let position = self.position(header.get(at).unwrap_or(&head[0]).scanned.start, at + 1);
            return Err(Unreadable::BadRecord(self.grammar.into(), position));
        }
        let mut names = header::joined(&header);
        if is_remark && names[0] != "#" {
            names[0] = names[0].trim_start_matches(['#', ' ']).into();
        }

        let skipped = rows(self.text, &self.grammar, first.offset, self.options.max_record_size)
            .take(header_rows.saturating_add(self.options.skip_after_header));
        let (count, offset) = skipped
            .take_while(|row| !row.scanned.too_long)
            .fold((0, first.offset), |(count, _), row| (count + 1, row.scanned.next));
        let data = self.position(offset, count + 1);
        let end = self.find_end(data.offset);
        let Sample { head, later } = sample;
        let mut sample: Vec<Row> = head
            .into_iter()
            .chain(later)
            .filter(|row| (data.offset..end).contains(&row.scanned.start) && !is_bad(row))
            .collect();

        let shape = self.find_shape(&mut names, &sample, first.line)?;
        sample.retain(|row| crate::dialect::verdict(&shape, 0, row.width as u32, row.ends_empty()).0 == VERDICT_ROW);
        if let Some(given) = &self.options.names {
            let fits = given.len() <= names.len() && names[given.len()..].iter().all(String::is_empty);
            names = if fits {
                [given, &names[given.len()..]].concat()
            } else {
                return Err(Unreadable::Names { columns: names.len() });
            };
        }
        let may_drop = !self.options.keep_empty && self.options.columns.is_none();
        let unnamed_last =
            if may_drop { names[1..].iter().rev().take_while(|name| name.is_empty()).count() } else { 0 };
        let Finder { grammar, remarks, .. } = self;
        Ok(Layout {
            grammar,
            shape,
            has_header: header_rows > 0,
            first,
            data,
            end,
            names: header::distinct(&names),
            unnamed_last,
            sample,
            remarks,
        })
    }

    /// The table's first record in the head, how many rows of names it has, and whether they are a `#` line.
    fn find_header(&mut self, sample: &Sample) -> Result<(usize, usize, bool), Unreadable> {
        let (options, head) = (self.options, &sample.head);
        if head.is_empty() {
            return Err(Unreadable::Empty);
        }
        let mut start = if options.skip_rows.is_some() || options.header_rows.is_some_and(|rows| rows > 1) {
            0
        } else {
            titles::table_start(self.text, sample)
        };
        // A header that is short of its rows stands over their last columns.
        let evidence = match &head[start..] {
            [first, second, ..] if first.width < second.width && first.is_all_text() => Evidence::Header,
            table => header::evidence(table),
        };
        if options.pad_short && (options.no_header || evidence == Evidence::Data) {
            start = titles::remarks(self.text, head); // short first rows are then rows, not titles
        }
        let above = start.checked_sub(1).map(|above| &head[above]);
        let is_remark = evidence != Evidence::Header
            && !options.no_header
            && above.is_some_and(|row| {
                self.text[row.scanned.start] == b'#'
                    && row.width == head[start].width
                    && (row.width > 1 || evidence == Evidence::Data)
            });
        start -= usize::from(is_remark);

        if start > 0 {
            let (lines, title) =
                (line_count(&self.text[head[0].scanned.start..head[start].scanned.start]), &head[0].scanned);
            self.note(format!(
                "skipped {} above the table, from {}; --skip-rows N overrides this",
                counted(lines, "line"),
                quoted(&self.text[title.start..title.end])
            ));
        }
        // Given names, a row of text above text is more likely data, and taking it for a header would lose it.
        let is_likely = is_remark
            || evidence == Evidence::Header
            || (evidence == Evidence::None
                && options.names.as_ref().is_none_or(|names| *names == header::joined(&head[start..=start])));
        let has_header = options.has_header().unwrap_or(is_likely);
        if options.has_header().is_none() && !has_header && options.names.is_none() {
            self.note(
                "the first row looks like data, so the columns are numbered; if it holds names, pass --header".into(),
            );
        } else if options.has_header().is_none() && has_header && evidence == Evidence::None && head.len() > start + 1 {
            let names = listed(head[start].cells.iter().map(|cell| quoted(cell.text())), 5);
            self.note(format!("took the first row as names ({names}); if it is data, pass --no-header"));
        }
        Ok((start, if has_header { options.header_rows.map_or(1, usize::from) } else { 0 }, is_remark))
    }

    /// Settles the column count, and makes the names as many.
    fn find_shape(&mut self, names: &mut Vec<String>, rows: &[Row], line: u64) -> Result<Shape, Unreadable> {
        let options = self.options;
        let usual = if options.pad_short && names.is_empty() {
            rows.iter().map(|row| row.width).max()
        } else {
            usual_width(rows.iter())
        };
        let named =
            if names.is_empty() { options.names.as_ref().map(Vec::len).or(usual).unwrap_or(1) } else { names.len() };
        let (mut columns, mut trailing_delimiter) = (options.columns.map_or(named, usize::from), false);
        let wider = || rows.iter().filter(|row| row.width == named + 1);
        if options.columns.is_some() {
        } else if usual == Some(named + 1) && wider().all(Row::ends_empty) {
            (columns, trailing_delimiter) = (named + usize::from(options.keep_empty), !options.keep_empty);
        } else if !names.is_empty() && !rows.is_empty() && wider().count() == rows.len() {
            self.remarks.push(Remark::Warning(
                "the header is one name short of every row, so the first column is column_1; --names overrides this"
                    .into(),
            ));
            names.insert(0, String::new());
            columns += 1;
        } else if names.last().is_some_and(String::is_empty)
            && rows.iter().any(|row| row.width + 1 == named)
            && rows.iter().all(|row| row.width != named || row.ends_empty())
        {
            (columns, trailing_delimiter) = (named - 1, true);
        }
        if columns > MAX_COLUMNS {
            return Err(Unreadable::TooWide { line, columns });
        }
        if trailing_delimiter && !options.keep_empty {
            self.note("ignored the delimiter that ends each line; --keep-empty makes a column of it".into());
        }
        names.resize(columns + usize::from(trailing_delimiter && options.keep_empty), String::new());
        Ok(Shape {
            columns: columns as u32,
            max_record_bytes: options.max_record_size as u32,
            pad_short: options.pad_short,
            trailing_delimiter,
        })
    }

    fn find_end(&mut self, start: usize) -> usize {
        let (text, options) = (self.text, self.options);
        let (mut last, mut dropped) =
            footer::last_line(text, start..text.len(), &self.grammar.dialect, options.keep_empty);
        if options.skip_footer > 0 {
            let end = footer::before_last(
                text,
                start..last.map_or(start, |line| line.end),
                &self.grammar,
                options.skip_footer,
                options.max_record_size,
            );
            let more;
            (last, more) = footer::last_line(text, start..end, &self.grammar.dialect, options.keep_empty);
            dropped += more;
        }
        if dropped > 0 {
            self.note(format!(
                "dropped {} of bare delimiters at the end; --keep-empty keeps such rows",
                counted(dropped, "row")
            ));
        }
        let Some(last) = last else { return start };
        let label = rows(&text[..last.end], &self.grammar, last.start, 1 << 16)
            .next()
            .and_then(|row| row.cells.into_iter().find(|cell| !cell.text().is_empty()));
        if let Some(label) =
            label.filter(|label| last.start > start && options.limit.is_none() && footer::is_total(label.text()))
        {
            let skip = options.skip_footer + 1;
            self.remarks.push(Remark::Warning(format!(
                "the last row is labelled {} and is kept; to leave it out, pass --skip-footer {skip}",
                quoted(label.text())
            )));
        }
        after_line_end(text, last.end)
    }
}
