//! Converts a chunk's rows to columns.

use super::column::{Batch, Column, LENGTH_BYTES};
use super::index::{Fields, Index};
use crate::abi::*;
use crate::values::{CellReader, FastPath, Padded, Rules};
use std::borrow::Cow;

/// Rows are converted, column by column, in blocks whose text stays in the cache.
const BLOCK_ROWS: usize = 128;
/// Strings up to this length are copied with one fixed-size move, which needs no branch.
const SHORT_TEXT: usize = 48;

/// Buffers one block of one column's values, so that they reach the column in one copy.
type StagingBuffer = [u8; BLOCK_ROWS * (LENGTH_BYTES + SHORT_TEXT)];

/// The batch has the first `kept` columns. Rejects the records in which a declared column refuses a value.
pub fn convert(index: &mut Index, rules: &Rules, kept: usize) -> (Batch, Vec<Tally>) {
    loop {
        let mut rows = Cow::from(&index.records);
        let is_good = |record: &Record| record.verdict == VERDICT_ROW;
        if !rows.iter().all(is_good) {
            rows.to_mut().retain(is_good);
        }
        let (batch, tallies, refusals) = convert_rows(index.fields(), &rows, rules, kept);
        if !rules.has_errors(&tallies) {
            return (batch, tallies);
        }
        // Bad records must leave no trace in the columns or the tallies, so convert again without them.
        for (row, [mismatches, violations]) in
            rows.into_owned().iter().zip(refusals).filter(|(_, counts)| *counts != [0, 0])
        {
            index.records[row.ordinal as usize] =
                Record { verdict: VERDICT_BAD_VALUES, mismatches, violations, ..*row };
        }
    }
}

fn convert_rows(fields: Fields, rows: &[Record], rules: &Rules, kept: usize) -> (Batch, Vec<Tally>, Vec<[u16; 2]>) {
    let converter = |(place, rule)| Converter {
        fields,
        rule,
        reader: CellReader::new(rules, rule),
        fast_path: FastPath::new(rules, rule),
        column: Column { valid: if place < kept { vec![true; rows.len()] } else { Vec::new() }, values: Vec::new() },
    };
    let mut converters: Vec<_> = rules.columns.iter().enumerate().map(converter).collect();
    let mut refusals = vec![[0; 2]; rows.len()];
    let mut stage = [0; _];
    for (number, (records, refusals)) in rows.chunks(BLOCK_ROWS).zip(refusals.chunks_mut(BLOCK_ROWS)).enumerate() {
        for (place, converter) in converters.iter_mut().enumerate() {
            let values = &mut converter.column.values;
            if place >= kept {
                values.clear();
            } else if number == 1 {
                let spare = if converter.rule.kind == Kind::Text { values.len() / 8 } else { 0 };
                values.reserve_exact((values.len() + spare) * (rows.len() / BLOCK_ROWS));
            }
            converter.convert(Block { first_row: number * BLOCK_ROWS, records, refusals, stage: &mut stage });
        }
    }
    let finish = |mut converter: Converter| {
        converter.fast_path.add_to(&mut converter.reader.tally, &rules.spellings);
        (converter.column, converter.reader.tally)
    };
    let (mut columns, tallies): (Vec<_>, _) = converters.into_iter().map(finish).unzip();
    columns.truncate(kept);
    (Batch { columns, rows: rows.len() }, tallies, refusals)
}

/// A block of rows, with each row's counts of mismatches and violations.
struct Block<'a> {
    first_row: usize,
    records: &'a [Record],
    refusals: &'a mut [[u16; 2]],
    stage: &'a mut StagingBuffer,
}

/// Converts one column.
struct Converter<'a> {
    fields: Fields<'a>,
    rule: &'a ColumnRule,
    reader: CellReader<'a>,
    fast_path: FastPath,
    /// A column that is only checked has no rows.
    column: Column,
}

fn place_of(record: &Record) -> u64 {
    u64::from(record.start) << 32 | u64::from(record.line)
}

/// The number of rows converted so far in a block, and the bytes staged for them.
#[derive(Clone, Copy, Default)]
struct Progress {
    row: usize,
    staged: usize,
}

