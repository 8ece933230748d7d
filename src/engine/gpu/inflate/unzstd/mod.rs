//! Decompresses long zstd frames on the device. The kernels are in `cuda/unzstd/`.
//!
//! A batch of blocks passes through four threads, which walk its headers, decode it, write its text and hash that. If
//! anything goes wrong, libzstd reads the frame again and carries on after the text that was given. So libzstd alone says
//! what is damaged, and the kernels need only give up.

mod frame;
mod tables;
mod text;

use super::text::TextBuffer;
use super::{GpuInflater, INFLATED_ON_CPU, MAX_PIECE_BYTES, STAGING_BYTES};
use crate::engine::gpu::pinned::Pinned;
use crate::input::{DeviceFailure, InflatedTexts, Input, Opener, PIECE_BYTES, Sections, TextBytes};
use crate::sys::prefetch;
use anyhow::{Context, Result, anyhow};
use crossbeam_channel::{Receiver, Sender, bounded};
use frame::{BatchPlan, FrameEnd, FrameHeader, FrameWalker, MAX_BLOCK_BYTES};
use std::hash::Hasher;
use std::thread;
use text::{DecodedBatch, TextWriter};

const MAX_RUN_BYTES: usize = 64 << 20;
/// The memory for two decoded batches, a run's sources, two windows and the queued text, as a multiple of a run's text.
const BUDGET_PER_RUN_BYTE: usize = 18;
const BATCH_BYTES_PER_RUN_BYTE: usize = 3;
/// With less room for a run, the overshoot of a batch's last block could break the budget.
const MIN_RUN_BYTES: usize = 4 * MAX_BLOCK_BYTES;

/// What the kernels made of a frame.
enum Outcome {
    Whole {
        text_bytes: usize,
        end: FrameEnd,
    },
    /// They gave up after this much text.
    Unfinished(usize),
    /// They gave all its text, which has not the length or the checksum that the frame states.
    Mismatch,
}

/// The pieces of one input's text, and then the end or an error.
type Pieces = Sender<Result<Option<TextBytes>>>;

impl InflatedTexts for Receiver<Result<Option<TextBytes>>> {
    fn next(&mut self) -> Result<Option<TextBytes>> {
        self.recv().context("a thread that reads the inputs has stopped")?
    }
}

fn give(pieces: &Pieces, text: TextBytes) -> Result<()> {
    pieces.send(Ok(Some(text))).map_err(|_| crate::error::cancelled())
}

