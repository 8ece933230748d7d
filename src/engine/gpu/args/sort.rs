//! The arguments of the kernels in `cuda/sort/`.

use super::*;
use crate::abi::*;

/// Tables with the same columns. A row's number has its index in the low `row_bits` bits, and its table's index above.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct SortInput {
    pub tables: Ptr<Table>,
    pub storages: Ptr<Storage>,
    pub keys: Ptr<SortKey>,
    pub key_count: u32,
    /// The total number of rows.
    pub rows: u32,
    pub row_bits: u32,
    pub by_hash: bool,
}

/// Rows' numbers, each with two words from its keys.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Entries {
    pub firsts: Ptr<u64>,
    pub seconds: Ptr<u64>,
    pub rows: Ptr<u32>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct SortTiles {
    pub sorting: SortInput,
    /// For each table, the number of rows in earlier tables.
    pub rows_before: Ptr<u32>,
    pub table_count: u32,
    pub to: Entries,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MergePass {
    pub sorting: SortInput,
    pub from: Entries,
    /// The length of the sorted runs in `from`.
    pub run: u32,
    /// For each tile of the result, where it starts in the first of its two runs.
    pub splits: Ptr<u32>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct SplitRuns {
    pub merging: MergePass,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MergeRuns {
    pub merging: MergePass,
    pub to: Entries,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct GatherSorted {
    pub sorting: SortInput,
    /// For each row of `to`, its number, and then the text that its strings are in.
    pub rows: Ptr<u32>,
    pub texts: Ptr<Ptr<u8>>,
    pub to: Table,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FindRow {
    pub rows: Ptr<u32>,
    pub count: u32,
    pub row: u32,
    pub position: Ptr<u32>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct PickRows {
    pub rows: Ptr<u32>,
    pub places: Ptr<u32>,
    pub count: u32,
    pub to: Ptr<u32>,
}

/// Where a kernel marks some of `count` places, for `ListKept`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Marking {
    pub count: u32,
    pub ranks: Ptr<u32>,
    pub tile_counts: Ptr<Counts>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MarkChanges {
    pub sorting: SortInput,
    pub rows: Ptr<u32>,
    pub marking: Marking,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MarkRepeats {
    pub sorting: SortInput,
    pub entries: Entries,
    pub first: u32,
    pub marking: Marking,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ListRepeats {
    pub sorting: SortInput,
    pub line_column: u32,
    /// Rows' numbers, and the positions among them of those that the next repeats.
    pub rows: Ptr<u32>,
    pub positions: Ptr<u32>,
    pub count: u32,
    pub repeats: Ptr<Repeat>,
}
