//! One column chunk: its pages' headers, its statistics and its part of the page index.

use crate::abi::Storage;
use crate::pages::{self, Body, Bounds, ColumnPages};
use crate::sink::{Codec, Output};
use anyhow::Result;
use bytemuck::pod_read_unaligned;
use parquet::basic::{Encoding, Type};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::data_type::{ByteArray, FixedLenByteArray};
use parquet::file::metadata::{ColumnChunkMetaData, ColumnIndexBuilder, OffsetIndexBuilder};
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

pub struct Written {
    pub metadata: ColumnChunkMetaData,
    pub column_index: ColumnIndexMetaData,
    pub offset_index: OffsetIndexMetaData,
}

impl Chunk<'_> {
    pub fn write(&self, output: &mut Output) -> Result<Written> {
        let start = output.position() as i64;
        let mut pages = Pages { headers: TrackedWrite::new(Head::default()), output, raw_bytes: 0 };
        let mut encodings = vec![Encoding::PLAIN, Encoding::RLE];
        let mut encoding = Encoding::PLAIN;
        if let Some((dictionary, body)) = &self.column.dictionary {
            pages.write(
                Page::DictionaryPage {
                    buf: body.bytes.clone(),
                    num_values: dictionary.values,
                    encoding,
                    is_sorted: false,
                },
                body,
            )?;
            encoding = Encoding::RLE_DICTIONARY;
            encodings.push(encoding);
        }
        let data_start = pages.output.position() as i64;
        let mut offset_index = OffsetIndexBuilder::new();
        for (index, (_, body)) in self.column.pages.iter().enumerate() {
            let (rows, page_start) = (pages::page_rows(self.rows, index), pages.output.position());
            let (buf, levels) = (body.bytes.clone(), Encoding::RLE);
            pages.write(
                Page::DataPage {
                    buf,
                    num_values: rows as u32,
                    encoding,
                    def_level_encoding: levels,
                    rep_level_encoding: levels,
                    statistics: None,
                },
                body,
            )?;
            offset_index.append_offset_and_size(page_start as i64, (pages.output.position() - page_start).try_into()?);
            offset_index.append_row_count(rows as i64);
        }
        let metadata = ColumnChunkMetaData::builder(self.descriptor.clone())
            .set_compression(self.codec.for_parquet())
            .set_encodings(encodings)
            .set_num_values(self.rows as i64)
            .set_dictionary_page_offset(self.column.dictionary.is_some().then_some(start))
            .set_data_page_offset(data_start)
            .set_total_compressed_size(pages.output.position() as i64 - start)
            .set_total_uncompressed_size(pages.raw_bytes as i64)
            .set_statistics(self.statistics());
        Ok(Written {
            metadata: metadata.build()?,
            column_index: self.column_index()?,
            offset_index: offset_index.build(),
        })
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

/// Writes pages without copying their bodies: the crate's writer is only asked for the headers.
struct Pages<'a> {
    headers: TrackedWrite<Head>,
    output: &'a mut Output,
    raw_bytes: usize,
}

impl Pages<'_> {
    fn write(&mut self, page: Page, body: &Body) -> Result<()> {
        let written =
            SerializedPageWriter::new(&mut self.headers).write_page(CompressedPage::new(page, body.raw_length))?;
        self.headers.flush()?;
        self.raw_bytes += written.uncompressed_size;
        let head = &mut self.headers.inner_mut().0;
        self.output.write_all(&head[..written.compressed_size - body.bytes.len()])?;
        head.clear();
        Ok(self.output.append(body.bytes.clone())?)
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
