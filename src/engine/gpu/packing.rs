//! Copies rows to another table, which takes their strings with them, row by row.

use super::args::*;
use super::memory::{Buffer, Lease, Ptr};
use super::queue::Queue;
use super::table::ColumnStorage;
use anyhow::Result;

/// The first columns of a table, with the position that each string will have.
pub struct MeasuredRows<'a> {
    columns: &'a ColumnStorage<'a>,
    pub table: Table,
    texts: Ptr<Ptr<u8>>,
    layout: TextLayout,
    block_counts: Buffer<Counts>,
    _buffers: Vec<Lease>,
}

/// The space left in a table.
pub struct FreeSpace {
    /// The number of rows that are accepted whatever their size.
    pub least_rows: u32,
    pub most_rows: usize,
    /// The bytes available. Each row costs its text plus `fixed_row_bytes`.
    pub bytes: usize,
    pub fixed_row_bytes: usize,
}

impl<'a> MeasuredRows<'a> {
    /// Unless it is null, `texts` has each row's own text. It and the table must outlive the result.
    pub fn new(queue: &Queue, columns: &'a ColumnStorage<'a>, table: Table, texts: Ptr<Ptr<u8>>) -> Result<Self> {
        let rows = table.rows as usize;
        let text_columns = &columns.text_columns;
        let cells = if text_columns.len() == 0 { 0 } else { columns.columns.len() * table.capacity as usize };
        let blocks = (rows + 1).div_ceil(BLOCK);
        let mut buffers = Vec::new();
        let in_row = queue.pool.buffer(cells)?.keep_in(&mut buffers);
        let in_block = queue.pool.buffer(rows + 1)?.keep_in(&mut buffers);
        let block_counts = queue.pool.buffer(blocks + 1)?;
        let layout = TextLayout { in_row, in_block, block_counts: block_counts.ptr() };
        let text_column_count = text_columns.len() as u32;
        let measure = MeasureRows { table, text_columns: text_columns.ptr(), text_column_count, layout };
        // SAFETY: the layout has room for each cell, row and block.
        unsafe { queue.launch(blocks, measure) }?;
        queue.scan(&block_counts)?;
        Ok(MeasuredRows { columns, table, texts, layout, block_counts, _buffers: buffers })
    }

    /// The approximate total of their text. The other methods need it to be under 4 GiB.
    pub fn text_bytes(&self, queue: &mut Queue) -> Result<usize> {
        Ok((queue.read_one(&self.block_counts, self.block_counts.len() - 1)?.of[COUNT_KIB] as usize) << 10)
    }

    /// Finds how many rows fit, starting at `first_row`.
    pub fn cut(&self, queue: &mut Queue, first_row: u32, room: FreeSpace) -> Result<Cut> {
        let cut = queue.pool.buffer(1)?;
        let find = FindCut {
            layout: self.layout,
            first_row,
            least_rows: room.least_rows,
            most_rows: room.most_rows.min((self.table.rows - first_row) as usize) as u32,
            fixed_row_bytes: room.fixed_row_bytes as u32,
            room: room.bytes.try_into()?,
            cut: cut.ptr(),
        };
        // SAFETY: the layout covers the rows and one more.
        unsafe { queue.launch(1, find) }?;
        queue.read_one(&cut, 0)
    }

    /// # Safety
    /// The cut is from that row on. The table has these columns, and room for the cut after its rows and `text_used`.
    pub unsafe fn append(
        &self,
        queue: &Queue,
        first_row: u32,
        cut: Cut,
        to: &mut Table,
        text_used: usize,
    ) -> Result<()> {
        let append = AppendRows {
            from: self.table,
            texts: self.texts,
            to: *to,
            storages: self.columns.storages.ptr(),
            layout: self.layout,
            first_row,
            rows: cut.rows,
            text_used: text_used as u32,
        };
        to.rows += cut.rows;
        // SAFETY: the caller guarantees the room.
        unsafe { queue.launch((cut.rows as usize).div_ceil(BLOCK) * to.columns as usize, append) }
    }
}
