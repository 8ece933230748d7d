//! What takes a table's row groups.

use super::{TableMetadata, TableWriter, WriteOptions, parts, text};
use crate::commit::{DataFile, Dataset, Output};
use crate::engine::Group;
use crate::runtime::JobContext;
use anyhow::Result;

/// They end in an error if the table is not whole.
pub type RowGroups<'a> = &'a mut dyn Iterator<Item = Result<Group>>;

pub trait TableSink: Send {
    fn options(&self) -> WriteOptions;

    /// Whether a table that was begun can be taken back.
    fn can_rewind(&self) -> bool {
        true
    }

    /// Writes a table in place of any earlier one.
    fn write(&mut self, metadata: &TableMetadata, groups: RowGroups, context: &JobContext) -> Result<()>;
}

/// One file, object or stream, which is yet to be committed.
pub struct FileSink {
    pub output: Output,
    pub options: WriteOptions,
    pub escapes_formulas: bool,
}

impl TableSink for FileSink {
    fn options(&self) -> WriteOptions {
        self.options
    }

    fn can_rewind(&self) -> bool {
        self.output.can_rewind()
    }

    fn write(&mut self, metadata: &TableMetadata, groups: RowGroups, context: &JobContext) -> Result<()> {
        self.output.rewind()?;
        if self.options.format.is_text() {
            return text::write(self, &metadata.schema, groups, context);
        }
        let mut writer = TableWriter::new(&mut self.output, metadata)?;
        for group in groups {
            context.trace.time("write", || writer.write(group?))?;
        }
        context.trace.time("footer", || writer.finish())
    }
}

/// The new parts of a dataset, which are yet to be committed.
pub struct DatasetSink<'a> {
    pub dataset: Dataset<'a>,
    pub options: WriteOptions,
    pub files: Vec<DataFile>,
}

impl TableSink for DatasetSink<'_> {
    fn options(&self) -> WriteOptions {
        let group_bytes = self.options.group_bytes.min(self.dataset.options.max_file_bytes / parts::MIN_GROUPS);
        WriteOptions { group_bytes, ..self.options }
    }

    fn write(&mut self, metadata: &TableMetadata, groups: RowGroups, context: &JobContext) -> Result<()> {
        self.dataset.clear()?;
        self.files = parts::write(&self.dataset, metadata, groups, &context.trace)?;
        Ok(())
    }
}
