//! A block's Huffman codes: read from its header, and made into tables.

use super::bits::BitReader;
use std::sync::{Arc, LazyLock};

const MAX_LENGTH: usize = 15;
const END_OF_BLOCK: usize = 256;
const LITERAL_SYMBOLS: usize = 286;
const DISTANCE_SYMBOLS: usize = 30;
/// The order in which a header lists the lengths of the precode, which encodes the other code lengths.
const PRECODE_ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// What a code stands for. From the lowest byte: the bits of the code with its extra bits, those of the code alone with
/// the flags, and in the upper half a literal or the least length or distance.
#[derive(Clone, Copy)]
pub struct Entry(u32);

impl Entry {
    const LITERAL: u32 = 1 << 15;
    const MATCH: u32 = 1 << 14;
    const END: u32 = 1 << 13;
    /// A code that is too long for the table has no flag and no bits. One that means nothing has only bits.
    const LONG: Entry = Entry(0);
    const INVALID: Entry = Entry(0).of_length(1);

    const fn new(flag: u32, value: usize, extra_bits: usize) -> Entry {
        Entry((value as u32) << 16 | flag | extra_bits as u32)
    }

    const fn of_length(self, length: usize) -> Entry {
        Entry(self.0 + 0x101 * length as u32)
    }

    fn of_literal_symbol(symbol: usize) -> Entry {
        match symbol {
            0..END_OF_BLOCK => Entry::new(Entry::LITERAL, symbol, 0),
            END_OF_BLOCK => Entry::new(Entry::END, 0, 0),
            257..265 => Entry::new(Entry::MATCH, symbol - 254, 0),
            265..285 => {
                let extra = (symbol - 261) / 4;
                Entry::new(Entry::MATCH, ((4 + (symbol - 261) % 4) << extra) + 3, extra)
            }
            285 => Entry::new(Entry::MATCH, 258, 0),
            _ => Entry(0),
        }
    }

    fn of_distance_symbol(symbol: usize) -> Entry {
        match symbol {
            0..4 => Entry::new(Entry::MATCH, symbol + 1, 0),
            4..DISTANCE_SYMBOLS => {
                let extra = symbol / 2 - 1;
                Entry::new(Entry::MATCH, ((2 + symbol % 2) << extra) + 1, extra)
            }
            _ => Entry(0),
        }
    }

    pub fn is_literal(self) -> bool {
        self.0 & Entry::LITERAL != 0
    }

    pub fn is_match(self) -> bool {
        self.0 & Entry::MATCH != 0
    }

    pub fn is_end(self) -> bool {
        self.0 & Entry::END != 0
    }

    pub fn bits(self) -> u32 {
        self.0 & 63
    }

    pub fn literal(self) -> u16 {
        (self.0 >> 16) as u16
    }

    /// The length or the distance, if `word` starts with this code.
    pub fn value(self, word: u64) -> usize {
        let extra = (word & ((1 << self.bits()) - 1)) >> (self.0 >> 8 & 15);
        (self.0 >> 16) as usize + extra as usize
    }
}

/// One code, with a table of `SIZE` entries for its short words.
pub struct HuffmanTable<const SIZE: usize> {
    table: [Entry; SIZE],
    /// The number of code words of each length.
    counts: [u16; MAX_LENGTH + 1],
    /// In the order of their words.
    entries: Vec<Entry>,
}

impl<const SIZE: usize> HuffmanTable<SIZE> {
    /// `None` unless the lengths use up every word, or as zlib allows, are of one bit for one word, or of none.
    fn new(lengths: &[u8], entry_of: fn(usize) -> Entry) -> Option<Self> {
        let mut counts = [0; MAX_LENGTH + 1];
        for &length in lengths.iter().filter(|&&length| length > 0) {
            counts[usize::from(length)] += 1;
        }
        let used: usize = (1..=MAX_LENGTH).map(|length| usize::from(counts[length]) << (MAX_LENGTH - length)).sum();
        let is_sparse = used == 0 || (used == 1 << (MAX_LENGTH - 1) && counts[1] == 1);
        if used != 1 << MAX_LENGTH && !is_sparse {
            return None;
        }

        let mut places = [0; MAX_LENGTH + 2];
        for length in 1..=MAX_LENGTH {
            places[length + 1] = places[length] + usize::from(counts[length]);
        }
        let mut entries = vec![Entry::INVALID; places[MAX_LENGTH + 1]];
        for (symbol, &length) in lengths.iter().enumerate().filter(|&(_, &length)| length > 0) {
            let length = usize::from(length);
            entries[places[length]] = entry_of(symbol).of_length(length);
            places[length] += 1;
        }

        // The table for codes of up to n bits, repeated twice, is the starting point for n + 1 bits.
        let mut table = [Entry::LONG; SIZE];
        let mut word = 0u32;
        let mut in_order = entries.iter();
        for length in 1..=SIZE.ilog2() {
            table.copy_within(..1 << (length - 1), 1 << (length - 1));
            for &entry in in_order.by_ref().take(counts[length as usize].into()) {
                table[(word.reverse_bits() >> (32 - length)) as usize] = entry;
                word += 1;
            }
            word <<= 1;
        }
        Some(HuffmanTable { table, counts, entries })
    }

