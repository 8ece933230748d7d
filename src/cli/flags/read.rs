//! The flags of every command that reads CSV, and the options that they stand for.

use super::values::{self, choice, size};
use crate::dialect::options::parse_delimiter;
use crate::{
    Character, Dst, Encoding, EngineChoice, EngineOptions, LineEnd, Request, Spaces, TextOptions, TimeOptions,
    TimestampUnit, Type, TypeOptions, Zone,
};
use clap::Args;
use std::path::PathBuf;

const ENGINES: [(&str, &str, EngineChoice); 3] = [
    ("auto", "Whichever will finish first", EngineChoice::Auto),
    ("gpu", "Fail rather than fall back", EngineChoice::Gpu),
    ("cpu", "", EngineChoice::Cpu),
];
const UNITS: [(&str, &str, TimestampUnit); 2] = [("ms", "", TimestampUnit::Millis), ("us", "", TimestampUnit::Micros)];

#[derive(Args)]
pub struct ReadFlags {
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    text: TextFlags,
    #[command(flatten)]
    types: TypeFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Inputs")]
struct InputFlags {
    /// Read the inputs that this file lists, one a line; - for stdin
    #[arg(long, value_name = "FILE")]
    files_from: Option<PathBuf>,
    /// Read only the members of a zip or tar archive that match
    #[arg(long = "member", value_name = "GLOB")]
    members: Vec<String>,
    /// Skip empty inputs, and count them
    #[arg(long)]
    skip_empty: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Reading the text")]
struct TextFlags {
    /// The text's encoding, by any WHATWG label or a code page such as cp850
    #[arg(long, value_name = "LABEL")]
    encoding: Option<Encoding>,
    /// What separates the fields: up to 4 bytes, or \xNN, \t, tab or space
    #[arg(long, short, value_name = "TEXT", value_parser = parse_delimiter)]
    delimiter: Option<String>,
    /// The quote character
    #[arg(long, value_name = "C|none")]
    quote: Option<Character>,
    /// The character that makes a quote, delimiter or line end literal
    #[arg(long, value_name = "C|none")]
    escape: Option<Character>,
    /// Decode the escapes that PostgreSQL and MySQL write, such as \n
    #[arg(long)]
    unescape: bool,
    /// What alone ends a record
    #[arg(long, value_name = "any|lf|crlf|cr|C")]
    line_end: Option<LineEnd>,
    /// Skip lines that start with this character
    #[arg(long, value_name = "C")]
    comment: Option<Character>,
    /// Strip spaces around every field, outside quotes
    #[arg(long, conflicts_with = "no_trim")]
    trim: bool,
    /// Keep spaces after delimiters
    #[arg(long)]
    no_trim: bool,
    /// Skip this many lines first, and look for no titles
    #[arg(long, value_name = "N")]
    skip_rows: Option<usize>,
    /// The first row holds names
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The first row is data
    #[arg(long, conflicts_with = "header_rows")]
    no_header: bool,
    /// Names for the columns, in place of any header's
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    names: Option<Vec<String>>,
    /// The names take this many rows, which are joined by a space
    #[arg(long, value_name = "N")]
    header_rows: Option<u8>,
    /// Skip this many records below the header
    #[arg(long, value_name = "N")]
    skip_after_header: Option<usize>,
    /// Skip this many records at the end
    #[arg(long, value_name = "N")]
    skip_footer: Option<usize>,
    /// Keep empty last columns and rows, NULs at the end, and a query tool's dashes and row count
    #[arg(long)]
    keep_empty: bool,
    /// Keep records that repeat the header, as joined files have
    #[arg(long)]
    keep_repeated_headers: bool,
    /// The number of columns that every record should have
    #[arg(long, value_name = "N")]
    columns: Option<u16>,
    /// Fill missing trailing fields with nulls
    #[arg(long)]
    pad_short: bool,
    /// Refuse a longer record [default: 64MiB]
    #[arg(long, value_name = "SIZE", value_parser = size(1, 512 << 20))]
    max_record_size: Option<usize>,
    /// Read only the first N good records; with --where or --sample, keep the first N that pass
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
}

#[derive(Args)]
#[command(next_help_heading = "Columns and types")]
struct TypeFlags {
    /// Make names snake_case, before inputs are matched
    #[arg(long)]
    clean_names: bool,
    /// Rename a column, before inputs are matched; other flags use the new name
    #[arg(long = "rename", value_name = "OLD=NEW", value_parser = values::rename, allow_hyphen_values = true)]
    renames: Vec<(String, String)>,
    /// Keep only these columns, in this order
    #[arg(long, value_name = "A,B")]
    select: Option<String>,
    /// Add a column that names each row's input
    #[arg(long, value_name = "NAME")]
    source_column: Option<String>,
    /// Make no columns of folders named key=value
    #[arg(long)]
    no_folder_columns: bool,
    /// Declare a column's type; a value that does not fit is an error
    #[arg(long = "type", value_name = "COL=TYPE", value_parser = values::declaration, allow_hyphen_values = true)]
    types: Vec<(String, Type)>,
    /// Take types and constraints from a Table Schema in JSON or YAML, as `schema --format json` prints
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// Fill a schema's absent fields with nulls, unless they are required
    #[arg(long, requires = "schema")]
    allow_missing: bool,
    /// Refuse a schema with keys that are not enforced, and an input with columns that the schema lacks
    #[arg(long, requires = "schema")]
    strict: bool,
    /// Take the dialect and types from the first N records; a later value that does not fit is an error, and a pipe is read once
    #[arg(long, value_name = "N")]
    infer_rows: Option<u64>,
    /// Keep each field's text, unless its column's type is declared
    #[arg(long)]
    all_strings: bool,
    /// A word that means null in every column, or in one
    #[arg(long = "null", value_name = "[COL=]TEXT", allow_hyphen_values = true)]
    nulls: Vec<String>,
    /// Numbers have a decimal comma, as in 12,5
    #[arg(long)]
    decimal_comma: bool,
    /// The character between thousands
    #[arg(long, value_name = "C", value_parser = values::thousands)]
    thousands: Option<u8>,
    /// The format of dates, in strftime; several for one column are tried in order
    #[arg(long, value_name = "[COL=]FMT", allow_hyphen_values = true)]
    date_format: Vec<String>,
    /// The format of timestamps, in strftime
    #[arg(long, value_name = "[COL=]FMT", allow_hyphen_values = true)]
    timestamp_format: Vec<String>,
    /// The first of the hundred years that %y can mean [default: 1969]
    #[arg(long, value_name = "YEAR")]
    century_start: Option<u16>,
    /// The zone of times that state none, and of expressions, as in Europe/Berlin; timestamps are stored as UTC
    #[arg(long, value_name = "ZONE")]
    timezone: Option<Zone>,
    /// Which instant a local time means if a change of the clocks skipped or repeated it [default: it is an error]
    #[arg(long, value_name = "earlier|later|in-order")]
    dst: Option<Dst>,
    /// Store timestamps in this unit, and cut finer digits
    #[arg(long, value_name = "ms|us", value_parser = choice(&UNITS), hide_possible_values = true)]
    timestamp_unit: Option<TimestampUnit>,
}

#[derive(Args)]
#[command(next_help_heading = "Engine")]
struct EngineFlags {
    /// Where the work is done
    #[arg(long, value_parser = choice(&ENGINES), env = "CSVGPU_ENGINE", default_value = "auto")]
    engine: EngineChoice,
    /// Which GPU, as `csvgpu devices` numbers them
    #[arg(long, value_name = "N", default_value_t = 0)]
    device: u32,
    /// How many CPU threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// The most GPU memory to use [default: 3.5GiB, or what is free for a sort or keys]
    #[arg(long, value_name = "SIZE", value_parser = size(1, 1 << 50))]
    gpu_memory: Option<usize>,
    /// The most of the host's memory to use; a sort writes the rest to $TMPDIR [default: half]
    #[arg(long, value_name = "SIZE", value_parser = size(1 << 20, 1 << 50))]
    memory: Option<usize>,
    /// The memory for the rows that a sort holds, on either engine
    #[arg(long, hide = true, value_parser = size(1, 1 << 50))]
    hold_size: Option<usize>,
    /// How much text to read at a time; the result is the same
    #[arg(long, value_name = "SIZE", value_parser = size(64, 1 << 50))]
    chunk_size: Option<usize>,
}

impl ReadFlags {
    pub fn request(&self, inputs: &[PathBuf]) -> Request {
        let mut request = Request::new(inputs);
        request.inputs.files_from = self.inputs.files_from.clone();
        request.inputs.members = self.inputs.members.clone();
        request.inputs.skip_empty = self.inputs.skip_empty;
        request.text = self.text_options();
        request.types = self.type_options();
        request
    }

