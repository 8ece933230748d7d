//! Walks a frame's headers (RFC 8878, section 3.1.1), and plans batches of its blocks for the kernels.
//!
//! `None` is for anything that the kernels do not take, whether it is damaged or only unusual.

use super::tables::{SEQUENCE_ALPHABETS, huffman_table};
use crate::abi::Span;
use crate::engine::gpu::args::*;
use crate::input::{Section, Sections};
use anyhow::Result;
use bytes::Bytes;

const MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
pub const MAX_BLOCK_BYTES: usize = 128 << 10;

/// Takes a little-endian number from the front of some bytes.
fn take_number(bytes: &mut &[u8], length: usize) -> Option<usize> {
    Some(bytes.split_off(..length)?.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
}

#[derive(Clone, Copy)]
pub struct FrameHeader {
    pub window_bytes: usize,
    pub text_bytes: Option<usize>,
    pub has_checksum: bool,
    length: usize,
}

impl FrameHeader {
    /// A frame that needs a dictionary is not taken.
    pub fn parse(start: &[u8]) -> Option<FrameHeader> {
        let mut rest = start.strip_prefix(&MAGIC)?;
        let flags = take_number(&mut rest, 1).filter(|flags| flags & 0b1011 == 0)?;
        let is_one_segment = flags & 0x20 != 0;
        let window = take_number(&mut rest, usize::from(!is_one_segment))?;
        let text_bytes = match flags >> 6 {
            0 if !is_one_segment => None,
            1 => Some(take_number(&mut rest, 2)? + 256),
            size => Some(take_number(&mut rest, 1 << size)?),
        };
        let window_bytes = text_bytes.filter(|_| is_one_segment).unwrap_or((8 + window % 8) << (7 + window / 8));
        Some(FrameHeader { window_bytes, text_bytes, has_checksum: flags & 4 != 0, length: start.len() - rest.len() })
    }
}

#[derive(Clone, Copy)]
pub struct FrameEnd {
    pub checksum: Option<u32>,
    /// That of what follows the frame.
    pub offset: usize,
}

/// Consecutive blocks, and all that it takes to decode them.
#[derive(Default)]
pub struct BatchPlan {
    /// The blocks as they are stored, which go end to end after `ZSTD_FRONT_BYTES`.
    pub stored: Vec<Bytes>,
    pub stored_bytes: usize,
    pub blocks: Vec<ZstdBlock>,
    pub states: Vec<FseState>,
    pub huffman_entries: Vec<HuffmanEntry>,
    /// The room that the decoded literals and sequences need.
    pub literals: usize,
    pub sequences: usize,
    pub end: Option<FrameEnd>,
}

impl BatchPlan {
    fn device_bytes(&self) -> usize {
        let tables = size_of_val(&self.states[..]) + size_of_val(&self.huffman_entries[..]);
        let decoded = self.literals + self.sequences * size_of::<PlacedSequence>();
        self.stored_bytes + size_of_val(&self.blocks[..]) + tables + decoded
    }
}

/// A table that later blocks may use again, and its place in the batch once it has one.
struct LatestTable<T> {
    entries: Vec<T>,
    place: Option<TablePlace>,
}

impl<T: Copy> LatestTable<T> {
    fn new(entries: Vec<T>) -> Self {
        LatestTable { entries, place: None }
    }

    fn place_in(&mut self, all: &mut Vec<T>) -> TablePlace {
        *self.place.get_or_insert_with(|| {
            let start = all.len() as u32;
            all.extend_from_slice(&self.entries);
            TablePlace { start, bits: self.entries.len().ilog2() }
        })
    }
}

pub struct FrameWalker<'a> {
    sections: &'a mut Sections,
    header: FrameHeader,
    /// That of the next block.
    offset: usize,
    huffman: Option<LatestTable<HuffmanEntry>>,
    tables: [Option<LatestTable<FseState>>; 3],
    plan: BatchPlan,
}

impl<'a> FrameWalker<'a> {
    pub fn new(sections: &'a mut Sections, header: FrameHeader, frame_start: usize) -> Self {
        let (huffman, tables, plan) = Default::default();
        FrameWalker { sections, header, offset: frame_start + header.length, huffman, tables, plan }
    }

    /// The next blocks, up to the one that takes their memory on the device past `room`.
    pub fn next_batch(&mut self, room: usize) -> Result<Option<BatchPlan>> {
        let is_open = |plan: &BatchPlan| plan.end.is_none() && plan.device_bytes() < room;
        while is_open(&self.plan) {
            self.sections.release_before(self.offset);
            let (section, start) = (self.sections.at(self.offset)?, self.offset);
            while is_open(&self.plan) && section.can_decode_at(self.offset) {
                if self.add_block(&section).is_none() {
                    return Ok(None);
                }
            }
            self.plan.stored.push(section.bytes.slice(start - section.offset..self.offset - section.offset));
        }
        self.huffman.iter_mut().for_each(|table| table.place = None);
        self.tables.iter_mut().flatten().for_each(|table| table.place = None);
        // The next batch will need as much room for its tables, and growing to it would copy them several times.
        let next = BatchPlan {
            states: Vec::with_capacity(self.plan.states.capacity()),
            huffman_entries: Vec::with_capacity(self.plan.huffman_entries.capacity()),
            ..BatchPlan::default()
        };
        Ok(Some(std::mem::replace(&mut self.plan, next)))
    }

