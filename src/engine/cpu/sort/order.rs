//! Puts the rows of some blocks in order, and gathers them.
//!
//! Rows are sorted by one word of their keys at a time, and only those that tie go on to the next word.

use super::{HostBlock, gather};
use crate::abi::*;
use crate::engine::cpu::column::Column;
use crate::engine::sorting::{Block, SortKeys};
use crate::expr::comparable;
use crate::values::Padded;
use rayon::prelude::*;
use std::ops::Range;

/// Ties of up to `FEW_ROWS` rows, or that last for `MAX_WORDS` words, are sorted by comparing whole keys.
const FEW_ROWS: usize = 6;
const MAX_WORDS: usize = 48;
/// The least number of rows that is sorted in parallel.
const PARALLEL_ROWS: usize = 1 << 14;
/// The number of string bytes in a key word. Its last byte is the remaining length, capped at one more than this.
const WORD_BYTES: usize = 7;
/// The least average run length at which rows are copied a run at a time.
const LONG_RUN_ROWS: usize = 8;
/// A flag in an entry's position: the word stands for a null.
const NULL: u64 = 1 << 63;

/// A key word in the high half. The low half is the row's position: its block index, then its row index.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct SortEntry(u128);

impl SortEntry {
    fn new(word: u64, place: u64) -> SortEntry {
        SortEntry(u128::from(word) << 64 | u128::from(place))
    }

    fn word(self) -> u64 {
        (self.0 >> 64) as u64
    }

    fn place(self) -> u64 {
        self.0 as u64 & !NULL
    }

    fn is_null(self) -> bool {
        self.0 as u64 & NULL != 0
    }

    fn ties(a: &SortEntry, b: &SortEntry) -> bool {
        a.0 >> 63 == b.0 >> 63
    }

    fn block(self) -> usize {
        (self.place() >> 32) as usize
    }

    #[inline(always)]
    fn row(self, blocks: &[HostBlock]) -> (&Block, usize) {
        (&blocks[self.block()].block, self.0 as u32 as usize)
    }
}

/// Names one word of one key. `words_before` counts the words of all keys that have been compared so far.
#[derive(Clone, Copy, Default)]
struct KeyLevel {
    key: usize,
    word: usize,
    words_before: usize,
}

pub struct Permutation {
    entries: Vec<SortEntry>,
    /// The average length of the runs of rows that are adjacent in their block, or 1 if that is unknown.
    run_rows: usize,
    /// Whether each column has a null.
    has_nulls: Vec<bool>,
}

impl Permutation {
    pub const BYTES_PER_ROW: usize = size_of::<SortEntry>();

    pub fn new(keys: &SortKeys, blocks: &[HostBlock]) -> Permutation {
        let sorting = RowSorter { keys, blocks };
        let (entries, run_rows) = if keys.columns.len() == keys.partition_keys {
            let runs = sorting.by_runs();
            let entries = entries_of(&runs, |place| SortEntry::new(0, place));
            let run_rows = entries.len() / runs.len().max(1);
            (entries, run_rows)
        } else {
            (sorting.by_rows(), 1)
        };
        let has_nulls = |column: usize| blocks.iter().any(|block| block.has_nulls[column]);
        Permutation { entries, run_rows, has_nulls: (0..keys.layout.columns.len()).map(has_nulls).collect() }
    }

    /// The sorted position of a block's first row.
    pub fn position(&self, block: usize) -> Option<usize> {
        self.entries.par_iter().position_any(|entry| entry.place() == (block as u64) << 32)
    }

