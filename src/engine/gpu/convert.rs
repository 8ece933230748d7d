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
    /// How many of each input's labels go to the device.
    label_count: usize,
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
    /// Where the labels are among the strings, in the order that the kernels take them.
    spans: Vec<Span>,
    /// The program's literals, and then the labels.
    pub strings: Vec<u8>,
}

impl<'a> Converter<'a> {
    pub fn upload(queue: &mut Queue, rules: &'a Rules, literals: &'a [u8]) -> Result<Self> {
        Ok(Converter {
            rules,
            literals,
            label_count: rules.columns.iter().filter_map(|rule| label_of(rule.source)).max().map_or(0, |last| last + 1),
            widths: Widths::upload(queue, rules.columns.iter().map(|rule| rule.width))?,
            on_device: DeviceRules::upload(queue, rules)?,
        })
    }

    /// `segments` are those of a chunk.
    pub fn labels(&self, segments: Vec<Segment>) -> InputLabels {
        let starts = segments.iter().map(|segment| segment.start as u32).collect();
        let (mut spans, mut strings) = (Vec::new(), self.literals.to_vec());
        for label in (0..self.label_count).flat_map(|label| segments.iter().map(move |segment| &segment.labels[label]))
        {
            spans.push(Span { start: strings.len() as u32, length: label.len() as u32 });
            strings.extend_from_slice(label.as_bytes());
        }
        InputLabels { starts, spans, strings }
    }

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
        let spans: Vec<_> = labels.spans.iter().map(|span| Span { start: literals_at + span.start, ..*span }).collect();
        let labelled =
            if spans.is_empty() { None } else { Some((queue.upload(&labels.starts)?, queue.upload(&spans)?)) };
        let (starts, spans) =
            labelled.as_ref().map_or((Ptr::NULL, Ptr::NULL), |(starts, spans)| (starts.ptr(), spans.ptr()));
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
            inputs: InputStarts { starts, count: labels.starts.len() as u32 },
            labels: spans,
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

    /// Where a chunk holds several inputs, gives each row its number without the fences.
    pub fn renumber(&self, queue: &mut Queue, batch: &Batch, labels: &InputLabels) -> Result<()> {
        if labels.starts.len() == 1 {
            return Ok(());
        }
        let starts = queue.upload(&labels.starts)?;
        let renumber = RenumberRows {
            rows: batch.rows.ptr(),
            count: batch.rows.len() as u32,
            records: batch.index.records.ptr(),
            inputs: InputStarts { starts: starts.ptr(), count: starts.len() as u32 },
        };
        // SAFETY: the rows are this index's, and each input has a start.
        unsafe { queue.launch(batch.rows.len().div_ceil(BLOCK), renumber) }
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
