//! One pass that makes a table, and the search for the types under which it is whole.

use super::ledger::Policy;
use super::passes::{Outcome, PassOptions, PassOutput, Passes};
use super::repeats::Repeats;
use super::{Attempt, Restart};
use crate::abi::TRAIT_REFUSED;
use crate::engine::{Form, GROUP_BYTES, Group, Target};
use crate::events::Event;
use crate::plan::{OutputTable, Types, Typing};
use crate::schema::Reading;
use anyhow::{Context, Result, anyhow};
use crossbeam_channel::Receiver;
use std::thread;

/// Row groups that have fewer rows between them count as one of those under way, which spares each a wait.
const TINY_GROUP_ROWS: usize = 32;

/// What came of a pass that made a table.
pub struct TableOutcome {
    pub outcome: Outcome,
    /// The table's rows. `None` if it is not whole, for a fatal fault, a clash or a wrong typing.
    pub rows: Option<u64>,
    /// The rows that were dropped as duplicates, if that was asked for.
    pub duplicates: Option<u64>,
    /// Why no table can be made of the whole input's types.
    pub clash: Option<anyhow::Error>,
}

impl TableOutcome {
    pub(super) fn unfinished(outcome: Outcome, clash: Option<anyhow::Error>) -> Self {
        TableOutcome { outcome, rows: None, duplicates: None, clash }
    }
}

/// What such a pass is to do.
pub(super) struct Making<'a> {
    pub doing: &'static str,
    pub types: Types<'a>,
    pub table: &'a OutputTable,
    pub repeats: &'a Repeats,
    pub policy: Policy,
    /// What an engine makes of each row group, and the most that one holds.
    pub form: Option<Form<'a>>,
    pub group_rows: usize,
    pub group_bytes: usize,
}

impl<'a> Making<'a> {
    pub fn without_rows(
        doing: &'static str,
        types: Types<'a>,
        table: &'a OutputTable,
        repeats: &'a Repeats,
        policy: Policy,
    ) -> Self {
        Making { doing, types, table, repeats, policy, form: None, group_rows: 1 << 20, group_bytes: GROUP_BYTES }
    }
}

impl Passes<'_> {
    /// Makes the table with the settled types or, if it may guess, with those that the samples suggest. Where there
    /// are none to use, or the guess proves wrong, it finds the whole input's and asks to start again with those.
    pub(super) fn with_types(
        &self,
        policy: Policy,
        may_guess: bool,
        make: impl FnOnce(&Typing, OutputTable) -> Attempt<TableOutcome>,
    ) -> Attempt<TableOutcome> {
        if let Some(typing) = self.plan.settled() {
            let made = make(typing, OutputTable::new(self.plan, typing)?)?;
            if made.rows.is_none() && made.outcome.ledger.fatal.is_none() {
                return Err(changed_input());
            }
            return Ok(made);
        }

        let hint = self.plan.hint();
        // A clash of types, or an overflow, may be the hint's own fault.
        let outcome = match OutputTable::new(self.plan, &hint) {
            Ok(table) if may_guess => {
                let made = make(&hint, table)?;
                let ledger = &made.outcome.ledger;
                if made.rows.is_some() || (ledger.fatal.is_some() && !ledger.has_overflow) {
                    return Ok(made);
                }
                if ledger.fatal.is_some() {
                    self.infer(policy)?
                } else {
                    let detail = "the whole input has other types than its samples, so it is read again";
                    self.runtime.listener.hear(Event::Detail(detail.into()));
                    made.outcome
                }
            }
            _ => self.infer(policy)?,
        };
        if outcome.ledger.fatal.is_some() {
            return Ok(TableOutcome::unfinished(outcome, None));
        }
        match OutputTable::new(self.plan, &outcome.typing) {
            Ok(_) => Err(Restart::Retype(Box::new(outcome))),
            Err(clash) => Ok(TableOutcome::unfinished(outcome, Some(clash))),
        }
    }

    /// One pass. `take` gets its row groups on a thread of its own, and then an error if the table is not whole.
    pub(super) fn make(
        &self,
        making: Making,
        take: impl FnOnce(&mut dyn Iterator<Item = Result<Group>>) -> Result<()> + Send,
    ) -> Attempt<TableOutcome> {
        let Making { doing, types, table, repeats, policy, form, group_rows, group_bytes } = making;
        let in_flight = self.engine.groups_in_flight() * (TINY_GROUP_ROWS / group_rows).max(1);
        let (groups, places) = crossbeam_channel::bounded(in_flight);
        let target = Target { recipe: &table.recipe, marks: &repeats.marks, form, group_rows, group_bytes, groups };
        thread::scope(|scope| {
            let (confirm, confirmation) = crossbeam_channel::bounded(1);
            let sink = scope.spawn(move || {
                let mut arrivals = Arrivals { places, confirmation, rows: 0, end: None };
                let result = take(&mut arrivals);
                match arrivals.end {
                    Some(End::Abandoned) => Ok(None),
                    Some(End::EngineFailed(error)) => Err(Restart::FallBack(error)),
                    Some(End::Whole) | None => result.map(|()| Some(arrivals.rows)).map_err(Restart::Failed),
                }
            });
            let outcome = self.summarize(
                types,
                PassOptions { output: Some(PassOutput { table, repeats, target }), ..self.pass_options(doing, policy) },
            );
            if outcome.as_ref().is_ok_and(|outcome| outcome.confirms(types)) {
                // A sink that has gone away has its own error to report.
                let _ = confirm.send(());
            }
            drop(confirm);
            // When the sink fails, the engine only knows that it has stopped. So the sink's error comes first.
            let rows = sink.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            Ok(TableOutcome { rows, ..TableOutcome::unfinished(outcome?, None) })
        })
    }
}

enum End {
    Whole,
    Abandoned,
    EngineFailed(anyhow::Error),
}

/// A table's row groups, in order. They end in an error unless the pass confirms that the table is whole.
struct Arrivals {
    places: Receiver<Receiver<Result<Group>>>,
    confirmation: Receiver<()>,
    rows: u64,
    end: Option<End>,
}

impl Iterator for Arrivals {
    type Item = Result<Group>;

    fn next(&mut self) -> Option<Result<Group>> {
        if self.end.is_some() {
            return None;
        }
        let end = match self.places.recv().map(|place| place.recv().context("a row group was lost")) {
            Ok(Ok(Ok(group))) => {
                self.rows += group.rows as u64;
                return Some(Ok(group));
            }
            Ok(Ok(Err(error)) | Err(error)) => End::EngineFailed(error),
            Err(_) if self.confirmation.recv().is_ok() => End::Whole,
            Err(_) => End::Abandoned,
        };
        match self.end.insert(end) {
            End::Whole => None,
            _ => Some(Err(anyhow!("the table is not whole"))),
        }
    }
}

impl Outcome {
    /// Whether a table made under those types is whole.
    fn confirms(&self, types: Types) -> bool {
        let typing = types.typing();
        let was_refused = typing.output.iter().any(|&index| self.summaries[index].traits & TRAIT_REFUSED != 0);
        let is_as_found = match types {
            Types::Tried(_) => self.typing.readings().eq(typing.readings()) && self.typing.blank == typing.blank,
            Types::TriedInPart(_) => {
                let is_same = |(index, reading): (usize, &Reading)| self.typing.decisions[index].reading == *reading;
                typing.readings().all(is_same) && self.typing.blank == typing.blank
            }
            Types::Known(_) => true,
        };
        self.ledger.fatal.is_none() && !was_refused && is_as_found
    }
}

pub(super) fn changed_input() -> Restart {
    crate::error::changed("an input changed").into()
}
