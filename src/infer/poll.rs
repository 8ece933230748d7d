//! The format of a declared column.
//!
//! A value that fits no format is an error, and must not decide anything. So, unlike inference, this is a vote.

use super::marks::{COMMA, Marks, POINT};
use super::{Decision, Inference, Summary, TypeWarning};
use crate::abi::*;
use crate::schema::{Column, ColumnFormat};
use crate::values::Patterns;
use serde::{Deserialize, Serialize};

/// One of a column's `formats`, by its index, and the currency or percent sign that goes with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Candidate {
    pub affix: Option<char>,
    pub format: usize,
}

impl Candidate {
    pub fn format(self, column: &Column) -> ColumnFormat {
        ColumnFormat { affix: self.affix, ..column.formats[self.format].clone() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Count {
    votes: u64,
    /// The votes of values that a rival format could read differently.
    ambiguous: u64,
}

/// The values that each candidate reads.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FormatVotes(Vec<(Candidate, Count)>);

impl FormatVotes {
    /// A poll that has one winner, whatever else is known.
    pub fn won_by(column: &Column, format: &ColumnFormat) -> FormatVotes {
        let index = column.formats.iter().position(|own| (own.style, own.pattern) == (format.style, format.pattern));
        let winner = Candidate { affix: format.affix, format: index.unwrap_or(0) };
        FormatVotes(vec![(winner, Count { votes: 1, ambiguous: 0 })])
    }

    /// The poll of a column of numbers that inference reads too, in each style all or not all.
    pub(super) fn of_numbers(summary: &Summary) -> Option<FormatVotes> {
        let count = |style| {
            let votes = if summary.number_traits(style) & NUMBER_MISMATCH == 0 { summary.values } else { 0 };
            Count { votes, ambiguous: u64::from(summary.number_traits(style) & NUMBER_FRACTION != 0) }
        };
        let counts = [POINT, COMMA].map(|format| (Candidate { affix: None, format }, count(format)));
        counts.iter().any(|(_, count)| count.votes == summary.values).then(|| FormatVotes(counts.into()))
    }

    /// Adds what a trial rule has tallied.
    pub fn add(&mut self, candidate: Candidate, tally: &Tally) {
        let place = self.0.iter().position(|(own, _)| *own == candidate).unwrap_or(self.0.len());
        if place == self.0.len() {
            self.0.push((candidate, Count::default()));
        }
        self.0[place].1.votes += u64::from(tally.votes);
        self.0[place].1.ambiguous += u64::from(tally.ambiguous);
    }

    pub fn merge(&mut self, other: &FormatVotes) {
        let mut candidates: Vec<_> = self.0.iter().chain(&other.0).map(|&(candidate, _)| candidate).collect();
        candidates.sort();
        candidates.dedup();
        let sum = |candidate| {
            let (own, others) = (self.count(candidate), other.count(candidate));
            (candidate, Count { votes: own.votes + others.votes, ambiguous: own.ambiguous + others.ambiguous })
        };
        self.0 = candidates.into_iter().map(sum).collect();
    }

    /// Where its sign was not seen, a candidate reads what its format does with no sign.
    fn count(&self, candidate: Candidate) -> Count {
        let find = |wanted| self.0.iter().find(|(own, _)| *own == wanted).map(|&(_, count)| count);
        find(candidate).or(find(Candidate { affix: None, ..candidate })).unwrap_or_default()
    }

    /// Each of a column's formats, with each sign that has been seen and with none. Earlier ones win a tie.
    pub fn candidates(&self, column: &Column) -> Vec<Candidate> {
        let mut affixes: Vec<_> = self.0.iter().map(|(candidate, _)| candidate.affix).chain([None]).collect();
        affixes.sort();
        affixes.dedup();
        let with = |affix| (0..column.formats.len()).map(move |format| Candidate { affix, format });
        affixes.into_iter().flat_map(with).collect()
    }

    /// The candidates that read the most values.
    fn leaders(&self, column: &Column) -> Vec<Candidate> {
        let mut leaders = self.candidates(column);
        let most = leaders.iter().map(|&candidate| self.count(candidate).votes).max();
        leaders.retain(|&candidate| Some(self.count(candidate).votes) == most);
        leaders
    }

    /// Whether the leader would win however many more values all the leaders read.
    pub(super) fn is_clear(&self, column: &Column, patterns: &Patterns) -> bool {
        let leaders: Vec<_> = self.leaders(column).iter().map(|leader| leader.format(column)).collect();
        let rivals = rivals_in_a_tie(leaders[0].pattern, patterns);
        leaders.iter().all(|other| other.style == leaders[0].style && rivals >> other.pattern & 1 == 0)
    }

    /// Whether another format reads more values than the chosen one, or a value has another sign.
    pub(super) fn beats(&self, column: &Column, format: &ColumnFormat) -> bool {
        let is_own = |leader: &Candidate| ColumnFormat { affix: format.affix, ..leader.format(column) } == *format;
        let has_other_affix =
            self.0.iter().any(|(candidate, _)| candidate.affix.is_some_and(|affix| Some(affix) != format.affix));
        has_other_affix || !self.leaders(column).iter().any(is_own)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has_sign_not_in(&self, tried: &FormatVotes) -> bool {
        let is_tried = |sign| tried.0.iter().any(|(candidate, _)| candidate.affix == Some(sign));
        !self.0.iter().filter_map(|(candidate, _)| candidate.affix).all(is_tried)
    }

    /// Whether the choice of a format matters to any of the values.
    pub(super) fn is_telling(&self) -> bool {
        self.0.iter().any(|(_, count)| count.ambiguous > 0 || *count != self.0[0].1)
    }
}

/// The user's own patterns come first, and win a tie.
fn rivals_in_a_tie(pattern: u8, patterns: &Patterns) -> u32 {
    if Patterns::BUILT_IN >> pattern & 1 == 1 { patterns.rivals(pattern) } else { 0 }
}

impl Inference<'_> {
    pub(super) fn decide_declared(&self, index: usize, poll: &FormatVotes, marks: &Marks) -> Decision {
        let column = &self.columns[index];
        let mut leaders = poll.leaders(column);
        let affix = leaders[0].affix;
        leaders.retain(|leader| leader.affix == affix);
        let is_ambiguous = |&candidate: &Candidate| poll.count(candidate).ambiguous > 0;
        let first = leaders[0].format(column);
        if first.kind.is_number() {
            let choice = match &leaders[..] {
                [point, comma] => marks.choose([is_ambiguous(point), is_ambiguous(comma)]).map(|style| leaders[style]),
                _ => Ok(leaders[0]),
            };
            let winner = *choice.as_ref().unwrap_or(&leaders[0]);
            let inputs_differ = column.formats.len() == STYLES && marks.changes_an_input(index, winner.format);
            let warning = choice.err().or(inputs_differ.then_some(TypeWarning::InputsDiffer));
            return Decision { format: winner.format(column), warning };
        }
        let rivals = rivals_in_a_tie(first.pattern, self.patterns);
        let mut patterns =
            leaders.iter().filter(|leader| is_ambiguous(leader)).map(|leader| leader.format(column).pattern);
        let rival = patterns.find(|pattern| rivals >> pattern & 1 == 1);
        Decision { warning: rival.map(|rival| TypeWarning::DateOrder(first.pattern, rival)), format: first }
    }
}
