//! Tells why a column's type may not be what the user expects, and which flag helps.

use super::{idle_flags, looks};
use crate::abi::*;
use crate::detect::{CUTS_EVERY_INPUT, Cell};
use crate::display::{counted, quoted, shell_word, shortened};
use crate::events::Event;
use crate::plan::{INPUTS_DIFFER, Plan, READ_APART};
use crate::run::Outcome;
use crate::schema::{Doubt, NullWords, Reading, Stray, Type};
use crate::values::{affix_of, is_null_word, reads_if_declared, trimmed};

const COLUMNS_WARNED_OF: usize = 5;
const FAMILY_NAMES: [&str; FAMILIES] = ["true or false", "numbers", "times", "dates"];
const FAMILY_TYPES: [&str; FAMILIES] = ["bool", "float64", "time", "timestamp"];

pub enum Advice {
    Warning(String),
    Note(String),
}

impl From<Advice> for Event {
    fn from(advice: Advice) -> Event {
        match advice {
            Advice::Warning(text) => Event::Warning(text),
            Advice::Note(text) => Event::Note(text),
        }
    }
}

/// What there is to say of one column, as the rest of a sentence that starts with its name.
pub fn advice(plan: &Plan, outcome: &Outcome, index: usize) -> Option<Advice> {
    let column = &plan.columns.all[index];
    let decision = &outcome.typing.decisions[index];
    let summary = &outcome.summaries[index];
    if summary.traits & TRAIT_FORMULA != 0 {
        let remedy = if column.declaration.is_none() { "; --all-strings keeps them whole" } else { "" };
        return Some(Advice::Note(format!(
            "has spreadsheet formulas (=\"...\"), and the text inside each is read{remedy}"
        )));
    }
    if column.declaration.is_some() {
        return None;
    }
    let mut values = sampled_values(plan, index).peekable();
    let name = column.name.as_str();
    match (&decision.doubt, decision.reading.kind) {
        (None, Type::String) if plan.has_addresses(index) => None,
        (None, Type::String) => {
            let numbers: Option<Vec<_>> = values.map(|value| may_be_number(value).then_some(value)).collect();
            spelling_note(plan, name, &numbers?).map(Advice::Note)
        }
        (None, Type::Float(_)) if decision.reading.style.mark == b'.' => {
            let (short, long) = looks::colliding_codes(values)?;
            Some(Advice::Warning(format!(
                "is float64, so {} and {} are one number; if they are codes, pass {}",
                quoted(short),
                quoted(long),
                column_flag("--type", name, "string")
            )))
        }
        (None, Type::Int(_)) => {
            let example = *values.peek()?;
            let are_dates = values.all(looks::is_compact_date);
            are_dates.then(|| {
                let flag = column_flag("--date-format", name, "%Y%m%d");
                Advice::Note(format!("is int64; if {} is a date, pass {flag}", quoted(example)))
            })
        }
        (None, _) => None,
        (Some(doubt), _) => {
            let values: Vec<_> = values.collect();
            if let Doubt::Stray { family: FAMILY_NUMBER, first, .. } = doubt
                && reads_if_declared(first.value.as_bytes())
                && let Some(note) = spelling_note(plan, name, &[&[first.value.as_bytes()], &values[..]].concat())
            {
                return Some(Advice::Note(note));
            }
            Some(Advice::Warning(explain(plan, name, doubt, &values)))
        }
    }
}

/// A flag whose argument is `COL=VALUE`, as it is typed.
fn column_flag(flag: &str, name: &str, value: &str) -> String {
    format!("{flag} {}", shell_word(&format!("{name}={value}")))
}

