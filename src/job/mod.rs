//! The jobs that an importer runs. Each opens its inputs and outputs, has the driver make a product, and commits.

mod cluster;
mod import;
mod inspect;
mod output;
mod overlap;
mod side_files;
mod tasks;

pub use cluster::{Coordinator, survey};
pub use import::{import, stream};
pub use inspect::{head, records, schema, stats, validate};

use crate::cloud::{Stores, Url};
use crate::commit::Destination;
use crate::driver::{Accepted, Driver};
use crate::error::{self, Error, ErrorKind};
use crate::exec::{DeviceCache, EngineOptions, EngineSelector, Product, Report, RunSummary, Workload};
use crate::input::{InputList, Retention};
use crate::messages::{OptionNames, listed, path_name};
use crate::plan::{Plan, ShapeOptions, Shaping, TableOptions};
use crate::report;
use crate::request::{self, Request};
use crate::runtime::{Cleanup, Event, JobContext, Log, Trace, Workers};
use crate::schema::saved::{self, SavedSchema};
use crate::source::{InputHash, NoticeCounts, Sources, with_folder_values};
use anyhow::{Context, Result};
use side_files::SideFiles;
use std::path::Path;
use std::sync::Arc;

/// What outlasts a job.
#[derive(Clone)]
pub struct Resources {
    pub engine: EngineOptions,
    pub workers: Arc<Workers>,
    pub devices: Arc<DeviceCache>,
    pub stores: Arc<Stores>,
    pub cleanup: Arc<Cleanup>,
    pub option_names: OptionNames,
}

impl Resources {
    fn context(&self, request: &Request) -> JobContext {
        let on_launch = request.on_event.clone().filter(|_| self.engine.log_launches);
        let launch_log = on_launch.map(|emit| Box::new(move |line: &str| emit(Event::Detail(line.into()))) as Log);
        JobContext {
            workers: self.workers.clone(),
            stores: self.stores.clone(),
            cleanup: self.cleanup.clone(),
            cancel: request.cancel.clone(),
            trace: Trace::new(launch_log),
            on_event: request.on_event.clone(),
            option_names: self.option_names,
        }
    }
}

pub struct Job<'a> {
    resources: &'a Resources,
    request: &'a Request,
    context: &'a JobContext,
    /// These two are empty until the inputs are listed.
    inputs: InputList,
    side_files: SideFiles,
    /// Whether a pipe is kept for further passes, even though its first records decide the types.
    rereads: bool,
    /// Under a filter, the rows that are wanted of the first records, which are read first.
    wanted_rows: Option<u64>,
}

/// What tells each input from others: its bytes, and the columns that its folders give it.
fn hashes(plan: &Plan, context: &JobContext) -> Result<Vec<InputHash>> {
    let hashes = plan.sources.hashes(context)?.into_iter().enumerate();
    Ok(hashes.map(|(input, hash)| with_folder_values(hash, &plan.folder_values(input))).collect())
}

/// A filter first gets this many records to find its rows in.
const FIRST_SEARCHED_RECORDS: u64 = 10_000;

impl<'a> Job<'a> {
    fn new(resources: &'a Resources, request: &'a Request, context: &'a JobContext) -> Self {
        let (inputs, side_files) = Default::default();
        Job { resources, request, context, inputs, side_files, rereads: false, wanted_rows: None }
    }

    /// Gives `work` a job, and turns its failure into the caller's error and a report file.
    pub fn run<T>(
        resources: &Resources,
        request: &Request,
        work: impl FnOnce(&mut Job) -> Result<T>,
    ) -> Result<T, Error> {
        let context = resources.context(request);
        let mut job = Job::new(resources, request, &context);
        let result = request.check(&resources.engine).and_then(|()| work(&mut job)).map_err(|error| job.fail(&error));
        context.detail(report::stage_table(&context.trace));
        result
    }

    fn fail(&mut self, error: &anyhow::Error) -> Error {
        let only_input = if let [file] = &self.inputs.files[..] { Some(file.path.to_string_lossy()) } else { None };
        let error = Error::of(error).with_detail(only_input.as_deref()).rendered(self.context.option_names);
        if error.kind() != ErrorKind::Data {
            return error;
        }
        let report = Report::of_error(&error, &self.request.errors).map_err(Into::into);
        match report.and_then(|mut report| self.side_files.write_report(&mut report)) {
            Ok(()) => error,
            Err(other) => Error::of(&other).rendered(self.context.option_names),
        }
    }

    /// Lists the inputs, and opens the side files early, so that a wrong path costs no work.
    fn open(&mut self, main: Option<&Destination>, shape: &ShapeOptions, checks_keys: bool) -> Result<TableOptions> {
        let inputs = &self.request.inputs;
        let listed = InputList::expand(&inputs.paths, inputs.files_from.as_deref(), &self.context.stores);
        let listed = listed.map(|list| self.inputs = list);
        if let Some(task) = &self.request.task {
            self.inputs.take_roots(&cluster::roots(task)?);
        }
        // An error that is the data's needs a report, even this early.
        if listed.as_ref().err().is_none_or(|error| Error::of(error).kind() == ErrorKind::Data) {
            self.side_files = SideFiles::open(self.request, main, &self.inputs.files, self.context)?;
        }
        listed.and_then(|()| self.table_options(shape, checks_keys))
    }

