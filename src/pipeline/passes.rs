//! Passes over the inputs: to check them, to type them, and to list their records.

use super::diagnosis::Diagnoser;
use super::engines::EngineFailure;
use super::ledger::{Ledger, Policy};
use super::plan::{Plan, Scans, Typing};
use super::shaping::Table;
use super::sources::Revision;
use crate::abi::*;
use crate::console::Console;
use crate::detect::TextOptions;
use crate::dialect::Scanner;
use crate::engine::{Engine, Findings, Flow, Job, Scan, Target};
use crate::fault::{Fault, FaultKind, Position};
use crate::schema::Summary;
use crate::trace::Trace;
use anyhow::Result;

/// A table, and where its rows go.
pub(super) struct Making<'a> {
    pub table: &'a Table,
    pub target: Target<'a>,
}

/// What a pass found.
pub struct Outcome {
    pub ledger: Ledger,
    pub typing: Typing,
    pub summaries: Vec<Summary>,
}

pub struct Passes<'a> {
    pub plan: &'a Plan<'a>,
    pub engine: &'a dyn Engine,
    pub options: &'a TextOptions,
    pub console: &'a Console,
    pub trace: &'a Trace,
}

impl Passes<'_> {
    /// Finds the faults.
    pub fn check(&self, policy: Policy) -> Result<Ledger> {
        let mut ledger = Ledger::new(policy);
        self.audit("checking", &self.plan.scans(None, &self.ends()?)?, None, &mut ledger, |_| Flow::Read)?;
        Ok(ledger)
    }

    /// Finds the faults and the types.
    pub fn infer(&self, policy: Policy) -> Result<Outcome> {
        self.summarize(&self.plan.hint(), &self.ends()?, None, policy)
    }

    /// Gives every record of the one input, header included, with the position of its chunk.
    pub fn list(&self, mut each: impl FnMut(Position, &[Record]) -> Result<()>) -> Result<Ledger> {
        let mut scans = self.plan.scans(None, &self.ends()?)?;
        let scan = &mut scans.each[0];
        scan.start = self.plan.sources[0].layout.first;
        scan.rules.columns.clear();
        scan.shape.pad_short = false;
        let mut ledger = Ledger::new(Policy { tolerated: u64::MAX, ..Policy::default() });
        self.run("listing", &Job { scans: &scans.each, list_all: true, target: None }, |findings| {
            let (origin, records) = (findings.origin, &findings.records[..]);
            let too_long = records.last().filter(|record| record.verdict == VERDICT_TOO_LONG);
            each(origin, &records[..records.len() - too_long.iter().len()])?;
            too_long.map_or(Ok(()), |record| {
                ledger.enter(record, || self.explain(&scans, None, 0, origin.of(record), record))
            })?;
            Ok(if ledger.fatal.is_some() { Flow::Stop } else { Flow::Read })
        })?;
        Ok(ledger)
    }

    pub(super) fn summarize(
        &self,
        typing: &Typing,
        ends: &[usize],
        making: Option<Making>,
        policy: Policy,
    ) -> Result<Outcome> {
        let mut scans = self.plan.scans(Some(typing), ends)?;
        let most = making.as_ref().map_or(u32::MAX, |making| making.table.max_record_bytes());
        scans.each.iter_mut().for_each(|scan| scan.shape.max_record_bytes = scan.shape.max_record_bytes.min(most));
        let mut summaries = vec![Summary::default(); typing.decisions.len()];
        let (mut ledger, mut flow) = (Ledger::new(policy), Flow::Write);
        self.audit(if making.is_some() { "converting" } else { "typing" }, &scans, making, &mut ledger, |findings| {
            scans
                .columns
                .iter()
                .zip(&findings.tallies)
                .for_each(|(&index, tally)| summaries[index].add(tally, findings.input, findings.origin));
            // The hint has failed, so the rest of this pass can only summarise.
            if findings.tallies[..typing.output.len()].iter().any(|tally| tally.traits & TRAIT_REFUSED != 0) {
                flow = Flow::Read;
            }
            flow
        })?;
        Ok(Outcome { ledger, typing: self.plan.decide(&summaries), summaries })
    }

    /// A pass that enters every record in the ledger, until a fault is fatal.
    fn audit(
        &self,
        doing: &'static str,
        scans: &Scans,
        making: Option<Making>,
        ledger: &mut Ledger,
        mut each: impl FnMut(&Findings) -> Flow,
    ) -> Result<()> {
        let (table, target) = making.map(|making| (making.table, making.target)).unzip();
        self.run(doing, &Job { scans: &scans.each, list_all: false, target }, |findings| {
            let (input, rows_before) = (findings.input, ledger.rows);
            for (bad_before, record) in (0..).zip(&findings.records) {
                let position = findings.origin.of(record);
                ledger.rows = rows_before + u64::from(record.ordinal) - bad_before;
                ledger.enter(record, || self.explain(scans, table, input, position, record))?;
                if ledger.fatal.is_some() {
                    return Ok(Flow::Stop);
                }
                if ledger.policy.keeps_rejects {
                    ledger.reject(self.plan.sources, input, position, record)?;
                }
            }
            ledger.rows = rows_before + findings.rows;
            Ok(each(findings))
        })
    }

    fn explain(
        &self,
        scans: &Scans,
        table: Option<&Table>,
        input: usize,
        position: Position,
        record: &Record,
    ) -> Vec<Fault> {
        let (source, all) = (&self.plan.sources[input], &self.plan.columns.all);
        let declarations: Vec<_> = scans
            .columns
            .iter()
            .map(|&index| Some((all[index].name.as_str(), all[index].declaration.as_ref()?)))
            .collect();
        let diagnoser = Diagnoser {
            file: &source.input.path,
            scan: &scans.each[input],
            names: &source.layout.names,
            declarations: &declarations,
        };
        match table.filter(|_| record.verdict == VERDICT_OVERFLOW) {
            Some(table) => vec![diagnoser.overflow(position, record, table.origin_of(record.first_field))],
            None => diagnoser.faults(position),
        }
    }

    /// Runs a job under a progress bar. Fails with a `Revision` if a fault shows that we misread an input.
    fn run(&self, doing: &'static str, job: &Job, mut observe: impl FnMut(&Findings) -> Result<Flow>) -> Result<()> {
        let bar = self.console.progress(doing, job.input_bytes());
        let mut failure = None;
        let mut guarded = |findings: Findings| {
            bar.inc(findings.extent.bytes as u64);
            let flow = self.reconsider(job, &findings).and_then(|()| observe(&findings));
            flow.unwrap_or_else(|error| (failure = Some(error), Flow::Stop).1)
        };
        let result = self.trace.time(doing, || self.engine.run(job, &mut guarded));
        failure.map_or(result.map_err(|error| EngineFailure(error).into()), Err)
    }

    fn reconsider(&self, job: &Job, findings: &Findings) -> Result<()> {
        // A listing is written as it goes, and cannot be taken back.
        let change = findings.records.iter().filter(|_| !job.list_all).find_map(|record| {
            let start = findings.origin.of(record).offset;
            self.plan.sources[findings.input].reconsider(
                self.options,
                start..start + record.length as usize,
                FaultKind::of_structure(record.verdict),
            )
        });
        change.map_or(Ok(()), |change| Err(Revision { input: findings.input, change }.into()))
    }

    /// Where each input stops. Under `--limit`, a pass finds the end of the last record that is wanted.
    pub(super) fn ends(&self) -> Result<Vec<usize>> {
        let sources = self.plan.sources;
        let mut ends: Vec<usize> = sources.iter().map(|source| source.layout.end).collect();
        let Some(mut wanted) = self.options.limit else { return Ok(ends) };
        let scans = self.plan.scans(None, &ends)?;
        self.run("counting", &Job { scans: &scans.each, list_all: false, target: None }, |findings| {
            if findings.rows < wanted {
                wanted -= findings.rows;
                return Ok(Flow::Read);
            }
            ends[findings.input] = end_of_rows(&scans.each[findings.input], findings, wanted);
            (findings.input + 1..ends.len()).for_each(|later| ends[later] = sources[later].layout.data.offset);
            Ok(Flow::Stop)
        })?;
        Ok(ends)
    }
}

/// Where a chunk's first `rows` good records end.
fn end_of_rows(scan: &Scan, findings: &Findings, mut rows: u64) -> usize {
    let mut scanner = Scanner::new(scan.grammar, scan.shape.max_record_bytes as usize);
    let mut at = findings.origin.offset;
    while rows > 0 {
        let scanned = scanner.scan(scan.text, at);
        let is_listed = findings.records.binary_search_by_key(&at, |record| findings.origin.of(record).offset).is_ok();
        rows -= u64::from(!is_listed && scanner.judge(&scan.shape, &scanned).verdict == VERDICT_ROW);
        at = scanned.next;
    }
    at
}
