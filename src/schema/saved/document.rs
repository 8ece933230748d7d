//! Finds the schema in a file of JSON or YAML: bare, in a resource, or in a package's one table.

use super::keys::Keys;
use crate::dialect::BYTE_ORDER_MARK;
use crate::messages::{escaped, quoted};
use serde_json::Value;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path};

/// Enough for the most columns that a table can have.
const MAX_BYTES: u64 = 64 << 20;

/// The keys of a resource that say nothing of how to read its data.
const DESCRIPTIVE: [&str; 15] = [
    "$schema",
    "name",
    "title",
    "description",
    "homepage",
    "profile",
    "type",
    "path",
    "scheme",
    "mediatype",
    "compression",
    "innerpath",
    "licenses",
    "sources",
    "contributors",
];

pub struct Document {
    pub schema: Keys,
    pub dialect: Option<Keys>,
    pub encoding: Option<String>,
    pub is_tsv: bool,
}

pub fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // One byte more shows that there are too many.
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Document {
    pub fn parse(bytes: &[u8], folder: &Path, unhonoured: &mut Vec<String>) -> Result<Document, String> {
        let mut outer = parse_object(bytes)?;
        if let Some(resources) = outer.list("resources")? {
            outer = only_table(resources)?;
        }
        let mut dialect = part(&mut outer, "dialect", folder)?;
        let mut encoding = outer.text("encoding")?;
        let Some(mut schema) = part(&mut outer, "schema", folder)? else {
            return Ok(Document { schema: outer, dialect, encoding, is_tsv: false });
        };
        // A schema that csvgpu saved has these two inside it.
        dialect = dialect.or(schema.object("dialect")?);
        encoding = encoding.or(schema.text("encoding")?);
        let is_tsv = outer.text("format")?.is_some_and(|format| format.eq_ignore_ascii_case("tsv"));
        unhonoured.extend(outer.rest(&DESCRIPTIVE));
        Ok(Document { schema, dialect, encoding, is_tsv })
    }
}

fn parse_object(bytes: &[u8]) -> Result<Keys, String> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("it is longer than {}", indicatif::HumanBytes(MAX_BYTES)));
    }
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    let value = match serde_json::from_slice(bytes) {
        Ok(value) => value,
        Err(error) if bytes.trim_ascii_start().starts_with(b"{") => {
            parse_yaml(bytes).map_err(|_| escaped(error.to_string()))?
        }
        Err(_) => parse_yaml(bytes)?,
    };
    Keys::new(value)
}

/// The parser's default budget bounds depth, size and the expansion of aliases.
fn parse_yaml(bytes: &[u8]) -> Result<Value, String> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
    };
    serde_saphyr::from_slice_with_options(bytes, options).map_err(|error| escaped(error.to_string()))
}

fn only_table(mut resources: Vec<Value>) -> Result<Keys, String> {
    resources.retain(|resource| resource.get("schema").is_some());
    let count = resources.len();
    if count != 1 {
        return Err(format!("it is a package of {count} tables; save the resource that you want in a file of its own"));
    }
    Keys::new(resources.remove(0))
}

/// An object that is given in place, or by the path of its file.
fn part(resource: &mut Keys, key: &str, folder: &Path) -> Result<Option<Keys>, String> {
    let keys = match resource.take(key) {
        None => return Ok(None),
        Some(Value::String(path)) => {
            read_beside(&path, folder).map_err(|reason| format!("{}: {reason}", quoted(&path)))
        }
        Some(value) => Keys::new(value),
    };
    keys.map(Some).map_err(|reason| format!("{key}: {reason}"))
}

/// The standard forbids paths that leave the folder.
fn read_beside(path: &str, folder: &Path) -> Result<Keys, String> {
    let is_inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    if path.contains("://") || !is_inside {
        return Err("only a file in or below the resource's folder is read".into());
    }
    parse_object(&read_bytes(&folder.join(path)).map_err(|error| error.to_string())?)
}
