//! Whether the first row holds names, and what they are.

use super::sample::{Cell, Look, Row};

const ROWS_COMPARED: usize = 50;

/// What the types of the rows below say of the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    Header,
    Data,
    None,
}

fn is_year(cell: &Cell) -> bool {
    matches!(cell.text(), [b'1', b'8' | b'9', b'0'..=b'9', b'0'..=b'9'] | [b'2', b'0' | b'1', b'0'..=b'9', b'0'..=b'9'])
}

pub fn evidence(rows: &[Row]) -> Evidence {
    let Some((first, below)) = rows.split_first() else { return Evidence::None };
    let below = &below[..below.len().min(ROWS_COMPARED)];
    let (mut alike, mut years_over_numbers) = (0, 0);
    for (index, cell) in first.cells.iter().enumerate() {
        let column = || below.iter().filter_map(|row| row.cells.get(index));
        let looks: Vec<Look> =
            column().map(Cell::look).filter(|look| !matches!(look, Look::Empty | Look::Null)).collect();
        let usual = [Look::Number, Look::Moment, Look::Bool]
            .into_iter()
            .find(|usual| 2 * looks.iter().filter(|look| *look == usual).count() > looks.len());
        match (usual, cell.look()) {
            (None, _) | (_, Look::Empty | Look::Null) => {}
            (Some(usual), look) if look != usual => return Evidence::Header,
            _ if is_year(cell) && !column().any(is_year) => years_over_numbers += 1,
            _ => alike += 1,
        }
    }
    // A lone row of values has nothing to be the header of.
    let is_lone_data = below.is_empty()
        && first.filled() > 0
        && first.cells.iter().all(|cell| cell.look() != Look::Text && !is_year(cell));
    match (alike, years_over_numbers) {
        (0, 0) if !is_lone_data => Evidence::None,
        (0, 1..) => Evidence::Header,
        _ => Evidence::Data,
    }
}

/// Each column's cells, top to bottom. A blank cell in an upper row repeats the one to its left.
pub fn joined(rows: &[Row]) -> Vec<String> {
    let mut names = vec![String::new(); rows.iter().map(|row| row.cells.len()).max().unwrap_or(0)];
    for (index, row) in rows.iter().enumerate() {
        let mut part = String::new();
        for (column, name) in names.iter_mut().enumerate() {
            let cell = row
                .cells
                .get(column)
                .map(|cell| String::from_utf8_lossy(&cell.value).trim().to_owned())
                .unwrap_or_default();
            if !cell.is_empty() || index + 1 == rows.len() {
                part = cell;
            }
            *name = format!("{name} {part}").trim().into();
        }
    }
    names
}
