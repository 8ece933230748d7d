//! Evidence from the few rows that the host reads itself: the samples, and records that an engine has rejected.

use super::{ColumnRead, Plan};
use crate::abi::*;
use crate::detect::Cell;
use crate::infer::{Candidate, Count, Evidence, FirstMismatch, FormatVotes, Look, Run};
use crate::schema::{ColumnFormat, Declaration};
use crate::values::{CellReader, affix_of, formula_text};

impl Plan {
    /// A column's cells in the samples.
    pub fn sample(&self, index: usize) -> impl Iterator<Item = &Cell> + Clone {
        self.samples_by_input(index).flatten()
    }

    fn samples_by_input(&self, index: usize) -> impl Iterator<Item = impl Iterator<Item = &Cell> + Clone> + Clone {
        self.samples.iter().map(move |(input, fields, labels)| {
            self.sources.all[*input].detected.sample.iter().filter_map(move |row| row.cell(fields[index], labels))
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
        let run = |&(first_input, ..): &(usize, _, _)| Run {
            first_input,
            origin: self.origin_of(first_input),
            ..Run::default()
        };
        evidence.runs = self.samples.iter().map(run).collect();
        for (index, column) in evidence.columns.iter_mut().enumerate() {
            let tally_of = self.tallier(index, &ColumnRead::Weighed);
            for (run, cells) in evidence.runs.iter_mut().zip(self.samples_by_input(index)) {
                let tally = tally_of(&mut cells.clone());
                let value_at = |place: u64| {
                    cells.clone().nth(place as usize).map(|cell| String::from_utf8_lossy(&cell.value).into())
                };
                let mismatch = |place| {
                    Ok(FirstMismatch { value: value_at(place).unwrap_or_default(), ..FirstMismatch::default() })
                };
                column.summary.add(&tally, mismatch).expect("nothing is read");
                run.traits.push((&tally).into());
                if self.columns.all[index].has_open_format() {
                    let poll = self.poll(index, cells);
                    column.poll.merge(&poll);
                    run.polls.insert(index, poll);
                }
            }
            if self.columns.all[index].declaration.is_some() {
                continue;
            }
            for look in self.sampled_looks(index, Look::suggested(&column.summary, self.blank.spellings.styles)) {
                column.looks.add(look, (&self.tallier(index, &ColumnRead::Look(look))(&mut self.sample(index))).into());
            }
            if column.summary.may_be_versions() {
                self.sample(index)
                    .flat_map(|cell| str::from_utf8(&cell.value))
                    .for_each(|value| column.versions.add(value));
            }
        }
        evidence.polled_runs = evidence.runs.clone();
        evidence
    }

    /// The suggested looks and, if those are amounts with no sign, the same with the first sign in the samples.
    fn sampled_looks(&self, index: usize, mut looks: Vec<Look>) -> Vec<Look> {
        if let Some(Look::Amount(Candidate { affix: None, .. })) = looks.first()
            && let Some(affix) = self.sample(index).find_map(|cell| affix_of(&cell.value))
        {
            looks.extend(Look::amounts(Some(affix), self.blank.spellings.styles));
        }
        looks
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
                poll.add(Candidate { affix: Some(affix), format: 0 }, Count::default());
            }
        }
        for candidate in poll.candidates(column) {
            poll.add(candidate, (&self.tallier(index, &ColumnRead::Trial(candidate))(&mut cells.clone())).into());
        }
        poll
    }

    /// Tallies some of a column's cells. A place in the tally is a cell's index among them.
    fn tallier(&self, index: usize, read: &ColumnRead) -> impl Fn(&mut dyn Iterator<Item = &Cell>) -> Tally + use<> {
        let mut rules = self.blank.clone();
        let rule = self.rule(index, read, &ColumnFormat::TEXT, 0, &mut rules);
        let rule = rule.expect("only a constraint can be wrong, and these have none");
        move |cells| {
            let mut reader = CellReader::new(&rules, &rule);
            for (place, cell) in (0..).zip(cells) {
                reader.read(&cell.value, cell.quoted, place);
            }
            reader.tally
        }
    }
}
