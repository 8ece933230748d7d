//! What an engine's threads share while they profile. `cuda/shape/profile.cu` mirrors the hashes.

use super::distinct::DistinctCounter;
use crate::abi::*;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

/// The approximate total size of all columns' samples, and the bounds on each one's size.
const SAMPLED_VALUES: usize = 4 << 20;
const LEAST_SAMPLE: usize = 1 << 15;
const GREATEST_SAMPLE: usize = 1 << 18;

/// The finaliser of SplitMix64.
fn mixed(mut word: u64) -> u64 {
    word = (word ^ word >> 30).wrapping_mul(MIX_FIRST);
    word = (word ^ word >> 27).wrapping_mul(MIX_SECOND);
    word ^ word >> 31
}

pub fn hash_cell(key: i128) -> u64 {
    mixed(key as u64 ^ mixed(((key >> 64) as u64).wrapping_add(MIX_STEP)))
}

#[doc(hidden)]
pub fn hash_bytes(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let last = (!rest.is_empty()).then(|| rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)));
    let words = words.iter().map(|&word| u64::from_le_bytes(word)).chain(last);
    words.fold(hash_cell(bytes.len() as i128), |hash, word| mixed(hash ^ word))
}

/// The level of a row of the table. A column's sample is its values in the rows from some level up.
pub fn level_of(row: u64) -> u32 {
    mixed((row + 1).wrapping_mul(MIX_STEP)).leading_zeros()
}

pub struct Sketches {
    pub columns: Vec<Sketch>,
}

/// One column's distinct values, and the size of its sample.
pub struct Sketch {
    distinct: Mutex<DistinctCounter>,
    values: AtomicU64,
    sample_size: u64,
}

impl Sketches {
    /// For some of a table's columns.
    pub fn new(columns: usize, table_columns: usize) -> Self {
        let sample_size = (SAMPLED_VALUES / table_columns).clamp(LEAST_SAMPLE, GREATEST_SAMPLE) as u64;
        let sketch = |_| Sketch { distinct: Mutex::default(), values: 0.into(), sample_size };
        Sketches { columns: (0..columns).map(sketch).collect() }
    }
}

impl Sketch {
    /// The least level at which a column with `values` values has a sample within the size limit.
    pub fn level(&self, values: u64) -> u32 {
        values.div_ceil(self.sample_size).next_power_of_two().ilog2()
    }

    /// Counts a row group's values, and returns a level that is no higher than the final one.
    pub fn admit(&self, pages: &[PageSummary]) -> u32 {
        let values = pages.iter().map(|page| u64::from(page.values)).sum();
        self.level(self.values.fetch_add(values, Relaxed) + values)
    }

    pub fn distinct(&self) -> MutexGuard<'_, DistinctCounter> {
        self.distinct.lock().expect("no holder panics")
    }

    /// The distinct values, and whether that is exact. It empties the sketch.
    pub fn take_distinct(&self) -> (u64, bool) {
        std::mem::take(&mut *self.distinct()).count(self.values.load(Relaxed))
    }
}
