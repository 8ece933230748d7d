//! Tells why a column's type may not be what the user expects, and which flag helps.

use crate::abi::*;
use crate::display::{counted, quoted, shell_word};
use crate::events::Event;
use crate::plan::Plan;
use crate::run::Outcome;
use crate::schema::{Doubt, Type, affix_of};
use crate::values::{is_null_word, trimmed};

const COLUMNS_WARNED_OF: usize = 5;
const FAMILY_NAMES: [&str; FAMILIES] = ["true or false", "numbers", "times", "dates"];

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
    let patterns = &plan.columns.patterns;
    let flag = |flag: &str, value: &str| format!("{flag} {}", shell_word(&format!("{}={value}", column.name)));
    let values = || plan.sample(index).map(|cell| cell.text()).filter(|text| !is_null_word(text));
    let example = values().find(|text| !text.iter().all(u8::is_ascii_digit)).map_or("its values".into(), quoted);
    let Some(doubt) = &decision.doubt else {
        let is_signed = decision.reading.kind == Type::String
            && column.declaration.is_none()
            && values().next().is_some()
            && values().all(|text| affix_of(text).is_some());
        return is_signed.then(|| {
            Advice::Note(format!(
                "stays text because of the sign in {example}; to read the numbers, pass {}",
                flag("--type", "float64")
            ))
        });
    };
    let date_format = |pattern: &u8| flag("--date-format", patterns.format(*pattern));
    Some(Advice::Warning(match doubt {
        Doubt::Stray { family, first, count } => {
            let source = &plan.sources.all[first.input];
            let value = first.value.as_bytes();
            let file = if plan.sources.all.len() > 1 || !plan.options.role.is_whole() {
                format!("{}, ", source.input.name())
            } else {
                String::new()
            };
            let remedy = if first.is_first && *count == 1 && source.layout().has_header {
                "--skip-after-header 1 if that row holds units, or --header-rows 2 if names".into()
            } else if *count == 1 && first.is_last {
                "--skip-footer 1 if that row is a footer".into()
            } else {
                format!("--null {} if it means no value", shell_word(&crate::display::shortened(trimmed(value))))
            };
            let others = if *count > 1 { format!(" and {}", counted(count - 1, "other value")) } else { String::new() };
            format!(
                "holds {}, but stays text because of {} ({file}line {}){others}; pass {remedy}",
                FAMILY_NAMES[*family],
                quoted(value),
                first.line
            )
        }
        Doubt::NumberStyle => format!(
            "stays text, since the mark in {example} could be decimal or for thousands; pass --decimal-comma, or --thousands ,"
        ),
        Doubt::SpacedDigits => {
            format!("stays text, since {example} could be a code; for numbers, pass --thousands space")
        }
        Doubt::DateOrder(one, other) => format!(
            "stays text, since {example} could be day or month first; pass {} or {}",
            date_format(one),
            date_format(other)
        ),
        Doubt::ShortYears(pattern) => format!(
            "stays text, since {example} has no century; for 1969 to 2068, pass a format such as {}",
            date_format(pattern)
        ),
        Doubt::MixedSpellings { family } => {
            let kind = if *family == FAMILY_NUMBER { "float64" } else { "timestamp" };
            format!(
                "stays text, since its {} are spelled in several ways; validate with {} to find the odd ones",
                FAMILY_NAMES[*family],
                flag("--type", kind)
            )
        }
        Doubt::MixedZones => format!(
            "stays text, since only some of its times have a zone; to take the rest as UTC, pass {}",
            flag("--type", "timestamptz")
        ),
        Doubt::NanosOutOfRange => "stays text, since it needs nanoseconds, which only reach from 1677 to 2262".into(),
        Doubt::Rounded => format!(
            "is float64, which rounds some of its values, since no decimal holds them all; to keep every digit, pass {}",
            flag("--type", "string")
        ),
    }))
}

/// One warning and one note at most, for all the columns that are written.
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
    let dropped = plan.columns.needed.len() - outcome.typing.output.len();
    let dropped = (dropped > 0).then(|| {
        Advice::Note(format!(
            "dropped {} with no name and no values; --keep-empty keeps such columns",
            counted(dropped as u64, "last column")
        ))
    });
    [gathered(warnings).map(Advice::Warning), gathered(notes).map(Advice::Note), dropped]
        .into_iter()
        .flatten()
        .collect()
}

fn gathered(mut lines: Vec<String>) -> Option<String> {
    if let Some(more @ 1..) = lines.len().checked_sub(COLUMNS_WARNED_OF) {
        lines.truncate(COLUMNS_WARNED_OF);
        lines.push(format!("and {}; csvgpu schema lists them all", counted(more as u64, "more column")));
    }
    (!lines.is_empty()).then(|| lines.join("\n  "))
}