    /// The row at a place in the order.
    pub fn row<'b>(&self, blocks: &'b [HostBlock], place: usize) -> (&'b Block, usize) {
        self.entries[place].row(blocks)
    }

    /// The first place of each partition in a range.
    pub fn partition_starts(&self, keys: &SortKeys, blocks: &[HostBlock], mut range: Range<usize>) -> Vec<usize> {
        let mut starts = Vec::new();
        while !range.is_empty() {
            starts.push(range.start);
            let first = self.row(blocks, range.start);
            let is_alike = |entry: &SortEntry| keys.share_partition(first, entry.row(blocks));
            range.start += self.entries[range.clone()].partition_point(is_alike);
        }
        starts
    }

    /// Splits a range into parts of at most `most` bytes, or of one row. Each row costs `fixed_bytes` plus its text.
    pub fn cut(&self, blocks: &[HostBlock], range: Range<usize>, fixed_bytes: usize, most: usize) -> Vec<Range<usize>> {
        let mut cuts: Vec<Range<usize>> = Vec::new();
        let mut room = 0;
        for at in range {
            let bytes = fixed_bytes + blocks[self.entries[at].block()].most_text;
            match cuts.last_mut() {
                Some(last) if bytes <= room => last.end += 1,
                _ => {
                    cuts.push(at..at + 1);
                    room = most;
                }
            }
            room = room.saturating_sub(bytes);
        }
        cuts
    }

    /// Gathers a range of sorted rows from the column at `index`.
    pub fn gather(&self, keys: &SortKeys, blocks: &[HostBlock], index: usize, range: Range<usize>) -> Column {
        let column = keys.layout.columns[index];
        let entries = &self.entries[range];
        if self.run_rows < LONG_RUN_ROWS {
            return gather::rows(column, entries.iter().map(|entry| entry.row(blocks)), self.has_nulls[index]);
        }
        let runs = entries.chunk_by(|a, b| a.place() + 1 == b.place()).map(|run| {
            let (block, row) = run[0].row(blocks);
            (block, row..row + run.len())
        });
        gather::runs(column, &runs.collect::<Vec<_>>(), self.has_nulls[index])
    }

    /// Pairs each row in a range with the next, where their keys are equal. The last column holds the line numbers.
    pub fn repeats(&self, keys: &SortKeys, blocks: &[HostBlock], range: Range<usize>) -> Vec<Repeat> {
        let lines = keys.layout.columns[keys.layout.columns.len() - 1];
        let line =
            |(block, row): (&Block, usize)| bytemuck::pod_read_unaligned(&block.cell(lines, row)[..size_of::<u64>()]);
        let neighbours = self.entries[range.start..self.entries.len().min(range.end + 1)].par_windows(2);
        let candidates = neighbours.filter(|pair| pair[0].word() == pair[1].word());
        let rows = candidates.map(|pair| (pair[0].row(blocks), pair[1].row(blocks)));
        rows.filter(|&(a, b)| keys.compare(0, a, b).is_eq())
            .map(|(a, b)| Repeat { earlier: line(a), later: line(b) })
            .collect()
    }
}

#[derive(Clone, Copy)]
struct RowSorter<'a> {
    keys: &'a SortKeys,
    blocks: &'a [HostBlock],
}

/// Entries for stretches of rows, each given as its first row's position and its length.
fn entries_of(stretches: &[(u64, usize)], entry: impl Fn(u64) -> SortEntry + Sync) -> Vec<SortEntry> {
    let mut entries = Vec::new();
    entries.par_extend(rayon::iter::repeat_n(SortEntry::default(), stretches.iter().map(|&(_, rows)| rows).sum()));
    let mut rest = &mut entries[..];
    let shares: Vec<_> = stretches.iter().filter_map(|&(_, rows)| rest.split_off_mut(..rows)).collect();
    shares.into_par_iter().zip(stretches).for_each(|(share, &(first, _))| {
        for (slot, place) in share.iter_mut().zip(first..) {
            *slot = entry(place);
        }
    });
    entries
}

