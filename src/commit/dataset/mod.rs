//! A folder of part files, which changes only once all the new ones are written.
//!
//! A writer makes `DataFile`s out of sight, `changes` decides what they replace, and a `Committer` carries that out.

mod bucket;
mod changes;
mod committer;
mod folder;
mod gather;
mod lock;
mod names;
mod partitions;
mod schema;
mod staging;
mod steps;
mod workspace;

pub use committer::DataFile;
pub use gather::TaskOutput;
pub use names::PartName;
pub use schema::KEY_TYPES;

use super::{Destination, Format, Output};
use crate::error;
use crate::messages::{counted, quoted};
use crate::runtime::JobContext;
use crate::schema::DatasetSchema;
use anyhow::{Context, Result};
use changes::{Changes, Load};
use committer::{Committer, Kind};
use partitions::PartitionFolders;
use std::sync::OnceLock;

/// What becomes of the parts that a dataset already has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// There must be none.
    Create,
    /// They all go.
    Replace,
    /// Those go whose partitions the job has rows for.
    ReplacePartitions,
    /// They stay, and inputs that were appended before add nothing.
    Append,
}

impl Mode {
    /// Whether the dataset ends up with this job's parts alone.
    fn writes_whole(self) -> bool {
        matches!(self, Mode::Create | Mode::Replace)
    }
}

pub struct DatasetOptions {
    pub mode: Mode,
    /// The name of an append, which replaces any earlier one of that name. One with no name has a digest of its inputs.
    pub batch: Option<String>,
    /// Whether the user asks for partitions.
    pub is_partitioned: bool,
    pub max_file_bytes: usize,
    pub durable: bool,
}

pub struct Dataset<'a> {
    pub options: DatasetOptions,
    /// The parts that stay decide how their partitions' folders are spelled.
    pub folders: PartitionFolders,
    name: String,
    context: &'a JobContext,
    committer: Box<dyn Committer + 'a>,
    /// As it was when it was opened.
    earlier: Vec<DataFile>,
    load: Load,
    first_number: OnceLock<usize>,
}

impl<'a> Dataset<'a> {
    /// Unless the mode is to create or replace, this waits for any other run that is adding to a local folder.
    pub fn open(destination: &Destination, options: DatasetOptions, context: &'a JobContext) -> Result<Self> {
        let name = destination.name();
        let cannot_write = || format!("cannot write {name}");
        let committer: Box<dyn Committer> = match destination {
            Destination::Url(url) => {
                Box::new(bucket::Prefix::open(url, &name, &context.stores).with_context(cannot_write)?)
            }
            Destination::Path(path) => Box::new(folder::Folder::open(path, &name, &options, context)?),
            Destination::Stdout => unreachable!("stdout is no folder"),
        };
        let load = match &options.batch {
            Some(name) => Load::Batch(names::batch_tag(name)),
            None if options.mode.writes_whole() => Load::Whole,
            // An append is told its digest later.
            None => Load::Partitions,
        };
        let mut dataset = Dataset {
            options,
            folders: PartitionFolders::default(),
            name,
            context,
            committer,
            earlier: Vec::new(),
            load,
            first_number: OnceLock::new(),
        };
        dataset.earlier = dataset.list()?;
        if !dataset.starts_afresh() {
            dataset.folders = PartitionFolders::new(dataset.earlier.iter().map(|part| part.name.folder.as_str()));
        }
        Ok(dataset)
    }

    /// The parts, in order. Anything else is an error, unless it will stay and readers pass over it.
    fn list(&self) -> Result<Vec<DataFile>> {
        let mut parts = Vec::new();
        for entry in self.committer.list().with_context(|| format!("cannot write {}", self.name))? {
            let file_name = entry.path.rsplit('/').next().unwrap_or_default();
            match (entry.kind, PartName::parse(&entry.path)) {
                (Kind::File, Some(name)) => parts.push(DataFile { name, bytes: entry.bytes }),
                (Kind::File, None) if !self.options.mode.writes_whole() && file_name.starts_with(['.', '_']) => {}
                (Kind::Folder, _) if names::is_partition(&entry.path) => {}
                _ => {
                    let what = format!("{} holds {}, which is not a part file", self.name, quoted(&entry.path));
                    return Err(error::usage(what, "name a new or empty folder, or a file"));
                }
            }
        }
        if self.options.mode == Mode::Create && !parts.is_empty() {
            return Err(error::usage(
                format!("{} already holds a dataset, of {}", self.name, counted(parts.len() as u64, "part")),
                "pass ⟨mode=append⟩ to add to it, ⟨mode=replace-partitions⟩ to replace the partitions that this run has \
                 rows for, or ⟨mode=replace⟩ to delete all of it; or name another folder",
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
        schema::read(&*self.committer, &self.earlier, &self.name, may_grow).map(Some)
    }

    /// Whether `name_by_digest` must be called before anything is written.
    pub fn is_named_by_digest(&self) -> bool {
        self.options.mode == Mode::Append && self.options.batch.is_none()
    }

    pub fn name_by_digest(&mut self, digest: String) {
        self.load = Load::Digest(digest);
    }

    /// Whether it already has all of the append that has been named.
    pub fn has_load(&self) -> bool {
        self.earlier.iter().any(|part| self.load.is_sealed_by(&part.name))
    }

    /// Whether the dataset will have no parts but this load's.
    pub fn starts_afresh(&self) -> bool {
        self.load == Load::Whole || self.earlier.is_empty()
    }

    /// Takes back the new parts.
    pub fn clear(&mut self) -> Result<()> {
        self.committer.clear().with_context(|| format!("cannot write {}", self.name))
    }

    /// The name of the next new part. Those of one partition come together.
    pub fn next_name(&self, previous: Option<&PartName>, folder: String, format: Format) -> PartName {
        let number = match previous {
            Some(previous) if previous.folder == folder || self.load.numbers_across_partitions() => previous.number + 1,
            _ if self.committer.can_overwrite() => 0,
            _ => *self.first_number.get_or_init(|| self.load.first_free_number(&self.earlier)),
        };
        PartName { folder, tag: self.load.tag().into(), number, format }
    }

    /// A new part, which stays out of sight until the dataset is committed.
    pub fn create(&self, name: &PartName) -> Result<Output> {
        self.committer.create(name)
    }

    /// How many parts are worth finishing at once.
    pub fn concurrency(&self) -> usize {
        self.committer.concurrency()
    }

    /// Puts the new parts in place, and gives their size.
    pub fn commit(mut self, files: &[DataFile]) -> Result<usize> {
        let context = self.context;
        self.committer.take_turn().with_context(|| format!("cannot write {}", self.name))?;
        let changes = Changes::new(&self.load, &self.list()?, files);
        context.cleanup.commit(|| self.committer.apply(&changes))?;

        let replaced = counted(changes.replaced as u64, "file");
        match self.load {
            _ if changes.replaced == 0 => {}
            Load::Digest(_) => context.note(format!("finished a load of which {} had {replaced}", self.name)),
            _ => context.note(format!("replaced {replaced} in {}", self.name)),
        }
        let oversized = files.iter().filter(|part| part.bytes > self.options.max_file_bytes).count();
        if oversized > 0 {
            let parts = counted(oversized as u64, "part");
            context.warn(format!("⟨max_file_size⟩ is too small for one row and a footer in {parts}"));
        }
        Ok(files.iter().map(|part| part.bytes).sum())
    }
}
