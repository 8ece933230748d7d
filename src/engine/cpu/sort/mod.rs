//! Sorts a row group, or a whole table.

mod block;
mod gather;
mod order;

pub use block::HostBlock;
pub use order::Permutation;

use crate::abi::SortKey;
use crate::engine::cpu::column::Batch;
use crate::engine::cpu::tasks::OrderedTasks;
use crate::engine::sorting::{Block, BlockSink, BlockSorter, ExternalSorter, SortKeys, SortedRange};
use crate::engine::{Partition, Pass, Target};
use crate::runtime::{Trace, Workers};
use anyhow::{Context, Result};
use rayon::prelude::*;
use rayon::{ScopeFifo, ThreadPool};
use std::ops::Range;

/// The approximate number of bytes that one task gathers.
const BATCH_BYTES: usize = 2 << 20;
/// The number of tasks in flight for each thread.
const AHEAD: usize = 4;

pub struct TableSorter<'s> {
    work: CpuBlockSorter<'s>,
    external: ExternalSorter<'s, HostBlock>,
    packing: OrderedTasks<Result<HostBlock>>,
    /// The number of rows that the limit still allows.
    wanted: u64,
}

#[derive(Clone, Copy)]
pub struct CpuBlockSorter<'s> {
    pub target: &'s Target<'s>,
    pub keys: &'s SortKeys,
    pub pool: &'s ThreadPool,
    pub trace: &'s Trace,
}

impl<'s> TableSorter<'s> {
    pub fn new(work: CpuBlockSorter<'s>, room: usize, workers: &'s Workers) -> Self {
        let external = ExternalSorter::new(work.keys, room, workers);
        TableSorter { work, external, packing: OrderedTasks::new(), wanted: work.target.physical.limit }
    }

    pub fn append(&mut self, scope: &ScopeFifo<'s>, batch: Batch) -> Result<()> {
        let work = self.work;
        let rows = self.wanted.min(batch.rows as u64) as usize;
        self.wanted -= rows as u64;
        if rows > 0 {
            let partition_keys = &work.target.physical.order[..work.keys.partition_keys];
            let hold = move || Ok(HostBlock::new(&work.keys.layout, work.pack(&batch, rows, partition_keys)?));
            self.packing.start(scope, move || work.trace.time("hold", hold));
        }
        self.take_packed(AHEAD * work.pool.current_num_threads())
    }

    /// Passes the sorted rows to `write` or, if only repeats are wanted, sends those to the target.
    pub fn finish(mut self, pass: &dyn Pass, mut write: impl FnMut(Batch, &Partition) -> Result<()>) -> Result<()> {
        self.take_packed(0)?;
        self.external.drain(&mut self.work, pass, &mut |work, SortedRange { blocks, order, range }, runs| {
            let CpuBlockSorter { target, keys, pool, trace } = *work;
            if !target.wants_repeats() {
                return runs.iter().try_for_each(|(rows, partition)| {
                    let sorted = SortedRange { blocks, order, range: rows.clone() };
                    let mut write = |batch| write(batch, partition);
                    work.for_each_batch(sorted, target.physical.written, BATCH_BYTES, Ok, &mut write)
                });
            }
            let repeats = trace.time("repeats", || pool.install(|| order.repeats(keys, blocks, range.clone())));
            target.send_repeats(range.len(), repeats)
        })
    }

    fn take_packed(&mut self, left: usize) -> Result<()> {
        while self.packing.len() > left
            && let Some(block) = self.packing.next()?
        {
            self.external.push(&mut self.work, block?)?;
        }
        Ok(())
    }
}

impl CpuBlockSorter<'_> {
    /// Packs the first rows of a batch.
    fn pack(self, batch: &Batch, rows: usize, partition_keys: &[SortKey]) -> Result<Block> {
        let columns = batch.columns.iter().zip(&self.target.physical.columns);
        let columns: Vec<_> = columns.map(|(column, &storage)| vec![column.slice(storage).take(rows)]).collect();
        HostBlock::pack(&self.keys.layout, partition_keys, rows, &columns)
    }

    /// Gathers the first `columns` columns in batches of at most `batch_bytes`. Maps the batches through `make` in
    /// parallel, and passes the results to `take` in order.
    fn for_each_batch<T: Send>(
        self,
        SortedRange { blocks, order, range }: SortedRange<Self>,
        columns: usize,
        batch_bytes: usize,
        make: impl Fn(Batch) -> Result<T> + Sync,
        take: &mut dyn FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let gather = |rows: &Range<usize>| {
            let column = |index| order.gather(self.keys, blocks, index, rows.clone());
            Batch { columns: (0..columns).into_par_iter().map(column).collect(), rows: rows.len() }
        };
        let cuts = order.cut(blocks, range, self.keys.layout.fixed_bytes + Permutation::BYTES_PER_ROW, batch_bytes);
        let at_once = (AHEAD * self.pool.current_num_threads() * BATCH_BYTES).div_ceil(batch_bytes.max(BATCH_BYTES));
        for cuts in cuts.chunks(at_once) {
            let work = || cuts.par_iter().map(|rows| make(gather(rows))).collect::<Result<Vec<T>>>();
            self.trace.time("gather", || self.pool.install(work))?.into_iter().try_for_each(&mut *take)?;
        }
        Ok(())
    }
}

impl BlockSorter for CpuBlockSorter<'_> {
    type Block = HostBlock;
    type Permutation = Permutation;
    const MAX_BLOCKS: usize = 1 << 20;
    const BYTES_PER_ROW: usize = Permutation::BYTES_PER_ROW;

    fn size(held: &HostBlock) -> (usize, usize) {
        (held.block.rows, held.block.bytes.len())
    }

    fn sort(&mut self, blocks: &[HostBlock]) -> Result<Permutation> {
        Ok(self.trace.time("sort", || self.pool.install(|| Permutation::new(self.keys, blocks))))
    }

    fn position(&mut self, order: &Permutation, block: usize) -> Result<usize> {
        self.pool.install(|| order.position(block)).context("a sorted row was lost")
    }

    fn partition_starts(&mut self, SortedRange { blocks, order, range }: SortedRange<Self>) -> Result<Vec<usize>> {
        Ok(order.partition_starts(self.keys, blocks, range))
    }

    fn partitions_at(&mut self, blocks: &[HostBlock], order: &Permutation, places: &[usize]) -> Result<Vec<Partition>> {
        Ok(places.iter().map(|&place| self.keys.partition_of(order.row(blocks, place))).collect())
    }

    fn save(&mut self, sorted: SortedRange<Self>, block_bytes: usize, write: &mut BlockSink) -> Result<()> {
        let work = *self;
        let pack = |batch: Batch| work.pack(&batch, batch.rows, &[]);
        let mut save = |block| work.trace.time("save", || write(block));
        self.for_each_batch(sorted, self.keys.layout.columns.len(), block_bytes, pack, &mut save)
    }

    fn load(&mut self, rows: usize, length: usize, read: &dyn Fn(&mut [u8]) -> Result<()>) -> Result<HostBlock> {
        let mut bytes = vec![0; length];
        self.trace.time("read back", || read(&mut bytes))?;
        Ok(HostBlock::new(&self.keys.layout, Block { rows, bytes: bytes.into() }))
    }
}
