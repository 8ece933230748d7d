//! Reads literals, and brings terms to a common type.

use super::program::ProgramBuilder;
use super::terms::{FLOAT, INT, MAX_DIGITS, Term, common_type, decimal, exact_number, units, widened};
use super::tree::ExprError;
use crate::abi::*;
use crate::messages::quoted;
use crate::schema::{ColumnFormat, TimestampUnit, Type};
use crate::values::{DAY_SECONDS, Number, Rules};
use std::ops::Range;

/// The first and last days of the years that have four digits.
const DAYS: (i128, i128) = ((FIRST_SECOND / DAY_SECONDS) as i128, (LAST_SECOND / DAY_SECONDS) as i128);

impl ProgramBuilder {
    pub(super) fn number(&mut self, text: String, at: &Range<usize>) -> Result<Term, ExprError> {
        let style = NumberStyle::STANDARD;
        let (operand, kind) = match (exact_number(&text), Number::scan(text.as_bytes(), style).and_then(Number::to_f64))
        {
            (Some((digits, _)), _) if !text.contains('.') => {
                (self.exact(digits), if i64::try_from(digits).is_ok() { INT } else { decimal(0) })
            }
            (_, Some(value)) if value.is_finite() => (self.float(value), FLOAT),
            _ => return Err(ExprError::new(at, "no type can hold this number", "a float64 reaches 1e308")),
        };
        Ok(Term { literal: Some(text), ..Term::of(operand, kind, at) })
    }

    /// A literal, of the narrowest type from `kind` on that holds it.
    pub(super) fn datetime(&mut self, kind: Type, text: &str, at: &Range<usize>) -> Result<Term, ExprError> {
        // One that states no offset is a local time.
        if let Type::Timestamp { zoned: true, unit } = kind
            && let Ok(local) = self.datetime(Type::Timestamp { zoned: false, unit }, text, at)
            && let Some(Type::Timestamp { zoned: false, unit }) = local.kind
        {
            let kind = Type::Timestamp { zoned: true, unit };
            return Ok(Term { operand: self.cast(&local, kind), kind: Some(kind), ..local });
        }
        let rules = Rules::default();
        let mut kinds = vec![kind];
        if let Type::Timestamp { zoned, .. } = kind {
            let wider = [(zoned, TimestampUnit::Nanos), (true, TimestampUnit::Micros), (true, TimestampUnit::Nanos)];
            kinds.extend(wider.map(|(zoned, unit)| Type::Timestamp { zoned, unit }));
        }
        let (pattern, example) = match kind {
            Type::Date => (ISO_PATTERN, "2024-01-31"),
            Type::Time => (CLOCK_PATTERN as u8, "18:30:00"),
            _ => (ISO_PATTERN, "2024-01-31 18:30:00"),
        };
        let read =
            |kind| Some((ColumnFormat { pattern, ..ColumnFormat::of(kind) }.cell(&rules, text.as_bytes())?, kind));
        let Some((cell, kind)) = kinds.into_iter().find_map(read) else {
            let what = format!("{} is not a {kind}", quoted(text));
            return Err(ExprError::new(at, what, format!("write it like '{example}'")));
        };
        Ok(Term { literal: Some(text.into()), ..Term::of(self.exact(cell), kind, at) })
    }

    /// The terms' common type, and their operands in it. An exact one may lie beyond that type's range.
    pub(super) fn unify(&mut self, terms: &[Term]) -> Result<(Option<Type>, Vec<u32>), ExprError> {
        let is_typed = terms.iter().any(|term| term.kind.is_some_and(|kind| widened(kind) != Type::String));
        let terms: &[Term] =
            &terms.iter().map(|term| if is_typed { term.typed() } else { term.clone() }).collect::<Vec<_>>();
        let Some(kind) = common_type(terms, self.options.times.zone.is_some())? else {
            return Ok((None, terms.iter().map(|term| term.operand).collect()));
        };
        let is_text_operand = |term: &Term| kind.is_temporal() && term.kind == Some(Type::String);
        if terms.iter().any(is_text_operand) {
            let least =
                if kind == Type::Time { kind } else { Type::Timestamp { zoned: false, unit: TimestampUnit::Micros } };
            let mut read = |term: &Term| match &term.literal {
                Some(text) if is_text_operand(term) && kind == Type::Date => self
                    .datetime(kind, text, &term.at)
                    .or_else(|error| self.datetime(least, text, &term.at).or(Err(error))),
                Some(text) if is_text_operand(term) => self.datetime(least, text, &term.at),
                _ => Ok(term.clone()),
            };
            let terms = terms.iter().map(&mut read).collect::<Result<Vec<_>, _>>()?;
            return self.unify(&terms);
        }
        Ok((Some(kind), terms.iter().map(|term| self.cast(term, kind)).collect()))
    }

    /// `kind` is a common type of the term and others.
    pub(super) fn cast(&mut self, term: &Term, kind: Type) -> u32 {
        let Some(own) = term.kind.map(widened).filter(|&own| own != kind) else { return term.operand };
        let (operand, own) = match term.exactly() {
            Some((digits, scale)) if own == FLOAT => (self.exact(digits), decimal(scale)),
            _ => (term.operand, own),
        };
        if kind == FLOAT {
            let divisor = self.exact(units(own));
            return self.emit(Op::ToFloat, &[operand, divisor]);
        }
        let rescaled = self.by_constant(Op::Rescale, operand, units(kind) / units(own));
        // A literal midnight is most likely the start of a day, as in: ts >= '2024-03-10'
        let is_day = term.literal.as_ref().is_some_and(|text| own.is_temporal() && !text.contains(':'));
        self.rezoned(rescaled, if is_day { Type::Date } else { own }, kind)
    }

    /// An operation that does nothing when its second operand is 1.
    pub(super) fn by_constant(&mut self, op: Op, operand: u32, constant: i128) -> u32 {
        if constant == 1 {
            return operand;
        }
        let constant = self.exact(constant);
        self.emit(op, &[operand, constant])
    }

    /// A result, which overflows if its type cannot hold it.
    pub(super) fn fitted(&mut self, operand: u32, kind: Option<Type>, at: &Range<usize>) -> Term {
        let most = 10i128.pow(MAX_DIGITS.into()) - 1;
        let range = match kind {
            Some(INT | Type::Timestamp { .. }) => Some((i64::MIN.into(), i64::MAX.into())),
            Some(Type::Decimal { .. }) => Some((-most, most)),
            Some(Type::Date) => Some(DAYS),
            _ => None,
        };
        let operand = range.map_or(operand, |(least, most)| self.within(operand, least, most));
        Term { operand, kind, ..Term::null(at) }
    }

    /// The operand, which overflows outside the range.
    pub(super) fn within(&mut self, operand: u32, least: i128, most: i128) -> u32 {
        let operands = [operand, self.exact(least), self.exact(most)];
        self.emit(Op::Fit, &operands)
    }
}
