//! An engine's row group as one of Arrow's own batches, for the code that formats values.

use crate::engine::{ArrowColumn, Group, GroupColumns};
use anyhow::{Context, Result, bail};
use arrow::array::{ArrayData, ArrayRef, RecordBatch, make_array};
use arrow::buffer::Buffer;
use arrow::datatypes::{DataType, SchemaRef};
use rayon::prelude::*;

/// The group's buffers are not compressed.
pub fn record_batch(schema: &SchemaRef, group: Group) -> Result<RecordBatch> {
    let GroupColumns::Arrow(columns) = group.columns else { bail!("the engine did not make Arrow buffers") };
    let columns = columns.into_par_iter().zip(&schema.fields()[..]);
    let arrays: Vec<_> =
        columns.map(|(column, field)| array(field.data_type(), group.rows, column)).collect::<Result<_>>()?;
    Ok(RecordBatch::try_from_iter(schema.fields().iter().map(|field| field.name()).zip(arrays))?)
}

fn array(data_type: &DataType, rows: usize, column: ArrowColumn) -> Result<ArrayRef> {
    let data_type = match data_type {
        // The zone is always UTC, which Arrow cannot format by its name without a database of zones.
        DataType::Timestamp(unit, Some(_)) => DataType::Timestamp(*unit, Some("+00:00".into())),
        other => other.clone(),
    };
    let mut buffers = column.buffers.into_iter().map(|body| Buffer::from(body.bytes));
    let validity = buffers.next().context("a column has no buffers")?;
    let builder = ArrayData::builder(data_type).len(rows).null_bit_buffer((column.nulls > 0).then_some(validity));
    Ok(make_array(builder.buffers(buffers.collect()).align_buffers(true).build()?))
}
