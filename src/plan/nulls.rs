//! Which words mean null in which column.

use super::Plan;
use super::columns::Columns;
use crate::abi::{ColumnRule, Status};
use crate::messages::quoted;
use crate::schema::{ColumnFormat, NullWords};
use crate::values::{CellReader, Rules};

impl Columns {
    /// Gives each `COL=TEXT` to its column. Any other word is for all.
    pub(super) fn share_out_nulls(&mut self, words: &[String], warns: bool) {
        for word in words {
            let mut splits = word.match_indices('=').map(|(at, _)| (&word[..at], &word[at + 1..]));
            if let Some((index, text)) = splits.find_map(|(name, text)| Some((*self.by_name.get(name)?, text))) {
                self.all[index].null_words.push(text.into());
                continue;
            }
            if let Some((name, _)) = word.split_once('=')
                && warns
                && !name.is_empty()
            {
                let (what, hint) = self.unknown(name);
                self.warnings.push(format!("⟨null⟩ {} is a word for all columns, since {what}; {hint}", quoted(word)));
            }
            self.null_words.push(word.clone());
        }
    }
}

impl Plan {
    /// A schema's null words for a column. A standard field's own list takes the place of the schema's.
    fn schema_nulls(&self, index: usize) -> NullWords {
        let declaration = self.columns.all[index].declaration.as_ref();
        let mut nulls = declaration.map(|declaration| declaration.nulls.clone()).unwrap_or_default();
        if declaration.is_none_or(|declaration| declaration.standard.is_none()) {
            nulls.exact.extend_from_slice(&self.options.saved.missing_values);
        }
        nulls
    }

    /// Adds the words that a column has besides those of `--null` for all.
    pub(super) fn add_own_nulls(&self, index: usize, rule: &mut ColumnRule, rules: &mut Rules) {
        let NullWords { exact, numbers } = self.schema_nulls(index);
        rules.add_exact_column_nulls(rule, &exact);
        rules.add_column_null_numbers(rule, &numbers);
        rules.add_column_nulls(rule, &self.columns.all[index].null_words);
    }

    /// Tells whether a field, quoted or not, is null in a column that has the format.
    pub fn null_test(&self, index: usize, format: ColumnFormat) -> impl Fn(&[u8], bool) -> bool {
        let declaration = self.columns.all[index].declaration.as_ref();
        let (mut rules, mut rule) = (self.blank.clone(), format.rule(0, 0));
        self.add_own_nulls(index, &mut rule, &mut rules);
        if let Some(declaration) = declaration {
            declaration.format_value(&mut rule, &mut rules);
        }
        move |field, quoted| CellReader::new(&rules, &rule).read(field, quoted, 0).0 == Status::Null
    }

    /// All that flags and the schema name as null in a column, but for a standard field's own list.
    pub fn named_nulls(&self, index: usize) -> NullWords {
        let mut nulls = self.schema_nulls(index);
        for words in [&self.columns.null_words, &self.columns.all[index].null_words] {
            nulls.exact.extend_from_slice(words);
            nulls.numbers.extend(self.blank.numbers_among(words));
        }
        nulls
    }
}
