//! What detection knows that helps to explain a record of the wrong width.

use super::header::{Evidence, evidence, is_year};
use super::sample::{Cell, CellKind, Row, kind_of, rows};
use super::titles;
use crate::abi::RecordShape;
use crate::dialect::{Dialect, Grammar, LineEnd};

/// The most lines of titles above a second table.
const MAX_TITLES: usize = 12;
/// The most rows of units or labels below a header.
const MAX_HEADINGS: usize = 8;
const ROWS_EXAMINED: usize = 12;

#[derive(Clone, Copy, Default)]
pub struct ErrorContext {
    pub second_table: Option<SecondTable>,
    pub kinds: ColumnKinds,
    /// The first rows, if they have only words and later ones have more, and the offset at which they end.
    pub heading_rows: u64,
    pub heading_end: usize,
    /// If lines of one field come first, and no header follows them, the line where they end.
    pub lone_lines_end: u64,
    /// The header's lines, if it has several and each could be a row.
    pub header_rows_if_unquoted: Option<u64>,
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

/// A bit for each of the first columns that mostly holds numbers, times or truth values, and for each that holds text.
#[derive(Clone, Copy, Default)]
pub struct ColumnKinds {
    typed: u64,
    text: u64,
    /// Those of the typed ones that have numbers.
    numbers: u64,
}

impl ColumnKinds {
    pub fn of(rows: &[Row]) -> ColumnKinds {
        let mut kinds = ColumnKinds::default();
        for column in 0..rows.first().map_or(0, |row| row.cells.len().min(u64::BITS as usize)) {
            let cells = rows.iter().take(ROWS_EXAMINED).filter_map(|row| row.cells.get(column));
            let vote = |cell: &Cell| match cell.kind() {
                CellKind::Text => -1,
                kind => i32::from(kind.is_typed()),
            };
            let lead: i32 = cells.clone().map(vote).sum();
            kinds.numbers |= u64::from(lead > 0 && cells.clone().any(|cell| cell.kind() == CellKind::Number)) << column;
            kinds.typed |= u64::from(lead > 0) << column;
            kinds.text |= u64::from(lead < 0) << column;
        }
        kinds
    }

    /// Whether no column has one kind of values in one, and another kind in the other.
    pub fn agree_with(self, other: ColumnKinds) -> bool {
        let known = (self.typed | self.text) & (other.typed | other.text);
        ((self.typed ^ other.typed) | (self.numbers ^ other.numbers)) & known == 0
    }

    pub fn has_types(self) -> bool {
        self.typed != 0
    }

    /// Whether a value is text where its column is typed, or the reverse.
    pub fn is_misfit(self, column: usize, value: &[u8]) -> bool {
        let columns = match kind_of(value.trim_ascii()) {
            CellKind::Text => self.typed,
            CellKind::Empty | CellKind::Null => 0,
            _ => self.text,
        };
        column < u64::BITS as usize && columns >> column & 1 == 1
    }

    /// Whether some cells are all words, and one of them stands where the rows have a typed value.
    pub fn is_unlike_rows(self, cells: &[&[u8]]) -> bool {
        let is_word = |cell: &&[u8]| kind_of(cell.trim_ascii()) == CellKind::Text;
        cells.iter().all(is_word) && (self.typed.trailing_zeros() as usize) < cells.len().min(u64::BITS as usize)
    }

    /// Whether the first cell that has a value is a word, where the rows have a typed value.
    pub fn has_label(self, cells: &[&[u8]]) -> bool {
        let first = cells.iter().map(|cell| cell.trim_ascii()).enumerate().find(|(_, cell)| !cell.is_empty());
        first.is_some_and(|(column, cell)| {
            !cell[0].is_ascii_digit() && kind_of(cell) == CellKind::Text && self.is_misfit(column, cell)
        })
    }
}

/// The number of a record's lines, if it has several and each would be a row with quotes as plain text.
pub fn rows_if_unquoted(record: &[u8], grammar: &Grammar, shape: RecordShape) -> Option<u64> {
    let unquoted = Grammar::new(Dialect { quote: None, ..grammar.dialect.clone() });
    let columns = shape.columns as usize;
    let fits = |row: Row| {
        row.width == columns || (shape.trailing_delimiter && row.width > columns && row.is_empty_past(columns))
    };
    let mut count = 0;
    let is_even = rows(record, &unquoted, 0, usize::MAX).inspect(|_| count += 1).all(fits);
    (is_even && columns > 1 && count > 1).then_some(count)
}

/// The first rows, if they have only words and the next has more.
pub fn headings(rows: &[Row]) -> &[Row] {
    &rows[..rows.iter().take(MAX_HEADINGS + 1).position(|row| !row.is_all_text()).unwrap_or(0)]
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
