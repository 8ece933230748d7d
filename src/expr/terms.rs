//! Typed values, and the rules that find their common type.

use super::program::NULL;
use super::tree::ExprError;
use crate::abi::*;
use crate::schema::{TimestampUnit, Type};
use std::ops::Range;

pub const INT: Type = Type::Int(8);
pub const FLOAT: Type = Type::Float(8);
pub const MAX_DIGITS: u8 = crate::abi::DECIMAL_DIGITS as u8;
/// What a condition must be.
pub const TRUTH: &str = "true or false";
const WHY_TEXT: &str = "csvgpu schema says why a column has its type, and ⟨type⟩ declares another";

/// The value of part of an expression.
#[derive(Clone)]
pub struct Term {
    pub operand: u32,
    /// `None` for a bare NULL.
    pub kind: Option<Type>,
    /// A literal's text. A literal adapts to what it meets.
    pub literal: Option<String>,
    pub at: Range<usize>,
    /// Whether the term is a column that is typed as text only because it has no values. It is null where another type
    /// is needed.
    pub is_blank: bool,
    /// Whether the user has named its type, which a column then keeps.
    pub is_cast: bool,
    /// For a float that is made only of integers and literals, the operand and the scale of its exact value.
    pub exact: Option<(u32, u8)>,
}

pub fn decimal(scale: u8) -> Type {
    Type::Decimal { precision: MAX_DIGITS, scale }
}

/// The type in which a column's values are computed.
pub fn widened(kind: Type) -> Type {
    match kind {
        Type::UInt(8) => decimal(0),
        Type::Int(_) | Type::UInt(_) => INT,
        Type::Float(_) => FLOAT,
        Type::Decimal { scale, .. } => decimal(scale),
        Type::Varchar(_) => Type::String,
        _ => kind,
    }
}

/// The number of an exact type's units in 1, or in a day for times.
pub fn units(kind: Type) -> i128 {
    match kind {
        Type::Timestamp { unit: TimestampUnit::Millis, .. } => 86_400_000,
        Type::Timestamp { unit: TimestampUnit::Nanos, .. } => 86_400_000_000_000,
        Type::Timestamp { .. } | Type::Time => 86_400_000_000,
        _ => 10i128.pow(kind.scale().into()),
    }
}

/// A number with no exponent that a decimal can hold: its digits, and how many follow the point.
pub fn exact_number(text: &str) -> Option<(i128, u8)> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    let scale = u8::try_from(fraction.len()).ok().filter(|&scale| scale <= MAX_DIGITS)?;
    (digits.unsigned_abs() < 10u128.pow(MAX_DIGITS.into())).then_some((digits, scale))
}

impl Term {
    pub fn of(operand: u32, kind: Type, at: &Range<usize>) -> Term {
        Term { operand, kind: Some(kind), literal: None, at: at.clone(), is_blank: false, is_cast: false, exact: None }
    }

    pub fn null(at: &Range<usize>) -> Term {
        Term { kind: None, ..Term::of(NULL, Type::String, at) }
    }

    /// The term, where text is not wanted.
    pub fn typed(&self) -> Term {
        if self.is_blank { Term::null(&self.at) } else { self.clone() }
    }

    /// The digits and scale of a literal number.
    pub fn exactly(&self) -> Option<(i128, u8)> {
        exact_number(self.number_literal()?)
    }

    /// The text of a literal number.
    pub fn number_literal(&self) -> Option<&str> {
        if self.kind.is_some_and(Type::is_number) { self.literal.as_deref() } else { None }
    }

    /// The term's digits after the point: a literal's as it was written, or else its type's.
    pub fn scale(&self) -> u8 {
        self.exactly().map_or(self.kind.map_or(0, Type::scale), |(_, scale)| scale)
    }

    /// The operand, if the term is text or NULL.
    pub fn string(&self) -> Result<u32, ExprError> {
        let is_text = |kind| widened(kind) == Type::String;
        let hint = "CAST(x AS string) makes text of any value, and ⟨type=COL=string⟩ keeps a column's own".into();
        self.expect("string", is_text).map(|()| self.operand).map_err(|error| ExprError { hint, ..error })
    }

