//! An import into a dataset: it recalls how the earlier loads were read, takes the inputs that are new, and records them.

use super::import::conclude;
use super::intake::{Arrival, Intake};
use super::judge::{Rule, Take};
use super::memory::Memory;
use super::{Job, cluster, corrections, moves, output};
use crate::commit::{Corrections, Dataset, Destination, Load, LoadedInput, Mode, REBUILD, Record};
use crate::error::{self, Error};
use crate::exec::{ErrorLog, Product, Report, Workload};
use crate::input::Opener;
use crate::messages::{counted, input_name, listed, quoted};
use crate::plan::TableOptions;
use crate::request::{OnChanged, OutputOptions, Request, check};
use crate::runtime::JobContext;
use crate::schema::{DatasetSchema, KnownFormat, KnownFormats, Type, TypeOptions};
use crate::source::Sources;
use crate::write::DatasetSink;
use anyhow::Result;
use foldhash::HashSet;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

/// The most inputs that a note names, and that one of a dry run does.
const NAMES_SHOWN: usize = 5;
const NAMES_SHOWN_IN_DRY_RUN: usize = 100;

/// A dataset that is open for one load.
pub struct Loader<'a> {
    pub sink: DatasetSink<'a>,
    /// As it was.
    pub record: Arc<Record>,
    pub memory: Memory,
    pub rule: Rule,
    mode: &'static str,
    /// The digests of the appends from before the record whose inputs this load records.
    adopted: Vec<String>,
    corrections: Corrections,
}

impl<'a> Loader<'a> {
    /// Takes the dataset's turn, and only then lists the inputs, which an earlier turn may have loaded.
    pub fn open(
        job: &mut Job<'a>,
        options: &OutputOptions,
        destination: &Destination,
        checks_keys: bool,
    ) -> Result<(Self, TableOptions)> {
        let mut sink = output::open_dataset(options, destination, job.context)?;
        let given = job.request.types.types.clone();
        let dataset = &sink.dataset;
        let record = dataset.stored.record.clone();
        let remembered = if options.forget_options { Default::default() } else { record.options() };
        let mut memory = job.recall(remembered.clone())?;
        if !memory.recalled.is_empty() && job.request.task.is_none() {
            job.context.note(format!("took {} from the earlier loads of {}", memory.recalled_names(), dataset.name));
        }
        let (rule, mode) = match (dataset.options.mode, &options.batch) {
            _ if options.assume_loaded => (Rule::AssumeLoaded, "assume-loaded"),
            (Mode::Append, None) => (Rule::TakeNew(options.on_changed.unwrap_or_default()), "append"),
            (Mode::Append, Some(_)) => (Rule::TakeAll, "batch"),
            (Mode::Create, _) => (Rule::TakeAll, "create"),
            (Mode::Replace, _) => (Rule::TakeAll, "replace"),
            (Mode::ReplacePartitions, _) => (Rule::TakeAll, "replace-partitions"),
        };
        let is_corrected = rule == Rule::TakeNew(OnChanged::Replace);
        if !dataset.options.is_delta && job.request.task.is_none() {
            if job.request.shape.upsert.is_some() {
                return Err(output::needs_delta("⟨upsert⟩"));
            } else if is_corrected {
                return Err(output::needs_delta("⟨on_changed=replace⟩"));
            }
        }
        check(&[
            (
                is_corrected && job.request.types.source_column.is_none(),
                "⟨on_changed=replace⟩ knows an input's rows by a column that has its name",
                "pass ⟨source_column=NAME⟩, from the table's first load on",
            ),
            (
                dataset.is_append() && job.request.text.limit.is_some(),
                "an append records its inputs as loaded, and ⟨limit⟩ would leave some of their rows out",
                "leave it out, or name the load with ⟨batch⟩",
            ),
            (
                options.assume_loaded && dataset.starts_afresh(),
                &format!("⟨assume_loaded⟩ is for inputs that a dataset holds, and {} has none", dataset.name),
                "leave it out",
            ),
        ])?;
        job.inputs.may_be_empty = dataset.is_append();
        job.rereads = dataset.is_append();
        let mut table = job.open_table(options, destination, checks_keys)?;
        job.side_files.durable |= dataset.is_append();
        table.is_delta |= dataset.options.is_delta;
        table.shaping.earlier_drops.clone_from(&memory.dropped);
        sink.checks_keys = table.has_unique_keys();
        if let Some((_, schema)) = &mut sink.dataset.stored.schema {
            schema.declared = declared_types(given, &table.types);
            schema.declared.retain(|(name, _)| !table.shaping.replaces(name));
            refuse_new_key_types(schema, &table)?;
            if table.saved.fields.is_empty() {
                memory.forget_widenings(&remembered, |name| schema.widens(name))?;
            }
            let mut formats = KnownFormats::new();
            if !options.forget_options {
                formats.clone_from(&record.formats);
                schema.operands = record.operands()?;
            }
            table.dataset = Some(DatasetSchema { may_grow: options.add_columns, formats, ..schema.clone() });
            for name in &schema.foreign {
                job.context.warn(format!(
                    "csvgpu cannot write {}, so it is null in the rows that {} gains",
                    quoted(name),
                    schema.name
                ));
            }
        }
        let (adopted, corrections) = Default::default();
        Ok((Loader { sink, record, memory, rule, mode, adopted, corrections }, table))
    }

