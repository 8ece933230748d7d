//! Rows in one run of bytes, laid out alike on the host, on the device and in temporary files.
//!
//! Each column's cells come first, then each column's statuses, and then the text that the strings' spans point into.

use crate::abi::*;
use bytes::Bytes;

pub struct Block {
    pub rows: usize,
    pub bytes: Bytes,
}

pub struct BlockLayout {
    pub columns: Vec<BlockColumn>,
    /// The size of one row's cells, without and with their statuses.
    pub cell_bytes: usize,
    pub fixed_bytes: usize,
}

/// A column's location in any block. Multiply an offset by the block's capacity to get bytes.
#[derive(Clone, Copy)]
pub struct BlockColumn {
    pub storage: Storage,
    pub cells_at: usize,
    pub statuses_at: usize,
    text_at: usize,
}

impl BlockLayout {
    pub fn new(storages: &[Storage]) -> BlockLayout {
        let cell_bytes = storages.iter().map(|storage| usize::from(storage.width)).sum();
        let fixed_bytes = cell_bytes + storages.len();
        let mut columns = Vec::new();
        let mut cells_at = 0;
        for (index, &storage) in storages.iter().enumerate() {
            columns.push(BlockColumn { storage, cells_at, statuses_at: cell_bytes + index, text_at: fixed_bytes });
            cells_at += usize::from(storage.width);
        }
        BlockLayout { columns, cell_bytes, fixed_bytes }
    }
}

impl Block {
    /// Rounds a row count up, so that every column starts aligned for the widest cell.
    #[inline(always)]
    pub fn capacity(rows: usize) -> usize {
        rows.next_multiple_of(16)
    }

    #[inline(always)]
    pub fn statuses(&self, column: BlockColumn) -> &[u8] {
        &self.bytes[column.statuses_at * Block::capacity(self.rows)..][..self.rows]
    }

    #[inline(always)]
    pub fn is_valid(&self, column: BlockColumn, row: usize) -> bool {
        self.statuses(column)[row] == Status::Valid as u8
    }

    /// The bytes from the start of a cell on.
    #[inline(always)]
    pub fn cell(&self, column: BlockColumn, row: usize) -> &[u8] {
        &self.bytes[column.cells_at * Block::capacity(self.rows) + row * usize::from(column.storage.width)..]
    }

    /// A row's string, which is empty for a null.
    #[inline(always)]
    pub fn string(&self, column: BlockColumn, row: usize) -> &[u8] {
        let span: Span = bytemuck::pod_read_unaligned(&self.cell(column, row)[..size_of::<Span>()]);
        &self.bytes[column.text_at * Block::capacity(self.rows)..][span.range()]
    }

    /// A string, a cell's bytes or null.
    #[inline(always)]
    pub fn value(&self, column: BlockColumn, row: usize) -> Option<&[u8]> {
        self.is_valid(column, row).then(|| match column.storage.kind {
            Kind::Text => self.string(column, row),
            _ => &self.cell(column, row)[..column.storage.width.into()],
        })
    }
}
