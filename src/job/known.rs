//! The names by which a dataset knows its inputs, and an index of those that it records.

use crate::commit::{Load, LoadedInput, Record};
use crate::input::{NamedFile, has_compressed_extension};
use crate::schema::TypeOptions;
use crate::source::{Source, TextDigest};
use foldhash::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// The name of every input that has none of its own.
pub const PIPE: &str = "-";
/// How many texts of one name, or of one head, an input's start is compared with. All the files of a wide table have one head.
pub const MAX_COMPARED: usize = 256;
const DESCRIPTOR_PATHS: [&str; 3] = ["/dev/fd", "/dev/stdin", "/proc"];

fn uncompressed(name: &str) -> &str {
    name.rsplit_once('.').filter(|_| has_compressed_extension(Path::new(name))).map_or(name, |(stem, _)| stem)
}

/// What stays the same of an input when it is compressed.
pub type Identity<'a> = (&'a str, Option<&'a str>);

pub fn identity(input: &LoadedInput) -> Identity<'_> {
    (uncompressed(&input.name), input.member.as_deref())
}

/// What is known of a load's files without reading them, by the paths that the user gave.
pub struct ListedFiles {
    entries: HashMap<String, LoadedInput>,
    /// The real paths of the folders that have been looked up.
    folders: HashMap<PathBuf, PathBuf>,
    /// Other globs may pick other members of the same archive, so these are part of each stamp.
    members: String,
}

impl ListedFiles {
    pub fn new(member_globs: &[String]) -> Self {
        let members = member_globs.iter().flat_map(|glob| [" ", glob]).collect();
        ListedFiles { entries: HashMap::default(), folders: HashMap::default(), members }
    }

    /// Tells whether it added the file.
    pub fn add_unless(&mut self, file: &NamedFile, is_unwanted: impl FnOnce(&LoadedInput) -> bool) -> bool {
        let name = self.lasting_name(file);
        let stamp = file.stamp().filter(|_| name != PIPE).map(|stamp| stamp + &self.members);
        let entry = LoadedInput { name, size: file.length as u64, stamp, ..LoadedInput::default() };
        let is_wanted = !is_unwanted(&entry);
        if is_wanted {
            self.entries.insert(file.path.to_string_lossy().into(), entry);
        }
        is_wanted
    }

    /// A name that is the same from any working directory.
    fn lasting_name(&mut self, file: &NamedFile) -> String {
        let is_descriptor = file.is_stdin() || DESCRIPTOR_PATHS.iter().any(|place| file.path.starts_with(place));
        match (file.path.parent(), file.path.file_name()) {
            _ if file.url.is_some() => file.path.to_string_lossy().into(),
            (Some(folder), Some(name)) if file.is_regular && !is_descriptor => {
                let real = || Path::new(".").join(folder).canonicalize().unwrap_or(folder.into());
                self.folders.entry(folder.into()).or_insert_with(real).join(name).to_string_lossy().into()
            }
            _ => PIPE.into(),
        }
    }

    /// That of an input in one of the files, so far without a digest.
    pub fn entry(&self, source: &Source, types: &TypeOptions) -> LoadedInput {
        let input = &source.input;
        let mut entry = LoadedInput { head: source.head, ..self.entries[&*input.file].clone() };
        entry.member = input.path.strip_prefix(&*input.file).and_then(|rest| rest.strip_prefix('/')).map(String::from);
        let gives_column = |key: &String| !types.no_folder_columns && !source.layout().names.all.contains(key);
        let folders = input.folders.iter().filter(|(key, _)| gives_column(key));
        entry.labels = folders.map(|(key, value)| format!("{key}={value}")).collect();
        if types.source_column.is_some() {
            entry.labels.push(uncompressed(&entry.name).into());
            entry.labels.extend(entry.member.clone());
        }
        entry
    }
}

/// An entry of the record, and its load.
pub type Recorded<'a> = (&'a Load, &'a LoadedInput);

/// Each list of entries is in the record's order.
#[derive(Default)]
pub struct KnownInputs<'a> {
    by_identity: HashMap<Identity<'a>, Vec<Recorded<'a>>>,
    by_head: HashMap<Option<u32>, Vec<Recorded<'a>>>,
    /// By each file's name, and whether they are its members.
    by_file: HashMap<(&'a str, bool), Vec<Recorded<'a>>>,
    /// The latest entry of each file, of whichever member, and whether the file is among this load's.
    files: HashMap<&'a str, (&'a LoadedInput, bool)>,
    /// By their labels, the digests of the texts whose rows were loaded, and not corrected since.
    contents: HashMap<&'a [String], HashSet<&'a str>>,
}

