//! Observes a pass: logs each bad record, and adds up the evidence.

use super::keys::Repeats;
use super::pack::{Pack, RecordPlace};
use super::{ErrorLog, ErrorPolicy, Outcome};
use crate::abi::*;
use crate::detect::diagnosis::{BadRecord, ColumnCheck};
use crate::detect::{self, Cell, ErrorContext, MAX_FOOTER_LINE_BYTES, MAX_FOOTER_LINES, Row, looks_like_footer};
use crate::dialect::Scanner;
use crate::dialect::charset::Encoding;
use crate::engine::Findings;
use crate::error::{DataError, DataErrorKind};
use crate::expr::ErrorCause;
use crate::infer::{Evidence, FirstMismatch, Formats, PassResult};
use crate::input::Opener;
use crate::plan::{ColumnRead, OutputTable, Scans};
use crate::schema::Column;
use crate::source::{Sources, Suspect};
use crate::write::RecordWriter;
use anyhow::Result;
use foldhash::HashMap;
use std::collections::hash_map::Entry;

/// The bytes after a malformed record that are kept with it, for detecting its input's dialect again.
const CONTEXT_BYTES: usize = 2 << 10;
/// More of a value than any message shows.
const SHOWN_BYTES: usize = 256;
/// Rejected records vote on formats in batches of this many.
const POLLED_ROWS: usize = 1024;

/// The table that is being made, and the repeats that its program is told of.
type TableContext<'a> = (&'a OutputTable, &'a Repeats);
type Stop = Option<(RecordPlace, usize)>;

pub struct Auditor<'a> {
    pub sources: &'a Sources,
    pub scans: &'a Scans<'a>,
    checks: Vec<Option<ColumnCheck<'a>>>,
    table: Option<TableContext<'a>>,
    /// What takes every record, if the pass lists them.
    pub listing: Option<RecordWriter<'a>>,
    pub outcome: Outcome,
    /// The latest input that was found to have UTF-8 text beside its invalid bytes, and what opened it.
    utf8_input: Option<usize>,
    opener: Opener,
    /// The input of the latest chunk, if inputs are kept apart.
    latest_input: Option<usize>,
    /// The chunk's records that were rejected for their values, if they have a say in a declared column's format.
    rejected_rows: Option<Vec<Row>>,
}

impl<'a> Auditor<'a> {
    pub fn new(scans: &'a Scans<'a>, formats: &Formats, table: Option<TableContext<'a>>, policy: ErrorPolicy) -> Self {
        let columns = &scans.plan.columns.all;
        let result = PassResult { evidence: Evidence::new(columns.len()), ..PassResult::default() };
        Auditor {
            sources: &scans.plan.sources,
            scans,
            checks: scans.checks(),
            table,
            listing: None,
            outcome: Outcome { log: ErrorLog::new(policy), result, ..Outcome::default() },
            utf8_input: None,
            opener: Opener::default(),
            latest_input: None,
            rejected_rows: (!formats.is_settled && columns.iter().any(Column::has_open_format)).then(Vec::new),
        }
    }

    pub fn finish(self) -> Result<Outcome> {
        let mut outcome = self.outcome;
        outcome.result.good_records = outcome.log.good_records();
        outcome.result.has_failed = outcome.log.fatal.is_some();
        self.listing.filter(|_| !outcome.result.has_failed).map_or(Ok(()), RecordWriter::finish)?;
        Ok(outcome)
    }

    /// `records` are the listed ones that are no fences or headers, each with the number of good records before it in the
    /// chunk. Gives the place and the length of a record that ends the pass.
    pub fn add_chunk(&mut self, pack: &mut Pack, findings: &Findings, records: &[(Record, u64)]) -> Result<Stop> {
        if let Some(writer) = &mut self.listing {
            // A listing cannot be taken back, so only a record that is too long is an error.
            let listed = records.iter().take_while(|(record, _)| record.verdict != VERDICT_TOO_LONG);
            let listed: Vec<_> = listed.map(|(record, _)| (pack.place_of(record).position, *record)).collect();
            writer.write(&listed, pack.scan.shape.columns)?;
            return records.get(listed.len()).map_or(Ok(None), |(too_long, _)| self.enter(pack, too_long));
        }
        let good_records = self.outcome.log.good_records();
        for (record, good_before) in records {
            self.outcome.log.set_good_records(good_records + good_before);
            if let Some(stop) = self.enter(pack, record)? {
                self.poll_rejected(pack.layout);
                return Ok(Some(stop));
            }
        }
        self.poll_rejected(pack.layout);
        self.outcome.log.set_good_records(good_records + findings.rows);
        self.add_tallies(pack, findings)?;
        let written = &findings.tallies[..self.table.map_or(0, |(table, _)| table.read.len())];
        self.outcome.result.has_misfit |= written.iter().any(|tally| tally.traits & TRAIT_REFUSED != 0);
        Ok(None)
    }

