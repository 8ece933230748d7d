//! A folder of part files, which replaces an earlier one only when it is whole.

use super::access::Access;
use super::staging::{StagingFolder, is_mount_point};
use super::temporary::HIDDEN_PREFIX;
use super::{Format, Output, TableMetadata, TableWriter};
use crate::abi::BOUND_BYTES;
use crate::display::{escaped, quoted};
use crate::engine::{Group, GroupColumns};
use crate::error;
use crate::trace::Trace;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::fs;
use std::io;
use std::iter::Peekable;
use std::path::Path;
use std::thread;

/// More than the headers and footer take: in all, for a column, for each of its chunks, and for each page.
const FILE_OVERHEAD: usize = 512;
const COLUMN_OVERHEAD: usize = 256;
const CHUNK_OVERHEAD: usize = 256;
const PAGE_OVERHEAD: usize = 96;
/// The same for an Arrow buffer, with its padding.
const BUFFER_OVERHEAD: usize = 96;

pub struct Dataset {
    name: String,
    staging: StagingFolder,
    /// That of the earlier dataset's first part, if there is one.
    part_access: Option<Access>,
    threads: usize,
    pub max_file_bytes: usize,
    durable: bool,
    /// Of the parts.
    pub sizes: Vec<usize>,
}

/// Names sort as their numbers do: past five digits, a letter counts the extra ones.
fn part_name(number: usize, format: Format) -> String {
    let digits = format!("{number:05}");
    let extension = format.extension();
    match digits.len() - 5 {
        0 => format!("part-{digits}.{extension}"),
        extra => format!("part-{}{digits}.{extension}", char::from(b'a' + extra as u8 - 1)),
    }
}

fn is_part(entry: &fs::DirEntry) -> bool {
    let path = entry.path();
    let digits = path
        .file_stem()
        .and_then(|stem| stem.to_str())
        .map(|stem| stem.trim_start_matches(|c: char| !c.is_ascii_digit()));
    let name = digits.and_then(|digits| Some(part_name(digits.parse().ok()?, Format::of_path(&path)?)));
    name.is_some_and(|name| entry.file_name() == *name) && entry.file_type().is_ok_and(|kind| kind.is_file())
}

/// Whether an entry is a folder that is no user's: one of ours, or the one that a file system keeps at its root.
fn is_overlooked(entry: &fs::DirEntry, folder: &Path) -> bool {
    let name = entry.file_name();
    let is_ours = name.as_encoded_bytes().starts_with(HIDDEN_PREFIX.as_bytes());
    entry.file_type().is_ok_and(|kind| kind.is_dir()) && (is_ours || (name == "lost+found" && is_mount_point(folder)))
}

/// The parts in a folder, in order. Replacing a folder removes what is in it, so any other file is an error.
fn earlier_parts(folder: &Path, name: &str) -> Result<Vec<OsString>> {
    let cannot_write = || format!("cannot write {name}");
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.with_context(cannot_write)?,
    };
    let mut parts = Vec::new();
    for entry in entries {
        let entry = entry.with_context(cannot_write)?;
        if is_part(&entry) {
            parts.push(entry.file_name());
        } else if !is_overlooked(&entry, folder) {
            return Err(error::usage(
                format!("{name} holds {}, which is not a part file", quoted(entry.file_name().as_encoded_bytes())),
                "name a new or empty folder, or a file",
            ));
        }
    }
    parts.sort();
    Ok(parts)
}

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

impl Dataset {
    pub fn create(folder: &Path, threads: usize, max_file_bytes: usize, durable: bool) -> Result<Dataset> {
        let name = escaped(folder.as_os_str().as_encoded_bytes());
        let earlier_parts = earlier_parts(folder, &name)?;
        if folder.canonicalize().is_ok_and(|folder| std::env::current_dir().is_ok_and(|current| current == folder)) {
            return Err(error::usage(
                format!("{name} is the current folder, and would be replaced"),
                "name a new folder in it, or a file",
            ));
        }
        let part_access = earlier_parts.first().and_then(|part| Access::of(&folder.join(part)));
        let staging = StagingFolder::create(folder).with_context(|| format!("cannot write {name}"))?;
        Ok(Dataset { name, staging, part_access, threads, max_file_bytes, durable, sizes: Vec::new() })
    }

    /// Each part has at least one row group, if there is any. One is finished while the next is written.
    pub fn write(
        &mut self,
        metadata: &TableMetadata,
        groups: impl Iterator<Item = Result<Group>>,
        trace: &Trace,
    ) -> Result<()> {
        let folder = self.staging.path();
        for entry in fs::read_dir(folder)? {
            fs::remove_file(entry?.path())?;
        }
        let mut groups = groups.peekable();
        let durable = self.durable;
        let join = |commit: thread::ScopedJoinHandle<Result<usize>>| {
            commit.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        self.sizes = thread::scope(|scope| {
            let mut sizes = Vec::new();
            let mut previous = None;
            for number in 0.. {
                let part = folder.join(part_name(number, metadata.writing.format));
                let mut output = Output::replacing(part, self.part_access.clone(), self.name.clone(), self.threads)?;
                self.fill_part(&mut output, metadata, &mut groups, trace)?;
                let commit = scope.spawn(move || output.commit(durable));
                if let Some(previous) = previous.replace(commit) {
                    sizes.push(join(previous)?);
                }
                if groups.peek().is_none() {
                    break;
                }
            }
            if let Some(last) = previous {
                sizes.push(join(last)?);
            }
            anyhow::Ok(sizes)
        })?;
        Ok(())
    }

    /// Writes one row group, and as many more as are sure to fit.
    fn fill_part(
        &self,
        output: &mut Output,
        metadata: &TableMetadata,
        groups: &mut Peekable<impl Iterator<Item = Result<Group>>>,
        trace: &Trace,
    ) -> Result<()> {
        let names: usize = metadata.schema.fields().iter().map(|field| field.name().len()).sum();
        let mut footer = FILE_OVERHEAD + 3 * names + metadata.recipe.written * COLUMN_OVERHEAD;
        let mut writer = TableWriter::new(output, metadata)?;
        let mut is_empty = true;
        while let Some(group) = groups.peek() {
            let (body, index) = group.as_ref().map_or((0, 0), |group| most_bytes(group, names));
            footer += index;
            if !is_empty && writer.output().position() + body + footer > self.max_file_bytes {
                break;
            }
            let group = groups.next().expect("a group was just seen");
            trace.time("write", || writer.write(group?))?;
            is_empty = false;
        }
        trace.time("footer", || writer.finish())
    }

    /// Puts the parts in place of any earlier ones, and gives their size.
    pub fn commit(self) -> Result<usize> {
        let earlier_parts = earlier_parts(self.staging.target(), &self.name)?;
        self.staging.commit(&earlier_parts, self.durable, &self.name)?;
        Ok(self.sizes.iter().sum())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn part_names_sort_in_order_however_many_there_are() {
        assert!(
            [0, 9, 99_999, 100_000, 999_999, 1_000_000].map(|number| part_name(number, Format::Parquet)).is_sorted()
        );
    }
}
