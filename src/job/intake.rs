//! Which inputs a load takes, given what its dataset records, and what it records of them.

use super::copies;
use super::known::{KnownInputs, ListedFiles, PIPE, Recorded, digest_in, identity, set_digest};
use crate::commit::{Load, LoadedInput, REBUILD, Record};
use crate::dialect::Position;
use crate::error::{self, Error};
use crate::input::{InputList, Opener};
use crate::messages::{input_name, listed};
use crate::plan::Shaping;
use crate::request::{OnChanged, Request};
use crate::runtime::JobContext;
use crate::source::{BadInputs, Growth, HEAD_BYTES, Sources};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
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
    /// The path of another input of this load, of which it is a copy.
    pub original: Option<Arc<str>>,
}

pub struct Intake<'a> {
    request: &'a Request,
    rule: Rule,
    known: KnownInputs<'a>,
    /// Where new rows replace old ones: the listed files that have each name, whether or not they are compressed.
    spellings: HashMap<String, BTreeSet<String>>,
    pub files: ListedFiles,
    /// The number of files that were not read, since the record shows them to be as they were.
    pub unchanged: usize,
    pub arrivals: Vec<Arrival>,
    /// The column in which each new row has its input's name, if that is stored as it is.
    pub source_column: Option<String>,
}

fn replaces_rows(request: &Request, rule: Rule) -> bool {
    request.shape.upsert.is_some() || rule == Rule::TakeNew(OnChanged::Replace)
}

