//! Explains a bad record. The engines find errors and count them; only those that are shown come here.

use crate::abi::*;
use crate::detect::{CUTS_EVERY_INPUT, ErrorContext, footer_length, looks_like_footer};
use crate::dialect::Position;
use crate::dialect::charset::{CharsetSigns, Encoding, guess_encoding};
use crate::dialect::{Dialect, Field, Grammar, ScannedRecord, Scanner, Spaces};
use crate::error::{DataError, DataErrorKind, Excerpt};
use crate::expr::ErrorCause;
use crate::messages::{column_option, counted, input_name, listed, quoted};
use crate::schema::{Declaration, Type};
use crate::values::{CellReader, ClockChange, ConstraintViolation, Number, Rules, trimmed};
use indicatif::HumanBytes;
use std::ops::Range;

/// The most bytes of a line that a hint shows before an invalid one.
const SHOWN_BEFORE_INVALID: usize = 24;
const SKIP: &str = "⟨on_error=skip⟩ to leave such records out";

/// A record, and how its input is read.
pub struct BadRecord<'a> {
    pub file: &'a str,
    pub grammar: &'a Grammar,
    pub shape: RecordShape,
    /// Of the input's fields.
    pub names: &'a [String],
    pub position: Position,
    /// From the record's start to its end, or further.
    pub text: &'a [u8],
    /// From the record's start to its input's end, if that is near and has arrived.
    /// It has, at any chunk size, for the last record and for the lines of a footer.
    pub rest: Option<&'a [u8]>,
    pub context: ErrorContext,
    pub encoding: Encoding,
    pub charset_signs: CharsetSigns,
}

/// What a column's values are checked against.
pub struct Check<'a> {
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
}

/// What is wrong, and where in the text.
struct Finding {
    kind: DataErrorKind,
    field: Option<usize>,
    source: Range<usize>,
    message: String,
    hint: String,
}

