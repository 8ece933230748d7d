//! Opens every input before the first pass, to learn its columns.
//!
//! Inputs are taken in batches, side by side. The first of a batch is detected in full, and each of the others is only
//! checked against the one before it, unless it proves to differ. Batches do not depend on the number of threads.

use super::probe::Probe;
use super::{Source, Sources};
use crate::detect::{Layout, Row};
use crate::dialect::TextOptions;
use crate::error;
use crate::input::{self, Input, InputList, MemberFilter, NamedFile, Opener, Pipe, Retention, Unread};
use crate::messages::{counted, escaped};
use crate::runtime::JobContext;
use anyhow::Result;
use foldhash::HashSet;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

/// There are at least so many batches, so with fewer than twice as many inputs each is detected in full.
const LEAST_BATCHES: usize = 32;
const MAX_BATCH_INPUTS: usize = 512;
/// The memory for the samples of several inputs.
const SAMPLE_BYTES: usize = 24 << 20;
/// So many files stay mapped from the start of the run to its end.
const KEPT_MAPPINGS: usize = 64;

/// Which files are read.
#[derive(Clone, Debug, Default)]
pub struct InputOptions {
    /// Files, folders, globs, archives and URLs. `-` is stdin, which is also read if nothing else is named.
    pub paths: Vec<PathBuf>,
    /// A file that lists more of them, one on each line.
    pub files_from: Option<PathBuf>,
    /// Globs that pick the members of archives.
    pub members: Vec<String>,
    /// Whether an empty input is skipped, and not an error.
    pub skip_empty: bool,
}

/// What some inputs turned out to be.
#[derive(Default)]
struct Found {
    sources: Vec<Arc<Source>>,
    pipes: Vec<Arc<Pipe>>,
    /// The first input that was passed over for being empty, and their number.
    first_empty: Option<String>,
    empty: u64,
    other_members: u64,
    work_folders: BTreeSet<PathBuf>,
    has_archive: bool,
    /// Of the named files that are not pipes.
    file_bytes: usize,
}

impl Found {
    fn extend(&mut self, later: Found) {
        self.sources.extend(later.sources);
        self.pipes.extend(later.pipes);
        self.first_empty = self.first_empty.take().or(later.first_empty);
        self.empty += later.empty;
        self.other_members += later.other_members;
        self.work_folders.extend(later.work_folders);
        self.has_archive |= later.has_archive;
        self.file_bytes += later.file_bytes;
    }

    /// Tells what was passed over.
    fn tell(&self, list: &InputList, options: &InputOptions, context: &JobContext) {
        tell_passed_over(list, context);
        tell_work_folders(&self.work_folders, context);
        if self.other_members > 0 {
            let members = counted(self.other_members, "archive member");
            context
                .note(format!("skipped {members} not named .csv, .tsv, .psv or .txt; ⟨member=GLOB⟩ can name others"));
        }
        if let Some(first) = &self.first_empty {
            let from = if self.empty == 1 { "" } else { "the first is " };
            context.note(format!("skipped {}: {from}{first}", counted(self.empty, "empty input")));
        }
        if !options.members.is_empty() && !self.has_archive {
            context.warn("⟨member⟩ has no effect, since no input is an archive");
        }
    }
}

fn tell_work_folders(folders: &BTreeSet<PathBuf>, context: &JobContext) {
    if let Some(first) = folders.first() {
        context.note(format!(
            "skipped {} named with a leading _, such as {}; to read one, name it",
            counted(folders.len() as u64, "folder"),
            escaped(first.as_os_str().as_encoded_bytes())
        ));
    }
}

pub fn tell_passed_over(list: &InputList, context: &JobContext) {
    tell_work_folders(&list.work_folders, context);
    if list.passed_over > 0 {
        let files = counted(list.passed_over, "file");
        context.note(format!("skipped {files} not named .csv, .tsv, .psv or .txt; a glob can name others"));
    }
}

struct Catalog<'a> {
    list: &'a InputList,
    options: &'a InputOptions,
    text: &'a TextOptions,
    filter: MemberFilter,
    context: &'a JobContext,
    /// Where pipes' bytes are kept for a later pass.
    retention: Retention,
    /// How many of the files are not regular.
    pipes: usize,
}

