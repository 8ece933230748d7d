//! A table that goes to a dataset: its partition keys, and the columns and types that the dataset already has.

use super::TableOptions;
use super::columns::{Columns, Pick};
use super::shaping::Defines;
use crate::detect::snake_case;
use crate::error;
use crate::expr::Program;
use crate::infer::InferredSchema;
use crate::messages::{listed, quoted};
use crate::schema::{Column, DatasetSchema, Declaration, Type, is_portable_key};
use anyhow::Result;
use foldhash::HashMap;

/// The most columns that a message names.
const SHOWN: usize = 5;

impl Columns {
    /// Adds the dataset's columns that no input has and no flag makes.
    pub(super) fn add_absent(&mut self, options: &TableOptions) {
        let Some(dataset) = &options.dataset else { return };
        let derived = options.shaping.derived.iter().filter(|definition| definition.defines == Defines::NewColumn);
        let made: Vec<_> = derived.map(|definition| &definition.name).chain(&options.types.source_column).collect();
        for (name, _) in dataset.columns.iter().filter(|(name, _)| !made.contains(&name)) {
            let index = self.add(name);
            self.all[index].is_spare = false;
        }
    }

    /// Gives columns the types that they were read as in earlier loads, unless a schema has given others.
    pub(super) fn bind(&mut self, options: &TableOptions) {
        let Some(dataset) = &options.dataset else { return };
        for column in &mut self.all {
            column.known = dataset.formats.get(&column.name).cloned();
        }
        let is_typed = |name: &String| options.types.types.iter().any(|(typed, _)| typed.trim() == name);
        let is_free = |name: &String| options.shaping.replaces(name) || is_typed(name) || dataset.may_retype(name);
        let operands = dataset.operands.iter().filter(|(name, _)| !is_typed(name)).map(|(name, kind)| (name, *kind));
        for (name, kind) in dataset.types().filter(|(name, _)| !is_free(name)).chain(operands) {
            if let Some(&index) = self.by_name.get(name)
                && self.all[index].declaration.is_none()
            {
                let (is_text, declaration) = (kind == Type::String, Declaration::from(kind));
                let verbatim = is_text && options.types.all_strings;
                self.all[index].is_bound = true;
                self.all[index].declaration = Some(Declaration { reads_formulas: is_text, verbatim, ..declaration });
            }
        }
    }

    /// The columns that earlier loads left out. One that is new to the dataset may be such a column, renamed or spelled otherwise.
    pub(super) fn dropped_earlier(&mut self, options: &TableOptions) -> Vec<Pick> {
        let is_new = |name: &str| options.dataset.as_ref().is_none_or(|dataset| dataset.type_of(name).is_none());
        let mut dropped = Vec::new();
        for name in &options.shaping.earlier_drops {
            let renames = options.text.renames.iter().filter(|(old, _)| snake_case(old) == snake_case(name));
            let aliases: Vec<_> = renames.map(|(_, new)| new).chain([name]).map(|name| snake_case(name)).collect();
            let is_alias = |own: &str| is_new(own) && aliases.contains(&snake_case(own));
            if let Some(pick) = self.pick(name) {
                dropped.push(pick);
                continue;
            }
            for &pick in &self.written {
                let own = self.name(pick);
                if is_alias(own) && !options.shaping.earlier_drops.iter().any(|other| other == own) {
                    dropped.push(pick);
                    let (own, name) = (quoted(own), quoted(name));
                    self.warnings
                        .push(format!("{own} is left out, since it seems to be {name}, which earlier loads dropped"));
                }
            }
        }
        dropped
    }

    /// What later loads must know, and no stored column tells. By each night's own values, `concat` would make `1.1` of the text
    /// `1.10`, and now `2` and now `2.0` of a number.
    pub(super) fn operands(&self, inferred: &InferredSchema, program: &Program) -> Vec<(String, Type)> {
        let keys = &self.order[..self.partition_keys];
        let is_stored = |pick| self.written.contains(&pick) || keys.contains(&(pick, false));
        let is_formatted =
            |index| program.formatted_columns.iter().any(|&place| inferred.output[place as usize] == index);
        let operand = |&index: &usize| {
            let (column, kind) = (&self.all[index], inferred.decisions[index].format.kind);
            let is_inferred = (column.is_bound || column.declaration.is_none()) && !inferred.blank.contains(&index);
            let is_wanted =
                is_inferred && (kind == Type::String || is_formatted(index)) && !is_stored(Pick::Read(index));
            is_wanted.then(|| (column.name.clone(), kind))
        };
        self.in_expressions.iter().filter_map(operand).collect()
    }

