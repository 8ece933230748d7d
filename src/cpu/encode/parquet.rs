//! A column as Parquet pages.

use super::runs::{pack, write_hybrid};
use super::summary::summarize;
use crate::abi::*;
use crate::cpu::column::Slice;
use crate::pages::{self, Body, ColumnPages, Dictionary};
use foldhash::HashMap;
use rayon::prelude::*;
use std::hash::Hash;

pub fn encode(mut column: Slice, snappy: bool) -> ColumnPages {
    let storage = column.storage;
    let limit = pages::dictionary_limit(column.valid.len());
    let slices: Vec<Slice> = (0..column.valid.len().div_ceil(PAGE_ROWS)).map(|_| column.take(PAGE_ROWS)).collect();
    let mut summaries: Vec<PageSummary> = slices.par_iter().map(|&page| summarize(page)).collect();
    let numbered = match (storage.kind, storage.width) {
        (Kind::Bool, _) => None,
        (Kind::Text, _) => number(&slices, &mut summaries, limit, Slice::strings, |string| string),
        (_, 8) => number(&slices, &mut summaries, limit, Slice::cells, bytemuck::pod_read_unaligned::<u64>),
        (_, 4) => number(&slices, &mut summaries, limit, Slice::cells, bytemuck::pod_read_unaligned::<u32>),
        _ => number(&slices, &mut summaries, limit, Slice::cells, |cell| cell),
    };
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

/// A column's distinct values, in the order of their first rows, and each page's indices.
struct Numbered {
    entries: Vec<u8>,
    indices: Vec<Vec<u32>>,
}

/// Fills in the summaries' part about dictionaries, unless the column can have none.
fn number<'a, K: Hash + Eq, I: Iterator<Item = &'a [u8]>>(
    pages: &[Slice<'a>],
    summaries: &mut [PageSummary],
    limit: usize,
    values_of: impl Fn(Slice<'a>) -> I,
    key_of: impl Fn(&'a [u8]) -> K,
) -> Option<Numbered> {
    let mut numbers = HashMap::default();
    let mut numbered = Numbered { entries: Vec::new(), indices: Vec::new() };
    for (&page, summary) in pages.iter().zip(summaries) {
        let mut indices = Vec::with_capacity(summary.values as usize);
        for value in values_of(page) {
            let next = numbers.len() as u32;
            let index = *numbers.entry(key_of(value)).or_insert(next);
            indices.push(index);
            if index < next {
                continue;
            }
            if numbers.len() > limit || value.len() > MAX_DICTIONARY_STRING {
                return None;
            }
            if page.storage.kind == Kind::Text {
                numbered.entries.extend_from_slice(&(value.len() as u32).to_le_bytes());
                summary.new_text_bytes += value.len() as u32;
            }
            numbered.entries.extend_from_slice(value);
            summary.new_values += 1;
        }
        summary.has_dictionary = 1;
        numbered.indices.push(indices);
    }
    Some(numbered)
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
