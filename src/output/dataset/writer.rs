//! Shares row groups out among part files.

use super::changes::Load;
use super::names::PartName;
use super::partitions::PartitionFolders;
use super::store::{Part, Store};
use crate::abi::BOUND_BYTES;
use crate::engine::{Group, GroupColumns, Partition};
use crate::output::{Output, TableMetadata, TableWriter};
use crate::trace::Trace;
use anyhow::{Result, bail};
use std::collections::VecDeque;
use std::iter::Peekable;
use std::thread::{self, ScopedJoinHandle};

/// More than the headers and footer take: in all, for a column, for each of its chunks, and for each page.
const FILE_OVERHEAD: usize = 512;
const COLUMN_OVERHEAD: usize = 256;
const CHUNK_OVERHEAD: usize = 256;
const PAGE_OVERHEAD: usize = 96;
/// The same for an Arrow buffer, with its padding.
const BUFFER_OVERHEAD: usize = 96;

/// At least what a row group adds to a file: to its body, and to its footer.
fn most_bytes(group: &Group, names: usize) -> (usize, usize) {
    match &group.columns {
        GroupColumns::Pages(columns) => {
            let bodies = columns.iter().flat_map(|column| column.bodies());
            let pages = columns.iter().flat_map(|column| &column.pages);
            let page_index: usize =
                pages.map(|(page, _)| PAGE_OVERHEAD + (page.min.length + page.max.length) as usize).sum();
            let chunks = names + columns.len() * (CHUNK_OVERHEAD + 2 * BOUND_BYTES);
            (bodies.map(|body| body.bytes.len()).sum(), page_index + chunks)
        }
        GroupColumns::Arrow(columns) => {
            let buffers = columns.iter().flat_map(|column| &column.buffers);
            let data: usize = buffers.map(|body| body.bytes.len() + BUFFER_OVERHEAD).sum();
            (data + FILE_OVERHEAD, PAGE_OVERHEAD)
        }
        GroupColumns::Measures(_) | GroupColumns::Repeats(_) => (0, 0),
    }
}

pub struct PartWriter<'a> {
    pub store: &'a dyn Store,
    pub metadata: &'a TableMetadata<'a>,
    pub load: &'a Load,
    pub folders: &'a PartitionFolders,
    pub first_number: usize,
    pub max_file_bytes: usize,
    /// Whether a table with no rows gets a part, for its schema.
    pub keeps_empty_table: bool,
    pub trace: &'a Trace,
}

impl PartWriter<'_> {
    /// One part is written at a time, while the few before it are finished.
    pub fn write(&self, groups: impl Iterator<Item = Result<Group>>, durable: bool) -> Result<Vec<Part>> {
        let mut groups = groups.peekable();
        let join =
            |part: ScopedJoinHandle<Result<Part>>| part.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        thread::scope(|scope| {
            let mut parts = Vec::new();
            let mut finishing = VecDeque::new();
            let mut previous: Option<PartName> = None;
            loop {
                let partition = match groups.peek() {
                    Some(Ok(group)) => group.partition.clone(),
                    Some(Err(error)) => bail!("{error}"),
                    None if previous.is_none() && self.keeps_empty_table => Partition::default(),
                    None => break,
                };
                let folder = self.folders.name(self.metadata.partition_keys, &partition)?;
                let name =
                    self.load.name_after(previous.as_ref(), folder, self.first_number, self.metadata.writing.format);
                previous = Some(name.clone());
                let mut output = self.store.create(&name)?;
                self.fill(&mut output, &partition, &mut groups)?;
                finishing.push_back(scope.spawn(move || Ok(Part { name, bytes: output.commit(durable)? })));
                if finishing.len() > self.store.concurrency() {
                    parts.extend(finishing.pop_front().map(join).transpose()?);
                }
            }
            for part in finishing {
                parts.push(join(part)?);
            }
            Ok(parts)
        })
    }

    /// Writes one row group, and as many more of its partition as are sure to fit.
    fn fill(
        &self,
        output: &mut Output,
        partition: &Partition,
        groups: &mut Peekable<impl Iterator<Item = Result<Group>>>,
    ) -> Result<()> {
        let PartWriter { metadata, trace, .. } = self;
        let names: usize = metadata.schema.fields().iter().map(|field| field.name().len()).sum();
        let columns = metadata.recipe.written + metadata.partition_keys.len();
        let mut footer = FILE_OVERHEAD + 3 * names + columns * COLUMN_OVERHEAD;
        let mut writer = TableWriter::new(output, metadata)?;
        let mut is_empty = true;
        while let Some(next) = groups.peek() {
            if let Ok(group) = next {
                let (body, index) = most_bytes(group, names);
                footer += index;
                let is_full = writer.output().position() + body + footer > self.max_file_bytes;
                if !is_empty && (is_full || group.partition != *partition) {
                    break;
                }
            }
            let group = groups.next().expect("a group was just seen");
            trace.time("write", || writer.write(group?))?;
            is_empty = false;
        }
        trace.time("footer", || writer.finish())
    }
}
