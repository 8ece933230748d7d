//! The columns that flags, keys and expressions name.

use super::TableOptions;
use super::columns::{Columns, Pick};
use super::shaping::{Dedupe, Defines, Definition};
use crate::error;
use crate::expr::{ExprError, Expression, Form};
use crate::messages::quoted;
use anyhow::Result;

/// The most commas in one name of a list.
const MAX_COMMAS: usize = 7;

impl Pick {
    pub(super) fn read(self) -> Option<usize> {
        if let Pick::Read(index) = self { Some(index) } else { None }
    }
}

impl Columns {
    pub fn has_keys(&self) -> bool {
        !self.unique.is_empty() || !self.dedupe.is_empty()
    }

    pub fn name(&self, pick: Pick) -> &str {
        match pick {
            Pick::Read(index) => &self.all[index].name,
            Pick::Derived(index) => &self.derived[index],
        }
    }

    /// The table's columns after the first `derived` definitions. One that is set stands where the one with its name did.
    fn picks(&self, derived: usize) -> impl Iterator<Item = Pick> {
        let is_new = |&index: &usize| self.pick_among(&self.derived[index], index).is_none();
        let is_named = |&index: &usize| self.by_name.get(&self.all[index].name) == Some(&index);
        let firsts =
            (0..self.all.len()).filter(is_named).map(Pick::Read).chain((0..derived).filter(is_new).map(Pick::Derived));
        firsts.filter_map(move |first| self.pick_among(self.name(first), derived))
    }

    /// What a name stands for after the first `derived` definitions.
    fn pick_among(&self, name: &str, derived: usize) -> Option<Pick> {
        let latest = self.derived[..derived].iter().rposition(|derived| derived == name).map(Pick::Derived);
        latest.or_else(|| self.by_name.get(name).map(|&index| Pick::Read(index)))
    }

    pub(super) fn pick(&self, name: &str) -> Option<Pick> {
        self.pick_among(name, self.derived.len())
    }

    /// Refuses a name that a column already has.
    pub(super) fn require_new(&self, flag: &str, name: &str) -> Result<()> {
        if self.pick(name).is_some() {
            let other_way = if flag == "⟨derive⟩" { ", or replace the column with ⟨set⟩" } else { "" };
            let what = format!("{flag}: there is already a column {}", quoted(name));
            return Err(error::usage(what, format!("choose another name{other_way}")));
        }
        Ok(())
    }

    /// A name without quotes may be in another case, if only one column answers to it.
    pub(super) fn in_expression(&self, name: &str, is_quoted: bool, derived: usize) -> Option<Pick> {
        let mut alike =
            self.picks(derived).filter(|&pick| !is_quoted && self.name(pick).to_lowercase() == name.to_lowercase());
        self.pick_among(name, derived).or_else(|| match (alike.next(), alike.next()) {
            (Some(only), None) => Some(only),
            _ => None,
        })
    }

    pub(super) fn select(&mut self, options: &TableOptions) -> Result<()> {
        let shaping = &options.shaping;
        let mut used = Vec::new();
        for definition in &shaping.derived {
            self.find_names(&definition.expression, &mut used)?;
            self.define(definition)?;
        }
        shaping.filters.iter().try_for_each(|expression| self.find_names(expression, &mut used))?;
        self.in_expressions = used.iter().filter_map(|pick| pick.read()).collect();
        self.find_order(options)?;
        self.find_keys(options)?;
        self.find_written(options)?;
        self.find_partition_keys(options)?;
        if !self.is_partial {
            self.follow_dataset(options)?;
            self.find_required(options)?;
        }

        let sorted = self.order.iter().map(|&(pick, _)| pick);
        let keys: Vec<Pick> = sorted.chain(self.unique.iter().flatten().copied()).collect();
        let wanted = || self.written.iter().chain(&keys).chain(&self.dedupe);
        self.stored =
            (0..self.derived.len()).filter(|&index| wanted().any(|&pick| pick == Pick::Derived(index))).collect();
        let mut is_new = vec![true; self.all.len()];
        let needed = self.written.iter().chain(&used).chain(wanted()).filter_map(|pick| pick.read());
        self.needed = needed.filter(|&index| std::mem::take(&mut is_new[index])).collect();

        // A column that the user names stays, even if it has no values.
        used.extend(keys);
        if let Some(Dedupe::Keys(_)) = shaping.options.dedupe {
            used.extend(&self.dedupe);
        }
        if options.types.select.is_some() {
            used.extend(&self.written);
        }
        for index in used.iter().filter_map(|pick| pick.read()) {
            self.all[index].is_spare = false;
        }
        Ok(())
    }

    fn define(&mut self, Definition { defines, name, .. }: &Definition) -> Result<()> {
        let name = match defines {
            Defines::NewColumn => self.require_new("⟨derive⟩", name).map(|()| name.as_str())?,
            Defines::Replacement => {
                let replaced = self.in_expression(name, false, self.derived.len());
                self.name(replaced.ok_or_else(|| self.not_found("⟨set⟩", name))?)
            }
        };
        self.derived.push(name.into());
        Ok(())
    }

