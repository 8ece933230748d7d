//! Converts a chunk's rows to columns. The kernels are in `cuda/columns/`.

use super::args::*;
use super::index::Index;
use super::memory::Buffer;
use super::ptr::Ptr;
use super::queue::Queue;
use super::table::{Cells, Widths};
use crate::abi::*;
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

/// One input's rules, on the device.
pub struct Converter<'a> {
    rules: &'a Rules,
    /// The input's name, then the program's literals: strings that are not in the input.
    added_text: Vec<u8>,
    widths: Widths<'a>,
    columns: Buffer<'a, ColumnRule>,
    has_shortcut: Buffer<'a, bool>,
    spellings: Buffer<'a, Spellings>,
    words: Buffer<'a, Span>,
    word_bytes: Buffer<'a, u8>,
    powers: Buffer<'a, Wide>,
}

/// A chunk's columns. Their text is in the index.
pub struct Batch<'a> {
    pub cells: Cells<'a>,
    pub tallies: Vec<Tally>,
    pub rules: Ptr<ColumnRule>,
    pub literals_at: u32,
}

impl<'a> Converter<'a> {
    pub fn upload(queue: &mut Queue<'a>, rules: &'a Rules, literals: &[u8]) -> Result<Self> {
        Ok(Converter {
            rules,
            added_text: [&rules.input_name, literals].concat(),
            widths: Widths::upload(queue, rules.columns.iter().map(|rule| rule.width))?,
            columns: queue.upload(&rules.columns)?,
            has_shortcut: queue.upload(
                &rules.columns.iter().map(|rule| Shortcut::new(rules, rule).kind.is_some()).collect::<Vec<_>>(),
            )?,
            spellings: queue.upload(&[rules.spellings])?,
            words: queue.upload(&rules.words)?,
            word_bytes: queue.upload(&rules.word_bytes)?,
            powers: queue.upload(&POWERS)?,
        })
    }

    /// The room that it needs after an index's values, if it needs them at all.
    pub fn room_after_values(&self) -> Option<usize> {
        (!self.rules.columns.is_empty()).then_some(self.added_text.len())
    }

    pub fn convert(&self, queue: &mut Queue<'a>, index: &Index, rows: &Buffer<Row>) -> Result<Batch<'a>> {
        let columns = self.columns.len();
        let added = if columns > 0 { &self.added_text[..] } else { &[] };
        let name =
            Span { start: (index.values.len() - added.len()) as u32, length: self.rules.input_name.len() as u32 };
        queue.write(&index.values, name.start as usize, added)?;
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
        }
        Ok(Batch {
            cells,
            tallies: queue.read(&tallies, 0, columns)?,
            rules: self.columns.ptr(),
            literals_at: name.start + name.length,
        })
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
