use super::{Context, faults, overlap};
use crate::abi::Record;
use crate::cli::Records;
use crate::fault::Position;
use crate::output::{BatchWriter, Destination, Format, Output};
use crate::run::{Attempt, Passes, Work};
use anyhow::Result;
use arrow::array::{ArrayRef, BooleanArray, Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use std::io::Write;
use std::sync::Arc;

const NUMBERS: [&str; 5] = ["record", "line", "offset", "length", "columns"];

fn numbers(position: Position, record: &Record) -> [i64; 5] {
    let Position { offset, line, record: number } = position;
    [number as i64, line as i64, offset as i64, record.length.into(), record.columns.into()]
}

pub fn run(arguments: &Records, context: &Context) -> Result<()> {
    let destination = Destination::new(arguments.output.as_deref())?;
    let options = arguments.read.options()?;
    let inputs = arguments.read.inputs(arguments.input.as_slice())?;
    overlap::refuse(&[&destination], &inputs.files, &arguments.read.flag_files())?;
    let mut output = Output::create(&destination, options.engine.threads())?;
    context.runtime().read(&inputs, &options, Work::List, |passes| {
        output.rewind()?;
        match arguments.output.as_deref().and_then(Format::of_path) {
            Some(format) => write_table(passes, &mut output, format),
            None => write_csv(passes, &mut output),
        }
    })?;
    output.commit(false).map(drop)
}

fn write_csv(passes: &Passes, output: &mut Output) -> Attempt<()> {
    let expected = passes.plan.sources.layouts[0].shape.columns;
    writeln!(output, "{},error", NUMBERS.join(","))?;
    let ledger = passes.list(|records| {
        records.iter().try_for_each(|(position, record)| {
            let [number, line, offset, length, columns] = numbers(*position, record);
            Ok(writeln!(output, "{number},{line},{offset},{length},{columns},{}", record.columns != expected)?)
        })
    })?;
    Ok(faults::fail_if_fatal(&ledger)?)
}

fn write_table(passes: &Passes, output: &mut Output, format: Format) -> Attempt<()> {
    let expected = passes.plan.sources.layouts[0].shape.columns;
    let fields = NUMBERS.map(|name| Field::new(name, DataType::Int64, false));
    let schema = Arc::new(Schema::new([&fields[..], &[Field::new("error", DataType::Boolean, false)]].concat()));
    let mut writer = BatchWriter::new(output, format, schema.clone())?;
    let ledger = passes.list(|records| {
        let column = |index: usize| {
            Arc::new(Int64Array::from_iter_values(
                records.iter().map(|(position, record)| numbers(*position, record)[index]),
            )) as ArrayRef
        };
        let errors = Arc::new(BooleanArray::from(
            records.iter().map(|(_, record)| record.columns != expected).collect::<Vec<_>>(),
        )) as ArrayRef;
        writer.write(&RecordBatch::try_new(schema.clone(), (0..NUMBERS.len()).map(column).chain([errors]).collect())?)
    })?;
    faults::fail_if_fatal(&ledger)?;
    Ok(writer.finish()?)
}
