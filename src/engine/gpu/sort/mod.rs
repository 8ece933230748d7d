//! Sorts a row group, or a whole table. The kernels are in `cuda/sort/`.

mod order;

pub use order::{DeviceKeys, Permutation};

use crate::engine::gpu::args::Table;
use crate::engine::gpu::memory::{Buffer, Ptr};
use crate::engine::gpu::packing::{FreeSpace, MeasuredRows};
use crate::engine::gpu::pinned::Pinned;
use crate::engine::gpu::queue::Queue;
use crate::engine::gpu::table::ColumnStorage;
use crate::engine::sorting::{Block, BlockSink, BlockSorter, ExternalSorter, PartitionRuns, SortKeys, SortedRange};
use crate::engine::{Partition, Pass, Target};
use anyhow::Result;
use bytes::Bytes;
use order::RowList;
use std::ops::Range;

/// The most bytes in one block, and in the text of the rows that are gathered at once.
const MAX_BYTES: usize = 1 << 30;

pub struct TableSorter<'a> {
    context: &'a SortContext<'a>,
    external: ExternalSorter<'a, DeviceBlock>,
    /// The number of rows that the limit still allows.
    wanted: u64,
}

pub struct SortContext<'a> {
    target: &'a Target<'a>,
    keys: SortKeys,
    on_device: DeviceKeys<'a>,
    /// The bytes available for buffered rows.
    room: usize,
    /// The bytes available for the cells that are gathered at once.
    batch_bytes: usize,
}

struct DeviceBlock {
    bytes: Buffer<u8>,
    table: Table,
}

impl<'a> TableSorter<'a> {
    pub fn new(queue: &Queue<'a>, context: &'a SortContext<'a>) -> Self {
        let external = ExternalSorter::new(&context.keys, context.room, queue.pool.memory.workers);
        TableSorter { context, external, wanted: context.target.physical.limit }
    }

