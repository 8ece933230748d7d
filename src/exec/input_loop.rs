//! The loop over the inputs in one pass: it packs them into texts, has the engine read each, and stops at the limit.

use super::pack::{Pack, RecordPlace};
use super::warnings::ParseWarnings;
use crate::abi::*;
use crate::dialect::{Extent, Scanner};
use crate::engine::text::Text;
use crate::engine::{ChunkSource, Findings, Flow, Pass, Scan};
use crate::plan::Scans;
use crate::runtime::{CANCEL_POLL, Event, JobContext};
use crate::source::{Feed, Header, InputEnd, Next, NoticeCounts, Part, Sources};
use anyhow::Result;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long an engine waits for a full chunk before it reads what has come.
const PATIENCE: Duration = Duration::from_millis(200);

/// One chunk's findings, by input.
pub struct ChunkReport<'a> {
    pub pack: &'a mut Pack,
    pub findings: &'a Findings,
    /// The listed records that are no fences or headers, each with the number of good records before it in the chunk.
    pub records: &'a [(Record, u64)],
    /// The chunk's. Its fences do not count as records.
    pub extent: Extent,
}

/// How a pass goes on after a chunk.
pub enum Verdict {
    Write,
    /// Read on, but write no more.
    Read,
    /// The record at that place, of that length, ends the pass.
    StopAt(RecordPlace, usize),
}

/// What a pass does with the chunks that are read.
pub trait Observer {
    fn chunk(&mut self, chunk: ChunkReport) -> Result<Verdict>;

    /// An input has been read to its end.
    fn ending(&mut self, _input: usize, _ending: InputEnd) {}
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Reading,
    /// The text has been cut at the last record that is wanted, and the engine must take up its last chunk again.
    Cut,
    /// The engine is reading the last of the records that are wanted.
    Finishing,
    /// At an error in that input.
    Stopped(usize),
    Failed,
}

pub struct InputLoop<'a, 'f> {
    sources: &'a Sources,
    scans: &'a Scans<'a>,
    feed: &'a mut Feed<'f>,
    observer: &'a mut dyn Observer,
    context: &'a JobContext,
    includes_header: bool,
    /// The good records that are still wanted, if there is a limit.
    wanted: Option<u64>,
    state: State,
    /// The first part of the next text.
    next: Option<Part>,
    records: u64,
    is_writing: bool,
    /// The input that holds the last record that is wanted.
    cut_input: Option<usize>,
    /// Why no more can be read, and the input that has failed.
    feed_failure: Option<(usize, anyhow::Error)>,
    failure: Option<anyhow::Error>,
    result: Finished,
}

/// What a pass has to say of the inputs, apart from their errors.
#[derive(Default)]
pub struct PassNotices {
    footers: NoticeCounts,
    oddities: ParseWarnings,
    /// The input in which the limit was reached, if its checksum has not been checked.
    unverified: Option<usize>,
}

impl PassNotices {
    pub fn tell(&self, sources: &Sources, context: &JobContext) {
        self.oddities.tell(sources, context);
        self.footers.report(sources, context);
        if let Some(input) = self.unverified {
            let name = sources.all[input].input.name();
            context.emit(Event::Warning(format!(
                "{name} was not read to its end, so its checksum was not checked; csvgpu validate checks it"
            )));
        }
    }
}

/// What is known after a pass, apart from what its observer has seen.
#[derive(Default)]
pub struct Finished {
    pub notices: PassNotices,
    pub first_header: Header,
}

impl<'a, 'f> InputLoop<'a, 'f> {
    pub fn new(
        scans: &'a Scans<'a>,
        feed: &'a mut Feed<'f>,
        observer: &'a mut dyn Observer,
        context: &'a JobContext,
        limit: Option<u64>,
    ) -> Self {
        InputLoop {
            sources: &scans.plan.sources,
            scans,
            feed,
            observer,
            context,
            includes_header: scans.is_listing,
            wanted: limit,
            state: State::Reading,
            next: None,
            records: 0,
            is_writing: true,
            cut_input: None,
            feed_failure: None,
            failure: None,
            result: Finished::default(),
        }
    }

