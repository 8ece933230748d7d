//! Date and time formats, compiled from strftime to the patterns that both engines run.

use crate::abi::*;

/// The formats that inference tries by default. A time may follow each date.
const BUILT_IN: [&str; 20] = [
    "%K",       // the clock, at CLOCK_PATTERN
    "%Y-%m-%d", // at ISO_PATTERN
    "%Y/%m/%d",
    "%Y.%m.%d", // at DOTTED_PATTERN
    "%d.%m.%Y",
    "%d/%m/%Y", // these four are DAY_MONTH_PATTERNS
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%b %d, %Y",
    "%b %d %Y",
    "%d/%b/%Y",
    // These only lead to a warning, since the century would be a guess.
    "%d/%m/%y",
    "%m/%d/%y",
    "%d.%m.%y",
    "%d-%m-%y",
    "%d-%b-%y",
    "%d %b %y",
];

/// The first year that two digits stand for, unless the user says otherwise.
pub const CENTURY_START: u16 = 1969;
pub const CENTURY_STARTS: std::ops::RangeInclusive<u16> = 1..=9900;

/// The built-in patterns, then the user's.
#[derive(Clone, Debug)]
pub struct Patterns {
    formats: Vec<String>,
    compiled: Vec<Pattern>,
}

impl Default for Patterns {
    fn default() -> Self {
        let pattern = |format| pattern_of(compile(format).expect("built-in formats compile"), CENTURY_START);
        Patterns { formats: BUILT_IN.map(String::from).to_vec(), compiled: BUILT_IN.map(pattern).to_vec() }
    }
}

fn pattern_of(ops: [u8; PATTERN_OPS], century_start: u16) -> Pattern {
    Pattern { ops, rivals: 0, century_start, next: 0 }
}

impl Patterns {
    pub const BUILT_IN: u32 = (1 << BUILT_IN.len()) - 1;

    /// Adds some formats of the user's, which each value tries in order, and returns the index that stands for them all.
    pub fn add(&mut self, formats: &[impl AsRef<str>], century_start: u16) -> Result<u8, String> {
        let mut next = 0;
        for format in formats.iter().rev().map(AsRef::as_ref) {
            let index = self.insert(format, Pattern { next, ..pattern_of(compile(format)?, century_start) })?;
            if next != 0 && self.dated() >> next & 1 != self.dated() >> index & 1 {
                return Err("a column's formats must all have a date, or none may".into());
            }
            next = index;
        }
        Ok(next)
    }

    /// Adds a format that reads nothing but what it spells out, as SQL's do. Also returns whether it has a year. If it has
    /// none, the pattern wants one and a space before each value.
    pub fn add_strict(&mut self, format: &str, century_start: u16) -> Result<(u8, bool), String> {
        let mut ops = operations(format)?;
        if ops.contains(&OP_EPOCH) {
            check_epoch(&ops)?;
        }
        let loosened = |op: u8| match op {
            OP_MINUTE => vec![OP_SHORT_MINUTE],
            OP_SECOND => vec![OP_SHORT_SECOND],
            b' ' => vec![b' ', OP_ANY_SPACE],
            _ => vec![op],
        };
        ops = ops.into_iter().flat_map(loosened).collect();
        let has_year = [OP_YEAR, OP_SHORT_YEAR, OP_EPOCH].iter().any(|op| ops.contains(op));
        if !has_year {
            ops.splice(..0, [OP_YEAR, b' ']);
        }
        Ok((self.insert(format, pattern_of(padded(ops)?, century_start))?, has_year))
    }

    fn insert(&mut self, format: &str, pattern: Pattern) -> Result<u8, String> {
        if let Some(known) = self.compiled[BUILT_IN.len()..].iter().position(|known| *known == pattern) {
            return Ok((BUILT_IN.len() + known) as u8);
        }
        if self.compiled.len() == MAX_PATTERNS {
            return Err(format!("at most {} different formats can be given", MAX_PATTERNS - BUILT_IN.len()));
        }
        self.formats.push(format.to_owned());
        self.compiled.push(pattern);
        Ok(self.compiled.len() as u8 - 1)
    }

