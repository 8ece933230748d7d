//! A run: opens the inputs, plans their table, chooses an engine, and repeats passes until one is right.

mod audit;
mod costs;
mod deferred;
mod engines;
mod input_loop;
mod keys;
mod ledger;
mod lines;
mod making;
mod oddities;
mod options;
mod pack;
mod passes;
mod rejects;
mod repeats;
mod tables;
pub mod tasks;

pub use engines::{EngineChoice, EngineOptions};
pub use ledger::{Ledger, Policy};
pub use making::TableOutcome;
pub use options::{ReadOptions, Work};
pub use passes::{Outcome, Passes};
pub use tables::FirstRows;

use crate::engine::gpu::Device;
use crate::error;
use crate::events::{Event, Listener};
use crate::input::{InputList, PIECE_BYTES, Workers};
use crate::plan::{Plan, Search, Shaping, TableOptions};
use crate::source::{InputOptions, RemarkCounts, Sources};
use crate::trace::Trace;
use anyhow::Result;
use costs::Load;
use engines::{Engines, Starter};
use input_loop::PassRemarks;
use std::cell::RefCell;
use std::sync::Arc;

/// Each search for a filter's first rows reads so many times the records of the one before.
const SEARCH_GROWTH: u64 = 32;

/// Why a command's passes did not come to an end.
pub enum Restart {
    /// A pass has found the types to use.
    Retype(Box<Outcome>),
    /// Faults have shown that some inputs were misread. These are the inputs as they should be.
    Reread {
        sources: Sources,
        has_unread_inputs: bool,
    },
    /// A declared column has values that no sample showed, and they are not in the format that was guessed.
    Search,
    /// A filter kept too few of the records that were read, and there are more.
    ReadFurther,
    /// The engine has failed, as opposed to the data or a file.
    FallBack(anyhow::Error),
    Failed(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Restart {
    fn from(error: E) -> Restart {
        Restart::Failed(error.into())
    }
}

pub type Attempt<T> = Result<T, Restart>;

/// What a run has around it.
#[derive(Clone, Copy)]
pub struct Runtime<'a> {
    pub listener: &'a dyn Listener,
    pub trace: &'a Trace,
    /// Stands in for the GPU in tests.
    pub substitute: Option<&'static dyn Device>,
    /// The process ends with the run, and releases memory faster than we could piece by piece.
    pub is_last_run: bool,
}

impl Runtime<'_> {
    /// Calls `attempt`, which makes a command's passes, as often as it asks to start again.
    pub fn read<T>(
        &self,
        inputs: &InputList,
        options: &ReadOptions,
        work: Work,
        attempt: impl FnMut(&Passes) -> Attempt<T>,
    ) -> Result<T> {
        let unshaped = Shaping::default();
        let shaping = if let Work::Check(shaping) | Work::Table(shaping) = work { shaping } else { &unshaped };
        let mut options = options.clone();
        let saved = options.load_schema(self.listener)?;
        // A dump has no titles and no padding: its empty rows and columns are data.
        if options.text.unescape {
            options.text.keep_empty = true;
            options.text.skip_rows.get_or_insert(0);
        }
        options.text.check().map_err(|reason| error::usage(reason, "give each character one meaning"))?;
        let row_limit = if shaping.drops_rows() { options.text.limit.take() } else { None };
        if let Work::Infer = work {
            options.text.limit = options.text.horizon();
        }
        let (role, dataset) = options.cluster.load()?;
        options.types.dataset = dataset.or(options.types.dataset);
        let slice = options.cluster.slice(&role);
        let ReadOptions { text, types, .. } = &options;
        let checks_keys = matches!(work, Work::Check(_) | Work::Table(_));
        let table = TableOptions { text, types, saved, shaping, limit: row_limit, checks_keys, role };

        // Keys, a digest and a search take passes of their own, so a pipe must then be kept.
        let reads_once = text.infer_rows.is_some()
            && !table.has_keys()
            && !options.wants_digest
            && options.searched_records.is_none();
        let is_single_pass = reads_once && inputs.files.iter().any(|file| !file.is_regular);
        let settings = options.engine.settings(table.has_keys() || table.sorts_all_rows());
        let mut starter = Starter::new(&options, settings, self, work, is_single_pass);
        let record_limit = text.limit.or(options.searched_records);
        if record_limit.is_none() && slice.is_none() {
            starter.warm_up(Load::at_least(inputs.files.iter().map(|file| file.length).sum()));
        }
        let workers = Arc::new(Workers::new(settings.threads));
        let input_options = InputOptions { reads_once, ..options.inputs.clone() };
        let mut sources =
            self.trace.time("detect", || Sources::open(inputs, &input_options, text, &workers, self.listener))?;
        if matches!(work, Work::List) && sources.all.len() > 1 {
            let what = format!("records takes one input, and these are {}", sources.all.len());
            return Err(error::usage(what, "name one file, or pick one from an archive with --member"));
        }
        if let Some(slice) = slice {
            sources.keep_slice(slice);
        }
        starter.weigh(&sources, record_limit)?;

        let mut run = Run {
            runtime: self,
            table: &table,
            work,
            record_limit,
            workers,
            piece_bytes: settings.chunk_bytes.map_or(PIECE_BYTES, |bytes| bytes.min(PIECE_BYTES)),
            sources,
            starter: Some(starter),
            engines: None,
            pass_remarks: RefCell::default(),
        };
        let result = run.until_done(attempt);
        RemarkCounts::of_starts(&run.sources).tell(&run.sources, self.listener);
        run.pass_remarks.borrow().tell(&run.sources, self.listener);
        if self.is_last_run {
            std::mem::forget((run.engines, run.sources));
        }
        result
    }
}

