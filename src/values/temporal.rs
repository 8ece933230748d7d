//! Runs a pattern over a value.

use super::number::strip_minus;
use crate::abi::*;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const SEPTEMBER: u32 = 9;
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
pub const DAY_SECONDS: i64 = 86_400;
/// Whole seconds either side of 1970 that 64 bits of nanoseconds can count.
const NANOS_RANGE: i64 = 9_223_372_035;

/// A date, a time of day or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DateTime {
    /// Since 1970, in UTC if it has a zone; since midnight if it has no date.
    pub(super) seconds: i64,
    pub(super) nanos: u32,
    pub traits: u32,
}

impl DateTime {
    /// Adds the traits that say which units can count it.
    #[inline(always)]
    pub(super) fn new(seconds: i64, nanos: u32, mut traits: u32) -> DateTime {
        if !nanos.is_multiple_of(1000) {
            traits |= TRAIT_NANOS;
        }
        if seconds.abs() > NANOS_RANGE {
            traits |= TRAIT_PAST_NANOS;
        }
        DateTime { seconds, nanos, traits }
    }

    #[inline]
    pub fn parse(text: &[u8], pattern: &Pattern) -> Option<DateTime> {
        let mut parts = DateTimeParser::new(text);
        for &op in pattern.ops.iter().take_while(|&&op| op != OP_END) {
            parts.run(op, pattern)?;
        }
        parts.finish(0)
    }

    /// The traits that tell what its writer meant, if a built-in pattern other than ISO's has read it from `text`.
    #[inline(always)]
    pub(super) fn spelling_traits(&self, text: &[u8], pattern: u32) -> u32 {
        let is_near = (START_OF_1800..START_OF_2201).contains(&self.seconds) || self.seconds >= START_OF_9999;
        let is_version = pattern == DOTTED_PATTERN && text.len() < "2023.01.02".len() && !text.ends_with(b".");
        let unlikely = if is_version || !is_near { TRAIT_UNLIKELY_DATE } else { 0 };
        if DAY_MONTH_PATTERNS >> pattern & 1 == 0 {
            return unlikely;
        }
        let padding = |at: usize| match text[at..] {
            [b'0', ..] => TRAIT_PADDED,
            [_, b'/' | b'-', ..] => TRAIT_UNPADDED,
            _ => 0,
        };
        unlikely | padding(0) | padding(if text[1].is_ascii_digit() { 3 } else { 2 }) << 1
    }

    /// The cell that holds it under a rule, if nothing is lost.
    #[inline]
    pub(super) fn to_cell(self, rule: &ColumnRule) -> Option<i64> {
        if rule.kind == Kind::Date {
            (self.traits & TRAIT_CLOCK == 0).then_some(self.seconds / DAY_SECONDS)
        } else if self.traits & TRAIT_ZONED != 0 && rule.flags & RULE_ZONED == 0 {
            None
        } else if rule.flags & RULE_NANOS != 0 {
            (self.traits & TRAIT_PAST_NANOS == 0).then(|| self.seconds * 1_000_000_000 + i64::from(self.nanos))
        } else {
            (self.traits & TRAIT_NANOS == 0).then(|| self.seconds * 1_000_000 + i64::from(self.nanos / 1000))
        }
    }
}

/// The parts of a value that have been read, and the text that has not.
#[derive(Default)]
pub(super) struct DateTimeParser<'a> {
    pub rest: &'a [u8],
    year: u32,
    pub month: u32,
    day: u32,
    pub hour: u32,
    pub minute: u32,
    pub second: u32,
    pub nanos: u32,
    /// Hours to add to a 12-hour clock.
    meridiem: Option<u32>,
    /// Seconds east of UTC.
    pub zone: Option<i64>,
    has_clock: bool,
}

impl<'a> DateTimeParser<'a> {
    #[inline(always)]
    pub fn new(text: &'a [u8]) -> Self {
        DateTimeParser { rest: text, year: 1970, month: 1, day: 1, ..DateTimeParser::default() }
    }

