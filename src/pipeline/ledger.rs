//! The account of one pass: records read, faults found, and what was set aside.

use super::sources::Source;
use crate::abi::{Record, VERDICT_OVERFLOW};
use crate::dialect::after_line_end;
use crate::fault::{Fault, FaultKind, Position};
use crate::input::Cursor;
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Seek, Write};
use tempfile::SpooledTempFile;

/// Text that is kept until the pass is known to be the last, in bounded memory.
struct Held(BufWriter<SpooledTempFile>);

impl Held {
    fn new() -> Self {
        Held(BufWriter::new(SpooledTempFile::new(8 << 20)))
    }

    fn copy_to(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.0.rewind()?;
        io::copy(self.0.get_mut(), out).map(drop)
    }
}

/// What a ledger keeps, and when it gives up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Policy {
    /// Bad records beyond this many end the run.
    pub tolerated: u64,
    /// How many faults to list, as text and as JSON.
    pub as_text: u64,
    pub as_json: u64,
    pub keeps_rejects: bool,
}

pub struct Ledger {
    pub policy: Policy,
    pub rows: u64,
    pub rejected: u64,
    pub counts: BTreeMap<FaultKind, u64>,
    /// The fault that ended the pass.
    pub fatal: Option<Fault>,
    pub first: Option<Fault>,
    /// Whether an expression overflowed in some record.
    pub has_overflow: bool,
    listed: u64,
    text: Held,
    json: Held,
    rejects: Held,
    /// The input that the last reject came from, how far it has been read, and whether that line was ended.
    rejecting: Option<(usize, Cursor, bool)>,
}

impl Ledger {
    pub fn new(policy: Policy) -> Self {
        let (text, json, rejects) = (Held::new(), Held::new(), Held::new());
        Ledger {
            policy,
            rows: 0,
            rejected: 0,
            counts: BTreeMap::new(),
            fatal: None,
            first: None,
            has_overflow: false,
            listed: 0,
            text,
            json,
            rejects,
            rejecting: None,
        }
    }

    pub fn faults(&self) -> u64 {
        self.counts.values().sum()
    }

    /// Enters a bad record. `explain` gives its faults, and is called only if they are needed.
    pub fn enter(&mut self, record: &Record, explain: impl FnOnce() -> Vec<Fault>) -> io::Result<()> {
        FaultKind::counts_in(record).for_each(|(kind, count)| *self.counts.entry(kind).or_default() += count);
        self.rejected += 1;
        self.has_overflow |= record.verdict == VERDICT_OVERFLOW;
        let is_fatal = self.rejected > self.policy.tolerated
            || FaultKind::of_structure(record.verdict) == Some(FaultKind::RecordTooLong);
        if is_fatal || self.rejected == 1 || self.listed < self.policy.as_text.max(self.policy.as_json) {
            let faults = explain();
            faults.iter().try_for_each(|fault| self.list(fault))?;
            self.first = self.first.take().or(faults.first().cloned());
            self.fatal = faults.into_iter().next().filter(|_| is_fatal);
        }
        Ok(())
    }

    /// The account of an input whose header cannot be read.
    pub fn of_header_fault(policy: Policy, fault: &Fault) -> io::Result<Ledger> {
        let mut ledger = Ledger { counts: [(fault.kind, 1)].into(), fatal: Some(fault.clone()), ..Ledger::new(policy) };
        ledger.list(fault)?;
        Ok(ledger)
    }

    fn list(&mut self, fault: &Fault) -> io::Result<()> {
        if self.listed < self.policy.as_text {
            writeln!(self.text.0, "error: {fault}\n")?;
        }
        if self.listed < self.policy.as_json {
            write!(
                self.json.0,
                "{}\n    {}",
                if self.listed == 0 { "" } else { "," },
                crate::display::json(&fault.to_json(), false)
            )?;
        }
        self.listed += 1;
        Ok(())
    }

    /// Sets a record's bytes aside, after its input's header if that differs from the last one's.
    pub fn reject(&mut self, sources: &[Source], input: usize, position: Position, record: &Record) -> io::Result<()> {
        let mut cursor = self.start_rejects(sources, input)?;
        let (source, end) = (&sources[input].input, position.offset + record.length as usize);
        self.rejects.0.write_all(source.original(position.offset..after_line_end(source.text(), end), &mut cursor))?;
        self.rejecting = Some((input, cursor, end < source.text().len()));
        Ok(())
    }

    fn start_rejects(&mut self, sources: &[Source], input: usize) -> io::Result<Cursor> {
        let (source, mut cursor) = (&sources[input], Cursor::default());
        match self.rejecting {
            Some((last, cursor, _)) if last == input => return Ok(cursor),
            Some((_, _, false)) => self.rejects.0.write_all(b"\n")?,
            _ => {}
        }
        if self.rejecting.is_none_or(|(last, ..)| sources[last].layout.names != source.layout.names) {
            let header = source.input.original(source.layout.first.offset..source.layout.data.offset, &mut cursor);
            let mark = source.input.byte_order_mark();
            self.rejects.0.write_all(if self.rejecting.is_some() || header.starts_with(mark) { &[] } else { mark })?;
            self.rejects.0.write_all(header)?;
        }
        Ok(cursor)
    }

    /// With no rejects, that is the header alone.
    pub fn write_rejects(&mut self, sources: &[Source], out: &mut dyn Write) -> io::Result<()> {
        if self.rejecting.is_none() {
            self.start_rejects(sources, 0)?;
        }
        self.rejects.copy_to(out)
    }

    pub fn write_faults(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.text.copy_to(out)
    }

    pub fn write_json(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let counts: serde_json::Map<_, _> =
            self.counts.iter().map(|(kind, &count)| (kind.name().into(), count.into())).collect();
        let (faults, records, counts) = (self.faults(), self.rows + self.rejected, serde_json::Value::from(counts));
        write!(
            out,
            "{{\n  \"valid\": {},\n  \"records\": {records},\n  \"error_count\": {faults},\n  \"counts\": {counts},\n  \"errors\": [",
            faults == 0
        )?;
        self.json.copy_to(out)?;
        writeln!(out, "{}]\n}}", if faults == 0 { "" } else { "\n  " })
    }
}
