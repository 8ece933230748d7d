//! Finds a table's header, shape and end, once its dialect is known.

use super::header::{self, Evidence};
use super::sample::{Row, Sample, rows, usual_width};
use super::{Layout, MAX_COLUMNS, Remark, TextOptions, Unreadable, footer, titles};
use crate::abi::*;
use crate::dialect::{Grammar, after_line_end, line_count};
use crate::display::{counted, listed, quoted};
use crate::fault::Position;

pub struct Finder<'a> {
    pub text: &'a [u8],
    pub options: &'a TextOptions,
    pub grammar: Grammar,
    pub remarks: Vec<Remark>,
}

impl Finder<'_> {
    pub fn note(&mut self, note: String) {
        self.remarks.push(Remark::Note(note));
    }

    fn position(&self, offset: usize, record: usize) -> Position {
        Position { offset, line: 1 + line_count(&self.text[..offset]), record: record as u64 }
    }

    pub fn lay_out(mut self, sample: Sample) -> Result<Layout, Unreadable> {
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
