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
        let text = format!("has spreadsheet formulas (=\"...\"), and the text inside each is read{remedy}");
        return Some(Advice::Note(text));
    }
    if column.declaration.is_some() {
        return None;
    }
    let mut values = sampled_values(plan, index).peekable();
    let name = column.name.as_str();
    match (&decision.warning, decision.format.kind) {
        (None, Type::String) => {
            let numbers: Option<Vec<_>> = values.map(|value| may_be_number(value).then_some(value)).collect();
            spelling_note(plan, name, &numbers?).map(Advice::Note)
        }
        (None, Type::Float(_)) if decision.format.style.mark == b'.' => {
            let (short, long) = looks::colliding_codes(values)?;
            let (short, long, flag) = (quoted(short), quoted(long), column_option("type", name, "string"));
            let text = format!("is float64, so {short} and {long} are one number; if they are codes, pass {flag}");
            Some(Advice::Warning(text))
        }
        (None, Type::Int(_)) => {
            let (example, flag) = (quoted(values.peek()?), column_option("date_format", name, "%Y%m%d"));
            let note = || Advice::Note(format!("is int64; if {example} is a date, pass {flag}"));
            values.all(looks::is_compact_date).then(note)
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
fn sampled_values(plan: &Plan, index: usize) -> impl Iterator<Item = &[u8]> {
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
    (looks::is_plain_number(value) || reads_if_declared(value)) && !looks::is_address(value)
}

/// For text whose values are all numbers, some in a spelling that needs a flag.
fn spelling_note(plan: &Plan, name: &str, values: &[&[u8]]) -> Option<String> {
    let (example, cause, remedy) = match looks::decimal_comma_example(values).filter(|_| !plan.reads_decimal_commas()) {
        Some(one) if one.contains(&b',') => (one, "comma in", "if it is a decimal comma, pass ⟨decimal_comma⟩".into()),
        Some(one) => (one, "points in", "if they are for thousands, pass ⟨thousands=.⟩".into()),
        None if values.iter().all(|value| reads_if_declared(value)) => {
            let one = *values.iter().find(|value| !looks::is_plain_number(value))?;
            let cause = if affix_of(one).is_some() { "sign in" } else { "format of" };
            (one, cause, format!("to read the numbers, pass {}", column_option("type", name, "float64")))
        }
        None => return None,
    };
    Some(format!("stays text because of the {cause} {}; {remedy}", quoted(example)))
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
        let [as_text, as_family] = ["string", FAMILY_TYPES[family]].map(|kind| column_option("type", name, kind));
        format!("pass {as_text} if text is right, or validate with {as_family} to list such values")
    }
}

/// `values` are those of the samples.
fn explain(plan: &Plan, name: &str, warning: &TypeWarning, values: &[&[u8]]) -> String {
    let typed = |kind: &str| column_option("type", name, kind);
    let dated = |pattern: u8| column_option("date_format", name, plan.columns.patterns.format(pattern));
    let example = values.iter().find(|text| !text.iter().all(u8::is_ascii_digit)).map_or("its values".into(), quoted);
    let (cause, remedy) = match *warning {
        TypeWarning::Mismatch { family, ref first, count } => {
            let file = if plan.has_several_inputs() { format!("{}, ", first.file) } else { String::new() };
            let others = if count > 1 { format!(" and {}", counted(count - 1, "other value")) } else { String::new() };
            let cause = format!("{} ({file}line {}){others}", quoted(&first.value), first.line);
            let remedy = mismatch_remedy(plan, name, family, first, count);
            return format!("holds {}, but stays text because of {cause}; {remedy}", FAMILY_NAMES[family]);
        }
        TypeWarning::Rounded => {
            let cause = "rounds some of its values, since no decimal holds them all";
            return format!("is float64, which {cause}; to keep every digit, pass {}", typed("string"));
        }
        TypeWarning::PointOrThousands => (
            format!("the point in {example} could be for thousands"),
            "if it is, pass ⟨thousands=.⟩ and if not, ⟨thousands=,⟩".into(),
        ),
        TypeWarning::NumberStyle => (
            format!("the mark in {example} could be decimal or for thousands"),
            "pass ⟨decimal_comma⟩, or ⟨thousands=,⟩".into(),
        ),
        TypeWarning::InputsDiffer => (INPUTS_DIFFER.into(), READ_APART.into()),
        TypeWarning::Addresses => {
            (format!("{example} looks like an IP address"), format!("for numbers, pass {}", typed("int64")))
        }
        TypeWarning::SpacedDigits => {
            (format!("{example} could be a code"), "for numbers, pass ⟨thousands=space⟩".into())
        }
        TypeWarning::DateOrder(one, other) => {
            (format!("{example} could be day or month first"), format!("pass {} or {}", dated(one), dated(other)))
        }
        TypeWarning::ShortYears(patterns) => {
            let flags: Vec<_> = (0..MAX_PATTERNS as u8).filter(|index| patterns >> index & 1 == 1).map(dated).collect();
            let order = if flags.len() > 1 { ", and could be day or month first" } else { "" };
            (format!("{example} has no century{order}"), format!("for 1969 to 2068, pass {}", flags.join(" or ")))
        }
        TypeWarning::MixedSpellings { family } => (
            format!("its {} have several formats", FAMILY_NAMES[family]),
            format!("validate with {} to find the odd ones", typed(FAMILY_TYPES[family])),
        ),
        TypeWarning::MixedZones => (
            "only some of its times have a zone".into(),
            format!(
                "pass ⟨timezone⟩ to say where the rest were taken, or {} to take them as UTC",
                typed("timestamptz")
            ),
        ),
        TypeWarning::NanosOutOfRange => (
            "it needs nanoseconds, which only reach from 1677 to 2262".into(),
            "to cut them, pass ⟨timestamp_unit=us⟩".into(),
        ),
    };
    format!("stays text, since {cause}; {remedy}")
}

/// One warning and one note at most of the written columns' types, and what the options did or failed to do.
pub fn advise(findings: &Findings, context: &JobContext) {
    let Findings { plan, inferred, evidence } = *findings;
    let (mut warnings, mut notes, mut cuts) = (Vec::new(), Vec::new(), Vec::new());
    for (index, format) in inferred.formats() {
        let name = quoted(&plan.columns.all[index].name);
        match advice(findings, index) {
            Some(Advice::Warning(text)) => warnings.push(format!("column {name} {text}")),
            Some(Advice::Note(text)) => notes.push(format!("column {name} {text}")),
            None => {}
        }
        if let (Type::Timestamp { unit, .. }, cut @ 1..) = (format.kind, evidence.columns[index].summary.cut) {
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
