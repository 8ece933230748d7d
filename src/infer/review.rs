//! Whether a pass can stand, and if not, what the next one must do.
//!
//! A job's own pass first runs under a guess, and tallies evidence as it converts. Usually that confirms the guess, and
//! the input is read once.

use super::{Count, Evidence, HourOrder, Inference, InferredSchema, Probes};
use crate::abi::*;
use crate::error;
use anyhow::Result;

/// What a pass is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// One input was misread, and this finds all the others at once.
    Scout,
    /// Counts the values that each format of each declared column reads, and rejects none.
    Poll,
    /// Finds the whole input's types.
    Infer,
    /// Finds which rows are from the second pass of a repeated hour.
    OrderHours,
    /// Does what the caller asked for.
    Job,
}

/// What a job needs of its passes.
#[derive(Clone, Copy, Default)]
pub struct Goal {
    /// The types are the result, so `Step::Infer` is its last.
    pub is_schema: bool,
    /// Its own pass cannot run under a guess, as when its output cannot be taken back.
    pub needs_types_first: bool,
    /// Only this many records decide the types.
    pub first_records: Option<u64>,
    /// Its evidence will be merged with other machines', so it must be whole, and a tie is no error yet.
    pub is_survey: bool,
    /// The other machines' evidence has called for every probe.
    pub is_thorough: bool,
    pub orders_hours: bool,
}

/// How the next pass reads the values.
#[derive(Clone)]
pub struct Formats {
    pub inferred: InferredSchema,
    /// What the types were decided from: the samples and any poll at first, and then a pass.
    pub evidence: Evidence,
    pub probes: Probes,
    pub step: Step,
    /// Whether the whole input has decided the declared columns' formats, and whether it has decided all the types.
    pub is_polled: bool,
    pub is_settled: bool,
}

/// What a review needs to know of a pass.
#[derive(Clone, Default)]
pub struct PassResult {
    pub evidence: Evidence,
    pub good_records: u64,
    /// An error ended it early, under the job's own policy.
    pub has_failed: bool,
    /// An expression overflowed or a key was repeated, which might not happen under other types.
    pub has_typed_error: bool,
    /// A value did not fit its guessed type, so the table is not whole.
    pub has_misfit: bool,
    /// If it read only some of the columns that the table needs, those that it converted.
    pub only: Option<Vec<usize>>,
    pub has_weighed_all: bool,
    pub hour_orders: Vec<HourOrder>,
}

pub enum Review {
    /// The pass stands, and these are the types that it showed.
    Accept(InferredSchema),
    Revise(Box<Formats>),
}

impl Goal {
    fn first_step(self) -> Step {
        if self.is_schema || self.needs_types_first || self.orders_hours { Step::Infer } else { Step::Job }
    }
}

impl Formats {
    /// The first guess, from the evidence of samples.
    pub fn guess(inference: &Inference, evidence: Evidence, goal: Goal) -> Formats {
        let inferred = inference.decide(&evidence);
        let wanted = Probes { other_columns: goal.is_survey, each_input: goal.is_thorough, ..Probes::default() };
        let probes = inference.probes(&wanted, &evidence, &inferred, &evidence);
        let mut formats =
            Formats { inferred, evidence, probes, step: goal.first_step(), is_polled: false, is_settled: false };
        if open_columns(inference).any(|index| goal.is_survey || formats.needs_poll(inference, index)) {
            formats.step = Step::Poll;
        }
        formats
    }

    /// The types of a whole input whose evidence is known.
    pub fn settle(inference: &Inference, evidence: Evidence) -> Result<Formats> {
        let inferred = inference.decide(&evidence);
        inference.require_formats(&inferred)?;
        Ok(Formats::settled(inferred, evidence))
    }

    pub fn settled(inferred: InferredSchema, evidence: Evidence) -> Formats {
        Formats { inferred, evidence, probes: Probes::default(), step: Step::Job, is_polled: true, is_settled: true }
    }

    /// Whether the samples leave a declared column's format in doubt.
    fn needs_poll(&self, inference: &Inference, index: usize) -> bool {
        let (column, sampled) = (&inference.columns[index], &self.evidence.columns[index].poll);
        let decision = &self.inferred.decisions[index];
        let is_tied = !sampled.is_clear(column, inference.patterns) && sampled.is_telling();
        let may_differ = self.probes.each_input && column.formats.len() > 1;
        is_tied || may_differ || decision.warning.is_some() || !decision.changes.is_empty()
    }

    /// Whether a pass shows that a declared column's format would win a poll, although it counted no votes.
    fn is_confirmed_by(&self, pass: &PassResult, inference: &Inference, index: usize) -> bool {
        let (column, format) = (&inference.columns[index], &self.inferred.decisions[index].format);
        let (tried, seen) = (&self.evidence.columns[index].poll, &pass.evidence.columns[index]);
        if self.is_polled {
            return !seen.rejected.has_sign_not_in(tried);
        }
        if seen.rejected.beats(column, format) || seen.rejected.has_sign_other_than(format.affix) {
            return false;
        }
        // One family's values say nothing of another's.
        let has_two_ways = seen.summary.has(TRAIT_THREE_DIGITS) || DAY_MONTH_PATTERNS >> format.pattern & 1 == 1;
        let runs = &pass.evidence.runs;
        if column.formats.len() > 1 && has_two_ways && runs.iter().any(|run| run.origin.family != runs[0].origin.family)
        {
            return false;
        }
        // The guess reads every value that any format does, and the samples have one that the others do not. If that one is
        // in a rejected record, another there may cancel it.
        if tried.is_clear(column, inference.patterns) {
            return pass.has_failed
                || !seen.rejected.is_telling()
                || seen.rejected.is_clear(column, inference.patterns);
        }
        let is_idle = format.kind.is_number() && !seen.summary.has(TRAIT_MARKED);
        !seen.rejected.is_telling() && (pass.has_failed || is_idle)
    }

