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

use crate::engine::{Engine, Group, Job, Pass, Settings};
use crate::trace::Trace;
use anyhow::{Context, Result};
use encode::Encoder;
use group::{Grouper, RowGroup};
use rayon::ScopeFifo;
use reader::ChunkReader;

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

    fn run(&self, job: &Job, pass: &mut dyn Pass) -> Result<()> {
        let threads = self.settings.threads.min(1 + job.max_bytes / BYTES_PER_THREAD);
        let trace = self.trace;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().context("cannot start threads")?;
        pool.in_place_scope_fifo(|scope| {
            let emit = |group: RowGroup| {
                let Some(target) = &job.target else { return Ok(()) };
                let place = trace.time("wait for output", || target.reserve())?;
                let rows = group.rows;
                // A sink that has gone away has its own error to report.
                let deliver = move |_: &ScopeFifo, columns| drop(place.send(Ok(Group { rows, columns })));
                let encoder = Encoder { target, trace, first_row: group.first_row };
                encoder.start(scope, group.into_columns(&target.recipe.columns), Box::new(deliver));
                Ok(())
            };
            let mut grouper = job.target.as_ref().map(Grouper::new);
            let reader = ChunkReader { job, settings: &self.settings, trace };
            let is_whole = pass.for_each_text(&mut |source| {
                reader
                    .read(scope, source, |batch| grouper.as_mut().map_or(Ok(()), |grouper| grouper.append(batch, emit)))
            })?;
            match grouper.and_then(Grouper::finish) {
                Some(last) if is_whole => emit(last),
                _ => Ok(()),
            }
        })
    }
}
