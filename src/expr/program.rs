//! Instructions with no jumps, which compute and filter one row.

use super::case::Case;
use super::operations::Cell;
use super::random::threefry;
use crate::abi::*;
use crate::schema::{TimeOptions, Type};
use crate::values::{Patterns, Rules};
use std::ops::Range;

#[derive(Default)]
pub struct Program {
    pub instructions: Vec<Instruction>,
    /// Each instruction's index before dead code was removed.
    pub origins: Vec<usize>,
    pub constants: Vec<Cell>,
    /// The bytes of the literal strings.
    pub text: Vec<u8>,
    pub longest_text: usize,
    pub registers: usize,
    /// The columns that the program stores.
    pub derived: Vec<Storage>,
    /// A rule for each type that is read from text or formatted, and the tables.
    pub rules: Rules,
    /// The greatest length of a computed string.
    pub max_string_bytes: u32,
    /// The places of the columns whose values it turns into text, as they were read.
    pub formatted_columns: Vec<u32>,
    /// Ranges of original instruction indices whose errors are not plain overflows.
    causes: Vec<(Range<usize>, ErrorCause)>,
}

/// Why an instruction can reject a record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ErrorCause {
    Overflow,
    Cast(Type),
    /// Text does not have the format that `strptime` was given.
    Format,
    /// A local time names no one instant.
    LocalTime,
    /// Nor does the order of the rows show which it names.
    HourOrder,
    LongString,
    Repeat,
    Null,
}

impl Op {
    pub fn is_on_text(self) -> bool {
        (Op::Substring as u8..Op::And as u8).contains(&(self as u8))
    }

    fn makes_string(self) -> bool {
        (Op::Format as u8..Op::And as u8).contains(&(self as u8))
    }
}

impl Program {
    pub fn cause_of(&self, instruction: u32) -> ErrorCause {
        if self.instructions[instruction as usize].op.makes_string() {
            return ErrorCause::LongString;
        }
        let origin = self.origins[instruction as usize];
        let found = self.causes.iter().find(|(origins, _)| origins.contains(&origin));
        found.map_or(ErrorCause::Overflow, |&(_, cause)| cause)
    }

    /// The number of instructions that create a string.
    pub fn made_strings(&self) -> usize {
        self.instructions.iter().filter(|instruction| instruction.op.makes_string()).count()
    }

    /// Each string that is made or stored may be as long as a record, and the engines count a row's in 32 bits.
    pub fn max_record_bytes(&self) -> u32 {
        (1 << 31) / (1 + self.derived_strings() + self.made_strings()) as u32
    }

    /// The number of stored columns that are strings.
    pub fn derived_strings(&self) -> usize {
        self.derived.iter().filter(|column| column.kind == Kind::Text).count()
    }
}

/// A constant that is not null, for operands that are not needed.
const UNUSED: u32 = OPERAND_CONSTANT;
pub const NULL: u32 = OPERAND_CONSTANT + 1;

/// The stream of random numbers that samples. Those of `random()` follow, in the order of its calls.
pub const SAMPLE_STREAM: u64 = 0;

/// What bears on the meaning of expressions.
#[derive(Default)]
pub struct ExprOptions {
    pub seed: u64,
    /// Their zone is that of dates, parts of times, and literals.
    pub times: TimeOptions,
    pub century_start: Option<u16>,
}

/// A program under construction, in which each instruction has its own register.
pub struct ProgramBuilder {
    pub program: Program,
    pub options: ExprOptions,
    /// The formats that text is read with.
    pub patterns: Patterns,
    /// The operands that are turned into text.
    pub formatted: Vec<u32>,
    last_stream: u64,
    /// The span of the tables that changes text to lower case, and to upper, once it is there.
    case_maps: [Option<Span>; 2],
}

impl ProgramBuilder {
    pub fn new(options: ExprOptions) -> Self {
        let program = Program { constants: vec![Cell::exact(0), Cell::NULL], ..Program::default() };
        ProgramBuilder {
            program,
            options,
            patterns: Patterns::default(),
            formatted: Vec::new(),
            last_stream: SAMPLE_STREAM,
            case_maps: [None; 2],
        }
    }

    pub fn len(&self) -> usize {
        self.program.instructions.len()
    }

    fn constant(&mut self, cell: Cell) -> u32 {
        self.program.constants.push(cell);
        (self.program.constants.len() - 1) as u32 | OPERAND_CONSTANT
    }

    pub fn exact(&mut self, value: i128) -> u32 {
        self.constant(Cell::exact(value))
    }

    pub fn float(&mut self, value: f64) -> u32 {
        self.constant(Cell::float(value))
    }

    pub fn text(&mut self, text: &str) -> u32 {
        let span = Span { start: self.program.text.len() as u32, length: text.len() as u32 };
        self.program.text.extend_from_slice(text.as_bytes());
        self.program.longest_text = self.program.longest_text.max(text.len());
        self.constant(Cell::text(0, span))
    }

