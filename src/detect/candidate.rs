//! A candidate dialect, with a sample of the text as it reads it, and measures of that sample.

use super::sample::{Cell, Row, Sample, Sampler, usual_width};
use super::{footer_lines, titles, underline};
use crate::dialect::{Dialect, Grammar};

const WINDOWS: usize = 4;
/// Of one record.
const BYTES_JUDGED: usize = 4 << 20;
const CELLS_JUDGED: usize = 2000;

pub struct Candidate<'a> {
    pub text: &'a [u8],
    pub dialect: Dialect,
    /// The sampled records, comments and decoration aside.
    pub rows: Vec<Row>,
    /// The commonest width above one, or one.
    pub width: usize,
    /// Records before the first that the delimiter splits.
    pub skipped: usize,
}

impl<'a> Candidate<'a> {
    pub fn new(sampler: &Sampler<'a>, dialect: Dialect) -> Self {
        let text = sampler.known.bytes;
        let sampler = Sampler { limit: sampler.limit.min(BYTES_JUDGED), ..*sampler };
        let Sample { head: mut rows, later, .. } = sampler.take(&Grammar::new(dialect.clone()), WINDOWS);
        rows.drain(..titles::comments(text, &rows));
        rows.extend(later);
        drop_decoration(text, &dialect, &mut rows);
        let width = usual_width(rows.iter().filter(|row| row.width > 1)).unwrap_or(1);
        let skipped = rows.iter().take_while(|row| row.width == 1).count();
        Candidate { text, dialect, rows, width, skipped }
    }

    pub fn count(&self, is: impl Fn(&Row) -> bool) -> usize {
        self.rows.iter().filter(|row| is(row)).count()
    }

    /// The records from the first that has the table's width.
    pub fn table(&self) -> &[Row] {
        &self.rows[self.rows.iter().take_while(|row| row.width != self.width).count()..]
    }

    /// How many records below the titles would be errors.
    pub fn problems(&self) -> usize {
        let width = usual_width(self.rows.iter()).unwrap_or(1);
        let start = self.rows.iter().take_while(|row| row.width != width && !row.has_quote_error()).count();
        self.rows[start..].iter().filter(|row| row.has_quote_error() || row.width != width).count()
    }

    /// Some cells from throughout the records that the delimiter splits.
    pub fn cells(&self) -> impl Iterator<Item = &Cell> {
        let step = 1 + self.rows.len() * self.width / CELLS_JUDGED;
        self.rows.iter().filter(|row| row.width > 1).step_by(step).flat_map(|row| &row.cells).take(2 * CELLS_JUDGED)
    }

    /// The share of cells that are numbers, times or truth values.
    pub fn typed_share(&self) -> f64 {
        mean(self.cells().map(|cell| f64::from(cell.kind().is_typed())))
    }
}

/// Removes the headings of a table's sections, and what query tools print around it.
fn drop_decoration(text: &[u8], dialect: &Dialect, rows: &mut Vec<Row>) {
    if rows.len() > 1 {
        rows.pop_if(|last| footer_lines::is_row_count(last.source(text)));
    }
    if rows.first().is_some_and(|first| first.width > 1 && !titles::is_heading(text, first)) {
        let is_rule = |row: &Row| row.width > 1 && underline::is_rule(row.source(text), dialect);
        let first = rows[0].scanned.start;
        rows.retain(|row| row.scanned.start == first || !(titles::is_heading(text, row) || is_rule(row)));
    }
}

/// Zero if there are no values.
pub fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    sum / f64::from(count.max(1))
}

/// The candidate of a whole text, with `"` for quotes.
#[cfg(test)]
pub fn candidate_of<'a>(text: &'a str, delimiter: &str) -> Candidate<'a> {
    let sampler = Sampler { known: super::KnownText::of_start(text.as_bytes(), true), start: 0, limit: usize::MAX };
    Candidate::new(&sampler, Dialect { delimiter: delimiter.into(), ..Dialect::default() })
}
