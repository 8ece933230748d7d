//! The spelling of a column whose type is declared.
//!
//! Values that fit no spelling are faults, and must not decide anything. So, unlike inference, this is a vote.

use super::column::declared_cell;
use super::{Reading, Type};
use crate::abi::*;
use crate::values::{Patterns, Rules};
use serde::{Deserialize, Serialize};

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
        for (votes, more) in self.votes.iter_mut().zip(&later.votes) {
            *votes += more;
        }
        self.affix = self.affix.or(later.affix);
        self.contested |= later.contested;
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
            let suitable = candidates & patterns.suiting(kind.kind());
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

    /// Counts a field that is null, and so has no say.
    pub fn abstain(&mut self, value: &[u8]) {
        self.values += u64::from(!value.is_empty());
    }

    pub fn cast(&mut self, value: &[u8]) {
        self.values += u64::from(!value.is_empty());
        let mut first = None;
        for (choice, votes) in &mut self.choices {
            // Whether 1.250 fits an integer says nothing of what it means.
            let loose = Reading { kind: if choice.kind.is_number() { Type::Float(8) } else { choice.kind }, ..*choice };
            let mut rule = loose.rule(0, 0);
            // Nor do digits that are too fine for a timestamp's unit.
            if rule.kind == Kind::Timestamp {
                rule.flags |= RULE_CUTS;
            }
            if let Some(cell) = declared_cell(self.rules, rule, value) {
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
        for ((_, own), &votes) in self.choices.iter_mut().zip(&poll.votes) {
            *own = votes;
        }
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
        match preferred {
            Some(choice) => Some(choice.clone()),
            None if self.is_clear() || !self.contested => self.leaders().next().cloned(),
            None => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::{TimestampUnit, TypeOptions};
    use crate::values::CellReader;

    #[test]
    fn a_rule_that_refuses_reads_only_what_inference_does() {
        let stamp = Type::Timestamp { zoned: true, unit: TimestampUnit::Micros };
        let cases = [
            (Type::Float(8), NUMBER_CODE, "−5.5", &["5-", "(5)", "1,23,456", "2'480", "1D3"][..]),
            (Type::Bool, NUMBER_CODE, "True", &["yes", "n", "1"]),
            (stamp, TRAIT_LOCAL, "2024-01-31\u{a0}10:00Z", &["2024-01-31 24:00Z", "2024-01-31 10:00 CET"]),
        ];
        let rules = Rules::new(Patterns::default().spellings(TypeOptions::default().styles(true), false), &[]);
        for (kind, refused, inferred, only_declared) in cases {
            let reading = Reading { style: NumberStyle::DECIMAL_POINT, pattern: ISO_PATTERN, ..Reading::of(kind) };
            let mut declared = reading.rule(0, 0);
            declared.flags |= RULE_DECLARED;
            let fixed = ColumnRule { refused, ..declared };
            let status = |rule, text: &str| CellReader::new(&rules, rule).read(text.as_bytes(), false, 0).0;
            assert_eq!(status(&fixed, inferred), Status::Valid, "{inferred}");
            for text in only_declared {
                assert_eq!(status(&declared, text), Status::Valid, "{text}");
                assert_eq!(status(&fixed, text), Status::Mismatch, "{text}");
            }
        }
    }
}
