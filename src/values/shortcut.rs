//! The commonest spellings, read a word at a time and without weighing them against every type.
//!
//! Each shortcut takes only values of which it knows all that `Reader::read` would find.

use super::number::EXACT_POWERS;
use super::temporal::{DAY_SECONDS, days_since_1970};
use super::{Padded, Patterns, Rules, parse_bool};
use crate::abi::*;

/// So many digits are exact in a float64, and far from any type's limit.
const SAFE_DIGITS: usize = 15;
/// Multiplying by one of these moves so many low bytes to the top of a word.
const TO_THE_TOP: [u64; 9] = [0, 1 << 56, 1 << 48, 1 << 40, 1 << 32, 1 << 24, 1 << 16, 1 << 8, 1];

/// The day on which each month starts, for years well inside the reach of nanoseconds.
const FIRST_YEAR: usize = 1800;
static MONTH_STARTS: [i32; 400 * 12 + 1] = {
    let (mut starts, mut month) = ([0; 400 * 12 + 1], 0);
    while month < starts.len() {
        starts[month] = days_since_1970((FIRST_YEAR + month / 12) as u32, month as u32 % 12 + 1, 1).unwrap() as i32;
        month += 1;
    }
    starts
};

/// What the values that took the shortcut have shown.
#[derive(Clone, Copy, Default)]
pub struct Shortcut {
    /// Which one applies, if any.
    pub kind: Option<Kind>,
    is_declared: bool,
    mark: u8,
    /// So many digits after the mark may be thousands in the other style.
    ambiguous_digits: usize,
    values: u32,
    first_place: u64,
    /// The largest whole parts of numbers with no fraction, and of all.
    largest_bare: u64,
    largest_whole: u64,
    fraction_digits: u32,
}

