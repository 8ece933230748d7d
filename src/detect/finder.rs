//! Finds a table's header and shape, once its dialect is known.

use super::footer::Tail;
use super::header::{self, Evidence};
use super::names::ColumnNames;
use super::sample::{Row, Sample, rows, usual_width};
use super::{Detected, Layout, MAX_COLUMNS, Remark, TextOptions, Topic, Unreadable, titles};
use crate::abi::*;
use crate::dialect::{Grammar, line_count};
use crate::display::{counted, listed, quoted};
use crate::fault::Position;

pub struct Finder<'a> {
    /// The start of the text.
    pub text: &'a [u8],
    pub is_whole: bool,
    pub options: &'a TextOptions,
    pub grammar: Grammar,
    pub remarks: Vec<Remark>,
}

impl Finder<'_> {
    pub fn note(&mut self, topic: Topic, text: impl Into<String>) {
        self.remarks.push(Remark::note(topic, text));
    }

    fn position(&self, offset: usize, record: usize) -> Position {
        Position { offset, line: 1 + line_count(&self.text[..offset]), record: record as u64 }
    }

    pub fn lay_out(mut self, sample: Sample) -> Result<Detected, Unreadable> {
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
        let mut is_header_cut = false;
        let mut data = first;
        for row in skipped.take_while(|row| !row.scanned.too_long) {
            is_header_cut |= row.scanned.is_near_end || row.scanned.next == self.text.len();
            data = Position { offset: row.scanned.next, record: data.record + 1, ..data };
        }
        let data = self.position(data.offset, data.record as usize);
        if is_header_cut && !self.is_whole {
            return Err(Unreadable::Empty);
        }
        let end = self.find_end(data.offset);
        let Sample { head, later, is_short } = sample;
        let mut sample: Vec<Row> = head
            .into_iter()
            .chain(later)
            .filter(|row| (data.offset..end).contains(&row.scanned.start) && !is_bad(row))
            .collect();

        let shape = self.find_shape(&mut names, &sample, first.line)?;
        sample.retain(|row| crate::dialect::verdict(&shape, 0, row.width as u32, row.ends_empty()).0 == VERDICT_ROW);
        if let Some(given) = &self.options.names {
            if given.len() > names.len() || names[given.len()..].iter().any(|name| !name.is_empty()) {
                return Err(Unreadable::Names { columns: names.len() });
            }
            names[..given.len()].clone_from_slice(given);
        }
        let names = ColumnNames::new(&names, self.options);
        let Finder { grammar, remarks, .. } = self;
        let layout = Layout { grammar, shape, has_header: header_rows > 0, names }.into();
        Ok(Detected { layout, first, data, sample, remarks, is_short })
    }

    /// The table's first record in the head, how many rows of names it has, and whether they are a `#` line.
    fn find_header(&mut self, sample: &Sample) -> Result<(usize, usize, bool), Unreadable> {
        let options = self.options;
        let head = &sample.head;
        let is_headless = options.has_header == Some(false);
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
        if options.pad_short && (is_headless || evidence == Evidence::Data) {
            start = titles::comments(self.text, head); // short first rows are then rows, not titles
        }
        let above = start.checked_sub(1).map(|above| &head[above]);
        let is_remark = evidence != Evidence::Header
            && !is_headless
            && above.is_some_and(|row| {
                self.text[row.scanned.start] == b'#'
                    && row.width == head[start].width
                    && (row.width > 1 || evidence == Evidence::Data)
            });
        start -= usize::from(is_remark);

        if start > 0 {
            let (lines, title) =
                (line_count(&self.text[head[0].scanned.start..head[start].scanned.start]), &head[0].scanned);
            self.note(
                Topic::Titles,
                format!(
                    "skipped {} above the table, from {}; --skip-rows N overrides this",
                    counted(lines, "line"),
                    quoted(&self.text[title.start..title.end])
                ),
            );
        }
        // Given names, a row of text above text is more likely data, and taking it for a header would lose it.
        let is_likely = is_remark
            || evidence == Evidence::Header
            || (evidence == Evidence::None
                && options.names.as_ref().is_none_or(|names| *names == header::joined(&head[start..=start])));
        let has_header = options.has_header.unwrap_or(is_likely);
        if options.has_header.is_none() && !has_header && options.names.is_none() {
            self.note(
                Topic::NoHeader,
                "the first row looks like data, so the columns are numbered; if it holds names, pass --header",
            );
        } else if options.has_header.is_none() && has_header && evidence == Evidence::None && head.len() > start + 1 {
            let names = listed(head[start].cells.iter().map(|cell| quoted(cell.text())), 5);
            self.note(
                Topic::TextHeader,
                format!("took the first row as names ({names}); if it is data, pass --no-header"),
            );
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
            self.remarks.push(Remark::warning(
                Topic::ShortHeader,
                "the header is one name short of every row, so the first column is column_1; --names overrides this",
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
            self.note(
                Topic::TrailingDelimiter,
                "ignored the delimiter that ends each line; --keep-empty makes a column of it",
            );
        }
        names.resize(columns + usize::from(trailing_delimiter && options.keep_empty), String::new());
        Ok(Shape {
            columns: columns as u32,
            max_record_bytes: options.max_record_size as u32,
            pad_short: options.pad_short,
            trailing_delimiter,
        })
    }

    /// Where the data ends, or a place past all that is known.
    fn find_end(&self, start: usize) -> usize {
        if !self.is_whole {
            return usize::MAX;
        }
        let tail = Tail { text: &self.text[start..], is_all_data: true, grammar: &self.grammar };
        tail.footer(self.options).map_or(usize::MAX, |footer| start + footer.start)
    }
}
