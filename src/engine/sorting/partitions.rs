//! Cuts sorted rows where their partition changes.

use super::{BlockSorter, SortKeys, SortedRange};
use crate::engine::Partition;
use crate::error;
use crate::messages::counted;
use anyhow::Result;

/// Receives each range of sorted rows in turn, with their partition.
pub type PartitionSink<'t, S> = dyn FnMut(&mut S, SortedRange<S>, &Partition) -> Result<()> + 't;

pub fn allow_partitions(count: u64, most: u64) -> Result<()> {
    if count <= most {
        return Ok(());
    }
    Err(error::usage(
        format!("the rows fall into more than {}", counted(most, "partition")),
        "partition by a column with fewer values, such as a month, or raise ⟨max_partitions⟩",
    ))
}

#[derive(Default)]
pub struct PartitionSplitter {
    latest: Partition,
    count: u64,
}

impl PartitionSplitter {
    /// Splits the table's next rows by partition, and passes each part to `take`.
    pub fn split<S: BlockSorter>(
        &mut self,
        keys: &SortKeys,
        sorter: &mut S,
        sorted: SortedRange<S>,
        take: &mut PartitionSink<S>,
    ) -> Result<()> {
        if keys.partition_keys == 0 {
            return take(sorter, sorted, &self.latest);
        }
        let SortedRange { blocks, order, mut range } = sorted;
        while !range.is_empty() {
            let start = range.start;
            range.start += sorter.partition_rows(SortedRange { blocks, order, range: range.clone() })?;
            sorter.save(SortedRange { blocks, order, range: start..start + 1 }, 1, &mut |first_row| {
                let partition: Partition = keys.of_first_row(&first_row).values[..keys.partition_keys].into();
                if partition != self.latest {
                    self.latest = partition;
                    self.count += 1;
                }
                allow_partitions(self.count, keys.max_partitions)
            })?;
            take(sorter, SortedRange { blocks, order, range: start..range.start }, &self.latest)?;
        }
        Ok(())
    }
}
