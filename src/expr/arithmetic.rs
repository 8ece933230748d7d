//! The operators between two terms.

use super::program::ProgramBuilder;
use super::terms::{FLOAT, INT, MAX_DIGITS, TRUTH, Term, common_type, decimal, widened};
use super::tree::{ExprError, Operator};
use crate::abi::*;
use crate::schema::Type;

impl ProgramBuilder {
    pub(super) fn binary(&mut self, operator: Operator, left: &Term, right: &Term) -> Result<Term, ExprError> {
        let terms = [left.typed(), right.typed()];
        let at = left.at.start..right.at.end;
        let (exact, float) = match operator {
            Operator::Compare(orders) => return self.compare(orders, [left.clone(), right.clone()]),
            Operator::And | Operator::Or => {
                let operands = [self.condition(left)?, self.condition(right)?];
                let op = if operator == Operator::And { Op::And } else { Op::Or };
                return Ok(Term::of(self.emit(op, &operands), Type::Bool, &at));
            }
            Operator::Concat => {
                let operands = [self.as_text(left), self.as_text(right)];
                return Ok(Term::of(self.emit(Op::Concat, &operands), Type::String, &at));
            }
            Operator::Add => (Op::Add, Op::FloatAdd),
            Operator::Subtract => (Op::Subtract, Op::FloatSubtract),
            Operator::Multiply => (Op::Multiply, Op::FloatMultiply),
            Operator::Remainder => (Op::Remainder, Op::FloatRemainder),
            Operator::Divide => (Op::FloatDivide, Op::FloatDivide),
        };
        let [left, right] = &terms;
        let in_days = match (left.kind.map(widened), operator, right.kind.map(widened)) {
            (Some(Type::Date), Operator::Subtract, Some(Type::Date)) => Some(INT),
            (Some(Type::Date), Operator::Add | Operator::Subtract, Some(INT) | None)
            | (Some(INT) | None, Operator::Add, Some(Type::Date)) => Some(Type::Date),
            _ => None,
        };
        if in_days.is_some() {
            let days = self.emit(exact, &[left.operand, right.operand]);
            return Ok(self.fitted(days, in_days, &at));
        }

        for term in &terms {
            term.expect("a number", Type::is_number)?;
        }
        let kind = if operator == Operator::Divide { FLOAT } else { common_type(&terms, false)?.unwrap_or(INT) };
        let mut kinds = [kind; 2];
        let mut result = kind;
        if kind.kind() == Kind::Decimal && operator == Operator::Multiply {
            let scales = [left, right].map(Term::scale);
            if scales[0] + scales[1] > MAX_DIGITS {
                let what = format!("the product has over {MAX_DIGITS} decimal places");
                return Err(ExprError::new(&at, what, "round a factor first"));
            }
            kinds = scales.map(decimal);
            result = decimal(scales[0] + scales[1]);
        }
        let operands = [(left, kinds[0]), (right, kinds[1])].map(|(term, kind)| {
            let operand = self.cast(term, kind);
            if operand == term.operand { operand } else { self.fitted(operand, Some(kind), &at).operand }
        });
        let operand = self.emit(if kind == FLOAT { float } else { exact }, &operands);
        let exact = if kind == FLOAT && operator != Operator::Divide { self.exactly(exact, left, right) } else { None };
        Ok(Term { exact, ..self.fitted(operand, Some(result), &at) })
    }

    /// The operand and the scale of a term's exact value, if that is known.
    pub(super) fn exact_form(&mut self, term: &Term) -> Option<(u32, u8)> {
        match term.exactly() {
            Some((digits, scale)) => Some((self.exact(digits), scale)),
            None if term.kind.map(widened) == Some(INT) => Some((term.operand, 0)),
            None => term.exact,
        }
    }

    /// The same for the result of an operation on two terms.
    fn exactly(&mut self, op: Op, left: &Term, right: &Term) -> Option<(u32, u8)> {
        let (left, right) = (self.exact_form(left)?, self.exact_form(right)?);
        if op == Op::Multiply {
            let scale = left.1 + right.1;
            return (scale <= MAX_DIGITS).then(|| (self.emit(op, &[left.0, right.0]), scale));
        }
        let scale = left.1.max(right.1);
        let operands = [left, right]
            .map(|(operand, own)| self.by_constant(Op::Multiply, operand, 10i128.pow((scale - own).into())));
        Some((self.emit(op, &operands), scale))
    }

    fn compare(&mut self, orders: u32, mut terms: [Term; 2]) -> Result<Term, ExprError> {
        // A literal is rounded as a float32 column's own values were, and stays exact beside integers.
        for (side, other) in [(0, 1), (1, 0)] {
            let term = &terms[side];
            let narrow = term.number_literal().and_then(|text| text.parse::<f32>().ok());
            terms[side] = match (terms[other].kind, narrow, term.exactly()) {
                (Some(Type::Float(4)), Some(value), _) if value.is_finite() => {
                    Term::of(self.float(value.into()), FLOAT, &term.at)
                }
                (Some(Type::Int(_) | Type::UInt(_)), _, Some((digits, scale))) => {
                    Term::of(self.exact(digits), decimal(scale), &term.at)
                }
                _ => continue,
            };
        }
        let (kind, operands) = self.unify(&terms)?;
        let at = terms[0].at.start..terms[1].at.end;
        Ok(Term::of(self.order(kind, orders, operands[0], operands[1]), Type::Bool, &at))
    }

    /// Compares two operands of one type.
    pub(super) fn order(&mut self, kind: Option<Type>, orders: u32, left: u32, right: u32) -> u32 {
        let op = match kind {
            Some(FLOAT) => Op::CompareFloats,
            Some(Type::String) => Op::CompareTexts,
            _ => Op::Compare,
        };
        self.emit_with(op, orders, &[left, right])
    }

    pub(super) fn condition(&mut self, term: &Term) -> Result<u32, ExprError> {
        let term = term.typed();
        term.expect(TRUTH, |kind| kind == Type::Bool)?;
        Ok(term.operand)
    }

    pub(super) fn negate(&mut self, term: &Term) -> Result<Term, ExprError> {
        term.typed().expect("a number", Type::is_number)?;
        match &term.literal {
            Some(text) => self.number(text.strip_prefix('-').map_or(format!("-{text}"), String::from), &term.at),
            None => {
                let minus_one = self.number("-1".into(), &term.at)?;
                self.binary(Operator::Multiply, term, &minus_one)
            }
        }
    }
}