impl GpuInflater<'_> {
    pub(super) fn unzstd(
        &self,
        input: &Input,
        mut opener: Opener,
        read: &mut dyn FnMut(&mut dyn InflatedTexts) -> Result<()>,
    ) -> Result<()> {
        let cancel = opener.cancel.clone();
        thread::scope(|scope| {
            let (pieces, mut texts) = bounded(MAX_RUN_BYTES / MAX_PIECE_BYTES);
            // Nobody listens once reading has stopped.
            scope.spawn(move || drop(pieces.send(self.give_frames(input, &mut opener, &pieces).map(|()| None))));
            let result = read(&mut texts);
            cancel.cancel();
            result
        })
    }

    /// Frames that follow a short one go to the host's threads, which decode many at once.
    fn give_frames(&self, input: &Input, opener: &mut Opener, pieces: &Pieces) -> Result<()> {
        let mut sections = Sections::new(input, opener.piece_bytes, opener.cancel.clone());
        let (mut frame_start, mut given) = (0, 0);
        loop {
            match self.give_frame(&mut sections, frame_start, pieces)? {
                Outcome::Whole { text_bytes, end } => {
                    frame_start = end.offset;
                    if text_bytes < self.run_bytes() {
                        break;
                    }
                }
                Outcome::Unfinished(text_bytes) => {
                    given = text_bytes;
                    break;
                }
                Outcome::Mismatch => {
                    opener.open_from(input, frame_start)?.skip(usize::MAX)?;
                    return Err(DeviceFailure(anyhow!("the GPU decompressed {} wrongly", input.name())).into());
                }
            }
        }
        drop(sections);
        let mut rest = opener.open_from(input, frame_start)?;
        while given > 0 {
            opener.cancel.check()?;
            let skipped = rest.skip(given.min(MAX_PIECE_BYTES))?;
            given -= Some(skipped).filter(|&bytes| bytes > 0).context("libzstd gave less text than the GPU did")?;
        }
        loop {
            let text = rest.next(PIECE_BYTES)?;
            if text.is_empty() {
                return Ok(());
            }
            self.memory.trace.count(INFLATED_ON_CPU, text.len());
            give(pieces, text.into())?;
        }
    }

    /// The most text that is written at once. Small chunks, which tests ask for, make short runs too.
    fn run_bytes(&self) -> usize {
        (self.budget / BUDGET_PER_RUN_BYTE).min(MAX_RUN_BYTES).min(self.batch_bytes)
    }

    fn give_frame(&self, sections: &mut Sections, start: usize, pieces: &Pieces) -> Result<Outcome> {
        let section = sections.at(start)?;
        let room = (self.budget / BUDGET_PER_RUN_BYTE).min(MAX_RUN_BYTES);
        let header = FrameHeader::parse(&section.bytes[start - section.offset..]);
        let Some(header) = header.filter(|header| header.window_bytes.max(MIN_RUN_BYTES) <= room) else {
            return Ok(Outcome::Unfinished(0));
        };
        let trace = self.memory.trace;
        thread::scope(|scope| {
            // Each thread ends when the next has gone, or after the frame's last batch, or when it gives up.
            let (plan_sender, plans) = bounded(0);
            let (batch_sender, batches) = bounded(0);
            let (copy_sender, copies) = bounded::<Pinned>(0);
            let walker = scope.spawn(move || {
                let mut walker = FrameWalker::new(sections, header, start);
                let batch_bytes = BATCH_BYTES_PER_RUN_BYTE * self.run_bytes();
                while let Some(plan) = trace.time("walk blocks", || walker.next_batch(batch_bytes))? {
                    let is_last = plan.end.is_some();
                    if plan_sender.send(plan).is_err() || is_last {
                        break;
                    }
                }
                anyhow::Ok(())
            });
            let decoder = scope.spawn(move || self.decode_batches(plans, batch_sender));
            let hasher = scope.spawn(move || {
                let mut hasher = twox_hash::XxHash64::with_seed(0);
                copies.into_iter().for_each(|text| trace.time("checksum", || hash(&text, &mut hasher)));
                hasher.finish() as u32
            });
            let outcome = self.give_batches(header, batches, header.has_checksum.then_some(copy_sender), pieces)?;
            joined(walker)?;
            joined(decoder)?;
            let Outcome::Whole { text_bytes, end } = outcome else { return Ok(outcome) };
            let is_as_stated = header.text_bytes.is_none_or(|stated| stated == text_bytes)
                && end.checksum.is_none_or(|stated| stated == joined(hasher));
            Ok(if is_as_stated { outcome } else { Outcome::Mismatch })
        })
    }

    fn decode_batches(&self, plans: Receiver<BatchPlan>, batches: Sender<DecodedBatch>) -> Result<(), DeviceFailure> {
        let mut queue = self.queue(STAGING_BYTES)?;
        for plan in plans {
            let batch = self.memory.trace.time("decode blocks", || DecodedBatch::new(&mut queue, plan));
            if batch.map_err(DeviceFailure)?.is_none_or(|batch| batches.send(batch).is_err()) {
                break;
            }
        }
        Ok(())
    }

    /// `copies` takes the text on the host, if it is to be hashed.
    fn give_batches(
        &self,
        header: FrameHeader,
        batches: Receiver<DecodedBatch>,
        copies: Option<Sender<Pinned>>,
        pieces: &Pieces,
    ) -> Result<Outcome> {
        let (mut queue, trace) = (self.queue(0)?, self.memory.trace);
        let mut writer = TextWriter::new(&queue, header.window_bytes).map_err(DeviceFailure)?;
        let mut text_bytes = 0;
        for mut batch in batches {
            while let Some(run) = writer.next_run(&mut batch, self.run_bytes()) {
                let buffer = TextBuffer::new(queue.pool, run.text_bytes, &self.text_held).map_err(DeviceFailure)?;
                let written = trace.time("inflate", || writer.write(&mut queue, &batch, &run, &buffer.bytes));
                let is_too_long = header.text_bytes.is_some_and(|stated| text_bytes + run.text_bytes > stated);
                if !written.map_err(DeviceFailure)? || is_too_long {
                    return Ok(Outcome::Unfinished(text_bytes));
                }
                if let Some(copies) = &copies {
                    let copy = queue.download(&buffer.bytes).map_err(DeviceFailure)?;
                    trace.time("wait for checksum", || copies.send(copy)).ok().context("a thread has stopped")?;
                }
                text_bytes += run.text_bytes;
                let mut text = self.share(buffer, self.run_bytes()).map_err(DeviceFailure)?;
                while !text.is_empty() {
                    give(pieces, text.split_to(text.len().min(MAX_PIECE_BYTES)))?;
                }
            }
            if let Some(end) = batch.end {
                return Ok(Outcome::Whole { text_bytes, end });
            }
        }
        Ok(Outcome::Unfinished(text_bytes))
    }
}

/// The text has come from the device, so none of it is in a cache.
fn hash(text: &[u8], hasher: &mut impl Hasher) {
    const STEP_BYTES: usize = 512;
    for step in text.chunks(STEP_BYTES) {
        prefetch::page_after(step);
        hasher.write(step);
    }
}

fn joined<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
