//! Where a table goes: one output, or a folder of part files.

use super::dataset::Dataset;
use super::{Codec, Destination, Format, Output, TableWriter};
use crate::engine::{Form, GROUP_BYTES, Group, Recipe};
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
    /// What an engine should make for it.
    pub fn form(self) -> Form<'static> {
        if self.format == Format::Parquet { Form::Pages { snappy: self.codec == Codec::Snappy } } else { Form::Arrow }
    }
}

/// All that a file's header and footer say of a table.
pub struct TableMetadata<'a> {
    pub writing: WriteOptions,
    pub schema: SchemaRef,
    pub recipe: &'a Recipe,
}

/// Dropping it before `commit` leaves the destination as it was.
pub enum Sink {
    Single(Box<Output>),
    Parts(Dataset),
}

impl Sink {
    pub fn create(destination: &Destination, threads: usize, max_file_bytes: usize, durable: bool) -> Result<Sink> {
        Ok(match destination.folder() {
            Some(folder) => Sink::Parts(Dataset::create(folder, threads, max_file_bytes, durable)?),
            None => Sink::Single(Output::create(destination, threads)?.into()),
        })
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self, Sink::Single(output) if output.is_terminal())
    }

    /// Whether a table that was begun can be taken back.
    pub fn can_rewind(&self) -> bool {
        !matches!(self, Sink::Single(output) if !output.can_rewind())
    }

    /// The most Arrow data in a row group.
    pub fn group_bytes(&self) -> usize {
        if let Sink::Parts(dataset) = self {
            GROUP_BYTES.min(dataset.max_file_bytes / GROUPS_IN_A_PART)
        } else {
            GROUP_BYTES
        }
    }

    /// Writes a table in place of any earlier one. An error among the groups leaves it with no end.
    pub fn write(
        &mut self,
        heading: &TableMetadata,
        mut groups: impl Iterator<Item = Result<Group>>,
        trace: &Trace,
    ) -> Result<()> {
        match self {
            Sink::Parts(dataset) => dataset.write(heading, groups, trace),
            Sink::Single(output) => {
                output.rewind()?;
                let mut writer = TableWriter::new(output, heading)?;
                groups.try_for_each(|group| trace.time("write", || writer.write(group?)))?;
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

    /// Gives the size.
    pub fn commit(self, durable: bool) -> Result<usize> {
        match self {
            Sink::Single(output) => output.commit(durable),
            Sink::Parts(dataset) => dataset.commit(),
        }
    }
}
