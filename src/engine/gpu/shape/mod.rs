//! Computes, filters, sorts and profiles rows. The kernels are in `cuda/shape/`.

mod evaluate;
mod profile;
mod sort;

pub use evaluate::Evaluator;
pub use profile::Profiler;
pub use sort::Sorter;
