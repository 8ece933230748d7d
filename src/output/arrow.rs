//! Arrow IPC streams, and files: a file is a stream between a magic number and a footer.
//!
//! Arrow's `FileWriter` only lends its bytes, which would cost a copy of every buffer. Its `StreamEncoder` gives
//! them away, so that serves for both.

use super::{BatchWriter, Codec, Output};
use crate::engine::ArrowColumn;
use anyhow::Result;
use arrow::array::{ArrayData, RecordBatch, make_array};
use arrow::buffer::Buffer;
use arrow::datatypes::{Schema, SchemaRef};
use arrow::ipc::convert::IpcSchemaEncoder;
use arrow::ipc::writer::{IpcWriteOptions, StreamEncoder};
use arrow::ipc::{Block, CompressionType, FooterBuilder, MetadataVersion};
use bytes::Bytes;
use flatbuffers::FlatBufferBuilder;
use std::io::{self, Write};

const MAGIC: &[u8] = b"ARROW1";
/// The magic number is padded to the alignment of Arrow's buffers.
const FILE_HEADER_BYTES: usize = 64;
/// A message starts with a marker, and then the length of its metadata.
const MARKER_BYTES: usize = 4;
const PREFIX_BYTES: usize = 8;
/// Smaller buffers are copied.
const SHARED_BYTES: usize = 16 << 10;

pub struct Writer<'a> {
    pub output: &'a mut Output,
    schema: SchemaRef,
    encoder: StreamEncoder,
    is_stream: bool,
    /// Where each record batch is, for a file's footer.
    blocks: Vec<Block>,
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
        let encoder = StreamEncoder::try_new_with_options(&schema, options)?;
        if !is_stream {
            output.write_all(MAGIC)?;
            output.write_all(&[0; FILE_HEADER_BYTES - MAGIC.len()])?;
        }
        Ok(Writer { output, schema, encoder, is_stream, blocks: Vec::new() })
    }

    pub fn write(&mut self, rows: usize, columns: Vec<ArrowColumn>) -> Result<()> {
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

    pub fn finish(self) -> Result<()> {
        append(self.output, self.encoder.finish()?)?;
        if !self.is_stream {
            write_footer(self.output, &self.schema, &self.blocks)?;
        }
        Ok(())
    }
}

impl BatchWriter for Writer<'_> {
    fn write_batch(&mut self, batch: &RecordBatch) -> Result<()> {
        let buffers = self.encoder.encode(batch)?;
        if !self.is_stream {
            // The first batch comes after the schema's message, which has no body. No column has a dictionary.
            let schema_bytes = if self.blocks.is_empty() { header_bytes(&buffers, 0) } else { 0 };
            let header_bytes = header_bytes(&buffers, schema_bytes);
            let body_bytes = buffers.iter().map(Buffer::len).sum::<usize>() - schema_bytes - header_bytes;
            let offset = self.output.position() + schema_bytes;
            self.blocks.push(Block::new(offset as i64, header_bytes as i32, body_bytes as i64));
        }
        Ok(append(self.output, buffers)?)
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.finish()
    }
}

/// The size, without its body, of the message that starts `offset` bytes into the buffers.
fn header_bytes(buffers: &[Buffer], offset: usize) -> usize {
    let mut bytes = buffers.iter().flat_map(Buffer::as_slice).copied().skip(offset + MARKER_BYTES);
    let length = std::array::from_fn(|_| bytes.next().expect("the encoder gives whole messages"));
    PREFIX_BYTES + u32::from_le_bytes(length) as usize
}

/// Lets `Bytes` own an Arrow buffer.
struct SharedBuffer(Buffer);

impl AsRef<[u8]> for SharedBuffer {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

fn append(output: &mut Output, buffers: Vec<Buffer>) -> io::Result<()> {
    for buffer in buffers {
        if buffer.len() < SHARED_BYTES {
            output.write_all(&buffer)?;
        } else {
            output.append(Bytes::from_owner(SharedBuffer(buffer)))?;
        }
    }
    Ok(())
}

fn write_footer(output: &mut Output, schema: &Schema, blocks: &[Block]) -> io::Result<()> {
    let mut builder = FlatBufferBuilder::new();
    let dictionaries = builder.create_vector::<Block>(&[]);
    let record_batches = builder.create_vector(blocks);
    let schema = IpcSchemaEncoder::new().schema_to_fb_offset(&mut builder, schema);
    let mut footer = FooterBuilder::new(&mut builder);
    footer.add_version(MetadataVersion::V5);
    footer.add_schema(schema);
    footer.add_dictionaries(dictionaries);
    footer.add_recordBatches(record_batches);
    let footer = footer.finish();
    builder.finish(footer, None);

    let bytes = builder.finished_data();
    output.write_all(bytes)?;
    output.write_all(&(bytes.len() as i32).to_le_bytes())?;
    output.write_all(MAGIC)
}