    /// A pattern, and those that are tried after it.
    pub fn list(&self, first: u8) -> impl Iterator<Item = u8> {
        std::iter::successors(Some(first), |&index| {
            Some(self.compiled[usize::from(index)].next).filter(|&next| next != 0)
        })
    }

    /// Where the two-digit years of a pattern's list start, if it has any.
    pub fn century_start(&self, first: u8) -> Option<u16> {
        let has_short_year = self.list(first).any(|index| self.with(OP_SHORT_YEAR) >> index & 1 == 1);
        has_short_year.then_some(self.compiled[usize::from(first)].century_start)
    }

    /// The built-in pattern that reads all that this format of the user's would, and may be chosen.
    pub fn built_in(&self, format: &str) -> Option<u8> {
        let index = BUILT_IN.iter().position(|known| *known == format)?;
        let unsuitable = self.lacking_century() | self.with(OP_MONTH_NAME);
        (unsuitable >> index & 1 == 0).then_some(index as u8)
    }

    pub fn format(&self, index: u8) -> &str {
        &self.formats[usize::from(index)]
    }

    /// The patterns that have the operation.
    pub fn with(&self, op: u8) -> u32 {
        self.compiled.iter().enumerate().map(|(index, pattern)| u32::from(pattern.ops.contains(&op)) << index).sum()
    }

    /// The patterns that read a date, with a time or without.
    pub fn dated(&self) -> u32 {
        self.with(OP_YEAR) | self.with(OP_SHORT_YEAR) | self.with(OP_EPOCH)
    }

    /// The patterns that a declared column of dates, times or timestamps may have.
    pub fn suiting(&self, kind: Kind) -> u32 {
        let suiting = if kind == Kind::Time { !self.dated() } else { self.dated() };
        suiting & !self.lacking_century()
    }

    /// Whether a pattern has an explicit time format.
    pub fn has_time_format(&self, index: u8) -> bool {
        (self.with(OP_HOUR) | self.with(OP_EPOCH)) >> index & 1 == 1
    }

    /// The built-in patterns with two-digit years, which are never chosen.
    pub fn lacking_century(&self) -> u32 {
        self.with(OP_SHORT_YEAR) & Self::BUILT_IN
    }

    /// The patterns that differ from one just in the order of day and month. No other two built-in ones match one value.
    pub fn rivals(&self, index: u8) -> u32 {
        let outline = |pattern: &Pattern| pattern.ops.map(|op| if op == OP_MONTH { OP_DAY } else { op });
        let own = outline(&self.compiled[usize::from(index)]);
        let alike =
            self.compiled.iter().enumerate().map(|(other, pattern)| u32::from(outline(pattern) == own) << other);
        alike.sum::<u32>() & !(1 << index)
    }

    pub fn spellings(&self, styles: [NumberStyle; STYLES], trim: bool) -> ParseOptions {
        let custom_patterns = ((1u64 << self.compiled.len()) - 1) as u32 & !Self::BUILT_IN;
        let mut patterns = [pattern_of([OP_END; PATTERN_OPS], 0); MAX_PATTERNS];
        for (index, pattern) in self.compiled.iter().enumerate() {
            let rivals = if index < BUILT_IN.len() { self.rivals(index as u8) | custom_patterns } else { u32::MAX };
            patterns[index] = Pattern { rivals: rivals & !(1 << index), ..*pattern };
        }
        ParseOptions {
            styles,
            patterns,
            custom_patterns,
            null_words: Span::default(),
            null_numbers: Span::default(),
            names: Names::new(),
            has_thousands_flag: false,
            is_comma_delimited: false,
            trim,
        }
    }
}

fn compile(format: &str) -> Result<[u8; PATTERN_OPS], String> {
    let mut ops = operations(format)?;
    if ops.contains(&OP_EPOCH) {
        check_epoch(&ops)?;
    } else {
        check_calendar(&ops)?;
        if !has_time(&ops) {
            ops = lenient_date(ops);
        }
    }
    padded(ops)
}

