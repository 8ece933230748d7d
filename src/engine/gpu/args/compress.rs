//! The arguments of the kernels in `cuda/compress/`.

use super::*;

/// The size of the pieces that are compressed independently.
pub const PIECE_BYTES: usize = 32768;
/// A shorter match costs zstd more than its bytes do as literals.
pub const ZSTD_MIN_MATCH: usize = 6;
/// The output space for each section of a zstd block exceeds its piece's length by this number of bytes.
pub const ZSTD_SPARE_BYTES: usize = 768;
/// Sections of zstd blocks for one block of threads, which has a warp for each.
pub const SECTIONS_PER_BLOCK: usize = 8;

/// At most `PIECE_BYTES` of one section of a page, or of one Arrow buffer.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub section: u32,
    /// Bytes of the section before it.
    pub skipped: u32,
    pub from: u32,
    /// The piece's offset in each output buffer.
    pub to: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct CompressInput {
    pub bytes: Ptr<u8>,
    pub pieces: Ptr<Piece>,
    pub section_lengths: Ptr<u32>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WriteSnappy {
    pub input: CompressInput,
    pub to: Ptr<u8>,
    pub compressed_lengths: Ptr<u32>,
}

/// A match, and all the literals of its piece that come before it.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Sequence {
    pub literals_before: u16,
    pub offset: u16,
    pub length: u16,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ParsedCounts {
    pub literals: u32,
    pub sequences: u32,
}

/// The pieces, as literals and sequences.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ParsedPieces {
    pub literals: Ptr<u8>,
    /// A piece's first is at its `to`, divided by `ZSTD_MIN_MATCH`.
    pub sequences: Ptr<Sequence>,
    pub counts: Ptr<ParsedCounts>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FindSequences {
    pub input: CompressInput,
    pub parsed: ParsedPieces,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WriteZstd {
    pub input: CompressInput,
    pub parsed: ParsedPieces,
    pub piece_count: u32,
    /// The literals' sections, and from `second_half` on, the sequences'.
    pub to: Ptr<u8>,
    pub second_half: u32,
    /// Two for each piece. Where they come to its own length or more, the sections may be unfinished.
    pub section_bytes: Ptr<u32>,
}