impl<'a> Intake<'a> {
    /// Takes out of the list the files that need not be read.
    pub fn new(record: &'a Record, rule: Rule, request: &'a Request, list: &mut InputList, shaping: &Shaping) -> Self {
        let mut known = if rule == Rule::TakeAll { KnownInputs::default() } else { KnownInputs::of(record) };
        let (mut files, listed) = (ListedFiles::new(&request.inputs.members), list.files.len());
        let mut spellings: HashMap<String, BTreeSet<String>> = HashMap::default();
        let mut meet = |entry: &LoadedInput| {
            if replaces_rows(request, rule) {
                spellings.entry(identity(entry).0.into()).or_default().insert(entry.name.clone());
            }
            known.meet(entry)
        };
        list.files.retain(|file| files.add_unless(file, &mut meet));
        let is_changed = |name: &String| {
            let mut dropped = request.shape.drop.iter().flat_map(|list| list.split(','));
            dropped.any(|own| own.trim() == name) || shaping.earlier_drops.contains(name) || shaping.replaces(name)
        };
        let source_column = request.types.source_column.clone().filter(|name| !is_changed(name));
        Intake {
            request,
            rule,
            known,
            spellings,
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
        mut sources: Sources,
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
        let (mut originals, mut predecessors) = (vec![None; entries.len()], vec![None; entries.len()]);
        if let Rule::TakeNew(_) = self.rule {
            originals = copies::originals(&entries, &self.known);
            if !replaces_rows(self.request, self.rule) && self.request.text.skip_footer == 0 {
                predecessors = context.trace.time("digest", || copies::predecessors(&sources, &entries, context))?;
            }
        }
        let path_of = |input: usize| sources.all[input].input.path.clone();
        // The files that still have some of what they had.
        let found =
            entries.iter().zip(&starts).filter(|(entry, starts)| self.known.has_contents(entry) || has_rows(starts));
        let continuing: HashSet<&str> = found.map(|(entry, _)| &*entry.name).collect();
        let (mut takes, mut changed, mut continued) =
            (vec![Take::Whole; entries.len()], Vec::new(), HashMap::default());
        for (input, entry) in entries.iter().enumerate().filter(|(input, _)| !errors.contains_key(input)) {
            let source = &sources.all[input];
            let take = match (self.rule, self.known.under_other_names(entry).and_then(|entries| entries.last())) {
                (Rule::TakeAll, _) => Ok(Take::Whole),
                (Rule::AssumeLoaded, _) => Ok(Take::Nothing),
                _ if originals[input].is_some() || is_held[input] => Ok(Take::Nothing),
                (_, Some(&(load, earlier))) if earlier.rows > 0 && !continuing.contains(&*entry.name) => {
                    Err((load, ""))
                }
                _ => self.new_part(entry, &starts[input]),
            };
            if let Err((load, how)) = take {
                changed.push(format!("{} (load {}{how})", source.input.name(), load.number));
            }
            takes[input] = take.unwrap_or(Take::Whole);
            // Another input of this load counts as if an earlier load had taken it.
            let stored_bytes = starts[input].last().and_then(|((_, start), _)| start.length);
            let predecessor = predecessors[input].filter(|&(other, _)| entries[other].length > stored_bytes);
            match predecessor.filter(|_| takes[input] != Take::Nothing) {
                Some((other, Growth::Records(next))) => {
                    takes[input] = Take::From(next);
                    continued.insert(path_of(input), path_of(originals[other].unwrap_or(other)));
                }
                Some((other, Growth::LastLine)) if self.rule == Rule::TakeNew(OnChanged::Stop) => {
                    return Err(unfinished_copy(&sources.all[other].input.name(), &source.input.name()));
                }
                _ => {}
            }
            self.arrivals.push(Arrival {
                path: path_of(input),
                file: source.input.file.clone(),
                entry: entry.clone(),
                take: takes[input],
                has_changed: take.is_err(),
                original: originals[input].map(path_of),
            });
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
        self.refuse_rivals()?;
        sources.continued = continued.into();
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
            let ancestors =
                if replaces_rows(self.request, self.rule) { Vec::new() } else { self.known.ancestors(entry) };
            let ancestors = self.known.latest(entry).into_iter().chain(ancestors);
            let texts: Vec<_> = ancestors.filter_map(|recorded| Some((digest_in(recorded.1)?, recorded))).collect();
            if texts.is_empty() {
                return source.find_digest(opener, context).map(|()| Starts::new());
            }
            source.starts_among(texts, opener, context)
        };
        sources.read_each(is_wanted, read, context)
    }

    /// Where new rows replace old ones, a name must stand for one file, or the older one's rows could win.
    fn refuse_rivals(&self) -> Result<()> {
        let new = self.arrivals.iter().filter(|input| input.take != Take::Nothing);
        let mut spellings = new.filter_map(|input| self.spellings.get(identity(&input.entry).0));
        let Some(names) = spellings.find(|names| names.len() > 1) else { return Ok(()) };
        Err(error::data(
            format!(
                "nothing was added, since these count as one input: {}",
                listed(names.iter().map(input_name), NAMES_SHOWN)
            ),
            "move the older one away, or rename one if they have different rows",
        ))
    }

    /// What follows the longest stored text that an input starts with. If it has changed, fails with the load that took it, and
    /// a few words on how.
    fn new_part(&self, entry: &LoadedInput, starts: &Starts<'a>) -> Result<Take, (&'a Load, &'static str)> {
        let latest = self.known.latest(entry);
        // Where new rows replace old ones, going back to earlier contents is a change too.
        let has_other = latest.is_some_and(|(_, earlier)| earlier.digest != entry.digest);
        if self.known.has_contents(entry) && !(replaces_rows(self.request, self.rule) && has_other) {
            return Ok(Take::Nothing);
        }
        let mut longest = starts.last();
        if let Some((load, earlier)) = latest {
            let own = starts.iter().find(|((_, start), _)| start.digest == earlier.digest);
            let takes_deliveries = self.rule == Rule::TakeNew(OnChanged::Append);
            // A long text tells its file under any name, as when logs are rotated. A short one may only have come again.
            let telling = longest.filter(|((_, start), _)| start.length >= Some(HEAD_BYTES) && has_rows(starts));
            let has_moved_here = |((_, start), _): &&(Recorded, Growth)| {
                earlier.head != entry.head || (takes_deliveries && identity(start) != identity(entry))
            };
            longest = match own {
                Some(_) if takes_deliveries => telling.or(own),
                Some(_) => longest,
                None => telling.filter(has_moved_here),
            };
            if longest.is_none() {
                return Err((load, if earlier.digest.is_none() { " took only its first rows" } else { "" }));
            }
        }
        let Some(&((load, _), growth)) = longest else { return Ok(Take::Whole) };
        match growth {
            Growth::Nothing => Ok(Take::Nothing),
            Growth::AllRecords => Ok(Take::Whole),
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
            |input: &&Arrival| is_bad(input) || input.original.as_deref().is_some_and(|path| bad.contains(path));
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

/// Whether an input starts with a recorded text that is more than a header.
fn has_rows(starts: &Starts) -> bool {
    starts.last().is_some_and(|(_, growth)| !matches!(growth, Growth::AllRecords))
}

fn unfinished_copy(shorter: &str, longer: &str) -> anyhow::Error {
    error::data(
        format!("nothing was added, since {shorter} is the start of {longer}, up to the middle of a line"),
        "remove the shorter if it is an unfinished copy, or pass ⟨on_changed=append⟩ to load both whole",
    )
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
