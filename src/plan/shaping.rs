//! What the user asks of the rows.

use crate::expr::{self, Expression};
use anyhow::Result;

/// What an expression's result becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defines {
    /// A column of its own.
    NewColumn,
    /// The column that has its name.
    Replacement,
}

/// The rows that count as duplicates.
#[derive(Clone, Debug)]
pub enum Dedupe {
    /// Those that are equal in a list of columns.
    Keys(String),
    /// Those that are equal in every column.
    Rows,
}

/// What is done with rows and columns once they are read. A list of columns has commas between its names.
#[derive(Clone, Debug, Default)]
pub struct ShapeOptions {
    /// Computed columns, in order, each as `NAME = EXPR` in SQL.
    pub definitions: Vec<(Defines, String)>,
    /// SQL conditions that a row must meet.
    pub filters: Vec<String>,
    /// The chance that a row is kept, from 0 to 1.
    pub sample: Option<f64>,
    /// Decides what `sample` and `random()` give.
    pub seed: Option<u64>,
    /// Lists of columns whose values must not repeat.
    pub unique: Vec<String>,
    /// Which rows are dropped as duplicates.
    pub dedupe: Option<Dedupe>,
    /// Whether the last of the duplicates is kept, and not the first.
    pub keep_last: bool,
    /// The key by which rows replace those that a Delta table has. Of the new rows that share one, the last is kept.
    pub upsert: Option<String>,
    /// The columns by which each row group is sorted, each as `COL` or `COL:desc`.
    pub cluster_by: Option<String>,
    /// The same for the whole table.
    pub sort_by: Option<String>,
    /// The columns to leave out.
    pub drop: Option<String>,
}

pub struct Definition {
    pub defines: Defines,
    pub name: String,
    pub expression: Expression,
}

/// The options, with their expressions parsed.
#[derive(Default)]
pub struct Shaping {
    pub derived: Vec<Definition>,
    pub filters: Vec<Expression>,
    pub options: ShapeOptions,
    pub partition_by: Option<String>,
    pub max_partitions: u64,
    /// Whether the partitions' keys are written in the files too.
    pub writes_keys: bool,
    /// The columns that earlier loads left out, which these inputs need not have.
    pub earlier_drops: Vec<String>,
}

impl Shaping {
    pub fn parse(options: &ShapeOptions) -> Result<Shaping> {
        let definition = |&(defines, ref text): &(Defines, String)| {
            let flag = if defines == Defines::NewColumn { "⟨derive⟩" } else { "⟨set⟩" };
            expr::parse_definition(flag, text).map(|(name, expression)| Definition { defines, name, expression })
        };
        let mut options = options.clone();
        if let Some(key) = &options.upsert {
            (options.dedupe, options.keep_last) = (Some(Dedupe::Keys(key.clone())), true);
        }
        Ok(Shaping {
            derived: options.definitions.iter().map(definition).collect::<Result<_>>()?,
            filters: options.filters.iter().map(|text| expr::parse("⟨where⟩", text)).collect::<Result<_>>()?,
            options,
            ..Shaping::default()
        })
    }

    /// Whether `--set` names a column.
    pub fn replaces(&self, column: &str) -> bool {
        let mut set = self.derived.iter().filter(|definition| definition.defines == Defines::Replacement);
        set.any(|definition| definition.name.to_lowercase() == column.to_lowercase())
    }

    pub fn drops_rows(&self) -> bool {
        !self.filters.is_empty() || self.options.sample.is_some() || self.options.dedupe.is_some()
    }
}
