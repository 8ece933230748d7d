//! Sorts a row group, or a whole table.

mod block;
mod gather;
mod order;
mod table;

pub use block::HostBlock;
pub use order::Permutation;
pub use table::TableSorter;
