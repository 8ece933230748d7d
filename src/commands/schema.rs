use super::Context;
use super::faults::{self, SideFiles};
use crate::abi::TRAIT_FORMULA;
use crate::cli::{Inspect, ReportFormat};
use crate::plan::Plan;
use crate::report::{self, Advice};
use crate::run::{Outcome, Passes, Work};
use crate::schema::saved::{ColumnFacts, SavedField, SchemaFile};
use anyhow::Result;
use std::io::Write;

pub fn run(arguments: &Inspect, context: &Context) -> Result<()> {
    let (text, warnings) = infer(arguments, context, |passes, outcome| {
        let plan = passes.plan;
        let text = match arguments.format {
            ReportFormat::Text => report::schema_table(plan, outcome),
            ReportFormat::Json => crate::display::json(&saved(plan, outcome), true),
        };
        let mut warnings = report::idle_flags(plan, outcome);
        warnings.extend(faults::skipped(&outcome.ledger));
        Ok((text, warnings))
    })?;
    let console = &context.console;
    for warning in warnings {
        console.warning(warning);
    }
    let write = |out: &mut dyn Write| writeln!(out, "{text}");
    Ok(if arguments.format == ReportFormat::Text { console.print_prose(write) } else { console.print(write) }?)
}

/// Types the whole input, deals with its faults, and gives what `describe` makes of the outcome.
pub fn infer<T>(
    arguments: &Inspect,
    context: &Context,
    describe: impl Fn(&Passes, &Outcome) -> Result<T>,
) -> Result<T> {
    let policy = arguments.faults.policy(false)?;
    let options = arguments.read.options()?;
    let inputs = arguments.read.inputs(&arguments.inputs);
    let mut side_files = SideFiles::open(&arguments.faults, &arguments.read, None, &inputs)?;
    let inputs = side_files.checked(inputs, policy)?;
    let result = context.runtime().read(&inputs, &options, Work::Infer, |passes| {
        let mut outcome = passes.infer(policy)?;
        side_files.commit(&mut outcome.ledger, false)?;
        faults::fail_if_fatal(&outcome.ledger)?;
        Ok(describe(passes, &outcome)?)
    });
    side_files.checked(result, policy)
}

/// The dialect is the first input's.
fn saved(plan: &Plan, outcome: &Outcome) -> SchemaFile {
    let shared_nulls = &[&plan.columns.null_words[..], &plan.options.types.exact_nulls].concat();
    let fields = outcome.typing.readings().map(|(index, reading)| {
        let column = &plan.columns.all[index];
        let mut facts = ColumnFacts {
            name: &column.name,
            reading,
            declaration: column.declaration.as_ref(),
            patterns: &plan.columns.patterns,
            times: plan.times_of(index).for_type(reading.kind),
            has_formulas: outcome.summaries[index].traits & TRAIT_FORMULA != 0,
            shared_nulls,
            nulls: plan.named_nulls(index),
            null_examples: Vec::new(),
            examples: Vec::new(),
        };
        let is_null = plan.null_test(index, reading.clone());
        for cell in plan.sample(index) {
            let list = if is_null(&cell.value, cell.quoted) { &mut facts.null_examples } else { &mut facts.examples };
            list.extend(str::from_utf8(plan.value_of(index, cell)));
        }
        let mut field = SavedField::new(&facts);
        field.note = report::advice(plan, outcome, index).map(|(Advice::Warning(text) | Advice::Note(text))| text);
        field
    });
    let names: Vec<&str> = outcome.typing.output.iter().map(|&index| plan.columns.all[index].name.as_str()).collect();
    let first = &plan.sources.all[0];
    let layout = first.layout();
    SchemaFile::new(
        &layout.grammar.dialect,
        layout.has_header,
        first.encoding.name(),
        shared_nulls,
        fields.collect(),
        plan.options.types.keys.among(&names),
    )
}
