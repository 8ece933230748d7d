//! Typed values, and how unlike types meet.

use super::lower::Lowerer;
use super::program::NULL;
use super::tree::Mistake;
use crate::abi::*;
use crate::display::quoted;
use crate::schema::{Reading, Type};
use crate::values::{Number, Patterns, Rules};
use std::ops::Range;

pub const INT: Type = Type::Int(8);
pub const FLOAT: Type = Type::Float(8);
pub const MAX_DIGITS: u8 = 38;
/// The first and last days of the years that have four digits.
const DAYS: (i128, i128) = (-719_162, 2_932_896);
const WHY_TEXT: &str = "csvgpu schema says why a column has its type, and --type declares another";

/// The value of part of an expression.
#[derive(Clone)]
pub struct Term {
    pub operand: u32,
    /// `None` for a bare NULL.
    pub kind: Option<Type>,
    /// How it was written, if it is a literal, which adapts to what it meets.
    pub literal: Option<String>,
    pub at: Range<usize>,
    /// It is a column that is text only for want of values, and so is null to whatever wants another type.
    pub is_blank: bool,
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

/// How many of an exact type's units make a one, or a day.
pub fn units(kind: Type) -> i128 {
    match kind {
        Type::Timestamp { nanos: true, .. } => 86_400_000_000_000,
        Type::Timestamp { .. } | Type::Time => 86_400_000_000,
        _ => 10i128.pow(kind.scale().into()),
    }
}

/// A number with no exponent that a decimal can hold: its digits, and how many follow the point.
fn exact_number(text: &str) -> Option<(i128, u8)> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    let scale = u8::try_from(fraction.len()).ok().filter(|&scale| scale <= MAX_DIGITS)?;
    (digits.unsigned_abs() < 10u128.pow(MAX_DIGITS.into())).then_some((digits, scale))
}

impl Term {
    pub fn of(operand: u32, kind: Type, at: &Range<usize>) -> Term {
        Term { operand, kind: Some(kind), literal: None, at: at.clone(), is_blank: false }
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
        exact_number(self.literal.as_ref().filter(|_| self.kind.is_some_and(Type::is_number))?)
    }

    /// Its digits after the point: a literal's as it was written, or else its type's.
    pub fn scale(&self) -> u8 {
        self.exactly().map_or(self.kind.map_or(0, Type::scale), |(_, scale)| scale)
    }

    /// Fails unless it is NULL or its type passes the test.
    pub fn expect(&self, wanted: &str, test: impl Fn(Type) -> bool) -> Result<(), Mistake> {
        let Some(kind) = self.kind.filter(|&kind| !test(kind)) else { return Ok(()) };
        let hint = match (kind, &self.literal) {
            (Type::String, Some(_)) => "'single quotes' make text; a number has none, and a name has \"double quotes\"",
            _ if wanted == "true or false" => "compare it with something, as in qty > 0",
            _ => WHY_TEXT,
        };
        Err(Mistake::new(&self.at, format!("expected {wanted}, found {kind}"), hint))
    }
}

/// The type that can hold all the terms, or `None` if they are all NULL.
pub fn common_type(terms: &[Term]) -> Result<Option<Type>, Mistake> {
    let kinds = || terms.iter().filter_map(|term| Some((widened(term.kind?), term.literal.is_some())));
    // Text gets the blame for a clash, and otherwise a literal does.
    let Some((lead, _)) = kinds().min_by_key(|&(kind, is_literal)| (kind == Type::String, is_literal)) else {
        return Ok(None);
    };
    let is_dated = |kind: Type| matches!(kind, Type::Date | Type::Timestamp { .. });
    for term in
        terms.iter().filter(|term| !(lead.is_temporal() && term.kind == Some(Type::String) && term.literal.is_some()))
    {
        let wanted = if lead.is_number() { "a number".into() } else { lead.to_string() };
        term.expect(&wanted, |kind| {
            widened(kind) == lead || (kind.is_number() && lead.is_number()) || (is_dated(kind) && is_dated(lead))
        })?;
    }
    if lead.is_number() {
        let has = |test: fn(Type) -> bool| kinds().any(|(kind, _)| test(kind));
        let is_inexact = |term: &Term| matches!(term.kind, Some(Type::Float(_))) && term.exactly().is_none();
        let scales = terms.iter().map(Term::scale);
        return Ok(Some(match has(|kind| kind.kind() == Kind::Decimal) {
            true if !terms.iter().any(is_inexact) => decimal(scales.max().unwrap_or(0)),
            _ if has(|kind| kind == FLOAT) => FLOAT,
            _ => INT,
        }));
    }
    let stamps = || {
        kinds().filter_map(|(kind, is_literal)| {
            if let Type::Timestamp { zoned, nanos } = kind { Some((zoned, nanos, is_literal)) } else { None }
        })
    };
    let zoned = stamps().any(|(zoned, ..)| zoned);
    if zoned && stamps().any(|(zoned, _, is_literal)| !zoned && !is_literal) {
        let at = terms[0].at.start..terms[terms.len() - 1].at.end;
        return Err(Mistake::new(
            &at,
            "one timestamp has a zone and another has none",
            "--type COL=timestamptz takes a column's times as UTC",
        ));
    }
    Ok(Some(if stamps().next().is_some() {
        Type::Timestamp { zoned, nanos: stamps().any(|(_, nanos, _)| nanos) }
    } else {
        lead
    }))
}

