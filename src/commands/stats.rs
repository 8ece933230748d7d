use super::faults::SideFiles;
use super::table;
use crate::cli::{Inspect, ReportFormat, Stats};
use crate::pipeline::{Shaping, Surroundings, Work};
use crate::report::{self, Figures};
use anyhow::Result;

pub fn run(arguments: &Stats, surroundings: &Surroundings) -> Result<()> {
    let (Inspect { inputs, format, faults, read }, console) = (&arguments.inspect, &surroundings.console);
    let (shaping, policy) = (Shaping::parse(&arguments.shape, None)?, faults.policy(false)?);
    let mut side_files = SideFiles::open(faults, None, inputs)?;
    let result = surroundings.read(inputs, read, Work::Table(&shaping), |passes| {
        let (mut made, profiles) = passes.profile(policy)?;
        let (rows, advice) = table::conclude(&mut made, passes, &mut side_files, false)?;
        let columns: Vec<_> =
            profiles.iter().map(|(name, kind, profile)| Figures::new(name, *kind, profile, rows)).collect();
        let text = match format {
            ReportFormat::Text => report::profile_tables(rows, &columns),
            ReportFormat::Json => report::profile_json(rows, &columns),
        };
        Ok((text, advice))
    });
    let (text, advice) = side_files.checked(result, policy)?;
    advice.into_iter().for_each(|advice| advice.tell(console));
    Ok(console.print(|out| writeln!(out, "{text}"))?)
}
