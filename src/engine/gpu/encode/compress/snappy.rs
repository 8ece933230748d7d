//! Snappy. Pieces that are compressed apart are one valid body, under one prefix that gives its raw length.

use super::assembler::BodyAssembler;
use super::{SectionPieces, Sections};
use crate::abi::Span;
use crate::engine::gpu::args::*;
use crate::engine::gpu::queue::Queue;
use crate::pages::varint;
use anyhow::Result;
use std::ops::Range;

pub fn compress(queue: &mut Queue, sections: &Sections, bodies: &[Range<usize>]) -> Result<BodyAssembler> {
    let pieces = SectionPieces::cut(queue, sections, snap::raw::max_compress_len)?;
    let (list, input) = pieces.upload(queue)?;
    let bytes = queue.pool.buffer(pieces.room)?;
    let lengths = queue.pool.buffer(list.len())?;
    // SAFETY: each piece lies in its section, and has room for Snappy's worst case.
    unsafe { queue.launch(list.len(), WriteSnappy { input, to: bytes.ptr(), compressed_lengths: lengths.ptr() }) }?;
    let lengths = queue.read_all(&lengths)?;
    let mut assembler = BodyAssembler::default();
    for body in bodies {
        let raw_length = pieces.raw_length(body);
        assembler.add_header(varint(raw_length));
        for piece in pieces.of(body) {
            assembler.add_compressed(Span { start: pieces.list[piece].to, length: lengths[piece] });
        }
        assembler.end_body(raw_length);
    }
    assembler.output = Some(bytes);
    Ok(assembler)
}
