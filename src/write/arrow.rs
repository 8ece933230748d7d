//! Arrow IPC streams, and files: a file is a stream between a magic number and a footer.
//!
//! Arrow's own writers would copy each buffer, and could not take one that an engine has compressed. So they make only
//! the schema here.

use super::TableMetadata;
use crate::commit::{Format, Output};
use crate::engine::ArrowColumn;
use crate::pages::{Body, Codec};
use anyhow::Result;
use arrow::datatypes::{Schema, SchemaRef};
use arrow::ipc::convert::IpcSchemaEncoder;
use arrow::ipc::{self, Block, Buffer, CompressionType, FieldNode, MessageHeader, MetadataVersion};
use flatbuffers::{FlatBufferBuilder, UnionWIPOffset, WIPOffset};
use std::io::{self, Write};

const MAGIC: &[u8] = b"ARROW1";
/// Messages and buffers start at multiples of this.
const ALIGNMENT: usize = 64;
/// A message starts with this marker, and then the length of its metadata.
const MARKER: [u8; 4] = [0xff; 4];
const PREFIX_BYTES: usize = 8;

pub struct Writer<'a> {
    pub output: &'a mut Output,
    schema: SchemaRef,
    compression: Option<CompressionType>,
    is_stream: bool,
    /// Where each record batch is, for a file's footer.
    blocks: Vec<Block>,
}

impl<'a> Writer<'a> {
    pub fn new(output: &'a mut Output, TableMetadata { writing, schema, .. }: &TableMetadata) -> Result<Self> {
        let (is_stream, codec, schema) = (writing.format == Format::ArrowStream, writing.codec, schema.clone());
        if !is_stream {
            output.write_all(MAGIC)?;
            align(output)?;
        }
        let mut builder = FlatBufferBuilder::new();
        let header = IpcSchemaEncoder::new().schema_to_fb_offset(&mut builder, &schema).as_union_value();
        write_metadata(output, builder, MessageHeader::Schema, header, 0)?;
        let compression = match codec {
            Codec::None => None,
            Codec::Zstd | Codec::ZstdLevel(_) => Some(CompressionType::ZSTD),
            Codec::Lz4Frame => Some(CompressionType::LZ4_FRAME),
            Codec::Snappy | Codec::Gzip | Codec::Lz4 => unreachable!("{codec:?} is refused for Arrow"),
        };
        Ok(Writer { output, schema, compression, is_stream, blocks: Vec::new() })
    }

    pub fn write(&mut self, rows: usize, columns: Vec<ArrowColumn>) -> Result<()> {
        let nodes: Vec<_> = columns.iter().map(|column| FieldNode::new(rows as i64, column.nulls as i64)).collect();
        let bodies: Vec<Body> = columns.into_iter().flat_map(|column| column.buffers).collect();
        let mut buffers = Vec::new();
        let mut body_bytes = 0;
        for body in &bodies {
            let length = self.stored_bytes(body);
            buffers.push(Buffer::new(body_bytes as i64, length as i64));
            body_bytes += length.next_multiple_of(ALIGNMENT);
        }

        let start = self.output.position();
        let mut builder = FlatBufferBuilder::new();
        let batch = ipc::RecordBatchArgs {
            length: rows as i64,
            nodes: Some(builder.create_vector(&nodes)),
            buffers: Some(builder.create_vector(&buffers)),
            compression: self.compression.map(|codec| {
                ipc::BodyCompression::create(&mut builder, &ipc::BodyCompressionArgs { codec, ..Default::default() })
            }),
            variadicBufferCounts: None,
        };
        let header = ipc::RecordBatch::create(&mut builder, &batch).as_union_value();
        write_metadata(self.output, builder, MessageHeader::RecordBatch, header, body_bytes)?;
        if !self.is_stream {
            self.blocks.push(Block::new(start as i64, (self.output.position() - start) as i32, body_bytes as i64));
        }
        for body in bodies.into_iter().filter(|body| body.raw_length > 0) {
            if self.compression.is_some() {
                self.output.write_all(&(body.raw_length as i64).to_le_bytes())?;
            }
            self.output.append(body.bytes)?;
            align(self.output)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.output.write_all(&MARKER)?;
        self.output.write_all(&0u32.to_le_bytes())?;
        if !self.is_stream {
            write_footer(self.output, &self.schema, &self.blocks)?;
        }
        Ok(())
    }

    /// An empty buffer takes nothing. Any other that is compressed follows its raw length.
    fn stored_bytes(&self, body: &Body) -> usize {
        match self.compression {
            _ if body.raw_length == 0 => 0,
            Some(_) => size_of::<i64>() + body.bytes.len(),
            None => body.bytes.len(),
        }
    }
}

fn align(output: &mut Output) -> io::Result<()> {
    let padding = output.position().next_multiple_of(ALIGNMENT) - output.position();
    output.write_all(&[0; ALIGNMENT][..padding])
}

/// Writes all of a message but its body. `header` is in `builder`.
fn write_metadata(
    output: &mut Output,
    mut builder: FlatBufferBuilder,
    kind: MessageHeader,
    header: WIPOffset<UnionWIPOffset>,
    body_bytes: usize,
) -> io::Result<()> {
    let mut message = ipc::MessageBuilder::new(&mut builder);
    message.add_version(MetadataVersion::V5);
    message.add_header_type(kind);
    message.add_header(header);
    message.add_bodyLength(body_bytes as i64);
    let message = message.finish();
    builder.finish(message, None);

    let bytes = builder.finished_data();
    let padded = (PREFIX_BYTES + bytes.len()).next_multiple_of(ALIGNMENT) - PREFIX_BYTES;
    output.write_all(&MARKER)?;
    output.write_all(&(padded as u32).to_le_bytes())?;
    output.write_all(bytes)?;
    align(output)
}

fn write_footer(output: &mut Output, schema: &Schema, blocks: &[Block]) -> io::Result<()> {
    let mut builder = FlatBufferBuilder::new();
    let dictionaries = builder.create_vector::<Block>(&[]);
    let record_batches = builder.create_vector(blocks);
    let schema = IpcSchemaEncoder::new().schema_to_fb_offset(&mut builder, schema);
    let mut footer = ipc::FooterBuilder::new(&mut builder);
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
