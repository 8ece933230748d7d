//! Digits, eight bytes at a time.

/// Multiplying by one of these moves so many low bytes to the top of a word.
const TO_THE_TOP: [u64; 9] = [0, 1 << 56, 1 << 48, 1 << 40, 1 << 32, 1 << 24, 1 << 16, 1 << 8, 1];

pub const fn repeated(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// The top bit of each byte that is not a digit.
#[inline(always)]
pub fn non_digits(word: u64) -> u64 {
    let values = word ^ repeated(b'0');
    (((values & repeated(0x7f)) + repeated(0x76)) | values) & repeated(0x80)
}

#[inline(always)]
fn word_at(window: &[u8; 32], at: usize) -> u64 {
    u64::from_le_bytes(*window[at % 16..].first_chunk().expect("the window is longer"))
}

/// The number that up to eight bytes from `at` spell, and whether they are all digits.
#[inline(always)]
fn short_digits(window: &[u8; 32], at: usize, count: usize) -> (u64, bool) {
    let digits = (word_at(window, at) ^ repeated(b'0')).wrapping_mul(TO_THE_TOP[count]);
    let pairs = digits.wrapping_mul(10).wrapping_add(digits >> 8);
    let even = pairs & 0xff_0000_00ff;
    let odd = pairs >> 16 & 0xff_0000_00ff;
    let value = even.wrapping_mul(1_000_000 << 32 | 100).wrapping_add(odd.wrapping_mul(10_000 << 32 | 1)) >> 32;
    (value, (digits.wrapping_add(repeated(0x76)) | digits) & repeated(0x80) == 0)
}

/// The same for up to sixteen.
#[inline(always)]
pub fn digits(window: &[u8; 32], at: usize, count: usize) -> (u64, bool) {
    if count <= 8 {
        return short_digits(window, at, count);
    }
    let (high, is_high_digits) = short_digits(window, at, count - 8);
    let (low, is_low_digits) = short_digits(window, at + count - 8, 8);
    (high * 100_000_000 + low, is_high_digits & is_low_digits)
}

/// Where a byte first stands among the first sixteen, or 16.
#[inline(always)]
pub fn first_of(window: &[u8; 32], byte: u8) -> usize {
    let [low, high] = [0, 8].map(|at| {
        let other = word_at(window, at) ^ repeated(byte);
        other.wrapping_sub(repeated(1)) & !other & repeated(0x80)
    });
    (u128::from(high) << 64 | u128::from(low)).trailing_zeros() as usize / 8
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
