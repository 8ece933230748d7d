//! From a column's summary to its type.

use super::{Clues, Reading, Stray, Summary, TimeOptions, TimestampUnit, Type};
use crate::abi::*;
use crate::values::Patterns;

const POINT: usize = 0;
const COMMA: usize = 1;

/// Why a column's type may not be what the user expects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// Most values are of a family of types, but not all.
    Stray {
        family: usize,
        first: Stray,
        count: u64,
    },
    /// The numbers read differently with a decimal point and a decimal comma.
    NumberStyle,
    /// Beside `812`, the point in `2.155` may be for thousands.
    PointOrThousands,
    /// Some inputs have decimal commas and some decimal points, so no one style reads the numbers.
    InputsDiffer,
    /// The points could be for thousands, but the values are IP addresses.
    Addresses,
    /// Groups of digits with spaces between them might be codes.
    SpacedDigits,
    /// Day and month could be in either of these patterns' orders.
    DateOrder(u8, u8),
    /// The patterns that read every value, all of which lack a century.
    ShortYears(u32),
    /// Every value is of one family, but no one spelling covers them.
    MixedSpellings {
        family: usize,
    },
    MixedZones,
    NanosOutOfRange,
    /// The column is float64, though that rounds some values.
    Rounded,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    pub reading: Reading,
    pub doubt: Option<Doubt>,
}

impl Decision {
    fn sure(reading: Reading) -> Self {
        Decision { reading, doubt: None }
    }

    fn text(doubt: Doubt) -> Self {
        Decision { reading: Reading::TEXT, doubt: Some(doubt) }
    }
}

/// Decides types, knowing what the whole file says of its numbers.
pub struct Inference<'a> {
    patterns: &'a Patterns,
    styles: [NumberStyle; STYLES],
    times: &'a TimeOptions,
    /// Semicolons part the fields, as they do where a point marks thousands.
    has_semicolons: bool,
    /// The styles that some column can only be read in.
    settled: [bool; STYLES],
    /// Whether spaces are known to group digits.
    spaces_group: bool,
}

