//! Programs and profiles.

mod evaluate;
mod profile;

pub use evaluate::{Place, evaluate};
pub use profile::measure;
