//! Digits, read eight or sixteen bytes at once.

use wide::{i16x8, i32x4, i32x8, u8x16, u16x8};

const LANES: usize = 16;

/// For each count up to 16, that many bytes of ones: read it from `16 - count`.
static ONES: [[u8; LANES]; 2] = [[0xff; LANES], [0; LANES]];

/// For each power of five, what multiplies it to 1, modulo 2^64.
static INVERSE_FIVES: [u64; LANES] = {
    const INVERSE_OF_FIVE: u64 = 0xcccc_cccc_cccc_cccd;
    let mut inverses = [1u64; LANES];
    let mut power = 1;
    while power < LANES {
        inverses[power] = inverses[power - 1].wrapping_mul(INVERSE_OF_FIVE);
        power += 1;
    }
    inverses
};

/// A number's text after its sign, and whatever follows.
#[derive(Clone, Copy)]
pub struct Digits<'a>(pub &'a [u8; LANES + 1]);

#[inline(always)]
fn lanes_at(bytes: &[u8], at: usize) -> u8x16 {
    u8x16::new(*bytes[at..].first_chunk().expect("there are enough"))
}

/// `count` is below 16.
#[inline(always)]
fn first_lanes(count: usize) -> u8x16 {
    lanes_at(ONES.as_flattened(), LANES - count % LANES)
}

impl Digits<'_> {
    /// Where a byte first stands among the first `length`, or `length`, which is below 16.
    #[inline(always)]
    pub fn find(self, byte: u8, length: usize) -> usize {
        (lanes_at(self.0, 0).simd_eq(u8x16::splat(byte)).to_bitmask() | 1 << length).trailing_zeros() as usize
    }

    /// The value of the first `count` digits, from 1 to 15, and whether they are all digits.
    #[inline(always)]
    pub fn whole(self, count: usize) -> (u64, bool) {
        value(lanes_at(self.0, 0), count)
    }

    /// The same, skipping the byte at `mark`.
    #[inline(always)]
    pub fn around(self, mark: usize, count: usize) -> (u64, bool) {
        value(first_lanes(mark).bitselect(lanes_at(self.0, 0), lanes_at(self.0, 1)), count)
    }
}

#[inline(always)]
fn value(text: u8x16, count: usize) -> (u64, bool) {
    let digits = (text ^ u8x16::splat(b'0')) & first_lanes(count);
    let are_digits = digits.saturating_sub(u8x16::splat(9)).simd_eq(u8x16::ZERO).all();

    // Neighbours are joined into numbers of two digits, of four, and of eight.
    let pairs: u16x8 = (bytemuck::cast::<_, u16x8>(digits) * u16x8::splat(10 << 8 | 1)) >> 8;
    let fours = bytemuck::cast::<_, i16x8>(pairs).dot(i16x8::new([100, 1, 100, 1, 100, 1, 100, 1]));
    let fours = i16x8::from_i32x8_saturate(bytemuck::cast::<[i32x4; 2], i32x8>([fours; 2]));
    let [high, low, ..] = fours.dot(i16x8::new([10_000, 1, 10_000, 1, 0, 0, 0, 0])).to_array();
    let padded = u64::from(high as u32) * 100_000_000 + u64::from(low as u32);

    // The lanes past the last digit have each multiplied it by ten, so this division is exact.
    let zeros = (LANES - count) % LANES;
    ((padded >> zeros).wrapping_mul(INVERSE_FIVES[zeros]), are_digits)
}

pub const fn repeated(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// The top bit of each byte that is not a digit.
#[inline(always)]
pub fn non_digits(word: u64) -> u64 {
    let values = word ^ repeated(b'0');
    (((values & repeated(0x7f)) + repeated(0x76)) | values) & repeated(0x80)
}

/// The pairs of digits in eight bytes that match a template, in which `0` is any digit. The pair that
/// starts at each byte is left in that byte.
#[inline(always)]
pub fn digit_pairs(text: &[u8], template: &[u8; 8]) -> Option<[u8; 8]> {
    let digits = u64::from_le_bytes(*text.first_chunk()?) ^ u64::from_le_bytes(*template);
    let headroom = u64::from_le_bytes(template.map(|byte| if byte == b'0' { 0x76 } else { 0x7f }));
    ((digits.wrapping_add(headroom) | digits) & repeated(0x80) == 0)
        .then(|| (digits * 10 + (digits >> 8)).to_le_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_are_read_with_a_mark_in_any_place() {
        for digits in ["987654321098765", "999999999999999", "100000000000000", "000000000000001"] {
            for count in 1..=digits.len() {
                let expected = (digits[..count].parse().unwrap(), true);
                for mark in 0..=count {
                    let text = format!("{}.{}x{}", &digits[..mark], &digits[mark..count], "7".repeat(LANES));
                    let read = Digits(text.as_bytes().first_chunk().unwrap());
                    assert_eq!((read.find(b'.', 15), read.around(mark, count)), (mark, expected), "{text}");
                    assert!(count == 15 || !read.around(mark, count + 1).1, "{text}");
                }
            }
        }
    }
}
