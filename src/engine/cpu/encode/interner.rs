//! Interners, which map each value to its dictionary index.
//!
//! A general hash map spends most of its time here on cache misses. These tables are compact, and prefetch the slots
//! for a batch of values at a time.

use crate::values::Padded;
use bytemuck::pod_read_unaligned;
use foldhash::fast::RandomState;
use std::hash::{BuildHasher, Hasher};

pub const BATCH: usize = 64;
const UNSEEN: u32 = u32::MAX;
/// A table with at most this number of slots stays in the cache.
const SMALL: usize = 1 << 15;
/// The bits of a slot that hold the dictionary index.
const NUMBER: u32 = (1 << 20) - 1;

pub trait Interner<'a> {
    /// Prefetches the slots of the next values, at most `BATCH` of them.
    fn prefetch(&mut self, _values: impl Iterator<Item = Padded<'a>>) {}

    /// Whether that many values would outgrow the cache.
    fn is_costly(&self, _values: usize) -> bool {
        false
    }

    /// Returns a value's index, which is `next` if the value is new.
    fn intern(&mut self, value: Padded<'a>, next: u32) -> u32;
}

/// A direct lookup table for integers in a narrow range, which differ in their low 32 bits.
pub struct DenseInterner {
    min: u32,
    numbers: Vec<u32>,
}

impl DenseInterner {
    pub fn new(min: i128, max: i128) -> Self {
        DenseInterner { min: min as u32, numbers: vec![UNSEEN; (max - min) as usize + 1] }
    }
}

impl Interner<'_> for DenseInterner {
    #[inline(always)]
    fn intern(&mut self, value: Padded, next: u32) -> u32 {
        let number = &mut self.numbers[pod_read_unaligned::<u32>(&value.bytes()[..4]).wrapping_sub(self.min) as usize];
        if *number == UNSEEN {
            *number = next;
        }
        *number
    }
}

/// A value in a form that is quick to hash and compare.
pub trait Key<'a>: Copy + PartialEq {
    fn of(value: Padded<'a>) -> Self;

    fn hash(&self, hasher: &mut impl Hasher);

    /// Reads part of the key, to bring it into the cache.
    fn touch(&self) -> u64;
}

/// A cell of eight bytes.
impl Key<'_> for u64 {
    #[inline(always)]
    fn of(value: Padded) -> u64 {
        pod_read_unaligned(value.bytes())
    }

    #[inline(always)]
    fn hash(&self, hasher: &mut impl Hasher) {
        hasher.write_u64(*self);
    }

    #[inline(always)]
    fn touch(&self) -> u64 {
        *self
    }
}

/// A short string and its length fit three words; a longer one is kept whole.
#[derive(Clone, Copy)]
pub enum StringKey<'a> {
    Short(u64, u64, u64),
    Long(&'a [u8]),
}

impl PartialEq for StringKey<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Self::Short(a, b, c), Self::Short(x, y, z)) => (a ^ x) | (b ^ y) | (c ^ z) == 0,
            (Self::Long(own), Self::Long(other)) => own == other,
            _ => false,
        }
    }
}

impl<'a> Key<'a> for StringKey<'a> {
    #[inline(always)]
    fn of(value: Padded<'a>) -> Self {
        match value.length {
            24.. => Self::Long(value.bytes()),
            length => Self::Short(value.word(0), value.word(1), value.word(2) | (length as u64) << 56),
        }
    }

    #[inline(always)]
    fn hash(&self, hasher: &mut impl Hasher) {
        match *self {
            Self::Short(a, b, c) => [a, b, c].into_iter().for_each(|word| hasher.write_u64(word)),
            Self::Long(bytes) => hasher.write(bytes),
        }
    }

    #[inline(always)]
    fn touch(&self) -> u64 {
        matches!(self, Self::Long(_)).into()
    }
}

/// An open-addressing table, at most half full. A slot holds an index in its low bits, and part of the key's hash
/// above.
pub struct HashInterner<K> {
    slots: Vec<u32>,
    /// The distinct keys, by index.
    keys: Vec<K>,
    most_slots: usize,
    hasher: RandomState,
}

impl<'a, K: Key<'a>> HashInterner<K> {
    /// The table will be given at most one value more than `limit`.
    pub fn new(limit: usize) -> Self {
        assert!(limit < NUMBER as usize);
        let most_slots = 2 * (limit + 1);
        let slots = vec![UNSEEN; most_slots.min(SMALL / 16)];
        HashInterner { slots, keys: Vec::new(), most_slots, hasher: RandomState::default() }
    }

    /// A key's first slot to probe, and its hash tag.
    #[inline(always)]
    fn home(&self, key: &K) -> (usize, u32) {
        let mut hasher = self.hasher.build_hasher();
        key.hash(&mut hasher);
        let hash = hasher.finish();
        ((((hash >> 32) * self.slots.len() as u64) >> 32) as usize, hash as u32 & !NUMBER)
    }

    /// The first slot from `at` that is empty or matches.
    #[inline(always)]
    fn find(&self, mut at: usize, matches: impl Fn(u32) -> bool) -> usize {
        while self.slots[at] != UNSEEN && !matches(self.slots[at]) {
            at = if at + 1 == self.slots.len() { 0 } else { at + 1 };
        }
        at
    }

    #[inline(never)]
    fn grow(&mut self) {
        self.slots = vec![UNSEEN; self.most_slots.min(16 * self.slots.len())];
        self.keys.reserve(self.slots.len() / 2 - self.keys.len());
        for (number, key) in (0..).zip(&self.keys) {
            let (home, tag) = self.home(key);
            let at = self.find(home, |_| false);
            self.slots[at] = tag | number;
        }
    }
}

impl<'a, K: Key<'a>> Interner<'a> for HashInterner<K> {
    fn is_costly(&self, values: usize) -> bool {
        values > SMALL
    }

    #[inline(always)]
    fn prefetch(&mut self, values: impl Iterator<Item = Padded<'a>>) {
        if self.slots.len() <= SMALL {
            return;
        }
        // No branch depends on what is fetched, so the fetches overlap: first the slots', and then their keys'.
        let mut slots = [UNSEEN; BATCH];
        for (slot, value) in slots.iter_mut().zip(values) {
            *slot = self.slots[self.home(&K::of(value)).0];
        }
        let last = self.keys.len() - 1;
        let keys = slots.iter().map(|slot| self.keys[last.min((slot & NUMBER) as usize)].touch());
        std::hint::black_box(keys.fold(0, |fetched, bits| fetched ^ bits));
    }

    #[inline(always)]
    fn intern(&mut self, value: Padded<'a>, next: u32) -> u32 {
        let key = K::of(value);
        let (home, tag) = self.home(&key);
        let at = self.find(home, |slot| slot & !NUMBER == tag && self.keys[(slot & NUMBER) as usize] == key);
        if self.slots[at] != UNSEEN {
            return self.slots[at] & NUMBER;
        }
        self.slots[at] = tag | next;
        self.keys.push(key);
        if 4 * self.keys.len() > self.slots.len() && self.slots.len() < self.most_slots {
            self.grow();
        }
        next
    }
}
