//! Bytes that can be read a word at a time, so that no branch depends on their length.

/// A value at the start of a longer buffer.
#[derive(Clone, Copy)]
pub struct Padded<'a> {
    buffer: &'a [u8],
    pub length: usize,
}

impl<'a> From<&'a [u8]> for Padded<'a> {
    fn from(buffer: &'a [u8]) -> Self {
        Padded { buffer, length: buffer.len() }
    }
}

/// For each count up to 24, that many bytes of ones: read it from `24 - count`.
static ONES: [[u8; 24]; 2] = [[0xff; 24], [0; 24]];

impl<'a> Padded<'a> {
    #[inline(always)]
    pub fn new(buffer: &'a [u8], length: usize) -> Self {
        Padded { buffer, length }
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.buffer[..self.length]
    }

    /// `N` bytes from its start, if the buffer has them. Those past its end may be anything.
    #[inline(always)]
    pub fn followed<const N: usize>(self) -> Option<&'a [u8; N]> {
        self.buffer.first_chunk()
    }

    /// One of its first three words, low byte first, with zeros for the bytes past its end.
    #[inline(always)]
    pub fn word(self, index: usize) -> u64 {
        #[cold]
        fn bytewise(bytes: &[u8], index: usize) -> u64 {
            u64::from_le_bytes(std::array::from_fn(|at| bytes.get(8 * index + at).copied().unwrap_or(0)))
        }
        let Some(window) = self.followed::<24>() else { return bytewise(self.bytes(), index) };
        let word = |bytes: &[u8]| u64::from_le_bytes(bytes.as_chunks().0[index]);
        word(window) & word(&ONES.as_flattened()[24 - self.length.min(24)..][..24])
    }

    /// Without the spaces and tabs around it.
    #[inline(always)]
    pub fn trimmed(self) -> Self {
        let text = super::trimmed(self.bytes());
        Padded { buffer: &self.buffer[text.as_ptr().addr() - self.buffer.as_ptr().addr()..], length: text.len() }
    }
}
