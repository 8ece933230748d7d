//! The commonest spellings in an inferred column, read without weighing them against every type.
//!
//! Each shortcut takes only values of which it knows all that `Reader::read` would find.

use super::number::EXACT_POWERS;
use super::temporal::{DAY_SECONDS, days_since_1970};
use super::{Patterns, Rules};
use crate::abi::*;

/// So many digits are exact in a float64, and far from any type's limit.
const SAFE_DIGITS: usize = 15;

/// What the values that took the shortcut have shown.
#[derive(Clone, Copy, Default)]
pub struct Shortcut {
    /// Which one applies, if any.
    pub kind: Option<Kind>,
    mark: u8,
    has_other_style: bool,
    values: u32,
    first_place: u64,
    /// The largest whole parts of numbers with no fraction, and with one.
    largest_bare: u64,
    largest_whole: u64,
    fraction_digits: u32,
    traits: u32,
}

/// Takes digits from `at`, into `value`.
#[inline(always)]
fn take_digits(text: &[u8], mut at: usize, value: &mut u64) -> usize {
    while let Some(digit) = text.get(at).map(|byte| byte.wrapping_sub(b'0')).filter(|&digit| digit < 10) {
        *value = value.wrapping_mul(10).wrapping_add(digit.into());
        at += 1;
    }
    at
}

/// The pairs of digits in eight bytes that match a template, in which `0` is any digit. The pair that
/// starts at each byte is left in that byte.
#[inline(always)]
fn digit_pairs(text: [u8; 8], template: &[u8; 8]) -> Option<[u8; 8]> {
    let digits = u64::from_le_bytes(text) ^ u64::from_le_bytes(*template);
    let headroom = u64::from_le_bytes(template.map(|byte| if byte == b'0' { 0x76 } else { 0x7f }));
    ((digits.wrapping_add(headroom) | digits) & 0x8080_8080_8080_8080 == 0)
        .then(|| (digits * 10 + (digits >> 8)).to_le_bytes())
}

impl Shortcut {
    pub fn new(rules: &Rules, rule: &ColumnRule) -> Self {
        let spellings = &rules.spellings;
        let applies = match rule.kind {
            _ if rule.flags != 0 || spellings.null_words > 0 || rule.candidates != Patterns::BUILT_IN => false,
            Kind::Text => true,
            Kind::Signed | Kind::Float => rule.width == 8,
            Kind::Date | Kind::Timestamp => rule.pattern == Patterns::ISO,
            _ => false,
        };
        let has_other_style = spellings.styles.iter().all(|style| style.mark != 0);
        Shortcut {
            kind: applies.then_some(rule.kind),
            mark: rule.style.mark,
            has_other_style,
            first_place: NO_STRAY,
            ..Shortcut::default()
        }
    }

    /// The cell of a field that takes the shortcut. `kind` is its own, as a constant.
    #[inline(always)]
    pub fn read(&mut self, kind: Kind, field: &[u8], place: u64) -> Option<i64> {
        let cell = match kind {
            Kind::Text => is_plainly_text(field).then_some(0),
            Kind::Signed | Kind::Float => self.number(field, kind == Kind::Float),
            _ => self.moment(field, kind == Kind::Timestamp),
        }?;
        self.values += 1;
        self.first_place = self.first_place.min(place);
        Some(cell)
    }

    #[inline(always)]
    fn number(&mut self, field: &[u8], is_float: bool) -> Option<i64> {
        let start = usize::from(*field.first()? == b'-');
        let mut digits = 0;
        let end = take_digits(field, start, &mut digits);
        if end == start || field.len() > SAFE_DIGITS || (end > start + 1 && field[start] == b'0') {
            return None;
        }
        let (whole, fraction_digits) = (digits, field.len().saturating_sub(end + 1));
        if end == field.len() {
            self.largest_bare = self.largest_bare.max(whole);
        } else {
            // Three digits after the mark may be thousands in the other style.
            let is_plain = is_float
                && field[end] == self.mark
                && fraction_digits > 0
                && !(self.has_other_style && fraction_digits == 3);
            if !is_plain || take_digits(field, end + 1, &mut digits) < field.len() {
                return None;
            }
            self.largest_whole = self.largest_whole.max(whole);
            self.fraction_digits = self.fraction_digits.max(fraction_digits as u32);
        }
        Some(if is_float {
            (digits as i64 as f64 / EXACT_POWERS[fraction_digits]).to_bits() as i64 | (start as i64) << 63
        } else if start == 0 {
            digits as i64
        } else {
            -(digits as i64)
        })
    }

