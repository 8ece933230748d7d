//! The ways to compress pages and Arrow buffers, and how the host does each.

use std::cell::RefCell;
use std::io::Write;
use std::str::FromStr;

/// The largest buffer that a thread keeps for its next page.
pub const KEPT_BYTES: usize = 16 << 20;
const FITS: &str = "a page is far below any codec's limit, and has room for its worst case";

/// How a table is compressed. It also parses from a name, such as `zstd:9`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Codec {
    /// Not at all.
    None,
    /// Snappy, for Parquet.
    Snappy,
    /// Zstandard, by the engine's own compressor.
    Zstd,
    /// Zstandard at a level, by libzstd whichever engine runs.
    #[non_exhaustive]
    ZstdLevel(i32),
    /// Gzip, for Parquet.
    Gzip,
    /// LZ4, which in Parquet is a bare block.
    Lz4,
    /// What LZ4 is in Arrow.
    #[doc(hidden)]
    #[non_exhaustive]
    Lz4Frame,
}

impl FromStr for Codec {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "none" => Ok(Codec::None),
            "snappy" => Ok(Codec::Snappy),
            "zstd" => Ok(Codec::Zstd),
            "gzip" => Ok(Codec::Gzip),
            "lz4" => Ok(Codec::Lz4),
            _ => match name.strip_prefix("zstd:").map(str::parse) {
                Some(Ok(level @ 1..=22)) => Ok(Codec::ZstdLevel(level)),
                Some(_) => Err("the level of zstd is from 1 to 22".into()),
                None => Err("expected snappy, zstd[:LEVEL], gzip, lz4 or none".into()),
            },
        }
    }
}

thread_local! {
    /// The compressors' tables, and room for Snappy's output, which would cost more to make than a small page does to
    /// compress.
    static SNAPPY: RefCell<(snap::raw::Encoder, Vec<u8>)> = RefCell::new((snap::raw::Encoder::new(), Vec::new()));
    static ZSTD: RefCell<zstd::bulk::Compressor<'static>> = RefCell::default();
}

impl Codec {
    /// Compresses on the calling thread.
    pub(crate) fn compress(self, raw: &[u8]) -> Vec<u8> {
        match self {
            Codec::None => raw.to_vec(),
            Codec::Snappy => SNAPPY.with_borrow_mut(|(encoder, room)| {
                if raw.len() > KEPT_BYTES {
                    return encoder.compress_vec(raw).expect(FITS);
                }
                room.resize(room.len().max(snap::raw::max_compress_len(raw.len())), 0);
                let length = encoder.compress(raw, room).expect(FITS);
                room[..length].to_vec()
            }),
            Codec::Zstd => Codec::ZstdLevel(zstd::DEFAULT_COMPRESSION_LEVEL).compress(raw),
            Codec::ZstdLevel(level) => ZSTD.with_borrow_mut(|compressor| {
                compressor.set_compression_level(level).expect("the level has been checked");
                let mut compressed = compressor.compress(raw).expect(FITS);
                compressed.shrink_to_fit();
                compressed
            }),
            Codec::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
                encoder.write_all(raw).expect(FITS);
                encoder.finish().expect(FITS)
            }
            Codec::Lz4 => lz4_flex::block::compress(raw),
            Codec::Lz4Frame => {
                let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
                encoder.write_all(raw).expect(FITS);
                encoder.finish().expect(FITS)
            }
        }
    }
}
