//! Programs that compute and filter rows, sort keys, and what a profile gathers.

use super::values::{Status, Wide};
use bytemuck::{Pod, Zeroable};

/// What a register holds for one row.
///
/// Integers, decimals, bools, dates and times are exact, in 128 bits. A float is a float64 in the low half.
/// A string is a `Span` there; the high half is 0 for a literal, and otherwise the engine's name for its buffer.
/// `Mismatch` means an overflow or another error, and the low half is then the instruction where it happened.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub bits: Wide,
    pub status: Status,
}

/// The only NaN that a register holds.
pub const QUIET_NAN: u64 = 0x7ff8_0000_0000_0000;
/// No float this large has a fraction.
pub const WHOLE_FLOATS: f64 = 4503599627370496.0;

/// In an operand: it counts constants, not registers.
pub const OPERAND_CONSTANT: u32 = 0x8000_0000;

/// Orderings that a comparison accepts.
pub const ORDER_LESS: u32 = 1;
pub const ORDER_EQUAL: u32 = 2;
pub const ORDER_GREATER: u32 = 4;

pub const TRIM_START: u32 = 1;
pub const TRIM_END: u32 = 2;

/// The sets of lines that a program can ask about: those that repeat a unique key, and the duplicates that are dropped.
pub const LINE_SETS: usize = 2;
pub const LINES_REPEATED: u32 = 0;
pub const LINES_DROPPED: u32 = 1;

/// Floats are written without an exponent from 1e-4 up to 1e16.
pub const LEAST_PLAIN_EXPONENT: i32 = -4;
pub const GREATEST_PLAIN_EXPONENT: i32 = 15;

/// Operations on the operands a, b and c. Those before `And` give an operand's overflow or null if it has one.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Add,
    Subtract,
    Multiply,
    Remainder,
    /// a times b, or the end of the range that it passes.
    Rescale,
    /// a over b, which is positive.
    DivideDown,
    DivideToNearest,
    /// a, which overflows unless it is from b to c.
    Fit,
    /// a over b, which is positive, as the nearest float.
    ToFloat,
    FloatAdd,
    FloatSubtract,
    FloatMultiply,
    FloatDivide,
    FloatRemainder,
    FloatAbs,
    /// a, to the nearest multiple of c over b.
    Round,
    Floor,
    Ceil,
    Sqrt,
    Exp,
    Ln,
    Pow,
    Sin,
    Cos,
    Asin,
    Atan2,
    /// Whether a is to b as the detail accepts.
    Compare,
    CompareFloats,
    CompareTexts,
    /// Whether a is among the c constants from number b on, which are in order. The detail is 1 for strings.
    Among,
    /// How many of the c constants from number b on, which are in order, are at most a.
    Rank,
    /// The detail is the escape character, or past any byte.
    Like,
    Length,
    /// Of a count of days.
    Year,
    Month,
    Day,
    /// From 0 up to 1, by the key a and the record's number.
    Random,
    /// The first day of the period of b months that holds day a.
    MonthStart,
    /// From here up to `And`, operations read or make text. This one is c characters of a, from number b on.
    Substring,
    Left,
    Right,
    /// a, without any of the characters of b at the ends that the detail names.
    Trim,
    /// Part c of a, which b separates.
    SplitPart,
    StartsWith,
    EndsWith,
    Contains,
    /// The detail is a regular expression's position in the tables.
    Matches,
    /// The part of a that a group matches. The detail is its position in the tables.
    Extract,
    /// Seconds east of UTC, at a seconds since 1970, in the zone of the rule that the detail names.
    OffsetAtInstant,
    /// The same, at a local time.
    OffsetAtLocal,
    /// a, as the rule that the detail names reads it.
    Parse,
    /// A float's shortest digits as a decimal with b places. The detail is the float's width.
    ToExact,
    /// The float32 that is a, or has its shortest digits.
    Narrow,
    /// From here up to `And`, operations make a new string. This one formats a value of the detail's rule.
    /// A timestamp with a zone is b seconds east of UTC.
    Format,
    /// By the c pairs of characters at position b in the tables. The detail is the first ASCII letter that changes.
    ChangeCase,
    Concat,
    /// a, with c for each b.
    Replace,
    And,
    Or,
    IsNull,
    /// b if a is true, else c.
    Choose,
    Coalesce,
    /// a, which was made from b, or null if it is an error and b is none.
    Try,
    /// Reads the column that the detail names.
    Load,
    /// The record's line in the pass.
    Line,
    /// Whether that line is in the set that the detail names.
    IsMarked,
    /// Writes a to the derived column that the detail names.
    Store,
    /// Drops the row unless a is true.
    Require,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub op: Op,
    pub detail: u32,
    /// Those that it does not need are a constant that is not null.
    pub operands: [u32; 3],
    /// A register that none of its operands is in.
    pub to: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct SortKey {
    pub column: u32,
    pub descending: bool,
}

/// The lines of a record, and of the next that has the same key.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Repeat {
    pub earlier: u64,
    pub later: u64,
}

/// A column's distinct values are estimated from 2 to this power of registers.
pub const REGISTER_BITS: u32 = 16;
/// The most distinct values that are counted exactly, in a table with four times as many slots.
pub const FEW_VALUES: usize = 1024;
pub const FEW_SLOTS: usize = 4096;

/// The constants of SplitMix64, by which values and rows are hashed.
pub const MIX_STEP: u64 = 0x9e37_79b9_7f4a_7c15;
pub const MIX_FIRST: u64 = 0xbf58_476d_1ce4_e5b9;
pub const MIX_SECOND: u64 = 0x94d0_49bb_1331_11eb;

/// The measures of one page's values: a string's characters, or any other value itself.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Moments {
    /// For floats, as keys that compare as they do.
    pub min: Wide,
    pub max: Wide,
    /// Sums of exact measures' high halves, and of their low ones.
    pub high_sum: Wide,
    pub low_sum: Wide,
    /// The sum of floats, or of exact measures' distances from their least.
    pub sum: f64,
    /// The sum of squared distances from the mean.
    pub squares: f64,
    /// The number of values that are in the sample.
    pub sampled: u64,
}

/// A measure in a column's sample.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Sampled {
    /// The halves of a signed key that compares as the measure does. A decimal is held as a float.
    pub low: u32,
    pub high: u32,
    /// One row in `2^level` has at least this level.
    pub level: u32,
}
