//! Columns of cells on the device.

use super::args::{PagedGroup, TILE_ROWS, Table};
use super::memory::Buffer;
use super::ptr::Ptr;
use super::queue::Queue;
use crate::abi::*;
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
        let columns = self.before.len() as u32;
        Ok(Table {
            cells,
            statuses,
            text,
            widths_before: self.before.ptr(),
            capacity: capacity.try_into()?,
            rows: 0,
            columns,
        })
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

impl PagedGroup {
    pub fn new(table: Table, layout: &ColumnStorage) -> Self {
        PagedGroup { table, storages: layout.storages.ptr(), pages: table.rows.div_ceil(PAGE_ROWS as u32) }
    }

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
        Ok(ColumnStorage {
            columns,
            storages: queue.upload(columns)?,
            widths,
            text_columns: queue.upload(&text_columns)?,
        })
    }
}
