//! Fast paths for the commonest formats, which are read a word at a time and not tested against every type.
//!
//! A fast path accepts a value only if it can produce the same cell and tally as `CellReader::read`.
//! `cuda/columns/fast_path.cuh` mirrors this file.

use super::digits::{Digits, digit_pairs, non_digits, repeated};
use super::number::{EXACT_POWERS, place_traits};
use super::temporal::{DAY_SECONDS, days_since_1970};
use super::{Padded, Patterns, Rules, parse_bool};
use crate::abi::*;

/// The day on which each month starts, for years well inside the reach of nanoseconds.
const FIRST_YEAR: usize = 1800;
static MONTH_STARTS: [i32; 400 * 12 + 1] = {
    let mut starts = [0; 400 * 12 + 1];
    let mut month = 0;
    while month < starts.len() {
        starts[month] = days_since_1970((FIRST_YEAR + month / 12) as u32, month as u32 % 12 + 1, 1).unwrap() as i32;
        month += 1;
    }
    starts
};

/// The flags that change nothing for the values that a fast path takes.
const HARMLESS_FLAGS: u32 = RULE_DECLARED
    | RULE_VERBATIM
    | RULE_REQUIRED
    | RULE_STANDARD
    | RULE_INTEGER
    | RULE_STRIPS_TEXT
    | RULE_UNROUNDED
    | RULE_FORMULAS
    | RULE_CUTS;

/// A column's fast path, with the evidence from the values that it has read.
#[derive(Clone, Copy, Default)]
pub struct FastPath {
    /// Which one applies, if any.
    pub kind: Option<Kind>,
    is_declared: bool,
    mark: u8,
    values: u32,
    first_place: u64,
    /// The counts of digits that have been seen, a bit for each: in numbers with no fraction, in the whole parts
    /// of those that have one, and in their fractions. A lone 0 counts as none.
    bare_digits: u32,
    whole_digits: u32,
    fraction_digits: u32,
    /// The same for the whole parts of numbers that have three places, and for fractions that end in zero.
    before_three_digits: u32,
    zero_ended_digits: u32,
}

/// The counts of digits that can stand before a group of thousands.
const LEADING_DIGITS: u32 = 0b1110;

#[inline(always)]
fn days(text: &[u8]) -> Option<i64> {
    let start = digit_pairs(text, b"0000-00-")?;
    let end = digit_pairs(&text[2..], b"00-00-00")?;
    let year = usize::from(start[0]) * 100 + usize::from(end[0]);
    let month = usize::from(end[3]);
    let day = i32::from(end[6]);
    let [this, next] = *MONTH_STARTS.get((year * 12 + month).wrapping_sub(FIRST_YEAR * 12 + 1)..)?.first_chunk()?;
    ((1..=12).contains(&month) && day > 0 && day <= next - this).then_some((this + day - 1).into())
}

#[inline(always)]
fn microseconds(text: &[u8]) -> Option<i64> {
    let [hour, _, _, minute, _, _, second, _] = digit_pairs(&text[11..], b"00:00:00")?.map(i64::from);
    let seconds = days(text)? * DAY_SECONDS + hour * 3600 + minute * 60 + second;
    (matches!(text[10], b' ' | b'T') && hour < 24 && minute < 60 && second < 60).then_some(seconds * 1_000_000)
}

/// Whether a standard column reads all that the fast path would take, and takes none of it for null.
fn suits_standard(rules: &Rules, rule: &ColumnRule) -> bool {
    let mut missing = rules.words_in(rule.missing);
    match rule.kind {
        Kind::Text => missing.all(|word| matches!(word, b"" | b"\\N")),
        // The fast path takes any case, and the standard only what is listed.
        Kind::Bool => false,
        Kind::Float if rule.flags & RULE_INTEGER != 0 => false,
        _ => missing.all(|word| !word.iter().any(u8::is_ascii_digit)),
    }
}

