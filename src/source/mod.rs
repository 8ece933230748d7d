//! The inputs as sources of records: how each is laid out, and its data as a stream of text.

mod body;
mod catalog;
mod digest;
mod excerpts;
mod feed;
mod growth;
mod headings;
mod notices;
mod prefetch;
mod probe;
mod revise;
mod slices;

pub use body::{Header, InputEnd, Part};
pub use catalog::{BadInputs, InputOptions, report_skipped_files};
pub use digest::{HEAD_BYTES, TextDigest};
pub use feed::{Feed, FeedOptions};
pub use growth::Growth;
pub use headings::{Heading, check_headings};
pub use notices::{NoticeCounts, and_others};
pub use prefetch::Next;
pub use revise::Suspect;
pub use slices::{Slice, inexact_cut};

use crate::detect::{Detected, Layout};
use crate::dialect::Position;
use crate::dialect::charset::{Encoding, EncodingHints, has_utf8_line};
use crate::error::{DataError, Error, ErrorKind};
use crate::input::{Input, Opener, PIECE_BYTES, Pipe, Retention, TextBytes};
use crate::messages::input_name;
use crate::runtime::Workers;
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

/// The most inputs, and the most bytes, in one thread's batch of small inputs.
const BATCH_INPUTS: usize = 64;
const BATCH_BYTES: usize = 1 << 20;
/// A device takes one run of inputs at a time, and one thread looks at the ends of them all. So the host's threads are
/// quicker on a short run among other inputs, and on many tiny inputs. These sizes are before inflating.
const MIN_RUN_BYTES: usize = 4 << 20;
const MIN_ZSTD_BYTES: usize = 32 << 20;
const TINY_INPUT_BYTES: usize = 64 << 10;
/// The most text that is decompressed only to verify its checksum.
const VERIFIED_BYTES: usize = 64 << 20;

/// An input, and what is known of its text.
pub struct Source {
    pub input: Input,
    pub encoding: Encoding,
    pub encoding_hints: EncodingHints,
    /// Of many inputs, only some keep their sample.
    pub detected: Detected,
    /// A checksum of its text's first bytes, and the digest of all of it once that is known.
    pub head: Option<u32>,
    pub digest: OnceLock<TextDigest>,
    slice: Option<Slice>,
    /// Where its new records start, if a dataset has the earlier ones.
    resume: Option<Position>,
    /// The length of its text, if all of that has been seen; or that of its slice.
    text_bytes: Option<usize>,
    /// Whether detection drew on all of the text, and not on its start alone.
    is_sampled_throughout: bool,
    /// Whether its own errors have shown its layout.
    is_revised: bool,
    /// Each input is detected again only once.
    is_redetected: AtomicBool,
}

impl Source {
    pub fn layout(&self) -> &Layout {
        &self.detected.layout
    }

    /// The length of its text, if that is known without reading it.
    pub fn exact_bytes(&self) -> Option<usize> {
        let is_transcoded = self.encoding != Encoding::UTF_8;
        if is_transcoded { self.text_bytes } else { self.text_bytes.or(self.input.exact_bytes()) }
    }

    /// For an input that is read only in part: verifies its checksum if that is quick. Returns whether all is verified.
    pub fn verify(&self) -> Result<bool> {
        if !self.input.has_checksum() || self.text_bytes.is_some() {
            return Ok(true);
        }
        if self.input.pipe().is_some() {
            return Ok(false);
        }
        let is_short = self.input.stored_bytes() < VERIFIED_BYTES / 2;
        Ok(is_short && Opener::default().open(&self.input)?.skip(VERIFIED_BYTES)? < VERIFIED_BYTES)
    }

    /// Whether some line is valid UTF-8 and not just ASCII. With `reads_on`, it reads as far as it must to find one.
    pub fn has_utf8_text(&self, reads_on: bool, opener: &mut Opener) -> Result<bool> {
        if self.encoding_hints.has_utf8_line || !reads_on {
            return Ok(self.encoding_hints.has_utf8_line);
        }
        let mut stream = opener.open(&self.input)?;
        loop {
            let front = stream.peek(PIECE_BYTES)?;
            let front = &front[..front.len().min(PIECE_BYTES)];
            let length = memchr::memrchr2(b'\r', b'\n', front).map_or(front.len(), |end| end + 1);
            let lines = stream.next(length)?;
            if lines.is_empty() || has_utf8_line(&lines) {
                return Ok(!lines.is_empty());
            }
        }
    }

