//! Chooses the quote, the escape, and the treatment of spaces and of a lone CR that suit one delimiter.

use super::candidate::Candidate;
use super::sample::{Cell, Row, Sampler};
use crate::dialect::{Dialect, LineEnd, Spaces, TextOptions};

/// Other quoting must divide the errors by more than this. It need not end them, as a file may have a bad row too.
const ERROR_REDUCTION: usize = 4;

pub fn best_candidate<'a>(sampler: &Sampler<'a>, options: &TextOptions, delimiter: &[u8]) -> Candidate<'a> {
    let quote = match options.quote {
        Some(quote) => quote.0,
        None if delimiter.contains(&b'"') => None,
        // What databases write with tabs and escapes has no quoting.
        None if options.unescape && delimiter == b"\t" => None,
        None => Some(b'"'),
    };
    let dialect = Dialect {
        delimiter: delimiter.into(),
        quote,
        escape: options.escape.map_or(options.unescape.then_some(b'\\'), |escape| escape.0),
        comment: options.comment.and_then(|comment| comment.0),
        spaces: options.spaces.unwrap_or(Spaces::Kept),
        line_end: options.line_end.unwrap_or_default(),
        unescapes: options.unescape,
    };
    let mut candidate = Candidate::new(sampler, dialect);
    if options.spaces.is_none() {
        let without_spaces = if delimiter == b" " { aligned } else { spaced_throughout };
        candidate = without_spaces(sampler, &candidate).unwrap_or(candidate);
    }
    if options.line_end.is_none() {
        candidate = with_lone_returns_as_text(sampler, &candidate).unwrap_or(candidate);
    }
    let other = other_quoting(sampler, options, &candidate);
    other.or_else(|| single_quoted_names(sampler, options, &candidate)).unwrap_or(candidate)
}

/// Single quotes, if all the names have them, and they read the rows no worse. Values may hold quotes of their own, but
/// no one puts them in every name.
fn single_quoted_names<'a>(sampler: &Sampler<'a>, options: &TextOptions, usual: &Candidate) -> Option<Candidate<'a>> {
    let names = usual.table().first().filter(|_| options.quote.is_none() && options.has_header != Some(false))?;
    let is_wrapped = |cell: &Cell| !cell.quoted && matches!(cell.text(), [b'\'', .., b'\'']);
    if names.width < 2 || !names.cells.iter().all(is_wrapped) || usual.count(Row::has_quoted_cell) > 0 {
        return None;
    }
    let single = Candidate::new(sampler, Dialect { quote: Some(b'\''), ..usual.dialect.clone() });
    (single.problems() <= usual.problems()).then_some(single)
}

/// A lone CR is text, if the lines end otherwise, and the rows are even only if it ends none.
fn with_lone_returns_as_text<'a>(sampler: &Sampler<'a>, usual: &Candidate) -> Option<Candidate<'a>> {
    let lone_returns = usual.count(|row| usual.text[row.scanned.end..row.scanned.next] == *b"\r");
    let feeds = usual.count(|row| usual.text[row.scanned.end..row.scanned.next].ends_with(b"\n"));
    if lone_returns == 0 || feeds == 0 {
        return None;
    }
    let other = Candidate::new(sampler, Dialect { line_end: LineEnd::LfOrCrLf, ..usual.dialect.clone() });
    let is_even = other.width > 1 && other.table().len() > 1 && other.problems() * ERROR_REDUCTION < usual.problems();
    is_even.then_some(other)
}

/// A run of spaces is one delimiter, if there are runs and that makes the rows no less even.
fn aligned<'a>(sampler: &Sampler<'a>, plain: &Candidate) -> Option<Candidate<'a>> {
    if !plain.rows.iter().flat_map(|row| &row.cells).any(|cell| cell.value.is_empty()) {
        return None;
    }
    let aligned = Candidate::new(sampler, Dialect { spaces: Spaces::Trimmed, ..plain.dialect.clone() });
    (aligned.problems() <= plain.problems()).then_some(aligned)
}

/// The spaces after delimiters are dropped, if every unquoted field has them.
fn spaced_throughout<'a>(sampler: &Sampler<'a>, plain: &Candidate) -> Option<Candidate<'a>> {
    if !plain.rows.iter().flat_map(|row| &row.cells).any(|cell| cell.after_space) {
        return None;
    }
    let spaced = Candidate::new(sampler, Dialect { spaces: Spaces::AfterDelimiter, ..plain.dialect.clone() });
    let later = || spaced.table().iter().flat_map(|row| row.cells.iter().skip(1));
    let is_everywhere = later().any(|cell| cell.after_space)
        && later().all(|cell| cell.after_space || cell.quoted || cell.value.is_empty());
    is_everywhere.then_some(spaced)
}

/// Backslash escapes or single quotes, if the text uses them and only they can read it.
fn other_quoting<'a>(sampler: &Sampler<'a>, options: &TextOptions, usual: &Candidate) -> Option<Candidate<'a>> {
    let problems = usual.problems();
    if problems == 0 {
        return None;
    }
    let Dialect { delimiter, quote, escape, .. } = &usual.dialect;
    let text = usual.text;
    let is_escaped = |pair: &[u8]| pair[0] == b'\\' && [b'"', b'\'', b'\n', delimiter[0]].contains(&pair[1]);
    let has_escape =
        |row: &Row| text[row.scanned.start..text.len().min(row.scanned.end + 1)].windows(2).any(is_escaped);
    let has_apostrophe = |row: &Row| row.cells.iter().any(|cell| cell.text().starts_with(b"'"));
    let escapes = options.escape.is_none() && !delimiter.contains(&b'\\') && usual.count(has_escape) > 0;
    let apostrophes = options.quote.is_none() && !delimiter.contains(&b'\'') && usual.count(has_apostrophe) > 0;
    let others = [
        (escapes, *quote, Some(b'\\')),
        (apostrophes, Some(b'\''), *escape),
        (escapes && apostrophes, Some(b'\''), Some(b'\\')),
    ];
    others
        .into_iter()
        .filter(|&(is_in_use, ..)| is_in_use)
        .map(|(_, quote, escape)| Candidate::new(sampler, Dialect { quote, escape, ..usual.dialect.clone() }))
        .find(|other| other.problems() * ERROR_REDUCTION < problems)
}
