//! The two hidden commands by which `csvgpu.ray` types a table across machines.

use super::faults::SideFiles;
use crate::cli::Inspect;
use crate::console::Console;
use crate::display::json;
use crate::pipeline::{Surroundings, Survey, Work};
use anyhow::Result;
use std::io::Read;

pub fn run(arguments: &Inspect, surroundings: &Surroundings) -> Result<()> {
    let policy = arguments.faults.policy(false)?;
    let mut side_files = SideFiles::open(&arguments.faults, None, &arguments.inputs)?;
    let result = surroundings.read(&arguments.inputs, &arguments.read, Work::Infer, |passes| {
        let mut outcome = passes.infer(policy)?;
        side_files.conclude(&mut outcome.ledger, passes.plan.sources, false)?;
        Ok(Survey::of(passes.plan, &outcome))
    });
    let survey = side_files.checked(result, policy)?;
    Ok(surroundings.console.print(|out| writeln!(out, "{}", json(&survey, false)))?)
}

/// Merges the surveys on stdin.
pub fn merge(console: &Console) -> Result<()> {
    let mut surveys = Vec::new();
    std::io::stdin().read_to_end(&mut surveys)?;
    let survey = Survey::merged(&surveys)?;
    Ok(console.print(|out| writeln!(out, "{}", json(&survey, false)))?)
}
