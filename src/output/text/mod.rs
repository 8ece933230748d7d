//! A table as CSV, TSV or JSON lines. Threads format slices of each row group, which are written in order.

mod delimited;
mod json_lines;

use super::{Output, record_batch};
use crate::display;
use crate::engine::Group;
use crate::trace::Trace;
use anyhow::{Context, Result};
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use crossbeam_channel::Receiver;
use rayon::ThreadPool;
use std::collections::VecDeque;
use std::path::Path;

/// A slice has about so many cells, and at most about so much Arrow data.
const SLICE_CELLS: usize = 1 << 16;
const SLICE_BYTES: usize = 1 << 20;
/// So many slices for each thread may wait to be written.
const SLICES_AHEAD: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextFormat {
    Csv,
    Tsv,
    JsonLines,
}

impl TextFormat {
    pub fn of_path(path: &Path) -> Option<TextFormat> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "csv" => Some(TextFormat::Csv),
            "tsv" => Some(TextFormat::Tsv),
            "jsonl" | "ndjson" => Some(TextFormat::JsonLines),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct TextWriter {
    pub format: TextFormat,
    pub escapes_formulas: bool,
    pub threads: usize,
}

impl TextWriter {
    pub(super) fn write(
        self,
        output: &mut Output,
        schema: &SchemaRef,
        groups: impl Iterator<Item = Result<Group>>,
        trace: &Trace,
    ) -> Result<()> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads).build().context("cannot start threads")?;
        if let Some(style) = self.delimited_style(schema) {
            append(output, style.header(schema).into_bytes())?;
        }
        for group in groups {
            let batch = pool.install(|| record_batch(schema, group?))?;
            trace.time("write", || self.write_batch(output, &batch, &pool))?;
            output.end_group()?;
        }
        Ok(())
    }

    fn write_batch(self, output: &mut Output, batch: &RecordBatch, pool: &ThreadPool) -> Result<()> {
        let rows = batch.num_rows();
        let slices = (rows * batch.num_columns() / SLICE_CELLS).max(batch.get_array_memory_size() / SLICE_BYTES);
        let step = (rows / slices.max(1)).max(1);
        let mut write = |text: Receiver<Result<Vec<u8>>>| append(output, text.recv().context("a thread has stopped")??);
        pool.in_place_scope_fifo(|scope| {
            let mut waiting = VecDeque::new();
            for first in (0..rows).step_by(step) {
                if waiting.len() == SLICES_AHEAD * self.threads {
                    waiting.pop_front().map_or(Ok(()), &mut write)?;
                }
                let (sender, receiver) = crossbeam_channel::bounded(1);
                // Nobody listens once a write has failed.
                scope.spawn_fifo(move |_| drop(sender.send(self.text_of(&batch.slice(first, step.min(rows - first))))));
                waiting.push_back(receiver);
            }
            waiting.into_iter().try_for_each(write)
        })
    }

    fn text_of(self, rows: &RecordBatch) -> Result<Vec<u8>> {
        match self.delimited_style(rows.schema_ref()) {
            Some(style) => Ok(style.rows(rows)?.into_bytes()),
            None => json_lines::rows(rows),
        }
    }

    fn delimited_style(self, schema: &SchemaRef) -> Option<delimited::Style> {
        let delimiter = match self.format {
            TextFormat::Csv => b',',
            TextFormat::Tsv => b'\t',
            TextFormat::JsonLines => return None,
        };
        Some(delimited::Style {
            delimiter,
            escapes_formulas: self.escapes_formulas,
            is_one_column: schema.fields().len() == 1,
        })
    }
}

fn append(output: &mut Output, mut text: Vec<u8>) -> Result<()> {
    if output.is_terminal() {
        text = display::without_controls(String::from_utf8(text)?).into_bytes();
    }
    Ok(output.append(text.into())?)
}
