//! Page headers.
//!
//! The `parquet` crate writes a header only together with a copy of its page's body. A test holds these to its bytes.

use super::thrift::CompactWriter;
use crate::pages::Body;
use parquet::basic::{Encoding, PageType};

pub fn data_page(body: &Body, rows: usize, encoding: Encoding) -> Vec<u8> {
    let mut header = begin(PageType::DATA_PAGE, body);
    header.nested(5, |page| {
        page.i32(1, rows);
        page.i32(2, encoding as usize);
        page.i32(3, Encoding::RLE as usize); // of definition levels
        page.i32(4, Encoding::RLE as usize); // of repetition levels
    });
    header.finish()
}

pub fn dictionary_page(body: &Body, values: usize) -> Vec<u8> {
    let mut header = begin(PageType::DICTIONARY_PAGE, body);
    header.nested(7, |page| {
        page.i32(1, values);
        page.i32(2, Encoding::PLAIN as usize);
        page.bool(3, false); // is_sorted
    });
    header.finish()
}

/// The fields that every page has.
fn begin(kind: PageType, body: &Body) -> CompactWriter {
    let mut header = CompactWriter::default();
    header.i32(1, kind as usize);
    header.i32(2, body.raw_length);
    header.i32(3, body.bytes.len());
    header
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
