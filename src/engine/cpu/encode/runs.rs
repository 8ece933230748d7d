//! Parquet's hybrid of runs and bit-packing, by stretches, as `cuda/pages/runs.cu` makes it.

use crate::abi::RUN_STRETCH;
use crate::pages::varint;

/// Packs the values from the low bit up, and fills up to `bytes` with zeros.
pub fn pack<T: Copy + Into<u32>>(out: &mut Vec<u8>, values: &[T], bits: u32, bytes: usize) {
    let start = out.len();
    out.resize(start + bytes + 16, 0);
    match bits {
        ..=7 => pack_by::<8, T>(&mut out[start..], values, bits),
        8..=14 => pack_by::<4, T>(&mut out[start..], values, bits),
        _ => pack_by::<2, T>(&mut out[start..], values, bits),
    }
    out.truncate(start + bytes);
}

/// Takes `N` values at a time, which fit a word with a byte to spare. `out` has two words to spare.
fn pack_by<const N: usize, T: Copy + Into<u32>>(out: &mut [u8], values: &[T], bits: u32) {
    let mut at = 0;
    let mut pending = 0;
    let mut held = 0;
    let mut put = |values: &[T]| {
        pending |= values.iter().rev().fold(0, |word, &value| word << bits | u64::from(value.into())) << held;
        held += N as u32 * bits;
        out[at..at + 8].copy_from_slice(&pending.to_le_bytes());
        at += held as usize / 8;
        pending >>= held / 8 * 8;
        held %= 8;
    };
    let (whole, rest) = values.as_chunks::<N>();
    for values in whole {
        put(values);
    }
    put(rest);
}

pub fn write_hybrid<T: Copy + Into<u32> + PartialEq>(out: &mut Vec<u8>, mut values: &[T], bits: u32) {
    let common = |stretch: &[T]| (stretch[1..] == stretch[..stretch.len() - 1]).then_some(stretch[0]);
    while let Some(first) = values.chunks(RUN_STRETCH).next().map(common) {
        let length =
            values.chunks(RUN_STRETCH).take_while(|stretch| common(stretch) == first).map(<[T]>::len).sum::<usize>();
        if let Some(value) = first {
            out.extend(varint(length * 2));
            pack(out, &[value], bits, bits.div_ceil(8) as usize);
        } else {
            out.extend(varint(length.div_ceil(8) * 2 + 1));
            pack(out, &values[..length], bits, length.div_ceil(8) * bits as usize);
        }
        values = &values[length..];
    }
}
