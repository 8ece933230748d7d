//! Gathers chunks' rows into row groups, on the device.

use super::args::*;
use super::memory::{Buffer, Ptr};
use super::packing::{FreeSpace, MeasuredRows};
use super::queue::Queue;
use super::table::{Cells, ColumnStorage};
use crate::engine::{Job, Partition, Target};
use anyhow::Result;

/// A row group's cells and text.
pub struct RowGroup {
    pub cells: Cells,
    text: Buffer<u8>,
    text_used: usize,
    /// The number of rows in earlier groups.
    pub first_row: u64,
    pub partition: Partition,
}

/// Fills one row group after another.
pub struct Grouper<'a> {
    layout: &'a ColumnStorage<'a>,
    target: &'a Target<'a>,
    fixed_row_bytes: usize,
    max_rows: usize,
    max_text: usize,
    /// The number of rows appended so far.
    taken: u64,
    open: Option<RowGroup>,
}

impl<'a> Grouper<'a> {
    pub fn new(layout: &'a ColumnStorage<'a>, job: &Job, target: &'a Target<'a>) -> Self {
        // A small input cannot fill a row group, so it need not pay for one.
        let fixed_row_bytes = target.fixed_row_bytes();
        let makes_strings = target.physical.program.made_strings() > 0;
        let growth = if makes_strings { usize::MAX } else { 1 + job.derived_strings() + job.added_row_bytes() };
        let most_text = job.max_bytes.saturating_mul(growth);
        let max_rows = target.group_rows.min(target.group_bytes / fixed_row_bytes).min(job.max_bytes).max(1);
        let max_text = if layout.text_columns.len() == 0 { 0 } else { most_text.min(target.group_bytes) };
        Grouper { layout, target, fixed_row_bytes, max_rows, max_text, taken: 0, open: None }
    }

    /// Appends a chunk's rows, and emits each row group that they complete.
    pub fn append(
        &mut self,
        queue: &mut Queue,
        mut from: Table,
        emit: impl FnMut(&mut Queue, RowGroup) -> Result<()>,
    ) -> Result<()> {
        from.rows = (self.target.physical.limit - self.taken).min(from.rows.into()) as u32;
        let measured = MeasuredRows::new(queue, self.layout, from, Ptr::NULL)?;
        self.append_measured(queue, &measured, &Partition::default(), emit)
    }

    /// Like `append`, for rows of one partition that are already measured.
    pub fn append_measured(
        &mut self,
        queue: &mut Queue,
        from: &MeasuredRows,
        partition: &Partition,
        mut emit: impl FnMut(&mut Queue, RowGroup) -> Result<()>,
    ) -> Result<()> {
        if let Some(group) = self.open.take_if(|group| group.partition != *partition) {
            emit(queue, group)?;
        }
        let mut first_row = 0;
        while first_row < from.table.rows {
            let cut = from.cut(queue, first_row, self.room())?;
            let mut group = match self.open.take() {
                Some(group) => group,
                None => self.new_group(queue, cut, partition)?,
            };
            let to = &mut group.cells.table;
            assert!(to.rows + cut.rows <= to.capacity && group.text_used + cut.text_bytes as usize <= group.text.len());
            // SAFETY: the group has room, as checked above.
            unsafe { from.append(queue, first_row, cut, to, group.text_used) }?;
            group.text_used += cut.text_bytes as usize;
            first_row += cut.rows;
            self.taken += u64::from(cut.rows);
            if first_row < from.table.rows {
                emit(queue, group)?;
            } else {
                self.open = Some(group);
            }
        }
        Ok(())
    }

    /// The last row group, which may be short.
    pub fn finish(self) -> Option<RowGroup> {
        self.open
    }

    /// The space left in the open group. An empty group accepts a row of any size.
    fn room(&self) -> FreeSpace {
        let (rows, text_used) =
            self.open.as_ref().map_or((0, 0), |group| (group.cells.table.rows as usize, group.text_used));
        FreeSpace {
            least_rows: (rows == 0).into(),
            most_rows: self.max_rows - rows,
            bytes: self.target.group_bytes.saturating_sub(rows * self.fixed_row_bytes + text_used),
            fixed_row_bytes: self.fixed_row_bytes,
        }
    }

    fn new_group(&self, queue: &Queue, first: Cut, partition: &Partition) -> Result<RowGroup> {
        let text = queue.pool.buffer(self.max_text.max(first.text_bytes as usize))?;
        let cells = Cells::new(queue, &self.layout.widths, self.max_rows, text.ptr())?;
        Ok(RowGroup { cells, text, text_used: 0, first_row: self.taken, partition: partition.clone() })
    }
}
