//! Cuts sorted rows where their partition changes.

use super::keys::Keys;
use super::sorter::{Sorted, Sorter};
use crate::display::counted;
use crate::engine::Partition;
use crate::error;
use anyhow::Result;

/// Receives each range of sorted rows in turn, with their partition.
pub type PartitionTaker<'t, S> =
    dyn FnMut(&mut S, Sorted<<S as Sorter>::Block, <S as Sorter>::Order>, &Partition) -> Result<()> + 't;

pub fn allow_partitions(count: u64, most: u64) -> Result<()> {
    if count <= most {
        return Ok(());
    }
    Err(error::usage(
        format!("the rows fall into more than {}", counted(most, "partition")),
        "partition by a column with fewer values, such as a month, or raise --max-partitions",
    ))
}

/// Fails if some rows have too many partitions.
pub fn check_count<S: Sorter>(keys: &Keys, sorter: &mut S, sorted: Sorted<S::Block, S::Order>) -> Result<()> {
    let Sorted { blocks, order, mut range } = sorted;
    let mut count = 0;
    while keys.partition_keys > 0 && !range.is_empty() {
        count += 1;
        allow_partitions(count, keys.max_partitions)?;
        range.start += sorter.partition_rows(Sorted { blocks, order, range: range.clone() })?;
    }
    Ok(())
}

pub struct Splitter<'a> {
    keys: &'a Keys,
    latest: Partition,
    count: u64,
}

impl<'a> Splitter<'a> {
    pub fn new(keys: &'a Keys) -> Self {
        Splitter { keys, latest: Partition::default(), count: 0 }
    }

    /// Splits the table's next rows by partition, and passes each part to `take`.
    pub fn split<S: Sorter>(
        &mut self,
        sorter: &mut S,
        sorted: Sorted<S::Block, S::Order>,
        take: &mut PartitionTaker<S>,
    ) -> Result<()> {
        if self.keys.partition_keys == 0 {
            return take(sorter, sorted, &self.latest);
        }
        let Sorted { blocks, order, mut range } = sorted;
        while !range.is_empty() {
            let start = range.start;
            range.start += sorter.partition_rows(Sorted { blocks, order, range: range.clone() })?;
            sorter.save(Sorted { blocks, order, range: start..start + 1 }, 1, &mut |first_row| {
                let partition = self.keys.partition_of(&first_row);
                if partition != self.latest {
                    self.latest = partition;
                    self.count += 1;
                }
                allow_partitions(self.count, self.keys.max_partitions)
            })?;
            take(sorter, Sorted { blocks, order, range: start..range.start }, &self.latest)?;
        }
        Ok(())
    }
}
