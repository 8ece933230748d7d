//! Checks a stream's text against its lengths and checksums.

use super::Damage;
use super::framing::{Deflated, Framing, MemberEnd};
use super::symbols::ResolvedText;
use crc32fast::Hasher;

/// The checksum of the next part of a member's text.
#[derive(Clone, Copy)]
pub struct PartChecksum {
    pub crc: u32,
    pub length: usize,
    /// The member's end, if this is its last part.
    pub end: Option<MemberEnd>,
}

pub struct ChecksumVerifier {
    framing: Framing,
    /// The CRC, length and kind of the current member.
    crc: Hasher,
    length: usize,
    is_bgzf: bool,
}

impl ChecksumVerifier {
    pub fn new(stream: &Deflated) -> ChecksumVerifier {
        let is_bgzf = stream.member_at(0).is_ok_and(|member| member.is_bgzf);
        ChecksumVerifier { framing: stream.framing, crc: Hasher::new(), length: 0, is_bgzf }
    }

    /// Checks each part of some text, and then returns the decoding error that follows it, if any.
    pub fn check(&mut self, resolved: &ResolvedText) -> Result<(), Damage> {
        resolved.sums.iter().try_for_each(|&sum| self.add(sum))?;
        resolved.damage.map_or(Ok(()), Err)
    }

    pub fn add(&mut self, sum: PartChecksum) -> Result<(), Damage> {
        self.crc.combine(&Hasher::new_with_initial_len(sum.crc, sum.length as u64));
        self.length += sum.length;
        match (self.framing, sum.end) {
            (Framing::Gzip, None) => Ok(()),
            (Framing::Gzip, Some(end)) => self.end_member(end),
            (Framing::Zip { crc, length }, end) => {
                let is_last = end.is_some_and(|end| matches!(end.next, Ok(None)));
                let is_as_listed = self.length == length && self.crc.clone().finalize() == crc;
                if self.length > length || (is_last && !is_as_listed) { Err(Damage::NotAsListed) } else { Ok(()) }
            }
        }
    }

    fn end_member(&mut self, end: MemberEnd) -> Result<(), Damage> {
        let crc = std::mem::take(&mut self.crc).finalize();
        let length = std::mem::take(&mut self.length);
        if end.trailer.is_some_and(|trailer| trailer != (crc, length as u32)) {
            return Err(Damage::Checksum);
        }
        match end.next? {
            Some(next) => self.is_bgzf = next.is_bgzf,
            None if self.is_bgzf && length > 0 => return Err(Damage::NoEndBlock),
            None => {}
        }
        Ok(())
    }
}
