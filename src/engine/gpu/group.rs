//! Gathers chunks' rows into row groups, on the device.

use super::args::*;
use super::memory::Buffer;
use super::queue::Queue;
use super::table::{Cells, ColumnStorage};
use crate::engine::{Job, Target};
use anyhow::Result;

/// A row group's cells and text.
pub struct RowGroup<'a> {
    pub cells: Cells<'a>,
    text: Buffer<'a, u8>,
    text_used: usize,
    /// The rows in earlier groups.
    pub first_row: u64,
}

/// Fills one row group after another.
pub struct Grouper<'a> {
    layout: &'a ColumnStorage<'a>,
    fixed_row_bytes: usize,
    max_rows: usize,
    max_bytes: usize,
    max_text: usize,
    limit: u64,
    /// The rows so far.
    taken: u64,
    open: Option<RowGroup<'a>>,
}

impl<'a> Grouper<'a> {
    pub fn new(layout: &'a ColumnStorage<'a>, job: &Job, target: &Target) -> Self {
        // A small input cannot fill a row group, so it need not pay for one.
        let fixed_row_bytes = target.fixed_row_bytes();
        let most_text = job.max_bytes.saturating_mul(1 + job.derived_strings() + job.added_row_bytes());
        let max_rows = target.group_rows.min(target.group_bytes / fixed_row_bytes).min(job.max_bytes).max(1);
        let max_text = if layout.text_columns.len() == 0 { 0 } else { most_text.min(target.group_bytes) };
        Grouper {
            layout,
            fixed_row_bytes,
            max_rows,
            max_bytes: target.group_bytes,
            max_text,
            limit: target.recipe.limit,
            taken: 0,
            open: None,
        }
    }

    /// Takes a chunk's rows, and passes on each row group that they complete.
    pub fn append(
        &mut self,
        queue: &mut Queue<'a>,
        mut from: Table,
        mut emit: impl FnMut(&mut Queue<'a>, RowGroup<'a>) -> Result<()>,
    ) -> Result<()> {
        from.rows = (self.limit - self.taken).min(from.rows.into()) as u32;
        let rows = from.rows as usize;
        let text_columns = &self.layout.text_columns;
        let blocks = (rows + 1).div_ceil(BLOCK);
        let in_row = queue.pool.buffer(if text_columns.len() == 0 {
            0
        } else {
            self.layout.columns.len() * from.capacity as usize
        })?;
        let in_block = queue.pool.buffer(rows + 1)?;
        let block_counts = queue.pool.buffer(blocks + 1)?;
        let layout = TextLayout { in_row: in_row.ptr(), in_block: in_block.ptr(), block_counts: block_counts.ptr() };
        let measure = MeasureRows {
            table: from,
            text_columns: text_columns.ptr(),
            text_column_count: text_columns.len() as u32,
            layout,
        };
        // SAFETY: the layout has room for each cell, row and block.
        unsafe { queue.launch(blocks, measure) }?;
        queue.scan(&block_counts)?;

        let mut first_row = 0;
        while first_row < from.rows {
            let cut = self.find_cut(queue, layout, first_row, from.rows - first_row)?;
            let mut group = match self.open.take() {
                Some(group) => group,
                None => self.new_group(queue, cut)?,
            };
            let to = group.cells.table;
            assert!(to.rows + cut.rows <= to.capacity && group.text_used + cut.text_bytes as usize <= group.text.len());
            let append = AppendRows {
                from,
                to,
                storages: self.layout.storages.ptr(),
                layout,
                first_row,
                rows: cut.rows,
                text_used: group.text_used as u32,
            };
            // SAFETY: the group has room, as checked above, and its columns are the first of the chunk's.
            unsafe { queue.launch((cut.rows as usize).div_ceil(BLOCK) * to.columns as usize, append) }?;
            group.cells.table.rows += cut.rows;
            group.text_used += cut.text_bytes as usize;
            first_row += cut.rows;
            self.taken += u64::from(cut.rows);
            if first_row < from.rows {
                emit(queue, group)?;
            } else {
                self.open = Some(group);
            }
        }
        Ok(())
    }

    /// The last row group, which may be short.
    pub fn finish(self) -> Option<RowGroup<'a>> {
        self.open
    }

    /// How many of the waiting rows the open group takes. An empty one takes a row of any size.
    fn find_cut(&self, queue: &mut Queue, layout: TextLayout, first_row: u32, waiting: u32) -> Result<Cut> {
        let (rows, text_used) =
            self.open.as_ref().map_or((0, 0), |group| (group.cells.table.rows as usize, group.text_used));
        let cut = queue.pool.buffer(1)?;
        let find = FindCut {
            layout,
            first_row,
            least_rows: (rows == 0).into(),
            most_rows: waiting.min((self.max_rows - rows) as u32),
            fixed_row_bytes: self.fixed_row_bytes as u32,
            room: self.max_bytes.saturating_sub(rows * self.fixed_row_bytes + text_used) as u32,
            cut: cut.ptr(),
        };
        // SAFETY: the layout covers the waiting rows and one more.
        unsafe { queue.launch(1, find) }?;
        queue.read_one(&cut, 0)
    }

    fn new_group(&self, queue: &Queue<'a>, first: Cut) -> Result<RowGroup<'a>> {
        let text = queue.pool.buffer(self.max_text.max(first.text_bytes as usize))?;
        Ok(RowGroup {
            cells: Cells::new(queue, &self.layout.widths, self.max_rows, text.ptr())?,
            text,
            text_used: 0,
            first_row: self.taken,
        })
    }
}
