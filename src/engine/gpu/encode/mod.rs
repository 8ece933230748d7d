//! Turns row groups into Parquet pages, Arrow buffers, text or measures, after sorting them if that is wanted.
//! The kernels are in `cuda/pages/`.

mod arrow;
mod compress;
mod paging;
mod parquet;
mod print;

pub use arrow::RawBuffers;
#[cfg(feature = "emulator")]
pub use compress::compress_each;

use super::args::*;
use super::group::RowGroups;
use super::memory::Ptr;
use super::profile::Profiler;
use super::queue::Queue;
use super::sort::{DeviceKeys, Permutation};
use super::table::{Cells, ColumnStorage};
use crate::abi::*;
use crate::engine::{Form, Group, GroupColumns, Target};
use crate::pages::Codec;
use anyhow::Result;
use paging::{Paging, by_group};
use print::Printer;

const NO_DICTIONARIES: Dictionaries =
    Dictionaries { slots: Ptr::NULL, column_slots: 0, sizes: Ptr::NULL, leaders: Ptr::NULL };

pub struct Encoder<'a> {
    /// The storage of the columns that are written.
    layout: ColumnStorage<'a>,
    /// The sort keys, if each row group is sorted.
    keys: Option<DeviceKeys<'a>>,
    output: OutputKind<'a>,
}

enum OutputKind<'a> {
    Arrow(Codec),
    OnDevice,
    Pages(Codec),
    Text(Box<Printer>),
    Measures(Box<Profiler<'a>>),
}

impl<'a> Encoder<'a> {
    pub fn new(queue: &mut Queue, target: &Target<'a>, form: Form<'a>) -> Result<Self> {
        let physical = target.physical;
        let output = match form {
            Form::Arrow(codec) => OutputKind::Arrow(codec),
            Form::OnDevice => OutputKind::OnDevice,
            Form::Pages(codec) => OutputKind::Pages(codec),
            Form::Text(layout) => OutputKind::Text(Printer::upload(queue, layout)?.into()),
            Form::Measures(sketches) => OutputKind::Measures(Profiler::new(queue, sketches)?.into()),
        };
        let keys = physical.sorts_groups().then(|| DeviceKeys::upload(queue, target)).transpose()?;
        Ok(Encoder { layout: ColumnStorage::upload(queue, &physical.columns[..physical.written])?, keys, output })
    }

    pub fn encode(&self, queue: &mut Queue, groups: RowGroups) -> Result<Vec<Group>> {
        let members = groups.members.clone();
        let (trace, first_row, count) = (queue.trace, groups.first_row, members.len());
        let raw_buffers = |queue: &mut Queue, paging: &Paging| trace.time("encode", || self.raw_buffers(queue, paging));
        let made: Vec<GroupColumns> = match &self.output {
            OutputKind::Arrow(codec) => {
                let chunks = self.consume(queue, groups, raw_buffers)?.finish(queue, *codec)?;
                by_group(chunks, count).map(GroupColumns::Arrow).collect()
            }
            OutputKind::Pages(codec) => {
                let encode =
                    |queue: &mut Queue, paging: &Paging| trace.time("encode", || self.raw_pages(queue, paging));
                let chunks = self.consume(queue, groups, encode)?.finish(queue, *codec)?;
                by_group(chunks, count).map(GroupColumns::Pages).collect()
            }
            OutputKind::OnDevice => vec![GroupColumns::OnDevice(self.consume(queue, groups, raw_buffers)?)],
            OutputKind::Text(printer) => {
                let print =
                    |queue: &mut Queue, paging: &Paging| trace.time("print", || printer.print(queue, paging.groups));
                vec![GroupColumns::Text(self.consume(queue, groups, print)?)]
            }
            OutputKind::Measures(profiler) => {
                let measure = |queue: &mut Queue, paging: &Paging| {
                    let summaries = self.summarize(queue, paging, NO_DICTIONARIES)?;
                    trace.time("measure", || profiler.measure(queue, paging.groups, first_row, &summaries))
                };
                vec![GroupColumns::Measures(self.consume(queue, groups, measure)?)]
            }
        };
        assert_eq!(made.len(), count, "only Parquet and Arrow are partitioned");
        Ok(members
            .into_iter()
            .zip(made)
            .map(|((rows, partition), columns)| Group { rows, partition, columns })
            .collect())
    }

    /// Runs all the work that reads the row groups, and frees them.
    fn consume<T>(
        &self,
        queue: &mut Queue,
        groups: RowGroups,
        work: impl FnOnce(&mut Queue, &Paging) -> Result<T>,
    ) -> Result<T> {
        let sorted = self.keys.as_ref().map(|keys| self.sorted(queue, keys, groups.cells.table)).transpose();
        let result = sorted.and_then(|sorted| {
            let table = sorted.as_ref().unwrap_or(&groups.cells).table;
            let group_rows: Vec<usize> = groups.members.iter().map(|&(rows, _)| rows).collect();
            let paging = Paging::new(queue, &self.layout, table, &group_rows)?;
            work(queue, &paging)
        });
        // Another stream reuses the groups' buffers, so this wait comes first even after an error.
        queue.trace.time("encode", || queue.finish())?;
        result
    }

    /// The written columns, in order. Their strings stay in the group's text.
    fn sorted(&self, queue: &mut Queue, keys: &DeviceKeys, group: Table) -> Result<Cells> {
        let order = Permutation::new(queue, keys, &[group])?;
        let (mut cells, _) =
            order.rows().gather(queue, &self.layout, 0..group.rows as usize, group.capacity as usize)?;
        cells.table.text = group.text;
        Ok(cells)
    }

    /// To be called once every row group has been encoded.
    pub fn finish(&self, queue: &mut Queue) -> Result<()> {
        if let OutputKind::Measures(profiler) = &self.output { profiler.finish(queue) } else { Ok(()) }
    }

    /// For each column, each page's summary.
    fn summarize(&self, queue: &mut Queue, paging: &Paging, dictionaries: Dictionaries) -> Result<Vec<PageSummary>> {
        let summaries = queue.pool.buffer(paging.page_count())?;
        let wants_bounds = !matches!(self.output, OutputKind::Arrow(_) | OutputKind::OnDevice);
        let summarize =
            SummarizePages { groups: paging.groups, dictionaries, wants_bounds, summaries: summaries.ptr() };
        // SAFETY: there is a summary for each page, and the dictionaries are null or these groups'.
        unsafe { queue.launch(summaries.len(), summarize) }?;
        queue.read_all(&summaries)
    }

    /// # Safety
    /// Each string that is not in a dictionary has its position, inside the output.
    unsafe fn copy_text(&self, queue: &Queue, paging: &Paging, planned: GroupPlan) -> Result<()> {
        let (text_columns, page_blocks) = (&self.layout.text_columns, paging.page_blocks(BLOCK));
        let copy = CopyText {
            planned,
            text_columns: text_columns.ptr(),
            text_column_count: text_columns.len() as u32,
            page_blocks: page_blocks as u32,
        };
        // SAFETY: the caller guarantees the strings' positions.
        unsafe { queue.launch(paging.groups.pages as usize * page_blocks * text_columns.len(), copy) }
    }
}

/// Hands out aligned ranges of a buffer that is yet to be allocated.
#[derive(Default)]
struct OffsetAllocator {
    used: usize,
}

impl OffsetAllocator {
    fn place(&mut self, bytes: usize) -> Span {
        let start = self.used;
        self.used += bytes.next_multiple_of(16);
        Span { start: start as u32, length: bytes as u32 }
    }
}
