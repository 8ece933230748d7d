//! One field to one cell: nulls, conversion, constraints, and evidence for the column's type.

use super::nulls::NullMatch;
use super::{DateTime, Number, Rules, matches};
use crate::abi::*;

/// Digits enough for any 64-bit integer.
const INTEGER_DIGITS: u8 = 20;

/// Without the spaces and tabs around it.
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

/// In UTF-8, the bytes that continue a character have 10 at the top.
#[inline]
pub fn starts_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

#[inline]
pub fn characters(text: &[u8]) -> u32 {
    text.iter().map(|&byte| u32::from(starts_character(byte))).sum()
}

/// The words that `is_null_word` knows.
pub const NULL_WORDS: [&str; 6] = ["NA", "N/A", "n/a", "#N/A", "NULL", "null"];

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

#[inline(always)]
pub fn parse_declared_bool(text: &[u8]) -> Option<bool> {
    parse_bool(text).or_else(|| parse_loose_bool(text))
}

/// The bools that only a declared column reads.
fn parse_loose_bool(text: &[u8]) -> Option<bool> {
    match text {
        b"1" | b"t" | b"T" | b"y" | b"Y" => Some(true),
        b"0" | b"f" | b"F" | b"n" | b"N" => Some(false),
        _ if text.eq_ignore_ascii_case(b"yes") => Some(true),
        _ if text.eq_ignore_ascii_case(b"no") => Some(false),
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

#[inline(always)]
pub(super) fn number_cell(rule: &ColumnRule, number: Number) -> Option<i128> {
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

/// Whether a number has its rule's decimal mark, or a date starts with two numbers that differ, as day and month may.
#[inline(never)]
fn is_ambiguous(rule: &ColumnRule, text: &[u8]) -> bool {
    if rule.kind.is_numeric() {
        return text.contains(&rule.style.mark);
    }
    let value = |digits: &[u8]| digits.iter().take(2).fold(0, |value, digit| value * 10 + (digit - b'0'));
    let mut numbers = text.split(|byte| !byte.is_ascii_digit()).map(value);
    numbers.next() != numbers.next()
}

/// The limit that a value breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstraintViolation {
    Capacity,
    MinLength,
    MaxLength,
    Minimum,
    Maximum,
    Allowed,
    Pattern,
}

/// Reads the fields of one column.
pub struct CellReader<'a> {
    rules: &'a Rules,
    rule: &'a ColumnRule,
    has_null_numbers: bool,
    pub tally: Tally,
}

impl<'a> CellReader<'a> {
    pub fn new(rules: &'a Rules, rule: &'a ColumnRule) -> Self {
        let has_null_numbers = rules.spellings.null_numbers.length > 0 || rule.null_numbers.length > 0;
        CellReader { rules, rule, has_null_numbers, tally: Tally::EMPTY }
    }

    /// A reader for which null words match only by their text.
    pub fn without_null_numbers(self) -> Self {
        CellReader { has_null_numbers: false, ..self }
    }

    /// A field's status and, unless the column is text, its cell. `place` names the record in the tally.
    pub fn read(&mut self, mut field: &[u8], mut quoted: bool, place: u64) -> (Status, i128) {
        let rule = self.rule;
        if !field.is_empty() {
            self.tally.traits |= TRAIT_PRESENT;
        }
        if let Some(text) = rule.formula_text(field) {
            self.tally.traits |= TRAIT_FORMULA;
            field = text;
            quoted = true;
        }
        let (mut status, cell) = if rule.flags & RULE_STANDARD != 0 {
            self.rules.read_standard(rule, field, &mut self.tally)
        } else {
            self.read_usual(field, quoted, place)
        };
        if status == Status::Null && rule.flags & RULE_NOT_NULL != 0 {
            status = Status::Violation;
        }
        if status == Status::Valid && rule.flags & RULE_LIMITED != 0 {
            status = match self.breach(field, cell) {
                Some(ConstraintViolation::Capacity) => Status::Mismatch,
                Some(_) => Status::Violation,
                None => Status::Valid,
            };
        }
        if rule.flags & RULE_TRIAL != 0 {
            if status == Status::Valid {
                self.vote(trimmed(field), cell);
            }
            return (Status::Null, 0);
        }
        if matches!(status, Status::Mismatch | Status::Violation) {
            self.tally.traits |= TRAIT_REFUSED;
        }
        (status, cell)
    }

    /// Counts a value that a trial rule has read.
    fn vote(&mut self, text: &[u8], cell: i128) {
        let rule = self.rule;
        self.tally.votes += 1;
        if is_ambiguous(rule, text) {
            self.tally.ambiguous += 1;
        } else if rule.kind.is_numeric() && order_key(rule.kind, rule.width, cell) != 0 {
            self.tally.traits |= TRAIT_BARE;
        }
    }

    /// A field's status before its constraints are checked, and its cell.
    #[inline(always)]
    fn read_usual(&mut self, field: &[u8], quoted: bool, place: u64) -> (Status, i128) {
        let rule = self.rule;
        let text = trimmed(field);
        let is_null = !quoted && (field.is_empty() || (field == b"\\N" && rule.flags & RULE_VERBATIM == 0))
            || self.rules.is_null_text(rule, text);
        let (status, cell) =
            if is_null || is_null_word(text) { (Status::Null, 0) } else { self.read_value(text, place) };
        if rule.kind == Kind::Text && !is_null { (Status::Valid, cell) } else { (status, cell) }
    }

    /// Reads text that is not a null word, as a typed column does.
    #[inline(always)]
    fn read_value(&mut self, text: &[u8], place: u64) -> (Status, i128) {
        let is_declared = self.rule.flags & RULE_DECLARED != 0;
        let null = if self.has_null_numbers { self.rules.match_null_number(self.rule, text) } else { NullMatch::No };
        if null == NullMatch::Certain {
            if !is_declared {
                self.tally.traits |= TRAIT_NULL_NUMBER;
            }
            return (Status::Null, 0);
        }
        let cell = if is_declared { self.convert_declared(text) } else { self.tally_and_convert(text, place) };
        match cell {
            _ if null == NullMatch::InOwnStyle => (Status::Null, 0),
            Some(cell) => (Status::Valid, cell),
            None => (Status::Mismatch, 0),
        }
    }

    /// The first limit that a converted field breaks.
    #[inline(never)]
    pub fn breach(&self, field: &[u8], cell: i128) -> Option<ConstraintViolation> {
        let rule = self.rule;
        let bytes = cell.to_le_bytes();
        let value = if rule.kind == Kind::Text {
            match characters(field) {
                length if length > rule.capacity => return Some(ConstraintViolation::Capacity),
                length if length < rule.min_length => return Some(ConstraintViolation::MinLength),
                length if length > rule.max_length => return Some(ConstraintViolation::MaxLength),
                _ => field,
            }
        } else {
            match order_key(rule.kind, rule.width, cell) {
                key if key < rule.minimum.into() => return Some(ConstraintViolation::Minimum),
                key if key > rule.maximum.into() => return Some(ConstraintViolation::Maximum),
                _ => &bytes[..rule.width.into()],
            }
        };
        if rule.regex != NO_REGEX && !matches(&self.rules.tables[rule.regex as usize..], field) {
            return Some(ConstraintViolation::Pattern);
        }
        let is_barred = rule.allowed.length > 0 && !self.rules.is_among(rule.allowed, value);
        is_barred.then_some(ConstraintViolation::Allowed)
    }

    /// The cell of trimmed text, with no regard for null words or limits.
    #[inline(always)]
    pub fn convert_declared(&mut self, text: &[u8]) -> Option<i128> {
        let rule = self.rule;
        match rule.kind {
            Kind::Text => None,
            Kind::Bool if rule.refused != 0 => parse_bool(text).map(i128::from),
            Kind::Bool => parse_declared_bool(text).map(i128::from),
            Kind::Date | Kind::Time | Kind::Timestamp => {
                let datetime =
                    self.datetime(text, rule.pattern.into()).filter(|read| read.traits & rule.refused == 0)?;
                self.tally.traits |= datetime.traits & TRAIT_PADDINGS;
                self.rules.temporal_cell(rule, datetime, &mut self.tally)
            }
            _ => {
                let number = self.declared_number(text)?;
                let is_grouped = number.traits & NUMBER_GROUPED != 0;
                if is_grouped || number.traits & NUMBER_FRACTION != 0 {
                    let has_three = is_grouped || number.fraction_digits == 3;
                    self.tally.traits |= if has_three { TRAIT_MARKED | TRAIT_THREE_DIGITS } else { TRAIT_MARKED };
                }
                number_cell(rule, number)
            }
        }
    }

    #[inline(always)]
    fn declared_number<'t>(&self, text: &'t [u8]) -> Option<Number<'t>> {
        let rule = self.rule;
        if rule.refused == 0 {
            return Number::scan_declared(text, rule.style, rule.affix());
        }
        let number = Number::scan_inferred(text, rule.style, &self.rules.spellings)?;
        let is_refused = number.traits & rule.refused != 0
            || !number.is_in_float_range()
            || (rule.refused & NUMBER_ROUNDED != 0 && number.is_rounded());
        (!is_refused).then_some(number)
    }

    /// The value under one pattern.
    #[inline(always)]
    fn datetime(&self, text: &[u8], index: u32) -> Option<DateTime> {
        let spellings = &self.rules.spellings;
        let is_custom = spellings.custom_patterns >> index & 1 == 1;
        let mut datetime = match DateTime::parse(text, &spellings.patterns[index as usize]) {
            None if is_custom || self.rule.accepts_extended_formats() => {
                DateTime::parse_extended(text, spellings, index, self.rule)
            }
            datetime => datetime,
        }?;
        if !is_custom && index > ISO_PATTERN.into() {
            datetime.traits |= datetime.spelling_traits(text, index);
        }
        Some(datetime)
    }

    /// Tallies every type that a value fits, and converts it if the rule's is one of them.
    #[inline(always)]
    fn tally_and_convert(&mut self, text: &[u8], place: u64) -> Option<i128> {
        let mut cell = None;
        let mut fits = [false; FAMILIES];
        fits[FAMILY_NUMBER] = self.tally_numbers(text, &mut cell);
        if let Some(value) = parse_bool(text) {
            fits[FAMILY_BOOL] = true;
            cell = (self.rule.kind == Kind::Bool).then_some(value.into());
        }
        // Built-in patterns read no number, and each needs a digit near the start.
        let is_plain = fits[FAMILY_NUMBER] || !text.iter().take(11).any(u8::is_ascii_digit);
        let candidates = self.rule.candidates & if is_plain { self.rules.spellings.custom_patterns } else { u32::MAX };
        let matched = if candidates == 0 { 0 } else { self.tally_datetimes(text, candidates, &mut cell) };
        fits[FAMILY_TIME] = matched & 1 << CLOCK_PATTERN != 0;
        fits[FAMILY_DATE] = matched & !(1 << CLOCK_PATTERN) != 0;

        self.tally.pattern_mismatches |= !matched;
        self.tally.values += 1;
        for (family, fits) in fits.into_iter().enumerate() {
            self.tally.fits[family] += u32::from(fits);
            if !fits && self.tally.first_mismatch[family] == NO_MISMATCH {
                self.tally.first_mismatch[family] = place;
            }
        }
        cell
    }

    #[inline(always)]
    fn tally_numbers(&mut self, text: &[u8], cell: &mut Option<i128>) -> bool {
        let spellings = &self.rules.spellings;
        let mut fits = false;
        for (index, &style) in spellings.styles.iter().enumerate().filter(|(_, style)| style.mark != 0) {
            let Some(number) = Number::scan_inferred(text, style, spellings).filter(Number::is_in_float_range) else {
                self.tally.numbers[index] |= NUMBER_MISMATCH;
                continue;
            };
            fits = true;
            // Bare digits read alike in every style.
            let is_bare = number.traits & (NUMBER_FRACTION | NUMBER_GROUPED) == 0;
            let is_own = is_bare || style == self.rule.style;
            if is_own {
                *cell = number_cell(self.rule, number);
            }
            let styles = index..if is_bare { STYLES } else { index + 1 };
            let mut traits = number.traits | number.spelling_traits(text);
            if number.may_be_rounded()
                && self.tally.numbers[styles.clone()].iter().any(|seen| seen & NUMBER_ROUNDED == 0)
            {
                let is_converted = is_own && self.rule.kind == Kind::Float;
                let float = if is_converted { cell.map(|bits| f64::from_bits(bits as u64)) } else { number.to_f64() };
                traits |= if number.is_rounded_to(float) { NUMBER_ROUNDED } else { 0 };
            }
            for index in styles {
                self.tally.numbers[index] |= traits;
                self.tally.whole_digits[index] = self.tally.whole_digits[index].max(number.whole_digits);
                self.tally.fraction_digits[index] = self.tally.fraction_digits[index].max(number.fraction_digits);
            }
            if is_bare {
                self.tally.traits |= if number.whole_digits > 0 { TRAIT_BARE } else { 0 };
                break;
            }
        }
        fits
    }

    /// The candidates that match. The rule's own pattern goes first, since a match rules out most others.
    #[inline(always)]
    fn tally_datetimes(&mut self, text: &[u8], mut candidates: u32, cell: &mut Option<i128>) -> u32 {
        let own = u32::from(self.rule.pattern);
        let mut matched = 0;
        while candidates != 0 {
            let index = if candidates >> own & 1 == 1 { own } else { candidates.trailing_zeros() };
            let pattern = &self.rules.spellings.patterns[index as usize];
            candidates &= !(1 << index);
            if let Some(datetime) = self.datetime(text, index) {
                matched |= 1 << index;
                candidates &= pattern.rivals;
                self.tally.traits |= datetime.traits;
                if index == own && matches!(self.rule.kind, Kind::Date | Kind::Time | Kind::Timestamp) {
                    *cell = self.rules.temporal_cell(self.rule, datetime, &mut self.tally);
                }
            }
        }
        matched
    }
}

/// The text in `="0041"`, which programs write so that a spreadsheet keeps a code's zeros.
/// With more quotes inside, as in `="a"&"b"`, the field is no such formula.
#[inline(always)]
pub fn formula_text(field: &[u8]) -> Option<&[u8]> {
    match field {
        [b'=', b'"', text @ .., b'"'] if !text.contains(&b'"') => Some(text),
        _ => None,
    }
}

impl ColumnRule {
    /// The text of a formula, if the field is one and this column reads such.
    #[inline(always)]
    pub fn formula_text<'a>(&self, field: &'a [u8]) -> Option<&'a [u8]> {
        if self.flags & RULE_FORMULAS == 0 { None } else { formula_text(field) }
    }
}
