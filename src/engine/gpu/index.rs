//! Finds a chunk's fields and records. The kernels are in `cuda/index/`.

use super::args::*;
use super::memory::{Buffer, Ptr};
use super::queue::Queue;
use super::upload::DeviceChunk;
use crate::abi::*;
use crate::dialect::{ClosingAutomaton, Extent, ParserState};
use crate::engine::Scan;
use anyhow::Result;

/// A scan's grammar and header, on the device, and the shape of its rows.
pub struct Automata {
    /// The forward one, and the backward one.
    both: Buffer<Automaton>,
    header: Buffer<u8>,
    shape: RecordShape,
}

impl Automata {
    pub fn upload(queue: &mut Queue, scan: &Scan) -> Result<Self> {
        let both = queue.upload(&[scan.grammar.automaton, ClosingAutomaton::of(&scan.grammar).0])?;
        Ok(Automata { both, header: queue.upload(&scan.header)?, shape: scan.shape })
    }
}

/// The state of an automaton at each segment of a chunk.
struct SegmentStates {
    run: AutomatonRun,
    tile_count: usize,
    _segment_maps: Buffer<u64>,
    tiles: Buffer<u64>,
}

impl SegmentStates {
    fn find(queue: &Queue, automata: &Automata, chunk: Chunk, backwards: bool, first_state: u32) -> Result<Self> {
        let tile_count = (chunk.length as usize).div_ceil(BLOCK * SEGMENT_BYTES);
        let segment_maps = queue.pool.buffer(tile_count * BLOCK)?;
        let tiles = queue.pool.buffer(tile_count + 1)?;
        let automaton = automata.both.part(backwards.into(), 1);
        let run = AutomatonRun { chunk, automaton, backwards, segment_maps: segment_maps.ptr(), tiles: tiles.ptr() };
        // SAFETY: there is a map for each thread, and an entry for each tile and the final state.
        unsafe {
            queue.launch(tile_count, MapTiles { run })?;
            queue.launch(1, ChainTiles { tiles: run.tiles, length: tile_count as u32, first_state })?;
        }
        Ok(SegmentStates { run, tile_count, _segment_maps: segment_maps, tiles })
    }
}

/// A forward run of the automaton, with the sizes of its output.
struct CountedRun {
    states: SegmentStates,
    segment_counts: Buffer<u64>,
    tile_counts: Buffer<Counts>,
    total: Counts,
    /// Whether some quoted field might be one that never closes properly.
    has_quote_error: bool,
}

impl CountedRun {
    fn find(queue: &mut Queue, automata: &Automata, chunk: Chunk, is_last: bool) -> Result<Self> {
        let states = SegmentStates::find(queue, automata, chunk, false, ParserState::RecordStart as u32)?;
        let tiles = states.tile_count;
        let segment_counts = queue.pool.buffer(tiles * BLOCK)?;
        let tile_counts = queue.pool.buffer(tiles + 1)?;
        let stray = queue.filled(1, 0)?;
        let count = CountTiles {
            run: states.run,
            segment_counts: segment_counts.ptr(),
            tile_counts: tile_counts.ptr(),
            stray: stray.ptr(),
        };
        // SAFETY: there are counts for each thread and each tile.
        unsafe { queue.launch(tiles, count) }?;
        queue.scan(&tile_counts)?;
        let (total, last_state, stray) =
            queue.read_three((&tile_counts, tiles), (&states.tiles, tiles), (&stray, 0))?;
        let ends_in_quotes = last_state == ParserState::Quoted as u64;
        let has_quote_error = stray != 0 || (is_last && ends_in_quotes);
        Ok(CountedRun { states, segment_counts, tile_counts, total, has_quote_error })
    }
}

/// Marks the line ends at which an open quoted field is given up.
fn find_doomed(queue: &Queue, automata: &Automata, text: &DeviceChunk) -> Result<Buffer<u64>> {
    let first_state = if text.is_last { ClosingAutomaton::AT_END } else { ClosingAutomaton::UNDECIDED };
    let states = SegmentStates::find(queue, automata, text.chunk, true, first_state)?;
    let doomed = queue.pool.buffer(states.tile_count * BLOCK)?;
    // SAFETY: there is a word for each thread.
    unsafe { queue.launch(states.tile_count, MarkDoomed { run: states.run, doomed: doomed.ptr() }) }?;
    Ok(doomed)
}

/// A chunk's whole records.
pub struct Index {
    /// The fields' values, end to end.
    pub values: Buffer<u8>,
    pub field_ends: Buffer<u32>,
    pub records: Buffer<Record>,
    firsts: Buffer<FirstRecords>,
    /// The number of records, including blank lines.
    pub record_count: usize,
    /// Where a line end was added, if the chunk is the last.
    input_end: Option<u32>,
}