    /// Puts the partition keys first in the order, and usually takes them out of the columns that are written.
    pub(super) fn find_partition_keys(&mut self, options: &TableOptions) -> Result<()> {
        let flagged = options.shaping.partition_by.as_ref();
        let flagged = flagged.map(|list| self.names("⟨partition_by⟩", list)).transpose()?;
        let keys = match &options.dataset {
            Some(dataset) => self.keys_of(dataset, flagged)?,
            None => flagged.unwrap_or_default(),
        };
        if options.dataset.is_none()
            && let Some(name) = keys.iter().map(|&pick| self.name(pick)).find(|name| !is_portable_key(name))
        {
            return Err(error::usage(
                format!("⟨partition_by⟩: other programs would not read the name {} back from a folder", quoted(name)),
                "use ⟨rename⟩ to give it a name that does not start with _ or . and has none of / = ? \\ %",
            ));
        }
        self.order.retain(|(pick, _)| !keys.contains(pick));
        self.order.splice(..0, keys.iter().map(|&pick| (pick, false)));
        let writes_keys = match (&options.dataset, keys.first()) {
            (Some(dataset), Some(&key)) => dataset.columns.iter().any(|(name, _)| name == self.name(key)),
            _ => options.shaping.writes_keys,
        };
        if options.shaping.writes_keys && (keys.is_empty() || !writes_keys) {
            let what = "⟨keep_partition_columns⟩ is for a new dataset that has partitions";
            return Err(error::usage(what, "leave it out, or pass it with ⟨partition_by⟩ and write to another folder"));
        }
        self.written.retain(|pick| !keys.contains(pick) || writes_keys);
        if writes_keys {
            self.written.extend(keys.iter().filter(|key| !self.written.contains(key)).collect::<Vec<_>>());
        }
        self.partition_keys = keys.len();
        if !keys.is_empty() && !self.writes_some_column(options) {
            let what = "the partition keys are left out of the files, which leaves no column";
            return Err(error::usage(what, "partition by fewer columns, or copy one with ⟨derive⟩"));
        }
        Ok(())
    }

    fn keys_of(&self, dataset: &DatasetSchema, flagged: Option<Vec<Pick>>) -> Result<Vec<Pick>> {
        let names = || dataset.keys.iter().map(|(name, _)| name.as_str());
        let layout = match dataset.keys.len() {
            0 => format!("{} has no partitions", dataset.name),
            _ => format!("{} is partitioned by {}", dataset.name, listed(names().map(quoted), usize::MAX)),
        };
        if flagged.is_some_and(|picks| !picks.iter().map(|&pick| self.name(pick)).eq(names())) {
            let what = format!("{layout}, and ⟨partition_by⟩ says otherwise");
            return Err(error::usage(what, "leave out ⟨partition_by⟩, or write to another folder"));
        }
        let find = |name| {
            self.pick(name).ok_or_else(|| {
                let (what, hint) = self.unknown(name);
                let hint = format!("{hint}; pass any ⟨derive⟩ that earlier loads had");
                error::data(format!("{layout}, and {what}"), hint)
            })
        };
        names().map(find).collect()
    }

    /// Writes the dataset's columns in its order, and any others after them. One that flags leave out is null.
    pub(super) fn follow_dataset(&mut self, options: &TableOptions) -> Result<()> {
        let Some(dataset) = &options.dataset else { return Ok(()) };
        let own: HashMap<String, Pick> = self.written.iter().map(|&pick| (self.name(pick).into(), pick)).collect();
        let known: HashMap<_, _> = dataset.types().collect();
        let others: Vec<Pick> =
            self.written.iter().copied().filter(|&pick| !known.contains_key(&self.name(pick).to_string())).collect();
        self.written.clear();
        for (name, kind) in &dataset.columns {
            let pick = own.get(name).copied().unwrap_or(Pick::Read(self.all.len()));
            if !own.contains_key(name) {
                self.all.push(Column { declaration: Some((*kind).into()), is_spare: false, ..Column::new(name) });
                let (column, name) = (quoted(name), &dataset.name);
                self.warnings.push(format!("{column} is left out, so it is null in the rows that {name} gains"));
            }
            self.written.push(pick);
        }
        // A spare column is written only if it proves to have values.
        let is_sure = |pick: &&Pick| !matches!(pick, Pick::Read(index) if self.all[*index].is_spare);
        refuse_new_columns(dataset, others.iter().filter(is_sure).map(|&pick| quoted(self.name(pick))).collect())?;
        self.written.extend(others);
        Ok(())
    }

