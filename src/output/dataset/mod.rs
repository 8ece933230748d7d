//! A folder of part files, which changes only once all the new ones are written.
//!
//! `writer` makes the files, `changes` decides what they replace, and a `Store` carries that out.

mod bucket;
mod changes;
mod folder;
mod gather;
mod lock;
mod names;
mod partitions;
mod schema;
mod staging;
mod steps;
mod store;
mod workspace;
mod writer;

pub use gather::TaskOutput;

use super::{Destination, Format, TableMetadata};
use crate::display::{counted, quoted};
use crate::engine::Group;
use crate::error;
use crate::events::{Event, Listener};
use crate::schema::DatasetSchema;
use crate::trace::Trace;
use anyhow::{Context, Result};
use changes::{Changes, Load};
use names::PartName;
use partitions::PartitionFolders;
use store::{Kind, Part, Store};
use writer::PartWriter;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mode {
    /// There must be no parts yet.
    Create,
    Replace,
    ReplacePartitions,
    /// Its parts are named by a digest of the inputs.
    Append,
    /// An append that has a name, and replaces any earlier one of that name.
    Batch(String),
}

impl Mode {
    /// Whether the dataset ends up with this run's parts alone.
    fn writes_whole(&self) -> bool {
        matches!(self, Mode::Create | Mode::Replace)
    }
}

pub struct DatasetOptions {
    pub mode: Mode,
    /// Whether the user asks for partitions.
    pub is_partitioned: bool,
    pub max_file_bytes: usize,
    pub threads: usize,
    pub durable: bool,
}

pub struct Dataset {
    pub options: DatasetOptions,
    name: String,
    store: Box<dyn Store>,
    /// As it was when it was opened.
    earlier: Vec<Part>,
    load: Load,
    written: Vec<Part>,
}

impl Dataset {
    /// Unless the mode is to create or replace, this waits for any other run that is adding to a local folder.
    pub fn open(destination: &Destination, options: DatasetOptions, listener: &dyn Listener) -> Result<Dataset> {
        let name = destination.name();
        let cannot_write = || format!("cannot write {name}");
        let store: Box<dyn Store> = match destination {
            Destination::Url(url) => Box::new(bucket::Prefix::open(url, &name).with_context(cannot_write)?),
            Destination::Path(path) => Box::new(folder::Folder::open(path, &name, &options, listener)?),
            Destination::Stdout => unreachable!("stdout is no folder"),
        };
        let load = match &options.mode {
            Mode::Create | Mode::Replace => Load::Whole,
            // An append is told its digest later.
            Mode::ReplacePartitions | Mode::Append => Load::Partitions,
            Mode::Batch(name) => Load::Batch(names::batch_tag(name)),
        };
        let mut dataset = Dataset { options, name, store, earlier: Vec::new(), load, written: Vec::new() };
        dataset.earlier = dataset.list()?;
        Ok(dataset)
    }

    /// The parts, in order. Anything else is an error, unless it will stay and readers pass over it.
    fn list(&self) -> Result<Vec<Part>> {
        let mut parts = Vec::new();
        for entry in self.store.list().with_context(|| format!("cannot write {}", self.name))? {
            let file_name = entry.path.rsplit('/').next().unwrap_or_default();
            match (entry.kind, PartName::parse(&entry.path)) {
                (Kind::File, Some(name)) => parts.push(Part { name, bytes: entry.bytes }),
                (Kind::File, None) if !self.options.mode.writes_whole() && file_name.starts_with(['.', '_']) => {}
                (Kind::Folder, _) if names::is_partition(&entry.path) => {}
                _ => {
                    return Err(error::usage(
                        format!("{} holds {}, which is not a part file", self.name, quoted(&entry.path)),
                        "name a new or empty folder, or a file",
                    ));
                }
            }
        }
        if self.options.mode == Mode::Create && !parts.is_empty() {
            return Err(error::usage(
                format!("{} already holds a dataset, of {}", self.name, counted(parts.len() as u64, "part")),
                "pass --mode append to add to it, --mode replace-partitions to replace the partitions that this run has \
                 rows for, or --mode replace to delete all of it; or name another folder",
            ));
        }
        parts.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(parts)
    }

    /// What new rows must agree with, if they are added to any.
    pub fn schema(&self, may_grow: bool) -> Result<Option<(Format, DatasetSchema)>> {
        if self.options.mode.writes_whole() || self.earlier.is_empty() {
            return Ok(None);
        }
        schema::read(&*self.store, &self.earlier, &self.name, may_grow).map(Some)
    }

    /// Whether `lacks` must be called before anything is written.
    pub fn is_named_by_digest(&self) -> bool {
        self.options.mode == Mode::Append
    }

    /// Names an append, and tells whether the dataset lacks it, or some of it.
    pub fn lacks(&mut self, digest: &str) -> bool {
        self.load = Load::Digest(digest.into());
        !self.earlier.iter().any(|part| self.load.is_sealed_by(&part.name))
    }

    /// Writes the parts out of sight, in place of any that an earlier call wrote.
    pub fn write(
        &mut self,
        metadata: &TableMetadata,
        groups: impl Iterator<Item = Result<Group>>,
        trace: &Trace,
    ) -> Result<()> {
        self.store.clear().with_context(|| format!("cannot write {}", self.name))?;
        let writer = PartWriter {
            store: &*self.store,
            metadata,
            load: &self.load,
            folders: &self.partition_folders(),
            first_number: self.first_number(),
            max_file_bytes: self.options.max_file_bytes,
            keeps_empty_table: metadata.partition_keys.is_empty() && self.starts_afresh(),
            trace,
        };
        self.written = writer.write(groups, self.options.durable)?;
        Ok(())
    }

    /// Parts that stay decide how their partitions' folders are spelled.
    fn partition_folders(&self) -> PartitionFolders {
        let staying = if self.starts_afresh() { &[][..] } else { &self.earlier };
        PartitionFolders::new(staying.iter().map(|part| part.name.folder.as_str()))
    }

    fn first_number(&self) -> usize {
        if self.store.can_overwrite() { 0 } else { self.load.first_free_number(&self.earlier) }
    }

    /// Whether the dataset will have no parts but this load's.
    fn starts_afresh(&self) -> bool {
        self.load == Load::Whole || self.earlier.is_empty()
    }

    /// Puts the parts in place, and gives their size.
    pub fn commit(mut self, listener: &dyn Listener) -> Result<usize> {
        self.store.take_turn(listener).with_context(|| format!("cannot write {}", self.name))?;
        let changes = Changes::new(&self.load, &self.list()?, &self.written);
        self.store.apply(&changes)?;

        let files = counted(changes.replaced as u64, "file");
        match self.load {
            _ if changes.replaced == 0 => {}
            Load::Digest(_) => {
                listener.hear(Event::Note(format!("finished a load of which {} had {files}", self.name)))
            }
            _ => listener.hear(Event::Note(format!("replaced {files} in {}", self.name))),
        }
        let oversized = self.written.iter().filter(|part| part.bytes > self.options.max_file_bytes).count();
        if oversized > 0 {
            let parts = counted(oversized as u64, "part");
            listener.hear(Event::Warning(format!("--max-file-size is too small for one row and a footer in {parts}")));
        }
        Ok(self.written.iter().map(|part| part.bytes).sum())
    }
}
