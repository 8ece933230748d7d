//! A column on the host.

use crate::abi::*;

/// Bytes in the length before each string.
pub const LENGTH_BYTES: usize = 4;

#[derive(Default)]
pub struct Column {
    /// For each row, whether it has a value.
    pub valid: Vec<bool>,
    /// The values alone, end to end: cells, or strings each after its length, as PLAIN has them.
    pub values: Vec<u8>,
}

/// Some rows of a column.
#[derive(Clone, Copy)]
pub struct Slice<'a> {
    pub storage: Storage,
    pub valid: &'a [bool],
    pub values: &'a [u8],
}

impl Column {
    pub fn joined(parts: &[Slice]) -> Column {
        Column {
            valid: parts.iter().map(|part| part.valid).collect::<Vec<_>>().concat(),
            values: parts.iter().map(|part| part.values).collect::<Vec<_>>().concat(),
        }
    }

    pub fn slice(&self, storage: Storage) -> Slice<'_> {
        Slice { storage, valid: &self.valid, values: &self.values }
    }
}

#[inline(always)]
fn string_end(values: &[u8]) -> Option<usize> {
    values.first_chunk().map(|length| LENGTH_BYTES + u32::from_le_bytes(*length) as usize)
}

impl<'a> Slice<'a> {
    /// How many rows are not null.
    pub fn count(self) -> usize {
        self.valid.iter().map(|&valid| usize::from(valid)).sum()
    }

    /// Takes up to `rows` rows off the front.
    pub fn take(&mut self, rows: usize) -> Slice<'a> {
        let mut front = Slice { valid: &self.valid[..rows.min(self.valid.len())], ..*self };
        let bytes = match self.storage.kind {
            _ if rows >= self.valid.len() => self.values.len(),
            Kind::Text => self.strings().take(front.count()).map(|string| LENGTH_BYTES + string.len()).sum(),
            _ => front.count() * usize::from(self.storage.width),
        };
        (front.values, self.values) = self.values.split_at(bytes);
        self.valid = &self.valid[front.valid.len()..];
        front
    }

    pub fn strings(self) -> impl Iterator<Item = &'a [u8]> + Clone {
        let mut rest = self.values;
        std::iter::from_fn(move || {
            let string;
            (string, rest) = rest.split_at(string_end(rest)?);
            Some(&string[LENGTH_BYTES..])
        })
    }

    pub fn cells(self) -> impl Iterator<Item = &'a [u8]> + Clone {
        self.values.chunks_exact(self.storage.width.into())
    }
}
