use super::Context;
use super::faults::{self, SideFiles};
use super::summary::Summary;
use crate::cli::{ReportFormat, Validate};
use crate::display::counted;
use crate::error;
use crate::plan::{Arrangement, Shaping};
use crate::run::{Ledger, Policy, Restart, Work};
use anyhow::Result;
use std::io::{self, Write};

/// Tells whether the input is valid.
pub fn run(Validate { inspect: arguments, keys }: &Validate, context: &Context) -> Result<bool> {
    let console = &context.console;
    let mut policy = arguments.faults.policy(true)?;
    match arguments.format {
        ReportFormat::Text => policy.as_text = arguments.faults.shown(),
        ReportFormat::Json => policy.as_json = arguments.faults.shown(),
    }
    let options = arguments.read.options()?;
    let inputs = arguments.read.inputs(&arguments.inputs);
    let mut side_files = SideFiles::open(&arguments.faults, &arguments.read, None, &inputs)?;
    let arrangement = Arrangement { unique: keys.unique.clone(), ..Arrangement::default() };
    let shaping = Shaping { arrangement, ..Shaping::default() };

    let result = inputs.and_then(|inputs| {
        context.runtime().read(&inputs, &options, Work::Check(&shaping), |passes| {
            // A local time can be a fault in an inferred column, so the types must be known first.
            if options.types.times.zone.is_some() && passes.plan.settled().is_none() {
                return Err(Restart::Retype(Box::new(passes.infer(Policy::TOLERANT)?)));
            }
            let mut ledger = passes.validate(policy)?;
            side_files.commit(&mut ledger, false)?;
            let summary = Summary::of_reading(passes, &ledger);
            Ok((ledger, summary))
        })
    });
    let (mut ledger, summary) = match result {
        Ok((ledger, summary)) => (ledger, Some(summary)),
        Err(error) => match side_files.report_failure(&error, policy)? {
            // A bad header is listed as any record's fault is.
            Some(ledger) if ledger.fatal.is_some() => (ledger, None),
            Some(ledger) if arguments.format == ReportFormat::Json => {
                console.error(error::message(&error));
                (ledger, None)
            }
            _ => return Err(error),
        },
    };

    let printed = match arguments.format {
        ReportFormat::Text => console.print_prose(|out| write_text(&mut ledger, out)),
        ReportFormat::Json => console.print(|out| ledger.write_json(out)),
    };
    // A reader that leaves early does not make the input valid.
    printed.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?;
    if let Some(summary) = summary {
        console.summary(&summary);
    }
    Ok(ledger.faults() == 0)
}

fn write_text(ledger: &mut Ledger, out: &mut dyn Write) -> io::Result<()> {
    let faults = ledger.faults();
    let records = counted(ledger.records(), "record");
    if faults == 0 {
        return writeln!(out, "valid: {records}");
    }
    ledger.write_faults(out)?;
    if faults > ledger.policy.as_text {
        writeln!(out, "and {}; --show 0 lists them all\n", counted(faults - ledger.policy.as_text, "more fault"))?;
    }
    if let Some(fatal) = &ledger.fatal {
        writeln!(out, "stopped at line {}; the rest was not checked", fatal.position.line)?;
    }
    writeln!(out, "invalid: {} in {records}: {}", counted(faults, "fault"), faults::counts_by_kind(ledger))
}
