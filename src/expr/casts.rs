//! `CAST`, including the conversion of any value to text.

use super::program::{ErrorCause, NULL, ProgramBuilder};
use super::terms::{Term, units, widened};
use super::tree::ExprError;
use crate::abi::*;
use crate::schema::{ColumnFormat, TimestampUnit, Type};
use std::ops::Range;

impl ProgramBuilder {
    /// For `TRY_CAST`, a value that does not fit gives null instead of an error.
    pub(super) fn explicit_cast(
        &mut self,
        term: &Term,
        kind: Type,
        is_try_cast: bool,
        at: &Range<usize>,
    ) -> Result<Term, ExprError> {
        let first = self.len();
        let hint = "cast it to string first, if its text would do";
        let refusal = |own| ExprError::new(at, format!("cannot cast {own} to {kind}"), hint);
        let mut operand = match term.kind {
            None => NULL,
            Some(own) => self.converted(term, own, kind).ok_or_else(|| refusal(own))?,
        };
        self.set_cause(first, ErrorCause::Cast(kind));
        if is_try_cast {
            operand = self.emit(Op::Try, &[operand, term.operand]);
        }
        Ok(Term { is_cast: true, ..Term::of(operand, kind, at) })
    }

    /// Converts a term to text, and returns the operand.
    pub(super) fn as_text(&mut self, term: &Term) -> u32 {
        match (term.kind, term.number_literal()) {
            (_, Some(digits)) if term.exactly().is_some() => self.text(digits),
            (Some(kind), _) if widened(kind) != Type::String => {
                self.formatted.push(term.operand);
                let rule = self.rule(ColumnFormat::of(kind).rule(0, 0));
                let (local, offset) = self.local_time(term.operand, kind);
                self.emit_with(Op::Format, rule, &[local, offset])
            }
            _ => term.operand,
        }
    }

    fn converted(&mut self, term: &Term, own: Type, kind: Type) -> Option<u32> {
        let is_countable = |kind: Type| kind.is_number() || kind == Type::Bool;
        let operand = term.operand;
        let (local, _) = self.local_time(operand, own);
        Some(match (own, kind) {
            _ if own == kind && term.exactly().is_none() => operand,
            (_, Type::String) => self.as_text(term),
            (_, Type::Varchar(most)) => {
                let text = self.as_text(term);
                let length = self.emit(Op::Length, &[text]);
                let check = self.within(length, 0, most.into());
                self.checked_by(check, text)
            }
            (Type::String | Type::Varchar(_), _) => {
                // Text is read as the widest of its kind, which then shows whether the type would round it.
                let widest = match kind {
                    Type::Float(_) => Type::Float(8),
                    Type::Timestamp { zoned, unit: TimestampUnit::Millis } => {
                        Type::Timestamp { zoned, unit: TimestampUnit::Micros }
                    }
                    _ => kind,
                };
                let parsed = Term::of(self.parsed(operand, widest), widest, &term.at);
                return self.converted(&parsed, widest, kind);
            }
            (_, Type::Float(width)) if is_countable(own) => {
                let float = if own.kind() == Kind::Float { operand } else { self.exact_as_float(operand, own) };
                if width == 4 { self.emit(Op::Narrow, &[float]) } else { float }
            }
            _ if is_countable(own) && is_countable(kind) => {
                let exact = match (own, term.exactly()) {
                    (_, Some((digits, scale))) => {
                        let digits = self.exact(digits);
                        self.rescaled(digits, 10i128.pow(scale.into()), units(kind))
                    }
                    (Type::Float(width), _) => self.float_as_exact(operand, width, kind),
                    _ => self.rescaled(operand, units(own), units(kind)),
                };
                self.in_range_of(exact, kind)
            }
            (Type::Timestamp { .. }, Type::Date) => self.by_constant(Op::DivideDown, local, units(own)),
            (Type::Timestamp { .. }, Type::Time) => {
                let since_midnight = self.past_multiple(local, units(own));
                self.rescaled(since_midnight, units(own), units(kind))
            }
            (Type::Date | Type::Timestamp { .. }, Type::Timestamp { zoned, .. }) => {
                let datetime = self.rescaled(if zoned { operand } else { local }, units(own), units(kind));
                let datetime = self.rezoned(datetime, own, kind);
                self.in_range_of(datetime, kind)
            }
            _ => return None,
        })
    }

