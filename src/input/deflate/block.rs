//! Decodes one block into symbols.

use super::Damage;
use super::bits::BitReader;
use super::codes::BlockCodes;
use super::symbols::Symbols;
use std::sync::Arc;

/// The number of symbols that a match copies at a time. A copy may overrun the match by as many.
const STEP: usize = 16;
/// The most that one turn of the decoding loop writes: two literals and a match.
pub const OVERRUN: usize = 2 + 258 + STEP;

/// A block whose header has been read.
pub struct Block {
    pub is_final: bool,
    content: BlockContent,
}

enum BlockContent {
    /// The bytes that are left.
    Stored(usize),
    Coded(Arc<BlockCodes>),
}

/// Zeros stand in for the bits of a stream that is cut, so whatever goes wrong past the end is due to that.
fn damage_at(bits: &BitReader) -> Damage {
    if bits.is_past_end() { Damage::Cut } else { Damage::Corrupt }
}

impl Block {
    /// Reads the header at a bit, and moves past it.
    pub fn open(bytes: &[u8], position: &mut usize) -> Result<Block, Damage> {
        let mut bits = BitReader::at(bytes, *position);
        let is_final = bits.take(1) == 1;
        let content = match bits.take(2) {
            0 => {
                bits = BitReader::at(bytes, bits.position().next_multiple_of(8));
                let length = bits.take(16);
                (bits.take(16) == length ^ 0xffff).then_some(BlockContent::Stored(length))
            }
            1 => Some(BlockContent::Coded(BlockCodes::fixed())),
            2 => BlockCodes::read(&mut bits).map(|codes| BlockContent::Coded(Arc::new(codes))),
            _ => None,
        };
        *position = bits.position();
        match content {
            Some(content) if !bits.is_past_end() => Ok(Block { is_final, content }),
            _ => Err(damage_at(&bits)),
        }
    }

    /// Adds about `room` symbols at most, and returns whether the block has ended. After a failure it has added none.
    pub fn decode(
        &mut self,
        bytes: &[u8],
        position: &mut usize,
        out: &mut Symbols,
        room: usize,
    ) -> Result<bool, Damage> {
        match &mut self.content {
            BlockContent::Stored(left) => {
                let length = room.min(*left);
                out.extend(bytes[*position / 8..].get(..length).ok_or(Damage::Cut)?);
                *position += 8 * length;
                *left -= length;
                Ok(*left == 0)
            }
            BlockContent::Coded(codes) => {
                let mut bits = BitReader::at(bytes, *position);
                let start = out.end();
                let (end, earliest, has_ended) = decode_tokens(codes, &mut bits, out.with_room(room + OVERRUN), start)?;
                out.commit(end, earliest)?;
                *position = bits.position();
                Ok(has_ended)
            }
        }
    }
}

/// Decodes into `out` from `at`, which is past a whole window. Returns where it stopped, the earliest position that it
/// copied from, and whether the block has ended.
#[inline(never)]
fn decode_tokens(
    codes: &BlockCodes,
    source: &mut BitReader,
    out: &mut [u16],
    mut at: usize,
) -> Result<(usize, usize, bool), Damage> {
    let mut bits = *source;
    let mut earliest = at;
    let mut has_ended = false;
    let full = out.len() - OVERRUN;
    while at < full {
        bits.refill();
        let mut entry = codes.literals.look_up(bits.peek());
        if entry.is_literal() {
            out[at] = entry.literal();
            at += 1;
            bits.skip(entry.bits());
            entry = codes.literals.look_up(bits.peek());
            if entry.is_literal() {
                out[at] = entry.literal();
                at += 1;
                bits.skip(entry.bits());
                entry = codes.literals.look_up(bits.peek());
                if entry.is_literal() {
                    out[at] = entry.literal();
                    at += 1;
                    bits.skip(entry.bits());
                    continue;
                }
            }
            bits.refill();
        }
        let length = entry.value(bits.peek());
        bits.skip(entry.bits());
        if !entry.is_match() {
            if !entry.is_end() {
                return Err(damage_at(&bits));
            }
            has_ended = true;
            break;
        }
        let entry = codes.distances.look_up(bits.peek());
        let from = at - entry.value(bits.peek());
        bits.skip(entry.bits());
        if !entry.is_match() {
            return Err(damage_at(&bits));
        }
        earliest = earliest.min(from);
        copy_match(out, from, at, length);
        at += length;
    }
    *source = bits;
    if bits.is_past_end() { Err(Damage::Cut) } else { Ok((at, earliest, has_ended)) }
}

#[inline(always)]
fn copy_match(out: &mut [u16], from: usize, to: usize, length: usize) {
    if length <= STEP.min(to - from) {
        out.copy_within(from..from + STEP, to);
    } else if to - from >= STEP {
        for done in (0..length).step_by(STEP) {
            out.copy_within(from + done..from + done + STEP, to + done);
        }
    } else {
        // The match repeats its own start, so each copy doubles what there is to copy from.
        let mut at = to;
        while at < to + length {
            let count = (at - from).min(to + length - at);
            out.copy_within(from..from + count, at);
            at += count;
        }
    }
}
