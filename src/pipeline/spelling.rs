//! How a declared column spells its values. The samples say, unless they are ambiguous.

use super::columns::Column;
use super::plan::Plan;
use super::sources::Source;
use crate::abi::NumberStyle;
use crate::detect;
use crate::display::{quoted, shell_word};
use crate::error;
use crate::schema::{Ballot, Poll, Reading, Type, affix_of};
use anyhow::Result;

impl Plan<'_> {
    /// A column's reading, if it is declared, and the vote that settled it.
    pub(super) fn spelling_of(&self, index: usize, file_style: Option<NumberStyle>) -> Result<(Option<Reading>, Poll)> {
        let column = &self.columns.all[index];
        let Some(declaration) =
            column.declaration.as_ref().filter(|declared| declared.kind.is_number() || declared.kind.is_temporal())
        else {
            return Ok((column.declaration.as_ref().map(|declared| Reading::of(declared.kind)), Poll::default()));
        };
        let kind = declaration.kind;
        let surveyed =
            self.wishes.part.as_ref().and_then(|part| part.survey.columns.get(index)).map(|column| &column.poll);
        let own_affix = || self.sample(column).filter(|_| kind.is_number()).find_map(|cell| affix_of(&cell.value));
        let affix = surveyed.map_or_else(own_affix, |poll| poll.affix);
        let mut ballot = Ballot::new(kind, &self.blank, &self.columns.patterns, column.candidates, affix);
        if let Some(style) = declaration.style.filter(|_| kind.is_number()) {
            return Ok((Some(Reading { style, affix, ..Reading::of(kind) }), ballot.poll()));
        }
        match surveyed {
            Some(poll) => ballot.adopt(poll),
            None => self.vote(column, kind, &mut ballot, file_style),
        }
        // Other inputs may yet settle it.
        let provisional = || ballot.leaders().next().filter(|_| self.wishes.is_partial).cloned();
        let reading = ballot.winner(file_style).or_else(provisional).ok_or_else(|| unsettled(column, kind))?;
        Ok((Some(reading), ballot.poll()))
    }

    fn vote(&self, column: &Column, kind: Type, ballot: &mut Ballot, file_style: Option<NumberStyle>) {
        self.sample(column).for_each(|cell| ballot.cast(&cell.value));
        let mut all_rows =
            self.sources.iter().zip(&column.fields).flat_map(|(Source { input, layout, .. }, &field)| {
                let rows = detect::rows(
                    &input.text()[..layout.end],
                    &layout.grammar,
                    layout.data.offset,
                    layout.shape.max_record_bytes as usize,
                );
                rows.filter(|row| row.width <= layout.names.len() + 1)
                    .filter_map(move |row| row.cells.into_iter().nth(field as usize))
            });
        let is_unseen = |ballot: &Ballot| kind.is_temporal() && !ballot.has_quorum();
        while (ballot.winner(file_style).is_none() || is_unseen(ballot))
            && let Some(cell) = all_rows.next()
        {
            ballot.cast(&cell.value);
        }
    }
}

fn unsettled(column: &Column, kind: Type) -> anyhow::Error {
    let example = shell_word(&format!("{}=%d/%m/%Y", column.name));
    let hint = if kind.is_number() {
        "pass --decimal-comma, or --thousands ,".into()
    } else {
        format!("give a format that suits a {kind}, as in --date-format {example}")
    };
    error::usage(
        format!("column {} is declared {kind}, but its values do not settle how it is spelled", quoted(&column.name)),
        hint,
    )
}
