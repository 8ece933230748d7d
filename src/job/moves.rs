//! Files that have moved since they were loaded. Where paths give a column, their new ones would make them new inputs.

use super::intake::Arrival;
use super::judge::Take;
use super::known::identity;
use crate::commit::{LoadedInput, Record};
use crate::error;
use crate::messages::{input_name, listed};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::Path;

const NAMES_SHOWN: usize = 5;

/// What stays the same of an input when its file goes to another folder.
fn unmoved(entry: &LoadedInput) -> Option<(&str, &OsStr, Option<&str>)> {
    let (file, member) = identity(entry);
    Some((entry.digest.as_deref()?, Path::new(file).file_name()?, member))
}

/// Whether an input with the text and the file name of an earlier one is either that very file, or would give the same rows.
fn seems_moved(input: &Arrival, earlier: &LoadedInput) -> bool {
    let place = Path::new(&earlier.name);
    // A link may lead from the old place to the new.
    let is_taken = || place.canonicalize().is_ok_and(|real| real != Path::new(&input.entry.name));
    let has_left = earlier.time().is_some() && earlier.time() == input.entry.time() && !is_taken();
    has_left || earlier.source_column.as_ref().is_some_and(|(_, name)| **name == *input.path)
}

/// Fails if a new input seems to be a stored one. It could also be one that was delivered again unchanged.
pub fn refuse(record: &Record, arrivals: &[Arrival]) -> Result<()> {
    let mut new = arrivals.iter().filter(|input| input.take == Take::Whole && !input.has_changed).peekable();
    if new.peek().is_none() {
        return Ok(());
    }
    let entries = || record.inputs().map(|(_, entry)| entry);
    let with_rows: HashSet<&str> = entries().filter(|entry| entry.rows > 0).map(|entry| &*entry.name).collect();
    let mut stored: HashMap<_, Vec<&LoadedInput>> = HashMap::default();
    for entry in entries().filter(|entry| with_rows.contains(&*entry.name)) {
        unmoved(entry).into_iter().for_each(|key| stored.entry(key).or_default().push(entry));
    }
    let described = |input: &Arrival| {
        let earlier = stored.get(&unmoved(&input.entry)?)?.iter().find(|earlier| seems_moved(input, earlier))?;
        Some(format!("{} (from {})", input_name(&*input.path), input_name(&earlier.name)))
    };
    let moved: Vec<String> = new.filter_map(described).collect();
    if moved.is_empty() {
        return Ok(());
    }
    Err(error::data(
        format!(
            "nothing was added, since these seem to have moved after they were loaded: {}",
            listed(moved, NAMES_SHOWN)
        ),
        "move them back; or, if no file has changed since the last load, run once with ⟨assume_loaded⟩ and just those that have \
         moved; or pass ⟨on_changed=append⟩ if each is a new delivery",
    ))
}
