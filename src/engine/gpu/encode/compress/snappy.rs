//! Snappy. Pieces that are compressed apart are one valid body, under one prefix that gives its raw length.

use super::assembler::BodyAssembler;
use super::{SectionPieces, Sections};
use crate::abi::Span;
use crate::engine::gpu::args::*;
use crate::engine::gpu::memory::Buffer;
use crate::engine::gpu::queue::Queue;
use crate::pages::varint;
use anyhow::Result;
use std::ops::Range;

pub fn compress(
    queue: &mut Queue,
    sections: &Sections,
    bodies: &[Range<usize>],
    assembler: &mut BodyAssembler,
) -> Result<Buffer<u8>> {
    let pieces = SectionPieces::cut(queue, sections, snap::raw::max_compress_len)?;
    let (list, input) = pieces.upload(queue)?;
    let bytes = queue.pool.buffer(pieces.room)?;
    let lengths = queue.pool.buffer(list.len())?;
    // SAFETY: each piece lies in its section, and has room for Snappy's worst case.
    unsafe { queue.launch(list.len(), WriteSnappy { input, to: bytes.ptr(), compressed_lengths: lengths.ptr() }) }?;
    let lengths = queue.read(&lengths, 0, list.len())?;
    for body in bodies {
        let raw_length = pieces.raw_length(body);
        assembler.add_header(varint(raw_length));
        for piece in pieces.of(body) {
            assembler.add_compressed(Span { start: pieces.list[piece].to, length: lengths[piece] });
        }
        assembler.end_body(raw_length);
    }
    Ok(bytes)
}
