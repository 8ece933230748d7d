//! All that the values of a column say about its type. Chunks and files merge summaries, not types.

use crate::abi::*;
use anyhow::Result;
use serde::{Deserialize, Serialize};

/// A value that does not fit a family of types.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FirstMismatch {
    /// Its input, as messages name it.
    pub file: String,
    pub line: u64,
    /// As much of it as a message shows.
    pub value: String,
    /// Its record is the first below a header, and has no number or date, like a row of units or names.
    pub may_be_heading: bool,
    /// Its record is its input's last, and looks like a footer.
    pub may_be_footer: bool,
}

/// A `Tally` with no limit on its size.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub traits: u32,
    pub pattern_mismatches: u32,
    pub whole_digits: [u32; STYLES],
    pub fraction_digits: [u32; STYLES],
    pub values: u64,
    pub fits: [u64; FAMILIES],
    pub cut: u64,
    pub first_mismatch: [Option<FirstMismatch>; FAMILIES],
}

impl Summary {
    /// Adds the tally of the next chunk. `mismatch` describes the value at one of the tally's places.
    pub fn add(&mut self, tally: &Tally, mut mismatch: impl FnMut(u64) -> Result<FirstMismatch>) -> Result<()> {
        let mut later = Summary {
            traits: tally.traits,
            pattern_mismatches: tally.pattern_mismatches,
            whole_digits: tally.whole_digits,
            fraction_digits: tally.fraction_digits,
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
        self.traits |= later.traits;
        self.pattern_mismatches |= later.pattern_mismatches;
        self.values += later.values;
        self.cut += later.cut;
        for style in 0..STYLES {
            self.whole_digits[style] = self.whole_digits[style].max(later.whole_digits[style]);
            self.fraction_digits[style] = self.fraction_digits[style].max(later.fraction_digits[style]);
        }
        for family in 0..FAMILIES {
            self.fits[family] += later.fits[family];
            if self.first_mismatch[family].is_none() {
                self.first_mismatch[family].clone_from(&later.first_mismatch[family]);
            }
        }
    }

    pub fn is_all_numbers(&self) -> bool {
        self.values > 0 && self.fits[FAMILY_NUMBER] == self.values
    }

    pub fn number_traits(&self, style: usize) -> u32 {
        number_traits(self.traits, style)
    }
}

/// The `NUMBER_` traits under one style, but for `NUMBER_NULL`.
pub fn number_traits(traits: u32, style: usize) -> u32 {
    traits >> (style as u32 * NUMBER_TRAITS) & (NUMBER_NULL - 1)
}