    #[inline(always)]
    pub fn run(&mut self, op: u8, pattern: &Pattern) -> Option<()> {
        if op > b' ' {
            return self.take(op).then_some(());
        }
        match op {
            b' ' => self.take_space().then_some(())?,
            OP_YEAR => self.year = self.digits(4, 4)?,
            OP_SHORT_YEAR => {
                let first = u32::from(pattern.century_start);
                self.year = first + (self.digits(2, 2)? + 100 - first % 100) % 100;
            }
            OP_MONTH => self.month = self.digits(1, 2)?,
            OP_MONTH_NAME => self.month_name()?,
            OP_DAY => self.day = self.digits(1, 2)?,
            OP_HOUR => self.hour()?,
            OP_MINUTE => self.minute = self.digits(2, 2)?,
            OP_SECOND => self.second = self.digits(2, 2)?,
            OP_SHORT_MINUTE => self.minute = self.digits(1, 2)?,
            OP_SHORT_SECOND => self.second = self.digits(1, 2)?,
            OP_FRACTION => self.fraction()?,
            OP_ANY_FRACTION if self.take(b'.') => self.fraction()?,
            OP_MERIDIEM => self.meridiem()?,
            OP_ZONE => self.zone()?,
            OP_CLOCK => self.clock()?,
            OP_ANY_TIME if self.any_clock()? => self.zone()?,
            OP_WEEKDAY => drop(self.name(&WEEKDAYS)?),
            OP_ANY_POINT => drop(self.take(b'.')),
            OP_ANY_SPACE => drop(self.take_space()),
            OP_ANY_WEEKDAY => self.any_weekday()?,
            // Only `DateTime::parse_extended` reads it.
            OP_EPOCH => return None,
            _ => {}
        }
        Some(())
    }

    #[inline(always)]
    pub fn take(&mut self, byte: u8) -> bool {
        let found = self.rest.first() == Some(&byte);
        if found {
            self.rest = &self.rest[1..];
        }
        found
    }

    /// Takes a space, which may be U+00A0 or U+202F.
    #[inline(always)]
    fn take_space(&mut self) -> bool {
        let ([b' ', rest @ ..] | [0xc2, 0xa0, rest @ ..] | [0xe2, 0x80, 0xaf, rest @ ..]) = self.rest else {
            return false;
        };
        self.rest = rest;
        true
    }

    #[inline(always)]
    pub fn take_minus(&mut self) -> bool {
        let Some(rest) = strip_minus(self.rest) else { return false };
        self.rest = rest;
        true
    }