struct Run<'a> {
    runtime: &'a Runtime<'a>,
    table: &'a TableOptions<'a>,
    work: Work<'a>,
    record_limit: Option<u64>,
    workers: Arc<Workers>,
    piece_bytes: usize,
    sources: Sources,
    /// The first gives way to the second once there is a plan, which is made while CUDA starts.
    starter: Option<Starter<'a>>,
    engines: Option<Engines<'a>>,
    pass_remarks: RefCell<PassRemarks>,
}

impl Run<'_> {
    fn until_done<T>(&mut self, mut attempt: impl FnMut(&Passes) -> Attempt<T>) -> Result<T> {
        let runtime = self.runtime;
        let mut must_scout = false;
        let mut search = Search::Later;
        loop {
            let mut plan = runtime.trace.time("plan", || Plan::new(&self.sources, self.table, search))?;
            if let Some(starter) = self.starter.take() {
                self.engines = Some(starter.start()?);
            }
            let engines = self.engines.as_mut().expect("started above");
            let (revised, reason) = loop {
                let passes = Passes {
                    plan: &plan,
                    engine: engines.current(),
                    runtime,
                    record_limit: self.record_limit,
                    workers: &self.workers,
                    piece_bytes: self.piece_bytes,
                    pass_remarks: &self.pass_remarks,
                };
                let result = match prepare(&passes, self.work, std::mem::take(&mut must_scout))
                    .and_then(|()| attempt(&passes))
                {
                    Err(Restart::Retype(outcome)) => {
                        plan.settle(outcome.typing, outcome.summaries);
                        continue;
                    }
                    Err(Restart::FallBack(error)) => {
                        engines.fall_back(error)?;
                        continue;
                    }
                    Err(Restart::Search) => {
                        search = Search::Now;
                        break (None, "a declared column is not in the format that was guessed");
                    }
                    Err(Restart::ReadFurther) => {
                        self.record_limit = self.record_limit.and_then(|limit| limit.checked_mul(SEARCH_GROWTH));
                        break (None, "too few of the first records were kept");
                    }
                    Err(Restart::Reread { sources, has_unread_inputs }) => {
                        must_scout = has_unread_inputs;
                        break (Some(sources), "its errors show that an input was misread");
                    }
                    Err(Restart::Failed(error)) => Err(error),
                    Ok(done) => Ok(done),
                };
                for warning in &plan.columns.warnings {
                    runtime.listener.hear(Event::Warning(warning.clone()));
                }
                return result;
            };
            if let Some(sources) = revised {
                self.sources = sources;
            }
            runtime.listener.hear(Event::Detail(format!("{reason}, so the input is read again")));
        }
    }
}

/// The passes that come before a command's own.
fn prepare(passes: &Passes, work: Work, must_scout: bool) -> Attempt<()> {
    if must_scout {
        // Where one input was misread, others may be. One pass finds them all, and spares a new start for each.
        passes.check(Policy::TOLERANT)?;
    }
    let plan = passes.plan;
    if let Some(records) = plan.options.text.infer_rows
        && matches!(work, Work::Check(_) | Work::Table(_))
        && plan.settled().is_none()
    {
        return Err(Restart::Retype(Box::new(passes.infer_from_first(records)?)));
    }
    plan.sources.begin_last_pass();
    Ok(())
}