impl<'a> Inference<'a> {
    pub fn new<'s>(
        patterns: &'a Patterns,
        styles: [NumberStyle; STYLES],
        times: &'a TimeOptions,
        has_semicolons: bool,
        columns: impl Iterator<Item = &'s Summary>,
    ) -> Self {
        let mut inference =
            Inference { patterns, styles, times, has_semicolons, settled: [false; STYLES], spaces_group: false };
        for summary in columns.filter(|summary| summary.values > 0 && summary.fits[FAMILY_NUMBER] == summary.values) {
            if summary.traits & TRAIT_FORMULA != 0 {
                continue;
            }
            let fitting = inference.fitting_styles(summary);
            let [style] = fitting[..] else { continue };
            let traits = summary.number_traits(style);
            if traits & NUMBER_CODE == 0
                && (traits & NUMBER_FRACTION != 0 || traits & (NUMBER_GROUPED | NUMBER_SPACED) == NUMBER_GROUPED)
            {
                inference.settled[style] = true;
                inference.spaces_group |= style == COMMA || traits & NUMBER_SPACED != 0;
            }
        }
        inference
    }

    /// The style of the file's numbers, if it has just one.
    pub fn file_style(&self) -> Option<NumberStyle> {
        (self.settled[POINT] != self.settled[COMMA]).then_some(self.styles[usize::from(self.settled[COMMA])])
    }

    fn fitting_styles(&self, summary: &Summary) -> Vec<usize> {
        (0..STYLES)
            .filter(|&style| self.styles[style].mark != 0 && summary.number_traits(style) & NUMBER_MISMATCH == 0)
            .collect()
    }

    /// `candidates` are the patterns that the column was weighed against.
    pub fn decide(&self, summary: &Summary, clues: Clues, candidates: u32) -> Decision {
        let is_all = |family: usize| summary.fits[family] == summary.values;
        let matching = candidates & !summary.pattern_mismatches;
        if summary.traits & TRAIT_FORMULA != 0 {
            Decision::sure(Reading::TEXT)
        } else if summary.values == 0 && summary.traits & NUMBER_NULL != 0 {
            // As text, the column would keep the numbers that mean null.
            let style = if self.styles[POINT].mark != 0 { POINT } else { COMMA };
            Decision::sure(Reading { style: self.styles[style], ..Reading::of(Type::Float(8)) })
        } else if summary.values == 0 {
            Decision::sure(Reading::TEXT)
        } else if is_all(FAMILY_BOOL) {
            Decision::sure(Reading::of(Type::Bool))
        } else if matching != 0 {
            self.moment(summary, matching)
        } else if is_all(FAMILY_NUMBER) {
            self.number(summary, clues)
        } else {
            let family = (0..FAMILIES).max_by_key(|&family| summary.fits[family]).unwrap_or(FAMILY_NUMBER);
            let has_codes = family == FAMILY_NUMBER
                && (summary.number_traits(POINT) | summary.number_traits(COMMA)) & NUMBER_CODE != 0;
            match summary.first_mismatch[family].clone() {
                _ if has_codes || 2 * summary.fits[family] <= summary.values => Decision::sure(Reading::TEXT),
                Some(first) => {
                    Decision::text(Doubt::Stray { family, first, count: summary.values - summary.fits[family] })
                }
                None => Decision::text(Doubt::MixedSpellings { family }),
            }
        }
    }

    fn number(&self, summary: &Summary, clues: Clues) -> Decision {
        let fitting = self.fitting_styles(summary);
        let has = |style: usize, traits: u32| summary.number_traits(style) & traits != 0;
        if (0..STYLES).any(|style| has(style, NUMBER_CODE)) {
            return Decision::sure(Reading::TEXT);
        }
        if clues.are_addresses() && !fitting.is_empty() {
            return Decision::text(Doubt::Addresses);
        }
        let style = match (&fitting[..], self.settled) {
            ([], _) => return Decision::text(Doubt::MixedSpellings { family: FAMILY_NUMBER }),
            (&[only], _) => only,
            _ if !has(POINT, NUMBER_FRACTION) && !has(COMMA, NUMBER_FRACTION) => POINT,
            (_, [false, true]) => COMMA,
            (_, [true, false]) => POINT,
            (_, [false, false]) if !has(COMMA, NUMBER_FRACTION) => {
                if self.has_semicolons && summary.traits & TRAIT_BARE != 0 && !has(POINT, NUMBER_SCIENTIFIC) {
                    return Decision::text(Doubt::PointOrThousands);
                }
                POINT // 1.250 alone is read as it looks
            }
            _ if clues.forbids(POINT) && clues.forbids(COMMA) => return Decision::text(Doubt::InputsDiffer),
            _ => return Decision::text(Doubt::NumberStyle),
        };
        if clues.forbids(style) {
            return Decision::text(Doubt::InputsDiffer);
        }
        if has(style, NUMBER_SPACED)
            && !has(style, NUMBER_FRACTION)
            && !self.spaces_group
            && self.styles[POINT].mark != 0
        {
            return Decision::text(Doubt::SpacedDigits);
        }

        let scale = summary.fraction_digits[style];
        let decimal = Type::Decimal { precision: DECIMAL_DIGITS as u8, scale: scale as u8 };
        // Exponents are a sign of floats, unless there is an integer that a float would change.
        let suits_decimal =
            !has(style, NUMBER_SPECIAL) && (!has(style, NUMBER_SCIENTIFIC) || has(style, NUMBER_LONG_INTEGER));
        let (kind, doubt) = if has(style, NUMBER_PAST_DECIMAL) {
            return Decision::sure(Reading::TEXT);
        } else if !has(style, NUMBER_FRACTION | NUMBER_SCIENTIFIC) {
            (if has(style, NUMBER_PAST_INT64) { decimal } else { Type::Int(8) }, None)
        } else if !has(style, NUMBER_PAST_FLOAT) {
            (Type::Float(8), None)
        } else if suits_decimal && summary.whole_digits[style] + scale <= DECIMAL_DIGITS {
            (decimal, None)
        } else if summary.whole_digits[style] > f64::MAX_10_EXP as u32 {
            return Decision::sure(Reading::TEXT);
        } else {
            (Type::Float(8), Some(Doubt::Rounded))
        };
        Decision { reading: Reading { style: self.styles[style], ..Reading::of(kind) }, doubt }
    }

    fn moment(&self, summary: &Summary, matching: u32) -> Decision {
        let custom = matching & !Patterns::BUILT_IN;
        let usable = if custom != 0 { custom } else { matching & !self.patterns.lacking_century() };
        let has = |traits: u32| summary.traits & traits == traits;
        let pattern = usable.trailing_zeros() as u8;
        let kind = if usable == 0 {
            return Decision::text(Doubt::ShortYears(matching));
        } else if usable.count_ones() > 1 {
            return Decision::text(Doubt::DateOrder(pattern, usable.ilog2() as u8));
        } else if usable & self.patterns.dated() == 0 {
            if has(TRAIT_NANOS) {
                return Decision::sure(Reading::TEXT);
            }
            Type::Time
        } else if !has(TRAIT_CLOCK) {
            Type::Date
        } else if has(TRAIT_ZONED | TRAIT_LOCAL) && self.times.zone.is_none() {
            return Decision::text(Doubt::MixedZones);
        } else if has(TRAIT_NANOS | TRAIT_PAST_NANOS) && self.times.unit.is_none() {
            return Decision::text(Doubt::NanosOutOfRange);
        } else {
            let needed = if has(TRAIT_NANOS) { TimestampUnit::Nanos } else { TimestampUnit::Micros };
            Type::Timestamp {
                zoned: has(TRAIT_ZONED) || self.times.zone.is_some(),
                unit: self.times.unit.unwrap_or(needed),
            }
        };
        Decision::sure(Reading { pattern, ..Reading::of(kind) })
    }
}
