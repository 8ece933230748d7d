//! Programs and profiles.

mod evaluate;
mod profile;

pub use evaluate::{ChunkPosition, evaluate};
pub use profile::measure;
