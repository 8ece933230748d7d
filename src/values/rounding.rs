//! Whether a number comes back from a float64. `cuda/columns/rounding.cuh` mirrors this file.

use super::Number;
use super::number::MANTISSA_DIGITS;
use crate::abi::*;
use num_bigint::BigUint;
use std::cmp::Ordering;

/// Below this power of ten, floats have fewer digits.
const LEAST_SAFE_MAGNITUDE: i64 = -300;
/// The shortest digits of a float are at most this many, and its exact ones at most that many.
const SHORTEST_DIGITS: u32 = 17;
const EXACT_DIGITS: u32 = 767;
/// A float's significand times five to this power fits 128 bits.
const QUICK_PLACES: i64 = 32;
const HIDDEN_BIT: u64 = 1 << 52;

/// A float in units of a number's last digit.
struct Scaled {
    /// Its whole part is the number's digits, or is one less.
    is_same: bool,
    is_one_less: bool,
    /// How its fraction compares with a half.
    fraction: Ordering,
    has_fraction: bool,
}

impl Number<'_> {
    /// Whether the nearest float64, written with as many digits, is another number. Zeros at the end do not count.
    #[inline(always)]
    pub fn is_rounded(&self) -> bool {
        self.may_be_rounded() && self.is_rounded_to(self.to_f64())
    }

    #[inline(always)]
    pub(super) fn may_be_rounded(&self) -> bool {
        let is_short_integer = self.exponent == 0 && self.mantissa <= 1 << 53;
        let is_tiny = self.significant > 0 && self.magnitude() < LEAST_SAFE_MAGNITUDE;
        (self.significant > SAFE_DIGITS && !is_short_integer) || is_tiny
    }

    /// The same for a number that may be rounded, given that float if there is one.
    #[inline(never)]
    pub(super) fn is_rounded_to(&self, float: Option<f64>) -> bool {
        let Some(bits) = float.map(|float| float.abs().to_bits()).filter(|&bits| bits != 0) else { return true };
        let from_last = self.digits.iter().rev().filter(|byte| byte.is_ascii_digit());
        let zeros = from_last.take_while(|&&digit| digit == b'0').count() as u32;
        let (digits, exponent) = (self.significant - zeros, self.exponent + i64::from(zeros));
        if digits <= SAFE_DIGITS && self.magnitude() >= LEAST_SAFE_MAGNITUDE {
            return false;
        }
        if digits > EXACT_DIGITS {
            return true;
        }

        let significand = if bits < HIDDEN_BIT { bits } else { (bits % HIDDEN_BIT) | HIDDEN_BIT };
        let unit = (bits / HIDDEN_BIT).max(1) as i64 - 1075;
        let scaled = if self.significant <= MANTISSA_DIGITS && (-QUICK_PLACES..=0).contains(&exponent) {
            scaled_quickly(significand, unit, self.mantissa / 10u64.pow(zeros), -exponent)
        } else {
            let written: Vec<u8> = self.significant_digits().take(digits as usize).collect();
            scaled_exactly(significand, unit, &written, exponent)
        };
        // The float below a power of two is the nearer one, so its shortest digits may have to be rounded up.
        let is_shortest = significand == HIDDEN_BIT && digits <= SHORTEST_DIGITS && scaled.has_fraction;
        let rounds_down = scaled.is_same && scaled.fraction.is_le();
        let rounds_up = scaled.is_one_less && (scaled.fraction.is_ge() || is_shortest);
        !rounds_down && !rounds_up
    }
}

/// The float is `significand` times two to `unit`, and the number is `digits` over ten to `places`.
fn scaled_quickly(significand: u64, unit: i64, digits: u64, places: i64) -> Scaled {
    let shift = unit + places;
    let numerator = (u128::from(significand) * 5u128.pow(places as u32)) << shift.max(0);
    let dropped = (-shift).max(0);
    let (whole, rest) = (numerator >> dropped, numerator & ((1 << dropped) - 1));
    Scaled {
        is_same: whole == digits.into(),
        is_one_less: whole + 1 == digits.into(),
        fraction: (2 * rest).cmp(&(1 << dropped)),
        has_fraction: rest != 0,
    }
}

fn scaled_exactly(significand: u64, unit: i64, digits: &[u8], exponent: i64) -> Scaled {
    let powers = |twos: i64, tens: i64| BigUint::from(10u32).pow(tens.max(0) as u32) << twos.max(0);
    let (numerator, denominator) = (powers(unit, -exponent) * significand, powers(-unit, exponent));
    let (whole, rest) = (&numerator / &denominator, &numerator % &denominator);
    let digits = BigUint::from_radix_be(digits, 10).expect("each is a digit");
    Scaled {
        is_same: whole == digits,
        is_one_less: whole + 1u32 == digits,
        has_fraction: rest != BigUint::ZERO,
        fraction: (rest * 2u32).cmp(&denominator),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn is_rounded(text: &str) -> bool {
        Number::scan(text.as_bytes(), NumberStyle::STANDARD).unwrap().is_rounded()
    }

    #[test]
    fn a_number_is_rounded_if_its_digits_do_not_come_back() {
        for text in ["90071992547409.93", "9007199254740993", "9007199254740993.0", "0.30000000000000001", "4e-324"] {
            assert!(is_rounded(text), "{text}");
        }
        for text in ["90071992547409.94", "0.10000000000000000000", "5e-324", "5.684341886080802e-14", "0e-999"] {
            assert!(!is_rounded(text), "{text}");
        }
    }

    proptest! {
        #[test]
        fn it_agrees_with_printing(float in prop_oneof![prop::num::f64::NORMAL, 1e-12..1e18], places in 15..30usize, last in 1..10u8) {
            prop_assert!(!is_rounded(&format!("{float:e}")), "the shortest digits");
            let printed = format!("{float:.places$e}");
            prop_assert!(!is_rounded(&printed));
            let (digits, exponent) = printed.split_once('e').unwrap();
            let changed = format!("{}{last}e{exponent}", &digits[..digits.len() - 1]);
            let nearest: f64 = changed.parse().unwrap();
            let is_tie = format!("{nearest:.800e}").split('e').next().unwrap().trim_end_matches('0').len() == digits.len() + 1;
            prop_assert!(is_tie || is_rounded(&changed) == (format!("{nearest:.places$e}") != changed), "{}", changed);
        }
    }
}
