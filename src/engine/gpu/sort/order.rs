//! Puts the rows of some tables in order, and gathers them.

use crate::abi::*;
use crate::engine::Target;
use crate::engine::gpu::args::*;
use crate::engine::gpu::memory::{Buffer, Ptr};
use crate::engine::gpu::queue::Queue;
use crate::engine::gpu::table::{Cells, ColumnStorage, KeptRows};
use anyhow::Result;
use std::ops::Range;

/// With several tables, the number of low bits in a row's number that are its index within its table.
const ROW_BITS: u32 = 20;

/// A physical plan's columns and sort keys.
pub struct DeviceKeys<'a> {
    pub columns: ColumnStorage<'a>,
    keys: Buffer<SortKey>,
    by_hash: bool,
}

impl<'a> DeviceKeys<'a> {
    pub fn upload(queue: &mut Queue, target: &Target<'a>) -> Result<Self> {
        let columns = ColumnStorage::upload(queue, &target.physical.columns)?;
        Ok(DeviceKeys { columns, keys: queue.upload(&target.physical.order)?, by_hash: target.wants_repeats() })
    }
}

struct EntryBuffers {
    firsts: Buffer<u64>,
    seconds: Buffer<u64>,
    rows: Buffer<u32>,
}

impl EntryBuffers {
    fn new(queue: &Queue, count: usize) -> Result<Self> {
        let pool = queue.pool;
        Ok(EntryBuffers { firsts: pool.buffer(count)?, seconds: pool.buffer(count)?, rows: pool.buffer(count)? })
    }

    fn entries(&self) -> Entries {
        Entries { firsts: self.firsts.ptr(), seconds: self.seconds.ptr(), rows: self.rows.ptr() }
    }
}

/// The tables and the keys must outlive it.
pub struct Permutation {
    sorting: SortInput,
    sorted: EntryBuffers,
    line_column: u32,
    _tables: Buffer<Table>,
}

impl Permutation {
    /// A sort needs two entries for each row.
    pub const BYTES_PER_ROW: usize = 2 * (2 * size_of::<u64>() + size_of::<u32>());
    /// The most rows in each of several tables, and the most tables. Together they keep row numbers within 31 bits.
    pub const MAX_ROWS: usize = 1 << ROW_BITS;
    pub const MAX_TABLES: usize = (1 << (31 - ROW_BITS)) - 1;

    /// The tables have the keys' columns.
    pub fn new(queue: &mut Queue, keys: &DeviceKeys, tables: &[Table]) -> Result<Self> {
        let mut rows = 0;
        let mut rows_before = Vec::new();
        for table in tables {
            rows_before.push(rows as u32);
            rows += table.rows as usize;
        }
        let rows_before = queue.upload(&rows_before)?;
        let on_device = queue.upload(tables)?;
        let sorting = SortInput {
            tables: on_device.ptr(),
            storages: keys.columns.storages.ptr(),
            keys: keys.keys.ptr(),
            key_count: keys.keys.len() as u32,
            rows: rows.try_into()?,
            row_bits: if tables.len() == 1 { 31 } else { ROW_BITS },
            by_hash: keys.by_hash,
        };
        let tiles = rows.div_ceil(TILE_ROWS);
        let splits = queue.pool.buffer(tiles)?;
        let mut sorted = EntryBuffers::new(queue, rows)?;
        let mut spare = EntryBuffers::new(queue, rows)?;
        let table_count = tables.len() as u32;
        let sort = SortTiles { sorting, rows_before: rows_before.ptr(), table_count, to: sorted.entries() };
        // SAFETY: there is an entry for each row.
        unsafe { queue.launch(tiles, sort) }?;
        for run in (0..).map(|pass| TILE_ROWS << pass).take_while(|&run| run < rows) {
            let merging = MergePass { sorting, from: sorted.entries(), run: run as u32, splits: splits.ptr() };
            // SAFETY: each tile has its split, and the pass before has sorted runs of this length.
            unsafe {
                queue.launch(tiles.div_ceil(BLOCK), SplitRuns { merging })?;
                queue.launch(tiles, MergeRuns { merging, to: spare.entries() })?;
            }
            std::mem::swap(&mut sorted, &mut spare);
        }
        Ok(Permutation { sorting, sorted, line_column: keys.columns.columns.len() as u32 - 1, _tables: on_device })
    }