impl Sources {
    pub fn open(
        list: &InputList,
        options: &InputOptions,
        text: &TextOptions,
        retention: Retention,
        context: &JobContext,
    ) -> Result<Sources> {
        let pipes = list.files.iter().filter(|file| !file.is_regular).count();
        let catalog =
            Catalog { pipes, list, options, text, filter: MemberFilter::new(&options.members)?, context, retention };
        let room = if list.files.len() == 1 { usize::MAX } else { SAMPLE_BYTES };
        let found = catalog
            .in_batches(list.files.iter().collect(), room, |batch, named, opener| batch.add_file(named, opener))?;
        if found.sources.is_empty() {
            let name = found.first_empty.unwrap_or_default();
            let what = if found.empty == 1 {
                format!("{name} is empty")
            } else {
                format!("all {} are empty", counted(found.empty, "input"))
            };
            return Err(error::data(what, "check the step that made it"));
        }

        found.tell(list, options, context);
        Ok(Sources::new(found.sources, found.file_bytes, found.pipes))
    }
}

impl Catalog<'_> {
    /// Fails as the earliest item that fails does. Their samples may take `room` bytes.
    fn in_batches<T: Send>(
        &self,
        items: Vec<T>,
        room: usize,
        add: impl Fn(&mut Batch, T, &mut Opener) -> Result<()> + Sync,
    ) -> Result<Found> {
        let length = (items.len() / LEAST_BATCHES).clamp(1, MAX_BATCH_INPUTS);
        let room = room / items.len().div_ceil(length).max(1);
        let is_alone = items.len() == 1;
        let run = |items: Vec<T>| {
            let mut batch = Batch {
                catalog: self,
                found: Found::default(),
                layouts: HashSet::default(),
                room,
                is_single: items.len() == 1,
            };
            let mut opener =
                if is_alone { Opener::with_workers(self.context.workers.clone()) } else { Opener::default() };
            for item in items {
                add(&mut batch, item, &mut opener)?;
            }
            Ok(batch.found)
        };
        if is_alone {
            return run(items);
        }
        let mut batches = Vec::new();
        let mut items = items.into_iter().peekable();
        while items.peek().is_some() {
            batches.push(items.by_ref().take(length).collect());
        }
        // One writer may fill several FIFOs in turn, so they must be opened in turn.
        let mut all = Found::default();
        if self.pipes > 1 {
            for batch in batches {
                all.extend(run(batch)?);
            }
            return Ok(all);
        }
        for found in self.context.workers.pool()?.install(|| batches.into_par_iter().map(run).collect::<Vec<_>>()) {
            all.extend(found?);
        }
        Ok(all)
    }
}

/// Some inputs, which one thread detects in order.
struct Batch<'a> {
    catalog: &'a Catalog<'a>,
    found: Found,
    layouts: HashSet<Arc<Layout>>,
    /// The memory that is left for samples.
    room: usize,
    is_single: bool,
}

