//! What the engines share to sort a table of any size. Each engine sorts the blocks that fit its memory, and the rest is
//! done here: sorted runs go to temporary files, and are merged by sorting a few blocks of each at a time.

mod block;
mod external;
mod keys;
mod partitions;
mod spill;

pub use block::{Block, BlockColumn, BlockLayout};
pub use external::ExternalSorter;
pub use keys::SortKeys;
pub use partitions::{PartitionRuns, allow_partitions};
pub use spill::SpillError;

use crate::engine::Partition;
use anyhow::Result;
use std::ops::Range;

/// Receives each block that is saved.
pub type BlockSink<'a> = dyn FnMut(Block) -> Result<()> + 'a;

/// The in-memory operations that `ExternalSorter` needs from an engine.
pub trait BlockSorter: Sized {
    /// A block in the engine's memory.
    type Block;
    type Permutation;
    /// The most blocks that it can sort at once.
    const MAX_BLOCKS: usize;
    /// The sort's memory overhead for each row.
    const BYTES_PER_ROW: usize;

    /// A block's rows, and its bytes.
    fn size(block: &Self::Block) -> (usize, usize);

    /// A stable sort.
    fn sort(&mut self, blocks: &[Self::Block]) -> Result<Self::Permutation>;

    /// Where a block's first row is in the order.
    fn position(&mut self, order: &Self::Permutation, block: usize) -> Result<usize>;

    /// The range's first place, and each later one whose row is in another partition than the row before.
    fn partition_starts(&mut self, sorted: SortedRange<Self>) -> Result<Vec<usize>>;

    /// The partitions of the rows at some places in the order.
    fn partitions_at(
        &mut self,
        blocks: &[Self::Block],
        order: &Self::Permutation,
        places: &[usize],
    ) -> Result<Vec<Partition>>;

    /// Writes sorted rows as blocks of at most `block_bytes`, counting the sort's overhead, or of one row.
    fn save(&mut self, sorted: SortedRange<Self>, block_bytes: usize, write: &mut BlockSink) -> Result<()>;

    /// Loads a saved block, given its row count and its size.
    fn load(&mut self, rows: usize, bytes: usize, read: &dyn Fn(&mut [u8]) -> Result<()>) -> Result<Self::Block>;
}

/// A range of the sorted rows of some blocks. The order continues past the range, unless the table ends there.
pub struct SortedRange<'a, S: BlockSorter> {
    pub blocks: &'a [S::Block],
    pub order: &'a S::Permutation,
    pub range: Range<usize>,
}
