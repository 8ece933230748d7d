//! The `csvgpu` program: the command line over the library, and all that belongs to a process as a whole.

mod cli;
mod ending;
mod exhaustion;
mod signals;

use cli::Console;
use csvgpu::{EngineOptions, Importer};
use std::process::ExitCode;
use std::sync::atomic::Ordering::SeqCst;

/// With one work queue in place of eight, CUDA starts and stops a tenth of a second sooner.
const WORK_QUEUES: &str = "CUDA_DEVICE_MAX_CONNECTIONS";

fn main() -> ExitCode {
    if std::env::var_os(WORK_QUEUES).is_none() {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var(WORK_QUEUES, "1") };
    }
    let arguments: Vec<_> = std::env::args_os().collect();
    ending::IS_JSON.store(cli::asks_for_json(&arguments), SeqCst);
    signals::install();
    exhaustion::install();
    let importer = |engine| Importer::new(EngineOptions { ends_process: true, ..engine });
    let console = Console::of_process(Box::new(ending::Stderr));
    let status = cli::run(&arguments, console, &|engine| ending::IMPORTER.get_or_init(|| importer(engine)).clone());
    if ending::IS_SIGNALLED.load(SeqCst) {
        ending::wait_for_exit();
    }
    status.into()
}
