//! The schema that `csvgpu schema --format json` prints.

use super::dialect::SavedDialect;
use super::{SavedField, TableKeys};
use crate::dialect::{Dialect, LineEnd, Spaces};
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SchemaFile {
    csvgpu_version: u64,
    dialect: SavedDialect,
    encoding: String,
    missing_values: Vec<String>,
    fields: Vec<SavedField>,
    #[serde(flatten)]
    keys: TableKeys,
}

impl SchemaFile {
    /// `null_words` are those of every column.
    pub fn new(
        dialect: &Dialect,
        header: bool,
        encoding: &str,
        null_words: &[String],
        fields: Vec<SavedField>,
        keys: TableKeys,
    ) -> Self {
        let text = |byte: Option<u8>| byte.map(|byte| char::from(byte).to_string());
        let line_end = match dialect.line_end {
            LineEnd::Any | LineEnd::LfOrCrLf => None,
            LineEnd::CrLf => Some("crlf".into()),
            LineEnd::Byte(byte) => text(Some(byte)),
        };
        let needs_version_2 = line_end.is_some() || dialect.unescapes || fields.iter().any(SavedField::needs_version_2);
        let dialect = SavedDialect {
            line_end,
            unescape: dialect.unescapes.then_some(true),
            delimiter: Some(String::from_utf8_lossy(&dialect.delimiter).into()),
            quote_char: Some(text(dialect.quote).unwrap_or_default()),
            escape_char: text(dialect.escape),
            comment_char: text(dialect.comment),
            skip_initial_space: Some(dialect.spaces != Spaces::Kept),
            trim: Some(dialect.spaces == Spaces::Trimmed),
            header: Some(header),
            ..SavedDialect::default()
        };
        SchemaFile {
            csvgpu_version: if needs_version_2 { 2 } else { 1 },
            dialect,
            encoding: encoding.to_lowercase(),
            missing_values: distinct([""].into_iter().chain(null_words.iter().map(String::as_str))),
            fields,
            keys,
        }
    }
}

/// The first of each.
pub fn distinct<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut seen = foldhash::HashSet::default();
    words.into_iter().filter(|word| seen.insert(*word)).map(String::from).collect()
}
