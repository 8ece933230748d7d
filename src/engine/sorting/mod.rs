//! What the engines share to sort a table of any size. Each engine sorts the blocks that fit its memory, and the rest is
//! done here: sorted runs go to temporary files, and are merged by sorting a few blocks of each at a time.

mod block;
mod holder;
mod keys;
mod partitions;
mod sorter;
mod spill;

pub use block::{Block, BlockColumn, Layout};
pub use holder::Holder;
pub use keys::Keys;
pub use partitions::allow_partitions;
pub use sorter::{Held, Sorted, Sorter};
pub use spill::SpillFailure;
