//! Tells why a column's type may not be what the user expects, and which flag helps.

use super::{Findings, idle_options, looks};
use crate::abi::*;
use crate::detect::{CUTS_EVERY_INPUT, Cell};
use crate::infer::{FirstMismatch, INPUTS_DIFFER, READ_APART, TypeWarning};
use crate::messages::{column_option, counted, quoted, shortened};
use crate::plan::Plan;
use crate::runtime::JobContext;
use crate::schema::{ColumnFormat, NullWords, Type};
use crate::values::{affix_of, is_null_word, reads_if_declared, trimmed};

const COLUMNS_WARNED_OF: usize = 5;
const FAMILY_NAMES: [&str; FAMILIES] = ["true or false", "numbers", "times", "dates"];
const FAMILY_TYPES: [&str; FAMILIES] = ["bool", "float64", "time", "timestamp"];

pub enum Advice {
    Warning(String),
    Note(String),
}

/// What there is to say of one column, as the rest of a sentence that starts with its name.
pub fn advice(&Findings { plan, inferred, evidence }: &Findings, index: usize) -> Option<Advice> {
    let column = &plan.columns.all[index];
    let decision = &inferred.decisions[index];
    let summary = &evidence.columns[index].summary;
    if summary.traits & TRAIT_FORMULA != 0 {
        let remedy = if column.declaration.is_none() { "; ⟨all_strings⟩ keeps them whole" } else { "" };
        return Some(Advice::Note(format!(
            "has spreadsheet formulas (=\"...\"), and the text inside each is read{remedy}"
        )));
    }
    if column.declaration.is_some() {
        return None;
    }
    let mut values = sampled_values(plan, index).peekable();
    let name = column.name.as_str();
    match (&decision.warning, decision.reading.kind) {
        (None, Type::String) => {
            let numbers: Option<Vec<_>> =
                values.map(|value| (may_be_number(value) && !looks::is_address(value)).then_some(value)).collect();
            spelling_note(plan, name, &numbers?).map(Advice::Note)
        }
        (None, Type::Float(_)) if decision.reading.style.mark == b'.' => {
            let (short, long) = looks::colliding_codes(values)?;
            Some(Advice::Warning(format!(
                "is float64, so {} and {} are one number; if they are codes, pass {}",
                quoted(short),
                quoted(long),
                column_option("type", name, "string")
            )))
        }
        (None, Type::Int(_)) => {
            let example = *values.peek()?;
            let are_dates = values.all(looks::is_compact_date);
            are_dates.then(|| {
                let flag = column_option("date_format", name, "%Y%m%d");
                Advice::Note(format!("is int64; if {} is a date, pass {flag}", quoted(example)))
            })
        }
        (None, _) => None,
        (Some(warning), _) => {
            let values: Vec<_> = values.collect();
            if let TypeWarning::Mismatch { family: FAMILY_NUMBER, first, .. } = warning
                && reads_if_declared(first.value.as_bytes())
                && let Some(note) = spelling_note(plan, name, &[&[first.value.as_bytes()], &values[..]].concat())
            {
                return Some(Advice::Note(note));
            }
            Some(Advice::Warning(explain(plan, name, warning, &values)))
        }
    }
}

/// A column's sampled values, but for those that would be null in a typed column.
fn sampled_values<'a>(plan: &'a Plan, index: usize) -> impl Iterator<Item = &'a [u8]> {
    // The full test reads each value, which only the user's null words need.
    let has_named_nulls = plan.named_nulls(index) != NullWords::default();
    let is_null = plan.null_test(index, ColumnFormat::of(Type::Bool));
    let has_value = move |cell: &&Cell| {
        let is_usual_null = is_null_word(cell.text()) || cell.text() == b"\\N";
        let is_named_null = has_named_nulls && is_null(&cell.value, cell.quoted);
        !is_usual_null && !is_named_null
    };
    plan.sample(index).filter(has_value).map(Cell::text)
}

/// Whether some flag would have it read as one.
fn may_be_number(value: &[u8]) -> bool {
    looks::is_plain_number(value) || reads_if_declared(value)
}

/// For text whose values are all numbers, some in a spelling that needs a flag.
fn spelling_note(plan: &Plan, name: &str, values: &[&[u8]]) -> Option<String> {
    match looks::decimal_comma_example(values) {
        Some(example) if !plan.reads_decimal_commas() && !example.contains(&b',') => Some(format!(
            "stays text because of the points in {}; if they are for thousands, pass ⟨thousands=.⟩",
            quoted(example)
        )),
        Some(example) if !plan.reads_decimal_commas() => Some(format!(
            "stays text because of the comma in {}; if it is a decimal comma, pass ⟨decimal_comma⟩",
            quoted(example)
        )),
        _ => declarable_note(name, values),
    }
}

/// For spellings that only a declared column reads.
fn declarable_note(name: &str, values: &[&[u8]]) -> Option<String> {
    if !values.iter().all(|value| reads_if_declared(value)) {
        return None;
    }
    let example = values.iter().find(|value| !looks::is_plain_number(value))?;
    let cause = if affix_of(example).is_some() { "the sign in" } else { "the format of" };
    let flag = column_option("type", name, "float64");
    Some(format!("stays text because of {cause} {}; to read the numbers, pass {flag}", quoted(example)))
}

