//! Finds where the data ends.

use super::footer_lines::{MAX_FOOTER_LINE_BYTES, MAX_FOOTER_LINES, is_row_count, is_total, may_be_in_footer};
use super::sample::rows;
use super::{Notice, Topic};
use crate::abi::MARK_UNCLOSED_QUOTE;
use crate::dialect::{Dialect, Grammar, LineEnd, Scanner, TextOptions};
use crate::messages::{counted, quoted};
use std::collections::VecDeque;
use std::ops::Range;

/// The longest last line that is looked at for a label such as Total.
const MAX_LABELLED_LINE: usize = 1 << 16;

/// The end of an input, from the start of a line.
#[derive(Clone, Copy)]
pub struct Tail<'a> {
    pub text: &'a [u8],
    /// Whether it starts where the data does.
    pub is_all_data: bool,
    pub grammar: &'a Grammar,
}

/// A text's lines, from the last, each without its line end.
fn lines_backwards(text: &[u8], line_end: LineEnd) -> impl Iterator<Item = Range<usize>> {
    let before = line_end.places(text).rev().map(move |at| (at, line_end.after(text, at))).chain([(0, 0)]);
    let mut end = text.len();
    before.map(move |(previous_end, start)| start..std::mem::replace(&mut end, previous_end))
}

fn is_blank(line: &[u8], dialect: &Dialect) -> bool {
    line.iter().all(|&byte| byte == b' ') || line.first().copied() == dialect.comment
}

fn is_bare_delimiters(mut line: &[u8], dialect: &Dialect) -> bool {
    while let Some(rest) = line.strip_prefix(&dialect.delimiter[..]).or(line.strip_prefix(b" ")) {
        line = rest;
    }
    line.is_empty()
}

/// A text without the NULs that pad its end, and without a last Ctrl-Z.
pub fn unpadded<'a>(mut text: &'a [u8], options: &TextOptions) -> &'a [u8] {
    while !options.keep_empty
        && options.line_end != Some(LineEnd::Byte(0))
        && let [rest @ .., 0] = text
    {
        text = rest;
    }
    text.strip_suffix(b"\x1a").unwrap_or(text)
}

