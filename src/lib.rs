//! Converts CSV to Parquet and Arrow on the GPU, and never changes data silently.
//!
//! The product is the `csvgpu` command, and this library's one public function runs it.
//! `docs/architecture.md` maps the modules.

mod abi;
mod bulk_copy;
mod charset;
mod cli;
mod cloud;
mod column_names;
mod commands;
mod console;
mod detect;
mod diagnosis;
mod dialect;
mod display;
mod engine;
mod error;
mod events;
mod exhaustion;
mod expr;
mod fault;
mod input;
mod message;
mod output;
mod pages;
mod plan;
mod report;
mod run;
mod schema;
mod signals;
mod source;
mod stats;
#[cfg(feature = "emulator")]
#[doc(hidden)]
pub mod testing;
mod trace;
mod uninterrupted;
mod values;

use std::process::ExitCode;

/// Runs the process's command line, and gives the exit status.
///
/// Call it once, as the last thing that a program does: it installs signal and panic handlers, and leaves
/// the release of GPU and mapped memory to the process's exit.
pub fn main() -> ExitCode {
    signals::install();
    exhaustion::install();
    let console = console::Console::of_process();
    commands::run(std::env::args_os(), console, None, true).into()
}
