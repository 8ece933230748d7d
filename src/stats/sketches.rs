//! What an engine's threads share while they profile. `cuda/shape/profile.cu` mirrors the hashes.

use super::Profile;
use crate::abi::*;
use rayon::prelude::*;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering::Relaxed};

/// Samples hold about this many values between them, and each at least the second figure.
const SAMPLED_VALUES: usize = 4 << 20;
const LEAST_SAMPLE: usize = 1 << 15;
const GREATEST_SAMPLE: usize = 1 << 18;
const REGISTERS: usize = 1 << REGISTER_BITS;

/// The finaliser of SplitMix64.
fn mixed(mut word: u64) -> u64 {
    word = (word ^ word >> 30).wrapping_mul(MIX_FIRST);
    word = (word ^ word >> 27).wrapping_mul(MIX_SECOND);
    word ^ word >> 31
}

pub fn hash_cell(key: i128) -> u64 {
    mixed(key as u64 ^ mixed(((key >> 64) as u64).wrapping_add(MIX_STEP)))
}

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
    /// HyperLogLog's: the longest run of zeros, and one more, in the hashes that each has seen.
    registers: Vec<AtomicU8>,
    /// The hashes themselves, while they are few; 0 in an empty slot.
    few: Vec<AtomicU64>,
    few_count: AtomicU32,
    values: AtomicU64,
    sample_size: u64,
}

fn zeros<T: Default>(length: usize) -> Vec<T> {
    std::iter::repeat_with(T::default).take(length).collect()
}

impl Sketches {
    /// For some of a table's columns.
    pub fn new(columns: usize, table_columns: usize) -> Self {
        let sample_size = (SAMPLED_VALUES / table_columns).clamp(LEAST_SAMPLE, GREATEST_SAMPLE) as u64;
        let sketch = |_| Sketch {
            registers: zeros(REGISTERS),
            few: zeros(FEW_SLOTS),
            few_count: 0.into(),
            values: 0.into(),
            sample_size,
        };
        Sketches { columns: (0..columns).into_par_iter().map(sketch).collect() }
    }

    /// Completes the columns' profiles, once they have every row group.
    pub fn finish(&self, profiles: &mut [Profile]) {
        profiles.par_iter_mut().zip(&self.columns).for_each(|(profile, sketch)| profile.finish(sketch));
    }
}

impl Sketch {
    /// The least level at which so many values leave a sample of the right size.
    pub fn level(&self, values: u64) -> u32 {
        values.div_ceil(self.sample_size).next_power_of_two().ilog2()
    }

    /// Counts a row group's values, and gives a level that is no higher than the final one.
    pub fn admit(&self, pages: &[PageSummary]) -> u32 {
        let values = pages.iter().map(|page| u64::from(page.values)).sum();
        self.level(self.values.fetch_add(values, Relaxed) + values)
    }

    #[inline]
    pub fn add(&self, hash: u64) {
        self.raise(
            (hash >> (64 - REGISTER_BITS)) as usize,
            (hash << REGISTER_BITS | 1 << (REGISTER_BITS - 1)).leading_zeros() + 1,
        );
        self.remember(hash.max(1));
    }

    /// Adds what the GPU has gathered in the same form.
    pub fn merge(&self, registers: &[u32], few: &[u64]) {
        for (index, &rank) in registers.iter().enumerate() {
            self.raise(index, rank);
        }
        for &hash in few {
            if hash != 0 {
                self.remember(hash);
            }
        }
    }

    #[inline]
    fn raise(&self, register: usize, rank: u32) {
        // Reading first keeps the threads from taking the cache line from each other.
        if self.registers[register].load(Relaxed) < rank as u8 {
            self.registers[register].fetch_max(rank as u8, Relaxed);
        }
    }

    #[inline]
    fn remember(&self, hash: u64) {
        let mut at = hash as usize % FEW_SLOTS;
        while self.few_count.load(Relaxed) as usize <= FEW_VALUES && self.few[at].load(Relaxed) != hash {
            match self.few[at].compare_exchange(0, hash, Relaxed, Relaxed) {
                Ok(_) => {
                    self.few_count.fetch_add(1, Relaxed);
                }
                Err(other) => at = (at + usize::from(other != hash)) % FEW_SLOTS,
            }
        }
    }

    /// The distinct values, and whether that is exact.
    pub fn distinct(&self) -> (u64, bool) {
        match self.few_count.load(Relaxed) as usize {
            count @ ..=FEW_VALUES => (count as u64, true),
            _ => ((self.estimate().round() as u64).max(FEW_VALUES as u64 + 1).min(self.values.load(Relaxed)), false),
        }
    }

    /// From Ertl, "New cardinality estimation algorithms for HyperLogLog sketches" (2017), without the
    /// correction for full registers, which takes 2 to the power of 48 values to matter.
    fn estimate(&self) -> f64 {
        // Registers take turns among tallies, so that a run of one rank need not wait for each increment.
        let mut tallies = [[0u32; 64]; 8];
        for registers in self.registers.as_chunks::<8>().0 {
            for (tally, register) in tallies.iter_mut().zip(registers) {
                tally[usize::from(register.load(Relaxed)) % 64] += 1;
            }
        }
        let count = |rank: i32| tallies.iter().map(|tally| f64::from(tally[rank as usize])).sum::<f64>();
        let size = REGISTERS as f64;
        let empty = count(0) / size;
        let for_empty = empty + (1..32).map(|k| empty.powf(2f64.powi(k)) * 2f64.powi(k - 1)).sum::<f64>();
        let for_filled: f64 = (1..64).map(|rank| count(rank) * 0.5f64.powi(rank)).sum();
        size * size / (2.0 * std::f64::consts::LN_2 * (size * for_empty + for_filled))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distinct_values_are_counted_within_two_percent_at_any_scale() {
        let sketch = &Sketches::new(1, 1).columns[0];
        let mut seen = 0;
        sketch.values.store(u64::MAX, Relaxed);
        for count in [1, 1024, 1025, 5000, 40_000, 160_000, 330_000, 3_000_000] {
            for value in seen..count {
                sketch.add(hash_cell(value.into()));
            }
            seen = count;
            let (distinct, is_exact) = sketch.distinct();
            assert_eq!(is_exact, count <= 1024);
            assert!(distinct.abs_diff(count) <= if is_exact { 0 } else { count / 50 }, "{distinct} for {count}");
        }
    }
}
