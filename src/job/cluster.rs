//! The two jobs by which `csvgpu.ray` makes one table on several machines: each task's survey, and the coordinator.

use super::intake::{Intake, narrowed};
use super::judge::Take;
use super::known::{digest_in, set_digest};
use super::load::{Loader, describe};
use super::tasks::{self, GpuThresholds};
use super::{Job, inspect, output};
use crate::commit::{Destination, LoadedInput, Record, RememberedOptions, TaskOutput};
use crate::error::{self, DataErrorKind};
use crate::input::{NamedFile, Opener, Retention};
use crate::messages::{input_name, json};
use crate::plan::{Shaping, Survey, TableOptions, TaskShare};
use crate::request::{self, OutputOptions, Request, TaskOptions};
use crate::schema::{DatasetSchema, KnownFormat, KnownFormats};
use crate::source::{self, BadInputs, Sources};
use crate::write::DatasetSink;
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

/// What every task is told.
#[derive(Serialize, Deserialize)]
struct TaskSpec {
    /// The dataset that the table is added to.
    dataset: Option<DatasetSchema>,
    is_delta: bool,
    options: RememberedOptions,
    /// By path, the inputs of which only a part is new, or nothing.
    takes: BTreeMap<String, Take>,
    is_thorough: bool,
    /// The folders that the user named, below which a folder's name can give a column.
    roots: Vec<OsString>,
    /// `None` until the tasks have made theirs.
    survey: Option<Survey>,
}

fn read_brief(task: &TaskOptions) -> Result<TaskSpec> {
    serde_json::from_str(&task.brief).map_err(|_| Survey::other_version())
}

/// With what the task's brief says of the table.
pub fn for_task(options: TableOptions, task: &TaskOptions) -> Result<TableOptions> {
    let (TaskSpec { dataset, is_delta, survey, is_thorough, .. }, (slice_start, slice_end)) =
        (read_brief(task)?, task.slice);
    let share = Some(TaskShare { number: task.number, slice_start, slice_end, survey, is_thorough });
    Ok(TableOptions { dataset, is_delta, share, ..options })
}

pub fn roots(task: &TaskOptions) -> Result<Vec<PathBuf>> {
    Ok(read_brief(task)?.roots.into_iter().map(PathBuf::from).collect())
}

pub fn remembered_options(task: &TaskOptions) -> Result<RememberedOptions> {
    Ok(read_brief(task)?.options)
}

/// Those of a task's inputs that have something new, each from where that starts.
pub fn new_parts(task: &TaskOptions, sources: Sources) -> Result<Sources> {
    let known = read_brief(task)?.takes;
    let takes: Vec<_> =
        sources.all.iter().map(|source| known.get(&*source.input.path).copied().unwrap_or(Take::Whole)).collect();
    Ok(narrowed(sources, &takes, &BTreeMap::new()))
}

/// What a task tells the coordinator of its inputs and its table.
pub fn task_record(record: Record, sink: &DatasetSink) -> Result<serde_json::Value> {
    Ok(serde_json::to_value((record, &sink.table))?)
}

