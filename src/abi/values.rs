//! How to read a column's values, and what was seen in them.

use bytemuck::{Pod, Zeroable};

/// A run of items in some other buffer.
#[repr(C, align(8))]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct Span {
    pub start: u32,
    pub length: u32,
}

/// What a cell holds.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Zeroable)]
pub enum Kind {
    /// On the device, a `Span` of bytes.
    Text = 0,
    Bool,
    Signed,
    Unsigned,
    Float,
    Decimal,
    Date,
    Time,
    Timestamp,
}

/// The result of converting a field.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Null,
    Valid,
    Mismatch,
    Violation,
}

/// How numbers are written.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Zeroable)]
pub struct NumberStyle {
    /// The decimal mark; 0 for a style that is not in use.
    pub mark: u8,
    /// What separates thousands. Spaces, no-break ones too, always may.
    pub group: u8,
}

/// The number of digits that are always exact in a float64, and far from any type's limit.
pub const SAFE_DIGITS: u32 = 15;
/// The most digits in a decimal.
pub const DECIMAL_DIGITS: u32 = 38;

/// The number of styles that inference tries: with a decimal point, then with a decimal comma.
pub const STYLES: usize = 2;
pub const MAX_PATTERNS: usize = 32;
pub const PATTERN_OPS: usize = 48;

/// Operations of a pattern. Any byte from the space up stands for itself.
pub const OP_END: u8 = 0;
pub const OP_YEAR: u8 = 1;
pub const OP_SHORT_YEAR: u8 = 2;
pub const OP_MONTH: u8 = 3;
pub const OP_MONTH_NAME: u8 = 4;
pub const OP_DAY: u8 = 5;
pub const OP_HOUR: u8 = 6;
pub const OP_MINUTE: u8 = 7;
pub const OP_SECOND: u8 = 8;
pub const OP_FRACTION: u8 = 9;
/// A point and a fraction, or nothing.
pub const OP_ANY_FRACTION: u8 = 10;
pub const OP_MERIDIEM: u8 = 11;
pub const OP_ZONE: u8 = 12;
/// `H:MM[:SS[.f]]`, with AM or PM or without.
pub const OP_CLOCK: u8 = 13;
/// `T`, a space or a comma and a space, then a clock and perhaps a zone; or nothing.
pub const OP_ANY_TIME: u8 = 14;
pub const OP_WEEKDAY: u8 = 15;
/// Seconds since 1970.
pub const OP_EPOCH: u8 = 16;
/// Each of these may be absent. The last is three letters, perhaps a comma, and a space.
pub const OP_ANY_POINT: u8 = 17;
pub const OP_ANY_SPACE: u8 = 18;
pub const OP_ANY_WEEKDAY: u8 = 19;
/// Of one digit or two.
pub const OP_SHORT_MINUTE: u8 = 20;
pub const OP_SHORT_SECOND: u8 = 21;

/// The years 1 to 9999, in seconds since 1970.
pub const FIRST_SECOND: i64 = -62_135_596_800;
pub const LAST_SECOND: i64 = 253_402_300_799;
/// The starts of the years 1800, 2201 and 9999.
pub const START_OF_1800: i64 = -5_364_662_400;
pub const START_OF_2201: i64 = 7_289_654_400;
pub const START_OF_9999: i64 = 253_370_764_800;

/// The calendar repeats, weekdays and all, after these 400 years of seconds.
pub const CALENDAR_CYCLE: i64 = 12_622_780_800;
/// The start of 2500. A zone's last cycle before it follows fixed rules, and so stands for all later ones.
pub const TRANSITIONS_END: i64 = 16_725_225_600;

/// A change of a zone's offset.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transition {
    /// The first local time that it skips or repeats, in seconds since 1970.
    pub start: i64,
    /// Seconds east of UTC.
    pub before: i32,
    pub after: i32,
}

/// One format of a date, a time or both.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub ops: [u8; PATTERN_OPS],
    /// The other patterns that can match a value that this one matches.
    pub rivals: u32,
    /// The first of the hundred years that two digits can stand for.
    pub century_start: u16,
    /// The user's pattern that is tried if this one fails, or 0.
    pub next: u8,
}

