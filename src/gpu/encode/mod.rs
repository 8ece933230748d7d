//! Turns a row group into Parquet pages or Arrow buffers. The kernels are in `cuda/pages/`.

mod arrow;
mod compress;
mod parquet;

use super::args::*;
use super::group::RowGroup;
use super::memory::Buffer;
use super::pinned::{Shuttle, Shuttles};
use super::queue::Queue;
use super::table::Layout;
use crate::abi::*;
use crate::engine::{Form, Group, GroupColumns};
use anyhow::Result;

pub struct Encoder<'a> {
    pub layout: &'a Layout<'a>,
    pub form: Form,
    pub shuttles: &'a Shuttles,
}

impl<'a> Encoder<'a> {
    pub fn encode(&self, queue: &mut Queue<'a>, group: RowGroup) -> Result<Group> {
        let rows = group.cells.table.rows as usize;
        let paged = Paged {
            table: group.cells.table,
            storages: self.layout.storages.ptr(),
            pages: rows.div_ceil(PAGE_ROWS) as u32,
        };
        let trace = queue.trace;
        let columns = match self.form {
            Form::Arrow => GroupColumns::Arrow(trace.time("encode", || self.arrow_columns(queue, paged))?),
            Form::Pages { snappy } => {
                let pages = trace.time("encode", || self.raw_pages(queue, paged))?;
                drop(group);
                GroupColumns::Pages(self.finished_pages(queue, pages, snappy)?)
            }
        };
        Ok(Group { rows, columns })
    }

    /// For each column, each page's summary.
    fn summarize(&self, queue: &mut Queue, group: Paged, dictionaries: Dictionaries) -> Result<Vec<PageSummary>> {
        let pages = self.layout.columns.len() * group.pages as usize;
        let summaries = queue.pool.buffer(pages)?;
        // SAFETY: there is a summary for each page, and the dictionaries are null or this group's.
        unsafe { queue.launch(pages, SummarizePages { group, dictionaries, summaries: summaries.ptr() }) }?;
        queue.read(&summaries, 0, pages)
    }

    /// # Safety
    /// Each string that is not in a dictionary has its place, inside the output.
    unsafe fn copy_text(&self, queue: &Queue, planned: Planned) -> Result<()> {
        let text_columns = &self.layout.text_columns;
        let copy = CopyText { planned, text_columns: text_columns.ptr(), text_column_count: text_columns.len() as u32 };
        // SAFETY: the caller's.
        unsafe { queue.launch((planned.group.table.rows as usize).div_ceil(BLOCK) * text_columns.len(), copy) }
    }

    fn download(&self, queue: &mut Queue, buffer: &Buffer<u8>) -> Result<Shuttle> {
        let mut shuttle = queue.trace.time("pin", || self.shuttles.take(buffer.len()))?;
        queue.download(shuttle.bytes_mut(), buffer)?;
        Ok(shuttle)
    }
}

/// Hands out aligned ranges of a buffer that is yet to be allocated.
#[derive(Default)]
struct Placer {
    used: usize,
}

impl Placer {
    fn place(&mut self, bytes: usize) -> Span {
        let start = self.used;
        self.used += bytes.next_multiple_of(16);
        Span { start: start as u32, length: bytes as u32 }
    }
}

fn cell_count(group: Paged) -> usize {
    group.table.columns as usize * group.table.rows as usize
}
