//! What a finished run has to say.

mod doubts;
mod figures;
mod flags;
mod looks;
mod preview;
mod profile;
mod tables;

pub use doubts::{Advice, advice, warn};
pub use figures::{Figures, profile_json};
pub use flags::idle_flags;
pub use preview::preview;
pub use profile::profile_tables;
pub use tables::{schema_table, stage_table};
