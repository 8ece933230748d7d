//! The rejects file and the report file.

use super::overlap;
use crate::commit::{Destination, Output};
use crate::error::{Error, ErrorKind};
use crate::exec::{ErrorLog, Report};
use crate::input::NamedFile;
use crate::request::Request;
use crate::runtime::JobContext;
use anyhow::Result;
use std::path::PathBuf;

/// Each is taken when it is written.
#[derive(Default)]
pub struct SideFiles {
    rejects: Option<(Destination, Output)>,
    report: Option<(Destination, Output)>,
    pub durable: bool,
}

impl SideFiles {
    /// Refuses any destination, `main` included, that is an input or another destination.
    pub fn open(
        request: &Request,
        main: Option<&Destination>,
        inputs: &[NamedFile],
        context: &JobContext,
    ) -> Result<Self> {
        let others: Vec<_> = [&request.inputs.files_from, &request.types.schema].into_iter().flatten().collect();
        let named = |path: &Option<PathBuf>| path.as_deref().map(|path| Destination::new(Some(path))).transpose();
        let (rejects, report) = (named(&request.errors.rejects)?, named(&request.errors.report)?);
        let destinations: Vec<_> = [main, rejects.as_ref(), report.as_ref()].into_iter().flatten().collect();
        overlap::refuse(&destinations, inputs, &others)?;
        let open = |destination| Output::create(&destination, context).map(|output| (destination, output));
        Ok(SideFiles { rejects: rejects.map(open).transpose()?, report: report.map(open).transpose()?, durable: false })
    }

    /// For a job that loads nothing: the files that an earlier one wrote will not be touched.
    pub fn leave_existing(&mut self, context: &JobContext) -> Result<()> {
        for file in [&mut self.rejects, &mut self.report] {
            if let Some((destination, _)) = file
                && destination.has_file(&context.stores)?
            {
                *file = None;
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.rejects.is_none() && self.report.is_none()
    }

    /// Writes the rejects if the pass went to the end, and the report in any case.
    pub fn commit(&mut self, log: &mut ErrorLog) -> Result<()> {
        if let Some((_, rejects)) = self.rejects.take().filter(|_| log.fatal.is_none()) {
            fill(rejects, self.durable, |out| log.rejects.write(out))?;
        }
        self.write_report(&mut log.report)
    }

    pub fn write_report(&mut self, report: &mut Report) -> Result<()> {
        self.report.take().map_or(Ok(()), |(_, output)| fill(output, self.durable, |out| report.write_json(out)))
    }
}

/// A reader of a side file who leaves early does not end the job, or change how it went.
fn fill(mut output: Output, durable: bool, write: impl FnOnce(&mut Output) -> std::io::Result<()>) -> Result<()> {
    match write(&mut output).map_err(Into::into).and_then(|()| output.commit(durable)) {
        Err(error) if Error::of(&error).kind() != ErrorKind::OutputClosed => Err(error),
        _ => Ok(()),
    }
}
