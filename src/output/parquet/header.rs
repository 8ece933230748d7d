//! Page headers, in Thrift's compact protocol.
//!
//! The `parquet` crate writes a header only together with a copy of its page's body. A test holds these to its bytes.

use crate::pages::{Body, varint};
use parquet::basic::{Encoding, PageType};

/// The protocol's types of field, and the end of a struct.
const FALSE: u8 = 2;
const I32: u8 = 5;
const STRUCT: u8 = 12;
const STOP: u8 = 0;

/// The ids of fields of `PageHeader`.
const COMPRESSED_PAGE_SIZE: u8 = 3;
const DATA_PAGE_HEADER: u8 = 5;
const DICTIONARY_PAGE_HEADER: u8 = 7;

pub fn data_page(body: &Body, rows: usize, encoding: Encoding) -> Vec<u8> {
    let mut header = begin(PageType::DATA_PAGE, body);
    push_field(&mut header, DATA_PAGE_HEADER - COMPRESSED_PAGE_SIZE, STRUCT);
    push_next_i32(&mut header, rows);
    push_next_i32(&mut header, encoding as usize);
    push_next_i32(&mut header, Encoding::RLE as usize); // of definition levels
    push_next_i32(&mut header, Encoding::RLE as usize); // of repetition levels
    header.extend([STOP, STOP]);
    header
}

pub fn dictionary_page(body: &Body, values: usize) -> Vec<u8> {
    let mut header = begin(PageType::DICTIONARY_PAGE, body);
    push_field(&mut header, DICTIONARY_PAGE_HEADER - COMPRESSED_PAGE_SIZE, STRUCT);
    push_next_i32(&mut header, values);
    push_next_i32(&mut header, Encoding::PLAIN as usize);
    push_field(&mut header, 1, FALSE); // is_sorted
    header.extend([STOP, STOP]);
    header
}

/// The fields that every page has.
fn begin(kind: PageType, body: &Body) -> Vec<u8> {
    let mut header = Vec::with_capacity(32);
    push_next_i32(&mut header, kind as usize);
    push_next_i32(&mut header, body.raw_length);
    push_next_i32(&mut header, body.bytes.len());
    header
}

/// `step` is the field's id, less that of the field before.
fn push_field(header: &mut Vec<u8>, step: u8, kind: u8) {
    header.push(step << 4 | kind);
}

/// The field with the next id. Zigzag coding doubles a value that is not negative.
fn push_next_i32(header: &mut Vec<u8>, value: usize) {
    push_field(header, 1, I32);
    header.extend(varint(2 * value));
}

#[cfg(test)]
mod tests {
    use super::*;
    use parquet::column::page::{CompressedPage, Page, PageWriter};
    use parquet::file::writer::{SerializedPageWriter, TrackedWrite};

    fn header_by_crate(page: Page, body: &Body) -> Vec<u8> {
        let mut written = TrackedWrite::new(Vec::new());
        SerializedPageWriter::new(&mut written).write_page(CompressedPage::new(page, body.raw_length)).unwrap();
        let mut bytes = written.into_inner().unwrap();
        bytes.truncate(bytes.len() - body.bytes.len());
        bytes
    }

    #[test]
    fn headers_are_those_that_the_parquet_crate_writes() {
        for (length, raw_length, values) in
            [(0, 0, 1), (63, 64, 63), (8191, 8192, 8192), (1 << 20, 2_000_000_000, 1 << 18)]
        {
            let body = Body { bytes: vec![7; length].into(), raw_length };
            for encoding in [Encoding::PLAIN, Encoding::RLE_DICTIONARY] {
                let page = Page::DataPage {
                    buf: body.bytes.clone(),
                    num_values: values,
                    encoding,
                    def_level_encoding: Encoding::RLE,
                    rep_level_encoding: Encoding::RLE,
                    statistics: None,
                };
                assert_eq!(data_page(&body, values as usize, encoding), header_by_crate(page, &body));
            }
            let page = Page::DictionaryPage {
                buf: body.bytes.clone(),
                num_values: values,
                encoding: Encoding::PLAIN,
                is_sorted: false,
            };
            assert_eq!(dictionary_page(&body, values as usize), header_by_crate(page, &body));
        }
    }
}
