//! Detects again the inputs in which a pass has found errors, since the cause may be a wrong layout.

use super::body::{Body, InputEnd, Pieces};
use super::excerpts::{Excerpts, LONG_STREAM_BYTES};
use super::probe::{Probe, START_BYTES};
use super::{Source, Sources, batches, parallel_map};
use crate::detect::Detected;
use crate::dialect::TextOptions;
use crate::input::Opener;
use crate::runtime::Workers;
use anyhow::Result;
use bytes::Bytes;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// A pipe may never end, so only this much more of it is read for the sake of an error.
const PIPED_BYTES: usize = 256 << 20;
/// The number of revised inputs that keep a sample, and the memory for each sample.
const RESAMPLED_INPUTS: usize = 32;
const SAMPLE_BYTES: usize = 1 << 20;

/// An input in which a pass has found a malformed record.
pub struct Suspect {
    pub input: usize,
    /// The offset of the first such record, and its text if the input's start may not reach that far.
    offset: usize,
    text: Vec<u8>,
    excerpts: Option<Box<Excerpts>>,
}

impl Suspect {
    /// `text` gives the record and a few more.
    pub fn new(input: usize, offset: usize, text: impl FnOnce() -> Result<Bytes>) -> Result<Suspect> {
        let text = if offset > START_BYTES / 4 { text()?.to_vec() } else { Vec::new() };
        Ok(Suspect { input, offset, text, excerpts: None })
    }

    pub fn add_ending(&mut self, ending: InputEnd) {
        self.excerpts = ending.excerpts.filter(|excerpts| excerpts.seen >= LONG_STREAM_BYTES);
    }
}

impl Sources {
    /// The inputs as they should have been read, or `None` if the errors stand. `suspects` are in the inputs' order.
    pub fn revise(
        &self,
        suspects: &[Suspect],
        options: &TextOptions,
        workers: &Arc<Workers>,
    ) -> Result<Option<Sources>> {
        let batches = batches(suspects.iter().map(|suspect| &self.all[suspect.input]));
        let is_parallel = batches.len() > 1;
        let redetect = |batch: std::ops::Range<usize>| {
            let mut opener = if is_parallel { Opener::default() } else { Opener::with_workers(workers.clone()) };
            let mut revised = Vec::new();
            for (place, suspect) in batch.clone().zip(&suspects[batch]) {
                if let Some(mut source) = self.all[suspect.input].redetect(suspect, options, &mut opener)? {
                    source.detected.thin_sample(if place < RESAMPLED_INPUTS { SAMPLE_BYTES } else { 0 });
                    revised.push((suspect.input, source));
                }
            }
            Ok(revised)
        };
        let revised = if is_parallel {
            parallel_map(workers, batches, redetect)
        } else {
            batches.into_iter().map(redetect).collect()
        }?;
        if revised.iter().all(Vec::is_empty) {
            return Ok(None);
        }
        if self.slice().is_some() {
            return Err(super::inexact_cut());
        }
        let mut all = self.all.clone();
        for (input, source) in revised.into_iter().flatten() {
            all[input] = Arc::new(source);
        }
        Ok(Some(Sources::new(all, self.file_bytes, self.pipes.clone())))
    }
}

impl Source {
    fn redetect(&self, suspect: &Suspect, options: &TextOptions, opener: &mut Opener) -> Result<Option<Source>> {
        if self.is_redetected.swap(true, Ordering::Relaxed) {
            return Ok(None);
        }
        let stream = opener.open(&self.input)?;
        let (start, _) = Probe { input: self.input.clone(), stream, encoding: self.encoding, options }.read_start()?;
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
            Source { is_sampled_throughout: true, is_redetected: is_final.into(), ..source }
        };
        // A plain file would have had this layout from the start, so its errors may lead to one more revision.
        if !self.is_sampled_throughout && differs(&sampled) {
            return Ok(Some(revised(sampled, false)));
        }
        // The malformed record can change the quoting, but not the delimiter.
        if let Ok(informed) = start.detect(options, excerpts, Some((suspect.offset, &suspect.text)))
            && informed.layout.grammar.dialect != self.layout().grammar.dialect
            && informed.layout.grammar.dialect.delimiter == self.layout().grammar.dialect.delimiter
        {
            return Ok(Some(revised(informed, true)));
        }
        Ok(None)
    }

    /// Reading to the end also shows whether the stream is damaged, which would be the true cause of its errors.
    fn read_excerpts(&self, options: &TextOptions, opener: &mut Opener) -> Result<Option<Box<Excerpts>>> {
        let mut body = Body::open(self, 0, options, Pieces::open(self, opener, false)?, false)?;
        body.excerpts = Some(Excerpts::default());
        let most = self.input.pipe().map_or(usize::MAX, |pipe| pipe.received() + PIPED_BYTES);
        while let Some(part) = body.next()? {
            if let Some(ending) = part.ending {
                return Ok(ending.excerpts);
            }
            if self.input.stored_bytes() > most {
                break;
            }
        }
        body.excerpts.map(Excerpts::finish).transpose()
    }
}