    /// Fails if an input or the observer has. An input that fails past where the pass stopped does not count.
    pub fn finish(mut self) -> Result<Finished> {
        if let (Some(input), State::Finishing) = (self.cut_input, self.state)
            && !self.sources.all[input].verify()?
        {
            self.result.notices.unverified = Some(input);
        }
        match (self.failure, self.feed_failure, self.state) {
            (Some(error), ..) | (_, Some((_, error)), State::Reading) => Err(error),
            (_, Some((failed, error)), State::Stopped(input)) if failed == input => Err(error),
            _ => Ok(self.result),
        }
    }

    /// `Next::End` if the inputs have ended or failed.
    fn next_part(&mut self, deadline: Option<Instant>) -> Next<Part> {
        if let Some(part) = self.next.take() {
            return Next::Item(part);
        }
        if self.feed_failure.is_some() {
            return Next::End;
        }
        let next = loop {
            let next = self
                .context
                .cancel
                .check()
                .and_then(|()| self.feed.next(deadline.unwrap_or(Instant::now() + CANCEL_POLL)));
            if deadline.is_some() || !matches!(next, Ok(Next::Pending)) {
                break next;
            }
        };
        next.unwrap_or_else(|error| {
            self.feed_failure = Some((self.sources.all.len() - self.feed.inputs_left(), error));
            Next::End
        })
    }

    fn next_pack(&mut self, before: Option<Pack>) -> Result<Option<Pack>> {
        let Next::Item(part) = self.next_part(None) else { return Ok(None) };
        if part.input == 0 {
            self.result.first_header = part.header.clone().unwrap_or_default();
        }
        let layout = self.sources.layout_of[part.input];
        let mut pack = Pack::new(layout, self.scans.of_layout(layout)?, before);
        self.push(&mut pack, part);
        Ok(Some(pack))
    }

    fn push(&mut self, pack: &mut Pack, part: Part) {
        let input = part.input;
        if let Err(error) = pack.push(part, &self.sources.all[input], self.includes_header) {
            self.feed_failure = Some((input, error));
        } else if self.feed.inputs_left() == 0 {
            pack.text.complete();
        }
    }

    /// Takes in parts until the text reaches `wanted`, is complete, or the deadline has passed.
    fn fill(&mut self, pack: &mut Pack, wanted: usize, deadline: Option<Instant>) {
        while pack.text.end() < wanted && !pack.text.is_complete() {
            match self.next_part(deadline) {
                Next::Item(part)
                    if pack.takes(&part, self.sources.layout_of[part.input], self.scans.keeps_inputs_apart) =>
                {
                    self.push(pack, part)
                }
                Next::Item(part) => {
                    self.next = Some(part);
                    pack.text.complete();
                }
                Next::End => pack.text.complete(),
                Next::Pending => return,
            }
        }
    }

    fn report(&mut self, pack: &mut Pack, findings: &Findings) -> Result<Flow> {
        self.context.cancel.check()?;
        if let (Some(wanted), State::Reading) = (self.wanted, self.state) {
            // A record in which an expression overflows is good as it is read.
            let good = findings.rows + findings.records.iter().filter(|record| is_good(record)).count() as u64;
            let good = if self.includes_header { findings.rows } else { good };
            if good >= wanted {
                let end = end_of_rows(&pack.text, &pack.scan, findings, wanted)?;
                self.cut_input = Some(pack.input_at(end.saturating_sub(1).max(findings.start)));
                pack.text.truncate(end);
                self.state = State::Cut;
                return Ok(Flow::Stop);
            }
            self.wanted = Some(wanted - good);
        }

        let mut records = pack.remove_fences(findings);
        let fences = (findings.records.len() - records.len()) as u64;
        let extent = Extent { records: findings.extent.records - fences, ..findings.extent };
        self.records += extent.records;
        records.retain(|(record, _)| record.verdict != VERDICT_HEADER);
        self.context.emit(Event::Progress(findings.extent.bytes));
        let flow = match self.observer.chunk(ChunkReport { pack, findings, records: &records, extent })? {
            Verdict::Write => Flow::Write,
            Verdict::Read => Flow::Read,
            Verdict::StopAt(place, length) => {
                self.state = State::Stopped(place.input);
                self.result.notices.oddities.add(pack, findings, place.offset);
                self.take_endings(pack, place.offset + length);
                return Ok(Flow::Stop);
            }
        };
        self.result.notices.oddities.add(pack, findings, usize::MAX);
        self.is_writing &= flow == Flow::Write;
        self.take_endings(pack, findings.start + findings.extent.bytes);
        pack.advance(findings.extent);
        Ok(flow)
    }

