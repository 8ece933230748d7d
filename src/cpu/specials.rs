//! Finds delimiters, quotes and line ends, 64 bytes at a time.

const BLOCK: usize = 64;

/// The places of four chosen bytes in a text, in order.
pub struct Specials<'a> {
    text: &'a [u8],
    bytes: [u8; 4],
    /// Where the current block starts, and its places that are not yet given out.
    base: usize,
    mask: u64,
}

impl<'a> Specials<'a> {
    pub fn new(text: &'a [u8], bytes: [u8; 4], from: usize) -> Self {
        let mut specials = Specials { text, bytes, base: 0, mask: 0 };
        specials.seek(from);
        specials
    }

    #[inline(always)]
    pub fn seek(&mut self, at: usize) {
        self.base = at;
        let rest = &self.text[at.min(self.text.len())..];
        self.mask = rest.first_chunk().map_or_else(|| plain_mask(rest, self.bytes), |block| mask(block, self.bytes));
    }
}

impl Iterator for Specials<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.mask == 0 {
            if self.base + BLOCK >= self.text.len() {
                return None;
            }
            self.seek(self.base + BLOCK);
        }
        let at = self.base + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        Some(at)
    }
}

#[cfg_attr(target_arch = "x86_64", cold)]
fn plain_mask(block: &[u8], bytes: [u8; 4]) -> u64 {
    block.iter().enumerate().fold(0, |mask, (at, &byte)| mask | u64::from(bytes.contains(&byte)) << at)
}

#[cfg(not(target_arch = "x86_64"))]
fn mask(block: &[u8; BLOCK], bytes: [u8; 4]) -> u64 {
    plain_mask(block, bytes)
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn mask(block: &[u8; BLOCK], bytes: [u8; 4]) -> u64 {
    use std::arch::x86_64::*;
    let quarters: [__m128i; 4] = bytemuck::cast(*block);
    quarters.into_iter().enumerate().fold(0, |mask, (index, quarter)| {
        // SAFETY: every x86-64 processor has SSE2.
        let found = unsafe {
            let [a, b, c, d] = bytes.map(|byte| _mm_cmpeq_epi8(quarter, _mm_set1_epi8(byte as i8)));
            _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(a, b), _mm_or_si128(c, d)))
        };
        mask | (found as u64) << (16 * index)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_vector_mask_is_the_plain_one() {
        for seed in 0..2000u32 {
            let block = std::array::from_fn(|at| ((seed * 64 + at as u32).wrapping_mul(2_654_435_761) >> 13) as u8);
            let bytes = [block[3], 0xff, b'\r', block[63]];
            assert_eq!(mask(&block, bytes), plain_mask(&block, bytes));
        }
    }
}
