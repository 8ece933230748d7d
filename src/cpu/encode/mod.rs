//! Turns a row group into Parquet pages or Arrow buffers.

mod arrow;
mod dictionary;
mod numbers;
mod parquet;
mod runs;
mod summary;

use super::group::Pieces;
use super::tasks::{Then, fan_out};
use crate::engine::{Form, GroupColumns};
use crate::trace::Trace;
use rayon::ScopeFifo;

pub fn encode<'s>(
    scope: &ScopeFifo<'s>,
    columns: Vec<Pieces>,
    form: Form,
    trace: &'s Trace,
    then: Then<'s, GroupColumns>,
) {
    match form {
        Form::Arrow => fan_out(
            scope,
            columns,
            |scope, column, then| then(scope, trace.time("encode", || arrow::encode(&column))),
            Box::new(|scope, columns| then(scope, GroupColumns::Arrow(columns))),
        ),
        Form::Pages { snappy } => fan_out(
            scope,
            columns,
            move |scope, column, then| parquet::encode(scope, column, snappy, trace, then),
            Box::new(|scope, columns| then(scope, GroupColumns::Pages(columns))),
        ),
    }
}
