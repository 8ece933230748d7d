//! Codes such as sections 2.1 and 2.10, which a float would make one number.

use super::{POINT, Summary};
use crate::abi::*;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// The two parts of those of a column's values that may be such codes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Versions {
    codes: BTreeSet<(u32, u16)>,
    /// Some fraction is like that of `1.05`.
    has_padding: bool,
}

impl Summary {
    /// Whether the column is numbers, some of which end in a zero one place after others end.
    pub fn may_be_versions(&self) -> bool {
        let numbers = self.traits.numbers[POINT];
        let [places, zero_ended] = [NUMBER_PLACES, NUMBER_LAST_ZERO].map(|first| (numbers / first) & VERSION_PLACES);
        self.has_short_fractions() && places << 1 & zero_ended != 0
    }

    /// Whether the column is numbers, some of which could be half of such a pair.
    pub fn has_short_fractions(&self) -> bool {
        let is_numbers = self.is_all(FAMILY_NUMBER) && !self.traits.has(POINT, NUMBER_CODE | NUMBER_MISMATCH);
        is_numbers && self.traits.has(POINT, VERSION_PLACES * NUMBER_PLACES)
    }
}

impl Versions {
    pub fn add(&mut self, value: &str) {
        let Some((whole, fraction)) = value.trim_matches([' ', '\t']).split_once('.') else { return };
        if fraction.starts_with('0') {
            self.has_padding |= fraction.len() > 1;
        } else if let (Ok(major), Ok(minor @ ..1000)) = (whole.parse(), fraction.parse())
            && (!self.has_padding || minor == 1 || minor == 10)
        {
            self.codes.insert((major, minor));
        }
    }

    pub fn merge(&mut self, other: &Versions) {
        self.codes.extend(&other.codes);
        self.has_padding |= other.has_padding;
    }

    /// The shorter of two values that are one number but seem to be two codes.
    ///
    /// A code counts on after its point, so the first such pair is always .1 and .10. Any other, such as the prices
    /// 1.5 and 1.50, needs more: a neighbour in the count (1.4 or 1.49), and no padded fraction (1.05) in the column.
    pub fn collision(&self) -> Option<String> {
        let collides = |&&(major, minor): &&(u32, u16)| {
            let has = |minor: u16| self.codes.contains(&(major, minor));
            let neighbours = [minor - 1, minor + 1, 10 * minor - 1, 10 * minor + 1];
            has(10 * minor) && (minor == 1 || (!self.has_padding && neighbours.into_iter().any(has)))
        };
        self.codes.iter().find(collides).map(|(major, minor)| format!("{major}.{minor}"))
    }
}
