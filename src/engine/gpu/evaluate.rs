//! Runs a physical plan's program over a chunk's rows, and gathers those that it keeps.
//! The kernels are in `cuda/shape/`.

use super::args::*;
use super::convert::Batch;
use super::memory::Buffer;
use super::queue::Queue;
use super::rules::DeviceRules;
use super::table::{Cells, ColumnStorage, KeptRows};
use crate::abi::*;
use crate::engine::Target;
use anyhow::Result;
use std::ops::Range;

/// The registers of all threads together, few enough to stay in the cache.
const REGISTER_BYTES: usize = 24 << 20;

/// The arena's greatest size, as a multiple of the chunk size.
const ARENA_PER_CHUNK_BYTE: usize = 4;
const LEAST_ARENA_BYTES: usize = 1 << 12;

pub struct Evaluator<'a> {
    target: &'a Target<'a>,
    instructions: Buffer<Instruction>,
    constants: Buffer<Value>,
    rules: DeviceRules,
    sources: Buffer<u32>,
    derived: ColumnStorage<'a>,
    result: ColumnStorage<'a>,
    /// The arena's size, which grows to what the chunks need.
    arena_bytes: usize,
    max_arena_bytes: usize,
}

/// A converted batch, and its place in the pass.
pub struct ConvertedChunk<'a> {
    pub batch: &'a Batch<'a>,
    /// The records before the chunk, and its lines in the pass.
    pub records_before: u64,
    pub lines: Range<u64>,
}

/// The rows that a program keeps.
pub struct FilteredRows {
    pub cells: Cells,
    /// Whether any record was rejected.
    pub has_overflow: bool,
    _text: Option<Buffer<u8>>,
}

/// The output of one run of the program.
struct ProgramOutput {
    read: Table,
    derived: Cells,
    kept: KeptRows,
    /// The chunk's text and the arena, if the program makes strings.
    text: Option<Buffer<u8>>,
    arena_used: Buffer<u64>,
}

impl<'a> Evaluator<'a> {
    pub fn upload(queue: &mut Queue, target: &'a Target<'a>, chunk_bytes: usize) -> Result<Self> {
        let physical = target.physical;
        Ok(Evaluator {
            target,
            instructions: queue.upload(&physical.program.instructions)?,
            constants: queue.upload(&physical.program.constants.iter().map(Value::from).collect::<Vec<_>>())?,
            rules: DeviceRules::upload(queue, &physical.program.rules)?,
            sources: queue.upload(&physical.sources)?,
            derived: ColumnStorage::upload(queue, &physical.program.derived)?,
            result: ColumnStorage::upload(queue, &physical.columns)?,
            arena_bytes: LEAST_ARENA_BYTES,
            max_arena_bytes: (ARENA_PER_CHUNK_BYTE * chunk_bytes).clamp(16 * LEAST_ARENA_BYTES, 1 << 28),
        })
    }

    /// `None` if the new strings need too much room, so that fewer records must be taken at a time.
    pub fn evaluate(&mut self, queue: &mut Queue, chunk: &ConvertedChunk) -> Result<Option<FilteredRows>> {
        let rows = chunk.batch.rows.len();
        let mut arena_bytes = self.arena_bytes;
        let ProgramOutput { read, derived, kept, text, .. } = loop {
            let evaluated = self.run(queue, chunk, arena_bytes)?;
            let used = if evaluated.text.is_some() { queue.read_one(&evaluated.arena_used, 0)? as usize } else { 0 };
            if used <= arena_bytes {
                break evaluated;
            }
            if used > self.max_arena_bytes && rows > 1 {
                return Ok(None);
            }
            arena_bytes = used + used / 4;
            self.arena_bytes = arena_bytes.min(self.max_arena_bytes);
        };
        let (positions, Counts { of: total }) = kept.list(queue)?;
        let mut cells = Cells::new(queue, &self.result.widths, rows, read.text)?;
        cells.table.rows = total[COUNT_ROWS];
        let gather = GatherRows {
            from: read,
            derived: derived.table,
            to: cells.table,
            sources: self.sources.ptr(),
            storages: self.result.storages.ptr(),
            positions: positions.ptr(),
        };
        // SAFETY: there is a position for each kept row, and the result's columns are as wide as their sources.
        unsafe { queue.launch(cells.tiles(), gather) }?;
        Ok(Some(FilteredRows { cells, has_overflow: total[COUNT_LISTED] > 0, _text: text }))
    }

    /// A row that finds the arena full is left as it was.
    fn run(&self, queue: &mut Queue, chunk: &ConvertedChunk, arena_bytes: usize) -> Result<ProgramOutput> {
        let batch @ Batch { index, rows, .. } = chunk.batch;
        let Target { physical, marks, .. } = *self.target;
        let program = &physical.program;
        let mut read = Table { columns: physical.read.len() as u32, ..batch.cells.table };
        let arena_at = index.values.len().next_multiple_of(size_of::<u64>());
        let text = (program.made_strings() > 0).then(|| queue.pool.buffer(arena_at + arena_bytes)).transpose()?;
        if let Some(text) = &text {
            // SAFETY: the new buffer is the longer.
            unsafe { queue.copy(text.ptr(), index.values.ptr(), index.values.len()) }?;
            read.text = text.ptr();
        }
        let arena_used = queue.filled(1, 0)?;
        let arena = queue.upload(&[StringArena {
            rules: self.rules.tables,
            arena_at: arena_at as u64,
            arena_end: (arena_at + arena_bytes) as u64,
            used: arena_used.ptr(),
            max_string_bytes: program.max_string_bytes,
        }])?;
        let has_marks = program.instructions.iter().any(|instruction| instruction.op == Op::IsMarked);
        let marks = queue.upload(&if has_marks { marks.words(chunk.lines.clone()) } else { Vec::new() })?;

        let registers = program.registers;
        let tiles = rows.len().div_ceil(BLOCK);
        let blocks = tiles.min(REGISTER_BYTES.div_ceil(BLOCK * size_of::<Wide>() * registers.max(1)));
        let bits = queue.pool.buffer(blocks * BLOCK * registers)?;
        let statuses = queue.pool.buffer(blocks * BLOCK * registers)?;
        let derived = Cells::new(queue, &self.derived.widths, rows.len(), read.text)?;
        let kept = KeptRows::new(queue, rows.len())?;
        let evaluate = Evaluate {
            instructions: self.instructions.ptr(),
            length: self.instructions.len() as u32,
            constants: self.constants.ptr(),
            literals_at: batch.literals_at,
            arena: arena.ptr(),
            registers: registers as u32,
            register_bits: bits.ptr(),
            register_statuses: statuses.ptr(),
            read,
            rules: batch.rules,
            derived: derived.table,
            derived_storages: self.derived.storages.ptr(),
            rows: rows.ptr(),
            records: index.records.ptr(),
            first_record: physical.first_record + chunk.records_before,
            first_line: chunk.lines.start,
            marks: marks.ptr().cast(),
            ranks: kept.ranks.ptr(),
            tile_counts: kept.tile_counts.ptr(),
        };
        // SAFETY: each thread has its registers, each row its rank and derived cells, and each line its marks. The program
        // names only these columns, and makes strings only if there is an arena.
        unsafe { queue.launch(blocks, evaluate) }?;
        Ok(ProgramOutput { read, derived, kept, text, arena_used })
    }
}