    /// Text as a value of a type. A timestamp that states no offset is a local time.
    fn parsed(&mut self, text: u32, kind: Type) -> u32 {
        let rule = self.rule(parsing_rule(kind));
        let stated = self.emit_with(Op::Parse, rule, &[text]);
        let (Type::Timestamp { zoned: true, unit }, Some(_)) = (kind, &self.options.times.zone) else { return stated };
        let local = self.parsed(text, Type::Timestamp { zoned: false, unit });
        let local = self.emit(Op::Try, &[local, text]);
        let instant = self.instant(local, kind, self.dst_choices());
        self.emit(Op::Coalesce, &[instant, stated])
    }

    /// The operand's Euclidean remainder by `step`.
    pub(super) fn past_multiple(&mut self, operand: u32, step: i128) -> u32 {
        let steps = self.by_constant(Op::DivideDown, operand, step);
        let multiple = self.by_constant(Op::Multiply, steps, step);
        self.emit(Op::Subtract, &[operand, multiple])
    }

    /// Converts from `from` units per whole to `to` units per whole. Losing digits is an error.
    fn rescaled(&mut self, operand: u32, from: i128, to: i128) -> u32 {
        if from <= to {
            return self.by_constant(Op::Multiply, operand, to / from);
        }
        let rest = self.by_constant(Op::Remainder, operand, from / to);
        let check = self.within(rest, 0, 0);
        let quotient = self.by_constant(Op::DivideDown, operand, from / to);
        self.checked_by(check, quotient)
    }

    fn float_as_exact(&mut self, float: u32, width: u8, kind: Type) -> u32 {
        let places = self.exact(kind.scale().into());
        self.emit_with(Op::ToExact, width.into(), &[float, places])
    }

    /// Converts an exact number to a float. It is an error unless the float converts back to the same digits.
    fn exact_as_float(&mut self, operand: u32, own: Type) -> u32 {
        let divisor = self.exact(units(own));
        let float = self.emit(Op::ToFloat, &[operand, divisor]);
        let back = self.float_as_exact(float, 8, own);
        let check = self.emit(Op::Fit, &[back, operand, operand]);
        self.checked_by(check, float)
    }

    fn in_range_of(&mut self, operand: u32, kind: Type) -> u32 {
        let bits = 8 * u32::from(kind.storage().width);
        let (least, most) = match kind {
            Type::Bool => (0, 1),
            Type::UInt(_) => (0, (1 << bits) - 1),
            Type::Decimal { precision, .. } => (1 - 10i128.pow(precision.into()), 10i128.pow(precision.into()) - 1),
            _ => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
        };
        self.within(operand, least, most)
    }

    /// The value, unless the check is null or an error.
    pub(super) fn checked_by(&mut self, check: u32, value: u32) -> u32 {
        let is_null = self.emit(Op::IsNull, &[check]);
        self.emit(Op::Choose, &[is_null, NULL, value])
    }
}

/// Reads numbers with a decimal point and no signs of money, and dates in ISO's form.
fn parsing_rule(kind: Type) -> ColumnRule {
    let pattern = if kind == Type::Time { CLOCK_PATTERN as u8 } else { ISO_PATTERN };
    let rule = ColumnFormat { style: NumberStyle::STANDARD, pattern, ..ColumnFormat::of(kind) }.rule(0, 0);
    let refused = match kind {
        Type::Float(_) => NUMBER_SPACED | NUMBER_ROUNDED | NUMBER_LONG_INTEGER,
        _ if kind.is_number() => NUMBER_SPACED,
        _ => 0,
    };
    ColumnRule { flags: rule.flags | RULE_DECLARED, refused, ..rule }
}
