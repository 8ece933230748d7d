//! The types that an import would give: for programs, for people, and as a Table Schema.

use super::advice::{Advice, advice};
use super::{Findings, plain_table};
use crate::abi::*;
use crate::detect::Topic;
use crate::dialect::Spaces;
use crate::messages::{OptionNames, counted, escaped, json, quoted, render, shortened};
use crate::plan::Plan;
use crate::schema::Type;
use crate::schema::saved::{ColumnFacts, SavedField, to_json};
use crate::source::{Source, Sources, and_others};
use arrow::datatypes::{Field, Schema};
use std::fmt;

const EXAMPLES: usize = 3;
const EXAMPLE_WIDTH: usize = 28;

/// The columns of the inputs. It displays as a table for people, with the dialect and the reason for each type.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TableSchema {
    /// The columns' names and types.
    pub arrow: Schema,
    /// The good records that the types come from.
    pub rows: u64,
    /// A Table Schema, which can be saved for [`TypeOptions::schema`](crate::TypeOptions::schema).
    pub json: String,
    text: String,
}

impl TableSchema {
    pub(crate) fn new(findings: &Findings, rows: u64, option_names: OptionNames) -> TableSchema {
        let Findings { plan, inferred, .. } = *findings;
        let mut table = plain_table(&["column", "type", "why", "examples"]);
        let mut notes = String::new();
        let mut fields = Vec::new();
        for (index, format) in inferred.formats() {
            let name = &plan.columns.all[index].name;
            fields.push(Field::new(name, format.kind.arrow(), true));
            table.add_row([shortened(name), format.kind.arrow_name(), reason(findings, index), examples(plan, index)]);
            notes.extend(note(findings, index, option_names).map(|text| format!("\n\n{} {text}", quoted(name))));
        }
        let size = format!("{}, {}", counted(rows, "row"), counted(fields.len() as u64, "column"));
        let text = format!("{}\n{size}\n\n{}{notes}", dialect_lines(&plan.sources).join("\n"), table.trim_fmt());
        TableSchema { arrow: Schema::new(fields), rows, json: json(&saved(findings, option_names), true), text }
    }
}

impl fmt::Display for TableSchema {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn note(findings: &Findings, index: usize, option_names: OptionNames) -> Option<String> {
    advice(findings, index).map(|(Advice::Warning(text) | Advice::Note(text))| render(&text, option_names))
}

fn describe_dialect(source: &Source) -> String {
    let layout = source.layout();
    let dialect = &layout.grammar.dialect;
    let is_one_column = source.detected.notices.iter().any(|notice| notice.topic == Topic::OneColumn);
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
fn reason(&Findings { plan, inferred, evidence }: &Findings, index: usize) -> String {
    let decision = &inferred.decisions[index];
    let summary = &evidence.columns[index].summary;
    let format = &decision.format;
    let style = usize::from(decision.format.style.mark == b',');
    let has = |traits: u32| summary.traits.has(style, traits);
    match format.kind {
        _ if plan.columns.all[index].declaration.is_some() => "declared".into(),
        _ if decision.warning.is_some() => "see below".into(),
        _ if !decision.changes.is_empty() => "format varies by input".into(),
        Type::String if summary.has(TRAIT_FORMULA) => "formulas".into(),
        Type::String if summary.values == 0 => "no values".into(),
        Type::String if summary.is_all(FAMILY_NUMBER) => "codes".into(),
        Type::Decimal { .. } => "too exact for 64 bits".into(),
        Type::Date | Type::Timestamp { .. } => escaped(plan.columns.patterns.format(format.pattern)),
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

/// The dialect is the first input's.
fn saved(findings: &Findings, option_names: OptionNames) -> serde_json::Value {
    let Findings { plan, inferred, evidence } = *findings;
    let shared_nulls = &[&plan.columns.null_words[..], &plan.options.saved.missing_values].concat();
    let fields = inferred.formats().map(|(index, format)| {
        let column = &plan.columns.all[index];
        let mut facts = ColumnFacts {
            name: &column.name,
            format,
            varies_by_input: !inferred.decisions[index].changes.is_empty(),
            declaration: column.declaration.as_ref(),
            patterns: &plan.columns.patterns,
            times: plan.times_of(index).for_type(format.kind),
            has_formulas: evidence.columns[index].summary.has(TRAIT_FORMULA),
            shared_nulls,
            nulls: plan.named_nulls(index),
            null_examples: Vec::new(),
            examples: Vec::new(),
        };
        let is_null = plan.null_test(index, format.clone());
        for cell in plan.sample(index) {
            let list = if is_null(&cell.value, cell.quoted) { &mut facts.null_examples } else { &mut facts.examples };
            list.extend(str::from_utf8(plan.value_of(index, cell)));
        }
        let mut field = SavedField::new(&facts);
        field.note = note(findings, index, option_names);
        field
    });
    let names: Vec<&str> = inferred.output.iter().map(|&index| plan.columns.all[index].name.as_str()).collect();
    let first = &plan.sources.all[0];
    let layout = first.layout();
    let keys = plan.options.saved.keys.among(&names);
    to_json(&layout.grammar.dialect, layout.has_header, first.encoding.name(), shared_nulls, fields.collect(), keys)
}
