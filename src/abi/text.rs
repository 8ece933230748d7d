//! The grammar as a table, and the records that it finds, and the symbols of inflated text.

use bytemuck::{Pod, Zeroable};

/// Room for states, and for classes, in a table.
pub const STATES: usize = 16;
/// Bytes after a position that can affect its class.
pub const LOOKAHEAD: usize = 4;

/// What a byte means to the grammar.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Other,
    /// The first byte of a whole delimiter.
    Delimiter,
    Quote,
    Space,
    /// An escape character before something that needs escaping.
    Escape,
    Comment,
    Cr,
    Lf,
    /// A CR after which an open quoted field would never close properly.
    DoomedCr,
    /// An LF after which an open quoted field would never close properly.
    DoomedLf,
    /// A NUL, or a byte of a byte order mark. It is dropped at the start of a record, and is text elsewhere.
    Padding,
    /// An equals sign, which may start a spreadsheet's `="text"`.
    Equals,
}

/// A step is the next state, in these bits, and any of the flags below.
pub const STEP_STATE: u16 = 0xf;
/// The byte belongs to the field's value.
pub const STEP_KEEP: u16 = 0x10;
pub const STEP_END_FIELD: u16 = 0x20;
pub const STEP_END_RECORD: u16 = 0x40;
/// The field that ends was quoted.
pub const STEP_QUOTED: u16 = 0x80;
/// The byte follows an escape, and stands for its entry in the automaton's `unescaped`.
pub const STEP_ESCAPED: u16 = 0x2000;

/// Marks are the step flags that apply to the whole record.
pub const MARKS: u16 = 0x1f00;
/// An empty line, or a line of spaces.
pub const MARK_BLANK: u16 = 0x100;
/// A comment.
pub const MARK_IGNORED: u16 = 0x200;
pub const MARK_TEXT_AFTER_QUOTE: u16 = 0x400;
pub const MARK_UNCLOSED_QUOTE: u16 = 0x800;
pub const MARK_INVALID_UTF8: u16 = 0x1000;

/// A state machine over bytes.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Automaton {
    /// The class of each byte, where no look-ahead changes it.
    pub classes: [Class; 256],
    /// By class, then by state.
    pub steps: [[u16; STATES]; STATES],
    pub delimiter: [u8; LOOKAHEAD],
    pub delimiter_length: u32,
    /// What each byte stands for after an escape. One that stands for another byte can be escaped.
    pub unescaped: [u8; 256],
    pub unescapes: bool,
    /// A CR that no LF follows is text.
    pub cr_needs_lf: bool,
    /// Whether a long delimiter, an escape or the line end makes classes depend on the bytes that follow.
    pub looks_ahead: bool,
}

/// What a record must look like to be a row.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecordShape {
    pub columns: u32,
    pub max_record_bytes: u32,
    /// Missing trailing fields are nulls.
    pub pad_short: bool,
    /// More fields are allowed if they are all empty.
    pub drops_empty_extras: bool,
    /// The file has empty extra fields throughout.
    pub trailing_delimiter: bool,
}

/// A record is a row, a line to skip, or has the first of these errors that applies.
pub const VERDICT_ROW: u32 = 0;
pub const VERDICT_IGNORED: u32 = 1;
pub const VERDICT_TOO_LONG: u32 = 2;
pub const VERDICT_UNCLOSED_QUOTE: u32 = 3;
pub const VERDICT_TEXT_AFTER_QUOTE: u32 = 4;
pub const VERDICT_TOO_FEW: u32 = 5;
pub const VERDICT_TOO_MANY: u32 = 6;
pub const VERDICT_INVALID_UTF8: u32 = 7;
pub const VERDICT_BAD_VALUES: u32 = 8;
/// An expression overflowed, at the instruction that now stands in `first_field`.
pub const VERDICT_OVERFLOW: u32 = 9;
/// It repeats the header. It is listed, and is not an error.
pub const VERDICT_HEADER: u32 = 10;
/// It repeats a unique key. The engines report that as an overflow, and the host tells the two apart.
pub const VERDICT_REPEAT: u32 = 11;

/// Engines report a chunk's first record of each of these kinds.
pub const FIRST_KINDS: usize = 4;
/// It starts with a NUL.
pub const FIRST_NUL: usize = 0;
/// A row whose empty extra fields are dropped.
pub const FIRST_EXTRA_FIELDS: usize = 1;
/// Where such fields would be dropped, a row of the right width whose last field is empty.
pub const FIRST_EMPTY_LAST: usize = 2;
/// A row with a line end inside it.
pub const FIRST_SPANNING: usize = 3;

/// One record. Positions count from 0 at the start of its chunk.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct Record {
    pub start: u32,
    /// In bytes, without the line end.
    pub length: u32,
    pub line: u32,
    /// The number of earlier records, not counting ignored lines.
    pub ordinal: u32,
    pub first_field: u32,
    pub columns: u32,
    pub verdict: u32,
    /// Values that do not fit their declared type.
    pub mismatches: u16,
    /// Values that break a constraint.
    pub violations: u16,
}

/// How far back a deflate match can reach.
pub const WINDOW_BYTES: usize = 32768;
/// A symbol is a byte, or this plus a position in the window before its text.
pub const MARKER: u16 = 0x8000;
