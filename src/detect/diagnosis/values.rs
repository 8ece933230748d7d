//! Explains the errors of a well-formed record: in its values, in an expression over them, or in a repeated key.

use super::{BadRecord, Finding, SKIP};
use crate::abi::*;
use crate::dialect::{ScannedRecord, Scanner};
use crate::error::{DataError, DataErrorKind};
use crate::expr::ErrorCause;
use crate::messages::{column_option, counted, listed, quoted, shortened};
use crate::schema::{Declaration, Type};
use crate::values::{CellReader, ClockChange, ConstraintViolation, DateTime, Number, Patterns, Rules, trimmed};

/// What a column's values are checked against.
pub struct ColumnCheck<'a> {
    pub name: &'a str,
    pub declaration: &'a Declaration,
    pub source: TypeSource,
}

/// What gave a column its type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TypeSource {
    User,
    FirstRecords,
    /// The one that the rows are added to.
    Dataset,
    /// That dataset's earlier loads, whose expressions turned the column into text.
    Operand,
}

impl BadRecord<'_> {
    /// The errors of a sound record's values, in column order. `checks` has an entry for each rule.
    pub fn value_errors(&self, rules: &Rules, checks: &[Option<ColumnCheck>]) -> Vec<DataError> {
        let (scanner, scanned) = self.scan();
        let error = |(rule, check): (&ColumnRule, &Option<ColumnCheck>)| {
            let check = check.as_ref()?;
            let finding = check_value(rules, rule, check, &scanner, &scanned, self.labels)?;
            // A schema names the columns of an input that has no header.
            Some(DataError { column_name: finding.field.map(|_| check.name.into()), ..self.error(finding) })
        };
        let mut errors: Vec<_> = rules.columns.iter().zip(checks).filter_map(error).collect();
        errors.sort_by_key(|error| error.column);
        errors
    }

    /// The error of a sound record, for which an expression has no value.
    pub fn expression_error(&self, record: &Record, expression: &str, cause: ErrorCause) -> DataError {
        let (message, remedy) = match cause {
            ErrorCause::Cast(kind) => (
                format!("a value does not fit {kind} in {expression}"),
                "round it or cast to a wider type; TRY_CAST makes it null",
            ),
            ErrorCause::Format => (
                format!("a value does not have the format in {expression}"),
                "correct the format; try_strptime makes it null",
            ),
            ErrorCause::LocalTime => (
                format!("a change of the clocks skipped or repeated a time in {expression}"),
                "pass ⟨dst=earlier⟩ or ⟨dst=later⟩",
            ),
            ErrorCause::HourOrder => (
                format!("this time in {expression} came twice, and the rows' order does not show which it is"),
                "pass ⟨dst=earlier⟩ or ⟨dst=later⟩",
            ),
            ErrorCause::LongString => {
                (format!("a string grows past the record limit in {expression}"), "raise ⟨max_record_size⟩")
            }
            ErrorCause::Null => (format!("{expression} has no value"), "give it one with ⟨set⟩"),
            _ => (format!("overflow in {expression}"), "guard it with CASE, or make numbers floats (1e0 * a * b)"),
        };
        let hint = format!("{remedy}, or pass {SKIP}");
        let source = 0..record.length as usize;
        let kind = if cause == ErrorCause::Null { DataErrorKind::Constraint } else { DataErrorKind::TypeMismatch };
        self.error(Finding { kind, field: None, source, message, hint })
    }

    /// The error of a sound record that repeats a key. `first` says where that first stood.
    pub fn repeat(&self, key: &[String], first: &str) -> DataError {
        let (scanner, scanned) = self.scan();
        let field = key.iter().find_map(|name| self.names.iter().position(|own| own == name));
        let source = field.and_then(|field| scanner.fields().get(field)).map(|field| field.source.clone());
        self.error(Finding {
            kind: DataErrorKind::Constraint,
            field,
            source: source.filter(|_| key.len() == 1).unwrap_or(0..scanned.end),
            message: format!("the key {} is the same as {first}", listed(key.iter().map(quoted), 8)),
            hint: "remove one of the two, or pass ⟨rejects=FILE⟩ to keep the first and put the others there".into(),
        })
    }
}

