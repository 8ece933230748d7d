//! All that the values of a column say about its type. Chunks and files merge summaries, not types.

use crate::abi::*;
use crate::fault::Position;
use serde::{Deserialize, Serialize};

/// Where a record starts, in one of several inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub input: usize,
    pub offset: usize,
    pub line: u64,
}

/// A `Tally` with no limit on its size.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub traits: u32,
    pub pattern_misfits: u32,
    pub whole_digits: [u32; STYLES],
    pub fraction_digits: [u32; STYLES],
    pub values: u64,
    pub fits: [u64; FAMILIES],
    pub first_stray: [Option<Place>; FAMILIES],
}

impl Summary {
    /// Adds the tally of the next chunk, which starts at `origin`.
    pub fn add(&mut self, tally: &Tally, input: usize, origin: Position) {
        let place = |stray: u64| Place {
            input: 0,
            offset: origin.offset + (stray >> 32) as usize,
            line: origin.line + (stray & 0xffff_ffff),
        };
        let summary = Summary {
            traits: tally.traits,
            pattern_misfits: tally.pattern_misfits,
            whole_digits: tally.whole_digits,
            fraction_digits: tally.fraction_digits,
            values: tally.values.into(),
            fits: tally.fits.map(u64::from),
            first_stray: tally.first_stray.map(|stray| (stray != NO_STRAY).then(|| place(stray))),
        };
        self.merge(&summary, input);
    }

    /// Adds the summary of what follows, whose inputs have so many before them.
    pub fn merge(&mut self, later: &Summary, inputs_before: usize) {
        self.traits |= later.traits;
        self.pattern_misfits |= later.pattern_misfits;
        self.values += later.values;
        for style in 0..STYLES {
            self.whole_digits[style] = self.whole_digits[style].max(later.whole_digits[style]);
            self.fraction_digits[style] = self.fraction_digits[style].max(later.fraction_digits[style]);
        }
        for (family, stray) in later.first_stray.into_iter().enumerate() {
            self.fits[family] += later.fits[family];
            let stray = stray.map(|place| Place { input: inputs_before + place.input, ..place });
            self.first_stray[family] = self.first_stray[family].or(stray);
        }
    }

    /// The `NUMBER_` traits under one style.
    pub fn number_traits(&self, style: usize) -> u32 {
        self.traits >> (style as u32 * NUMBER_TRAITS) & ((1 << NUMBER_TRAITS) - 1)
    }
}
