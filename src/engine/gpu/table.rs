//! Columns of cells on the device.

use super::args::*;
use super::memory::{Buffer, Ptr};
use super::queue::Queue;
use crate::abi::{Kind, Status, Storage};
use crate::engine::sorting::Block;
use anyhow::Result;

/// The widths of a table's columns.
pub struct Widths {
    before: Buffer<u32>,
    row_bytes: usize,
}

impl Widths {
    pub fn upload(queue: &mut Queue, widths: impl Iterator<Item = u8>) -> Result<Self> {
        let mut row_bytes = 0;
        let mut before = Vec::new();
        for width in widths {
            before.push(row_bytes as u32);
            row_bytes += usize::from(width);
        }
        Ok(Widths { before: queue.upload(&before)?, row_bytes })
    }

    /// A table with room for `capacity` rows, none of them in use.
    pub fn table(&self, capacity: usize, cells: Ptr<u8>, statuses: Ptr<Status>, text: Ptr<u8>) -> Result<Table> {
        let (capacity, columns) = (capacity.try_into()?, self.before.len() as u32);
        Ok(Table { cells, statuses, text, widths_before: self.before.ptr(), capacity, rows: 0, columns })
    }
}

/// Owns the cells of a `Table`, but not its text or widths.
pub struct Cells {
    _cells: Buffer<u8>,
    _statuses: Buffer<Status>,
    pub table: Table,
}

impl Cells {
    /// Room for `capacity` rows, none of them in use.
    pub fn new(queue: &Queue, widths: &Widths, capacity: usize, text: Ptr<u8>) -> Result<Self> {
        let capacity = Block::capacity(capacity);
        let columns = widths.before.len();
        let cells = queue.pool.buffer(widths.row_bytes * capacity)?;
        let statuses = queue.pool.buffer(columns * capacity)?;
        let table = widths.table(capacity, cells.ptr(), statuses.ptr(), text)?;
        Ok(Cells { _cells: cells, _statuses: statuses, table })
    }

    /// A tile is one column of `TILE_ROWS` rows.
    pub fn tiles(&self) -> usize {
        (self.table.rows as usize).div_ceil(TILE_ROWS) * self.table.columns as usize
    }
}

impl PagedGroups {
    pub fn cell_count(self) -> usize {
        self.table.columns as usize * self.table.rows as usize
    }
}

/// The storage types of some columns, on the host and on the device.
pub struct ColumnStorage<'a> {
    pub columns: &'a [Storage],
    pub storages: Buffer<Storage>,
    pub widths: Widths,
    pub text_columns: Buffer<u32>,
}

impl<'a> ColumnStorage<'a> {
    pub fn upload(queue: &mut Queue, columns: &'a [Storage]) -> Result<Self> {
        let text_columns: Vec<u32> =
            (0..).zip(columns).filter(|(_, column)| column.kind == Kind::Text).map(|(index, _)| index).collect();
        let widths = Widths::upload(queue, columns.iter().map(|column| column.width))?;
        let storages = queue.upload(columns)?;
        Ok(ColumnStorage { columns, storages, widths, text_columns: queue.upload(&text_columns)? })
    }
}

/// Where a kernel marks the rows that it keeps: a rank for each row, and counts for each block of rows.
pub struct KeptRows {
    pub ranks: Buffer<u32>,
    pub tile_counts: Buffer<Counts>,
}

impl KeptRows {
    pub fn new(queue: &Queue, rows: usize) -> Result<Self> {
        Ok(KeptRows { ranks: queue.pool.buffer(rows)?, tile_counts: queue.pool.buffer(rows.div_ceil(BLOCK) + 1)? })
    }

    pub fn marking(&self) -> Marking {
        Marking { count: self.ranks.len() as u32, ranks: self.ranks.ptr(), tile_counts: self.tile_counts.ptr() }
    }

    /// The kept rows' positions, and the total counts. A kernel must have marked every row.
    pub fn list(&self, queue: &mut Queue) -> Result<(Buffer<u32>, Counts)> {
        let tiles = self.tile_counts.len() - 1;
        queue.scan(&self.tile_counts)?;
        let total = queue.read_one(&self.tile_counts, tiles)?;
        // Room for every row costs nothing more, and lets each chunk reuse the last one's buffers.
        let positions = queue.pool.buffer(self.ranks.len())?;
        let (ranks, tile_counts) = (self.ranks.ptr(), self.tile_counts.ptr());
        let list = ListKept { ranks, tile_counts, rows: self.ranks.len() as u32, positions: positions.ptr() };
        // SAFETY: there is a position for each row.
        unsafe { queue.launch(tiles, list) }?;
        Ok((positions, total))
    }
}
