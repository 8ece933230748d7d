//! Flags that changed nothing, which their user would otherwise take to have worked.

use crate::abi::Kind;
use crate::display::{quoted, shell_word};
use crate::plan::Plan;
use crate::run::Outcome;
use crate::schema::{Reading, Type};

/// A warning for each. A part of a larger job has none, since the flags may be meant for other parts.
pub fn idle_flags(plan: &Plan, outcome: &Outcome) -> Vec<String> {
    let times = &plan.options.types.times;
    let has_time_flags = times.zone.is_some() || times.dst.is_some() || times.unit.is_some();
    if !plan.options.role.is_whole() || (plan.columns.format_flags.is_empty() && !has_time_flags) {
        return Vec::new();
    }
    // A column that is not written may not have been read, so there the samples speak.
    let mut readings: Vec<Reading> = plan.hint().decisions.into_iter().map(|decision| decision.reading).collect();
    for (index, reading) in outcome.typing.readings() {
        readings[index] = reading.clone();
    }

    let mut warnings = Vec::new();
    for format in &plan.columns.format_flags {
        let has_format = |reading: &Reading| reading.kind.is_temporal() && reading.pattern == format.pattern;
        let reason = match format.column {
            Some(index) if !has_format(&readings[index]) => {
                let column = &plan.columns.all[index];
                match &column.declaration {
                    Some(declared) if !declared.kind.is_temporal() => {
                        format!("column {} is declared {}", quoted(&column.name), declared.kind)
                    }
                    _ => format!("it does not fit the values of column {}", quoted(&column.name)),
                }
            }
            None if !readings.iter().any(has_format) => "no column of dates or times has that format".into(),
            _ => continue,
        };
        warnings.push(format!("{} {} was not used, since {reason}", format.flag, shell_word(&format.argument)));
    }

    let has_zone = |(index, reading): (usize, &Reading)| {
        matches!(reading.kind, Type::Timestamp { zoned: true, .. }) && plan.times_of(index).zone.is_some()
    };
    if !readings.iter().enumerate().any(has_zone) {
        if times.zone.is_some() {
            warnings.push("--timezone was not used, since no column is a timestamp that can have a zone".into());
        } else if times.dst.is_some() {
            warnings.push("--dst was not used, since no column has a time zone; pass --timezone too".into());
        }
    }
    if times.unit.is_some() && !readings.iter().any(|reading| reading.kind.kind() == Kind::Timestamp) {
        warnings.push("--timestamp-unit was not used, since no column is a timestamp".into());
    }
    warnings
}
