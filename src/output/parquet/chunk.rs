//! One column chunk: its pages' headers, its statistics and its part of the page index.

use super::header;
use crate::abi::Storage;
use crate::output::{Codec, Output};
use crate::pages::{self, Body, Bounds, ColumnPages};
use anyhow::Result;
use bytemuck::pod_read_unaligned;
use parquet::basic::{Encoding, Type};
use parquet::data_type::{ByteArray, FixedLenByteArray};
use parquet::file::metadata::{
    ColumnChunkMetaData, ColumnChunkMetaDataBuilder, ColumnIndexBuilder, OffsetIndexBuilder,
};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::offset_index::OffsetIndexMetaData;
use parquet::file::statistics::{Statistics, ValueStatistics};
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
    /// The dictionary page's header comes first, if there is one.
    headers: Vec<Vec<u8>>,
    metadata: ColumnChunkMetaDataBuilder,
    column_index: ColumnIndexMetaData,
}

pub struct Written {
    pub metadata: ColumnChunkMetaData,
    pub column_index: ColumnIndexMetaData,
    pub offset_index: OffsetIndexMetaData,
}

impl Chunk<'_> {
    pub fn prepare(&self) -> Result<Prepared> {
        let mut headers = Vec::new();
        let mut encodings = vec![Encoding::PLAIN, Encoding::RLE];
        let mut data_encoding = Encoding::PLAIN;
        if let Some((dictionary, body)) = &self.column.dictionary {
            headers.push(header::dictionary_page(body, dictionary.values as usize));
            data_encoding = Encoding::RLE_DICTIONARY;
            encodings.push(data_encoding);
        }
        for (number, (_, body)) in self.column.pages.iter().enumerate() {
            headers.push(header::data_page(body, pages::page_rows(self.rows, number), data_encoding));
        }
        let header_bytes: usize = headers.iter().map(Vec::len).sum();
        let bytes = header_bytes + self.column.bodies().map(|body| body.bytes.len()).sum::<usize>();
        let raw_bytes = header_bytes + self.column.bodies().map(|body| body.raw_length).sum::<usize>();
        let metadata = ColumnChunkMetaData::builder(self.descriptor.clone())
            .set_compression(self.codec.for_parquet())
            .set_encodings(encodings)
            .set_num_values(self.rows as i64)
            .set_total_compressed_size(bytes as i64)
            .set_total_uncompressed_size(raw_bytes as i64)
            .set_statistics(self.statistics());
        Ok(Prepared { headers, metadata, column_index: self.column_index()? })
    }

    /// A chunk has no index if a page has values but no bounds, since readers would then prune it.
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
        let mut headers = self.headers.into_iter();
        let mut dictionary_offset = None;
        if let Some((_, body)) = column.dictionary
            && let Some(header) = headers.next()
        {
            dictionary_offset = Some(output.position() as i64);
            write_page(output, &header, body)?;
        }
        let mut offset_index = OffsetIndexBuilder::new();
        for (number, ((_, body), header)) in column.pages.into_iter().zip(headers).enumerate() {
            let start = output.position();
            write_page(output, &header, body)?;
            offset_index.append_offset_and_size(start as i64, (output.position() - start) as i32);
            offset_index.append_row_count(pages::page_rows(rows, number) as i64);
        }
        let offset_index = offset_index.build();
        let metadata = self.metadata.set_dictionary_page_offset(dictionary_offset);
        let metadata = metadata.set_data_page_offset(offset_index.page_locations[0].offset).build()?;
        Ok(Written { metadata, column_index: self.column_index, offset_index })
    }
}

fn write_page(output: &mut Output, header: &[u8], body: Body) -> io::Result<()> {
    output.write_all(header)?;
    output.append(body.bytes)
}
