//! The one way in which parts are rewritten, for upserts, corrections, new types and compaction.
//!
//! Threads decode a row group each, one thread takes their rows in order, the CPU engine encodes them, and they are
//! written as any other parts are. So memory follows the number of threads, and not the size of the parts.

use super::parts::{self, PartRules};
use super::{TableMetadata, WriteOptions};
use crate::commit::{DataFile, Dataset, PartName, Rewritten, StoredColumn, parallel_map};
use crate::engine::cpu::{Batch, encode_rows};
use crate::engine::{LineSet, Marks, Partition, Target, groups_of};
use crate::plan::OutputTable;
use crate::runtime::JobContext;
use crate::schema::DatasetSchema;
use anyhow::{Context, Result, anyhow};
use crossbeam_channel::Receiver;
use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;

/// How many footers are read at once, and how many batches a thread may decode ahead.
const OPEN_PARTS: usize = 64;
const QUEUED_BATCHES: usize = 32;

pub struct Source {
    pub part: DataFile,
    /// The rows of each piece that are not copied. There may be none at all.
    pub left_out: Vec<LineSet>,
}

pub struct Rewriter<'a> {
    pub dataset: &'a Dataset<'a>,
    /// That of the new parts.
    pub schema: &'a DatasetSchema,
    pub writing: WriteOptions,
    pub context: &'a JobContext,
}

/// The columns of `schema`, each with the type that the dataset has for it.
pub fn stored_columns(dataset: &Dataset, schema: &DatasetSchema) -> Vec<StoredColumn> {
    let stored: foldhash::HashMap<_, _> = dataset.stored.schema.iter().flat_map(|(_, own)| own.types()).collect();
    let column = |(name, wanted): &(String, _)| StoredColumn {
        name: name.clone(),
        stored: *stored.get(name).unwrap_or(wanted),
        wanted: *wanted,
    };
    schema.columns.iter().map(column).collect()
}

impl Rewriter<'_> {
    /// The sources of each run are of one partition and batch, and their rows go together.
    pub fn rewrite(&self, runs: &[Vec<Source>]) -> Result<Rewritten> {
        let &Rewriter { dataset, schema, writing, context } = self;
        let mut table = OutputTable::of_fields(schema.columns.clone());
        let keys: Option<Vec<_>> = schema.keys.iter().map(|(name, kind)| Some((name.clone(), (*kind)?))).collect();
        table.partition_keys = keys.unwrap_or_default();
        let metadata = TableMetadata::new(writing, &table);
        // The engine keeps partitions apart, so each run's number passes for one.
        let name = |_: Option<&PartName>, partition: &Partition| {
            let run = partition[0].as_deref().and_then(|bytes| bytes.try_into().ok()).context("it is of no run")?;
            Ok(dataset.name_in_place_of(&runs[usize::from_le_bytes(run)][0].part.name))
        };
        let max_bytes = if dataset.options.is_delta { dataset.options.max_file_bytes } else { usize::MAX };
        let rules = PartRules { max_bytes, name: &name, needs_some_part: false, leaves_last_open: false };

        let (groups, places) = crossbeam_channel::bounded(context.workers.threads.div_ceil(2));
        let (WriteOptions { group_rows, group_bytes, .. }, form, marks) = (writing, writing.form(), Marks::default());
        let target =
            Target { physical: &table.physical, marks: &marks, form: Some(form), group_rows, group_bytes, groups };
        let new = thread::scope(|scope| {
            let sink = scope.spawn(|| {
                let mut groups = places.into_iter().flat_map(groups_of);
                parts::write(dataset, &rules, &metadata, &mut groups, &context.trace)
            });
            let encoded = encode_rows((&target, form), &context.workers, &context.trace, |append| {
                self.for_each_batch(runs, |run, batch| append(batch, &[Some(run.to_le_bytes().into())].into()))
            });
            drop(target);
            // When the sink fails, the engine only knows that it has stopped.
            let (files, _) = sink.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            encoded.map(|()| files)
        })?;
        Ok(Rewritten { old: runs.iter().flatten().map(|source| source.part.name.clone()).collect(), new })
    }

    /// Gives `take` the rows in order, with the numbers of their runs.
    fn for_each_batch(&self, runs: &[Vec<Source>], mut take: impl FnMut(usize, Batch) -> Result<()>) -> Result<()> {
        let &Rewriter { dataset, context, .. } = self;
        let (columns, none) = (&stored_columns(dataset, self.schema), &LineSet::default());
        let sources: Vec<(usize, &Source)> = runs
            .iter()
            .enumerate()
            .flat_map(|(run, sources)| sources.iter().map(move |source| (run, source)))
            .collect();
        let mut drain = |(run, batches): (usize, Receiver<Result<Batch>>)| {
            batches.into_iter().try_for_each(|batch| context.cancel.check().and_then(|()| take(run, batch?)))
        };
        thread::scope(|scope| {
            let mut decoding = VecDeque::new();
            for some in sources.chunks(OPEN_PARTS) {
                let readers =
                    parallel_map(dataset.concurrency(), some.to_vec(), |(_, source)| dataset.read(&source.part))?;
                for (&(run, source), reader) in some.iter().zip(readers) {
                    let reader = Arc::new(reader?);
                    for piece in 0..reader.pieces() {
                        let (reader, (sender, batches)) = (reader.clone(), crossbeam_channel::bounded(QUEUED_BATCHES));
                        scope.spawn(move || {
                            let send = |batch| sender.send(Ok(batch)).map_err(|_| anyhow!("nobody listens"));
                            let left_out = source.left_out.get(piece).unwrap_or(none);
                            if let Err(error) =
                                context.trace.time("read parts", || reader.read(piece, columns, left_out, send))
                            {
                                let _ = sender.send(Err(error));
                            }
                        });
                        decoding.push_back((run, batches));
                        if decoding.len() > context.workers.threads {
                            decoding.pop_front().map_or(Ok(()), &mut drain)?;
                        }
                    }
                }
            }
            decoding.into_iter().try_for_each(drain)
        })
    }
}
