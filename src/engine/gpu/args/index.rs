//! The arguments of the kernels in `cuda/index/`.

use super::*;
use crate::abi::*;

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
pub struct AutomatonRun {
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
    pub run: AutomatonRun,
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
    pub run: AutomatonRun,
    pub doomed: Ptr<u64>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct CountTiles {
    pub run: AutomatonRun,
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
pub struct EndOffsets {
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
    pub run: AutomatonRun,
    pub segment_counts: Ptr<u64>,
    pub tile_counts: Ptr<Counts>,
    /// The fields' values, end to end; null if they are not wanted.
    pub values: Ptr<u8>,
    pub ends: EndOffsets,
}

/// The record table.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Records {
    /// One more than are in use: the last only says where the next chunk starts.
    pub all: Ptr<Record>,
    pub firsts: Ptr<FirstRecords>,
}

/// The index of the first record of each special kind, or the record count where there is none.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct FirstRecords {
    /// Only the records before it are in use.
    pub too_long: u32,
    pub of_kind: [u32; FIRST_KINDS],
    /// The number of rows that span lines.
    pub spanning_records: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeasureRecords {
    pub chunk: Chunk,
    pub automaton: Ptr<Automaton>,
    pub ends: EndOffsets,
    pub shape: RecordShape,
    pub header: Ptr<u8>,
    pub header_length: u32,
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
    /// Its position in the record table, and its record's ordinal.
    pub record: u32,
    pub ordinal: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct SelectRecords {
    pub counted: CountVerdicts,
    pub rows: Ptr<Row>,
    pub listed: Ptr<Record>,
}
