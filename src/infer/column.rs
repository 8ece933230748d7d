//! From an inferred column's evidence to its type.

use super::marks::{COMMA, Marks, POINT};
use super::{ColumnEvidence, FirstMismatch, Inference, Summary};
use crate::abi::*;
use crate::schema::{ColumnFormat, TimestampUnit, Type};
use crate::values::Patterns;

/// Why a column's type may not be what the user expects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TypeWarning {
    /// Most values are of a family of types, but not all.
    Mismatch {
        family: usize,
        first: FirstMismatch,
        count: u64,
    },
    /// The numbers read differently with a decimal point and a decimal comma.
    NumberStyle,
    /// The point in `2.155` may be for thousands.
    PointOrThousands,
    /// Some inputs have decimal commas and some decimal points, so no one style reads the numbers.
    InputsDiffer,
    /// The points could be for thousands, but at least half of the values are IP addresses.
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
    pub format: ColumnFormat,
    pub warning: Option<TypeWarning>,
}

impl Decision {
    fn sure(format: ColumnFormat) -> Self {
        Decision { format, warning: None }
    }

    fn text(warning: TypeWarning) -> Self {
        Decision { format: ColumnFormat::TEXT, warning: Some(warning) }
    }
}

impl Inference<'_> {
    pub(super) fn decide_inferred(&self, index: usize, evidence: &ColumnEvidence, marks: &Marks) -> Decision {
        let summary = &evidence.summary;
        let is_all = |family: usize| summary.fits[family] == summary.values;
        let matching = self.columns[index].candidates & !summary.pattern_mismatches;
        if summary.traits & TRAIT_FORMULA != 0 {
            Decision::sure(ColumnFormat::TEXT)
        } else if summary.values == 0 && summary.traits & NUMBER_NULL != 0 {
            // As text, the column would keep the numbers that mean null.
            let style = if self.styles[POINT].mark != 0 { POINT } else { COMMA };
            Decision::sure(ColumnFormat { style: self.styles[style], ..ColumnFormat::of(Type::Float(8)) })
        } else if summary.values == 0 {
            Decision::sure(ColumnFormat::TEXT)
        } else if is_all(FAMILY_BOOL) {
            Decision::sure(ColumnFormat::of(Type::Bool))
        } else if matching != 0 {
            self.moment(summary, matching)
        } else if is_all(FAMILY_NUMBER) {
            self.number(index, evidence, marks)
        } else {
            let family = (0..FAMILIES).max_by_key(|&family| summary.fits[family]).unwrap_or(FAMILY_NUMBER);
            let has_codes = family == FAMILY_NUMBER
                && (summary.number_traits(POINT) | summary.number_traits(COMMA)) & NUMBER_CODE != 0;
            match summary.first_mismatch[family].clone() {
                _ if has_codes || 2 * summary.fits[family] <= summary.values => Decision::sure(ColumnFormat::TEXT),
                Some(first) => Decision::text(TypeWarning::Mismatch {
                    family,
                    first,
                    count: summary.values - summary.fits[family],
                }),
                None => Decision::text(TypeWarning::MixedSpellings { family }),
            }
        }
    }

    fn number(&self, index: usize, evidence: &ColumnEvidence, marks: &Marks) -> Decision {
        let summary = &evidence.summary;
        let has = |style: usize, traits: u32| summary.number_traits(style) & traits != 0;
        if (0..STYLES).any(|style| has(style, NUMBER_CODE)) {
            return Decision::sure(ColumnFormat::TEXT);
        }
        if 2 * evidence.addresses >= summary.values {
            return Decision::text(TypeWarning::Addresses);
        }
        let has_mark = [POINT, COMMA].map(|style| has(style, NUMBER_FRACTION));
        let choice = match [POINT, COMMA].map(|style| self.styles[style].mark != 0 && !has(style, NUMBER_MISMATCH)) {
            [false, false] => Err(TypeWarning::MixedSpellings { family: FAMILY_NUMBER }),
            [true, false] => Ok(POINT),
            [false, true] => Ok(COMMA),
            [true, true] if has_mark == [false, false] => Ok(POINT),
            [true, true] => marks.choose(has_mark),
        };
        let style = match choice {
            Ok(style) if !marks.changes_an_input(index, style) => style,
            Ok(_) => return Decision::text(TypeWarning::InputsDiffer),
            Err(TypeWarning::NumberStyle | TypeWarning::PointOrThousands)
                if (0..STYLES).all(|style| marks.changes_an_input(index, style)) =>
            {
                return Decision::text(TypeWarning::InputsDiffer);
            }
            Err(warning) => return Decision::text(warning),
        };
        if has(style, NUMBER_SPACED) && !has_mark[style] && !marks.spaces_group && self.styles[POINT].mark != 0 {
            return Decision::text(TypeWarning::SpacedDigits);
        }

        let scale = summary.fraction_digits[style];
        let decimal = Type::Decimal { precision: DECIMAL_DIGITS as u8, scale: scale as u8 };
        // Exponents are a sign of floats, unless there is an integer that a float would change.
        let suits_decimal =
            !has(style, NUMBER_SPECIAL) && (!has(style, NUMBER_SCIENTIFIC) || has(style, NUMBER_LONG_INTEGER));
        let (kind, warning) = if has(style, NUMBER_PAST_DECIMAL) {
            return Decision::sure(ColumnFormat::TEXT);
        } else if !has(style, NUMBER_FRACTION | NUMBER_SCIENTIFIC) {
            (if has(style, NUMBER_PAST_INT64) { decimal } else { Type::Int(8) }, None)
        } else if !has(style, NUMBER_PAST_FLOAT) {
            (Type::Float(8), None)
        } else if suits_decimal && summary.whole_digits[style] + scale <= DECIMAL_DIGITS {
            (decimal, None)
        } else if summary.whole_digits[style] > f64::MAX_10_EXP as u32 {
            return Decision::sure(ColumnFormat::TEXT);
        } else {
            (Type::Float(8), Some(TypeWarning::Rounded))
        };
        Decision { format: ColumnFormat { style: self.styles[style], ..ColumnFormat::of(kind) }, warning }
    }

    fn moment(&self, summary: &Summary, matching: u32) -> Decision {
        let custom = matching & !Patterns::BUILT_IN;
        let usable = if custom != 0 { custom } else { matching & !self.patterns.lacking_century() };
        let has = |traits: u32| summary.traits & traits == traits;
        let pattern = usable.trailing_zeros() as u8;
        let kind = if usable == 0 {
            return Decision::text(TypeWarning::ShortYears(matching));
        } else if usable.count_ones() > 1 {
            return Decision::text(TypeWarning::DateOrder(pattern, usable.ilog2() as u8));
        } else if usable & self.patterns.dated() == 0 {
            if has(TRAIT_NANOS) {
                return Decision::sure(ColumnFormat::TEXT);
            }
            Type::Time
        } else if !has(TRAIT_CLOCK) {
            Type::Date
        } else if has(TRAIT_ZONED | TRAIT_LOCAL) && self.times.zone.is_none() {
            return Decision::text(TypeWarning::MixedZones);
        } else if has(TRAIT_NANOS | TRAIT_PAST_NANOS) && self.times.unit.is_none() {
            return Decision::text(TypeWarning::NanosOutOfRange);
        } else {
            let needed = if has(TRAIT_NANOS) { TimestampUnit::Nanos } else { TimestampUnit::Micros };
            Type::Timestamp {
                zoned: has(TRAIT_ZONED) || self.times.zone.is_some(),
                unit: self.times.unit.unwrap_or(needed),
            }
        };
        Decision::sure(ColumnFormat { pattern, ..ColumnFormat::of(kind) })
    }
}