fn check_value(
    rules: &Rules,
    rule: &ColumnRule,
    check: &ColumnCheck,
    scanner: &Scanner,
    record: &ScannedRecord,
    labels: &[String],
) -> Option<Finding> {
    let field = scanner.fields().get(rule.source as usize);
    let label = label_of(rule.source).map(|label| labels[label].as_bytes());
    let value = field.map(|field| scanner.value(field)).or(label).unwrap_or_default();
    let is_quoted = field.is_some_and(|field| field.quoted);
    let mut reader = CellReader::new(rules, rule);
    let (status, cell) = reader.read(value, is_quoted, 0);
    let text = rule.formula_text(value).unwrap_or(value);
    let (kind, (message, hint)) = match status {
        Status::Null | Status::Valid => return None,
        Status::Mismatch => {
            let words = changed_clocks(rules, rule, check, text)
                .or_else(|| unknown_zone(rules, rule, text))
                .or_else(|| short_year(rules, rule, check, text))
                .or_else(|| rounding(rules, rule, check, text))
                .unwrap_or_else(|| mismatch(check, rule.style, text));
            (DataErrorKind::TypeMismatch, words)
        }
        Status::Violation => {
            let optional = ColumnRule { flags: rule.flags & !RULE_REQUIRED, ..*rule };
            let is_null = CellReader::new(rules, &optional).read(value, is_quoted, 0).0 == Status::Null;
            let breach = if is_null { None } else { reader.breach(text, cell) };
            let message = violation(check.name, check.declaration, breach, text);
            (DataErrorKind::Constraint, (message, format!("fix the value or the schema, or pass {SKIP}")))
        }
    };
    let source = field.map_or(record.end..record.end, |field| field.source.clone());
    let field = (rule.source < SOURCE_LABELS).then_some(rule.source as usize);
    Some(Finding { kind, field, source, message, hint })
}

/// The value's cell under the rule without some of its flags, and without its limits.
fn cell_without(flags: u32, rules: &Rules, rule: &ColumnRule, value: &[u8]) -> Option<i128> {
    let looser = ColumnRule { flags: rule.flags & !(flags | RULE_LIMITED), ..*rule };
    let (status, cell) = CellReader::new(rules, &looser).read(value, true, 0);
    (status == Status::Valid).then_some(cell)
}

/// The message and the hint, if the value is a local time that was skipped or repeated.
fn changed_clocks(rules: &Rules, rule: &ColumnRule, check: &ColumnCheck, value: &[u8]) -> Option<(String, String)> {
    if rule.flags & RULE_LOCAL_ZONE == 0 {
        return None;
    }
    let zone = &check.declaration.times.zone.as_ref()?.name;
    let local = cell_without(RULE_LOCAL_ZONE, rules, rule, value)? as i64;
    let choices = format!("⟨dst=earlier⟩ or ⟨dst=later⟩, or {SKIP}");
    Some(match rules.clock_change(rule, local.div_euclid(rule.units_per_second()))? {
        ClockChange::Skipped => (
            format!("{} never came in {zone}, since the clocks went forward", quoted(value)),
            format!("pass {choices}"),
        ),
        ClockChange::Repeated => (
            format!("{} came twice in {zone}, since the clocks went back", quoted(value)),
            format!("pass ⟨dst=in-order⟩ if the rows are in order of time; or {choices}"),
        ),
    })
}

/// The message and the hint, if the value is a time that ends with a name that several zones have.
fn unknown_zone(rules: &Rules, rule: &ColumnRule, value: &[u8]) -> Option<(String, String)> {
    let (time, name) = str::from_utf8(value).ok()?.trim().rsplit_once(' ')?;
    if rule.flags & RULE_ZONED == 0
        || !(2..=5).contains(&name.len())
        || !name.bytes().all(|byte| byte.is_ascii_uppercase())
    {
        return None;
    }
    cell_without(RULE_LOCAL_ZONE, rules, rule, format!("{time} UTC").as_bytes())?;
    let hint = format!("pass ⟨timezone=ZONE⟩ with the zone that uses that name, or {SKIP}");
    Some((format!("{} has no one offset from UTC, in {}", quoted(name), quoted(value)), hint))
}

/// The message and the hint, if the value is a date whose year has two digits.
fn short_year(rules: &Rules, rule: &ColumnRule, check: &ColumnCheck, value: &[u8]) -> Option<(String, String)> {
    let patterns = Patterns::default();
    let reads = |&pattern: &u8| {
        patterns.lacking_century() >> pattern & 1 == 1
            && DateTime::parse(trimmed(value), &rules.spellings.patterns[usize::from(pattern)]).is_some()
    };
    let flag = |pattern| column_option("date_format", check.name, patterns.format(pattern));
    let flags: Vec<_> = (0..MAX_PATTERNS as u8).filter(reads).map(flag).collect();
    let is_open = matches!(rule.kind, Kind::Date | Kind::Timestamp)
        && check.declaration.formats.is_empty()
        && Patterns::BUILT_IN >> rule.pattern & 1 == 1;
    let message = format!("expected {}, found {}, which has no century", check.declaration.kind, quoted(value));
    (is_open && !flags.is_empty())
        .then(|| (message, format!("pass {}, and if need be add ⟨century_start=YEAR⟩", flags.join(" or "))))
}

