//! Checks expressions' types, and turns them into one program.

use super::program::{ErrorCause, ExprOptions, Program, ProgramBuilder, SAMPLE_STREAM};
use super::terms::{FLOAT, INT, Term, widened};
use super::tree::{ExprError, Expression, Form, Node, Operator};
use crate::abi::*;
use crate::schema::{Dst, TimeOptions, Type};
use anyhow::Result;
use foldhash::HashMap;

/// What a name stands for.
#[derive(Clone, Copy)]
pub enum ResolvedColumn {
    /// By its position among the columns that the engine reads.
    Read {
        place: u32,
        kind: Type,
        is_blank: bool,
    },
    Derived(usize),
}

pub struct Lowerer<'a> {
    code: ProgramBuilder,
    /// Takes a name that is known to exist, whether it was quoted, and how many columns are derived so far.
    resolve: &'a dyn Fn(&str, bool, usize) -> ResolvedColumn,
    loaded: HashMap<u32, u32>,
    derived: Vec<Term>,
    required: Option<u32>,
}

impl<'a> Lowerer<'a> {
    pub fn new(resolve: &'a dyn Fn(&str, bool, usize) -> ResolvedColumn, options: ExprOptions) -> Self {
        let code = ProgramBuilder::new(options);
        Lowerer { code, resolve, loaded: HashMap::default(), derived: Vec::new(), required: None }
    }

    /// The number of instructions so far.
    pub fn instructions(&self) -> usize {
        self.code.len()
    }

    /// Adds a derived column, and returns its type. One that is not stored is computed only for the expressions that
    /// name it.
    pub fn derive(&mut self, expression: &Expression, is_stored: bool) -> Result<Type> {
        let term = self.term(&expression.root).map_err(|error| error.within(expression.flag, &expression.text))?;
        let kind = term.kind.map_or(Type::String, |kind| if term.is_cast { kind } else { widened(kind) });
        if is_stored {
            self.code.store(term.operand, kind.storage());
        }
        let exact = if kind == FLOAT { self.code.exact_form(&term) } else { None };
        self.derived.push(Term { exact, ..Term::of(term.operand, kind, &term.at) });
        Ok(kind)
    }

    /// Adds a derived column that takes the place of one whose repeated times were all read as the earlier instant. The
    /// lists have the lines at which ranges start and end: of the later instants, and of those that are errors.
    pub fn order_hours(&mut self, column: ResolvedColumn, times: &TimeOptions, later: &[u64], unknown: &[u64]) {
        let (ResolvedColumn::Read { place, kind, .. }, Some(zone)) = (column, &times.zone) else { return };
        let read = self.column(column).operand;
        let code = &mut self.code;
        let offset = code.offset(Op::OffsetAtInstant, zone, 0, read, kind);
        let local = code.shift(Op::Add, read, offset, kind);
        let offset = code.offset(Op::OffsetAtLocal, zone, Dst::Later.flags(), local, kind);
        let second_pass = code.shift(Op::Subtract, local, offset, kind);
        let [is_later, is_unknown] = [later, unknown].map(|bounds| {
            let bounds: Vec<u32> = bounds.iter().map(|&line| code.exact(line.into())).collect();
            let ([first, count], line) = (code.list(&bounds), code.emit(Op::Line, &[]));
            let passed = code.emit(Op::Rank, &[line, first, count]);
            code.by_constant(Op::Remainder, passed, 2)
        });
        let check = code.within(is_unknown, 0, 0);
        code.set_cause(check as usize, ErrorCause::HourOrder);
        let ordered = code.emit(Op::Choose, &[is_later, second_pass, read]);
        let ordered = code.checked_by(check, ordered);
        code.store(ordered, kind.storage());
        self.loaded.insert(place, ordered);
    }

    /// Adds a condition that rows must meet.
    pub fn require(&mut self, expression: &Expression) -> Result<()> {
        let operand = self.term(&expression.root).and_then(|term| self.code.condition(&term));
        let operand = operand.map_err(|error| error.within(expression.flag, &expression.text))?;
        self.required = Some(self.required.map_or(operand, |others| self.code.emit(Op::And, &[others, operand])));
        Ok(())
    }

    pub fn sample(&mut self, fraction: f64) {
        let operands = [self.code.random(SAMPLE_STREAM), self.code.float(fraction)];
        let is_picked = self.code.emit_with(Op::CompareFloats, ORDER_LESS, &operands);
        self.code.emit(Op::Require, &[is_picked]);
    }

