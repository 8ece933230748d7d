//! The CPU engine. Threads read chunks, one thread takes them in order, and threads encode the row groups.

mod column;
mod convert;
mod encode;
mod group;
mod index;
mod reader;
mod shape;
mod summary;
mod tasks;

use crate::engine::{Engine, Findings, Flow, Group, Job, Observer, Settings};
use crate::trace::Trace;
use anyhow::{Context, Result};
use encode::Encoder;
use group::{Grouper, RowGroup};
use rayon::ScopeFifo;
use reader::{Chunk, ChunkReader};

/// A smaller input does not repay another thread.
const BYTES_PER_THREAD: usize = 256 << 10;

pub struct CpuEngine<'a> {
    pub settings: Settings,
    pub trace: &'a Trace,
}

impl Engine for CpuEngine<'_> {
    fn name(&self) -> String {
        format!("cpu ({})", crate::display::counted(self.settings.threads as u64, "thread"))
    }

    fn groups_in_flight(&self) -> usize {
        self.settings.threads.div_ceil(4)
    }

    fn run(&self, job: &Job, observe: &mut Observer) -> Result<()> {
        let (threads, trace) = (self.settings.threads.min(1 + job.input_bytes() / BYTES_PER_THREAD), self.trace);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().context("cannot start threads")?;
        pool.in_place_scope_fifo(|scope| {
            let emit = |group: RowGroup| {
                let Some(target) = &job.target else { return Ok(()) };
                let (place, rows) = (trace.time("wait for output", || target.reserve())?, group.rows);
                // A sink that has gone away has its own error to report.
                let deliver = move |_: &ScopeFifo, columns| drop(place.send(Ok(Group { rows, columns })));
                let encoder = Encoder { target, trace, first_row: group.first_row };
                encoder.start(scope, group.into_columns(&target.recipe.columns), Box::new(deliver));
                Ok(())
            };
            let (mut grouper, mut flow) = (job.target.as_ref().map(Grouper::new), Flow::Write);
            let mut records_before = 0;
            for (input, scan) in job.scans.iter().enumerate() {
                let (reader, mut origin) = (ChunkReader { job, scan, settings: &self.settings, trace }, scan.start);
                flow =
                    reader.read(scope, records_before, |Chunk { extent, listed, rows, tallies, batch, .. }| {
                        let flow =
                            observe(Findings { input, origin, extent, rows: rows as u64, records: listed, tallies });
                        origin = origin.advanced(extent);
                        if let (Flow::Write, Some(grouper)) = (flow, &mut grouper) {
                            grouper.append(batch, emit)?;
                        }
                        Ok(flow)
                    })?;
                records_before += origin.record - scan.start.record;
                if flow == Flow::Stop {
                    break;
                }
            }
            grouper.and_then(Grouper::finish).filter(|_| flow == Flow::Write).map_or(Ok(()), emit)
        })
    }
}
