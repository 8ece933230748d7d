//! Gathers chunks' rows into row groups.

use super::column::{Column, Slice};
use super::convert::Batch;
use crate::abi::Storage;
use crate::engine::{GROUP_BYTES, Target};
use anyhow::Result;
use rayon::prelude::*;
use std::sync::Arc;

/// Rows of several batches.
#[derive(Default)]
pub struct RowGroup {
    batches: Vec<Arc<Batch>>,
    pub rows: usize,
    bytes: usize,
}

impl RowGroup {
    /// One column, in pieces of `rows` rows.
    pub fn column(&self, index: usize, storage: Storage, rows: usize) -> Vec<Column> {
        let mut pieces: Vec<Vec<Slice>> = Vec::new();
        let mut room = 0;
        for mut rest in self.batches.iter().map(|batch| batch.columns[index].slice(storage)) {
            while !rest.valid.is_empty() {
                if room == 0 {
                    pieces.push(Vec::new());
                    room = rows;
                }
                let part = rest.take(room);
                room -= part.valid.len();
                pieces.last_mut().expect("pushed above").push(part);
            }
        }
        pieces.par_iter().map(|parts| Column::joined(parts)).collect()
    }
}

/// Fills one row group after another.
pub struct Grouper<'a> {
    columns: &'a [Storage],
    fixed_row_bytes: usize,
    max_rows: usize,
    open: RowGroup,
}

impl<'a> Grouper<'a> {
    pub fn new(target: &Target<'a>) -> Self {
        Grouper {
            columns: target.columns,
            fixed_row_bytes: target.fixed_row_bytes(),
            max_rows: target.group_rows,
            open: RowGroup::default(),
        }
    }

    /// Takes a chunk's rows, and passes on each row group that they complete.
    pub fn append(&mut self, batch: Batch, mut emit: impl FnMut(RowGroup) -> Result<()>) -> Result<()> {
        let batch = Arc::new(batch);
        let mut rest: Vec<Slice> =
            batch.columns.iter().zip(self.columns).map(|(column, &storage)| column.slice(storage)).collect();
        let mut first = 0;
        while first < batch.rows() {
            let bytes =
                |rows: usize| rows * self.fixed_row_bytes + batch.text_before[first + rows] - batch.text_before[first];
            let fits = |rows: usize| self.open.bytes + bytes(rows) <= GROUP_BYTES;
            let most = (batch.rows() - first).min(self.max_rows - self.open.rows);
            let rows = if fits(most) { most } else { (1..=most).take_while(|&rows| fits(rows)).count() };
            // An empty group takes a row of any size.
            let rows = rows.max(usize::from(self.open.rows == 0));
            self.open.batches.push(if rows == batch.rows() {
                batch.clone()
            } else {
                Arc::new(split_off(&mut rest, rows))
            });
            self.open.bytes += bytes(rows);
            self.open.rows += rows;
            first += rows;
            if first < batch.rows() {
                emit(std::mem::take(&mut self.open))?;
            }
        }
        Ok(())
    }

    /// The last row group, which may be short.
    pub fn finish(self) -> Option<RowGroup> {
        (self.open.rows > 0).then_some(self.open)
    }
}

fn split_off(rest: &mut [Slice], rows: usize) -> Batch {
    let columns = rest.iter_mut().map(|slice| Column::joined(&[slice.take(rows)]));
    Batch { columns: columns.collect(), text_before: Vec::new() }
}
