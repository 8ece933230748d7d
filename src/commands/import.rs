use super::faults::SideFiles;
use super::table;
use crate::cli::Import;
use crate::display::counted;
use crate::error;
use crate::output::{Codec, Destination, Format, Sink, WriteOptions};
use crate::pipeline::{Shaping, Surroundings, Work};
use crate::report::Advice;
use anyhow::Result;
use indicatif::{DecimalBytes, HumanCount};

const DEFAULT_FILE_BYTES: usize = 512 << 20;

pub fn run(arguments: &Import, surroundings: &Surroundings) -> Result<()> {
    let Surroundings { console, trace, .. } = surroundings;
    let destination = Destination::new(arguments.output.as_deref());
    let (writing, policy) = (writing(arguments, &destination)?, arguments.faults.policy(false)?);
    let shaping = Shaping::parse(&arguments.shape, arguments.cluster_by.as_deref())?;
    let mut side_files = SideFiles::open(&arguments.faults, Some(&destination), &arguments.inputs)?;
    let (threads, max_file_bytes) =
        (arguments.read.engine.settings().threads, arguments.max_file_size.unwrap_or(DEFAULT_FILE_BYTES));
    let mut output = Sink::create(&destination, threads, max_file_bytes, arguments.fsync)?;
    if output.is_terminal() {
        return Err(error::usage(
            "a table is binary, and would garble the terminal",
            "name a file with -o, or pipe the output to a program",
        ));
    }

    let result = surroundings.read(&arguments.inputs, &arguments.read, Work::Table(&shaping), |passes| {
        let mut made = passes.import(&mut output, writing, policy)?;
        let (rows, advice) = table::conclude(&mut made, passes, &mut side_files, arguments.fsync)?;
        let input_bytes: usize = passes.plan.sources.iter().map(|source| source.input.stored_bytes).sum();
        Ok((made.outcome.ledger, rows, advice, input_bytes, passes.engine.name()))
    });
    let (ledger, rows, advice, input_bytes, engine) = side_files.checked(result, policy)?;
    let oversized = output.oversized_parts();
    let output_bytes = trace.time("commit", || output.commit(arguments.fsync))?;

    let too_large =
        format!("--max-file-size is too small for one row and a footer in {}", counted(oversized as u64, "part"));
    advice
        .into_iter()
        .chain((oversized > 0).then_some(Advice::Warning(too_large)))
        .for_each(|advice| advice.tell(console));
    if !console.quiet {
        let (read, written, skipped) =
            (counted(ledger.rows + ledger.rejected, "row"), HumanCount(rows), HumanCount(ledger.rejected));
        let (from, to, seconds) =
            (DecimalBytes(input_bytes as u64), DecimalBytes(output_bytes as u64), trace.elapsed().as_secs_f64());
        console.say(format_args!(
            "{read} read, {written} written, {skipped} skipped; {from} to {to} in {seconds:.2} s on {engine}"
        ));
    }
    Ok(())
}

fn writing(arguments: &Import, destination: &Destination) -> Result<WriteOptions> {
    let is_folder = destination.folder().is_some();
    if arguments.max_file_size.is_some() && !is_folder {
        return Err(error::usage(
            "--max-file-size splits a table into a folder of part files",
            "end OUT with a slash, as in -o trips/",
        ));
    }
    let by_name = arguments.output.as_deref().and_then(Format::of_path).or(is_folder.then_some(Format::Parquet));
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
    Ok(WriteOptions { format, codec, group_rows: arguments.row_group_rows as usize })
}
