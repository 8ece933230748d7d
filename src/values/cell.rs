//! One field to one cell: nulls, conversion, constraints, and evidence for the column's type.

use super::{Moment, Number, Rules};
use crate::abi::*;

/// Digits enough for any 64-bit integer.
const INTEGER_DIGITS: u8 = 20;

/// Without the spaces and tabs round it.
#[inline(always)]
pub fn trimmed(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t', rest @ ..] = text {
        text = rest;
    }
    while let [rest @ .., b' ' | b'\t'] = text {
        text = rest;
    }
    text
}

/// Of UTF-8, in which the bytes that continue a character have 10 at the top.
#[inline]
pub fn characters(text: &[u8]) -> u32 {
    text.iter().map(|&byte| u32::from(byte & 0xc0 != 0x80)).sum()
}

/// Whether trimmed text is null in a typed column.
#[inline(always)]
pub fn is_null_word(text: &[u8]) -> bool {
    matches!(text, b"" | b"NA" | b"N/A" | b"n/a" | b"#N/A" | b"NULL" | b"null")
}

#[inline(always)]
pub fn parse_bool(text: &[u8]) -> Option<bool> {
    match text.len() {
        4 if text.eq_ignore_ascii_case(b"true") => Some(true),
        5 if text.eq_ignore_ascii_case(b"false") => Some(false),
        _ => None,
    }
}

/// An integer that orders as the cell's value does. Both zeros of a float have the same key.
#[inline(always)]
pub fn order_key(kind: Kind, width: u8, cell: i128) -> i128 {
    if kind != Kind::Float {
        return cell;
    }
    let sign = 1 << (8 * width - 1);
    if cell & sign == 0 { cell & (sign - 1) } else { -(cell & (sign - 1)) }
}

/// The limit that a value breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breach {
    Capacity,
    MinLength,
    MaxLength,
    Minimum,
    Maximum,
    Allowed,
}

/// Reads the fields of one column.
pub struct CellReader<'a> {
    rules: &'a Rules,
    rule: &'a ColumnRule,
    pub tally: Tally,
}

impl<'a> CellReader<'a> {
    pub fn new(rules: &'a Rules, rule: &'a ColumnRule) -> Self {
        CellReader { rules, rule, tally: Tally::EMPTY }
    }

    /// A field's status and, unless the column is text, its cell. `place` names the record in the tally.
    pub fn read(&mut self, field: &[u8], quoted: bool, place: u64) -> (Status, i128) {
        let (rule, text) = (self.rule, trimmed(field));
        if !field.is_empty() {
            self.tally.traits |= TRAIT_PRESENT;
        }
        let null_words = Span { start: 0, length: self.rules.spellings.null_words };
        let is_null = !quoted && (field.is_empty() || (field == b"\\N" && rule.flags & RULE_VERBATIM == 0))
            || (null_words.length > 0 && self.rules.is_among(null_words, text));
        let has_value = !is_null && !is_null_word(text);
        let cell = match (has_value, rule.flags & RULE_DECLARED != 0) {
            (false, _) => None,
            (true, true) => self.convert_declared(text),
            (true, false) => self.weigh_and_convert(text, place),
        };
        let (status, cell) = match cell {
            _ if rule.kind == Kind::Text && !is_null => (Status::Valid, 0),
            Some(cell) => (Status::Valid, cell),
            None if has_value => (Status::Mismatch, 0),
            None if rule.flags & RULE_REQUIRED != 0 => (Status::Violation, 0),
            None => return (Status::Null, 0),
        };
        let status = match (status == Status::Valid && rule.flags & RULE_LIMITED != 0).then(|| self.breach(field, cell))
        {
            Some(Some(Breach::Capacity)) => Status::Mismatch,
            Some(Some(_)) => Status::Violation,
            _ => status,
        };
        if status != Status::Valid {
            self.tally.traits |= TRAIT_REFUSED;
        }
        (status, cell)
    }

    /// The first limit that a converted field breaks.
    #[inline(never)]
    pub fn breach(&self, field: &[u8], cell: i128) -> Option<Breach> {
        let rule = self.rule;
        let is_barred = |value: &[u8]| rule.allowed.length > 0 && !self.rules.is_among(rule.allowed, value);
        let tests = if rule.kind == Kind::Text {
            let length = characters(field);
            [
                (length > rule.capacity, Breach::Capacity),
                (length < rule.min_length, Breach::MinLength),
                (length > rule.max_length, Breach::MaxLength),
            ]
        } else {
            let key = order_key(rule.kind, rule.width, cell);
            [
                (false, Breach::Capacity),
                (key < rule.minimum.into(), Breach::Minimum),
                (key > rule.maximum.into(), Breach::Maximum),
            ]
        };
        let bytes = cell.to_le_bytes();
        let value = if rule.kind == Kind::Text { field } else { &bytes[..rule.width.into()] };
        tests
            .into_iter()
            .find_map(|(broken, breach)| broken.then_some(breach))
            .or_else(|| is_barred(value).then_some(Breach::Allowed))
    }

