//! What a column's samples show of its numbers, and no tally does.

use crate::abi::STYLES;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Clues {
    /// For each style, whether an input in that style has a value, such as `1.250`, that the other style would change.
    pub needs_style: [bool; STYLES],
    /// For each style, whether some input may be in it. Only then do the inputs differ.
    pub meets_style: [bool; STYLES],
    /// Some values are IP addresses, and some are not.
    pub has_addresses: bool,
    pub has_other_values: bool,
}

impl Clues {
    pub fn merge(&mut self, later: Clues) {
        for style in 0..STYLES {
            self.needs_style[style] |= later.needs_style[style];
            self.meets_style[style] |= later.meets_style[style];
        }
        self.has_addresses |= later.has_addresses;
        self.has_other_values |= later.has_other_values;
    }

    pub fn are_addresses(self) -> bool {
        self.has_addresses && !self.has_other_values
    }

    /// Whether a style would change some input's value.
    pub fn forbids(self, style: usize) -> bool {
        self.meets_style[style] && (0..STYLES).any(|other| other != style && self.needs_style[other])
    }
}
