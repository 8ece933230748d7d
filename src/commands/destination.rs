//! Where `import` writes, and in what format.

use crate::cli::Import;
use crate::error;
use crate::events::{Event, Listener};
use crate::input;
use crate::output::{Dataset, Destination, Format, Mode, Output, Sink, TextFormat, TextWriter, WriteOptions};
use crate::pages::Codec;
use crate::run::ReadOptions;
use crate::schema::DatasetSchema;
use anyhow::Result;

/// What the flags and the output's name ask for.
#[derive(Clone, Copy)]
pub struct Writing {
    pub options: WriteOptions,
    text: Option<TextFormat>,
}

impl Writing {
    /// `earlier` is the format of the parts that the table is added to.
    pub fn new(arguments: &Import, destination: &Destination, earlier: Option<Format>) -> Result<Writing> {
        if !destination.is_folder() {
            arguments.dataset.refuse()?;
        }
        let text = match arguments.format {
            Some(format) => format.text(),
            None if destination.is_folder() => None,
            None => arguments.output.as_deref().and_then(TextFormat::of_path),
        };
        if arguments.escape_formulas && !matches!(text, Some(TextFormat::Csv | TextFormat::Tsv)) {
            return Err(error::usage("--escape-formulas is for CSV and TSV", "leave it out, or pass --format csv"));
        }
        let options = match text {
            None => binary_options(arguments, destination, earlier)?,
            Some(_) if destination.is_folder() => {
                return Err(error::usage("a folder holds Parquet or Arrow parts, not text", "name a file with -o"));
            }
            Some(_) if arguments.compression.is_some_and(|codec| codec != Codec::None) => {
                return Err(error::usage("--compression is for Parquet and Arrow", "pipe the text to gzip or zstd"));
            }
            Some(_) if arguments.output.as_deref().is_some_and(input::has_compressed_extension) => {
                let what =
                    format!("{} is named as if it were compressed, and text is written plain", destination.name());
                return Err(error::usage(what, "leave out -o, and pipe the text to gzip or zstd"));
            }
            Some(_) => WriteOptions::plain_arrow(arguments.row_group_rows as usize),
        };
        Ok(Writing { options, text })
    }

    /// A dataset that rows are added to has its say in how they are read and written.
    pub fn open(
        &mut self,
        arguments: &Import,
        destination: &Destination,
        reading: &mut ReadOptions,
        listener: &dyn Listener,
    ) -> Result<Sink> {
        let threads = reading.engine.threads();
        if destination.is_folder() {
            let (dataset, earlier) = open_dataset(arguments, destination, reading, listener)?;
            let (format, schema) = earlier.unzip();
            *self = Writing::new(arguments, destination, format)?;
            reading.types.dataset = schema;
            reading.wants_digest = dataset.is_named_by_digest();
            return Ok(Sink::Parts(dataset.into()));
        }
        let output = if arguments.shared_memory {
            Output::in_shared_memory(threads)?
        } else {
            Output::create(destination, threads)?
        };
        match self.text {
            Some(format) => {
                let writer = TextWriter { format, escapes_formulas: arguments.escape_formulas, threads };
                Ok(Sink::Text(output.into(), writer))
            }
            None if output.is_terminal() => Err(error::usage(
                "a table is binary, and would garble the terminal",
                "name a file with -o, or pipe the output to a program; csvgpu head shows the first rows",
            )),
            None => Ok(Sink::Single(output.into())),
        }
    }
}

/// Also gives the format and the schema of the parts that the table is added to, if there are any.
pub fn open_dataset(
    arguments: &Import,
    destination: &Destination,
    reading: &ReadOptions,
    listener: &dyn Listener,
) -> Result<(Dataset, Option<(Format, DatasetSchema)>)> {
    let options = arguments.dataset.options(reading.engine.threads(), arguments.fsync)?;
    let dataset = Dataset::open(destination, options, listener)?;
    let earlier = dataset.schema(arguments.dataset.add_columns)?;
    let mut is_partitioned = dataset.options.is_partitioned;
    if let Some((format, schema)) = &earlier {
        if arguments.format.is_some_and(|asked| asked.binary() != Some(*format)) {
            let what = format!("{} holds .{} files, and this load has another format", schema.name, format.extension());
            return Err(error::usage(what, "leave out --format, or write to another folder"));
        }
        is_partitioned |= !schema.keys.is_empty();
    }
    if dataset.options.mode == Mode::ReplacePartitions && !is_partitioned {
        return Err(error::usage(
            "--mode replace-partitions needs partitions",
            "pass --partition-by, or another --mode",
        ));
    }
    Ok((dataset, earlier))
}

pub fn warn_of_repeated_load(destination: &Destination, listener: &dyn Listener) {
    listener.hear(Event::Warning(format!(
        "{} already has these inputs, so nothing was added; --batch NAME would add them again",
        destination.name()
    )));
}

fn binary_options(arguments: &Import, destination: &Destination, earlier: Option<Format>) -> Result<WriteOptions> {
    let by_name = earlier.or_else(|| arguments.output.as_deref().and_then(Format::of_path));
    let usual = match destination {
        _ if destination.is_folder() => Some(Format::Parquet),
        Destination::Url(_) => None,
        _ => destination.file().is_none().then_some(Format::ArrowStream),
    };
    let Some(format) = arguments.format.and_then(|format| format.binary()).or(by_name).or(usual) else {
        return Err(error::usage(
            format!("cannot tell a format from the name {}", destination.name()),
            "end it in .parquet, .arrow, .arrows, .csv, .tsv or .jsonl, or pass --format",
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
