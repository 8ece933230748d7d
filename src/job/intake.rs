//! Which inputs a load takes, given what its dataset records, and what it records of them.

use super::copies;
use super::known::{KnownInputs, ListedFiles, PIPE, Recorded, digest_in, set_digest};
use crate::commit::{Load, LoadedInput, REBUILD, Record};
use crate::dialect::Position;
use crate::error::{self, Error};
use crate::input::{InputList, Opener};
use crate::messages::listed;
use crate::plan::Shaping;
use crate::request::{OnChanged, Request};
use crate::runtime::JobContext;
use crate::source::{BadInputs, Growth, HEAD_BYTES, Sources};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

const NAMES_SHOWN: usize = 10;
/// A plain file of this size is hashed before the pass, while a GPU starts.
const EARLY_DIGEST_BYTES: usize = 16 << 20;

/// How much of an input is new.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Take {
    Whole,
    From(Position),
    Nothing,
}

/// The recorded texts that an input starts with, from the shortest.
type Starts<'a> = Vec<(Recorded<'a>, Growth)>;

/// How a load treats what it has seen before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    TakeAll,
    TakeNew(OnChanged),
    AssumeLoaded,
}

/// An input, by the path that the user knows it by.
pub struct Arrival {
    pub path: Arc<str>,
    pub file: Arc<str>,
    pub entry: LoadedInput,
    pub take: Take,
    /// Whether it is a new delivery under an old name.
    pub has_changed: bool,
    /// The path of another input of this load, which has all of its text.
    held_by: Option<Arc<str>>,
}

pub struct Intake<'a> {
    request: &'a Request,
    rule: Rule,
    known: KnownInputs<'a>,
    pub files: ListedFiles,
    /// The number of files that were not read, since the record shows them to be as they were.
    pub unchanged: usize,
    pub arrivals: Vec<Arrival>,
    /// The column in which each new row has its input's name, if that is stored as it is.
    pub source_column: Option<String>,
}

impl<'a> Intake<'a> {
    /// Takes out of the list the files that need not be read.
    pub fn new(record: &'a Record, rule: Rule, request: &'a Request, list: &mut InputList) -> Self {
        let mut known = if rule == Rule::TakeAll { KnownInputs::default() } else { KnownInputs::of(record) };
        let (mut files, listed) = (ListedFiles::new(&request.inputs.members), list.files.len());
        list.files.retain(|file| files.add_unless(file, |entry| known.meet(entry)));
        let is_changed = |name: &String| {
            let mut dropped = request.shape.drop.iter().flat_map(|list| list.split(','));
            dropped.any(|own| own.trim() == name)
                || Shaping::parse(&request.shape).is_ok_and(|shaping| shaping.replaces(name))
        };
        let source_column = request.types.source_column.clone().filter(|name| !is_changed(name));
        Intake {
            request,
            rule,
            known,
            files,
            unchanged: listed - list.files.len(),
            arrivals: Vec::new(),
            source_column,
        }
    }