    /// Finds the columns that take no null: those of an upsert's key, and those that the dataset says so of.
    pub(super) fn find_required(&mut self, options: &TableOptions) -> Result<()> {
        let keys = self.order[..self.partition_keys].iter().map(|&(pick, _)| pick);
        let stored: Vec<Pick> = self.written.iter().copied().chain(keys).collect();
        let mut required = Vec::new();
        for &pick in self.upsert(options) {
            let name = quoted(self.name(pick));
            if !stored.contains(&pick) {
                return Err(error::usage(format!("⟨upsert⟩: {name} is not stored"), "keep that column"));
            }
            required.push((pick, format!("the key {name}")));
        }
        if options.dataset.is_some()
            && self.unique.iter().any(|key| !self.upsert(options).iter().all(|own| key.contains(own)))
        {
            let what = "a unique key that lacks a column of ⟨upsert⟩ cannot be checked against the rows that stay";
            return Err(error::usage(what, "check it with csvgpu validate, and leave it out here"));
        }
        if let Some(dataset) = &options.dataset {
            let picks = stored.iter().filter(|&&pick| dataset.required.iter().any(|name| name == self.name(pick)));
            required.extend(
                picks.map(|&pick| (pick, format!("{}, which {} requires,", quoted(self.name(pick)), dataset.name))),
            );
        }
        self.required = required;
        Ok(())
    }

    /// The columns of the key by which rows replace stored ones.
    pub fn upsert(&self, options: &TableOptions) -> &[Pick] {
        if options.shaping.options.upsert.is_some() { &self.dedupe } else { &[] }
    }
}

/// Equal floats, such as 0.0 and -0.0, could not share a folder's name.
pub(super) fn check_key_types(keys: &[(String, Type)]) -> Result<()> {
    let Some((name, kind)) = keys.iter().find(|(_, kind)| matches!(kind, Type::Float(_))) else { return Ok(()) };
    let what = format!("⟨partition_by⟩: {} is {kind}, and a folder cannot be named by a float", quoted(name));
    Err(error::usage(what, "make it a string or a decimal, with ⟨type⟩ or CAST"))
}

/// Fails if some of a table's fields are new to the dataset, or have other types there and may not change them.
pub(super) fn check_fit<'a>(
    dataset: &DatasetSchema,
    fields: impl Iterator<Item = &'a (String, Type)>,
    is_delta: bool,
) -> Result<()> {
    let as_stored = |kind: &Type| if is_delta { kind.in_delta() } else { *kind };
    let known: HashMap<_, _> = dataset.types().collect();
    let mut new = Vec::new();
    for (name, own) in fields {
        match known.get(name) {
            Some(kind) if !as_stored(kind).takes(as_stored(own)) && !dataset.may_retype(name) => {
                return Err(error::usage(
                    format!("{} is {kind} in {}, and would be {own} in this load", quoted(name), dataset.name),
                    format!("make it {kind} with ⟨type⟩ or CAST, or write to another folder"),
                ));
            }
            None if !dataset.keys.iter().any(|(key, _)| key == name) => new.push(quoted(name)),
            _ => {}
        }
    }
    refuse_new_columns(dataset, new)
}

fn refuse_new_columns(dataset: &DatasetSchema, new: Vec<String>) -> Result<()> {
    if new.is_empty() || dataset.may_grow {
        return Ok(());
    }
    Err(error::data(
        format!("{} does not have {}", dataset.name, listed(new, SHOWN)),
        "pass ⟨rename=OLD=NEW⟩ if a name has changed, ⟨add_columns⟩ to add new columns, or ⟨drop⟩ to leave them out",
    ))
}
