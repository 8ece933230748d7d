//! One pass over the inputs.

use super::audit::Auditor;
use super::input_loop::{ChunkReport, Finished, InputLoop, Observer, Verdict};
use super::{ErrorLog, ErrorPolicy, Executor, Outcome};
use crate::abi::VERDICT_TOO_LONG;
use crate::commit::{Format, Output};
use crate::engine::text::FENCE_BYTES;
use crate::engine::{Job, SpillError, Target};
use crate::error::{Error, ErrorKind};
use crate::input::DeviceFailure;
use crate::plan::Scans;
use crate::runtime::Event;
use crate::source::{Feed, FeedOptions};
use crate::write::RecordWriter;
use anyhow::Result;

/// Stands for the length of text that is not known until it has been read.
const UNKNOWN_BYTES: usize = 1 << 46;

pub(super) struct PassOptions<'a> {
    /// As progress shows it.
    pub activity: &'static str,
    /// The most good records.
    pub limit: Option<u64>,
    pub keeps_originals: bool,
    pub target: Option<Target<'a>>,
}

impl Executor<'_> {
    /// A pass that makes no table. `converted` are the columns whose types it must show, if it must show any.
    pub(super) fn audit(
        &self,
        activity: &'static str,
        converted: Option<&[usize]>,
        policy: ErrorPolicy,
        limit: Option<u64>,
    ) -> Result<Outcome> {
        let scans = self.plan.scans(self.formats, converted);
        let mut auditor = Auditor::new(&scans, self.formats, None, ErrorLog::new(policy));
        let options = PassOptions { activity, limit, keeps_originals: policy.keeps_rejects, target: None };
        let finished = self.run(&scans, options, &mut auditor)?;
        let mut outcome = auditor.finish(finished);
        outcome.result.only = converted.is_none().then(Vec::new);
        Ok(outcome)
    }

    /// Writes every record of the one input, header included, with its position.
    pub(super) fn list(&self, output: &mut Output, format: Format) -> Result<Outcome> {
        let scans = self.plan.listing();
        let detected = &self.plan.sources.all[0].detected;
        let limit = self.record_limit.map(|limit| limit.saturating_add(detected.data.record - detected.first.record));
        let auditor = Auditor::new(&scans, self.formats, None, ErrorLog::new(ErrorPolicy::TOLERANT));
        let mut lister = Lister { auditor, writer: RecordWriter::new(output, format)? };
        let options = PassOptions { activity: "listing", limit, keeps_originals: true, target: None };
        let finished = self.run(&scans, options, &mut lister)?;
        let outcome = lister.auditor.finish(finished);
        if outcome.log.fatal.is_none() {
            lister.writer.finish()?;
        }
        Ok(outcome)
    }

    /// If the engine is to blame for an error, as opposed to the data or a file, that is a `DeviceFailure`.
    pub(super) fn run(&self, scans: &Scans, options: PassOptions, observer: &mut dyn Observer) -> Result<Finished> {
        let context = self.context;
        let sources = &self.plan.sources;
        let bytes = sources.exact_bytes();
        let inflater = if sources.inflatable_runs().is_empty() { None } else { self.engine.inflater() };
        let job = Job {
            max_bytes: bytes.map_or(UNKNOWN_BYTES, |bytes| bytes + sources.all.len() * 2 * FENCE_BYTES),
            max_name_bytes: scans.max_name_bytes(),
            list_all: scans.is_listing,
            is_inflating: inflater.is_some(),
            target: options.target,
        };
        let feed_options = FeedOptions {
            text: &self.plan.options.text,
            context,
            inflater: inflater.as_deref(),
            piece_bytes: self.piece_bytes,
            keeps_originals: options.keeps_originals,
        };
        context.emit(Event::PassStarted { activity: options.activity, bytes });
        let (engine_result, finished) = context.trace.time(options.activity, || {
            Feed::run(sources, feed_options, |feed| {
                let mut inputs = InputLoop::new(scans, feed, observer, context, options.limit);
                (self.engine.run(&job, &mut inputs), inputs.finish())
            })
        });
        context.emit(Event::PassEnded);
        context.cancel.check()?;
        sources.check_unchanged(&context.workers)?;
        let finished = finished?;
        match engine_result {
            Ok(()) => Ok(finished),
            Err(error) if error.is::<SpillError>() || Error::of(&error).kind() != ErrorKind::System => Err(error),
            Err(error) => Err(DeviceFailure(error).into()),
        }
    }
}

/// A listing is written as it goes and cannot be taken back, so only a record that is too long is an error.
struct Lister<'a, 'w> {
    auditor: Auditor<'a>,
    writer: RecordWriter<'w>,
}

impl Observer for Lister<'_, '_> {
    fn chunk(&mut self, chunk: ChunkReport) -> Result<Verdict> {
        let records = chunk.records.iter().map(|(record, _)| record);
        let listed = records.take_while(|record| record.verdict != VERDICT_TOO_LONG);
        let listed: Vec<_> = listed.map(|record| (chunk.pack.place_of(record).position, *record)).collect();
        self.writer.write(&listed, chunk.pack.scan.shape.columns)?;
        match chunk.records.get(listed.len()) {
            Some((too_long, _)) => Ok(self.auditor.enter(chunk.pack, too_long)?.unwrap_or(Verdict::Read)),
            None => Ok(Verdict::Read),
        }
    }
}
