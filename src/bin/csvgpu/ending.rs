//! How the process ends when it cannot unwind. Nothing here allocates or waits for a lock, so any thread may come here from
//! anywhere.

use crate::cli::{Level, Message};
use csvgpu::Importer;
use std::fmt;
use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

/// It is never dropped, since the process's exit releases a GPU faster than its driver would.
pub static IMPORTER: OnceLock<Importer> = OnceLock::new();
static IS_JSON: AtomicBool = AtomicBool::new(false);

/// Has the importer's temporary files removed if the process ends early.
pub fn watch(importer: Importer) -> Importer {
    IMPORTER.get_or_init(|| importer).clone()
}

pub fn set_json(is_json: bool) {
    IS_JSON.store(is_json, SeqCst);
}

pub fn remove_temporary_files() {
    IMPORTER.get().map(Importer::remove_temporary_files);
}

/// For a thread that has nothing left to do, while another ends the process.
pub fn wait_for_exit() -> ! {
    loop {
        std::thread::sleep(Duration::from_secs(1));
    }
}

/// Cleans up, prints an error, and exits with status 3.
#[cold]
pub fn give_up(what: fmt::Arguments, hint: &str) -> ! {
    static HAS_GIVEN_UP: AtomicBool = AtomicBool::new(false);
    if HAS_GIVEN_UP.swap(true, SeqCst) {
        wait_for_exit();
    }
    remove_temporary_files();
    // If stderr is closed, there is nowhere to say so.
    let _ = if IS_JSON.load(SeqCst) {
        let message = Message { level: Level::Error, message: what, hint: Some(hint) };
        serde_json::to_writer(UnlockedStderr, &message).map_err(io::Error::from).and_then(|()| writeln!(UnlockedStderr))
    } else {
        writeln!(UnlockedStderr, "error: {what}\n  hint: {hint}")
    };
    signal_hook::low_level::exit(3)
}

struct UnlockedStderr;

impl Write for UnlockedStderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::io::write(rustix::stdio::stderr(), bytes)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
