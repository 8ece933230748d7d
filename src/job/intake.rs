//! Which inputs a load takes, given what its dataset records, and what it records of them.

use super::copies;
use super::judge::{Change, Judge, Rule, Starts, Take, has_rows};
use super::known::{ListedFiles, PIPE, identity, set_digest};
use crate::commit::{LoadedInput, REBUILD, Record};
use crate::error::{self, Error};
use crate::input::{InputList, Opener};
use crate::messages::{input_name, listed};
use crate::plan::Shaping;
use crate::request::{OnChanged, Request};
use crate::runtime::JobContext;
use crate::source::{BadInputs, Growth, Sources};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const NAMES_SHOWN: usize = 10;
/// A plain file of this size is hashed before the pass, while a GPU starts.
const EARLY_DIGEST_BYTES: usize = 16 << 20;

/// An input, by the path that the user knows it by.
pub struct Arrival {
    pub path: Arc<str>,
    pub file: Arc<str>,
    pub entry: LoadedInput,
    pub take: Take,
    /// Whether it is a new delivery under an old name.
    pub has_changed: bool,
    /// The path of another input of this load, of which it is a copy.
    original: Option<Arc<str>>,
}

impl Arrival {
    /// Whether it is one of the inputs that were left out, or a copy of one, which has not been loaded either.
    pub fn is_lost(&self, bad_paths: &HashSet<&str>) -> bool {
        bad_paths.contains(&*self.path) || self.original.as_deref().is_some_and(|path| bad_paths.contains(path))
    }
}

pub struct Intake<'a> {
    request: &'a Request,
    judge: Judge<'a>,
    /// Where new rows replace old ones: the listed files that have each name, whether or not they are compressed.
    spellings: HashMap<String, BTreeSet<String>>,
    pub files: ListedFiles,
    /// The number of files that were not read, since the record shows them to be as they were.
    pub unchanged: usize,
    pub arrivals: Vec<Arrival>,
    /// The column in which each new row has its input's name, if that is stored as it is.
    pub source_column: Option<String>,
}

