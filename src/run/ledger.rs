//! The account of one pass: records read, faults found, and what was set aside.

use super::deferred::Deferred;
use super::rejects::Rejects;
use crate::abi::{Record, VERDICT_OVERFLOW};
use crate::fault::{Extent, Fault, FaultKind};
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};

/// What a ledger keeps, and when it gives up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Policy {
    /// Bad records beyond this many end the run.
    pub tolerated: u64,
    /// How many faults to list, as text and as JSON.
    pub as_text: u64,
    pub as_json: u64,
    pub keeps_rejects: bool,
    /// Whether a bad record is left out of a result, and not just reported.
    pub drops_records: bool,
}

impl Policy {
    /// Reads to the end, and keeps nothing.
    pub const TOLERANT: Policy =
        Policy { tolerated: u64::MAX, as_text: 0, as_json: 0, keeps_rejects: false, drops_records: false };

    /// No bad record past so many is ever explained.
    pub fn explained(self) -> usize {
        self.as_text.max(self.as_json).max(self.tolerated.checked_add(1).unwrap_or(1)) as usize
    }
}

pub struct Ledger {
    pub policy: Policy,
    pub rows: u64,
    pub rejected: u64,
    pub counts: BTreeMap<FaultKind, u64>,
    /// Of all the text that was read.
    pub extent: Extent,
    /// The fault that ended the pass.
    pub fatal: Option<Fault>,
    pub first: Option<Fault>,
    /// Whether an expression overflowed in some record.
    pub has_overflow: bool,
    /// The faults that are in no one record, by the names of their kinds.
    input_counts: BTreeMap<&'static str, u64>,
    listed: u64,
    text: Deferred,
    /// A fault on each line.
    json: Deferred,
    pub rejects: Rejects,
}

impl Ledger {
    pub fn new(policy: Policy) -> Self {
        Ledger {
            policy,
            rows: 0,
            rejected: 0,
            counts: BTreeMap::new(),
            extent: Extent::default(),
            fatal: None,
            first: None,
            has_overflow: false,
            input_counts: BTreeMap::new(),
            listed: 0,
            text: Deferred::default(),
            json: Deferred::default(),
            rejects: Rejects::default(),
        }
    }

    /// Good and bad.
    pub fn records(&self) -> u64 {
        self.rows + self.rejected
    }

    pub fn faults(&self) -> u64 {
        self.counts.values().chain(self.input_counts.values()).sum()
    }

    /// Enters a bad record. `explain` gives its faults, and is called only if they are needed.
    pub fn enter(
        &mut self,
        record: &Record,
        must_stop: bool,
        explain: impl FnOnce() -> anyhow::Result<Vec<Fault>>,
    ) -> anyhow::Result<()> {
        for (kind, count) in FaultKind::counts_in(record) {
            *self.counts.entry(kind).or_default() += count;
        }
        self.rejected += 1;
        self.has_overflow |= record.verdict == VERDICT_OVERFLOW;
        let is_fatal = must_stop
            || self.rejected > self.policy.tolerated
            || FaultKind::of_structure(record.verdict) == Some(FaultKind::RecordTooLong);
        if is_fatal || self.rejected == 1 || self.listed < self.policy.as_text.max(self.policy.as_json) {
            let faults = explain()?;
            // The host reads the record again, and finds no error only if its bytes have changed.
            if faults.is_empty() {
                return Err(crate::error::changed("an input changed"));
            }
            faults.iter().try_for_each(|fault| self.list(fault))?;
            self.first = self.first.take().or(faults.first().cloned());
            if is_fatal {
                self.fatal = faults.into_iter().next();
            }
        }
        Ok(())
    }

    /// The account of an input whose header cannot be read.
    pub fn of_header_fault(policy: Policy, fault: &Fault) -> io::Result<Ledger> {
        let mut ledger = Ledger { counts: [(fault.kind, 1)].into(), fatal: Some(fault.clone()), ..Ledger::new(policy) };
        ledger.list(fault)?;
        Ok(ledger)
    }

    /// Enters a fault that is in no one record. `json` is its entry in the report.
    pub fn enter_input_fault(&mut self, kind: &'static str, json: &serde_json::Value) -> io::Result<()> {
        *self.input_counts.entry(kind).or_default() += 1;
        if self.listed < self.policy.as_json {
            writeln!(self.json.writer(), "{}", crate::display::json(json, false))?;
        }
        self.listed += 1;
        Ok(())
    }

    fn list(&mut self, fault: &Fault) -> io::Result<()> {
        if self.listed < self.policy.as_text {
            writeln!(self.text.writer(), "error: {fault}\n")?;
        }
        if self.listed < self.policy.as_json {
            writeln!(self.json.writer(), "{}", crate::display::json(&fault.to_json(), false))?;
        }
        self.listed += 1;
        Ok(())
    }

    pub fn write_faults(&mut self, out: &mut dyn Write) -> io::Result<()> {
        io::copy(&mut self.text.reader()?, out).map(drop)
    }

    pub fn write_json(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let of_records = self.counts.iter().map(|(kind, &count)| (kind.name(), count));
        let of_inputs = self.input_counts.iter().map(|(&kind, &count)| (kind, count));
        let counts: serde_json::Map<_, _> =
            of_records.chain(of_inputs).map(|(kind, count)| (kind.into(), count.into())).collect();
        let report = Report {
            valid: self.faults() == 0,
            records: self.records(),
            error_count: self.faults(),
            counts: serde_json::value::to_raw_value(&counts)?,
            errors: JsonLines(RefCell::new(self.json.reader()?)),
        };
        serde_json::to_writer_pretty(&mut *out, &report)?;
        writeln!(out)
    }
}

/// The counts, and each error, stay on one line.
#[derive(Serialize)]
struct Report<E> {
    valid: bool,
    records: u64,
    error_count: u64,
    counts: Box<RawValue>,
    errors: E,
}

/// Lines of JSON as an array, which need not fit in memory.
struct JsonLines<R>(RefCell<R>);

impl<R: BufRead> Serialize for JsonLines<R> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut array = serializer.serialize_seq(None)?;
        for line in (&mut *self.0.borrow_mut()).lines() {
            let line = line.map_err(S::Error::custom)?;
            array.serialize_element(&RawValue::from_string(line).map_err(S::Error::custom)?)?;
        }
        array.end()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi::VERDICT_TOO_MANY;

    #[test]
    fn a_rejected_record_in_which_the_host_finds_no_error_stops_the_run() {
        let record = Record { verdict: VERDICT_TOO_MANY, ..Record::default() };
        for policy in [Policy::default(), Policy::TOLERANT] {
            let error = Ledger::new(policy).enter(&record, false, || Ok(Vec::new())).unwrap_err();
            assert_eq!(crate::error::exit_status(&error), 3);
        }
    }
}
