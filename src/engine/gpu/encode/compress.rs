//! Compresses pages in pieces, joins the pieces, and brings the pages to the host.

use super::parquet::RawPages;
use super::{Encoder, Placer};
use crate::abi::Span;
use crate::engine::gpu::args::*;
use crate::engine::gpu::memory::Buffer;
use crate::engine::gpu::queue::Queue;
use crate::pages::{self, Body, ColumnPages};
use anyhow::Result;
use std::ops::Range;

/// The pieces of all sections, compressed or not.
struct Pieces<'a> {
    bytes: Buffer<'a, u8>,
    spans: Vec<Span>,
    /// For each section, and one more, the index of its first piece.
    firsts: Vec<usize>,
    /// Before compression.
    section_lengths: Vec<u32>,
}

impl<'a> Pieces<'a> {
    fn cut(
        queue: &mut Queue<'a>,
        raw: Buffer<'a, u8>,
        sections: &[Span],
        lengths: &Buffer<u32>,
        snappy: bool,
    ) -> Result<Self> {
        let mut placer = Placer::default();
        let mut pieces = Vec::new();
        let mut firsts = vec![0];
        for (section, span) in (0..).zip(sections) {
            for skipped in (0..span.length).step_by(PIECE_BYTES) {
                let room = placer.place(snap::raw::max_compress_len(PIECE_BYTES.min((span.length - skipped) as usize)));
                pieces.push(Piece { section, skipped, from: span.start + skipped, to: room.start });
            }
            firsts.push(pieces.len());
        }
        let section_lengths = queue.read(lengths, 0, sections.len())?;
        if !snappy {
            let length = |piece: &Piece| {
                section_lengths[piece.section as usize].saturating_sub(piece.skipped).min(PIECE_BYTES as u32)
            };
            let spans = pieces.iter().map(|piece| Span { start: piece.from, length: length(piece) }).collect();
            return Ok(Pieces { bytes: raw, spans, firsts, section_lengths });
        }
        let list = queue.upload(&pieces)?;
        let bytes = queue.pool.buffer(placer.used)?;
        let sizes = queue.pool.buffer(pieces.len())?;
        let compress = Compress {
            from: raw.ptr(),
            to: bytes.ptr(),
            pieces: list.ptr(),
            section_lengths: lengths.ptr(),
            compressed_lengths: sizes.ptr(),
        };
        // SAFETY: each piece lies in its section, and has room for Snappy's worst case.
        unsafe { queue.launch(pieces.len(), compress) }?;
        let sizes = queue.read(&sizes, 0, pieces.len())?;
        let spans = pieces.iter().zip(sizes).map(|(piece, length)| Span { start: piece.to, length }).collect();
        Ok(Pieces { bytes, spans, firsts, section_lengths })
    }
}

/// Lays bodies end to end. A Snappy body starts with its raw length, for which a gap is left.
struct Joiner<'a, 'b> {
    pieces: &'b Pieces<'a>,
    snappy: bool,
    moves: Vec<Move>,
    /// Each body's place, and its raw length.
    bodies: Vec<(Range<usize>, usize)>,
    used: usize,
}

impl Joiner<'_, '_> {
    fn add_body(&mut self, sections: Range<usize>) {
        let raw_length = self.pieces.section_lengths[sections.clone()].iter().sum::<u32>() as usize;
        let start = self.used;
        if self.snappy {
            self.used += pages::varint(raw_length).count();
        }
        for span in &self.pieces.spans[self.pieces.firsts[sections.start]..self.pieces.firsts[sections.end]] {
            self.moves.push(Move { from: span.start, to: self.used as u32, length: span.length });
            self.used += span.length as usize;
        }
        self.bodies.push((start..self.used, raw_length));
    }
}

impl<'a> Encoder<'a> {
    pub(super) fn finished_pages(
        &self,
        queue: &mut Queue<'a>,
        raw: RawPages<'a>,
        snappy: bool,
    ) -> Result<Vec<ColumnPages>> {
        let RawPages { bytes, sections, lengths, summaries, dictionaries } = raw;
        let pieces = queue.trace.time("compress", || Pieces::cut(queue, bytes, &sections, &lengths, snappy))?;
        let pages = summaries.len() / dictionaries.len();
        let mut joiner = Joiner { pieces: &pieces, snappy, moves: Vec::new(), bodies: Vec::new(), used: 0 };
        for (column, dictionary) in dictionaries.iter().enumerate() {
            if dictionary.is_some() {
                let section = 2 * summaries.len() + column;
                joiner.add_body(section..section + 1);
            }
            for page in column * pages..(column + 1) * pages {
                joiner.add_body(2 * page..2 * page + 2);
            }
        }

        let moves = queue.upload(&joiner.moves)?;
        let joined = queue.pool.buffer(joiner.used)?;
        // SAFETY: each move is of one piece, to a place of its own below `used`.
        unsafe {
            queue.launch(moves.len(), Gather { from: pieces.bytes.ptr(), to: joined.ptr(), moves: moves.ptr() })
        }?;
        let mut pinned = self.download(queue, &joined)?;
        if snappy {
            for (range, raw_length) in &joiner.bodies {
                let gap = &mut pinned.bytes_mut()[range.start..];
                for (slot, byte) in gap.iter_mut().zip(pages::varint(*raw_length)) {
                    *slot = byte;
                }
            }
        }

        let bytes = pinned.into_bytes();
        let mut bodies =
            joiner.bodies.into_iter().map(|(range, raw_length)| Body { bytes: bytes.slice(range), raw_length });
        let columns =
            dictionaries.into_iter().zip(summaries.chunks(pages)).map(|(dictionary, summaries)| ColumnPages {
                dictionary: dictionary.and_then(|dictionary| Some((dictionary, bodies.next()?))),
                pages: summaries.iter().copied().zip(&mut bodies).collect(),
            });
        Ok(columns.collect())
    }
}
