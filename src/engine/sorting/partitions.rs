//! Cuts sorted rows where their partition changes.

use super::keys::SortKeys;
use super::sorter::{BlockSorter, SortedRange};
use crate::engine::Partition;
use crate::error;
use crate::messages::counted;
use anyhow::Result;

/// Receives each range of sorted rows in turn, with their partition.
pub type PartitionSink<'t, S> = dyn FnMut(&mut S, SortedRange<<S as BlockSorter>::Block, <S as BlockSorter>::Permutation>, &Partition) -> Result<()>
    + 't;

pub fn allow_partitions(count: u64, most: u64) -> Result<()> {
    if count <= most {
        return Ok(());
    }
    Err(error::usage(
        format!("the rows fall into more than {}", counted(most, "partition")),
        "partition by a column with fewer values, such as a month, or raise ⟨max_partitions⟩",
    ))
}

/// Fails if some rows have too many partitions.
pub fn check_count<S: BlockSorter>(
    keys: &SortKeys,
    sorter: &mut S,
    sorted: SortedRange<S::Block, S::Permutation>,
) -> Result<()> {
    let SortedRange { blocks, order, mut range } = sorted;
    let mut count = 0;
    while keys.partition_keys > 0 && !range.is_empty() {
        count += 1;
        allow_partitions(count, keys.max_partitions)?;
        range.start += sorter.partition_rows(SortedRange { blocks, order, range: range.clone() })?;
    }
    Ok(())
}

pub struct PartitionSplitter<'a> {
    keys: &'a SortKeys,
    latest: Partition,
    count: u64,
}

impl<'a> PartitionSplitter<'a> {
    pub fn new(keys: &'a SortKeys) -> Self {
        PartitionSplitter { keys, latest: Partition::default(), count: 0 }
    }

    /// Splits the table's next rows by partition, and passes each part to `take`.
    pub fn split<S: BlockSorter>(
        &mut self,
        sorter: &mut S,
        sorted: SortedRange<S::Block, S::Permutation>,
        take: &mut PartitionSink<S>,
    ) -> Result<()> {
        if self.keys.partition_keys == 0 {
            return take(sorter, sorted, &self.latest);
        }
        let SortedRange { blocks, order, mut range } = sorted;
        while !range.is_empty() {
            let start = range.start;
            range.start += sorter.partition_rows(SortedRange { blocks, order, range: range.clone() })?;
            sorter.save(SortedRange { blocks, order, range: start..start + 1 }, 1, &mut |first_row| {
                let partition = self.keys.partition_of(&first_row);
                if partition != self.latest {
                    self.latest = partition;
                    self.count += 1;
                }
                allow_partitions(self.count, self.keys.max_partitions)
            })?;
            take(sorter, SortedRange { blocks, order, range: start..range.start }, &self.latest)?;
        }
        Ok(())
    }
}