    #[inline(always)]
    fn moment(&mut self, field: &[u8], has_clock: bool) -> Option<i64> {
        if field.len() != if has_clock { 19 } else { 10 } {
            return None;
        }
        let (start, end) =
            (digit_pairs(*field.first_chunk()?, b"0000-00-")?, digit_pairs(*field[2..].first_chunk()?, b"00-00-00")?);
        let days = days_since_1970(u32::from(start[0]) * 100 + u32::from(end[0]), end[3].into(), end[6].into())?;
        if !has_clock {
            // Every year that nanoseconds cannot reach is left to the full reader, which notes it.
            return (days.abs() < 100_000).then_some(days);
        }
        let [hour, _, _, minute, _, _, second, _] = digit_pairs(*field.last_chunk()?, b"00:00:00")?.map(i64::from);
        if !matches!(field[10], b' ' | b'T') || hour > 23 || minute > 59 || second > 59 || days.abs() >= 100_000 {
            return None;
        }
        self.traits = TRAIT_CLOCK | TRAIT_LOCAL;
        Some((days * DAY_SECONDS + hour * 3600 + minute * 60 + second) * 1_000_000)
    }

    pub fn add_to(&self, tally: &mut Tally, spellings: &Spellings) {
        let Some(kind) = self.kind.filter(|_| self.values > 0) else { return };
        let family = match kind {
            Kind::Text => None,
            Kind::Signed | Kind::Float => Some(FAMILY_NUMBER),
            _ => Some(FAMILY_DATE),
        };
        tally.values += self.values;
        tally.traits |= TRAIT_PRESENT | self.traits;
        tally.pattern_misfits |= !(u32::from(family == Some(FAMILY_DATE)) << Patterns::ISO);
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

/// Whether it starts with a letter, and can be no bool, null word, NaN, infinity or date.
#[inline(always)]
fn is_plainly_text(field: &[u8]) -> bool {
    let field = super::trimmed(field);
    let Some(first) = field.first().filter(|first| first.is_ascii_alphabetic()).map(|first| first | 0x20) else {
        return false;
    };
    let may_be_word = (2..=8).contains(&field.len()) && matches!(first, b't' | b'f' | b'n' | b'i');
    // A date that starts with its month has a digit just after it.
    let may_be_date = field.len() >= 10
        && field[4..field.len().min(11)].iter().any(u8::is_ascii_digit)
        && b"jfmasond".contains(&first);
    !may_be_word && !may_be_date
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
            ".",
            ",",
            " ",
            "e",
            "N",
            "A",
            "May 1 2024",
            "2024-02-29",
            "2023-02-29",
            "1066-10-14",
            " 23:59:59",
            "T24:00:00",
        ];
        let kinds =
            [Type::String, Type::Int(8), Type::Float(8), Type::Date, Type::Timestamp { zoned: false, nanos: false }];
        for (is_comma_delimited, style) in [(true, 0), (false, 0), (false, 1)] {
            let rules = Rules::new(
                Patterns::default().spellings(TypeOptions::default().styles(is_comma_delimited), false),
                &[],
            );
            for kind in kinds {
                let rule =
                    Reading { style: rules.spellings.styles[style], pattern: Patterns::ISO, ..Reading::of(kind) }
                        .rule(0, Patterns::BUILT_IN);
                let mut taken = 0;
                for number in 0..parts.len().pow(4) {
                    let field: String =
                        (0..4).map(|digit| parts[number / parts.len().pow(digit) % parts.len()]).collect();
                    let mut shortcut = Shortcut::new(&rules, &rule);
                    let Some(cell) = shortcut.read(rule.kind, field.as_bytes(), 5) else { continue };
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
