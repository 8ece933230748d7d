//! Decompresses the members of one file in parallel: those of gzip and BGZF, zstd's frames, and bzip2's streams.
//!
//! The file is cut into segments. A task looks in its segment for a member's first bytes, and decodes from there until
//! a member ends past the segment. Those bytes may occur by chance, so a task's work is used only if the member before
//! ends exactly where the task began. All that no task has done is decoded in order, by the stream's own thread.

use super::codec::{Codec, Decompressor};
use super::opener::WorkerLease;
use super::stream::{Producer, Stream, into_piece};
use crate::runtime::Pending;
use anyhow::Result;
use bytes::Bytes;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The most segments that are under way, and the most text that their tasks hold, for each thread.
const SEGMENTS_PER_THREAD: usize = 3;
const BYTES_PER_THREAD: usize = 8 << 20;
const MAX_BYTES: usize = 128 << 20;
/// The places in a segment that are tried as a member's start.
const GUESSES: usize = 4;

/// The compressed file, which the stream and its tasks share.
struct MemberFile {
    file: Bytes,
    codec: Codec,
    name: String,
    piece_bytes: usize,
    /// The text that tasks have decoded and the stream has not yet passed on.
    held_bytes: AtomicUsize,
}

/// Text that counts against the tasks' memory until it is dropped.
struct BufferedText {
    shared: Arc<MemberFile>,
    pieces: VecDeque<Bytes>,
}

impl BufferedText {
    fn push(&mut self, piece: Bytes) {
        self.shared.held_bytes.fetch_add(piece.len(), Ordering::Relaxed);
        if !piece.is_empty() {
            self.pieces.push_back(piece);
        }
    }

    fn pop(&mut self) -> Option<Bytes> {
        let piece = self.pieces.pop_front()?;
        self.shared.held_bytes.fetch_sub(piece.len(), Ordering::Relaxed);
        Some(piece)
    }
}

impl Drop for BufferedText {
    fn drop(&mut self) {
        while self.pop().is_some() {}
    }
}

/// A task's work: where it began, its text, and the decompressor that carries on after that text.
struct SpeculativeDecode {
    start: usize,
    text: BufferedText,
    rest: Decompressor,
}

impl MemberFile {
    fn decompressor_at(&self, start: usize) -> Decompressor {
        Decompressor::new(Stream::whole(self.file.slice(start..)), self.codec, self.name.clone())
    }

    /// Where the next member starts, unless one is under way.
    fn next_member(&self, decompressor: &Decompressor) -> Option<usize> {
        decompressor.between_members().map(|source| self.file.len() - source.front().len())
    }

    fn guess(self: &Arc<Self>, segment: Range<usize>, max_bytes: usize) -> Option<SpeculativeDecode> {
        let magic = self.codec.member_magic()?;
        let searched = &self.file[segment.start..self.file.len().min(segment.end + magic.len() - 1)];
        let starts = memchr::memmem::find_iter(searched, magic).map(|at| segment.start + at);
        // Real damage is met again in order, and is reported then.
        starts.take(GUESSES).find_map(|start| self.decode(start..segment.end, max_bytes).ok())
    }

    /// Stops early if the tasks hold `max_bytes` between them.
    fn decode(self: &Arc<Self>, members: Range<usize>, max_bytes: usize) -> Result<SpeculativeDecode> {
        let mut rest = self.decompressor_at(members.start);
        let mut text = BufferedText { shared: self.clone(), pieces: VecDeque::new() };
        let is_done =
            |rest: &Decompressor| rest.has_ended() || self.next_member(rest).is_some_and(|next| next >= members.end);
        while !is_done(&rest) && self.held_bytes.load(Ordering::Relaxed) < max_bytes {
            let mut piece = Vec::with_capacity(self.piece_bytes);
            while piece.len() < self.piece_bytes && !is_done(&rest) {
                rest.read_member(&mut piece, self.piece_bytes)?;
            }
            text.push(into_piece(piece));
        }
        Ok(SpeculativeDecode { start: members.start, text, rest })
    }
}

pub struct ParallelDecompressor {
    shared: Arc<MemberFile>,
    lease: WorkerLease,
    /// Text that comes before whatever `rest` gives.
    ready: Option<BufferedText>,
    rest: Decompressor,
    /// Each with the start of its segment.
    tasks: VecDeque<(usize, Pending<Option<SpeculativeDecode>>)>,
    /// Work that begins further on than the stream has come.
    ahead: Option<SpeculativeDecode>,
    next_segment: usize,
    /// Settled once the first member's size is known.
    segment_bytes: Option<usize>,
}

impl ParallelDecompressor {
    pub fn new(file: Bytes, codec: Codec, name: String, lease: WorkerLease, piece_bytes: usize) -> Self {
        let shared = Arc::new(MemberFile { file, codec, name, piece_bytes, held_bytes: AtomicUsize::new(0) });
        let rest = shared.decompressor_at(0);
        ParallelDecompressor {
            shared,
            lease,
            ready: None,
            rest,
            tasks: VecDeque::new(),
            ahead: None,
            next_segment: 0,
            segment_bytes: None,
        }
    }

    /// Keeps the threads busy with the segments from `position` on.
    fn start_tasks(&mut self, position: usize) -> Result<()> {
        let piece_bytes = self.shared.piece_bytes;
        // A segment then holds about a piece of text, or one member if the first was larger.
        let segment_bytes = *self.segment_bytes.get_or_insert(position.clamp(piece_bytes.div_ceil(4), 4 * piece_bytes));
        let Some(workers) = self.lease.workers() else { return Ok(()) };
        let max_bytes = (workers.threads * BYTES_PER_THREAD).min(MAX_BYTES);
        self.next_segment = self.next_segment.max(position);
        while self.next_segment < self.shared.file.len()
            && self.tasks.len() < workers.threads * SEGMENTS_PER_THREAD
            && self.shared.held_bytes.load(Ordering::Relaxed) < max_bytes / 2
        {
            let shared = self.shared.clone();
            let segment = self.next_segment..self.next_segment + segment_bytes;
            self.next_segment = segment.end;
            self.tasks.push_back((segment.start, workers.start(move || shared.guess(segment, max_bytes))?));
        }
        Ok(())
    }

    /// The work of a task that began at `position`, where a member is known to start.
    fn take_guess(&mut self, position: usize) -> Result<Option<SpeculativeDecode>> {
        self.start_tasks(position)?;
        self.ahead.take_if(|guess| guess.start < position);
        while self.ahead.is_none()
            && self.tasks.front().is_some_and(|&(segment, _)| segment <= position)
            && let Some((_, task)) = self.tasks.pop_front()
        {
            self.ahead = task.wait()?.filter(|guess| guess.start >= position);
        }
        Ok(self.ahead.take_if(|guess| guess.start == position))
    }
}

impl Producer for ParallelDecompressor {
    fn produce(&mut self, wanted: usize) -> Result<Bytes> {
        loop {
            if let Some(piece) = self.ready.as_mut().and_then(BufferedText::pop) {
                return Ok(piece);
            }
            if self.rest.has_ended() {
                return Ok(Bytes::new());
            }
            // A file of one member starts no task.
            if let Some(position @ 1..) = self.shared.next_member(&self.rest)
                && let Some(guess) = self.take_guess(position)?
            {
                self.ready = Some(guess.text);
                self.rest = guess.rest;
                continue;
            }
            let mut text = Vec::with_capacity(wanted);
            self.rest.read_member(&mut text, wanted)?;
            if !text.is_empty() {
                return Ok(into_piece(text));
            }
        }
    }
}
