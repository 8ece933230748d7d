//! Sorts a row group. `cuda/shape/sort.cu` has the same keys.

use crate::abi::*;
use crate::engine::cpu::column::{Column, Slice};
use crate::engine::cpu::group::Pieces;
use crate::expr::comparable;
use crate::values::Padded;
use std::cmp::Ordering;

type Rows<'a> = Vec<Option<&'a [u8]>>;

fn rows_of(column: &Pieces) -> Rows<'_> {
    let mut rows = Vec::with_capacity(column.slices().map(|slice| slice.valid.len()).sum());
    for slice in column.slices() {
        rows.extend(slice.rows());
    }
    rows
}

/// The row numbers in order. An approximate key from the first column sorts them, and ties are then refined.
pub fn sorted_rows(columns: &[Pieces], keys: &[SortKey]) -> Vec<u32> {
    let first = &columns[keys[0].column as usize];
    let flip = if keys[0].descending { u64::MAX } else { 0 };
    let is_text = first.storage.kind == Kind::Text;
    // A string gives seven bytes and its length, up to 8. A number beyond 64 bits gives the end that it passes.
    let key = |value: &[u8]| {
        let ascending = if is_text {
            Padded::from(value).word(0).swap_bytes() & !0xff | value.len().min(8) as u64
        } else {
            (comparable(first.storage, value).clamp(i64::MIN.into(), i64::MAX.into()) as i64 ^ i64::MIN) as u64
        };
        flip ^ ascending
    };
    let is_exact = |key: u64| key != 0 && key != u64::MAX && (!is_text || ((key ^ flip) as u8) < 8);
    let mut entries: Vec<(u64, u32)> =
        first.slices().flat_map(Slice::rows).map(|value| value.map_or(u64::MAX, key)).zip(0..).collect();
    entries.sort_by_key(|&(key, _)| key);

    let mut ties: Vec<_> = entries.chunk_by_mut(|a, b| a.0 == b.0).collect();
    ties.retain(|tie| tie.len() > 1 && (keys.len() > 1 || !is_exact(tie[0].0)));
    if !ties.is_empty() {
        let sorted = keys.iter().map(|key| (key, &columns[key.column as usize]));
        let sorted: Vec<_> = sorted.map(|(key, column)| (key.descending, column.storage, rows_of(column))).collect();
        for tie in ties {
            let undecided = &sorted[usize::from(is_exact(tie[0].0))..];
            tie.sort_by(|a, b| refine(undecided, a.1 as usize, b.1 as usize));
        }
    }
    entries.into_iter().map(|(_, row)| row).collect()
}

fn refine(columns: &[(bool, Storage, Rows)], a: usize, b: usize) -> Ordering {
    let order = |(descending, storage, rows): &(bool, Storage, Rows)| {
        let (Some(a), Some(b)) = (rows[a], rows[b]) else { return rows[a].is_none().cmp(&rows[b].is_none()) };
        let order =
            if storage.kind == Kind::Text { a.cmp(b) } else { comparable(*storage, a).cmp(&comparable(*storage, b)) };
        if *descending { order.reverse() } else { order }
    };
    columns.iter().map(order).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

pub fn gather(column: Pieces, positions: &[u32]) -> Pieces {
    let rows = rows_of(&column);
    let storage = column.storage;
    let bytes: usize = column.slices().map(|slice| slice.values.len()).sum();
    let page = |positions: &[u32]| {
        let mut page = Column::with_capacity(positions.len(), bytes * positions.len() / rows.len());
        // Fetching the places first lets their cache misses overlap.
        let values: Rows = positions.iter().map(|&position| rows[position as usize]).collect();
        for value in values {
            page.push(storage.kind, value);
        }
        page
    };
    Pieces { storage, pieces: positions.chunks(PAGE_ROWS).map(page).collect() }
}
