//! Where rows go: Parquet, Arrow and text, and the files that hold them.

mod access;
mod arrow;
mod batches;
mod dataset;
mod destination;
mod file;
mod medium;
mod metadata;
mod parallel;
mod parquet;
mod record_batch;
mod sink;
mod temporary;
mod text;
mod window;

pub use batches::BatchWriter;
pub use dataset::{Dataset, DatasetOptions, Mode, TaskOutput};
pub use destination::Destination;
pub use file::Output;
pub use metadata::{TableMetadata, WriteOptions};
pub use record_batch::record_batch;
pub use sink::Sink;
pub use text::{TextFormat, TextWriter};

use crate::engine::{Group, GroupColumns};
use anyhow::{Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Parquet,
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

    /// As `--format` names it.
    pub fn flag_value(self) -> &'static str {
        if self == Format::ArrowStream { "arrow-stream" } else { self.extension() }
    }

    pub fn extension(self) -> &'static str {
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
