//! The inputs, each with its layout.

use super::diagnosis::Diagnoser;
use crate::abi::Shape;
use crate::console::Console;
use crate::detect::{self, Layout, MAX_COLUMNS, Remark, TextOptions, Unreadable};
use crate::display::counted;
use crate::engine::Scan;
use crate::error::{self, Failure};
use crate::fault::{Fault, FaultKind, Position};
use crate::input::{Input, Watch};
use crate::values::{Patterns, Rules};
use anyhow::Result;
use encoding_rs::Encoding;
use std::cell::Cell;
use std::path::Path;

pub struct Source {
    pub input: Input,
    pub layout: Layout,
    /// Each is thought about again only once.
    encoding_doubted: Cell<bool>,
    dialect_doubted: Cell<bool>,
}

/// A pass has found that an input should be read another way, and must start again.
#[derive(Debug, thiserror::Error)]
#[error("an input must be read again")]
pub struct Revision {
    pub input: usize,
    pub change: Change,
}

#[derive(Debug)]
pub enum Change {
    Encoding(&'static Encoding),
    /// The record that starts here shows a dialect that the samples missed.
    Dialect(usize),
}

/// The first record is malformed, so there is no table to read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadHeader(pub Fault);

impl Source {
    pub fn open(path: &Path, options: &TextOptions, watch: Watch) -> Result<Source> {
        let mut input = Input::open(path, options.encoding, watch)?;
        let head = &input.text()[..input.text().len().min(1 << 20)];
        let doubted = input.may_be_legacy()
            && simdutf8::compat::from_utf8(head)
                .is_err_and(|error| error.error_len().is_some() || head.len() == input.text().len());
        if let Some(encoding) = doubted.then(|| input.legacy_encoding()).flatten() {
            input.decode(encoding)?;
        }
        let layout = lay_out(&input, options, None)?;
        Ok(Source { input, layout, encoding_doubted: doubted.into(), dialect_doubted: false.into() })
    }

    /// Asked of each bad record: whether the fault is in how we read it.
    pub fn reconsider(
        &self,
        options: &TextOptions,
        record: std::ops::Range<usize>,
        kind: Option<FaultKind>,
    ) -> Option<Change> {
        let text = self.input.text();
        if self.input.may_be_legacy()
            && !self.encoding_doubted.get()
            && kind.is_some_and(|kind| kind != FaultKind::RecordTooLong)
            && simdutf8::basic::from_utf8(&text[record.clone()]).is_err()
        {
            self.encoding_doubted.set(true);
            return self.input.legacy_encoding().map(Change::Encoding);
        }
        if kind.is_none_or(|kind| kind == FaultKind::RecordTooLong) || self.dialect_doubted.replace(true) {
            return None;
        }
        let (old, new) =
            (&self.layout.grammar.dialect, detect::detect(text, options, Some(record.start)).ok()?.grammar.dialect);
        (new != *old && new.delimiter == old.delimiter).then_some(Change::Dialect(record.start))
    }

    pub fn revise(&mut self, options: &TextOptions, change: &Change) -> Result<()> {
        let suspect = match *change {
            Change::Dialect(offset) => Some(offset),
            Change::Encoding(encoding) => self.input.decode(encoding).map(|()| None)?,
        };
        self.dialect_doubted.set(suspect.is_some());
        self.layout = lay_out(&self.input, options, suspect)?;
        Ok(())
    }

    /// Tells what was guessed, skipped or dropped.
    pub fn remark(&self, console: &Console) {
        let Input { name, encoding, .. } = &self.input;
        if self.input.is_guessed() {
            console.warning(format_args!(
                "{name} is not UTF-8, and was read as {}; if that is wrong, pass --encoding",
                encoding.name()
            ));
        }
        for remark in &self.layout.remarks {
            match remark {
                Remark::Note(note) => console.note(format_args!("{name}: {note}")),
                Remark::Warning(warning) => console.warning(format_args!("{name}: {warning}")),
            }
        }
    }
}

fn lay_out(input: &Input, options: &TextOptions, suspect: Option<usize>) -> Result<Layout> {
    let name = &input.name;
    detect::detect(input.text(), options, suspect).map_err(|unreadable| match unreadable {
        Unreadable::Empty if options.skip_rows.is_some_and(|rows| rows > 0) => {
            error::data(format!("{name} is empty after the skipped lines"), "lower --skip-rows")
        }
        Unreadable::Empty => error::data(format!("{name} is empty"), "check the step that made it"),
        Unreadable::TooWide { line, columns } => error::data(
            format!("{name}, line {line}: the table has {columns} columns, past the limit of {MAX_COLUMNS}"),
            "check the file's line ends, and --delimiter",
        ),
        Unreadable::Names { columns } => error::usage(
            format!("{name} has {}, and --names gives another number", counted(columns as u64, "column")),
            "name every column",
        ),
        Unreadable::BadRecord(grammar, position) => bad_header(input, &grammar, position, options),
    })
}

fn bad_header(
    input: &Input,
    grammar: &crate::dialect::Grammar,
    position: Position,
    options: &TextOptions,
) -> anyhow::Error {
    let shape = Shape {
        columns: u32::MAX - 1,
        max_record_bytes: options.max_record_size as u32,
        pad_short: true,
        trailing_delimiter: false,
    };
    let rules = Rules::new(Patterns::default().spellings(Default::default(), false), &[]);
    let scan = Scan { text: input.text(), start: position, grammar, shape, rules };
    match (Diagnoser { file: &input.path, scan: &scan, names: &[], declarations: &[] }).faults(position).pop() {
        Some(mut fault) => {
            if fault.kind != FaultKind::RecordTooLong {
                fault.hint = "the header must be sound: mend it, or see --quote, --encoding and --skip-rows".into();
            }
            let message = fault.to_string();
            anyhow::Error::new(BadHeader(fault)).context(Failure::Data(message))
        }
        None => error::data(
            format!("{}, line {}: the header is malformed", input.name, position.line),
            "mend it, or pass --skip-rows",
        ),
    }
}
