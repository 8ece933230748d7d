//! What a page holds: its sizes, for the planner, and its statistics.

use crate::abi::*;
use crate::cpu::column::{LENGTH_BYTES, Slice};
use bytemuck::Zeroable;

/// All but the part about dictionaries.
pub fn summarize(page: Slice) -> PageSummary {
    let (storage, values) = (page.storage, page.count());
    let mut summary = PageSummary { values: values as u32, ..PageSummary::zeroed() };
    let (min, max) = match (storage.kind, storage.width) {
        _ if values == 0 => return summary,
        (Kind::Text, _) => {
            summary.text_bytes = (page.values.len() - LENGTH_BYTES * values) as u32;
            // The key nearly always decides. Among short strings with one key, the shorter is the less.
            extremes(page.strings(), |string| {
                (leading_bytes(string), string.len().min(8), (string.len() > 8).then(|| &string[8..]))
            })
        }
        (_, 8) => extreme_cells::<8>(page),
        (_, 4) => extreme_cells::<4>(page),
        _ => extremes(page.cells(), |cell| storage.widen(cell)),
    };
    let is_nan = |cell: &[u8]| {
        <[u8; 4]>::try_from(cell).is_ok_and(|cell| f32::from_le_bytes(cell).is_nan())
            || <[u8; 8]>::try_from(cell).is_ok_and(|cell| f64::from_le_bytes(cell).is_nan())
    };
    // A NaN's key lies beyond infinity's.
    let has_nan = storage.kind == Kind::Float && (is_nan(min) || is_nan(max));
    PageSummary { has_nan: has_nan.into(), min: Bound::of(min), max: Bound::of(max), ..summary }
}

/// Compares as 64-bit integers, which is much quicker than by `order_key`.
fn extreme_cells<const WIDTH: usize>(page: Slice<'_>) -> (&[u8], &[u8]) {
    let (flip, float) = (
        if page.storage.kind == Kind::Unsigned { i64::MIN } else { 0 },
        if page.storage.kind == Kind::Float { i64::MAX } else { 0 },
    );
    extremes(page.values.chunks_exact(WIDTH), |cell| {
        let mut high = [0; 8];
        high[8 - WIDTH..].copy_from_slice(cell);
        let bits = i64::from_le_bytes(high);
        bits ^ flip ^ (bits >> 63 & float)
    })
}

/// A string's first bytes, as an integer that compares as they do.
#[inline(always)]
fn leading_bytes(string: &[u8]) -> u64 {
    string.first_chunk().map_or_else(
        || string.iter().zip((0..8).rev()).map(|(&byte, place)| u64::from(byte) << (8 * place)).sum(),
        |eight| u64::from_be_bytes(*eight),
    )
}

#[inline(always)]
fn extremes<'a, K: Ord + Copy>(
    values: impl Iterator<Item = &'a [u8]>,
    key: impl Fn(&'a [u8]) -> K,
) -> (&'a [u8], &'a [u8]) {
    let mut keyed = values.map(|value| (key(value), value));
    let Some(first) = keyed.next() else { return (&[], &[]) };
    let (mut min, mut max) = (first, first);
    for value in keyed {
        if value.0 < min.0 {
            min = value;
        } else if value.0 > max.0 {
            max = value;
        }
    }
    (min.1, max.1)
}