    /// The sorted position of a table's first row.
    pub fn position(&self, queue: &mut Queue, table: usize) -> Result<usize> {
        let rows = &self.sorted.rows;
        let position = queue.pool.buffer(1)?;
        let row = (table as u32) << self.sorting.row_bits;
        let find = FindRow { rows: rows.ptr(), count: rows.len() as u32, row, position: position.ptr() };
        // SAFETY: the kernel reads the rows, and writes one word.
        unsafe { queue.launch(rows.len().div_ceil(BLOCK), find) }?;
        Ok(queue.read_one(&position, 0)? as usize)
    }

    /// The first place in a range, and those where a row differs from the one before in the first `keys` sort keys.
    pub fn changes(&self, queue: &mut Queue, keys: usize, range: Range<usize>) -> Result<Vec<usize>> {
        assert!(keys <= self.sorting.key_count as usize);
        let kept = KeptRows::new(queue, range.len())?;
        let mark = MarkChanges {
            sorting: SortInput { key_count: keys as u32, ..self.sorting },
            rows: self.sorted.rows.part(range.start, range.len()),
            marking: kept.marking(),
        };
        // SAFETY: `part` checks the range, and each of its rows has a rank.
        unsafe { queue.launch(range.len().div_ceil(BLOCK), mark) }?;
        let (positions, total) = kept.list(queue)?;
        let positions = queue.read(&positions, 0, total.of[COUNT_ROWS] as usize)?;
        Ok(positions.into_iter().map(|position| range.start + position as usize).collect())
    }

    /// All the rows, in order.
    pub fn rows(&self) -> RowList<'_> {
        RowList { sorting: self.sorting, numbers: &self.sorted.rows }
    }

    /// Lists the rows at some places, in `numbers`.
    pub fn pick<'p>(&'p self, queue: &mut Queue, places: &[usize], numbers: &'p Buffer<u32>) -> Result<RowList<'p>> {
        let rows = &self.sorted.rows;
        assert!(places.len() == numbers.len() && places.iter().all(|&place| place < rows.len()));
        let places = queue.upload(&places.iter().map(|&place| place as u32).collect::<Vec<_>>())?;
        let pick = PickRows { rows: rows.ptr(), places: places.ptr(), count: places.len() as u32, to: numbers.ptr() };
        // SAFETY: each place is a row's, as checked, and has a number.
        unsafe { queue.launch(places.len().div_ceil(BLOCK), pick) }?;
        Ok(RowList { numbers, ..self.rows() })
    }

    /// Pairs each row in a range with the next, where their keys are equal. The last column holds the line numbers.
    pub fn repeats(&self, queue: &mut Queue, range: Range<usize>) -> Result<Vec<Repeat>> {
        let sorting = self.sorting;
        let count = range.end.min(self.sorted.rows.len() - 1) - range.start;
        let rows = self.sorted.rows.part(range.start, count + 1);
        let kept = KeptRows::new(queue, count)?;
        let entries = self.sorted.entries();
        let mark = MarkRepeats { sorting, entries, first: range.start as u32, marking: kept.marking() };
        // SAFETY: `part` has checked that each of these rows has a next one.
        unsafe { queue.launch(count.div_ceil(BLOCK), mark) }?;
        let (positions, total) = kept.list(queue)?;
        let found = total.of[COUNT_ROWS];
        let repeats = queue.pool.buffer(count)?;
        let list = ListRepeats {
            sorting,
            line_column: self.line_column,
            rows,
            positions: positions.ptr(),
            count: found,
            repeats: repeats.ptr(),
        };
        // SAFETY: the list has room for every row.
        unsafe { queue.launch((found as usize).div_ceil(BLOCK), list) }?;
        queue.read(&repeats, 0, found as usize)
    }
}

/// Rows of the tables that were sorted.
#[derive(Clone, Copy)]
pub struct RowList<'p> {
    sorting: SortInput,
    numbers: &'p Buffer<u32>,
}

impl RowList<'_> {
    /// `columns` are the first of the tables'. The result has room for `capacity` rows. Strings stay in their own
    /// tables' text, so each row's is returned too.
    pub fn gather(
        self,
        queue: &Queue,
        columns: &ColumnStorage,
        range: Range<usize>,
        capacity: usize,
    ) -> Result<(Cells, Buffer<Ptr<u8>>)> {
        assert!(range.len() <= capacity);
        let mut cells = Cells::new(queue, &columns.widths, capacity, Ptr::NULL)?;
        cells.table.rows = range.len() as u32;
        let texts = queue.pool.buffer(capacity)?;
        let rows = self.numbers.part(range.start, range.len());
        let gather = GatherSorted { sorting: self.sorting, rows, texts: texts.ptr(), to: cells.table };
        // SAFETY: `part` checks the range, and each of its rows has its cells and its text.
        unsafe { queue.launch(cells.tiles(), gather) }?;
        Ok((cells, texts))
    }
}
