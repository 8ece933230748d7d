//! The schema that `csvgpu schema --format json` prints.
//!
//! It spells out what csvgpu takes for granted, since other readers do not.

use super::{TableKeys, constraints, field, strptime};
use crate::abi::Kind;
use crate::dialect::{Dialect, LineEnd, Spaces};
use crate::schema::{ColumnFormat, Declaration, Dst, NullWords, Standard, TimeFormat, TimeOptions, Type};
use crate::values::{CENTURY_START, NULL_WORDS, Patterns, parse_declared_bool, trimmed};
use serde::Serialize;
use serde_json::{Map, Value, json};

const TRUE_WORDS: [&str; 11] = ["true", "True", "TRUE", "1", "t", "T", "yes", "Yes", "YES", "y", "Y"];
const FALSE_WORDS: [&str; 11] = ["false", "False", "FALSE", "0", "f", "F", "no", "No", "NO", "n", "N"];
/// What may group digits in any style.
const OTHER_GROUPS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];
/// The fields that are null only with no quotes.
const UNQUOTED_NULLS: [&str; 2] = ["", "\\N"];

/// `null_words` are those of every column.
pub fn to_json(
    dialect: &Dialect,
    header: bool,
    encoding: &str,
    null_words: &[String],
    fields: Vec<SavedField>,
    keys: TableKeys,
) -> Value {
    let text = |byte: Option<u8>| byte.map(|byte| char::from(byte).to_string());
    let line_end = match dialect.line_end {
        LineEnd::Any | LineEnd::LfOrCrLf => None,
        LineEnd::CrLf => Some("crlf".into()),
        LineEnd::Byte(byte) => text(Some(byte)),
    };
    let of_dialect = if line_end.is_some() || dialect.unescapes { 2 } else { 1 };
    let version = fields.iter().map(SavedField::version).fold(of_dialect, u64::max);
    let dialect = json!({
        "delimiter": String::from_utf8_lossy(&dialect.delimiter),
        "quoteChar": text(dialect.quote).unwrap_or_default(),
        "escapeChar": text(dialect.escape),
        "commentChar": text(dialect.comment),
        "skipInitialSpace": dialect.spaces != Spaces::Kept,
        "trim": dialect.spaces == Spaces::Trimmed,
        "header": header,
        "lineEnd": line_end,
        "unescape": dialect.unescapes.then_some(true),
    });
    without_nulls(json!({
        "csvgpuVersion": version,
        "dialect": without_nulls(dialect),
        "encoding": encoding.to_lowercase(),
        "missingValues": distinct([""].into_iter().chain(null_words.iter().map(String::as_str))),
        "fields": Value::from_iter(fields.iter().map(|field| without_nulls(json!(field)))),
        "primaryKey": (!keys.primary_key.is_empty()).then_some(&keys.primary_key),
        "uniqueKeys": (!keys.unique_keys.is_empty()).then_some(&keys.unique_keys),
    }))
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().expect("it is an object").retain(|_, value| !value.is_null());
    object
}

/// All that is known of a column.
pub struct ColumnFacts<'a> {
    pub name: &'a str,
    pub format: &'a ColumnFormat,
    /// Other inputs have other formats. None is saved then, so that each input's values go on settling its own.
    pub varies_by_input: bool,
    pub declaration: Option<&'a Declaration>,
    pub patterns: &'a Patterns,
    pub times: TimeOptions,
    /// Some of its fields were read as the text in a formula.
    pub has_formulas: bool,
    /// The null words that the schema lists for all its fields.
    pub shared_nulls: &'a [String],
    /// All the words and numbers that were named as null for this column, shared or not.
    pub nulls: NullWords,
    /// The sampled fields that are null, and the others.
    pub null_examples: Vec<&'a str>,
    pub examples: Vec<&'a str>,
}

