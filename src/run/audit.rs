//! Observes a pass: enters each bad record in the ledger, and sums up each column's values.

use super::input_loop::{ChunkReport, Observer, Verdict};
use super::ledger::{Ledger, Policy};
use super::pack::{Pack, RecordPlace};
use super::repeats::Repeats;
use crate::abi::*;
use crate::charset::Encoding;
use crate::detect::{Cell, FaultContext, MAX_FOOTER_LINE_BYTES, MAX_FOOTER_LINES, looks_like_footer};
use crate::diagnosis::{BadRecord, Check};
use crate::dialect::Scanner;
use crate::expr::ErrorCause;
use crate::fault::{Fault, FaultKind};
use crate::input::Opener;
use crate::plan::{OutputTable, Scans};
use crate::schema::{Stray, Summary};
use crate::source::{Ending, Sources, Suspect};
use anyhow::Result;
use foldhash::HashMap;
use std::collections::hash_map::Entry;

/// A malformed record is kept with so much of what follows it, to think again about its input's dialect.
const CONTEXT_BYTES: usize = 2 << 10;
/// More of a value than any message shows.
const SHOWN_BYTES: usize = 256;

pub struct Auditor<'a> {
    sources: &'a Sources,
    scans: &'a Scans<'a>,
    checks: Vec<Option<Check<'a>>>,
    /// The table that is being made, if one is, and the repeats that its program is told of.
    table: Option<(&'a OutputTable, &'a Repeats)>,
    /// Whether every value so far has fitted the table's types.
    fits_table: bool,
    /// The latest input that was found to have UTF-8 text beside its invalid bytes, and what opened it.
    utf8_input: Option<usize>,
    opener: Opener,
    pub ledger: Ledger,
    /// One for each column of the plan.
    pub summaries: Vec<Summary>,
    /// The inputs that have faults, in order.
    pub suspects: Vec<(usize, Suspect)>,
}

impl<'a> Auditor<'a> {
    pub fn new(
        scans: &'a Scans<'a>,
        columns: usize,
        table: Option<(&'a OutputTable, &'a Repeats)>,
        ledger: Ledger,
    ) -> Self {
        let summaries = vec![Summary::default(); columns];
        Auditor {
            sources: scans.sources(),
            scans,
            checks: scans.checks(),
            table,
            fits_table: true,
            utf8_input: None,
            opener: Opener::default(),
            ledger,
            summaries,
            suspects: Vec::new(),
        }
    }

    /// Enters a bad record, and tells whether it ends the pass.
    pub fn enter(&mut self, pack: &mut Pack, record: &Record) -> Result<Option<Verdict>> {
        let place = pack.place_of(record);
        let source = &self.sources.all[place.input];
        let table = self.table;
        let record = &self.as_repeat(place, record).unwrap_or(*record);
        let must_stop = record.verdict == VERDICT_INVALID_UTF8 && self.would_drop_all_accents(place.input)?;
        self.ledger.enter(record, must_stop, || {
            let mut faults = explain(pack, place, record, self.sources, table, &self.checks)?;
            if must_stop && let Some(fault) = faults.first_mut() {
                fault.message += ", nor is any other line beyond ASCII, so none is skipped";
                fault.hint += "; if it is UTF-8, pass --encoding utf-8 to skip such records";
            }
            Ok(faults)
        })?;
        self.suspect(pack, place, record)?;
        if self.ledger.fatal.is_some() {
            return Ok(Some(Verdict::StopAt(place, pack.record_text(place, record)?.len())));
        }
        if self.ledger.policy.keeps_rejects {
            let text = pack.record_text(place, record)?;
            let has_line_end = text.len() > record.length as usize;
            let original = pack.original(place, text)?;
            self.ledger.rejects.add(&source.detected.layout, pack.header(place), &original, has_line_end)?;
        }
        Ok(None)
    }

    /// Whether skipping invalid bytes would leave out all the rows with accents, of an input that is in another encoding.
    fn would_drop_all_accents(&mut self, input: usize) -> Result<bool> {
        let Policy { tolerated, drops_records, .. } = self.ledger.policy;
        let source = &self.sources.all[input];
        let options = self.scans.text_options();
        let is_assumed = source.encoding == Encoding::UTF_8 && options.encoding.is_none();
        if tolerated == 0 || !drops_records || !is_assumed || self.utf8_input == Some(input) {
            return Ok(false);
        }
        // A pipe that is read only in part may never end.
        let reads_on = source.input.pipe().is_none() || options.horizon().is_none();
        self.utf8_input = source.has_utf8_text(reads_on, &mut self.opener)?.then_some(input);
        Ok(self.utf8_input.is_none())
    }

    /// The record with its true verdict, if what the engine took for an overflow is a repeated key.
    fn as_repeat(&self, place: RecordPlace, record: &Record) -> Option<Record> {
        if record.verdict != VERDICT_OVERFLOW {
            return None;
        }
        let (table, repeats) = self.table?;
        (table.recipe.program.cause_of(record.first_field) == ErrorCause::Repeat).then(|| {
            let violations = repeats.of_line(place.line_in_pass).count() as u16;
            Record { verdict: VERDICT_REPEAT, mismatches: 0, violations, ..*record }
        })
    }