    /// Takes a lower-case word, in any case.
    #[inline(always)]
    fn take_word(&mut self, word: &str) -> bool {
        let found = self.rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()));
        if found {
            self.rest = &self.rest[word.len()..];
        }
        found
    }

    #[inline(always)]
    fn digits(&mut self, least: usize, most: usize) -> Option<u32> {
        let mut value = 0;
        let mut count = 0;
        while count < most && self.rest.get(count).is_some_and(u8::is_ascii_digit) {
            value = value * 10 + u32::from(self.rest[count] - b'0');
            count += 1;
        }
        self.rest = &self.rest[count..];
        (count >= least).then_some(value)
    }

    /// Takes a name, whole or as three letters.
    #[inline(always)]
    fn name(&mut self, names: &[&str]) -> Option<u32> {
        let start = self.rest.first_chunk::<3>()?.map(|letter| letter | 0x20);
        let index = names.iter().position(|name| name.as_bytes()[..3] == start)?;
        (self.take_word(names[index]) || self.take_word(&names[index][..3])).then_some(index as u32)
    }

    #[inline(always)]
    fn any_weekday(&mut self) -> Option<()> {
        if matches!(self.rest.get(3), Some(b' ' | b',')) && self.name(&WEEKDAYS).is_some() {
            self.take(b',');
            self.take_space().then_some(())?;
        }
        Some(())
    }

    #[inline(always)]
    fn month_name(&mut self) -> Option<()> {
        let before = self.rest.len();
        self.month = self.name(&MONTHS)? + 1;
        // The fourth letter of `Sept`, unless it could be the `T` before a time.
        let is_sep = self.month == SEPTEMBER && before - self.rest.len() == 3;
        if is_sep && !self.rest.get(1).is_some_and(u8::is_ascii_digit) {
            self.take_word("t");
        }
        Some(())
    }

    #[inline(always)]
    fn hour(&mut self) -> Option<()> {
        self.hour = self.digits(1, 2)?;
        self.has_clock = true;
        Some(())
    }

    #[inline(always)]
    fn fraction(&mut self) -> Option<()> {
        let before = self.rest.len();
        self.nanos = self.digits(1, 9)? * 10u32.pow(9 - (before - self.rest.len()) as u32);
        while self.take(b'0') {}
        Some(())
    }

    #[inline(always)]
    fn meridiem(&mut self) -> Option<()> {
        self.meridiem = Some(if self.take_word("am") { 0 } else { self.take_word("pm").then_some(12)? });
        Some(())
    }

    #[inline(always)]
    fn clock(&mut self) -> Option<()> {
        self.hour()?;
        self.take(b':').then_some(())?;
        self.minute = self.digits(2, 2)?;
        if self.take(b':') {
            self.second = self.digits(2, 2)?;
            if self.take(b'.') {
                self.fraction()?;
            }
        }
        let before = self.rest;
        self.take_space();
        if self.meridiem().is_none() {
            self.rest = before;
        }
        Some(())
    }

    /// Takes a separator and a clock, if they are there. Returns whether a zone must follow.
    #[inline(always)]
    pub fn any_clock(&mut self) -> Option<bool> {
        if self.take(b',') {
            self.take_space().then_some(())?;
        } else if !self.take(b'T') && !self.take_space() {
            return Some(false);
        }
        self.clock()?;
        let has_more = !self.rest.is_empty();
        self.take_space();
        Some(has_more)
    }

    #[inline(always)]
    pub fn zone(&mut self) -> Option<()> {
        self.zone = Some(0);
        if self.take(b'Z') {
            return Some(());
        }
        let is_named = self.take_word("utc") || self.take_word("gmt");
        let sign = if self.take(b'+') { 1 } else { -i64::from(self.take_minus()) };
        if sign == 0 {
            return is_named.then_some(());
        }
        let hours = self.digits(if is_named { 1 } else { 2 }, 2)?;
        let minutes =
            if self.take(b':') || self.rest.first().is_some_and(u8::is_ascii_digit) { self.digits(2, 2)? } else { 0 };
        self.zone = Some(sign * i64::from(hours * 3600 + minutes * 60));
        // As JavaScript writes it: GMT+0100 (Central European Time)
        if is_named && self.rest.starts_with(b" (") && self.rest.ends_with(b")") {
            self.rest = &[];
        }
        (hours < 24 && minutes < 60).then_some(())
    }

    /// The date and time that is `later` seconds after the one that was read.
    #[inline(always)]
    pub fn finish(self, later: i64) -> Option<DateTime> {
        let hour = match self.meridiem {
            Some(shift) => (1..=12).contains(&self.hour).then_some(self.hour % 12 + shift)?,
            None => self.hour,
        };
        if !self.rest.is_empty() || hour > 23 || self.minute > 59 || self.second > 59 {
            return None;
        }
        let clock = i64::from(hour * 3600 + self.minute * 60 + self.second);
        let seconds = days_since_1970(self.year, self.month, self.day)? * DAY_SECONDS + clock - self.zone.unwrap_or(0);
        let traits = match (self.has_clock, self.zone) {
            (false, _) => 0,
            (true, None) => TRAIT_CLOCK | TRAIT_LOCAL,
            (true, Some(_)) => TRAIT_CLOCK | TRAIT_ZONED,
        };
        Some(DateTime::new(seconds + later, self.nanos, traits))
    }
}

/// `None` for a date that the Gregorian calendar does not have.
#[inline(always)]
pub(super) const fn days_since_1970(year: u32, month: u32, day: u32) -> Option<i64> {
    let leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
    let longest = if month == 2 { 28 + leap as u32 } else { 30 + ((month + month / 8) & 1) };
    if year == 0 || month == 0 || month > 12 || day == 0 || day > longest {
        return None;
    }
    // Years counted from March put the leap day last.
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    Some((year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day) as i64 - 719_469)
}
