//! One pass over the inputs.

use super::audit::Auditor;
use super::input_loop::InputLoop;
use super::{ErrorPolicy, Executor, Outcome};
use crate::commit::{Format, Output};
use crate::engine::text::FENCE_BYTES;
use crate::engine::{Job, SpillError, Target};
use crate::error::{Error, ErrorKind};
use crate::input::DeviceFailure;
use crate::runtime::Event;
use crate::source::{Feed, FeedOptions};
use crate::write::RecordWriter;
use anyhow::Result;

/// Stands for the length of text that is not known until it has been read.
const UNKNOWN_BYTES: usize = 1 << 46;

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
        let mut outcome = self.run(activity, Auditor::new(&scans, self.formats, None, policy), limit, None)?;
        outcome.result.only = converted.is_none().then(Vec::new);
        Ok(outcome)
    }

    /// Writes every record of the one input, header included, with its position.
    pub(super) fn list(&self, output: &mut Output, format: Format) -> Result<Outcome> {
        let mut scans = self.plan.bare_scans();
        scans.is_listing = true;
        let detected = &self.plan.sources.all[0].detected;
        let limit = self.record_limit.map(|limit| limit.saturating_add(detected.data.record - detected.first.record));
        let mut auditor = Auditor::new(&scans, self.formats, None, ErrorPolicy::TOLERANT);
        auditor.listing = Some(RecordWriter::new(output, format)?);
        self.run("listing", auditor, limit, None)
    }

    /// `limit` is the most good records.
    /// If the engine is to blame for an error, as opposed to the data or a file, that is a `DeviceFailure`.
    pub(super) fn run(
        &self,
        activity: &'static str,
        auditor: Auditor,
        limit: Option<u64>,
        target: Option<Target>,
    ) -> Result<Outcome> {
        let (context, sources, scans) = (self.context, auditor.sources, auditor.scans);
        let bytes = sources.exact_bytes();
        let inflater = if sources.inflatable_runs().is_empty() { None } else { self.engine.inflater() };
        let job = Job {
            max_bytes: bytes.map_or(UNKNOWN_BYTES, |bytes| bytes + sources.all.len() * 2 * FENCE_BYTES),
            max_label_bytes: scans.max_label_bytes(),
            list_all: scans.is_listing,
            is_inflating: inflater.is_some(),
            target,
        };
        let feed_options = FeedOptions {
            text: &self.plan.options.text,
            context,
            inflater: inflater.as_deref(),
            piece_bytes: self.piece_bytes,
            keeps_originals: auditor.outcome.log.policy.keeps_rejects || scans.is_listing,
        };
        context.emit(Event::PassStarted { activity, bytes });
        let (engine_result, outcome) = context.trace.time(activity, || {
            Feed::run(sources, feed_options, |feed| {
                let mut inputs = InputLoop::new(auditor, feed, context, limit);
                (self.engine.run(&job, &mut inputs), inputs.finish())
            })
        });
        context.emit(Event::PassEnded);
        context.cancel.check()?;
        sources.check_unchanged(&context.workers)?;
        let outcome = outcome?;
        match engine_result {
            Ok(()) => Ok(outcome),
            Err(error) if error.is::<SpillError>() || Error::of(&error).kind() != ErrorKind::System => Err(error),
            Err(error) => Err(DeviceFailure(error).into()),
        }
    }
}
