//! Sorts a row group, or a whole table. The kernels are in `cuda/sort/`.

mod order;
mod table;

pub use order::{DeviceKeys, Permutation};
pub use table::{SortBudget, TableSorter};