impl<'a> Intake<'a> {
    /// Takes out of the list the files that need not be read.
    pub fn new(record: &'a Record, rule: Rule, request: &'a Request, list: &mut InputList, shaping: &Shaping) -> Self {
        let mut judge = Judge::new(record, rule, request);
        let (mut files, listed) = (ListedFiles::new(&request.inputs.members), list.files.len());
        let mut spellings: HashMap<String, BTreeSet<String>> = HashMap::default();
        let mut meet = |entry: &LoadedInput| {
            if judge.replaces_rows {
                spellings.entry(identity(entry).0.into()).or_default().insert(entry.name.clone());
            }
            judge.known.meet(entry)
        };
        list.files.retain(|file| files.add_unless(file, &mut meet));
        let is_changed = |name: &String| {
            let mut dropped = request.shape.drop.iter().flat_map(|list| list.split(','));
            dropped.any(|own| own.trim() == name) || shaping.earlier_drops.contains(name) || shaping.replaces(name)
        };
        let source_column = request.types.source_column.clone().filter(|name| !is_changed(name));
        Intake {
            request,
            judge,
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
        let takes = self.decide(&mut sources, &entries, &starts, is_held, &errors, context)?;
        self.refuse_rivals()?;
        Ok(narrowed(sources, &takes, &errors))
    }

    /// Lists the inputs that have no error as arrivals, and gives how much of each input is new.
    fn decide(
        &mut self,
        sources: &mut Sources,
        entries: &[LoadedInput],
        starts: &[Starts<'a>],
        is_held: &[bool],
        errors: &BTreeMap<usize, Error>,
        context: &JobContext,
    ) -> Result<Vec<Take>> {
        let (mut originals, mut predecessors) = (vec![None; entries.len()], vec![None; entries.len()]);
        if let Rule::TakeNew(_) = self.judge.rule {
            originals = copies::originals(entries, &self.judge.known);
            if !self.judge.replaces_rows && !self.judge.skips_footer {
                predecessors = context.trace.time("digest", || copies::predecessors(sources, entries, context))?;
            }
        }
        let path_of = |input: usize| sources.all[input].input.path.clone();
        // The files that still have some of what they had.
        let found = entries
            .iter()
            .zip(starts)
            .filter(|(entry, starts)| self.judge.known.has_contents(entry) || has_rows(starts));
        let continuing: HashSet<&str> = found.map(|(entry, _)| &*entry.name).collect();
        let (mut takes, mut changed, mut continued) =
            (vec![Take::Whole; entries.len()], Vec::new(), HashMap::default());
        for (input, entry) in entries.iter().enumerate().filter(|(input, _)| !errors.contains_key(input)) {
            let source = &sources.all[input];
            let as_other =
                self.judge.known.under_other_names(entry).into_iter().flatten().rfind(|(_, own)| own.rows > 0);
            let take = match (self.judge.rule, as_other) {
                (Rule::TakeAll, _) => Ok(Take::Whole),
                (Rule::AssumeLoaded, _) => Ok(Take::Nothing),
                _ if originals[input].is_some() || is_held[input] => Ok(Take::Nothing),
                (_, Some(&(load, _))) if !continuing.contains(&*entry.name) => {
                    Err(Change { load, how: "", repeats_rows: false })
                }
                _ => self.judge.new_part(entry, &starts[input]),
            };
            if let Err(Change { load, how, repeats_rows }) = take
                && (repeats_rows || self.judge.rule == Rule::TakeNew(OnChanged::Stop))
            {
                changed.push((format!("{} (load {}{how})", source.input.name(), load.number), repeats_rows));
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
                Some((other, Growth::LastLine)) if self.judge.rule == Rule::TakeNew(OnChanged::Stop) => {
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
        if !changed.is_empty() {
            return Err(changed_inputs(changed));
        }
        sources.continued = continued.into();
        Ok(takes)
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
            match self.judge.rule {
                Rule::TakeAll => is_large,
                Rule::TakeNew(_) => is_large || have_kin[input] || is_held[input] || self.judge.known.may_have(entry),
                Rule::AssumeLoaded => true,
            }
        };
        let read = |input: usize, opener: &mut Opener| {
            self.judge.starts(&sources.all[input], &entries[input], opener, context)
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

    /// What is to be recorded, once `read` has been loaded. `rows` has the good records of each of its inputs.
    pub fn entries(&self, read: &Sources, rows: &[u64]) -> Vec<LoadedInput> {
        let places: HashMap<&str, usize> = read.all.iter().map(|source| &*source.input.path).zip(0..).collect();
        let bad: HashSet<&str> = read.bad.iter().map(|bad| &*bad.path).collect();
        // An archive is read again for as long as one of its members is missing.
        let lost_files = self.arrivals.iter().filter(|input| input.is_lost(&bad)).map(|input| &*input.file);
        let unfinished: HashSet<&str> = read.bad.iter().map(|bad| &*bad.file).chain(lost_files).collect();

        let mut entries = Vec::new();
        for input in self.arrivals.iter().filter(|input| !input.is_lost(&bad)) {
            let mut entry = input.entry.clone();
            entry.stamp.take_if(|_| unfinished.contains(&*input.file));
            if let Some(&place) = places.get(&*input.path).filter(|_| input.take != Take::Nothing) {
                set_digest(&mut entry, read.all[place].digest.get());
                entry.rows = rows.get(place).copied().unwrap_or(0);
                entry.source_column = self.source_column.clone().map(|column| (column, input.path.to_string()));
                entry.is_correction = input.has_changed && self.judge.rule == Rule::TakeNew(OnChanged::Replace);
            }
            let tells_nothing = match self.judge.known.latest(&entry) {
                Some((_, earlier)) => {
                    LoadedInput { rows: 0, source_column: None, is_correction: false, ..earlier.clone() } == entry
                }
                None => entry.name == PIPE && self.judge.known.has_contents(&entry),
            };
            // A stale copy must not hide the rows that its file has had since.
            let is_stale = || self.judge.rule == Rule::TakeNew(OnChanged::Stop) && self.judge.known.is_stale(&entry);
            if input.take != Take::Nothing || !(tells_nothing || is_stale()) {
                entries.push(entry);
            }
        }
        entries
    }
}

/// Takes each one's description, and whether it is known to repeat stored rows.
fn changed_inputs(inputs: Vec<(String, bool)>) -> anyhow::Error {
    let if_new = if inputs.iter().any(|&(_, repeats_rows)| repeats_rows) {
        ""
    } else {
        "pass ⟨on_changed=append⟩ if each is a new delivery, with none of the earlier rows; "
    };
    let changed = listed(inputs.into_iter().map(|(described, _)| described), NAMES_SHOWN);
    error::data(
        format!(
            "nothing was added, since these have changed after they were loaded, and not by gaining whole records: {changed}"
        ),
        format!(
            "{if_new}if it corrects or completes the earlier one, {REBUILD}; or in a Delta table with ⟨source_column⟩ pass \
             ⟨on_changed=replace⟩"
        ),
    )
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
