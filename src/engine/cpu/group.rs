//! Gathers chunks' rows into row groups.

use super::column::{Batch, Column, ColumnSlice};
use crate::abi::{Kind, PAGE_ROWS, Storage};
use crate::engine::{Partition, Target};
use anyhow::Result;

/// A row group, as the batches that its rows came in.
#[derive(Default)]
pub struct RowGroup {
    batches: Vec<Batch>,
    /// The number of rows in earlier groups.
    pub first_row: u64,
    pub rows: usize,
    pub partition: Partition,
    bytes: usize,
}

/// One column of a row group, in the pieces that it was converted in.
pub struct ChunkedColumn {
    pub storage: Storage,
    pub pieces: Vec<Column>,
}

/// The start of a page: a piece's index, and the row and byte offsets in that piece.
#[derive(Clone, Copy, Default)]
pub struct PageBoundary {
    piece: usize,
    rows: usize,
    bytes: usize,
}

impl RowGroup {
    /// Splits the group into columns, so that each can be freed as soon as it is encoded.
    pub fn into_columns(self, storages: &[Storage]) -> Vec<ChunkedColumn> {
        let mut columns: Vec<_> =
            storages.iter().map(|&storage| ChunkedColumn { storage, pieces: Vec::new() }).collect();
        for batch in self.batches {
            for (column, piece) in columns.iter_mut().zip(batch.columns) {
                column.pieces.push(piece);
            }
        }
        columns
    }
}

impl ChunkedColumn {
    pub fn slices(&self) -> impl Iterator<Item = ColumnSlice<'_>> + Clone {
        self.pieces.iter().map(|piece| piece.slice(self.storage))
    }

    /// Where each page starts, and the last one ends.
    pub fn cuts(&self) -> Vec<PageBoundary> {
        let mut cuts = vec![PageBoundary::default()];
        let mut room = PAGE_ROWS;
        for (piece, whole) in self.slices().enumerate() {
            let mut rest = whole;
            while rest.valid.len() > room {
                rest.take(room);
                room = PAGE_ROWS;
                let rows = whole.valid.len() - rest.valid.len();
                cuts.push(PageBoundary { piece, rows, bytes: whole.values.len() - rest.values.len() });
            }
            room -= rest.valid.len();
        }
        cuts.push(PageBoundary { piece: self.pieces.len(), ..PageBoundary::default() });
        cuts
    }

    /// Each page's parts.
    pub fn pages(&self, cuts: &[PageBoundary]) -> Vec<Vec<ColumnSlice<'_>>> {
        cuts.windows(2).map(|cuts| self.between(cuts[0], cuts[1])).collect()
    }

    /// The rows between two page boundaries.
    pub fn between(&self, from: PageBoundary, to: PageBoundary) -> Vec<ColumnSlice<'_>> {
        let part = |(piece, mut part): (usize, _)| {
            let ColumnSlice { valid, values, .. } = &mut part;
            if piece == to.piece {
                *valid = &valid[..to.rows];
                *values = &values[..to.bytes];
            }
            if piece == from.piece {
                *valid = &valid[from.rows..];
                *values = &values[from.bytes..];
            }
            part
        };
        let slices = self.pieces[from.piece..].iter().map(|piece| piece.slice(self.storage));
        (from.piece..=to.piece).zip(slices).map(part).collect()
    }
}

/// Fills one row group after another.
pub struct Grouper<'a> {
    target: &'a Target<'a>,
    fixed_row_bytes: usize,
    open: RowGroup,
}

impl<'a> Grouper<'a> {
    pub fn new(target: &'a Target<'a>) -> Self {
        Grouper { target, fixed_row_bytes: target.fixed_row_bytes(), open: RowGroup::default() }
    }

    /// Appends rows of one partition, and emits each row group that they complete.
    pub fn append(
        &mut self,
        batch: Batch,
        partition: &Partition,
        mut emit: impl FnMut(RowGroup) -> Result<()>,
    ) -> Result<()> {
        let Target { physical, group_rows, group_bytes, .. } = *self.target;
        if self.open.rows > 0 && self.open.partition != *partition {
            emit(self.close())?;
        }
        self.open.partition = partition.clone();
        let mut rest: Vec<ColumnSlice> =
            batch.columns.iter().zip(physical.grouped()).map(|(column, &storage)| column.slice(storage)).collect();
        let wanted = (physical.limit - self.open.first_row - self.open.rows as u64).min(batch.rows as u64) as usize;
        let bytes = batch.rows * self.fixed_row_bytes + rest.iter().map(|column| column.text_bytes()).sum::<usize>();
        if wanted == batch.rows && self.open.rows + batch.rows <= group_rows && self.open.bytes + bytes <= group_bytes {
            self.open.rows += batch.rows;
            self.open.bytes += bytes;
            if batch.rows > 0 {
                self.open.batches.push(batch);
            }
            return Ok(());
        }

        let mut row_bytes = vec![self.fixed_row_bytes; wanted];
        for column in rest.iter().filter(|column| column.storage.kind == Kind::Text) {
            for (bytes, string) in row_bytes.iter_mut().zip(column.rows()) {
                *bytes += string.map_or(0, <[u8]>::len);
            }
        }
        let mut split_off = |rows: usize| Batch {
            columns: rest.iter_mut().map(|column| column.take(rows).to_column()).collect(),
            rows,
        };
        let mut waiting = 0;
        for bytes in row_bytes {
            // An empty group takes a row of any size.
            if self.open.rows == group_rows || (self.open.rows > 0 && self.open.bytes + bytes > group_bytes) {
                self.open.batches.push(split_off(waiting));
                waiting = 0;
                emit(self.close())?;
            }
            waiting += 1;
            self.open.rows += 1;
            self.open.bytes += bytes;
        }
        if waiting > 0 {
            self.open.batches.push(split_off(waiting));
        }
        Ok(())
    }

    /// Returns the open group, and opens the next.
    fn close(&mut self) -> RowGroup {
        let first_row = self.open.first_row + self.open.rows as u64;
        let next = RowGroup { first_row, partition: self.open.partition.clone(), ..RowGroup::default() };
        std::mem::replace(&mut self.open, next)
    }

    /// The last row group, which may be short.
    pub fn finish(self) -> Option<RowGroup> {
        (self.open.rows > 0).then_some(self.open)
    }
}