    /// Gives the inputs that have something new.
    pub fn admit(&mut self, intake: &mut Intake, mut sources: Sources, job: &Job) -> Result<Sources> {
        // Under a limit, or in a slice, no input is read whole.
        sources.wants_digests = job.request.text.limit.is_none() && sources.slice().is_none();
        let count = sources.all.len() + intake.unchanged;
        let is_held = self.find_old_appends(&sources, job.context)?;
        let mut sources = intake.admit(sources, &is_held, job.bad_inputs, job.context)?;

        // The digest of several inputs does not say which they were, so any of these could be among them.
        let adopted: HashSet<_> = self.adopted.iter().collect();
        let unadopted = self.sink.dataset.stored.unadopted_digests();
        let takes_some = intake.arrivals.iter().any(|input| input.take == Take::Whole);
        check(&[(
            self.sink.dataset.is_append()
                && count > 1
                && takes_some
                && !unadopted.iter().all(|digest| adopted.contains(digest)),
            "the dataset has appends from before it had a record, so it may already hold some of these inputs",
            "run once with ⟨assume_loaded⟩ and just the inputs that it holds, or an empty folder if they are gone",
        )])?;
        if job.request.types.source_column.is_some()
            && matches!(self.rule, Rule::TakeNew(OnChanged::Stop | OnChanged::Replace))
        {
            moves::refuse(&self.record, &intake.arrivals)?;
        }
        if self.memory.recalled.contains(&"encoding") {
            sources = without_other_encodings(sources, job)?;
        }
        if self.rule == Rule::TakeNew(OnChanged::Replace) {
            self.corrections = corrections::find(&self.record, intake)?;
        }
        Ok(sources)
    }

    /// Rewrites the stored parts that the load bears on, once it has read these inputs.
    pub fn revise(&mut self, read: Option<&Sources>, context: &JobContext) -> Result<()> {
        let inputs = read.iter().flat_map(|sources| &sources.all).map(|source| &*source.input.path);
        let stored = self.sink.dataset.stored.schema.as_ref();
        let corrected = stored.map(|(_, schema)| self.corrections.keys(inputs, schema)).transpose()?;
        self.sink.revise(corrected.flatten(), context)?;
        context.cancel.check()
    }

    /// For each input, whether the dataset has an append of it alone, or of just these inputs, from before its record.
    fn find_old_appends(&mut self, sources: &Sources, context: &JobContext) -> Result<Vec<bool>> {
        let dataset = &mut self.sink.dataset;
        let unadopted = dataset.stored.unadopted_digests();
        if self.rule == Rule::AssumeLoaded {
            self.adopted = unadopted;
        } else if dataset.is_append() && dataset.stored.parts_with_digests().next().is_some() {
            let (of_all, of_each) = sources.append_digests(context)?;
            dataset.forget_unsealed(&of_all);
            let sealed = dataset.stored.sealed_digests();
            let is_held = of_each.iter().map(|own| sealed.contains(&of_all) || sealed.contains(own)).collect();
            let found: HashSet<String> = of_each.into_iter().chain([of_all]).collect();
            self.adopted = unadopted.into_iter().filter(|digest| found.contains(digest)).collect();
            return Ok(is_held);
        }
        Ok(vec![false; sources.all.len()])
    }

    /// The record after this load, or `None` if that would tell nothing new.
    pub fn next_record(&self, inputs: Vec<LoadedInput>, rows: u64, formats: KnownFormats) -> Result<Option<Record>> {
        let dataset = &self.sink.dataset;
        let options = Some(self.memory.options.clone()).filter(|options| *options != self.record.options());
        let changes_parts =
            !dataset.stored.unrecorded.is_empty() || dataset.is_adopted() || !self.sink.revised.parts.old.is_empty();
        let is_idle = inputs.is_empty() && options.is_none() && !changes_parts;
        if is_idle && matches!(self.rule, Rule::TakeNew(_)) {
            return Ok(None);
        }
        let mut record = Record::clone(&self.record);
        let (number, batch) = (dataset.stored.next_number(), dataset.options.batch.clone());
        let (time, mode, replaced) = (String::new(), self.mode.into(), self.sink.revised.replaced_rows);
        let mut load = Load { number, time, mode, batch, rows, replaced, options, inputs };
        // The same command must make a new dataset of the same bytes, so the time of its part stands in.
        if !dataset.options.writes_new_folder() {
            load.set_time(SystemTime::now())?;
        }
        record.loads.push(load);
        KnownFormat::learn(&mut record.formats, formats);
        record.adopted.extend_from_slice(&self.adopted);
        Ok(Some(record))
    }

