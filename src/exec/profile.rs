//! Passes that profile a table. A wide one takes several, which bounds the memory for sketches and samples.

use super::keys::KeyPasses;
use super::table::TablePassOptions;
use super::{ErrorPolicy, Executor, Outcome};
use crate::engine::{Form, GroupColumns};
use crate::error;
use crate::plan::OutputTable;
use crate::stats::{ColumnStats, Profile, Sketches};
use anyhow::{Result, bail};
use rayon::prelude::*;

impl Executor<'_> {
    pub(super) fn profile(&self, table: &OutputTable, all: &mut Vec<ColumnStats>) -> Result<Outcome> {
        let repeats = match self.prepare_repeats(true)? {
            KeyPasses::Found(repeats, _) => repeats,
            KeyPasses::Stopped(outcome) => return Ok(outcome),
        };
        all.clear();
        let columns = table.fields.len();
        let width = if self.plan.sources.can_replay() { self.engine.profiled_columns() } else { columns };
        let first = OutputTable::part(self.plan, &self.formats.inferred, 0..width.min(columns))?;
        let outcome =
            self.profile_part(TablePassOptions::new("converting", &first, &repeats, self.policy), columns, all)?;
        while outcome.rows.is_some() && all.len() < columns {
            let part = OutputTable::narrow_part(self.plan, self.formats, all.len()..columns.min(all.len() + width))?;
            let options = TablePassOptions::new("converting", &part, &repeats, ErrorPolicy::TOLERANT);
            if self.profile_part(options, columns, all)?.rows != outcome.rows {
                return Err(error::changed("an input changed"));
            }
        }
        Ok(outcome)
    }

    /// Adds to `all` the figures of some of a table's columns. `columns` is the width of the whole table.
    fn profile_part(&self, options: TablePassOptions, columns: usize, all: &mut Vec<ColumnStats>) -> Result<Outcome> {
        let trace = &self.context.trace;
        let pool = self.context.workers.pool()?;
        let part = options.table;
        let sketches = Sketches::new(part.fields.len(), columns);
        let mut profiles: Vec<_> = part.physical.columns.iter().map(|&storage| Profile::new(storage)).collect();
        let outcome = self.make(TablePassOptions { form: Some(Form::Measures(&sketches)), ..options }, |groups| {
            for group in groups {
                let GroupColumns::Measures(columns) = group?.columns else {
                    bail!("the engine did not measure its rows")
                };
                let parts = profiles.par_iter_mut().zip(columns).zip(&sketches.columns);
                let merge = || parts.for_each(|((profile, measured), sketch)| profile.add(measured, sketch));
                trace.time("merge", || pool.install(merge));
            }
            Ok(())
        })?;
        let Some(rows) = outcome.rows else { return Ok(outcome) };
        let columns = part.fields.par_iter().zip(profiles).zip(&sketches.columns);
        let figures = columns.map(|(((name, kind), mut profile), sketch)| {
            profile.finish(sketch);
            ColumnStats::new(name.clone(), *kind, &profile, rows)
        });
        trace.time("finish", || pool.install(|| all.par_extend(figures)));
        Ok(outcome)
    }
}