    /// The request's options, with those that its saved schema fills in.
    fn table_options(&self, shape: &ShapeOptions, checks_keys: bool) -> Result<TableOptions> {
        let shaping = Shaping::parse(shape)?;
        let (mut text, mut types) = (self.request.text.clone(), self.request.types.clone());
        let mut saved = SavedSchema::default();
        if let Some(path) = &types.schema {
            Url::refuse("⟨schema⟩", path)?;
            let name = path_name(path);
            let bytes = saved::read_bytes(path).with_context(|| format!("cannot read {name}"))?;
            let hint = "csvgpu schema ⟨format=json⟩ prints one";
            let invalid = |reason| error::usage(format!("{name} is not a usable Table Schema: {reason}"), hint);
            saved = SavedSchema::parse(&bytes, path.parent().unwrap_or(Path::new(""))).map_err(invalid)?;
            text.fill_from(&saved).map_err(invalid)?;
            types.allow_missing |= saved.allows_missing_columns;
            if !saved.unhonoured.is_empty() {
                let what = format!("{name}: csvgpu does not enforce {}", listed(saved.unhonoured.clone(), 20));
                request::check(&[(types.strict, &what, "take these out of the schema, or leave out ⟨strict⟩")])?;
                self.context.warn(what);
            }
        }
        // A dump has no titles and no padding: its empty rows and columns are data.
        if text.unescape {
            text.keep_empty = true;
            text.skip_rows.get_or_insert(0);
        }
        text.check().map_err(|reason| error::usage(reason, "give each character one meaning"))?;
        let row_limit = text.limit.take_if(|_| shaping.drops_rows());
        let (share, dataset) = self.request.task.as_ref().map(cluster::load_task).transpose()?.unzip();
        Ok(TableOptions { text, types, saved, dataset: dataset.flatten(), shaping, row_limit, checks_keys, share })
    }

    /// Detects the inputs' layouts and plans the table, while CUDA starts.
    fn driver(&self, options: TableOptions, workload: Workload) -> Result<Driver<'a>> {
        let options = Arc::new(options);
        let (Job { resources, context, inputs, .. }, text) = (self, &options.text);
        let record_limit = text.limit.or(self.wanted_rows.map(|rows| rows.max(FIRST_SEARCHED_RECORDS)));
        let slice = options.share.as_ref().and_then(|share| share.slice());
        let reads_once = text.infer_rows.is_some()
            && !options.has_keys()
            && !options.orders_hours()
            && !self.rereads
            && self.wanted_rows.is_none();
        let holds_rows = options.has_keys() || options.sorts_all_rows();
        let mut engines = EngineSelector::new(&resources.engine, &resources.devices, context, workload, holds_rows);
        engines.is_single_pass = reads_once && inputs.files.iter().any(|file| !file.is_regular);
        if record_limit.is_none() && slice.is_none() {
            engines.expect_bytes(inputs.files.iter().map(|file| file.length).sum());
        }
        let retention = if reads_once { Retention::Memory } else { Retention::Disk };
        let mut sources =
            context.trace.time("detect", || Sources::open(inputs, &self.request.inputs, text, retention, context))?;
        if let Some(slice) = slice {
            sources.keep_slice(slice);
        }
        engines.weigh(&sources, record_limit)?;
        let plan = context.trace.time("plan", || Plan::new(sources.clone(), options.clone()));
        // The notices may say why a column is missing.
        let plan = plan.inspect_err(|_| NoticeCounts::of_starts(&sources).report(&sources, context))?;
        let policy = self.request.errors.policy(workload == Workload::Records, context.option_names);
        Ok(Driver { plan, engines, context, policy, record_limit, wanted_rows: self.wanted_rows })
    }

    /// Runs the driver. If an error ends its pass, writes the report and fails with that error.
    fn complete(&mut self, driver: &mut Driver, product: Product) -> Result<Accepted> {
        let mut accepted = driver.run(product)?;
        let log = &mut accepted.outcome.log;
        let Some(fatal) = log.fatal.take() else { return Ok(accepted) };
        self.side_files.write_report(&mut log.report)?;
        Err(Error::from(fatal).into())
    }

    fn finish(&self, driver: Driver, Accepted { outcome, .. }: Accepted, output_bytes: Option<usize>) -> Report {
        let engine = driver.engines.current();
        let mut report = outcome.log.report;
        report.summary = Some(RunSummary {
            input_bytes: driver.plan.sources.stored_bytes() as u64,
            rows_written: outcome.rows,
            duplicates_dropped: outcome.duplicates,
            output_bytes: output_bytes.map(|bytes| bytes as u64),
            seconds: self.context.trace.elapsed().as_secs_f64(),
            engine: engine.name(),
            hardware: engine.hardware(),
        });
        if self.resources.engine.ends_process {
            std::mem::forget(driver);
        }
        report
    }
}
