//! Programs and profiles. The kernels are in `cuda/shape/`.

mod evaluate;
mod profile;

pub use evaluate::{Converted, Evaluator};
pub use profile::Profiler;
