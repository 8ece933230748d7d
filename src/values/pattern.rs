//! Date and time formats, compiled from strftime to the patterns that both engines run.

use crate::abi::*;

/// The formats that inference tries by default. A time may follow each date.
const BUILT_IN: [&str; 20] = [
    "%K",       // the clock, at CLOCK_PATTERN
    "%Y-%m-%d", // at ISO_PATTERN
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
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

/// The built-in patterns, then the user's.
#[derive(Clone, Debug)]
pub struct Patterns {
    formats: Vec<String>,
    compiled: Vec<[u8; PATTERN_OPS]>,
}

impl Default for Patterns {
    fn default() -> Self {
        let compiled = BUILT_IN.iter().map(|format| compile(format).expect("built-in formats compile")).collect();
        Patterns { formats: BUILT_IN.map(String::from).to_vec(), compiled }
    }
}

impl Patterns {
    pub const BUILT_IN: u32 = (1 << BUILT_IN.len()) - 1;

    /// Adds a format of the user's, and returns its index.
    pub fn add(&mut self, format: &str) -> Result<u8, String> {
        let ops = compile(format)?;
        if let Some(known) = self.compiled[BUILT_IN.len()..].iter().position(|known| *known == ops) {
            return Ok((BUILT_IN.len() + known) as u8);
        }
        if self.compiled.len() == MAX_PATTERNS {
            return Err(format!("at most {} different formats can be given", MAX_PATTERNS - BUILT_IN.len()));
        }
        self.formats.push(format.to_owned());
        self.compiled.push(ops);
        Ok(self.compiled.len() as u8 - 1)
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
    fn with(&self, op: u8) -> u32 {
        self.compiled.iter().enumerate().map(|(index, ops)| u32::from(ops.contains(&op)) << index).sum()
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
        let outline = |ops: &[u8; PATTERN_OPS]| ops.map(|op| if op == OP_MONTH { OP_DAY } else { op });
        let own = outline(&self.compiled[usize::from(index)]);
        let alike = self.compiled.iter().enumerate().map(|(other, ops)| u32::from(outline(ops) == own) << other);
        alike.sum::<u32>() & !(1 << index)
    }

    pub fn spellings(&self, styles: [NumberStyle; STYLES], trim: bool) -> ParseOptions {
        let custom_patterns = ((1u64 << self.compiled.len()) - 1) as u32 & !Self::BUILT_IN;
        let mut patterns = [Pattern { ops: [OP_END; PATTERN_OPS], rivals: 0 }; MAX_PATTERNS];
        for (index, ops) in self.compiled.iter().enumerate() {
            let rivals = if index < BUILT_IN.len() { self.rivals(index as u8) | custom_patterns } else { u32::MAX };
            patterns[index] = Pattern { ops: *ops, rivals: rivals & !(1 << index) };
        }
        ParseOptions {
            styles,
            patterns,
            custom_patterns,
            null_words: Span::default(),
            null_numbers: Span::default(),
            names: Names::new(),
            has_thousands_flag: false,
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
            ops.push(OP_ANY_TIME);
        }
    }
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