impl<'a> KnownInputs<'a> {
    pub fn of(record: &'a Record) -> Self {
        let mut known = KnownInputs::default();
        for recorded @ (_, entry) in record.inputs() {
            known.by_identity.entry(identity(entry)).or_default().push(recorded);
            known.by_head.entry(entry.head).or_default().push(recorded);
            known.by_file.entry((&entry.name, entry.member.is_some())).or_default().push(recorded);
            known.files.insert(&entry.name, (entry, false));
            let contents = known.contents.entry(&entry.labels).or_default();
            if entry.is_correction {
                contents.clear();
            }
            contents.extend(entry.digest.as_deref());
        }
        known
    }

    /// Notes that a file is among this load's, and tells whether it is as it was.
    pub fn meet(&mut self, file: &LoadedInput) -> bool {
        let Some((earlier, is_listed)) = self.files.get_mut(&*file.name) else { return false };
        *is_listed = true;
        file.stamp.is_some() && earlier.size == file.size && earlier.stamp == file.stamp
    }

    /// What was last recorded under an input's name. `a.csv.gz` takes the place of `a.csv`, unless both are there.
    pub fn latest(&self, input: &LoadedInput) -> Option<Recorded<'a>> {
        let entries = self.by_identity.get(&identity(input)).filter(|_| input.name != PIPE)?;
        let Some(own) = entries.iter().rposition(|(_, entry)| entry.name == input.name) else {
            return entries.last().copied();
        };
        let took_its_place =
            |(load, entry): &&Recorded| load.number > entries[own].0.number && !self.files[&*entry.name].1;
        Some(*entries[own..].iter().rfind(took_its_place).unwrap_or(&entries[own]))
    }

    /// Whether an input is a loaded file that has taken the name of an older one, as when files are rotated.
    pub fn is_rotated(&self, input: &LoadedInput, displaced: &LoadedInput) -> bool {
        let was_input = |(_, entry): Recorded| entry.name != input.name && entry.stamp == input.stamp;
        let is_newer = input.time().zip(displaced.time()).is_some_and(|(own, other)| own >= other);
        is_newer && self.with_text_of(input).any(was_input)
    }

    /// Whether an input has gone back to rows that it had before it grew.
    pub fn is_stale(&self, input: &LoadedInput) -> bool {
        let was_input = |(_, entry): Recorded| identity(entry) == identity(input) && entry.rows > 0;
        self.latest(input).is_some_and(|(_, latest)| latest.length > input.length)
            && self.with_text_of(input).any(was_input)
    }

    pub fn with_text_of(&self, input: &LoadedInput) -> impl Iterator<Item = Recorded<'a>> {
        self.by_head.get(&input.head).into_iter().flatten().filter(|(_, entry)| entry.digest == input.digest).copied()
    }

    /// The entries of an input's archive, if that has gone from one file to several, or back. A zip's only file has the zip's
    /// name, and one of several has its own.
    pub fn under_other_names(&self, input: &LoadedInput) -> Option<&Vec<Recorded<'a>>> {
        let (latest, _) = self.files.get(&*input.name).filter(|_| input.name != PIPE)?;
        let was_member = latest.member.is_some();
        self.by_file.get(&(&latest.name, was_member)).filter(|_| was_member != input.member.is_some())
    }

    /// The stored texts that an input may have grown from: those of its name, and those that start as it does.
    pub fn ancestors(&self, input: &LoadedInput) -> Vec<Recorded<'a>> {
        let some_of = |entries: Option<&Vec<Recorded<'a>>>| -> Vec<_> {
            let entries = entries.map_or(&[][..], Vec::as_slice);
            let longest = entries.iter().max_by_key(|(_, entry)| entry.length);
            entries.iter().rev().take(MAX_COMPARED).chain(longest).copied().collect()
        };
        let mut found = some_of(self.by_head.get(&input.head));
        found.retain(|(_, entry)| entry.labels == input.labels);
        if input.name != PIPE {
            found.extend(some_of(self.by_identity.get(&identity(input))));
            found.extend(some_of(self.under_other_names(input)));
        }
        found.retain(|(_, entry)| self.has_contents(entry));
        found
    }

    /// Whether an input must be read to tell if it is new.
    pub fn may_have(&self, input: &LoadedInput) -> bool {
        let is_named = self.latest(input).is_some() || self.under_other_names(input).is_some();
        is_named || self.by_head.contains_key(&input.head) || self.by_head.contains_key(&None)
    }

    pub fn has_contents(&self, input: &LoadedInput) -> bool {
        input
            .digest
            .as_deref()
            .zip(self.contents.get(&input.labels[..]))
            .is_some_and(|(digest, all)| all.contains(digest))
    }
}

pub fn set_digest(entry: &mut LoadedInput, digest: Option<&TextDigest>) {
    if let Some(TextDigest { digest, length }) = digest {
        (entry.digest, entry.length) = (Some(digest.clone()), Some(*length));
    }
}

pub fn digest_in(entry: &LoadedInput) -> Option<TextDigest> {
    Some(TextDigest { digest: entry.digest.clone()?, length: entry.length? })
}
