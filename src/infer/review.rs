//! Whether a pass can stand, and if not, what the next one must do.
//!
//! A job's own pass first runs under a guess, and tallies evidence as it converts. Usually that confirms the guess, and
//! the input is read once.

use super::marks::may_be_addresses;
use super::{Evidence, FormatVotes, Inference, InferredSchema};
use crate::abi::Tally;
use crate::error;
use anyhow::Result;
use std::collections::BTreeSet;

/// What a pass is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// One input was misread, and this finds all the others at once.
    Scout,
    /// Counts the values that each format of each declared column reads, and rejects none.
    Poll,
    /// Finds the whole input's types.
    Infer,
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
}

/// Evidence that takes extra work, and so is tallied only where it could change a decision.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Probes {
    pub each_input: bool,
    /// The columns in which IP addresses are counted.
    pub addresses: BTreeSet<usize>,
}

/// How the next pass reads the values.
#[derive(Clone)]
pub struct Formats {
    pub inferred: InferredSchema,
    /// What the types were decided from: samples at first, and then a pass.
    pub evidence: Evidence,
    pub probes: Probes,
    pub step: Step,
    /// Whether the whole input has decided the declared columns' formats, and whether it has decided all the types.
    pub is_polled: bool,
    pub is_settled: bool,
    /// The counts of `Step::Poll`, before each column kept only its winner.
    pub polls: Vec<FormatVotes>,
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
}

pub enum Review {
    /// The pass stands, and these are the types that it showed.
    Accept(InferredSchema),
    Revise(Formats),
}

impl Goal {
    fn first_step(self) -> Step {
        if self.is_schema || self.needs_types_first { Step::Infer } else { Step::Job }
    }
}

impl Formats {
    /// The first guess, from the evidence of samples.
    pub fn guess(inference: &Inference, evidence: Evidence, goal: Goal) -> Formats {
        let inferred = inference.decide(&evidence);
        let mut probes = probes_for(inference, &evidence, &Probes::default());
        probes.each_input |= goal.is_survey && inference.has_two_styles();
        let mut open = inference.columns.iter().zip(&inferred.decisions).filter(|(column, _)| column.has_open_format());
        let needs_poll = open.any(|(_, decision)| goal.is_survey || decision.warning.is_some());
        let step = if needs_poll { Step::Poll } else { goal.first_step() };
        Formats { inferred, evidence, probes, step, is_polled: false, is_settled: false, polls: Vec::new() }
    }

    /// The types of a whole input whose evidence is known.
    pub fn settle(inference: &Inference, evidence: Evidence) -> Result<Formats> {
        let formats = Formats::guess(inference, evidence, Goal::default());
        inference.require_formats(&formats.inferred)?;
        Ok(Formats { probes: Probes::default(), step: Step::Job, is_polled: true, is_settled: true, ..formats })
    }

    /// Has each declared column keep its format in `inferred`. Which records are rejected depends on those formats, and
    /// the evidence on which records are rejected, so deciding them again could go round in circles.
    fn with_formats_of(mut self, inference: &Inference, inferred: &InferredSchema) -> Formats {
        for (index, column) in inference.columns.iter().enumerate().filter(|(_, column)| column.has_open_format()) {
            self.evidence.columns[index].poll = FormatVotes::won_by(column, &inferred.decisions[index].format);
        }
        Formats { inferred: inference.decide(&self.evidence), is_polled: true, ..self }
    }
}

/// Those that were tallied, and any others that the evidence calls for.
fn probes_for(inference: &Inference, evidence: &Evidence, tallied: &Probes) -> Probes {
    let mut probes = tallied.clone();
    probes.each_input |= inference.needs_each_input(evidence);
    for (index, (column, evidence)) in inference.columns.iter().zip(&evidence.columns).enumerate() {
        if column.declaration.is_none() && may_be_addresses(&evidence.summary) {
            probes.addresses.insert(index);
        }
    }
    probes
}

/// The whole input's poll of one declared column, if a pass that did not count its votes shows the result all the same.
fn implied_poll(inference: &Inference, formats: &Formats, pass: &PassResult, index: usize) -> Option<FormatVotes> {
    let column = &inference.columns[index];
    let (sampled, seen) = (&formats.evidence.columns[index].poll, &pass.evidence.columns[index]);
    if formats.is_polled || !column.has_open_format() {
        let is_sign_new = seen.rejected.has_sign_not_in(formats.polls.get(index).unwrap_or(sampled));
        return (!is_sign_new).then(|| sampled.clone());
    }
    if seen.rejected.beats(column, &formats.inferred.decisions[index].format) {
        return None;
    }
    // The guess reads every value that any format does, and the samples have one that the others do not. If that one is
    // in a rejected record, another there may cancel it.
    let may_tie = seen.rejected.is_telling() && !seen.rejected.is_clear(column, inference.patterns);
    if sampled.is_clear(column, inference.patterns) && (pass.has_failed || !may_tie) {
        return Some(sampled.clone());
    }
    if seen.rejected.is_telling() {
        return None;
    }
    if pass.has_failed {
        return Some(sampled.clone());
    }
    // Other columns break a tie, and this pass has not weighed their values in the rejected records.
    let votes = FormatVotes::of_numbers(&seen.summary).filter(|_| column.formats[0].kind.is_number())?;
    (seen.rejected.is_empty() || !votes.is_telling()).then_some(votes)
}

