//! Copies one column's values out of blocks.

use crate::abi::*;
use crate::engine::cpu::column::{Column, LENGTH_BYTES};
use crate::engine::sorting::{Block, BlockColumn};
use std::ops::Range;

/// For scattered rows. Each loop only fetches, so that its cache misses overlap.
#[inline]
pub fn rows<'a>(
    column: BlockColumn,
    rows: impl ExactSizeIterator<Item = (&'a Block, usize)> + Clone,
    has_nulls: bool,
) -> Column {
    let valid: Vec<bool> = match has_nulls {
        true => rows.clone().map(|(block, row)| block.is_valid(column, row)).collect(),
        false => vec![true; rows.len()],
    };
    let count = valid.iter().filter(|&&is_valid| is_valid).count();
    let rows = rows.zip(&valid).filter_map(|(row, &is_valid)| is_valid.then_some(row));
    let values = match column.storage.width {
        _ if column.storage.kind == Kind::Text => gather_strings(column, rows, count),
        1 => gather_cells::<1>(column, rows, count),
        2 => gather_cells::<2>(column, rows, count),
        4 => gather_cells::<4>(column, rows, count),
        8 => gather_cells::<8>(column, rows, count),
        _ => gather_cells::<16>(column, rows, count),
    };
    Column { valid, values }
}

/// For rows that are mostly neighbours.
pub fn runs(column: BlockColumn, runs: &[(&Block, Range<usize>)], has_nulls: bool) -> Column {
    let Storage { kind, width, .. } = column.storage;
    let count = runs.iter().map(|(_, rows)| rows.len()).sum();
    if kind != Kind::Text && !has_nulls {
        let cells = runs.iter().map(|(block, rows)| &block.cell(column, rows.start)[..rows.len() * usize::from(width)]);
        return Column { valid: vec![true; count], values: cells.collect::<Vec<_>>().concat() };
    }
    let mut gathered = Column::with_capacity(count, count * usize::from(width));
    for (block, rows) in runs {
        for row in rows.clone() {
            gathered.push(kind, block.value(column, row));
        }
    }
    gathered
}

fn gather_cells<'a, const WIDTH: usize>(
    column: BlockColumn,
    rows: impl Iterator<Item = (&'a Block, usize)>,
    count: usize,
) -> Vec<u8> {
    let mut cells = vec![[0; WIDTH]; count];
    for (cell, (block, row)) in cells.iter_mut().zip(rows) {
        cell.copy_from_slice(&block.cell(column, row)[..WIDTH]);
    }
    cells.into_flattened()
}

fn gather_strings<'a>(column: BlockColumn, rows: impl Iterator<Item = (&'a Block, usize)>, count: usize) -> Vec<u8> {
    let mut strings = Vec::with_capacity(count);
    strings.extend(rows.map(|(block, row)| block.string(column, row)));
    let mut values = Vec::with_capacity(strings.iter().map(|string| LENGTH_BYTES + string.len()).sum());
    for strings in strings.chunks(256) {
        // This brings them into the cache together, where each copy would wait for its own.
        std::hint::black_box(
            strings.iter().fold(0, |sum, string| sum ^ string.first().unwrap_or(&0) ^ string.last().unwrap_or(&0)),
        );
        for string in strings {
            values.extend_from_slice(&(string.len() as u32).to_le_bytes());
            values.extend_from_slice(string);
        }
    }
    values
}
