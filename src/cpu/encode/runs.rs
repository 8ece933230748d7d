//! Parquet's hybrid of runs and bit-packing, by stretches, as `cuda/pages/runs.cu` makes it.

use crate::abi::RUN_STRETCH;
use crate::pages::varint;

/// Packs the values from the low bit up, and fills up to `bytes` with zeros.
pub fn pack<T: Copy + Into<u32>>(out: &mut Vec<u8>, values: &[T], bits: u32, bytes: usize) {
    let end = out.len() + bytes;
    let (mut pending, mut held) = (0u64, 0);
    out.reserve(bytes + 8);
    for &value in values {
        pending |= u64::from(value.into()) << held;
        held += bits;
        if held >= 32 {
            out.extend_from_slice(&(pending as u32).to_le_bytes());
            (pending, held) = (pending >> 32, held - 32);
        }
    }
    out.extend_from_slice(&pending.to_le_bytes());
    out.resize(end, 0);
}

pub fn write_hybrid<T: Copy + Into<u32> + PartialEq>(out: &mut Vec<u8>, mut values: &[T], bits: u32) {
    let common =
        |stretch: &[T]| stretch.iter().fold(true, |same, value| same & (*value == stretch[0])).then_some(stretch[0]);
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