pub const NAME_BYTES: usize = 10;
pub const MONTH_NAMES: usize = 120;
/// The names that every run knows, and room for those of its own zone.
pub const ZONE_NAMES: usize = 44;

/// A word in lower-case UTF-8, and the number that it means.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub letters: [u8; NAME_BYTES],
    pub length: u8,
    pub value: i8,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Names {
    /// January is 1.
    pub months: [Name; MONTH_NAMES],
    /// In quarters of an hour east of UTC.
    pub zones: [Name; ZONE_NAMES],
}

/// In place of a field's index: the input lacks the column.
pub const SOURCE_ABSENT: u32 = 0xffff_ffff;
/// From here up, in place of a field's index: the value is one of the input's labels, such as its name.
pub const SOURCE_LABELS: u32 = 0x8000_0000;

/// The type is the user's, so a value that does not fit is an error and nothing is inferred.
pub const RULE_DECLARED: u32 = 1;
/// Only the unquoted empty field and the user's own words are null.
pub const RULE_VERBATIM: u32 = 2;
pub const RULE_ZONED: u32 = 4;
pub const RULE_NANOS: u32 = 8;
/// A null is a violation.
pub const RULE_NOT_NULL: u32 = 16;
/// There are limits on values or lengths, or a list of allowed values.
pub const RULE_LIMITED: u32 = 32;
/// Values are written as the Table Schema standard says, and only listed words are null. The flags below go with it.
pub const RULE_STANDARD: u32 = 64;
/// The empty field is not among the listed words.
pub const RULE_EMPTY_IS_VALUE: u32 = 128;
/// A number has no fraction and no exponent.
pub const RULE_INTEGER: u32 = 256;
/// Text around a number is dropped.
pub const RULE_STRIPS_TEXT: u32 = 512;
/// A number that a float64 would damage is a mismatch.
pub const RULE_UNROUNDED: u32 = 1024;
/// A time of day is `hh:mm:ss`.
pub const RULE_ISO_CLOCK: u32 = 2048;
/// `="0041"` is read as `"0041"` would be.
pub const RULE_FORMULAS: u32 = 4096;
pub const RULE_MILLIS: u32 = 8192;
/// Digits that are too fine for a timestamp's unit are cut.
pub const RULE_CUTS: u32 = 16384;
/// A time with no zone was taken in the rule's zone.
pub const RULE_LOCAL_ZONE: u32 = 32768;
/// Which instant is meant by a local time that was skipped, or repeated. With neither of a pair, it is a mismatch.
pub const RULE_SKIPPED_EARLIER: u32 = 1 << 16;
pub const RULE_SKIPPED_LATER: u32 = 1 << 17;
pub const RULE_REPEATED_EARLIER: u32 = 1 << 18;
pub const RULE_REPEATED_LATER: u32 = 1 << 19;
/// A declared rule that only counts the values that it reads. It makes every cell null, and refuses none.
pub const RULE_TRIAL: u32 = 1 << 20;
pub const RULE_ADJUSTS_TIME: u32 = RULE_MILLIS | RULE_CUTS | RULE_LOCAL_ZONE;
/// A column with any of these has a kernel of its own, so that it costs the others no registers.
pub const RULE_RARE: u32 = RULE_STANDARD | RULE_ADJUSTS_TIME | RULE_TRIAL;
/// With either flag, an empty field cannot be taken for null without reading it.
pub const RULE_REQUIRED: u32 = RULE_NOT_NULL | RULE_EMPTY_IS_VALUE;

/// A regular expression's table has the class of each byte, that of the text's end, the first state, and then a row for each
/// state. A state is the position of its row, or one of the two that settle the matter.
pub const REGEX_END_CLASS: usize = 256;
pub const REGEX_START: usize = 257;
pub const REGEX_FAILED: u32 = 0;
pub const REGEX_MATCHED: u32 = 1;

