//! Passes over the inputs: to check them, to type them, and to list their records.

use super::audit::Auditor;
use super::input_loop::{ChunkReport, InputLoop, Observer, PassRemarks, Verdict};
use super::ledger::{Ledger, Policy};
use super::repeats::Repeats;
use super::{Attempt, Restart, Runtime};
use crate::abi::*;
use crate::engine::text::FENCE_BYTES;
use crate::engine::{Engine, Job, SpillError, Target};
use crate::error::Failure;
use crate::events::Event;
use crate::fault::{FaultKind, Position};
use crate::input::{DeviceFailure, Workers};
use crate::plan::{OutputTable, Plan, Role, Scans, Search, Survey, Types, Typing};
use crate::schema::Summary;
use crate::source::{self, Feed, FeedOptions, Header, Suspect};
use anyhow::Result;
use std::cell::RefCell;
use std::sync::Arc;

/// Stands for the length of text that is not known until it has been read.
const UNKNOWN_BYTES: usize = 1 << 46;

/// What a pass found.
pub struct Outcome {
    pub ledger: Ledger,
    pub typing: Typing,
    pub summaries: Vec<Summary>,
}

/// What one pass is to do.
pub(super) struct PassOptions<'a> {
    pub doing: &'static str,
    pub policy: Policy,
    /// The most good records.
    pub limit: Option<u64>,
    pub output: Option<PassOutput<'a>>,
}

/// A table, the repeats that its program is told of, and where its rows go.
pub(super) struct PassOutput<'a> {
    pub table: &'a OutputTable,
    pub repeats: &'a Repeats,
    pub target: Target<'a>,
}

pub struct Passes<'a> {
    pub plan: &'a Plan<'a>,
    pub engine: &'a dyn Engine,
    pub runtime: &'a Runtime<'a>,
    /// The most good records that a pass reads.
    pub(super) record_limit: Option<u64>,
    pub(super) workers: &'a Arc<Workers>,
    pub(super) piece_bytes: usize,
    /// What the latest pass has to say.
    pub(super) pass_remarks: &'a RefCell<PassRemarks>,
}

