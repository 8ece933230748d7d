//! The jobs that an importer runs. Each opens its inputs and outputs, has the driver make a product, and commits.

mod cluster;
mod compact;
mod copies;
mod corrections;
mod import;
mod inspect;
mod intake;
mod judge;
mod known;
mod load;
mod memory;
mod moves;
mod output;
mod overlap;
mod side_files;
mod tasks;

pub use cluster::{Coordinator, survey};
pub use compact::compact;
pub use import::{deliver, import};
pub use inspect::{head, history, records, schema, stats, validate};

use crate::cloud::{Stores, Url};
use crate::commit::{Destination, LostRace};
use crate::driver::{Accepted, Driver, without_misfits};
use crate::error::{self, Error, ErrorKind};
use crate::exec::{DeviceCache, EngineOptions, EngineSelector, Product, Report, RunSummary, Workload};
use crate::input::{InputList, Retention};
use crate::messages::{OptionNames, counted, input_name, listed, path_name};
use crate::plan::{Plan, ShapeOptions, Shaping, TableOptions};
use crate::report;
use crate::request::{self, OutputOptions, Request};
use crate::runtime::{Cleanup, Event, JobContext, Log, Trace, Workers};
use crate::schema::saved::{self, SavedSchema};
use crate::source::{BadInput, BadInputs, NoticeCounts, Sources};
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
            maps_files: self.engine.maps_files,
        }
    }
}

pub struct Job<'a> {
    resources: &'a Resources,
    /// With what a dataset remembers, once that has been recalled.
    request: Arc<Request>,
    schema: Option<memory::SchemaText>,
    bad_inputs: BadInputs,
    context: &'a JobContext,
    /// These two are empty until the inputs are listed.
    inputs: InputList,
    side_files: SideFiles,
    /// That of the pass that an error has ended.
    failed_report: Option<Report>,
    /// Whether a pipe is kept for further passes, even though its first records decide the types.
    rereads: bool,
    is_dry_run: bool,
    /// Under a filter, the rows that are wanted of the first records, which are read first.
    wanted_rows: Option<u64>,
}

/// How often a run is planned, if other writers keep changing its table.
const MOST_PLANS: usize = 10;
const BAD_INPUTS_SHOWN: usize = 10;
/// A filter first gets this many records to find its rows in.
const FIRST_SEARCHED_RECORDS: u64 = 10_000;

