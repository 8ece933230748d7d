//! Writes batches that were made on the host, through Arrow's and Parquet's own writers.

use super::{Format, Output};
use anyhow::Result;
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow::ipc::writer::{FileWriter, StreamWriter};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

pub enum BatchWriter<'a> {
    Parquet(ArrowWriter<&'a mut Output>),
    Arrow(FileWriter<&'a mut Output>),
    ArrowStream(StreamWriter<&'a mut Output>),
}

impl<'a> BatchWriter<'a> {
    pub fn new(output: &'a mut Output, format: Format, schema: SchemaRef) -> Result<Self> {
        Ok(match format {
            Format::Parquet => {
                let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
                Self::Parquet(ArrowWriter::try_new(output, schema, Some(properties))?)
            }
            Format::Arrow => Self::Arrow(FileWriter::try_new(output, &schema)?),
            Format::ArrowStream => Self::ArrowStream(StreamWriter::try_new(output, &schema)?),
        })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        match self {
            Self::Parquet(writer) => writer.write(batch)?,
            Self::Arrow(writer) => writer.write(batch)?,
            Self::ArrowStream(writer) => writer.write(batch)?,
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Parquet(mut writer) => drop(writer.finish()?),
            Self::Arrow(mut writer) => writer.finish()?,
            Self::ArrowStream(mut writer) => writer.finish()?,
        }
        Ok(())
    }
}
