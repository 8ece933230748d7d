//! Evidence from the few rows that the host reads itself: the samples, and records that an engine has rejected.

use super::{ColumnRead, Plan};
use crate::abi::*;
use crate::detect::Cell;
use crate::infer::{Candidate, Evidence, FirstMismatch, FormatVotes, may_be_addresses};
use crate::schema::{ColumnFormat, Declaration};
use crate::values::{CellReader, affix_of, formula_text};

impl Plan {
    /// A column's cells in the samples.
    pub fn sample(&self, index: usize) -> impl Iterator<Item = &Cell> + Clone {
        self.samples.iter().flat_map(move |(input, fields)| {
            let rows = &self.sources.all[*input].detected.sample;
            rows.iter().filter_map(move |row| row.cells.get(fields[index] as usize))
        })
    }

    /// A cell's value, which is the text inside it if it is a formula and its column reads such.
    pub fn value_of<'c>(&self, index: usize, cell: &'c Cell) -> &'c [u8] {
        let reads_formulas = self.columns.all[index].declaration.as_ref().is_none_or(Declaration::unwraps_formulas);
        formula_text(&cell.value).filter(|_| reads_formulas).unwrap_or(&cell.value)
    }

    /// What a pass over just the samples would tally.
    pub fn sampled_evidence(&self) -> Evidence {
        let mut evidence = Evidence::new(self.columns.all.len());
        for (index, column) in evidence.columns.iter_mut().enumerate() {
            let tally = self.tally(index, &ColumnRead::Weighed(ColumnFormat::TEXT), self.sample(index));
            column.summary.add(&tally, |_| Ok(FirstMismatch::default())).expect("nothing is looked up");
            column.poll = self.poll(index, self.sample(index));
            if may_be_addresses(&column.summary) {
                column.addresses = self.tally(index, &ColumnRead::Addresses, self.sample(index)).votes.into();
            }
        }
        evidence
    }

    /// The votes of some of a column's cells, with every currency or percent sign that they have.
    pub fn poll<'c>(&self, index: usize, cells: impl Iterator<Item = &'c Cell> + Clone) -> FormatVotes {
        let column = &self.columns.all[index];
        let mut poll = FormatVotes::default();
        if !column.has_open_format() {
            return poll;
        }
        if column.takes_affix() {
            for affix in cells.clone().filter_map(|cell| affix_of(self.value_of(index, cell))) {
                poll.add(Candidate { affix: Some(affix), format: 0 }, &Tally::EMPTY);
            }
        }
        for candidate in poll.candidates(column) {
            poll.add(candidate, &self.tally(index, &ColumnRead::Trial(candidate), cells.clone()));
        }
        poll
    }

    fn tally<'c>(&self, index: usize, read: &ColumnRead, cells: impl Iterator<Item = &'c Cell>) -> Tally {
        let mut rules = self.blank.clone();
        let rule = self.rule(index, read, 0, &mut rules).expect("only a constraint can be wrong, and these have none");
        let mut reader = CellReader::new(&rules, &rule);
        for cell in cells {
            reader.read(&cell.value, cell.quoted, 0);
        }
        reader.tally
    }
}
