//! Opens the inputs, plans their columns, and runs passes over them with an engine.

mod columns;
mod diagnosis;
mod engines;
mod ledger;
mod passes;
mod plan;
mod sources;

pub use engines::EngineOptions;
pub use ledger::{Ledger, Policy};
pub use passes::{Outcome, Passes, Writing};
pub use plan::Plan;
pub use sources::{BadHeader, Source};

use crate::console::Console;
use crate::detect::TextOptions;
use crate::display::{escaped, listed};
use crate::error;
use crate::gpu::Device;
use crate::schema::saved::Saved;
use crate::schema::{Declaration, TypeOptions};
use crate::trace::Trace;
use anyhow::{Context, Result};
use engines::{EngineFailure, Starter};
use sources::Revision;
use std::path::PathBuf;

/// The flags of every command that reads CSV.
#[derive(Clone, Debug, clap::Args)]
pub struct ReadOptions {
    #[command(flatten)]
    pub text: TextOptions,
    #[command(flatten)]
    pub types: TypeOptions,
    #[command(flatten)]
    pub engine: EngineOptions,
}

/// What a run has round it.
pub struct Surroundings {
    pub console: Console,
    pub trace: Trace,
    /// Stands in for the GPU in tests.
    pub substitute: Option<&'static dyn Device>,
    /// The process ends with the run, and releases memory faster than we could piece by piece.
    pub is_last_run: bool,
}

impl Surroundings {
    fn retire<T>(&self, value: T) {
        if self.is_last_run {
            std::mem::forget(value);
        }
    }

    /// Calls `work`, and again whenever it fails because an input was misread or the GPU gave out.
    pub fn read<T>(
        &self,
        paths: &[PathBuf],
        options: &ReadOptions,
        mut work: impl FnMut(&Passes) -> Result<T>,
    ) -> Result<T> {
        let Surroundings { console, trace, .. } = self;
        let stdin = [PathBuf::from("-")];
        let paths = if paths.is_empty() { &stdin } else { paths };
        let known_bytes = paths.iter().filter_map(|path| path.metadata().ok()).map(|file| file.len() as usize).sum();
        let mut starter = Starter::new(&options.engine, self.substitute, known_bytes);

        let mut options = options.clone();
        let saved = load_schema(&mut options, console)?;
        let mut sources = trace.time("detect", || {
            paths.iter().map(|path| Source::open(path, &options.text)).collect::<Result<Vec<_>>>()
        })?;
        starter.warm_up(sources.iter().map(|source| source.input.text().len()).sum());

        let mut starter = Some(starter);
        let mut engines = None;
        let result = loop {
            let plan = match trace.time("plan", || Plan::new(&sources, &options.types, &saved)) {
                Ok(plan) => plan,
                Err(error) => break Err(error),
            };
            if let Some(starter) = starter.take() {
                engines = Some(starter.start(console, trace)?);
            }
            let engines = engines.as_mut().expect("started above");
            match work(&Passes { plan: &plan, engine: engines.current(), options: &options.text, console, trace }) {
                Err(error) if error.is::<EngineFailure>() => engines.fall_back(error, console)?,
                Err(error) if error.is::<Revision>() => {
                    let Revision { input, change } = error.downcast()?;
                    sources[input].revise(&options.text, &change)?;
                }
                result => {
                    plan.columns.warnings.iter().for_each(|warning| console.warning(warning));
                    break result;
                }
            }
        };
        sources.iter().for_each(|source| source.remark(console));
        self.retire((engines, sources));
        result
    }
}

/// Reads `--schema`, and lets it fill in the flags that were not given.
fn load_schema(options: &mut ReadOptions, console: &Console) -> Result<Vec<(String, Declaration)>> {
    let Some(path) = &options.types.schema else { return Ok(Vec::new()) };
    let name = escaped(path.as_os_str().as_encoded_bytes());
    let json = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
    let invalid = |reason| {
        error::usage(format!("{name} is not a usable Table Schema: {reason}"), "csvgpu schema --format json prints one")
    };
    let saved = Saved::parse(&json).map_err(invalid)?;
    let mut unenforced = Vec::new();
    let declarations = saved.declarations(&mut unenforced).map_err(invalid)?;
    options.text.fill_from(&saved).map_err(invalid)?;
    options.types.nulls.extend(saved.missing_values.into_iter().flatten().filter(|word| !word.is_empty()));
    if !unenforced.is_empty() {
        console.warning(format_args!("{name}: csvgpu does not enforce {}", listed(unenforced, 20)));
    }
    Ok(declarations)
}