/// A key that is `None` is left out of the file.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedField {
    name: String,
    #[serde(rename = "type")]
    kind: &'static str,
    arrow_type: String,
    format: Option<String>,
    /// The spelling of a timestamp's date, which Table Schema cannot give apart from its time's.
    date_format: Option<String>,
    /// The formats that a value tries if that one fails.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    later_formats: Vec<String>,
    century_start: Option<u16>,
    timezone: Option<String>,
    dst: Option<&'static str>,
    cuts_digits: Option<bool>,
    formulas: Option<bool>,
    decimal_char: Option<char>,
    group_char: Option<String>,
    bare_number: Option<bool>,
    float_number: Option<bool>,
    true_values: Option<Vec<String>>,
    false_values: Option<Vec<String>>,
    missing_values: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    missing_numbers: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    missing_if_quoted: Vec<String>,
    verbatim: Option<bool>,
    standard: Option<bool>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    constraints: Map<String, Value>,
    /// Why the type may not be what the user expects.
    pub note: Option<String>,
    #[serde(skip)]
    has_own_nulls: bool,
}

impl SavedField {
    pub fn new(column: &ColumnFacts) -> Self {
        let kind = column.format.kind;
        let mut field = SavedField {
            name: column.name.into(),
            kind: field::type_name(kind),
            arrow_type: kind.arrow_name(),
            verbatim: column.declaration.is_some_and(|declaration| declaration.verbatim).then_some(true),
            timezone: column.times.zone.as_ref().map(|zone| zone.name.clone()),
            dst: column.times.dst.map(Dst::name),
            cuts_digits: column.times.unit.map(|_| true),
            formulas: column.has_formulas.then_some(true),
            ..SavedField::default()
        };
        if kind.is_temporal() && !column.varies_by_input {
            field.describe_format(column);
        } else if kind.is_number() && !column.varies_by_input {
            field.describe_numbers(column);
        } else if kind == Type::Bool {
            field.true_values = Some(bool_words(&TRUE_WORDS, true, &column.examples));
            field.false_values = Some(bool_words(&FALSE_WORDS, false, &column.examples));
        }
        field.describe_nulls(column);
        if let Some(declaration) = column.declaration {
            if let Some(standard) = &declaration.standard {
                field.describe_standard(standard, column);
            }
            field.constraints = constraints::write(&declaration.constraints, declaration.kind, field.decimal_char);
        }
        field
    }

    /// The earliest version whose readers would not read it otherwise.
    fn version(&self) -> u64 {
        if !self.later_formats.is_empty() || self.century_start.is_some() || self.dst == Some(Dst::InOrder.name()) {
            3
        } else if self.needs_version_2() {
            2
        } else {
            1
        }
    }

    /// Whether a reader of version 1 would read it otherwise.
    fn needs_version_2(&self) -> bool {
        let has_two_formats = self.date_format.is_some() && self.format.as_deref() != Some("any");
        let adjusts_times = self.timezone.is_some() || self.cuts_digits.is_some() || self.arrow_type.contains("[ms");
        adjusts_times
            || self.formulas.is_some()
            || has_two_formats
            || self.has_own_nulls
            || !self.missing_numbers.is_empty()
            || self.standard.is_some()
    }

    fn describe_format(&mut self, column: &ColumnFacts) {
        let ColumnFormat { kind, pattern, .. } = *column.format;
        let own = column.patterns.format(pattern);
        self.later_formats =
            column.patterns.list(pattern).skip(1).map(|later| column.patterns.format(later).into()).collect();
        self.century_start = column.patterns.century_start(pattern).filter(|&year| year != CENTURY_START);
        let format = strptime::equivalent(own, &column.examples);
        let example = column.examples.iter().find(|example| example.contains(':')).map_or("", |example| example.trim());
        let is_built_in = Patterns::BUILT_IN >> pattern & 1 == 1;
        // A reader that is told `any` takes the month to come first.
        let is_day_first = own.starts_with("%d") && own.contains("%m");
        (self.format, self.date_format) = if is_built_in && kind != Type::Date && !is_day_first {
            (Some("any".into()), (kind != Type::Time).then(|| own.into()))
        } else if strptime::is_open(&format) {
            (Some(strptime::closed(&format, example)), Some(own.into()))
        } else if kind == Type::Date || column.patterns.has_time_format(pattern) {
            (Some(format), None)
        } else {
            (Some(strptime::with_time(&format, example)), Some(own.into()))
        };
    }

