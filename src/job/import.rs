//! The jobs that make a whole table: in a file, in a dataset, or for a reader.

use super::{Job, output};
use crate::commit::Destination;
use crate::driver::{Accepted, Driver};
use crate::error::{Error, ErrorKind};
use crate::exec::{Product, Report, Workload};
use crate::plan::TableOptions;
use crate::request::OutputOptions;
use crate::source::digest_of;
use crate::write::{DatasetSink, FileSink, FirstRows, TableSink};
use anyhow::Result;

pub fn import(job: &mut Job, options: &OutputOptions) -> Result<Report> {
    let destination = Destination::new(options.path.as_deref())?;
    output::write_options(options, &destination, None)?;
    let mut table = job.open(Some(&destination), &job.request.shape, true)?;
    table.shaping.partition_by = options.partition_by.clone();
    table.shaping.max_partitions = options.max_partitions.unwrap_or(output::MAX_PARTITIONS);
    job.side_files.durable = options.fsync;
    if destination.is_folder() {
        let (sink, schema) = output::open_dataset(options, &destination, job.context)?;
        table.dataset = table.dataset.or(schema);
        return to_dataset(job, table, sink, &destination);
    }
    let sink = output::open_file(options, &destination, job.context)?;
    to_file(job, table, sink, options.fsync).inspect_err(|error| {
        if !job.side_files.is_empty() && Error::of(error).kind() == ErrorKind::OutputClosed {
            job.context.warn("the output's reader stopped early, so no ⟨rejects⟩ or ⟨report⟩ file was written");
        }
    })
}

fn to_file(job: &mut Job, table: TableOptions, mut sink: FileSink, durable: bool) -> Result<Report> {
    if table.text.infer_rows.is_some() {
        sink.output.flush_each_group();
    }
    let mut driver = job.driver(table, Workload::Table)?;
    let accepted = job.complete(&mut driver, Product::Table(&mut sink))?;
    job.context.cancel.check()?;
    let bytes = job.context.trace.time("commit", || sink.output.commit(durable))?;
    conclude(job, driver, accepted, Some(bytes))
}

fn to_dataset(job: &mut Job, table: TableOptions, mut sink: DatasetSink, destination: &Destination) -> Result<Report> {
    let is_append = sink.dataset.is_named_by_digest();
    job.rereads = is_append;
    job.side_files.durable |= is_append;
    let mut driver = job.driver(table, Workload::Table)?;
    if is_append {
        let hashes = job.context.trace.time("digest", || super::hashes(&driver.plan, job.context))?;
        sink.dataset.name_by_digest(digest_of(hashes));
    }
    if sink.dataset.has_load() {
        // It writes only the side files that the earlier load of the same inputs has not.
        job.side_files.leave_existing(job.context)?;
        if !job.side_files.is_empty() {
            let mut accepted = job.complete(&mut driver, Product::Table(&mut FirstRows::default()))?;
            job.side_files.commit(&mut accepted.outcome.log)?;
        }
        output::warn_of_repeated_load(destination, job.context);
        return Ok(Report::default());
    }
    let mut accepted = job.complete(&mut driver, Product::Table(&mut sink))?;
    job.context.cancel.check()?;
    // Once an append is in place, a rerun loads nothing. So its side files go first.
    if is_append {
        job.side_files.commit(&mut accepted.outcome.log)?;
    }
    let bytes = job.context.trace.time("commit", || sink.dataset.commit(&sink.files))?;
    conclude(job, driver, accepted, Some(bytes))
}

pub fn stream(job: &mut Job, sink: &mut dyn TableSink) -> Result<Report> {
    let table = job.open(None, &job.request.shape, true)?;
    make(job, table, Product::Table(sink))
}

/// Makes a table or a profile that has nothing to commit.
pub(super) fn make(job: &mut Job, table: TableOptions, product: Product) -> Result<Report> {
    let mut driver = job.driver(table, Workload::Table)?;
    let accepted = job.complete(&mut driver, product)?;
    conclude(job, driver, accepted, None)
}

/// Once a table is safely made, writes the side files and says what the user should know of it.
fn conclude(job: &mut Job, driver: Driver, mut accepted: Accepted, output_bytes: Option<usize>) -> Result<Report> {
    job.side_files.commit(&mut accepted.outcome.log)?;
    crate::report::advise(&driver.findings(&accepted), job.context);
    accepted.outcome.log.skipped().into_iter().for_each(|warning| job.context.warn(warning));
    Ok(job.finish(driver, accepted, output_bytes))
}
