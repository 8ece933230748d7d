use super::faults::SideFiles;
use super::{Context, table};
use crate::cli::{Inspect, ReportFormat, Stats};
use crate::events::Listener;
use crate::plan::Shaping;
use crate::report::{self, Figures};
use crate::run::Work;
use anyhow::Result;

pub fn run(arguments: &Stats, context: &Context) -> Result<()> {
    let Inspect { inputs, format, faults, read } = &arguments.inspect;
    let shaping = Shaping::parse(arguments.shape.options())?;
    let policy = faults.policy(false)?;
    let options = read.options()?;
    let inputs = read.inputs(inputs);
    let mut side_files = SideFiles::open(faults, read, None, &inputs)?;
    let inputs = side_files.checked(inputs, policy)?;
    let result = context.runtime().read(&inputs, &options, Work::Table(&shaping), |passes| {
        let (mut made, columns) = passes.profile(policy, Figures::new)?;
        let advice = table::conclude(&mut made, passes, &mut side_files, false)?;
        side_files.commit(&mut made.outcome.ledger, false)?;
        let rows = made.rows.unwrap_or(0);
        let text = match format {
            ReportFormat::Text => report::profile_tables(rows, &columns),
            ReportFormat::Json => report::profile_json(rows, &columns),
        };
        Ok((text, advice))
    });
    let (text, advice) = side_files.checked(result, policy)?;
    for advice in advice {
        context.hear(advice.into());
    }
    Ok(context.console.print(|out| writeln!(out, "{text}"))?)
}