impl RowSorter<'_> {
    fn first_entry(self, place: u64) -> SortEntry {
        self.entry(SortEntry::new(0, place), KeyLevel::default())
    }

    fn by_rows(self) -> Vec<SortEntry> {
        let blocks: Vec<_> = (0..).zip(self.blocks).map(|(number, held)| (number << 32, held.block.rows)).collect();
        if !self.keys.by_hash {
            let mut entries = entries_of(&blocks, |place| self.first_entry(place));
            self.sort(&mut entries, KeyLevel::default());
            return entries;
        }
        let mut entries = entries_of(&blocks, |place| {
            let (block, row) = SortEntry::new(0, place).row(self.blocks);
            SortEntry::new(self.keys.hash(block, row), place)
        });
        entries.par_sort_unstable();
        entries.par_chunk_by_mut(SortEntry::ties).for_each(|ties| self.sort_in_full(ties, 0));
        entries
    }

    /// Sorts by partition keys alone, for which only the first row of each run of equal keys needs sorting.
    fn by_runs(self) -> Vec<(u64, usize)> {
        let starts_in = |HostBlock { block, .. }: &HostBlock| -> Vec<u32> {
            let is_start = |&row: &usize| row == 0 || !self.keys.share_partition((block, row - 1), (block, row));
            (0..block.rows).filter(is_start).map(|row| row as u32).collect()
        };
        let starts: Vec<Vec<u32>> = self.blocks.par_iter().map(starts_in).collect();
        let places = starts.par_iter().enumerate();
        let places =
            places.flat_map_iter(|(number, rows)| rows.iter().map(move |&row| (number as u64) << 32 | u64::from(row)));
        let mut leaders: Vec<SortEntry> = places.map(|place| self.first_entry(place)).collect();
        self.sort(&mut leaders, KeyLevel::default());

        let run = |leader: SortEntry| {
            let (block, row) = leader.row(self.blocks);
            let starts = &starts[leader.block()];
            let next = starts.get(starts.partition_point(|&start| start as usize <= row));
            (leader.place(), next.map_or(block.rows, |&next| next as usize) - row)
        };
        leaders.into_par_iter().map(run).collect()
    }

    /// The same row, with its word at a level.
    #[inline(always)]
    fn entry(self, entry: SortEntry, level: KeyLevel) -> SortEntry {
        let (column, is_descending) = self.keys.columns[level.key];
        let (block, row) = entry.row(self.blocks);
        let Some(value) = block.value(column, row) else { return SortEntry::new(u64::MAX, entry.place() | NULL) };
        let number = || comparable(column.storage, value);
        let word = match (column.storage.kind, level.word) {
            (Kind::Text, word) => {
                let rest = &value[word * WORD_BYTES..];
                let bytes =
                    rest.first_chunk().map_or_else(|| Padded::from(rest).word(0), |&bytes| u64::from_le_bytes(bytes));
                bytes.swap_bytes() & !0xff | rest.len().min(WORD_BYTES + 1) as u64
            }
            (Kind::Decimal, 0) => (number() >> 64) as u64 ^ 1 << 63,
            (Kind::Decimal | Kind::Unsigned, _) => number() as u64,
            _ => number() as u64 ^ 1 << 63,
        };
        SortEntry::new(if is_descending { !word } else { word }, entry.place())
    }

    /// The level that follows for rows that tie at one, with that entry's word.
    fn after(self, level: KeyLevel, entry: SortEntry) -> KeyLevel {
        let (column, is_descending) = self.keys.columns[level.key];
        let has_more = match column.storage.kind {
            _ if entry.is_null() => false,
            Kind::Text => usize::from(if is_descending { !entry.word() } else { entry.word() } as u8) > WORD_BYTES,
            kind => kind == Kind::Decimal && level.word == 0,
        };
        let (key, word) = if has_more { (level.key, level.word + 1) } else { (level.key + 1, 0) };
        KeyLevel { key, word, words_before: level.words_before + 1 }
    }

    /// The entries have their words at this level.
    fn sort(self, entries: &mut [SortEntry], level: KeyLevel) {
        let break_ties = |ties: &mut [SortEntry]| self.break_ties(ties, self.after(level, ties[0]));
        if entries.len() < PARALLEL_ROWS {
            entries.sort_unstable();
            entries.chunk_by_mut(SortEntry::ties).filter(|ties| ties.len() > 1).for_each(break_ties);
        } else {
            entries.par_sort_unstable();
            entries.par_chunk_by_mut(SortEntry::ties).filter(|ties| ties.len() > 1).for_each(break_ties);
        }
    }

    /// Sorts rows that tie in all that comes before a level, and are in the order of their positions.
    fn break_ties(self, ties: &mut [SortEntry], level: KeyLevel) {
        if level.key == self.keys.columns.len() {
            return;
        }
        if ties.len() <= FEW_ROWS || level.words_before == MAX_WORDS {
            return self.sort_in_full(ties, level.key);
        }
        ties.par_iter_mut().with_min_len(PARALLEL_ROWS).for_each(|entry| *entry = self.entry(*entry, level));
        self.sort(ties, level);
    }

    fn sort_in_full(self, ties: &mut [SortEntry], first_key: usize) {
        let order = |a: &SortEntry, b: &SortEntry| {
            self.keys.compare(first_key, a.row(self.blocks), b.row(self.blocks)).then(a.place().cmp(&b.place()))
        };
        if ties.len() < PARALLEL_ROWS {
            ties.sort_unstable_by(order);
        } else if ties.par_windows(2).any(|pair| order(&pair[0], &pair[1]).is_gt()) {
            ties.par_sort_unstable_by(order);
        }
    }
}
