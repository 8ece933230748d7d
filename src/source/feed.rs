//! The data of all the inputs, in order. Threads open, decompress and decode the next ones while the engine works.

use super::body::{Body, Part};
use super::prefetch::{Next, Prefetch, Task};
use super::{Sources, batches};
use crate::detect::TextOptions;
use crate::input::{Opener, Workers};
use crate::trace::Trace;
use anyhow::{Result, anyhow};
use std::ops::Range;
use std::sync::Arc;
use std::thread;
use std::time::Instant;

/// The text that may wait for the engine.
const BYTES_PER_THREAD: usize = 8 << 20;
const MAX_BYTES: usize = 128 << 20;
/// Smaller parts are sent together.
const PARCEL_BYTES: usize = 256 << 10;
/// What a part costs besides its text.
const PART_OVERHEAD: usize = 1 << 10;
/// A mapped file takes no memory, and counts only so that not too many are open.
const MAX_PART_WEIGHT: usize = 16 << 20;

type Parcel = Result<Vec<Part>>;

#[derive(Clone, Copy)]
pub struct FeedOptions<'a> {
    pub text: &'a TextOptions,
    pub workers: &'a Arc<Workers>,
    pub piece_bytes: usize,
    /// Whether parts carry the inputs' own bytes, and their headers.
    pub keeps_originals: bool,
    pub trace: &'a Trace,
}

pub struct Feed<'a> {
    prefetch: &'a Prefetch<Parcel>,
    parts: std::vec::IntoIter<Part>,
    inputs_left: usize,
}

impl Feed<'_> {
    /// Reads the inputs for as long as `take` runs.
    pub fn run<T>(sources: &Sources, options: FeedOptions, take: impl FnOnce(&mut Feed) -> T) -> T {
        let batches = batches(sources.all.iter().map(|source| &**source));
        let threads = options.workers.threads;
        let prefetch = Prefetch::new(batches.len(), (threads * BYTES_PER_THREAD).min(MAX_BYTES));
        thread::scope(|scope| {
            let mut feed = Feed { prefetch: &prefetch, parts: Vec::new().into_iter(), inputs_left: sources.all.len() };
            for _ in 0..threads.min(batches.len()) {
                scope.spawn(|| {
                    while let Some(task) = prefetch.start_task() {
                        let mut opener = Opener::new(
                            options.piece_bytes,
                            options.workers.clone(),
                            task.is_first.clone(),
                            prefetch.is_cancelled.clone(),
                        );
                        read_batch(sources, batches[task.number].clone(), options, &mut opener, &task);
                    }
                });
            }
            take(&mut feed)
        })
    }

    /// With no deadline, it waits as long as it must.
    pub fn next(&mut self, deadline: Option<Instant>) -> Result<Next<Part>> {
        while self.inputs_left > 0 {
            if let Some(part) = self.parts.next() {
                self.inputs_left -= usize::from(part.ending.is_some());
                return Ok(Next::Item(part));
            }
            match self.prefetch.next(deadline) {
                Next::Item(parcel) => self.parts = parcel?.into_iter(),
                Next::Pending => return Ok(Next::Pending),
                Next::End => return Err(anyhow!("a thread that reads the inputs has stopped")),
            }
        }
        Ok(Next::End)
    }

    /// The inputs whose last part has yet to be taken.
    pub fn inputs_left(&self) -> usize {
        self.inputs_left
    }
}

impl Drop for Feed<'_> {
    fn drop(&mut self) {
        self.prefetch.cancel();
    }
}

/// Sends the parts of some inputs, and then the error that stopped it, if one did.
fn read_batch(sources: &Sources, inputs: Range<usize>, options: FeedOptions, opener: &mut Opener, task: &Task<Parcel>) {
    let mut parcel = Vec::new();
    let mut bytes = 0;
    let mut read = || -> Result<()> {
        for input in inputs.clone() {
            let source = &sources.all[input];
            let mut body = options
                .trace
                .time("open", || Body::open(source, input, options.text, opener, options.keeps_originals))?;
            while let Some(part) = options.trace.time("decode", || body.next())? {
                bytes += part.bytes().min(MAX_PART_WEIGHT) + PART_OVERHEAD;
                parcel.push(part);
                // What a pipe has sent must not wait for more.
                let is_due = bytes >= PARCEL_BYTES || source.input.pipe().is_some();
                if is_due && !task.send(Ok(std::mem::take(&mut parcel)), std::mem::take(&mut bytes)) {
                    return Ok(());
                }
            }
        }
        Ok(())
    };
    let result = read();
    if !parcel.is_empty() {
        task.send(Ok(parcel), bytes);
    }
    if let Err(error) = result {
        task.send(Err(error), PART_OVERHEAD);
    }
}
