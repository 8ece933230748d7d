//! Executes one step of a plan: packs the inputs' text, has an engine read it, and logs what is found.
//!
//! A step is one pass over the inputs, or a few where keys must be compared first or a wide table is profiled.

mod audit;
mod costs;
mod input_loop;
mod keys;
mod log;
mod notices;
mod pack;
mod pass;
mod policy;
mod profile;
mod rejects;
mod report;
mod selector;
mod spool;
mod table;

pub use costs::{Costs, Workload};
pub use log::ErrorLog;
pub use notices::PassNotices;
pub use policy::{ErrorOptions, ErrorPolicy, OnError};
pub use report::{Report, RunSummary};
pub use selector::{DeviceCache, EngineChoice, EngineOptions, EngineSelector};

use crate::commit::{Format, Output};
use crate::engine::Engine;
use crate::infer::{Formats, PassResult, Step};
use crate::plan::{OutputTable, Plan};
use crate::runtime::JobContext;
use crate::source::Suspect;
use crate::stats::ColumnStats;
use crate::write::TableSink;
use anyhow::Result;

/// A pipe may never end, so under a limit it is polled no further than this many records.
const MAX_POLLED_RECORDS: u64 = 1 << 20;

/// What a job makes of the inputs.
pub enum Product<'a> {
    Errors,
    Schema,
    /// Where each record of the one input is.
    Records(&'a mut Output, Format),
    Table(&'a mut dyn TableSink),
    Profile(&'a mut Vec<ColumnStats>),
}

/// What a step found.
#[derive(Default)]
pub struct Outcome {
    pub log: ErrorLog,
    pub result: PassResult,
    /// The inputs that have malformed records, in order.
    pub suspects: Vec<Suspect>,
    pub notices: PassNotices,
    /// The rows of the table, if one was made and is whole.
    pub rows: Option<u64>,
    /// The rows that were dropped as duplicates, if that was asked for.
    pub duplicates: Option<u64>,
}

pub struct Executor<'a> {
    pub plan: &'a Plan,
    pub formats: &'a Formats,
    pub engine: &'a dyn Engine,
    pub context: &'a JobContext,
    /// The job's own. Passes that only prepare for it are tolerant.
    pub policy: ErrorPolicy,
    /// The most good records that a pass reads.
    pub record_limit: Option<u64>,
    pub piece_bytes: usize,
}

impl Executor<'_> {
    /// `table` is given if the product has one.
    pub fn execute(&self, product: &mut Product, table: Option<&OutputTable>) -> Result<Outcome> {
        let text = &self.plan.options.text;
        let tolerant = ErrorPolicy::TOLERANT;
        match (self.formats.step, product, table) {
            (Step::Scout, ..) => self.audit("checking", None, tolerant, self.record_limit),
            (Step::Poll, ..) => {
                // A limit says how much the user wants, not what a declared column means, so the poll reads on.
                let is_bounded = self.record_limit.is_some() && !self.plan.sources.pipes.is_empty();
                let bound = self.record_limit.max(Some(MAX_POLLED_RECORDS)).filter(|_| is_bounded);
                self.audit("comparing formats", None, tolerant, text.infer_rows.or(bound))
            }
            (Step::Infer, product, _) => {
                // The job's own pass may find earlier errors, under fixed types or among keys, and so must find them all.
                let is_tolerant = match product {
                    Product::Schema => false,
                    Product::Errors => true,
                    Product::Table(sink) if !sink.can_rewind() => text.infer_rows.is_some(),
                    _ => text.infer_rows.is_some() || self.plan.columns.has_keys(),
                };
                let policy = if is_tolerant { tolerant } else { self.policy };
                let limit = self.record_limit.into_iter().chain(text.infer_rows).min();
                let mut outcome = self.audit("typing", Some(&self.plan.columns.needed), policy, limit)?;
                outcome.result.has_failed &= !is_tolerant;
                Ok(outcome)
            }
            (Step::Job, Product::Records(output, format), _) => self.list(output, *format),
            (Step::Job, Product::Table(sink), Some(table)) => self.write(table, *sink),
            (Step::Job, Product::Profile(columns), Some(table)) => self.profile(table, columns),
            (Step::Job, ..) if self.plan.columns.has_keys() => self.validate_keys(),
            (Step::Job, ..) => self.audit("checking", None, self.policy, self.record_limit),
        }
    }
}
