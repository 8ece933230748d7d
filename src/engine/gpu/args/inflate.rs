//! The arguments of the kernels in `cuda/inflate/`.

use super::*;
use crate::abi::Span;

/// Compressed bytes for one block of `FindBlocks`.
pub const SEARCH_BYTES: usize = 32768;
/// A span that is longer than this is left to the host.
pub const MAX_SPAN_BYTES: usize = 1 << 20;
/// Spans for one block, which has a warp for each.
pub const SPANS_PER_BLOCK: usize = 8;
/// Symbols that a block takes at a time.
pub const TILE_SYMBOLS: usize = 2048;
/// Symbols whose matches one block copies, without knowing the window before them.
pub const STRETCH_SYMBOLS: usize = 131072;
/// The most text for one block of `SumText`.
pub const SUM_BYTES: usize = 65536;

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct DeflateInput {
    pub bytes: Ptr<u8>,
    pub length: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FindBlocks {
    pub input: DeflateInput,
    /// The number of leading bytes to search.
    pub searched: u32,
    /// The number of starts found, which may exceed `room`.
    pub count: Ptr<u32>,
    pub room: u32,
    /// Bit positions, in any order.
    pub starts: Ptr<u32>,
}

/// A deflate block, and the stored and fixed blocks that follow it in its member.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct BlockSpan {
    /// In bits. They are equal if the first block cannot be decoded.
    pub start: u32,
    pub end: u32,
    pub text_bytes: u32,
    /// How far before its text a match reaches.
    pub reach: u32,
    pub ends_member: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeasureSpans {
    pub input: DeflateInput,
    /// Bit positions, in ascending order.
    pub starts: Ptr<u32>,
    pub count: u32,
    pub max_text_bytes: u32,
    pub spans: Ptr<BlockSpan>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct PlacedSpan {
    pub span: BlockSpan,
    pub text_start: u32,
}

/// A window, and then a symbol for each byte of text, in whole tiles.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Symbols {
    pub all: Ptr<u16>,
    pub text_bytes: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WriteTokens {
    pub input: DeflateInput,
    pub spans: Ptr<PlacedSpan>,
    pub count: u32,
    pub symbols: Symbols,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct CopyMatches {
    pub symbols: Symbols,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct JoinWindows {
    pub symbols: Symbols,
    /// Every window from this one on, at twice the step, is joined to the one a step before it.
    pub first: u32,
    pub step: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WriteText {
    pub symbols: Symbols,
    pub text: Ptr<u8>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct SumText {
    pub text: Ptr<u8>,
    pub parts: Ptr<Span>,
    pub crcs: Ptr<u32>,
}
