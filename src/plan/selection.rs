//! The columns that `--select`, `--cluster-by` and expressions name.

use super::Typing;
use super::columns::{Columns, Pick};
use super::shaping::Shaping;
use crate::display::quoted;
use crate::error;
use crate::expr::{Expression, Form, Mistake};
use crate::schema::TypeOptions;
use anyhow::Result;
use foldhash::HashSet;

/// A name in a list may hold so many commas.
const MAX_COMMAS: usize = 7;

impl Pick {
    pub(super) fn read(self) -> Option<usize> {
        if let Pick::Read(index) = self { Some(index) } else { None }
    }
}

impl Columns {
    /// The columns that are written, without the spare ones that a typing leaves out.
    pub(super) fn written_under(&self, typing: &Typing) -> Vec<Pick> {
        let read: HashSet<usize> = typing.output.iter().copied().collect();
        self.written.iter().copied().filter(|pick| pick.read().is_none_or(|index| read.contains(&index))).collect()
    }

    pub fn name(&self, pick: Pick) -> &str {
        match pick {
            Pick::Read(index) => &self.all[index].name,
            Pick::Derived(index) => &self.derived[index],
        }
    }

    fn picks(&self) -> impl Iterator<Item = Pick> + use<> {
        (0..self.all.len()).map(Pick::Read).chain((0..self.derived.len()).map(Pick::Derived))
    }

    fn pick(&self, name: &str) -> Option<Pick> {
        let derived = || self.derived.iter().position(|derived| derived == name).map(Pick::Derived);
        self.by_name.get(name).map(|&index| Pick::Read(index)).or_else(derived)
    }

    /// Refuses a name that a column already has.
    pub(super) fn require_new(&self, flag: &str, name: &str) -> Result<()> {
        if self.pick(name).is_some() {
            return Err(error::usage(
                format!("{flag}: there is already a column {}", quoted(name)),
                "choose another name",
            ));
        }
        Ok(())
    }

    /// A name without quotes may be in another case, if only one column answers to it.
    pub(super) fn in_expression(&self, name: &str, is_quoted: bool, derived: usize) -> Option<Pick> {
        let is_known = |pick: &Pick| !matches!(*pick, Pick::Derived(index) if index >= derived);
        let mut alike = self
            .picks()
            .filter(is_known)
            .filter(|&pick| !is_quoted && self.name(pick).to_lowercase() == name.to_lowercase());
        self.pick(name).filter(is_known).or_else(|| match (alike.next(), alike.next()) {
            (Some(only), None) => Some(only),
            _ => None,
        })
    }

    pub(super) fn select(&mut self, options: &TypeOptions, shaping: &Shaping) -> Result<()> {
        let mut used = Vec::new();
        for (name, expression) in &shaping.derived {
            self.find_names(expression, &mut used)?;
            self.require_new("--derive", name)?;
            self.derived.push(name.clone());
        }
        shaping.filters.iter().try_for_each(|expression| self.find_names(expression, &mut used))?;
        self.in_expressions = used.iter().filter_map(|pick| pick.read()).collect();
        if let Some(list) = &shaping.cluster_by {
            self.order = self.list("--cluster-by", list, |item| match item.rsplit_once(':') {
                Some((name, way)) if way.trim().eq_ignore_ascii_case("desc") => (name, true),
                Some((name, way)) if way.trim().eq_ignore_ascii_case("asc") => (name, false),
                _ => (item, false),
            })?;
        }
        used.extend(self.order.iter().map(|&(pick, _)| pick));
        self.written = self.picks().collect();
        if let Some(list) = &options.select {
            self.written =
                self.list("--select", list, |item| (item, false))?.into_iter().map(|(pick, _)| pick).collect();
            let source_column = options.source_column.as_ref().map(|_| Pick::Read(self.all.len() - 1));
            self.written.extend(source_column.filter(|pick| !self.written.contains(pick)));
            used.extend(&self.written);
        }

        for index in used.iter().filter_map(|pick| pick.read()) {
            self.all[index].is_spare = false;
        }
        let mut is_new = vec![true; self.all.len()];
        self.needed = self
            .written
            .iter()
            .chain(&used)
            .filter_map(|pick| pick.read())
            .filter(|&index| std::mem::take(&mut is_new[index]))
            .collect();
        Ok(())
    }

    fn find_names(&self, expression: &Expression, used: &mut Vec<Pick>) -> Result<()> {
        let found = expression.root.walk(&mut |node| {
            let Form::Column { name, is_quoted } = &node.form else { return Ok(()) };
            let pick = self.in_expression(name, *is_quoted, self.derived.len()).ok_or_else(|| {
                let (what, hint) = self.unknown(name);
                Mistake::new(
                    &node.at,
                    what,
                    if *is_quoted { format!("text goes in 'single quotes'; {hint}") } else { hint },
                )
            });
            pick.map(|pick| used.push(pick))
        });
        found.map_err(|mistake| mistake.within(expression.flag, &expression.text))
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
                return Err(error::usage(
                    format!("{flag} names {} twice", quoted(self.name(pick))),
                    "name each column once",
                ));
            }
            found.push((pick, mark));
            parts = &parts[count..];
        }
        Ok(found)
    }
}
