//! Chooses the quote, the escape and the treatment of spaces that suit one delimiter.

use super::TextOptions;
use super::sample::{Row, Sampler};
use super::trial::Trial;
use crate::dialect::{Dialect, Spaces};

/// Other quoting must divide the faults by more than this. It need not end them, as a file may have a bad row too.
const FAULT_REDUCTION: usize = 4;

pub fn best_trial<'a>(sampler: &Sampler<'a>, options: &TextOptions, delimiter: &[u8]) -> Trial<'a> {
    let quote = match options.quote {
        Some(quote) => quote.0,
        None if delimiter.contains(&b'"') => None,
        None => Some(b'"'),
    };
    let dialect = Dialect {
        delimiter: delimiter.into(),
        quote,
        escape: options.escape.and_then(|escape| escape.0),
        comment: options.comment.and_then(|comment| comment.0),
        spaces: options.spaces.unwrap_or(Spaces::Kept),
    };
    let mut trial = Trial::new(sampler, dialect);
    if options.spaces.is_none() {
        let unspaced = if delimiter == b" " { aligned(sampler, &trial) } else { spaced_throughout(sampler, &trial) };
        trial = unspaced.unwrap_or(trial);
    }
    other_quoting(sampler, options, &trial).unwrap_or(trial)
}

/// A run of spaces is one delimiter, if there are runs and that makes the rows no less even.
fn aligned<'a>(sampler: &Sampler<'a>, plain: &Trial) -> Option<Trial<'a>> {
    if !plain.rows.iter().flat_map(|row| &row.cells).any(|cell| cell.value.is_empty()) {
        return None;
    }
    let aligned = Trial::new(sampler, Dialect { spaces: Spaces::Trimmed, ..plain.dialect.clone() });
    (aligned.problems() <= plain.problems()).then_some(aligned)
}

/// The spaces after delimiters are dropped, if every unquoted field has them.
fn spaced_throughout<'a>(sampler: &Sampler<'a>, plain: &Trial) -> Option<Trial<'a>> {
    if !plain.rows.iter().flat_map(|row| &row.cells).any(|cell| cell.after_space) {
        return None;
    }
    let spaced = Trial::new(sampler, Dialect { spaces: Spaces::AfterDelimiter, ..plain.dialect.clone() });
    let later = || spaced.table().iter().flat_map(|row| row.cells.iter().skip(1));
    let is_everywhere = later().any(|cell| cell.after_space)
        && later().all(|cell| cell.after_space || cell.quoted || cell.value.is_empty());
    is_everywhere.then_some(spaced)
}

/// Backslash escapes or single quotes, if the text uses them and only they can read it.
fn other_quoting<'a>(sampler: &Sampler<'a>, options: &TextOptions, usual: &Trial) -> Option<Trial<'a>> {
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
        .map(|(_, quote, escape)| Trial::new(sampler, Dialect { quote, escape, ..usual.dialect.clone() }))
        .find(|other| other.problems() * FAULT_REDUCTION < problems)
}
