//! Fields to values on the host. `cuda/columns/` does the same on the device, from the same rules.

mod cell;
mod clock;
mod digits;
mod extended_datetime;
mod extended_number;
mod fast_path;
mod groups;
mod names;
mod nulls;
mod number;
mod padded;
mod pattern;
mod regex;
mod rounding;
mod rules;
mod standard;
mod standard_number;
mod temporal;

pub use cell::{
    CellReader, ConstraintViolation, NULL_WORDS, characters, formula_text, is_null_word, order_key, parse_bool,
    parse_declared_bool, starts_character, trimmed,
};
pub use clock::ClockChange;
pub use extended_number::{affix_of, reads_if_declared};
pub use fast_path::FastPath;
pub use groups::{find_group, group_table};
pub use number::Number;
pub use padded::Padded;
pub use pattern::{CENTURY_START, CENTURY_STARTS, Patterns};
pub use regex::{Regex, RegexUse, matches};
pub use rules::Rules;
pub use temporal::{DAY_SECONDS, DateTime};
