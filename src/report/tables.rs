//! Tables for people to read.

use super::{Advice, advice};
use crate::abi::*;
use crate::detect::Topic;
use crate::dialect::Spaces;
use crate::display::{counted, escaped, quoted, shortened};
use crate::plan::Plan;
use crate::run::Outcome;
use crate::schema::Type;
use crate::source::{Source, Sources, and_others};
use crate::trace::Trace;
use comfy_table::{CellAlignment, ContentArrangement, Table, presets};
use std::fmt::Write;
use std::time::Duration;

/// Of a terminal, and the last column's padding.
const WIDTH: u16 = 82;
const EXAMPLES: usize = 3;
const EXAMPLE_WIDTH: usize = 28;

pub(super) fn plain_table(header: &[&str]) -> Table {
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .set_header(header)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(WIDTH);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table
}

/// Stages overlap, and several threads may be busy in one.
pub fn stage_table(trace: &Trace) -> String {
    let mut table = plain_table(&["stage", "busy ms", "calls", "from ms", "to ms"]);
    let millis = |time: Duration| format!("{:.1}", time.as_secs_f64() * 1e3);
    for stage in trace.stages() {
        table.add_row([
            stage.name.into(),
            millis(stage.busy),
            stage.calls.to_string(),
            millis(stage.first),
            millis(stage.last),
        ]);
    }
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    let counts = trace.counts().into_iter().map(|(name, bytes)| format!("\n{name}: {}", counted(bytes as u64, "byte")));
    table.trim_fmt() + &counts.collect::<String>()
}

fn describe_dialect(source: &Source) -> String {
    let layout = source.layout();
    let dialect = &layout.grammar.dialect;
    let is_one_column = source.detected.remarks.iter().any(|remark| remark.topic == Topic::OneColumn);
    let character = |label: &str, byte: Option<u8>| byte.map(|byte| format!("{label} {}", escaped([byte])));
    let parts = [
        Some(source.encoding.name().into()),
        Some(if is_one_column { "one column".into() } else { format!("delimiter {}", quoted(&dialect.delimiter)) }),
        character("quote", dialect.quote).or(Some("no quoting".into())),
        character("escape", dialect.escape),
        character("comment", dialect.comment),
        (dialect.spaces != Spaces::Kept).then(|| "spaces dropped".into()),
        Some(if layout.has_header {
            format!("header on line {}", source.detected.first.line)
        } else {
            "no header".into()
        }),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// A line for each dialect, with the inputs that have it.
fn dialect_lines(sources: &Sources) -> Vec<String> {
    let mut dialects: Vec<(String, &Source, u64)> = Vec::new();
    for source in &sources.all {
        let dialect = describe_dialect(source);
        match dialects.iter_mut().find(|(other, ..)| *other == dialect) {
            Some((_, _, count)) => *count += 1,
            None => dialects.push((dialect, source, 1)),
        }
    }
    dialects
        .iter()
        .map(|(dialect, first, count)| format!("{}: {dialect}", and_others(&first.input.name(), *count)))
        .collect()
}

/// What decided a column's type, in a few words.
fn reason(plan: &Plan, outcome: &Outcome, index: usize) -> String {
    let decision = &outcome.typing.decisions[index];
    let summary = &outcome.summaries[index];
    let reading = &decision.reading;
    let style = usize::from(decision.reading.style.mark == b',');
    let has = |traits: u32| summary.number_traits(style) & traits != 0;
    match reading.kind {
        _ if plan.columns.all[index].declaration.is_some() => "declared".into(),
        _ if decision.doubt.is_some() => "see below".into(),
        Type::String if summary.traits & TRAIT_FORMULA != 0 => "formulas".into(),
        Type::String if summary.values == 0 => "no values".into(),
        Type::String if summary.fits[FAMILY_NUMBER] == summary.values => {
            if has(NUMBER_CODE) { "codes" } else { "too many digits" }.into()
        }
        Type::Decimal { .. } => "too exact for 64 bits".into(),
        Type::Date | Type::Timestamp { .. } => escaped(plan.columns.patterns.format(reading.pattern)),
        Type::Float(_) if style == 1 => "decimal comma".into(),
        Type::Int(_) | Type::Float(_) if has(NUMBER_GROUPED) => "grouped digits".into(),
        _ => String::new(),
    }
}

fn examples(plan: &Plan, index: usize) -> String {
    let mut shown: Vec<String> = Vec::new();
    for value in plan.sample(index).filter(|cell| !cell.text().is_empty()).map(|cell| shortened(cell.text())) {
        if shown.len() == EXAMPLES || (!shown.is_empty() && shown.join(" | ").len() + value.len() > EXAMPLE_WIDTH) {
            break;
        }
        if !shown.contains(&value) {
            shown.push(value);
        }
    }
    shown.join(" | ")
}

pub fn schema_table(plan: &Plan, outcome: &Outcome) -> String {
    let mut table = plain_table(&["column", "type", "why", "examples"]);
    let mut remarks = String::new();
    for (index, reading) in outcome.typing.readings() {
        let name = &plan.columns.all[index].name;
        table.add_row([
            shortened(name),
            reading.kind.arrow_name(),
            reason(plan, outcome, index),
            examples(plan, index),
        ]);
        if let Some(Advice::Warning(text) | Advice::Note(text)) = advice(plan, outcome, index) {
            let _ = write!(remarks, "\n\n{} {text}", quoted(name)); // a String takes any write
        }
    }
    let dialects = dialect_lines(plan.sources);
    let size =
        format!("{}, {}", counted(outcome.ledger.rows, "row"), counted(outcome.typing.output.len() as u64, "column"));
    format!("{}\n{size}\n\n{}{remarks}", dialects.join("\n"), table.trim_fmt())
}
