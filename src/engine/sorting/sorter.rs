//! What each engine does for a sort, in its own memory.

use super::block::Block;
use anyhow::Result;
use std::ops::Range;

/// A block in an engine's memory.
pub trait Held {
    fn rows(&self) -> usize;

    fn bytes(&self) -> usize;
}

/// What an engine does for a holder.
pub trait Sorter {
    type Block: Held;
    type Order;
    /// The most that it sorts at once.
    const MAX_BLOCKS: usize;
    /// What sorting needs for each row, besides the row.
    const BYTES_PER_ROW: usize;

    /// Equal rows stay in their order.
    fn sort(&mut self, blocks: &[Self::Block]) -> Result<Self::Order>;

    /// Where a block's first row is in the order.
    fn position(&mut self, order: &Self::Order, block: usize) -> Result<usize>;

    /// How many rows, from the first, are of one partition.
    fn partition_rows(&mut self, sorted: Sorted<Self::Block, Self::Order>) -> Result<usize>;

    /// Gives some sorted rows as blocks of one row, or of at most `block_bytes` with what sorting them needs.
    fn save(
        &mut self,
        sorted: Sorted<Self::Block, Self::Order>,
        block_bytes: usize,
        write: &mut dyn FnMut(Block) -> Result<()>,
    ) -> Result<()>;

    /// Takes back a block of so many rows and bytes.
    fn load(&mut self, rows: usize, bytes: usize, read: &dyn Fn(&mut [u8]) -> Result<()>) -> Result<Self::Block>;
}

/// Some of the rows of some blocks, in order. The order goes on past the range, unless the table ends there.
pub struct Sorted<'a, B, O> {
    pub blocks: &'a [B],
    pub order: &'a O,
    pub range: Range<usize>,
}
