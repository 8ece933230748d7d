//! Inflating, as the host and the kernels both do it.

/// How far back a match can reach.
pub const WINDOW_BYTES: usize = 32768;
/// A symbol is a byte, or this plus a position in the window before its text.
pub const MARKER: u16 = 0x8000;
