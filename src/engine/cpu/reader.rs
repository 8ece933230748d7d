//! Takes one input through the index, conversion and the recipe's program, on many threads.
//!
//! Each thread guesses where its chunk's first record starts and reads from there. The chunks are then
//! joined in order, and one whose guess was wrong is read again.

use super::column::Batch;
use super::index::Index;
use super::tasks::InOrder;
use super::{convert, shape};
use crate::abi::*;
use crate::dialect::after_line_end;
use crate::engine::{Flow, Job, Recipe, Scan, Settings};
use crate::fault::Extent;
use crate::trace::Trace;
use anyhow::Result;
use rayon::ScopeFifo;

const DEFAULT_CHUNK_BYTES: usize = 1 << 20;
const MAX_CHUNK_CELLS: usize = 4 << 20;
/// Chunks under way, for each thread.
const AHEAD: usize = 3;
/// Line starts that are tried as a chunk's first record, and the good records that must follow one.
const GUESSES: usize = 32;
const GUESS_RECORDS: usize = 6;

/// A run of whole records.
pub struct Chunk {
    start: usize,
    pub extent: Extent,
    pub listed: Vec<Record>,
    /// The good records.
    pub rows: usize,
    /// The batch's records, until a program has run on them.
    unshaped: Vec<Record>,
    pub tallies: Vec<Tally>,
    pub batch: Batch,
}

impl Chunk {
    fn shaped(mut self, recipe: &Recipe, first_record: u64) -> Chunk {
        let (batch, overflowed) =
            shape::evaluate(recipe, self.batch, &std::mem::take(&mut self.unshaped), first_record);
        self.rows -= overflowed.len();
        self.listed.extend(overflowed);
        self.listed.sort_by_key(|record| record.ordinal);
        Chunk { batch, ..self }
    }
}

#[derive(Clone, Copy)]
pub struct ChunkReader<'s> {
    pub job: &'s Job<'s>,
    pub scan: &'s Scan<'s>,
    pub settings: &'s Settings,
    pub trace: &'s Trace,
}

impl<'s> ChunkReader<'s> {
    /// Gives `take` the input's chunks in order, until it says to stop. The result is its last answer.
    pub fn read(
        self,
        scope: &ScopeFifo<'s>,
        records_before: u64,
        mut take: impl FnMut(Chunk) -> Result<Flow>,
    ) -> Result<Flow> {
        let Some(recipe) = self.job.program() else { return self.convert(scope, take) };
        // A program needs its records' numbers, which are known only once the chunks are joined.
        let (mut shaping, mut next_record, mut flow) =
            (InOrder::default(), recipe.first_record + records_before, Flow::Write);
        self.convert(scope, |chunk| {
            let first_record = next_record;
            next_record += chunk.extent.records;
            shaping.start(scope, move || self.trace.time("evaluate", || chunk.shaped(recipe, first_record)));
            if shaping.len() > AHEAD * self.settings.threads
                && let Some(chunk) = shaping.next()?
            {
                flow = take(chunk)?;
            }
            Ok(flow)
        })?;
        while flow != Flow::Stop
            && let Some(chunk) = shaping.next()?
        {
            flow = take(chunk)?;
        }
        Ok(flow)
    }

    fn convert(self, scope: &ScopeFifo<'s>, mut take: impl FnMut(Chunk) -> Result<Flow>) -> Result<Flow> {
        let scan = self.scan;
        // A wide table needs larger chunks to have many rows in each.
        let usual = DEFAULT_CHUNK_BYTES * (scan.rules.columns.len() / 256).clamp(1, 4);
        let chunk_bytes = self.settings.chunk_bytes.unwrap_or(usual);
        let mut starts = (scan.start.offset..scan.text.len()).step_by(chunk_bytes);
        let (mut guesses, mut at, mut flow) = (InOrder::default(), scan.start.offset, Flow::Write);
        loop {
            for from in starts.by_ref().take(AHEAD * self.settings.threads + 1 - guesses.len()) {
                let until = scan.text.len().min(from + chunk_bytes);
                guesses
                    .start(scope, move || (until, self.guess_start(from, until).map(|start| self.chunk(start, until))));
            }
            let Some((until, mut guessed)) = guesses.next()? else { return Ok(flow) };
            while at < until {
                let chunk = guessed.take().filter(|chunk| chunk.start == at).unwrap_or_else(|| self.chunk(at, until));
                at += chunk.extent.bytes;
                flow = take(chunk)?;
                if flow == Flow::Stop {
                    return Ok(flow);
                }
            }
        }
    }

    /// Reads the records that start in `start..until`, or as many as memory allows.
    fn chunk(self, start: usize, until: usize) -> Chunk {
        let (job, rules, mut index) = (self.job, &self.scan.rules, Index::new(self.scan));
        // Memory follows cells, not bytes: a padded short row can be thousands of times its text.
        let most = MAX_CHUNK_CELLS / (rules.columns.len() + job.added_row_bytes(self.scan) / 8 + 1);
        self.trace.time("index", || index.build(start, until, most.max(1)));
        let kept = job.target.as_ref().map_or(0, |target| target.recipe.read.len());
        let (batch, tallies) = self.trace.time("convert", || convert::convert(&mut index, rules, kept));
        let is_good = |record: &&Record| record.verdict == VERDICT_ROW;
        let listed = match (job.list_all, batch.rows == index.records.len()) {
            (false, true) => Vec::new(),
            _ => index.records.iter().filter(|record| job.list_all || !is_good(record)).copied().collect(),
        };
        let unshaped = job.program().map_or(Vec::new(), |_| index.records.iter().filter(is_good).copied().collect());
        Chunk { start, extent: index.extent, listed, rows: batch.rows, unshaped, tallies, batch }
    }

    /// The likeliest first record start in a range: the first line start that good records follow.
    fn guess_start(self, from: usize, until: usize) -> Option<usize> {
        let (text, dialect) = (self.scan.text, &self.scan.grammar.dialect);
        if from == self.scan.start.offset {
            return Some(from);
        }
        let line_starts = |from: usize| {
            let ends = memchr::memchr2_iter(b'\r', b'\n', &text[from..until]);
            ends.map(move |at| after_line_end(text, from + at)).filter(|&start| start < until)
        };
        // Inside a quoted field of many lines, the best hope is after what looks like its closing quote.
        let quotes = dialect.quote.into_iter().flat_map(|quote| memchr::memchr_iter(quote, &text[from..until - 1]));
        let closes = quotes
            .map(|at| from + at)
            .filter(|&at| text[at - 1] != text[at] && [dialect.delimiter[0], b'\r', b'\n'].contains(&text[at + 1]));
        let after_closes = closes.take(GUESSES).filter_map(|close| line_starts(close).next());
        let mut index = Index::new(self.scan);
        let found = line_starts(from - 1).take(GUESSES).chain(after_closes).find(|&start| {
            // Bad records are slow to read, and the first nearly always tells.
            [1, GUESS_RECORDS].into_iter().all(|records| {
                index.build(start, until, records);
                index.records.iter().all(|record| record.verdict == VERDICT_ROW)
            })
        });
        found.or_else(|| line_starts(from - 1).next())
    }
}
