//! Converts a chunk's rows to columns. The kernels are in `cuda/columns/`.

use super::args::*;
use super::index::Index;
use super::memory::{Buffer, Ptr};
use super::queue::Queue;
use super::rules::DeviceRules;
use super::table::{Cells, Widths};
use crate::abi::*;
use crate::engine::text::Segment;
use crate::values::Rules;
use anyhow::Result;

/// One text's rules, on the device.
pub struct Converter<'a> {
    rules: &'a Rules,
    literals: &'a [u8],
    name_column: Option<usize>,
    widths: Widths,
    on_device: DeviceRules,
}

/// A chunk's columns. Their text is in the index.
pub struct Batch<'a> {
    pub index: &'a Index,
    pub rows: &'a Buffer<Row>,
    pub cells: Cells,
    pub tallies: Vec<Tally>,
    pub rules: Ptr<ColumnRule>,
    pub literals_at: u32,
}

/// The inputs of a chunk, and the strings that go after its values since they are not in its text.
pub struct InputLabels {
    starts: Vec<u32>,
    /// Where each input's name is among the strings.
    names: Vec<Span>,
    /// The program's literals, and then the names if a column holds them.
    pub strings: Vec<u8>,
}

impl<'a> Converter<'a> {
    pub fn upload(queue: &mut Queue, rules: &'a Rules, literals: &'a [u8]) -> Result<Self> {
        Ok(Converter {
            rules,
            literals,
            name_column: rules.columns.iter().position(|rule| rule.source == SOURCE_NAME),
            widths: Widths::upload(queue, rules.columns.iter().map(|rule| rule.width))?,
            on_device: DeviceRules::upload(queue, rules)?,
        })
    }

    /// `segments` are those of a chunk.
    pub fn labels(&self, segments: Vec<Segment>) -> InputLabels {
        let mut labels = InputLabels { starts: Vec::new(), names: Vec::new(), strings: self.literals.to_vec() };
        for Segment { start, name } in segments {
            let name = if self.name_column.is_some() { name.as_bytes() } else { &[] };
            labels.starts.push(start as u32);
            labels.names.push(Span { start: labels.strings.len() as u32, length: name.len() as u32 });
            labels.strings.extend_from_slice(name);
        }
        labels
    }

    /// Every row gets the first input's name, until `label` gives each its own.
    pub fn convert<'b>(
        &self,
        queue: &mut Queue,
        index: &'b Index,
        rows: &'b Buffer<Row>,
        labels: &InputLabels,
    ) -> Result<Batch<'b>> {
        let columns = self.rules.columns.len();
        let added = if columns > 0 { &labels.strings[..] } else { &[] };
        let literals_at = (index.values.len() - added.len()) as u32;
        let name = Span { start: literals_at + labels.names[0].start, ..labels.names[0] };
        queue.write(&index.values, literals_at as usize, added)?;
        let mut cells = Cells::new(queue, &self.widths, rows.len(), index.values.ptr())?;
        cells.table.rows = rows.len() as u32;
        let tallies = queue.upload(&vec![Tally::EMPTY; columns])?;
        let waiting = queue.pool.buffer(cells.tiles() * BLOCK)?;
        let conversion = Conversion {
            waiting: waiting.ptr(),
            rules: self.on_device.tables,
            field_ends: index.field_ends.ptr(),
            rows: rows.ptr(),
            records: index.records.ptr(),
            name,
            table: cells.table,
            tallies: tallies.ptr(),
        };
        // SAFETY: the rows are this index's, and the table has a cell of each rule's width for each, and each thread has its byte.
        unsafe {
            queue.launch(cells.tiles(), ConvertFast { conversion })?;
            queue.launch(cells.tiles(), Convert { conversion })?;
            if self.rules.columns.iter().any(|rule| rule.flags & RULE_RARE != 0) {
                queue.launch(cells.tiles(), ConvertRare { conversion })?;
            }
        }
        let tallies = queue.read_all(&tallies)?;
        Ok(Batch { index, rows, cells, tallies, rules: conversion.rules.columns, literals_at })
    }

    /// Where a chunk holds several inputs, gives each row its input's name, and its number without the fences.
    pub fn label(&self, queue: &mut Queue, batch: &Batch, labels: &InputLabels) -> Result<()> {
        if labels.starts.len() == 1 {
            return Ok(());
        }
        let in_table = |name: &Span| Span { start: batch.literals_at + name.start, ..*name };
        let starts = queue.upload(&labels.starts)?;
        let names = queue.upload(&labels.names.iter().map(in_table).collect::<Vec<_>>())?;
        let label = LabelRows {
            table: batch.cells.table,
            rows: batch.rows.ptr(),
            records: batch.index.records.ptr(),
            starts: starts.ptr(),
            names: names.ptr(),
            inputs: starts.len() as u32,
            name_column: self.name_column.map_or(NONE, |column| column as u32),
        };
        // SAFETY: the batch was made from these rows, of this index, and each input has a start and a name.
        unsafe { queue.launch(batch.rows.len().div_ceil(BLOCK), label) }
    }

    /// Marks as bad the records that have an invalid value in a declared column. Returns whether there were any.
    pub fn reject_rows(&self, queue: &Queue, batch: &Batch) -> Result<bool> {
        if !self.rules.has_errors(&batch.tallies) {
            return Ok(false);
        }
        let Batch { index, rows, rules, .. } = *batch;
        let reject = RejectRows { table: batch.cells.table, rules, rows: rows.ptr(), records: index.records.ptr() };
        // SAFETY: the batch was made from these rows, of this index.
        unsafe { queue.launch(rows.len().div_ceil(BLOCK), reject) }?;
        Ok(true)
    }
}