    /// The formats of the declared columns, from a pass that counted their votes.
    fn with_poll(&self, inference: &Inference, poll: &Evidence, goal: Goal) -> Result<Formats> {
        let mut next = Formats { step: goal.first_step(), is_polled: true, ..self.clone() };
        let poll = Evidence { polled_runs: poll.runs.clone(), ..poll.clone() };
        let polled = inference.decide(&poll);
        let has_tie = open_columns(inference).any(|index| polled.decisions[index].warning.is_some());
        next.probes = inference.probes(&self.probes, &poll, &polled, &self.evidence);
        next.probes.each_input |= has_tie && inference.has_several_inputs;
        if next.probes.each_input != self.probes.each_input {
            return Ok(Formats { step: Step::Poll, is_polled: false, ..next });
        }
        if !goal.is_survey {
            inference.require_formats(&polled)?;
        }
        for index in open_columns(inference) {
            // Each candidate counts as tried, even if an error ended the pass before any vote.
            let mut votes = poll.columns[index].poll.clone();
            for candidate in self.evidence.columns[index].poll.candidates(&inference.columns[index]) {
                votes.add(candidate, Count::default());
            }
            next.evidence.columns[index].poll = votes;
            next.inferred.decisions[index] = polled.decisions[index].clone();
        }
        next.evidence.polled_runs = poll.polled_runs;
        Ok(next)
    }

    /// The types that a pass shows. The declared columns keep their formats: which records are rejected depends on those,
    /// and the evidence on which records are rejected, so deciding them again could go round in circles.
    fn decide(&self, inference: &Inference, evidence: &Evidence) -> InferredSchema {
        let mut inferred = inference.decide(evidence);
        for index in open_columns(inference) {
            inferred.decisions[index] = self.inferred.decisions[index].clone();
        }
        inferred
    }
}

/// The declared columns whose values have a say in their formats.
fn open_columns(inference: &Inference) -> impl Iterator<Item = usize> {
    (0..inference.columns.len()).filter(|&index| inference.columns[index].has_open_format())
}

pub fn review(inference: &Inference, formats: &Formats, pass: &PassResult, goal: Goal) -> Result<Review> {
    let revise = |formats: Formats| Ok(Review::Revise(formats.into()));
    let with_step = |step| Formats { step, ..formats.clone() };
    match formats.step {
        Step::Scout => return revise(Formats::guess(inference, formats.evidence.clone(), goal)),
        Step::Poll => return revise(formats.with_poll(inference, &pass.evidence, goal)?),
        Step::OrderHours => {
            let mut next = with_step(Step::Job);
            next.inferred.hour_orders.clone_from(&pass.hour_orders);
            return revise(next);
        }
        _ if formats.is_settled && pass.has_misfit => return Err(error::changed("an input changed")),
        _ if formats.is_settled => return Ok(Review::Accept(formats.inferred.clone())),
        Step::Infer | Step::Job => {}
    }

    let probes = inference.probes(&formats.probes, &pass.evidence, &formats.inferred, &formats.evidence);
    let is_now_apart = probes.each_input != formats.probes.each_input;
    let is_in_doubt = |index| is_now_apart || !formats.is_confirmed_by(pass, inference, index);
    if open_columns(inference).any(is_in_doubt) {
        // The poll must try every sign that has been seen.
        let mut next = Formats { probes, ..with_step(Step::Poll) };
        for (own, seen) in next.evidence.columns.iter_mut().zip(&pass.evidence.columns) {
            own.poll.merge(&seen.rejected);
        }
        return revise(next);
    }
    if pass.has_failed {
        let may_be_the_guess = pass.has_typed_error && formats.step == Step::Job;
        return if may_be_the_guess {
            revise(with_step(Step::Infer))
        } else {
            Ok(Review::Accept(formats.inferred.clone()))
        };
    }
    let lacks_columns = probes.other_columns && !formats.probes.other_columns && !pass.has_weighed_all;
    if lacks_columns || is_now_apart || probes.looks != formats.probes.looks {
        let step = if pass.only.is_some() { formats.step } else { Step::Infer };
        return revise(Formats { probes, ..with_step(step) });
    }

    let mut inferred = formats.decide(inference, &pass.evidence);
    let is_confirmed = |&index: &usize| inferred.decisions[index].reads_as(&formats.inferred.decisions[index]);
    let has_same_types = match &pass.only {
        Some(converted) => converted.iter().all(is_confirmed),
        None => inferred.output == formats.inferred.output && inferred.output.iter().all(is_confirmed),
    };
    let stands = has_same_types && inferred.blank == formats.inferred.blank && !pass.has_misfit;
    if goal.is_schema || (formats.step == Step::Job && stands) {
        return Ok(Review::Accept(inferred));
    }
    if pass.only.is_some() {
        return revise(with_step(Step::Infer));
    }
    if goal.first_records == Some(pass.good_records) {
        // A column with no values so far may have some later, which an expression must not take for nulls.
        inferred.blank.clear();
    }
    let step = if goal.orders_hours { Step::OrderHours } else { Step::Job };
    revise(Formats { step, ..Formats::settled(inferred, pass.evidence.clone()) })
}