/// A time may follow a date, a weekday may come before a month's name, and `2019.03.29` may be `2019. 03. 29.`
fn lenient_date(mut ops: Vec<u8>) -> Vec<u8> {
    match ops[..] {
        [first, b'.', second, b'.', third] if [first, second, third].iter().all(|&op| op < b' ') => {
            ops = vec![first, b'.', OP_ANY_SPACE, second, b'.', OP_ANY_SPACE, third, OP_ANY_POINT];
        }
        _ if ops.contains(&OP_MONTH_NAME) && !ops.contains(&OP_WEEKDAY) => ops.insert(0, OP_ANY_WEEKDAY),
        _ => {}
    }
    ops.push(OP_ANY_TIME);
    ops
}

fn padded(mut ops: Vec<u8>) -> Result<[u8; PATTERN_OPS], String> {
    if ops.len() >= PATTERN_OPS {
        return Err("it is too long".into());
    }
    ops.resize(PATTERN_OPS, OP_END);
    Ok(ops.try_into().expect("resized above"))
}

fn operations(format: &str) -> Result<Vec<u8>, String> {
    let mut ops = Vec::new();
    let mut bytes = format.bytes();
    while let Some(byte) = bytes.next() {
        if byte.is_ascii_control() {
            return Err("it holds a control character".into());
        }
        if byte != b'%' {
            ops.push(byte);
            continue;
        }
        let mut dotted = false;
        let code = bytes.find(|&modifier| {
            dotted |= modifier == b'.';
            !b"-.:369".contains(&modifier)
        });
        ops.extend_from_slice(match code.ok_or("it ends in %")? {
            b'Y' => &[OP_YEAR],
            b'y' => &[OP_SHORT_YEAR],
            b'm' => &[OP_MONTH],
            b'b' | b'B' | b'h' => &[OP_MONTH_NAME],
            b'd' | b'e' => &[OP_DAY],
            b'a' | b'A' => &[OP_WEEKDAY],
            b'H' | b'I' => &[OP_HOUR],
            b'M' => &[OP_MINUTE],
            b'S' => &[OP_SECOND],
            b'f' if dotted => &[OP_ANY_FRACTION],
            b'f' => &[OP_FRACTION],
            b'p' | b'P' => &[OP_MERIDIEM],
            b'z' | b'Z' => &[OP_ZONE],
            b's' => &[OP_EPOCH],
            b'K' => &[OP_CLOCK],
            b'F' => &[OP_YEAR, b'-', OP_MONTH, b'-', OP_DAY],
            b'D' => &[OP_MONTH, b'/', OP_DAY, b'/', OP_SHORT_YEAR],
            b'T' => &[OP_HOUR, b':', OP_MINUTE, b':', OP_SECOND],
            b'R' => &[OP_HOUR, b':', OP_MINUTE],
            b'%' => b"%",
            other => return Err(format!("%{} is not supported", other.escape_ascii())),
        });
    }
    Ok(ops)
}

fn has_time(ops: &[u8]) -> bool {
    ops.contains(&OP_HOUR) || ops.contains(&OP_CLOCK)
}

fn check_calendar(ops: &[u8]) -> Result<(), String> {
    let has = |any: &[u8]| any.iter().any(|op| ops.contains(op));
    let year = has(&[OP_YEAR, OP_SHORT_YEAR]);
    let month = has(&[OP_MONTH, OP_MONTH_NAME]);
    let time = has_time(ops);
    if year != month || (!year && (!time || has(&[OP_DAY, OP_ZONE]))) {
        return Err("it needs a year and a month, or else only a time of day".into());
    }
    if !time && has(&[OP_MINUTE, OP_SECOND, OP_FRACTION, OP_ANY_FRACTION, OP_MERIDIEM, OP_ZONE]) {
        return Err("it has part of a time but no hour (%m is the month, %M the minute)".into());
    }
    Ok(())
}

/// Seconds since 1970 say all but the fraction, and have no fixed length that would show where they end.
fn check_epoch(ops: &[u8]) -> Result<(), String> {
    let codes: Vec<u8> = ops.iter().copied().filter(|&op| op < b' ').collect();
    let has_only_fraction = matches!(codes[..], [OP_EPOCH] | [OP_EPOCH, OP_FRACTION | OP_ANY_FRACTION]);
    let runs_into_digits = ops.windows(2).any(|pair| matches!(pair, [OP_EPOCH, OP_FRACTION | b'0'..=b'9']));
    if !has_only_fraction || runs_into_digits {
        return Err("%s can only have a fraction after it, as in %s%.f".into());
    }
    Ok(())
}
