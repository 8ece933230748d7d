//! Finds the row of dashes that query tools print below a header.

use super::sample::{Cell, Row};
use crate::dialect::Dialect;

/// The number of first records that are searched for an underline, since titles may come before the header.
const RECORDS_SEARCHED: usize = 20;
/// The number of dashes that is enough to underline a name of any length.
const LONG_DASHES: usize = 3;

/// Whether a line has dashes, and otherwise only separators.
pub fn is_rule(line: &[u8], dialect: &Dialect) -> bool {
    line.iter().all(|byte| b"-+ ".contains(byte) || dialect.delimiter.contains(byte)) && line.contains(&b'-')
}

/// The places of the records that may underline the one above. A count of rows at the end shows a query tool's work.
pub fn candidates(text: &[u8], dialect: &Dialect, rows: &[Row], has_row_count: bool) -> Vec<usize> {
    let is_underline = |&at: &usize| {
        let names = &rows[at - 1];
        let row = &rows[at];
        is_rule(row.source(text), dialect)
            && row.follows(names)
            && !is_rule(names.source(text), dialect)
            && fits(row, names)
            && (has_row_count || !may_mean_no_value(row, &rows[at + 1..]))
    };
    (1..rows.len().min(RECORDS_SEARCHED)).filter(is_underline).collect()
}

/// One line below all the names, or dashes below each.
fn fits(row: &Row, names: &Row) -> bool {
    let underlines = |(dashes, name): (&Cell, &Cell)| dashes.text().len() >= name.text().len().min(LONG_DASHES);
    if row.width == names.width {
        row.cells.iter().zip(&names.cells).all(underlines)
    } else {
        row.width == 1 && row.cells[0].text().len() >= LONG_DASHES
    }
}

/// Single dashes, and dashes that the rows below have too, are placeholders.
fn may_mean_no_value(row: &Row, below: &[Row]) -> bool {
    let is_repeated = |(dashes, cell): (&Cell, &Cell)| dashes.text().len() > 1 && dashes.text() == cell.text();
    row.cells.iter().all(|cell| cell.text().len() <= 1)
        || below.iter().any(|other| row.cells.iter().zip(&other.cells).any(is_repeated))
}
