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
    let extra = (digits.len() > 5).then(|| char::from(b'a' + digits.len() as u8 - 6));
    format!("part-{}{digits}.{}", extra.map_or(String::new(), String::from), format.extension())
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
            let pages = || columns.iter().flat_map(|column| &column.pages);
            let bodies = pages()
                .map(|(_, body)| body)
                .chain(columns.iter().flat_map(|column| column.dictionary.iter().map(|(_, body)| body)));
            let bounds = pages().map(|(page, _)| PAGE_OVERHEAD + (page.min.length + page.max.length) as usize);
            (
                bodies.map(|body| body.bytes.len()).sum(),
                bounds.sum::<usize>() + names + columns.len() * (CHUNK_OVERHEAD + 2 * BOUND_BYTES),
            )
        }
        GroupColumns::Arrow(columns) => {
            let buffers = columns.iter().flat_map(|column| column.buffers.iter().chain([&column.validity]));
            (
                buffers.map(|buffer| buffer.len()).sum::<usize>() + FILE_OVERHEAD + columns.len() * CHUNK_OVERHEAD,
                PAGE_OVERHEAD,
            )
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
        heading: &TableMetadata,
        groups: impl Iterator<Item = Result<Group>>,
        trace: &Trace,
    ) -> Result<()> {
        let folder = self.aside.0.path();
        fs::read_dir(folder)?.try_for_each(|entry| fs::remove_file(entry?.path()))?;
        let names: usize = heading.schema.fields().iter().map(|field| field.name().len()).sum();
        let (mut groups, durable) = (groups.peekable(), self.durable);
        let join = |commit: thread::ScopedJoinHandle<Result<usize>>| {
            commit.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        self.sizes = thread::scope(|scope| {
            let (mut sizes, mut commit) = (Vec::new(), None);
            for number in 0.. {
                let part = Destination::Path(folder.join(part_name(number, heading.writing.format)));
                let mut output = Output::create(&part, self.threads)?.called(&self.name);
                let mut writer = TableWriter::new(&mut output, heading)?;
                let (mut footer, mut is_empty) =
                    (FILE_OVERHEAD + 3 * names + heading.recipe.written * COLUMN_OVERHEAD, true);
                while let Some(group) = groups.next_if(|group| {
                    let (body, index) = group.as_ref().map_or((0, 0), |group| most_bytes(group, names));
                    footer += index;
                    std::mem::take(&mut is_empty) || writer.position() + body + footer <= self.max_file_bytes
                }) {
                    trace.time("write", || writer.write(group?))?;
                }
                trace.time("footer", || writer.finish())?;
                sizes.extend(commit.replace(scope.spawn(move || output.commit(durable))).map(join).transpose()?);
                if groups.peek().is_none() {
                    break;
                }
            }
            sizes.extend(commit.map(join).transpose()?);
            anyhow::Ok(sizes)
        })?;
        Ok(())
    }

    /// Gives the size. What was there before ends up aside, and is removed with it.
    pub fn commit(self) -> Result<usize> {
        refuse_other_files(&self.target, &self.name)?;
        let (aside, target) = (self.aside.0.path(), &self.target);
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
