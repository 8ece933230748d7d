//! One file for each command.

mod cluster;
mod context;
mod destination;
mod devices;
mod faults;
mod head;
mod import;
mod input_faults;
mod manual;
mod overlap;
mod records;
mod schema;
mod stats;
mod summary;
mod table;
mod validate;

use crate::cli::{Cli, Command};
use crate::console::Console;
use crate::engine::gpu::Device;
use crate::trace::{Log, Trace};
use crate::{display, error, message, report};
use anyhow::Result;
use context::Context;
use std::ffi::OsString;

/// Runs a command line, and gives its exit status.
pub fn run(
    arguments: impl IntoIterator<Item = OsString>,
    mut console: Console,
    substitute: Option<&'static dyn Device>,
    is_last_run: bool,
) -> u8 {
    let arguments: Vec<OsString> = arguments.into_iter().collect();
    console.is_json = Cli::asks_for_json(&arguments);
    if console.is_json && is_last_run {
        message::say_last_words_as_json();
    }
    let cli = match Cli::parse_arguments(&arguments) {
        Ok(cli) => cli,
        Err(message) if message.use_stderr() => {
            // The parser quotes the word that it did not expect.
            let mut message = message.to_string();
            for argument in arguments.iter().map(|argument| argument.to_string_lossy()) {
                let value = argument.strip_prefix("--").and_then(|flag| flag.split_once('=')).map(|(_, value)| value);
                let word = value.unwrap_or(&argument);
                message = message.replace(word, &crate::cloud::without_secrets(word));
            }
            console.usage_error(&message.lines().map(display::escaped).collect::<Vec<_>>().join("\n"));
            return 2;
        }
        Err(help) => {
            return status(console.print(|out| write!(out, "{help}")).map(|()| 0).map_err(Into::into), &console);
        }
    };
    console.quiet = cli.quiet;
    console.verbose = cli.verbose > 0;
    let log = console.clone();
    let trace = Trace::new((cli.verbose > 1).then(|| Box::new(move |line: &str| log.detail(line)) as Log));
    let context = Context { console, trace, substitute, is_last_run, progress: Default::default() };
    let result = dispatch(&cli.command, &context);
    if context.console.verbose {
        context.console.detail(report::stage_table(&context.trace));
    }
    status(result, &context.console)
}

fn dispatch(command: &Command, context: &Context) -> Result<u8> {
    match command {
        Command::Import(arguments) => import::run(arguments, context).map(|()| 0),
        Command::Head(arguments) => head::run(arguments, context).map(|()| 0),
        Command::Validate(arguments) => validate::run(arguments, context).map(|is_valid| u8::from(!is_valid)),
        Command::Records(arguments) => records::run(arguments, context).map(|()| 0),
        Command::Schema(arguments) => schema::run(arguments, context).map(|()| 0),
        Command::Stats(arguments) => stats::run(arguments, context).map(|()| 0),
        Command::Survey(arguments) => cluster::survey(arguments, context).map(|()| 0),
        Command::Coordinate(arguments) => cluster::coordinate(arguments, context).map(|()| 0),
        Command::Manual => Ok(context.console.print(manual::write).map(|()| 0)?),
        Command::Devices(arguments) => devices::run(arguments, &context.console).map(|()| 0),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::public(), "csvgpu", &mut script);
            Ok(context.console.print(|out| out.write_all(&script)).map(|()| 0)?)
        }
    }
}

fn status(result: Result<u8>, console: &Console) -> u8 {
    result.unwrap_or_else(|error| {
        if error::is_closed_pipe(&error) {
            return 0;
        }
        console.error(error::message(&error));
        error::exit_status(&error)
    })
}