impl Passes<'_> {
    pub(super) fn pass_options(&self, doing: &'static str, policy: Policy) -> PassOptions<'static> {
        PassOptions { doing, policy, limit: self.record_limit, output: None }
    }

    /// Finds the faults that are in one record each.
    pub(super) fn check(&self, policy: Policy) -> Attempt<Ledger> {
        Ok(self.audit(&self.plan.scans(None), self.pass_options("checking", policy))?.0)
    }

    /// Finds the faults and the types.
    pub fn infer(&self, policy: Policy) -> Attempt<Outcome> {
        self.summarize(Types::Tried(&self.plan.hint()), self.pass_options("typing", policy))
    }

    /// Finds the types of the first records. A later pass reports their faults.
    pub(super) fn infer_from_first(&self, records: u64) -> Attempt<Outcome> {
        let limit = self.plan.options.text.horizon();
        let mut outcome = self.summarize(
            Types::Tried(&self.plan.hint()),
            PassOptions { limit, ..self.pass_options("typing", Policy::TOLERANT) },
        )?;
        if outcome.ledger.rows == records {
            // A column with no values so far may have some later, which an expression must not take for nulls.
            outcome.typing.blank.clear();
        }
        Ok(outcome)
    }

    /// Gives every record of the one input, header included, with its position.
    pub fn list(&self, each: impl FnMut(&[(Position, Record)]) -> Result<()>) -> Attempt<Ledger> {
        let scans = self.plan.listing();
        let mut lister = Lister { auditor: Auditor::new(&scans, 0, None, Ledger::new(Policy::TOLERANT)), each };
        let mut options = self.pass_options("listing", Policy::TOLERANT);
        options.limit = options.limit.map(|limit| limit.saturating_add(self.header_rows()));
        self.run(&scans, options, &mut lister)?;
        Ok(lister.auditor.ledger)
    }

    /// Reads all the inputs, as they are stored.
    pub fn digest(&self) -> Result<String> {
        self.runtime.trace.time("digest", || self.plan.sources.hashes(self.workers).map(source::digest_of))
    }

    /// What a cluster's task tells of the pass that typed its inputs.
    pub fn survey(&self, Outcome { ledger, summaries, .. }: &Outcome) -> Result<Survey> {
        let Plan { sources, options, .. } = self.plan;
        let slice = sources.slice();
        if slice.is_some() && ledger.counts.contains_key(&FaultKind::UnclosedQuote) {
            return Err(source::inexact_cut());
        }
        let starts_input = slice.is_none_or(|slice| slice.start.is_none());
        let wants_hashes = starts_input && matches!(options.role, Role::Surveyor { wants_hashes: true });
        let hashes = if wants_hashes { sources.hashes(self.workers)? } else { Vec::new() };
        Ok(Survey::of(self.plan, summaries, ledger.extent, hashes))
    }

    fn header_rows(&self) -> u64 {
        let detected = &self.plan.sources.all[0].detected;
        detected.data.record - detected.first.record
    }

    pub(super) fn summarize(&self, types: Types, options: PassOptions) -> Attempt<Outcome> {
        let mut scans = self.plan.scans(Some(types));
        if let Some(output) = &options.output {
            scans.max_record_bytes = output.table.recipe.program.max_record_bytes();
        }
        let (ledger, summaries) = self.audit(&scans, options)?;
        Ok(Outcome { ledger, typing: self.plan.decide(&summaries), summaries })
    }

    /// A pass that enters every record in the ledger, until a fault is fatal.
    fn audit(&self, scans: &Scans, options: PassOptions) -> Attempt<(Ledger, Vec<Summary>)> {
        let table = options.output.as_ref().map(|output| (output.table, output.repeats));
        let mut auditor = Auditor::new(scans, self.plan.columns.all.len(), table, Ledger::new(options.policy));
        auditor.ledger.rejects.first_header = self.run(scans, options, &mut auditor)?;
        self.check_formats(&auditor)?;
        self.reconsider(&auditor.suspects, auditor.ledger.fatal.is_some())?;
        Ok((auditor.ledger, auditor.summaries))
    }

    /// Gives the first input's header.
    fn run(&self, scans: &Scans, options: PassOptions, observer: &mut dyn Observer) -> Attempt<Header> {
        let Runtime { listener, trace, .. } = *self.runtime;
        let sources = self.plan.sources;
        let bytes = sources.exact_bytes();
        let inflater = if sources.inflatable_runs().is_empty() { None } else { self.engine.inflater() };
        let job = Job {
            max_bytes: bytes.map_or(UNKNOWN_BYTES, |bytes| bytes + sources.all.len() * 2 * FENCE_BYTES),
            max_name_bytes: scans.max_name_bytes(),
            list_all: scans.is_listing(),
            is_inflating: inflater.is_some(),
            target: options.output.map(|output| output.target),
        };
        let feed_options = FeedOptions {
            text: self.plan.options.text,
            workers: self.workers,
            inflater: inflater.as_deref(),
            piece_bytes: self.piece_bytes,
            keeps_originals: options.policy.keeps_rejects || scans.is_listing(),
            trace,
        };
        listener.hear(Event::PassStarted { doing: options.doing, bytes });
        let (engine_result, finished) = trace.time(options.doing, || {
            Feed::run(sources, feed_options, |feed| {
                let mut inputs = InputLoop::new(scans, feed, observer, listener, options.limit);
                (self.engine.run(&job, &mut inputs), inputs.finish())
            })
        });
        listener.hear(Event::PassEnded);
        sources.check_unchanged(self.workers)?;
        let finished = match finished {
            Err(error) if error.is::<DeviceFailure>() => return Err(Restart::FallBack(error)),
            other => other?,
        };
        engine_result.map_err(|error| {
            if error.is::<SpillError>() || error.is::<Failure>() {
                Restart::Failed(error)
            } else {
                Restart::FallBack(error)
            }
        })?;
        self.pass_remarks.replace(finished.remarks);
        Ok(finished.first_header)
    }

    /// Asks for a new start if a format that was guessed, for want of values in the samples, is not that of the values.
    fn check_formats(&self, auditor: &Auditor) -> Attempt<()> {
        let Plan { sources, options, .. } = self.plan;
        let is_right = self.plan.needs_no_search(&auditor.summaries, auditor.ledger.rejected > 0)
            || Plan::new(sources, options, Search::Now)?.declares_as(self.plan);
        if is_right { Ok(()) } else { Err(Restart::Search) }
    }

    /// Asks for a new start if the faults show that some input was misread.
    fn reconsider(&self, suspects: &[(usize, Suspect)], was_stopped: bool) -> Attempt<()> {
        let Plan { sources, options, .. } = self.plan;
        if suspects.is_empty() || options.text.infer_rows.is_some() {
            return Ok(());
        }
        let revision =
            self.runtime.trace.time("reconsider", || sources.revise(suspects, options.text, self.workers))?;
        match revision {
            Some(revision)
                if revision.changes_layout
                    || !Plan::new(&revision.sources, options, self.plan.search)?.declares_as(self.plan) =>
            {
                if sources.slice().is_some() {
                    return Err(source::inexact_cut().into());
                }
                Err(Restart::Reread {
                    sources: revision.sources,
                    has_unread_inputs: was_stopped && sources.all.len() > 1,
                })
            }
            _ => Ok(()),
        }
    }
}

/// A listing is written as it goes and cannot be taken back, so only a record that is too long is a fault.
struct Lister<'a, F> {
    auditor: Auditor<'a>,
    each: F,
}

impl<F: FnMut(&[(Position, Record)]) -> Result<()>> Observer for Lister<'_, F> {
    fn chunk(&mut self, chunk: ChunkReport) -> Result<Verdict> {
        let records = chunk.records.iter().map(|(record, _)| record);
        let listed = records.clone().take_while(|record| record.verdict != VERDICT_TOO_LONG);
        let listed: Vec<_> = listed.map(|record| (chunk.pack.place_of(record).position, *record)).collect();
        (self.each)(&listed)?;
        match chunk.records.get(listed.len()) {
            Some((too_long, _)) => Ok(self.auditor.enter(chunk.pack, too_long)?.unwrap_or(Verdict::Read)),
            None => Ok(Verdict::Read),
        }
    }
}
