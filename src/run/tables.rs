//! Passes that make a table: to write it, or to profile it.

use super::ledger::Policy;
use super::passes::{Outcome, PassOptions, Passes};
use super::{Attempt, Restart};
use crate::abi::TRAIT_REFUSED;
use crate::engine::{Form, GROUP_BYTES, Group, GroupColumns, Target};
use crate::events::Event;
use crate::output::{Sink, TableMetadata, WriteOptions};
use crate::plan::{OutputTable, Types, Typing};
use crate::schema::Type;
use crate::stats::{Profile, Sketches};
use anyhow::{Context, Result, anyhow, bail};
use crossbeam_channel::Receiver;
use rayon::prelude::*;
use std::thread;

const TINY_GROUP_ROWS: usize = 32;

/// What came of a pass that made a table.
pub struct TableOutcome {
    pub outcome: Outcome,
    /// The table's rows. `None` if it is not whole, for a fatal fault, a clash or a wrong typing.
    pub rows: Option<u64>,
    /// Why no table can be made of the whole input's types.
    pub clash: Option<anyhow::Error>,
}

/// What an engine makes of each row group, and the most that one holds.
struct Grouping<'a> {
    form: Form<'a>,
    rows: usize,
    bytes: usize,
}

impl Grouping<'_> {
    /// So many of these groups may be under way for each of the usual size, which spares tiny ones a wait each.
    fn groups_for_one(&self) -> usize {
        (TINY_GROUP_ROWS / self.rows).max(1)
    }
}

/// Takes a column's name, type and profile, and the table's rows.
pub type Describe<T> = fn(String, Type, &Profile, u64) -> T;

impl Passes<'_> {
    /// The output is whole unless the ledger has a fatal fault.
    pub fn import(&self, sink: &mut Sink, options: WriteOptions, policy: Policy) -> Attempt<TableOutcome> {
        let trace = self.runtime.trace;
        self.with_types(policy, sink.can_rewind(), |typing, table| {
            let metadata = TableMetadata { writing: options, schema: table.arrow_schema(), recipe: &table.recipe };
            let grouping = Grouping { form: options.form(), rows: options.group_rows, bytes: sink.group_bytes() };
            self.make(Types::Tried(typing), &table, policy, grouping, |groups| sink.write(&metadata, groups, trace))
        })
    }

    /// Describes each column, unless the ledger has a fatal fault. A wide table takes several passes, which bounds the
    /// memory for sketches and samples.
    pub fn profile<T: Send>(&self, policy: Policy, describe: Describe<T>) -> Attempt<(TableOutcome, Vec<T>)> {
        let mut all = Vec::new();
        let made = self.with_types(policy, true, |typing, table| {
            let columns = table.fields.len();
            let width = if self.plan.sources.can_replay() { self.engine.profiled_columns() } else { columns };
            let first = OutputTable::part(self.plan, typing, 0..width.min(columns))?;
            let made;
            (made, all) = self.profile_part(Types::Tried(typing), first, columns, policy, describe)?;
            while made.rows.is_some() && all.len() < columns {
                let (part, narrow) =
                    OutputTable::narrow_part(self.plan, typing, all.len()..columns.min(all.len() + width))?;
                let (again, more) =
                    self.profile_part(Types::Known(&narrow), part, columns, Policy::TOLERANT, describe)?;
                if again.rows != made.rows {
                    return Err(changed_input());
                }
                all.extend(more);
            }
            Ok(made)
        })?;
        Ok((made, all))
    }

    /// Describes some of a table's columns, of which it has so many.
    fn profile_part<T: Send>(
        &self,
        types: Types,
        part: OutputTable,
        columns: usize,
        policy: Policy,
        describe: Describe<T>,
    ) -> Attempt<(TableOutcome, Vec<T>)> {
        let trace = self.runtime.trace;
        let sketches = Sketches::new(part.fields.len(), columns);
        let mut profiles: Vec<_> = part.recipe.columns.iter().map(|&storage| Profile::new(storage)).collect();
        let grouping = Grouping { form: Form::Measures(&sketches), rows: 1 << 20, bytes: GROUP_BYTES };
        let made = self.make(types, &part, policy, grouping, |groups| {
            for group in groups {
                let GroupColumns::Measures(columns) = group?.columns else {
                    bail!("the engine did not measure its rows")
                };
                let parts = profiles.par_iter_mut().zip(columns).zip(&sketches.columns);
                trace.time("merge", || parts.for_each(|((profile, measured), sketch)| profile.add(measured, sketch)));
            }
            Ok(())
        })?;
        let Some(rows) = made.rows else { return Ok((made, Vec::new())) };
        let columns = part.fields.into_par_iter().zip(profiles).zip(&sketches.columns);
        let described = columns.map(|(((name, kind), mut profile), sketch)| {
            profile.finish(sketch);
            describe(name, kind, &profile, rows)
        });
        Ok((made, trace.time("finish", || described.collect())))
    }

    /// Makes the table with the settled types or, if it may guess, with those that the samples suggest. Where there
    /// are none to use, or the guess proves wrong, it finds the whole input's and asks to start again with those.
    fn with_types(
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
            return Ok(TableOutcome { outcome, rows: None, clash: None });
        }
        match OutputTable::new(self.plan, &outcome.typing) {
            Ok(_) => Err(Restart::Retype(Box::new(outcome))),
            Err(clash) => Ok(TableOutcome { outcome, rows: None, clash: Some(clash) }),
        }
    }

    /// One pass. `take` gets its row groups on a thread of its own, and then an error if the table is not whole.
    fn make(
        &self,
        types: Types,
        table: &OutputTable,
        policy: Policy,
        grouping: Grouping,
        take: impl FnOnce(&mut dyn Iterator<Item = Result<Group>>) -> Result<()> + Send,
    ) -> Attempt<TableOutcome> {
        let (groups, places) = crossbeam_channel::bounded(self.engine.groups_in_flight() * grouping.groups_for_one());
        let target = Target {
            recipe: &table.recipe,
            form: grouping.form,
            group_rows: grouping.rows,
            group_bytes: grouping.bytes,
            groups,
        };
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
                PassOptions { output: Some((table, target)), ..self.pass_options("converting", policy) },
            );
            if outcome.as_ref().is_ok_and(|outcome| outcome.confirms(types)) {
                // A sink that has gone away has its own error to report.
                let _ = confirm.send(());
            }
            drop(confirm);
            // When the sink fails, the engine only knows that it has stopped. So the sink's error comes first.
            let rows = sink.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            Ok(TableOutcome { outcome: outcome?, rows, clash: None })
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
        let is_as_found = self.typing.readings().eq(typing.readings()) && self.typing.blank == typing.blank;
        self.ledger.fatal.is_none() && !was_refused && (is_as_found || matches!(types, Types::Known(_)))
    }
}

fn changed_input() -> Restart {
    anyhow!("an input changed while it was being read\n  hint: run again once nothing is writing to it").into()
}
