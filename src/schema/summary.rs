//! All that the values of a column say about its type. Chunks and files merge summaries, not types.

use crate::abi::*;
use crate::fault::Position;

/// Where a record starts, in one of several inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub input: usize,
    pub offset: usize,
    pub line: u64,
}

/// A `Tally` with no limit on its size.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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
        self.traits |= tally.traits;
        self.pattern_misfits |= tally.pattern_misfits;
        self.values += u64::from(tally.values);
        for style in 0..STYLES {
            self.whole_digits[style] = self.whole_digits[style].max(tally.whole_digits[style]);
            self.fraction_digits[style] = self.fraction_digits[style].max(tally.fraction_digits[style]);
        }
        for (family, stray) in tally.first_stray.into_iter().enumerate() {
            self.fits[family] += u64::from(tally.fits[family]);
            if stray != NO_STRAY {
                self.first_stray[family].get_or_insert(Place {
                    input,
                    offset: origin.offset + (stray >> 32) as usize,
                    line: origin.line + (stray & 0xffff_ffff),
                });
            }
        }
    }

    /// The `NUMBER_` traits under one style.
    pub fn number_traits(&self, style: usize) -> u32 {
        self.traits >> (style as u32 * NUMBER_TRAITS) & ((1 << NUMBER_TRAITS) - 1)
    }
}