/// Returns the number of bytes staged.
#[inline(always)]
fn stage_short_text(stage: &mut StagingBuffer, staged: usize, window: &[u8; SHORT_TEXT], length: usize) -> usize {
    let room = &mut stage[staged..][..LENGTH_BYTES + SHORT_TEXT];
    room[..LENGTH_BYTES].copy_from_slice(&(length as u32).to_le_bytes());
    room[LENGTH_BYTES..].copy_from_slice(window);
    LENGTH_BYTES + length
}

impl Converter<'_> {
    /// Each arm becomes a function of its own, with only its fast path in it.
    fn convert(&mut self, block: Block) {
        match self.fast_path.kind {
            Some(Kind::Text) => self.convert_by(block, || Some(Kind::Text)),
            Some(Kind::Bool) => self.convert_by(block, || Some(Kind::Bool)),
            Some(Kind::Signed) => self.convert_by(block, || Some(Kind::Signed)),
            Some(Kind::Float) => self.convert_by(block, || Some(Kind::Float)),
            Some(Kind::Date) => self.convert_by(block, || Some(Kind::Date)),
            Some(Kind::Timestamp) => self.convert_by(block, || Some(Kind::Timestamp)),
            _ => self.convert_by(block, || None),
        }
    }

    fn convert_by(&mut self, mut block: Block, kind: impl Fn() -> Option<Kind> + Copy) {
        let mut at = Progress::default();
        while at.row < block.records.len() {
            if kind().is_some() {
                at = self.convert_fast(&mut block, at, kind);
            }
            if at.row < block.records.len() {
                at = Progress { row: at.row + 1, staged: self.take_any(&mut block, at) };
            }
        }
        self.column.values.extend_from_slice(&block.stage[..at.staged]);
    }

    /// Converts rows until one needs the full reader. The loop makes no calls, so its state stays in registers.
    #[inline(never)]
    fn convert_fast(&mut self, block: &mut Block, from: Progress, kind: impl Fn() -> Option<Kind>) -> Progress {
        let Some(kind) = kind() else { return from };
        let fields = self.fields;
        let source = self.rule.source;
        let width = usize::from(self.rule.width);
        let stage = &mut *block.stage;
        let mut fast_path = self.fast_path;
        let mut at = from;
        for record in &block.records[from.row..] {
            let Some((field, _)) = fields.get_usual(record, source) else { break };
            if kind == Kind::Text {
                let Some(window) = field.followed::<SHORT_TEXT>() else { break };
                if field.length > SHORT_TEXT || fast_path.read(kind, field).is_none() {
                    break;
                }
                at.staged += stage_short_text(stage, at.staged, window, field.length);
            } else {
                let Some(cell) = fast_path.read(kind, field) else { break };
                stage[at.staged..][..8].copy_from_slice(&cell.to_le_bytes());
                at.staged += width;
            }
            at.row += 1;
        }
        self.fast_path = fast_path;
        self.fast_path.count(at.row - from.row, place_of(&block.records[from.row]));
        at
    }

    /// Converts any one row, and returns the total bytes staged.
    #[inline(never)]
    fn take_any(&mut self, block: &mut Block, Progress { row, staged }: Progress) -> usize {
        let record = &block.records[row];
        let (field, quoted) = self.fields.get(record, self.rule.source);
        if field.length == 0 && !quoted && self.rule.flags & RULE_REQUIRED == 0 {
            self.mark_null(block.first_row + row);
            return staged;
        }
        let Some(cell) = self.fast_path.kind.and_then(|kind| self.fast_path.read(kind, field)) else {
            return self.push_slowly(block, staged, row, field, quoted);
        };
        self.fast_path.count(1, place_of(record));
        if self.rule.kind == Kind::Text {
            return self.push_text(block.stage, staged, field);
        }
        block.stage[staged..][..8].copy_from_slice(&cell.to_le_bytes());
        staged + usize::from(self.rule.width)
    }

    #[inline(always)]
    fn mark_null(&mut self, row: usize) {
        if let Some(valid) = self.column.valid.get_mut(row) {
            *valid = false;
        }
    }

    /// Returns the total bytes staged.
    #[inline(always)]
    fn push_text(&mut self, stage: &mut StagingBuffer, staged: usize, field: Padded) -> usize {
        if let Some(window) = field.followed::<SHORT_TEXT>()
            && field.length <= SHORT_TEXT
        {
            return staged + stage_short_text(stage, staged, window, field.length);
        }
        self.column.values.extend_from_slice(&stage[..staged]);
        self.column.values.extend_from_slice(&(field.length as u32).to_le_bytes());
        self.column.values.extend_from_slice(field.bytes());
        0
    }

    #[inline(never)]
    fn push_slowly(&mut self, block: &mut Block, staged: usize, row: usize, field: Padded, quoted: bool) -> usize {
        let rule = self.rule;
        let (status, cell) = self.reader.read(field.bytes(), quoted, place_of(&block.records[row]));
        if status == Status::Valid && rule.kind == Kind::Text {
            let text = rule.formula_text(field.bytes()).map_or(field, Padded::from);
            return self.push_text(block.stage, staged, text);
        } else if status == Status::Valid {
            block.stage[staged..][..16].copy_from_slice(&cell.to_le_bytes());
            return staged + usize::from(rule.width);
        }
        self.mark_null(block.first_row + row);
        let is_error = status != Status::Null && rule.flags & RULE_DECLARED != 0;
        block.refusals[row][usize::from(status == Status::Violation)] += u16::from(is_error);
        staged
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::{ColumnFormat, TimestampUnit, Type, TypeOptions};
    use crate::values::Patterns;

    #[test]
    fn the_fast_path_finds_what_the_full_reader_does() {
        let parts = "|-|0|7|12|250|1234567|-0|-73.|0.|.|,| |e|N|A|May 1 2024|+|inf|inity|True|\\|/|=\"a\"|123456789|\
            1800-00-01|2024-02-29|2023-02-29|1066-10-14| 23:59:59|T24:00:00";
        let parts: Vec<_> = parts.split('|').collect();
        // Each field is four parts, and has each of three texts after it.
        let mut fields = Vec::new();
        for number in 0..parts.len().pow(4) {
            let field: String = (0..4).map(|digit| parts[number / parts.len().pow(digit) % parts.len()]).collect();
            fields.extend(["", "1", ".5"].map(|next| (field.len(), field.clone() + &next.repeat(32))));
        }
        let timestamp = Type::Timestamp { zoned: false, unit: TimestampUnit::Micros };
        let kinds = [Type::String, Type::Bool, Type::Int(8), Type::Float(8), Type::Date, timestamp];
        for (is_comma_delimited, style) in [(true, 0), (false, 0), (false, 1)] {
            let styles = TypeOptions::default().styles();
            let rules =
                Rules::new(ParseOptions { is_comma_delimited, ..Patterns::default().spellings(styles, false) }, &[]);
            for (kind, flags) in kinds.into_iter().flat_map(|kind| [(kind, 0), (kind, RULE_DECLARED)]) {
                let format = ColumnFormat { style: styles[style], pattern: ISO_PATTERN, ..ColumnFormat::of(kind) };
                let rule = ColumnRule { flags: flags | RULE_FORMULAS, ..format.rule(0, Patterns::BUILT_IN) };
                let mut taken = 0;
                for (length, text) in &fields {
                    let mut fast_path = FastPath::new(&rules, &rule);
                    let Some(cell) = fast_path.read(rule.kind, Padded::new(text.as_bytes(), *length)) else { continue };
                    fast_path.count(1, 5);
                    let mut reader = CellReader::new(&rules, &rule);
                    let mut tally = Tally::EMPTY;
                    let (status, full) = reader.read(&text.as_bytes()[..*length], false, 5);
                    fast_path.add_to(&mut tally, &rules.spellings);
                    assert_eq!((Status::Valid, cell, tally), (status, full as i64, reader.tally), "{text:?} as {kind}");
                    taken += 1;
                }
                assert!(taken > 0, "{kind}");
            }
        }
    }
}
