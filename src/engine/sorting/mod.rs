//! What the engines share to sort a table of any size. Each engine sorts the blocks that fit its memory, and the rest is
//! done here: sorted runs go to temporary files, and are merged by sorting a few blocks of each at a time.

mod block;
mod holder;
mod keys;
mod spill;

pub use block::{Block, BlockColumn, Layout};
pub use holder::{Held, Holder, Sorted, Sorter};
pub use keys::Keys;
pub use spill::SpillFailure;
