//! The functions.

use super::case::Case;
use super::program::{NULL, ProgramBuilder};
use super::string_functions::StringFunction;
use super::terms::{FLOAT, INT, MAX_DIGITS, Term, decimal, widened};
use super::time_functions::TimeFunction;
use super::tree::{ExprError, Operator};
use crate::abi::*;
use crate::messages::{counted, nearest, quoted};
use crate::schema::Type;
use std::ops::{Range, RangeInclusive};

#[derive(Clone, Copy)]
enum Function {
    /// From floats to a float.
    Float(Op),
    Abs,
    /// Holds the operation that rounds a float.
    Rounding(Op),
    Radians,
    /// Holds the `ORDER_` bit under which a later argument replaces an earlier one.
    Extreme(u32),
    Coalesce,
    Length,
    NullIf,
    OfStrings(StringFunction),
    OfTimes(TimeFunction),
    Random,
}

/// Each function's name, its allowed numbers of arguments, and its kind.
const FUNCTIONS: [(&str, RangeInclusive<usize>, Function); 45] = [
    ("abs", 1..=1, Function::Abs),
    ("round", 1..=2, Function::Rounding(Op::Round)),
    ("floor", 1..=1, Function::Rounding(Op::Floor)),
    ("ceil", 1..=1, Function::Rounding(Op::Ceil)),
    ("sqrt", 1..=1, Function::Float(Op::Sqrt)),
    ("exp", 1..=1, Function::Float(Op::Exp)),
    ("ln", 1..=1, Function::Float(Op::Ln)),
    ("pow", 2..=2, Function::Float(Op::Pow)),
    ("power", 2..=2, Function::Float(Op::Pow)),
    ("sin", 1..=1, Function::Float(Op::Sin)),
    ("cos", 1..=1, Function::Float(Op::Cos)),
    ("asin", 1..=1, Function::Float(Op::Asin)),
    ("atan2", 2..=2, Function::Float(Op::Atan2)),
    ("radians", 1..=1, Function::Radians),
    ("least", 1..=usize::MAX, Function::Extreme(ORDER_LESS)),
    ("greatest", 1..=usize::MAX, Function::Extreme(ORDER_GREATER)),
    ("coalesce", 1..=usize::MAX, Function::Coalesce),
    ("length", 1..=1, Function::Length),
    ("nullif", 2..=2, Function::NullIf),
    ("lower", 1..=1, Function::OfStrings(StringFunction::ChangeCase(Case::Lower))),
    ("upper", 1..=1, Function::OfStrings(StringFunction::ChangeCase(Case::Upper))),
    ("trim", 1..=2, Function::OfStrings(StringFunction::Trim(TRIM_START | TRIM_END))),
    ("ltrim", 1..=2, Function::OfStrings(StringFunction::Trim(TRIM_START))),
    ("rtrim", 1..=2, Function::OfStrings(StringFunction::Trim(TRIM_END))),
    ("substr", 2..=3, Function::OfStrings(StringFunction::Substring)),
    ("left", 2..=2, Function::OfStrings(StringFunction::End(Op::Left))),
    ("right", 2..=2, Function::OfStrings(StringFunction::End(Op::Right))),
    ("split_part", 3..=3, Function::OfStrings(StringFunction::SplitPart)),
    ("replace", 3..=3, Function::OfStrings(StringFunction::Replace)),
    ("concat", 1..=usize::MAX, Function::OfStrings(StringFunction::Concat)),
    ("starts_with", 2..=2, Function::OfStrings(StringFunction::Test(Op::StartsWith))),
    ("ends_with", 2..=2, Function::OfStrings(StringFunction::Test(Op::EndsWith))),
    ("contains", 2..=2, Function::OfStrings(StringFunction::Test(Op::Contains))),
    ("regexp_matches", 2..=3, Function::OfStrings(StringFunction::Matches)),
    ("regexp_extract", 2..=4, Function::OfStrings(StringFunction::Extract)),
    ("strptime", 2..=2, Function::OfTimes(TimeFunction::Parse { is_try: false })),
    ("try_strptime", 2..=2, Function::OfTimes(TimeFunction::Parse { is_try: true })),
    ("year", 1..=1, Function::OfTimes(TimeFunction::Civil(Op::Year))),
    ("month", 1..=1, Function::OfTimes(TimeFunction::Civil(Op::Month))),
    ("day", 1..=1, Function::OfTimes(TimeFunction::Civil(Op::Day))),
    ("hour", 1..=1, Function::OfTimes(TimeFunction::Clock { per_day: 24, per_larger: 24 })),
    ("minute", 1..=1, Function::OfTimes(TimeFunction::Clock { per_day: 1440, per_larger: 60 })),
    ("second", 1..=1, Function::OfTimes(TimeFunction::Clock { per_day: 86_400, per_larger: 60 })),
    ("date_trunc", 2..=2, Function::OfTimes(TimeFunction::Truncate)),
    ("random", 0..=0, Function::Random),
];

