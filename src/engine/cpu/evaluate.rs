//! Runs a program over a chunk's rows, an instruction at a time over a block of them.

use super::column::{Batch, Column, ColumnSlice};
use crate::abi::*;
use crate::engine::Target;
use crate::expr::{Cell, apply, apply_to_text};

const BLOCK_ROWS: usize = 128;

type Register = [Cell; BLOCK_ROWS];

/// The record number and the line number at the start of a chunk.
#[derive(Clone, Copy)]
pub struct ChunkPosition {
    pub record: u64,
    pub line: u64,
}

/// Returns the rows that are kept, and the records that overflowed. `records` are the batch's, and `numbers` has each
/// one's number in the chunk.
pub fn evaluate(
    target: &Target,
    mut batch: Batch,
    records: &[Record],
    numbers: &[u32],
    start: ChunkPosition,
) -> (Batch, Vec<Record>) {
    let physical = target.physical;
    let program = &physical.program;
    let mut interpreter = Interpreter {
        target,
        start,
        strings: StringBuffers { literals: &program.text, columns: &batch.columns, made: Vec::new(), used: 0 },
        rest: batch.columns.iter().zip(&physical.read).map(|(column, &storage)| column.slice(storage)).collect(),
        registers: vec![[Cell::NULL; BLOCK_ROWS]; program.registers],
        derived: vec![Column::default(); program.derived.len()],
        overflowed: Vec::new(),
    };
    let mut is_kept = vec![true; batch.rows];
    let blocks = records.chunks(BLOCK_ROWS).zip(numbers.chunks(BLOCK_ROWS));
    for ((records, numbers), is_kept) in blocks.zip(is_kept.chunks_mut(BLOCK_ROWS)) {
        interpreter.run(records, numbers, is_kept);
    }
    let Interpreter { derived, overflowed, .. } = interpreter;
    batch.columns.extend(derived);

    let positions: Vec<usize> = (0..batch.rows).filter(|&row| is_kept[row]).collect();
    let columns = physical.sources.iter().zip(&physical.columns).map(|(&source, &storage)| {
        let column = std::mem::take(&mut batch.columns[source as usize]);
        if positions.len() == batch.rows { column } else { picked(column.slice(storage), &positions) }
    });
    (Batch { columns: columns.collect(), rows: positions.len() }, overflowed)
}

/// `positions` are in order.
fn picked(column: ColumnSlice, positions: &[usize]) -> Column {
    let mut kept = Column::with_capacity(positions.len(), column.values.len() * positions.len() / column.valid.len());
    let mut rows = column.rows();
    let mut next = 0;
    for &position in positions {
        kept.push(column.storage.kind, rows.nth(position - next).flatten());
        next = position + 1;
    }
    kept
}

/// The buffers that string cells refer to, in index order: the literals, each column, and each computed string.
struct StringBuffers<'a> {
    literals: &'a [u8],
    columns: &'a [Column],
    /// Computed strings. The first `used` belong to the current block of rows, and the rest are spare buffers.
    made: Vec<Vec<u8>>,
    used: usize,
}

impl StringBuffers<'_> {
    #[inline(always)]
    fn get(&self, cell: Cell) -> &[u8] {
        let (buffer, span) = cell.span();
        let bytes = match buffer.checked_sub(1) {
            None => self.literals,
            Some(index) if index < self.columns.len() => &self.columns[index].values,
            Some(index) => &self.made[index - self.columns.len()],
        };
        &bytes[span.range()]
    }

    /// Takes a string, and leaves a spare buffer in its place.
    fn keep(&mut self, string: &mut Vec<u8>) -> Cell {
        if self.used == self.made.len() {
            self.made.push(Vec::new());
        }
        let span = Span { start: 0, length: string.len() as u32 };
        std::mem::swap(string, &mut self.made[self.used]);
        self.used += 1;
        Cell::text((self.columns.len() + self.used) as u32, span)
    }
}

struct Interpreter<'a> {
    target: &'a Target<'a>,
    start: ChunkPosition,
    strings: StringBuffers<'a>,
    /// The rows of each column that are yet to be loaded.
    rest: Vec<ColumnSlice<'a>>,
    registers: Vec<Register>,
    derived: Vec<Column>,
    overflowed: Vec<Record>,
}

