//! Failures that have an exit status of their own. Any other error is the machine's.

use crate::message::HINT_START;
use std::fmt::Display;

pub const CHANGED_HINT: &str = "run again once nothing is writing to it";

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The data is malformed, cut short, past a limit or empty.
    #[error("{0}")]
    Data(String),
    /// The command line is wrong.
    #[error("{0}")]
    Usage(String),
}

/// An error in the data, with its remedy.
pub fn data(what: impl Display, hint: impl Display) -> anyhow::Error {
    Failure::Data(format!("{what}{HINT_START}{hint}")).into()
}

/// An error in the command line, with its remedy.
pub fn usage(what: impl Display, hint: impl Display) -> anyhow::Error {
    Failure::Usage(format!("{what}{HINT_START}{hint}")).into()
}

/// `what` is a sentence's start, such as `a.csv was replaced`.
pub fn changed(what: impl Display) -> anyhow::Error {
    anyhow::anyhow!("{what} while it was being read{HINT_START}{CHANGED_HINT}")
}

/// Whether the reader of our output has gone away.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<std::io::Error>())
        .any(|cause| cause.kind() == std::io::ErrorKind::BrokenPipe)
}

pub fn exit_status(error: &anyhow::Error) -> u8 {
    match error.downcast_ref::<Failure>() {
        Some(Failure::Data(_)) => 1,
        Some(Failure::Usage(_)) => 2,
        None => 3,
    }
}

/// What the user is told: each cause in turn, but none twice.
pub fn message(error: &anyhow::Error) -> String {
    error
        .chain()
        .map(ToString::to_string)
        .reduce(|told, cause| if told.contains(&cause) { told } else { format!("{told}: {cause}") })
        .unwrap_or_default()
}
