//! How one column is read, and the rule that tells the engines so.

use super::{Standard, TimeOptions, TimestampUnit, Type};
use crate::abi::*;
use crate::messages::quoted;
use crate::values::{CellReader, Regex, Rules, order_key};
use bytemuck::Zeroable;

/// A type, and the spelling of its values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColumnFormat {
    pub kind: Type,
    pub style: NumberStyle,
    pub pattern: u8,
    /// A currency or percent sign.
    pub affix: Option<char>,
}

/// What the user says of a column.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub kind: Type,
    pub style: Option<NumberStyle>,
    /// The formats of its dates, which each value tries in order, and where their two-digit years start.
    pub formats: Vec<String>,
    pub century_start: Option<u16>,
    pub constraints: Constraints,
    /// It is text, and `\N` is no null.
    pub verbatim: bool,
    /// `="0041"` stands for `0041`, unless the column is verbatim or standard.
    pub reads_formulas: bool,
    pub times: TimeOptions,
    pub nulls: NullWords,
    /// How it is spelled, if the Table Schema standard has the last word.
    pub standard: Option<Standard>,
}

/// What means null in one column, besides what always does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NullWords {
    /// These match by their text.
    pub exact: Vec<String>,
    /// These are in the standard style, and match by their value.
    pub numbers: Vec<String>,
}

impl From<Type> for Declaration {
    fn from(kind: Type) -> Self {
        Declaration {
            kind,
            style: None,
            formats: Vec::new(),
            century_start: None,
            constraints: Constraints::default(),
            verbatim: false,
            reads_formulas: true,
            times: TimeOptions::default(),
            nulls: NullWords::default(),
            standard: None,
        }
    }
}

/// Limits on a column, with values as they were written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Constraints {
    pub required: bool,
    pub min_length: Option<u32>,
    pub max_length: Option<u32>,
    pub minimum: Option<String>,
    pub maximum: Option<String>,
    pub allowed: Vec<String>,
    pub pattern: Option<Regex>,
    pub unique: bool,
}

impl ColumnFormat {
    pub const TEXT: ColumnFormat = ColumnFormat::of(Type::String);

    pub const fn of(kind: Type) -> Self {
        ColumnFormat { kind, style: NumberStyle { mark: 0, group: 0 }, pattern: 0, affix: None }
    }

    /// A rule with no limits, which gathers evidence on the candidate patterns as it converts.
    pub fn rule(&self, source: u32, candidates: u32) -> ColumnRule {
        let Storage { kind, width, .. } = self.kind.storage();
        let (precision, scale) =
            if let Type::Decimal { precision, scale } = self.kind { (precision, scale) } else { (0, 0) };
        let zone_flag = if let Type::Timestamp { zoned: true, .. } = self.kind { RULE_ZONED } else { 0 };
        let unit_flag = match self.kind {
            Type::Timestamp { unit: TimestampUnit::Millis, .. } => RULE_MILLIS,
            Type::Timestamp { unit: TimestampUnit::Nanos, .. } => RULE_NANOS,
            _ => 0,
        };
        let mut affix = [0; 4];
        let affix_length = self.affix.map_or(0, |sign| sign.encode_utf8(&mut affix).len() as u8);
        ColumnRule {
            source,
            flags: zone_flag | unit_flag,
            kind,
            width,
            precision,
            scale,
            style: self.style,
            pattern: self.pattern,
            affix_length,
            affix,
            candidates,
            capacity: if let Type::Varchar(length) = self.kind { length } else { u32::MAX },
            max_length: u32::MAX,
            regex: NO_REGEX,
            minimum: i128::MIN.into(),
            maximum: i128::MAX.into(),
            ..ColumnRule::zeroed()
        }
    }

    /// The cell of a value, read as a declared column would.
    pub fn cell(&self, rules: &Rules, text: &[u8]) -> Option<i128> {
        declared_cell(rules, self.rule(0, 0), text)
    }
}

/// The cell of a value, under a rule that is taken to be declared.
fn declared_cell(rules: &Rules, mut rule: ColumnRule, text: &[u8]) -> Option<i128> {
    rule.flags |= RULE_DECLARED;
    let (status, cell) = CellReader::new(rules, &rule).without_null_numbers().read(text, true, 0);
    (status == Status::Valid).then_some(cell)
}

impl Declaration {
    /// Whether any value could be an error.
    pub fn can_refuse(&self) -> bool {
        self.kind != Type::String || self.constraints != Constraints::default()
    }

    pub fn unwraps_formulas(&self) -> bool {
        self.reads_formulas && !self.verbatim && self.standard.is_none()
    }

