//! What detection knows that helps to explain a record of the wrong width.

use super::header::{Evidence, evidence, is_year};
use super::sample::{CellKind, Row};
use super::titles;
use crate::dialect::LineEnd;

/// The most lines of titles above a second table.
const MAX_TITLES: usize = 12;

#[derive(Clone, Copy, Default)]
pub struct ErrorContext {
    pub second_table: Option<SecondTable>,
    /// A bit for each of the first columns that holds numbers, times or truth values.
    pub typed_columns: u64,
    /// The records that `--skip-footer` already leaves out.
    pub skipped_footer: usize,
    pub has_other_inputs: bool,
}

#[derive(Clone, Copy)]
pub struct SecondTable {
    /// Where its titles start.
    pub offset: usize,
    /// Of its header.
    pub line: u64,
    pub rows_above: usize,
}

impl ErrorContext {
    /// Whether some cells are all words, and one of them stands where the rows have a typed value.
    pub fn is_unlike_rows(&self, cells: &[&[u8]]) -> bool {
        let typed = self.typed_columns;
        let is_word = |cell: &&[u8]| super::sample::kind_of(cell.trim_ascii()) == CellKind::Text;
        cells.iter().all(is_word) && (typed.trailing_zeros() as usize) < cells.len().min(u64::BITS as usize)
    }
}

/// Judged by one row.
pub fn typed_columns(row: &Row) -> u64 {
    let cells = (0..u64::BITS).zip(&row.cells);
    cells.filter(|(_, cell)| cell.kind().is_typed()).map(|(column, _)| 1 << column).sum()
}

/// Below the first record that does not fit: any titles, and then a header and rows of one width.
pub fn second_table(
    text: &[u8],
    line_end: LineEnd,
    header: &[Row],
    data: &[Row],
    fits: impl Fn(&Row) -> bool,
) -> Option<SecondTable> {
    let end = data.iter().position(|row| !fits(row))?;
    let last_row = data[..end].last()?;
    let is_title = |row: &&Row| row.filled() <= 1 || titles::is_heading(text, row);
    let titles = data[end..].iter().take(MAX_TITLES).take_while(is_title).count();
    let mut blocks = titles::blocks(&data[end + titles..]);
    let table = blocks.next()?;
    let names = &table[0];
    let is_repeat = header.first().is_some_and(|first| first.source(text) == names.source(text));
    let is_set_apart = !data[end].follows(last_row) || titles::is_heading(text, &data[end]);
    let is_names =
        names.filled() >= 2 && names.cells.iter().all(|cell| cell.kind() != CellKind::Number || is_year(cell));
    // A line end inside a value leaves two short records among the rows.
    let rows_resume = blocks.next().is_some_and(|block| fits(&block[0]) && block[0].follows(&table[table.len() - 1]));
    let has_header = match evidence(table) {
        Evidence::Header => true,
        Evidence::None => is_set_apart && !fits(names) && names.is_all_text() && table.len() >= 2,
        Evidence::Data => false,
    };
    (has_header && is_names && !is_repeat && !rows_resume).then(|| SecondTable {
        offset: data[end].scanned.start,
        line: 1 + line_end.count(&text[..names.scanned.start]),
        rows_above: end,
    })
}
