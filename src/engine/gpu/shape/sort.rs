//! Sorts a row group.

use crate::abi::SortKey;
use crate::engine::Recipe;
use crate::engine::gpu::args::*;
use crate::engine::gpu::memory::Buffer;
use crate::engine::gpu::queue::Queue;
use crate::engine::gpu::table::{Cells, ColumnStorage};
use anyhow::Result;

pub struct Sorter<'a> {
    keys: Buffer<'a, SortKey>,
    /// Each written column's own place.
    sources: Buffer<'a, u32>,
}

impl<'a> Sorter<'a> {
    pub fn upload(queue: &mut Queue<'a>, recipe: &Recipe) -> Result<Self> {
        Ok(Sorter {
            keys: queue.upload(&recipe.order)?,
            sources: queue.upload(&(0..recipe.written as u32).collect::<Vec<_>>())?,
        })
    }

    /// The written columns, in order. Their strings stay in the group's text.
    pub fn sort(&self, queue: &Queue<'a>, group: Paged, written: &ColumnStorage) -> Result<Cells<'a>> {
        let rows = group.table.rows as usize;
        let room = group.table.capacity as usize;
        let sorting = Sorting { group, keys: self.keys.ptr(), key_count: self.keys.len() as u32 };
        let keys = queue.pool.buffer(2 * room)?;
        let numbers = queue.pool.buffer(2 * room)?;
        let [mut from, mut to] =
            [0, room].map(|start| Entries { keys: keys.part(start, room), rows: numbers.part(start, room) });
        // SAFETY: there is an entry for each row.
        unsafe { queue.launch(rows.div_ceil(TILE_ROWS), SortTiles { sorting, to: from }) }?;
        for run in (0..).map(|pass| TILE_ROWS << pass).take_while(|&run| run < rows) {
            // SAFETY: likewise, and the pass before has sorted runs of this length.
            unsafe { queue.launch(rows.div_ceil(TILE_ROWS), MergeRuns { sorting, from, to, run: run as u32 }) }?;
            std::mem::swap(&mut from, &mut to);
        }

        let mut sorted = Cells::new(queue, &written.widths, room, group.table.text)?;
        sorted.table.rows = group.table.rows;
        let gather = GatherRows {
            from: group.table,
            derived: group.table,
            to: sorted.table,
            sources: self.sources.ptr(),
            storages: group.storages,
            positions: from.rows,
        };
        // SAFETY: the entries hold each of the group's rows, and the written columns are its first.
        unsafe { queue.launch(sorted.tiles(), gather) }?;
        Ok(sorted)
    }
}
