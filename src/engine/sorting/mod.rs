//! What the engines share to sort a table of any size. Each engine sorts the blocks that fit its memory, and the rest is
//! done here: sorted runs go to temporary files, and are merged by sorting a few blocks of each at a time.

mod block;
mod external;
mod keys;
mod partitions;
mod sorter;
mod spill;

pub use block::{Block, BlockColumn, BlockLayout};
pub use external::ExternalSorter;
pub use keys::SortKeys;
pub use partitions::allow_partitions;
pub use sorter::{BlockSorter, BufferedBlock, SortedRange};
pub use spill::SpillError;
