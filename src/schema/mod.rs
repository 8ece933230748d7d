//! Columns' types: declared, or decided by the whole input.

mod clues;
mod column;
mod dataset;
mod declared;
mod infer;
pub mod options;
pub mod saved;
mod standard;
mod summary;
mod times;
mod types;

pub use clues::Clues;
pub use column::{Constraints, Declaration, NullWords, Reading};
pub use dataset::{DatasetSchema, is_portable_key};
pub use declared::{Ballot, Poll};
pub use infer::{Decision, Doubt, Inference};
pub use options::TypeOptions;
pub use standard::{Standard, TimeFormat};
pub use summary::{Stray, Summary};
pub use times::{Dst, TimeOptions, Zone};
pub use types::{TimestampUnit, Type};
