//! The pages of the row groups that are encoded together. One launch takes them all, so small groups share its cost.

use crate::abi::*;
use crate::engine::gpu::args::*;
use crate::engine::gpu::memory::Buffer;
use crate::engine::gpu::queue::Queue;
use crate::engine::gpu::table::ColumnStorage;
use crate::pages;
use anyhow::Result;
use std::ops::Range;

pub struct Paging {
    pub groups: PagedGroups,
    /// The hash table slots that one column needs.
    pub column_slots: usize,
    /// In the order of their pages: column by column.
    pub chunks: Vec<ColumnChunk>,
    pub longest_group: usize,
    _page_rows: Buffer<PageRows>,
}

/// One column of one row group.
pub struct ColumnChunk {
    pub storage: Storage,
    pub rows: usize,
    pub pages: Range<usize>,
}

impl Paging {
    /// `group_rows` has the length of each row group in the table. None is empty.
    pub fn new(queue: &mut Queue, layout: &ColumnStorage, table: Table, group_rows: &[usize]) -> Result<Paging> {
        assert_eq!(group_rows.iter().sum::<usize>(), table.rows as usize);
        let (mut page_rows, mut first_pages) = (Vec::new(), Vec::new());
        let (mut group_start, mut column_slots) = (0, 0);
        for &rows in group_rows {
            // Threads that are under way when a dictionary passes its limit still insert, and must find room.
            let most_values = pages::dictionary_limit(rows);
            let slot_count = (rows + rows / 8).min(8 * most_values).next_power_of_two();
            let (first_page, group_end) = (page_rows.len(), group_start + rows);
            page_rows.extend((group_start..group_end).step_by(PAGE_ROWS).map(|begin| PageRows {
                begin: begin as u32,
                end: group_end.min(begin + PAGE_ROWS) as u32,
                first_page: first_page as u32,
                first_slot: column_slots as u32,
                slot_count: slot_count as u32,
                most_values: most_values as u32,
            }));
            first_pages.push(first_page);
            group_start = group_end;
            column_slots += slot_count;
        }
        let mut chunks = Vec::new();
        for (column, &storage) in layout.columns.iter().enumerate() {
            for (&rows, first_page) in group_rows.iter().zip(&first_pages) {
                let first = column * page_rows.len() + first_page;
                chunks.push(ColumnChunk { storage, rows, pages: first..first + rows.div_ceil(PAGE_ROWS) });
            }
        }
        let page_rows = queue.upload(&page_rows)?;
        let storages = layout.storages.ptr();
        let groups = PagedGroups { table, storages, page_rows: page_rows.ptr(), pages: page_rows.len() as u32 };
        let longest_group = group_rows.iter().copied().max().unwrap_or(0);
        Ok(Paging { groups, column_slots, chunks, longest_group, _page_rows: page_rows })
    }

    /// The pages of all the columns.
    pub fn page_count(&self) -> usize {
        self.groups.table.columns as usize * self.groups.pages as usize
    }

    /// How many blocks the longest page needs, if each takes `block_rows` rows.
    pub fn page_blocks(&self, block_rows: usize) -> usize {
        self.longest_group.min(PAGE_ROWS).div_ceil(block_rows)
    }
}

/// Shares out what was made of each column chunk among that many row groups.
pub fn by_group<T>(chunks: Vec<T>, groups: usize) -> impl Iterator<Item = Vec<T>> {
    let mut shares: Vec<Vec<T>> = (0..groups).map(|_| Vec::new()).collect();
    for (index, chunk) in chunks.into_iter().enumerate() {
        shares[index % groups].push(chunk);
    }
    shares.into_iter()
}
