//! Finds a table's header and shape, once its dialect is known.

use super::context::{self, ColumnKinds, ErrorContext};
use super::footer::Tail;
use super::footer_lines::is_row_count;
use super::header::{self, Evidence};
use super::names::ColumnNames;
use super::sample::{Row, Sample, rows, usual_width};
use super::{DetectError, Detected, Layout, MAX_COLUMNS, Notice, Topic, notice, titles, underline};
use crate::abi::{MARK_INVALID_UTF8, RecordShape, VERDICT_ROW};
use crate::dialect::{BYTE_ORDER_MARK, Grammar, Position, TextOptions};
use crate::messages::{counted, listed, quoted};

pub struct LayoutDetector<'a> {
    /// The start of the text.
    pub text: &'a [u8],
    pub is_whole: bool,
    pub options: &'a TextOptions,
    pub grammar: Grammar,
    pub notices: Vec<Notice>,
}

/// Where the table starts.
struct HeaderPlace {
    /// Its first record, in the head.
    start: usize,
    /// How many rows of names it has.
    rows: usize,
    /// Whether the names are a `#` line.
    is_comment: bool,
    /// The names, if a comment that is no record gives them.
    commented_names: Option<Vec<String>>,
    /// How many of its first records have one field, and could be titles if it had a header.
    lone_records: usize,
}

