//! The CPU engine. Each thread guesses where its chunk's first record starts and reads from there.
//! The chunks are then joined in order, and one whose guess was wrong is read again.

mod column;
mod convert;
mod encode;
mod group;
mod index;
mod tasks;

use crate::abi::*;
use crate::dialect::after_line_end;
use crate::engine::{Engine, Findings, Flow, Group, Job, Observer, Scan, Settings};
use crate::fault::Extent;
use crate::trace::Trace;
use anyhow::{Context, Result};
use column::Batch;
use group::{Grouper, RowGroup};
use index::Index;
use rayon::ScopeFifo;
use std::collections::VecDeque;

const DEFAULT_CHUNK_BYTES: usize = 1 << 20;
const MAX_CHUNK_CELLS: usize = 4 << 20;
/// Line starts that are tried as a chunk's first record, and the good records that must follow one.
const GUESSES: usize = 32;
const GUESS_RECORDS: usize = 2;

pub struct CpuEngine<'a> {
    pub settings: Settings,
    pub trace: &'a Trace,
}

/// A run of whole records.
struct Chunk {
    start: usize,
    extent: Extent,
    listed: Vec<Record>,
    tallies: Vec<Tally>,
    batch: Batch,
}

impl CpuEngine<'_> {
    /// Reads the records that start in `start..until`, or as many as memory allows.
    fn read_chunk(&self, job: &Job, scan: &Scan, start: usize, until: usize) -> Chunk {
        let mut index = Index::new(scan);
        // Memory follows cells, not bytes: a padded short row can be thousands of times its text.
        let most = MAX_CHUNK_CELLS / (scan.rules.columns.len() + scan.rules.input_name.len() / 8 + 1);
        self.trace.time("index", || index.build(start, until, most.max(1)));
        let kept = job.target.as_ref().map_or(0, |target| target.columns.len());
        let (batch, _, tallies) = self.trace.time("convert", || convert::convert(&mut index, &scan.rules, kept));
        index.records.retain(|record| job.list_all || record.verdict != VERDICT_ROW);
        Chunk { start, extent: index.extent, listed: index.records, tallies, batch }
    }

    /// Gives `take` the input's chunks in order, until it says to stop.
    fn read_input<'s>(
        &'s self,
        scope: &ScopeFifo<'s>,
        job: &'s Job,
        scan: &'s Scan,
        mut take: impl FnMut(Chunk) -> Result<Flow>,
    ) -> Result<Flow> {
        // A wide table needs larger chunks to have many rows in each.
        let chunk_bytes =
            self.settings.chunk_bytes.unwrap_or(DEFAULT_CHUNK_BYTES * (scan.rules.columns.len() / 256).clamp(1, 4));
        let mut starts = (scan.start.offset..scan.text.len()).step_by(chunk_bytes);
        let mut pending = VecDeque::new();
        let (mut at, mut flow) = (scan.start.offset, Flow::Write);
        loop {
            for from in starts.by_ref().take(3 * self.settings.threads + 1 - pending.len()) {
                let (until, (sender, receiver)) =
                    (scan.text.len().min(from + chunk_bytes), crossbeam_channel::bounded(1));
                // Nobody listens if the pass has stopped.
                scope.spawn_fifo(move |_| {
                    drop(
                        sender
                            .send(guess_start(scan, from, until).map(|start| self.read_chunk(job, scan, start, until))),
                    )
                });
                pending.push_back((until, receiver));
            }
            let Some((until, receiver)) = pending.pop_front() else { return Ok(flow) };
            let mut guessed: Option<Chunk> = receiver.recv().context("a reading thread has stopped")?;
            while at < until {
                let chunk = guessed
                    .take()
                    .filter(|chunk| chunk.start == at)
                    .unwrap_or_else(|| self.read_chunk(job, scan, at, until));
                at += chunk.extent.bytes;
                flow = take(chunk)?;
                if flow == Flow::Stop {
                    return Ok(flow);
                }
            }
        }
    }
}

/// The likeliest first record start in a range: the first line start that good records follow.
fn guess_start(scan: &Scan, from: usize, until: usize) -> Option<usize> {
    if from == scan.start.offset {
        return Some(from);
    }
    let line_ends = memchr::memchr2_iter(b'\r', b'\n', &scan.text[from - 1..until]);
    let mut line_starts = line_ends
        .map(|at| after_line_end(scan.text, from - 1 + at))
        .filter(|&start| start < until)
        .take(GUESSES)
        .peekable();
    let first = *line_starts.peek()?;
    let mut index = Index::new(scan);
    let found = line_starts.find(|&start| {
        index.build(start, until, GUESS_RECORDS);
        index.records.iter().all(|record| record.verdict == VERDICT_ROW)
    });
    found.or(Some(first))
}

impl Engine for CpuEngine<'_> {
    fn name(&self) -> String {
        format!("cpu ({})", crate::display::counted(self.settings.threads as u64, "thread"))
    }

    fn groups_in_flight(&self) -> usize {
        self.settings.threads.div_ceil(4)
    }

    fn run(&self, job: &Job, observe: &mut Observer) -> Result<()> {
        let threads = self.settings.threads.min(1 + job.input_bytes() / (64 << 10));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().context("cannot start threads")?;
        pool.in_place_scope_fifo(|scope| {
            let emit = |group: RowGroup| {
                let Some(target) = &job.target else { return Ok(()) };
                let place = self.trace.time("wait for output", || target.reserve())?;
                // A sink that has gone away has its own error to report.
                let rows = group.rows;
                let deliver = move |_: &ScopeFifo, columns| drop(place.send(Ok(Group { rows, columns })));
                encode::encode(scope, group.into_columns(target.columns), target.form, self.trace, Box::new(deliver));
                Ok(())
            };
            let (mut grouper, mut flow) = (job.target.as_ref().map(Grouper::new), Flow::Write);
            for (input, scan) in job.scans.iter().enumerate() {
                let mut origin = scan.start;
                flow = self.read_input(scope, job, scan, |Chunk { extent, listed, tallies, batch, .. }| {
                    let flow =
                        observe(Findings { input, origin, extent, rows: batch.rows as u64, records: listed, tallies });
                    origin = origin.advanced(extent);
                    if let (Flow::Write, Some(grouper)) = (flow, &mut grouper) {
                        grouper.append(batch, emit)?;
                    }
                    Ok(flow)
                })?;
                if flow == Flow::Stop {
                    break;
                }
            }
            grouper.and_then(Grouper::finish).filter(|_| flow == Flow::Write).map_or(Ok(()), emit)
        })
    }
}
