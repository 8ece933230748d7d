//! The CPU engine. Threads read chunks, one thread takes them in order, and threads encode the row groups.

mod column;
mod convert;
mod encode;
mod evaluate;
mod group;
mod index;
mod memory;
mod profile;
mod reader;
mod sort;
mod summary;
mod tasks;

pub use column::{Batch, Column};

use crate::engine::sorting::SortKeys;
use crate::engine::{Engine, Form, Group, Job, Partition, Pass, Settings, Target};
use crate::runtime::{Trace, Workers};
use anyhow::Result;
use encode::Encoder;
use group::{Grouper, RowGroup};
use rayon::ScopeFifo;
use reader::{ChunkReader, MIN_CHUNK_BYTES};
use sort::{CpuBlockSorter, TableSorter};

pub struct CpuEngine<'a> {
    pub settings: Settings,
    pub workers: &'a Workers,
    pub trace: &'a Trace,
}

impl Engine for CpuEngine<'_> {
    fn name(&self) -> &'static str {
        "cpu"
    }

    fn hardware(&self) -> String {
        crate::messages::counted(self.settings.threads as u64, "thread")
    }

    fn groups_in_flight(&self) -> usize {
        self.settings.threads.div_ceil(4)
    }

    fn run(&self, job: &Job, pass: &mut dyn Pass) -> Result<()> {
        let (threads, room) = memory::threads_and_room(&self.settings, job);
        let settings = &Settings { threads, ..self.settings };
        let trace = self.trace;
        let pool =
            self.workers.engine_pool(threads.min(job.max_bytes.div_ceil(MIN_CHUNK_BYTES).next_power_of_two()))?;
        let keys = job.target.as_ref().map(SortKeys::of);
        pool.in_place_scope_fifo(|scope| {
            let emit = |group: RowGroup| {
                let (Some((target, form)), Some(keys)) = (job.grouping(), &keys) else { return Ok(()) };
                start_encoding(scope, target, Encoder { physical: target.physical, keys, form, trace }, group)
            };
            let mut grouper = job.grouping().map(|(target, _)| Grouper::new(target));
            let mut group = |batch, partition: &Partition| {
                grouper.as_mut().map_or(Ok(()), |grouper| grouper.append(batch, partition, emit))
            };
            let holding = job.holding().zip(keys.as_ref());
            let work = holding.map(|(target, keys)| CpuBlockSorter { target, keys, pool: &pool, trace });
            let mut sorter = work.map(|work| TableSorter::new(work, room, self.workers));

            let reader = ChunkReader { job, settings, trace };
            let is_whole = pass.for_each_text(&mut |source| {
                reader.read(scope, source, |batch| match &mut sorter {
                    Some(sorter) => sorter.append(scope, batch),
                    None => group(batch, &Partition::default()),
                })
            })?;
            if !is_whole {
                return Ok(());
            }
            if let Some(sorter) = sorter {
                sorter.finish(pass, group)?;
            }
            grouper.and_then(Grouper::finish).map_or(Ok(()), emit)
        })
    }
}

fn start_encoding<'s>(scope: &ScopeFifo<'s>, target: &Target, encoder: Encoder<'s>, group: RowGroup) -> Result<()> {
    let place = encoder.trace.time("wait for output", || target.reserve())?;
    let (rows, partition) = (group.rows, group.partition.clone());
    // A sink that has gone away has its own error to report.
    let deliver = move |_: &ScopeFifo, columns| drop(place.send(Ok(vec![Group { rows, partition, columns }])));
    encoder.start(scope, group, Box::new(deliver));
    Ok(())
}

/// Makes row groups of rows that are in memory already. `feed` passes them to the function that it is given.
pub fn encode_rows(
    (target, form): (&Target, Form),
    workers: &Workers,
    trace: &Trace,
    feed: impl FnOnce(&mut dyn FnMut(Batch, &Partition) -> Result<()>) -> Result<()>,
) -> Result<()> {
    let keys = SortKeys::of(target);
    workers.engine_pool(workers.threads)?.in_place_scope_fifo(|scope| {
        let encoder = Encoder { physical: target.physical, keys: &keys, form, trace };
        let emit = |group| start_encoding(scope, target, encoder, group);
        let mut grouper = Grouper::new(target);
        feed(&mut |batch, partition| grouper.append(batch, partition, emit))?;
        grouper.finish().map_or(Ok(()), emit)
    })
}