impl LayoutDetector<'_> {
    pub fn note(&mut self, topic: Topic, text: impl Into<String>) {
        self.notices.push(Notice::note(topic, text));
    }

    fn position(&self, offset: usize, record: usize) -> Position {
        Position { offset, line: 1 + self.grammar.dialect.line_end.count(&self.text[..offset]), record: record as u64 }
    }

    pub fn detect(mut self, mut sample: Sample) -> Result<Detected, DetectError> {
        let (HeaderPlace { start, rows: header_rows, is_comment, commented_names, lone_records }, is_underlined) =
            self.find_underlined_header(&mut sample)?;
        let head = &sample.head[start..];
        let first = self.position(head[0].scanned.start, 1);
        let header: Vec<Row> =
            rows(self.text, &self.grammar, first.offset, self.options.max_record_bytes()).take(header_rows).collect();
        let is_bad =
            |row: &Row| row.scanned.too_long || row.has_quote_error() || row.scanned.marks & MARK_INVALID_UTF8 != 0;
        if let Some(at) = header.iter().position(is_bad).or(head[0].scanned.too_long.then_some(0)) {
            let position = self.position(header.get(at).unwrap_or(&head[0]).scanned.start, at + 1);
            return Err(DetectError::BadRecord(self.grammar.into(), position));
        }
        let lone_lines_end = self.position(head[lone_records].scanned.start, 0).line - 1;
        let lone_lines_end = if lone_records > 0 { lone_lines_end } else { 0 };
        let mut names = commented_names.unwrap_or_else(|| header::joined(&header));
        if is_comment && names[0] != "#" {
            names[0] = names[0].trim_start_matches(['#', ' ']).into();
        }

        let skipped = rows(self.text, &self.grammar, first.offset, self.options.max_record_bytes())
            .take((header_rows + usize::from(is_underlined)).saturating_add(self.options.records_after_header()));
        let mut is_header_cut = false;
        let mut data = first;
        for row in skipped.take_while(|row| !row.scanned.too_long) {
            is_header_cut |= row.scanned.is_near_end || row.scanned.next == self.text.len();
            data = Position { offset: row.scanned.next, record: data.record + 1, ..data };
        }
        let data = self.position(data.offset, data.record as usize);
        if is_header_cut && !self.is_whole {
            return Err(DetectError::Empty);
        }
        let end = self.find_end(data.offset);
        let Sample { head, later, is_short } = sample;
        let head_end = head.last().map_or(0, |row| row.scanned.next);
        let repeated_header = match &header[..] {
            [names] if names.width > 1 && !self.options.keep_repeated_headers => names.source(self.text).to_vec(),
            _ => Vec::new(),
        };
        let is_repeat = |row: &Row| {
            !repeated_header.is_empty()
                && header[0].cells.iter().map(|cell| &cell.value).eq(row.cells.iter().map(|cell| &cell.value))
        };
        let mut sample: Vec<Row> = head
            .into_iter()
            .chain(later)
            .filter(|row| (data.offset..end).contains(&row.scanned.start) && !is_bad(row) && !is_repeat(row))
            .collect();

        let header_width = names.len();
        let table = if lone_records < sample.len() { &sample[lone_records..] } else { &sample };
        let shape = self.find_shape(&mut names, table, first.line)?;
        let has_trailing_name = shape.trailing_delimiter && header_width > shape.columns as usize;
        let fits = |row: &Row| {
            crate::dialect::verdict(&shape, 0, row.width as u32, row.is_empty_past(shape.columns as usize)).0
                == VERDICT_ROW
        };
        let in_head = sample.iter().take_while(|row| row.scanned.start < head_end).count();
        let second_table =
            context::second_table(self.text, self.grammar.dialect.line_end, &header, &sample[..in_head], fits);
        sample.retain(fits);
        let spanning_header = header.first().filter(|row| row.scanned.lines > 1);
        let headings = context::headings(&sample);
        let context = ErrorContext {
            second_table,
            kinds: ColumnKinds::of(&sample[headings.len()..]),
            heading_rows: if header_rows > 0 { headings.len() as u64 } else { 0 },
            heading_end: headings.last().map_or(0, |row| row.scanned.next),
            lone_lines_end,
            header_rows_if_unquoted: spanning_header
                .and_then(|row| context::rows_if_unquoted(row.source(self.text), &self.grammar, shape)),
            skipped_footer: self.options.footer_records(),
            has_other_inputs: false,
        };
        self.add_warnings(&header, &sample, first.line);
        if let Some(given) = &self.options.names {
            if given.len() > names.len() || names[given.len()..].iter().any(|name| !name.is_empty()) {
                return Err(DetectError::Names { columns: names.len() });
            }
            names[..given.len()].clone_from_slice(given);
        }
        let names = ColumnNames::new(&names, self.options);
        if let Some(name) = &names.shared {
            let text = format!(
                "two columns would be named {}, so they are numbered in their order; ⟨rename⟩ can tell them apart",
                quoted(name)
            );
            self.notices.push(Notice::warning(Topic::SharedName, text));
        }
        let LayoutDetector { grammar, notices, .. } = self;
        let layout =
            Layout { grammar, shape, has_header: header_rows > 0, names, repeated_header, has_trailing_name }.into();
        Ok(Detected { layout, first, data, sample, notices, context, is_short })
    }

    fn add_warnings(&mut self, header: &[Row], data: &[Row], line: u64) {
        let options = self.options;
        self.notices.extend(notice::quoted_records(header, data));
        if let [header] = header
            && options.header_rows.is_none()
            && options.records_after_header() == 0
        {
            self.notices.extend(notice::second_header(header, data, line));
        }
        if options.quote.is_none() && self.grammar.dialect.quote == Some(b'"') {
            self.notices.extend(notice::single_quotes(data));
        }
        if options.escape.is_none() && !options.unescape {
            self.notices.extend(notice::database_escapes(data, &self.grammar.dialect));
        }
    }

    /// Also returns whether dashes underline the header. They, and a last count of rows, are taken out of the sample.
    fn find_underlined_header(&mut self, sample: &mut Sample) -> Result<(HeaderPlace, bool), DetectError> {
        if self.options.keep_empty {
            return Ok((self.find_header(sample)?, false));
        }
        let text = self.text;
        let has_row_count = self.is_whole
            && sample.head.len() > 1
            && sample.head.pop_if(|last| is_row_count(last.source(text))).is_some();
        if self.options.records_after_header() == 0 {
            for at in underline::candidates(text, &self.grammar.dialect, &sample.head, has_row_count) {
                let notice_count = self.notices.len();
                let dashes = sample.head.remove(at);
                let header = self.find_header(sample)?;
                if header.rows > 0 && header.start + header.rows == at {
                    let dashes = quoted(dashes.source(text));
                    let note = format!("dropped the dashes below the header, {dashes}; ⟨keep_empty⟩ keeps them");
                    self.note(Topic::Underline, note);
                    return Ok((header, true));
                }
                self.notices.truncate(notice_count);
                sample.head.insert(at, dashes);
            }
        }
        Ok((self.find_header(sample)?, false))
    }

    fn find_header(&mut self, sample: &Sample) -> Result<HeaderPlace, DetectError> {
        let options = self.options;
        let head = &sample.head;
        let is_headless = options.has_header == Some(false);
        if head.is_empty() {
            return Err(DetectError::Empty);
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
        let is_comment = evidence != Evidence::Header
            && !is_headless
            && above.is_some_and(|row| {
                self.text[row.scanned.start] == b'#'
                    && row.width == head[start].width
                    && (row.width > 1 || evidence == Evidence::Data)
            });
        let commented_names = self.commented_names(&head[start..], evidence);
        let is_comment = is_comment && commented_names.is_none();
        start -= usize::from(is_comment);
        // With no header below them, nothing shows that they are not broken records.
        let has_no_header = is_headless || (evidence == Evidence::Data && options.has_header.is_none());
        let lone_records =
            if has_no_header && !is_comment { titles::lone_records(self.text, &head[..=start]) } else { 0 };
        start -= lone_records;

        if start > 0 {
            let title = &head[0].scanned;
            let lines = self.grammar.dialect.line_end.count(&self.text[title.start..head[start].scanned.start]);
            let (lines, title) = (counted(lines, "line"), quoted(&self.text[title.start..title.end]));
            let text = format!("skipped {lines} above the table, from {title}; ⟨skip_rows=N⟩ overrides this");
            self.note(Topic::Titles, text);
        }
        if commented_names.is_some() {
            self.note(Topic::CommentedNames, "took the names from a comment above the table; ⟨names⟩ overrides this");
            return Ok(HeaderPlace { start, rows: 0, is_comment, commented_names, lone_records });
        }
        // Given names, a row of text above text is more likely data, and taking it for a header would lose it.
        let is_likely = is_comment
            || evidence == Evidence::Header
            || (evidence == Evidence::None
                && options.names.as_ref().is_none_or(|names| *names == header::joined(&head[start..=start])));
        let has_header = options.has_header.unwrap_or(is_likely);
        if options.has_header.is_none() && !has_header && options.names.is_none() {
            let text = "the first row looks like data, so the columns are numbered; if it holds names, pass ⟨header⟩";
            self.note(Topic::NoHeader, text);
        } else if options.has_header.is_none() && has_header && evidence == Evidence::None && head.len() > start + 1 {
            let names = listed(head[start].cells.iter().map(|cell| quoted(cell.text())), 5);
            let text = format!("took the first row as names ({names}); if it is data, pass ⟨header=false⟩");
            self.note(Topic::TextHeader, text);
        }
        let rows = if has_header { options.header_rows.map_or(1, usize::from) } else { 0 };
        Ok(HeaderPlace { start, rows, is_comment, commented_names, lone_records })
    }

    /// The names in a log's `#Fields:` line, or in the last comment above a table that has none of its own.
    fn commented_names(&self, table: &[Row], evidence: Evidence) -> Option<Vec<String>> {
        let TextOptions { has_header, names, header_rows, .. } = self.options;
        let is_stated = *has_header == Some(false) || names.is_some() || header_rows.is_some();
        if is_stated {
            return None;
        }
        let dialect = &self.grammar.dialect;
        let above = &self.text[..table[0].scanned.start];
        let lines = || above.split(|byte| dialect.line_end.bytes().contains(byte) || *byte == b'\r').rev();
        let has_width = |names: &Vec<String>| names.len() == table[0].width;
        if let Some(names) = lines().find_map(header::listed_fields).filter(has_width) {
            let has_own =
                evidence != Evidence::Data && (*has_header == Some(true) || names == header::joined(&table[..1]));
            return (!has_own).then_some(names);
        }
        if evidence != Evidence::Data {
            return None;
        }
        let line = lines().find(|line| !line.is_empty())?;
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).strip_prefix(&[dialect.comment?])?;
        let line = &line[line.iter().take_while(|&&byte| Some(byte) == dialect.comment).count()..];
        let row = rows(line, &self.grammar, 0, line.len())
            .next()
            .filter(|row| row.scanned.marks == 0 && row.is_all_text())?;
        Some(header::joined(&[row])).filter(|names| names.len() > 1).filter(has_width)
    }

    /// Settles the column count, and makes the names as many.
    fn find_shape(&mut self, names: &mut Vec<String>, rows: &[Row], line: u64) -> Result<RecordShape, DetectError> {
        let options = self.options;
        let usual = if options.pad_short && names.is_empty() {
            rows.iter().map(|row| row.width).max()
        } else {
            usual_width(rows.iter())
        };
        let named =
            if names.is_empty() { options.names.as_ref().map(Vec::len).or(usual).unwrap_or(1) } else { names.len() };
        let is_named = !names.is_empty();
        let mut columns = options.columns.map_or(named, usize::from);
        let mut trailing_delimiter = false;
        let padded_width = usual
            .filter(|&usual| usual > named && rows.iter().all(|row| row.width != usual || row.is_empty_past(named)));
        if options.columns.is_none() {
            if let Some(width) = padded_width {
                columns = if options.keep_empty { width } else { named };
                trailing_delimiter = !options.keep_empty;
            } else if is_named && !rows.is_empty() && rows.iter().all(|row| row.width == named + 1) {
                let text = "the header is one name short of every row, so the first column is column_1; \
                            ⟨names⟩ overrides this";
                self.notices.extend(options.names.is_none().then(|| Notice::warning(Topic::ShortHeader, text)));
                names.insert(0, String::new());
                columns += 1;
            } else if names.last().is_some_and(String::is_empty)
                && rows.iter().any(|row| row.width + 1 == named)
                && rows.iter().all(|row| row.width != named || row.ends_empty())
            {
                columns = named - 1;
                trailing_delimiter = true;
            }
        }
        if columns > MAX_COLUMNS {
            return Err(DetectError::TooWide { line, columns });
        }
        if trailing_delimiter && !options.keep_empty {
            let text = "ignored the delimiter that ends each line; ⟨keep_empty⟩ makes a column of it";
            self.note(Topic::TrailingDelimiter, text);
        }
        names.resize(columns + usize::from(trailing_delimiter && options.keep_empty), String::new());
        Ok(RecordShape {
            columns: columns as u32,
            max_record_bytes: options.max_record_bytes() as u32,
            pad_short: options.pad_short,
            drops_empty_extras: trailing_delimiter
                || (is_named && columns > 1 && options.columns.is_none() && !options.keep_empty),
            trailing_delimiter,
        })
    }

    /// Where the data ends, or a place past all that is known.
    fn find_end(&self, start: usize) -> usize {
        if !self.is_whole {
            return usize::MAX;
        }
        let tail = Tail { text: &self.text[start..], is_all_data: true, grammar: &self.grammar };
        tail.footer(self.options).map_or(usize::MAX, |(length, _)| start + length)
    }
}
