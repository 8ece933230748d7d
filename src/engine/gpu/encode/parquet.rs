//! A row group as Parquet pages.

use super::compress::{Sections, compress};
use super::{Encoder, OffsetAllocator};
use crate::abi::*;
use crate::engine::gpu::args::*;
use crate::engine::gpu::memory::Buffer;
use crate::engine::gpu::queue::Queue;
use crate::pages::{self, Codec, ColumnPages, Dictionary};
use anyhow::Result;

/// Rows that go into the hash tables first, so that the rest find common values there and do not
/// all fight for the same slots.
const SEED_ROWS: usize = TILE_ROWS;

/// Pages that are not yet compressed. A data page is two sections, its levels and its values; a dictionary page is one. The data pages'
/// come first, column by column, then one for each column's dictionary, which may be empty.
pub struct RawPages {
    sections: Sections,
    summaries: Vec<PageSummary>,
    dictionaries: Vec<Option<Dictionary>>,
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
    fn add_column(&mut self, storage: Storage, rows: usize, pages: &[PageSummary]) -> Option<Dictionary> {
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
    pub(super) fn raw_pages(&self, queue: &mut Queue, group: PagedGroup) -> Result<RawPages> {
        let leaders = queue.pool.buffer(group.cell_count())?;
        let summaries = self.find_leaders(queue, group, &leaders)?;
        let mut planner = Planner::default();
        let columns = self.layout.columns.iter().zip(summaries.chunks(group.pages as usize));
        let dictionaries =
            columns.map(|(&storage, pages)| planner.add_column(storage, group.table.rows as usize, pages)).collect();
        let sections = [planner.page_sections, planner.dictionary_sections].concat();

        let lengths = queue.upload(&sections.iter().map(|section| section.length).collect::<Vec<_>>())?;
        let plans = queue.upload(&planner.plans)?;
        let places = queue.pool.buffer(group.cell_count())?;
        let bytes = queue.pool.buffer(planner.offsets.used)?;
        let planned = GroupPlan { group, plans: plans.ptr(), places: places.ptr(), out: bytes.ptr() };
        // SAFETY: the plans come from this group's summaries, and WritePlain sets the positions that the others read.
        unsafe {
            queue.launch(plans.len(), WritePlain { planned, leaders: leaders.ptr() })?;
            queue.launch(2 * plans.len(), WriteRuns { planned, leaders: leaders.ptr(), lengths: lengths.ptr() })?;
            self.copy_text(queue, planned)?;
        }
        Ok(RawPages { sections: Sections { bytes, spans: sections, lengths }, summaries, dictionaries })
    }

    /// Gives each cell the first row with its value, and summarises the pages.
    fn find_leaders(&self, queue: &mut Queue, group: PagedGroup, leaders: &Buffer<u32>) -> Result<Vec<PageSummary>> {
        let rows = group.table.rows as usize;
        let columns = self.layout.columns.len();
        // Threads that are under way when a column passes its limit still insert, and must find room.
        let limit = pages::dictionary_limit(rows);
        let slot_count = (rows + rows / 8).min(8 * limit).next_power_of_two();
        let slots = queue.filled(columns * slot_count, NONE)?;
        let sizes = queue.filled(columns, 0)?;
        let dictionaries = Dictionaries {
            slots: slots.ptr(),
            slot_count: slot_count as u32,
            limit: limit as u32,
            sizes: sizes.ptr(),
            leaders: leaders.ptr(),
        };
        for (first_row, count) in [(0, SEED_ROWS), (SEED_ROWS, rows.saturating_sub(SEED_ROWS))] {
            let insert = InsertValues { group, dictionaries, first_row: first_row as u32 };
            // SAFETY: each column has its slots and size, and each cell its leader.
            unsafe { queue.launch(count.div_ceil(TILE_ROWS) * columns, insert) }?;
        }
        self.summarize(queue, group, dictionaries)
    }
}

impl RawPages {
    pub fn finish(self, queue: &mut Queue, codec: Codec) -> Result<Vec<ColumnPages>> {
        let RawPages { sections, summaries, dictionaries } = self;
        let pages = summaries.len() / dictionaries.len();
        let mut bodies = Vec::new();
        for (column, dictionary) in dictionaries.iter().enumerate() {
            let section = 2 * summaries.len() + column;
            bodies.extend(dictionary.map(|_| section..section + 1));
            bodies.extend((column * pages..(column + 1) * pages).map(|page| 2 * page..2 * page + 2));
        }
        let mut bodies = compress(queue, &sections, &bodies, codec)?.into_iter();
        let columns =
            dictionaries.into_iter().zip(summaries.chunks(pages)).map(|(dictionary, summaries)| ColumnPages {
                dictionary: dictionary.and_then(|dictionary| Some((dictionary, bodies.next()?))),
                pages: summaries.iter().copied().zip(&mut bodies).collect(),
            });
        Ok(columns.collect())
    }
}
