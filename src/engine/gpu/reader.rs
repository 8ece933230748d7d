//! Takes one input through the index and conversion, a chunk at a time.

use super::args::Table;
use super::convert::Converter;
use super::index::{Automata, Index, Request};
use super::queue::Queue;
use super::shape::Evaluator;
use super::upload::Feed;
use crate::abi::*;
use crate::dialect::Scanner;
use crate::engine::{Findings, Flow, Job, Observer, Scan};
use crate::fault::{Extent, Position};
use anyhow::Result;

/// A record costs about as much memory as this many cells.
const CELLS_PER_RECORD: usize = 4;
/// Chunks are at least this many bytes for each cell that they may hold.
const BYTES_PER_CELL: usize = 3;

pub struct ChunkReader<'a, 'b> {
    pub job: &'a Job<'a>,
    pub queue: &'b mut Queue<'a>,
    pub chunk_bytes: usize,
    pub evaluator: Option<&'b Evaluator<'a>>,
    /// The records so far, in all the inputs.
    pub records: u64,
}

impl<'a> ChunkReader<'a, '_> {
    /// Gives `write` the rows of each chunk that is to be written. The result is the last flow asked for.
    pub fn read(
        &mut self,
        input: usize,
        mut feed: Feed<'a>,
        observe: &mut Observer,
        mut write: impl FnMut(&mut Queue<'a>, Table) -> Result<()>,
    ) -> Result<Flow> {
        let (queue, scan) = (&mut *self.queue, &self.job.scans[input]);
        let trace = queue.trace;
        let literals = self.job.program().map_or(&[][..], |recipe| &recipe.program.text);
        let (automata, converter) =
            (Automata::upload(queue, scan.grammar)?, Converter::upload(queue, &scan.rules, literals)?);
        // Memory follows cells, not bytes: a padded short row can be thousands of times its text.
        let cells_per_record =
            scan.rules.columns.len() + self.job.added_row_bytes(scan) / BYTES_PER_CELL + CELLS_PER_RECORD;
        let max_records = (self.chunk_bytes.max(1 << 16) / BYTES_PER_CELL / cells_per_record).max(1);
        let request = Request { shape: scan.shape, max_records, room_after_values: converter.room_after_values() };

        let (mut origin, mut window, mut flow) = (scan.start, self.chunk_bytes, Flow::Write);
        while origin.offset < scan.text.len() && flow != Flow::Stop {
            let text = feed.fetch(queue, origin.offset, window)?;
            let index = trace.time("index", || Index::build(queue, &automata, &text, &request))?;
            drop(text);
            let mut selection = trace.time("select", || index.select(queue, self.job.list_all))?;
            let extent = selection.extent;
            if extent.bytes == 0 {
                let limit = scan.shape.max_record_bytes as usize;
                if index.record_count == 0 && window <= limit {
                    window = (2 * window).min(limit + 1);
                } else {
                    let findings = past_the_limit(input, scan, origin);
                    origin = origin.advanced(findings.extent);
                    flow = observe(findings);
                }
                continue;
            }

            let mut batch = trace.time("convert", || converter.convert(queue, &index, &selection.rows))?;
            if converter.judge(queue, &index, &selection.rows, &batch)? {
                // Bad records must leave no trace in the columns or the tallies.
                drop(batch);
                selection = index.select(queue, self.job.list_all)?;
                batch = trace.time("convert", || converter.convert(queue, &index, &selection.rows))?;
            }
            let mut shaped = None;
            if let Some(evaluator) = self.evaluator {
                let before = self.records + origin.record - scan.start.record;
                let (kept, has_overflow) =
                    trace.time("evaluate", || evaluator.evaluate(queue, &index, &selection.rows, &batch, before))?;
                if has_overflow {
                    selection = index.select(queue, self.job.list_all)?;
                }
                shaped = Some(kept);
            }
            let records = queue.read(&selection.listed, 0, selection.listed.len())?;
            flow = observe(Findings {
                input,
                origin,
                extent,
                rows: selection.rows.len() as u64,
                records,
                tallies: batch.tallies,
            });
            if flow == Flow::Write {
                write(queue, shaped.as_ref().unwrap_or(&batch.cells).table)?;
            }
            origin = origin.advanced(extent);
            // Text past the last record taken is indexed again, so fetch little more than will be used.
            window = if index.record_count == max_records { extent.bytes + extent.bytes / 8 } else { 2 * window }
                .min(self.chunk_bytes);
        }
        self.records += origin.record - scan.start.record;
        Ok(flow)
    }
}

/// The record at `origin` has no end within the limit. It is too long, or has an unclosed quote.
fn past_the_limit(input: usize, scan: &Scan, origin: Position) -> Findings {
    let mut scanner = Scanner::new(scan.grammar, scan.shape.max_record_bytes as usize);
    let scanned = scanner.scan(scan.text, origin.offset);
    let extent = Extent { bytes: scanned.next - origin.offset, lines: scanned.lines.into(), records: 1 };
    let tallies = vec![Tally::EMPTY; scan.rules.columns.len()];
    Findings { input, origin, extent, rows: 0, records: vec![scanner.judge(&scan.shape, &scanned)], tallies }
}
