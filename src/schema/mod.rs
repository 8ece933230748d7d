//! Columns' types: declared, or decided by the whole input.

mod column;
mod declared;
mod infer;
pub mod options;
pub mod saved;
mod standard;
mod summary;
mod types;

pub use column::{Constraints, Declaration, NullWords, Reading};
pub use declared::{Ballot, Poll, affix_of};
pub use infer::{Decision, Doubt, Inference};
pub use options::TypeOptions;
pub use standard::{Standard, TimeFormat};
pub use summary::{Stray, Summary};
pub use types::Type;
