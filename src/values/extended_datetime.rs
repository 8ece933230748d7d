//! Dates and times that only declared columns and the user's formats read, once the usual parse has failed.

use super::DateTime;
use super::temporal::{DAY_SECONDS, DateTimeParser};
use crate::abi::*;

impl DateTime {
    /// Adds `24:00` and the names of zones and, in the user's own patterns, `%s`, months in other languages, and the
    /// patterns that follow in their list.
    #[inline(never)]
    pub fn parse_extended(
        text: &[u8],
        spellings: &ParseOptions,
        mut index: u32,
        rule: &ColumnRule,
    ) -> Option<DateTime> {
        loop {
            let datetime = DateTime::parse_one(text, spellings, index, rule);
            index = spellings.patterns[index as usize].next.into();
            if datetime.is_some() || index == 0 {
                return datetime;
            }
        }
    }

    fn parse_one(text: &[u8], spellings: &ParseOptions, index: u32, rule: &ColumnRule) -> Option<DateTime> {
        let pattern = &spellings.patterns[index as usize];
        let ops = &pattern.ops;
        let is_custom = spellings.custom_patterns >> index & 1 == 1;
        let mut parser = ExtendedParser { parts: DateTimeParser::new(text), names: &spellings.names };
        let mut has_date = false;
        let mut epoch = None;
        for (at, &op) in ops.iter().enumerate().take_while(|&(_, &op)| op != OP_END) {
            match op {
                OP_MONTH_NAME if is_custom => parser.month(ops[at + 1])?,
                OP_EPOCH => epoch = Some(parser.epoch()?),
                OP_ZONE => parser.zone()?,
                OP_ANY_TIME if parser.parts.any_clock()? => parser.zone()?,
                OP_ANY_TIME => {}
                _ => parser.parts.run(op, pattern)?,
            }
            has_date |= op == OP_YEAR || op == OP_SHORT_YEAR;
        }
        let DateTimeParser { rest, nanos, .. } = parser.parts;
        match epoch {
            Some((negative, seconds)) if rest.is_empty() => epoch_datetime(negative, seconds, nanos, rule),
            Some(_) => None,
            None => parser.finish(has_date),
        }
    }
}

/// A time that is a magnitude of whole seconds and nanoseconds from 1970.
fn epoch_datetime(negative: bool, seconds: i64, nanos: u32, rule: &ColumnRule) -> Option<DateTime> {
    let (seconds, nanos) = match (negative, nanos) {
        (false, _) => (seconds, nanos),
        (true, 0) => (-seconds, 0),
        (true, _) => (-seconds - 1, 1_000_000_000 - nanos),
    };
    // It is in UTC, but names no zone that a declared `timestamp` would lose.
    let zone = if rule.flags & RULE_DECLARED == 0 { TRAIT_ZONED } else { 0 };
    (FIRST_SECOND..=LAST_SECOND).contains(&seconds).then(|| DateTime::new(seconds, nanos, TRAIT_CLOCK | zone))
}

struct ExtendedParser<'a> {
    parts: DateTimeParser<'a>,
    names: &'a Names,
}

impl ExtendedParser<'_> {
    /// Takes the longest of the names that stand next, and returns its value.
    fn name(&mut self, names: &[Name]) -> Option<i8> {
        let name = names.iter().filter(|name| name.starts(self.parts.rest)).max_by_key(|name| name.length)?;
        self.parts.rest = &self.parts.rest[name.length.into()..];
        Some(name.value)
    }

    /// A dot after the name goes with it, unless the pattern needs that dot.
    fn month(&mut self, next_op: u8) -> Option<()> {
        self.parts.month = self.name(&self.names.months)? as u32;
        if next_op != b'.' || self.parts.rest.starts_with(b"..") {
            self.parts.take(b'.');
        }
        Some(())
    }

    /// Takes whole seconds, and returns whether they are negative, and their magnitude.
    fn epoch(&mut self) -> Option<(bool, i64)> {
        let negative = self.parts.take_minus();
        let count = self.parts.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        if count == 0 || count > SAFE_DIGITS as usize {
            return None;
        }
        let (digits, rest) = self.parts.rest.split_at(count);
        let seconds = digits.iter().fold(0, |seconds, digit| seconds * 10 + i64::from(digit - b'0'));
        self.parts.rest = rest;
        Some((negative, seconds))
    }

    fn zone(&mut self) -> Option<()> {
        match self.name(&self.names.zones) {
            Some(quarters) => self.parts.zone = Some(i64::from(quarters) * 900),
            None => self.parts.zone()?,
        }
        self.skip_region();
        Some(())
    }

    /// Skips `[America/Toronto]`, since the offset before it has fixed the instant.
    fn skip_region(&mut self) {
        let Some(inside) = self.parts.rest.strip_prefix(b"[") else { return };
        let length = inside.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"/_+-:".contains(byte)).count();
        if length > 0 && inside.get(length) == Some(&b']') {
            self.parts.rest = &inside[length + 1..];
        }
    }

    fn finish(self, has_date: bool) -> Option<DateTime> {
        let mut parts = self.parts;
        let ends_day = has_date && parts.hour == 24 && parts.minute == 0 && parts.second == 0 && parts.nanos == 0;
        if !ends_day {
            return parts.finish(0);
        }
        // With AM or PM, hour 0 is refused just as hour 24 is.
        parts.hour = 0;
        parts.finish(DAY_SECONDS)
    }
}
