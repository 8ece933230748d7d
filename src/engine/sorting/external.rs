//! An external merge sort: buffers a table's rows, spills sorted runs when memory is full, and yields the rows in
//! order.

use super::keys::{OwnedKey, SortKeys};
use super::partitions::{PartitionCounter, PartitionSink, allow_partitions, partition_runs};
use super::spill::SpillFiles;
use super::{BlockSorter, SortedRange};
use crate::engine::Pass;
use crate::runtime::{Event, Workers};
use anyhow::Result;
use std::ops::Range;

/// A spilled block is at most the memory divided by this, clamped to `BLOCK_BYTES`.
const BLOCKS_IN_MEMORY: usize = 128;
const BLOCK_BYTES: Range<usize> = 4 << 10..32 << 20;
/// The number of sorted rows that are output between progress reports.
const STEP_ROWS: usize = 1 << 20;
/// Partitions are first counted at this multiple of the partition limit, in rows, so that a wrong key fails early.
const ROWS_PER_PARTITION: u64 = 16;

/// Receives each range of sorted rows in turn.
type SortedSink<'t, S> = dyn FnMut(&mut S, SortedRange<S>) -> Result<()> + 't;

struct SpilledBlock {
    place: u64,
    rows: usize,
    bytes: usize,
    first: OwnedKey,
}

/// Blocks whose rows are in order.
type Run = Vec<SpilledBlock>;

pub struct ExternalSorter<'a, B> {
    keys: &'a SortKeys,
    room: usize,
    /// They read and write the temporary files.
    workers: &'a Workers,
    held: Vec<B>,
    /// The bytes in the buffered blocks, plus the overhead of sorting them.
    footprint: usize,
    /// The total rows and bytes pushed so far.
    rows: usize,
    bytes: usize,
    /// The runs, in the order that their rows came, and the files that hold them.
    spilled: Option<(Vec<Run>, SpillFiles<'a>)>,
}

fn footprint<S: BlockSorter>((rows, bytes): (usize, usize)) -> usize {
    bytes + rows * S::BYTES_PER_ROW
}

fn total_rows<S: BlockSorter>(blocks: &[S::Block]) -> usize {
    blocks.iter().map(|block| S::size(block).0).sum()
}

impl<'a, B> ExternalSorter<'a, B> {
    /// It keeps within `room` bytes of the engine's memory, unless a few rows need more.
    pub fn new(keys: &'a SortKeys, room: usize, workers: &'a Workers) -> Self {
        ExternalSorter { keys, room, workers, held: Vec::new(), footprint: 0, rows: 0, bytes: 0, spilled: None }
    }

    pub fn push<S: BlockSorter<Block = B>>(&mut self, sorter: &mut S, block: B) -> Result<()> {
        let (rows, bytes) = S::size(&block);
        let own = footprint::<S>((rows, bytes));
        if !self.held.is_empty() && (self.footprint + own > self.room || self.held.len() == S::MAX_BLOCKS) {
            self.spill_run(sorter)?;
        }
        let numbers = self.rows as u64..(self.rows + rows) as u64;
        self.footprint += own;
        self.rows += rows;
        self.bytes += bytes;
        self.held.push(block);
        if self.keys.partition_keys > 0
            && numbers.contains(&self.keys.max_partitions.saturating_mul(ROWS_PER_PARTITION))
        {
            self.sort(sorter, &self.held)?;
        }
        Ok(())
    }

    /// Outputs all the rows in order, and reports progress to the pass.
    pub fn drain<S: BlockSorter<Block = B>>(
        mut self,
        sorter: &mut S,
        pass: &dyn Pass,
        take: &mut PartitionSink<S>,
    ) -> Result<()> {
        if self.held.is_empty() {
            return Ok(());
        }
        let ExternalSorter { keys, rows, bytes, .. } = self;
        let start = |activity| pass.emit(Event::PassStarted { activity, bytes: Some(bytes) });
        let advance =
            |count: usize| pass.emit(Event::Progress((bytes as u128 * count as u128 / rows as u128) as usize));
        let mut counter = PartitionCounter::default();
        let mut take_in_steps = |sorter: &mut S, SortedRange { blocks, order, range }: SortedRange<S>| {
            for first in range.clone().step_by(STEP_ROWS) {
                let step = first..range.end.min(first + STEP_ROWS);
                let runs = partition_runs(keys, sorter, SortedRange { blocks, order, range: step.clone() })?;
                counter.add(&runs, keys.max_partitions)?;
                take(sorter, SortedRange { blocks, order, range: step.clone() }, &runs)?;
                advance(step.len());
            }
            Ok(())
        };

        start("sorting");
        if self.spilled.is_some() {
            self.spill_run(sorter)?;
        }
        let Some((mut runs, mut spill)) = self.spilled.take() else {
            let order = self.sort(sorter, &self.held)?;
            return take_in_steps(sorter, SortedRange { blocks: &self.held, order: &order, range: 0..rows });
        };
        pass.emit(Event::Detail(format!(
            "the rows did not fit in memory, and were written to temporary files in {} sorted runs",
            runs.len()
        )));
        loop {
            start("merging");
            // Half of the memory holds one block of each run, and the rest holds the blocks that are loaded next.
            let largest = runs.iter().flatten().map(|block| footprint::<S>((block.rows, block.bytes))).max();
            let most = (self.room / 2 / largest.unwrap_or(1)).clamp(2, S::MAX_BLOCKS / 2);
            if runs.len() <= most {
                return self.merge(sorter, &spill, &runs, &mut take_in_steps);
            }
            let mut longer_spill = SpillFiles::new(self.workers.pool()?)?;
            let mut longer = Vec::new();
            for some in runs.chunks(most) {
                let mut run = Vec::new();
                self.merge(sorter, &spill, some, &mut |sorter, sorted| {
                    advance(sorted.range.len());
                    self.save(sorter, sorted, &mut longer_spill).map(|blocks| run.extend(blocks))
                })?;
                longer.push(run);
            }
            (runs, spill) = (longer, longer_spill);
        }
    }

