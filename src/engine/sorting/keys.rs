//! The order of rows. `cuda/sort/keys.cuh` mirrors it.

use super::block::{Block, BlockColumn, BlockLayout};
use crate::abi::*;
use crate::engine::{Partition, PhysicalPlan, Target};
use crate::expr::comparable;
use crate::stats::{hash_bytes, hash_cell};
use std::cmp::Ordering;

pub struct SortKeys {
    pub layout: BlockLayout,
    /// The key columns, each with whether it is descending.
    pub columns: Vec<(BlockColumn, bool)>,
    /// Whether to order rows by key hash first. That decides nearly every comparison, and is enough to group equal
    /// keys.
    pub by_hash: bool,
    /// The number of leading keys that are partition keys, and the limit on partitions.
    pub partition_keys: usize,
    pub max_partitions: u64,
}

/// The key of a row that is no longer in memory.
pub struct OwnedKey {
    hash: u64,
    values: Vec<Option<Vec<u8>>>,
}

impl SortKeys {
    pub fn of(target: &Target) -> SortKeys {
        let layout = BlockLayout::new(&target.physical.columns);
        let columns =
            target.physical.order.iter().map(|key| (layout.columns[key.column as usize], key.descending)).collect();
        let PhysicalPlan { partition_keys, max_partitions, .. } = *target.physical;
        SortKeys { layout, columns, by_hash: target.wants_repeats(), partition_keys, max_partitions }
    }

    #[inline]
    pub fn share_partition(&self, (a, a_row): (&Block, usize), (b, b_row): (&Block, usize)) -> bool {
        self.columns[..self.partition_keys].iter().all(|&(column, _)| a.value(column, a_row) == b.value(column, b_row))
    }

    pub fn partition_of(&self, (block, row): (&Block, usize)) -> Partition {
        self.columns[..self.partition_keys].iter().map(|&(column, _)| block.value(column, row).map(Vec::from)).collect()
    }

    #[inline]
    pub fn hash(&self, block: &Block, row: usize) -> u64 {
        self.columns.iter().fold(0, |hash, &(column, _)| {
            let own = match block.value(column, row) {
                None => 0,
                Some(text) if column.storage.kind == Kind::Text => hash_bytes(text),
                Some(cell) => hash_cell(comparable(column.storage, cell)),
            };
            hash_cell(i128::from(hash) << 64 | i128::from(own))
        })
    }

    /// Compares two rows from one of the keys on, with no regard for their hashes.
    #[inline]
    pub fn compare(&self, first_key: usize, (a, a_row): (&Block, usize), (b, b_row): (&Block, usize)) -> Ordering {
        let order = |&key: &(BlockColumn, bool)| compare_values(key, a.value(key.0, a_row), b.value(key.0, b_row));
        self.columns[first_key..].iter().map(order).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    pub fn of_first_row(&self, block: &Block) -> OwnedKey {
        OwnedKey {
            hash: if self.by_hash { self.hash(block, 0) } else { 0 },
            values: self.columns.iter().map(|&(column, _)| block.value(column, 0).map(Vec::from)).collect(),
        }
    }

    pub fn compare_owned(&self, a: &OwnedKey, b: &OwnedKey) -> Ordering {
        let pairs = self.columns.iter().zip(a.values.iter().zip(&b.values));
        pairs.fold(a.hash.cmp(&b.hash), |order, (&key, (a, b))| {
            order.then_with(|| compare_values(key, a.as_deref(), b.as_deref()))
        })
    }
}

/// Nulls go last in either direction.
#[inline(always)]
fn compare_values((column, is_descending): (BlockColumn, bool), a: Option<&[u8]>, b: Option<&[u8]>) -> Ordering {
    let (Some(a), Some(b)) = (a, b) else { return a.is_none().cmp(&b.is_none()) };
    let storage = column.storage;
    let order = if storage.kind == Kind::Text { a.cmp(b) } else { comparable(storage, a).cmp(&comparable(storage, b)) };
    if is_descending { order.reverse() } else { order }
}