    fn find_order(&mut self, options: &TableOptions) -> Result<()> {
        let shape = &options.shaping.options;
        for (flag, list) in [("⟨cluster_by⟩", &shape.cluster_by), ("⟨sort_by⟩", &shape.sort_by)] {
            let Some(list) = list else { continue };
            self.order = self.list(flag, list, |item| match item.rsplit_once(':') {
                Some((name, way)) if way.trim().eq_ignore_ascii_case("desc") => (name, true),
                Some((name, way)) if way.trim().eq_ignore_ascii_case("asc") => (name, false),
                _ => (item, false),
            })?;
        }
        Ok(())
    }

    /// A schema's keys are of the columns as they are read, and a flag's of the columns as they are set.
    fn find_keys(&mut self, options: &TableOptions) -> Result<()> {
        if options.share.is_some() && options.saved_keys().next().is_some() {
            let hint = "use csvgpu.convert, or check them with csvgpu.validate and then take them out of the schema";
            return Err(error::usage("the schema's unique keys cannot be checked across a cluster", hint));
        }
        let shape = &options.shaping.options;
        let read = |name: &String| self.pick_among(name, 0).ok_or_else(|| self.not_found("⟨schema⟩", name));
        let saved_keys = options.checks_keys.then(|| options.saved_keys()).into_iter().flatten();
        let saved = saved_keys.map(|names| names.iter().map(read).collect());
        let flagged = shape.unique.iter().map(|list| self.names("⟨unique⟩", list));
        for key in saved.chain(flagged).collect::<Result<Vec<Vec<Pick>>>>()? {
            let is_same = |other: &Vec<Pick>| other.len() == key.len() && other.iter().all(|pick| key.contains(pick));
            if !self.unique.iter().any(is_same) {
                self.unique.push(key);
            }
        }
        self.dedupe = match &shape.dedupe {
            None => Vec::new(),
            Some(Dedupe::Keys(list)) => {
                self.names(if shape.upsert.is_some() { "⟨upsert⟩" } else { "⟨dedupe⟩" }, list)?
            }
            Some(Dedupe::Rows) => self.picks(self.derived.len()).collect(),
        };
        Ok(())
    }

    fn find_written(&mut self, options: &TableOptions) -> Result<()> {
        self.written = self.picks(self.derived.len()).collect();
        if let Some(list) = &options.types.select {
            self.written = self.names("⟨select⟩", list)?;
            let source_column = options.types.source_column.as_ref().and_then(|name| self.pick(name));
            self.written.extend(source_column.filter(|pick| !self.written.contains(pick)));
        }
        let mut dropped = self.dropped_earlier(options);
        if let Some(list) = &options.shaping.options.drop {
            dropped.extend(self.names("⟨drop⟩", list)?);
        }
        self.dropped = dropped.iter().map(|&pick| self.name(pick).into()).collect();
        self.written.retain(|pick| !dropped.contains(pick));
        if !dropped.is_empty() && !self.writes_some_column(options) {
            return Err(error::usage("⟨drop⟩ leaves no column", "keep at least one"));
        }
        Ok(())
    }

    /// Whether one is sure to be written, as a spare one is not.
    pub(super) fn writes_some_column(&self, options: &TableOptions) -> bool {
        let is_spare =
            |pick: &Pick| options.types.select.is_none() && pick.read().is_some_and(|index| self.all[index].is_spare);
        !self.written.iter().all(is_spare)
    }

    fn find_names(&self, expression: &Expression, used: &mut Vec<Pick>) -> Result<()> {
        let found = expression.root.walk(&mut |node| {
            let Form::Column { name, is_quoted } = &node.form else { return Ok(()) };
            let pick = self.in_expression(name, *is_quoted, self.derived.len()).ok_or_else(|| {
                let (what, hint) = self.unknown(name);
                let quoting = if *is_quoted { "text goes in 'single quotes'; " } else { "" };
                ExprError::new(&node.at, what, format!("{quoting}{hint}"))
            });
            pick.map(|pick| used.push(pick))
        });
        found.map_err(|mistake| mistake.within(expression.flag, &expression.text))
    }

    pub(super) fn names(&self, flag: &str, list: &str) -> Result<Vec<Pick>> {
        Ok(self.list(flag, list, |item| (item, false))?.into_iter().map(|(pick, _)| pick).collect())
    }

    /// The columns between a list's commas. `split` takes a mark off an item that is not itself a name.
    fn list(&self, flag: &str, list: &str, split: fn(&str) -> (&str, bool)) -> Result<Vec<(Pick, bool)>> {
        let mut parts = &list.split(',').collect::<Vec<_>>()[..];
        let mut found = Vec::<(Pick, bool)>::new();
        while !parts.is_empty() {
            let joined = |count: usize| {
                let item = parts[..count].join(",");
                let (name, mark) = split(&item);
                let marked = || self.pick(name).or(self.pick(name.trim())).map(|pick| (pick, mark));
                Some((count, self.pick(&item).map(|pick| (pick, false)).or_else(marked)?))
            };
            // A name may hold commas, so take the longest run of parts that is one.
            let longest = (1..=parts.len().min(MAX_COMMAS + 1)).rev().find_map(joined);
            let (count, (pick, mark)) = longest.ok_or_else(|| self.not_found(flag, split(parts[0]).0))?;
            if found.iter().any(|&(other, _)| other == pick) {
                let what = format!("{flag} names {} twice", quoted(self.name(pick)));
                return Err(error::usage(what, "name each column once"));
            }
            found.push((pick, mark));
            parts = &parts[count..];
        }
        Ok(found)
    }
}
