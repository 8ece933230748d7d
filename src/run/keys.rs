//! Passes that look for repeated keys. Each reads one key's columns and sorts them, so that equal keys meet. The pass that
//! follows is told which lines to refuse or drop.

use super::Attempt;
use super::ledger::{Ledger, Policy};
use super::making::{Making, TableOutcome};
use super::passes::Passes;
use super::repeats::{KeyRepeats, Repeats};
use crate::abi::Repeat;
use crate::engine::{GroupColumns, LineSet};
use crate::plan::{Key, OutputTable, Types, Typing};
use anyhow::bail;

const FINDING: &str = "finding repeats";

impl Passes<'_> {
    /// Finds the faults, repeated keys among them.
    pub fn validate(&self, policy: Policy) -> Attempt<Ledger> {
        if !self.plan.columns.has_keys() {
            return self.check(policy);
        }
        let made = self.with_types(policy, true, |typing, _| {
            // If nothing repeats, the account of a pass that looked will do.
            match self.find_repeats(typing, policy, Policy { tolerated: u64::MAX, ..policy })? {
                None => self.untyped(policy),
                Some((repeats, Some(last)))
                    if repeats.marks.faulty.is_empty() && last.outcome.ledger.rejected <= policy.tolerated =>
                {
                    Ok(last)
                }
                Some((repeats, _)) => self.check_repeats(typing, &repeats, policy),
            }
        })?;
        Ok(made.outcome.ledger)
    }

    /// Like `with_types`, and `make` is told of the repeats. Unless it may guess, it is not called if one would be fatal.
    pub(super) fn with_repeats(
        &self,
        policy: Policy,
        may_guess: bool,
        make: impl FnOnce(&Typing, OutputTable, &Repeats) -> Attempt<TableOutcome>,
    ) -> Attempt<TableOutcome> {
        self.with_types(policy, may_guess, |typing, table| {
            let Some((repeats, _)) = self.find_repeats(typing, policy, Policy::TOLERANT)? else {
                return self.untyped(policy);
            };
            if !may_guess && !repeats.marks.faulty.is_empty() && policy.tolerated != u64::MAX {
                let checked = self.check_repeats(typing, &repeats, policy)?;
                if checked.outcome.ledger.fatal.is_some() {
                    return Ok(checked);
                }
            }
            let duplicates =
                self.plan.options.shaping.arrangement.dedupe.as_ref().map(|_| repeats.marks.dropped.count());
            Ok(TableOutcome { duplicates, ..make(typing, table, &repeats)? })
        })
    }

    /// Gives what came of the last pass too, or `None` if one could not finish under these types. The passes go by `own`,
    /// and keep what one that goes by `later` will need to explain its faults.
    fn find_repeats(
        &self,
        typing: &Typing,
        later: Policy,
        own: Policy,
    ) -> Attempt<Option<(Repeats, Option<TableOutcome>)>> {
        let columns = &self.plan.columns;
        let mut repeats = Repeats::default();
        let mut last = None;
        for (place, picks) in columns.unique.iter().enumerate() {
            let names = picks.iter().map(|&pick| columns.name(pick).into()).collect();
            let mut found = KeyRepeats::new(names, later.explained());
            let made = self.pair(typing, Key::Unique(place), &Repeats::default(), own, |repeat| found.add(repeat))?;
            if made.rows.is_none() {
                return Ok(None);
            }
            repeats.add_key(found);
            last = Some(made);
        }
        if !columns.dedupe.is_empty() {
            let keeps_last = self.plan.options.shaping.arrangement.keeps_last;
            let mut dropped = LineSet::default();
            let drop = |repeat: Repeat| dropped.insert(if keeps_last { repeat.earlier } else { repeat.later });
            if self.pair(typing, Key::Duplicates, &repeats, own, drop)?.rows.is_none() {
                return Ok(None);
            }
            repeats.marks.dropped = dropped;
        }
        Ok(Some((repeats, last)))
    }

    /// One pass, which gives each record that has a key with the next that has the same.
    fn pair(
        &self,
        typing: &Typing,
        key: Key,
        repeats: &Repeats,
        policy: Policy,
        mut take: impl FnMut(Repeat) + Send,
    ) -> Attempt<TableOutcome> {
        let (table, narrow) = OutputTable::of_key(self.plan, typing, key)?;
        let making = Making::without_rows(FINDING, Types::TriedInPart(&narrow), &table, repeats, policy);
        self.make(making, |groups| {
            for group in groups {
                let GroupColumns::Repeats(found) = group?.columns else { bail!("the engine did not pair its rows") };
                found.into_iter().for_each(&mut take);
            }
            Ok(())
        })
    }

    /// A pass that only enters the faults, once the repeats are known.
    fn check_repeats(&self, typing: &Typing, repeats: &Repeats, policy: Policy) -> Attempt<TableOutcome> {
        let (mut table, narrow) = OutputTable::of_key(self.plan, typing, Key::Unique(0))?;
        table.recipe.limit = 0;
        let making = Making::without_rows("checking", Types::TriedInPart(&narrow), &table, repeats, policy);
        self.make(making, |groups| {
            for group in groups {
                group?;
            }
            Ok(())
        })
    }

    /// A pass that finds the whole input's types, or the fault that keeps it from them.
    fn untyped(&self, policy: Policy) -> Attempt<TableOutcome> {
        Ok(TableOutcome::unfinished(self.infer(policy)?, None))
    }
}
