//! What each engine does for a sort, in its own memory.

use super::block::Block;
use anyhow::Result;
use std::ops::Range;

/// A block in an engine's memory.
pub trait BufferedBlock {
    fn rows(&self) -> usize;

    fn bytes(&self) -> usize;
}

/// The in-memory operations that `ExternalSorter` needs from an engine.
pub trait BlockSorter {
    type Block: BufferedBlock;
    type Permutation;
    /// The most blocks that it can sort at once.
    const MAX_BLOCKS: usize;
    /// The sort's memory overhead for each row.
    const BYTES_PER_ROW: usize;

    /// A stable sort.
    fn sort(&mut self, blocks: &[Self::Block]) -> Result<Self::Permutation>;

    /// Where a block's first row is in the order.
    fn position(&mut self, order: &Self::Permutation, block: usize) -> Result<usize>;

    /// The number of leading rows that share a partition.
    fn partition_rows(&mut self, sorted: SortedRange<Self::Block, Self::Permutation>) -> Result<usize>;

    /// Writes sorted rows as blocks of at most `block_bytes`, counting the sort's overhead, or of one row.
    fn save(
        &mut self,
        sorted: SortedRange<Self::Block, Self::Permutation>,
        block_bytes: usize,
        write: &mut dyn FnMut(Block) -> Result<()>,
    ) -> Result<()>;

    /// Loads a saved block, given its row count and its size.
    fn load(&mut self, rows: usize, bytes: usize, read: &dyn Fn(&mut [u8]) -> Result<()>) -> Result<Self::Block>;
}

/// A range of the sorted rows of some blocks. The order continues past the range, unless the table ends there.
pub struct SortedRange<'a, B, O> {
    pub blocks: &'a [B],
    pub order: &'a O,
    pub range: Range<usize>,
}