    fn take_endings(&mut self, pack: &mut Pack, offset: usize) {
        for (input, ending) in pack.take_endings(offset) {
            self.result.notices.footers.add(input, &ending.notices);
            self.observer.ending(input, ending);
        }
    }

    fn fail(&mut self, error: anyhow::Error) {
        self.failure = Some(error);
        self.state = State::Failed;
    }
}

fn is_good(record: &Record) -> bool {
    matches!(record.verdict, VERDICT_OVERFLOW | VERDICT_ROW)
}

/// Where a chunk's first `rows` good records end.
fn end_of_rows(text: &Text, scan: &Scan, findings: &Findings, mut rows: u64) -> Result<usize> {
    let chunk = text.slice(findings.start..findings.start + findings.extent.bytes)?;
    let mut scanner = Scanner::new(&scan.grammar, scan.shape.max_record_bytes as usize);
    let mut at = 0;
    while rows > 0 {
        let scanned = scanner.scan(&chunk, at);
        let listed = findings.records.binary_search_by_key(&at, |record| record.start as usize);
        let is_bad = listed.is_ok_and(|index| !is_good(&findings.records[index]));
        rows -= u64::from(!is_bad && scanner.judge(&scan.shape, &scanned).verdict == VERDICT_ROW);
        at = scanned.next;
    }
    Ok(findings.start + at)
}

impl Pass for InputLoop<'_, '_> {
    fn for_each_text(&mut self, read: &mut dyn FnMut(&mut dyn ChunkSource) -> Result<()>) -> Result<bool> {
        let mut before = None;
        while self.state == State::Reading {
            let mut pack = match self.next_pack(before.take()) {
                Ok(Some(pack)) => pack,
                Ok(None) => return Ok(self.is_writing && self.feed_failure.is_none()),
                Err(error) => {
                    self.fail(error);
                    break;
                }
            };
            read(&mut PackSource { inputs: self, pack: &mut pack })?;
            if self.state == State::Cut {
                self.state = State::Finishing;
                read(&mut PackSource { inputs: self, pack: &mut pack })?;
            }
            if self.state == State::Reading {
                self.take_endings(&mut pack, usize::MAX);
            }
            before = Some(pack);
        }
        Ok(self.is_writing && self.state == State::Finishing)
    }

    fn emit(&self, event: Event) {
        self.context.emit(event);
    }
}

/// A pack, as an engine sees it.
struct PackSource<'r, 'a, 'f> {
    inputs: &'r mut InputLoop<'a, 'f>,
    pack: &'r mut Pack,
}

impl ChunkSource for PackSource<'_, '_, '_> {
    fn scan(&self) -> &Arc<Scan> {
        &self.pack.scan
    }

    fn text(&self) -> &Text {
        &self.pack.text
    }

    fn records_before(&self) -> u64 {
        self.inputs.records
    }

    fn lines_before(&self) -> u64 {
        self.pack.line()
    }

    fn poll(&mut self, wanted: usize) {
        self.inputs.fill(self.pack, wanted, Some(Instant::now()));
    }

    fn wait(&mut self, least: usize, wanted: usize) {
        self.inputs.fill(self.pack, wanted, Some(Instant::now() + PATIENCE));
        self.inputs.fill(self.pack, least, None);
    }

    fn report(&mut self, findings: Findings) -> Flow {
        self.inputs.report(self.pack, &findings).unwrap_or_else(|error| {
            self.inputs.fail(error);
            Flow::Stop
        })
    }
}
