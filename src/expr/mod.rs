//! SQL expressions: parsed, typed, and lowered to a program that either engine runs.
//!
//! `lower` walks the tree. It stands on `functions`, `arithmetic`, `coercion`, `terms` and `program`, each of which
//! uses only those after it.

mod arithmetic;
mod coercion;
mod functions;
mod lower;
mod operations;
mod parse;
mod program;
mod random;
mod terms;
mod tree;
mod unknown;

pub use lower::{Lowerer, Named};
pub use operations::{Cell, apply, comparable, float_key, float_of_key};
pub use parse::{parse, parse_definition};
pub use program::Program;
pub use tree::{Expression, Form, Mistake};