/// The table that finds a group's bounds starts in the same way, but its rows hold the positions of moves. A move has
/// the next state, then the step that makes a match or `NO_STEP`, then a count and that many steps, one for each thread.
pub const MAX_THREADS: usize = 64;
/// A step is the thread that it goes on from, in these bits, and a flag for each bound that is at the current byte.
pub const STEP_THREAD: u32 = 0xff;
pub const STEP_OPENS: u32 = 0x100;
pub const STEP_CLOSES: u32 = 0x200;
pub const NO_STEP: u32 = 0xffff_ffff;
pub const NO_REGEX: u32 = 0xffff_ffff;

/// A 128-bit integer.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct Wide {
    pub low: u64,
    pub high: u64,
}

/// How to read one column.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Zeroable)]
pub struct ColumnRule {
    /// The index of its field in a record.
    pub source: u32,
    pub flags: u32,
    pub kind: Kind,
    /// Bytes in a cell.
    pub width: u8,
    pub precision: u8,
    pub scale: u8,
    pub style: NumberStyle,
    /// The pattern that converts its values.
    pub pattern: u8,
    pub affix_length: u8,
    /// A currency or percent sign that may stand beside a number.
    pub affix: [u8; 4],
    /// The patterns that inference tries, or that a standard column falls back on.
    pub candidates: u32,
    /// The `NUMBER_` and `TRAIT_` traits that make a declared value a mismatch, although its type could hold it.
    /// With any, so do the formats that inference does not read.
    pub refused: u32,
    /// The `n` of `varchar(n)`.
    pub capacity: u32,
    pub min_length: u32,
    pub max_length: u32,
    /// The position in the tables of a regular expression that its fields must match, or `NO_REGEX`.
    pub regex: u32,
    /// The words that it may hold, as cells' bytes; none for no such limit.
    pub allowed: Span,
    /// The words that mean null in this column alone, and the numbers that do, in the standard style.
    pub nulls: Span,
    pub null_numbers: Span,
    /// Under `RULE_STANDARD`, the whole fields that mean null, true and false.
    pub missing: Span,
    pub true_words: Span,
    pub false_words: Span,
    /// Under `RULE_STANDARD`, what groups digits, as a span of the words' bytes.
    pub group_char: Span,
    /// Under `RULE_LOCAL_ZONE`, the zone's transitions.
    pub zone: Span,
    /// Bounds on a value's order key.
    pub minimum: Wide,
    pub maximum: Wide,
}

/// The parsing options that all the columns of an input share.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ParseOptions {
    pub styles: [NumberStyle; STYLES],
    pub patterns: [Pattern; MAX_PATTERNS],
    /// The user's own patterns, which may match what is also a number.
    pub custom_patterns: u32,
    /// The words that mean null in every column, and the numbers that do, in the standard style.
    pub null_words: Span,
    pub null_numbers: Span,
    pub names: Names,
    /// The user named the thousands separator, so inference reads `1,23,456` too.
    pub has_thousands_flag: bool,
    /// Commas part the fields, so a null word such as `9.999` has a decimal point.
    pub is_comma_delimited: bool,
    /// Spaces at the end of an unquoted field are dropped.
    pub trim: bool,
}

/// Families of types, for each of which matching values are counted.
pub const FAMILIES: usize = 4;
pub const FAMILY_BOOL: usize = 0;
pub const FAMILY_NUMBER: usize = 1;
pub const FAMILY_TIME: usize = 2;
pub const FAMILY_DATE: usize = 3;
/// The pattern that reads a time of day.
pub const CLOCK_PATTERN: u32 = 0;
/// The one that reads `2024-01-31`.
pub const ISO_PATTERN: u8 = 1;
/// The one that reads `2024.01.31`.
pub const DOTTED_PATTERN: u32 = 3;
/// Those that read `01/02/2024` and `01-02-2024`, with the day or the month first.
pub const DAY_MONTH_PATTERNS: u32 = 0b1111 << 5;

