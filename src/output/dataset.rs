//! A folder of part files, which is filled aside and takes its name only when it is whole.

use super::{Destination, Format, Output, TableMetadata, TableWriter};
use crate::abi::BOUND_BYTES;
use crate::display::{escaped, quoted};
use crate::engine::{Group, GroupColumns};
use crate::error;
use crate::signals::RemovedOnSignal;
use crate::trace::Trace;
use anyhow::{Context, Result};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use std::fs::{self, File};
use std::io;
use std::iter::Peekable;
use std::path::{Path, PathBuf};
use std::thread;
use tempfile::TempDir;

/// More than the headers and footer take: in all, for a column, for each of its chunks, and for each page.
const FILE_OVERHEAD: usize = 512;
const COLUMN_OVERHEAD: usize = 256;
const CHUNK_OVERHEAD: usize = 256;
const PAGE_OVERHEAD: usize = 96;

pub struct Dataset {
    name: String,
    target: PathBuf,
    aside: (TempDir, RemovedOnSignal),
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

/// Replacing a folder removes what is in it, so that must be only an earlier dataset.
fn refuse_other_files(folder: &Path, name: &str) -> Result<()> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        entries => {
            entries.and_then(Iterator::collect::<io::Result<Vec<_>>>).with_context(|| format!("cannot write {name}"))?
        }
    };
    entries.iter().find(|entry| !is_part(entry)).map_or(Ok(()), |other| {
        let other = quoted(other.file_name().as_encoded_bytes());
        Err(error::usage(
            format!("{name} holds {other}, which is not a part file"),
            "name a new or empty folder, or a file",
        ))
    })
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
            let buffers = columns.iter().flat_map(|column| column.buffers.iter().chain([&column.validity]));
            let data: usize = buffers.map(|buffer| buffer.len()).sum();
            (data + FILE_OVERHEAD + columns.len() * CHUNK_OVERHEAD, PAGE_OVERHEAD)
        }
        GroupColumns::Measures(_) => (0, 0),
    }
}

impl Dataset {
    pub fn create(folder: &Path, threads: usize, max_file_bytes: usize, durable: bool) -> Result<Dataset> {
        let name = escaped(folder.as_os_str().as_encoded_bytes());
        refuse_other_files(folder, &name)?;
        if folder.canonicalize().is_ok_and(|folder| std::env::current_dir().is_ok_and(|current| current == folder)) {
            return Err(error::usage(
                format!("{name} is the current folder, and would be replaced"),
                "name a new folder in it, or a file",
            ));
        }
        let make = || {
            let target: PathBuf =
                folder.canonicalize().or_else(|_| std::path::absolute(folder))?.components().collect();
            let parent = target.parent().unwrap_or(&target).canonicalize()?;
            let aside = tempfile::Builder::new().prefix(".csvgpu-").tempdir_in(parent)?;
            let guard = RemovedOnSignal::new(aside.path())?;
            fs::metadata(&target).map_or(Ok(()), |old| fs::set_permissions(aside.path(), old.permissions()))?;
            io::Result::Ok((target, (aside, guard)))
        };
        let (target, aside) = make().with_context(|| format!("cannot write {name}"))?;
        Ok(Dataset { name, target, aside, threads, max_file_bytes, durable, sizes: Vec::new() })
    }

    /// Each part has at least one row group, if there is any. One is finished while the next is written.
    pub fn write(
        &mut self,
        metadata: &TableMetadata,
        groups: impl Iterator<Item = Result<Group>>,
        trace: &Trace,
    ) -> Result<()> {
        let folder = self.aside.0.path();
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
                let part = Destination::Path(folder.join(part_name(number, metadata.writing.format)));
                let mut output = Output::create(&part, self.threads)?.called(&self.name);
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

    /// Gives the size. What was there before ends up aside, and is removed with it.
    pub fn commit(self) -> Result<usize> {
        refuse_other_files(&self.target, &self.name)?;
        let aside = self.aside.0.path();
        let target = &self.target;
        let replace = || {
            match fs::rename(aside, target) {
                Err(error)
                    if matches!(error.kind(), io::ErrorKind::DirectoryNotEmpty | io::ErrorKind::AlreadyExists) =>
                {
                    renameat_with(CWD, aside, CWD, target, RenameFlags::EXCHANGE)?;
                }
                result => result?,
            }
            if self.durable { File::open(target.parent().unwrap_or(target))?.sync_all() } else { Ok(()) }
        };
        let cannot = |error| {
            anyhow::anyhow!("cannot put {} in place: {error}\n  hint: name a folder that does not exist yet", self.name)
        };
        replace().map(|()| self.sizes.iter().sum()).map_err(cannot)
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
