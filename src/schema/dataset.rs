//! The columns of a dataset, which bind the rows that are added to it.

use super::Type;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DatasetSchema {
    /// Fit for messages.
    pub name: String,
    pub columns: Vec<(String, Type)>,
    /// Those of its partitions. Parts that another program wrote do not give their types.
    pub keys: Vec<(String, Option<Type>)>,
    /// Whether a load may bring new columns.
    pub may_grow: bool,
    pub formats: KnownFormats,
    /// The columns that are text only because they have had no value yet.
    pub untyped: Vec<String>,
    /// The inputs' columns that are not stored as they are, but that expressions read as text or turn into text.
    pub operands: Vec<(String, Type)>,
    /// Those to which this run's own options give a type, which the stored values then get too.
    pub declared: Vec<(String, Type)>,
    /// These two are of a Delta table: the columns that take no null, and those of types that csvgpu does not have.
    pub required: Vec<String>,
    pub foreign: Vec<String>,
}

/// What a load, or one task of it, has written.
#[derive(Clone, Serialize, Deserialize)]
pub struct WrittenTable {
    pub schema: DatasetSchema,
    /// The key by which its rows replace stored ones, if they do.
    pub upsert: Vec<String>,
}

/// By the name of an input's column.
pub type KnownFormats = BTreeMap<String, KnownFormat>;

/// How earlier loads found a column's values written. Datasets store it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KnownFormat {
    /// Of the input that showed it, if that is a comma or a semicolon.
    pub delimiter: Option<char>,
    pub decimal_mark: Option<char>,
    /// In strftime, if the day and the month could have been either way round.
    pub date_format: Option<String>,
    /// Whether they had a zero before a single digit, if they showed that.
    pub is_padded: Option<bool>,
    /// Whether inputs have shown both readings, so that it settles nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_disputed: bool,
}

impl KnownFormat {
    /// Whether a value such as `1.250` or `03/04/2024` means something else under the other.
    pub fn contradicts(&self, other: &KnownFormat) -> bool {
        let is_day_first = |known: &Self| known.date_format.as_ref().map(|text| text.find("%d") < text.find("%m"));
        self.decimal_mark != other.decimal_mark || is_day_first(self) != is_day_first(other)
    }

    /// Adds what later inputs have shown.
    pub fn learn(known: &mut KnownFormats, later: KnownFormats) {
        for (name, mut format) in later {
            format.is_disputed |= known.get(&name).is_some_and(|old| old.is_disputed || old.contradicts(&format));
            known.insert(name, format);
        }
    }
}

impl DatasetSchema {
    /// With the columns and the types that a later load gives it. That has all its columns.
    pub fn with(self, later: DatasetSchema) -> DatasetSchema {
        let mut untyped = later.untyped;
        untyped.retain(|name| self.untyped.contains(name) || self.type_of(name).is_none());
        DatasetSchema { columns: later.columns, keys: later.keys, operands: later.operands, untyped, ..self }
    }

    /// With the types that are declared.
    pub fn retyped(mut self) -> DatasetSchema {
        for (name, kind) in &self.declared {
            if self.keys.iter().all(|(key, _)| key != name) {
                self.columns.iter_mut().filter(|(own, _)| own == name).for_each(|(_, own)| *own = *kind);
                self.untyped.retain(|own| own != name);
            }
        }
        self
    }

    /// With the types that a Delta table has in place of those that it lacks.
    pub fn in_delta(mut self) -> DatasetSchema {
        let keys = self.keys.iter_mut().filter_map(|(_, kind)| kind.as_mut());
        self.columns.iter_mut().map(|(_, kind)| kind).chain(keys).for_each(|kind| *kind = kind.in_delta());
        self
    }

    /// Whether this run makes a stored column of numbers one of another type that inference could have given it.
    pub fn widens(&self, name: &str) -> bool {
        let Some(stored) = self.type_of(name).filter(|stored| stored.is_number()) else { return false };
        let is_wider =
            |kind: Type| kind != stored && matches!(kind, Type::Float(8) | Type::Decimal { precision: 38, .. });
        self.declared.iter().any(|(own, kind)| own == name && is_wider(*kind))
    }

    pub fn may_retype(&self, name: &String) -> bool {
        let is_declared = self.declared.iter().any(|(own, _)| own == name);
        self.untyped.contains(name) || (is_declared && self.keys.iter().all(|(key, _)| key != name))
    }

    pub fn type_of(&self, name: &str) -> Option<Type> {
        self.types().find(|(own, _)| *own == name).map(|(_, kind)| kind)
    }

    /// Of its columns, and of the keys that have one.
    pub fn types(&self) -> impl Iterator<Item = (&String, Type)> {
        let keys = self.keys.iter().filter_map(|(name, kind)| Some((name, (*kind)?)));
        self.columns.iter().map(|(name, kind)| (name, *kind)).chain(keys)
    }
}

/// Whether Spark, DuckDB, Polars and pyarrow all read a column's name back from a folder named `NAME=VALUE`.
pub fn is_portable_key(name: &str) -> bool {
    let is_decoded = percent_encoding::percent_decode_str(name).ne(name.bytes());
    let has_special = name.contains(|character: char| character.is_control() || "/=?\\".contains(character));
    !is_decoded && !has_special && !name.starts_with(['.', '_'])
}
