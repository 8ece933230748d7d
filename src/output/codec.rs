//! Compression. The engines make Snappy themselves; the other codecs run here, over finished pages.

use anyhow::Result;
use parquet::basic::Compression;
use std::io::Write;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    None,
    Snappy,
    Zstd(i32),
    Gzip,
    Lz4,
}

impl FromStr for Codec {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "none" => Ok(Codec::None),
            "snappy" => Ok(Codec::Snappy),
            "zstd" => Ok(Codec::Zstd(zstd::DEFAULT_COMPRESSION_LEVEL)),
            "gzip" => Ok(Codec::Gzip),
            "lz4" => Ok(Codec::Lz4),
            _ => match name.strip_prefix("zstd:").map(str::parse) {
                Some(Ok(level @ 1..=22)) => Ok(Codec::Zstd(level)),
                Some(_) => Err("the level of zstd is from 1 to 22".into()),
                None => Err("expected snappy, zstd[:LEVEL], gzip, lz4 or none".into()),
            },
        }
    }
}

impl Codec {
    pub(super) fn for_parquet(self) -> Compression {
        match self {
            Codec::None => Compression::UNCOMPRESSED,
            Codec::Snappy => Compression::SNAPPY,
            Codec::Zstd(_) => Compression::ZSTD(Default::default()),
            Codec::Gzip => Compression::GZIP(Default::default()),
            Codec::Lz4 => Compression::LZ4_RAW,
        }
    }

    /// Whether the engines leave the codec's work to the sink.
    pub(super) fn runs_in_sink(self) -> bool {
        !matches!(self, Codec::None | Codec::Snappy)
    }

    pub(super) fn compress(self, raw: &[u8]) -> Result<Vec<u8>> {
        Ok(match self {
            Codec::None | Codec::Snappy => raw.to_vec(),
            Codec::Zstd(level) => zstd::bulk::compress(raw, level)?,
            Codec::Lz4 => lz4_flex::block::compress(raw),
            Codec::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
                encoder.write_all(raw)?;
                encoder.finish()?
            }
        })
    }
}