impl<'a> Job<'a> {
    fn new(resources: &'a Resources, request: &Request, context: &'a JobContext) -> Self {
        let (inputs, side_files) = Default::default();
        let bad_inputs = if request.errors.skip_bad_inputs { BadInputs::Skip } else { BadInputs::Stop };
        Job {
            resources,
            request: request.clone().into(),
            schema: None,
            bad_inputs,
            is_dry_run: false,
            context,
            inputs,
            side_files,
            failed_report: None,
            rereads: false,
            wanted_rows: None,
        }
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

    /// Does the work again if another writer has come first, unless it has used up a pipe.
    fn until_committed<T>(&mut self, work: impl Fn(&mut Job<'a>) -> Result<T>) -> Result<T> {
        let request = self.request.clone();
        let has_files =
            [&request.inputs.files_from, &request.types.schema].into_iter().flatten().all(|path| path.is_file());
        for _ in 1..MOST_PLANS {
            match work(self) {
                Err(error)
                    if error.is::<LostRace>() && has_files && self.inputs.files.iter().all(|file| file.is_regular) =>
                {
                    self.context.note("another writer has changed the table, so this run starts again");
                    *self = Job::new(self.resources, &request, self.context);
                }
                result => return result,
            }
        }
        work(self)
    }

    fn fail(&mut self, error: &anyhow::Error) -> Error {
        let only_input = if let [file] = &self.inputs.files[..] { Some(file.path.to_string_lossy()) } else { None };
        let mut error = Error::of(error).with_detail(only_input.as_deref()).rendered(self.context.option_names);
        if error.kind() != ErrorKind::Data {
            return error;
        }
        let report = self.failed_report.take().map_or_else(|| Report::of_error(&error, &self.request.errors), Ok);
        let written = report.map_err(Into::into).and_then(|mut report| {
            error.report = Some(report.to_json()?.into());
            self.side_files.write_report(&mut report)
        });
        match written {
            Ok(()) => error,
            Err(other) => Error::of(&other).rendered(self.context.option_names),
        }
    }

    /// Lists the inputs, and opens the side files early, so that a wrong path costs no work.
    fn open(&mut self, main: Option<&Destination>, shape: ShapeOptions, checks_keys: bool) -> Result<TableOptions> {
        let inputs = &self.request.inputs;
        let listed = InputList::expand(
            &inputs.paths,
            inputs.files_from.as_deref(),
            inputs.data.as_ref(),
            self.inputs.may_be_empty,
            &self.context.stores,
        );
        let listed = listed.map(|list| self.inputs = list);
        if let Some(task) = &self.request.task {
            self.inputs.take_roots(&cluster::roots(task)?);
        }
        // An error that is the data's needs a report, even this early.
        if listed.as_ref().err().is_none_or(|error| Error::of(error).kind() == ErrorKind::Data) {
            self.side_files = SideFiles::open(&self.request, main, &self.inputs.files, self.is_dry_run, self.context)?;
        }
        listed.and_then(|()| self.read_schema())?;
        self.table_options(&shape, checks_keys)
    }

    /// The same, for a table that goes to a file or a dataset.
    fn open_table(
        &mut self,
        output: &OutputOptions,
        destination: &Destination,
        checks_keys: bool,
    ) -> Result<TableOptions> {
        self.is_dry_run = output.dry_run;
        let mut table = self.open(Some(destination), self.request.shape.clone(), checks_keys)?;
        table.shaping.partition_by.clone_from(&output.partition_by);
        table.shaping.max_partitions = output.max_partitions.unwrap_or(output::MAX_PARTITIONS);
        table.shaping.writes_keys = output.keep_partition_columns;
        self.side_files.durable = output.fsync;
        Ok(table)
    }

    /// Only once, since its file may be a pipe.
    fn read_schema(&mut self) -> Result<()> {
        let (Some(path), None) = (&self.request.types.schema, &self.schema) else { return Ok(()) };
        Url::refuse("⟨schema⟩", path)?;
        let bytes = saved::read_bytes(path).with_context(|| format!("cannot read {}", path_name(path)))?;
        self.schema = Some((path.clone(), encoding_rs::UTF_8.decode(&bytes).0.into()));
        Ok(())
    }

    /// The request's options, with those that its saved schema fills in.
    fn table_options(&self, shape: &ShapeOptions, checks_keys: bool) -> Result<TableOptions> {
        let shaping = Shaping::parse(shape)?;
        let (mut text, mut types) = (self.request.text.clone(), self.request.types.clone());
        let mut saved = SavedSchema::default();
        if let Some((path, schema)) = &self.schema {
            let (name, bytes) = (path_name(path), schema.as_bytes());
            types.schema = Some(path.clone());
            let hint = "csvgpu schema ⟨format=json⟩ prints one";
            let invalid = |reason| error::usage(format!("{name} is not a usable Table Schema: {reason}"), hint);
            saved = SavedSchema::parse(bytes, path.parent().unwrap_or(Path::new(""))).map_err(invalid)?;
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
        let (dataset, is_delta, share) = Default::default();
        let options = TableOptions { text, types, saved, dataset, is_delta, shaping, row_limit, checks_keys, share };
        match &self.request.task {
            Some(task) => cluster::for_task(options, task),
            None => Ok(options),
        }
    }

    /// Detects the inputs' layouts and plans the table, while CUDA starts.
    fn driver(&self, options: TableOptions, workload: Workload) -> Result<Driver<'a>> {
        let options = Arc::new(options);
        let (sources, engines) = self.open_inputs(&options, workload)?;
        self.plan(self.fitting(sources, &options), options, engines, workload)
    }

    /// Those that make one table, if the others are to be left out.
    fn fitting(&self, sources: Sources, options: &Arc<TableOptions>) -> Sources {
        if self.bad_inputs == BadInputs::Stop { sources } else { without_misfits(sources, options) }
    }

    fn record_limit(&self, options: &TableOptions) -> Option<u64> {
        options.text.limit.or(self.wanted_rows.map(|rows| rows.max(FIRST_SEARCHED_RECORDS)))
    }

    fn open_inputs(&self, options: &TableOptions, workload: Workload) -> Result<(Sources, EngineSelector<'a>)> {
        let (&Job { resources, context, ref inputs, bad_inputs, .. }, text) = (self, &options.text);
        let slice = options.share.as_ref().and_then(|share| share.slice());
        let reads_once = text.infer_rows.is_some()
            && !options.has_keys()
            && !options.orders_hours()
            && !self.rereads
            && bad_inputs != BadInputs::Skip
            && self.wanted_rows.is_none();
        let holds_rows = options.has_keys() || options.sorts_all_rows();
        let mut engines = EngineSelector::new(&resources.engine, &resources.devices, context, workload, holds_rows);
        engines.is_single_pass = reads_once && inputs.files.iter().any(|file| !file.is_regular);
        if self.record_limit(options).is_none() && slice.is_none() && !inputs.files.is_empty() {
            engines.expect_bytes(inputs.files.iter().map(|file| file.length).sum());
        }
        let retention = if reads_once { Retention::Memory } else { Retention::Disk };
        let open = || Sources::open(inputs, &self.request.inputs, text, retention, bad_inputs, context);
        let mut sources = context.trace.time("detect", open)?;
        if self.record_limit(options).is_some() {
            sources.pipes.iter().for_each(|pipe| pipe.make_urgent());
        }
        if let Some(slice) = slice {
            sources.keep_slice(slice);
        }
        if let Some(task) = &self.request.task {
            sources = cluster::new_parts(task, sources)?;
        }
        Ok((sources, engines))
    }

    fn plan(
        &self,
        sources: Sources,
        options: Arc<TableOptions>,
        mut engines: EngineSelector<'a>,
        workload: Workload,
    ) -> Result<Driver<'a>> {
        let &Job { context, wanted_rows, bad_inputs, .. } = self;
        if sources.all.is_empty() {
            return Err(sources.none_left());
        }
        let record_limit = self.record_limit(&options);
        engines.weigh(&sources, record_limit)?;
        let plan = context.trace.time("plan", || Plan::new(sources.clone(), options));
        // The notices may say why a column is missing.
        let plan = plan.inspect_err(|_| NoticeCounts::of_starts(&sources).report(&sources, context))?;
        let policy = self.request.errors.policy(workload == Workload::Records, context.option_names);
        Ok(Driver {
            plan,
            engines,
            context,
            policy,
            record_limit,
            wanted_rows,
            bad_inputs,
            stored: None,
            exhausted: None,
        })
    }

    /// Puts the inputs that were left out in a report. They are its errors, unless the user asked to skip them.
    fn list_bad_inputs(&self, sources: &Sources, report: &mut Report) -> Result<()> {
        report.bad_inputs = sources.bad.iter().map(|bad| bad.detail().rendered(self.context.option_names)).collect();
        if self.bad_inputs == BadInputs::Report {
            return report.bad_inputs.clone().iter().try_for_each(|error| Ok(report.add_error(error)?));
        }
        if !sources.bad.is_empty() {
            let cause = |bad: &BadInput| {
                let (name, error) = (input_name(&*bad.path), bad.error.to_string());
                let error = error.lines().next().unwrap_or_default();
                if error.contains(&name) { format!("\n  {error}") } else { format!("\n  {name}: {error}") }
            };
            let causes: String = sources.bad.iter().take(BAD_INPUTS_SHOWN).map(cause).collect();
            let rest = if sources.bad.len() > BAD_INPUTS_SHOWN {
                "\n  and more; ⟨report=FILE⟩ lists them all"
            } else {
                ""
            };
            self.context.warn(format!("left out {}:{causes}{rest}", counted(sources.bad.len() as u64, "bad input")));
        }
        Ok(())
    }

    /// Runs the driver. If an error ends its pass, fails with that error.
    fn complete(&mut self, driver: &mut Driver, product: Product) -> Result<Accepted> {
        let mut accepted = driver.run(product)?;
        let log = &mut accepted.outcome.log;
        self.list_bad_inputs(&driver.plan.sources, &mut log.report)?;
        let Some(fatal) = log.fatal.take() else { return Ok(accepted) };
        self.failed_report = Some(std::mem::take(&mut log.report));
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
            record: None,
        });
        if self.resources.engine.owns_process {
            std::mem::forget(driver);
        }
        report
    }
}
