//! Passes that make a table: to write it, to show its start, or to profile it.

use super::ledger::Policy;
use super::making::{Making, TableOutcome, changed_input};
use super::passes::Passes;
use super::{Attempt, Restart};
use crate::engine::{Form, GroupColumns};
use crate::output::{Sink, TableMetadata, WriteOptions, record_batch};
use crate::plan::{OutputTable, Types};
use crate::schema::Type;
use crate::stats::{Profile, Sketches};
use anyhow::bail;
use arrow::array::RecordBatch;
use rayon::prelude::*;

const CONVERTING: &str = "converting";

/// Takes a column's name, type and profile, and the table's rows.
pub type Describe<T> = fn(String, Type, &Profile, u64) -> T;

#[derive(Default)]
pub struct FirstRows {
    pub fields: Vec<(String, Type)>,
    pub batches: Vec<RecordBatch>,
}

impl FirstRows {
    pub fn rows(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }
}

impl Passes<'_> {
    /// The output is whole unless the ledger has a fatal fault.
    pub fn import(&self, sink: &mut Sink, options: WriteOptions, policy: Policy) -> Attempt<TableOutcome> {
        let trace = self.runtime.trace;
        self.with_repeats(policy, sink.can_rewind(), |typing, table, repeats| {
            let metadata = TableMetadata::new(options, &table.fields, &table.partition_keys, &table.recipe);
            let making = Making {
                form: Some(options.form()),
                group_rows: options.group_rows,
                group_bytes: sink.group_bytes(),
                ..Making::without_rows(CONVERTING, Types::Tried(typing), &table, repeats, policy)
            };
            self.make(making, |groups| sink.write(&metadata, groups, trace))
        })
    }

    /// Keeps so many rows of the table, unless the ledger has a fatal fault.
    pub fn first_rows(&self, wanted: u64, policy: Policy) -> Attempt<(TableOutcome, FirstRows)> {
        let mut first = FirstRows::default();
        let made = self.with_repeats(policy, true, |typing, table, repeats| {
            let making = Making::without_rows(CONVERTING, Types::Tried(typing), &table, repeats, policy);
            let options = WriteOptions::plain_arrow(making.group_rows);
            let schema = TableMetadata::new(options, &table.fields, &[], &table.recipe).schema;
            first.fields = table.fields.clone();
            self.make(Making { form: Some(options.form()), ..making }, |groups| {
                for group in groups {
                    let group = group?;
                    let rows = group.rows.min(wanted as usize - first.rows());
                    if rows > 0 {
                        first.batches.push(record_batch(&schema, group)?.slice(0, rows));
                    }
                }
                Ok(())
            })
        })?;
        let is_searching = self.plan.options.text.limit.is_none();
        let may_be_more = self.record_limit.is_some_and(|limit| made.outcome.ledger.records() >= limit);
        if is_searching && may_be_more && made.rows.is_some_and(|rows| rows < wanted) {
            return Err(Restart::ReadFurther);
        }
        Ok((made, first))
    }

    /// Describes each column, unless the ledger has a fatal fault. A wide table takes several passes, which bounds the
    /// memory for sketches and samples.
    pub fn profile<T: Send>(&self, policy: Policy, describe: Describe<T>) -> Attempt<(TableOutcome, Vec<T>)> {
        let mut all = Vec::new();
        let made = self.with_repeats(policy, true, |typing, table, repeats| {
            let columns = table.fields.len();
            let width = if self.plan.sources.can_replay() { self.engine.profiled_columns() } else { columns };
            let first = OutputTable::part(self.plan, typing, 0..width.min(columns))?;
            let making = Making::without_rows(CONVERTING, Types::Tried(typing), &first, repeats, policy);
            let made = self.profile_part(making, columns, describe, &mut all)?;
            while made.rows.is_some() && all.len() < columns {
                let (part, narrow) =
                    OutputTable::narrow_part(self.plan, typing, all.len()..columns.min(all.len() + width))?;
                let making = Making::without_rows(CONVERTING, Types::Known(&narrow), &part, repeats, Policy::TOLERANT);
                if self.profile_part(making, columns, describe, &mut all)?.rows != made.rows {
                    return Err(changed_input());
                }
            }
            Ok(made)
        })?;
        Ok((made, all))
    }

    /// Adds to `all` the descriptions of some of a table's columns, of which it has so many.
    fn profile_part<T: Send>(
        &self,
        making: Making,
        columns: usize,
        describe: Describe<T>,
        all: &mut Vec<T>,
    ) -> Attempt<TableOutcome> {
        let trace = self.runtime.trace;
        let part = making.table;
        let sketches = Sketches::new(part.fields.len(), columns);
        let mut profiles: Vec<_> = part.recipe.columns.iter().map(|&storage| Profile::new(storage)).collect();
        let made = self.make(Making { form: Some(Form::Measures(&sketches)), ..making }, |groups| {
            for group in groups {
                let GroupColumns::Measures(columns) = group?.columns else {
                    bail!("the engine did not measure its rows")
                };
                let parts = profiles.par_iter_mut().zip(columns).zip(&sketches.columns);
                trace.time("merge", || parts.for_each(|((profile, measured), sketch)| profile.add(measured, sketch)));
            }
            Ok(())
        })?;
        let Some(rows) = made.rows else { return Ok(made) };
        let columns = part.fields.par_iter().zip(profiles).zip(&sketches.columns);
        let described = columns.map(|(((name, kind), mut profile), sketch)| {
            profile.finish(sketch);
            describe(name.clone(), *kind, &profile, rows)
        });
        trace.time("finish", || all.par_extend(described));
        Ok(made)
    }
}
