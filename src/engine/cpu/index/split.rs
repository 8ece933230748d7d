//! Splits a run of ordinary records by bit masks, and stops before the first that needs the grammar.

use super::Index;
use super::masks::{BLOCK, Block, Matcher, SimdOperation};
use crate::dialect::{Dialect, LineEnd};
use crate::sys::prefetch;

/// Appends records to an index, from the end of its extent. Returns whether another run may follow at once.
pub struct Split<'i, 'a>(pub &'i mut Index<'a>);

/// A record as the masks find it.
pub struct RecordBounds {
    /// Its line end, and that line end's position among the separators.
    pub end: usize,
    pub last: usize,
    pub quoted_lines: u32,
    /// Some field has a doubled quote.
    pub has_pairs: bool,
}

/// The classes of one block's bytes, as bit masks.
#[derive(Clone, Copy, Default)]
struct BlockMasks {
    /// From an opening quote up to, but not including, its closing one.
    quoted: u64,
    closes: u64,
    /// Delimiters and line ends outside quotes.
    separators: u64,
    returns: u64,
    /// The first byte of each line end.
    line_ends: u64,
    /// The second quote of each pair.
    pairs: u64,
    /// Quotes inside an unquoted field.
    strays: u64,
    /// Whatever follows a closing quote and should not.
    irregular: u64,
}

/// For each bit, the parity of it and those below.
#[inline(always)]
fn running_parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |bits, shift| bits ^ bits << shift)
}

impl BlockMasks {
    /// Computes the masks of the block that follows this one.
    #[inline(always)]
    fn next(self, mut quotes: u64, delimiters: u64, returns: u64, feeds: u64) -> BlockMasks {
        let after = |now: u64, before: u64| now << 1 | before >> 63;
        let all_quotes = quotes;
        loop {
            let quoted = running_parity(quotes) ^ (self.quoted as i64 >> 63) as u64;
            let opens = quotes & quoted;
            let closes = quotes & !quoted;
            let separators = (delimiters | returns | feeds) & !quoted;
            let after_close = after(closes, self.closes);
            // A quote inside a field is a character, as in: 3" nail. Parity is right only up to the first.
            let strays = opens & !(after(separators, self.separators) | after_close);
            if strays == 0 {
                return BlockMasks {
                    quoted,
                    closes,
                    separators,
                    returns,
                    line_ends: returns | feeds & !after(returns, self.returns),
                    pairs: opens & after_close,
                    strays: all_quotes ^ quotes,
                    irregular: after_close & !(separators | quotes),
                };
            }
            quotes ^= strays & strays.wrapping_neg();
        }
    }
}

/// The first of a block's stray quotes that may open a formula with the delimiter in its text, as a bit.
#[inline(never)]
fn split_formula(text: &[u8], base: usize, mut strays: u64, delimiter: u8) -> u64 {
    const SEARCHED_BYTES: usize = 256;
    while strays != 0 {
        let at = base + strays.trailing_zeros() as usize;
        let rest = &text[at..text.len().min(at + SEARCHED_BYTES)];
        let is_closed_by = |end: usize| rest[..end].iter().filter(|&&byte| byte == b'"').count() % 2 == 0;
        if text[at - 1] == b'=' && !memchr::memchr(delimiter, rest).is_some_and(is_closed_by) {
            return strays & strays.wrapping_neg();
        }
        strays &= strays - 1;
    }
    0
}

impl SimdOperation for Split<'_, '_> {
    type Output = bool;

    #[inline(always)]
    fn run(self, matcher: impl Matcher) -> bool {
        let index = self.0;
        let text = index.text;
        let shape = index.scan.shape;
        let Dialect { quote, line_end, .. } = index.scan.grammar.dialect;
        let delimiter = index.scan.grammar.dialect.delimiter[0];
        let mut masks = BlockMasks { separators: u64::MAX, ..BlockMasks::default() };
        let mut count = index.open_run();
        let mut quoted_lines = 0;
        let mut has_pairs = false;
        // No dialect gives this byte a meaning.
        let mut padded: Block = [0xff; BLOCK];
        for base in (index.extent.bytes..text.len()).step_by(BLOCK) {
            let block = text[base..].first_chunk().unwrap_or_else(|| {
                padded[..text.len() - base].copy_from_slice(&text[base..]);
                &padded
            });
            prefetch::page_after(block);
            let quotes = if let Some(quote) = quote { matcher.equal_mask(block, quote) } else { 0 };
            let (returns, feeds) = match line_end {
                LineEnd::Any => (matcher.equal_mask(block, b'\r'), matcher.equal_mask(block, b'\n')),
                LineEnd::Byte(byte) => (0, matcher.equal_mask(block, byte)),
                LineEnd::LfOrCrLf | LineEnd::CrLf => {
                    let feeds = matcher.equal_mask(block, b'\n');
                    let next_is_feed = u64::from(text.get(base + BLOCK) == Some(&b'\n'));
                    let returns = matcher.equal_mask(block, b'\r') & (feeds >> 1 | next_is_feed << 63);
                    (returns, if line_end == LineEnd::CrLf { returns << 1 | masks.returns >> 63 } else { feeds })
                }
            };
            masks = masks.next(quotes, matcher.equal_mask(block, delimiter), returns, feeds);
            if masks.strays != 0 {
                masks.irregular |= split_formula(text, base, masks.strays, delimiter);
            }
            if masks.separators != 0 {
                matcher.flatten(masks.separators, base as u32, index.separators_from(count));
            }

            let regular = !masks.irregular & masks.irregular.wrapping_sub(1);
            let mut ends = masks.line_ends & !masks.quoted & regular;
            let mut rest = u64::MAX;
            while ends != 0 {
                let before = !ends & (ends - 1);
                let found = RecordBounds {
                    end: base + ends.trailing_zeros() as usize,
                    last: count + (masks.separators & before).count_ones() as usize,
                    quoted_lines: quoted_lines + (masks.line_ends & masks.quoted & rest & before).count_ones(),
                    has_pairs: has_pairs | (masks.pairs & rest & before != 0),
                };
                if !index.accept(found) || index.is_full() {
                    return false;
                }
                ends &= ends - 1;
                rest = !before;
                quoted_lines = 0;
                has_pairs = false;
            }
            if masks.irregular != 0 {
                let last = count + (masks.separators & regular).count_ones() as usize;
                return index.accept_unclosed(last, base + masks.irregular.trailing_zeros() as usize);
            }
            count += masks.separators.count_ones() as usize;
            quoted_lines += (masks.line_ends & masks.quoted & rest).count_ones();
            has_pairs |= masks.pairs & rest != 0;
            if count > index.next_separator + shape.columns as usize + 2
                || base > index.extent.bytes + shape.max_record_bytes as usize
            {
                return false;
            }
        }
        false
    }
}
