//! What the commands share about bad records: the policy, the rejects file and the report file.

use super::{input_faults, overlap};
use crate::cli::{FaultFlags, OnError, ReadFlags};
use crate::display::counted;
use crate::error::{self, Failure};
use crate::input::InputList;
use crate::output::{Destination, Output};
use crate::run::{Ledger, Policy};
use anyhow::Result;
use std::path::PathBuf;

impl FaultFlags {
    /// `reads_on` is what happens at a fault if no flag says.
    pub(super) fn policy(&self, reads_on: bool) -> Result<Policy> {
        let implies_skip = self.rejects.is_some() || self.max_errors.is_some();
        if implies_skip && self.on_error == Some(OnError::Fail) {
            return Err(error::usage(
                "--rejects and --max-errors skip bad records, which --on-error fail forbids",
                "leave one out",
            ));
        }
        let skips = self.on_error.map_or(reads_on || implies_skip, |action| action == OnError::Skip);
        Ok(Policy {
            tolerated: if skips { self.max_errors.unwrap_or(u64::MAX) } else { 0 },
            as_text: 0,
            as_json: if self.report.is_some() { self.shown() } else { 0 },
            keeps_rejects: self.rejects.is_some(),
            drops_records: !reads_on,
        })
    }

    pub(super) fn shown(&self) -> u64 {
        if self.show == 0 { u64::MAX } else { self.show }
    }
}

/// The rejects and report files, opened early so that a wrong path costs no work.
pub struct SideFiles {
    rejects: Option<(Destination, Output)>,
    report: Option<(Destination, Output)>,
    /// The run's input, if it has just one.
    only_input: Option<String>,
}

impl SideFiles {
    /// Refuses any destination, `main` included, that is an input or another destination.
    /// Inputs that could not be listed may still need a report.
    pub fn open(
        options: &FaultFlags,
        read: &ReadFlags,
        main: Option<&Destination>,
        inputs: &Result<InputList>,
    ) -> Result<SideFiles> {
        let named = |path: &Option<PathBuf>| path.as_deref().map(|path| Destination::new(Some(path))).transpose();
        let (rejects, report) = (named(&options.rejects)?, named(&options.report)?);
        let files = match inputs {
            Ok(inputs) => &inputs.files[..],
            Err(error) if matches!(error.downcast_ref(), Some(Failure::Data(_))) => &[],
            Err(_) => return Ok(SideFiles { rejects: None, report: None, only_input: None }),
        };
        let destinations: Vec<_> = [main, rejects.as_ref(), report.as_ref()].into_iter().flatten().collect();
        overlap::refuse(&destinations, files, &read.flag_files())?;
        let only_input = if let [file] = files { Some(file.path.to_string_lossy().into_owned()) } else { None };
        let open = |destination: Option<Destination>| {
            destination
                .map(|destination| Output::create(&destination, 1).map(|output| (destination, output)))
                .transpose()
        };
        Ok(SideFiles { rejects: open(rejects)?, report: open(report)?, only_input })
    }

    /// For a run that loads nothing: the files that an earlier run wrote will not be touched.
    pub fn leave_existing(&mut self) -> Result<()> {
        for file in [&mut self.rejects, &mut self.report] {
            if let Some((destination, _)) = file
                && destination.has_file()?
            {
                *file = None;
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.rejects.is_none() && self.report.is_none()
    }

    /// If a fault ended the pass, writes the report and fails with that fault.
    pub fn stop_if_fatal(&mut self, ledger: &mut Ledger, durable: bool) -> Result<()> {
        if ledger.fatal.is_some() {
            self.write_report(ledger, durable)?;
        }
        fail_if_fatal(ledger)
    }

    /// Writes the rejects if the run went to the end, and the report in any case.
    pub fn commit(&mut self, ledger: &mut Ledger, durable: bool) -> Result<()> {
        if let Some((_, rejects)) = self.rejects.take()
            && ledger.fatal.is_none()
        {
            fill(rejects, durable, |out| ledger.rejects.write(out))?;
        }
        self.write_report(ledger, durable)
    }

    fn write_report(&mut self, ledger: &mut Ledger, durable: bool) -> Result<()> {
        match self.report.take() {
            Some((_, report)) => fill(report, durable, |out| ledger.write_json(out)),
            None => Ok(()),
        }
    }

    /// Reports a failure, if it is the data's and has no report yet. Gives its account.
    pub fn report_failure(&mut self, error: &anyhow::Error, policy: Policy) -> Result<Option<Ledger>> {
        let Some(mut ledger) = input_faults::ledger_of(error, policy, self.only_input.as_deref())? else {
            return Ok(None);
        };
        self.write_report(&mut ledger, false)?;
        Ok(Some(ledger))
    }

    /// Passes on a result, after `report_failure`.
    pub fn checked<T>(&mut self, result: Result<T>, policy: Policy) -> Result<T> {
        result.or_else(|error| self.report_failure(&error, policy).and(Err(error)))
    }
}

/// A reader of a side file who leaves early does not end the run, or change how it went.
fn fill(mut output: Output, durable: bool, write: impl FnOnce(&mut Output) -> std::io::Result<()>) -> Result<()> {
    match write(&mut output).map_err(Into::into).and_then(|()| output.commit(durable)) {
        Err(error) if !error::is_closed_pipe(&error) => Err(error),
        _ => Ok(()),
    }
}

/// Fails with the fault that ended a pass, if one did.
pub fn fail_if_fatal(ledger: &Ledger) -> Result<()> {
    let Some(mut fault) = ledger.fatal.clone() else { return Ok(()) };
    if ledger.rejected > ledger.policy.tolerated && ledger.policy.tolerated > 0 {
        fault.hint = format!(
            "this is past the {} that --max-errors allows; csvgpu validate lists them",
            counted(ledger.policy.tolerated, "bad record")
        );
    }
    Err(Failure::Data(fault.to_string()).into())
}

/// `3 too_few_columns, 1 unclosed_quote`.
pub fn counts_by_kind(ledger: &Ledger) -> String {
    ledger
        .counts
        .iter()
        .map(|(kind, &count)| format!("{} {}", indicatif::HumanCount(count), kind.name()))
        .collect::<Vec<_>>()
        .join(", ")
}

/// The warning about skipped records.
pub fn skipped(ledger: &Ledger) -> Option<String> {
    let first = ledger.first.as_ref()?;
    let advice = match (ledger.policy.keeps_rejects, ledger.rejects.has_several_tables) {
        (false, _) => "; --rejects FILE keeps them",
        (true, true) => "; their inputs' columns differ, so split the rejects at each header before you import them",
        (true, false) => "",
    };
    let file = first.file_name();
    let line = first.position.line;
    Some(format!(
        "skipped {} ({}), the first at {file}, line {line}{advice}",
        counted(ledger.rejected, "bad record"),
        counts_by_kind(ledger)
    ))
}
