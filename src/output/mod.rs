//! Where rows go: Parquet and Arrow, and the files that hold them.

mod access;
mod arrow;
mod codec;
mod dataset;
mod file;
mod parallel;
mod parquet;
mod sink;
mod staging;
mod temporary;

pub use codec::Codec;
pub use file::{Destination, Output};
pub use sink::{Sink, TableMetadata, WriteOptions};

use crate::engine::{Group, GroupColumns};
use ::arrow::array::RecordBatch;
use ::arrow::datatypes::SchemaRef;
use anyhow::{Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Parquet,
    /// An Arrow IPC file, also known as Feather
    Arrow,
    ArrowStream,
}

impl Format {
    pub fn of_path(path: &std::path::Path) -> Option<Format> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "parquet" | "pq" => Some(Format::Parquet),
            "arrow" | "feather" | "ipc" => Some(Format::Arrow),
            "arrows" => Some(Format::ArrowStream),
            _ => None,
        }
    }

    fn extension(self) -> &'static str {
        match self {
            Format::Parquet => "parquet",
            Format::Arrow => "arrow",
            Format::ArrowStream => "arrows",
        }
    }
}

enum TableWriter<'a> {
    Parquet(Box<parquet::Writer<'a>>),
    Arrow(Box<arrow::Writer<'a>>),
}

impl<'a> TableWriter<'a> {
    fn new(output: &'a mut Output, metadata: &TableMetadata) -> Result<Self> {
        let WriteOptions { format, codec, .. } = metadata.writing;
        Ok(match format {
            Format::Parquet => Self::Parquet(Box::new(parquet::Writer::new(output, metadata)?)),
            _ => Self::Arrow(Box::new(arrow::Writer::new(
                output,
                format == Format::ArrowStream,
                codec,
                metadata.schema.clone(),
            )?)),
        })
    }

    fn output(&mut self) -> &mut Output {
        match self {
            Self::Parquet(writer) => writer.output,
            Self::Arrow(writer) => writer.output,
        }
    }

    fn write(&mut self, group: Group) -> Result<()> {
        match (&mut *self, group.columns) {
            (Self::Parquet(writer), GroupColumns::Pages(columns)) => writer.write(group.rows, columns)?,
            (Self::Arrow(writer), GroupColumns::Arrow(columns)) => writer.write(group.rows, columns)?,
            _ => bail!("the engine made rows in another form than was asked for"),
        }
        Ok(self.output().end_group()?)
    }

    /// Ends the table. The output has yet to be committed.
    fn finish(self) -> Result<()> {
        match self {
            Self::Parquet(writer) => writer.finish(),
            Self::Arrow(writer) => writer.finish(),
        }
    }
}

/// Writes batches that were made on the host.
pub fn batch_writer(output: &mut Output, format: Format, schema: SchemaRef) -> Result<Box<dyn BatchWriter + '_>> {
    Ok(match format {
        Format::Parquet => {
            let properties =
                ::parquet::file::properties::WriterProperties::builder().set_compression(Codec::Snappy.for_parquet());
            Box::new(::parquet::arrow::ArrowWriter::try_new(output, schema, Some(properties.build()))?)
        }
        _ => Box::new(arrow::Writer::new(output, format == Format::ArrowStream, Codec::None, schema)?),
    })
}

pub trait BatchWriter {
    fn write_batch(&mut self, batch: &RecordBatch) -> Result<()>;
    fn close(self: Box<Self>) -> Result<()>;
}

impl BatchWriter for ::parquet::arrow::ArrowWriter<&mut Output> {
    fn write_batch(&mut self, batch: &RecordBatch) -> Result<()> {
        Ok(self.write(batch)?)
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        self.finish()?;
        Ok(())
    }
}
