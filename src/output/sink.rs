//! Where a table goes: one output, or a folder of part files.

use super::{Dataset, Output, TableMetadata, TableWriter, TextWriter};
use crate::engine::{GROUP_BYTES, Group};
use crate::events::Listener;
use crate::trace::Trace;
use anyhow::Result;

/// A row group takes at most this share of a part file, so that parts fill well and stay under their limit.
const GROUPS_IN_A_PART: usize = 5;

/// Dropping a sink before `commit` leaves the destination as it was.
pub enum Sink {
    Single(Box<Output>),
    /// It takes row groups as plain Arrow buffers.
    Text(Box<Output>, TextWriter),
    Parts(Box<Dataset>),
}

impl Sink {
    /// Whether a table that was begun can be taken back.
    pub fn can_rewind(&self) -> bool {
        match self {
            Sink::Single(output) | Sink::Text(output, _) => output.can_rewind(),
            Sink::Parts(_) => true,
        }
    }

    /// From now on, a pipe or device gets each row group as soon as the group is written.
    pub fn flush_each_group(&mut self) {
        if let Sink::Single(output) | Sink::Text(output, _) = self {
            output.flush_each_group();
        }
    }

    /// The most Arrow data in a row group.
    pub fn group_bytes(&self) -> usize {
        if let Sink::Parts(dataset) = self {
            GROUP_BYTES.min(dataset.options.max_file_bytes / GROUPS_IN_A_PART)
        } else {
            GROUP_BYTES
        }
    }

    /// Writes a table in place of any earlier one. An error among the groups leaves the table with no end.
    pub fn write(
        &mut self,
        metadata: &TableMetadata,
        groups: impl Iterator<Item = Result<Group>>,
        trace: &Trace,
    ) -> Result<()> {
        match self {
            Sink::Parts(dataset) => dataset.write(metadata, groups, trace),
            Sink::Text(output, writer) => {
                output.rewind()?;
                writer.write(output, &metadata.schema, groups, trace)
            }
            Sink::Single(output) => {
                output.rewind()?;
                let mut writer = TableWriter::new(output, metadata)?;
                for group in groups {
                    trace.time("write", || writer.write(group?))?;
                }
                trace.time("footer", || writer.finish())
            }
        }
    }

    /// Puts the table in its place, and gives its size.
    pub fn commit(self, durable: bool, listener: &dyn Listener) -> Result<usize> {
        match self {
            Sink::Single(output) | Sink::Text(output, _) => output.commit(durable),
            Sink::Parts(dataset) => dataset.commit(listener),
        }
    }
}