    /// The declaration once `--type` has given its column another type. Constraints, null words and the zone stay.
    pub fn retyped(self, kind: Type) -> Declaration {
        let times = TimeOptions { unit: None, ..self.times };
        let mut retyped = Declaration { constraints: self.constraints, nulls: self.nulls, times, ..kind.into() };
        let Some(standard) = self.standard else { return retyped };
        let is_spelled_alike = kind.kind() == self.kind.kind() || (kind.is_number() && self.kind.is_number());
        if is_spelled_alike || kind.kind() == Kind::Text {
            if is_spelled_alike {
                (retyped.formats, retyped.century_start) = (self.formats, self.century_start);
            }
            retyped.standard = Some(Standard { may_round: true, ..standard });
        } else {
            retyped.nulls.exact.extend(standard.missing.into_iter().filter(|word| !word.is_empty()));
        }
        retyped
    }

    /// Makes a rule read values and nulls as declared, with no limits on them.
    pub fn format_value(&self, rule: &mut ColumnRule, rules: &mut Rules) {
        rule.flags |= RULE_DECLARED + u32::from(self.verbatim) * RULE_VERBATIM;
        if let Some(standard) = &self.standard {
            standard.apply(self.kind, rule, rules);
        } else if self.unwraps_formulas() {
            rule.flags |= RULE_FORMULAS;
        }
        self.times.apply(rule, rules);
    }

    /// Fails, with the reason, if a constraint's value is not of the column's type.
    pub fn rule(&self, format: &ColumnFormat, source: u32, rules: &mut Rules) -> Result<ColumnRule, String> {
        let limits = &self.constraints;
        let mut rule = format.rule(source, 0);
        let on_no_value = Constraints { required: limits.required, unique: limits.unique, ..Constraints::default() };
        let is_limited = rule.capacity != u32::MAX || *limits != on_no_value;
        self.format_value(&mut rule, rules);
        let unlimited = rule;
        rule.flags |= u32::from(limits.required) * RULE_NOT_NULL + u32::from(is_limited) * RULE_LIMITED;
        rule.min_length = limits.min_length.unwrap_or(0);
        rule.max_length = limits.max_length.unwrap_or(u32::MAX);

        // A constraint may be spelled in the standard way, or as the column's values are.
        let pattern = if self.kind == Type::Time { CLOCK_PATTERN as u8 } else { ISO_PATTERN };
        let standard = ColumnFormat { style: NumberStyle::STANDARD, pattern, ..ColumnFormat::of(self.kind) };
        let mut standard = standard.rule(0, 0);
        if rule.flags & RULE_LOCAL_ZONE != 0 {
            self.times.apply(&mut standard, rules);
        }
        let cell = |text: &String| {
            let usual = declared_cell(rules, standard, text.as_bytes());
            let own = declared_cell(rules, unlimited, text.as_bytes());
            // A schema may say that 0 is true.
            let cell = if self.kind == Type::Bool { own.or(usual) } else { usual.or(own) };
            cell.ok_or_else(|| format!("{} is not a value of type {}", quoted(text), self.kind))
        };
        let key = |text| cell(text).map(|cell| Wide::from(order_key(rule.kind, rule.width, cell)));
        rule.minimum = limits.minimum.as_ref().map_or(Ok(rule.minimum), key)?;
        rule.maximum = limits.maximum.as_ref().map_or(Ok(rule.maximum), key)?;
        let bytes = |text: &String| {
            if rule.kind == Kind::Text {
                Ok(text.clone().into_bytes())
            } else {
                cell(text).map(|cell| cell.to_le_bytes()[..rule.width.into()].to_vec())
            }
        };
        let allowed = limits.allowed.iter().map(bytes).collect::<Result<Vec<_>, _>>()?;
        rule.allowed = rules.add_words(&allowed);
        rule.regex = limits.pattern.as_ref().map_or(NO_REGEX, |regex| rules.add_table(&regex.table));
        Ok(rule)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::values::Patterns;

    #[test]
    fn a_rule_that_refuses_reads_only_what_inference_does() {
        let stamp = Type::Timestamp { zoned: true, unit: TimestampUnit::Micros };
        let cases = [
            (Type::Float(8), NUMBER_CODE, "−5.5", &["5-", "(5)", "1,23,456", "2'480", "1D3"][..]),
            (Type::Bool, NUMBER_CODE, "True", &["yes", "n", "1"]),
            (stamp, TRAIT_LOCAL, "2024-01-31\u{a0}10:00Z", &["2024-01-31 24:00Z", "2024-01-31 10:00 CET"]),
        ];
        let rules = Rules::new(Patterns::default().spellings(NumberStyle::USUAL, false), &[]);
        for (kind, refused, inferred, only_declared) in cases {
            let format =
                ColumnFormat { style: NumberStyle::DECIMAL_POINT, pattern: ISO_PATTERN, ..ColumnFormat::of(kind) };
            let mut declared = format.rule(0, 0);
            declared.flags |= RULE_DECLARED;
            let fixed = ColumnRule { refused, ..declared };
            let status = |rule, text: &str| CellReader::new(&rules, rule).read(text.as_bytes(), false, 0).0;
            assert_eq!(status(&fixed, inferred), Status::Valid, "{inferred}");
            for text in only_declared {
                assert_eq!(status(&declared, text), Status::Valid, "{text}");
                assert_eq!(status(&fixed, text), Status::Mismatch, "{text}");
            }
        }
    }
}