/// A column's sampled values, but for those that would be null in a typed column.
fn sampled_values<'a>(plan: &Plan<'a>, index: usize) -> impl Iterator<Item = &'a [u8]> {
    // The full test reads each value, which only the user's null words need.
    let has_named_nulls = plan.named_nulls(index) != NullWords::default();
    let is_null = plan.null_test(index, Reading::of(Type::Bool));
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
            "stays text because of the points in {}; if they are for thousands, pass --thousands .",
            quoted(example)
        )),
        Some(example) if !plan.reads_decimal_commas() => Some(format!(
            "stays text because of the comma in {}; if it is a decimal comma, pass --decimal-comma",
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
    let flag = column_flag("--type", name, "float64");
    Some(format!("stays text because of {cause} {}; to read the numbers, pass {flag}", quoted(example)))
}

/// What to do about a stray. A flag that drops data is offered only for what looks like no data.
fn stray_remedy(plan: &Plan, name: &str, family: usize, first: &Stray, count: u64) -> String {
    let value = trimmed(first.value.as_bytes());
    if count == 1 && first.may_be_footer {
        let reach = if plan.has_several_inputs() { CUTS_EVERY_INPUT } else { "" };
        format!("pass --skip-footer 1{reach} if that row is a footer")
    } else if looks::is_placeholder(value) {
        format!("pass {} if it means no value", column_flag("--null", name, &shortened(value)))
    } else if count == 1 && first.may_be_heading && plan.sources.all[first.input].layout().has_header {
        "pass --skip-after-header 1 if that row holds units, or --header-rows 2 if names".into()
    } else {
        format!(
            "pass {} if text is right, or validate with {} to list such values",
            column_flag("--type", name, "string"),
            column_flag("--type", name, FAMILY_TYPES[family])
        )
    }
}

/// `values` are those of the samples.
fn explain(plan: &Plan, name: &str, doubt: &Doubt, values: &[&[u8]]) -> String {
    let flag = |flag: &str, value: &str| column_flag(flag, name, value);
    let date_format = |pattern: &u8| flag("--date-format", plan.columns.patterns.format(*pattern));
    let example = values.iter().find(|text| !text.iter().all(u8::is_ascii_digit)).map_or("its values".into(), quoted);
    match doubt {
        Doubt::Stray { family, first, count } => {
            let file = if plan.has_several_inputs() {
                format!("{}, ", plan.sources.all[first.input].input.name())
            } else {
                String::new()
            };
            let others = if *count > 1 { format!(" and {}", counted(count - 1, "other value")) } else { String::new() };
            format!(
                "holds {}, but stays text because of {} ({file}line {}){others}; {}",
                FAMILY_NAMES[*family],
                quoted(&first.value),
                first.line,
                stray_remedy(plan, name, *family, first, *count)
            )
        }
        Doubt::PointOrThousands => format!(
            "stays text, since the point in {example} could be for thousands; if it is, pass --thousands . and if not, {}",
            flag("--type", "float64")
        ),
        Doubt::NumberStyle => format!(
            "stays text, since the mark in {example} could be decimal or for thousands; pass --decimal-comma, or --thousands ,"
        ),
        Doubt::InputsDiffer => format!("stays text, since {INPUTS_DIFFER}; {READ_APART}"),
        Doubt::Addresses => {
            format!("stays text, since {example} looks like an IP address; for numbers, pass {}", flag("--type", "int64"))
        }
        Doubt::SpacedDigits => {
            format!("stays text, since {example} could be a code; for numbers, pass --thousands space")
        }
        Doubt::DateOrder(one, other) => format!(
            "stays text, since {example} could be day or month first; pass {} or {}",
            date_format(one),
            date_format(other)
        ),
        Doubt::ShortYears(patterns) => {
            let fitting = (0..MAX_PATTERNS as u8).filter(|pattern| patterns >> pattern & 1 == 1);
            let flags: Vec<String> = fitting.map(|pattern| date_format(&pattern)).collect();
            let order = if flags.len() > 1 { ", and could be day or month first" } else { "" };
            format!("stays text, since {example} has no century{order}; for 1969 to 2068, pass {}", flags.join(" or "))
        }
        Doubt::MixedSpellings { family } => {
            format!(
                "stays text, since its {} have several formats; validate with {} to find the odd ones",
                FAMILY_NAMES[*family],
                flag("--type", FAMILY_TYPES[*family])
            )
        }
        Doubt::MixedZones => format!(
            "stays text, since only some of its times have a zone; pass --timezone to say where the rest were taken, or {} to take them as UTC",
            flag("--type", "timestamptz")
        ),
        Doubt::NanosOutOfRange => "stays text, since it needs nanoseconds, which only reach from 1677 to 2262; to cut them, pass --timestamp-unit us".into(),
        Doubt::Rounded => format!(
            "is float64, which rounds some of its values, since no decimal holds them all; to keep every digit, pass {}",
            flag("--type", "string")
        ),
    }
}

/// One warning and one note at most of the written columns' types, and what the flags did or failed to do.
pub fn warn(plan: &Plan, outcome: &Outcome) -> Vec<Advice> {
    let mut warnings = Vec::new();
    let mut notes = Vec::new();
    for &index in &outcome.typing.output {
        let name = quoted(&plan.columns.all[index].name);
        match advice(plan, outcome, index) {
            Some(Advice::Warning(text)) => warnings.push(format!("column {name} {text}")),
            Some(Advice::Note(text)) => notes.push(format!("column {name} {text}")),
            None => {}
        }
    }
    warnings.extend(plan.guessed_points().map(|index| {
        format!(
            "column {} was read with decimal points, though they could be for thousands; if they are, these rows are wrong, and need --thousands .",
            quoted(&plan.columns.all[index].name)
        )
    }));
    let dropped = plan.columns.needed.len() - outcome.typing.output.len();
    let dropped = (dropped > 0).then(|| {
        Advice::Note(format!(
            "dropped {} with no name and no values; --keep-empty keeps such columns",
            counted(dropped as u64, "last column")
        ))
    });
    let mut all: Vec<Advice> = idle_flags(plan, outcome).into_iter().map(Advice::Warning).collect();
    all.extend(gathered(warnings).map(Advice::Warning));
    all.extend(gathered(notes).map(Advice::Note));
    all.extend(cut_digits(plan, outcome).map(Advice::Note));
    all.extend(dropped);
    all
}

/// How many timestamps lost digits to their unit.
fn cut_digits(plan: &Plan, outcome: &Outcome) -> Option<String> {
    let describe = |(index, reading): (usize, &Reading)| {
        let Type::Timestamp { unit, .. } = reading.kind else { return None };
        let cut = outcome.summaries[index].cut;
        let name = quoted(&plan.columns.all[index].name);
        (cut > 0).then(|| format!("cut {} of column {name} to whole {}", counted(cut, "value"), unit.name()))
    };
    let lines: Vec<String> = outcome.typing.readings().filter_map(describe).collect();
    (!lines.is_empty()).then(|| lines.join("\n  "))
}

fn gathered(mut lines: Vec<String>) -> Option<String> {
    if let Some(more @ 1..) = lines.len().checked_sub(COLUMNS_WARNED_OF) {
        lines.truncate(COLUMNS_WARNED_OF);
        lines.push(format!("and {}; csvgpu schema lists them all", counted(more as u64, "more column")));
    }
    (!lines.is_empty()).then(|| lines.join("\n  "))
}
