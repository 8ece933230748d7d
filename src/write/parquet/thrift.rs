//! Thrift's compact protocol, as far as Parquet's metadata needs it. No number there is negative.

use crate::pages::varint;

/// The types of field and of item.
const TRUE: u8 = 1;
const FALSE: u8 = 2;
const I8: u8 = 3;
const I32: u8 = 5;
const I64: u8 = 6;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const STRUCT: u8 = 12;
const STOP: u8 = 0;

/// Writes a struct. Fields must come in the order of their ids, which are at most 15 apart.
#[derive(Default)]
pub struct CompactWriter {
    bytes: Vec<u8>,
    last_id: u8,
}

impl CompactWriter {
    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.push(STOP);
        self.bytes
    }

    /// Takes the bytes so far, so that a long struct need not be held whole.
    pub fn drain(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.bytes)
    }

    pub fn bool(&mut self, id: u8, value: bool) {
        self.begin(id, if value { TRUE } else { FALSE });
    }

    pub fn i8(&mut self, id: u8, value: i8) {
        self.begin(id, I8);
        self.bytes.push(value as u8);
    }

    pub fn i32(&mut self, id: u8, value: usize) {
        self.begin(id, I32);
        self.push_number(value);
    }

    pub fn i64(&mut self, id: u8, value: usize) {
        self.begin(id, I64);
        self.push_number(value);
    }

    pub fn binary(&mut self, id: u8, value: &[u8]) {
        self.begin(id, BINARY);
        self.push_binary(value);
    }

    pub fn nested(&mut self, id: u8, write: impl FnOnce(&mut CompactWriter)) {
        self.begin(id, STRUCT);
        self.push_struct(write);
    }

    /// Writes a field from an already encoded struct.
    pub fn finished(&mut self, id: u8, bytes: &[u8]) {
        self.begin(id, STRUCT);
        self.bytes.extend_from_slice(bytes);
    }

    pub fn bools(&mut self, id: u8, items: impl ExactSizeIterator<Item = bool>) {
        self.begin_list(id, FALSE, items.len());
        self.bytes.extend(items.map(|item| if item { TRUE } else { FALSE }));
    }

    pub fn i32s(&mut self, id: u8, items: &[usize]) {
        self.begin_list(id, I32, items.len());
        for &item in items {
            self.push_number(item);
        }
    }

    pub fn i64s(&mut self, id: u8, items: impl ExactSizeIterator<Item = usize>) {
        self.begin_list(id, I64, items.len());
        for item in items {
            self.push_number(item);
        }
    }

    pub fn binaries<'a>(&mut self, id: u8, items: impl ExactSizeIterator<Item = &'a [u8]>) {
        self.begin_list(id, BINARY, items.len());
        for item in items {
            self.push_binary(item);
        }
    }

    /// Exactly `count` calls of `push_struct` must follow.
    pub fn begin_structs(&mut self, id: u8, count: usize) {
        self.begin_list(id, STRUCT, count);
    }

    pub fn push_struct(&mut self, write: impl FnOnce(&mut CompactWriter)) {
        let outer = std::mem::take(&mut self.last_id);
        write(self);
        self.bytes.push(STOP);
        self.last_id = outer;
    }

    fn begin(&mut self, id: u8, kind: u8) {
        self.bytes.push((id - self.last_id) << 4 | kind);
        self.last_id = id;
    }

    fn begin_list(&mut self, id: u8, kind: u8, count: usize) {
        self.begin(id, LIST);
        self.bytes.push((count.min(15) as u8) << 4 | kind);
        if count >= 15 {
            self.bytes.extend(varint(count));
        }
    }

    /// Zigzag coding doubles a value that is not negative.
    fn push_number(&mut self, value: usize) {
        self.bytes.extend(varint(2 * value));
    }

    fn push_binary(&mut self, value: &[u8]) {
        self.bytes.extend(varint(value.len()));
        self.bytes.extend_from_slice(value);
    }
}
