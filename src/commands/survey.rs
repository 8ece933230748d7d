//! The two hidden commands by which `csvgpu.ray` types a table across machines.

use super::Context;
use super::schema;
use crate::cli::Inspect;
use crate::console::Console;
use crate::display::json;
use crate::plan::Survey;
use anyhow::Result;
use std::io::Read;

pub fn run(arguments: &Inspect, context: &Context) -> Result<()> {
    let survey = schema::infer(arguments, context, |plan, outcome| {
        Survey::of(plan, &outcome.summaries, outcome.ledger.records())
    })?;
    print(&survey, &context.console)
}

/// Merges the surveys on stdin.
pub fn merge(console: &Console) -> Result<()> {
    let mut surveys = Vec::new();
    std::io::stdin().read_to_end(&mut surveys)?;
    print(&Survey::merged(&surveys)?, console)
}

fn print(survey: &Survey, console: &Console) -> Result<()> {
    Ok(console.print(|out| writeln!(out, "{}", json(survey, false)))?)
}
