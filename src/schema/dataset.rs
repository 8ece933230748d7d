//! The columns of a dataset, which bind the rows that are added to it.

use super::Type;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DatasetSchema {
    /// Fit for messages.
    pub name: String,
    pub columns: Vec<(String, Type)>,
    /// Those of its partitions. Parts that another program wrote do not give their types.
    pub keys: Vec<(String, Option<Type>)>,
    /// Whether a load may bring new columns.
    pub may_grow: bool,
}

impl DatasetSchema {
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
