//! The arguments of the kernels in `cuda/shape/`.

use super::*;
use crate::abi::*;

/// The space for computed strings, and the tables that string operations use.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct StringArena {
    pub rules: RuleTables,
    /// The part of the chunk's text where new strings go. It starts aligned.
    pub arena_at: u64,
    pub arena_end: u64,
    /// The total bytes requested, which may exceed the arena's size.
    pub used: Ptr<u64>,
    pub max_string_bytes: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Evaluate {
    pub instructions: Ptr<Instruction>,
    pub length: u32,
    pub constants: Ptr<Value>,
    /// Where the literal strings are in the text of `read`.
    pub literals_at: u32,
    pub arena: Ptr<StringArena>,
    /// The number of registers for each thread.
    pub registers: u32,
    pub register_bits: Ptr<Wide>,
    pub register_statuses: Ptr<Status>,
    pub read: Table,
    pub rules: Ptr<ColumnRule>,
    pub derived: Table,
    pub derived_storages: Ptr<Storage>,
    pub rows: Ptr<Row>,
    pub records: Ptr<Record>,
    /// The number of the chunk's first record, and its first line in the pass.
    pub first_record: u64,
    pub first_line: u64,
    /// From the word that holds that line on, a word of each set of lines in turn.
    pub marks: Ptr<u64>,
    /// For each row, the kept rows before it in its tile, or `NONE` if it is not kept.
    pub ranks: Ptr<u32>,
    /// For each tile, the kept rows in `COUNT_ROWS` and the overflowed ones in `COUNT_LISTED`.
    pub tile_counts: Ptr<Counts>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ListKept {
    pub ranks: Ptr<u32>,
    pub tile_counts: Ptr<Counts>,
    pub rows: u32,
    pub positions: Ptr<u32>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct GatherRows {
    pub from: Table,
    pub derived: Table,
    pub to: Table,
    /// For each column of `to`, its position among the columns of `from` and then of `derived`.
    pub sources: Ptr<u32>,
    pub storages: Ptr<Storage>,
    /// For each row of `to`.
    pub positions: Ptr<u32>,
}

/// `Sketches` on the device.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct DeviceSketches {
    pub registers: Ptr<u32>,
    pub few: Ptr<u64>,
    pub few_counts: Ptr<u32>,
}

/// A row group that is being profiled.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ProfileInput {
    pub group: PagedGroups,
    /// The number of rows in earlier groups.
    pub first_row: u64,
    /// For each column, the least level that is sampled.
    pub levels: Ptr<u32>,
    /// For each cell of a text column, its characters.
    pub lengths: Ptr<u32>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeasurePages {
    pub profiled: ProfileInput,
    pub sketches: DeviceSketches,
    pub moments: Ptr<Moments>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct SamplePages {
    pub profiled: ProfileInput,
    /// For each page, where its values go.
    pub starts: Ptr<u32>,
    pub sample: Ptr<Sampled>,
}
