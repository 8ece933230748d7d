//! Row groups as Arrow's own batches, and the sinks that want them so.

use super::sink::RowGroups;
use super::{TableMetadata, TableSink, WriteOptions};
use crate::engine::{ArrowColumn, Group, GroupColumns};
use crate::error;
use crate::runtime::JobContext;
use crate::schema::Type;
use anyhow::{Context, Result, bail};
use arrow::array::{ArrayData, ArrayRef, RecordBatch, make_array};
use arrow::buffer::Buffer;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use bytes::Bytes;
use crossbeam_channel::Sender;
use rayon::prelude::*;

/// The group's buffers are not compressed. `keep` makes Arrow's buffer of each.
pub fn record_batch(
    schema: &SchemaRef,
    group: Group,
    keep: fn(Bytes) -> Buffer,
    context: &JobContext,
) -> Result<RecordBatch> {
    let GroupColumns::Arrow(columns) = group.columns else { bail!("the engine did not make Arrow buffers") };
    let array = |(column, field): (ArrowColumn, &Field)| -> Result<ArrayRef> {
        let mut buffers = column.buffers.into_iter().map(|body| keep(body.bytes));
        let validity = buffers.next().context("a column has no buffers")?;
        let builder = ArrayData::builder(field.data_type().clone()).len(group.rows);
        let builder = builder.null_bit_buffer((column.nulls > 0).then_some(validity)).buffers(buffers.collect());
        Ok(make_array(builder.align_buffers(true).build()?))
    };
    let columns = columns.into_par_iter().zip(schema.fields().par_iter().map(AsRef::as_ref));
    let arrays = context.workers.pool()?.install(|| columns.map(array).collect::<Result<_>>())?;
    Ok(RecordBatch::try_new(schema.clone(), arrays)?)
}

/// Arrow cannot format a time in a named zone without a database of zones. Ours is always UTC.
pub(super) fn printable(schema: &Schema) -> SchemaRef {
    let field = |field: &Field| match field.data_type() {
        DataType::Timestamp(unit, Some(_)) => {
            field.clone().with_data_type(DataType::Timestamp(*unit, Some("+00:00".into())))
        }
        _ => field.clone(),
    };
    Schema::new(schema.fields().iter().map(|own| field(own)).collect::<Vec<_>>()).into()
}

/// Keeps the start of a table, to be printed.
#[derive(Default)]
pub struct FirstRows {
    pub wanted: usize,
    pub fields: Vec<(String, Type)>,
    pub batches: Vec<RecordBatch>,
}

impl FirstRows {
    pub fn rows(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }
}

impl TableSink for FirstRows {
    fn options(&self) -> WriteOptions {
        WriteOptions::PLAIN_ARROW
    }

    fn write(&mut self, metadata: &TableMetadata, groups: RowGroups, context: &JobContext) -> Result<()> {
        let schema = printable(&metadata.schema);
        self.fields = metadata.table.fields.clone();
        self.batches.clear();
        for group in groups {
            let group = group?;
            let rows = group.rows.min(self.wanted - self.rows());
            if rows > 0 {
                self.batches.push(record_batch(&schema, group, Buffer::from, context)?.slice(0, rows));
            }
        }
        Ok(())
    }
}

/// A table's schema comes first, and then its batches.
pub enum Streamed {
    Schema(SchemaRef),
    Batch(RecordBatch),
}

/// Hands a table to another thread.
pub struct ChannelSink {
    sender: Sender<Streamed>,
    has_schema: bool,
    has_batches: bool,
}

impl ChannelSink {
    pub fn new(sender: Sender<Streamed>) -> Self {
        ChannelSink { sender, has_schema: false, has_batches: false }
    }

    fn send(&self, item: Streamed) -> Result<()> {
        self.sender.send(item).map_err(|_| error::cancelled())
    }
}

impl TableSink for ChannelSink {
    fn options(&self) -> WriteOptions {
        WriteOptions::PLAIN_ARROW
    }

    fn can_rewind(&self) -> bool {
        false
    }

    fn write(&mut self, metadata: &TableMetadata, groups: RowGroups, context: &JobContext) -> Result<()> {
        if self.has_batches {
            return Err(error::system("cannot start again, since some batches have been read", "pass ⟨engine=cpu⟩"));
        }
        if !std::mem::replace(&mut self.has_schema, true) {
            self.send(Streamed::Schema(metadata.schema.clone()))?;
        }
        for group in groups {
            // The reader may keep a batch for good, and the engine's buffers are few.
            let batch = record_batch(&metadata.schema, group?, |bytes| Buffer::from(&bytes[..]), context)?;
            self.has_batches = true;
            self.send(Streamed::Batch(batch))?;
        }
        Ok(())
    }
}
