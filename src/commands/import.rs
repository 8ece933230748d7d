use super::faults::SideFiles;
use super::{Context, table};
use crate::cli::Import;
use crate::display::counted;
use crate::error;
use crate::events::{Event, Listener};
use crate::output::{Dataset, Destination, Format, Mode, Output, Sink, WriteOptions};
use crate::pages::Codec;
use crate::plan::Shaping;
use crate::run::{Ledger, ReadOptions, TableOutcome, Work};
use anyhow::Result;
use indicatif::{DecimalBytes, HumanCount};

pub fn run(arguments: &Import, context: &Context) -> Result<()> {
    let destination = Destination::new(arguments.output.as_deref());
    if !destination.is_folder() {
        arguments.dataset.refuse()?;
    }
    let mut write_options = write_options(arguments, &destination, None)?;
    let policy = arguments.faults.policy(false)?;
    let mut options = arguments.read.options()?;
    let shaping = shaping(arguments)?;
    let inputs = arguments.read.inputs(&arguments.inputs);
    let mut side_files = SideFiles::open(&arguments.faults, Some(&destination), &inputs)?;
    let inputs = side_files.checked(inputs, policy)?;
    let mut output = if destination.is_folder() {
        Sink::Parts(open_dataset(arguments, &destination, &mut options, &mut write_options, context)?.into())
    } else {
        Sink::Single(Output::create(&destination, options.engine.threads())?.into())
    };
    if output.is_terminal() {
        return Err(error::usage(
            "a table is binary, and would garble the terminal",
            "name a file with -o, or pipe the output to a program",
        ));
    }

    if options.text.infer_rows.is_some() {
        output.flush_each_group();
    }

    let mut is_named = !options.wants_digest;
    let result = context.runtime().read(&inputs, &options, Work::Table(&shaping), |passes| {
        if let (false, Sink::Parts(dataset)) = (std::mem::replace(&mut is_named, true), &mut output)
            && !dataset.lacks(&passes.digest()?)
        {
            return Ok(None);
        }
        let mut made = passes.import(&mut output, write_options, policy)?;
        let advice = table::conclude(&mut made, passes, &mut side_files, arguments.fsync)?;
        Ok(Some((made, advice, passes.plan.sources.stored_bytes(), passes.engine.name())))
    });
    let Some((mut made, advice, input_bytes, engine)) = side_files.checked(result, policy)? else {
        let name = destination.name();
        context.hear(Event::Warning(format!(
            "{name} already has these inputs, so nothing was added; --batch NAME would add them again"
        )));
        return side_files.write_report(&mut Ledger::new(policy), arguments.fsync);
    };
    let output_bytes = context.trace.time("commit", || output.commit(arguments.fsync, context))?;
    side_files.commit(&mut made.outcome.ledger, arguments.fsync)?;

    for advice in advice {
        context.hear(advice.into());
    }
    if !context.console.quiet {
        context.console.say(format_args!(
            "{}; {} to {} in {:.2} s on {engine}",
            counts(&made),
            DecimalBytes(input_bytes as u64),
            DecimalBytes(output_bytes as u64),
            context.trace.elapsed().as_secs_f64(),
        ));
    }
    Ok(())
}

fn counts(made: &TableOutcome) -> String {
    let ledger = &made.outcome.ledger;
    let duplicates =
        made.duplicates.map_or(String::new(), |count| format!(", {} dropped", counted(count, "duplicate")));
    let written = HumanCount(made.rows.unwrap_or(0));
    format!(
        "{} read, {written} written, {} skipped{duplicates}",
        counted(ledger.records(), "row"),
        HumanCount(ledger.rejected)
    )
}

/// If rows are added to it, it has its say in how they are read and written.
fn open_dataset(
    arguments: &Import,
    destination: &Destination,
    reading: &mut ReadOptions,
    writing: &mut WriteOptions,
    listener: &dyn Listener,
) -> Result<Dataset> {
    let options = arguments.dataset.options(reading.engine.threads(), arguments.fsync)?;
    let dataset = Dataset::open(destination, options, listener)?;
    let mut is_partitioned = dataset.options.is_partitioned;
    if let Some((format, schema)) = dataset.schema(arguments.dataset.add_columns)? {
        *writing = write_options(arguments, destination, Some(format))?;
        if writing.format != format {
            let what = format!("{} holds .{} files, and this load has another format", schema.name, format.extension());
            return Err(error::usage(what, "leave out --format, or write to another folder"));
        }
        is_partitioned |= !schema.keys.is_empty();
        reading.types.dataset = Some(schema);
    }
    if dataset.options.mode == Mode::ReplacePartitions && !is_partitioned {
        return Err(error::usage(
            "--mode replace-partitions needs partitions",
            "pass --partition-by, or another --mode",
        ));
    }
    reading.wants_digest = dataset.options.mode == Mode::Append;
    Ok(dataset)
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

/// `earlier` is the format of the parts that the table is added to.
fn write_options(arguments: &Import, destination: &Destination, earlier: Option<Format>) -> Result<WriteOptions> {
    let by_name = earlier.or_else(|| arguments.output.as_deref().and_then(Format::of_path));
    let usual = match destination {
        _ if destination.is_folder() => Some(Format::Parquet),
        Destination::Url(_) => None,
        _ => destination.file().is_none().then_some(Format::ArrowStream),
    };
    let Some(format) = arguments.format.map(Format::from).or(by_name).or(usual) else {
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
