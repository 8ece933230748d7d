//! The two hidden commands by which `csvgpu.ray` makes one table on several machines.

use super::{Context, destination, overlap, schema};
use crate::cli::{Coordinate, Inspect};
use crate::display::json;
use crate::output::{Destination, TaskOutput};
use crate::plan::{Brief, Shaping, Survey};
use crate::run::tasks::{self, GpuThresholds};
use crate::source;
use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::json;

/// Prints what one task's inputs say of the table.
pub fn survey(arguments: &Inspect, context: &Context) -> Result<()> {
    let survey = schema::infer(arguments, context, |passes, outcome| passes.survey(outcome))?;
    tell(&survey, context)
}

/// Runs beside the driver, and holds the dataset from the first step to the last. It tells the driver the tasks, merges
/// their surveys, and puts their parts in place. Each message is a line of JSON. If stdin ends early, it leaves nothing.
pub fn coordinate(Coordinate { import: arguments, workers, task_size }: &Coordinate, context: &Context) -> Result<()> {
    let target = Destination::new(arguments.output.as_deref())?;
    let shaping = Shaping::parse(arguments.shape.options())?;
    let options = arguments.read.options()?;
    let inputs = arguments.read.inputs(&arguments.inputs)?;
    overlap::refuse(&[&target], &inputs.files, &arguments.read.flag_files())?;
    let (mut dataset, earlier) = destination::open_dataset(arguments, &target, &options, context)?;
    let (format, schema) = earlier.unzip();
    let writing = destination::Writing::new(arguments, &target, format)?;
    source::tell_passed_over(&inputs, context);

    let task_bytes = task_size.unwrap_or_else(|| tasks::usual_task_bytes(&inputs, *workers));
    let workspace = dataset.workspace()?;
    let plan = json!({
        "tasks": tasks::share_out(inputs, &options, task_bytes)?,
        "gpu_thresholds": GpuThresholds::new(&options),
        "workspace": tasks::encoded(&workspace),
        "format": writing.options.format.flag_value(),
        "brief": Brief::for_surveys(schema.as_ref(), &shaping, dataset.is_named_by_digest()),
    });
    tell(&plan, context)?;

    let Some(surveys) = hear::<Vec<serde_json::Value>>()? else { return Ok(()) };
    let mut survey = Survey::merged(surveys)?;
    if dataset.is_named_by_digest() && !dataset.lacks(&source::digest_of(std::mem::take(&mut survey.hashes))) {
        destination::warn_of_repeated_load(&target, context);
        return tell(&None::<Brief>, context);
    }
    tell(&Brief { dataset: schema, wants_hashes: false, survey: Some(survey) }, context)?;

    let Some(outputs) = hear::<Vec<TaskOutput>>()? else { return Ok(()) };
    dataset.gather(&outputs, arguments.dataset.max_partitions)?;
    dataset.commit(context).map(drop)
}

fn tell(message: &impl serde::Serialize, context: &Context) -> Result<()> {
    Ok(context.console.print(|out| writeln!(out, "{}", json(message, false)))?)
}

/// `None` if the driver has given up.
fn hear<T: DeserializeOwned>() -> Result<Option<T>> {
    let mut line = String::new();
    std::io::stdin().read_line(&mut line)?;
    if line.ends_with('\n') { Ok(Some(serde_json::from_str(&line)?)) } else { Ok(None) }
}
