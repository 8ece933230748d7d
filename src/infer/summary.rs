//! All that the values of a column say about its type. Chunks and files merge summaries, not types.

use crate::abi::*;
use anyhow::Result;
use serde::{Deserialize, Serialize};

/// The indexes of the two styles of numbers, by their decimal marks.
pub const POINT: usize = 0;
pub const COMMA: usize = 1;

/// A value that does not fit a family of types.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FirstMismatch {
    /// Its input, as messages name it.
    pub file: String,
    pub line: u64,
    /// As much of it as a message shows.
    pub value: String,
    /// If its record is among the first below a header that have no number or date, like units or names, their number.
    pub heading_rows: u64,
    /// Its record is its input's last, and looks like a footer.
    pub may_be_footer: bool,
}

/// How some values are written. It does not depend on how many there are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traits {
    /// The `TRAIT_` traits, and by style the `NUMBER_` ones.
    pub flags: u32,
    pub numbers: [u32; STYLES],
    pub pattern_mismatches: u32,
    pub whole_digits: [u32; STYLES],
    pub fraction_digits: [u32; STYLES],
}

impl From<&Tally> for Traits {
    fn from(tally: &Tally) -> Traits {
        let &Tally { traits: flags, numbers, pattern_mismatches, whole_digits, fraction_digits, .. } = tally;
        Traits { flags, numbers, pattern_mismatches, whole_digits, fraction_digits }
    }
}

impl Traits {
    pub fn merge(&mut self, other: &Traits) {
        self.flags |= other.flags;
        self.pattern_mismatches |= other.pattern_mismatches;
        for style in 0..STYLES {
            self.numbers[style] |= other.numbers[style];
            self.whole_digits[style] = self.whole_digits[style].max(other.whole_digits[style]);
            self.fraction_digits[style] = self.fraction_digits[style].max(other.fraction_digits[style]);
        }
    }

    /// Whether a number has any of some traits, as a style reads it.
    pub fn has(&self, style: usize, traits: u32) -> bool {
        self.numbers[style] & traits != 0
    }

    /// Whether some value may be like `1.250`: a fraction in one style, and thousands in the other.
    pub fn has_two_way_value(&self) -> bool {
        (0..STYLES).any(|style| self.has(style, NUMBER_FRACTION) && self.has(1 - style, NUMBER_GROUPED))
    }
}

/// A `Tally` with no limit on its size.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub traits: Traits,
    pub values: u64,
    pub fits: [u64; FAMILIES],
    pub cut: u64,
    pub first_mismatch: [Option<FirstMismatch>; FAMILIES],
}

impl Summary {
    /// Adds the tally of the next chunk. `mismatch` describes the value at one of the tally's places.
    pub fn add(&mut self, tally: &Tally, mut mismatch: impl FnMut(u64) -> Result<FirstMismatch>) -> Result<()> {
        let mut later = Summary {
            traits: tally.into(),
            values: tally.values.into(),
            fits: tally.fits.map(u64::from),
            cut: tally.cut.into(),
            first_mismatch: Default::default(),
        };
        for (family, &place) in tally.first_mismatch.iter().enumerate() {
            if place != NO_MISMATCH && self.first_mismatch[family].is_none() {
                later.first_mismatch[family] = Some(mismatch(place)?);
            }
        }
        self.merge(&later);
        Ok(())
    }

    /// Adds the summary of the rows that follow.
    pub fn merge(&mut self, later: &Summary) {
        self.traits.merge(&later.traits);
        self.values += later.values;
        self.cut += later.cut;
        for family in 0..FAMILIES {
            self.fits[family] += later.fits[family];
            if self.first_mismatch[family].is_none() {
                self.first_mismatch[family].clone_from(&later.first_mismatch[family]);
            }
        }
    }

    /// Whether a value has any of some `TRAIT_` traits.
    pub fn has(&self, traits: u32) -> bool {
        self.traits.flags & traits != 0
    }

    /// Whether there are values, and each is of a family of types.
    pub fn is_all(&self, family: usize) -> bool {
        self.values > 0 && self.fits[family] == self.values
    }

    /// The first value that is not of a family of types.
    pub fn first_other_than(&self, family: usize) -> Option<&str> {
        self.first_mismatch[family].as_ref().map(|first| first.value.trim_matches([' ', '\t']))
    }
}
