//! Converts a chunk's rows to columns. The kernels are in `cuda/columns/`.

use super::args::*;
use super::index::Index;
use super::memory::Buffer;
use super::ptr::Ptr;
use super::queue::Queue;
use super::table::{Cells, Widths};
use crate::abi::*;
use crate::engine::text::Segment;
use crate::values::{Rules, Shortcut};
use anyhow::Result;
use num_bigint::BigUint;
use std::sync::LazyLock;

/// The leading 128 bits of each power of ten, rounded down.
static POWERS: LazyLock<Vec<Wide>> = LazyLock::new(|| {
    let leading_bits = |exponent: i32| {
        let power = BigUint::from(10u32).pow(exponent.unsigned_abs());
        let scaled = if exponent < 0 { (BigUint::from(1u32) << (power.bits() + 128)) / power } else { power << 128 };
        let bits: u128 = (&scaled >> (scaled.bits() - 128)).try_into().expect("shifted to fit");
        Wide::from(bits as i128)
    };
    (LEAST_POWER..=GREATEST_POWER).map(leading_bits).collect()
});

/// One text's rules, on the device.
pub struct Converter<'a, 'r> {
    rules: &'r Rules,
    literals: &'r [u8],
    name_column: Option<usize>,
    widths: Widths<'a>,
    columns: Buffer<'a, ColumnRule>,
    has_shortcut: Buffer<'a, bool>,
    spellings: Buffer<'a, Spellings>,
    words: Buffer<'a, Span>,
    word_bytes: Buffer<'a, u8>,
    transitions: Buffer<'a, Transition>,
    powers: Buffer<'a, Wide>,
}

/// A chunk's columns. Their text is in the index.
pub struct Batch<'a> {
    pub cells: Cells<'a>,
    pub tallies: Vec<Tally>,
    pub rules: Ptr<ColumnRule>,
    pub literals_at: u32,
}

/// The inputs of a chunk, and the strings that go after its values since they are not in its text.
pub struct Labels {
    starts: Vec<u32>,
    /// Where each input's name is among the strings.
    names: Vec<Span>,
    /// The program's literals, and then the names if a column holds them.
    strings: Vec<u8>,
}

impl<'a, 'r> Converter<'a, 'r> {
    pub fn upload(queue: &mut Queue<'a>, rules: &'r Rules, literals: &'r [u8]) -> Result<Self> {
        Ok(Converter {
            rules,
            literals,
            name_column: rules.columns.iter().position(|rule| rule.source == SOURCE_NAME),
            widths: Widths::upload(queue, rules.columns.iter().map(|rule| rule.width))?,
            columns: queue.upload(&rules.columns)?,
            has_shortcut: queue.upload(
                &rules.columns.iter().map(|rule| Shortcut::new(rules, rule).kind.is_some()).collect::<Vec<_>>(),
            )?,
            spellings: queue.upload(&[rules.spellings])?,
            words: queue.upload(&rules.words)?,
            word_bytes: queue.upload(&rules.word_bytes)?,
            transitions: queue.upload(&rules.transitions)?,
            powers: queue.upload(&POWERS)?,
        })
    }

    /// `segments` are those of a chunk.
    pub fn labels(&self, segments: Vec<Segment>) -> Labels {
        let mut labels = Labels { starts: Vec::new(), names: Vec::new(), strings: self.literals.to_vec() };
        for Segment { start, name } in segments {
            let name = if self.name_column.is_some() { name.as_bytes() } else { &[] };
            labels.starts.push(start as u32);
            labels.names.push(Span { start: labels.strings.len() as u32, length: name.len() as u32 });
            labels.strings.extend_from_slice(name);
        }
        labels
    }

    /// The room that it needs after an index's values, if it needs them at all.
    pub fn room_after_values(&self, labels: &Labels) -> Option<usize> {
        (!self.rules.columns.is_empty()).then_some(labels.strings.len())
    }

    /// Every row gets the first input's name, until `label` gives each its own.
    pub fn convert(
        &self,
        queue: &mut Queue<'a>,
        index: &Index,
        rows: &Buffer<Row>,
        labels: &Labels,
    ) -> Result<Batch<'a>> {
        let columns = self.columns.len();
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
            rules: Rulebook {
                columns: self.columns.ptr(),
                has_shortcut: self.has_shortcut.ptr(),
                spellings: self.spellings.ptr(),
                words: self.words.ptr(),
                word_bytes: self.word_bytes.ptr(),
                transitions: self.transitions.ptr(),
                powers: self.powers.ptr(),
            },
            field_ends: index.field_ends.ptr(),
            rows: rows.ptr(),
            records: index.records.ptr(),
            name,
            table: cells.table,
            tallies: tallies.ptr(),
        };
        // SAFETY: the rows are this index's, and the table has a cell of each rule's width for each, and each thread has its byte.
        unsafe {
            queue.launch(cells.tiles(), TakeShortcuts { conversion })?;
            queue.launch(cells.tiles(), Convert { conversion })?;
            if self.rules.columns.iter().any(|rule| rule.flags & RULE_RARE != 0) {
                queue.launch(cells.tiles(), ConvertRare { conversion })?;
            }
        }
        Ok(Batch { cells, tallies: queue.read(&tallies, 0, columns)?, rules: self.columns.ptr(), literals_at })
    }

    /// Where a chunk holds several inputs, gives each row its input's name, and its number without the fences.
    pub fn label(
        &self,
        queue: &mut Queue<'a>,
        index: &Index,
        rows: &Buffer<Row>,
        batch: &Batch,
        labels: &Labels,
    ) -> Result<()> {
        if labels.starts.len() == 1 {
            return Ok(());
        }
        let in_table = |name: &Span| Span { start: batch.literals_at + name.start, ..*name };
        let starts = queue.upload(&labels.starts)?;
        let names = queue.upload(&labels.names.iter().map(in_table).collect::<Vec<_>>())?;
        let label = LabelRows {
            table: batch.cells.table,
            rows: rows.ptr(),
            records: index.records.ptr(),
            starts: starts.ptr(),
            names: names.ptr(),
            inputs: starts.len() as u32,
            name_column: self.name_column.map_or(NONE, |column| column as u32),
        };
        // SAFETY: the batch was made from these rows, of this index, and each input has a start and a name.
        unsafe { queue.launch(rows.len().div_ceil(BLOCK), label) }
    }

    /// Condemns the records in which a declared column refused a value. Tells whether there were any.
    pub fn judge(&self, queue: &Queue, index: &Index, rows: &Buffer<Row>, batch: &Batch) -> Result<bool> {
        let any = self.rules.has_faults(&batch.tallies);
        if any {
            let judge = JudgeRows {
                table: batch.cells.table,
                rules: self.columns.ptr(),
                rows: rows.ptr(),
                records: index.records.ptr(),
            };
            // SAFETY: the batch was made from these rows, of this index.
            unsafe { queue.launch(rows.len().div_ceil(BLOCK), judge) }?;
        }
        Ok(any)
    }
}
