//! Cuts sorted rows where their partition changes.

use super::{BlockSorter, SortKeys, SortedRange};
use crate::engine::Partition;
use crate::error;
use crate::messages::counted;
use anyhow::Result;
use std::ops::Range;

/// Consecutive ranges of rows, each with its partition, which differs from the one before.
pub type PartitionRuns = [(Range<usize>, Partition)];

/// Receives each range of sorted rows in turn, with the runs that cover it.
pub type PartitionSink<'t, S> = dyn FnMut(&mut S, SortedRange<S>, &PartitionRuns) -> Result<()> + 't;

pub fn allow_partitions(count: u64, most: u64) -> Result<()> {
    if count <= most {
        return Ok(());
    }
    Err(error::usage(
        format!("the rows fall into more than {}", counted(most, "partition")),
        "partition by a column with fewer values, such as a month, or raise ⟨max_partitions⟩",
    ))
}

/// Splits a range of sorted rows by partition. The engine is asked about all of them at once, since a GPU is slow to answer.
pub fn partition_runs<S: BlockSorter>(
    keys: &SortKeys,
    sorter: &mut S,
    SortedRange { blocks, order, range }: SortedRange<S>,
) -> Result<Vec<(Range<usize>, Partition)>> {
    if keys.partition_keys == 0 {
        return Ok(vec![(range, Partition::default())]);
    }
    let starts = sorter.partition_starts(SortedRange { blocks, order, range: range.clone() })?;
    allow_partitions(starts.len() as u64, keys.max_partitions)?;
    let partitions = sorter.partitions_at(blocks, order, &starts)?;
    let ends = starts.iter().skip(1).chain([&range.end]);
    Ok(starts.iter().zip(ends).map(|(&start, &end)| start..end).zip(partitions).collect())
}

/// Counts the partitions of a sorted table as its runs go by.
#[derive(Default)]
pub struct PartitionCounter {
    latest: Partition,
    count: u64,
}

impl PartitionCounter {
    /// Fails once there are more than `most`.
    pub fn add(&mut self, runs: &PartitionRuns, most: u64) -> Result<()> {
        for (_, partition) in runs {
            self.count += u64::from(*partition != self.latest);
            self.latest = partition.clone();
        }
        allow_partitions(self.count, most)
    }
}