    /// Gives the inputs that have something new, each from where that starts. `is_held` says of each whether the dataset has
    /// it from before its record.
    pub fn admit(
        &mut self,
        sources: Sources,
        is_held: &[bool],
        bad_inputs: BadInputs,
        context: &JobContext,
    ) -> Result<Sources> {
        let mut entries: Vec<_> =
            sources.all.iter().map(|source| self.files.entry(source, &self.request.types)).collect();
        let mut starts = vec![Starts::new(); entries.len()];
        let mut errors = BTreeMap::new();
        for (input, result) in
            context.trace.time("digest", || self.read_doubtful(&sources, &entries, is_held, context))?
        {
            match result {
                Ok(found) => starts[input] = found,
                Err(error) if bad_inputs.leave_out(&Error::of(&error)) => drop(errors.insert(input, Error::of(&error))),
                Err(error) => return Err(error),
            }
        }

        entries.iter_mut().zip(&sources.all).for_each(|(entry, source)| set_digest(entry, source.digest.get()));
        let (mut originals, mut continuations) = (vec![None; entries.len()], vec![None; entries.len()]);
        if let Rule::TakeNew(_) = self.rule {
            originals = copies::originals(&entries, &self.known);
            if !self.replaces_rows() {
                continuations = context.trace.time("digest", || copies::continuations(&sources, &entries, context))?;
            }
        }
        let (mut takes, mut changed) = (vec![Take::Whole; entries.len()], Vec::new());
        for (input, entry) in entries.into_iter().enumerate().filter(|(input, _)| !errors.contains_key(input)) {
            let source = &sources.all[input];
            let take = match self.rule {
                Rule::TakeAll => Ok(Take::Whole),
                Rule::AssumeLoaded => Ok(Take::Nothing),
                Rule::TakeNew(_) if originals[input].is_some() || is_held[input] => Ok(Take::Nothing),
                Rule::TakeNew(_) => self.new_part(&entry, &starts[input]),
            };
            if let Err((load, how)) = take {
                changed.push(format!("{} (load {}{how})", source.input.name(), load.number));
            }
            let holders = std::iter::successors(Some(input), |&input| originals[input].or(continuations[input]));
            let held_by = holders.skip(1).last().map(|holder| sources.all[holder].input.path.clone());
            takes[input] = if held_by.is_some() { Take::Nothing } else { take.unwrap_or(Take::Whole) };
            let (path, file) = (source.input.path.clone(), source.input.file.clone());
            let has_changed = take.is_err() && held_by.is_none();
            self.arrivals.push(Arrival { path, file, entry, take: takes[input], has_changed, held_by });
        }
        if self.rule == Rule::TakeNew(OnChanged::Stop) && !changed.is_empty() {
            let changed = listed(changed, NAMES_SHOWN);
            return Err(error::data(
                format!(
                    "nothing was added, since these have changed after they were loaded, and not by gaining whole records: {changed}"
                ),
                format!(
                    "pass ⟨on_changed=append⟩ if each is a new delivery, with none of the earlier rows; if it corrects or \
                     completes the earlier one, {REBUILD}; or in a Delta table with ⟨source_column⟩ pass ⟨on_changed=replace⟩"
                ),
            ));
        }
        Ok(narrowed(sources, &takes, &errors))
    }

    /// Finds the digests that are needed before the pass, which finds the others as it reads.
    fn read_doubtful(
        &self,
        sources: &Sources,
        entries: &[LoadedInput],
        is_held: &[bool],
        context: &JobContext,
    ) -> Result<Vec<(usize, Result<Starts<'a>>)>> {
        let have_kin = copies::have_kin(entries);
        let is_wanted = |input: usize| {
            let (entry, file) = (&entries[input], &sources.all[input].input);
            let is_large = sources.wants_digests && file.is_plain_file() && file.stored_bytes() >= EARLY_DIGEST_BYTES;
            match self.rule {
                Rule::TakeAll => is_large,
                Rule::TakeNew(_) => is_large || have_kin[input] || is_held[input] || self.known.may_have(entry),
                Rule::AssumeLoaded => true,
            }
        };
        let read = |input: usize, opener: &mut Opener| {
            let (source, entry) = (&sources.all[input], &entries[input]);
            // Under an upsert, a new file that starts as an old one did says all those rows again.
            let ancestors = if self.replaces_rows() { Vec::new() } else { self.known.ancestors(entry) };
            let ancestors = self.known.latest(entry).into_iter().chain(ancestors);
            let texts: Vec<_> = ancestors.filter_map(|recorded| Some((digest_in(recorded.1)?, recorded))).collect();
            if texts.is_empty() {
                return source.find_digest(opener, context).map(|()| Starts::new());
            }
            source.starts_among(texts, opener, context)
        };
        sources.read_each(is_wanted, read, context)
    }

    fn replaces_rows(&self) -> bool {
        self.request.shape.upsert.is_some() || self.rule == Rule::TakeNew(OnChanged::Replace)
    }

