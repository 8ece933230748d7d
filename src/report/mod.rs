//! What a finished run has to say.

mod doubts;
mod tables;

pub use doubts::{Advice, advice, warn};
pub use tables::{schema_table, stage_table};
