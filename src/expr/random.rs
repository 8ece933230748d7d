//! Threefry-2x32-20, from Salmon and others, "Parallel Random Numbers: As Easy as 1, 2, 3" (2011).
//! `cuda/shape/random.cuh` mirrors it.

const ROTATIONS: [u32; 8] = [13, 15, 26, 6, 17, 29, 16, 24];
const KEY_PARITY: u32 = 0x1bd1_1bda;

/// The first word of the key, the counter and the result is the low half.
pub fn threefry(key: u64, counter: u64) -> u64 {
    let keys = [key as u32, (key >> 32) as u32, KEY_PARITY ^ key as u32 ^ (key >> 32) as u32];
    let mut low = (counter as u32).wrapping_add(keys[0]);
    let mut high = ((counter >> 32) as u32).wrapping_add(keys[1]);
    for injection in 1..=5 {
        for rotation in &ROTATIONS[(injection + 1) % 2 * 4..][..4] {
            low = low.wrapping_add(high);
            high = high.rotate_left(*rotation) ^ low;
        }
        low = low.wrapping_add(keys[injection % 3]);
        high = high.wrapping_add(keys[(injection + 1) % 3]).wrapping_add(injection as u32);
    }
    u64::from(high) << 32 | u64::from(low)
}

/// From 0 up to 1, in steps of 2 to the power of -53.
pub fn uniform(key: u64, counter: u64) -> f64 {
    (threefry(key, counter) >> 11) as f64 / (1u64 << 53) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_the_known_answers_of_random123() {
        assert_eq!(threefry(0, 0), 0x99ba4efe_6b200159);
        assert_eq!(threefry(u64::MAX, u64::MAX), 0xbb002be7_1cb996fc);
        assert_eq!(threefry(0x03707344_13198a2e, 0x85a308d3_243f6a88), 0x483df7a0_c4923a9c);
    }
}
