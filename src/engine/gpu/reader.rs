//! Indexes, converts and evaluates a text, a chunk at a time.

use super::args::Table;
use super::convert::{Batch, Converter};
use super::evaluate::{ConvertedChunk, Evaluator};
use super::index::{Automata, Index, Selection};
use super::queue::Queue;
use super::upload::Uploader;
use crate::abi::*;
use crate::dialect::{Extent, Scanner};
use crate::engine::{ChunkSource, Findings, Flow, Job, Scan};
use anyhow::Result;

/// A record's approximate memory overhead, measured in cells.
const CELLS_PER_RECORD: usize = 4;
/// A chunk holds at most its size divided by this in cells.
const BYTES_PER_CELL: usize = 3;

pub struct ChunkReader<'a, 'b> {
    pub job: &'a Job<'a>,
    pub queue: &'b mut Queue<'a>,
    pub chunk_bytes: usize,
    pub evaluator: Option<&'b mut Evaluator<'a>>,
}

impl<'a> ChunkReader<'a, '_> {
    /// Reports the text's chunks in order until it is told to stop, and passes the rows to be written to `write`.
    pub fn read(
        &mut self,
        source: &mut dyn ChunkSource,
        mut uploader: Uploader<'a>,
        mut write: impl FnMut(&mut Queue<'a>, Table) -> Result<()>,
    ) -> Result<()> {
        let queue = &mut *self.queue;
        let trace = queue.trace;
        let scan = source.scan().clone();
        let literals = self.job.program().map_or(&[][..], |physical| &physical.program.text);
        let automata = Automata::upload(queue, &scan)?;
        let converter = Converter::upload(queue, &scan.rules, literals)?;
        // Memory follows cells, not bytes: a padded short row can be thousands of times its text.
        let cells_per_record =
            scan.rules.columns.len() + self.job.added_row_bytes() / BYTES_PER_CELL + CELLS_PER_RECORD;
        let usual_records = (self.chunk_bytes.max(1 << 16) / BYTES_PER_CELL / cells_per_record).max(1);

        let mut max_records = usual_records;
        let mut window = self.chunk_bytes;
        // The number of bytes from the start that are known to hold no whole record.
        let mut searched = 0;
        loop {
            let start = source.text().start();
            let Some(text) = uploader.fetch(queue, source, searched + 1, window)? else { return Ok(()) };
            let length = text.chunk.length as usize;
            let labels = converter.labels(source.text().segments(start..start + length));
            let room = (!scan.rules.columns.is_empty()).then_some(labels.strings.len());
            let index = trace.time("index", || Index::build(queue, &automata, &text, max_records, room))?;
            drop(text);
            let mut selection = trace.time("select", || index.select(queue, self.job.list_all))?;
            let extent = selection.extent;
            if extent.bytes == 0 {
                let limit = scan.shape.max_record_bytes as usize;
                if index.record_count == 0 && length <= limit {
                    searched = length;
                    window = window.max(2 * length).min(limit + 1);
                    continue;
                }
                searched = 0;
                let findings = past_the_limit(&scan, source)?;
                if source.report(findings) == Flow::Stop {
                    return Ok(());
                }
                continue;
            }
            searched = 0;

            let mut batch = trace.time("convert", || converter.convert(queue, &index, &selection.rows, &labels))?;
            if converter.reject_rows(queue, &batch)? {
                // Bad records must leave no trace in the columns or the tallies.
                drop(batch);
                selection = index.select(queue, self.job.list_all)?;
                batch = trace.time("convert", || converter.convert(queue, &index, &selection.rows, &labels))?;
            }
            if self.job.target.is_some() {
                converter.renumber(queue, &batch, &labels)?;
            }
            let mut shaped = None;
            if let Some(evaluator) = &mut self.evaluator {
                let lines = source.lines_before()..source.lines_before() + extent.lines;
                let chunk = ConvertedChunk { batch: &batch, records_before: source.records_before(), lines };
                let Some(kept) = trace.time("evaluate", || evaluator.evaluate(queue, &chunk))? else {
                    max_records = index.record_count / 2;
                    continue;
                };
                shaped = Some(kept);
            }
            let Batch { cells, tallies, .. } = batch;
            if shaped.as_ref().is_some_and(|kept| kept.has_overflow) {
                selection = index.select(queue, self.job.list_all)?;
            }
            let records = queue.read_all(&selection.listed)?;
            let rows = selection.rows.len() as u64;
            let Selection { firsts, spanning_records, .. } = selection;
            let findings = Findings { start, extent, rows, records, firsts, spanning_records, tallies };
            match trace.time("report", || source.report(findings)) {
                Flow::Write => write(queue, shaped.as_ref().map_or(&cells, |kept| &kept.cells).table)?,
                Flow::Read => {}
                Flow::Stop => return Ok(()),
            }
            // Text past the last record taken is indexed again, so fetch little more than will be used.
            window = if index.record_count == max_records { extent.bytes + extent.bytes / 8 } else { 2 * window };
            window = window.min(self.chunk_bytes);
            max_records = usual_records.min(max_records + max_records.div_ceil(8));
        }
    }
}

/// The next record has no end within the limit. It is too long, or has an unclosed quote.
fn past_the_limit(scan: &Scan, source: &dyn ChunkSource) -> Result<Findings> {
    let start = source.text().start();
    let limit = scan.shape.max_record_bytes as usize;
    let mut scanner = Scanner::new(&scan.grammar, limit);
    let scanned = scanner.scan(&source.text().slice(start..start + limit + 1 + LOOKAHEAD)?, 0);
    let extent = Extent { bytes: scanned.next, lines: scanned.lines.into(), records: 1 };
    let tallies = vec![Tally::EMPTY; scan.rules.columns.len()];
    let records = vec![scanner.judge(&scan.shape, &scanned)];
    Ok(Findings { start, extent, rows: 0, records, firsts: [None; FIRST_KINDS], spanning_records: 0, tallies })
}