    /// Its text where it lies, if that is large, needs no decoding and is not mapped.
    fn unread_text(&self, piece_bytes: usize) -> Result<Option<TextBytes>> {
        if self.encoding == Encoding::UTF_8 { self.input.unread_text(piece_bytes) } else { Ok(None) }
    }

    /// Whether a device could inflate it, and read the text where it is.
    fn is_inflatable(&self) -> bool {
        (self.input.deflate_framing().is_some() || self.input.is_zstd()) && self.encoding == Encoding::UTF_8
    }

    pub fn likely_bytes(&self) -> usize {
        self.text_bytes.unwrap_or(self.input.likely_bytes())
    }
}

/// All the inputs of a run, in order. A plan needs at least one.
#[derive(Clone)]
pub struct Sources {
    pub all: Vec<Arc<Source>>,
    /// The distinct layouts, and for each input the index of its own. One with no header may have another input's names here.
    pub layouts: Vec<Arc<Layout>>,
    pub layout_of: Vec<usize>,
    /// The named files that are not pipes, before decompression.
    file_bytes: usize,
    pub pipes: Vec<Arc<Pipe>>,
    /// The inputs that are left out for their errors.
    pub bad: Vec<BadInput>,
    /// By path, the inputs that are read only from where another of them ends, and that other.
    pub continued: Arc<HashMap<Arc<str>, Arc<str>>>,
    /// Whether passes find the digests of the inputs that they read.
    pub wants_digests: bool,
}

#[derive(Clone)]
pub struct BadInput {
    pub path: Arc<str>,
    pub file: Arc<str>,
    pub error: Error,
}

impl BadInput {
    pub fn detail(&self) -> DataError {
        self.error.clone().into_detail(&self.path)
    }
}

impl Sources {
    fn new(all: Vec<Arc<Source>>, file_bytes: usize, pipes: Vec<Arc<Pipe>>) -> Sources {
        let mut layouts: Vec<Arc<Layout>> = Vec::new();
        let mut places = HashMap::default();
        let mut layout_of = Vec::with_capacity(all.len());
        for layout in headings::layouts(&all) {
            let place = *places.entry(layout.clone()).or_insert(layouts.len());
            if place == layouts.len() {
                layouts.push(layout);
            }
            layout_of.push(place);
        }
        Sources {
            all,
            layouts,
            layout_of,
            file_bytes,
            pipes,
            bad: Vec::new(),
            continued: Arc::default(),
            wants_digests: false,
        }
    }

    /// With these inputs in place of its own.
    fn with(&self, all: Vec<Arc<Source>>) -> Sources {
        let sources = Sources::new(all, self.file_bytes, self.pipes.clone());
        Sources {
            bad: self.bad.clone(),
            continued: self.continued.clone(),
            wants_digests: self.wants_digests,
            ..sources
        }
    }

    /// Leaves out some inputs, each for its error.
    pub fn without_bad(&self, errors: &BTreeMap<usize, Error>) -> Sources {
        let mut errors = errors.clone();
        let bad: HashSet<&str> = errors.keys().map(|&input| &*self.all[input].input.path).collect();
        for (input, source) in self.all.iter().enumerate() {
            let mut earlier = std::iter::successors(Some(&source.input.path), |path| self.continued.get(*path)).skip(1);
            if let Some(path) = earlier.find(|path| bad.contains(&***path)) {
                let what = format!("{} starts with {}, which is left out", source.input.name(), input_name(&**path));
                errors.entry(input).or_insert(Error::new(ErrorKind::Data, what, "mend both"));
            }
        }
        let mut sources = self.picked(|input| !errors.contains_key(&input));
        for (input, error) in errors {
            let Input { path, file, .. } = self.all[input].input.clone();
            sources.bad.push(BadInput { path, file, error });
        }
        sources
    }

    /// Those that stay keep the names that they have taken from others.
    pub fn picked(&self, is_wanted: impl Fn(usize) -> bool) -> Sources {
        let mut places = HashMap::default();
        let mut picked = Sources { all: Vec::new(), layouts: Vec::new(), layout_of: Vec::new(), ..self.clone() };
        for input in (0..self.all.len()).filter(|&input| is_wanted(input)) {
            let place = *places.entry(self.layout_of[input]).or_insert(picked.layouts.len());
            if place == picked.layouts.len() {
                picked.layouts.push(self.layouts[self.layout_of[input]].clone());
            }
            picked.layout_of.push(place);
            picked.all.push(self.all[input].clone());
        }
        let left_out = (0..self.all.len()).filter(|&input| !is_wanted(input) && self.all[input].input.pipe().is_none());
        picked.file_bytes =
            self.file_bytes.saturating_sub(left_out.map(|input| self.all[input].input.stored_bytes()).sum());
        picked
    }

