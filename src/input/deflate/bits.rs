//! Reads bits, the lowest of each byte first.

/// Past the end of its bytes it reads zeros, so a caller must ask `is_past_end` before it trusts what it has read.
#[derive(Clone, Copy)]
pub struct BitReader<'a> {
    bytes: &'a [u8],
    /// The first byte that is not wholly among the `count` bits of `buffer`.
    next: usize,
    buffer: u64,
    count: u32,
}

/// Eight bytes from an offset, with zeros for those past the end.
#[inline(always)]
pub fn word_at(bytes: &[u8], at: usize) -> u64 {
    #[cold]
    fn padded(bytes: &[u8], at: usize) -> u64 {
        bytes.iter().skip(at).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
    match bytes.get(at..at + 8) {
        Some(eight) => u64::from_le_bytes(eight.try_into().expect("it has eight bytes")),
        None => padded(bytes, at),
    }
}

impl<'a> BitReader<'a> {
    pub fn at(bytes: &'a [u8], position: usize) -> Self {
        let mut bits = BitReader { bytes, next: position / 8, buffer: 0, count: 0 };
        bits.refill();
        bits.skip(position as u32 % 8);
        bits
    }

    pub fn position(&self) -> usize {
        8 * self.next - self.count as usize
    }

    pub fn is_past_end(&self) -> bool {
        self.position() > 8 * self.bytes.len()
    }

    /// Buffers at least 56 bits.
    #[inline(always)]
    pub fn refill(&mut self) {
        self.buffer |= word_at(self.bytes, self.next) << self.count;
        self.next += (63 - self.count as usize) / 8;
        self.count |= 56;
    }

    #[inline(always)]
    pub fn peek(&self) -> u64 {
        self.buffer
    }

    /// At least `count` bits must be buffered.
    #[inline(always)]
    pub fn skip(&mut self, count: u32) {
        self.buffer >>= count;
        self.count -= count;
    }

    pub fn take(&mut self, count: u32) -> usize {
        self.refill();
        let value = self.buffer & ((1 << count) - 1);
        self.skip(count);
        value as usize
    }
}