    /// Operands that stand for a run of constants: the number of its first, and its length.
    pub fn list(&mut self, items: &[u32]) -> [u32; 2] {
        let first = items.first().map_or(0, |first| first ^ OPERAND_CONSTANT);
        [self.exact(first.into()), self.exact(items.len() as i128)]
    }

    pub fn emit(&mut self, op: Op, operands: &[u32]) -> u32 {
        self.emit_with(op, 0, operands)
    }

    pub fn emit_with(&mut self, op: Op, detail: u32, operands: &[u32]) -> u32 {
        let to = self.len() as u32;
        let operands = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(UNUSED));
        self.program.instructions.push(Instruction { op, detail, operands, to });
        to
    }

    /// Sets the cause of any error in the instructions from index `first` on.
    pub fn set_cause(&mut self, first: usize, cause: ErrorCause) {
        self.program.causes.push((first..self.len(), cause));
    }

    /// Adds a column rule, and returns its index.
    pub fn rule(&mut self, rule: ColumnRule) -> u32 {
        self.program.rules.columns.push(rule);
        self.program.rules.columns.len() as u32 - 1
    }

    pub fn change_case(&mut self, case: Case, operand: u32) -> u32 {
        let rules = &mut self.program.rules;
        let map = *self.case_maps[case as usize].get_or_insert_with(|| {
            let pairs = case.pairs();
            Span { start: rules.add_table(pairs.as_flattened()), length: pairs.len() as u32 }
        });
        let first_letter = if let Case::Lower = case { b'A' } else { b'a' };
        let operands = [operand, self.exact(map.start.into()), self.exact(map.length.into())];
        self.emit_with(Op::ChangeCase, first_letter.into(), &operands)
    }

    /// The random number of a stream.
    pub fn random(&mut self, stream: u64) -> u32 {
        let key = self.exact(threefry(self.options.seed, stream).into());
        self.emit(Op::Random, &[key])
    }

    /// A random number that is independent of all the others.
    pub fn next_random(&mut self) -> u32 {
        self.last_stream += 1;
        self.random(self.last_stream)
    }

    pub fn store(&mut self, operand: u32, storage: Storage) {
        self.emit_with(Op::Store, self.program.derived.len() as u32, &[operand]);
        self.program.derived.push(storage);
    }

    pub fn finish(mut self, max_record_bytes: u32) -> Program {
        self.program.rules.spellings.patterns = self.patterns.spellings(Default::default(), false).patterns;
        self.program.drop_unused();
        self.program.max_string_bytes = self.program.max_record_bytes().min(max_record_bytes);
        self.program.share_registers();
        self.program
    }
}

impl Instruction {
    /// The registers that it reads.
    fn sources(&self) -> impl Iterator<Item = usize> {
        self.operands.into_iter().filter(|operand| operand & OPERAND_CONSTANT == 0).map(|register| register as usize)
    }

    /// The registers that it reads, and the one that it writes.
    fn registers_mut(&mut self) -> impl Iterator<Item = &mut u32> {
        self.operands.iter_mut().filter(|operand| **operand & OPERAND_CONSTANT == 0).chain([&mut self.to])
    }
}

impl Program {
    /// Leaves out the instructions on which no column and no filter depends.
    fn drop_unused(&mut self) {
        let mut is_used: Vec<bool> =
            self.instructions.iter().map(|one| matches!(one.op, Op::Store | Op::Require)).collect();
        for (index, instruction) in self.instructions.iter().enumerate().rev() {
            for source in instruction.sources() {
                is_used[source] |= is_used[index];
            }
        }
        self.origins = (0..is_used.len()).filter(|&index| is_used[index]).collect();
        self.instructions.retain(|instruction| is_used[instruction.to as usize]);
        for register in self.instructions.iter_mut().flat_map(Instruction::registers_mut) {
            *register = self.origins.partition_point(|&origin| origin < *register as usize) as u32;
        }
    }

    /// Allocates registers, reusing each after its last use.
    fn share_registers(&mut self) {
        let mut last_use: Vec<usize> = (0..self.instructions.len()).collect();
        for (index, instruction) in self.instructions.iter().enumerate() {
            for source in instruction.sources() {
                last_use[source] = index;
            }
        }
        let mut assigned = Vec::new();
        let mut free = Vec::new();
        for (index, instruction) in self.instructions.iter_mut().enumerate() {
            let register = free.pop().unwrap_or(self.registers as u32);
            self.registers = self.registers.max(register as usize + 1);
            assigned.push(register);
            for operand in instruction.registers_mut() {
                let source = std::mem::replace(operand, assigned[*operand as usize]) as usize;
                if last_use[source] == index {
                    last_use[source] = usize::MAX;
                    free.push(*operand);
                }
            }
        }
    }
}