    fn text_options(&self) -> TextOptions {
        let flags = &self.text;
        let says_header = flags.header || flags.no_header || flags.header_rows.is_some();
        TextOptions {
            encoding: flags.encoding,
            delimiter: flags.delimiter.clone(),
            quote: flags.quote,
            escape: flags.escape,
            comment: flags.comment,
            spaces: flags.trim.then_some(Spaces::Trimmed).or(flags.no_trim.then_some(Spaces::Kept)),
            skip_rows: flags.skip_rows,
            has_header: says_header.then_some(!flags.no_header),
            names: flags.names.clone(),
            header_rows: flags.header_rows,
            clean_names: self.types.clean_names,
            renames: self.types.renames.clone(),
            skip_after_header: flags.skip_after_header,
            skip_footer: flags.skip_footer,
            keep_empty: flags.keep_empty,
            keep_repeated_headers: flags.keep_repeated_headers,
            line_end: flags.line_end,
            unescape: flags.unescape,
            columns: flags.columns,
            pad_short: flags.pad_short,
            max_record_size: flags.max_record_size,
            limit: flags.limit,
            infer_rows: self.types.infer_rows,
        }
    }

    fn type_options(&self) -> TypeOptions {
        let flags = &self.types;
        TypeOptions {
            select: flags.select.clone(),
            source_column: flags.source_column.clone(),
            no_folder_columns: flags.no_folder_columns,
            types: flags.types.clone(),
            schema: flags.schema.clone(),
            allow_missing: flags.allow_missing,
            strict: flags.strict,
            all_strings: flags.all_strings,
            nulls: flags.nulls.clone(),
            decimal_comma: flags.decimal_comma,
            thousands: flags.thousands,
            date_format: flags.date_format.clone(),
            timestamp_format: flags.timestamp_format.clone(),
            century_start: flags.century_start,
            times: TimeOptions { zone: flags.timezone.clone(), dst: flags.dst, unit: flags.timestamp_unit },
        }
    }

    pub fn engine(&self) -> EngineOptions {
        let EngineFlags { engine, device, threads, gpu_memory, memory, hold_size, chunk_size } = self.engine;
        EngineOptions { engine, device, threads, gpu_memory, memory, chunk_size, hold_size, ..EngineOptions::default() }
    }
}
