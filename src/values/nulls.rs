//! The user's null words. Each matches by its text, and one that is a number also by its value.

use super::{Number, Rules, trimmed};
use crate::abi::*;

/// How a field compares with the null words that are numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NullMatch {
    No,
    /// In every style that reads it. Like `NA`, it is null in a typed column and no evidence of the type.
    Certain,
    /// In its column's style but not in the other, as `-999.000` may be. It is null, and still evidence of the style.
    InOwnStyle,
}

impl Rules {
    /// Adds null words for one column.
    pub fn add_column_nulls(&mut self, rule: &mut ColumnRule, words: &[String]) {
        self.add_exact_column_nulls(rule, words);
        self.add_column_null_numbers(rule, &self.numbers_among(words));
    }

    /// Adds numbers, in the standard style, whose values mean null in one column.
    pub fn add_column_null_numbers(&mut self, rule: &mut ColumnRule, numbers: &[String]) {
        rule.null_numbers = self.extend_words(rule.null_numbers, numbers);
    }

    /// Adds null words for one column that match only by their text.
    pub fn add_exact_column_nulls(&mut self, rule: &mut ColumnRule, words: &[String]) {
        rule.nulls = self.extend_words(rule.nulls, words);
    }

    /// The values of the words that have one, in the standard style.
    pub fn numbers_among(&self, words: &[String]) -> Vec<String> {
        let standard_text = |word: &String| {
            let value = self.value_of(word.as_bytes())?;
            let is_standard = Number::scan(word.as_bytes(), NumberStyle::STANDARD).is_some();
            Some(if is_standard { word.clone() } else { value.standard_text() })
        };
        words.iter().filter_map(standard_text).collect()
    }

    /// A word may be written in the standard way or as the input's numbers are. A code such as `000` has no value,
    /// nor has a word such as `9.999` where it could mean two.
    fn value_of<'a>(&self, word: &'a [u8]) -> Option<Number<'a>> {
        let [point, mut comma] = self.spellings.styles;
        if self.spellings.is_comma_delimited && point.mark != 0 {
            comma.mark = 0;
        }
        let styles = [point, comma, NumberStyle::STANDARD].into_iter().filter(|style| style.mark != 0);
        let mut formats = styles.filter_map(|style| Number::scan_inferred(word, style, &self.spellings));
        let first = formats.next()?;
        let is_number = first.traits & (NUMBER_CODE | NUMBER_SPECIAL) == 0;
        (is_number && formats.all(|other| other.equals(first))).then_some(first)
    }

    #[inline(always)]
    pub(super) fn is_null_text(&self, rule: &ColumnRule, text: &[u8]) -> bool {
        let is_among = |words: Span| words.length > 0 && self.is_among(words, text);
        is_among(self.spellings.null_words) || is_among(rule.nulls)
    }

    /// Whether one of the user's null words matches, by its text or by its value.
    pub(super) fn is_users_null(&self, rule: &ColumnRule, field: &[u8]) -> bool {
        let text = trimmed(field);
        let has_numbers = self.spellings.null_numbers.length > 0 || rule.null_numbers.length > 0;
        self.is_null_text(rule, text)
            || (rule.kind != Kind::Text && has_numbers && self.match_null_number(rule, text) != NullMatch::No)
    }

    #[inline(never)]
    pub(super) fn match_null_number(&self, rule: &ColumnRule, text: &[u8]) -> NullMatch {
        let digit = leading_digit(text);
        let words = self.words_in(self.spellings.null_numbers).chain(self.words_in(rule.null_numbers));
        let likely = words.filter(|word| leading_digit(word) == digit);
        let nulls = likely.filter_map(|word| Number::scan(word, NumberStyle::STANDARD));
        if nulls.clone().next().is_none() {
            return NullMatch::No;
        }
        let is_null = |number: Number| nulls.clone().any(|null| null.equals(number));
        let is_numeric = rule.kind.is_numeric();
        if is_numeric
            && rule.accepts_extended_formats()
            && let Some(number) = Number::scan_extended(text, rule.style, rule.affix())
        {
            return if is_null(number) { NullMatch::Certain } else { NullMatch::No };
        }
        let is_null_in = |style: NumberStyle| {
            if style.mark == 0 {
                return None;
            }
            let number = Number::scan_inferred(text, style, &self.spellings)?;
            Some(number.traits & NUMBER_CODE == 0 && is_null(number))
        };
        let verdicts = self.spellings.styles.map(is_null_in);
        if verdicts.contains(&Some(true)) && !verdicts.contains(&Some(false)) {
            NullMatch::Certain
        } else if is_numeric && is_null_in(rule.style) == Some(true) {
            NullMatch::InOwnStyle
        } else {
            NullMatch::No
        }
    }
}

/// The first digit before any letter that is not zero, or else zero. Equal numbers have the same, in any format.
fn leading_digit(text: &[u8]) -> u8 {
    let mut before_letters = text.iter().copied().take_while(|byte| !byte.is_ascii_alphabetic());
    before_letters.find(|byte| (b'1'..=b'9').contains(byte)).unwrap_or(b'0')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::{ColumnFormat, Type};
    use crate::values::{CellReader, FastPath, Patterns};

    fn blank_rules() -> Rules {
        Rules::new(Patterns::default().spellings(NumberStyle::USUAL, false), &[])
    }

    fn rule_of(kind: Type, rules: &Rules) -> ColumnRule {
        ColumnFormat { style: rules.spellings.styles[0], ..ColumnFormat::of(kind) }.rule(0, Patterns::BUILT_IN)
    }

    fn nulls_among<'a>(fields: &[&'a str], rules: &Rules, rule: &ColumnRule) -> Vec<&'a str> {
        let is_null = |field: &&str| CellReader::new(rules, rule).read(field.as_bytes(), false, 0).0 == Status::Null;
        fields.iter().copied().filter(is_null).collect()
    }

    const FIELDS: [&str; 6] = ["-99", "-99.0", "-099", "99", "none", "?"];

    #[test]
    fn a_columns_null_words_are_its_own() {
        let mut rules = blank_rules();
        let other = rule_of(Type::Float(8), &rules);
        let mut numbers = other;
        let mut strings = rule_of(Type::String, &rules);
        rules.add_column_nulls(&mut numbers, &["-99".into()]);
        rules.add_column_nulls(&mut strings, &["-99".into(), "?".into()]);
        rules.add_column_nulls(&mut numbers, &["none".into()]);

        assert_eq!(nulls_among(&FIELDS, &rules, &numbers), ["-99", "-99.0", "none"]);
        assert_eq!(nulls_among(&FIELDS, &rules, &strings), ["-99", "?"]);
        assert_eq!(nulls_among(&FIELDS, &rules, &other), [""; 0]);
        assert_eq!(FastPath::new(&rules, &numbers).kind, None);
        assert_eq!(FastPath::new(&rules, &other).kind, Some(Kind::Float));
    }

    #[test]
    fn exact_null_words_match_only_their_text() {
        let mut rules = blank_rules();
        let mut rule = rule_of(Type::Float(8), &rules);
        rules.add_exact_column_nulls(&mut rule, &["-99".into(), "99.0".into(), "?".into()]);
        assert_eq!(nulls_among(&FIELDS, &rules, &rule), ["-99", "?"]);
    }
}
