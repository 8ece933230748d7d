//! Programs and profiles. The kernels are in `cuda/shape/`.

mod evaluate;
mod profile;

pub use evaluate::{ConvertedChunk, Evaluator};
pub use profile::Profiler;
