//! Which inputs a file holds: itself, or the members of a zip or tar archive.

use super::binary::WORKBOOK_HINT;
use super::codec::{Codec, refuse_cut_header};
use super::names::{compile_glob, is_csv_name, is_work_folder};
use super::pipe::Retention;
use super::stream::Stream;
use super::{Input, Opener, Store, tar, zip};
use crate::error;
use crate::messages::{listed, quoted};
use anyhow::Result;
use globset::GlobMatcher;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// So many of an archive's files are named when none of them is wanted.
const NAMES_SHOWN: usize = 5;

/// Which members of an archive are read.
pub struct MemberFilter {
    /// With none, those that a folder would give.
    globs: Vec<GlobMatcher>,
}

impl MemberFilter {
    pub fn new(patterns: &[String]) -> Result<MemberFilter> {
        let compile = |pattern: &String| {
            compile_glob(pattern).map_err(|reason| {
                error::usage(format!("⟨member⟩ {}: {reason}", quoted(pattern)), "a glob looks like 2024/*.csv")
            })
        };
        Ok(MemberFilter { globs: patterns.iter().map(compile).collect::<Result<_>>()? })
    }

    /// A glob may match a member's whole path, or its last part unless it is in a work folder.
    fn wants(&self, path: &str) -> bool {
        if self.globs.is_empty() {
            return !is_hidden(path) && work_folder(path).is_none() && is_csv_name(Path::new(path));
        }
        let name = if work_folder(path).is_some() { path } else { last_part(path) };
        self.globs.iter().any(|glob| glob.is_match(path) || glob.is_match(name))
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_hidden(path: &str) -> bool {
    path.split('/').any(|part| part.starts_with('.') && part != "." && part != "..")
}

/// The first work folder that a member is in.
fn work_folder(path: &str) -> Option<&str> {
    let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
    folders.find(|folder| is_work_folder(last_part(folder).as_bytes()))
}

/// What macOS adds to an archive.
fn is_litter(path: &str) -> bool {
    path.split('/').any(|part| part == "__MACOSX")
        || last_part(path) == ".DS_Store"
        || last_part(path).starts_with("._")
}

/// One file in an archive.
pub(super) struct Member {
    pub path: String,
    /// Or why it cannot be read, which matters only if it is wanted.
    pub input: Result<Input>,
}

/// An input that is yet to be read for the first time.
pub struct Unread {
    input: Input,
    /// Its bytes, if it had to be opened to see whether it is an archive.
    stream: Option<Stream>,
}

impl Unread {
    pub fn is_member(&self) -> bool {
        self.stream.is_none()
    }

    pub fn is_sequential(&self) -> bool {
        self.input.is_sequential()
    }

    /// Gives the input, which now knows how it is compressed, and its bytes.
    pub fn open(mut self, opener: &mut Opener) -> Result<(Input, Stream)> {
        let mut stream = match self.stream {
            Some(stream) => stream,
            None => opener.identify(&mut self.input)?,
        };
        let start = stream.signature()?;
        if zip::is_zip(start) || tar::is_tar(start) || (self.input.codec.is_some() && Codec::of(start).is_some()) {
            let what = format!("{} is an archive or a compressed file inside another", self.input.name());
            return Err(error::data(what, "unpack the outer one first"));
        }
        refuse_cut_header(start, Path::new(&*self.input.path), &self.input.name())?;
        Ok((self.input, stream))
    }
}

/// What an archive held besides the inputs.
#[derive(Default)]
pub struct Unpacked {
    pub is_archive: bool,
    /// The files that were passed over, hidden ones aside.
    pub others: u64,
    pub work_folders: BTreeSet<PathBuf>,
    /// Why there was no input, if there was none.
    pub emptiness: Option<anyhow::Error>,
}

/// Gives `each` the inputs in a file, in order. It may read a member before the next one is looked for.
pub fn unpack(
    mut file: Input,
    filter: &MemberFilter,
    opener: &mut Opener,
    each: &mut dyn FnMut(Unread, &mut Opener) -> Result<()>,
) -> Result<Unpacked> {
    let mut stream = opener.identify(&mut file)?;
    let start = stream.signature()?;
    let is_zip = file.codec.is_none() && zip::is_zip(start);
    if !is_zip && !tar::is_tar(start) {
        each(Unread { input: file, stream: Some(stream) }, opener)?;
        return Ok(Unpacked::default());
    }
    drop(stream);
    if let Some(pipe) = file.pipe() {
        // The members must be listed before any is converted.
        pipe.set_retention(Retention::Disk);
        file.store = Store::Memory(pipe.whole()?);
    }

    let mut picker = Picker {
        archive: &file,
        filter,
        each,
        files: 0,
        taken: BTreeSet::new(),
        others: 0,
        work_folders: BTreeSet::new(),
        first: None,
        names: Vec::new(),
    };
    if is_zip {
        let mut members = zip::members(&file, opener)?;
        if members.iter().any(|Member { path, .. }| {
            path == "[Content_Types].xml" || path == "mimetype" || path.starts_with("xl/workbook.")
        }) {
            return Err(error::data(format!("{} is a workbook, not CSV", file.name()), WORKBOOK_HINT));
        }
        members.retain(|member| !is_litter(&member.path));
        // A zip of one file is only a way to compress that file, so the input keeps the zip's name.
        let is_wrapper = members.len() == 1 && filter.globs.is_empty();
        for mut member in members {
            if is_wrapper && let Ok(input) = &mut member.input {
                input.path = file.path.clone();
            }
            picker.offer(member, opener)?;
        }
    } else {
        tar::members(&file, opener, &mut |member, opener| picker.offer(member, opener))?;
    }
    picker.finish(opener)
}

/// Passes on the members that are wanted.
struct Picker<'a> {
    archive: &'a Input,
    filter: &'a MemberFilter,
    each: &'a mut dyn FnMut(Unread, &mut Opener) -> Result<()>,
    files: u64,
    taken: BTreeSet<String>,
    others: u64,
    work_folders: BTreeSet<PathBuf>,
    /// The first file, if it is not wanted. It is read all the same if it proves to be the only one.
    first: Option<Member>,
    /// The first few that are not wanted.
    names: Vec<String>,
}

impl Picker<'_> {
    fn offer(&mut self, member: Member, opener: &mut Opener) -> Result<()> {
        if is_litter(&member.path) {
            return Ok(());
        }
        self.files += 1;
        if self.filter.wants(&member.path) {
            return self.take(member, opener);
        }
        match work_folder(&member.path) {
            _ if !self.filter.globs.is_empty() || is_hidden(&member.path) => {}
            Some(folder) => drop(self.work_folders.insert(format!("{}/{folder}", self.archive.path).into())),
            None => self.others += 1,
        }
        if self.names.len() < NAMES_SHOWN {
            self.names.push(quoted(&member.path));
        }
        self.first.get_or_insert(member);
        Ok(())
    }