    /// Takes in what is known of the inputs that end by an offset in the pack.
    pub fn take_endings(&mut self, pack: &mut Pack, offset: usize) {
        let Outcome { notices, suspects, .. } = &mut self.outcome;
        for (input, ending) in pack.take_endings(offset) {
            notices.footers.add(input, &ending.notices);
            if let Ok(index) = suspects.binary_search_by_key(&input, |suspect| suspect.input) {
                suspects[index].add_ending(ending);
            }
        }
    }

    /// Enters a bad record, and tells whether it ends the pass.
    fn enter(&mut self, pack: &mut Pack, record: &Record) -> Result<Stop> {
        let place = pack.place_of(record);
        let source = &self.sources.all[place.input];
        let table = self.table;
        let record = &self.as_repeat(place, record).unwrap_or(*record);
        let must_stop = record.verdict == VERDICT_INVALID_UTF8 && self.would_drop_all_accents(place.input)?;
        self.outcome.log.enter(record, must_stop, || {
            let mut errors = explain(pack, place, record, self.sources, table, &self.checks)?;
            if must_stop && let Some(error) = errors.first_mut() {
                error.message += ", nor is any other line beyond ASCII, so none is skipped";
                error.hint += "; if it is UTF-8, pass ⟨encoding=utf-8⟩ to skip such records";
            }
            Ok(errors)
        })?;
        self.outcome.result.has_typed_error |= matches!(record.verdict, VERDICT_OVERFLOW | VERDICT_REPEAT);
        self.examine(pack, place, record)?;
        if self.outcome.log.fatal.is_some() {
            return Ok(Some((place, pack.record_text(place, record)?.len())));
        }
        if self.outcome.log.policy.keeps_rejects {
            let text = pack.record_text(place, record)?;
            let has_line_end = text.len() > record.length as usize;
            let original = pack.original(place, text)?;
            self.outcome.log.rejects.add(&source.detected.layout, pack.header(place), &original, has_line_end)?;
        }
        Ok(None)
    }

    /// Whether skipping invalid bytes would leave out all the rows with accents, of an input that is in another encoding.
    fn would_drop_all_accents(&mut self, input: usize) -> Result<bool> {
        let ErrorPolicy { tolerated, drops_records, .. } = self.outcome.log.policy;
        let source = &self.sources.all[input];
        let options = &self.scans.plan.options.text;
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
        (table.physical.program.cause_of(record.first_field) == ErrorCause::Repeat).then(|| {
            let violations = repeats.of_line(place.line_in_pass).count() as u16;
            Record { verdict: VERDICT_REPEAT, mismatches: 0, violations, ..*record }
        })
    }

    /// Keeps what a bad record may show: that its input's layout, or a column's format, was guessed wrongly.
    fn examine(&mut self, pack: &Pack, place: RecordPlace, record: &Record) -> Result<()> {
        let is_malformed =
            DataErrorKind::of_structure(record.verdict).is_some_and(|kind| kind != DataErrorKind::RecordTooLong);
        if is_malformed && self.outcome.suspects.last().is_none_or(|suspect| suspect.input != place.input) {
            let text = || pack.text_from(place, record.length as usize + CONTEXT_BYTES);
            self.outcome.suspects.push(Suspect::new(place.input, place.position.offset, text)?);
        }
        if let (VERDICT_BAD_VALUES, Some(rows)) = (record.verdict, &mut self.rejected_rows) {
            rows.extend(detect::rows(&pack.record_text(place, record)?, &pack.scan.grammar, 0, usize::MAX).next());
            if rows.len() == POLLED_ROWS {
                self.poll_rejected(pack.layout);
            }
        }
        Ok(())
    }