    /// Ends a load that has no rows to add. `sources` has the inputs that were left out.
    pub fn finish_idle(mut self, job: &mut Job, intake: &Intake, sources: &Sources) -> Result<Report> {
        self.sink.discard()?;
        self.revise(None, job.context)?;
        let mut log = ErrorLog::default();
        job.list_bad_inputs(sources, &mut log.report)?;
        job.side_files.leave_existing(!sources.bad.is_empty(), job.context)?;
        job.side_files.commit(&mut log, job.context)?;
        let entries = intake.entries(sources, &[]);
        let (name, count) = (self.sink.dataset.name.clone(), counted(entries.len() as u64, "input"));
        let recorded = if self.sink.dataset.options.is_dry_run { "would record" } else { "recorded" };
        let no_memory =
            if self.sink.dataset.starts_afresh() { "; it has no parts yet, so it remembers no options" } else { "" };
        if let Some(record) = self.next_record(entries, 0, KnownFormats::new())? {
            self.sink.commit(Some(record))?;
        }
        if self.rule == Rule::AssumeLoaded {
            job.context.note(format!("{recorded} {count} as loaded into {name}, and added no rows"));
        } else if intake.unchanged + intake.arrivals.len() > 0 && sources.bad.is_empty() {
            job.context.warn(format!(
                "{name} already has these inputs, so nothing was added; ⟨batch=NAME⟩ would add them again"
            ));
        } else {
            job.context.warn(format!("nothing was added to {name}, since there was no input to load{no_memory}"));
        }
        Ok(log.report)
    }
}

/// The types that columns get from the options that the user gave to this run.
fn declared_types(given: Vec<(String, Type)>, types: &TypeOptions) -> Vec<(String, Type)> {
    let with_unit = |(name, mut kind): (String, Type)| {
        if let Type::Timestamp { unit, .. } = &mut kind {
            *unit = types.times.unit.unwrap_or(*unit);
        }
        (name, kind)
    };
    given.into_iter().map(with_unit).collect()
}

/// A partition's column keeps its type. And a key becomes text only from an integer, whose text is what the inputs have.
fn refuse_new_key_types(dataset: &DatasetSchema, table: &TableOptions) -> Result<()> {
    let shape = &table.shaping.options;
    let flagged = shape.upsert.iter().chain(&shape.unique).flat_map(|list| list.split(',').map(str::trim));
    let keys: Vec<&str> = flagged.chain(table.saved_keys().flatten().map(String::as_str)).collect();
    for (name, wanted) in &dataset.declared {
        let Some(stored) = dataset.type_of(name) else { continue };
        let is_integer = matches!(stored, Type::Int(_) | Type::UInt(_));
        let reason = if stored.arrow() == wanted.arrow() || (table.is_delta && stored == wanted.in_delta()) {
            continue;
        } else if !dataset.may_retype(name) {
            "it names the partitions"
        } else if wanted.is_text() && !is_integer && keys.contains(&name.as_str()) {
            "it is a key, and its stored values might not be spelled as the inputs spell them"
        } else {
            continue;
        };
        let what =
            format!("{} is {stored} in {}, and cannot become {wanted}, since {reason}", quoted(name), dataset.name);
        return Err(error::usage(what, format!("leave out that ⟨type⟩, or {REBUILD}")));
    }
    Ok(())
}

/// A user who names an encoding is only warned of text that looks like UTF-8, but nobody has named it for these inputs.
fn without_other_encodings(sources: Sources, job: &Job) -> Result<Sources> {
    let is_legacy = |input: usize| sources.all[input].encoding.is_single_byte();
    let look = |input: usize, opener: &mut Opener| sources.all[input].looks_like_utf8(opener);
    let mut errors = BTreeMap::new();
    // An input that cannot be read is the pass's to report.
    for (input, _) in sources.read_each(is_legacy, look, job.context)?.iter().filter(|(_, is)| matches!(is, Ok(true))) {
        let (name, encoding) = (sources.all[*input].input.name(), sources.all[*input].encoding.name());
        let error = error::data(
            format!("{name} looks like UTF-8, and the dataset's earlier inputs were {encoding}"),
            format!(
                "load it with ⟨encoding=utf-8⟩, apart from any that are not; or pass ⟨encoding={encoding}⟩ if it is that after all"
            ),
        );
        if !job.bad_inputs.leave_out(&Error::of(&error)) {
            return Err(error);
        }
        errors.insert(*input, Error::of(&error));
    }
    Ok(sources.without_bad(&errors))
}

