//! What the program says on stderr, as `--messages json` prints it.

use serde::Serialize;
use std::fmt;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Stands between a message and its remedy, in text.
pub const HINT_START: &str = "\n  hint: ";

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
    Note,
    Detail,
    Summary,
}

#[derive(Serialize)]
struct Message<'a> {
    level: Level,
    message: fmt::Arguments<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<&'a str>,
}

/// What is wrong, and the remedy if the text has one.
pub fn split_hint(text: &str) -> (&str, Option<&str>) {
    text.rsplit_once(HINT_START).map_or((text, None), |(what, hint)| (what, Some(hint)))
}

/// One line, without its end. `figures` is a struct of further keys, or `()`.
pub fn json_line(level: Level, text: &str, figures: impl Serialize) -> String {
    #[derive(Serialize)]
    struct WithFigures<'a, F> {
        #[serde(flatten)]
        message: Message<'a>,
        #[serde(flatten)]
        figures: F,
    }
    let (what, hint) = split_hint(text);
    crate::display::json(
        &WithFigures { message: Message { level, message: format_args!("{what}"), hint }, figures },
        false,
    )
}

static ARE_LAST_WORDS_JSON: AtomicBool = AtomicBool::new(false);

pub fn say_last_words_as_json() {
    ARE_LAST_WORDS_JSON.store(true, Relaxed);
}

/// The error of a process that is about to end without unwinding. Allocates nothing and takes no lock.
pub fn say_last_words(what: fmt::Arguments, hint: &str) {
    // If stderr is closed, there is nowhere to say so.
    let _ = if ARE_LAST_WORDS_JSON.load(Relaxed) {
        let message = Message { level: Level::Error, message: what, hint: Some(hint) };
        serde_json::to_writer(UnlockedStderr, &message).map_err(io::Error::from).and_then(|()| writeln!(UnlockedStderr))
    } else {
        writeln!(UnlockedStderr, "error: {what}{HINT_START}{hint}")
    };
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
