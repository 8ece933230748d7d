//! The names of parts. Stored datasets have them, so they must not change.

use super::partitions::{decode, escape};
use crate::commit::Format;
use crate::messages::escaped;
use std::fmt;
use std::path::Path;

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
        let format = Format::of_path(Path::new(file)).filter(|format| !format.is_text())?;
        let name = PartName { folder: folder.into(), tag: tag.into(), number, format };
        (is_partition(folder) && name.to_string() == path).then_some(name)
    }

    /// Of its partition.
    pub fn keys(&self) -> Vec<String> {
        let keys = self.folder.split_terminator('/').filter_map(|level| level.split_once('='));
        keys.map(|(key, _)| decode(key)).collect()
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

/// A batch's name as its parts carry it. A later load finds the batch by this, so it must not change.
pub fn batch_tag(name: &str) -> String {
    let tag_of = |character: char| {
        let text = character.to_string();
        if character.is_whitespace() || escaped(&text) != text {
            text.bytes().map(percent_encoding::percent_encode_byte).collect()
        } else {
            escape(&text)
        }
    };
    name.chars().map(tag_of).collect()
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
