//! Where a table goes: one output, or a folder of part files.

use super::dataset::Dataset;
use super::{Destination, Format, Output, TableWriter};
use crate::engine::{Form, GROUP_BYTES, Group, Recipe};
use crate::pages::Codec;
use crate::trace::Trace;
use anyhow::Result;
use arrow::datatypes::SchemaRef;

/// A row group takes at most this share of a part file, so that parts fill well and stay under their limit.
const GROUPS_IN_A_PART: usize = 5;

/// How a table is written.
#[derive(Clone, Copy)]
pub struct WriteOptions {
    pub format: Format,
    pub codec: Codec,
    pub group_rows: usize,
}

impl WriteOptions {
    /// What an engine should make for this format and codec.
    pub fn form(self) -> Form<'static> {
        if self.format == Format::Parquet { Form::Pages(self.codec) } else { Form::Arrow(self.codec) }
    }
}

/// All that a file's header and footer say of a table.
pub struct TableMetadata<'a> {
    pub writing: WriteOptions,
    pub schema: SchemaRef,
    pub recipe: &'a Recipe,
}

/// Dropping a sink before `commit` leaves the destination as it was.
pub enum Sink {
    Single(Box<Output>),
    Parts(Box<Dataset>),
}

impl Sink {
    pub fn create(destination: &Destination, threads: usize, max_file_bytes: usize, durable: bool) -> Result<Sink> {
        Ok(match destination.folder() {
            Some(folder) => Sink::Parts(Dataset::create(folder, threads, max_file_bytes, durable)?.into()),
            None => Sink::Single(Output::create(destination, threads)?.into()),
        })
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self, Sink::Single(output) if output.is_terminal())
    }

    /// Whether a table that was begun can be taken back.
    pub fn can_rewind(&self) -> bool {
        match self {
            Sink::Single(output) => output.can_rewind(),
            Sink::Parts(_) => true,
        }
    }

    /// From now on, a pipe or device gets each row group as soon as the group is written.
    pub fn flush_each_group(&mut self) {
        if let Sink::Single(output) = self {
            output.flush_each_group();
        }
    }

    /// The most Arrow data in a row group.
    pub fn group_bytes(&self) -> usize {
        if let Sink::Parts(dataset) = self {
            GROUP_BYTES.min(dataset.max_file_bytes / GROUPS_IN_A_PART)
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

    /// How many part files are past their limit.
    pub fn oversized_parts(&self) -> usize {
        if let Sink::Parts(dataset) = self {
            dataset.sizes.iter().filter(|&&size| size > dataset.max_file_bytes).count()
        } else {
            0
        }
    }

    /// Puts the table in its place, and gives its size.
    pub fn commit(self, durable: bool) -> Result<usize> {
        match self {
            Sink::Single(output) => output.commit(durable),
            Sink::Parts(dataset) => dataset.commit(),
        }
    }
}
