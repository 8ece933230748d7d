//! Converts a chunk's rows to columns.

use super::column::{Column, LENGTH_BYTES};
use super::index::Index;
use crate::abi::*;
use crate::values::{Reader, Rules};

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

/// Keeps the first `kept` columns, and only checks the rest. Condemns the records in which a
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
    let mut readers: Vec<_> = rules.columns.iter().map(|rule| Reader::new(rules, rule)).collect();
    let mut columns: Vec<_> = rules.columns.iter().map(|_| Column::default()).collect();
    let mut text_before = vec![0; rows.len() + 1];
    let mut refusals = vec![[0; 2]; rows.len()];
    for (first, block) in (0..).step_by(BLOCK_ROWS).zip(rows.chunks(BLOCK_ROWS)) {
        for (number, ((rule, reader), column)) in rules.columns.iter().zip(&mut readers).zip(&mut columns).enumerate() {
            if first == BLOCK_ROWS && number < kept {
                column.valid.reserve(rows.len());
                column.values.reserve(column.values.len() * (rows.len() / BLOCK_ROWS) * 9 / 8);
            }
            for (row, record) in (first..).zip(block) {
                let (field, quoted) = index.field(record, rule.source);
                let (status, cell) = reader.read(field, quoted, u64::from(record.start) << 32 | u64::from(record.line));
                if matches!(status, Status::Mismatch | Status::Violation) && rule.flags & RULE_DECLARED != 0 {
                    refusals[row][usize::from(status == Status::Violation)] += 1;
                }
                if number < kept {
                    text_before[row + 1] += push(column, rule, status == Status::Valid, field, cell);
                }
            }
        }
    }
    for row in 0..rows.len() {
        text_before[row + 1] += text_before[row];
    }
    (Batch { columns, text_before }, readers.into_iter().map(|reader| reader.tally).collect(), refusals)
}

/// Gives the bytes of text that it added.
#[inline(always)]
fn push(column: &mut Column, rule: &ColumnRule, valid: bool, field: &[u8], cell: i128) -> usize {
    column.valid.push(valid);
    if !valid {
        0
    } else if rule.kind == Kind::Text {
        column.values.extend_from_slice(&field.len().to_le_bytes()[..LENGTH_BYTES]);
        column.values.extend_from_slice(field);
        field.len()
    } else {
        // A copy of fixed size is faster than one of the cell's.
        let end = column.values.len() + usize::from(rule.width);
        column.values.extend_from_slice(&cell.to_le_bytes());
        column.values.truncate(end);
        0
    }
}
