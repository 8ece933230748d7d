//! What a column's samples show of its numbers, and no tally does.

use crate::abi::STYLES;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Clues {
    /// For each style, whether an input in that style has a value, such as `1.250`, that the other style would change.
    pub needs_style: [bool; STYLES],
    /// Some values are IP addresses, and some are not.
    pub has_addresses: bool,
    pub has_other_values: bool,
}

impl Clues {
    pub fn merge(&mut self, later: Clues) {
        for (own, more) in self.needs_style.iter_mut().zip(later.needs_style) {
            *own |= more;
        }
        self.has_addresses |= later.has_addresses;
        self.has_other_values |= later.has_other_values;
    }

    pub fn are_addresses(self) -> bool {
        self.has_addresses && !self.has_other_values
    }

    /// The style that the inputs need, if they need just one.
    pub fn only_style(self) -> Option<usize> {
        self.needs_style.iter().position(|&needs| needs).filter(|&style| !self.forbids(style))
    }

    /// Whether a style would change some input's value.
    pub fn forbids(self, style: usize) -> bool {
        (0..STYLES).any(|other| other != style && self.needs_style[other])
    }
}