impl Batch<'_> {
    fn add_file(&mut self, named: &NamedFile, opener: &mut Opener) -> Result<()> {
        let &Catalog { list, text, ref filter, retention, context, .. } = self.catalog;
        let file = Input::new(named, retention, list.files.len() <= KEPT_MAPPINGS, &context.cancel)?;
        let name = file.name();
        let pipe = file.pipe().cloned();
        let mut members = Vec::new();
        let mut count = 0usize;
        let unpacked = input::unpack(file, filter, opener, &mut |unread, opener| {
            if unread.is_member() && !unread.is_sequential() {
                members.push(unread);
                return Ok(());
            }
            // How many members a compressed archive has is not known yet, so ever fewer are detected in full.
            count += 1;
            let is_in_full = unread.is_sequential() && (count < 2 * LEAST_BATCHES || count.is_power_of_two());
            self.add(unread, is_in_full, opener)
        })?;
        if members.len() > 1 {
            let room = self.take_room(self.is_single).min(SAMPLE_BYTES);
            self.found.extend(
                self.catalog.in_batches(members, room, |batch, unread, opener| batch.add(unread, false, opener))?,
            );
        } else if let Some(only) = members.pop() {
            self.add(only, false, opener)?;
        }

        self.found.other_members += unpacked.others;
        self.found.has_archive |= unpacked.is_archive;
        let has_others = unpacked.others > 0 || !unpacked.work_folders.is_empty();
        self.found.work_folders.extend(unpacked.work_folders);
        match unpacked.emptiness {
            Some(error) if has_others => return Err(error),
            Some(error) => self.add_empty(name, error)?,
            None => {}
        }
        let Some(pipe) = pipe else {
            self.found.file_bytes += named.length;
            return Ok(());
        };
        // Its writer may not turn to the next pipe until this one is drained. Under a limit this one may be endless, so
        // it is drained only before a FIFO that has yet to be opened.
        let mut later = list.files.iter().skip_while(|file| !std::ptr::eq(*file, named)).skip(1);
        let is_open =
            |file: &NamedFile| file.is_stdin() || file.path.starts_with("/dev") || file.path.starts_with("/proc");
        if retention == Retention::Disk
            && later.any(|file| !file.is_regular && (text.limit.is_none() || !is_open(file)))
        {
            pipe.whole()?;
        }
        self.found.pipes.push(pipe);
        Ok(())
    }

    fn add(&mut self, unread: Unread, is_in_full: bool, opener: &mut Opener) -> Result<()> {
        self.catalog.context.cancel.check()?;
        let options = self.catalog.text;
        let is_member = unread.is_member();
        let is_last = self.is_single && !unread.is_sequential();
        let (input, stream) = unread.open(opener)?;
        let name = input.name();
        let mut probe = Probe { input, stream, options };
        let encoding = probe.encoding()?;
        let confirmed = match self.found.sources.last() {
            Some(last) if !is_in_full => probe.confirm(encoding, last)?,
            _ => None,
        };
        let source = match confirmed {
            Some(source) => Some(source),
            None => probe.detect(encoding)?,
        };
        let Some(mut source) = source else {
            let error = if options.skip_rows.is_some_and(|rows| rows > 0) {
                error::data(format!("{name} is empty after the skipped lines"), "lower ⟨skip_rows⟩")
            } else if is_member || self.catalog.list.files.len() > 1 {
                error::data(format!("{name} is empty"), "check the step that made it, or pass ⟨skip_empty⟩")
            } else {
                error::data(format!("{name} is empty"), "check the step that made it")
            };
            return self.add_empty(name, error);
        };

        let known = self.layouts.get(&source.detected.layout).cloned();
        let room = if known.is_none() || is_in_full { self.take_room(is_last) } else { 0 };
        source.detected.sample = thinned(source.detected.sample, room);
        if let Some(layout) = known {
            source.detected.layout = layout;
        } else {
            self.layouts.insert(source.detected.layout.clone());
        }
        self.found.sources.push(Arc::new(source));
        Ok(())
    }

    fn add_empty(&mut self, name: String, error: anyhow::Error) -> Result<()> {
        if !self.catalog.options.skip_empty {
            return Err(error);
        }
        self.found.first_empty.get_or_insert(name);
        self.found.empty += 1;
        Ok(())
    }

    /// Memory for one sample: all that is left if no other will need any, or else a share.
    fn take_room(&mut self, is_last: bool) -> usize {
        if is_last {
            return self.room;
        }
        self.room = self.room.min(SAMPLE_BYTES);
        let share = self.room / 4;
        self.room -= share;
        share
    }
}

/// Evenly spaced rows, the last among them, that take about so many bytes.
pub(super) fn thinned(rows: Vec<Row>, room: usize) -> Vec<Row> {
    const BYTES_PER_CELL: usize = 48;
    let bytes: usize =
        rows.iter().map(|row| row.scanned.next - row.scanned.start + BYTES_PER_CELL * row.cells.len()).sum();
    let step = bytes.div_ceil(room.max(1));
    if step > rows.len() {
        return Vec::new();
    }
    let mut kept: Vec<Row> = rows.into_iter().rev().step_by(step.max(1)).collect();
    kept.reverse();
    kept.shrink_to_fit();
    kept
}
