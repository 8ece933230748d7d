//! Finds where the data ends.

use super::sample::rows;
use crate::dialect::{Dialect, Grammar};
use std::collections::VecDeque;
use std::ops::Range;

/// The lines of a range, from the last, each without its line end.
fn lines_backwards(text: &[u8], range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let ends = memchr::memrchr2_iter(b'\r', b'\n', &text[range.clone()])
        .map(move |at| range.start + at + 1)
        .chain([range.start]);
    let mut end = range.end;
    ends.map(move |start| start..std::mem::replace(&mut end, start.saturating_sub(1)))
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

/// The last line that holds data, and how many rows of bare delimiters follow it.
pub fn last_line(text: &[u8], data: Range<usize>, dialect: &Dialect, keep_empty: bool) -> (Option<Range<usize>>, u64) {
    let mut dropped = 0;
    let last = lines_backwards(text, data).find(|line| {
        let line = &text[line.clone()];
        // A line that only seems a comment may close a quoted field.
        let is_blank = is_blank(line, dialect) && !dialect.quote.is_some_and(|quote| line.contains(&quote));
        let is_bare = !is_blank && !keep_empty && is_bare_delimiters(line, dialect);
        dropped += u64::from(is_bare);
        !is_blank && !is_bare
    });
    (last, dropped)
}

/// Where the last `count` records start.
pub fn before_last(text: &[u8], data: Range<usize>, grammar: &Grammar, count: usize, limit: usize) -> usize {
    let dialect = &grammar.dialect;
    let mut lines = lines_backwards(text, data.clone()).filter(|line| !is_blank(&text[line.clone()], dialect));
    let start = lines.nth(count - 1).map_or(data.start, |line| line.start);
    // Lines with no quote or escape are records. Otherwise only reading from the top can tell.
    if dialect.escape.is_none() && !dialect.quote.is_some_and(|quote| text[start..data.end].contains(&quote)) {
        return start;
    }
    let mut starts = VecDeque::new();
    for row in rows(&text[..data.end], grammar, data.start, limit) {
        if row.scanned.too_long {
            return data.end; // the engine will report it
        }
        starts.push_back(row.scanned.start);
        if starts.len() > count {
            starts.pop_front();
        }
    }
    starts.front().copied().unwrap_or(data.start)
}

pub fn is_total(first_cell: &[u8]) -> bool {
    let label = String::from_utf8_lossy(first_cell).to_lowercase();
    matches!(label.trim().trim_end_matches(':'), "total" | "totals" | "grand total" | "sum")
}