impl BadRecord<'_> {
    fn scan(&self) -> (Scanner<'_>, ScannedRecord) {
        let mut scanner = Scanner::new(self.grammar, self.shape.max_record_bytes as usize);
        let scanned = scanner.scan(self.text, 0);
        (scanner, scanned)
    }

    /// Its one error, if it is malformed.
    pub fn structure_error(&self) -> Option<DataError> {
        let (scanner, scanned) = self.scan();
        let kind = DataErrorKind::of_structure(scanner.judge(&self.shape, &scanned).verdict)?;
        Some(self.error(self.structure(kind, &scanner, &scanned)))
    }

    /// The errors of a sound record's values, in column order. `checks` has an entry for each rule.
    pub fn value_errors(&self, rules: &Rules, checks: &[Option<Check>]) -> Vec<DataError> {
        let (scanner, scanned) = self.scan();
        let mut findings = values(rules, checks, &scanner, &scanned);
        findings.sort_by_key(|(_, finding)| finding.field);
        // A schema names the columns of an input that has no header.
        let error = |(name, finding): (&str, Finding)| DataError {
            column_name: finding.field.map(|_| name.into()),
            ..self.error(finding)
        };
        findings.into_iter().map(error).collect()
    }

    /// The error of a sound record, for which an expression has no value.
    pub fn expression_error(&self, record: &Record, expression: &str, cause: ErrorCause) -> DataError {
        let (message, remedy) = match cause {
            ErrorCause::Cast(kind) => (
                format!("a value does not fit {kind} in {expression}"),
                "round it or cast to a wider type; TRY_CAST makes it null",
            ),
            ErrorCause::LongString => {
                (format!("a string grows past the record limit in {expression}"), "raise ⟨max_record_size⟩")
            }
            _ => (format!("overflow in {expression}"), "guard it with CASE, or make numbers floats (1e0 * a * b)"),
        };
        let hint = format!("{remedy}, or pass {SKIP}");
        self.error(Finding {
            kind: DataErrorKind::TypeMismatch,
            field: None,
            source: 0..record.length as usize,
            message,
            hint,
        })
    }

    /// The error of a sound record that repeats a key. `first` is where that first stood: its input, if another, and line.
    pub fn repeat(&self, key: &[String], first: Option<(Option<&str>, u64)>) -> DataError {
        let (scanner, scanned) = self.scan();
        let field = key.iter().find_map(|name| self.names.iter().position(|own| own == name));
        let source = field.and_then(|field| scanner.fields().get(field)).map(|field| field.source.clone());
        let first = match first {
            Some((Some(file), line)) => format!("{}, line {line}", input_name(file)),
            Some((None, line)) => format!("line {line}"),
            None => "an earlier line".into(),
        };
        self.error(Finding {
            kind: DataErrorKind::Constraint,
            field,
            source: match source {
                Some(source) if key.len() == 1 => source,
                _ => 0..scanned.end,
            },
            message: format!("the key {} is the same as on {first}", listed(key.iter().map(quoted), 8)),
            hint: "remove one of the two, or pass ⟨rejects=FILE⟩ to keep the first and put the others there".into(),
        })
    }

    fn error(&self, finding: Finding) -> DataError {
        let Position { offset, line, record } = self.position;
        DataError {
            line: Some(line),
            record: Some(record),
            offset: Some(offset),
            column: finding.field.map(|field| field + 1),
            column_name: finding.field.and_then(|field| self.names.get(field).cloned()),
            excerpt: Excerpt::new(self.text, self.grammar.dialect.line_end, line, finding.source).to_string(),
            ..DataError::new(finding.kind, Some(self.file), finding.message, finding.hint)
        }
    }

    fn structure(&self, kind: DataErrorKind, scanner: &Scanner, record: &ScannedRecord) -> Finding {
        let text = self.text;
        let fields = scanner.fields();
        let expected = self.shape.columns as usize;
        let count = format!("expected {}, found {}", counted(expected as u64, "column"), scanner.field_count());
        let marked = |mark: u16| fields.iter().position(|field| field.marks & mark != 0);
        let source_of =
            |field: Option<usize>| field.map_or(record.start..record.end, |field| fields[field].source.clone());
        let (field, source, message, hint) = match kind {
            DataErrorKind::TooFewColumns => (
                Some(fields.len()),
                record.end..record.end,
                count,
                format!("pass ⟨pad_short⟩ to fill the rest with nulls, or {SKIP}"),
            ),
            DataErrorKind::TooManyColumns => (
                Some(expected),
                fields[expected].source.start..record.end,
                count,
                format!("quote any field that holds the delimiter, or pass {SKIP}"),
            ),
            DataErrorKind::UnclosedQuote => {
                let field = marked(MARK_UNCLOSED_QUOTE);
                (
                    field,
                    source_of(field),
                    "this quote is never closed".into(),
                    format!("close it; or pass ⟨quote=none⟩ if quotes are plain text, or {SKIP}"),
                )
            }
            DataErrorKind::TextAfterQuote => {
                let field = marked(MARK_TEXT_AFTER_QUOTE);
                (
                    field,
                    source_of(field),
                    "text follows the closing quote".into(),
                    format!("double the quotes inside a quoted field; or pass ⟨quote=none⟩, or {SKIP}"),
                )
            }
            DataErrorKind::InvalidEncoding => {
                let at = record.start
                    + str::from_utf8(&text[record.start..record.end]).err().map_or(0, |error| error.valid_up_to());
                let field = fields.iter().position(|field| field.source.contains(&at));
                (
                    field,
                    at..at + 1,
                    format!("these bytes are not valid {}", self.encoding.name()),
                    self.encoding_hint(record.start..record.end, at),
                )
            }
            _ => {
                let limit = HumanBytes(self.shape.max_record_bytes.into());
                (
                    None,
                    record.start..record.start,
                    format!("the record is longer than {limit}"),
                    "raise ⟨max_record_size⟩, if the file's line ends are right".into(),
                )
            }
        };
        let mut finding = Finding { kind, field, source, message, hint };
        let cure = if record.too_long || kind == DataErrorKind::InvalidEncoding { None } else { self.cure(record) };
        if matches!(kind, DataErrorKind::TooFewColumns | DataErrorKind::TooManyColumns) {
            self.explain_width(&mut finding, cure, scanner, record);
        } else if let Some(cure) = cure {
            finding.hint = cure;
        }
        finding
    }

    /// Shows the line round an invalid byte as the likely encodings would read it.
    fn encoding_hint(&self, record: Range<usize>, at: usize) -> String {
        if self.encoding != Encoding::UTF_8 {
            return "fix them, or name the file's real encoding with ⟨encoding⟩".into();
        }
        let guess = self.charset_signs.guess.unwrap_or_else(|| guess_encoding(&self.text[record.clone()]));
        let mut encodings = vec![encoding_rs::WINDOWS_1252, guess];
        encodings.dedup();
        let before = &self.text[record.start..at];
        let line_start = memchr::memrchr2(b'\r', b'\n', before).map_or(0, |end| end + 1);
        let line = &self.text[record.start + line_start..record.end];
        let line = &line[..memchr::memchr2(b'\r', b'\n', line).unwrap_or(line.len())];
        let hidden = (before.len() - line_start).saturating_sub(SHOWN_BEFORE_INVALID);
        let hidden = line[..hidden].iter().take_while(|byte| byte.is_ascii()).count();
        let choice = |encoding: &&'static encoding_rs::Encoding| {
            let (text, _) = encoding.decode_without_bom_handling(&line[hidden..]);
            let text = format!("{}{text}", if hidden > 0 { "…" } else { "" });
            format!("⟨encoding={}⟩ if the line should read {}", encoding.name().to_lowercase(), quoted(text))
        };
        let choices = encodings.iter().map(choice).collect::<Vec<_>>().join(", or ");
        if self.charset_signs.has_utf8_line {
            return format!("other lines are valid UTF-8, so fix this one, or pass {SKIP}; or pass {choices}");
        }
        format!("pass {choices}; or name another encoding")
    }

    /// Names what a record of the wrong width is, if it is no row. Padding such a record would make up data.
    fn explain_width(&self, finding: &mut Finding, cure: Option<String>, scanner: &Scanner, record: &ScannedRecord) {
        let footer = self.rest.and_then(|rest| footer_length(rest, self.grammar));
        let second_table = self.context.second_table.filter(|table| table.offset <= self.position.offset);
        let cells: Vec<&[u8]> = scanner.fields().iter().map(|field| scanner.value(field)).collect();
        let is_last = self.rest.is_some_and(|rest| rest.len() == record.next);
        if let Some(table) = second_table {
            finding.message += &format!("; a second table starts on line {}", table.line);
            finding.hint = format!(
                "put each table in its own file; or pass ⟨limit={}⟩ to read the first, or ⟨skip_rows={}⟩ to start at the second",
                table.rows_above,
                table.line - 1
            );
        } else if let Some(cure) = cure {
            finding.hint = cure;
        } else if let Some(lines) = footer {
            let skip = lines.saturating_add(self.context.skipped_footer);
            let reach = if self.context.has_other_inputs { CUTS_EVERY_INPUT } else { "" };
            finding.hint = format!(
                "this looks like a footer of {}; to leave it out, pass ⟨skip_footer={skip}⟩{reach}",
                counted(lines as u64, "line")
            );
        } else if looks_like_footer(&cells) || (is_last && self.context.is_unlike_rows(&cells)) {
            finding.hint = format!("this line does not look like a row; remove it, or pass {SKIP}");
        } else if self.context.is_unlike_rows(&cells) {
            finding.hint =
                format!("this line may start a second table; put each table in its own file, or pass {SKIP}");
        } else if is_last && finding.kind == DataErrorKind::TooFewColumns {
            finding.hint = format!("the file may be cut short; if it is not, {}", finding.hint);
        }
    }

    /// A flag under which the record would be sound.
    fn cure(&self, record: &ScannedRecord) -> Option<String> {
        let dialect = &self.grammar.dialect;
        let shape = &self.shape;
        let others = [
            ("⟨trim⟩", Dialect { spaces: Spaces::Trimmed, ..dialect.clone() }),
            ("⟨escape=\\⟩", Dialect { escape: Some(b'\\'), ..dialect.clone() }),
            ("⟨comment=#⟩", Dialect { comment: Some(b'#'), ..dialect.clone() }),
        ];
        let cures = |other: &Dialect| {
            let grammar = Grammar::new(other.clone());
            let mut scanner = Scanner::new(&grammar, shape.max_record_bytes as usize);
            let scanned = scanner.scan(&self.text[..record.next], record.start);
            matches!(scanner.judge(shape, &scanned).verdict, VERDICT_ROW | VERDICT_IGNORED)
        };
        let (flag, _) = others.iter().find(|(_, other)| other != dialect && cures(other))?;
        Some(format!("the record reads correctly with {flag}"))
    }
}