impl FastPath {
    pub fn new(rules: &Rules, rule: &ColumnRule) -> Self {
        let spellings = &rules.spellings;
        let is_declared = rule.flags & RULE_DECLARED != 0;
        let is_ordinary = rule.flags & !HARMLESS_FLAGS == 0
            && spellings.null_words.length == 0
            && rule.nulls.length == 0
            && rule.null_numbers.length == 0
            && (rule.flags & RULE_STANDARD == 0 || suits_standard(rules, rule))
            && (is_declared || rule.candidates == Patterns::BUILT_IN);
        let applies = match rule.kind {
            Kind::Text | Kind::Bool => true,
            Kind::Signed | Kind::Float => rule.width == 8,
            Kind::Date | Kind::Timestamp => rule.pattern == ISO_PATTERN,
            _ => false,
        };
        FastPath {
            kind: (is_ordinary && applies).then_some(rule.kind),
            is_declared,
            mark: rule.style.mark,
            ..FastPath::default()
        }
    }

    /// The cell of a field that takes the fast path, which must then be counted. `kind` is its own, as a constant.
    #[inline(always)]
    pub fn read(&mut self, kind: Kind, field: Padded) -> Option<i64> {
        match kind {
            Kind::Text if self.is_declared => (!matches!(field.bytes(), [] | b"\\N" | [b'=', ..])).then_some(0),
            Kind::Text => is_clearly_text(field.trimmed()).then_some(0),
            Kind::Bool => parse_bool(field.bytes()).map(i64::from),
            Kind::Signed | Kind::Float => self.number(field, kind == Kind::Float),
            Kind::Date if field.length == 10 => days(field.bytes()),
            Kind::Timestamp if field.length == 19 => microseconds(field.bytes()),
            _ => None,
        }
    }

    /// Counts values that it has read. `first_place` locates the first one's record.
    pub fn count(&mut self, values: usize, first_place: u64) {
        if self.values == 0 {
            self.first_place = first_place;
        }
        self.values += values as u32;
    }

    /// The tests are joined by `&` and `|`, since branches on them could not be predicted.
    #[inline(always)]
    fn number(&mut self, field: Padded, is_float: bool) -> Option<i64> {
        let window = field.followed::<18>()?;
        let is_negative = window[0] == b'-';
        let text = Digits(window[usize::from(is_negative)..].first_chunk()?);
        let length = field.length.wrapping_sub(is_negative.into());
        if (field.length > SAFE_DIGITS as usize) | !(1..=SAFE_DIGITS as usize).contains(&length) {
            return None;
        }
        let is_zero = text.0[0] == b'0';
        if !is_float {
            let (value, are_digits) = text.whole(length);
            if !are_digits | (is_zero & (length > 1)) {
                return None;
            }
            self.bare_digits |= 1 << (length - usize::from(is_zero));
            return Some(if is_negative { -(value as i64) } else { value as i64 });
        }

        let whole = text.find(self.mark, length);
        let is_bare = whole == length;
        let places = length - whole - usize::from(!is_bare);
        let (value, are_digits) = text.around(whole, whole + places);
        let is_odd_whole = (whole == 0) | (is_zero & (whole > 1));
        if !are_digits | is_odd_whole | (whole + 1 == length) {
            return None;
        }
        self.bare_digits |= u32::from(is_bare) << (whole - usize::from(is_zero));
        self.whole_digits |= 1 << (whole - usize::from(is_zero));
        self.fraction_digits |= 1 << places;
        self.before_three_digits |= u32::from(places == 3) << (whole - usize::from(is_zero));
        self.zero_ended_digits |= u32::from(text.0[length - 1] == b'0') << places;
        // All but the division is exact.
        Some((value as i64 as f64 / EXACT_POWERS[places % 16]).to_bits() as i64 | i64::from(is_negative) << 63)
    }

