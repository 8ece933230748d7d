//! Columns on the host.

use crate::abi::*;
use crate::values::Padded;

/// Bytes in the length before each string.
pub const LENGTH_BYTES: usize = 4;

/// Rows, column by column.
pub struct Batch {
    pub columns: Vec<Column>,
    pub rows: usize,
}

#[derive(Clone, Default)]
pub struct Column {
    /// For each row, whether it has a value.
    pub valid: Vec<bool>,
    /// The values alone, end to end: cells, or strings each after its length, as PLAIN has them.
    pub values: Vec<u8>,
}

/// A range of a column's rows.
#[derive(Clone, Copy)]
pub struct ColumnSlice<'a> {
    pub storage: Storage,
    pub valid: &'a [bool],
    pub values: &'a [u8],
}

impl Column {
    pub fn with_capacity(rows: usize, bytes: usize) -> Column {
        Column { valid: Vec::with_capacity(rows), values: Vec::with_capacity(bytes + bytes / 16) }
    }

    pub fn slice(&self, storage: Storage) -> ColumnSlice<'_> {
        ColumnSlice { storage, valid: &self.valid, values: &self.values }
    }

    /// Adds a row: a string, a cell's bytes or null.
    #[inline(always)]
    pub fn push(&mut self, kind: Kind, value: Option<&[u8]>) {
        self.valid.push(value.is_some());
        let Some(value) = value else { return };
        if kind == Kind::Text {
            self.values.extend_from_slice(&(value.len() as u32).to_le_bytes());
        }
        match <&[u8; 8]>::try_from(value) {
            Ok(word) => self.values.extend_from_slice(word),
            Err(_) => self.values.extend_from_slice(value),
        }
    }
}

impl<'a> ColumnSlice<'a> {
    /// The number of rows that are not null.
    pub fn count(self) -> usize {
        // Summing in bytes lets the compiler vectorize the loop.
        let count = |rows: &[bool]| rows.iter().fold(0u8, |count, &valid| count.wrapping_add(valid.into()));
        self.valid.chunks(224).map(|rows| usize::from(count(rows))).sum()
    }

    pub fn to_column(self) -> Column {
        Column { valid: self.valid.to_vec(), values: self.values.to_vec() }
    }

    pub fn text_bytes(self) -> usize {
        if self.storage.kind == Kind::Text { self.values.len() - LENGTH_BYTES * self.count() } else { 0 }
    }

    /// Takes up to `rows` rows off the front.
    pub fn take(&mut self, rows: usize) -> ColumnSlice<'a> {
        let mut front = ColumnSlice { valid: &self.valid[..rows.min(self.valid.len())], ..*self };
        let bytes = match self.storage.kind {
            _ if rows >= self.valid.len() => self.values.len(),
            Kind::Text => self.strings().take(front.count()).map(|string| LENGTH_BYTES + string.length).sum(),
            _ => front.count() * usize::from(self.storage.width),
        };
        (front.values, self.values) = self.values.split_at(bytes);
        self.valid = &self.valid[front.valid.len()..];
        front
    }

    #[inline(always)]
    pub fn strings(mut self) -> impl Iterator<Item = Padded<'a>> + Clone {
        std::iter::from_fn(move || self.next_string())
    }

    #[inline(always)]
    fn next_string(&mut self) -> Option<Padded<'a>> {
        let (length, rest) = self.values.split_first_chunk()?;
        let length = u32::from_le_bytes(*length) as usize;
        self.values = &rest[length..];
        Some(Padded::new(rest, length))
    }

    pub fn cells(self) -> impl Iterator<Item = &'a [u8]> + Clone {
        self.values.chunks_exact(self.storage.width.into())
    }

    /// Each row's string or cell.
    #[inline(always)]
    pub fn rows(mut self) -> impl Iterator<Item = Option<&'a [u8]>> {
        self.valid.iter().map(move |&valid| match self.storage.kind {
            _ if !valid => None,
            Kind::Text => self.next_string().map(Padded::bytes),
            _ => self.values.split_off(..usize::from(self.storage.width)),
        })
    }
}