/// The message and the hint, if the value is a number that is refused only because it would be rounded.
fn rounding(rules: &Rules, rule: &ColumnRule, check: &ColumnCheck, value: &[u8]) -> Option<(String, String)> {
    if rule.flags & RULE_UNROUNDED == 0 {
        return None;
    }
    cell_without(RULE_UNROUNDED, rules, rule, value)?;
    let declare = |kind: &str| column_option("type", check.name, kind);
    let digits = match Number::scan(trimmed(value), rule.style) {
        Some(number) => (number.whole_digits, number.fraction_digits),
        // The number has a prefix or a suffix.
        None => {
            let mut sides = value.splitn(2, |&byte| byte == rule.style.mark);
            let mut count = || sides.next().unwrap_or_default().iter().filter(|byte| byte.is_ascii_digit()).count();
            (count() as u32, count() as u32)
        }
    };
    let exact = match digits {
        (whole, scale) if whole + scale <= DECIMAL_DIGITS => format!("decimal({DECIMAL_DIGITS},{scale})"),
        _ => "string".into(),
    };
    let hint = format!("pass {} to keep every digit, or {} to round it", declare(&exact), declare("float64"));
    Some((format!("float64 would round {}", quoted(value)), hint))
}

/// The message and the hint.
fn mismatch(check: &ColumnCheck, style: NumberStyle, value: &[u8]) -> (String, String) {
    let kind = check.declaration.kind;
    let found = quoted(value);
    let is_inferred = check.source != TypeSource::User;
    let wider = column_option("type", check.name, &wider_type(kind, style, value, is_inferred));
    match kind {
        _ if check.source == TypeSource::Dataset => (
            format!("expected {kind}, as in the dataset, found {found}"),
            format!("pass {wider} to change the stored column too; or ⟨null⟩ or a format that reads it; or {SKIP}"),
        ),
        _ if check.source == TypeSource::Operand => (
            format!("expected {kind}, as in the earlier loads that made text of it, found {found}"),
            format!("pass {} to take it as it is written, or {SKIP}", column_option("type", check.name, "string")),
        ),
        _ if !is_inferred => (format!("expected {kind}, found {found}"), format!("pass {wider}, or {SKIP}")),
        Type::Varchar(0) => (
            format!("expected no value, as in the first records, found {found}"),
            format!("pass ⟨keep_empty⟩, or {SKIP}"),
        ),
        _ => (
            format!("expected {kind}, as in the first records, found {found}"),
            format!("raise ⟨infer_rows⟩, or pass {wider}, or {SKIP}"),
        ),
    }
}

/// A type that would hold a value that `declared` does not.
fn wider_type(declared: Type, style: NumberStyle, value: &[u8], is_inferred: bool) -> String {
    let name =
        match Number::scan(trimmed(value), style).filter(|number| declared.is_number() && number.is_in_float_range()) {
            // A declared number would lose the zeros of 007.
            Some(number) if is_inferred && number.traits & (NUMBER_CODE | NUMBER_GROUPED) != 0 => "string",
            Some(number)
                if number.traits & (NUMBER_FRACTION | NUMBER_SCIENTIFIC | NUMBER_PAST_INT64) == 0
                    && !matches!(declared.kind(), Kind::Decimal | Kind::Float) =>
            {
                "int64"
            }
            Some(number) if declared.kind() == Kind::Decimal && number.traits & NUMBER_SCIENTIFIC == 0 => {
                let scale = number.fraction_digits.max(declared.scale().into());
                if number.whole_digits + scale <= DECIMAL_DIGITS {
                    return format!("decimal({DECIMAL_DIGITS},{scale})");
                }
                "string"
            }
            Some(number) if !number.is_rounded() => "float64",
            _ => "string",
        };
    name.into()
}

fn violation(name: &str, declaration: &Declaration, breach: Option<ConstraintViolation>, value: &[u8]) -> String {
    let limits = &declaration.constraints;
    let bound = |text: &Option<String>| shortened(text.as_deref().unwrap_or_default());
    let characters = |length: Option<u32>| counted(length.unwrap_or(0).into(), "character");
    let Some(breach) = breach else { return format!("{} is required, and has no value", quoted(name)) };
    let expected = match breach {
        ConstraintViolation::MinLength => format!("at least {}", characters(limits.min_length)),
        ConstraintViolation::MaxLength | ConstraintViolation::Capacity => {
            format!("at most {}", characters(limits.max_length))
        }
        ConstraintViolation::Minimum => format!("at least {}", bound(&limits.minimum)),
        ConstraintViolation::Maximum => format!("at most {}", bound(&limits.maximum)),
        ConstraintViolation::Pattern => {
            format!("a match for {}", shortened(limits.pattern.as_ref().map_or("", |regex| &regex.source)))
        }
        ConstraintViolation::Allowed => format!("one of {}", listed(limits.allowed.iter().map(quoted), 5)),
    };
    format!("expected {expected}, found {}", quoted(value))
}