/// Traits of a number, as one style reads it.
pub const NUMBER_MISMATCH: u32 = 1;
pub const NUMBER_FRACTION: u32 = 1 << 1;
/// It has an exponent, or is NaN or infinite.
pub const NUMBER_SCIENTIFIC: u32 = 1 << 2;
/// It has a leading zero, or looks like a phone number.
pub const NUMBER_CODE: u32 = 1 << 3;
pub const NUMBER_PAST_INT64: u32 = 1 << 4;
/// It does not come back from a float64 at its own number of digits.
pub const NUMBER_ROUNDED: u32 = 1 << 5;
pub const NUMBER_GROUPED: u32 = 1 << 6;
/// Its digits are grouped by ordinary spaces, as in many codes.
pub const NUMBER_SPACED: u32 = 1 << 7;
/// It is NaN or infinite.
pub const NUMBER_SPECIAL: u32 = 1 << 8;
/// It is an integer past 2^53.
pub const NUMBER_LONG_INTEGER: u32 = 1 << 9;
/// It has an exponent, and no point or sign, like the code `1E2`.
pub const NUMBER_BARE_EXPONENT: u32 = 1 << 10;
/// It has digits; and it has them with no plus before them.
pub const NUMBER_DIGITS: u32 = 1 << 11;
pub const NUMBER_NO_PLUS: u32 = 1 << 12;
/// It has no digits, and is neither `NaN` nor `nan`.
pub const NUMBER_WORD: u32 = 1 << 13;
/// Shifted left by its number of decimal places, if `VERSION_PLACES` has that bit; and the same if the last is a zero.
pub const NUMBER_PLACES: u32 = 1 << 16;
pub const NUMBER_LAST_ZERO: u32 = 1 << 20;
pub const VERSION_PLACES: u32 = 0b1110;

/// Traits that no style has a part in. A number, other than zero, that has no decimal mark and no groups.
pub const TRAIT_BARE: u32 = 1 << 12;
/// A number that has the value of a null word, and is not counted.
pub const TRAIT_NULL_NUMBER: u32 = 1 << 13;
/// A declared number that has a decimal mark or groups; and one that has groups or three places, as `1.250` has.
pub const TRAIT_MARKED: u32 = 1 << 14;
pub const TRAIT_THREE_DIGITS: u32 = 1 << 15;
/// A date whose first number has a leading zero, or has one digit. For its second number, these are shifted left by 1.
pub const TRAIT_PADDED: u32 = 1 << 16;
pub const TRAIT_UNPADDED: u32 = 1 << 18;
pub const TRAIT_PADDINGS: u32 = 15 << 16;
/// A date that is more likely a code: `2023.1.2`, or one not in ISO form whose year is far from ours.
pub const TRAIT_UNLIKELY_DATE: u32 = 1 << 23;
pub const TRAIT_CLOCK: u32 = 1 << 24;
pub const TRAIT_ZONED: u32 = 1 << 25;
/// A time of day with no zone.
pub const TRAIT_LOCAL: u32 = 1 << 26;
pub const TRAIT_NANOS: u32 = 1 << 27;
/// Too early or late to count in nanoseconds.
pub const TRAIT_PAST_NANOS: u32 = 1 << 28;
/// A field that is not empty, even if it means null.
pub const TRAIT_PRESENT: u32 = 1 << 29;
/// A value that the column's rule could not convert, or that broke a constraint.
pub const TRAIT_REFUSED: u32 = 1 << 30;
/// A field such as `="0041"`, in a column that reads the text inside it.
pub const TRAIT_FORMULA: u32 = 0x8000_0000;

pub const NO_MISMATCH: u64 = 0xffff_ffff_ffff_ffff;

/// The evidence from one chunk about one column.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Tally {
    /// The union of the values' `TRAIT_` traits, and by style that of their `NUMBER_` traits.
    pub traits: u32,
    pub numbers: [u32; STYLES],
    /// The patterns that some value does not match.
    pub pattern_mismatches: u32,
    /// The most digits before and after the decimal mark, by style.
    pub whole_digits: [u32; STYLES],
    pub fraction_digits: [u32; STYLES],
    /// Values that are not null in a typed column.
    pub values: u32,
    pub fits: [u32; FAMILIES],
    /// Timestamps that lost digits under `RULE_CUTS`.
    pub cut: u32,
    /// Under `RULE_TRIAL`, the values that were read, and those of them that another format could read differently.
    pub votes: u32,
    pub ambiguous: u32,
    /// By family, the first record whose value does not fit: its start in the high half, its line in the low.
    pub first_mismatch: [u64; FAMILIES],
}
