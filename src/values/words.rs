//! Digits, eight bytes at a time.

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