/// The good records of an index, and those to report.
pub struct Selection {
    pub rows: Buffer<Row>,
    pub listed: Buffer<Record>,
    pub firsts: [Option<Record>; FIRST_KINDS],
    pub spanning_records: u64,
    pub extent: Extent,
}

impl Index {
    /// `room` is the bytes to reserve after the fields' values, or `None` if the values are not needed.
    pub fn build(
        queue: &mut Queue,
        automata: &Automata,
        text: &DeviceChunk,
        max_records: usize,
        room: Option<usize>,
    ) -> Result<Self> {
        let mut counted = CountedRun::find(queue, automata, text.chunk, text.is_last)?;
        let doomed = counted.has_quote_error.then(|| find_doomed(queue, automata, text)).transpose()?;
        if let Some(doomed) = &doomed {
            counted = CountedRun::find(queue, automata, Chunk { doomed: doomed.ptr(), ..text.chunk }, text.is_last)?;
        }

        let total = |which: usize| counted.total.of[which] as usize;
        let record_count = total(COUNT_RECORDS).min(max_records);
        let none = record_count as u32;
        let index = Index {
            values: queue.pool.buffer(room.map_or(0, |room| total(COUNT_BYTES) + room))?,
            field_ends: queue.pool.buffer(total(COUNT_FIELDS))?,
            records: queue.pool.buffer(record_count + 1)?,
            firsts: queue.upload(&[FirstRecords {
                too_long: none,
                of_kind: [none; FIRST_KINDS],
                spanning_records: 0,
            }])?,
            record_count,
            input_end: (text.chunk.length > text.chunk.known).then_some(text.chunk.known),
        };
        let record_ends = queue.pool.buffer(record_count)?;
        let marks = queue.filled(record_count, 0)?;
        let ends = EndOffsets {
            fields: index.field_ends.ptr(),
            records: record_ends.ptr(),
            marks: marks.ptr(),
            record_count: record_count as u32,
        };
        let emit = EmitIndex {
            run: counted.states.run,
            segment_counts: counted.segment_counts.ptr(),
            tile_counts: counted.tile_counts.ptr(),
            values: if room.is_some() { index.values.ptr() } else { Ptr::NULL },
            ends,
        };
        let measure = MeasureRecords {
            chunk: text.chunk,
            automaton: automata.both.ptr(),
            header: automata.header.ptr(),
            header_length: automata.header.len() as u32,
            ends,
            shape: automata.shape,
            records: Records { all: index.records.ptr(), firsts: index.firsts.ptr() },
        };
        // SAFETY: the buffers have room for what the same run counted, and the kernels stop at `record_count`.
        unsafe {
            queue.launch(counted.states.tile_count, emit)?;
            queue.launch((record_count + 1).div_ceil(BLOCK), measure)?;
        }
        Ok(index)
    }

    /// Lists the good and the bad records by their current verdicts, up to the first that is too long.
    pub fn select(&self, queue: &mut Queue, list_all: bool) -> Result<Selection> {
        let tiles = self.record_count.div_ceil(TILE_ROWS);
        let tile_counts = queue.pool.buffer(tiles + 1)?;
        let records = Records { all: self.records.ptr(), firsts: self.firsts.ptr() };
        let counted = CountVerdicts { records, list_all, tile_counts: tile_counts.ptr() };
        // SAFETY: there are counts for each tile.
        unsafe { queue.launch(tiles, counted) }?;
        queue.scan(&tile_counts)?;
        let (Counts { of: total }, found, last) =
            queue.read_three((&tile_counts, tiles), (&self.firsts, 0), (&self.records, self.record_count))?;
        let usable = found.too_long;
        let mut firsts = [None; FIRST_KINDS];
        for (first, index) in firsts.iter_mut().zip(found.of_kind).filter(|&(_, index)| index < usable) {
            *first = Some(queue.read_one(&self.records, index as usize)?);
        }
        let mut next =
            if usable as usize == self.record_count { last } else { queue.read_one(&self.records, usable as usize)? };
        if usable > 0 && self.input_end == Some(next.start) {
            // After the input's own last line end, the added one ends no line.
            let previous = queue.read_one(&self.records, usable as usize - 1)?;
            if previous.start == next.start {
                next = previous;
            }
        }

        let rows = queue.pool.buffer(total[COUNT_ROWS] as usize)?;
        let listed = queue.pool.buffer(total[COUNT_LISTED] as usize)?;
        // SAFETY: both lists have room for what was counted.
        unsafe { queue.launch(tiles, SelectRecords { counted, rows: rows.ptr(), listed: listed.ptr() }) }?;
        let extent =
            Extent { bytes: next.start as usize, lines: next.line.into(), records: total[COUNT_RECORDS].into() };
        Ok(Selection { rows, listed, firsts, spanning_records: found.spanning_records.into(), extent })
    }
}
