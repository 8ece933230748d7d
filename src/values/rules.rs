//! Everything that an engine needs to convert one input's fields.

use crate::abi::*;

#[derive(Clone, Debug)]
pub struct Rules {
    pub columns: Vec<ColumnRule>,
    pub spellings: Spellings,
    /// The null words, then the columns' allowed values, as spans of `word_bytes`.
    pub words: Vec<Span>,
    pub word_bytes: Vec<u8>,
}

impl Rules {
    /// Rules with no columns yet.
    pub fn new(spellings: Spellings, null_words: &[String]) -> Self {
        let mut rules = Rules { columns: Vec::new(), spellings, words: Vec::new(), word_bytes: Vec::new() };
        rules.spellings.null_words = rules.add_words(null_words).length;
        rules
    }

    pub fn add_words(&mut self, words: &[impl AsRef<[u8]>]) -> Span {
        let start = self.words.len() as u32;
        for word in words.iter().map(AsRef::as_ref) {
            self.words.push(Span { start: self.word_bytes.len() as u32, length: word.len() as u32 });
            self.word_bytes.extend_from_slice(word);
        }
        Span { start, length: words.len() as u32 }
    }

    /// Whether a declared column refused a value.
    pub fn has_faults(&self, tallies: &[Tally]) -> bool {
        self.columns
            .iter()
            .zip(tallies)
            .any(|(rule, tally)| rule.flags & RULE_DECLARED != 0 && tally.traits & TRAIT_REFUSED != 0)
    }

    #[inline]
    pub fn is_among(&self, words: Span, value: &[u8]) -> bool {
        self.words[words.range()].iter().any(|word| &self.word_bytes[word.range()] == value)
    }
}

impl Span {
    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.length as usize
    }
}

impl From<i128> for Wide {
    fn from(value: i128) -> Self {
        Wide { low: value as u64, high: (value >> 64) as u64 }
    }
}

impl From<Wide> for i128 {
    fn from(value: Wide) -> Self {
        i128::from(value.high as i64) << 64 | i128::from(value.low)
    }
}

impl Tally {
    pub const EMPTY: Tally = Tally {
        traits: 0,
        pattern_misfits: 0,
        whole_digits: [0; STYLES],
        fraction_digits: [0; STYLES],
        values: 0,
        fits: [0; FAMILIES],
        padding: 0,
        first_stray: [NO_STRAY; FAMILIES],
    };
}
