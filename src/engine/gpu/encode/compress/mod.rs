//! Compresses pages or Arrow buffers in pieces, joins the pieces, and brings them to the host.
//! The kernels are in `cuda/compress/`.

mod assembler;
mod snappy;
mod zstd;

use super::OffsetAllocator;
use crate::abi::Span;
use crate::engine::gpu::args::*;
use crate::engine::gpu::memory::Buffer;
use crate::engine::gpu::queue::Queue;
use crate::pages::{Body, Codec};
use anyhow::Result;
use assembler::BodyAssembler;
use rayon::prelude::*;
use std::ops::Range;

/// Bytes on the device, in sections.
pub struct Sections {
    pub bytes: Buffer<u8>,
    /// Each section's offset and capacity.
    pub spans: Vec<Span>,
    /// Each section's actual length.
    pub lengths: Buffer<u32>,
}

/// Sections, cut into pieces.
struct SectionPieces<'a> {
    sections: &'a Sections,
    list: Vec<Piece>,
    /// For each section, and one more, the index of its first piece.
    firsts: Vec<usize>,
    /// The total output space that the pieces need.
    room: usize,
    section_lengths: Vec<u32>,
}

impl<'a> SectionPieces<'a> {
    /// `room_for` maps a piece's length to the output space that it needs.
    fn cut(queue: &mut Queue, sections: &'a Sections, room_for: fn(usize) -> usize) -> Result<Self> {
        let section_lengths = queue.read_all(&sections.lengths)?;
        let mut offsets = OffsetAllocator::default();
        let mut list = Vec::new();
        let mut firsts = vec![0];
        for ((section, span), &length) in (0..).zip(&sections.spans).zip(&section_lengths) {
            assert!(length <= span.length, "a section outside its room");
            for skipped in (0..length).step_by(PIECE_BYTES) {
                let room = offsets.place(room_for(PIECE_BYTES.min((length - skipped) as usize)));
                list.push(Piece { section, skipped, from: span.start + skipped, to: room.start });
            }
            firsts.push(list.len());
        }
        Ok(SectionPieces { sections, list, firsts, room: offsets.used, section_lengths })
    }

    /// The buffer must be kept while kernels read the pieces.
    fn upload(&self, queue: &mut Queue) -> Result<(Buffer<Piece>, CompressInput)> {
        let list = queue.upload(&self.list)?;
        let Sections { bytes, lengths, .. } = self.sections;
        let input = CompressInput { bytes: bytes.ptr(), pieces: list.ptr(), section_lengths: lengths.ptr() };
        Ok((list, input))
    }

    fn of(&self, sections: &Range<usize>) -> Range<usize> {
        self.firsts[sections.start]..self.firsts[sections.end]
    }

    fn raw_length(&self, sections: &Range<usize>) -> usize {
        self.section_lengths[sections.clone()].iter().sum::<u32>() as usize
    }

    /// The span of a piece's uncompressed bytes.
    fn raw(&self, index: usize) -> Span {
        let Piece { section, skipped, from, .. } = self.list[index];
        Span { start: from, length: (self.section_lengths[section as usize] - skipped).min(PIECE_BYTES as u32) }
    }
}

/// Returns a body for each run of sections.
pub fn compress(queue: &mut Queue, sections: &Sections, bodies: &[Range<usize>], codec: Codec) -> Result<Vec<Body>> {
    let trace = queue.trace;
    let assembler = trace.time("compress", || match codec {
        Codec::Snappy => snappy::compress(queue, sections, bodies),
        Codec::Zstd => zstd::compress(queue, sections, bodies),
        _ => copy_uncompressed(queue, sections, bodies),
    })?;
    let is_left_to_host = assembler.output.is_none() && codec != Codec::None;
    let mut bodies = assembler.finish(queue, &sections.bytes)?;
    if is_left_to_host {
        let compress = |body: &mut Body| body.bytes = codec.compress(&body.bytes).into();
        let pool = queue.pool.memory.workers.pool()?;
        trace.time("compress on the host", || pool.install(|| bodies.par_iter_mut().for_each(compress)));
    }
    Ok(bodies)
}

/// Compresses each slice of host bytes as one body.
#[cfg(feature = "emulator")]
pub fn compress_each(queue: &mut Queue, raw: &[&[u8]], codec: Codec) -> Result<Vec<Body>> {
    let mut offsets = OffsetAllocator::default();
    let spans: Vec<Span> = raw.iter().map(|bytes| offsets.place(bytes.len())).collect();
    let bytes = queue.pool.buffer(offsets.used)?;
    for (span, raw) in spans.iter().zip(raw) {
        queue.write(&bytes, span.start as usize, raw)?;
    }
    compress_spans(queue, bytes, spans, codec)
}

/// Compresses each whole span as one body.
pub fn compress_spans(queue: &mut Queue, bytes: Buffer<u8>, spans: Vec<Span>, codec: Codec) -> Result<Vec<Body>> {
    let lengths = queue.upload(&spans.iter().map(|span| span.length).collect::<Vec<_>>())?;
    let bodies: Vec<_> = (0..spans.len()).map(|section| section..section + 1).collect();
    compress(queue, &Sections { bytes, spans, lengths }, &bodies, codec)
}

fn copy_uncompressed(queue: &mut Queue, sections: &Sections, bodies: &[Range<usize>]) -> Result<BodyAssembler> {
    let pieces = SectionPieces::cut(queue, sections, |_| 0)?;
    let mut assembler = BodyAssembler::default();
    for body in bodies {
        for piece in pieces.of(body) {
            assembler.add_raw(pieces.raw(piece));
        }
        assembler.end_body(pieces.raw_length(body));
    }
    Ok(assembler)
}
