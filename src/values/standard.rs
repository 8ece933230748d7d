//! Fields in the strict formats of the Table Schema standard, without the leniency of other declared columns.

use super::cell::number_cell;
use super::{DateTime, Number, Rules, trimmed};
use crate::abi::*;

const DATE_AND_SEPARATOR: usize = "2024-01-31T".len();

impl Rules {
    /// A field's status before its constraints are checked and, unless the column is text, its cell.
    #[inline(never)]
    pub(super) fn read_standard(&self, rule: &ColumnRule, field: &[u8], tally: &mut Tally) -> (Status, i128) {
        if self.is_among(rule.missing, field) || self.is_users_null(rule, field) {
            return (Status::Null, 0);
        }
        let cell = match rule.kind {
            Kind::Text => Some(0),
            Kind::Bool if self.is_among(rule.true_words, field) => Some(1),
            Kind::Bool => self.is_among(rule.false_words, field).then_some(0),
            Kind::Date | Kind::Time | Kind::Timestamp => {
                self.standard_datetime(rule, field).and_then(|datetime| self.temporal_cell(rule, datetime, tally))
            }
            _ => {
                let group = &self.word_bytes[rule.group_char.range()];
                Number::scan_standard(trimmed(field), rule, group).and_then(|number| number_cell(rule, number))
            }
        };
        match cell {
            Some(cell) => (Status::Valid, cell),
            None => (Status::Mismatch, 0),
        }
    }

    fn standard_datetime(&self, rule: &ColumnRule, field: &[u8]) -> Option<DateTime> {
        if rule.flags & RULE_ISO_CLOCK != 0 && !has_iso_clock(field, rule.kind) {
            return None;
        }
        let text = if rule.candidates == 0 { field } else { trimmed(field) };
        let parse = |index: u32| DateTime::parse_extended(text, &self.spellings, index, rule);
        if let Some(datetime) = parse(rule.pattern.into()) {
            return Some(datetime);
        }
        // Another format will do, unless it swaps the column's day and month, or the value could mean two things.
        let others = rule.candidates & !self.spellings.patterns[usize::from(rule.pattern)].rivals;
        let mut formats = (0..MAX_PATTERNS as u32).filter(|index| others >> index & 1 == 1).filter_map(parse);
        let first = formats.next()?;
        formats.all(|other| other == first).then_some(first)
    }
}

/// Whether its time is `hh:mm:ss`, with at most a fraction and an offset after it.
fn has_iso_clock(text: &[u8], kind: Kind) -> bool {
    let start = if kind == Kind::Time { 0 } else { DATE_AND_SEPARATOR };
    match text.get(start..) {
        Some([_, _, b':', _, _, b':', rest @ ..]) => rest.iter().all(|byte| b"0123456789.:+-Z".contains(byte)),
        _ => false,
    }
}
