use super::faults::{self, SideFiles};
use crate::cli::{Inspect, ReportFormat};
use crate::pipeline::{Outcome, Plan, Surroundings, Work};
use crate::report::{self, Advice};
use crate::schema::saved::{Saved, SavedField};
use anyhow::Result;
use std::io::Write;

pub fn run(arguments: &Inspect, surroundings: &Surroundings) -> Result<()> {
    let (text, skipped) = infer(arguments, surroundings, |plan, outcome| {
        let text = match arguments.format {
            ReportFormat::Text => report::schema_table(plan, outcome),
            ReportFormat::Json => crate::display::json(&saved(plan, outcome), true),
        };
        (text, faults::skipped(&outcome.ledger))
    })?;
    skipped.into_iter().for_each(|warning| surroundings.console.warning(warning));
    let (console, write) = (&surroundings.console, |out: &mut dyn Write| writeln!(out, "{text}"));
    Ok(if arguments.format == ReportFormat::Text { console.print_prose(write) } else { console.print(write) }?)
}

/// Types the whole input, deals with its faults, and gives what `describe` makes of the outcome.
pub fn infer<T>(
    arguments: &Inspect,
    surroundings: &Surroundings,
    describe: impl Fn(&Plan, &Outcome) -> T,
) -> Result<T> {
    let policy = arguments.faults.policy(false)?;
    let mut side_files = SideFiles::open(&arguments.faults, None, &arguments.inputs)?;
    let result = surroundings.read(&arguments.inputs, &arguments.read, Work::Infer, |passes| {
        let mut outcome = passes.infer(policy)?;
        side_files.conclude(&mut outcome.ledger, passes.plan.sources, false)?;
        Ok(describe(passes.plan, &outcome))
    });
    side_files.checked(result, policy)
}

/// The dialect is the first input's.
fn saved(plan: &Plan, outcome: &Outcome) -> Saved {
    let fields = outcome.typing.readings().map(|(index, reading)| {
        let column = &plan.columns.all[index];
        let mut field = SavedField::new(&column.name, reading, column.declaration.as_ref(), &plan.columns.patterns);
        field.note = report::advice(plan, outcome, index).map(|(Advice::Warning(text) | Advice::Note(text))| text);
        field
    });
    let (input, layout) = (&plan.sources[0].input, &plan.sources[0].layout);
    let null_words = &plan.wishes.types.nulls;
    Saved::new(&layout.grammar.dialect, layout.has_header, input.encoding.name(), null_words, fields.collect())
}
