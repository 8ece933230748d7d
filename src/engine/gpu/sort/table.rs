//! Sorts a whole table on the GPU.

use super::{DeviceKeys, Permutation};
use crate::engine::gpu::args::Table;
use crate::engine::gpu::download::PinnedPool;
use crate::engine::gpu::memory::Buffer;
use crate::engine::gpu::packing::{FreeSpace, MeasuredRows};
use crate::engine::gpu::ptr::Ptr;
use crate::engine::gpu::queue::Queue;
use crate::engine::gpu::table::ColumnStorage;
use crate::engine::sorting::{Block, BlockSorter, BufferedBlock, ExternalSorter, SortKeys, SortedRange};
use crate::engine::{Partition, Pass, Target};
use anyhow::Result;
use std::ops::Range;

/// The most bytes in one block, and in the text of the rows that are gathered at once.
const MAX_BYTES: usize = 1 << 30;

#[derive(Clone, Copy)]
pub struct SortBudget {
    /// The bytes available for buffered rows.
    pub room: usize,
    /// The bytes available for the cells that are gathered at once.
    pub batch_bytes: usize,
}

pub struct TableSorter<'a> {
    context: SortContext<'a>,
    external: ExternalSorter<'a, DeviceBlock>,
    /// The number of rows that the limit still allows.
    wanted: u64,
}

#[derive(Clone, Copy)]
struct SortContext<'a> {
    target: &'a Target<'a>,
    keys: &'a SortKeys,
    on_device: &'a DeviceKeys<'a>,
    pinned_pool: &'a PinnedPool,
    budget: SortBudget,
}

struct DeviceBlock {
    bytes: Buffer<u8>,
    table: Table,
}

impl BufferedBlock for DeviceBlock {
    fn rows(&self) -> usize {
        self.table.rows as usize
    }

    fn bytes(&self) -> usize {
        self.bytes.len()
    }
}

impl<'a> TableSorter<'a> {
    pub fn new(
        target: &'a Target<'a>,
        keys: &'a SortKeys,
        on_device: &'a DeviceKeys<'a>,
        pinned_pool: &'a PinnedPool,
        budget: SortBudget,
    ) -> Self {
        TableSorter {
            context: SortContext { target, keys, on_device, pinned_pool, budget },
            external: ExternalSorter::new(keys, budget.room),
            wanted: target.physical.limit,
        }
    }

    pub fn append(&mut self, queue: &mut Queue<'a>, mut from: Table) -> Result<()> {
        let context = self.context;
        from.rows = self.wanted.min(from.rows.into()) as u32;
        self.wanted -= u64::from(from.rows);
        let rows = MeasuredRows::new(queue, &context.on_device.columns, from, Ptr::NULL)?;
        context.for_each_block(queue, &rows, MAX_BYTES.min(context.budget.room / 2), |queue, block| {
            self.external.push(&mut GpuBlockSorter { queue, context }, block)
        })
    }

    /// Passes the `written` columns of the sorted rows to `write` or, if only repeats are wanted, sends those to the
    /// target.
    pub fn finish(
        self,
        queue: &mut Queue<'a>,
        pass: &dyn Pass,
        written: &'a ColumnStorage<'a>,
        mut write: impl FnMut(&mut Queue<'a>, &MeasuredRows, &Partition) -> Result<()>,
    ) -> Result<()> {
        let context = self.context;
        self.external.drain(
            &mut GpuBlockSorter { queue, context },
            pass,
            &mut |GpuBlockSorter { queue, .. }, SortedRange { order, range, .. }, partition| {
                if !context.target.wants_repeats() {
                    return context
                        .for_each_batch(queue, order, range, written, |queue, rows| write(queue, rows, partition));
                }
                let trace = queue.trace;
                context.target.send_repeats(range.len(), trace.time("repeats", || order.repeats(queue, range))?)
            },
        )
    }
}

impl<'a> SortContext<'a> {
    /// Allocates an empty block of `length` bytes, with capacity for `rows` rows.
    fn block(self, queue: &Queue, rows: usize, length: usize) -> Result<DeviceBlock> {
        let layout = &self.keys.layout;
        let capacity = Block::capacity(rows);
        let bytes = queue.pool.buffer(length)?;
        let [statuses, text] = [layout.cell_bytes, layout.fixed_bytes].map(|before| bytes.part(before * capacity, 0));
        let table = self.on_device.columns.widths.table(capacity, bytes.ptr(), statuses.cast(), text)?;
        Ok(DeviceBlock { bytes, table })
    }

