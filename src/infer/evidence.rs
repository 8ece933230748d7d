//! What the values say of their columns. Chunks, inputs and machines merge evidence, never types.

use super::{FirstMismatch, FormatVotes, Summary};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub columns: Vec<ColumnEvidence>,
    /// Empty unless the pass kept its inputs apart, which it need do only where their decimal marks may differ.
    pub inputs: Vec<InputEvidence>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ColumnEvidence {
    /// Every type that the values fit, whether or not the column is declared.
    pub summary: Summary,
    /// If it is declared, the values that each of its possible formats reads.
    pub poll: FormatVotes,
    /// The same for just the records that were rejected for their values.
    pub rejected: FormatVotes,
    /// The values that are IP addresses, if those were counted.
    pub addresses: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InputEvidence {
    /// Commas part its columns, so its numbers have decimal points.
    pub has_commas: bool,
    /// For each column, the union of its values' traits.
    pub traits: Vec<u32>,
}

impl Evidence {
    pub fn new(columns: usize) -> Evidence {
        Evidence { columns: vec![ColumnEvidence::default(); columns], inputs: Vec::new() }
    }

    pub fn mismatches_mut(&mut self) -> impl Iterator<Item = &mut FirstMismatch> {
        self.columns.iter_mut().flat_map(|column| column.summary.first_mismatch.iter_mut().flatten())
    }

    /// Starts the evidence of the next input. That of equal neighbours is kept once.
    pub fn start_input(&mut self, has_commas: bool) {
        if let [.., before, last] = &self.inputs[..]
            && before == last
        {
            self.inputs.pop();
        }
        self.inputs.push(InputEvidence { has_commas, traits: vec![0; self.columns.len()] });
    }

    /// Adds the evidence of the rows that follow. `places` has the index here of each of its columns, and
    /// `continues_input` says that its first input is the rest of the last one here.
    pub fn merge(&mut self, later: &Evidence, places: &[usize], continues_input: bool) {
        let width = places.iter().map(|place| place + 1).fold(self.columns.len(), usize::max);
        self.columns.resize(width, ColumnEvidence::default());
        for (column, &place) in later.columns.iter().zip(places) {
            let own = &mut self.columns[place];
            own.summary.merge(&column.summary);
            own.poll.merge(&column.poll);
            own.addresses += column.addresses;
        }
        for (number, input) in later.inputs.iter().enumerate() {
            if number > 0 || !continues_input || self.inputs.is_empty() {
                self.start_input(input.has_commas);
            }
            let own = &mut self.inputs.last_mut().expect("there is one now").traits;
            own.resize(width, 0);
            for (traits, &place) in input.traits.iter().zip(places) {
                own[place] |= traits;
            }
        }
    }
}
