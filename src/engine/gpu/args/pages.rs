//! The arguments of the kernels in `cuda/pages/`.

use super::*;
use crate::abi::*;

/// One or more row groups, end to end in a table.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct PagedGroups {
    pub table: Table,
    pub storages: Ptr<Storage>,
    /// The pages that each column has, and their number.
    pub page_rows: Ptr<PageRows>,
    pub pages: u32,
}

/// The rows of a page, and what it shares with the other pages of its row group.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct PageRows {
    pub begin: u32,
    pub end: u32,
    pub first_page: u32,
    /// The row group's hash table, among a column's slots. Its size is a power of two.
    pub first_slot: u32,
    pub slot_count: u32,
    /// The most entries in a dictionary.
    pub most_values: u32,
}

/// A hash table for each column of each row group, from a value to the first row that has it.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Dictionaries {
    /// Null where no dictionaries are wanted.
    pub slots: Ptr<u32>,
    pub column_slots: u32,
    /// At the number of a hash table's first page, its distinct values; anything over the limit if it was given up.
    pub sizes: Ptr<u32>,
    /// For each cell, its slot, until `SummarizePages` puts the value's first row there.
    pub leaders: Ptr<u32>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InsertValues {
    pub groups: PagedGroups,
    pub dictionaries: Dictionaries,
    pub page_tiles: u32,
    /// Whether it takes only each row group's first tile, or only the others.
    pub is_seeding: bool,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct SummarizePages {
    pub groups: PagedGroups,
    pub dictionaries: Dictionaries,
    pub wants_bounds: bool,
    pub summaries: Ptr<PageSummary>,
}

/// Where one page's parts go in the output.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct PagePlan {
    /// Its definition levels; in Arrow, its validity bits.
    pub levels_at: u32,
    /// Its values or indices; in Arrow, its values or offsets.
    pub values_at: u32,
    /// What it adds to the dictionary; in Arrow, its text.
    pub entries_at: u32,
    /// The number of its first new entry; in Arrow, its first offset.
    pub first_entry: u32,
    /// Bits in an index; 0 for PLAIN.
    pub index_bits: u32,
    /// The number of values that are not null.
    pub values: u32,
    /// The number of values that the page adds to the dictionary.
    pub new_values: u32,
}

/// Row groups, their plan and their output.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct GroupPlan {
    pub groups: PagedGroups,
    pub plans: Ptr<PagePlan>,
    /// For each cell, its number if it leads a dictionary entry, or where `CopyText` puts its bytes.
    pub places: Ptr<u32>,
    pub out: Ptr<u8>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WritePlain {
    pub planned: GroupPlan,
    pub leaders: Ptr<u32>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WriteRuns {
    pub planned: GroupPlan,
    pub leaders: Ptr<u32>,
    /// For each page, the lengths of its levels and of its values.
    pub lengths: Ptr<u32>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WriteArrow {
    pub planned: GroupPlan,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct CopyText {
    pub planned: GroupPlan,
    pub text_columns: Ptr<u32>,
    pub text_column_count: u32,
    pub page_blocks: u32,
}
