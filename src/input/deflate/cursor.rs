//! A position in a stream, which moves through its blocks and members.

use super::Damage;
use super::block::{Block, OVERRUN};
use super::framing::{Deflated, MemberEnd};
use super::symbols::Symbols;

/// The number of output symbols zeroed at a time, small enough to be still in the cache when they are written.
const STEP_SYMBOLS: usize = 16 << 10;

pub struct Cursor {
    /// The position in bits.
    position: usize,
    state: CursorState,
}

enum CursorState {
    BeforeBlock,
    Inside(Block),
    Ended,
}

impl Cursor {
    pub fn at_start(stream: &Deflated) -> Result<Cursor, Damage> {
        Ok(Cursor::at_block(stream.member_at(0)?.start))
    }

    pub fn at_block(position: usize) -> Cursor {
        Cursor { position, state: CursorState::BeforeBlock }
    }

    pub fn position(&self) -> usize {
        self.position
    }

    pub fn is_before_block(&self) -> bool {
        matches!(self.state, CursorState::BeforeBlock)
    }

    /// At the end of the stream, or at damage.
    pub fn has_ended(&self) -> bool {
        matches!(self.state, CursorState::Ended)
    }

    /// Moves past a member whose last block ends at a bit.
    pub fn leave_member(&mut self, stream: &Deflated, position: usize) -> MemberEnd {
        let end = stream.member_end(position);
        *self = match end.next {
            Ok(Some(member)) => Cursor::at_block(member.start),
            _ => Cursor { position: 8 * stream.bytes.len(), state: CursorState::Ended },
        };
        end
    }

    /// Decodes about `room` symbols, or up to the first later block of which `stops` is true. That is given the block's
    /// position, and the length of the text before it.
    pub fn decode(&mut self, stream: &Deflated, room: usize, stops: impl Fn(usize, usize) -> bool) -> Symbols {
        let mut out = Symbols::with_capacity(room + OVERRUN);
        while out.weight() < room && !self.has_ended() {
            let step = STEP_SYMBOLS.min(room - out.weight());
            out.damage = self.step(stream, &mut out, step).err();
            if self.is_before_block() && stops(self.position, out.len()) {
                break;
            }
        }
        out
    }

    fn step(&mut self, stream: &Deflated, out: &mut Symbols, room: usize) -> Result<(), Damage> {
        let mut block = match std::mem::replace(&mut self.state, CursorState::Ended) {
            CursorState::Inside(block) => block,
            _ => Block::open(&stream.bytes, &mut self.position)?,
        };
        if !block.decode(&stream.bytes, &mut self.position, out, room)? {
            self.state = CursorState::Inside(block);
        } else if block.is_final {
            out.end_member(self.leave_member(stream, self.position));
        } else {
            self.state = CursorState::BeforeBlock;
        }
        Ok(())
    }
}
