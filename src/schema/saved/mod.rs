//! Frictionless Table Schemas: those that csvgpu saves, and those that other tools write.
//!
//! A file with no `csvgpuVersion` means what the standard says. One with it declares types as `--type` does.

mod constraints;
mod dialect;
mod document;
mod field;
mod keys;
mod strptime;
mod table_keys;
mod write;

pub use document::read_bytes;
pub use table_keys::TableKeys;
pub use write::{ColumnFacts, SavedField, to_json};

use super::Declaration;
use crate::dialect::column_names;
use crate::messages::quoted;
use dialect::SavedDialect;
use document::Document;
use field::FieldDefaults;
use keys::Keys;
use serde_json::Value;
use std::path::Path;

/// The latest that can be read. A file gets the earliest version whose readers would not misread it.
const VERSION: u64 = 3;

/// The keys of a schema that say nothing of how to read its data.
const DESCRIPTIVE: [&str; 6] = ["$schema", "name", "title", "description", "profile", "example"];

/// What a schema says.
#[derive(Default)]
pub struct SavedSchema {
    pub fields: Vec<(String, Declaration)>,
    /// Null words for the columns that do not list all their own.
    pub missing_values: Vec<String>,
    pub keys: TableKeys,
    pub allows_missing_columns: bool,
    pub forbids_other_columns: bool,
    /// The keys that would change how the data is read or checked, but do not.
    pub unhonoured: Vec<String>,
    dialect: SavedDialect,
    encoding: Option<String>,
}

impl SavedSchema {
    /// A resource may keep its schema and its dialect in other files, which are looked for in `folder`.
    pub fn parse(bytes: &[u8], folder: &Path) -> Result<SavedSchema, String> {
        let mut saved = SavedSchema::default();
        let Document { mut schema, dialect, encoding, is_tsv } = Document::parse(bytes, folder, &mut saved.unhonoured)?;
        saved.encoding = encoding;
        let version = schema.count("csvgpuVersion")?;
        if version > Some(VERSION) {
            return Err("it was saved by a newer csvgpu".into());
        }
        if let Some(keys) = dialect {
            let dialect = SavedDialect::read(keys, &mut saved.unhonoured);
            saved.dialect = dialect.map_err(|reason| format!("dialect: {reason}"))?;
            if version.is_none() {
                saved.dialect.fill_defaults(is_tsv);
            }
        }
        let missing_values = schema.missing_values()?.unwrap_or(vec![String::new()]);
        let defaults = FieldDefaults { version, missing_values, null_sequence: saved.dialect.null_sequence.clone() };
        let fields = schema.list("fields")?.ok_or("it has no fields")?;
        (saved.allows_missing_columns, saved.forbids_other_columns) = read_fields_match(&mut schema)?;
        saved.keys = TableKeys::read(&mut schema)?;
        saved.unhonoured.extend(schema.rest(&DESCRIPTIVE));
        saved.read_fields(fields, &defaults)?;
        let missing_values = defaults.missing_values.into_iter().chain(defaults.null_sequence);
        saved.missing_values = missing_values.filter(|word| !word.is_empty()).collect();
        Ok(saved)
    }

    fn read_fields(&mut self, listed: Vec<Value>, defaults: &FieldDefaults) -> Result<(), String> {
        let mut names = Vec::new();
        let mut declarations = Vec::new();
        for (index, field) in listed.into_iter().enumerate() {
            let numbered = |reason| format!("field {}: {reason}", index + 1);
            let mut keys = Keys::new(field).map_err(numbered)?;
            let name = keys.text("name").and_then(|name| name.ok_or("it has no name".into())).map_err(numbered)?;
            let mut ignored = Vec::new();
            let declaration = field::read(keys, defaults, &mut ignored);
            declarations.push(declaration.map_err(|reason| format!("field {}: {reason}", quoted(&name)))?);
            self.unhonoured.extend(ignored.iter().map(|key| format!("{key} of {}", quoted(&name))));
            names.push(name);
        }
        self.fields = column_names::distinct(&names).into_iter().zip(declarations).collect();
        self.keys.apply(&mut self.fields)
    }
}

/// Whether the input may lack fields, and whether it may have no others.
fn read_fields_match(schema: &mut Keys) -> Result<(bool, bool), String> {
    let Some(value) = schema.take("fieldsMatch") else { return Ok((false, false)) };
    // The standard's own profile once asked for a list.
    let word = match value.as_array().map(Vec::as_slice) {
        Some([only]) => only,
        _ => &value,
    };
    match word.as_str() {
        Some("exact" | "equal") => Ok((false, true)),
        Some("subset") => Ok((false, false)),
        Some("superset") => Ok((true, true)),
        Some("partial") => Ok((true, false)),
        _ => Err(keys::wrong("fieldsMatch", "exact, equal, subset, superset or partial", &value)),
    }
}