pub fn load(job: &mut Job, options: &OutputOptions, destination: &Destination) -> Result<Report> {
    let context = job.context;
    let (mut loader, table) = Loader::open(job, options, destination, true)?;
    let (record, request) = (loader.record.clone(), job.request.clone());
    let mut intake = Intake::new(&record, loader.rule, &request, &mut job.inputs, &table.shaping);
    let table = Arc::new(table);
    let (sources, engines) = job.open_inputs(&table, Workload::Table)?;
    let sources = job.fitting(loader.admit(&mut intake, sources, job)?, &table);
    let is_append = loader.sink.dataset.is_append();
    if sources.all.is_empty() && is_append {
        return loader.finish_idle(job, &intake, &sources);
    }

    let mut driver =
        job.plan(sources, table, engines, Workload::Table).map_err(|error| loader.memory.explained(error))?;
    driver.stored = Some(loader.sink.dataset.stored_rows(loader.corrections.clone()));
    let mut accepted = match (job.complete(&mut driver, Product::Table(&mut loader.sink)), &driver.exhausted) {
        (Err(_), Some(sources)) if is_append => return loader.finish_idle(job, &intake, sources),
        (accepted, _) => accepted?,
    };
    let (outcome, sources) = (&accepted.outcome, &driver.plan.sources);
    if request.task.is_none() {
        loader.revise(Some(sources), context)?;
    }
    context.cancel.check()?;
    let mut inputs = intake.entries(sources, &outcome.log.input_rows);
    if request.text.limit.is_some() {
        // A later append must not take these for loaded, nor for new.
        inputs.retain(|input| input.rows > 0);
        inputs.iter_mut().for_each(|input| (input.stamp, input.digest, input.length) = (None, None, None));
    }
    loader.memory.note_drops(&driver.plan.columns.dropped)?;
    let formats = driver.plan.inference().shown_formats(&accepted.inferred, &outcome.result.evidence);
    let mut record = loader.next_record(inputs, outcome.rows.unwrap_or(0), formats)?;
    let of_task = record.take_if(|_| request.task.is_some());
    let of_task = of_task.map(|record| cluster::task_record(record, &loader.sink)).transpose()?;
    describe(&intake, sources, &loader.sink.dataset, &request, context);
    // Once an append is in place, a rerun loads nothing. So its side files go first.
    if is_append {
        job.side_files.commit(&mut accepted.outcome.log, context)?;
    }
    let bytes = context.trace.time("commit", || loader.sink.commit(record))?;
    let mut report = conclude(job, driver, accepted, Some(bytes))?;
    report.summary.iter_mut().for_each(|summary| summary.record.clone_from(&of_task));
    Ok(report)
}

/// Says what was not read whole and, in a dry run, what was.
pub fn describe(intake: &Intake, read: &Sources, dataset: &Dataset, request: &Request, context: &JobContext) {
    let is_dry_run = dataset.options.is_dry_run;
    let bad: HashSet<&str> = read.bad.iter().map(|bad| &*bad.path).collect();
    let say = |done: &str, planned: &str, what: &str, is: &dyn Fn(&Arrival) -> bool| {
        let inputs = intake.arrivals.iter().filter(|input| is(input) && !input.is_lost(&bad));
        let names: Vec<String> = inputs.map(|input| input_name(&*input.path)).collect();
        let (verb, shown) = if is_dry_run { (planned, NAMES_SHOWN_IN_DRY_RUN) } else { (done, NAMES_SHOWN) };
        if !names.is_empty() {
            context.note(format!("{verb} {}{what}: {}", counted(names.len() as u64, "input"), listed(names, shown)));
        }
    };
    if intake.unchanged > 0 {
        let verb = if is_dry_run { "would skip" } else { "skipped" };
        context.note(format!("{verb} {} that {} already has", counted(intake.unchanged as u64, "file"), dataset.name));
    }
    say("skipped", "would skip", " whose contents it has seen", &|input| input.take == Take::Nothing);
    say("took the new records of", "would take the new records of", " that grew", &|input| {
        matches!(input.take, Take::From(_))
    });
    say("loaded", "would load", " with an old name and new contents", &|input| input.has_changed);
    if is_dry_run {
        say("loaded", "would load", "", &|input| input.take == Take::Whole && !input.has_changed);
    }
    if request.shape.dedupe.is_some() && !dataset.stored.parts.is_empty() {
        context.note("⟨dedupe⟩ compares only this load's rows; ⟨unique⟩ also checks the stored ones");
    }
}
