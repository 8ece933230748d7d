//! The names of parts and of partitions' folders. Stored datasets have them, so they must not change.

use crate::abi::Kind;
use crate::display::{escaped, quoted};
use crate::engine::Partition;
use crate::error;
use crate::expr::{Cell, spell};
use crate::output::Format;
use crate::schema::{Reading, Type};
use anyhow::Result;
use std::fmt;
use std::path::Path;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
/// That of the common file systems.
const MAX_NAME_BYTES: usize = 255;

/// Such as `day=2024-01-31/part-TAG-00000.parquet`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PartName {
    /// Empty, or it ends in a slash.
    pub folder: String,
    /// That of an append, or else empty.
    pub tag: String,
    pub number: usize,
    pub format: Format,
}

impl PartName {
    pub fn parse(path: &str) -> Option<PartName> {
        let (folder, file) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let (stem, _) = file.strip_prefix("part-")?.rsplit_once('.')?;
        let (tag, digits) = stem.rsplit_once('-').unwrap_or(("", stem));
        let number = digits.trim_start_matches(|c: char| c.is_ascii_lowercase()).parse().ok()?;
        let name =
            PartName { folder: folder.into(), tag: tag.into(), number, format: Format::of_path(Path::new(file))? };
        (is_partition(folder) && name.to_string() == path).then_some(name)
    }

    /// Of its partition.
    pub fn keys(&self) -> Vec<String> {
        let keys = self.folder.split_terminator('/').filter_map(|level| level.split_once('='));
        keys.map(|(key, _)| percent_encoding::percent_decode_str(key).decode_utf8_lossy().into()).collect()
    }
}

/// Names sort as their numbers do: past five digits, a letter counts the extra ones.
impl fmt::Display for PartName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}part-", self.folder)?;
        if !self.tag.is_empty() {
            write!(f, "{}-", self.tag)?;
        }
        let digits = format!("{:05}", self.number);
        if digits.len() > 5 {
            write!(f, "{}", char::from(b'a' + digits.len() as u8 - 6))?;
        }
        write!(f, "{digits}.{}", self.format.extension())
    }
}

/// Whether each of a path's folders is `KEY=VALUE`.
pub fn is_partition(folder: &str) -> bool {
    folder.split_terminator('/').all(|level| level.split_once('=').is_some_and(|(key, _)| !key.is_empty()))
}

fn percents(text: &str) -> String {
    text.bytes().map(percent_encoding::percent_encode_byte).collect()
}

/// Visible text beyond ASCII stays as it is, since Spark would read each escaped byte as a character.
pub fn escape(text: &str) -> String {
    let mut name = String::new();
    for character in text.chars() {
        let own = character.to_string();
        let is_visible = !character.is_ascii() && !character.is_whitespace() && escaped(&own) == own;
        let is_plain = character.is_ascii_alphanumeric() || "-._~".contains(character) || is_visible;
        name += &if is_plain { own } else { percents(&own) };
    }
    name
}

/// For text that would mean something else to a reader. Its first character is ASCII.
fn disguise(text: &str) -> String {
    percents(&text[..1]) + &escape(&text[1..])
}

fn text_of(kind: Type, cell: &[u8]) -> Result<String> {
    let mut text = Vec::new();
    match kind.kind() {
        Kind::Text => text.extend(cell),
        _ => spell(&Reading::of(kind).rule(0, 0), Cell::load(kind.storage(), cell), &mut text)?,
    }
    Ok(String::from_utf8(text)?)
}

/// Hive's `a=1/b=x/`.
pub fn folder_of(keys: &[(String, Type)], partition: &Partition) -> Result<String> {
    let mut folder = String::new();
    for ((key, kind), cell) in keys.iter().zip(partition.iter()) {
        let text = cell.as_deref().map(|cell| text_of(*kind, cell)).transpose()?;
        let value = match &text {
            None => NULL.into(),
            Some(text) if text == NULL || text.eq_ignore_ascii_case("null") => disguise(text),
            Some(text) => escape(text),
        };
        // Readers pass over folders whose names start so.
        let level = if key.starts_with(['.', '_']) { disguise(key) } else { escape(key) } + "=" + &value;
        if level.len() > MAX_NAME_BYTES {
            return Err(error::data(
                format!(
                    "the partition where {} is {} needs a folder name of {} bytes, past the limit of {MAX_NAME_BYTES}",
                    quoted(key),
                    text.map_or("null".into(), quoted),
                    level.len()
                ),
                "partition by a shorter column, such as one that --derive makes with left()",
            ));
        }
        folder += &(level + "/");
    }
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn part_names_sort_in_order_however_many_there_are() {
        let name = |number| PartName { folder: "a=1/".into(), tag: "b-2".into(), number, format: Format::Parquet };
        let names = [0, 9, 99_999, 100_000, 999_999, 1_000_000].map(name);
        assert!(names.each_ref().map(PartName::to_string).is_sorted());
        assert!(names.iter().all(|name| PartName::parse(&name.to_string()).as_ref() == Some(name)));
    }
}
