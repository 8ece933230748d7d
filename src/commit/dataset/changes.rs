//! Which earlier parts a load replaces, and in what order the dataset changes.

use super::committer::DataFile;
use super::names::PartName;
use std::collections::BTreeSet;

#[derive(PartialEq, Eq)]
pub enum Load {
    Whole,
    Partitions,
    /// These two have their parts' tag.
    Batch(String),
    /// Its parts are numbered across its partitions. Part 0 is put in place last, and so shows that the load is whole.
    Digest(String),
}

impl Load {
    pub fn tag(&self) -> &str {
        if let Load::Batch(tag) | Load::Digest(tag) = self { tag } else { "" }
    }

    pub fn numbers_across_partitions(&self) -> bool {
        matches!(self, Load::Digest(_))
    }

    pub fn is_sealed_by(&self, part: &PartName) -> bool {
        self.numbers_across_partitions() && part.tag == self.tag() && part.number == 0
    }

    /// From which its parts take no name of those that they replace. What an interrupted append left may be overwritten.
    pub fn first_free_number(&self, earlier: &[DataFile]) -> usize {
        let rivals = earlier.iter().filter(|part| !self.numbers_across_partitions() && part.name.tag == self.tag());
        rivals.map(|part| part.name.number.saturating_add(1)).max().unwrap_or(0)
    }
}

/// The fields are in the order of the steps, so no partition is ever without its rows.
pub struct Changes {
    pub added: Vec<PartName>,
    pub removed: Vec<PartName>,
    pub seal: Option<PartName>,
    /// The earlier parts whose names new ones take.
    pub overwritten: BTreeSet<PartName>,
    /// How many earlier parts go, in either way.
    pub replaced: usize,
}

impl Changes {
    pub fn new(load: &Load, earlier: &[DataFile], written: &[DataFile]) -> Changes {
        let new: BTreeSet<&PartName> = written.iter().map(|part| &part.name).collect();
        let folders: BTreeSet<&str> = new.iter().map(|name| name.folder.as_str()).collect();
        let goes = |name: &&PartName| match load {
            Load::Whole => true,
            Load::Partitions => folders.contains(name.folder.as_str()),
            Load::Batch(tag) | Load::Digest(tag) => name.tag == *tag,
        };
        let going = earlier.iter().map(|part| &part.name).filter(goes);
        let (overwritten, removed): (Vec<_>, Vec<_>) = going.cloned().partition(|name| new.contains(name));
        let (mut seal, added): (Vec<_>, Vec<_>) = new.into_iter().cloned().partition(|name| load.is_sealed_by(name));
        Changes {
            replaced: overwritten.len() + removed.len(),
            added,
            removed,
            seal: seal.pop(),
            overwritten: overwritten.into_iter().collect(),
        }
    }
}