pub fn review(inference: &Inference, formats: &Formats, pass: &PassResult, goal: Goal) -> Result<Review> {
    let revise = |step| Ok(Review::Revise(Formats { step, ..formats.clone() }));
    let require_formats =
        |inferred: &InferredSchema| if goal.is_survey { Ok(()) } else { inference.require_formats(inferred) };
    match formats.step {
        Step::Scout => return Ok(Review::Revise(Formats::guess(inference, formats.evidence.clone(), goal))),
        Step::Poll => {
            let inferred = inference.decide(&pass.evidence);
            require_formats(&inferred)?;
            let mut polls: Vec<_> = pass.evidence.columns.iter().map(|column| column.poll.clone()).collect();
            // Each candidate counts as tried, even if an error ended the pass before any vote.
            for ((poll, column), tried) in polls.iter_mut().zip(inference.columns).zip(&formats.evidence.columns) {
                tried.poll.candidates(column).into_iter().for_each(|candidate| poll.add(candidate, &Tally::EMPTY));
            }
            let next = Formats { step: goal.first_step(), polls, ..formats.clone() };
            return Ok(Review::Revise(next.with_formats_of(inference, &inferred)));
        }
        _ if formats.is_settled && pass.has_misfit => return Err(error::changed("an input changed")),
        _ if formats.is_settled => return Ok(Review::Accept(formats.inferred.clone())),
        Step::Infer | Step::Job => {}
    }

    let mut evidence = pass.evidence.clone();
    for index in 0..evidence.columns.len() {
        let Some(poll) = implied_poll(inference, formats, pass, index) else {
            // The poll must try every sign that has been seen.
            let mut next = Formats { step: Step::Poll, ..formats.clone() };
            for (index, own) in next.evidence.columns.iter_mut().enumerate() {
                own.poll.merge(&pass.evidence.columns[index].rejected);
                formats.polls.get(index).inspect(|earlier| own.poll.merge(earlier));
            }
            return Ok(Review::Revise(next));
        };
        evidence.columns[index].poll = poll;
    }
    if pass.has_failed {
        let may_be_the_guess = pass.has_typed_error && formats.step == Step::Job;
        return if may_be_the_guess { revise(Step::Infer) } else { Ok(Review::Accept(formats.inferred.clone())) };
    }
    let probes = probes_for(inference, &evidence, &formats.probes);
    if probes != formats.probes {
        let step = if pass.only.is_some() { formats.step } else { Step::Infer };
        return Ok(Review::Revise(Formats { probes, step, ..formats.clone() }));
    }

    let mut inferred = inference.decide(&evidence);
    require_formats(&inferred)?;
    let is_as_guessed = |index: usize| inferred.decisions[index].format == formats.inferred.decisions[index].format;
    let mut declared = (0..inference.columns.len()).filter(|&index| inference.columns[index].declaration.is_some());
    // A style that no value of the column shows has made no difference to it.
    let is_idle = |index: usize| !evidence.columns[index].poll.is_telling();
    if !declared.all(|index| is_as_guessed(index) || is_idle(index)) {
        return Ok(Review::Revise(formats.clone().with_formats_of(inference, &inferred)));
    }
    let is_confirmed = |index: &usize| inference.columns[*index].declaration.is_some() || is_as_guessed(*index);
    let has_same_types = match &pass.only {
        Some(converted) => converted.iter().all(is_confirmed),
        None => inferred.output == formats.inferred.output && inferred.output.iter().all(is_confirmed),
    };
    let stands = has_same_types && inferred.blank == formats.inferred.blank && !pass.has_misfit;
    if goal.is_schema || (formats.step == Step::Job && stands) {
        return Ok(Review::Accept(inferred));
    }
    if pass.only.is_some() {
        return revise(Step::Infer);
    }
    if goal.first_records == Some(pass.good_records) {
        // A column with no values so far may have some later, which an expression must not take for nulls.
        inferred.blank.clear();
    }
    let probes = Probes::default();
    Ok(Review::Revise(Formats {
        inferred,
        evidence,
        probes,
        step: Step::Job,
        is_polled: true,
        is_settled: true,
        polls: Vec::new(),
    }))
}