    /// Sorts the buffered rows, and spills them as a run.
    fn spill_run<S: BlockSorter<Block = B>>(&mut self, sorter: &mut S) -> Result<()> {
        let (mut runs, mut spill) = match self.spilled.take() {
            Some(spilled) => spilled,
            None => (Vec::new(), SpillFiles::new(self.workers.pool()?)?),
        };
        let blocks = &std::mem::take(&mut self.held);
        self.footprint = 0;
        let order = &self.sort(sorter, blocks)?;
        runs.push(self.save(sorter, SortedRange { blocks, order, range: 0..total_rows::<S>(blocks) }, &mut spill)?);
        self.spilled = Some((runs, spill));
        Ok(())
    }

    /// Fails if these rows alone have too many partitions.
    fn sort<S: BlockSorter>(&self, sorter: &mut S, blocks: &[S::Block]) -> Result<S::Permutation> {
        let order = sorter.sort(blocks)?;
        if self.keys.partition_keys == 0 {
            return Ok(order);
        }
        let (rows, mut partitions) = (total_rows::<S>(blocks), 1);
        for first in (0..rows).step_by(STEP_ROWS) {
            // The steps overlap by a row, so that no change falls between two.
            let range = first..rows.min(first + STEP_ROWS + 1);
            partitions += sorter.partition_starts(SortedRange { blocks, order: &order, range })?.len() as u64 - 1;
            allow_partitions(partitions, self.keys.max_partitions)?;
        }
        Ok(order)
    }

    fn save<S: BlockSorter>(&self, sorter: &mut S, sorted: SortedRange<S>, spill: &mut SpillFiles) -> Result<Run> {
        let block_bytes = (self.room / BLOCKS_IN_MEMORY).clamp(BLOCK_BYTES.start, BLOCK_BYTES.end);
        let mut run = Vec::new();
        sorter.save(sorted, block_bytes, &mut |block| {
            let place = spill.append(&block.bytes)?;
            let first = self.keys.of_first_row(&block);
            run.push(SpilledBlock { place, rows: block.rows, bytes: block.bytes.len(), first });
            Ok(())
        })?;
        Ok(run)
    }

    /// Loads the blocks in the order of their first rows, as many at a time as fit, and sorts those in memory. No
    /// unloaded row precedes the newest block's first row, so the rows before that one are output. Only each run's
    /// newest block can have rows after it.
    fn merge<S: BlockSorter>(
        &self,
        sorter: &mut S,
        spill: &SpillFiles,
        runs: &[Run],
        take: &mut SortedSink<S>,
    ) -> Result<()> {
        let mut waiting: Vec<(usize, &SpilledBlock)> =
            runs.iter().enumerate().flat_map(|(run, blocks)| blocks.iter().map(move |block| (run, block))).collect();
        waiting.sort_by(|(_, a), (_, b)| self.keys.compare_owned(&a.first, &b.first));
        let mut waiting = waiting.into_iter().peekable();
        // Blocks are kept in run order, which makes the merge stable.
        let mut blocks: Vec<S::Block> = Vec::new();
        let mut run_of = Vec::new();
        // The number of their rows that have been output.
        let mut emitted = 0;
        while waiting.peek().is_some() {
            let mut used: usize = blocks.iter().map(|block| footprint::<S>(S::size(block))).sum();
            let mut newest = None;
            while let Some((run, stored)) = waiting.next_if(|(_, next)| {
                used += footprint::<S>((next.rows, next.bytes));
                newest.is_none() || (used <= self.room && blocks.len() < S::MAX_BLOCKS)
            }) {
                let place = *newest.insert(run_of.partition_point(|&other| other <= run));
                let read = |bytes: &mut [u8]| Ok(spill.read(stored.place, bytes)?);
                blocks.insert(place, sorter.load(stored.rows, stored.bytes, &read)?);
                run_of.insert(place, run);
            }

            let order = sorter.sort(&blocks)?;
            let end = match newest {
                Some(newest) if waiting.peek().is_some() => sorter.position(&order, newest)?,
                _ => total_rows::<S>(&blocks),
            };
            take(sorter, SortedRange { blocks: &blocks, order: &order, range: emitted..end })?;
            emitted = end;
            for place in (1..blocks.len()).rev() {
                if run_of[place - 1] == run_of[place] {
                    run_of.remove(place - 1);
                    emitted -= S::size(&blocks.remove(place - 1)).0;
                }
            }
        }
        Ok(())
    }
}
