//! How a declared column spells its values. The samples say, unless they are ambiguous.

use super::Plan;
use super::columns::Column;
use crate::abi::{NumberStyle, SOURCE_ABSENT, TRAIT_PRESENT};
use crate::detect::Cell;
use crate::dialect::TextOptions;
use crate::display::{quoted, shell_word};
use crate::error;
use crate::input::Opener;
use crate::schema::{Ballot, Poll, Reading, Summary, Type};
use crate::source::for_each_row;
use crate::values::{Patterns, affix_of};
use anyhow::Result;
use std::ops::ControlFlow;

/// Under `--limit`, a pipe is searched no further than this for a value that settles a format.
const MAX_PIPED_RECORDS: u64 = 1 << 20;

/// Why no one style reads a column's numbers, and what to do.
pub const INPUTS_DIFFER: &str = "some inputs have decimal commas and some have decimal points";
pub const READ_APART: &str =
    "read the two kinds in separate runs; if all have one mark, pass --decimal-comma, or --thousands ,";

/// When the inputs are searched for the values of a declared date or time of which the samples have none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Search {
    /// Only once a pass has shown that there may be some. A search is slow, and such a column is often empty.
    Later,
    Now,
}

impl Plan<'_> {
    /// Whether a column's format has been guessed, since the search for its values was put off.
    fn is_search_put_off(&self, index: usize) -> bool {
        let TextOptions { limit, infer_rows, .. } = self.options.text;
        let passes_read_all = limit.is_none() && infer_rows.is_none() && !self.options.role.is_partial();
        self.search == Search::Later
            && passes_read_all
            && self.columns.all[index].declaration.as_ref().is_some_and(|declared| declared.kind.is_temporal())
            && self.sample(index).all(|cell| cell.value.is_empty())
    }

    /// Whether a pass has seen all of the columns whose search was put off, and no value in them.
    pub fn needs_no_search(&self, summaries: &[Summary], has_errors: bool) -> bool {
        let may_have_values = |index: usize| has_errors || summaries[index].traits & TRAIT_PRESENT != 0;
        !(0..summaries.len()).any(|index| may_have_values(index) && self.is_search_put_off(index))
    }

    /// A column's reading, if it is declared, and the vote that settled it.
    pub(super) fn spelling_of(&self, index: usize, file_style: Option<NumberStyle>) -> Result<(Option<Reading>, Poll)> {
        let column = &self.columns.all[index];
        let Some(declaration) = &column.declaration else { return Ok((None, Poll::default())) };
        let kind = declaration.kind;
        if !kind.is_number() && !kind.is_temporal() {
            return Ok((Some(Reading::of(kind)), Poll::default()));
        }
        if let Some(standard) = &declaration.standard
            && kind.is_number()
        {
            return Ok((Some(Reading { style: standard.style(), ..Reading::of(kind) }), Poll::default()));
        }
        let is_null = self.null_test(index, Reading::of(kind));
        let surveyed = self.options.role.poll(&column.name);
        let affix = match surveyed {
            Some(poll) => poll.affix,
            None if kind.is_number() => {
                let values = self.sample(index).filter(|cell| !is_null(&cell.value, cell.quoted));
                values.map(|cell| self.value_of(index, cell)).find_map(affix_of)
            }
            None => None,
        };
        let mut ballot = Ballot::new(kind, &self.blank, &self.columns.patterns, column.candidates, affix);
        if let Some(style) = declaration.style
            && kind.is_number()
        {
            return Ok((Some(Reading { style, affix, ..Reading::of(kind) }), ballot.poll()));
        }
        match surveyed {
            Some(poll) => ballot.adopt(poll),
            None => self.vote(index, kind, &mut ballot, file_style)?,
        }
        let reading = match ballot.winner(file_style) {
            // Other inputs may yet settle it.
            None if self.options.role.is_partial() => ballot.leaders().next().cloned(),
            winner => winner,
        };
        if reading.as_ref().is_some_and(|reading| self.changes_values(index, reading)) {
            let what = format!("column {} is declared {kind}, but {INPUTS_DIFFER}", quoted(&column.name));
            return Err(error::usage(what, READ_APART));
        }
        Ok((Some(reading.ok_or_else(|| unsettled(column, kind, &ballot, &self.columns.patterns))?), ballot.poll()))
    }

    /// Whether a column that the table needs would get other numbers than one of its inputs means.
    fn changes_values(&self, index: usize, reading: &Reading) -> bool {
        let style = self.blank.spellings.styles.iter().position(|&style| style == reading.style);
        reading.kind.is_number()
            && style.is_some_and(|style| self.clues[index].forbids(style))
            && self.columns.needed.contains(&index)
    }

    /// Counts the samples, and then reads on through the inputs for as long as the vote is open.
    fn vote(&self, index: usize, kind: Type, ballot: &mut Ballot, file_style: Option<NumberStyle>) -> Result<()> {
        let is_null = self.null_test(index, Reading::of(kind));
        let cast = |ballot: &mut Ballot, cell: &Cell| {
            if is_null(&cell.value, cell.quoted) {
                ballot.abstain(&cell.value);
            } else {
                ballot.cast(self.value_of(index, cell));
            }
        };
        for cell in self.sample(index) {
            cast(ballot, cell);
        }
        let is_settled =
            |ballot: &Ballot| ballot.winner(file_style).is_some() && (!kind.is_temporal() || ballot.has_quorum());
        if is_settled(ballot) || self.is_search_put_off(index) {
            return Ok(());
        }
        let text = self.options.text;
        let has_pipes = !self.sources.pipes.is_empty();
        let piped_limit = if has_pipes { text.limit.map(|limit| limit.max(MAX_PIPED_RECORDS)) } else { None };
        let mut records_left = text.infer_rows.or(piped_limit).unwrap_or(u64::MAX);
        let fields: Vec<u32> =
            (0..self.sources.layouts.len()).map(|layout| self.columns.fields_in(layout)[index]).collect();
        let mut opener = Opener::default();
        for (source, &layout) in self.sources.all.iter().zip(&self.sources.layout_of) {
            if fields[layout] == SOURCE_ABSENT {
                continue;
            }
            let flow = for_each_row(source, text, &mut opener, |row| {
                if let Some(cell) = row.cells.get(fields[layout] as usize)
                    && row.width <= source.layout().names.all.len() + 1
                {
                    cast(ballot, cell);
                }
                records_left -= 1;
                if records_left == 0 || is_settled(ballot) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
            if flow.is_break() {
                break;
            }
        }
        Ok(())
    }
}

fn unsettled(column: &Column, kind: Type, ballot: &Ballot, patterns: &Patterns) -> anyhow::Error {
    let flag = |format: &str| format!("--date-format {}", shell_word(&format!("{}={format}", column.name)));
    let tied: Vec<String> = ballot.leaders().map(|reading| flag(patterns.format(reading.pattern))).collect();
    let hint = if kind.is_number() {
        "pass --decimal-comma, or --thousands ,".into()
    } else if !tied.is_empty() {
        format!("pass {}", tied.join(" or "))
    } else {
        let example = if kind == Type::Time { "%H:%M" } else { "%Y-%m-%d" };
        format!("give a format that suits a {kind}, as in {}", flag(example))
    };
    error::usage(
        format!("column {} is declared {kind}, but its values do not show which format it has", quoted(&column.name)),
        hint,
    )
}
