//! The jobs that make a whole table: in a file, in a dataset, or for a reader.

use super::{Job, output};
use crate::commit::Destination;
use crate::driver::{Accepted, Driver};
use crate::error::{Error, ErrorKind};
use crate::exec::{Product, Report, Workload};
use crate::plan::TableOptions;
use crate::request::OutputOptions;
use crate::source::digest_of;
use crate::write::{FirstRows, TableSink};
use anyhow::Result;

pub fn import(job: &mut Job, options: &OutputOptions) -> Result<Report> {
    let destination = Destination::new(options.path.as_deref())?;
    output::write_options(options, &destination, None)?;
    job.open(Some(&destination))?;
    let mut table = job.table_options(&job.request.shape, true)?;
    table.shaping.partition_by = options.partition_by.clone();
    table.shaping.max_partitions = options.max_partitions.unwrap_or(output::MAX_PARTITIONS);
    if destination.is_folder() {
        return to_dataset(job, table, options, &destination);
    }
    to_file(job, &table, options, &destination).inspect_err(|error| {
        if !job.side_files.is_empty() && Error::of(error).kind() == ErrorKind::OutputClosed {
            job.context.warn("the output's reader stopped early, so no ⟨rejects⟩ or ⟨report⟩ file was written");
        }
    })
}

fn to_file(job: &mut Job, table: &TableOptions, options: &OutputOptions, destination: &Destination) -> Result<Report> {
    let mut sink = output::open_file(options, destination, job.context)?;
    if table.text.infer_rows.is_some() {
        sink.output.flush_each_group();
    }
    let mut driver = job.driver(table, Workload::Table)?;
    let mut accepted = driver.run(Product::Table(&mut sink))?;
    job.stop_if_fatal(&mut accepted, options.fsync)?;
    commit(job, driver, accepted, options.fsync, || sink.output.commit(options.fsync))
}

fn to_dataset(
    job: &mut Job,
    mut table: TableOptions,
    options: &OutputOptions,
    destination: &Destination,
) -> Result<Report> {
    let (mut sink, schema) = output::open_dataset(options, destination, job.context)?;
    table.dataset = table.dataset.or(schema);
    let is_append = sink.dataset.is_named_by_digest();
    job.rereads = is_append;
    let mut driver = job.driver(&table, Workload::Table)?;
    if is_append {
        let digest = digest_of(job.context.trace.time("digest", || driver.plan.sources.hashes(job.context))?);
        if !sink.dataset.lacks(&digest) {
            finish_repeated_load(job, &mut driver)?;
            output::warn_of_repeated_load(destination, job.context);
            return Ok(Report::default());
        }
    }
    let mut accepted = driver.run(Product::Table(&mut sink))?;
    job.stop_if_fatal(&mut accepted, options.fsync)?;
    // Once an append is in place, a rerun loads nothing. So its side files go first.
    if is_append {
        job.side_files.commit(&mut accepted.outcome.log, true)?;
    }
    commit(job, driver, accepted, options.fsync, || sink.dataset.commit(&sink.files))
}

/// Writes the side files that the earlier load of the same inputs has not.
fn finish_repeated_load(job: &mut Job, driver: &mut Driver) -> Result<()> {
    job.side_files.leave_existing(job.context)?;
    if job.side_files.is_empty() {
        return Ok(());
    }
    let mut accepted = driver.run(Product::Table(&mut FirstRows::default()))?;
    job.stop_if_fatal(&mut accepted, true)?;
    job.side_files.commit(&mut accepted.outcome.log, true)
}

/// `publish` puts the table in place, and gives its size.
fn commit(
    job: &mut Job,
    driver: Driver,
    mut accepted: Accepted,
    durable: bool,
    publish: impl FnOnce() -> Result<usize>,
) -> Result<Report> {
    job.context.cancel.check()?;
    let bytes = job.context.trace.time("commit", publish)?;
    job.side_files.commit(&mut accepted.outcome.log, durable)?;
    job.advise(&driver, &accepted);
    let mut report = job.finish(driver, accepted);
    report.summary.iter_mut().for_each(|summary| summary.output_bytes = Some(bytes as u64));
    Ok(report)
}

/// For a sink that has nothing to commit.
pub fn stream(job: &mut Job, sink: &mut dyn TableSink) -> Result<Report> {
    job.open(None)?;
    let table = job.table_options(&job.request.shape, true)?;
    job.make(&table, Product::Table(sink))
}

impl Job<'_> {
    /// Makes a table or a profile that goes to no file.
    pub(super) fn make(&mut self, table: &TableOptions, product: Product) -> Result<Report> {
        let mut driver = self.driver(table, Workload::Table)?;
        let mut accepted = driver.run(product)?;
        self.stop_if_fatal(&mut accepted, false)?;
        self.side_files.commit(&mut accepted.outcome.log, false)?;
        self.advise(&driver, &accepted);
        Ok(self.finish(driver, accepted))
    }
}
