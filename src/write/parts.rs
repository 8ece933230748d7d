//! Shares row groups out among part files.

use super::parquet::PendingFooter;
use super::sink::RowGroups;
use super::{TableMetadata, TableWriter};
use crate::abi::BOUND_BYTES;
use crate::commit::{DataFile, Dataset, Output, PartName, RECORD_ELSEWHERE};
use crate::engine::{Group, GroupColumns, Partition};
use crate::runtime::Trace;
use anyhow::{Result, bail};
use std::collections::VecDeque;
use std::iter::{self, Peekable};
use std::thread::{self, ScopedJoinHandle};

/// A row group takes at most this fraction of a part, so that parts fill well and stay under their limit.
pub const MIN_GROUPS: usize = 5;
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
        GroupColumns::OnDevice(_) | GroupColumns::Text(_) | GroupColumns::Measures(_) | GroupColumns::Repeats(_) => {
            (0, 0)
        }
    }
}

/// A part that has all its rows. The last of a new dataset in Parquet waits for the record, which needs no part of its own if
/// it fits in this one's footer.
pub struct OpenPart {
    name: PartName,
    output: Output,
    /// Only Parquet's waits.
    footer: Option<PendingFooter>,
    /// The bytes that it has to spare.
    pub room: usize,
}

impl OpenPart {
    pub fn finish(mut self, record: Option<&str>, durable: bool) -> Result<DataFile> {
        if let Some(footer) = self.footer {
            footer.write(record.unwrap_or(RECORD_ELSEWHERE), &mut self.output)?;
        }
        Ok(DataFile::new(self.name, self.output.commit(durable)?))
    }
}

/// How row groups become parts.
pub struct PartRules<'a> {
    pub max_bytes: usize,
    /// Gives the name of a partition's next part, which follows the one that it is given.
    pub name: &'a (dyn Fn(Option<&PartName>, &Partition) -> Result<PartName> + Sync),
    /// Whether a table with no rows gets a part, for its schema.
    pub needs_some_part: bool,
    pub leaves_last_open: bool,
}

/// One part is filled at a time, while the few before it are finished. A partition's last row group, if it starts a part,
/// goes to one of those threads as it is.
pub fn write(
    dataset: &Dataset,
    rules: &PartRules,
    metadata: &TableMetadata,
    groups: RowGroups,
    trace: &Trace,
) -> Result<(Vec<DataFile>, Option<OpenPart>)> {
    let mut groups = groups.peekable();
    let join =
        |file: ScopedJoinHandle<Result<DataFile>>| file.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    let finish = |part: OpenPart| trace.time("finish", || part.finish(None, dataset.options.durable));
    thread::scope(|scope| {
        let (mut files, mut last) = (Vec::new(), None);
        let mut finishing = VecDeque::new();
        let mut previous: Option<PartName> = None;
        loop {
            let partition = match groups.peek() {
                Some(Ok(group)) => group.partition.clone(),
                Some(Err(error)) => bail!("{error}"),
                None if previous.is_none() && rules.needs_some_part => Partition::default(),
                None => break,
            };
            let name = (rules.name)(previous.as_ref(), &partition)?;
            previous = Some(name.clone());
            let first = groups.next().transpose()?;
            if !partition.is_empty() && matches!(groups.peek(), Some(Ok(next)) if next.partition != partition) {
                let alone = move || fill(dataset, name, rules, metadata, first, &mut iter::empty().peekable(), trace);
                finishing.push_back(scope.spawn(move || finish(alone()?)));
            } else {
                let part = fill(dataset, name, rules, metadata, first, &mut groups, trace)?;
                if rules.leaves_last_open && part.footer.is_some() && groups.peek().is_none() {
                    last = Some(part);
                    break;
                }
                finishing.push_back(scope.spawn(move || finish(part)));
            }
            if finishing.len() > dataset.concurrency() {
                files.extend(finishing.pop_front().map(join).transpose()?);
            }
        }
        for file in finishing {
            files.push(join(file)?);
        }
        Ok((files, last))
    })
}

/// Makes a part of one row group, if there is one, and as many more of its partition as are sure to fit.
fn fill(
    dataset: &Dataset,
    name: PartName,
    rules: &PartRules,
    metadata: &TableMetadata,
    first: Option<Group>,
    rest: &mut Peekable<impl Iterator<Item = Result<Group>>>,
    trace: &Trace,
) -> Result<OpenPart> {
    let names: usize = metadata.schema.fields().iter().map(|field| field.name().len()).sum();
    let columns = metadata.table.physical.written + metadata.table.partition_keys.len();
    let mut footer_bytes = FILE_OVERHEAD + 3 * names + columns * COLUMN_OVERHEAD;
    let mut output = trace.time("create", || dataset.create(&name))?;
    let mut writer = TableWriter::new(&mut output, metadata)?;
    let mut next = first;
    while let Some(group) = next {
        let partition = group.partition.clone();
        footer_bytes += most_bytes(&group, names).1;
        trace.time("write", || writer.write(group))?;
        let used = writer.output().position() + footer_bytes;
        let fits = |group: &Group| {
            let (body, index) = most_bytes(group, names);
            group.partition == partition && used + body + index <= rules.max_bytes
        };
        next = rest.next_if(|group| group.as_ref().map_or(true, fits)).transpose()?;
    }
    let room = rules.max_bytes.saturating_sub(writer.output().position() + footer_bytes);
    let footer = match writer {
        TableWriter::Parquet(writer) => Some(writer.without_footer()),
        other => other.finish().map(|()| None)?,
    };
    Ok(OpenPart { name, output, footer, room })
}