/// Other databases' names for functions that do exist here.
const SYNONYMS: [(&str, &str); 11] = [
    ("substring", "substr"),
    ("lcase", "lower"),
    ("ucase", "upper"),
    ("regexp_like", "regexp_matches"),
    ("ceiling", "ceil"),
    ("char_length", "length"),
    ("character_length", "length"),
    ("len", "length"),
    ("ifnull", "coalesce"),
    ("nvl", "coalesce"),
    ("dayofmonth", "day"),
];

/// Well-known functions of SQL that are missing here. A call of one is no typo, however near its name is to another.
const MISSING: &str = "\
    acos acosh asinh atan atanh cbrt cosh cot degrees even expm1 factorial gcd isfinite isinf isnan lcm log log10 \
    log1p log2 mod pi rand sign sinh tan tanh trunc \
    ascii chr concat_ws format hash hex initcap instr lpad md5 octet_length position printf \
    regexp_replace repeat reverse rpad sha256 strlen strpos translate \
    age date date_add date_diff date_part dateadd datediff datepart dayname dayofweek dayofyear epoch extract \
    make_date monthname now quarter strftime time to_char to_date to_timestamp today week weekday \
    convert if iif isnull typeof uuid \
    avg count first lag last lead max mean median min mode rank row_number stddev sum variance";

/// What to tell a user who calls a function that does not exist here.
fn unknown_function(name: &str, at: &Range<usize>) -> ExprError {
    let names = FUNCTIONS.map(|(name, ..)| name);
    let unknown = format!("there is no function {}", quoted(name));
    let list = format!("the functions are {}", names.join(", "));
    if let Some((_, own)) = SYNONYMS.iter().find(|(other, _)| *other == name) {
        return ExprError::new(at, unknown, format!("it is called {own} here"));
    }
    if MISSING.split(' ').any(|missing| missing == name) {
        return ExprError::new(at, format!("csvgpu does not have the SQL function {}", quoted(name)), list);
    }
    match nearest(name, names.iter().copied().chain(MISSING.split(' '))) {
        Some(meant) if names.contains(&meant) => ExprError::new(at, unknown, format!("did you mean {meant}?")),
        _ => ExprError::new(at, unknown, list),
    }
}

fn find(name: &str, arguments: usize, at: &Range<usize>) -> Result<Function, ExprError> {
    let Some((_, counts, function)) = FUNCTIONS.into_iter().find(|(known, ..)| *known == name) else {
        return Err(unknown_function(name, at));
    };
    if counts.contains(&arguments) {
        return Ok(function);
    }
    let (bound, count) = match (arguments < *counts.start(), counts.start() == counts.end()) {
        (_, true) => ("", counts.start()),
        (true, _) => ("at least ", counts.start()),
        (false, _) => ("at most ", counts.end()),
    };
    let what = format!("{name} takes {bound}{}, not {arguments}", counted(*count as u64, "argument"));
    Err(ExprError::new(at, what, "check its commas and parentheses"))
}

