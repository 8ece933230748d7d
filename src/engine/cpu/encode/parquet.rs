//! A column as Parquet pages.

use super::dictionary::{self, DictionaryEncoded};
use super::runs::{pack, write_hybrid};
use crate::abi::*;
use crate::engine::cpu::column::ColumnSlice;
use crate::engine::cpu::group::{ChunkedColumn, PageBoundary};
use crate::engine::cpu::summary::{bound_cells, bound_strings, count};
use crate::engine::cpu::tasks::{Continuation, fan_out};
use crate::pages::{self, Body, Codec, ColumnPages, Dictionary, KEPT_BYTES};
use crate::runtime::Trace;
use rayon::ScopeFifo;
use std::cell::RefCell;

/// The approximate size of the values that one task writes as pages.
const TASK_BYTES: usize = 2 << 20;

thread_local! {
    /// A page before it is compressed.
    static RAW: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// A column whose pages can be written in any order.
struct ColumnPlan {
    column: ChunkedColumn,
    cuts: Vec<PageBoundary>,
    /// The summaries of strings lack their bounds, unless there is a dictionary.
    summaries: Vec<PageSummary>,
    dictionary: Option<(Dictionary, DictionaryEncoded)>,
    codec: Codec,
}

pub fn encode<'s>(
    scope: &ScopeFifo<'s>,
    column: ChunkedColumn,
    codec: Codec,
    trace: &'s Trace,
    then: Continuation<'s, ColumnPages>,
) {
    let planned = trace.time("dictionary", || ColumnPlan::new(column, codec));
    let dictionary = planned.dictionary.as_ref().map(|(dictionary, encoded)| {
        let entries = ColumnSlice { storage: planned.column.storage, valid: &[], values: &encoded.entries.values };
        (*dictionary, body(codec, |raw| write_plain(raw, &[entries])))
    });
    let count = planned.summaries.len();
    let bytes = planned.column.slices().map(|slice| slice.values.len()).sum::<usize>();
    let each = count.div_ceil(1 + bytes / TASK_BYTES);
    let write = move |first: usize| (first..count.min(first + each)).map(|page| planned.page(page)).collect::<Vec<_>>();
    fan_out(
        scope,
        (0..count).step_by(each).collect(),
        move |scope, first, then| then(scope, trace.time("pages", || write(first))),
        |scope, pages| then(scope, ColumnPages { dictionary, pages: pages.into_iter().flatten().collect() }),
    );
}

impl ColumnPlan {
    fn new(column: ChunkedColumn, codec: Codec) -> ColumnPlan {
        let cuts = column.cuts();
        let storage = column.storage;
        let pages = column.pages(&cuts);
        let mut summaries: Vec<_> = pages.iter().map(|parts| count(parts)).collect();
        if storage.kind != Kind::Text {
            for (parts, summary) in pages.iter().zip(&mut summaries) {
                bound_cells(parts, summary);
            }
        }
        let limit = pages::dictionary_limit(column.slices().map(|slice| slice.valid.len()).sum());
        let encoded = dictionary::encode(storage, &pages, &mut summaries, limit);
        let dictionary = encoded.and_then(|encoded| Some((Dictionary::choose(storage, &summaries)?, encoded)));
        if let Some((_, encoded)) = &dictionary
            && storage.kind == Kind::Text
        {
            encoded.bound_strings(storage, &mut summaries);
        }
        ColumnPlan { column, cuts, summaries, dictionary, codec }
    }

    fn page(&self, page: usize) -> (PageSummary, Body) {
        let parts = self.column.between(self.cuts[page], self.cuts[page + 1]);
        let mut summary = self.summaries[page];
        let body = body(self.codec, |raw| {
            write_levels(raw, &parts);
            if let Some((dictionary, encoded)) = &self.dictionary {
                raw.push(dictionary.bits as u8);
                return write_hybrid(raw, &encoded.indices[page], dictionary.bits);
            }
            let start = raw.len();
            raw.reserve(self.column.storage.plain_bytes(summary.values, summary.text_bytes));
            write_plain(raw, &parts);
            if self.column.storage.kind == Kind::Text {
                bound_strings(ColumnSlice { values: &raw[start..], ..parts[0] }.strings(), &mut summary);
            }
        });
        (summary, body)
    }
}

/// `raw` is empty.
fn write_levels(raw: &mut Vec<u8>, parts: &[ColumnSlice]) {
    raw.extend([0; 4]);
    write_hybrid(raw, &parts.iter().map(|part| part.valid).collect::<Vec<_>>().concat(), 1);
    let length = raw.len() as u32 - 4;
    raw[..4].copy_from_slice(&length.to_le_bytes());
}

fn write_plain(raw: &mut Vec<u8>, parts: &[ColumnSlice]) {
    let storage = parts[0].storage;
    let values = parts.iter().map(|part| part.values);
    if storage.kind == Kind::Bool {
        let values = values.collect::<Vec<_>>().concat();
        pack(raw, &values, 1, values.len().div_ceil(8));
    } else if storage.kind == Kind::Text || (storage.width == storage.plain_width && !storage.big_endian) {
        for values in values {
            raw.extend_from_slice(values);
        }
    } else {
        for part in parts {
            for cell in part.cells() {
                storage.push_plain(storage.widen(cell), raw);
            }
        }
    }
}

fn body(codec: Codec, write: impl FnOnce(&mut Vec<u8>)) -> Body {
    RAW.with_borrow_mut(|raw| {
        raw.clear();
        write(raw);
        if codec == Codec::None || raw.len() > KEPT_BYTES {
            return Body::new(std::mem::take(raw).into(), codec);
        }
        Body { bytes: codec.compress(raw).into(), raw_length: raw.len() }
    })
}