    fn poll_rejected(&mut self, layout: usize) {
        let Some(rows) = self.rejected_rows.as_mut().filter(|rows| !rows.is_empty()) else { return };
        let plan = self.scans.plan;
        for (index, field) in plan.columns.fields_in(layout).into_iter().enumerate() {
            let cells = rows.iter().filter_map(|row| row.cells.get(field as usize));
            self.outcome.result.evidence.columns[index].rejected.merge(&plan.poll(index, cells));
        }
        rows.clear();
    }

    fn add_tallies(&mut self, pack: &Pack, findings: &Findings) -> Result<()> {
        let scan = &pack.scan;
        let input = Some(pack.input_at(findings.start));
        if self.scans.keeps_inputs_apart && std::mem::replace(&mut self.latest_input, input) != input {
            self.outcome.result.evidence.start_input(scan.grammar.dialect.delimiter == b"," && scan.shape.columns > 1);
        }
        let mut records = HashMap::default();
        for (((index, read), rule), tally) in self.scans.reads.iter().zip(&scan.rules.columns).zip(&findings.tallies) {
            let column = &mut self.outcome.result.evidence.columns[*index];
            let mismatch = |at| {
                let (mismatch, values) = match records.entry(at) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(room) => room.insert(mismatch_record(pack, findings, at, self.sources)?),
                };
                Ok(FirstMismatch {
                    value: values.get(rule.source as usize).cloned().unwrap_or_default(),
                    ..mismatch.clone()
                })
            };
            match read {
                ColumnRead::Trial(candidate) => column.poll.add(*candidate, tally),
                ColumnRead::Addresses => column.addresses += u64::from(tally.votes),
                _ => column.summary.add(tally, mismatch)?,
            }
            if let (Some(input), ColumnRead::Inferred(_) | ColumnRead::Weighed(_)) =
                (self.outcome.result.evidence.inputs.last_mut(), read)
            {
                input.traits[*index] |= tally.traits;
            }
        }
        Ok(())
    }
}

fn explain(
    pack: &Pack,
    place: RecordPlace,
    record: &Record,
    sources: &Sources,
    table: Option<TableContext>,
    checks: &[Option<ColumnCheck>],
) -> Result<Vec<DataError>> {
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
        context: ErrorContext { has_other_inputs: sources.all.len() > 1, ..source.detected.context },
        encoding: source.encoding,
        encoding_hints: source.encoding_hints,
    };
    Ok(match (table, record.verdict) {
        (Some((table, _)), VERDICT_OVERFLOW) => {
            let instruction = record.first_field;
            let cause = table.physical.program.cause_of(instruction);
            vec![bad.expression_error(record, table.origin_of(instruction), cause)]
        }
        (Some((_, repeats)), VERDICT_REPEAT) => {
            let in_input = |line| {
                let (input, line) = pack.find_line(line);
                ((input != place.input).then(|| &*sources.all[input].input.path), line)
            };
            repeats.of_line(place.line_in_pass).map(|(names, first)| bad.repeat(names, first.map(in_input))).collect()
        }
        (_, VERDICT_BAD_VALUES) => bad.value_errors(&pack.scan.rules, checks),
        _ => bad.structure_error().into_iter().collect(),
    })
}

/// The good record at one of a tally's places, and the start of each of its values.
fn mismatch_record(
    pack: &Pack,
    findings: &Findings,
    at: u64,
    sources: &Sources,
) -> Result<(FirstMismatch, Vec<String>)> {
    let start = (at >> 32) as u32;
    let place = pack.place_of(&Record { start, line: at as u32, ..Record::default() });
    let rest_of_chunk = findings.extent.bytes - start as usize;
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
    let source = &sources.all[place.input];
    let is_first = source.layout().has_header && place.position.offset == source.detected.data.offset;
    let is_typed = |value: &&[u8]| Cell { value: value.to_vec(), quoted: false, after_space: false }.kind().is_typed();
    let mismatch = FirstMismatch {
        file: source.input.name(),
        line: place.position.line,
        may_be_heading: is_first && !cells.iter().any(is_typed),
        may_be_footer: pack.is_last(place, scanned.next) && looks_like_footer(&cells),
        ..FirstMismatch::default()
    };
    Ok((mismatch, cells.into_iter().map(shown).collect()))
}
