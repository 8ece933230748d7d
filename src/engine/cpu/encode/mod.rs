//! Turns a row group into Parquet pages, Arrow buffers or measures, after sorting it if that is wanted.

mod arrow;
mod dictionary;
mod numbers;
mod parquet;
mod runs;

use super::group::Pieces;
use super::shape;
use super::tasks::{Then, fan_out};
use crate::engine::{Form, GroupColumns, Target};
use crate::trace::Trace;
use rayon::ScopeFifo;

#[derive(Clone, Copy)]
pub struct Encoder<'s> {
    pub target: &'s Target<'s>,
    pub trace: &'s Trace,
    /// The rows in earlier groups.
    pub first_row: u64,
}

impl<'s> Encoder<'s> {
    pub fn start(self, scope: &ScopeFifo<'s>, mut columns: Vec<Pieces>, then: Then<'s, GroupColumns>) {
        let recipe = self.target.recipe;
        let trace = self.trace;
        if recipe.order.is_empty() {
            return self.encode(scope, columns, then);
        }
        scope.spawn_fifo(move |scope| {
            let positions = trace.time("sort", || shape::sorted_rows(&columns, &recipe.order));
            columns.truncate(recipe.written);
            fan_out(
                scope,
                columns,
                move |scope, column, then| then(scope, trace.time("gather", || shape::gather(column, &positions))),
                Box::new(move |scope, columns| self.encode(scope, columns, then)),
            );
        });
    }

    fn encode(self, scope: &ScopeFifo<'s>, columns: Vec<Pieces>, then: Then<'s, GroupColumns>) {
        let Encoder { target, trace, first_row } = self;
        match target.form {
            Form::Arrow(codec) => fan_out(
                scope,
                columns,
                move |scope, column, then| then(scope, trace.time("encode", || arrow::encode(&column, codec))),
                Box::new(|scope, columns| then(scope, GroupColumns::Arrow(columns))),
            ),
            Form::Pages(codec) => fan_out(
                scope,
                columns,
                move |scope, column, then| parquet::encode(scope, column, codec, trace, then),
                Box::new(|scope, columns| then(scope, GroupColumns::Pages(columns))),
            ),
            Form::Measures(sketches) => fan_out(
                scope,
                columns.into_iter().zip(&sketches.columns).collect(),
                move |scope, (column, sketch), then| {
                    then(scope, trace.time("measure", || shape::measure(&column, first_row, sketch)))
                },
                Box::new(|scope, columns| then(scope, GroupColumns::Measures(columns))),
            ),
        }
    }
}
