//! A column that is read exactly as the Table Schema standard says.

use super::Type;
use crate::abi::*;
use crate::values::Rules;

/// How a field's dates and times are spelled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TimeFormat {
    /// ISO 8601.
    #[default]
    Default,
    Any,
    /// The declaration has the format.
    Given,
}

#[derive(Clone, Debug, Default)]
pub struct Standard {
    /// The only fields that are null.
    pub missing: Vec<String>,
    /// These two are `None` where the schema is silent, so that a flag may speak.
    pub decimal_char: Option<u8>,
    pub group_char: Option<String>,
    pub is_integer: bool,
    /// No text stands round a number.
    pub is_bare: bool,
    /// A float was asked for by name, so it may round.
    pub may_round: bool,
    pub true_words: Vec<String>,
    pub false_words: Vec<String>,
    pub time_format: TimeFormat,
}

impl Standard {
    pub fn style(&self) -> NumberStyle {
        let group = match self.group_char.as_deref().map(str::as_bytes) {
            Some(&[byte]) => byte,
            _ => 0,
        };
        NumberStyle { mark: self.decimal_char.unwrap_or(b'.'), group }
    }

    /// Takes the marks that the schema does not give from `--decimal-comma` and `--thousands`.
    pub fn fill_marks(&mut self, decimal_comma: bool, thousands: Option<u8>) {
        let is_comma_free = self.group_char.as_deref() != Some(",");
        if self.decimal_char.is_none() && is_comma_free && (decimal_comma || thousands == Some(b'.')) {
            self.decimal_char = Some(b',');
        }
        if self.group_char.is_none() && thousands != Some(self.style().mark) {
            self.group_char = thousands.map(|byte| char::from(byte).into());
        }
    }

    pub(super) fn apply(&self, kind: Type, rule: &mut ColumnRule, rules: &mut Rules) {
        let has_clock = matches!(kind, Type::Time | Type::Timestamp { .. });
        let flags = [
            (RULE_STANDARD, true),
            (RULE_EMPTY_IS_VALUE, !self.missing.iter().any(String::is_empty)),
            (RULE_INTEGER, kind.is_number() && self.is_integer),
            (RULE_STRIPS_TEXT, kind.is_number() && !self.is_bare),
            (RULE_UNROUNDED, kind == Type::Float(8) && !self.may_round),
            (RULE_ISO_CLOCK, has_clock && self.time_format == TimeFormat::Default),
        ];
        for (flag, is_set) in flags {
            if is_set {
                rule.flags |= flag;
            }
        }
        rule.missing = rules.add_words(&self.missing);
        rule.true_words = rules.add_words(&self.true_words);
        rule.false_words = rules.add_words(&self.false_words);
        rule.group_char = rules.add_bytes(self.group_char.as_deref().unwrap_or_default().as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::saved::SavedSchema;
    use crate::schema::{ColumnFormat, TypeOptions};
    use crate::values::{FastPath, Patterns};

    fn has_fast_path(keys: &str) -> bool {
        let saved = SavedSchema::parse(format!("fields: [{{name: v, {keys}}}]").as_bytes(), "".as_ref()).unwrap();
        let (_, declaration) = &saved.fields[0];
        let mut rules = Rules::new(Patterns::default().spellings(TypeOptions::default().styles(), false), &[]);
        let format =
            ColumnFormat { style: NumberStyle::STANDARD, pattern: ISO_PATTERN, ..ColumnFormat::of(declaration.kind) };
        let rule = declaration.rule(&format, 0, &mut rules).unwrap();
        FastPath::new(&rules, &rule).kind.is_some()
    }

    #[test]
    fn a_standard_column_keeps_its_shortcut_where_that_is_right() {
        for keys in ["type: string", "type: integer", "type: date", "type: number, missingValues: [NA]"] {
            assert!(has_fast_path(keys), "{keys}");
        }
        for keys in ["type: boolean", "type: string, missingValues: [NA]", "type: integer, missingValues: ['-9']"] {
            assert!(!has_fast_path(keys), "{keys}");
        }
    }
}
