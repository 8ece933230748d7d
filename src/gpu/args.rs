//! Each kernel's one argument, named as the kernel is. `build.rs` turns this file into a C++ header.
//! The contracts stand beside the kernels, in `cuda/`.

use super::ptr::Ptr;
use crate::abi::*;
use bytemuck::{Pod, Zeroable};

/// Threads in a block.
pub const BLOCK: usize = 256;
/// Bytes of text for one thread of the index.
pub const SEGMENT_BYTES: usize = 64;
/// Rows or records for one block, where a thread takes several.
pub const TILE_ROWS: usize = 1024;
/// Bytes for one block of a copy or fill.
pub const COPY_BYTES: usize = 16384;
/// Kernels may read, but not use, this many bytes past the end of a buffer.
pub const SLACK_BYTES: usize = 64;
/// Bytes that Snappy compresses as one.
pub const PIECE_BYTES: usize = 32768;
/// The powers of ten that `Convert` needs.
pub const LEAST_POWER: i32 = -343;
pub const GREATEST_POWER: i32 = 308;
/// In a field's end: the field was quoted.
pub const FIELD_QUOTED: u32 = 0x8000_0000;
/// No row, record or slot.
pub const NONE: u32 = 0xffff_ffff;

/// Four sums that are scanned together.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Counts {
    pub of: [u32; 4],
}