    /// The entry for the code that `word` starts with.
    #[inline(always)]
    pub fn look_up(&self, word: u64) -> Entry {
        let entry = self.table[word as usize % SIZE];
        if entry.0 == Entry::LONG.0 { self.search(word) } else { entry }
    }

    #[cold]
    fn search(&self, word: u64) -> Entry {
        // The rank of the bits so far among all those that no shorter word starts.
        let mut rank = 0;
        let mut shorter = 0;
        for length in 1..=MAX_LENGTH {
            rank = 2 * rank + (word >> (length - 1) & 1) as usize;
            let count = usize::from(self.counts[length]);
            if rank < count {
                return self.entries[shorter + rank];
            }
            rank -= count;
            shorter += count;
        }
        Entry::INVALID
    }
}

pub struct BlockCodes {
    pub literals: HuffmanTable<2048>,
    pub distances: HuffmanTable<512>,
}

impl BlockCodes {
    fn new(literals: &[u8], distances: &[u8]) -> Option<BlockCodes> {
        Some(BlockCodes {
            distances: HuffmanTable::new(distances, Entry::of_distance_symbol)?,
            literals: HuffmanTable::new(literals, Entry::of_literal_symbol)?,
        })
    }

    pub fn fixed() -> Arc<BlockCodes> {
        static FIXED: LazyLock<Arc<BlockCodes>> = LazyLock::new(|| {
            let literals = [[8; 144].as_slice(), &[9; 112], &[7; 24], &[8; 8]].concat();
            Arc::new(BlockCodes::new(&literals, &[5; 32]).expect("the fixed codes are complete"))
        });
        FIXED.clone()
    }

    /// Reads a dynamic block's header, after its first three bits.
    pub fn read(bits: &mut BitReader) -> Option<BlockCodes> {
        let literal_count = bits.take(5) + 257;
        let distance_count = bits.take(5) + 1;
        let precode_count = bits.take(4) + 4;
        if literal_count > LITERAL_SYMBOLS || distance_count > DISTANCE_SYMBOLS {
            return None;
        }
        let mut precode_lengths = [0; PRECODE_ORDER.len()];
        for &symbol in &PRECODE_ORDER[..precode_count] {
            precode_lengths[symbol] = bits.take(3) as u8;
        }
        let precode = HuffmanTable::<128>::new(&precode_lengths, |symbol| Entry::new(Entry::LITERAL, symbol, 0))?;
        if precode.entries.len() < 2 {
            return None;
        }

        let mut all = [0; LITERAL_SYMBOLS + DISTANCE_SYMBOLS];
        let lengths = &mut all[..literal_count + distance_count];
        let mut filled = 0;
        while filled < lengths.len() {
            bits.refill();
            let entry = precode.look_up(bits.peek());
            bits.skip(entry.bits());
            let (length, times) = match entry.literal() {
                16 => {
                    let times = 3 + bits.take(2);
                    (*lengths[..filled].last()?, times)
                }
                17 => (0, 3 + bits.take(3)),
                18 => (0, 11 + bits.take(7)),
                length => (length as u8, 1),
            };
            lengths.get_mut(filled..filled + times)?.fill(length);
            filled += times;
        }
        let (literals, distances) = lengths.split_at(literal_count);
        if literals[END_OF_BLOCK] == 0 { None } else { BlockCodes::new(literals, distances) }
    }
}
