//! Instructions with no jumps, which compute and filter one row.

use super::operations::Cell;
use crate::abi::*;

#[derive(Debug, Default)]
pub struct Program {
    pub instructions: Vec<Instruction>,
    pub constants: Vec<Value>,
    /// The bytes of the literal strings.
    pub text: Vec<u8>,
    pub longest_text: usize,
    pub registers: usize,
    /// The columns that it stores.
    pub derived: Vec<Storage>,
}

impl Program {
    /// How many of the columns that it stores are strings.
    pub fn derived_strings(&self) -> usize {
        self.derived.iter().filter(|column| column.kind == Kind::Text).count()
    }
}

/// A constant that is not null, for operands that are not needed.
const UNUSED: u32 = OPERAND_CONSTANT;
pub const NULL: u32 = OPERAND_CONSTANT + 1;

/// A program under way, in which each instruction has a register of its own.
pub struct Builder(Program);

impl Builder {
    pub fn new() -> Self {
        Builder(Program { constants: vec![Cell::exact(0).into(), Cell::NULL.into()], ..Program::default() })
    }

    pub fn len(&self) -> usize {
        self.0.instructions.len()
    }

    fn constant(&mut self, cell: Cell) -> u32 {
        self.0.constants.push(cell.into());
        (self.0.constants.len() - 1) as u32 | OPERAND_CONSTANT
    }

    pub fn exact(&mut self, value: i128) -> u32 {
        self.constant(Cell::exact(value))
    }

    pub fn float(&mut self, value: f64) -> u32 {
        self.constant(Cell::float(value))
    }

    pub fn text(&mut self, text: &str) -> u32 {
        let span = Span { start: self.0.text.len() as u32, length: text.len() as u32 };
        self.0.text.extend_from_slice(text.as_bytes());
        self.0.longest_text = self.0.longest_text.max(text.len());
        self.constant(Cell::text(0, span))
    }

    pub fn emit(&mut self, op: Op, operands: &[u32]) -> u32 {
        self.emit_with(op, 0, operands)
    }

    pub fn emit_with(&mut self, op: Op, detail: u32, operands: &[u32]) -> u32 {
        let (to, operands) =
            (self.len() as u32, std::array::from_fn(|index| operands.get(index).copied().unwrap_or(UNUSED)));
        self.0.instructions.push(Instruction { op, detail, operands, to });
        to
    }

    pub fn store(&mut self, operand: u32, storage: Storage) {
        self.emit_with(Op::Store, self.0.derived.len() as u32, &[operand]);
        self.0.derived.push(storage);
    }

    /// Shares the registers out: each is free again after its last use.
    pub fn finish(self) -> Program {
        let mut program = self.0;
        let is_register = |operand: &u32| operand & OPERAND_CONSTANT == 0;
        let mut last_use: Vec<usize> = (0..program.instructions.len()).collect();
        for (index, instruction) in program.instructions.iter().enumerate() {
            instruction.operands.into_iter().filter(is_register).for_each(|operand| last_use[operand as usize] = index);
        }
        let (mut assigned, mut free) = (Vec::new(), Vec::new());
        for (index, instruction) in program.instructions.iter_mut().enumerate() {
            let own = free.pop().unwrap_or_else(|| (program.registers as u32, program.registers += 1).0);
            assigned.push(own);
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
