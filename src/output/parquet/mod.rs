//! A Parquet file, from finished pages. The `parquet` crate writes the page index and the footer.

mod chunk;
mod header;

use super::{Codec, Output, TableMetadata};
use crate::abi::{PAGE_ROWS, Storage};
use crate::pages::ColumnPages;
use anyhow::Result;
use bytes::Bytes;
use chunk::Chunk;
use parquet::arrow::{ARROW_SCHEMA_META_KEY, ArrowSchemaConverter, encode_arrow_schema};
use parquet::file::metadata::{
    FileMetaData, KeyValue, ParquetColumnIndex, ParquetMetaDataBuilder, ParquetMetaDataWriter, ParquetOffsetIndex,
    RowGroupMetaData, SortingColumn,
};
use parquet::file::writer::TrackedWrite;
use parquet::schema::types::SchemaDescPtr;
use rayon::prelude::*;
use std::io::{self, Write};

/// A row group with fewer pages has its headers made on one thread.
const PAGES_WORTH_SHARING: usize = 1000;
const MAGIC: &[u8] = b"PAR1";
const CREATED_BY: &str = concat!("csvgpu version ", env!("CARGO_PKG_VERSION"));

pub struct Writer<'a> {
    pub output: &'a mut Output,
    codec: Codec,
    storages: Vec<Storage>,
    order: Vec<SortingColumn>,
    schema: SchemaDescPtr,
    arrow_schema: String,
    groups: Vec<RowGroupMetaData>,
    column_index: ParquetColumnIndex,
    offset_index: ParquetOffsetIndex,
}

impl<'a> Writer<'a> {
    pub fn new(output: &'a mut Output, TableMetadata { writing, schema, recipe }: &TableMetadata) -> Result<Self> {
        // Readers can be told of an order only as far as its columns are in the file.
        let keys = recipe.order.iter().take_while(|key| (key.column as usize) < recipe.written);
        output.append(Bytes::from_static(MAGIC))?;
        Ok(Writer {
            output,
            codec: writing.codec,
            storages: recipe.columns.clone(),
            order: keys
                .map(|key| SortingColumn {
                    column_idx: key.column as i32,
                    descending: key.descending,
                    nulls_first: false,
                })
                .collect(),
            schema: ArrowSchemaConverter::new().convert(schema)?.into(),
            arrow_schema: encode_arrow_schema(schema),
            groups: Vec::new(),
            column_index: Vec::new(),
            offset_index: Vec::new(),
        })
    }

    pub fn write(&mut self, rows: usize, mut columns: Vec<ColumnPages>) -> Result<()> {
        if self.codec.runs_in_sink() {
            let bodies: Vec<_> = columns.iter_mut().flat_map(ColumnPages::bodies_mut).collect();
            bodies.into_par_iter().try_for_each(|body| {
                body.bytes = self.codec.compress(&body.bytes)?.into();
                anyhow::Ok(())
            })?;
        }
        let descriptors = self.schema.columns();
        let storages = &self.storages;
        let codec = self.codec;
        let prepare = |index: usize| {
            Chunk { column: &columns[index], descriptor: &descriptors[index], storage: storages[index], rows, codec }
                .prepare()
        };
        let prepared: Vec<_> = if columns.len() * rows.div_ceil(PAGE_ROWS) < PAGES_WORTH_SHARING {
            (0..columns.len()).map(prepare).collect::<Result<_>>()?
        } else {
            (0..columns.len()).into_par_iter().map(prepare).collect::<Result<_>>()?
        };
        let start = self.output.position();
        let mut chunks = Vec::new();
        let mut column_index = Vec::new();
        let mut offset_index = Vec::new();
        for (column, prepared) in columns.into_iter().zip(prepared) {
            let written = prepared.write(column, rows, self.output)?;
            chunks.push(written.metadata);
            column_index.push(written.column_index);
            offset_index.push(written.offset_index);
        }
        let group = RowGroupMetaData::builder(self.schema.clone())
            .set_sorting_columns((!self.order.is_empty()).then(|| self.order.clone()))
            .set_num_rows(rows as i64)
            .set_file_offset(start as i64)
            .set_total_byte_size(chunks.iter().map(|chunk| chunk.uncompressed_size()).sum())
            .set_column_metadata(chunks);
        self.groups.push(group.build()?);
        self.column_index.push(column_index);
        self.offset_index.push(offset_index);
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let rows = self.groups.iter().map(RowGroupMetaData::num_rows).sum();
        let arrow_schema = KeyValue::new(ARROW_SCHEMA_META_KEY.into(), self.arrow_schema);
        let file = FileMetaData::new(1, rows, Some(CREATED_BY.into()), Some(vec![arrow_schema]), self.schema, None);
        let metadata = ParquetMetaDataBuilder::new(file)
            .set_row_groups(self.groups)
            .set_column_index(Some(self.column_index))
            .set_offset_index(Some(self.offset_index))
            .build();

        let tracked = tracked_from_position(self.output)?;
        ParquetMetaDataWriter::new_with_tracked(tracked, &metadata).finish()?;
        Ok(())
    }
}

/// The footer addresses the page index by a `TrackedWrite`'s count of bytes, which can only start at zero. So the
/// count is first brought up to the output's position, over a sink.
fn tracked_from_position(output: &mut Output) -> io::Result<TrackedWrite<Box<dyn Write + '_>>> {
    static FILLER: [u8; 1 << 20] = [0; 1 << 20];
    let mut tracked: TrackedWrite<Box<dyn Write>> = TrackedWrite::new(Box::new(io::sink()));
    while tracked.bytes_written() < output.position() {
        let behind = output.position() - tracked.bytes_written();
        tracked.write_all(&FILLER[..behind.min(FILLER.len())])?;
    }
    tracked.flush()?;
    *tracked.inner_mut() = Box::new(output);
    Ok(tracked)
}