    /// Copies rows into blocks of at most `bytes`, counting the sort's overhead, or of one row.
    fn for_each_block(
        self,
        queue: &mut Queue<'a>,
        rows: &MeasuredRows,
        bytes: usize,
        mut take: impl FnMut(&mut Queue<'a>, DeviceBlock) -> Result<()>,
    ) -> Result<()> {
        let fixed_bytes = self.keys.layout.fixed_bytes;
        let mut first_row = 0;
        while first_row < rows.rows() {
            let room = FreeSpace {
                least_rows: 1,
                most_rows: Permutation::MAX_ROWS,
                bytes,
                fixed_row_bytes: fixed_bytes + Permutation::BYTES_PER_ROW,
            };
            let cut = rows.cut(queue, first_row, room)?;
            let length = fixed_bytes * Block::capacity(cut.rows as usize) + cut.text_bytes as usize;
            let mut block = self.block(queue, cut.rows as usize, length)?;
            // SAFETY: the block was made for this cut.
            unsafe { rows.append(queue, first_row, cut, &mut block.table, 0) }?;
            first_row += cut.rows;
            take(queue, block)?;
        }
        Ok(())
    }

    /// Gathers the leading columns that `columns` describes, for a range of sorted rows, in batches.
    fn for_each_batch(
        self,
        queue: &mut Queue<'a>,
        order: &Permutation,
        mut range: Range<usize>,
        columns: &'a ColumnStorage<'a>,
        mut take: impl FnMut(&mut Queue<'a>, &MeasuredRows) -> Result<()>,
    ) -> Result<()> {
        let layout = &self.keys.layout;
        let row_bytes = layout.fixed_bytes + size_of::<u32>() * layout.columns.len() + size_of::<Ptr<u8>>();
        let capacity = (self.budget.batch_bytes / row_bytes).clamp(1, range.len().clamp(1, Permutation::MAX_ROWS));
        let mut count = capacity;
        while !range.is_empty() {
            count = count.min(range.len());
            let gathered = order.gather(queue, columns, range.start..range.start + count, capacity)?;
            let rows = MeasuredRows::new(queue, columns, gathered.cells.table, gathered.texts.ptr())?;
            let trace = queue.trace;
            if trace.time("gather", || rows.text_bytes(queue))? > MAX_BYTES && count > 1 {
                count /= 2;
                continue;
            }
            take(queue, &rows)?;
            range.start += count;
            count = capacity.min(2 * count);
        }
        Ok(())
    }
}

struct GpuBlockSorter<'q, 'a> {
    queue: &'q mut Queue<'a>,
    context: SortContext<'a>,
}

impl<'a> BlockSorter for GpuBlockSorter<'_, 'a> {
    type Block = DeviceBlock;
    type Permutation = Permutation;
    const MAX_BLOCKS: usize = Permutation::MAX_TABLES;
    const BYTES_PER_ROW: usize = Permutation::BYTES_PER_ROW;

    fn sort(&mut self, blocks: &[DeviceBlock]) -> Result<Permutation> {
        let tables: Vec<Table> = blocks.iter().map(|block| block.table).collect();
        let trace = self.queue.trace;
        trace.time("sort", || {
            let order = Permutation::new(self.queue, self.context.on_device, &tables)?;
            self.queue.finish().map(|()| order)
        })
    }

    fn position(&mut self, order: &Permutation, block: usize) -> Result<usize> {
        order.position(self.queue, block)
    }

    fn partition_rows(
        &mut self,
        SortedRange { order, range, .. }: SortedRange<DeviceBlock, Permutation>,
    ) -> Result<usize> {
        order.equal_rows(self.queue, self.context.keys.partition_keys, range)
    }

    fn save(
        &mut self,
        SortedRange { order, range, .. }: SortedRange<DeviceBlock, Permutation>,
        block_bytes: usize,
        write: &mut dyn FnMut(Block) -> Result<()>,
    ) -> Result<()> {
        let context = self.context;
        context.for_each_batch(self.queue, order, range, &context.on_device.columns, |queue, rows| {
            context.for_each_block(queue, rows, block_bytes, |queue, block| {
                let bytes = context.pinned_pool.download(queue, &block.bytes)?.into_bytes();
                queue.trace.time("save", || write(Block { rows: block.rows(), bytes }))
            })
        })
    }

    fn load(&mut self, rows: usize, length: usize, read: &dyn Fn(&mut [u8]) -> Result<()>) -> Result<DeviceBlock> {
        let mut pinned = self.context.pinned_pool.take(length)?;
        self.queue.trace.time("read back", || read(pinned.bytes_mut()))?;
        let mut block = self.context.block(self.queue, rows, length)?;
        block.table.rows = rows as u32;
        self.queue.send_pinned(&block.bytes, pinned.as_ref())?;
        Ok(block)
    }
}
