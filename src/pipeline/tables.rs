//! Passes that make a table: to write it, or to profile it.

use super::engines::EngineFailure;
use super::ledger::Policy;
use super::passes::{Making, Outcome, Passes};
use super::plan::Typing;
use super::shaping::Table;
use crate::abi::TRAIT_REFUSED;
use crate::engine::{Form, GROUP_BYTES, Group, GroupColumns, Target};
use crate::output::{Sink, TableMetadata, WriteOptions};
use crate::schema::Type;
use crate::stats::{Profile, Sketches};
use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use std::thread;

/// A wider table is profiled in several passes, which bounds the memory for sketches and samples.
const PROFILED_COLUMNS: usize = 256;

/// What came of a pass that made a table.
pub struct Made {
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

#[derive(Debug, thiserror::Error)]
#[error("the table is not whole")]
struct Abandoned;

/// A column's name, type and profile.
pub type Profiled = (String, Type, Profile);

impl Passes<'_> {
    /// The output is whole unless the ledger has a fatal fault.
    pub fn import(&self, place: &mut Sink, writing: WriteOptions, policy: Policy) -> Result<Made> {
        let ends = self.ends()?;
        self.until_typed(&ends, policy, place.can_rewind(), |typing, table| {
            let heading = TableMetadata { writing, schema: table.arrow_schema(), recipe: &table.recipe };
            let grouping = Grouping { form: writing.form(), rows: writing.group_rows, bytes: place.group_bytes() };
            let trace = self.trace;
            self.make((typing, &table), &ends, policy, grouping, |groups| place.write(&heading, groups, trace))
        })
    }

    /// The profiles are whole unless the ledger has a fatal fault.
    pub fn profile(&self, policy: Policy) -> Result<(Made, Vec<Profiled>)> {
        let (ends, mut all) = (self.ends()?, Vec::new());
        let made = self.until_typed(&ends, policy, true, |typing, table| {
            all.clear();
            loop {
                let part = Table::new(self.plan, typing)?.narrowed(all.len()..all.len() + PROFILED_COLUMNS);
                let sketches = Sketches::new(part.fields.len());
                let mut profiles: Vec<_> = part.recipe.columns.iter().map(|&storage| Profile::new(storage)).collect();
                let (grouping, trace) =
                    (Grouping { form: Form::Measures(&sketches), rows: 1 << 20, bytes: GROUP_BYTES }, self.trace);
                let made = self.make((typing, &part), &ends, policy, grouping, |groups| {
                    for group in groups {
                        let GroupColumns::Measures(columns) = group?.columns else {
                            bail!("the engine did not measure its rows")
                        };
                        let parts = profiles.par_iter_mut().zip(columns).zip(&sketches.columns);
                        trace.time("merge", || {
                            parts.for_each(|((profile, measured), sketch)| profile.add(measured, sketch))
                        });
                    }
                    Ok(())
                })?;
                self.trace.time("finish", || sketches.finish(&mut profiles));
                all.extend(part.fields.into_iter().zip(profiles).map(|((name, kind), profile)| (name, kind, profile)));
                if made.rows.is_none() || all.len() == table.fields.len() {
                    return Ok(made);
                }
            }
        })?;
        Ok((made, all))
    }

    /// Makes the table with the types that the samples suggest, and once more if the whole input disagrees.
    fn until_typed(
        &self,
        ends: &[usize],
        policy: Policy,
        may_guess: bool,
        mut attempt: impl FnMut(&Typing, Table) -> Result<Made>,
    ) -> Result<Made> {
        let (hint, mut settled) = (self.plan.hint(), None);
        // A clash of types, or an overflow, may be the hint's own fault.
        if let (true, Ok(table)) = (may_guess, Table::new(self.plan, &hint)) {
            let made = attempt(&hint, table)?;
            let ledger = &made.outcome.ledger;
            if made.rows.is_some() || (ledger.fatal.is_some() && !ledger.has_overflow) {
                return Ok(made);
            }
            if ledger.fatal.is_none() {
                self.console.detail("the whole input has other types than its samples, so it is read again");
                settled = Some(made.outcome);
            }
        }
        let outcome = settled.map_or_else(|| self.summarize(&hint, ends, None, policy), Ok)?;
        if outcome.ledger.fatal.is_some() {
            return Ok(Made { outcome, rows: None, clash: None });
        }
        let made = match Table::new(self.plan, &outcome.typing) {
            Ok(table) => attempt(&outcome.typing, table)?,
            Err(clash) => return Ok(Made { outcome, rows: None, clash: Some(clash) }),
        };
        if made.rows.is_none() && made.outcome.ledger.fatal.is_none() {
            bail!("an input changed while it was being read\n  hint: run again once nothing is writing to it");
        }
        Ok(made)
    }

    /// One pass. `take` gets its row groups on a thread of its own, and then an error if the table is not whole.
    fn make(
        &self,
        (typing, table): (&Typing, &Table),
        ends: &[usize],
        policy: Policy,
        grouping: Grouping,
        take: impl FnOnce(&mut dyn Iterator<Item = Result<Group>>) -> Result<()> + Send,
    ) -> Result<Made> {
        let (groups, arrivals) = crossbeam_channel::bounded(self.engine.groups_in_flight());
        let target = Target {
            recipe: &table.recipe,
            form: grouping.form,
            group_rows: grouping.rows,
            group_bytes: grouping.bytes,
            groups,
        };
        thread::scope(|scope| {
            let (verdict, doubt) = crossbeam_channel::bounded::<Abandoned>(1);
            let sink = scope.spawn(move || {
                let mut rows = 0;
                let groups = arrivals.into_iter().map(|arrival| {
                    let group = arrival
                        .recv()
                        .context("a row group was lost")
                        .and_then(|group| group)
                        .map_err(EngineFailure)?;
                    rows += group.rows as u64;
                    Ok(group)
                });
                take(&mut groups.chain(doubt.into_iter().map(|abandoned| Err(abandoned.into())))).map(|()| rows)
            });
            let outcome = self.summarize(typing, ends, Some(Making { table, target }), policy);
            if !outcome.as_ref().is_ok_and(|outcome| outcome.confirms(typing)) {
                // A sink that has gone away has its own error to report.
                let _ = verdict.send(Abandoned);
            }
            drop(verdict);
            let rows = match sink.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
                Err(error) if error.is::<Abandoned>() => None,
                // When the sink fails, the engine only knows that it has stopped.
                rows => Some(rows?),
            };
            Ok(Made { outcome: outcome?, rows, clash: None })
        })
    }
}

impl Outcome {
    /// Whether a table made under that typing is whole.
    fn confirms(&self, typing: &Typing) -> bool {
        let was_refused = typing.output.iter().any(|&index| self.summaries[index].traits & TRAIT_REFUSED != 0);
        self.ledger.fatal.is_none()
            && !was_refused
            && self.typing.readings().eq(typing.readings())
            && self.typing.blank == typing.blank
    }
}
