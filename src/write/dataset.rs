//! The sink of a run that changes a dataset.

use super::parts::{self, OpenPart, PartRules};
use super::revise::{Revised, Reviser};
use super::rewrite::{Rewriter, Source};
use super::{RowGroups, TableMetadata, TableSink, WriteOptions};
use crate::commit::{DataFile, Dataset, KeySet, PartName, Publication, Record};
use crate::engine::{Group, GroupColumns, Partition};
use crate::runtime::JobContext;
use crate::schema::{DatasetSchema, Type, WrittenTable};
use anyhow::Result;
use std::collections::BTreeMap;

/// What compacting a table has done.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Compaction {
    /// The small parts that were merged.
    pub parts_removed: usize,
    /// The parts that they became.
    pub parts_added: usize,
}

/// The new parts of a dataset, which are yet to be committed.
pub struct DatasetSink<'a> {
    /// This is dropped before the folder that it is in.
    last: Option<OpenPart>,
    pub dataset: Dataset<'a>,
    pub options: WriteOptions,
    pub files: Vec<DataFile>,
    pub table: Option<WrittenTable>,
    pub revised: Revised,
    /// Whether the new rows were checked against the stored ones.
    pub checks_keys: bool,
}

impl<'a> DatasetSink<'a> {
    pub fn new(dataset: Dataset<'a>, options: WriteOptions) -> Self {
        let (last, files, table, revised, checks_keys) = Default::default();
        DatasetSink { last, dataset, options, files, table, revised, checks_keys }
    }

    /// Takes back the table that was written.
    pub fn discard(&mut self) -> Result<()> {
        (self.last, self.files, self.table) = Default::default();
        self.dataset.clear()
    }

    /// The dataset's after this run, unless nothing has ever been loaded.
    fn schema(&self) -> Option<DatasetSchema> {
        let earlier = self.dataset.stored.schema.clone().map(|(_, schema)| schema.retyped());
        let written = self.table.iter().map(|table| table.schema.clone());
        let schema = earlier.into_iter().chain(written).reduce(DatasetSchema::with)?;
        Some(if self.dataset.options.is_delta { schema.in_delta() } else { schema })
    }

    /// Rewrites the stored parts that the new rows, the new types or the corrections bear on.
    pub fn revise(&mut self, corrected: Option<KeySet>, context: &JobContext) -> Result<()> {
        let (Some(schema), writing) = (self.schema(), self.options()) else { return Ok(()) };
        let upsert = self.table.as_ref().map_or(&[][..], |table| &table.upsert);
        let reviser = Reviser { schema: &schema, writing, new: &self.files, upsert, corrected, context };
        self.revised = reviser.revise(&mut self.dataset)?;
        Ok(())
    }

    /// Gives the size of the parts with the new rows.
    pub fn commit(mut self, mut record: Option<Record>) -> Result<usize> {
        let schema = self.schema();
        if let Some((record, schema)) = record.as_mut().zip(schema.as_ref()) {
            record.untyped.clone_from(&schema.untyped);
            record.set_operands(&schema.operands);
        }
        if let Some(last) = self.last {
            let text = record.as_ref().map(Record::encode).transpose()?.filter(|text| text.len() <= last.room);
            self.files.push(last.finish(text.as_deref(), self.dataset.options.durable)?);
            record = record.filter(|_| text.is_none());
        }
        self.dataset.commit(Publication {
            files: &self.files,
            rewritten: &self.revised.parts,
            record,
            format: self.options.format,
            schema: schema.as_ref(),
            changes_rows: true,
            depends_on_rows: self.checks_keys || self.revised.depends_on_rows,
        })?;
        Ok(self.files.iter().map(|part| part.bytes).sum())
    }

    /// Merges the parts that have under half the greatest size, within each partition and batch.
    pub fn compact(self, context: &JobContext) -> Result<Compaction> {
        let (Some(schema), dataset) = (self.schema(), &self.dataset) else { return Ok(Compaction::default()) };
        let most = dataset.options.max_file_bytes;
        let mut bins: BTreeMap<_, Vec<(usize, Vec<Source>)>> = BTreeMap::new();
        for part in dataset.stored.parts.iter().filter(|part| part.bytes < most / 2 && part.obstacle().is_none()) {
            let bins = bins.entry((&part.name.folder, &part.name.tag)).or_default();
            // What is left over is room for the rows to encode less well together.
            let (bytes, mut sources) =
                bins.pop_if(|(bytes, _)| *bytes + part.bytes <= most / 4 * 3).unwrap_or_default();
            sources.push(Source { part: part.clone(), left_out: Vec::new() });
            bins.push((bytes + part.bytes, sources));
        }
        let runs: Vec<_> = bins.into_values().flatten().map(|(_, run)| run).filter(|run| run.len() > 1).collect();
        if runs.is_empty() {
            return Ok(Compaction::default());
        }
        dataset.require_rewritable(&schema, false)?;
        let rewritten = Rewriter { dataset, schema: &schema, writing: self.options(), context }.rewrite(&runs)?;
        context.cancel.check()?;
        self.dataset.commit(Publication {
            files: &[],
            rewritten: &rewritten,
            record: None,
            format: self.options.format,
            schema: Some(&schema),
            changes_rows: false,
            depends_on_rows: false,
        })?;
        Ok(Compaction { parts_removed: rewritten.old.len(), parts_added: rewritten.new.len() })
    }
}

fn has_value(group: &Group, column: usize) -> bool {
    match &group.columns {
        GroupColumns::Pages(columns) => columns[column].pages.iter().any(|(page, _)| page.values > 0),
        GroupColumns::Arrow(columns) => columns[column].nulls < group.rows,
        _ => true,
    }
}

impl TableSink for DatasetSink<'_> {
    fn options(&self) -> WriteOptions {
        let group_bytes = self.options.group_bytes.min(self.dataset.options.max_file_bytes / parts::MIN_GROUPS);
        WriteOptions { group_bytes, ..self.options }
    }

    fn write(&mut self, metadata: &TableMetadata, groups: RowGroups, context: &JobContext) -> Result<()> {
        self.discard()?;
        let (dataset, table) = (&self.dataset, metadata.table);
        let name = |previous: Option<&PartName>, partition: &Partition| {
            Ok(dataset.next_name(
                previous,
                dataset.folders.name(&table.partition_keys, partition)?,
                metadata.writing.format,
            ))
        };
        let rules = PartRules {
            max_bytes: dataset.options.max_file_bytes,
            name: &name,
            needs_some_part: table.partition_keys.is_empty() && dataset.needs_some_part(),
            leaves_last_open: dataset.options.writes_new_folder(),
        };
        let mut blank: Vec<usize> = (0..table.fields.len()).filter(|&at| table.fields[at].1 == Type::String).collect();
        let mut groups = groups.inspect(|group| blank.retain(|&at| !group.iter().any(|group| has_value(group, at))));
        (self.files, self.last) = parts::write(dataset, &rules, metadata, &mut groups, &context.trace)?;
        let untyped = blank.into_iter().map(|at| table.fields[at].0.clone()).collect();
        self.table =
            Some(WrittenTable { schema: DatasetSchema { untyped, ..table.schema() }, upsert: table.upsert.clone() });
        Ok(())
    }
}