impl Interpreter<'_> {
    fn run(&mut self, records: &[Record], numbers: &[u32], is_kept: &mut [bool]) {
        let program = &self.target.physical.program;
        let strings = &mut self.strings;
        let columns = strings.columns;
        let rows = records.len();
        let lines = records.iter().map(|record| self.start.line + u64::from(record.line));
        strings.used = 0;
        let mut overflows = [None; BLOCK_ROWS];
        for (place, instruction) in program.instructions.iter().enumerate() {
            let (before, rest) = self.registers.split_at_mut(instruction.to as usize);
            let (to, after) = rest.split_first_mut().expect("the program counts its registers");
            let constants = instruction.operands.map(|operand| {
                program.constants.get((operand ^ OPERAND_CONSTANT) as usize).map(|&constant| [constant])
            });
            // A constant is one cell, which a mask of 0 gives to every row.
            let [a, b, c] = std::array::from_fn(|index| {
                let (cells, mask): (&[Cell], _) = match (&constants[index], instruction.operands[index] as usize) {
                    (Some(constant), _) => (constant, 0),
                    (_, register) => {
                        (before.get(register).unwrap_or_else(|| &after[register - before.len() - 1]), usize::MAX)
                    }
                };
                move |row: usize| cells[row & mask]
            });
            let detail = instruction.detail as usize;
            match instruction.op {
                Op::Load => {
                    let block = self.rest[detail].take(rows);
                    let load = |value: &[u8]| match block.storage.kind {
                        Kind::Text => {
                            let start = value.as_ptr().addr() - columns[detail].values.as_ptr().addr();
                            Cell::text(instruction.detail + 1, Span { start: start as u32, length: value.len() as u32 })
                        }
                        _ => Cell::load(block.storage, value),
                    };
                    to.iter_mut().zip(block.rows()).for_each(|(cell, value)| *cell = value.map_or(Cell::NULL, load));
                }
                Op::Line => to.iter_mut().zip(lines.clone()).for_each(|(cell, line)| *cell = Cell::exact(line)),
                Op::IsMarked => {
                    let marked = self.target.marks.set(instruction.detail);
                    for (cell, line) in to.iter_mut().zip(lines.clone()) {
                        *cell = Cell::exact(marked.contains(line));
                    }
                }
                Op::Store => {
                    let storage = program.derived[detail];
                    for cell in (0..rows).map(a) {
                        let is_narrow = storage.kind == Kind::Float && storage.width == 4;
                        let bytes =
                            if is_narrow { (cell.as_float() as f32).to_bits().into() } else { cell.bits }.to_le_bytes();
                        let value = || {
                            if storage.kind == Kind::Text { strings.get(cell) } else { &bytes[..storage.width.into()] }
                        };
                        self.derived[detail].push(storage.kind, (cell.status == Status::Valid).then(value));
                    }
                }
                Op::Require => (0..rows).for_each(|row| is_kept[row] &= a(row).is(true)),
                op if op.is_on_text() => {
                    let mut made = Vec::new();
                    for (row, cell) in to[..rows].iter_mut().enumerate() {
                        made.clear();
                        let operands = [a(row), b(row), c(row)];
                        let text = |cell| strings.get(cell);
                        let result = apply_to_text((place, instruction), operands, program, text, &mut made);
                        *cell = result.unwrap_or_else(|| strings.keep(&mut made));
                    }
                }
                _ => {
                    for (row, (cell, &number)) in to.iter_mut().zip(numbers).enumerate() {
                        let record = self.start.record + u64::from(number);
                        let text = |cell| strings.get(cell);
                        *cell = apply((place, instruction), [a(row), b(row), c(row)], record, &program.constants, text);
                    }
                }
            }
            if matches!(instruction.op, Op::Store | Op::Require) {
                for row in (0..rows).filter(|&row| a(row).status == Status::Mismatch) {
                    overflows[row].get_or_insert(a(row).bits as u32);
                }
            }
        }
        for (row, first_field) in (0..rows).filter_map(|row| Some((row, overflows[row]?))) {
            is_kept[row] = false;
            self.overflowed.push(Record { verdict: VERDICT_OVERFLOW, mismatches: 1, first_field, ..records[row] });
        }
    }
}
