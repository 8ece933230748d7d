//! Opens the inputs, plans their columns, and runs passes over them with an engine.

mod columns;
mod costs;
mod diagnosis;
mod engines;
mod ledger;
mod passes;
mod plan;
mod selection;
mod shaping;
mod sources;
mod spelling;
mod survey;
mod tables;

pub use costs::Work;
pub use engines::EngineOptions;
pub use ledger::{Ledger, Policy};
pub use passes::{Outcome, Passes};
pub use plan::Plan;
pub use shaping::{ShapeOptions, Shaping};
pub use sources::{BadHeader, Source};
pub use survey::Survey;
pub use tables::Made;

use crate::console::Console;
use crate::detect::TextOptions;
use crate::display::{escaped, listed};
use crate::engine::gpu::Device;
use crate::error;
use crate::schema::saved::Saved;
use crate::schema::{Declaration, TypeOptions};
use crate::trace::Trace;
use anyhow::{Context, Result};
use costs::Load;
use engines::{EngineFailure, Starter};
use sources::Revision;
use std::path::PathBuf;
use survey::{Part, PartOptions};

/// The flags of every command that reads CSV.
#[derive(Clone, Debug, clap::Args)]
pub struct ReadOptions {
    #[command(flatten)]
    pub text: TextOptions,
    #[command(flatten)]
    pub types: TypeOptions,
    #[command(flatten)]
    pub engine: EngineOptions,
    #[command(flatten)]
    pub part: PartOptions,
}

/// All that the user says of the table.
pub struct Wishes<'a> {
    pub types: &'a TypeOptions,
    /// What a saved schema declares.
    pub saved: Vec<(String, Declaration)>,
    pub shaping: &'a Shaping,
    /// The most rows, if some are dropped before they are counted.
    pub limit: Option<u64>,
    pub part: Option<Part>,
    pub is_partial: bool,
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
        kind: Work,
        mut work: impl FnMut(&Passes) -> Result<T>,
    ) -> Result<T> {
        let Surroundings { console, trace, .. } = self;
        let unshaped = Shaping::default();
        let shaping = if let Work::Table(shaping) = kind { shaping } else { &unshaped };
        let stdin = [PathBuf::from("-")];
        let paths = if paths.is_empty() { &stdin } else { paths };
        let known_bytes = paths.iter().filter_map(|path| path.metadata().ok()).map(|file| file.len() as usize).sum();
        let starter = Starter::new(options, self.substitute, known_bytes, kind);

        let mut options = options.clone();
        let limit = options.text.limit.take_if(|_| shaping.drops_rows());
        let saved = load_schema(&mut options, console)?;
        let wishes = Wishes {
            types: &options.types,
            saved,
            shaping,
            limit,
            part: options.part.load()?,
            is_partial: options.part.partial,
        };
        let mut sources = trace.time("detect", || {
            paths
                .iter()
                .map(|path| Source::open(path, &options.text, &|bytes| starter.add_spooled(bytes)))
                .collect::<Result<Vec<_>>>()
        })?;
        starter.warm_up(Load::sampled(&sources));

        let mut starter = Some(starter);
        let mut engines = None;
        let result = loop {
            let plan = match trace.time("plan", || Plan::new(&sources, &wishes)) {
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