    fn describe_numbers(&mut self, column: &ColumnFacts) {
        let ColumnFormat { style, affix, .. } = *column.format;
        let is_used = |group: &char| column.examples.iter().any(|example| has_between_digits(example, *group));
        let own = (style.group != 0).then_some(char::from(style.group));
        let group = own.into_iter().chain(OTHER_GROUPS).find(is_used).or(own);
        self.decimal_char = Some(style.mark.into());
        self.group_char = group.map(String::from);
        self.bare_number = affix.map(|_| false);
    }

    fn describe_nulls(&mut self, column: &ColumnFacts) {
        let is_text = column.format.kind.kind() == Kind::Text;
        let named = || column.nulls.exact.iter().map(String::as_str);
        let unquoted = if self.verbatim.is_some() { &UNQUOTED_NULLS[..1] } else { &UNQUOTED_NULLS };
        let typed: &[&str] = if is_text { &[] } else { &NULL_WORDS };
        let implied = unquoted.iter().chain(typed).copied();
        self.missing_values = distinct(implied.chain(named()).chain(column.null_examples.iter().copied()));
        // The schema's own list always has the empty word, so there it says nothing of quotes.
        let is_own = |word: &&str| word.is_empty() || !column.shared_nulls.iter().any(|shared| shared == word);
        self.has_own_nulls = named().any(|word| is_own(&word));
        self.missing_if_quoted = distinct(named().filter(is_own).filter(|word| unquoted.contains(word)));
        if !is_text {
            self.missing_numbers = distinct(column.nulls.numbers.iter().map(String::as_str));
        }
    }

    /// The column came from another tool's schema, and keeps that meaning.
    fn describe_standard(&mut self, standard: &Standard, column: &ColumnFacts) {
        let kind = column.format.kind;
        let listed = standard.missing.iter().chain(&column.nulls.exact).map(String::as_str);
        self.standard = Some(true);
        self.missing_values = distinct(listed.chain(column.null_examples.iter().copied()));
        if kind.is_number() {
            self.group_char = standard.group_char.clone();
            self.bare_number = (!standard.is_bare).then_some(false);
            self.float_number = (standard.may_round && kind == Type::Float(8)).then_some(true);
        } else if kind == Type::Bool {
            self.true_values = Some(standard.true_words.clone());
            self.false_values = Some(standard.false_words.clone());
        } else if kind.is_temporal() && standard.time_format != TimeFormat::Given {
            self.format = Some(if standard.time_format == TimeFormat::Any { "any" } else { "default" }.into());
            self.date_format = None;
        }
    }
}

/// The usual words for a value, and any other spellings of it among the examples.
fn bool_words(usual: &[&str], value: bool, examples: &[&str]) -> Vec<String> {
    let seen = examples.iter().filter(|example| parse_declared_bool(trimmed(example.as_bytes())) == Some(value));
    distinct(usual.iter().chain(seen).copied())
}

fn has_between_digits(text: &str, group: char) -> bool {
    let is_digit = |character: char| character.is_ascii_digit();
    text.match_indices(group)
        .any(|(at, _)| text[..at].ends_with(is_digit) && text[at + group.len_utf8()..].starts_with(is_digit))
}

/// The first of each.
fn distinct<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut seen = foldhash::HashSet::default();
    words.into_iter().filter(|word| seen.insert(*word)).map(String::from).collect()
}