    pub fn append(&mut self, queue: &mut Queue<'a>, mut from: Table) -> Result<()> {
        let context = self.context;
        from.rows = self.wanted.min(from.rows.into()) as u32;
        self.wanted -= u64::from(from.rows);
        let rows = MeasuredRows::new(queue, &context.on_device.columns, from, Ptr::NULL)?;
        context.for_each_block(queue, &rows, MAX_BYTES.min(context.room / 2), |queue, block| {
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
        mut write: impl FnMut(&mut Queue<'a>, &MeasuredRows, &PartitionRuns) -> Result<()>,
    ) -> Result<()> {
        let context = self.context;
        self.external.drain(&mut GpuBlockSorter { queue, context }, pass, &mut |sorter, sorted, runs| {
            let queue = &mut *sorter.queue;
            if !context.target.wants_repeats() {
                return context.for_each_batch(
                    queue,
                    sorted.order.rows(),
                    sorted.range,
                    written,
                    |queue, rows, batch| write(queue, rows, &runs_within(runs, batch)),
                );
            }
            let repeats = queue.trace.time("repeats", || sorted.order.repeats(queue, sorted.range.clone()))?;
            context.target.send_repeats(sorted.range.len(), repeats)
        })
    }
}

impl<'a> SortContext<'a> {
    pub fn upload(queue: &mut Queue, target: &'a Target<'a>, room: usize, batch_bytes: usize) -> Result<Self> {
        let on_device = DeviceKeys::upload(queue, target)?;
        Ok(SortContext { target, keys: SortKeys::of(target), on_device, room, batch_bytes })
    }

    /// Allocates an empty block of `length` bytes, with capacity for `rows` rows.
    fn block(&self, queue: &Queue, rows: usize, length: usize) -> Result<DeviceBlock> {
        let layout = &self.keys.layout;
        let capacity = Block::capacity(rows);
        let bytes = queue.pool.buffer(length)?;
        let [statuses, text] = [layout.cell_bytes, layout.fixed_bytes].map(|before| bytes.part(before * capacity, 0));
        let table = self.on_device.columns.widths.table(capacity, bytes.ptr(), statuses.cast(), text)?;
        Ok(DeviceBlock { bytes, table })
    }

    /// Copies rows into blocks of at most `bytes`, counting the sort's overhead, or of one row.
    fn for_each_block(
        &self,
        queue: &mut Queue<'a>,
        rows: &MeasuredRows,
        bytes: usize,
        mut take: impl FnMut(&mut Queue<'a>, DeviceBlock) -> Result<()>,
    ) -> Result<()> {
        let fixed_bytes = self.keys.layout.fixed_bytes;
        let fixed_row_bytes = fixed_bytes + Permutation::BYTES_PER_ROW;
        let mut first_row = 0;
        while first_row < rows.table.rows {
            let room = FreeSpace { least_rows: 1, most_rows: Permutation::MAX_ROWS, bytes, fixed_row_bytes };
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

    /// Gathers the leading columns that `columns` describes, for a range of listed rows, in batches. `take` is told each
    /// batch's range.
    fn for_each_batch(
        &self,
        queue: &mut Queue<'a>,
        list: RowList,
        mut range: Range<usize>,
        columns: &'a ColumnStorage<'a>,
        mut take: impl FnMut(&mut Queue<'a>, &MeasuredRows, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let layout = &self.keys.layout;
        let row_bytes = layout.fixed_bytes + size_of::<u32>() * layout.columns.len() + size_of::<Ptr<u8>>();
        let capacity = (self.batch_bytes / row_bytes).clamp(1, range.len().clamp(1, Permutation::MAX_ROWS));
        let mut count = capacity;
        while !range.is_empty() {
            count = count.min(range.len());
            let batch = range.start..range.start + count;
            let (cells, texts) = list.gather(queue, columns, batch.clone(), capacity)?;
            let rows = MeasuredRows::new(queue, columns, cells.table, texts.ptr())?;
            if queue.trace.time("gather", || rows.text_bytes(queue))? > MAX_BYTES && count > 1 {
                count /= 2;
                continue;
            }
            take(queue, &rows, batch)?;
            range.start += count;
            count = capacity.min(2 * count);
        }
        Ok(())
    }

    /// Brings a range of listed rows to the host, as blocks.
    fn download(
        &'a self,
        queue: &mut Queue<'a>,
        (list, range): (RowList, Range<usize>),
        block_bytes: usize,
        write: &mut BlockSink,
    ) -> Result<()> {
        self.for_each_batch(queue, list, range, &self.on_device.columns, |queue, rows, _| {
            self.for_each_block(queue, rows, block_bytes, |queue, block| {
                let bytes = Bytes::from_owner(queue.download(&block.bytes)?);
                queue.trace.time("save", || write(Block { rows: block.table.rows as usize, bytes }))
            })
        })
    }
}

/// The parts of the runs that are in a batch, counted from its first row.
fn runs_within(runs: &PartitionRuns, batch: Range<usize>) -> Vec<(Range<usize>, Partition)> {
    let overlapping = runs.iter().filter(|(rows, _)| rows.start < batch.end && batch.start < rows.end);
    let inside = |place: usize| place.clamp(batch.start, batch.end) - batch.start;
    overlapping.map(|(rows, partition)| (inside(rows.start)..inside(rows.end), partition.clone())).collect()
}

struct GpuBlockSorter<'q, 'a> {
    queue: &'q mut Queue<'a>,
    context: &'a SortContext<'a>,
}

impl<'a> BlockSorter for GpuBlockSorter<'_, 'a> {
    type Block = DeviceBlock;
    type Permutation = Permutation;
    const MAX_BLOCKS: usize = Permutation::MAX_TABLES;
    const BYTES_PER_ROW: usize = Permutation::BYTES_PER_ROW;

    fn size(block: &DeviceBlock) -> (usize, usize) {
        (block.table.rows as usize, block.bytes.len())
    }

    fn sort(&mut self, blocks: &[DeviceBlock]) -> Result<Permutation> {
        let tables: Vec<Table> = blocks.iter().map(|block| block.table).collect();
        let trace = self.queue.trace;
        trace.time("sort", || {
            let order = Permutation::new(self.queue, &self.context.on_device, &tables)?;
            self.queue.finish().map(|()| order)
        })
    }

    fn position(&mut self, order: &Permutation, block: usize) -> Result<usize> {
        order.position(self.queue, block)
    }

    fn partition_starts(&mut self, SortedRange { order, range, .. }: SortedRange<Self>) -> Result<Vec<usize>> {
        let trace = self.queue.trace;
        trace.time("partition", || order.changes(self.queue, self.context.keys.partition_keys, range))
    }

    fn partitions_at(&mut self, _: &[DeviceBlock], order: &Permutation, places: &[usize]) -> Result<Vec<Partition>> {
        let context = self.context;
        let numbers = self.queue.pool.buffer(places.len())?;
        let list = order.pick(self.queue, places, &numbers)?;
        let mut partitions = Vec::new();
        context.download(self.queue, (list, 0..places.len()), context.batch_bytes.min(MAX_BYTES), &mut |block| {
            partitions.extend((0..block.rows).map(|row| context.keys.partition_of((&block, row))));
            Ok(())
        })?;
        Ok(partitions)
    }

    fn save(&mut self, sorted: SortedRange<Self>, block_bytes: usize, write: &mut BlockSink) -> Result<()> {
        self.context.download(self.queue, (sorted.order.rows(), sorted.range), block_bytes, write)
    }

    fn load(&mut self, rows: usize, length: usize, read: &dyn Fn(&mut [u8]) -> Result<()>) -> Result<DeviceBlock> {
        let mut pinned = Pinned::new(self.queue.pool.memory, length)?;
        self.queue.trace.time("read back", || read(&mut pinned))?;
        let mut block = self.context.block(self.queue, rows, length)?;
        block.table.rows = rows as u32;
        self.queue.send_pinned(&block.bytes, pinned.as_ref())?;
        Ok(block)
    }
}
