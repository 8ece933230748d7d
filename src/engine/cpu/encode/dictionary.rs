//! Dictionary encoding. Distinct values are numbered in order of first appearance.

use super::interner::{BATCH, DenseInterner, HashInterner, Interner, StringKey};
use crate::abi::*;
use crate::engine::cpu::column::{Column, ColumnSlice};
use crate::engine::cpu::summary::bound_strings;
use crate::pages::MAX_DICTIONARY_BYTES;
use crate::values::Padded;

/// Integers that span less than this range use a direct lookup table instead of a hash table.
const DENSE_RANGE: i128 = 1 << 18;

pub struct DictionaryEncoded {
    /// The distinct values.
    pub entries: Column,
    /// Each page's dictionary indices.
    pub indices: Vec<Vec<u32>>,
}

impl DictionaryEncoded {
    /// Finds each page's least and greatest string, comparing each distinct one once.
    pub fn bound_strings(&self, storage: Storage, summaries: &mut [PageSummary]) {
        let entries: Vec<_> = self.entries.slice(storage).strings().collect();
        let mut last_page = vec![u32::MAX; entries.len()];
        for ((page, indices), summary) in (0..).zip(&self.indices).zip(summaries) {
            let fresh =
                indices.iter().filter(|&&index| std::mem::replace(&mut last_page[index as usize], page) != page);
            bound_strings(fresh.map(|&index| entries[index as usize]), summary);
        }
    }
}

/// Builds the dictionary and fills in the summaries' dictionary fields. `None` if the column cannot have one.
pub fn encode(
    storage: Storage,
    pages: &[Vec<ColumnSlice>],
    summaries: &mut [PageSummary],
    limit: usize,
) -> Option<DictionaryEncoded> {
    let is_integer = !matches!(storage.kind, Kind::Text | Kind::Float) && storage.width <= 8;
    let dense = if is_integer { dense_table(storage, summaries, limit) } else { None };
    match (storage.kind, storage.width, dense) {
        (Kind::Bool, ..) => None,
        (Kind::Text, ..) => build(pages, summaries, limit, ColumnSlice::strings, HashInterner::<StringKey>::new(limit)),
        (_, 4 | 8, Some(dense)) => build(pages, summaries, limit, cells, dense),
        (_, 8, _) => build(pages, summaries, limit, cells, HashInterner::<u64>::new(limit)),
        _ => build(pages, summaries, limit, cells, HashInterner::<StringKey>::new(limit)),
    }
}

/// A table with a slot for each integer between the column's bounds, if those are close enough.
fn dense_table(storage: Storage, summaries: &[PageSummary], limit: usize) -> Option<DenseInterner> {
    let bounds = summaries.iter().filter(|page| page.values > 0).flat_map(|page| [page.min, page.max]);
    let bounds = bounds.map(|bound| storage.widen(&bound.bytes[..storage.width.into()]));
    let min = bounds.clone().min()?;
    let max = bounds.max()?;
    (max - min < DENSE_RANGE.min(4 * limit as i128)).then(|| DenseInterner::new(min, max))
}

#[inline(always)]
fn cells(slice: ColumnSlice<'_>) -> impl Iterator<Item = Padded<'_>> + Clone {
    slice.cells().map(Padded::from)
}

#[inline(never)]
fn build<'a, I: Iterator<Item = Padded<'a>> + Clone>(
    pages: &[Vec<ColumnSlice<'a>>],
    summaries: &mut [PageSummary],
    limit: usize,
    values_of: impl Fn(ColumnSlice<'a>) -> I,
    mut interner: impl Interner<'a>,
) -> Option<DictionaryEncoded> {
    let mut encoded = DictionaryEncoded { entries: Column::default(), indices: Vec::new() };
    let mut next = 0;
    for (parts, summary) in pages.iter().zip(summaries) {
        let mut indices = vec![0; summary.values as usize];
        let mut rest = &mut indices[..];
        for &part in parts {
            let kind = part.storage.kind;
            let mut values = values_of(part);
            for batch in rest.split_off_mut(..part.count())?.chunks_mut(BATCH) {
                interner.prefetch(values.clone().take(batch.len()));
                for (index, value) in batch.iter_mut().zip(&mut values) {
                    *index = interner.intern(value, next);
                    if *index < next {
                        continue;
                    }
                    next += 1;
                    encoded.entries.push(kind, Some(value.bytes()));
                    summary.new_values += 1;
                    summary.new_text_bytes += if kind == Kind::Text { value.length as u32 } else { 0 };
                    if next as usize > limit
                        || value.length > MAX_DICTIONARY_STRING
                        || encoded.entries.values.len() > MAX_DICTIONARY_BYTES
                    {
                        return None;
                    }
                }
            }
        }
        summary.has_dictionary = 1;
        encoded.indices.push(indices);
        if encoded.indices.len() == 1 && 2 * summary.new_values > summary.values && interner.is_costly(limit) {
            let values = pages.iter().flatten().map(|&part| values_of(part));
            if surely_exceed(values, limit) {
                return None;
            }
        }
    }
    Some(encoded)
}

/// Whether more than `limit` of the values are sure to differ. Each sets a bit by its hash, which is far quicker than interning
/// it, and values that set different bits are different.
fn surely_exceed<'a>(parts: impl Iterator<Item = impl Iterator<Item = Padded<'a>>>, limit: usize) -> bool {
    const BITS: u32 = 22;
    let mut seen = vec![0u64; 1 << BITS >> 6];
    let mut distinct = 0;
    for values in parts {
        for value in values {
            let mixed = match <[u8; 8]>::try_from(value.bytes()) {
                Ok(cell) => u64::from_le_bytes(cell),
                Err(_) => value.word(0) ^ value.word(1).rotate_left(21) ^ value.word(2).rotate_left(42),
            };
            let hash = ((mixed ^ mixed >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BITS)) as usize;
            let (word, bit) = (&mut seen[hash >> 6], 1 << (hash % 64));
            distinct += usize::from(*word & bit == 0);
            *word |= bit;
        }
        if distinct > limit {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_count_is_never_too_high_and_seldom_far_too_low() {
        let floats = (0..50_000).map(|n| (f64::from(n) / 100.0).to_le_bytes().to_vec()).collect();
        let strings = (0..50_000).map(|n| format!("customer {n}").into_bytes()).collect();
        for values in [floats, strings] as [Vec<Vec<u8>>; 2] {
            let twice = || [&values, &values].into_iter().map(|part| part.iter().map(|value| value[..].into()));
            assert!(surely_exceed(twice(), 47_000) && !surely_exceed(twice(), 50_000));
        }
    }
}
