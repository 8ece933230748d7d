//! Numbers a column's distinct values in the order of their first rows.

use crate::abi::*;
use crate::cpu::column::Slice;
use crate::pages::MAX_DICTIONARY_BYTES;
use bytemuck::pod_read_unaligned;
use foldhash::HashMap;
use std::hash::Hash;

/// Integers in a narrower range are looked up by place, not by hash.
const DENSE_RANGE: i128 = 1 << 18;
const UNSEEN: u32 = u32::MAX;

pub struct Numbered {
    /// The distinct values, as a `Column` holds them.
    pub entries: Vec<u8>,
    /// For each page.
    pub indices: Vec<Vec<u32>>,
}

/// Fills in the summaries' part about dictionaries, unless the column can have none.
pub fn number(pages: &[Slice], summaries: &mut [PageSummary], limit: usize) -> Option<Numbered> {
    let storage = pages[0].storage;
    let bounds = summaries
        .iter()
        .filter(|page| page.values > 0 && storage.kind != Kind::Text)
        .flat_map(|page| [page.min, page.max]);
    let bounds: Vec<i128> = bounds.map(|bound| storage.widen(&bound.bytes[..storage.width.into()])).collect();
    let range =
        bounds.iter().min().zip(bounds.iter().max()).filter(|_| storage.kind != Kind::Float && storage.width <= 8);
    let dense = range
        .filter(|&(min, max)| max - min < DENSE_RANGE.min(4 * limit as i128))
        .map(|(&min, &max)| (min as u32, vec![UNSEEN; (max - min) as usize + 1]));
    let numberer = Numberer { pages, summaries, limit };
    match (storage.kind, storage.width, dense) {
        (Kind::Bool, ..) => None,
        (Kind::Text, ..) => {
            let (mut short, mut long) = (by_hash(), by_hash());
            // A short string and its length fit one word.
            let word =
                |string: &[u8]| string.iter().fold(string.len() as u64, |word, &byte| word << 8 | u64::from(byte));
            numberer.run(
                Slice::strings,
                |string, next| if string.len() < 8 { short(word(string), next) } else { long(string, next) },
            )
        }
        (_, 4 | 8, Some((min, mut numbers))) => numberer.run(Slice::cells, |cell, next| {
            let number = &mut numbers[pod_read_unaligned::<u32>(&cell[..4]).wrapping_sub(min) as usize];
            *number = next.min(*number);
            *number
        }),
        (_, 8, _) => {
            let mut look_up = by_hash();
            numberer.run(Slice::cells, |cell, next| look_up(pod_read_unaligned::<u64>(cell), next))
        }
        _ => numberer.run(Slice::cells, by_hash()),
    }
}

/// Gives a key's number, which is `next` if the key is new.
fn by_hash<K: Hash + Eq>() -> impl FnMut(K, u32) -> u32 {
    let mut numbers = HashMap::default();
    #[inline(always)]
    move |key, next| numbers.get(&key).copied().unwrap_or_else(|| numbers.insert(key, next).unwrap_or(next))
}

struct Numberer<'a, 'b> {
    pages: &'b [Slice<'a>],
    summaries: &'b mut [PageSummary],
    limit: usize,
}

impl<'a> Numberer<'a, '_> {
    fn run<I: Iterator<Item = &'a [u8]>>(
        self,
        values_of: impl Fn(Slice<'a>) -> I,
        mut look_up: impl FnMut(&'a [u8], u32) -> u32,
    ) -> Option<Numbered> {
        let (mut numbered, mut next) = (Numbered { entries: Vec::new(), indices: Vec::new() }, 0);
        for (&page, summary) in self.pages.iter().zip(self.summaries) {
            let mut indices = vec![0; summary.values as usize];
            for (value, index) in values_of(page).zip(&mut indices) {
                *index = look_up(value, next);
                if *index < next {
                    continue;
                }
                next += 1;
                if page.storage.kind == Kind::Text {
                    numbered.entries.extend_from_slice(&(value.len() as u32).to_le_bytes());
                    summary.new_text_bytes += value.len() as u32;
                }
                numbered.entries.extend_from_slice(value);
                summary.new_values += 1;
                if next as usize > self.limit
                    || value.len() > MAX_DICTIONARY_STRING
                    || numbered.entries.len() > MAX_DICTIONARY_BYTES
                {
                    return None;
                }
            }
            summary.has_dictionary = 1;
            numbered.indices.push(indices);
        }
        Some(numbered)
    }
}