pub fn survey(job: &mut Job) -> Result<String> {
    job.recall(RememberedOptions::new())?;
    Arc::make_mut(&mut job.request).types.select = None;
    inspect::infer(job, |driver, accepted| {
        let (sources, log) = (&driver.plan.sources, &accepted.outcome.log);
        let slice = sources.slice();
        if slice.is_some() && log.report.counts.contains_key(&DataErrorKind::UnclosedQuote) {
            return Err(source::inexact_cut());
        }
        let mut evidence = accepted.outcome.result.evidence.clone();
        let polled = &accepted.formats.evidence;
        if accepted.formats.is_polled {
            evidence.polled_runs.clone_from(&polled.polled_runs);
            evidence.columns.iter_mut().zip(&polled.columns).for_each(|(own, polled)| own.poll = polled.poll.clone());
        }
        Ok(json(&Survey::new(&driver.plan, evidence, log.extent), false))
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
    /// Each message is JSON. There is no reply if the driver has given up.
    pub tell: &'a dyn Fn(String),
    pub hear: &'a dyn Fn() -> Option<String>,
}

impl Coordinator<'_> {
    pub(crate) fn run(self, job: &Job) -> Result<()> {
        let context = job.context;
        let options = &self.output.completed(&job.request);
        let destination = Destination::new(options.path.as_deref())?;
        output::write_options(options, &destination, None)?;
        // The tasks give the warnings, and write the reports.
        let request = Request { errors: Default::default(), on_event: None, ..Request::clone(&job.request) };
        let silent = job.resources.context(&request);
        let mut job = Job::new(job.resources, &request, context);
        let (mut loader, table) = Loader::open(&mut job, options, &destination, false)?;
        let (shape, hint) = (&job.request.shape, "use csvgpu.convert");
        request::check(&[
            (table.orders_hours(), "⟨dst=in-order⟩ does not work across a cluster", hint),
            (
                !shape.unique.is_empty() || shape.dedupe.is_some(),
                "the dataset's ⟨unique⟩ or ⟨dedupe⟩ does not work across a cluster",
                hint,
            ),
        ])?;
        let (record, request) = (loader.record.clone(), job.request.clone());
        let mut intake = Intake::new(&record, loader.rule, &request, &mut job.inputs, &table.shaping);
        // Only an append needs to know the inputs' contents beforehand.
        let mut sources = None;
        if loader.sink.dataset.is_append() {
            let opened =
                Sources::open(&job.inputs, &request.inputs, &table.text, Retention::Disk, BadInputs::Stop, &silent)?;
            let new = loader.admit(&mut intake, opened, &job)?;
            if new.all.is_empty() {
                loader.finish_idle(&mut job, &intake, &new)?;
                return Ok(());
            }
            describe(&intake, &new, &loader.sink.dataset, &request, context);
            let files: HashSet<&str> = new.all.iter().map(|source| &*source.input.file).collect();
            job.inputs.files.retain(|file| files.contains(&*file.path.to_string_lossy()));
            sources = Some(new);
        }
        source::report_skipped_files(&job.inputs, context);

        let task_bytes = self.task_size.unwrap_or_else(|| tasks::usual_task_bytes(&job.inputs, self.workers));
        let dataset = table.dataset.as_ref().map(|schema| surveyed_columns(schema, &table.shaping));
        let roots = job.inputs.roots.iter().map(OsString::from).collect();
        let partial = intake.arrivals.iter().filter(|input| input.take != Take::Whole);
        let takes: BTreeMap<_, _> = partial.map(|input| (input.path.to_string(), input.take)).collect();
        let is_whole = |file: &NamedFile| !takes.contains_key(&*file.path.to_string_lossy());
        let (tasks, cut) = tasks::share_out(
            std::mem::take(&mut job.inputs),
            &request.inputs,
            &table.text,
            task_bytes,
            is_whole,
            &silent,
        )?;
        let mut spec = TaskSpec {
            dataset,
            is_delta: table.is_delta,
            options: loader.memory.options.clone(),
            takes,
            is_thorough: false,
            roots,
            survey: None,
        };
        self.send(&json!({
            "tasks": tasks,
            "gpu_thresholds": GpuThresholds::new(context.workers.threads),
            "workspace": tasks::encoded(&loader.sink.dataset.workspace()?),
            "format": loader.sink.options.format,
            "brief": spec,
        }));

        let survey = loop {
            let Some(surveys) = self.receive()? else { return Ok(()) };
            let survey = Survey::merged(surveys)?;
            if spec.is_thorough || !survey.is_inconclusive() {
                break survey;
            }
            // A brief with no survey in it asks for another round.
            spec.is_thorough = true;
            self.send(&spec);
        };
        self.send(&TaskSpec { dataset: table.dataset, survey: Some(survey), ..spec });

        let Some(outputs) = self.receive::<Vec<TaskOutput>>()? else { return Ok(()) };
        loader.sink.files = loader.sink.dataset.gather(&outputs, table.shaping.max_partitions)?;
        let (mut inputs, formats) = merged(&outputs);
        if let Some(sources) = &sources {
            inputs = with_rows(intake.entries(sources, &[]), &inputs)?;
        }
        // No task has read all of a file that was cut.
        for source in cut {
            let name = intake.files.entry(&source, &request.types).name;
            if let Some(entry) = inputs.iter_mut().find(|entry| entry.name == name && entry.digest.is_none()) {
                source.find_digest(&mut Opener::default(), context)?;
                set_digest(entry, source.digest.get());
            }
        }
        loader.sink.table = outputs.iter().filter_map(|output| output.record.1.clone()).reduce(|mut table, other| {
            table.schema.untyped.retain(|name| other.schema.untyped.contains(name));
            table
        });
        loader.memory.take_drops(outputs.iter().map(|output| output.record.0.options()));
        loader.revise(sources.as_ref(), context)?;
        let rows = outputs.iter().map(|output| output.rows).sum::<u64>() - loader.sink.revised.repeated_rows;
        let record = loader.next_record(inputs, rows, formats)?;
        loader.sink.commit(record)?;
        self.send(&rows);
        Ok(())
    }

    fn send(&self, message: &impl Serialize) {
        (self.tell)(json(message, false));
    }

    /// `None` if the driver has given up.
    fn receive<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        Ok((self.hear)().map(|reply| serde_json::from_str(&reply)).transpose()?)
    }
}

/// What the tasks have read, with the slices of a file as one input, and the formats that they have found.
fn merged(outputs: &[TaskOutput]) -> (Vec<LoadedInput>, KnownFormats) {
    let records = || outputs.iter().map(|output| &output.record.0);
    let mut inputs: Vec<LoadedInput> = records().flat_map(Record::inputs).map(|(_, input)| input.clone()).collect();
    inputs.dedup_by(|later, earlier| {
        let is_same = LoadedInput { rows: earlier.rows, ..later.clone() } == *earlier;
        earlier.rows += if is_same { later.rows } else { 0 };
        is_same
    });
    let mut formats = KnownFormats::new();
    for record in records() {
        KnownFormat::learn(&mut formats, record.formats.clone());
    }
    (inputs, formats)
}

/// The entries that the coordinator has made, with the rows and digests that the tasks have found. Both must have seen the same files.
fn with_rows(mut entries: Vec<LoadedInput>, read: &[LoadedInput]) -> Result<Vec<LoadedInput>> {
    let key = |input: &LoadedInput| (input.name.clone(), input.member.clone(), input.size, input.stamp.clone());
    let mut read: HashMap<_, _> = read.iter().map(|input| (key(input), input)).collect();
    for entry in &mut entries {
        if let Some(found) = read.remove(&key(entry)) {
            entry.rows = found.rows;
            set_digest(entry, digest_in(found).as_ref());
        }
    }
    match read.into_keys().next() {
        Some((name, ..)) => Err(error::changed(format!("{} was changed", input_name(name)))),
        None => Ok(entries),
    }
}

/// A survey knows nothing of shaping or partitions, so it gets just the types that the dataset gives to the inputs.
fn surveyed_columns(dataset: &DatasetSchema, shaping: &Shaping) -> DatasetSchema {
    let types = dataset.types().filter(|(name, _)| !shaping.replaces(name));
    let columns = types.map(|(name, kind)| (name.clone(), kind)).collect();
    DatasetSchema { columns, keys: Vec::new(), may_grow: true, ..dataset.clone() }
}
