//! The syntax tree of an expression, and errors that point into it.

use crate::dialect::LineEnd;
use crate::error::{self, Excerpt};
use crate::schema::Type;
use std::ops::Range;

/// The argument of one flag.
#[derive(Debug)]
pub struct Expression {
    pub flag: &'static str,
    pub text: String,
    pub root: Node,
}

#[derive(Debug)]
pub struct Node {
    pub form: Form,
    pub operands: Vec<Node>,
    /// The node's bytes in the text.
    pub at: Range<usize>,
}

#[derive(Debug)]
pub enum Form {
    Column {
        name: String,
        is_quoted: bool,
    },
    Null,
    Bool(bool),
    Number(String),
    Text(String),
    /// As in `DATE '2024-01-31'`.
    DateTime(Type, String),
    /// Operators between the operands, taken from the left.
    Chain(Vec<Operator>),
    Negate,
    Not,
    IsNull,
    Between,
    In,
    Like {
        escape: Option<u8>,
        any_case: bool,
    },
    /// With `is_try_cast`, it is `TRY_CAST`.
    Cast {
        kind: Type,
        is_try_cast: bool,
    },
    /// The subject if there is one, pairs of a test and a result, and the result if no test holds.
    Case {
        has_subject: bool,
    },
    Call(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Concat,
    /// Holds the `ORDER_` bits that it accepts.
    Compare(u32),
    And,
    Or,
}

impl Node {
    /// Visits the node and all that is under it, from left to right.
    pub fn walk<E>(&self, visit: &mut impl FnMut(&Node) -> Result<(), E>) -> Result<(), E> {
        visit(self)?;
        self.operands.iter().try_for_each(|operand| operand.walk(visit))
    }
}

/// What is wrong with part of an expression.
#[derive(Debug)]
pub struct ExprError {
    pub at: Range<usize>,
    pub what: String,
    pub hint: String,
}

impl ExprError {
    pub fn new(at: &Range<usize>, what: impl Into<String>, hint: impl Into<String>) -> Self {
        ExprError { at: at.clone(), what: what.into(), hint: hint.into() }
    }

    /// The error, which points into the text of a flag.
    pub fn within(self, flag: &str, text: &str) -> anyhow::Error {
        let excerpt = Excerpt::new(text.as_bytes(), LineEnd::Any, 1, self.at);
        error::usage(format!("{flag}: {}\n{excerpt}", self.what), self.hint)
    }
}
