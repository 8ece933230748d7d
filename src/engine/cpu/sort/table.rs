//! Sorts a whole table on the CPU.

use super::{HostBlock, Permutation};
use crate::engine::cpu::column::{Batch, ColumnSlice};
use crate::engine::cpu::tasks::OrderedTasks;
use crate::engine::sorting::{Block, BlockSorter, ExternalSorter, SortKeys, SortedRange};
use crate::engine::{Partition, Pass, Target};
use crate::runtime::Trace;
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
struct CpuBlockSorter<'s> {
    target: &'s Target<'s>,
    keys: &'s SortKeys,
    pool: &'s ThreadPool,
    trace: &'s Trace,
}

impl<'s> TableSorter<'s> {
    pub fn new(
        target: &'s Target<'s>,
        keys: &'s SortKeys,
        room: usize,
        pool: &'s ThreadPool,
        trace: &'s Trace,
    ) -> Self {
        TableSorter {
            work: CpuBlockSorter { target, keys, pool, trace },
            external: ExternalSorter::new(keys, room),
            packing: OrderedTasks::default(),
            wanted: target.physical.limit,
        }
    }

    pub fn append(&mut self, scope: &ScopeFifo<'s>, batch: Batch) -> Result<()> {
        let work = self.work;
        let rows = self.wanted.min(batch.rows as u64) as usize;
        self.wanted -= rows as u64;
        if rows > 0 {
            self.packing.start(scope, move || {
                work.trace.time("hold", || Ok(HostBlock::new(&work.keys.layout, work.hold(&batch, rows)?)))
            });
        }
        self.take_packed(AHEAD * work.pool.current_num_threads())
    }

    /// Passes the sorted rows to `write` or, if only repeats are wanted, sends those to the target.
    pub fn finish(mut self, pass: &dyn Pass, mut write: impl FnMut(Batch, &Partition) -> Result<()>) -> Result<()> {
        self.take_packed(0)?;
        self.external.drain(&mut self.work, pass, &mut |work, sorted, partition| {
            let CpuBlockSorter { target, keys, pool, trace } = *work;
            if !target.wants_repeats() {
                return work.for_each_batch(sorted, target.physical.written, BATCH_BYTES, Ok, &mut |batch| {
                    write(batch, partition)
                });
            }
            let SortedRange { blocks, order, range } = sorted;
            target.send_repeats(
                range.len(),
                trace.time("repeats", || pool.install(|| order.repeats(keys, blocks, range))),
            )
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
    /// The first rows of a batch.
    fn slices(self, batch: &Batch, rows: usize) -> Vec<ColumnSlice<'_>> {
        let columns = batch.columns.iter().zip(&self.target.physical.columns);
        columns.map(|(column, &storage)| column.slice(storage).take(rows)).collect()
    }

    fn pack(self, batch: &Batch, rows: usize) -> Result<Block> {
        let columns: Vec<_> = self.slices(batch, rows).into_iter().map(|slice| vec![slice]).collect();
        HostBlock::pack(&self.keys.layout, rows, &columns)
    }

    /// Like `pack`, but groups the rows by partition, ready for sorting.
    fn hold(self, batch: &Batch, rows: usize) -> Result<Block> {
        if self.keys.partition_keys == 0 {
            return self.pack(batch, rows);
        }
        let keys = &self.target.physical.order[..self.keys.partition_keys];
        HostBlock::pack_by_partition(&self.keys.layout, keys, rows, &self.slices(batch, rows))
    }

    /// Gathers the first `columns` columns in batches of at most `batch_bytes`. Maps the batches through `make` in
    /// parallel, and passes the results to `take` in order.
    fn for_each_batch<T: Send>(
        self,
        SortedRange { blocks, order, range }: SortedRange<HostBlock, Permutation>,
        columns: usize,
        batch_bytes: usize,
        make: impl Fn(Batch) -> Result<T> + Sync,
        take: &mut dyn FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let gather = |rows: &Range<usize>| Batch {
            columns: (0..columns)
                .into_par_iter()
                .map(|index| order.gather(self.keys, blocks, index, rows.clone()))
                .collect(),
            rows: rows.len(),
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

    fn sort(&mut self, blocks: &[HostBlock]) -> Result<Permutation> {
        Ok(self.trace.time("sort", || self.pool.install(|| Permutation::new(self.keys, blocks))))
    }

    fn position(&mut self, order: &Permutation, block: usize) -> Result<usize> {
        self.pool.install(|| order.position(block)).context("a sorted row was lost")
    }

    fn partition_rows(
        &mut self,
        SortedRange { blocks, order, range }: SortedRange<HostBlock, Permutation>,
    ) -> Result<usize> {
        Ok(order.partition_rows(self.keys, blocks, range))
    }

    fn save(
        &mut self,
        sorted: SortedRange<HostBlock, Permutation>,
        block_bytes: usize,
        write: &mut dyn FnMut(Block) -> Result<()>,
    ) -> Result<()> {
        let work = *self;
        let pack = |batch: Batch| work.pack(&batch, batch.rows);
        self.for_each_batch(sorted, self.keys.layout.columns.len(), block_bytes, pack, &mut |block| {
            work.trace.time("save", || write(block))
        })
    }

    fn load(&mut self, rows: usize, length: usize, read: &dyn Fn(&mut [u8]) -> Result<()>) -> Result<HostBlock> {
        let mut bytes = vec![0; length];
        self.trace.time("read back", || read(&mut bytes))?;
        Ok(HostBlock::new(&self.keys.layout, Block { rows, bytes: bytes.into() }))
    }
}