pub const COUNT_BYTES: usize = 0;
pub const COUNT_FIELDS: usize = 1;
pub const COUNT_RECORDS: usize = 2;
pub const COUNT_LINES: usize = 3;
/// These two stand in for fields and lines when records are selected.
pub const COUNT_ROWS: usize = 1;
pub const COUNT_LISTED: usize = 3;

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct CopyBytes {
    pub to: Ptr<u8>,
    pub from: Ptr<u8>,
    pub length: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FillWords {
    pub to: Ptr<u32>,
    pub count: u32,
    pub value: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ScanCounts {
    pub counts: Ptr<Counts>,
    pub length: u32,
}

/// A chunk of text.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Chunk {
    pub bytes: Ptr<u8>,
    /// Bytes to scan. At the end of the input, the last is an added line end.
    pub length: u32,
    /// Bytes that come from the input, those there for look-ahead included.
    pub known: u32,
    /// A bit for each byte, set where a line end is doomed; or null.
    pub doomed: Ptr<u64>,
}

/// A state machine's run over a chunk.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub chunk: Chunk,
    pub automaton: Ptr<Automaton>,
    pub backwards: bool,
    /// For each thread, the state at its segment by the state at its tile, as 16 nibbles.
    pub segment_maps: Ptr<u64>,
    /// For each tile, its map, until `ChainTiles` puts the state at its start there. Then the final state.
    pub tiles: Ptr<u64>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MapTiles {
    pub run: Run,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ChainTiles {
    pub tiles: Ptr<u64>,
    pub length: u32,
    pub first_state: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MarkDoomed {
    pub run: Run,
    pub doomed: Ptr<u64>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct CountTiles {
    pub run: Run,
    /// For each segment, the four counts of those before it in its tile, in 16 bits each.
    pub segment_counts: Ptr<u64>,
    pub tile_counts: Ptr<Counts>,
    /// Set if any field has text after its closing quote.
    pub stray: Ptr<u32>,
}

/// Running totals at a record's line end.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct RecordEnd {
    pub at: u32,
    pub fields: u32,
    pub lines: u32,
}

/// Where fields and records end.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Ends {
    /// Offsets in the fields' values, with `FIELD_QUOTED`.
    pub fields: Ptr<u32>,
    pub records: Ptr<RecordEnd>,
    pub marks: Ptr<u32>,
    /// Later records are left for the next chunk.
    pub record_count: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct EmitIndex {
    pub run: Run,
    pub segment_counts: Ptr<u64>,
    pub tile_counts: Ptr<Counts>,
    /// The fields' values, end to end; null if they are not wanted.
    pub values: Ptr<u8>,
    pub ends: Ends,
}

/// The record table.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Records {
    /// One more than are in use: the last only says where the next chunk starts.
    pub all: Ptr<Record>,
    /// How many are in use: those before the first that is too long.
    pub usable: Ptr<u32>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeasureRecords {
    pub chunk: Chunk,
    pub ends: Ends,
    pub shape: Shape,
    pub records: Records,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct CountVerdicts {
    pub records: Records,
    pub list_all: bool,
    pub tile_counts: Ptr<Counts>,
}

/// A good record.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub first_field: u32,
    pub columns: u32,
    pub record: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct SelectRecords {
    pub counted: CountVerdicts,
    pub rows: Ptr<Row>,
    pub listed: Ptr<Record>,
}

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
pub struct Rulebook {
    pub columns: Ptr<ColumnRule>,
    pub spellings: Ptr<Spellings>,
    pub words: Ptr<Span>,
    pub word_bytes: Ptr<u8>,
    /// The leading 128 bits of each power of ten.
    pub powers: Ptr<Wide>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Convert {
    pub rules: Rulebook,
    pub field_ends: Ptr<u32>,
    pub rows: Ptr<Row>,
    pub records: Ptr<Record>,
    /// Where the input's name is in the table's text.
    pub name: Span,
    pub table: Table,
    pub tallies: Ptr<Tally>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct JudgeRows {
    pub table: Table,
    pub rules: Ptr<ColumnRule>,
    pub rows: Ptr<Row>,
    pub records: Ptr<Record>,
}

/// Where a table's strings go when they are packed row by row.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct TextLayout {
    /// For each cell of a text column, the bytes before it in its row.
    pub in_row: Ptr<u32>,
    /// For each row, and one more, the bytes before it in its block of rows.
    pub in_block: Ptr<u32>,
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
    pub to: Table,
    pub storages: Ptr<Storage>,
    pub layout: TextLayout,
    pub first_row: u32,
    pub rows: u32,
    /// Bytes in use in the text of `to`.
    pub text_used: u32,
}

/// A row group.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Paged {
    pub table: Table,
    pub storages: Ptr<Storage>,
    /// In each column.
    pub pages: u32,
}

/// A hash table for each column, from a value to the first row that has it.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Dictionaries {
    /// Null where no dictionaries, or bounds, are wanted.
    pub slots: Ptr<u32>,
    /// For each column; a power of two.
    pub slot_count: u32,
    pub limit: u32,
    /// For each column, its distinct values; anything over the limit for one that was given up.
    pub sizes: Ptr<u32>,
    /// For each cell, its slot, until `SummarizePages` puts the value's first row there.
    pub leaders: Ptr<u32>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InsertValues {
    pub group: Paged,
    pub dictionaries: Dictionaries,
    pub first_row: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct SummarizePages {
    pub group: Paged,
    pub dictionaries: Dictionaries,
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
    /// Those that are not null.
    pub values: u32,
}

/// A row group, its plan and its output.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Planned {
    pub group: Paged,
    pub plans: Ptr<PagePlan>,
    /// For each cell, its number if it leads a dictionary entry, or where `CopyText` puts its bytes.
    pub places: Ptr<u32>,
    pub out: Ptr<u8>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WritePlain {
    pub planned: Planned,
    pub leaders: Ptr<u32>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WriteRuns {
    pub planned: Planned,
    pub leaders: Ptr<u32>,
    /// For each page, the lengths of its levels and of its values.
    pub lengths: Ptr<u32>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WriteArrow {
    pub planned: Planned,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct CopyText {
    pub planned: Planned,
    pub text_columns: Ptr<u32>,
    pub text_column_count: u32,
}

/// At most `PIECE_BYTES` of one section of a page.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub section: u32,
    /// Bytes of the section before it.
    pub skipped: u32,
    pub from: u32,
    pub to: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Compress {
    pub from: Ptr<u8>,
    pub to: Ptr<u8>,
    pub pieces: Ptr<Piece>,
    pub section_lengths: Ptr<u32>,
    pub compressed_lengths: Ptr<u32>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub from: u32,
    pub to: u32,
    pub length: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Gather {
    pub from: Ptr<u8>,
    pub to: Ptr<u8>,
    pub moves: Ptr<Move>,
}
