//! Runs a recipe's program over a chunk's rows, and gathers those that it keeps.

use crate::abi::*;
use crate::engine::Recipe;
use crate::engine::gpu::args::*;
use crate::engine::gpu::convert::Batch;
use crate::engine::gpu::index::Index;
use crate::engine::gpu::memory::Buffer;
use crate::engine::gpu::queue::Queue;
use crate::engine::gpu::table::{Cells, ColumnStorage};
use anyhow::Result;

/// The registers of all threads together, few enough to stay in the cache.
const REGISTER_BYTES: usize = 24 << 20;

pub struct Evaluator<'a> {
    recipe: &'a Recipe,
    instructions: Buffer<'a, Instruction>,
    constants: Buffer<'a, Value>,
    sources: Buffer<'a, u32>,
    derived: ColumnStorage<'a>,
    result: ColumnStorage<'a>,
}

impl<'a> Evaluator<'a> {
    pub fn upload(queue: &mut Queue<'a>, recipe: &'a Recipe) -> Result<Self> {
        Ok(Evaluator {
            recipe,
            instructions: queue.upload(&recipe.program.instructions)?,
            constants: queue.upload(&recipe.program.constants)?,
            sources: queue.upload(&recipe.sources)?,
            derived: ColumnStorage::upload(queue, &recipe.program.derived)?,
            result: ColumnStorage::upload(queue, &recipe.columns)?,
        })
    }

    /// Gives the rows that are kept, and whether any record was condemned for an overflow. The batch is made
    /// of these rows of this index, whose first record has so many before it.
    pub fn evaluate(
        &self,
        queue: &mut Queue<'a>,
        index: &Index,
        rows: &Buffer<Row>,
        batch: &Batch,
        records_before: u64,
    ) -> Result<(Cells<'a>, bool)> {
        let read = Table { columns: self.recipe.read.len() as u32, ..batch.cells.table };
        let registers = self.recipe.program.registers;
        let tiles = rows.len().div_ceil(BLOCK);
        let blocks = tiles.min(REGISTER_BYTES.div_ceil(BLOCK * size_of::<Wide>() * registers.max(1)));
        let bits = queue.pool.buffer(blocks * BLOCK * registers)?;
        let statuses = queue.pool.buffer(blocks * BLOCK * registers)?;
        let derived = Cells::new(queue, &self.derived.widths, rows.len(), read.text)?;
        let ranks = queue.pool.buffer(rows.len())?;
        let tile_counts = queue.pool.buffer(tiles + 1)?;
        let evaluate = Evaluate {
            instructions: self.instructions.ptr(),
            length: self.instructions.len() as u32,
            constants: self.constants.ptr(),
            literals_at: batch.literals_at,
            registers: registers as u32,
            register_bits: bits.ptr(),
            register_statuses: statuses.ptr(),
            read,
            rules: batch.rules,
            derived: derived.table,
            derived_storages: self.derived.storages.ptr(),
            rows: rows.ptr(),
            records: index.records.ptr(),
            first_record: self.recipe.first_record + records_before,
            ranks: ranks.ptr(),
            tile_counts: tile_counts.ptr(),
        };
        // SAFETY: each thread has its registers, each row its rank and derived cells, and the program names only these columns.
        unsafe { queue.launch(blocks, evaluate) }?;
        queue.scan(&tile_counts)?;
        let total = queue.read_one(&tile_counts, tiles)?.of;

        // Room for every row costs nothing more, and lets each chunk reuse the last one's buffers.
        let positions = queue.pool.buffer(rows.len())?;
        let mut kept = Cells::new(queue, &self.result.widths, rows.len(), read.text)?;
        kept.table.rows = total[COUNT_ROWS];
        let list = ListKept {
            ranks: ranks.ptr(),
            tile_counts: tile_counts.ptr(),
            rows: read.rows,
            positions: positions.ptr(),
        };
        let gather = GatherRows {
            from: read,
            derived: derived.table,
            to: kept.table,
            sources: self.sources.ptr(),
            storages: self.result.storages.ptr(),
            positions: positions.ptr(),
        };
        // SAFETY: there is a position for each kept row, and the result's columns are as wide as their sources.
        unsafe {
            queue.launch(tiles, list)?;
            queue.launch(kept.tiles(), gather)?;
        }
        Ok((kept, total[COUNT_LISTED] > 0))
    }
}
