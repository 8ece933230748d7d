//! The spelling of a column whose type is declared.
//!
//! Values that fit no spelling are faults, and must not decide anything. So, unlike inference, this is a vote.

use super::{Reading, Type};
use crate::abi::*;
use crate::values::{Number, Patterns, Rules, trimmed};
use serde::{Deserialize, Serialize};

/// The currency or percent sign of a value that is otherwise a number.
pub fn affix_of(value: &[u8]) -> Option<char> {
    let is_sign = |c: &char| matches!(c, '%' | '$' | '¢'..='¥' | '฿' | '\u{20a0}'..='\u{20c0}');
    let sign = str::from_utf8(value).ok()?.chars().find(is_sign)?;
    let styles = [NumberStyle { mark: b'.', group: b',' }, NumberStyle { mark: b',', group: b'.' }];
    styles
        .into_iter()
        .any(|style| Number::scan_with_affix(trimmed(value), style, sign.to_string().as_bytes()).is_some())
        .then_some(sign)
}

/// A ballot's counts, which inputs on other machines can add to.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Poll {
    pub affix: Option<char>,
    votes: Vec<u64>,
    contested: bool,
}

impl Poll {
    pub fn merge(&mut self, later: &Poll) {
        self.votes.resize(self.votes.len().max(later.votes.len()), 0);
        self.votes.iter_mut().zip(&later.votes).for_each(|(votes, more)| *votes += more);
        (self.affix, self.contested) = (self.affix.or(later.affix), self.contested || later.contested);
    }
}

/// Counts the values that each possible spelling reads.
pub struct Ballot<'a> {
    rules: &'a Rules,
    choices: Vec<(Reading, u64)>,
    /// Some value reads differently under two choices.
    contested: bool,
    values: u64,
}

impl<'a> Ballot<'a> {
    /// Earlier choices win ties. `candidates` are the patterns that the column may have.
    pub fn new(kind: Type, rules: &'a Rules, patterns: &Patterns, candidates: u32, affix: Option<char>) -> Self {
        let plain = Reading::of(kind);
        let choices: Vec<Reading> = if kind.is_number() {
            rules
                .spellings
                .styles
                .iter()
                .filter(|style| style.mark != 0)
                .map(|&style| Reading { style, affix, ..plain })
                .collect()
        } else if kind.is_temporal() {
            let suitable = candidates
                & !patterns.lacking_century()
                & if kind == Type::Time { !patterns.dated() } else { patterns.dated() };
            let in_order = [suitable & !Patterns::BUILT_IN, suitable & Patterns::BUILT_IN];
            in_order
                .into_iter()
                .flat_map(|set| (0..MAX_PATTERNS as u8).filter(move |index| set >> index & 1 == 1))
                .map(|pattern| Reading { pattern, ..plain })
                .collect()
        } else {
            vec![plain]
        };
        Ballot { rules, choices: choices.into_iter().map(|choice| (choice, 0)).collect(), contested: false, values: 0 }
    }

    pub fn cast(&mut self, value: &[u8]) {
        self.values += u64::from(!value.is_empty());
        let mut first = None;
        for (choice, votes) in &mut self.choices {
            // Whether 1.250 fits an integer says nothing of what it means.
            let loose = Reading { kind: if choice.kind.is_number() { Type::Float(8) } else { choice.kind }, ..*choice };
            if let Some(cell) = loose.cell(self.rules, value) {
                *votes += 1;
                let is_plain_fraction = choice.style.mark == b',' && !value.contains(&b',');
                self.contested |= *first.get_or_insert(cell) != cell && !is_plain_fraction;
            }
        }
    }

    pub fn poll(&self) -> Poll {
        let affix = self.choices.first().and_then(|(choice, _)| choice.affix);
        Poll { affix, votes: self.choices.iter().map(|&(_, votes)| votes).collect(), contested: self.contested }
    }

    /// Takes its counts from a poll of the same choices.
    pub fn adopt(&mut self, poll: &Poll) {
        self.choices.iter_mut().zip(&poll.votes).for_each(|((_, own), &votes)| *own = votes);
        self.contested = poll.contested;
    }

    pub fn leaders(&self) -> impl Iterator<Item = &Reading> {
        let most = self.choices.iter().map(|&(_, votes)| votes).max();
        self.choices.iter().filter(move |&&(_, votes)| Some(votes) == most).map(|(choice, _)| choice)
    }

    /// Whether it has seen a value that some choice reads, or enough others to stop looking.
    pub fn has_quorum(&self) -> bool {
        self.values > 1000 || self.choices.iter().any(|&(_, votes)| votes > 0)
    }

    /// Whether one choice reads more values than any other.
    fn is_clear(&self) -> bool {
        self.leaders().count() == 1
    }

    /// The winner. A tie goes to the file's number style or the user's format, and is `None` if it would be a guess.
    pub fn winner(&self, file_style: Option<NumberStyle>) -> Option<Reading> {
        let preferred = self
            .leaders()
            .find(|choice| Some(choice.style) == file_style || Patterns::BUILT_IN >> choice.pattern & 1 == 0);
        preferred.or(self.leaders().next().filter(|_| self.is_clear() || !self.contested)).cloned()
    }
}
