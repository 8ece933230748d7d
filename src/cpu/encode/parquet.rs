//! A column as Parquet pages.

use super::dictionary;
use super::runs::{pack, write_hybrid};
use super::summary::summarize;
use crate::abi::*;
use crate::cpu::column::Slice;
use crate::pages::{self, Body, ColumnPages, Dictionary};
use rayon::prelude::*;

/// `slices` are the pages' rows.
pub fn encode(storage: Storage, slices: &[Slice], snappy: bool) -> ColumnPages {
    let limit = pages::dictionary_limit(slices.iter().map(|page| page.valid.len()).sum());
    let mut summaries: Vec<PageSummary> = slices.par_iter().map(|&page| summarize(page)).collect();
    let numbered = dictionary::number(slices, &mut summaries, limit);
    let chosen = numbered.and_then(|numbered| Some((Dictionary::choose(storage, &summaries)?, numbered)));

    let bodies = slices.par_iter().enumerate().map(|(index, &page)| {
        let mut raw = levels(page);
        match &chosen {
            Some((dictionary, numbered)) => {
                raw.push(dictionary.bits as u8);
                write_hybrid(&mut raw, &numbered.indices[index], dictionary.bits);
            }
            None => write_plain(&mut raw, page),
        }
        finished(raw, snappy)
    });
    let pages = summaries.into_par_iter().zip(bodies).collect();
    let dictionary = chosen.map(|(dictionary, numbered)| {
        let mut raw = Vec::new();
        write_plain(&mut raw, Slice { storage, valid: &[], values: &numbered.entries });
        (dictionary, finished(raw, snappy))
    });
    ColumnPages { dictionary, pages }
}

fn levels(page: Slice) -> Vec<u8> {
    let mut raw = vec![0; 4];
    write_hybrid(&mut raw, page.valid, 1);
    let length = raw.len() as u32 - 4;
    raw[..4].copy_from_slice(&length.to_le_bytes());
    raw
}

fn write_plain(raw: &mut Vec<u8>, page: Slice) {
    let storage = page.storage;
    match storage.kind {
        Kind::Bool => pack(raw, page.values, 1, page.values.len().div_ceil(8)),
        Kind::Text => raw.extend_from_slice(page.values),
        _ if storage.width == storage.plain_width && !storage.big_endian => raw.extend_from_slice(page.values),
        _ => page.cells().for_each(|cell| storage.push_plain(storage.widen(cell), raw)),
    }
}

fn finished(raw: Vec<u8>, snappy: bool) -> Body {
    let raw_length = raw.len();
    let bytes = if snappy {
        snap::raw::Encoder::new().compress_vec(&raw).expect("a page is far below Snappy's 4 GiB")
    } else {
        raw
    };
    Body { bytes: bytes.into_boxed_slice().into(), raw_length }
}