const fn repeated(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// The top bit of each byte that is not a digit.
#[inline(always)]
fn non_digits(word: u64) -> u64 {
    let values = word ^ repeated(b'0');
    (((values & repeated(0x7f)) + repeated(0x76)) | values) & repeated(0x80)
}

#[inline(always)]
fn word_at(window: &[u8; 32], at: usize) -> u64 {
    u64::from_le_bytes(*window[at % 16..].first_chunk().expect("the window is longer"))
}

/// The number that up to eight bytes from `at` spell, and whether they are all digits.
#[inline(always)]
fn short_digits(window: &[u8; 32], at: usize, count: usize) -> (u64, bool) {
    let digits = (word_at(window, at) ^ repeated(b'0')).wrapping_mul(TO_THE_TOP[count]);
    let pairs = digits.wrapping_mul(10).wrapping_add(digits >> 8);
    let (even, odd) = (pairs & 0xff_0000_00ff, pairs >> 16 & 0xff_0000_00ff);
    let value = even.wrapping_mul(1_000_000 << 32 | 100).wrapping_add(odd.wrapping_mul(10_000 << 32 | 1)) >> 32;
    (value, (digits.wrapping_add(repeated(0x76)) | digits) & repeated(0x80) == 0)
}

/// The same for up to sixteen.
#[inline(always)]
fn digits(window: &[u8; 32], at: usize, count: usize) -> (u64, bool) {
    if count <= 8 {
        return short_digits(window, at, count);
    }
    let (high, low) = (short_digits(window, at, count - 8), short_digits(window, at + count - 8, 8));
    (high.0 * 100_000_000 + low.0, high.1 & low.1)
}

/// Where a byte first stands among the first sixteen, or 16.
#[inline(always)]
fn first_of(window: &[u8; 32], byte: u8) -> usize {
    let [low, high] = [0, 8].map(|at| {
        let other = word_at(window, at) ^ repeated(byte);
        other.wrapping_sub(repeated(1)) & !other & repeated(0x80)
    });
    (u128::from(high) << 64 | u128::from(low)).trailing_zeros() as usize / 8
}

/// The pairs of digits in eight bytes that match a template, in which `0` is any digit. The pair that
/// starts at each byte is left in that byte.
#[inline(always)]
fn digit_pairs(text: &[u8], template: &[u8; 8]) -> Option<[u8; 8]> {
    let digits = u64::from_le_bytes(*text.first_chunk()?) ^ u64::from_le_bytes(*template);
    let headroom = u64::from_le_bytes(template.map(|byte| if byte == b'0' { 0x76 } else { 0x7f }));
    ((digits.wrapping_add(headroom) | digits) & repeated(0x80) == 0)
        .then(|| (digits * 10 + (digits >> 8)).to_le_bytes())
}

#[inline(always)]
fn days(text: &[u8]) -> Option<i64> {
    let (start, end) = (digit_pairs(text, b"0000-00-")?, digit_pairs(&text[2..], b"00-00-00")?);
    let (year, month, day) =
        (usize::from(start[0]) * 100 + usize::from(end[0]), usize::from(end[3]), i32::from(end[6]));
    let [this, next] = *MONTH_STARTS.get((year * 12 + month).wrapping_sub(FIRST_YEAR * 12 + 1)..)?.first_chunk()?;
    ((1..=12).contains(&month) && day > 0 && day <= next - this).then_some((this + day - 1).into())
}

#[inline(always)]
fn microseconds(text: &[u8]) -> Option<i64> {
    let [hour, _, _, minute, _, _, second, _] = digit_pairs(&text[11..], b"00:00:00")?.map(i64::from);
    let seconds = days(text)? * DAY_SECONDS + hour * 3600 + minute * 60 + second;
    (matches!(text[10], b' ' | b'T') && hour < 24 && minute < 60 && second < 60).then_some(seconds * 1_000_000)
}

impl Shortcut {
    pub fn new(rules: &Rules, rule: &ColumnRule) -> Self {
        let (spellings, is_declared) = (&rules.spellings, rule.flags & RULE_DECLARED != 0);
        let is_ordinary = rule.flags & !(RULE_DECLARED | RULE_VERBATIM | RULE_REQUIRED) == 0
            && spellings.null_words == 0
            && (is_declared || rule.candidates == Patterns::BUILT_IN);
        let applies = match rule.kind {
            Kind::Text | Kind::Bool => true,
            Kind::Signed | Kind::Float => rule.width == 8,
            Kind::Date | Kind::Timestamp => rule.pattern == ISO_PATTERN,
            _ => false,
        };
        let has_other_style = !is_declared && spellings.styles.iter().all(|style| style.mark != 0);
        Shortcut {
            kind: (is_ordinary && applies).then_some(rule.kind),
            is_declared,
            mark: rule.style.mark,
            ambiguous_digits: if has_other_style { 3 } else { usize::MAX },
            ..Shortcut::default()
        }
    }

    /// The cell of a field that takes the shortcut. `kind` is its own, as a constant.
    #[inline(always)]
    pub fn read(&mut self, kind: Kind, field: Padded, place: impl FnOnce() -> u64) -> Option<i64> {
        let cell = match kind {
            Kind::Text if self.is_declared => (field.length > 0 && field.bytes() != b"\\N").then_some(0),
            Kind::Text => is_plainly_text(field.trimmed()).then_some(0),
            Kind::Bool => parse_bool(field.bytes()).map(i64::from),
            Kind::Signed | Kind::Float => self.number(field, kind == Kind::Float),
            Kind::Date if field.length == 10 => days(field.bytes()),
            Kind::Timestamp if field.length == 19 => microseconds(field.bytes()),
            _ => None,
        }?;
        if self.values == 0 {
            self.first_place = place();
        }
        self.values += 1;
        Some(cell)
    }

    /// The tests are joined by `&` and `|`, since branches on them could not be predicted.
    #[inline(always)]
    fn number(&mut self, field: Padded, is_float: bool) -> Option<i64> {
        let (window, length) = (field.followed::<32>()?, field.length);
        if length == 0 || length > SAFE_DIGITS {
            return None;
        }
        let start = usize::from(window[0] == b'-');
        let end = if is_float { length.min(first_of(window, self.mark)) } else { length };
        let (whole, is_whole) = digits(window, start, end.checked_sub(start)?);
        if !is_whole | (end == start) | ((end > start + 1) & (window[start] == b'0')) {
            return None;
        }
        if !is_float {
            self.largest_bare = self.largest_bare.max(whole);
            return Some(if start == 0 { whole as i64 } else { -(whole as i64) });
        }
        let places = length.saturating_sub(end + 1);
        let (fraction, is_fraction) = digits(window, end + 1, places);
        if !is_fraction | (end + 1 == length) | (places == self.ambiguous_digits) {
            return None;
        }
        self.largest_bare = self.largest_bare.max(whole * u64::from(end == length));
        self.largest_whole = self.largest_whole.max(whole);
        self.fraction_digits = self.fraction_digits.max(places as u32);
        // All but the division is exact.
        let scaled = whole as i64 as f64 * EXACT_POWERS[places] + fraction as i64 as f64;
        Some((scaled / EXACT_POWERS[places]).to_bits() as i64 | (start as i64) << 63)
    }

    pub fn add_to(&self, tally: &mut Tally, spellings: &Spellings) {
        let Some(kind) = self.kind.filter(|_| self.values > 0) else { return };
        tally.traits |= TRAIT_PRESENT;
        if self.is_declared {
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
        tally.pattern_misfits |= !(u32::from(family == Some(FAMILY_DATE)) << ISO_PATTERN);
        for other in 0..FAMILIES {
            if family == Some(other) {
                tally.fits[other] += self.values;
            } else {
                tally.first_stray[other] = tally.first_stray[other].min(self.first_place);
            }
        }
        for (index, style) in spellings.styles.iter().enumerate().filter(|(_, style)| style.mark != 0) {
            let is_own = style.mark == self.mark;
            let traits = match self.fraction_digits {
                0 if family == Some(FAMILY_NUMBER) => 0,
                1.. if is_own => NUMBER_FRACTION,
                _ => NUMBER_MISFIT,
            };
            tally.traits |= traits << (index as u32 * NUMBER_TRAITS);
            let largest = if is_own { self.largest_bare.max(self.largest_whole) } else { self.largest_bare };
            tally.whole_digits[index] =
                tally.whole_digits[index].max(largest.checked_ilog10().map_or(0, |power| power + 1));
            tally.fraction_digits[index] =
                tally.fraction_digits[index].max(if is_own { self.fraction_digits } else { 0 });
        }
    }
}

/// The starts of the values that have no digit and yet are more than text, in a table with no collisions.
/// Bit 5 of each byte is set, which folds case.
static WORDS: [u64; 64] = {
    let words = [
        "", "true", "false", "NA", "N/A", "#N/A", "null", "\\N", "nan", "+nan", "-nan", "inf", "+inf", "-inf",
        "infinity", "+infinit", "-infinit",
    ];
    let (mut table, mut index) = ([0; 64], 0);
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

/// Whether trimmed text can be no bool, null, number, date or time.
#[inline(always)]
fn is_plainly_text(text: Padded) -> bool {
    let (low, high) = (text.word(0), text.word(1));
    let folded = low | repeated(0x20);
    // Numbers and dates have a digit in their first eleven bytes, and only a month's name comes before it.
    let has_digit = non_digits(low) & non_digits(high & 0xff_ffff) != repeated(0x80);
    let first = folded as u8;
    WORDS[word_slot(folded)] != folded && (!has_digit || (first.is_ascii_lowercase() && !b"jfmasond".contains(&first)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::{Reading, Type, TypeOptions};
    use crate::values::Reader;

    #[test]
    fn a_shortcut_finds_what_the_full_reader_does() {
        let parts = [
            "",
            "-",
            "0",
            "7",
            "12",
            "250",
            "1234567",
            "-0",
            "-73.",
            "0.",
            ".",
            ",",
            " ",
            "e",
            "N",
            "A",
            "May 1 2024",
            "+",
            "inf",
            "inity",
            "True",
            "\\",
            "/",
            "123456789",
            "1800-00-01",
            "2024-02-29",
            "2023-02-29",
            "1066-10-14",
            " 23:59:59",
            "T24:00:00",
        ];
        let kinds = [
            Type::String,
            Type::Bool,
            Type::Int(8),
            Type::Float(8),
            Type::Date,
            Type::Timestamp { zoned: false, nanos: false },
        ];
        for (is_comma_delimited, style) in [(true, 0), (false, 0), (false, 1)] {
            let rules = Rules::new(
                Patterns::default().spellings(TypeOptions::default().styles(is_comma_delimited), false),
                &[],
            );
            for (kind, flags) in kinds.into_iter().flat_map(|kind| [(kind, 0), (kind, RULE_DECLARED)]) {
                let rule = Reading { style: rules.spellings.styles[style], pattern: ISO_PATTERN, ..Reading::of(kind) }
                    .rule(0, Patterns::BUILT_IN);
                let (rule, mut taken) = (ColumnRule { flags, ..rule }, 0);
                for number in 0..parts.len().pow(3) * 3 {
                    let field: String =
                        (0..3).map(|digit| parts[number / 3 / parts.len().pow(digit) % parts.len()]).collect();
                    let followed = format!("{field}{}", ["", "1", ".5"][number % 3].repeat(32));
                    let mut shortcut = Shortcut::new(&rules, &rule);
                    let Some(cell) = shortcut.read(rule.kind, Padded::new(followed.as_bytes(), field.len()), || 5)
                    else {
                        continue;
                    };
                    let (mut reader, mut tally) = (Reader::new(&rules, &rule), Tally::EMPTY);
                    let (status, full) = reader.read(field.as_bytes(), false, 5);
                    shortcut.add_to(&mut tally, &rules.spellings);
                    if is_comma_delimited {
                        reader.tally.whole_digits[1] = 0; // of a style that is not in use
                    }
                    assert_eq!(
                        (Status::Valid, cell, tally),
                        (status, full as i64, reader.tally),
                        "{field:?} as {kind}"
                    );
                    taken += 1;
                }
                assert!(taken > 0, "{kind}");
            }
        }
    }
}