    fn take(&mut self, member: Member, opener: &mut Opener) -> Result<()> {
        // Updating an archive adds a file's new version after its old one.
        if !self.taken.insert(member.path.trim_start_matches("./").into()) {
            return Err(error::data(
                format!("{} holds {} twice, so its rows may be there twice", self.archive.name(), quoted(&member.path)),
                "unpack the archive, which keeps the later one, and import the files",
            ));
        }
        (self.each)(Unread { input: member.input?, stream: None }, opener)
    }

    fn finish(mut self, opener: &mut Opener) -> Result<Unpacked> {
        if self.files == 1
            && self.filter.globs.is_empty()
            && let Some(only) = self.first.take()
        {
            self.others = 0;
            self.work_folders.clear();
            self.take(only, opener)?;
        }
        let emptiness = self.taken.is_empty().then(|| self.emptiness());
        Ok(Unpacked { is_archive: true, others: self.others, work_folders: self.work_folders, emptiness })
    }

    fn emptiness(&self) -> anyhow::Error {
        let name = self.archive.name();
        if self.files == 0 {
            return error::data(format!("{name} is an empty archive"), "check the step that made it");
        }
        let wanted = if self.filter.globs.is_empty() { "is named like CSV" } else { "matches ⟨member⟩" };
        let unnamed = (self.names.len() as u64..self.files).map(|_| String::new());
        let names = listed(self.names.iter().cloned().chain(unnamed), NAMES_SHOWN);
        error::data(format!("no file in {name} {wanted}; it holds {names}"), "pick the files with ⟨member=GLOB⟩")
    }
}

impl Input {
    /// The input that takes a range of an archive's store.
    pub(super) fn member(&self, path: &str, store: Store, range: std::ops::Range<usize>) -> Input {
        Input { path: format!("{}/{path}", self.path).into(), store, range: Some(range), zipped: None, codec: None }
    }
}
