//! A Parquet file, from finished pages. The `parquet` crate writes all the Thrift.

mod chunk;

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
    output: &'a mut Output,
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

    pub fn position(&self) -> usize {
        self.output.position()
    }

    pub fn write(&mut self, rows: usize, mut columns: Vec<ColumnPages>) -> Result<()> {
        if self.codec.runs_in_sink() {
            let bodies: Vec<_> = columns.iter_mut().flat_map(ColumnPages::bodies_mut).collect();
            bodies
                .into_par_iter()
                .try_for_each(|body| self.codec.compress(&body.bytes).map(|bytes| body.bytes = bytes.into()))?;
        }
        let (descriptors, storages, codec) = (self.schema.columns(), &self.storages, self.codec);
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
        let (mut chunks, mut column_index, mut offset_index) = (Vec::new(), Vec::new(), Vec::new());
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

        // The page index is addressed by the writer's own count, which must first catch up with the file.
        static FILLER: [u8; 1 << 20] = [0; 1 << 20];
        let written = self.output.position();
        let mut tracked = TrackedWrite::new(Skipping { skip: written, output: self.output });
        for start in (0..written).step_by(FILLER.len()) {
            tracked.write_all(&FILLER[..FILLER.len().min(written - start)])?;
        }
        ParquetMetaDataWriter::new_with_tracked(tracked, &metadata).finish()?;
        Ok(())
    }
}

/// Discards what it is given first.
struct Skipping<'a> {
    skip: usize,
    output: &'a mut Output,
}

impl Write for Skipping<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let skipped = self.skip.min(bytes.len());
        self.skip -= skipped;
        self.output.write_all(&bytes[skipped..])?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
