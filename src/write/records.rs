//! The list of an input's records: as CSV, or through Arrow's and Parquet's own writers.

use crate::abi::Record;
use crate::commit::{Format, Output};
use crate::dialect::Position;
use anyhow::Result;
use arrow::array::{ArrayRef, BooleanArray, Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::ipc::writer::{FileWriter, StreamWriter};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use std::io::Write;
use std::sync::Arc;

const NUMBERS: [&str; 5] = ["record", "line", "offset", "length", "columns"];

pub enum RecordWriter<'a> {
    Csv(&'a mut Output),
    Parquet(Box<ArrowWriter<&'a mut Output>>),
    Arrow(FileWriter<&'a mut Output>),
    ArrowStream(StreamWriter<&'a mut Output>),
}

fn schema() -> SchemaRef {
    let numbers = NUMBERS.map(|name| Field::new(name, DataType::Int64, false));
    Schema::new([&numbers[..], &[Field::new("error", DataType::Boolean, false)]].concat()).into()
}

fn numbers((position, record): &(Position, Record)) -> [i64; 5] {
    let Position { offset, line, record: number } = *position;
    [number as i64, line as i64, offset as i64, record.length.into(), record.columns.into()]
}

impl<'a> RecordWriter<'a> {
    /// Takes the place of any earlier list.
    pub fn new(output: &'a mut Output, format: Format) -> Result<Self> {
        output.rewind()?;
        Ok(match format {
            Format::Parquet => {
                let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
                Self::Parquet(ArrowWriter::try_new(output, schema(), Some(properties))?.into())
            }
            Format::Arrow => Self::Arrow(FileWriter::try_new(output, &schema())?),
            Format::ArrowStream => Self::ArrowStream(StreamWriter::try_new(output, &schema())?),
            _ => {
                writeln!(output, "{},error", NUMBERS.join(","))?;
                Self::Csv(output)
            }
        })
    }

    /// A record that has another number of fields than `columns` is marked as an error.
    pub fn write(&mut self, records: &[(Position, Record)], columns: u32) -> Result<()> {
        let errors = records.iter().map(|(_, record)| record.columns != columns);
        let batch = || {
            let column = |index| Int64Array::from_iter_values(records.iter().map(|record| numbers(record)[index]));
            let numbers = (0..NUMBERS.len()).map(|index| Arc::new(column(index)) as ArrayRef);
            let errors = Arc::new(errors.clone().collect::<BooleanArray>()) as ArrayRef;
            RecordBatch::try_new(schema(), numbers.chain([errors]).collect())
        };
        match self {
            Self::Csv(output) => {
                for ([number, line, offset, length, columns], is_error) in records.iter().map(numbers).zip(errors) {
                    writeln!(output, "{number},{line},{offset},{length},{columns},{is_error}")?;
                }
            }
            Self::Parquet(writer) => writer.write(&batch()?)?,
            Self::Arrow(writer) => writer.write(&batch()?)?,
            Self::ArrowStream(writer) => writer.write(&batch()?)?,
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Csv(_) => {}
            Self::Parquet(mut writer) => drop(writer.finish()?),
            Self::Arrow(mut writer) => writer.finish()?,
            Self::ArrowStream(mut writer) => writer.finish()?,
        }
        Ok(())
    }
}
