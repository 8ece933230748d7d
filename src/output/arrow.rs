//! Arrow IPC files and streams.

use super::{BatchWriter, Codec, Output};
use crate::engine::ArrowColumn;
use anyhow::Result;
use arrow::array::{ArrayData, RecordBatch, make_array};
use arrow::buffer::Buffer;
use arrow::datatypes::SchemaRef;
use arrow::ipc::CompressionType;
use arrow::ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use bytes::Bytes;
use std::io::{self, Write};

/// Smaller buffers are copied.
const LENT_BYTES: usize = 16 << 10;

pub struct Writer<'a> {
    schema: SchemaRef,
    inner: Inner<'a>,
}

enum Inner<'a> {
    File(FileWriter<Lender<'a>>),
    Stream(StreamWriter<Lender<'a>>),
}

impl<'a> Writer<'a> {
    pub fn new(output: &'a mut Output, is_stream: bool, codec: Codec, schema: SchemaRef) -> Result<Self> {
        let options = IpcWriteOptions::default();
        let options = match codec {
            Codec::Zstd(level) => {
                options.try_with_compression(Some(CompressionType::ZSTD))?.try_with_compression_level(Some(level))?
            }
            Codec::Lz4 => options.try_with_compression(Some(CompressionType::LZ4_FRAME))?,
            _ => options,
        };
        let output = Lender { output, buffers: Vec::new() };
        let inner = if is_stream {
            Inner::Stream(StreamWriter::try_new_with_options(output, &schema, options)?)
        } else {
            Inner::File(FileWriter::try_new_with_options(output, &schema, options)?)
        };
        Ok(Writer { schema, inner })
    }

    pub fn position(&self) -> usize {
        match &self.inner {
            Inner::File(writer) => writer.get_ref().output.position(),
            Inner::Stream(writer) => writer.get_ref().output.position(),
        }
    }

    pub fn write(&mut self, rows: usize, columns: Vec<ArrowColumn>) -> Result<()> {
        let lender = match &mut self.inner {
            Inner::File(writer) => writer.get_mut(),
            Inner::Stream(writer) => writer.get_mut(),
        };
        lender.buffers = columns
            .iter()
            .flat_map(|column| &column.buffers)
            .filter(|buffer| buffer.len() >= LENT_BYTES)
            .cloned()
            .collect();
        let arrays = self.schema.fields().iter().zip(columns).map(|(field, column)| {
            let validity = (column.nulls > 0).then_some(column.validity);
            let builder = ArrayData::builder(field.data_type().clone())
                .len(rows)
                .null_count(column.nulls)
                .null_bit_buffer(validity)
                .buffers(column.buffers);
            // SAFETY: engines vouch for each column's layout; checking it again would touch every value.
            let data = unsafe { builder.align_buffers(true).build_unchecked() };
            debug_assert!(data.validate_full().is_ok());
            make_array(data)
        });
        self.write_batch(&RecordBatch::try_new(self.schema.clone(), arrays.collect())?)
    }

    pub fn finish(mut self) -> Result<()> {
        Ok(match &mut self.inner {
            Inner::File(writer) => writer.finish(),
            Inner::Stream(writer) => writer.finish(),
        }?)
    }
}

impl BatchWriter for Writer<'_> {
    fn write_batch(&mut self, batch: &RecordBatch) -> Result<()> {
        Ok(match &mut self.inner {
            Inner::File(writer) => writer.write(batch),
            Inner::Stream(writer) => writer.write(batch),
        }?)
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.finish()
    }
}

/// Knows a row group's buffers when Arrow's writer passes them back, and hands them on without a copy.
struct Lender<'a> {
    output: &'a mut Output,
    buffers: Vec<Buffer>,
}

struct Lent(Buffer);

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Write for Lender<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let is_it = |buffer: &Buffer| std::ptr::eq(buffer.as_slice(), bytes);
        match (bytes.len() >= LENT_BYTES).then(|| self.buffers.iter().position(is_it)).flatten() {
            Some(index) => {
                self.output.append(Bytes::from_owner(Lent(self.buffers.remove(index)))).map(|()| bytes.len())
            }
            None => self.output.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
