use super::faults::SideFiles;
use super::{Context, table};
use crate::cli::Import;
use crate::display::counted;
use crate::error;
use crate::events::Listener;
use crate::output::{Destination, Format, Sink, WriteOptions};
use crate::pages::Codec;
use crate::plan::Shaping;
use crate::run::Work;
use anyhow::Result;
use indicatif::{DecimalBytes, HumanCount};

const DEFAULT_FILE_BYTES: usize = 512 << 20;

pub fn run(arguments: &Import, context: &Context) -> Result<()> {
    let Context { console, trace, .. } = context;
    let destination = Destination::new(arguments.output.as_deref());
    let write_options = write_options(arguments, &destination)?;
    let policy = arguments.faults.policy(false)?;
    let options = arguments.read.options()?;
    let shaping = shaping(arguments)?;
    let inputs = arguments.read.inputs(&arguments.inputs);
    let mut side_files = SideFiles::open(&arguments.faults, Some(&destination), &inputs)?;
    let inputs = side_files.checked(inputs, policy)?;
    let max_file_bytes = arguments.max_file_size.unwrap_or(DEFAULT_FILE_BYTES);
    let mut output = Sink::create(&destination, options.engine.threads(), max_file_bytes, arguments.fsync)?;
    if output.is_terminal() {
        return Err(error::usage(
            "a table is binary, and would garble the terminal",
            "name a file with -o, or pipe the output to a program",
        ));
    }

    if options.text.infer_rows.is_some() {
        output.flush_each_group();
    }

    let result = context.runtime().read(&inputs, &options, Work::Table(&shaping), |passes| {
        let mut made = passes.import(&mut output, write_options, policy)?;
        let advice = table::conclude(&mut made, passes, &mut side_files, arguments.fsync)?;
        Ok((made, advice, passes.plan.sources.stored_bytes(), passes.engine.name()))
    });
    let (mut made, advice, input_bytes, engine) = side_files.checked(result, policy)?;
    let oversized = output.oversized_parts();
    let output_bytes = trace.time("commit", || output.commit(arguments.fsync))?;
    side_files.commit(&mut made.outcome.ledger, arguments.fsync)?;

    for advice in advice {
        context.hear(advice.into());
    }
    if oversized > 0 {
        let parts = counted(oversized as u64, "part");
        console.warning(format_args!("--max-file-size is too small for one row and a footer in {parts}"));
    }
    if !console.quiet {
        let ledger = &made.outcome.ledger;
        let duplicates =
            made.duplicates.map_or(String::new(), |count| format!(", {} dropped", counted(count, "duplicate")));
        console.say(format_args!(
            "{} read, {} written, {} skipped{duplicates}; {} to {} in {:.2} s on {engine}",
            counted(ledger.records(), "row"),
            HumanCount(made.rows.unwrap_or(0)),
            HumanCount(ledger.rejected),
            DecimalBytes(input_bytes as u64),
            DecimalBytes(output_bytes as u64),
            trace.elapsed().as_secs_f64(),
        ));
    }
    Ok(())
}

fn shaping(arguments: &Import) -> Result<Shaping> {
    let mut options = arguments.shape.options();
    options.arrangement.unique = arguments.keys.unique.clone();
    options.arrangement.cluster_by = arguments.cluster_by.clone();
    options.arrangement.sort_by = arguments.sort_by.clone();
    Shaping::parse(options)
}

fn write_options(arguments: &Import, destination: &Destination) -> Result<WriteOptions> {
    let is_folder = destination.folder().is_some();
    if arguments.max_file_size.is_some() && !is_folder {
        return Err(error::usage(
            "--max-file-size splits a table into a folder of part files",
            "end OUT with a slash, as in -o trips/",
        ));
    }
    let by_name = arguments.output.as_deref().and_then(Format::of_path).or(is_folder.then_some(Format::Parquet));
    let Some(format) =
        arguments.format.map(Format::from).or(by_name).or(destination.file().is_none().then_some(Format::ArrowStream))
    else {
        return Err(error::usage(
            format!("cannot tell a format from the name {}", destination.name()),
            "end it in .parquet, .arrow or .arrows, or pass --format",
        ));
    };
    let codec = match (format, arguments.compression) {
        (Format::Parquet, codec) => codec.unwrap_or(Codec::Snappy),
        (_, Some(Codec::Snappy | Codec::Gzip)) => {
            return Err(error::usage("Arrow has neither snappy nor gzip", "pass --compression zstd, lz4 or none"));
        }
        (_, Some(Codec::Lz4)) => Codec::Lz4Frame,
        (_, codec) => codec.unwrap_or(Codec::None),
    };
    Ok(WriteOptions { format, codec, group_rows: arguments.row_group_rows as usize })
}