/// What to do about a mismatch. A flag that drops data is offered only for what looks like no data.
fn mismatch_remedy(plan: &Plan, name: &str, family: usize, first: &FirstMismatch, count: u64) -> String {
    let value = trimmed(first.value.as_bytes());
    if count == 1 && first.may_be_footer {
        let reach = if plan.has_several_inputs() { CUTS_EVERY_INPUT } else { "" };
        format!("pass ⟨skip_footer=1⟩{reach} if that row is a footer")
    } else if looks::is_placeholder(value) {
        format!("pass {} if it means no value", column_option("null", name, &shortened(value)))
    } else if count == 1 && first.may_be_heading {
        "pass ⟨skip_after_header=1⟩ if that row holds units, or ⟨header_rows=2⟩ if names".into()
    } else {
        format!(
            "pass {} if text is right, or validate with {} to list such values",
            column_option("type", name, "string"),
            column_option("type", name, FAMILY_TYPES[family])
        )
    }
}

/// `values` are those of the samples.
fn explain(plan: &Plan, name: &str, warning: &TypeWarning, values: &[&[u8]]) -> String {
    let flag = |flag: &str, value: &str| column_option(flag, name, value);
    let date_format = |pattern: &u8| flag("date_format", plan.columns.patterns.format(*pattern));
    let example = values.iter().find(|text| !text.iter().all(u8::is_ascii_digit)).map_or("its values".into(), quoted);
    match warning {
        TypeWarning::Mismatch { family, first, count } => {
            let file = if plan.has_several_inputs() {
                format!("{}, ", first.file)
            } else {
                String::new()
            };
            let others = if *count > 1 { format!(" and {}", counted(count - 1, "other value")) } else { String::new() };
            format!(
                "holds {}, but stays text because of {} ({file}line {}){others}; {}",
                FAMILY_NAMES[*family],
                quoted(&first.value),
                first.line,
                mismatch_remedy(plan, name, *family, first, *count)
            )
        }
        TypeWarning::PointOrThousands => format!(
            "stays text, since the point in {example} could be for thousands; if it is, pass ⟨thousands=.⟩ and if not, ⟨thousands=,⟩"
),
        TypeWarning::NumberStyle => format!(
            "stays text, since the mark in {example} could be decimal or for thousands; pass ⟨decimal_comma⟩, or ⟨thousands=,⟩"
        ),
        TypeWarning::InputsDiffer => format!("stays text, since {INPUTS_DIFFER}; {READ_APART}"),
        TypeWarning::Addresses => {
            format!("stays text, since {example} looks like an IP address; for numbers, pass {}", flag("type", "int64"))
        }
        TypeWarning::SpacedDigits => {
            format!("stays text, since {example} could be a code; for numbers, pass ⟨thousands=space⟩")
        }
        TypeWarning::DateOrder(one, other) => format!(
            "stays text, since {example} could be day or month first; pass {} or {}",
            date_format(one),
            date_format(other)
        ),
        TypeWarning::ShortYears(patterns) => {
            let fitting = (0..MAX_PATTERNS as u8).filter(|pattern| patterns >> pattern & 1 == 1);
            let flags: Vec<String> = fitting.map(|pattern| date_format(&pattern)).collect();
            let order = if flags.len() > 1 { ", and could be day or month first" } else { "" };
            format!("stays text, since {example} has no century{order}; for 1969 to 2068, pass {}", flags.join(" or "))
        }
        TypeWarning::MixedSpellings { family } => {
            format!(
                "stays text, since its {} have several formats; validate with {} to find the odd ones",
                FAMILY_NAMES[*family],
                flag("type", FAMILY_TYPES[*family])
            )
        }
        TypeWarning::MixedZones => format!(
            "stays text, since only some of its times have a zone; pass ⟨timezone⟩ to say where the rest were taken, or {} to take them as UTC",
            flag("type", "timestamptz")
        ),
        TypeWarning::NanosOutOfRange => "stays text, since it needs nanoseconds, which only reach from 1677 to 2262; to cut them, pass ⟨timestamp_unit=us⟩".into(),
        TypeWarning::Rounded => format!(
            "is float64, which rounds some of its values, since no decimal holds them all; to keep every digit, pass {}",
            flag("type", "string")
        ),
    }
}

/// One warning and one note at most of the written columns' types, and what the options did or failed to do.
pub fn advise(findings: &Findings, context: &JobContext) {
    let Findings { plan, inferred, evidence } = *findings;
    let (mut warnings, mut notes, mut cuts) = (Vec::new(), Vec::new(), Vec::new());
    for (index, reading) in inferred.formats() {
        let name = quoted(&plan.columns.all[index].name);
        match advice(findings, index) {
            Some(Advice::Warning(text)) => warnings.push(format!("column {name} {text}")),
            Some(Advice::Note(text)) => notes.push(format!("column {name} {text}")),
            None => {}
        }
        if let (Type::Timestamp { unit, .. }, cut @ 1..) = (reading.kind, evidence.columns[index].summary.cut) {
            cuts.push(format!("cut {} of column {name} to whole {}", counted(cut, "value"), unit.name()));
        }
    }
    idle_options(findings).into_iter().chain(gathered(warnings)).for_each(|warning| context.warn(warning));
    gathered(notes).into_iter().for_each(|note| context.note(note));
    if !cuts.is_empty() {
        context.note(cuts.join("\n  "));
    }
    if let dropped @ 1.. = plan.columns.needed.len() - inferred.output.len() {
        let columns = counted(dropped as u64, "last column");
        context.note(format!("dropped {columns} with no name and no values; ⟨keep_empty⟩ keeps such columns"));
    }
}

fn gathered(mut lines: Vec<String>) -> Option<String> {
    if let Some(more @ 1..) = lines.len().checked_sub(COLUMNS_WARNED_OF) {
        lines.truncate(COLUMNS_WARNED_OF);
        lines.push(format!("and {}; csvgpu schema lists them all", counted(more as u64, "more column")));
    }
    (!lines.is_empty()).then(|| lines.join("\n  "))
}