    /// The error of a job whose inputs have all been left out.
    pub fn none_left(&self) -> anyhow::Error {
        let Some(BadInput { error, .. }) = self.bad.first() else { return anyhow::anyhow!("there is no input") };
        let mut error = error.clone();
        if self.bad.len() > 1 {
            error.details = self.bad.iter().map(BadInput::detail).collect();
        }
        error.into()
    }

    /// Has passes read an input only from a record on.
    pub fn resume(&mut self, input: usize, at: Position) {
        Arc::get_mut(&mut self.all[input]).expect("no pass has begun").resume = Some(at);
    }

    /// Before decompression.
    pub fn stored_bytes(&self) -> usize {
        self.file_bytes + self.pipes.iter().map(|pipe| pipe.received()).sum::<usize>()
    }

    /// The length of all their text, if that is known without reading it.
    pub fn exact_bytes(&self) -> Option<usize> {
        self.all.iter().map(|source| source.exact_bytes()).sum()
    }

    /// The runs of consecutive inputs that are worth inflating on a device.
    pub fn inflatable_runs(&self) -> Vec<Range<usize>> {
        let mut runs = Vec::new();
        let mut start = 0;
        let is_one_run = |a: &Arc<Source>, b: &Arc<Source>| {
            let stands_apart = a.input.pipe().is_some() || a.input.is_zstd() || b.input.is_zstd();
            a.is_inflatable() == b.is_inflatable() && !stands_apart
        };
        for run in self.all.chunk_by(is_one_run) {
            let bytes: usize = run.iter().map(|source| source.input.stored_bytes()).sum();
            let least = if run[0].input.is_zstd() { MIN_ZSTD_BYTES } else { MIN_RUN_BYTES };
            let is_long = bytes >= least || run.len() == self.all.len();
            let are_tiny = run.len() > BATCH_INPUTS && bytes / run.len() < TINY_INPUT_BYTES;
            if run[0].is_inflatable() && is_long && !are_tiny {
                runs.push(start..start + run.len());
            }
            start += run.len();
        }
        runs
    }

    /// Fails if a file has been rewritten since the run began.
    pub fn check_unchanged(&self, workers: &Workers) -> Result<()> {
        let check = |source: &Arc<Source>| source.input.check_unchanged();
        if self.all.len() <= BATCH_INPUTS {
            return self.all.iter().try_for_each(check);
        }
        workers.pool()?.install(|| self.all.par_iter().try_for_each(check))
    }

    /// Whether every input can be read any number of times.
    pub fn can_replay(&self) -> bool {
        self.pipes.iter().all(|pipe| pipe.retention() == Retention::Disk)
    }

    /// Says that the next pass is the last, so a pipe that is kept in memory need be kept no longer.
    pub fn begin_last_pass(&self) {
        for pipe in self.pipes.iter().filter(|pipe| pipe.retention() == Retention::Memory) {
            pipe.set_retention(Retention::Nowhere);
        }
    }
}

/// Maps items on the workers. Fails as the earliest item that fails does.
fn parallel_map<T: Send, U: Send>(
    workers: &Workers,
    items: Vec<T>,
    map: impl Fn(T) -> Result<U> + Send + Sync,
) -> Result<Vec<U>> {
    let results: Vec<_> = workers.pool()?.install(|| items.into_par_iter().map(map).collect());
    results.into_iter().collect()
}

/// Cuts a list of inputs into runs, each for one thread to read in order.
fn batches<'a>(sources: impl IntoIterator<Item = &'a Arc<Source>>) -> Vec<Range<usize>> {
    let mut batches: Vec<Range<usize>> = Vec::new();
    let mut bytes = 0;
    let mut previous: Option<&Input> = None;
    for (index, source) in sources.into_iter().enumerate() {
        let input = &source.input;
        let is_tied = previous.is_some_and(|previous| previous.shares_decoder_with(input));
        let weight = if input.pipe().is_some() { BATCH_BYTES } else { source.likely_bytes().min(BATCH_BYTES) };
        bytes += weight;
        match batches.last_mut() {
            Some(batch) if is_tied || (bytes < BATCH_BYTES && batch.len() < BATCH_INPUTS) => batch.end += 1,
            _ => {
                batches.push(index..index + 1);
                bytes = weight;
            }
        }
        previous = Some(input);
    }
    batches
}
