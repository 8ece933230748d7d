//! Profiles of columns, in bounded memory. Engines measure pages, and the measures are merged here.

mod column;
mod distinct;
mod profile;
mod sketches;

pub use column::{ColumnStats, Statistic};
pub use profile::{Measure, Profile};
pub use sketches::{Sketch, Sketches, hash_bytes, hash_cell, level_of};

use crate::abi::*;

/// A row group's part in one column's profile.
pub struct ColumnMeasures {
    pub pages: Vec<(PageSummary, Moments)>,
    pub sample: Vec<Sampled>,
}
