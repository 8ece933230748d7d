//! Observes a pass: logs each bad record, and adds up the evidence.

use super::input_loop::{ChunkReport, Finished, Observer, Verdict};
use super::pack::{Pack, RecordPlace};
use super::repeats::Repeats;
use super::{ErrorLog, ErrorPolicy, Outcome};
use crate::abi::*;
use crate::detect::diagnosis::{BadRecord, ColumnCheck};
use crate::detect::{self, Cell, ErrorContext, MAX_FOOTER_LINE_BYTES, MAX_FOOTER_LINES, Row, looks_like_footer};
use crate::dialect::Scanner;
use crate::dialect::charset::Encoding;
use crate::error::{DataError, DataErrorKind};
use crate::expr::ErrorCause;
use crate::infer::{Evidence, FirstMismatch, Formats, PassResult};
use crate::input::Opener;
use crate::plan::{ColumnRead, OutputTable, Scans};
use crate::schema::Column;
use crate::source::{InputEnd, Sources, Suspect};
use anyhow::Result;
use foldhash::HashMap;
use std::collections::hash_map::Entry;

/// The bytes after a malformed record that are kept with it, for detecting its input's dialect again.
const CONTEXT_BYTES: usize = 2 << 10;
/// More of a value than any message shows.
const SHOWN_BYTES: usize = 256;
/// Rejected records vote on formats in batches of this many.
const POLLED_ROWS: usize = 1024;

pub struct Auditor<'a> {
    sources: &'a Sources,
    scans: &'a Scans<'a>,
    checks: Vec<Option<ColumnCheck<'a>>>,
    /// The table that is being made, if one is, and the repeats that its program is told of.
    table: Option<(&'a OutputTable, &'a Repeats)>,
    /// Whether every value so far has fitted the table's types.
    fits_table: bool,
    /// The latest input that was found to have UTF-8 text beside its invalid bytes, and what opened it.
    utf8_input: Option<usize>,
    opener: Opener,
    log: ErrorLog,
    evidence: Evidence,
    /// The input of the latest chunk, if inputs are kept apart.
    latest_input: Option<usize>,
    /// The chunk's records that were rejected for their values, if they have a say in a declared column's format.
    rejected_rows: Option<Vec<Row>>,
    suspects: Vec<Suspect>,
}

impl<'a> Auditor<'a> {
    pub fn new(
        scans: &'a Scans<'a>,
        formats: &Formats,
        table: Option<(&'a OutputTable, &'a Repeats)>,
        log: ErrorLog,
    ) -> Self {
        let columns = &scans.plan.columns.all;
        Auditor {
            sources: &scans.plan.sources,
            scans,
            checks: scans.checks(),
            table,
            fits_table: true,
            utf8_input: None,
            opener: Opener::default(),
            log,
            evidence: Evidence::new(columns.len()),
            latest_input: None,
            rejected_rows: (!formats.is_polled && columns.iter().any(Column::has_open_format)).then(Vec::new),
            suspects: Vec::new(),
        }
    }

    pub fn is_table_whole(&self) -> bool {
        self.fits_table && self.log.fatal.is_none()
    }

    pub fn finish(mut self, finished: Finished) -> Outcome {
        self.log.rejects.first_header = finished.first_header;
        let result = PassResult {
            evidence: self.evidence,
            good_records: self.log.good_records(),
            has_failed: self.log.fatal.is_some(),
            has_overflow: self.log.has_overflow,
            has_misfit: !self.fits_table,
            only: None,
        };
        Outcome {
            log: self.log,
            result,
            suspects: self.suspects,
            notices: finished.notices,
            rows: None,
            duplicates: None,
        }
    }

