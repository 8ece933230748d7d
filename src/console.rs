//! What the user sees: results on stdout, and all else on stderr.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex};

type Stream = Mutex<Box<dyn Write + Send>>;

#[derive(Clone)]
pub struct Console {
    out: Arc<Stream>,
    err: Arc<Stream>,
    /// The widths of those that are terminals.
    out_width: Option<usize>,
    err_width: Option<usize>,
    pub quiet: bool,
    pub verbose: bool,
}

impl Console {
    pub fn of_process() -> Self {
        fn width(stream: impl IsTerminal + AsFd) -> Option<usize> {
            stream
                .is_terminal()
                .then(|| terminal_size::terminal_size_of(stream).map_or(80, |(width, _)| width.0.into()))
        }
        let (out_width, err_width) = (width(io::stdout()), width(io::stderr()));
        Console { out_width, err_width, ..Console::new(Box::new(io::stdout()), Box::new(io::stderr())) }
    }

    /// Neither stream is a terminal.
    pub fn new(out: Box<dyn Write + Send>, err: Box<dyn Write + Send>) -> Self {
        Console {
            out: Arc::new(Mutex::new(out)),
            err: Arc::new(Mutex::new(err)),
            out_width: None,
            err_width: None,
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

    /// Like `print`, for whole lines that people read.
    pub fn print_prose(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        self.print(|out| write(&mut Wrapping { out, width: self.out_width, line: Vec::new() }))
    }

    /// A line on stderr. If that is closed, there is nowhere to say so.
    pub fn say(&self, line: impl Display) {
        let out = &mut *self.err.lock().expect("no holder panics");
        let _ = Wrapping { out, width: self.err_width, line: Vec::new() }.write_all(format!("{line}\n").as_bytes());
    }

    fn labelled(&self, label: &str, colour: u8, message: impl Display) {
        if self.err_width.is_some() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) {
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
    pub fn progress(&self, doing: &'static str, bytes: Option<usize>) -> ProgressBar {
        let target = if self.err_width.is_some() && !self.quiet {
            ProgressDrawTarget::stderr()
        } else {
            ProgressDrawTarget::hidden()
        };
        let style = ProgressStyle::with_template(match bytes {
            Some(_) => "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left",
            None => "{msg} {decimal_bytes}, {decimal_bytes_per_sec}",
        });
        ProgressBar::with_draw_target(bytes.map(|bytes| bytes as u64), target)
            .with_style(style.expect("the template is valid"))
            .with_message(doing)
            .with_finish(ProgressFinish::AndClear)
    }
}

/// Breaks lines between words, to fit a terminal. Other readers get each message on the lines that it came with.
struct Wrapping<'a> {
    out: &'a mut dyn Write,
    width: Option<usize>,
    line: Vec<u8>,
}

impl Write for Wrapping<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(width) = self.width else { return self.out.write(bytes) };
        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(part);
            if self.line.pop_if(|last| *last == b'\n').is_some() {
                let line = std::mem::take(&mut self.line);
                let indent = " ".repeat(2 + line.iter().take_while(|&&byte| byte == b' ').count());
                let options = textwrap::Options::new(width).subsequent_indent(&indent).break_words(false);
                let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
                writeln!(self.out, "{}", textwrap::fill(&String::from_utf8_lossy(&line), options))?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminal_gets_whole_words_and_flags() {
        let mut out = Vec::new();
        let mut wrapping = Wrapping { out: &mut out, width: Some(24), line: Vec::new() };
        write!(wrapping, "    |   ^^\n\n  hint: pass {} skip now\n", String::from("a long --on-error")).unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), "    |   ^^\n\n  hint: pass a long\n    --on-error skip now\n");
    }
}
