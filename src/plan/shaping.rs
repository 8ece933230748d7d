//! What the user asks of the rows.

use crate::expr::{self, Expression};
use anyhow::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defines {
    NewColumn,
    /// One that takes the place of the column with its name.
    Replacement,
}

/// The rows that count as duplicates.
#[derive(Clone, Debug)]
pub enum Dedupe {
    /// By a list of columns.
    Keys(String),
    Rows,
}

/// What is done with whole rows and columns. Each list has commas between its names.
#[derive(Clone, Debug, Default)]
pub struct Arrangement {
    /// The chance that a row is kept.
    pub sample: Option<f64>,
    pub seed: u64,
    pub unique: Vec<String>,
    pub dedupe: Option<Dedupe>,
    pub keeps_last: bool,
    pub cluster_by: Option<String>,
    pub sort_by: Option<String>,
    pub partition_by: Option<String>,
    pub max_partitions: u64,
    pub drop: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct ShapeOptions {
    /// Each is `NAME = EXPR`.
    pub definitions: Vec<(Defines, String)>,
    pub filters: Vec<String>,
    pub arrangement: Arrangement,
}

pub struct Definition {
    pub defines: Defines,
    pub name: String,
    pub expression: Expression,
}

/// The options, parsed.
#[derive(Default)]
pub struct Shaping {
    pub derived: Vec<Definition>,
    pub filters: Vec<Expression>,
    pub arrangement: Arrangement,
}

impl Shaping {
    pub fn parse(options: ShapeOptions) -> Result<Shaping> {
        let definition = |&(defines, ref text): &(Defines, String)| {
            let flag = if defines == Defines::NewColumn { "--derive" } else { "--set" };
            expr::parse_definition(flag, text).map(|(name, expression)| Definition { defines, name, expression })
        };
        Ok(Shaping {
            derived: options.definitions.iter().map(definition).collect::<Result<_>>()?,
            filters: options.filters.iter().map(|text| expr::parse("--where", text)).collect::<Result<_>>()?,
            arrangement: options.arrangement,
        })
    }

    /// Whether `--set` names a column.
    pub fn replaces(&self, column: &str) -> bool {
        let mut set = self.derived.iter().filter(|definition| definition.defines == Defines::Replacement);
        set.any(|definition| definition.name.to_lowercase() == column.to_lowercase())
    }

    pub fn drops_rows(&self) -> bool {
        !self.filters.is_empty() || self.arrangement.sample.is_some() || self.arrangement.dedupe.is_some()
    }

    /// Whether some pass must look for repeated keys.
    pub fn has_keys(&self) -> bool {
        !self.arrangement.unique.is_empty() || self.arrangement.dedupe.is_some()
    }
}