    /// The operand, if the term is an integer or NULL.
    pub fn integer(&self) -> Result<u32, ExprError> {
        let term = self.typed();
        term.expect("a whole number", |kind| widened(kind) == INT).map(|()| term.operand)
    }

    /// The text of a string that must be known before any row is read.
    pub fn text_literal(&self, example: &str) -> Result<&str, ExprError> {
        match (&self.literal, self.kind) {
            (Some(text), Some(Type::String)) => Ok(text),
            _ => Err(ExprError::new(&self.at, "expected text in 'single quotes'", format!("as in {example}"))),
        }
    }

    /// Fails unless the term is NULL or its type passes the test.
    pub fn expect(&self, wanted: &str, test: impl Fn(Type) -> bool) -> Result<(), ExprError> {
        let Some(kind) = self.kind.filter(|&kind| !test(kind)) else { return Ok(()) };
        let hint = match (kind, &self.literal) {
            (Type::String, Some(_)) => "'single quotes' make text; a number has none, and a name has \"double quotes\"",
            _ if wanted == TRUTH => "compare it with something, as in qty > 0",
            _ => WHY_TEXT,
        };
        Err(ExprError::new(&self.at, format!("expected {wanted}, found {kind}"), hint))
    }
}

/// The type that can hold all the terms, or `None` if they are all NULL. `has_zone` is whether local times
/// have a known zone.
pub fn common_type(terms: &[Term], has_zone: bool) -> Result<Option<Type>, ExprError> {
    let kinds = || terms.iter().filter_map(|term| Some((widened(term.kind?), term.literal.is_some())));
    // A type error points at text first, and otherwise at a literal.
    let Some((lead, _)) = kinds().min_by_key(|&(kind, is_literal)| (kind == Type::String, is_literal)) else {
        return Ok(None);
    };
    let is_dated = |kind: Type| matches!(kind, Type::Date | Type::Timestamp { .. });
    let is_text_literal = |term: &Term| term.kind == Some(Type::String) && term.literal.is_some();
    let wanted = if lead.is_number() { "a number".into() } else { lead.to_string() };
    for term in terms.iter().filter(|term| !(lead.is_temporal() && is_text_literal(term))) {
        term.expect(&wanted, |kind| {
            widened(kind) == lead || (kind.is_number() && lead.is_number()) || (is_dated(kind) && is_dated(lead))
        })?;
    }
    if lead.is_number() {
        let has = |test: fn(Type) -> bool| kinds().any(|(kind, _)| test(kind));
        let is_inexact = |term: &Term| matches!(term.kind, Some(Type::Float(_))) && term.exactly().is_none();
        let scales = terms.iter().map(Term::scale);
        if has(|kind| kind.kind() == Kind::Decimal) && !terms.iter().any(is_inexact) {
            return Ok(Some(decimal(scales.max().unwrap_or(0))));
        }
        return Ok(Some(if has(|kind| kind == FLOAT) { FLOAT } else { INT }));
    }
    let stamps = kinds().filter_map(|(kind, is_literal)| match kind {
        Type::Timestamp { zoned, unit } => Some((zoned, unit, is_literal)),
        _ => None,
    });
    let zoned = stamps.clone().any(|(zoned, ..)| zoned);
    if zoned && !has_zone && stamps.clone().any(|(zoned, _, is_literal)| !zoned && !is_literal) {
        let at = terms[0].at.start..terms[terms.len() - 1].at.end;
        let hint = "⟨timezone⟩ says where the times with none were taken";
        return Err(ExprError::new(&at, "one timestamp has a zone and another has none", hint));
    }
    let finest = stamps.map(|(_, unit, _)| unit).max();
    Ok(Some(finest.map_or(lead, |unit| Type::Timestamp { zoned, unit })))
}