    pub fn add_to(&self, tally: &mut Tally, spellings: &ParseOptions) {
        let Some(kind) = self.kind else { return };
        if self.values == 0 {
            return;
        }
        tally.traits |= TRAIT_PRESENT;
        if self.is_declared {
            tally.traits |= if self.fraction_digits > 1 { TRAIT_MARKED } else { 0 };
            tally.traits |= if self.before_three_digits != 0 { TRAIT_THREE_DIGITS } else { 0 };
            return;
        }
        let family = match kind {
            Kind::Text => None,
            Kind::Bool => Some(FAMILY_BOOL),
            Kind::Signed | Kind::Float => Some(FAMILY_NUMBER),
            _ => Some(FAMILY_DATE),
        };
        tally.values += self.values;
        tally.traits |= if kind == Kind::Timestamp { TRAIT_CLOCK | TRAIT_LOCAL } else { 0 };
        tally.traits |= if most(self.bare_digits) > 0 { TRAIT_BARE } else { 0 };
        tally.pattern_mismatches |= !(u32::from(family == Some(FAMILY_DATE)) << ISO_PATTERN);
        for other in 0..FAMILIES {
            if family == Some(other) {
                tally.fits[other] += self.values;
            } else {
                tally.first_mismatch[other] = tally.first_mismatch[other].min(self.first_place);
            }
        }
        for (index, style) in spellings.styles.iter().enumerate().filter(|(_, style)| style.mark != 0) {
            let (traits, whole_digits, fraction_digits) =
                if family == Some(FAMILY_NUMBER) { self.numbers_in(*style) } else { (NUMBER_MISMATCH, 0, 0) };
            tally.numbers[index] |= traits;
            tally.whole_digits[index] = tally.whole_digits[index].max(most(whole_digits));
            tally.fraction_digits[index] = tally.fraction_digits[index].max(most(fraction_digits));
        }
    }

    /// The traits of its numbers as a style reads them, and their counts of digits before and after the mark.
    fn numbers_in(&self, style: NumberStyle) -> (u32, u32, u32) {
        let plain = NUMBER_DIGITS | NUMBER_NO_PLUS;
        let flag = |condition, flag| if condition { flag } else { 0 };
        let fractions = self.fraction_digits & !1;
        if style.mark == self.mark {
            let traits = flag(fractions != 0, NUMBER_FRACTION) | place_traits(fractions, self.zero_ended_digits);
            return (plain | traits, self.bare_digits | self.whole_digits, fractions);
        }
        // The other style takes 1.250 for 1250.
        let grouped = flag(style.group == self.mark, self.before_three_digits & LEADING_DIGITS);
        let has_mismatch = fractions & !(1 << 3) != 0 || self.before_three_digits != grouped;
        let whole_digits = self.bare_digits | grouped << 3;
        let traits = flag(grouped != 0, NUMBER_GROUPED) | flag(has_mismatch, NUMBER_MISMATCH);
        (flag(whole_digits != 0, plain) | traits, whole_digits, 0)
    }
}

/// The greatest of some counts, which have a bit each.
fn most(counts: u32) -> u32 {
    counts.checked_ilog2().unwrap_or(0)
}

/// The starts of the values that have no digit and yet are more than text, in a table with no collisions.
/// Bit 5 of each byte is set, which folds case.
static WORDS: [u64; 64] = {
    let words = [
        "", "true", "false", "NA", "N/A", "#N/A", "null", "\\N", "nan", "+nan", "-nan", "inf", "+inf", "-inf",
        "infinity", "+infinit", "-infinit", "−nan", "−inf", "−infin",
    ];
    let mut table = [0; 64];
    let mut index = 0;
    while index < words.len() {
        let mut bytes = [0; 8];
        bytes.split_at_mut(words[index].len()).0.copy_from_slice(words[index].as_bytes());
        let word = u64::from_le_bytes(bytes) | repeated(0x20);
        assert!(table[word_slot(word)] == 0);
        table[word_slot(word)] = word;
        index += 1;
    }
    table
};

const fn word_slot(word: u64) -> usize {
    (word.wrapping_mul(0xcd61_3e30_d8f1_6adf) >> 58) as usize
}

/// Whether trimmed text can be no bool, null, number, date, time or formula.
#[inline(always)]
fn is_clearly_text(text: Padded) -> bool {
    let low = text.word(0);
    let high = text.word(1);
    let folded = low | repeated(0x20);
    // Numbers and dates have a digit in their first eleven bytes, and only a month's or a weekday's name comes before it.
    let has_digit = non_digits(low) & non_digits(high & 0xff_ffff) != repeated(0x80);
    let first = folded as u8;
    WORDS[word_slot(folded)] != folded
        && first != b'='
        && (!has_digit || (first.is_ascii_lowercase() && !may_start_date(folded.to_le_bytes())))
}

/// Whether the first two letters, in lower case, are like those of a month or a weekday.
#[inline(always)]
fn may_start_date([first, second, ..]: [u8; 8]) -> bool {
    b"jfmasondtw".contains(&first) && b"aepucorh".contains(&second)
}
