//! Everything that an engine needs to convert one input's fields.

use super::Patterns;
use crate::abi::*;

#[derive(Clone, Debug)]
pub struct Rules {
    pub columns: Vec<ColumnRule>,
    pub spellings: ParseOptions,
    /// The null words and the columns' allowed values, as spans of `word_bytes`.
    pub words: Vec<Span>,
    pub word_bytes: Vec<u8>,
    /// Those of each zone that a column has, one zone after another.
    pub transitions: Vec<Transition>,
    /// Regular expressions and case mappings.
    pub tables: Vec<u32>,
    zones: Vec<Span>,
}

impl Default for Rules {
    /// Rules without any of the user's formats or null words.
    fn default() -> Self {
        Rules::new(Patterns::default().spellings(Default::default(), false), &[])
    }
}

impl Rules {
    /// Rules with no columns yet.
    pub fn new(spellings: ParseOptions, null_words: &[String]) -> Self {
        let mut rules = Rules {
            columns: Vec::new(),
            spellings,
            words: Vec::new(),
            word_bytes: Vec::new(),
            transitions: Vec::new(),
            tables: Vec::new(),
            zones: Vec::new(),
        };
        rules.spellings.null_words = rules.add_words(null_words);
        rules.spellings.null_numbers = rules.add_words(&rules.numbers_among(null_words));
        rules
    }

    /// Appends a table, and returns its offset in `tables`.
    pub fn add_table(&mut self, table: &[u32]) -> u32 {
        self.tables.extend_from_slice(table);
        (self.tables.len() - table.len()) as u32
    }

    /// Appends bytes, and returns their span of `word_bytes`.
    pub fn add_bytes(&mut self, bytes: &[u8]) -> Span {
        let start = self.word_bytes.len() as u32;
        self.word_bytes.extend_from_slice(bytes);
        Span { start, length: bytes.len() as u32 }
    }

    pub fn add_words(&mut self, words: &[impl AsRef<[u8]>]) -> Span {
        let start = self.words.len() as u32;
        for word in words.iter().map(AsRef::as_ref) {
            let span = self.add_bytes(word);
            self.words.push(span);
        }
        Span { start, length: words.len() as u32 }
    }

    /// Returns the zone's span of `transitions`. Columns in one zone share it.
    pub fn add_zone(&mut self, transitions: &[Transition]) -> Span {
        if let Some(&known) = self.zones.iter().find(|zone| self.transitions[zone.range()] == *transitions) {
            return known;
        }
        let zone = Span { start: self.transitions.len() as u32, length: transitions.len() as u32 };
        self.transitions.extend_from_slice(transitions);
        self.zones.push(zone);
        zone
    }

    /// A list of the earlier words and then the new ones.
    pub fn extend_words(&mut self, earlier: Span, words: &[String]) -> Span {
        let start = self.words.len() as u32;
        self.words.extend_from_within(earlier.range());
        Span { start, length: earlier.length + self.add_words(words).length }
    }

    #[inline]
    pub(super) fn words_in(&self, list: Span) -> impl Iterator<Item = &[u8]> + Clone {
        self.words[list.range()].iter().map(|word| &self.word_bytes[word.range()])
    }

    /// Whether a declared column refused a value.
    pub fn has_errors(&self, tallies: &[Tally]) -> bool {
        let mut columns = self.columns.iter().zip(tallies);
        columns.any(|(rule, tally)| rule.flags & RULE_DECLARED != 0 && tally.traits & TRAIT_REFUSED != 0)
    }

    #[inline]
    pub fn is_among(&self, words: Span, value: &[u8]) -> bool {
        self.words_in(words).any(|word| word == value)
    }
}

impl ColumnRule {
    /// Whether it reads the formats that inference does not.
    #[inline(always)]
    pub(super) fn accepts_extended_formats(&self) -> bool {
        self.flags & RULE_DECLARED != 0 && self.refused == 0
    }

    #[inline(always)]
    pub(super) fn affix(&self) -> &[u8] {
        &self.affix[..self.affix_length.into()]
    }
}
