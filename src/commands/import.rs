use super::destination::{self, Writing};
use super::faults::SideFiles;
use super::summary::{Summary, Written};
use super::{Context, table};
use crate::cli::Import;
use crate::error;
use crate::events::{Event, Listener};
use crate::output::{Destination, Sink};
use crate::plan::Shaping;
use crate::run::Work;
use anyhow::Result;

pub fn run(arguments: &Import, context: &Context) -> Result<()> {
    let result = import(arguments, context);
    let has_side_files = arguments.faults.rejects.is_some() || arguments.faults.report.is_some();
    if has_side_files && result.as_ref().is_err_and(error::is_closed_pipe) {
        let text = "the output's reader stopped early, so no --rejects or --report file was written";
        context.hear(Event::Warning(text.into()));
    }
    result
}

fn import(arguments: &Import, context: &Context) -> Result<()> {
    let destination = Destination::new(arguments.output.as_deref())?;
    let mut writing = Writing::new(arguments, &destination, None)?;
    let policy = arguments.faults.policy(false)?;
    let mut options = arguments.read.options()?;
    let shaping = shaping(arguments)?;
    let inputs = arguments.read.inputs(&arguments.inputs);
    let mut side_files = SideFiles::open(&arguments.faults, &arguments.read, Some(&destination), &inputs)?;
    let inputs = side_files.checked(inputs, policy)?;
    let mut output = writing.open(arguments, &destination, &mut options, context)?;
    if options.text.infer_rows.is_some() {
        output.flush_each_group();
    }

    let is_append = options.wants_digest;
    let mut is_repeat = None;
    let result = context.runtime().read(&inputs, &options, Work::Table(&shaping), |passes| {
        if is_append
            && is_repeat.is_none()
            && let Sink::Parts(dataset) = &mut output
        {
            is_repeat = Some(!dataset.lacks(&passes.digest()?));
        }
        let mut made = if is_repeat == Some(true) {
            side_files.leave_existing()?;
            if side_files.is_empty() {
                return Ok(None);
            }
            passes.first_rows(0, policy)?.0
        } else {
            passes.import(&mut output, writing.options, policy)?
        };
        let advice = table::conclude(&mut made, passes, &mut side_files, arguments.fsync)?;
        let summary = Summary::of_reading(passes, &made.outcome.ledger);
        Ok(Some((made, advice, summary)))
    });
    let mut result = side_files.checked(result, policy)?;
    // Once an append is in place, a rerun loads nothing. So its side files go first.
    if is_append && let Some((made, ..)) = &mut result {
        side_files.commit(&mut made.outcome.ledger, true)?;
    }
    let (Some((mut made, advice, mut summary)), None | Some(false)) = (result, is_repeat) else {
        destination::warn_of_repeated_load(&destination, context);
        return Ok(());
    };
    let output_bytes = context.trace.time("commit", || output.commit(arguments.fsync, context))? as u64;
    side_files.commit(&mut made.outcome.ledger, arguments.fsync)?;

    for advice in advice {
        context.hear(advice.into());
    }
    let rows_written = made.rows.unwrap_or(0);
    summary.written = Some(Written { rows_written, duplicates_dropped: made.duplicates, output_bytes });
    summary.seconds = context.trace.elapsed().as_secs_f64();
    context.console.summary(&summary);
    Ok(())
}

fn shaping(arguments: &Import) -> Result<Shaping> {
    let mut options = arguments.shape.options();
    options.arrangement.unique = arguments.keys.unique.clone();
    options.arrangement.cluster_by = arguments.cluster_by.clone();
    options.arrangement.sort_by = arguments.sort_by.clone();
    options.arrangement.partition_by = arguments.dataset.partition_by.clone();
    options.arrangement.max_partitions = arguments.dataset.max_partitions;
    Shaping::parse(options)
}