    /// From here on, the conditions so far drop no row, though they can still overflow.
    pub fn waive_conditions(&mut self) {
        self.required = self.required.map(|condition| {
            let operands = [self.code.emit(Op::IsNull, &[condition]), self.code.exact(0)];
            self.code.emit_with(Op::Compare, ORDER_GREATER | ORDER_EQUAL, &operands)
        });
    }

    /// Drops the rows in which a column is null.
    pub fn require_value(&mut self, column: ResolvedColumn) {
        let operand = self.column(column).operand;
        let is_null = self.code.emit(Op::IsNull, &[operand]);
        self.require_false(is_null);
    }

    /// Makes it an error that a column is null in a row that meets the conditions so far.
    pub fn refuse_null(&mut self, column: ResolvedColumn) {
        let operand = self.column(column).operand;
        let code = &mut self.code;
        let (is_null, no) = (code.emit(Op::IsNull, &[operand]), code.exact(0));
        let first = code.len();
        let check = code.within(is_null, 0, 0);
        code.set_cause(first, ErrorCause::Null);
        let passes = code.emit_with(Op::Compare, ORDER_EQUAL, &[check, no]);
        self.required = Some(self.required.map_or(passes, |others| code.emit(Op::Choose, &[others, passes, no])));
    }

    /// Adds a derived column that is another in a wider type.
    pub fn store_as(&mut self, column: ResolvedColumn, kind: Type) {
        let term = self.column(column);
        let Ok(wider) = self.code.explicit_cast(&term, kind, false, &(0..0)) else {
            unreachable!("it is of one family")
        };
        self.code.store(wider.operand, kind.storage());
    }

    /// The number of derived columns so far.
    pub fn stored(&self) -> usize {
        self.code.program.derived.len()
    }

    /// Adds a derived column, of the records' lines in the pass, and returns its type.
    pub fn store_lines(&mut self) -> Type {
        let line = self.code.emit(Op::Line, &[]);
        self.code.store(line, INT.storage());
        INT
    }

    fn require_false(&mut self, operand: u32) {
        let operands = [operand, self.code.exact(0)];
        let is_false = self.code.emit_with(Op::Compare, ORDER_EQUAL, &operands);
        self.code.emit(Op::Require, &[is_false]);
    }

    /// With `obeys_marks`, a record whose line is marked is an error or is dropped, unless it has overflowed.
    pub fn finish(mut self, obeys_marks: bool, max_record_bytes: u32) -> Program {
        if let Some(operand) = self.required {
            self.code.emit(Op::Require, &[operand]);
        }
        if obeys_marks {
            let first = self.code.len();
            let is_repeat = self.code.emit_with(Op::IsMarked, LINES_REPEATED, &[]);
            let checked = self.code.within(is_repeat, 0, 0);
            self.code.set_cause(first, ErrorCause::Repeat);
            self.require_false(checked);
            let is_dropped = self.code.emit_with(Op::IsMarked, LINES_DROPPED, &[]);
            self.require_false(is_dropped);
        }
        let formatted = self.loaded.iter().filter(|(_, operand)| self.code.formatted.contains(operand));
        self.code.program.formatted_columns = formatted.map(|(&place, _)| place).collect();
        self.code.finish(max_record_bytes)
    }