    fn suspect(&mut self, pack: &Pack, place: RecordPlace, record: &Record) -> Result<()> {
        let is_malformed = FaultKind::of_structure(record.verdict).is_some_and(|kind| kind != FaultKind::RecordTooLong);
        let is_mismatch = record.verdict == VERDICT_BAD_VALUES && record.mismatches > 0;
        if !is_malformed && !is_mismatch {
            return Ok(());
        }
        if self.suspects.last().is_none_or(|(input, _)| *input != place.input) {
            self.suspects.push((place.input, Suspect::default()));
        }
        let (_, suspect) = self.suspects.last_mut().expect("added above");
        suspect.has_mismatch |= is_mismatch;
        if is_malformed {
            suspect.add_malformed(place.position.offset, || {
                pack.text_from(place, record.length as usize + CONTEXT_BYTES)
            })?;
        }
        Ok(())
    }

    fn add_tallies(&mut self, chunk: &ChunkReport) -> Result<()> {
        let scan = &chunk.pack.scan;
        let mut records = HashMap::default();
        for ((&index, rule), tally) in self.scans.columns.iter().zip(&scan.rules.columns).zip(&chunk.findings.tallies) {
            self.summaries[index].add(tally, |at| {
                let (stray, values) = match records.entry(at) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(room) => room.insert(stray_record(chunk, at, self.sources)?),
                };
                anyhow::Ok(Stray {
                    value: values.get(rule.source as usize).cloned().unwrap_or_default(),
                    ..stray.clone()
                })
            })?;
        }
        Ok(())
    }
}

impl Observer for Auditor<'_> {
    fn chunk(&mut self, chunk: ChunkReport) -> Result<Verdict> {
        self.ledger.extent += chunk.extent;
        let rows_before = self.ledger.rows;
        for (record, good_before) in chunk.records {
            self.ledger.rows = rows_before + good_before;
            if let Some(verdict) = self.enter(chunk.pack, record)? {
                return Ok(verdict);
            }
        }
        self.ledger.rows = rows_before + chunk.findings.rows;
        self.add_tallies(&chunk)?;
        // Once the table's types have failed, the rest of the pass can only summarise.
        let written = self.table.map_or(0, |(table, _)| table.recipe.read.len());
        self.fits_table &= chunk.findings.tallies[..written].iter().all(|tally| tally.traits & TRAIT_REFUSED == 0);
        Ok(if self.fits_table { Verdict::Write } else { Verdict::Read })
    }

    fn ending(&mut self, input: usize, ending: Ending) {
        if let Ok(index) = self.suspects.binary_search_by_key(&input, |(input, _)| *input) {
            self.suspects[index].1.add_ending(ending);
        }
    }
}

fn explain(
    pack: &Pack,
    place: RecordPlace,
    record: &Record,
    sources: &Sources,
    table: Option<(&OutputTable, &Repeats)>,
    checks: &[Option<Check>],
) -> Result<Vec<Fault>> {
    let source = &sources.all[place.input];
    let text = pack.record_text(place, record)?;
    let rest = pack.text_from(place, text.len().max(MAX_FOOTER_LINES * MAX_FOOTER_LINE_BYTES))?;
    let bad = BadRecord {
        file: &source.input.path,
        grammar: &pack.scan.grammar,
        shape: pack.scan.shape,
        names: &source.layout().names.all,
        position: place.position,
        text: &text,
        rest: pack.is_last(place, rest.len()).then_some(&rest),
        context: FaultContext { has_other_inputs: sources.all.len() > 1, ..source.detected.context },
        encoding: source.encoding,
        charset_signs: source.charset_signs,
    };
    Ok(match (table, record.verdict) {
        (Some((table, _)), VERDICT_OVERFLOW) => {
            let instruction = record.first_field;
            vec![bad.expression_fault(record, table.origin_of(instruction), table.recipe.program.cause_of(instruction))]
        }
        (Some((_, repeats)), VERDICT_REPEAT) => {
            let in_input = |line| {
                let (input, line) = pack.lines.find(line);
                ((input != place.input).then(|| &*sources.all[input].input.path), line)
            };
            repeats.of_line(place.line_in_pass).map(|(names, first)| bad.repeat(names, first.map(in_input))).collect()
        }
        (_, VERDICT_BAD_VALUES) => bad.value_faults(&pack.scan.rules, checks),
        _ => bad.structure_fault().into_iter().collect(),
    })
}

/// The good record at one of a tally's places, and the start of each of its values.
fn stray_record(chunk: &ChunkReport, at: u64, sources: &Sources) -> Result<(Stray, Vec<String>)> {
    let pack = &*chunk.pack;
    let start = (at >> 32) as u32;
    let place = pack.place_of(&Record { start, line: at as u32, ..Record::default() });
    let rest_of_chunk = chunk.findings.extent.bytes - start as usize;
    let mut scanner = Scanner::new(&pack.scan.grammar, pack.scan.shape.max_record_bytes as usize);
    let mut length = CONTEXT_BYTES.min(rest_of_chunk);
    let scanned = loop {
        let scanned = scanner.scan(&pack.text_from(place, length)?, 0);
        if !scanned.is_near_end || length == rest_of_chunk {
            break scanned;
        }
        length = (8 * length).min(rest_of_chunk);
    };
    let shown = |value: &[u8]| String::from_utf8_lossy(&value[..value.len().min(SHOWN_BYTES)]).into_owned();
    let cells: Vec<&[u8]> = scanner.fields().iter().map(|field| scanner.value(field)).collect();
    let is_first = place.position.offset == sources.all[place.input].detected.data.offset;
    let is_typed = |value: &&[u8]| Cell { value: value.to_vec(), quoted: false, after_space: false }.look().is_typed();
    let stray = Stray {
        input: place.input,
        line: place.position.line,
        may_be_heading: is_first && !cells.iter().any(is_typed),
        may_be_footer: pack.is_last(place, scanned.next) && looks_like_footer(&cells),
        ..Stray::default()
    };
    Ok((stray, cells.into_iter().map(shown).collect()))
}
