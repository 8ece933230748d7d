//! Whether the first row holds names, and what they are.

use super::sample::{Cell, CellKind, Row};

const ROWS_COMPARED: usize = 50;

/// What the types of the rows below say of the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    Header,
    Data,
    None,
}

pub fn is_year(cell: &Cell) -> bool {
    matches!(cell.text(), [b'1', b'8' | b'9', b'0'..=b'9', b'0'..=b'9'] | [b'2', b'0' | b'1', b'0'..=b'9', b'0'..=b'9'])
}

/// Whether it is like `#1001`, which starts a row more often than a header or a comment.
fn is_numbered(cell: &Cell) -> bool {
    cell.text().strip_prefix(b"#").is_some_and(|digits| digits.len() >= 3 && digits.iter().all(u8::is_ascii_digit))
}

/// The type of more than half of a column's values, unless that is text.
fn usual_kind<'a>(column: impl Iterator<Item = &'a Cell>) -> Option<CellKind> {
    let kinds: Vec<CellKind> =
        column.map(Cell::kind).filter(|kind| !matches!(kind, CellKind::Empty | CellKind::Null)).collect();
    [CellKind::Number, CellKind::DateTime, CellKind::Bool]
        .into_iter()
        .find(|usual| 2 * kinds.iter().filter(|kind| *kind == usual).count() > kinds.len())
}

/// A lone row that has a value has nothing to be the header of.
fn is_lone_data(rows: &[Row]) -> bool {
    let [row] = rows else { return false };
    let is_value = |cell: &Cell| cell.kind().is_typed() && !is_year(cell);
    let has_no_name = row.cells.iter().all(|cell| cell.kind() != CellKind::Text && !is_year(cell));
    (row.filled() > 0 && has_no_name) || row.cells.iter().any(is_value)
}

pub fn evidence(rows: &[Row]) -> Evidence {
    let Some((first, below)) = rows.split_first() else { return Evidence::None };
    let below = &below[..below.len().min(ROWS_COMPARED)];
    let mut found = if is_lone_data(rows) { Evidence::Data } else { Evidence::None };
    for (index, cell) in first.cells.iter().enumerate() {
        let column = || below.iter().filter_map(|row| row.cells.get(index));
        found = match (usual_kind(column()), cell.kind()) {
            (None, _) | (_, CellKind::Empty | CellKind::Null) => found,
            (Some(CellKind::Number), _) if index == 0 && is_numbered(cell) => Evidence::Data,
            // One column decides, if it has a type and its first cell has another.
            (Some(usual), kind) if kind != usual => return Evidence::Header,
            // A year over numbers that are not years, as in a table with a column for each year.
            _ if found != Evidence::Data && is_year(cell) && !column().any(is_year) => Evidence::Header,
            // The cell has its column's type, which outweighs any years.
            _ => Evidence::Data,
        };
    }
    found
}

/// The names in a line such as `#Fields: date time status`, which web servers and Zeek put above their logs.
pub fn listed_fields(line: &[u8]) -> Option<Vec<String>> {
    let mut words = str::from_utf8(line)
        .ok()?
        .trim_start_matches('\u{feff}')
        .split([' ', '\t', ',', ';'])
        .filter(|word| !word.is_empty());
    words.next()?.trim_end_matches(':').eq_ignore_ascii_case("#fields").then(|| words.map(String::from).collect())
}

/// Each column's cells, top to bottom. A blank cell in an upper row repeats the one to its left.
pub fn joined(rows: &[Row]) -> Vec<String> {
    let mut names = vec![String::new(); rows.iter().map(|row| row.cells.len()).max().unwrap_or(0)];
    for (index, row) in rows.iter().enumerate() {
        let mut part = String::new();
        for (column, name) in names.iter_mut().enumerate() {
            let cell = String::from_utf8_lossy(row.cells.get(column).map_or(&[], |cell| &cell.value));
            if !cell.trim().is_empty() || index + 1 == rows.len() {
                part = cell.trim().into();
            }
            *name = format!("{name} {part}").trim().into();
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::super::sample::rows_of;
    use super::*;

    #[test]
    fn the_columns_vote_on_the_first_row() {
        let cases = [
            ("1,n\n2,3\n", Evidence::Header),
            ("a,2021\nb,14\n", Evidence::Header),
            ("1,2021\n2,14\n", Evidence::Data),
            ("2020,a\n2021,b\n", Evidence::Data),
            ("1,2\n", Evidence::Data),
            ("NA,a\n1,b\n", Evidence::None),
            ("a,b\nc,d\n", Evidence::None),
        ];
        for (text, expected) in cases {
            assert_eq!(evidence(&rows_of(text)), expected, "{text:?}");
        }
    }
}
