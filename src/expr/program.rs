//! Instructions with no jumps, which compute and filter one row.

use super::operations::Cell;
use super::random::threefry;
use crate::abi::*;

#[derive(Debug, Default)]
pub struct Program {
    pub instructions: Vec<Instruction>,
    pub constants: Vec<Value>,
    /// The bytes of the literal strings.
    pub text: Vec<u8>,
    pub longest_text: usize,
    pub registers: usize,
    /// The columns that the program stores.
    pub derived: Vec<Storage>,
}

impl Program {
    /// How many of the columns that the program stores are strings.
    pub fn derived_strings(&self) -> usize {
        self.derived.iter().filter(|column| column.kind == Kind::Text).count()
    }
}

/// A constant that is not null, for operands that are not needed.
const UNUSED: u32 = OPERAND_CONSTANT;
pub const NULL: u32 = OPERAND_CONSTANT + 1;

/// The stream of random numbers that samples. Those of `random()` follow, in the order of its calls.
const SAMPLE_STREAM: u64 = 0;

/// A program under way, in which each instruction has a register of its own.
pub struct Builder {
    program: Program,
    seed: u64,
    last_stream: u64,
}

impl Builder {
    pub fn new(seed: u64) -> Self {
        let program = Program { constants: vec![Cell::exact(0).into(), Cell::NULL.into()], ..Program::default() };
        Builder { program, seed, last_stream: SAMPLE_STREAM }
    }

    pub fn len(&self) -> usize {
        self.program.instructions.len()
    }

    fn constant(&mut self, cell: Cell) -> u32 {
        self.program.constants.push(cell.into());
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

    pub fn emit(&mut self, op: Op, operands: &[u32]) -> u32 {
        self.emit_with(op, 0, operands)
    }

    pub fn emit_with(&mut self, op: Op, detail: u32, operands: &[u32]) -> u32 {
        let to = self.len() as u32;
        let operands = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(UNUSED));
        self.program.instructions.push(Instruction { op, detail, operands, to });
        to
    }

    /// The random number that decides whether a row is in the sample.
    pub fn sampling_random(&mut self) -> u32 {
        self.random(SAMPLE_STREAM)
    }

    /// A random number that is independent of all the others.
    pub fn next_random(&mut self) -> u32 {
        self.last_stream += 1;
        self.random(self.last_stream)
    }

    fn random(&mut self, stream: u64) -> u32 {
        let key = self.exact(threefry(self.seed, stream).into());
        self.emit(Op::Random, &[key])
    }

    pub fn store(&mut self, operand: u32, storage: Storage) {
        self.emit_with(Op::Store, self.program.derived.len() as u32, &[operand]);
        self.program.derived.push(storage);
    }

    /// Shares the registers out: each is free again after its last use.
    pub fn finish(self) -> Program {
        let mut program = self.program;
        let is_register = |operand: &u32| operand & OPERAND_CONSTANT == 0;
        let mut last_use: Vec<usize> = (0..program.instructions.len()).collect();
        for (index, instruction) in program.instructions.iter().enumerate() {
            for operand in instruction.operands.into_iter().filter(is_register) {
                last_use[operand as usize] = index;
            }
        }
        let mut assigned = Vec::new();
        let mut free = Vec::new();
        for (index, instruction) in program.instructions.iter_mut().enumerate() {
            if let Some(register) = free.pop() {
                assigned.push(register);
            } else {
                assigned.push(program.registers as u32);
                program.registers += 1;
            }
            for operand in
                instruction.operands.iter_mut().chain([&mut instruction.to]).filter(|operand| is_register(operand))
            {
                let source = std::mem::replace(operand, assigned[*operand as usize]) as usize;
                if last_use[source] == index {
                    last_use[source] = usize::MAX;
                    free.push(*operand);
                }
            }
        }
        program
    }
}
