//! The two jobs by which `csvgpu.ray` makes one table on several machines: each task's survey, and the coordinator.

use super::tasks::{self, GpuThresholds};
use super::{Job, inspect, output};
use crate::commit::{Destination, TaskOutput};
use crate::error::DataErrorKind;
use crate::messages::json;
use crate::plan::{Shaping, Survey, TaskShare};
use crate::request::{self, OutputOptions, Request, TaskOptions};
use crate::schema::DatasetSchema;
use crate::source;
use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::ffi::OsString;
use std::io::{BufRead, Write};
use std::path::PathBuf;

/// What every task is told.
#[derive(Serialize, Deserialize)]
struct TaskSpec {
    /// The dataset that the table is added to.
    dataset: Option<DatasetSchema>,
    wants_hashes: bool,
    is_thorough: bool,
    /// The folders that the user named, below which a folder's name can give a column.
    roots: Vec<OsString>,
    /// `None` until the tasks have made theirs.
    survey: Option<Survey>,
}

fn read_brief(task: &TaskOptions) -> Result<TaskSpec> {
    let bytes = std::fs::read(&task.brief).context("cannot read the task's brief")?;
    serde_json::from_slice(&bytes).map_err(|_| Survey::other_version())
}

pub fn load_task(task: &TaskOptions) -> Result<(TaskShare, Option<DatasetSchema>)> {
    let (TaskSpec { dataset, survey, is_thorough, .. }, (slice_start, slice_end)) = (read_brief(task)?, task.slice);
    Ok((TaskShare { number: task.number, slice_start, slice_end, survey, is_thorough }, dataset))
}

pub fn roots(task: &TaskOptions) -> Result<Vec<PathBuf>> {
    Ok(read_brief(task)?.roots.into_iter().map(PathBuf::from).collect())
}

pub fn survey(job: &mut Job) -> Result<String> {
    let context = job.context;
    let wants_hashes = job.request.task.as_ref().map(read_brief).transpose()?.is_some_and(|brief| brief.wants_hashes);
    inspect::infer(job, |driver, accepted| {
        let (sources, log) = (&driver.plan.sources, &accepted.outcome.log);
        let slice = sources.slice();
        if slice.is_some() && log.report.counts.contains_key(&DataErrorKind::UnclosedQuote) {
            return Err(source::inexact_cut());
        }
        let starts_input = slice.is_none_or(|slice| slice.start.is_none());
        let hashes = if starts_input && wants_hashes { super::hashes(&driver.plan, context)? } else { Vec::new() };
        let mut evidence = accepted.outcome.result.evidence.clone();
        let polled = &accepted.formats.evidence;
        if accepted.formats.is_polled {
            evidence.polled_runs.clone_from(&polled.polled_runs);
            evidence.columns.iter_mut().zip(&polled.columns).for_each(|(own, polled)| own.poll = polled.poll.clone());
        }
        Ok(json(&Survey::new(&driver.plan, evidence, log.extent, hashes), false))
    })
}

/// Runs beside Ray's driver, and holds the dataset from the first step to the last. It tells the driver the tasks, merges
/// their surveys, and puts their parts in place. If the driver gives up, it leaves nothing.
#[doc(hidden)]
pub struct Coordinator<'a> {
    pub output: &'a OutputOptions,
    /// How many tasks can run at once, and about how many bytes of input each gets.
    pub workers: usize,
    pub task_size: Option<usize>,
    /// Each message is a line of JSON.
    pub from_driver: &'a mut dyn BufRead,
    pub to_driver: &'a mut dyn Write,
}

impl Coordinator<'_> {
    pub(crate) fn run(mut self, job: &Job) -> Result<()> {
        let context = job.context;
        let destination = Destination::new(self.output.path.as_deref())?;
        output::write_options(self.output, &destination, None)?;
        // The tasks give the warnings, and write the reports.
        let request = Request { errors: Default::default(), on_event: None, ..job.request.clone() };
        let silent = job.resources.context(&request);
        let mut job = Job::new(job.resources, &request, &silent);
        let table = job.open(Some(&destination), &job.request.shape, false)?;
        let hint = "use csvgpu.convert";
        request::check(&[(table.orders_hours(), "⟨dst=in-order⟩ does not work across a cluster", hint)])?;
        let (mut sink, schema) = output::open_dataset(self.output, &destination, context)?;
        source::report_skipped_files(&job.inputs, context);

        let task_bytes = self.task_size.unwrap_or_else(|| tasks::usual_task_bytes(&job.inputs, self.workers));
        let wants_hashes = sink.dataset.is_named_by_digest();
        let dataset = schema.as_ref().map(|schema| surveyed_columns(schema, &table.shaping));
        let roots = job.inputs.roots.iter().map(OsString::from).collect();
        let mut spec = TaskSpec { dataset, wants_hashes, is_thorough: false, roots, survey: None };
        self.send(&json!({
            "tasks": tasks::share_out(std::mem::take(&mut job.inputs), &job.request.inputs, &table.text, task_bytes, &silent)?,
            "gpu_thresholds": GpuThresholds::new(context.workers.threads),
            "workspace": tasks::encoded(&sink.dataset.workspace()?),
            "format": sink.options.format,
            "brief": spec,
        }))?;

        let mut survey = loop {
            let Some(surveys) = self.receive()? else { return Ok(()) };
            let survey = Survey::merged(surveys)?;
            if spec.is_thorough || !survey.is_inconclusive() {
                break survey;
            }
            // A brief with no survey in it asks for another round.
            spec.is_thorough = true;
            self.send(&spec)?;
        };
        if wants_hashes {
            sink.dataset.name_by_digest(source::digest_of(std::mem::take(&mut survey.hashes)));
        }
        if sink.dataset.has_load() {
            output::warn_of_repeated_load(&destination, context);
            return self.send(&None::<TaskSpec>);
        }
        self.send(&TaskSpec { dataset: schema, wants_hashes: false, survey: Some(survey), ..spec })?;

        let Some(outputs) = self.receive::<Vec<TaskOutput>>()? else { return Ok(()) };
        let files = sink.dataset.gather(&outputs, self.output.max_partitions.unwrap_or(output::MAX_PARTITIONS))?;
        sink.dataset.commit(&files).map(drop)
    }

    fn send(&mut self, message: &impl Serialize) -> Result<()> {
        writeln!(self.to_driver, "{}", json(message, false))?;
        Ok(self.to_driver.flush()?)
    }

    /// `None` if the driver has given up.
    fn receive<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let mut line = String::new();
        self.from_driver.read_line(&mut line)?;
        if line.ends_with('\n') { Ok(Some(serde_json::from_str(&line)?)) } else { Ok(None) }
    }
}

/// A survey knows nothing of shaping or partitions, so it gets just the types that the dataset gives to the inputs.
fn surveyed_columns(dataset: &DatasetSchema, shaping: &Shaping) -> DatasetSchema {
    let types = dataset.types().filter(|(name, _)| !shaping.replaces(name));
    let columns = types.map(|(name, kind)| (name.clone(), kind)).collect();
    DatasetSchema { name: dataset.name.clone(), columns, keys: Vec::new(), may_grow: true }
}