impl Lowerer<'_> {
    pub(super) fn number(&mut self, text: String, at: &Range<usize>) -> Result<Term, Mistake> {
        let style = NumberStyle { mark: b'.', group: 0 };
        let (operand, kind) = match (exact_number(&text), Number::scan(text.as_bytes(), style).and_then(Number::to_f64))
        {
            (Some((digits, _)), _) if !text.contains('.') => {
                (self.code.exact(digits), if i64::try_from(digits).is_ok() { INT } else { decimal(0) })
            }
            (_, Some(value)) if value.is_finite() => (self.code.float(value), FLOAT),
            _ => return Err(Mistake::new(at, "no type can hold this number", "a float64 reaches 1e308")),
        };
        Ok(Term { literal: Some(text), ..Term::of(operand, kind, at) })
    }

    /// A literal, of the narrowest type from `kind` on that holds it.
    pub(super) fn moment(&mut self, kind: Type, text: &str, at: &Range<usize>) -> Result<Term, Mistake> {
        let rules = Rules::new(Patterns::default().spellings(Default::default(), false), &[]);
        let stamp = |zoned, nanos| Type::Timestamp { zoned, nanos };
        let (kinds, pattern, example) = match kind {
            Type::Date => (vec![kind], ISO_PATTERN, "2024-01-31"),
            Type::Time => (vec![kind], CLOCK_PATTERN as u8, "18:30:00"),
            _ => (
                vec![kind, stamp(false, true), stamp(true, false), stamp(true, true)],
                ISO_PATTERN,
                "2024-01-31 18:30:00",
            ),
        };
        let read = |kind| Some((Reading { pattern, ..Reading::of(kind) }.cell(&rules, text.as_bytes())?, kind));
        let Some((cell, kind)) = kinds.into_iter().find_map(read) else {
            return Err(Mistake::new(
                at,
                format!("{} is not a {kind}", quoted(text)),
                format!("write it like '{example}'"),
            ));
        };
        Ok(Term { literal: Some(text.into()), ..Term::of(self.code.exact(cell), kind, at) })
    }

    /// The terms' common type, and their operands in it. An exact one may lie beyond that type's range.
    pub(super) fn unify(&mut self, terms: &[Term]) -> Result<(Option<Type>, Vec<u32>), Mistake> {
        let is_typed = terms.iter().any(|term| term.kind.is_some_and(|kind| widened(kind) != Type::String));
        let terms: &[Term] =
            &terms.iter().map(|term| if is_typed { term.typed() } else { term.clone() }).collect::<Vec<_>>();
        let Some(kind) = common_type(terms)? else {
            return Ok((None, terms.iter().map(|term| term.operand).collect()));
        };
        let is_spelled = |term: &Term| kind.is_temporal() && term.kind == Some(Type::String);
        if terms.iter().any(is_spelled) {
            let least = if kind == Type::Time { kind } else { Type::Timestamp { zoned: false, nanos: false } };
            let mut read = |term: &Term| match term.literal.as_ref().filter(|_| is_spelled(term)) {
                Some(text) if kind == Type::Date => self
                    .moment(kind, text, &term.at)
                    .or_else(|mistake| self.moment(least, text, &term.at).or(Err(mistake))),
                Some(text) => self.moment(least, text, &term.at),
                None => Ok(term.clone()),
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
            Some((digits, scale)) if own == FLOAT => (self.code.exact(digits), decimal(scale)),
            _ => (term.operand, own),
        };
        if kind == FLOAT {
            let divisor = self.code.exact(units(own));
            return self.code.emit(Op::ToFloat, &[operand, divisor]);
        }
        self.by_constant(Op::Rescale, operand, units(kind) / units(own))
    }

    /// An operation that does nothing when its second operand is 1.
    pub(super) fn by_constant(&mut self, op: Op, operand: u32, constant: i128) -> u32 {
        if constant == 1 {
            return operand;
        }
        let constant = self.code.exact(constant);
        self.code.emit(op, &[operand, constant])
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
        let operand = range.map_or(operand, |(least, most)| {
            let operands = [operand, self.code.exact(least), self.code.exact(most)];
            self.code.emit(Op::Fit, &operands)
        });
        Term { operand, kind, literal: None, at: at.clone(), is_blank: false }
    }
}
