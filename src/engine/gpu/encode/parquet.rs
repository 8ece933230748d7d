//! Row groups as Parquet pages.

use super::compress::{Sections, compress};
use super::paging::Paging;
use super::{Encoder, OffsetAllocator};
use crate::abi::*;
use crate::engine::gpu::args::*;
use crate::engine::gpu::memory::Buffer;
use crate::engine::gpu::queue::Queue;
use crate::pages::{self, Codec, ColumnPages, Dictionary};
use anyhow::Result;
use std::ops::Range;

/// Pages that are not yet compressed. A data page is two sections, its levels and its values; a dictionary page is one. The data pages'
/// come first, column by column, then one for each column chunk's dictionary, which may be empty.
pub struct RawPages {
    sections: Sections,
    summaries: Vec<PageSummary>,
    /// Each column chunk's dictionary, and the numbers of its pages.
    chunks: Vec<(Option<Dictionary>, Range<usize>)>,
}

/// The most bytes that runs can take: every stretch packed, under a header of its own.
fn most_run_bytes(values: usize, bits: u32) -> usize {
    values.div_ceil(RUN_STRETCH) * (3 + RUN_STRETCH / 8 * bits as usize)
}

#[derive(Default)]
struct Planner {
    offsets: OffsetAllocator,
    plans: Vec<PagePlan>,
    page_sections: Vec<Span>,
    dictionary_sections: Vec<Span>,
}

impl Planner {
    fn add_chunk(&mut self, storage: Storage, rows: usize, pages: &[PageSummary]) -> Option<Dictionary> {
        let dictionary = Dictionary::choose(storage, pages);
        let entries = self.offsets.place(dictionary.map_or(0, |dictionary| dictionary.bytes));
        self.dictionary_sections.push(entries);
        let mut entries_at = entries.start;
        let mut first_entry = 0;
        for (index, page) in pages.iter().enumerate() {
            let levels = self.offsets.place(4 + most_run_bytes(pages::page_rows(rows, index), 1));
            let values = self.offsets.place(match dictionary {
                Some(dictionary) => 1 + most_run_bytes(page.values as usize, dictionary.bits),
                None => storage.plain_bytes(page.values, page.text_bytes),
            });
            let index_bits = dictionary.map_or(0, |dictionary| dictionary.bits);
            self.plans.push(PagePlan {
                levels_at: levels.start,
                values_at: values.start,
                entries_at,
                first_entry,
                index_bits,
                values: page.values,
                new_values: page.new_values,
            });
            self.page_sections.extend([levels, values]);
            entries_at += storage.plain_bytes(page.new_values, page.new_text_bytes) as u32;
            first_entry += page.new_values;
        }
        dictionary
    }
}

impl<'a> Encoder<'a> {
    pub(super) fn raw_pages(&self, queue: &mut Queue, paging: &Paging) -> Result<RawPages> {
        let leaders = queue.pool.buffer(paging.groups.cell_count())?;
        let summaries = self.find_leaders(queue, paging, &leaders)?;
        let mut planner = Planner::default();
        let mut chunks = Vec::new();
        for chunk in &paging.chunks {
            let dictionary = planner.add_chunk(chunk.storage, chunk.rows, &summaries[chunk.pages.clone()]);
            chunks.push((dictionary, chunk.pages.clone()));
        }
        let sections = [planner.page_sections, planner.dictionary_sections].concat();

        let lengths = queue.upload(&sections.iter().map(|section| section.length).collect::<Vec<_>>())?;
        let plans = queue.upload(&planner.plans)?;
        let places = queue.pool.buffer(leaders.len())?;
        let bytes = queue.pool.buffer(planner.offsets.used)?;
        let planned = GroupPlan { groups: paging.groups, plans: plans.ptr(), places: places.ptr(), out: bytes.ptr() };
        // SAFETY: the plans come from these groups' summaries, and WritePlain sets the positions that the others read.
        unsafe {
            queue.launch(plans.len(), WritePlain { planned, leaders: leaders.ptr() })?;
            queue.launch(2 * plans.len(), WriteRuns { planned, leaders: leaders.ptr(), lengths: lengths.ptr() })?;
            self.copy_text(queue, paging, planned)?;
        }
        Ok(RawPages { sections: Sections { bytes, spans: sections, lengths }, summaries, chunks })
    }

    /// Gives each cell the first row with its value, and summarises the pages.
    fn find_leaders(&self, queue: &mut Queue, paging: &Paging, leaders: &Buffer<u32>) -> Result<Vec<PageSummary>> {
        let slots = queue.filled(self.layout.columns.len() * paging.column_slots, NONE)?;
        let sizes = queue.filled(paging.page_count(), 0)?;
        let column_slots = paging.column_slots as u32;
        let dictionaries =
            Dictionaries { slots: slots.ptr(), column_slots, sizes: sizes.ptr(), leaders: leaders.ptr() };
        // One tile goes in first, so that the rest find common values there and do not all fight for the same slots.
        let later_tiles = if paging.longest_group > TILE_ROWS { paging.page_blocks(TILE_ROWS) } else { 0 };
        for (is_seeding, page_tiles) in [(true, 1), (false, later_tiles)] {
            let insert =
                InsertValues { groups: paging.groups, dictionaries, page_tiles: page_tiles as u32, is_seeding };
            // SAFETY: each column has its slots, each page a size, and each cell its leader.
            unsafe { queue.launch(paging.page_count() * page_tiles, insert) }?;
        }
        self.summarize(queue, paging, dictionaries)
    }
}

impl RawPages {
    pub fn finish(self, queue: &mut Queue, codec: Codec) -> Result<Vec<ColumnPages>> {
        let RawPages { sections, summaries, chunks } = self;
        let mut bodies = Vec::new();
        for (section, (dictionary, pages)) in (2 * summaries.len()..).zip(&chunks) {
            bodies.extend(dictionary.map(|_| section..section + 1));
            bodies.extend(pages.clone().map(|page| 2 * page..2 * page + 2));
        }
        let mut bodies = compress(queue, &sections, &bodies, codec)?.into_iter();
        let columns = chunks.into_iter().map(|(dictionary, pages)| ColumnPages {
            dictionary: dictionary.and_then(|dictionary| Some((dictionary, bodies.next()?))),
            pages: summaries[pages].iter().copied().zip(&mut bodies).collect(),
        });
        Ok(columns.collect())
    }
}
