//! Counts distinct hashes: exactly while they are few, and then by HyperLogLog.

use crate::abi::*;
use foldhash::HashSet;

const REGISTERS: usize = 1 << REGISTER_BITS;
/// The length at which a list of hashes takes as much memory as the registers.
const MAX_LISTED: usize = REGISTERS / size_of::<u64>();
const RANKS: usize = 64;

/// Counts distinct hashes. A short column keeps them in a list, and allocates registers only for the final count.
#[derive(Default)]
pub struct DistinctCounter {
    listed: Vec<u64>,
    counter: Option<Box<HyperLogLog>>,
}

struct HyperLogLog {
    /// The longest run of zeros, and one more, in the hashes that each has seen.
    registers: Vec<u8>,
    /// The number of registers that hold each rank.
    with_rank: [u32; RANKS],
    /// The hashes themselves, until they are more than `FEW_VALUES`.
    few: HashSet<u64>,
}

impl DistinctCounter {
    pub fn add(&mut self, hashes: &[u64]) {
        if self.counter.is_none() && self.listed.len() + hashes.len() <= MAX_LISTED {
            self.listed.extend_from_slice(hashes);
        } else {
            self.counter().add(hashes);
        }
    }

    /// Adds what the GPU has gathered: a rank for each register, and a table of hashes with 0 in its empty slots.
    pub fn merge(&mut self, registers: &[u32], few: &[u64]) {
        let counter = self.counter();
        for (register, &rank) in registers.iter().enumerate() {
            counter.raise(register, rank as u8);
        }
        counter.remember(few.iter().copied().filter(|&hash| hash != 0));
    }

    /// The distinct count, which is at most `values`, and whether it is exact.
    pub fn count(mut self, values: u64) -> (u64, bool) {
        let counter = self.counter();
        match counter.few.len() {
            count @ ..=FEW_VALUES => (count as u64, true),
            _ => ((counter.estimate().round() as u64).max(FEW_VALUES as u64 + 1).min(values), false),
        }
    }

    fn counter(&mut self) -> &mut HyperLogLog {
        self.counter.get_or_insert_with(|| {
            let mut with_rank = [0; RANKS];
            with_rank[0] = REGISTERS as u32;
            let few = HashSet::with_capacity_and_hasher(FEW_VALUES + 1, Default::default());
            let mut counter = Box::new(HyperLogLog { registers: vec![0; REGISTERS], with_rank, few });
            counter.add(&std::mem::take(&mut self.listed));
            counter
        })
    }
}

impl HyperLogLog {
    fn add(&mut self, hashes: &[u64]) {
        for hash in hashes {
            let rank = (hash << REGISTER_BITS | 1 << (REGISTER_BITS - 1)).leading_zeros() + 1;
            self.raise((hash >> (64 - REGISTER_BITS)) as usize, rank as u8);
        }
        // The GPU's table cannot hold 0.
        self.remember(hashes.iter().map(|&hash| hash.max(1)));
    }

    #[inline]
    fn raise(&mut self, register: usize, rank: u8) {
        let held = &mut self.registers[register];
        if *held < rank {
            self.with_rank[usize::from(*held)] -= 1;
            self.with_rank[usize::from(rank)] += 1;
            *held = rank;
        }
    }

    fn remember(&mut self, hashes: impl Iterator<Item = u64>) {
        for hash in hashes {
            if self.few.len() > FEW_VALUES {
                return;
            }
            self.few.insert(hash);
        }
    }

    /// From Ertl, "New cardinality estimation algorithms for HyperLogLog sketches" (2017), without the
    /// correction for full registers, which takes 2 to the power of 48 values to matter.
    fn estimate(&self) -> f64 {
        let count = |rank: i32| f64::from(self.with_rank[rank as usize]);
        let size = REGISTERS as f64;
        let empty = count(0) / size;
        let for_empty = empty + (1..32).map(|k| empty.powf(2f64.powi(k)) * 2f64.powi(k - 1)).sum::<f64>();
        let for_filled: f64 = (1..RANKS as i32).map(|rank| count(rank) * 0.5f64.powi(rank)).sum();
        size * size / (2.0 * std::f64::consts::LN_2 * (size * for_empty + for_filled))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::hash_cell;

    #[test]
    fn distinct_values_are_counted_within_two_percent_at_any_scale() {
        for count in [1, 1024, 1025, 5000, 40_000, 160_000, 330_000, 3_000_000u64] {
            let hashes: Vec<u64> = (0..count).chain(0..count).map(|value| hash_cell(value.into())).collect();
            let mut distinct = DistinctCounter::default();
            hashes.chunks(700).for_each(|part| distinct.add(part));
            let (found, is_exact) = distinct.count(u64::MAX);
            assert_eq!(is_exact, count <= 1024);
            assert!(found.abs_diff(count) <= if is_exact { 0 } else { count / 50 }, "{found} for {count}");
        }
    }
}
