//! The GPU engine. Threads upload the input, one reads chunks into row groups, and others encode those.

#[expect(dead_code, reason = "the kernels read what Rust only writes")]
mod args;
mod convert;
mod cuda;
mod device;
mod driver;
#[cfg(feature = "emulator")]
mod emulator;
mod encode;
mod evaluate;
mod group;
mod index;
mod inflate;
mod memory;
mod packing;
mod pinned;
mod pools;
mod profile;
mod queue;
mod reader;
mod resident;
mod rules;
mod sort;
pub mod survey;
mod table;
mod upload;

pub use cuda::Cuda;
pub use device::Device;
pub use driver::has_driver;
pub use encode::RawBuffers;
pub use resident::{DeviceBuffer, DeviceColumn, DeviceTable, Fill, join_groups};
#[cfg(feature = "emulator")]
pub use {emulator::Emulator, inflate::INFLATED_ON_GPU};

use crate::engine::{Engine, GROUP_BYTES, Group, Job, MAX_PROFILED_COLUMNS, Pass, Settings};
use crate::input::Inflater;
use crate::runtime::{Trace, Workers};
use anyhow::{Result, anyhow};
use crossbeam_channel::Sender;
use encode::Encoder;
use evaluate::Evaluator;
use group::{Grouper, RowGroups};
use inflate::GpuInflater;
use memory::Memory;
use pinned::Pinned;
use queue::Queue;
use reader::ChunkReader;
use sort::{SortContext, TableSorter};
use std::sync::Arc;
use std::thread::{self, Scope};
use table::ColumnStorage;
use upload::Uploader;

const DEFAULT_BUDGET: usize = 3584 << 20;
const DEFAULT_CHUNK_BYTES: usize = 64 << 20;
/// The reader's peak memory, as a multiple of its chunk size. As much again is left for row groups.
const BUDGET_PER_CHUNK_BYTE: usize = 28;
/// What one more row group in flight may cost.
const BUDGET_PER_ENCODER: usize = 1 << 30;
/// Inflating gets the budget divided by this.
const INFLATING_SHARES: usize = 3;
/// The budget for each profiled column, of which its sketch uses a seventh.
const BUDGET_PER_PROFILED_COLUMN: usize = 2 << 20;
/// Sorted rows are gathered in batches of the budget divided by this.
const BUDGET_PER_GATHERED_BYTE: usize = 32;
const MAX_UPLOAD_THREADS: usize = 6;
/// The kernel copies a file's pages more slowly than a thread copies them from a mapping.
const MAX_READING_UPLOAD_THREADS: usize = 12;
const MAX_ENCODERS: usize = 2;
const STAGING_BYTES: usize = 2 << 20;

pub struct GpuEngine<'a> {
    memory: Memory<'a>,
    settings: Settings,
    /// The memory for rows in flight, and for the rows that a sort buffers.
    budget: usize,
    sort_room: usize,
    encoders: usize,
}

type Task = (RowGroups, Sender<Result<Vec<Group>>>);

impl<'a> GpuEngine<'a> {
    pub fn new(device: Arc<dyn Device>, settings: &Settings, workers: &'a Workers, trace: &'a Trace) -> Result<Self> {
        let usual = if settings.holds_rows { usize::MAX } else { DEFAULT_BUDGET };
        let all = settings.gpu_memory.unwrap_or(usual).min(device.free_bytes()? / 8 * 7);
        let budget = if settings.holds_rows { DEFAULT_BUDGET.min(all / 2) } else { all };
        // Buffers are a little larger than what they hold.
        let sort_room = settings.hold_bytes.unwrap_or((all - budget) / 8 * 7);
        let memory = Memory::new(device, all, workers, trace);
        let encoders = (budget / BUDGET_PER_ENCODER).min(MAX_ENCODERS);
        Ok(GpuEngine { memory, settings: *settings, budget, sort_room, encoders })
    }

    /// Compresses bytes of any kind, as it does pages.
    #[cfg(feature = "emulator")]
    pub fn compress(&self, raw: &[&[u8]], codec: crate::pages::Codec) -> Result<Vec<crate::pages::Body>> {
        encode::compress_each(&mut Queue::new(&self.memory, STAGING_BYTES)?, raw, codec)
    }

    fn chunk_bytes(&self, job: &Job) -> usize {
        let budget = self.budget - if job.is_inflating { self.budget / INFLATING_SHARES } else { 0 };
        let usual = (budget / BUDGET_PER_CHUNK_BYTE).clamp(1 << 16, DEFAULT_CHUNK_BYTES);
        self.settings.chunk_bytes.unwrap_or(usual).div_ceil(1 + job.derived_strings() / 4).max(64)
    }

    fn upload_threads(&self) -> usize {
        let Settings { threads, maps_files, .. } = self.settings;
        if maps_files {
            threads.div_ceil(2).min(MAX_UPLOAD_THREADS)
        } else {
            (threads - threads / 4).min(MAX_READING_UPLOAD_THREADS)
        }
    }

