//! The arguments of the kernels in `cuda/columns/`.

use super::*;
use crate::abi::*;

/// Columns of cells, one after another, each with room for `capacity` rows.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Table {
    pub cells: Ptr<u8>,
    pub statuses: Ptr<Status>,
    /// What text cells point into.
    pub text: Ptr<u8>,
    /// For each column, the width of those before it.
    pub widths_before: Ptr<u32>,
    pub capacity: u32,
    pub rows: u32,
    pub columns: u32,
}

/// `Rules` on the device.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct RuleTables {
    pub columns: Ptr<ColumnRule>,
    /// Whether each column has a fast path.
    pub has_fast_path: Ptr<bool>,
    pub spellings: Ptr<ParseOptions>,
    pub words: Ptr<Span>,
    pub word_bytes: Ptr<u8>,
    pub transitions: Ptr<Transition>,
    pub tables: Ptr<u32>,
    /// The leading 128 bits of each power of ten.
    pub powers: Ptr<Wide>,
}

/// Where each input starts in a chunk. The first starts at 0.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InputStarts {
    pub starts: Ptr<u32>,
    pub count: u32,
}

/// A chunk's fields, and where their cells go.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Conversion {
    pub rules: RuleTables,
    pub field_ends: Ptr<u32>,
    pub rows: Ptr<Row>,
    pub records: Ptr<Record>,
    /// These two are null unless some rule reads a label.
    pub inputs: InputStarts,
    /// Where each input's first label is in the table's text, then each one's second, and so on.
    pub labels: Ptr<Span>,
    pub table: Table,
    pub tallies: Ptr<Tally>,
    /// For each thread, a bit for each of its rows that took no fast path.
    pub waiting: Ptr<u8>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ConvertFast {
    pub conversion: Conversion,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Convert {
    pub conversion: Conversion,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ConvertRare {
    pub conversion: Conversion,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct RejectRows {
    pub table: Table,
    pub rules: Ptr<ColumnRule>,
    pub rows: Ptr<Row>,
    pub records: Ptr<Record>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct RenumberRows {
    pub rows: Ptr<Row>,
    pub count: u32,
    pub records: Ptr<Record>,
    pub inputs: InputStarts,
}

/// Where a table's strings go when they are packed row by row.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct TextLayout {
    /// For each cell of a text column, the bytes before it in its row.
    pub in_row: Ptr<u32>,
    /// For each row, and one more, the bytes before it in its block of rows.
    pub in_block: Ptr<u32>,
    /// The bytes, and then the same in KiB, which does not wrap.
    pub block_counts: Ptr<Counts>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeasureRows {
    pub table: Table,
    pub text_columns: Ptr<u32>,
    pub text_column_count: u32,
    pub layout: TextLayout,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Cut {
    pub rows: u32,
    pub text_bytes: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FindCut {
    pub layout: TextLayout,
    pub first_row: u32,
    pub least_rows: u32,
    pub most_rows: u32,
    pub fixed_row_bytes: u32,
    pub room: u32,
    pub cut: Ptr<Cut>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct AppendRows {
    pub from: Table,
    /// If not null, each row's own text buffer, which overrides that of `from`.
    pub texts: Ptr<Ptr<u8>>,
    pub to: Table,
    pub storages: Ptr<Storage>,
    pub layout: TextLayout,
    pub first_row: u32,
    pub rows: u32,
    /// Bytes in use in the text of `to`.
    pub text_used: u32,
}
