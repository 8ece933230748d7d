//! Parquet pages as both engines make them, and the choices that they make alike.

mod bounds;
mod codec;

pub use bounds::Bounds;
pub use codec::{Codec, KEPT_BYTES};

use crate::abi::*;
use bytes::Bytes;

const MAX_DICTIONARY_VALUES: usize = 1 << 18;
pub const MAX_DICTIONARY_BYTES: usize = 4 << 20;

/// A page's body, without its header, or an Arrow buffer.
#[derive(Clone, Debug, Default)]
pub struct Body {
    /// Compressed, if that was asked for.
    pub bytes: Bytes,
    pub raw_length: usize,
}

impl Body {
    /// Compresses on the calling thread.
    pub fn new(raw: Bytes, codec: Codec) -> Body {
        Body { raw_length: raw.len(), bytes: if codec == Codec::None { raw } else { codec.compress(&raw).into() } }
    }
}

/// One column of one row group.
pub struct ColumnPages {
    pub dictionary: Option<(Dictionary, Body)>,
    /// Each has `PAGE_ROWS` rows, but for the last.
    pub pages: Vec<(PageSummary, Body)>,
}

impl ColumnPages {
    pub fn bodies(&self) -> impl Iterator<Item = &Body> {
        self.dictionary.iter().map(|(_, body)| body).chain(self.pages.iter().map(|(_, body)| body))
    }
}

/// The rows of one page of a row group.
pub fn page_rows(group_rows: usize, page: usize) -> usize {
    PAGE_ROWS.min(group_rows - page * PAGE_ROWS)
}

/// The most entries that the dictionary of a column chunk with `rows` rows may have.
pub fn dictionary_limit(rows: usize) -> usize {
    (rows / 2).clamp(1, MAX_DICTIONARY_VALUES)
}

/// An integer in seven bits a byte, as run headers and Snappy's length prefix have it.
pub fn varint(value: usize) -> impl Iterator<Item = u8> {
    std::iter::successors(Some(value), |rest| (*rest > 0x7f).then_some(rest >> 7))
        .map(|rest| rest as u8 & 0x7f | u8::from(rest > 0x7f) << 7)
}

impl Storage {
    pub fn plain_bytes(self, values: u32, text_bytes: u32) -> usize {
        match self.kind {
            Kind::Bool => (values as usize).div_ceil(8),
            _ => values as usize * usize::from(self.plain_width) + text_bytes as usize,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dictionary {
    pub values: u32,
    /// The size of the values, in PLAIN.
    pub bytes: usize,
    /// Bits in an index.
    pub bits: u32,
}

impl Dictionary {
    /// The dictionary of a column chunk, if it has one that is worth using.
    pub fn choose(storage: Storage, pages: &[PageSummary]) -> Option<Dictionary> {
        if pages.iter().any(|page| page.has_dictionary == 0) {
            return None;
        }
        let sum = |part: fn(&PageSummary) -> u32| pages.iter().map(part).sum::<u32>();
        let values = sum(|page| page.values);
        let entries = sum(|page| page.new_values);
        let bytes = storage.plain_bytes(entries, sum(|page| page.new_text_bytes));
        let bits = (u32::BITS - entries.checked_sub(1)?.leading_zeros()).max(1);
        // PLAIN values compress and indices hardly do, so a dictionary has to win by a margin.
        let indexed = bytes + values as usize * bits as usize / 8;
        let plain = storage.plain_bytes(values, sum(|page| page.text_bytes));
        if bytes > MAX_DICTIONARY_BYTES || indexed * 4 > plain * 3 {
            return None;
        }
        Some(Dictionary { values: entries, bytes, bits })
    }
}
