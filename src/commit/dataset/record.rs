//! What a dataset remembers of its loads. Users store it, so its keys must keep their meaning.

use crate::schema::{KnownFormats, Type};
use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::SystemTime;

/// Names the record in a part's metadata.
pub const RECORD_KEY: &str = "csvgpu.record";
/// The value of that key in a part that only says that its dataset has a record.
pub const RECORD_ELSEWHERE: &str = "elsewhere";
/// The remedy for stored rows that cannot be mended. Only an append leaves out the inputs that repeat others.
pub const REBUILD: &str = "append all the inputs to a new folder, with all the options of the earlier loads";
const VERSION: &str = "1";

/// The options that a load was given or recalled, by name.
pub type RememberedOptions = BTreeMap<String, serde_json::Value>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub loads: Vec<Load>,
    pub formats: KnownFormats,
    /// The digests of those appends from before there was a record whose inputs it now has.
    pub adopted: Vec<String>,
    /// The columns that have had no value yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untyped: Vec<String>,
    /// The inputs' columns that were found to be text, and that expressions read but that are not stored as they are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    text_operands: Vec<String>,
    /// Those of other types that expressions turn into text, with the names that the manual gives the types.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    typed_operands: BTreeMap<String, String>,
    /// In a Delta table: how many parts each batch has, by its tag, unless another engine has taken some away.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub batches: BTreeMap<String, usize>,
    /// In a Delta table: the version from which it knows the loads, which is that of the last run that replaced them all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub first_version: u64,
}

/// One run that changed a dataset. It serializes as its entry in `csvgpu history --format json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Load {
    /// From 1.
    pub number: usize,
    /// When it ended, in RFC 3339.
    pub time: String,
    /// `create`, `replace`, `replace-partitions`, `append`, `batch` or `assume-loaded`.
    pub mode: String,
    /// The name of a batch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<String>,
    /// The rows that it stored.
    pub rows: u64,
    /// The stored rows that its upsert or its corrections took out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replaced: u64,
    /// All the options that the dataset remembers from then on, if the load changed them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub options: Option<RememberedOptions>,
    /// Those that it read, and those whose contents it found under a new name or time.
    pub inputs: Vec<LoadedInput>,
}

/// An input as one load found it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoadedInput {
    /// Its file's absolute path or URL, or `-` for a pipe.
    pub name: String,
    /// Its path in that file, if that is an archive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    /// Of that file.
    pub size: u64,
    /// The file's time, in nanoseconds since 1970, or its ETag. Without one, every load reads it.
    pub stamp: Option<String>,
    /// The first 32 digits of the BLAKE3 hash of its text, as UTF-8. It has none if only some of it was loaded.
    pub digest: Option<String>,
    /// The bytes of that text.
    pub length: Option<usize>,
    /// The CRC-32 of the first 4,096 of them.
    pub head: Option<u32>,
    /// The values that its path gives to columns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// The good records that the load read from it.
    pub rows: u64,
    /// The column in which those rows have its name, and that name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_column: Option<(String, String)>,
    /// Whether they took the place of its earlier rows.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_correction: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl LoadedInput {
    /// The time in a local file's stamp.
    pub(crate) fn time(&self) -> Option<u128> {
        self.stamp.as_ref().filter(|_| self.name.starts_with('/'))?.split(' ').next()?.parse().ok()
    }
}

impl Load {
    pub(crate) fn set_time(&mut self, time: SystemTime) -> Result<()> {
        self.time = jiff::Timestamp::try_from(time)?.strftime("%FT%TZ").to_string();
        Ok(())
    }
}

impl Record {
    /// That of the latest load, or 0.
    pub fn number(&self) -> usize {
        self.loads.last().map_or(0, |load| load.number)
    }

    pub fn options(&self) -> RememberedOptions {
        self.options_of(self.number()).cloned().unwrap_or_default()
    }

    /// Those that the load of this number had.
    pub fn options_of(&self, number: usize) -> Option<&RememberedOptions> {
        self.loads.iter().rev().filter(|load| load.number <= number).find_map(|load| load.options.as_ref())
    }

    pub fn operands(&self) -> Result<Vec<(String, Type)>> {
        let texts = self.text_operands.iter().map(|name| Some((name.clone(), Type::String)));
        let others = self.typed_operands.iter().map(|(name, kind)| Some((name.clone(), kind.parse().ok()?)));
        texts.chain(others).collect::<Option<_>>().context("the dataset's record has a type that this csvgpu lacks")
    }

    pub fn set_operands(&mut self, operands: &[(String, Type)]) {
        let (texts, others): (Vec<_>, Vec<_>) = operands.iter().cloned().partition(|&(_, kind)| kind == Type::String);
        self.text_operands = texts.into_iter().map(|(name, _)| name).collect();
        self.typed_operands = others.into_iter().map(|(name, kind)| (name, kind.to_string())).collect();
    }

    /// From the earliest.
    pub fn inputs(&self) -> impl DoubleEndedIterator<Item = (&Load, &LoadedInput)> {
        self.loads.iter().flat_map(|load| load.inputs.iter().map(move |input| (load, input)))
    }

    /// The version, a colon, and then JSON in a zstd frame with a checksum, in Base64.
    pub fn encode(&self) -> Result<String> {
        let mut compressor = zstd::bulk::Compressor::new(1)?;
        compressor.include_checksum(true)?;
        Ok(format!("{VERSION}:{}", BASE64_STANDARD.encode(compressor.compress(&serde_json::to_vec(self)?)?)))
    }

    pub fn decode(text: &str) -> Result<Record> {
        let (version, body) = text.split_once(':').context("it has no version")?;
        if version != VERSION {
            bail!("a newer csvgpu wrote it");
        }
        Ok(serde_json::from_slice(&zstd::decode_all(&BASE64_STANDARD.decode(body)?[..])?)?)
    }
}
