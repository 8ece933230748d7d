//! The `csvgpu` program: the command line over the library, and all that belongs to a process as a whole.

mod cli;
mod ending;
mod exhaustion;
mod signals;

use cli::Console;
use csvgpu::{EngineOptions, Importer};
use std::process::ExitCode;

/// With one work queue in place of eight, CUDA starts and stops a tenth of a second sooner.
const WORK_QUEUES: &str = "CUDA_DEVICE_MAX_CONNECTIONS";

fn main() -> ExitCode {
    if std::env::var_os(WORK_QUEUES).is_none() {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var(WORK_QUEUES, "1") };
    }
    let arguments: Vec<_> = std::env::args_os().collect();
    ending::set_json(cli::asks_for_json(&arguments));
    exhaustion::install();
    signals::install();
    let console = Console::of_process(Box::new(signals::Stderr));
    let status = cli::run(&arguments, console, &|engine| {
        ending::watch(Importer::new(EngineOptions { ends_process: true, ..engine }))
    });
    signals::wait_if_ending();
    status.into()
}
