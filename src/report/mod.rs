//! What a finished job has to say.

mod advice;
mod idle;
mod looks;
mod preview;
mod profile;
mod schema;
mod tables;

pub use advice::advise;
pub use idle::idle_options;
pub use preview::preview;
pub use profile::TableStats;
pub use schema::TableSchema;
pub use tables::stage_table;

use crate::infer::{Evidence, InferredSchema};
use crate::plan::Plan;

/// A table's types, and what they were decided from.
#[derive(Clone, Copy)]
pub struct Findings<'a> {
    pub plan: &'a Plan,
    pub inferred: &'a InferredSchema,
    pub evidence: &'a Evidence,
}
