//! Thinks again about the inputs in which a pass has found faults, since the fault may be in how they were read.

use super::body::{Body, Ending};
use super::catalog::thinned;
use super::excerpts::{Excerpts, LONG_STREAM_BYTES};
use super::pieces::Pieces;
use super::probe::{Probe, START_BYTES};
use super::{Source, Sources, batches};
use crate::detect::Detected;
use crate::dialect::TextOptions;
use crate::input::{Opener, Workers};
use anyhow::Result;
use bytes::Bytes;
use rayon::prelude::*;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// A pipe may never end, so only this much more of it is read for the sake of a fault.
const PIPED_BYTES: usize = 256 << 20;
/// So many inputs have their values sampled again, each in so much memory.
const RESAMPLED_INPUTS: usize = 32;
const SAMPLE_BYTES: usize = 1 << 20;

/// What a pass has seen of an input that has faults.
#[derive(Default)]
pub struct Suspect {
    /// A value does not fit its declared type.
    pub has_mismatch: bool,
    /// The offset of the first malformed record, and its text if the input's start may not reach that far.
    malformed: Option<(usize, Vec<u8>)>,
    excerpts: Option<Box<Excerpts>>,
}

impl Suspect {
    /// `text` gives the record and a few more.
    pub fn add_malformed(&mut self, offset: usize, text: impl FnOnce() -> Result<Bytes>) -> Result<()> {
        if self.malformed.is_none() {
            self.malformed = Some((offset, if offset > START_BYTES / 4 { text()?.to_vec() } else { Vec::new() }));
        }
        Ok(())
    }

    pub fn add_ending(&mut self, ending: Ending) {
        self.excerpts = ending.excerpts.filter(|excerpts| excerpts.seen >= LONG_STREAM_BYTES);
    }
}

/// The inputs as they should have been read.
pub struct Revision {
    pub sources: Sources,
    /// Otherwise only samples have changed, which matters only if a declared column's format then does.
    pub changes_layout: bool,
}

enum Change {
    Layout(Source),
    Sample(Source),
}

impl Sources {
    /// `suspects` are in the inputs' order. `None` if their faults stand.
    pub fn revise(
        &self,
        suspects: &[(usize, Suspect)],
        options: &TextOptions,
        workers: &Arc<Workers>,
    ) -> Result<Option<Revision>> {
        let batches = batches(suspects.iter().map(|(input, _)| &*self.all[*input]));
        let reconsider = |batch: &std::ops::Range<usize>| {
            let mut opener = if batches.len() > 1 { Opener::default() } else { Opener::with_workers(workers.clone()) };
            let mut changes = Vec::new();
            for (place, (input, suspect)) in batch.clone().zip(&suspects[batch.clone()]) {
                let change = self.all[*input].reconsider(suspect, place < RESAMPLED_INPUTS, options, &mut opener)?;
                changes.extend(change.map(|change| (*input, change)));
            }
            Ok(changes)
        };
        let changes: Vec<Result<Vec<_>>> = if batches.len() > 1 {
            workers.pool()?.install(|| batches.par_iter().map(reconsider).collect())
        } else {
            batches.iter().map(reconsider).collect()
        };
        let changes: Vec<_> = changes.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        if changes.is_empty() {
            return Ok(None);
        }
        let changes_layout = changes.iter().any(|(_, change)| matches!(change, Change::Layout(_)));
        let mut all = self.all.clone();
        for (input, Change::Layout(source) | Change::Sample(source)) in changes {
            all[input] = Arc::new(source);
        }
        Ok(Some(Revision { sources: Sources::new(all, self.file_bytes, self.pipes.clone()), changes_layout }))
    }
}

impl Source {
    fn reconsider(
        &self,
        suspect: &Suspect,
        keeps_sample: bool,
        options: &TextOptions,
        opener: &mut Opener,
    ) -> Result<Option<Change>> {
        let wants_sample =
            suspect.has_mismatch && keeps_sample && (!self.is_sampled_throughout || self.detected.sample.is_empty());
        if (suspect.malformed.is_none() && !wants_sample) || self.is_reconsidered.swap(true, Ordering::Relaxed) {
            return Ok(None);
        }
        let room = if keeps_sample { SAMPLE_BYTES } else { 0 };
        let with_thin_sample = |mut source: Source| {
            source.detected.sample = thinned(source.detected.sample, room);
            source
        };
        let mut probe = Probe { stream: opener.open(&self.input)?, input: self.input.clone(), options };
        probe.read_start(self.encoding)?;
        let (start, _) = probe.settle(self.encoding)?;
        drop(probe);
        let reread;
        let excerpts = match &suspect.excerpts {
            _ if start.is_whole || options.limit.is_some() => None,
            Some(excerpts) => Some(&**excerpts),
            None => {
                reread = self.read_excerpts(options, opener)?;
                reread.as_deref()
            }
        };
        let Ok(sampled) = start.detect(options, excerpts, None) else { return Ok(None) };
        let differs =
            |detected: &Detected| detected.layout != self.detected.layout || detected.data != self.detected.data;
        let revised = |detected: Detected, is_final: bool| {
            let source = Source::new(self.input.clone(), self.encoding, &start, detected);
            with_thin_sample(Source { is_sampled_throughout: true, is_reconsidered: is_final.into(), ..source })
        };
        // This is the layout that a plain file would have had from the first, so its faults get a hearing too.
        if !self.is_sampled_throughout && differs(&sampled) {
            return Ok(Some(Change::Layout(revised(sampled, false))));
        }
        // The malformed record can change the quoting, but not the delimiter.
        if let Some((offset, text)) = &suspect.malformed
            && let Ok(informed) = start.detect(options, excerpts, Some((*offset, text)))
            && informed.layout.grammar.dialect != self.layout().grammar.dialect
            && informed.layout.grammar.dialect.delimiter == self.layout().grammar.dialect.delimiter
        {
            return Ok(Some(Change::Layout(revised(informed, true))));
        }
        Ok((wants_sample && !differs(&sampled)).then(|| Change::Sample(revised(sampled, true))))
    }

    /// Reading to the end also shows whether the stream is damaged, which would be the true cause of its faults.
    fn read_excerpts(&self, options: &TextOptions, opener: &mut Opener) -> Result<Option<Box<Excerpts>>> {
        let mut body = Body::open(self, 0, options, Pieces::open(self, opener, false)?, false)?.with_excerpts();
        let most = self.input.pipe().map_or(usize::MAX, |pipe| pipe.received() + PIPED_BYTES);
        while let Some(part) = body.next()? {
            if let Some(ending) = part.ending {
                return Ok(ending.excerpts);
            }
            if self.input.stored_bytes() > most {
                break;
            }
        }
        body.into_excerpts()
    }
}