impl ProgramBuilder {
    pub(super) fn call(&mut self, name: &str, terms: &[Term], at: &Range<usize>) -> Result<Term, ExprError> {
        let function = find(name, terms.len(), at)?;
        let takes_text = matches!(
            function,
            Function::Extreme(_) | Function::Coalesce | Function::Length | Function::NullIf | Function::OfStrings(_)
        );
        let terms: &[Term] =
            &terms.iter().map(|term| if takes_text { term.clone() } else { term.typed() }).collect::<Vec<_>>();
        if matches!(function, Function::Float(_) | Function::Abs | Function::Rounding(_) | Function::Radians) {
            for term in terms {
                term.expect("a number", Type::is_number)?;
            }
        }
        let kind = terms.first().and_then(|term| term.kind).map(widened);
        let (operand, kind) = match function {
            Function::Float(op) => {
                let operands: Vec<_> = terms.iter().map(|term| self.cast(term, FLOAT)).collect();
                (self.emit(op, &operands), FLOAT)
            }
            Function::Radians => {
                let operands = [self.cast(&terms[0], FLOAT), self.float(std::f64::consts::PI / 180.0)];
                (self.emit(Op::FloatMultiply, &operands), FLOAT)
            }
            Function::Abs if kind == Some(FLOAT) => (self.emit(Op::FloatAbs, &[terms[0].operand]), FLOAT),
            Function::Abs => {
                let both = [terms[0].clone(), self.negate(&terms[0])?];
                return self.extreme(Some(ORDER_GREATER), &both, at);
            }
            Function::Rounding(op) => return self.round(op, terms, at),
            Function::Extreme(order) => return self.extreme(Some(order), terms, at),
            Function::Coalesce => return self.extreme(None, terms, at),
            Function::Length => (self.emit(Op::Length, &[terms[0].string()?]), INT),
            Function::NullIf => {
                let is_equal = self.binary(Operator::Compare(ORDER_EQUAL), &terms[0], &terms[1])?;
                let operand = self.emit(Op::Choose, &[is_equal.operand, NULL, terms[0].operand]);
                return Ok(Term { operand, literal: None, exact: None, at: at.clone(), ..terms[0].clone() });
            }
            Function::OfStrings(function) => self.call_on_strings(function, terms)?,
            Function::OfTimes(function) => self.call_on_times(function, terms)?,
            Function::Random => (self.next_random(), FLOAT),
        };
        Ok(Term::of(operand, kind, at))
    }

    /// Of the terms that are not null, the one that is first in an order, or else in the list.
    fn extreme(&mut self, order: Option<u32>, terms: &[Term], at: &Range<usize>) -> Result<Term, ExprError> {
        let (kind, operands) = self.unify(terms)?;
        let mut best = operands[0];
        for &next in &operands[1..] {
            let known = self.emit(Op::Coalesce, &[best, next]);
            best = order.map_or(known, |order| {
                let wins = self.order(kind, order, next, best);
                self.emit(Op::Choose, &[wins, next, known])
            });
        }
        Ok(self.fitted(best, kind, at))
    }

    fn round(&mut self, op: Op, terms: &[Term], at: &Range<usize>) -> Result<Term, ExprError> {
        let places = terms.get(1).map_or(Ok(0), |places| match places.exactly() {
            Some((count, 0)) if count.abs() <= MAX_DIGITS.into() => Ok(count as i32),
            _ => Err(ExprError::new(&places.at, "expected a whole number from -38 to 38", "as in round(price, 2)")),
        })?;
        let kind = terms[0].kind.map_or(INT, widened);
        if kind != FLOAT {
            let (rounded, scale) = self.round_exactly(op, terms[0].operand, kind.scale(), places);
            return Ok(self.fitted(rounded, Some(if kind == INT { INT } else { decimal(scale) }), at));
        }
        let operands = [terms[0].operand, self.float(power(places) as f64), self.float(power(-places) as f64)];
        let mut rounded = self.emit(op, &operands);
        // As in SQL, 821 * 1.005 is just half way between two cents, although its float is not.
        if let Some((exact, scale)) = self.exact_form(&terms[0]) {
            let (exact, scale) = self.round_exactly(op, exact, scale, places);
            let float = self.cast(&Term::of(exact, decimal(scale), at), FLOAT);
            let float = self.emit(Op::Try, &[float, rounded]);
            rounded = self.emit(Op::Coalesce, &[float, rounded]);
        }
        Ok(Term::of(rounded, FLOAT, at))
    }

    /// The result, and its scale.
    fn round_exactly(&mut self, op: Op, operand: u32, scale: u8, places: i32) -> (u32, u8) {
        // ceil(x) is -floor(-x).
        let sign = if op == Op::Ceil { -1 } else { 1 };
        let signed = self.by_constant(Op::Multiply, operand, sign);
        let divide = if op == Op::Round { Op::DivideToNearest } else { Op::DivideDown };
        let steps = self.by_constant(divide, signed, power(i32::from(scale) - places));
        (self.by_constant(Op::Multiply, steps, sign * power(-places)), places.clamp(0, scale.into()) as u8)
    }
}

/// Of ten, and at least 1.
fn power(exponent: i32) -> i128 {
    10i128.checked_pow(exponent.max(0) as u32).unwrap_or(i128::MAX)
}
