//! Converts a chunk's rows to columns.

use super::column::{Column, LENGTH_BYTES};
use super::index::Index;
use crate::abi::*;
use crate::values::{Reader, Rules, Shortcut};

/// Rows are converted, column by column, in blocks whose text stays in the cache.
const BLOCK_ROWS: usize = 128;

/// A chunk's good rows.
pub struct Batch {
    pub columns: Vec<Column>,
    /// For each row, and one more, the bytes of text in the rows before it.
    pub text_before: Vec<usize>,
}

impl Batch {
    pub fn rows(&self) -> usize {
        self.text_before.len() - 1
    }
}

/// Only the first `kept` columns count towards a row's size. Condemns the records in which a
/// declared column refuses a value.
pub fn convert(index: &mut Index, rules: &Rules, kept: usize) -> (Batch, Vec<Tally>) {
    loop {
        let rows: Vec<Record> = index.records.iter().filter(|record| record.verdict == VERDICT_ROW).copied().collect();
        let (batch, tallies, refusals) = convert_rows(index, &rows, rules, kept);
        if !rules.has_faults(&tallies) {
            return (batch, tallies);
        }
        // Bad records must leave no trace in the columns or the tallies, so convert again without them.
        for (row, [mismatches, violations]) in rows.iter().zip(refusals).filter(|(_, counts)| *counts != [0, 0]) {
            index.records[row.ordinal as usize] =
                Record { verdict: VERDICT_BAD_VALUES, mismatches, violations, ..*row };
        }
    }
}

fn convert_rows(index: &Index, rows: &[Record], rules: &Rules, kept: usize) -> (Batch, Vec<Tally>, Vec<[u16; 2]>) {
    let converter = |rule| Converter {
        index,
        rule,
        reader: Reader::new(rules, rule),
        shortcut: Shortcut::new(rules, rule),
        column: Column::default(),
    };
    let mut converters: Vec<_> = rules.columns.iter().map(converter).collect();
    let mut text_before = vec![0; rows.len() + 1];
    let mut refusals = vec![[0; 2]; rows.len()];
    let mut unkept_text = [0; BLOCK_ROWS];
    let blocks =
        rows.chunks(BLOCK_ROWS).zip(text_before[1..].chunks_mut(BLOCK_ROWS)).zip(refusals.chunks_mut(BLOCK_ROWS));
    for (number, ((records, text_bytes), refusals)) in blocks.enumerate() {
        for (place, converter) in converters.iter_mut().enumerate() {
            if number == 1 {
                converter.column.valid.reserve(rows.len());
                converter.column.values.reserve(converter.column.values.len() * (rows.len() / BLOCK_ROWS) * 9 / 8);
            }
            converter.convert(Block {
                records,
                text_bytes: if place < kept { text_bytes } else { &mut unkept_text },
                refusals,
            });
        }
    }
    for row in 0..rows.len() {
        text_before[row + 1] += text_before[row];
    }
    let finish = |mut converter: Converter| {
        converter.shortcut.add_to(&mut converter.reader.tally, &rules.spellings);
        (converter.column, converter.reader.tally)
    };
    let (columns, tallies) = converters.into_iter().map(finish).unzip();
    (Batch { columns, text_before }, tallies, refusals)
}

/// Some rows, and for each its bytes of text and its counts of mismatches and violations.
struct Block<'a> {
    records: &'a [Record],
    text_bytes: &'a mut [usize],
    refusals: &'a mut [[u16; 2]],
}

/// Converts one column.
struct Converter<'a> {
    index: &'a Index<'a>,
    rule: &'a ColumnRule,
    reader: Reader<'a>,
    shortcut: Shortcut,
    column: Column,
}

impl Converter<'_> {
    /// Each arm becomes a loop of its own, with only its shortcut in it.
    fn convert(&mut self, block: Block) {
        match self.shortcut.kind {
            Some(Kind::Text) => self.convert_as(Some(Kind::Text), block),
            Some(Kind::Signed) => self.convert_as(Some(Kind::Signed), block),
            Some(Kind::Float) => self.convert_as(Some(Kind::Float), block),
            Some(Kind::Date) => self.convert_as(Some(Kind::Date), block),
            Some(Kind::Timestamp) => self.convert_as(Some(Kind::Timestamp), block),
            _ => self.convert_as(None, block),
        }
    }

    #[inline(always)]
    fn convert_as(&mut self, kind: Option<Kind>, block: Block) {
        let (index, rule, mut shortcut) = (self.index, self.rule, self.shortcut);
        let (source, first) = (rule.source, self.column.valid.len());
        self.column.valid.resize(first + block.records.len(), true);
        let (valid, values) = (&mut self.column.valid[first..], &mut self.column.values);
        for (row, record) in block.records.iter().enumerate() {
            let (field, quoted) = index.field(record, source);
            let place = u64::from(record.start) << 32 | u64::from(record.line);
            match kind.and_then(|kind| Some((kind, shortcut.read(kind, field, place)?))) {
                Some((Kind::Text, _)) => block.text_bytes[row] += push_text(values, field),
                Some((Kind::Date, days)) => values.extend_from_slice(&(days as i32).to_le_bytes()),
                Some((_, cell)) => values.extend_from_slice(&cell.to_le_bytes()),
                None if field.is_empty() && kind.is_some_and(|kind| kind != Kind::Text || !quoted) => {
                    valid[row] = false
                }
                None => match self.reader.read(field, quoted, place) {
                    (Status::Valid, _) if rule.kind == Kind::Text => block.text_bytes[row] += push_text(values, field),
                    (Status::Valid, cell) => values.extend_from_slice(&cell.to_le_bytes()[..rule.width.into()]),
                    (status, _) => {
                        valid[row] = false;
                        let is_fault = status != Status::Null && rule.flags & RULE_DECLARED != 0;
                        block.refusals[row][usize::from(status == Status::Violation)] += u16::from(is_fault);
                    }
                },
            }
        }
        self.shortcut = shortcut;
    }
}

/// Gives the string's length.
#[inline(always)]
fn push_text(values: &mut Vec<u8>, field: &[u8]) -> usize {
    values.extend_from_slice(&field.len().to_le_bytes()[..LENGTH_BYTES]);
    values.extend_from_slice(field);
    field.len()
}
