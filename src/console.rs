//! What the user sees: results on stdout, and all else on stderr.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

type Stream = Mutex<Box<dyn Write + Send>>;

#[derive(Clone)]
pub struct Console {
    out: Arc<Stream>,
    err: Arc<Stream>,
    /// Whether stderr is a terminal.
    is_terminal: bool,
    pub quiet: bool,
    pub verbose: bool,
}

impl Console {
    pub fn new(out: Box<dyn Write + Send>, err: Box<dyn Write + Send>, is_terminal: bool) -> Self {
        Console {
            out: Arc::new(Mutex::new(out)),
            err: Arc::new(Mutex::new(err)),
            is_terminal,
            quiet: false,
            verbose: false,
        }
    }

    /// Writes a command's result.
    pub fn print(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let mut out = self.out.lock().expect("no holder panics");
        let mut out = io::BufWriter::new(&mut *out);
        write(&mut out)?;
        out.flush()
    }

    /// A line on stderr. If that is closed, there is nowhere to say so.
    pub fn say(&self, line: impl Display) {
        let _ = self.err.lock().expect("no holder panics").write_all(format!("{line}\n").as_bytes());
    }

    fn labelled(&self, label: &str, colour: u8, message: impl Display) {
        if self.is_terminal && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) {
            self.say(format_args!("\x1b[1;{colour}m{label}:\x1b[0m {message}"));
        } else {
            self.say(format_args!("{label}: {message}"));
        }
    }

    pub fn error(&self, message: impl Display) {
        self.labelled("error", 31, message);
    }

    pub fn warning(&self, message: impl Display) {
        self.labelled("warning", 33, message);
    }

    pub fn note(&self, message: impl Display) {
        if !self.quiet {
            self.labelled("note", 36, message);
        }
    }

    pub fn detail(&self, line: impl Display) {
        if self.verbose {
            self.say(line);
        }
    }

    /// A bar that clears itself when it is dropped.
    pub fn progress(&self, doing: &'static str, bytes: usize) -> ProgressBar {
        let target =
            if self.is_terminal && !self.quiet { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
        let style = ProgressStyle::with_template(
            "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left",
        );
        ProgressBar::with_draw_target(Some(bytes as u64), target)
            .with_style(style.expect("the template is valid"))
            .with_message(doing)
            .with_finish(ProgressFinish::AndClear)
    }
}
