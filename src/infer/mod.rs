//! Decides what values mean. Nothing here reads an input.
//!
//! The engines tally `Evidence` over the whole input, `Inference::decide` turns it into types and formats, and `review`
//! says whether a pass that ran under a guess can stand. Samples give evidence too, but only for that guess.

mod column;
mod evidence;
mod marks;
mod poll;
mod review;
mod summary;
#[cfg(test)]
mod tests;

pub use column::{Decision, TypeWarning};
pub use evidence::{ColumnEvidence, Evidence};
pub use marks::{ADDRESS_PATTERN, may_be_addresses};
pub use poll::{Candidate, FormatVotes};
pub use review::{Formats, Goal, PassResult, Review, Step, review};
pub use summary::{FirstMismatch, Summary};

use crate::abi::*;
use crate::error;
use crate::messages::{column_option, quoted};
use crate::schema::{Column, ColumnFormat, TimeOptions};
use crate::values::Patterns;
use anyhow::Result;
use marks::Marks;

/// Why no one style reads a column's numbers, and what to do.
pub const INPUTS_DIFFER: &str = "some inputs have decimal commas and some have decimal points";
pub const READ_APART: &str =
    "read the two kinds in separate runs; if all have one mark, pass ⟨decimal_comma⟩, or ⟨thousands=,⟩";

/// A type and a format for every column.
#[derive(Clone)]
pub struct InferredSchema {
    pub decisions: Vec<Decision>,
    /// The columns that the table is made from.
    pub output: Vec<usize>,
    /// The columns that expressions name, and that are text only for want of values.
    pub blank: Vec<usize>,
}

impl InferredSchema {
    pub fn formats(&self) -> impl Iterator<Item = (usize, &ColumnFormat)> {
        self.output.iter().map(|&index| (index, &self.decisions[index].format))
    }
}

/// The inputs' delimiters, which bear on what a point or a comma in a number can be.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Delimiters {
    pub are_all_commas: bool,
    /// Some input of several columns has commas, and so has decimal points.
    pub has_commas: bool,
    pub has_semicolons: bool,
}

/// All that a decision depends on, apart from the values.
#[derive(Clone, Copy)]
pub struct Inference<'a> {
    pub columns: &'a [Column],
    /// The columns that the table needs, and those that expressions name.
    pub needed: &'a [usize],
    pub in_expressions: &'a [usize],
    pub patterns: &'a Patterns,
    pub styles: [NumberStyle; STYLES],
    pub times: &'a TimeOptions,
    pub delimiters: Delimiters,
    pub has_several_inputs: bool,
}

impl Inference<'_> {
    pub fn has_two_styles(&self) -> bool {
        self.styles.iter().all(|style| style.mark != 0)
    }

    pub fn decide(&self, evidence: &Evidence) -> InferredSchema {
        let marks = Marks::new(self, evidence);
        let decide = |(index, column): (usize, &Column)| match column.declaration {
            Some(_) => self.decide_declared(index, &evidence.columns[index].poll, &marks),
            None => self.decide_inferred(index, &evidence.columns[index], &marks),
        };
        let summary = |index: usize| &evidence.columns[index].summary;
        // A spare column stays if it has values, or stands before one that has.
        let is_empty = |index: usize| self.columns[index].is_spare && summary(index).traits & TRAIT_PRESENT == 0;
        let last_spare = (0..self.columns.len()).rfind(|&index| self.columns[index].is_spare && !is_empty(index));
        let is_blank = |&index: &usize| self.columns[index].declaration.is_none() && summary(index).values == 0;
        InferredSchema {
            decisions: self.columns.iter().enumerate().map(decide).collect(),
            output: self.needed.iter().copied().filter(|&index| !is_empty(index) || Some(index) < last_spare).collect(),
            blank: self.in_expressions.iter().copied().filter(is_blank).collect(),
        }
    }

    /// An inferred column that has two readings stays text. A declared one cannot, and so stops the run.
    pub fn require_formats(&self, inferred: &InferredSchema) -> Result<()> {
        for (index, (column, decision)) in self.columns.iter().zip(&inferred.decisions).enumerate() {
            let (Some(declaration), Some(warning)) = (&column.declaration, &decision.warning) else { continue };
            let (name, kind) = (quoted(&column.name), declaration.kind);
            let start = if column.is_bound {
                format!("column {name} is {kind} in the dataset, but")
            } else {
                format!("column {name} is declared {kind}, but")
            };
            let format = |pattern| column_option("date_format", &column.name, self.patterns.format(pattern));
            let hint = match *warning {
                TypeWarning::InputsDiffer if !self.needed.contains(&index) => continue,
                TypeWarning::InputsDiffer => return Err(error::usage(format!("{start} {INPUTS_DIFFER}"), READ_APART)),
                TypeWarning::DateOrder(one, other) => format!("pass {} or {}", format(one), format(other)),
                TypeWarning::PointOrThousands => {
                    "pass ⟨thousands=.⟩ if its points are for thousands, or ⟨thousands=,⟩".into()
                }
                _ => "pass ⟨decimal_comma⟩, or ⟨thousands=,⟩".into(),
            };
            return Err(error::usage(format!("{start} its values do not show which format it has"), hint));
        }
        Ok(())
    }
}