fn values<'a>(
    rules: &Rules,
    checks: &[Option<Check<'a>>],
    scanner: &Scanner,
    record: &ScannedRecord,
) -> Vec<(&'a str, Finding)> {
    let finding = |(rule, check): (&ColumnRule, &Option<Check<'a>>)| {
        let check = check.as_ref()?;
        let field: Option<&Field> = scanner.fields().get(rule.source as usize);
        let value = field.map_or(&[][..], |field| scanner.value(field));
        let is_quoted = field.is_some_and(|field| field.quoted);
        let mut reader = CellReader::new(rules, rule);
        let (status, cell) = reader.read(value, is_quoted, 0);
        let text = rule.formula_text(value).unwrap_or(value);
        let (kind, (message, hint)) = match status {
            Status::Null | Status::Valid => return None,
            Status::Mismatch => {
                let words = changed_clocks(rules, rule, check, text)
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
        let field = (rule.source < SOURCE_NAME).then_some(rule.source as usize);
        Some((check.name, Finding { kind, field, source, message, hint }))
    };
    rules.columns.iter().zip(checks).filter_map(finding).collect()
}

/// The value's cell under the rule without some of its flags, and without its limits.
fn cell_without(flags: u32, rules: &Rules, rule: &ColumnRule, value: &[u8]) -> Option<i128> {
    let looser = ColumnRule { flags: rule.flags & !(flags | RULE_LIMITED), ..*rule };
    let (status, cell) = CellReader::new(rules, &looser).read(value, true, 0);
    (status == Status::Valid).then_some(cell)
}

/// The message and the hint, if the value is a local time that was skipped or repeated.
fn changed_clocks(rules: &Rules, rule: &ColumnRule, check: &Check, value: &[u8]) -> Option<(String, String)> {
    if rule.flags & RULE_LOCAL_ZONE == 0 {
        return None;
    }
    let zone = &check.declaration.times.zone.as_ref()?.name;
    let local = cell_without(RULE_LOCAL_ZONE, rules, rule, value)? as i64;
    let message = match rules.clock_change(rule, local.div_euclid(rule.units_per_second()))? {
        ClockChange::Skipped => format!("{} never came in {zone}, since the clocks went forward", quoted(value)),
        ClockChange::Repeated => format!("{} came twice in {zone}, since the clocks went back", quoted(value)),
    };
    Some((message, format!("pass ⟨dst=earlier⟩ or ⟨dst=later⟩, or {SKIP}")))
}

/// The message and the hint, if the value is a number that is refused only because it would be rounded.
fn rounding(rules: &Rules, rule: &ColumnRule, check: &Check, value: &[u8]) -> Option<(String, String)> {
    if rule.flags & RULE_UNROUNDED == 0 {
        return None;
    }
    cell_without(RULE_UNROUNDED, rules, rule, value)?;
    let declare = |kind: &str| column_option("type", check.name, kind);
    let digits = match Number::scan(trimmed(value), rule.style) {
        Some(number) => (number.whole_digits, number.fraction_digits),
        // Text stands round the number.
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
fn mismatch(check: &Check, style: NumberStyle, value: &[u8]) -> (String, String) {
    let kind = check.declaration.kind;
    let found = quoted(value);
    let is_inferred = check.source != TypeSource::User;
    let wider = column_option("type", check.name, wider_type(kind, style, value, is_inferred));
    match kind {
        _ if check.source == TypeSource::Dataset => (
            format!("expected {kind}, as in the dataset, found {found}"),
            format!("pass any ⟨type⟩, ⟨null⟩, ⟨timezone⟩ and format flags that earlier loads had, or {SKIP}"),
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
fn wider_type(declared: Type, style: NumberStyle, value: &[u8], is_inferred: bool) -> &'static str {
    match Number::scan(trimmed(value), style).filter(|number| declared.is_number() && number.is_in_float_range()) {
        // A declared number would lose the zeros of 007.
        Some(number) if is_inferred && number.traits & (NUMBER_CODE | NUMBER_GROUPED) != 0 => "string",
        Some(number)
            if number.traits & (NUMBER_FRACTION | NUMBER_SCIENTIFIC | NUMBER_PAST_INT64) == 0
                && declared.kind() != Kind::Decimal =>
        {
            "int64"
        }
        Some(number) if number.traits & NUMBER_PAST_FLOAT == 0 => "float64",
        _ => "string",
    }
}

fn violation(name: &str, declaration: &Declaration, breach: Option<ConstraintViolation>, value: &[u8]) -> String {
    let limits = &declaration.constraints;
    let bound = |text: &Option<String>| crate::messages::shortened(text.as_deref().unwrap_or_default());
    let expected = match breach {
        None => return format!("{} is required, and has no value", quoted(name)),
        Some(ConstraintViolation::MinLength) => {
            format!("at least {}", counted(limits.min_length.unwrap_or(0).into(), "character"))
        }
        Some(ConstraintViolation::MaxLength | ConstraintViolation::Capacity) => {
            format!("at most {}", counted(limits.max_length.unwrap_or(0).into(), "character"))
        }
        Some(ConstraintViolation::Minimum) => format!("at least {}", bound(&limits.minimum)),
        Some(ConstraintViolation::Maximum) => format!("at most {}", bound(&limits.maximum)),
        Some(ConstraintViolation::Pattern) => {
            format!(
                "a match for {}",
                crate::messages::shortened(limits.pattern.as_ref().map_or("", |regex| &regex.source))
            )
        }
        Some(ConstraintViolation::Allowed) => format!("one of {}", listed(limits.allowed.iter().map(quoted), 5)),
    };
    format!("expected {expected}, found {}", quoted(value))
}