    fn term(&mut self, node: &Node) -> Result<Term, ExprError> {
        let at = &node.at;
        let mut operands = node.operands.iter();
        // Long lists are taken a term at a time, so that few registers are in use at once.
        let mut next = |this: &mut Self| this.term(operands.next().expect("the parser gives each form its operands"));
        let equal = Operator::Compare(ORDER_EQUAL);
        match &node.form {
            Form::Column { name, is_quoted } => {
                let named = (self.resolve)(name, *is_quoted, self.derived.len());
                Ok(Term { at: at.clone(), ..self.column(named) })
            }
            Form::Null => Ok(Term::null(at)),
            Form::Bool(truth) => Ok(Term::of(self.code.exact((*truth).into()), Type::Bool, at)),
            Form::Number(digits) => self.code.number(digits.clone(), at),
            Form::Text(text) => {
                Ok(Term { literal: Some(text.clone()), ..Term::of(self.code.text(text), Type::String, at) })
            }
            Form::DateTime(kind, text) => self.code.datetime(*kind, text, at),
            Form::Chain(operators) => operators.iter().try_fold(next(self)?, |left, &operator| {
                let right = next(self)?;
                self.code.binary(operator, &left, &right)
            }),
            Form::Negate => next(self).and_then(|term| self.code.negate(&term)),
            Form::Not => {
                let operands = [next(self).and_then(|term| self.code.condition(&term))?, self.code.exact(0)];
                Ok(Term::of(self.code.emit_with(Op::Compare, ORDER_EQUAL, &operands), Type::Bool, at))
            }
            Form::IsNull => {
                next(self).map(|term| Term::of(self.code.emit(Op::IsNull, &[term.operand]), Type::Bool, at))
            }
            Form::Between => {
                let subject = next(self)?;
                let low = next(self)?;
                let high = next(self)?;
                let from = self.code.binary(Operator::Compare(ORDER_GREATER | ORDER_EQUAL), &subject, &low)?;
                let until = self.code.binary(Operator::Compare(ORDER_LESS | ORDER_EQUAL), &subject, &high)?;
                self.code.binary(Operator::And, &from, &until)
            }
            Form::In => {
                let subject = next(self)?;
                let none = Term::of(self.code.exact(0), Type::Bool, at);
                if let Some(operand) = self.search(&subject, &node.operands[1..]) {
                    return Ok(Term::of(operand, Type::Bool, at));
                }
                (1..node.operands.len()).try_fold(none, |found, _| {
                    let is_this = next(self).and_then(|item| self.code.binary(equal, &subject, &item))?;
                    self.code.binary(Operator::Or, &found, &is_this)
                })
            }
            Form::Like { escape, any_case } => {
                let terms = [next(self)?, next(self)?];
                Ok(Term::of(self.code.like(&terms, *escape, *any_case)?, Type::Bool, at))
            }
            Form::Cast { kind, is_try_cast } => {
                next(self).and_then(|term| self.code.explicit_cast(&term, *kind, *is_try_cast, at))
            }
            Form::Case { has_subject } => {
                let subject = has_subject.then(|| next(self)).transpose()?;
                let mut tests = Vec::new();
                let mut results = Vec::new();
                for _ in 0..(node.operands.len() - 1 - usize::from(*has_subject)) / 2 {
                    let mut test = next(self)?;
                    if let Some(subject) = &subject {
                        test = self.code.binary(equal, subject, &test)?;
                    }
                    tests.push(self.code.condition(&test)?);
                    results.push(next(self)?);
                }
                results.push(next(self)?);
                let (kind, results) = self.code.unify(&results)?;
                let branches = tests.iter().zip(&results).rev();
                let chosen = branches.fold(results[tests.len()], |rest, (&test, &result)| {
                    self.code.emit(Op::Choose, &[test, result, rest])
                });
                Ok(self.code.fitted(chosen, kind, at))
            }
            Form::Call(name) => {
                let terms = node.operands.iter().map(|_| next(self)).collect::<Result<Vec<_>, _>>()?;
                self.code.call(name, &terms, at)
            }
        }
    }

    /// A list of nothing but literals of the subject's own type, integer or string, is searched by bisection.
    fn search(&mut self, subject: &Term, items: &[Node]) -> Option<u32> {
        let kind = widened(subject.kind?);
        let is_text = kind == Type::String;
        if !is_text && kind != INT {
            return None;
        }
        let constants: Vec<u32> = if is_text {
            let mut texts: Vec<&str> = items.iter().map(text_literal).collect::<Option<_>>()?;
            texts.sort_unstable();
            texts.into_iter().map(|text| self.code.text(text)).collect()
        } else {
            let mut numbers: Vec<i128> = items.iter().map(integer_literal).collect::<Option<_>>()?;
            numbers.sort_unstable();
            numbers.into_iter().map(|number| self.code.exact(number)).collect()
        };
        let [first, count] = self.code.list(&constants);
        Some(self.code.emit_with(Op::Among, is_text.into(), &[subject.operand, first, count]))
    }

    fn column(&mut self, named: ResolvedColumn) -> Term {
        match named {
            ResolvedColumn::Derived(index) => self.derived[index].clone(),
            ResolvedColumn::Read { place, kind, is_blank } => {
                let operand = *self.loaded.entry(place).or_insert_with(|| self.code.emit_with(Op::Load, place, &[]));
                Term { is_blank, ..Term::of(operand, kind, &(0..0)) }
            }
        }
    }
}

fn text_literal(node: &Node) -> Option<&str> {
    if let Form::Text(text) = &node.form { Some(text) } else { None }
}

fn integer_literal(node: &Node) -> Option<i128> {
    match (&node.form, node.operands.first().map(|inner| &inner.form)) {
        (Form::Number(digits), _) => digits.parse().ok(),
        (Form::Negate, Some(Form::Number(digits))) => Some(-digits.parse::<i128>().ok()?),
        _ => None,
    }
}
