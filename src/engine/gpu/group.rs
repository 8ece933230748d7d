//! Gathers chunks' rows into row groups, on the device.

use super::args::*;
use super::memory::{Buffer, Ptr};
use super::packing::{FreeSpace, MeasuredRows};
use super::queue::Queue;
use super::table::{Cells, ColumnStorage};
use crate::engine::sorting::PartitionRuns;
use crate::engine::{Job, Partition, Target};
use anyhow::Result;

/// The most column chunks that are encoded together, unless one row group has more. Each costs memory, however short.
const MAX_CHUNKS: usize = 1 << 13;

/// The cells and text of a row group, and of any whole partitions after it that fit in its room.
pub struct RowGroups {
    pub cells: Cells,
    text: Buffer<u8>,
    text_used: usize,
    /// The number of rows in earlier groups.
    pub first_row: u64,
    /// Each row group's length and partition.
    pub members: Vec<(usize, Partition)>,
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
    /// It has one member.
    open: Option<RowGroups>,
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
        emit: impl FnMut(&mut Queue, RowGroups) -> Result<()>,
    ) -> Result<()> {
        from.rows = (self.target.physical.limit - self.taken).min(from.rows.into()) as u32;
        let measured = MeasuredRows::new(queue, self.layout, from, Ptr::NULL)?;
        self.append_measured(queue, &measured, &[(0..from.rows as usize, Partition::default())], emit)
    }

    /// Like `append`, for rows that are already measured. `runs` cover them.
    pub fn append_measured(
        &mut self,
        queue: &mut Queue,
        from: &MeasuredRows,
        mut runs: &PartitionRuns,
        mut emit: impl FnMut(&mut Queue, RowGroups) -> Result<()>,
    ) -> Result<()> {
        let most_members = (MAX_CHUNKS / self.layout.columns.len().max(1)).max(1);
        let mut first_row = 0;
        while first_row < from.table.rows as usize {
            runs = &runs[runs.partition_point(|(rows, _)| rows.end <= first_row)..];
            let partition = &runs[0].1;
            if let Some(groups) = self.open.take_if(|groups| groups.members[0].1 != *partition) {
                emit(queue, groups)?;
            }
            let mut cut = from.cut(queue, first_row as u32, self.room())?;
            // The last run's partition may have more rows to come, so it is never among those that end in the cut.
            let end = first_row + cut.rows as usize;
            let ending = &runs[..runs[..runs.len() - 1].partition_point(|(rows, _)| rows.end <= end).min(most_members)];
            if let Some((last, _)) = ending.last() {
                cut =
                    from.cut(queue, first_row as u32, FreeSpace { most_rows: last.end - first_row, ..self.room() })?;
            }
            let mut groups = match self.open.take() {
                Some(groups) => groups,
                None => self.new_group(queue, cut, partition)?,
            };
            let to = &mut groups.cells.table;
            assert!(
                to.rows + cut.rows <= to.capacity && groups.text_used + cut.text_bytes as usize <= groups.text.len()
            );
            // SAFETY: the table has room, as checked above.
            unsafe { from.append(queue, first_row as u32, cut, to, groups.text_used) }?;
            groups.text_used += cut.text_bytes as usize;
            groups.members[0].0 += (runs[0].0.end - first_row).min(cut.rows as usize);
            groups.members.extend(ending.iter().skip(1).map(|(rows, partition)| (rows.len(), partition.clone())));
            first_row += cut.rows as usize;
            self.taken += u64::from(cut.rows);
            if first_row < from.table.rows as usize {
                emit(queue, groups)?;
            } else {
                self.open = Some(groups);
            }
        }
        Ok(())
    }

    /// The last row group, which may be short.
    pub fn finish(self) -> Option<RowGroups> {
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

    fn new_group(&self, queue: &Queue, first: Cut, partition: &Partition) -> Result<RowGroups> {
        let text = queue.pool.buffer(self.max_text.max(first.text_bytes as usize))?;
        let cells = Cells::new(queue, &self.layout.widths, self.max_rows, text.ptr())?;
        Ok(RowGroups { cells, text, text_used: 0, first_row: self.taken, members: vec![(0, partition.clone())] })
    }
}
