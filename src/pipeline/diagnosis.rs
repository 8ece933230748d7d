//! Explains a bad record. The engines find faults and count them; only those that are shown come here.

use crate::abi::*;
use crate::dialect::{Dialect, Field, Grammar, Scanned, Scanner, Spaces};
use crate::display::{counted, quoted, shell_word};
use crate::engine::Scan;
use crate::fault::{Excerpt, Fault, FaultKind, Position};
use crate::schema::{Declaration, Type};
use crate::values::{Breach, CellReader, Number, trimmed};
use indicatif::HumanBytes;
use std::ops::Range;

const SKIP: &str = "--on-error skip to leave such records out";

/// One input, as the engines read it.
pub struct Diagnoser<'a> {
    pub file: &'a str,
    pub scan: &'a Scan<'a>,
    /// Of the input's fields.
    pub names: &'a [String],
    /// For each of the scan's rules.
    pub declarations: &'a [Option<(&'a str, &'a Declaration)>],
}

/// What is wrong, and where in the text.
struct Finding {
    kind: FaultKind,
    field: Option<usize>,
    source: Range<usize>,
    message: String,
    hint: String,
}

impl Diagnoser<'_> {
    /// The faults of the record at `position`, in column order.
    pub fn faults(&self, position: Position) -> Vec<Fault> {
        let scan = self.scan;
        let mut scanner = Scanner::new(scan.grammar, scan.shape.max_record_bytes as usize);
        let scanned = scanner.scan(scan.text, position.offset);
        let record = scanner.judge(&scan.shape, &scanned);
        let mut findings = match FaultKind::of_structure(record.verdict) {
            Some(kind) => vec![self.structure(kind, &scanner, &scanned)],
            None => self.values(&scanner, &scanned),
        };
        findings.sort_by_key(|finding| finding.field);
        let fault = |finding: Finding| Fault {
            file: self.file.into(),
            position,
            column: finding.field.map(|field| (field + 1, self.names.get(field).cloned())),
            kind: finding.kind,
            message: finding.message,
            hint: finding.hint,
            excerpt: Excerpt::new(scan.text, position, finding.source),
        };
        findings.into_iter().map(fault).collect()
    }

    /// The fault of a sound record, in which an expression overflowed.
    pub fn overflow(&self, position: Position, record: &Record, expression: &str) -> Fault {
        Fault {
            file: self.file.into(),
            position,
            column: None,
            kind: FaultKind::TypeMismatch,
            message: format!("overflow in {expression}"),
            hint: format!("guard it with CASE, or make numbers floats (1e0 * a * b), or pass {SKIP}"),
            excerpt: Excerpt::new(self.scan.text, position, position.offset..position.offset + record.length as usize),
        }
    }

    fn structure(&self, kind: FaultKind, scanner: &Scanner, record: &Scanned) -> Finding {
        let (text, fields, expected) = (self.scan.text, scanner.fields(), self.scan.shape.columns as usize);
        let count = format!("expected {}, found {}", counted(expected as u64, "column"), scanner.field_count());
        let marked = |mark: u16| fields.iter().position(|field| field.marks & mark != 0);
        let source_of =
            |field: Option<usize>| field.map_or(record.start..record.end, |field| fields[field].source.clone());
        let (field, source, message, hint) = match kind {
            FaultKind::TooFewColumns => (
                Some(fields.len()),
                record.end..record.end,
                count,
                format!("pass --pad-short to fill the rest with nulls, or {SKIP}"),
            ),
            FaultKind::TooManyColumns => (
                Some(expected),
                fields[expected].source.start..record.end,
                count,
                format!("quote any field that holds the delimiter, or pass {SKIP}"),
            ),
            FaultKind::UnclosedQuote => {
                let field = marked(MARK_UNCLOSED_QUOTE);
                (
                    field,
                    source_of(field),
                    "this quote is never closed".into(),
                    format!("close it; or pass --quote none if quotes are plain text, or {SKIP}"),
                )
            }
            FaultKind::TextAfterQuote => {
                let field = marked(MARK_TEXT_AFTER_QUOTE);
                (
                    field,
                    source_of(field),
                    "text follows the closing quote".into(),
                    format!("double the quotes inside a quoted field; or pass --quote none, or {SKIP}"),
                )
            }
            FaultKind::InvalidEncoding => {
                let at = record.start
                    + str::from_utf8(&text[record.start..record.end]).err().map_or(0, |error| error.valid_up_to());
                let field = fields.iter().position(|field| field.source.contains(&at));
                (
                    field,
                    at..at + 1,
                    "these bytes are not valid in the file's encoding".into(),
                    format!("name the right one with --encoding, or pass {SKIP}"),
                )
            }
            _ => {
                let limit = HumanBytes(self.scan.shape.max_record_bytes.into());
                (
                    None,
                    record.start..record.start,
                    format!("the record is longer than {limit}"),
                    "raise --max-record-size, if the file's line ends are right".into(),
                )
            }
        };
        Finding {
            kind,
            field,
            source,
            message,
            hint: (!record.too_long).then(|| self.cure(kind, record)).flatten().unwrap_or(hint),
        }
    }

    /// A flag under which the record would be sound.
    fn cure(&self, kind: FaultKind, record: &Scanned) -> Option<String> {
        let (dialect, shape) = (&self.scan.grammar.dialect, &self.scan.shape);
        let others = [
            ("--trim", Dialect { spaces: Spaces::Trimmed, ..dialect.clone() }),
            ("--escape '\\'", Dialect { escape: Some(b'\\'), ..dialect.clone() }),
            ("--comment '#'", Dialect { comment: Some(b'#'), ..dialect.clone() }),
        ];
        let cures = |other: &Dialect| {
            let grammar = Grammar::new(other.clone());
            let mut scanner = Scanner::new(&grammar, shape.max_record_bytes as usize);
            let scanned = scanner.scan(&self.scan.text[..record.next], record.start);
            matches!(scanner.judge(shape, &scanned).verdict, VERDICT_ROW | VERDICT_IGNORED)
        };
        let is_last = record.next == self.scan.text.len() && kind == FaultKind::TooFewColumns;
        let flag = others
            .iter()
            .find(|(_, other)| other != dialect && cures(other))
            .map(|(flag, _)| format!("the record reads correctly with {flag}"));
        flag.or_else(|| is_last.then(|| "the file may be cut short; pass --skip-footer 1 if this is a footer, or --pad-short, or --on-error skip".into()))
    }

    fn values(&self, scanner: &Scanner, record: &Scanned) -> Vec<Finding> {
        let rules = &self.scan.rules;
        let check = |(rule, declared): (&ColumnRule, &Option<(&str, &Declaration)>)| {
            let (name, declaration) = (*declared)?;
            let field: Option<&Field> = scanner.fields().get(rule.source as usize);
            let value = field.map_or(&[][..], |field| scanner.value(field));
            let is_quoted = field.is_some_and(|field| field.quoted);
            let mut reader = CellReader::new(rules, rule);
            let (status, cell) = reader.read(value, is_quoted, 0);
            let (kind, (message, hint)) = match status {
                Status::Null | Status::Valid => return None,
                Status::Mismatch => {
                    let wider = shell_word(&format!("{name}={}", wider_type(declaration.kind, rule.style, value)));
                    (
                        FaultKind::TypeMismatch,
                        (
                            format!("expected {}, found {}", declaration.kind, quoted(value)),
                            format!("pass --type {wider}, or {SKIP}"),
                        ),
                    )
                }
                Status::Violation => {
                    let optional = ColumnRule { flags: rule.flags & !RULE_REQUIRED, ..*rule };
                    let is_null = CellReader::new(rules, &optional).read(value, is_quoted, 0).0 == Status::Null;
                    let breach = if is_null { None } else { reader.breach(value, cell) };
                    (
                        FaultKind::Constraint,
                        (
                            violation(name, declaration, breach, value),
                            format!("mend the value or the schema, or pass {SKIP}"),
                        ),
                    )
                }
            };
            let source = field.map_or(record.end..record.end, |field| field.source.clone());
            Some(Finding {
                kind,
                field: (rule.source < SOURCE_NAME).then_some(rule.source as usize),
                source,
                message,
                hint,
            })
        };
        rules.columns.iter().zip(self.declarations).filter_map(check).collect()
    }
}

/// A type that would hold a value that `declared` does not.
fn wider_type(declared: Type, style: NumberStyle, value: &[u8]) -> &'static str {
    match Number::scan(trimmed(value), style).filter(|number| declared.is_number() && number.is_in_float_range()) {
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

fn violation(name: &str, declaration: &Declaration, breach: Option<Breach>, value: &[u8]) -> String {
    let limits = &declaration.constraints;
    let bound = |text: &Option<String>| crate::display::shortened(text.as_deref().unwrap_or_default());
    let expected = match breach {
        None => return format!("{} is required, and has no value", quoted(name)),
        Some(Breach::MinLength) => format!("at least {}", counted(limits.min_length.unwrap_or(0).into(), "character")),
        Some(Breach::MaxLength | Breach::Capacity) => {
            format!("at most {}", counted(limits.max_length.unwrap_or(0).into(), "character"))
        }
        Some(Breach::Minimum) => format!("at least {}", bound(&limits.minimum)),
        Some(Breach::Maximum) => format!("at most {}", bound(&limits.maximum)),
        Some(Breach::Allowed) => format!("one of {}", crate::display::listed(limits.allowed.iter().map(quoted), 5)),
    };
    format!("expected {expected}, found {}", quoted(value))
}