    fn queue(&self, job: &Job) -> Result<Queue<'_>> {
        Queue::new(&self.memory, job.max_bytes.clamp(1 << 16, STAGING_BYTES))
    }

    /// Starts threads that encode, each on its own stream. With little memory or input there are none.
    fn start_encoders<'scope, 'b: 'scope>(
        &'b self,
        scope: &'scope Scope<'scope, '_>,
        job: &'b Job,
        encoder: &'b Encoder<'b>,
    ) -> Option<Sender<Task>> {
        let (sender, tasks) = crossbeam_channel::bounded::<Task>(0);
        let threads = self.encoders.min(job.max_bytes / (GROUP_BYTES / 16));
        for _ in 0..threads {
            let tasks = tasks.clone();
            scope.spawn(move || {
                let mut queue = self.queue(job);
                for (group, place) in tasks {
                    let queue = queue.as_mut().map_err(|error| anyhow!("{error}"));
                    // A sink that has gone away has its own error to report.
                    let _ = place.send(queue.and_then(|queue| encoder.encode(queue, group)));
                }
            });
        }
        (threads > 0).then_some(sender)
    }
}

impl Engine for GpuEngine<'_> {
    fn name(&self) -> &'static str {
        "gpu"
    }

    fn hardware(&self) -> String {
        self.memory.device.name()
    }

    fn groups_in_flight(&self) -> usize {
        self.encoders + 2
    }

    fn profiled_columns(&self) -> usize {
        (self.budget / BUDGET_PER_PROFILED_COLUMN).clamp(1, MAX_PROFILED_COLUMNS)
    }

    fn inflater(&self) -> Option<Box<dyn Inflater + '_>> {
        Some(Box::new(GpuInflater::new(&self.memory, self.budget / INFLATING_SHARES, &self.settings)))
    }

    fn run(&self, job: &Job, pass: &mut dyn Pass) -> Result<()> {
        let mut queue = self.queue(job)?;
        let target = job.target.as_ref();
        let layout = ColumnStorage::upload(&mut queue, target.map_or(&[], |target| target.physical.grouped()))?;
        let batch_bytes = self.budget / BUDGET_PER_GATHERED_BYTE;
        let sorting = job.holding().map(|target| SortContext::upload(&mut queue, target, self.sort_room, batch_bytes));
        let sorting = sorting.transpose()?;
        let encoder = job.grouping().map(|(target, form)| Encoder::new(&mut queue, target, form)).transpose()?;
        let chunk_bytes = self.chunk_bytes(job);
        let shaped = job.program().and(target);
        let mut evaluator = shaped.map(|target| Evaluator::upload(&mut queue, target, chunk_bytes)).transpose()?;
        let trace = self.memory.trace;
        let slot_bytes = upload::slot_bytes(self.upload_threads(), job.max_bytes);
        let mut slots = trace.time("pin", || Pinned::new(&self.memory, slot_bytes))?;
        let mut queue = thread::scope(|scope| {
            let mut queue = queue;
            let transfers = upload::start_upload_threads(scope, &self.memory, &mut slots);
            let encoders = encoder.as_ref().and_then(|encoder| self.start_encoders(scope, job, encoder));
            let emit = |queue: &mut Queue, group| {
                let (Some(target), Some(encoder)) = (target, &encoder) else { return Ok(()) };
                // Another stream may encode the group.
                queue.finish()?;
                let place = trace.time("wait for output", || target.reserve())?;
                match &encoders {
                    Some(encoders) => trace.time("wait for encoders", || {
                        encoders.send((group, place)).map_err(|_| anyhow!("the encoding threads have stopped"))
                    }),
                    None => place.send(encoder.encode(queue, group)).map_err(|_| super::output_stopped()),
                }
            };

            let mut grouper = job.grouping().map(|(target, _)| Grouper::new(&layout, job, target));
            let mut sorter = sorting.as_ref().map(|context| TableSorter::new(&queue, context));
            let blocks = self.memory.pool(None);
            let mut reader = ChunkReader { job, queue: &mut queue, chunk_bytes, evaluator: evaluator.as_mut() };
            let is_whole = pass.for_each_text(&mut |source| {
                let write = |queue: &mut _, rows| match (&mut sorter, &mut grouper) {
                    (Some(sorter), _) => trace.time("hold", || sorter.append(queue, rows)),
                    (None, Some(grouper)) => trace.time("group", || grouper.append(queue, rows, &emit)),
                    (None, None) => Ok(()),
                };
                reader.read(source, Uploader::new(blocks, transfers.clone(), chunk_bytes), write)
            })?;
            if !is_whole {
                return Ok(queue);
            }
            if let Some(sorter) = sorter {
                sorter.finish(&mut queue, pass, &layout, |queue, rows, runs| match &mut grouper {
                    Some(grouper) => trace.time("group", || grouper.append_measured(queue, rows, runs, &emit)),
                    None => Ok(()),
                })?;
            }
            if let Some(last) = grouper.and_then(Grouper::finish) {
                emit(&mut queue, last)?;
            }
            anyhow::Ok(queue)
        })?;
        encoder.as_ref().map_or(Ok(()), |encoder| encoder.finish(&mut queue))
    }
}
