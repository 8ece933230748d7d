//! Options that changed nothing, which their user would otherwise take to have worked.

use super::Findings;
use crate::abi::Kind;
use crate::infer::Decision;
use crate::messages::{escaped, quoted};
use crate::schema::{ColumnFormat, Type};

/// A warning for each. A part of a larger job has none, since the options may be meant for other parts.
pub fn idle_options(&Findings { plan, inferred, .. }: &Findings) -> Vec<String> {
    let times = &plan.options.types.times;
    let has_time_options = times.zone.is_some() || times.dst.is_some() || times.unit.is_some();
    let has_century = plan.options.types.century_start.is_some();
    if plan.options.share.is_some() || (plan.columns.format_flags.is_empty() && !has_time_options && !has_century) {
        return Vec::new();
    }
    // A column that is not written may not have been read, so there the samples speak.
    let guess = plan.inference().decide(&plan.sampled_evidence());
    let mut formats: Vec<ColumnFormat> = guess.decisions.into_iter().map(|decision| decision.format).collect();
    for (index, format) in inferred.formats() {
        formats[index] = format.clone();
    }

    let mut warnings = Vec::new();
    for option in &plan.columns.format_flags {
        let has_format = |format: &ColumnFormat| format.kind.is_temporal() && format.pattern == option.pattern;
        let is_anywhere = |decision: &Decision| decision.changes.iter().any(|(_, format)| has_format(format));
        let reason = match option.column {
            _ if inferred.decisions.iter().any(is_anywhere) => continue,
            Some(index) if !has_format(&formats[index]) => {
                let column = &plan.columns.all[index];
                match &column.declaration {
                    Some(declared) if !declared.kind.is_temporal() => {
                        format!("column {} is declared {}", quoted(&column.name), declared.kind)
                    }
                    _ => format!("it does not fit the values of column {}", quoted(&column.name)),
                }
            }
            None if !formats.iter().any(has_format) => "no column of dates or times has that format".into(),
            _ => continue,
        };
        warnings.push(format!("⟨{}={}⟩ was not used, since {reason}", option.option, escaped(&option.argument)));
    }

    // Any expression may have a date, a time or a format in it.
    let has_expressions = !plan.options.shaping.derived.is_empty() || !plan.options.shaping.filters.is_empty();
    let has_short_years = |format: &ColumnFormat| {
        format.kind.is_temporal() && plan.columns.patterns.century_start(format.pattern).is_some()
    };
    if has_century && !has_expressions && !formats.iter().any(has_short_years) {
        warnings.push("⟨century_start⟩ was not used, since no column has a format with %y".into());
    }

    let has_zone = |(index, format): (usize, &ColumnFormat)| {
        matches!(format.kind, Type::Timestamp { zoned: true, .. }) && plan.times_of(index).zone.is_some()
    };
    if !formats.iter().enumerate().any(has_zone) {
        if times.zone.is_some() && !has_expressions {
            warnings.push("⟨timezone⟩ was not used, since no column is a timestamp that can have a zone".into());
        } else if times.zone.is_none() && times.dst.is_some() {
            warnings.push("⟨dst⟩ was not used, since no column has a time zone; pass ⟨timezone⟩ too".into());
        }
    }
    if times.unit.is_some() && !formats.iter().any(|format| format.kind.kind() == Kind::Timestamp) {
        warnings.push("⟨timestamp_unit⟩ was not used, since no column is a timestamp".into());
    }
    warnings
}
