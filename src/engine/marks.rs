//! The records that earlier passes have found to repeat a key. A record is known by its line in the pass.

use crate::abi::*;
use std::ops::Range;

#[derive(Default)]
pub struct LineSet {
    words: Vec<u64>,
}

impl LineSet {
    pub fn insert(&mut self, line: u64) {
        let word = (line / 64) as usize;
        if word >= self.words.len() {
            self.words.resize(word + 1, 0);
        }
        self.words[word] |= 1 << (line % 64);
    }

    pub fn extend(&mut self, other: &LineSet) {
        self.words.resize(self.words.len().max(other.words.len()), 0);
        self.words.iter_mut().zip(&other.words).for_each(|(own, other)| *own |= other);
    }

    pub fn contains(&self, line: u64) -> bool {
        self.word(line / 64) >> (line % 64) & 1 == 1
    }

    pub fn count(&self) -> u64 {
        self.words.iter().map(|word| u64::from(word.count_ones())).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    fn word(&self, number: u64) -> u64 {
        self.words.get(number as usize).copied().unwrap_or(0)
    }
}

#[derive(Default)]
pub struct Marks {
    /// Records that violate a unique key.
    pub invalid: LineSet,
    /// Duplicate records that are to be dropped.
    pub dropped: LineSet,
}

impl Marks {
    /// The set that a program refers to by a `LINES_` constant.
    pub fn set(&self, number: u32) -> &LineSet {
        if number == LINES_REPEATED { &self.invalid } else { &self.dropped }
    }

    /// Each set's bits, 64 at a time, from the word that holds the first of some lines.
    pub fn words(&self, lines: Range<u64>) -> Vec<[u64; LINE_SETS]> {
        (lines.start / 64..=lines.end / 64)
            .map(|word| std::array::from_fn(|set| self.set(set as u32).word(word)))
            .collect()
    }
}