    fn add_block(&mut self, section: &Section) -> Option<()> {
        let max_text_bytes = MAX_BLOCK_BYTES.min(self.header.window_bytes);
        let mut rest = &section.bytes[self.offset - section.offset..];
        let header = take_number(&mut rest, 3)?;
        let (is_last, kind, size) = (header & 1 != 0, header >> 1 & 3, header >> 3);
        let bytes = rest.split_off(..if kind == 1 { 1 } else { size }).filter(|_| size <= max_text_bytes)?;
        self.offset += 3 + bytes.len();
        self.plan.stored_bytes += 3 + bytes.len();

        let mut body = BlockBody { rest: bytes, end: ZSTD_FRONT_BYTES + self.plan.stored_bytes };
        let mut block = ZstdBlock { max_text_bytes: max_text_bytes as u32, ..ZstdBlock::default() };
        match kind {
            0 | 1 => body.take_plain_literals(&mut block, kind as u32, size)?,
            2 => {
                self.take_literals(&mut body, &mut block)?;
                self.take_sequences(body, &mut block)?;
            }
            _ => return None,
        }
        block.sequences.start = self.plan.sequences as u32;
        self.plan.sequences += block.sequences.length as usize + 1;
        self.plan.blocks.push(block);
        if is_last {
            let length = if self.header.has_checksum { 4 } else { 0 };
            let checksum = Some(take_number(&mut rest, length)? as u32).filter(|_| self.header.has_checksum);
            self.plan.end = Some(FrameEnd { checksum, offset: self.offset + length });
        }
        Some(())
    }

    fn take_literals(&mut self, body: &mut BlockBody, block: &mut ZstdBlock) -> Option<()> {
        let (kind, format) = (u32::from(body.rest.first()? & 3), body.rest[0] >> 2 & 3);
        if kind < LITERALS_CODED {
            let (length, shift) = [(1, 3), (2, 4), (1, 3), (3, 4)][usize::from(format)];
            let count = take_number(&mut body.rest, length)? >> shift;
            return body.take_plain_literals(block, kind, count);
        }
        let (length, bits) = [(3, 10), (3, 10), (4, 14), (5, 18)][usize::from(format)];
        let sizes = take_number(&mut body.rest, length)? >> 4;
        let (count, stream_count) = (sizes % (1 << bits), if format == 0 { 1 } else { 4 });
        let mut coded = body.take(sizes >> bits)?;
        if count > block.max_text_bytes as usize || count < if stream_count == 1 { 1 } else { 6 } {
            return None;
        }
        if kind == LITERALS_CODED {
            self.huffman = Some(LatestTable::new(huffman_table(&mut coded.rest)?));
        }
        block.huffman = self.huffman.as_mut()?.place_in(&mut self.plan.huffman_entries);
        let mut lengths = coded.rest.split_off(..2 * (stream_count - 1))?;
        for stream in &mut block.literal_streams[..stream_count] {
            let length = take_number(&mut lengths, 2).unwrap_or(coded.rest.len());
            *stream = coded.take(length)?.into_stream()?;
        }
        (block.literal_kind, block.stream_count) = (LITERALS_CODED, stream_count as u32);
        block.literals = Span { start: self.plan.literals as u32, length: count as u32 };
        self.plan.literals += count;
        Some(())
    }

    fn take_sequences(&mut self, mut body: BlockBody, block: &mut ZstdBlock) -> Option<()> {
        let count = match take_number(&mut body.rest, 1)? {
            255 => take_number(&mut body.rest, 2)? + 0x7f00,
            first @ 128.. => ((first - 128) << 8) + take_number(&mut body.rest, 1)?,
            first => first,
        };
        if count == 0 {
            return body.rest.is_empty().then_some(());
        }
        // A match has at least three bytes.
        let modes = take_number(&mut body.rest, 1).filter(|modes| modes % 4 == 0 && count <= MAX_BLOCK_BYTES / 3)?;
        for (kind, (latest, alphabet)) in self.tables.iter_mut().zip(&SEQUENCE_ALPHABETS).enumerate() {
            match modes >> (6 - 2 * kind) & 3 {
                0 => *latest = Some(LatestTable::new(alphabet.predefined())),
                1 => *latest = Some(LatestTable::new(alphabet.only(*body.rest.split_off_first()?)?)),
                2 => *latest = Some(LatestTable::new(alphabet.described(&mut body.rest)?)),
                _ => {}
            }
            block.tables[kind] = latest.as_mut()?.place_in(&mut self.plan.states);
        }
        (block.sequences.length, block.sequence_stream) = (count as u32, body.into_stream()?);
        Some(())
    }
}

/// What is left of a block or of a part of it, and where that ends on the device.
struct BlockBody<'a> {
    rest: &'a [u8],
    end: usize,
}

impl<'a> BlockBody<'a> {
    fn start(&self) -> u32 {
        (self.end - self.rest.len()) as u32
    }

    fn take(&mut self, length: usize) -> Option<BlockBody<'a>> {
        let rest = self.rest.split_off(..length)?;
        Some(BlockBody { rest, end: self.end - self.rest.len() })
    }

    fn take_plain_literals(&mut self, block: &mut ZstdBlock, kind: u32, count: usize) -> Option<()> {
        let stored = self.take(if kind == LITERALS_RAW { count } else { 1 })?;
        (block.literal_kind, block.literals) = (kind, Span { start: stored.start(), length: count as u32 });
        Some(())
    }

    /// A stream of bits ends with a marker.
    fn into_stream(self) -> Option<Span> {
        (*self.rest.last()? != 0).then(|| Span { start: self.start(), length: self.rest.len() as u32 })
    }
}