impl Tail<'_> {
    /// Where the footer starts, and the notices about it. `None` if it may start before the tail does.
    pub fn footer(self, options: &TextOptions) -> Option<(usize, Vec<Notice>)> {
        // A dump has no footer, and its last empty line may be a row.
        if options.unescape && options.footer_records() == 0 {
            return Some((self.text.len(), Vec::new()));
        }
        let text = unpadded(self.text, options);
        let tail = Tail { text, ..self };
        let (mut last, mut dropped) = tail.last_line(text.len(), options.keep_empty);
        if options.footer_records() > 0 {
            let end = tail.before_last(
                last.map_or(0, |line| line.end),
                options.footer_records(),
                options.max_record_bytes(),
            )?;
            let (line, more) = tail.last_line(end, options.keep_empty);
            last = line;
            dropped += more;
        }
        let mut notices = Vec::new();
        let mut skipped = options.footer_records();
        if let Some(line) = last.clone()
            && !options.keep_empty
            && is_row_count(&text[line.clone()])
            && !tail.ends_with_remark(line.start)
        {
            let count = quoted(text[line.clone()].trim_ascii());
            let message = format!("dropped the last line, {count}; ⟨keep_empty⟩ keeps it");
            notices.push(Notice::note(Topic::RowCount, message));
            // The rows above a count are all data, even if they are empty.
            last = tail.last_line(line.start, true).0;
            skipped += 1;
        }
        let nuls = memchr::memchr_iter(0, &self.text[text.len()..]).count() as u64;
        if nuls > 0 {
            let nuls = counted(nuls, "NUL byte");
            let message = format!("dropped {nuls} of padding at the end; ⟨keep_empty⟩ keeps such bytes");
            notices.push(Notice::note(Topic::EndPadding, message));
        }
        if dropped > 0 {
            let rows = counted(dropped, "row");
            let message = format!("dropped {rows} of bare delimiters at the end; ⟨keep_empty⟩ keeps such rows");
            notices.push(Notice::note(Topic::BareRows, message));
        }
        let Some(last) = last else { return self.is_all_data.then_some((0, notices)) };

        let first_row = rows(&text[..last.end], self.grammar, last.start, MAX_LABELLED_LINE).next();
        let label = first_row.and_then(|row| row.cells.into_iter().find(|cell| !cell.text().is_empty()));
        let is_only_row = self.is_all_data && last.start == 0;
        if let Some(label) = label
            && is_total(label.text())
            && !is_only_row
            && options.limit.is_none()
        {
            let label = quoted(label.text());
            let skip = skipped.saturating_add(1);
            let message =
                format!("the last row is labelled {label} and is kept; to leave it out, pass ⟨skip_footer={skip}⟩");
            notices.push(Notice::warning(Topic::TotalRow, message));
        }
        Some((self.grammar.dialect.line_end.after(text, last.end), notices))
    }

    /// The start of the `count`th line from the end that holds data, not counting last lines that may be a footer.
    /// Nothing before it is dropped by `footer`, or counted by the hint for a footer.
    pub fn last_lines(self, count: usize, keep_empty: bool) -> Option<usize> {
        let mut end = self.before_footer_lines(self.text.len());
        for _ in 0..count {
            end = self.last_line(end, keep_empty).0?.start;
        }
        Some(end)
    }

    /// The start of the lines before `end` that may be a footer's, or `end`.
    fn before_footer_lines(self, mut end: usize) -> usize {
        for _ in 0..MAX_FOOTER_LINES {
            let Some(line) = self.last_line(end, false).0 else { break };
            let row = rows(&self.text[..line.end], self.grammar, line.start, MAX_FOOTER_LINE_BYTES).next();
            if !row.is_some_and(|row| may_be_in_footer(self.text, &row)) {
                break;
            }
            end = line.start;
        }
        end
    }

    /// Whether the lines before `end` are a table's rows and then a remark. All of such a footer is for the user to skip.
    fn ends_with_remark(self, end: usize) -> bool {
        let delimiter = &self.grammar.dialect.delimiter;
        let is_split = |end: usize| {
            self.last_line(end, false).0.is_some_and(|line| memchr::memmem::find(&self.text[line], delimiter).is_some())
        };
        !is_split(end) && is_split(self.before_footer_lines(end))
    }

    /// Whether any of its lines is a row of bare delimiters.
    pub fn has_bare_rows(self) -> bool {
        self.last_line(self.text.len(), false).1 > 0
    }

    /// The last line before `end` that holds data, and how many rows of bare delimiters follow it.
    fn last_line(self, end: usize, keep_empty: bool) -> (Option<Range<usize>>, u64) {
        let dialect = &self.grammar.dialect;
        let mut dropped = 0;
        let text = dialect.line_end.without_run_at_end(&self.text[..end]);
        let last = lines_backwards(text, dialect.line_end).find(|line| {
            let line = &self.text[line.clone()];
            // A line that only seems a comment may close a quoted field.
            let is_blank = is_blank(line, dialect) && !dialect.quote.is_some_and(|quote| line.contains(&quote));
            let is_bare = !is_blank && !keep_empty && is_bare_delimiters(line, dialect);
            dropped += u64::from(is_bare);
            !is_blank && !is_bare
        });
        (last, dropped)
    }

    /// Where the last `count` records before `end` start. It reads from further and further back until it is sure.
    fn before_last(self, end: usize, count: usize, limit: usize) -> Option<usize> {
        let text = &self.text[..end];
        let mut lines = lines_backwards(text, self.grammar.dialect.line_end)
            .filter(|line| !is_blank(&text[line.clone()], &self.grammar.dialect));
        let mut step = count;
        loop {
            let line = lines.nth(step - 1).filter(|line| line.start > 0);
            let from = line.map_or(0, |line| line.start);
            if from == 0 && !self.is_all_data {
                return None;
            }
            if from == 0 || self.starts_record(&text[..from], &text[from..]) {
                let mut starts = VecDeque::new();
                for row in rows(text, self.grammar, from, limit) {
                    if row.scanned.too_long {
                        return Some(end); // the engine will report it
                    }
                    starts.push_back(row.scanned.start);
                    if starts.len() > count {
                        starts.pop_front();
                    }
                }
                if starts.len() == count || from == 0 {
                    return Some(starts.front().copied().unwrap_or(0));
                }
            }
            step = step.saturating_mul(2);
        }
    }

    /// Whether a line surely starts a record: the line end before it is not escaped, and cannot be inside quotes.
    fn starts_record(self, before: &[u8], rest: &[u8]) -> bool {
        let dialect = &self.grammar.dialect;
        if dialect.escape.is_some_and(|escape| before.iter().rev().take(3).any(|&byte| byte == escape)) {
            return false;
        }
        let Some(quote) = dialect.quote.filter(|quote| rest.contains(quote)) else { return true };
        let opened = [&[quote], &dialect.line_end.bytes()[..], rest].concat();
        let record = Scanner::new(self.grammar, opened.len()).scan(&opened, 0);
        record.marks & MARK_UNCLOSED_QUOTE != 0 && record.end == 1
    }
}
