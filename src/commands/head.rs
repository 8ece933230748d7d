use super::faults::SideFiles;
use super::{Context, table};
use crate::cli::Head;
use crate::events::Listener;
use crate::plan::Shaping;
use crate::report;
use crate::run::Work;
use anyhow::Result;

/// A filter first gets so many records to find its rows in.
const FIRST_SEARCHED_RECORDS: u64 = 10_000;

pub fn run(arguments: &Head, context: &Context) -> Result<()> {
    let mut shape = arguments.shape.options();
    shape.arrangement.sort_by = arguments.sort_by.clone();
    let shaping = Shaping::parse(shape)?;
    let policy = arguments.faults.policy(false)?;
    let mut options = arguments.read.options()?;
    let mut rows = arguments.rows;
    if arguments.sort_by.is_none() {
        rows = rows.min(options.text.limit.unwrap_or(u64::MAX));
        // With no record there would be no types.
        options.text.limit = Some(rows.max(1));
        if shaping.drops_rows() && !shaping.arrangement.keeps_last {
            options.searched_records = Some(FIRST_SEARCHED_RECORDS.max(rows));
        }
    }

    let inputs = arguments.read.inputs(&arguments.inputs);
    let mut side_files = SideFiles::open(&arguments.faults, &arguments.read, None, &inputs)?;
    let inputs = side_files.checked(inputs, policy)?;
    let result = context.runtime().read(&inputs, &options, Work::Table(&shaping), |passes| {
        let (mut made, first) = passes.first_rows(rows, policy)?;
        let advice = table::conclude(&mut made, passes, &mut side_files, false)?;
        side_files.commit(&mut made.outcome.ledger, false)?;
        Ok((first, advice))
    });
    let (first, advice) = side_files.checked(result, policy)?;
    for advice in advice {
        context.hear(advice.into());
    }
    let text = report::preview(&first, context.console.width())?;
    Ok(context.console.print_prose(|out| writeln!(out, "{text}"))?)
}
