use super::faults::{self, SideFiles};
use crate::cli::Import;
use crate::display::counted;
use crate::error;
use crate::pipeline::{Surroundings, Writing};
use crate::report::{self, Advice};
use crate::sink::{Codec, Destination, Format, Output};
use anyhow::Result;
use indicatif::{DecimalBytes, HumanCount};

pub fn run(arguments: &Import, surroundings: &Surroundings) -> Result<()> {
    let Surroundings { console, trace, .. } = surroundings;
    let destination = Destination::new(arguments.output.as_deref());
    let (writing, policy) = (writing(arguments, &destination)?, arguments.faults.policy(false)?);
    let mut side_files = SideFiles::open(&arguments.faults, Some(&destination), &arguments.inputs)?;
    let mut output = Output::create(&destination, arguments.read.engine.settings().threads)?;
    if output.is_terminal() {
        return Err(error::usage(
            "a table is binary, and would garble the terminal",
            "name a file with -o, or pipe the output to a program",
        ));
    }

    let (ledger, advice, input_bytes, engine) = surroundings.read(&arguments.inputs, &arguments.read, |passes| {
        let mut outcome = passes.import(&mut output, writing, policy)?;
        side_files.commit(&mut outcome.ledger, passes.plan.sources, arguments.fsync)?;
        faults::fail_if_fatal(&outcome.ledger)?;
        let advice = report::warn(passes.plan, &outcome);
        let input_bytes: usize = passes.plan.sources.iter().map(|source| source.input.stored_bytes).sum();
        Ok((outcome.ledger, advice, input_bytes, passes.engine.name()))
    })?;
    let output_bytes = trace.time("commit", || output.commit(arguments.fsync))?;

    for advice in advice.into_iter().chain(faults::skipped(&ledger).map(Advice::Warning)) {
        match advice {
            Advice::Warning(text) => console.warning(text),
            Advice::Note(text) => console.note(text),
        }
    }
    if !console.quiet {
        let (read, written, skipped) =
            (counted(ledger.rows + ledger.rejected, "row"), HumanCount(ledger.rows), HumanCount(ledger.rejected));
        let (from, to, seconds) =
            (DecimalBytes(input_bytes as u64), DecimalBytes(output_bytes as u64), trace.elapsed().as_secs_f64());
        console.say(format_args!(
            "{read} read, {written} written, {skipped} skipped; {from} to {to} in {seconds:.2} s on {engine}"
        ));
    }
    Ok(())
}

fn writing(arguments: &Import, destination: &Destination) -> Result<Writing> {
    let by_name = arguments.output.as_deref().and_then(Format::of_path);
    let Some(format) = arguments.format.or(by_name).or(destination.file().is_none().then_some(Format::ArrowStream))
    else {
        return Err(error::usage(
            format!("cannot tell a format from the name {}", destination.name()),
            "end it in .parquet, .arrow or .arrows, or pass --format",
        ));
    };
    let codec = arguments.compression.unwrap_or(if format == Format::Parquet { Codec::Snappy } else { Codec::None });
    if format != Format::Parquet && matches!(codec, Codec::Snappy | Codec::Gzip) {
        return Err(error::usage("Arrow has neither snappy nor gzip", "pass --compression zstd, lz4 or none"));
    }
    Ok(Writing { format, codec, group_rows: arguments.row_group_rows as usize })
}