    /// What follows the longest stored text that an input starts with. If it has changed, fails with the load that took it, and
    /// a few words on how.
    fn new_part(&self, entry: &LoadedInput, starts: &Starts<'a>) -> Result<Take, (&'a Load, &'static str)> {
        let latest = self.known.latest(entry);
        // Where new rows replace old ones, going back to earlier contents is a change too.
        let has_other = latest.is_some_and(|(_, earlier)| earlier.digest != entry.digest);
        if self.known.has_contents(entry) && !(self.replaces_rows() && has_other) {
            return Ok(Take::Nothing);
        }
        if let Some((load, earlier)) = latest {
            let has_grown = starts.iter().any(|((_, start), _)| start.digest == earlier.digest);
            // Another recorded file has taken the name, as when logs are rotated.
            let is_renamed = earlier.head != entry.head
                && starts.last().is_some_and(|((_, start), _)| start.length >= Some(HEAD_BYTES));
            if !has_grown && !is_renamed {
                return Err((load, if earlier.digest.is_none() { " took only its first rows" } else { "" }));
            }
        }
        let Some(&((load, _), growth)) = starts.last() else { return Ok(Take::Whole) };
        match growth {
            Growth::Nothing => Ok(Take::Nothing),
            Growth::Records(next) if self.request.text.skip_footer == 0 => Ok(Take::From(next)),
            // The records that were cut as a footer may have been rows, and the new footer has taken their place.
            Growth::Records(_) => Err((load, " left out its last records as a footer")),
            Growth::LastLine => Err((load, " took its last line before that was complete")),
        }
    }

    /// What is to be recorded, once `read` has been loaded. `rows` has the good records of each of its inputs.
    pub fn entries(&self, read: &Sources, rows: &[u64]) -> Vec<LoadedInput> {
        let places: HashMap<&str, usize> = read.all.iter().map(|source| &*source.input.path).zip(0..).collect();
        let bad: HashSet<&str> = read.bad.iter().map(|bad| &*bad.path).collect();
        let is_bad = |input: &&Arrival| bad.contains(&*input.path);
        // A copy of a bad input has not been loaded either.
        let is_lost =
            |input: &&Arrival| is_bad(input) || input.held_by.as_deref().is_some_and(|path| bad.contains(path));
        // An archive is read again for as long as one of its members is missing.
        let lost_files = self.arrivals.iter().filter(is_lost).map(|input| &*input.file);
        let unfinished: HashSet<&str> = read.bad.iter().map(|bad| &*bad.file).chain(lost_files).collect();

        let mut entries = Vec::new();
        for input in self.arrivals.iter().filter(|input| !is_lost(input)) {
            let mut entry = input.entry.clone();
            entry.stamp.take_if(|_| unfinished.contains(&*input.file));
            if let Some(&place) = places.get(&*input.path).filter(|_| input.take != Take::Nothing) {
                set_digest(&mut entry, read.all[place].digest.get());
                entry.rows = rows.get(place).copied().unwrap_or(0);
                entry.source_column = self.source_column.clone().map(|column| (column, input.path.to_string()));
                entry.is_correction = input.has_changed && self.rule == Rule::TakeNew(OnChanged::Replace);
            }
            let tells_nothing = match self.known.latest(&entry) {
                Some((_, earlier)) => {
                    LoadedInput { rows: 0, source_column: None, is_correction: false, ..earlier.clone() } == entry
                }
                None => entry.name == PIPE && self.known.has_contents(&entry),
            };
            if input.take != Take::Nothing || !tells_nothing {
                entries.push(entry);
            }
        }
        entries
    }
}

/// Without the inputs that have an error or nothing new.
pub fn narrowed(mut sources: Sources, takes: &[Take], errors: &BTreeMap<usize, Error>) -> Sources {
    for (input, take) in takes.iter().enumerate() {
        if let Take::From(start) = *take {
            sources.resume(input, start);
        }
    }
    let kept: Vec<usize> = (0..takes.len()).filter(|input| !errors.contains_key(input)).collect();
    sources.without_bad(errors).picked(|input| takes[kept[input]] != Take::Nothing)
}
