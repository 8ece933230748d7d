//! What the user asks of a run.

use super::engines::EngineOptions;
use crate::cloud::Url;
use crate::dialect::TextOptions;
use crate::display::{escaped, listed};
use crate::error;
use crate::events::{Event, Listener};
use crate::plan::{ClusterOptions, Shaping};
use crate::schema::saved::{self, Saved};
use crate::schema::{Declaration, TypeOptions};
use crate::source::InputOptions;
use anyhow::{Context, Result};
use std::path::Path;

/// What a command does with the text.
#[derive(Clone, Copy)]
pub enum Work<'a> {
    /// It finds records, and reads only the columns that can refuse a value.
    Check(&'a Shaping),
    /// It lists the records of one input.
    List,
    Infer,
    Table(&'a Shaping),
}

/// The options of every command that reads CSV.
#[derive(Clone, Debug)]
pub struct ReadOptions {
    pub inputs: InputOptions,
    pub text: TextOptions,
    pub types: TypeOptions,
    pub engine: EngineOptions,
    pub cluster: ClusterOptions,
    /// The command will ask for the inputs' digest.
    pub wants_digest: bool,
    /// If the command wants only the first rows that a filter keeps, the records that are read at first.
    pub searched_records: Option<u64>,
}

impl ReadOptions {
    /// Reads the saved schema, if there is one, and lets it fill in the options that were not given.
    pub(super) fn load_schema(&mut self, listener: &dyn Listener) -> Result<Vec<(String, Declaration)>> {
        let Some(path) = &self.types.schema else { return Ok(Vec::new()) };
        Url::refuse("--schema", path)?;
        let name = escaped(path.as_os_str().as_encoded_bytes());
        let bytes = saved::read_bytes(path).with_context(|| format!("cannot read {name}"))?;
        let invalid = |reason| {
            error::usage(
                format!("{name} is not a usable Table Schema: {reason}"),
                "csvgpu schema --format json prints one",
            )
        };
        let saved = Saved::parse(&bytes, path.parent().unwrap_or(Path::new(""))).map_err(invalid)?;
        self.text.fill_from(&saved).map_err(invalid)?;
        self.types.exact_nulls = saved.missing_values;
        self.types.allow_missing |= saved.allows_missing_columns;
        self.types.forbids_other_columns = saved.forbids_other_columns;
        self.types.keys = saved.keys;
        if !saved.unhonoured.is_empty() {
            let what = format!("{name}: csvgpu does not enforce {}", listed(saved.unhonoured, 20));
            if self.types.strict {
                return Err(error::usage(what, "take these out of the schema, or leave out --strict"));
            }
            listener.hear(Event::Warning(what));
        }
        Ok(saved.fields)
    }
}