    /// Enters a bad record, and tells whether it ends the pass.
    pub fn enter(&mut self, pack: &mut Pack, record: &Record) -> Result<Option<Verdict>> {
        let place = pack.place_of(record);
        let source = &self.sources.all[place.input];
        let table = self.table;
        let record = &self.as_repeat(place, record).unwrap_or(*record);
        let must_stop = record.verdict == VERDICT_INVALID_UTF8 && self.would_drop_all_accents(place.input)?;
        self.log.enter(record, must_stop, || {
            let mut errors = explain(pack, place, record, self.sources, table, &self.checks)?;
            if must_stop && let Some(error) = errors.first_mut() {
                error.message += ", nor is any other line beyond ASCII, so none is skipped";
                error.hint += "; if it is UTF-8, pass ⟨encoding=utf-8⟩ to skip such records";
            }
            Ok(errors)
        })?;
        self.examine(pack, place, record)?;
        if self.log.fatal.is_some() {
            return Ok(Some(Verdict::StopAt(place, pack.record_text(place, record)?.len())));
        }
        if self.log.policy.keeps_rejects {
            let text = pack.record_text(place, record)?;
            let has_line_end = text.len() > record.length as usize;
            let original = pack.original(place, text)?;
            self.log.rejects.add(&source.detected.layout, pack.header(place), &original, has_line_end)?;
        }
        Ok(None)
    }

    /// Whether skipping invalid bytes would leave out all the rows with accents, of an input that is in another encoding.
    fn would_drop_all_accents(&mut self, input: usize) -> Result<bool> {
        let ErrorPolicy { tolerated, drops_records, .. } = self.log.policy;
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
        if is_malformed && self.suspects.last().is_none_or(|suspect| suspect.input != place.input) {
            let text = || pack.text_from(place, record.length as usize + CONTEXT_BYTES);
            self.suspects.push(Suspect::new(place.input, place.position.offset, text)?);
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
            self.evidence.columns[index].rejected.merge(&plan.poll(index, cells));
        }
        rows.clear();
    }

    fn add_tallies(&mut self, chunk: &ChunkReport) -> Result<()> {
        let scan = &chunk.pack.scan;
        let input = Some(chunk.pack.input_at(chunk.findings.start));
        if self.scans.keeps_inputs_apart && std::mem::replace(&mut self.latest_input, input) != input {
            self.evidence.start_input(scan.grammar.dialect.delimiter == b"," && scan.shape.columns > 1);
        }
        let mut records = HashMap::default();
        for (((index, read), rule), tally) in
            self.scans.reads.iter().zip(&scan.rules.columns).zip(&chunk.findings.tallies)
        {
            let column = &mut self.evidence.columns[*index];
            let mismatch = |at| {
                let (mismatch, values) = match records.entry(at) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(room) => room.insert(mismatch_record(chunk, at, self.sources)?),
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
                (self.evidence.inputs.last_mut(), read)
            {
                input.traits[*index] |= tally.traits;
            }
        }
        Ok(())
    }
}

impl Observer for Auditor<'_> {
    fn chunk(&mut self, chunk: ChunkReport) -> Result<Verdict> {
        self.log.extent += chunk.extent;
        let good_records = self.log.good_records();
        for (record, good_before) in chunk.records {
            self.log.set_good_records(good_records + good_before);
            if let Some(verdict) = self.enter(chunk.pack, record)? {
                self.poll_rejected(chunk.pack.layout);
                return Ok(verdict);
            }
        }
        self.poll_rejected(chunk.pack.layout);
        self.log.set_good_records(good_records + chunk.findings.rows);
        self.add_tallies(&chunk)?;
        // Once the table's types have failed, the rest of the pass can only tally.
        let written = self.table.map_or(0, |(table, _)| table.read.len());
        self.fits_table &= chunk.findings.tallies[..written].iter().all(|tally| tally.traits & TRAIT_REFUSED == 0);
        Ok(if self.fits_table { Verdict::Write } else { Verdict::Read })
    }

    fn ending(&mut self, input: usize, ending: InputEnd) {
        if let Ok(index) = self.suspects.binary_search_by_key(&input, |suspect| suspect.input) {
            self.suspects[index].add_ending(ending);
        }
    }
}

fn explain(
    pack: &Pack,
    place: RecordPlace,
    record: &Record,
    sources: &Sources,
    table: Option<(&OutputTable, &Repeats)>,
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
            vec![bad.expression_error(
                record,
                table.origin_of(instruction),
                table.physical.program.cause_of(instruction),
            )]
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
fn mismatch_record(chunk: &ChunkReport, at: u64, sources: &Sources) -> Result<(FirstMismatch, Vec<String>)> {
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
