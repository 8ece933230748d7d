//! Runs command lines inside a test's process, where CUDA need only start once. Not a stable interface.

use crate::console::Console;
use crate::engine::gpu::{Device, Emulator};
use std::ffi::OsString;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

/// What `--engine gpu` runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gpu {
    Hardware,
    Emulated,
    EmulatedBackwards,
    /// An emulator on which the launch that compresses pages fails.
    Failing,
}

#[derive(Debug)]
pub struct Run {
    pub status: u8,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Clone, Default)]
struct Captured(Arc<Mutex<Vec<u8>>>);

impl Write for Captured {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().expect("no holder panics").write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `arguments` start with the subcommand. Tables and record lists must go to files.
pub fn run(gpu: Gpu, arguments: &[OsString]) -> Run {
    let substitute: Option<&'static dyn Device> = match gpu {
        Gpu::Hardware => None,
        Gpu::Emulated => Some(&Emulator { backwards: false, broken_kernel: None }),
        Gpu::EmulatedBackwards => Some(&Emulator { backwards: true, broken_kernel: None }),
        Gpu::Failing => Some(&Emulator { backwards: false, broken_kernel: Some(c"Compress") }),
    };
    let out = Captured::default();
    let err = Captured::default();
    let console = Console::new(Box::new(out.clone()), Box::new(err.clone()));
    let status = crate::commands::run(
        ["csvgpu".into()].into_iter().chain(arguments.iter().cloned()),
        console,
        substitute,
        false,
    );
    let text = |captured: Captured| {
        String::from_utf8(captured.0.lock().expect("no holder panics").clone()).expect("messages are UTF-8")
    };
    Run { status, stdout: text(out), stderr: text(err) }
}
