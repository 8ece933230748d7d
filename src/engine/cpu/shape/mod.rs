//! Computes, filters, sorts and profiles rows.

mod evaluate;
mod profile;
mod sort;

pub use evaluate::evaluate;
pub use profile::measure;
pub use sort::{gather, sorted_rows};
