//! One column chunk: its pages' headers, its statistics and its part of the page index.

use crate::abi::Storage;
use crate::output::{Codec, Output};
use crate::pages::{self, Body, Bounds, ColumnPages};
use anyhow::Result;
use bytemuck::pod_read_unaligned;
use parquet::basic::{Encoding, Type};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::data_type::{ByteArray, FixedLenByteArray};
use parquet::file::metadata::{
    ColumnChunkMetaData, ColumnChunkMetaDataBuilder, ColumnIndexBuilder, OffsetIndexBuilder,
};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::offset_index::OffsetIndexMetaData;
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use std::io::{self, Write};

pub struct Chunk<'a> {
    pub column: &'a ColumnPages,
    pub descriptor: &'a ColumnDescPtr,
    pub storage: Storage,
    pub rows: usize,
    pub codec: Codec,
}

/// All of a chunk that does not depend on its place in the file, and so can be made on any thread.
pub struct Prepared {
    /// The pages' headers, end to end, and the length of each.
    headers: Vec<u8>,
    header_lengths: Vec<usize>,
    metadata: ColumnChunkMetaDataBuilder,
    column_index: ColumnIndexMetaData,
}

pub struct Written {
    pub metadata: ColumnChunkMetaData,
    pub column_index: ColumnIndexMetaData,
    pub offset_index: OffsetIndexMetaData,
}

impl Chunk<'_> {
    fn pages(&self) -> impl Iterator<Item = (Page, &Body)> {
        let dictionary = self.column.dictionary.iter().map(|(dictionary, body)| {
            let (buf, num_values) = (body.bytes.clone(), dictionary.values);
            (Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false }, body)
        });
        let encoding = if self.column.dictionary.is_some() { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN };
        dictionary.chain(self.column.pages.iter().enumerate().map(move |(index, (_, body))| {
            let (buf, num_values, levels) =
                (body.bytes.clone(), pages::page_rows(self.rows, index) as u32, Encoding::RLE);
            (
                Page::DataPage {
                    buf,
                    num_values,
                    encoding,
                    def_level_encoding: levels,
                    rep_level_encoding: levels,
                    statistics: None,
                },
                body,
            )
        }))
    }

    /// The crate's page writer is asked only for the headers, so that bodies are not copied.
    pub fn prepare(&self) -> Result<Prepared> {
        let (mut head, mut headers, mut header_lengths) = (TrackedWrite::new(Head::default()), Vec::new(), Vec::new());
        let (mut raw_bytes, mut bytes) = (0, 0);
        for (page, body) in self.pages() {
            let written =
                SerializedPageWriter::new(&mut head).write_page(CompressedPage::new(page, body.raw_length))?;
            head.flush()?;
            let length = written.compressed_size - body.bytes.len();
            headers.extend_from_slice(&head.inner().0[..length]);
            header_lengths.push(length);
            head.inner_mut().0.clear();
            (raw_bytes, bytes) = (raw_bytes + written.uncompressed_size, bytes + written.compressed_size);
        }
        let indexed = self.column.dictionary.is_some().then_some(Encoding::RLE_DICTIONARY);
        let metadata = ColumnChunkMetaData::builder(self.descriptor.clone())
            .set_compression(self.codec.for_parquet())
            .set_encodings([Encoding::PLAIN, Encoding::RLE].into_iter().chain(indexed).collect())
            .set_num_values(self.rows as i64)
            .set_total_compressed_size(bytes as i64)
            .set_total_uncompressed_size(raw_bytes as i64)
            .set_statistics(self.statistics());
        Ok(Prepared { headers, header_lengths, metadata, column_index: self.column_index()? })
    }

    /// There is none if a page has values but no bounds, since readers would then prune it.
    fn column_index(&self) -> Result<ColumnIndexMetaData> {
        let mut index = ColumnIndexBuilder::new(self.descriptor.physical_type());
        for (number, (page, _)) in self.column.pages.iter().enumerate() {
            let nulls = pages::page_rows(self.rows, number) as i64 - i64::from(page.values);
            match Bounds::of(self.storage, [page].into_iter()) {
                Some(bounds) => index.append(false, bounds.min.bytes, bounds.max.bytes, nulls),
                None if page.values == 0 => index.append(true, Vec::new(), Vec::new(), nulls),
                None => return Ok(ColumnIndexMetaData::NONE),
            }
        }
        Ok(index.build()?)
    }

    fn statistics(&self) -> Statistics {
        fn typed<T>(bounds: Option<Bounds>, nulls: u64, read: impl Fn(&[u8]) -> T) -> ValueStatistics<T> {
            let Some(Bounds { min, max }) = bounds else {
                return ValueStatistics::new(None, None, None, Some(nulls), false);
            };
            ValueStatistics::new(Some(read(&min.bytes)), Some(read(&max.bytes)), None, Some(nulls), false)
                .with_min_is_exact(min.exact)
                .with_max_is_exact(max.exact)
        }
        let summaries = self.column.pages.iter().map(|(summary, _)| summary);
        let nulls = self.rows as u64 - summaries.clone().map(|page| u64::from(page.values)).sum::<u64>();
        let bounds = Bounds::of(self.storage, summaries);
        match self.descriptor.physical_type() {
            Type::BOOLEAN => Statistics::Boolean(typed(bounds, nulls, |bytes| bytes[0] != 0)),
            Type::INT32 => Statistics::Int32(typed(bounds, nulls, pod_read_unaligned)),
            Type::INT64 => Statistics::Int64(typed(bounds, nulls, pod_read_unaligned)),
            Type::FLOAT => Statistics::Float(typed(bounds, nulls, pod_read_unaligned)),
            Type::DOUBLE => Statistics::Double(typed(bounds, nulls, pod_read_unaligned)),
            Type::BYTE_ARRAY => Statistics::ByteArray(typed(bounds, nulls, |bytes| ByteArray::from(bytes.to_vec()))),
            _ => Statistics::FixedLenByteArray(typed(bounds, nulls, |bytes| FixedLenByteArray::from(bytes.to_vec()))),
        }
    }
}

impl Prepared {
    pub fn write(self, column: ColumnPages, rows: usize, output: &mut Output) -> Result<Written> {
        let (mut headers, mut lengths) = (&self.headers[..], self.header_lengths.into_iter());
        // Gives the page's place and size.
        let mut write_page = |body: Body| {
            let start = output.position();
            output.write_all(headers.split_off(..lengths.next().unwrap_or(0)).unwrap_or_default())?;
            output.append(body.bytes).map(|()| (start as i64, (output.position() - start) as i32))
        };
        let dictionary = column.dictionary.map(|(_, body)| write_page(body)).transpose()?;
        let mut offset_index = OffsetIndexBuilder::new();
        for (index, (_, body)) in column.pages.into_iter().enumerate() {
            let (start, size) = write_page(body)?;
            offset_index.append_offset_and_size(start, size);
            offset_index.append_row_count(pages::page_rows(rows, index) as i64);
        }
        let offset_index = offset_index.build();
        let metadata = self.metadata.set_dictionary_page_offset(dictionary.map(|(start, _)| start));
        let metadata = metadata.set_data_page_offset(offset_index.page_locations[0].offset).build()?;
        Ok(Written { metadata, column_index: self.column_index, offset_index })
    }
}

/// Keeps the start of what it is given: more than a header without statistics can take.
#[derive(Default)]
struct Head(Vec<u8>);

impl Write for Head {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.extend_from_slice(&bytes[..bytes.len().min(64 - self.0.len())]);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