    #[inline(always)]
    fn convert_declared(&self, text: &[u8]) -> Option<i128> {
        let rule = self.rule;
        match rule.kind {
            Kind::Text => None,
            Kind::Bool if rule.refused & TRAIT_LOOSE_BOOL != 0 => parse_bool(text).map(i128::from),
            Kind::Bool => match text {
                b"1" | b"t" | b"T" => Some(1),
                b"0" | b"f" | b"F" => Some(0),
                _ => parse_bool(text).map(i128::from),
            },
            Kind::Date | Kind::Time | Kind::Timestamp => {
                let moment = Moment::parse(text, &self.rules.spellings.patterns[usize::from(rule.pattern)])?;
                if moment.traits & rule.refused != 0 { None } else { moment.to_cell(rule).map(i128::from) }
            }
            _ => {
                let number = match &rule.affix[..rule.affix_length.into()] {
                    [] => Number::scan(text, rule.style)?,
                    affix => Number::scan_with_affix(text, rule.style, affix)?,
                };
                let is_refused =
                    rule.refused != 0 && (number.traits & rule.refused != 0 || !number.is_in_float_range());
                if is_refused { None } else { self.number_cell(number) }
            }
        }
    }

    #[inline(always)]
    fn number_cell(&self, number: Number) -> Option<i128> {
        let rule = self.rule;
        let bits = 8 * u32::from(rule.width);
        match rule.kind {
            Kind::Signed => number.to_scaled(INTEGER_DIGITS, 0).filter(|value| matches!(value >> (bits - 1), 0 | -1)),
            Kind::Unsigned => number.to_scaled(INTEGER_DIGITS, 0).filter(|value| value >> bits == 0),
            Kind::Decimal => number.to_scaled(rule.precision, rule.scale),
            Kind::Float if rule.width == 4 => number.to_f32().map(|value| value.to_bits().into()),
            Kind::Float => number.to_f64().map(|value| value.to_bits().into()),
            _ => None,
        }
    }

    /// Tallies every type that a value fits, and converts it if the rule's is one of them.
    #[inline(always)]
    fn weigh_and_convert(&mut self, text: &[u8], place: u64) -> Option<i128> {
        let mut cell = None;
        let mut fits = [false; FAMILIES];
        fits[FAMILY_NUMBER] = self.weigh_numbers(text, &mut cell);
        if let Some(value) = parse_bool(text) {
            fits[FAMILY_BOOL] = true;
            cell = (self.rule.kind == Kind::Bool).then_some(value.into());
        }
        // Built-in patterns read no number, and each needs a digit near the start.
        let is_plain = fits[FAMILY_NUMBER] || !text.iter().take(11).any(u8::is_ascii_digit);
        let candidates = self.rule.candidates & if is_plain { self.rules.spellings.custom_patterns } else { u32::MAX };
        let matched = if candidates == 0 { 0 } else { self.weigh_moments(text, candidates, &mut cell) };
        fits[FAMILY_TIME] = matched & 1 << CLOCK_PATTERN != 0;
        fits[FAMILY_DATE] = matched & !(1 << CLOCK_PATTERN) != 0;

        self.tally.pattern_misfits |= !matched;
        self.tally.values += 1;
        for (family, fits) in fits.into_iter().enumerate() {
            self.tally.fits[family] += u32::from(fits);
            if !fits && self.tally.first_stray[family] == NO_STRAY {
                self.tally.first_stray[family] = place;
            }
        }
        cell
    }

    #[inline(always)]
    fn weigh_numbers(&mut self, text: &[u8], cell: &mut Option<i128>) -> bool {
        let mut fits = false;
        for (index, &style) in self.rules.spellings.styles.iter().enumerate().filter(|(_, style)| style.mark != 0) {
            let shift = index as u32 * NUMBER_TRAITS;
            let Some(number) = Number::scan(text, style).filter(Number::is_in_float_range) else {
                self.tally.traits |= NUMBER_MISFIT << shift;
                continue;
            };
            fits = true;
            // Bare digits read alike in every style.
            let is_bare = number.traits & (NUMBER_FRACTION | NUMBER_GROUPED) == 0;
            for index in index..if is_bare { STYLES } else { index + 1 } {
                self.tally.traits |= number.traits << (index as u32 * NUMBER_TRAITS);
                self.tally.whole_digits[index] = self.tally.whole_digits[index].max(number.whole_digits);
                self.tally.fraction_digits[index] = self.tally.fraction_digits[index].max(number.fraction_digits);
            }
            if is_bare || style == self.rule.style {
                *cell = self.number_cell(number);
            }
            if is_bare {
                break;
            }
        }
        fits
    }

    /// The candidates that match. The rule's own pattern goes first, since a match rules out most others.
    #[inline(always)]
    fn weigh_moments(&mut self, text: &[u8], mut candidates: u32, cell: &mut Option<i128>) -> u32 {
        let own = u32::from(self.rule.pattern);
        let mut matched = 0;
        while candidates != 0 {
            let index = if candidates >> own & 1 == 1 { own } else { candidates.trailing_zeros() };
            let pattern = &self.rules.spellings.patterns[index as usize];
            candidates &= !(1 << index);
            if let Some(moment) = Moment::parse(text, pattern) {
                matched |= 1 << index;
                candidates &= pattern.rivals;
                self.tally.traits |= moment.traits;
                if index == own && matches!(self.rule.kind, Kind::Date | Kind::Time | Kind::Timestamp) {
                    *cell = moment.to_cell(self.rule).map(i128::from);
                }
            }
        }
        matched
    }
}
