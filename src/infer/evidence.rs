//! What the values say of their columns. Chunks, inputs and machines merge evidence, never types.

use super::{FirstMismatch, FormatVotes, LookCounts, Summary, Traits, Versions};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub columns: Vec<ColumnEvidence>,
    /// The inputs, in order. Those of a family are told apart only where that could change a decision.
    pub runs: Vec<Run>,
    /// The same from the samples or the pass that counted the declared columns' votes.
    pub polled_runs: Vec<Run>,
    /// By family.
    pub row_ends: BTreeMap<u64, RowEnds>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ColumnEvidence {
    /// Every type that the values fit, whether or not the column is declared.
    pub summary: Summary,
    /// If it is declared, the values that each of its possible formats reads.
    pub poll: FormatVotes,
    /// The same for just the records that were rejected for their values.
    pub rejected: FormatVotes,
    /// These two are gathered only where the summary leaves room for them.
    pub looks: LookCounts,
    pub versions: Versions,
}

/// Inputs that have the same names and delimiter are one family. Only they are evidence for one another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub family: u64,
    pub delimiter: Delimiter,
}

/// A delimiter, as far as it bears on what a point or a comma in a number can be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delimiter {
    Comma,
    Semicolon,
    #[default]
    Other,
}

impl Delimiter {
    pub fn of(delimiter: &[u8]) -> Delimiter {
        match delimiter {
            b"," => Delimiter::Comma,
            b";" => Delimiter::Semicolon,
            _ => Delimiter::Other,
        }
    }
}

/// Consecutive inputs of one family, which reach as far as the next run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub first_input: usize,
    pub origin: Origin,
    /// By column.
    pub traits: Vec<Traits>,
    pub polls: BTreeMap<usize, FormatVotes>,
}

/// How the rows of a family end.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RowEnds {
    /// Some row has empty fields past the header's.
    pub has_extras: bool,
    /// Some row of the header's width ends in an empty field.
    pub has_empty_last: bool,
}

impl RowEnds {
    /// Whether an empty extra field could be a row's own last one, which a stray delimiter has pushed out.
    pub fn may_hide_shift(self) -> bool {
        self.has_extras && self.has_empty_last
    }
}

impl Evidence {
    pub fn new(columns: usize) -> Evidence {
        Evidence { columns: vec![ColumnEvidence::default(); columns], ..Evidence::default() }
    }

    pub fn mismatches_mut(&mut self) -> impl Iterator<Item = &mut FirstMismatch> {
        self.columns.iter_mut().flat_map(|column| column.summary.first_mismatch.iter_mut().flatten())
    }

    /// The evidence of equal neighbours is kept once.
    pub fn start_run(&mut self, first_input: usize, origin: Origin) {
        if let [.., before, last] = &self.runs[..]
            && (before.origin, &before.traits, &before.polls) == (last.origin, &last.traits, &last.polls)
        {
            self.runs.pop();
        }
        let traits = vec![Traits::default(); self.columns.len()];
        self.runs.push(Run { first_input, origin, traits, polls: BTreeMap::new() });
    }

    /// Adds the evidence of the rows that follow. `places` has the index here of each of its columns, and `first_input`
    /// that of its first input, which may be the rest of the last one here.
    pub fn merge(&mut self, later: &Evidence, places: &[usize], first_input: usize) {
        let width = places.iter().map(|place| place + 1).fold(self.columns.len(), usize::max);
        self.columns.resize(width, ColumnEvidence::default());
        for (column, &place) in later.columns.iter().zip(places) {
            let own = &mut self.columns[place];
            own.summary.merge(&column.summary);
            own.poll.merge(&column.poll);
            own.looks.merge(&column.looks);
            own.versions.merge(&column.versions);
        }
        for (runs, later) in [(&mut self.runs, &later.runs), (&mut self.polled_runs, &later.polled_runs)] {
            later.iter().for_each(|run| add_run(runs, run, places, first_input, width));
            runs.iter_mut().for_each(|run| run.traits.resize(width, Traits::default()));
        }
        for (&family, ends) in &later.row_ends {
            let own = self.row_ends.entry(family).or_default();
            own.has_extras |= ends.has_extras;
            own.has_empty_last |= ends.has_empty_last;
        }
    }
}

fn add_run(runs: &mut Vec<Run>, later: &Run, places: &[usize], inputs_before: usize, width: usize) {
    let first_input = inputs_before + later.first_input;
    if runs.last().is_none_or(|last| last.first_input != first_input) {
        runs.push(Run { first_input, origin: later.origin, ..Run::default() });
    }
    let own = runs.last_mut().expect("there is one now");
    own.traits.resize(width, Traits::default());
    for (traits, &place) in later.traits.iter().zip(places) {
        own.traits[place].merge(traits);
    }
    for (&column, poll) in &later.polls {
        own.polls.entry(places[column]).or_default().merge(poll);
    }
}
