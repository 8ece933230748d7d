//! zstd (RFC 8878). A body is one frame, since some readers take only one, and each piece is a block of it.

use super::assembler::BodyAssembler;
use super::{SectionPieces, Sections};
use crate::abi::Span;
use crate::engine::gpu::args::*;
use crate::engine::gpu::memory::Buffer;
use crate::engine::gpu::queue::Queue;
use anyhow::Result;
use std::ops::Range;

/// The signature; that the raw length follows, in four bytes; and a window of 128 KiB.
const FRAME_START: [u8; 6] = [0x28, 0xb5, 0x2f, 0xfd, 0x80, 0x38];
const RAW_BLOCK: u32 = 0;
const COMPRESSED_BLOCK: u32 = 2;

fn block_header(kind: u32, length: u32, is_last: bool) -> impl Iterator<Item = u8> {
    (length << 3 | kind << 1 | u32::from(is_last)).to_le_bytes().into_iter().take(3)
}

pub fn compress(queue: &mut Queue, sections: &Sections, bodies: &[Range<usize>]) -> Result<BodyAssembler> {
    let pieces = SectionPieces::cut(queue, sections, |length| length + ZSTD_SPARE_BYTES)?;
    let (bytes, sizes) = write_blocks(queue, &pieces)?;
    let mut assembler = BodyAssembler::default();
    for body in bodies {
        let raw_length = pieces.raw_length(body);
        assembler.add_header(FRAME_START.into_iter().chain((raw_length as u32).to_le_bytes()));
        let blocks = pieces.of(body);
        if blocks.is_empty() {
            assembler.add_header(block_header(RAW_BLOCK, 0, true));
        }
        for piece in blocks.clone() {
            let is_last = piece + 1 == blocks.end;
            let raw = pieces.raw(piece);
            let literals = Span { start: pieces.list[piece].to, length: sizes[2 * piece] };
            let sequences = Span { start: literals.start + pieces.room as u32, length: sizes[2 * piece + 1] };
            if literals.length + sequences.length < raw.length {
                assembler.add_header(block_header(COMPRESSED_BLOCK, literals.length + sequences.length, is_last));
                assembler.add_compressed(literals);
                assembler.add_compressed(sequences);
            } else {
                assembler.add_header(block_header(RAW_BLOCK, raw.length, is_last));
                assembler.add_raw(raw);
            }
        }
        assembler.end_body(raw_length);
    }
    assembler.output = Some(bytes);
    Ok(assembler)
}

/// Returns the blocks' sections, and the sizes of each block's two.
fn write_blocks(queue: &mut Queue, pieces: &SectionPieces) -> Result<(Buffer<u8>, Vec<u32>)> {
    let (list, input) = pieces.upload(queue)?;
    let literals = queue.pool.buffer(pieces.room)?;
    let sequences = queue.pool.buffer(pieces.room / ZSTD_MIN_MATCH)?;
    let counts = queue.pool.buffer(list.len())?;
    let bytes = queue.pool.buffer(2 * pieces.room)?;
    let sizes = queue.pool.buffer(2 * list.len())?;
    let parsed = ParsedPieces { literals: literals.ptr(), sequences: sequences.ptr(), counts: counts.ptr() };
    let write = WriteZstd {
        input,
        parsed,
        piece_count: list.len() as u32,
        to: bytes.ptr(),
        second_half: pieces.room.try_into()?,
        section_bytes: sizes.ptr(),
    };
    // SAFETY: a piece has no more literals than bytes, and no more sequences than shortest matches. Neither of its
    // sections takes more than its spare bytes beyond its own length.
    unsafe {
        queue.launch(list.len(), FindSequences { input, parsed })?;
        queue.launch(sizes.len().div_ceil(SECTIONS_PER_BLOCK), write)?;
    }
    Ok((bytes, queue.read_all(&sizes)?))
}
