//! A pass that makes a table, whose row groups go to another thread as they are finished.

use super::audit::Auditor;
use super::costs::Load;
use super::keys::{KeyPasses, Repeats};
use super::{ErrorPolicy, Executor, Outcome};
use crate::engine::{Form, Group, Place, Target, groups_of};
use crate::input::DeviceFailure;
use crate::plan::OutputTable;
use crate::runtime::CancelToken;
use crate::write::{RowGroups, TableMetadata, TableSink, WriteOptions};
use anyhow::{Result, anyhow};
use crossbeam_channel::Receiver;
use std::thread;

/// Tiny row groups are in flight in runs of this many rows, so that each does not wait for the one before.
const TINY_GROUP_ROWS: usize = 32;

pub(super) struct TablePassOptions<'a> {
    pub activity: &'static str,
    pub table: &'a OutputTable,
    pub repeats: &'a Repeats,
    pub policy: ErrorPolicy,
    /// What an engine makes of each row group. With `None`, it gives only the repeats among the rows.
    pub form: Option<Form<'a>>,
    pub writing: WriteOptions,
}

impl<'a> TablePassOptions<'a> {
    pub fn new(activity: &'static str, table: &'a OutputTable, repeats: &'a Repeats, policy: ErrorPolicy) -> Self {
        TablePassOptions { activity, table, repeats, policy, form: None, writing: WriteOptions::PLAIN_ARROW }
    }
}

impl Executor<'_> {
    pub(super) fn write(&self, table: &OutputTable, sink: &mut dyn TableSink) -> Result<Outcome> {
        let repeats = match self.prepare_repeats(sink.can_rewind())? {
            KeyPasses::Found(repeats, _) => repeats,
            KeyPasses::Stopped(outcome) => return Ok(outcome),
        };
        let writing = sink.options();
        let mut metadata = TableMetadata::new(writing, table);
        if writing.stays_on_device && !self.plan.options.shaping.drops_rows() {
            metadata.expected_rows = Load::sampled(&self.plan.sources, self.record_limit).records();
        }
        let options = TablePassOptions {
            form: Some(metadata.form()),
            writing,
            ..TablePassOptions::new("converting", table, &repeats, self.policy)
        };
        self.make(options, |groups| sink.write(&metadata, groups, self.context))
    }

    /// `take` gets the row groups on a thread of its own, and then an error if the table is not whole.
    pub(super) fn make(
        &self,
        options: TablePassOptions,
        take: impl FnOnce(RowGroups) -> Result<()> + Send,
    ) -> Result<Outcome> {
        let TablePassOptions { activity, table, repeats, policy, form, writing } = options;
        let WriteOptions { group_rows, group_bytes, .. } = writing;
        let mut scans = self.plan.scans(self.formats, Some(&table.read));
        scans.max_record_bytes = table.physical.program.max_record_bytes();
        let auditor = Auditor::new(&scans, self.formats, Some((table, repeats)), policy);
        let in_flight = self.engine.groups_in_flight() * (TINY_GROUP_ROWS / group_rows).max(1);
        let (groups, places) = crossbeam_channel::bounded(in_flight);
        let target = Target { physical: &table.physical, marks: &repeats.marks, form, group_rows, group_bytes, groups };

        let (confirm, confirmation) = crossbeam_channel::bounded(1);
        let cancel = self.context.cancel.clone();
        let mut stream = RowGroupStream { places, ready: Default::default(), confirmation, cancel, rows: 0, end: None };
        let (rows, finished) = thread::scope(|scope| {
            let sink = scope.spawn(move || {
                let taken = take(&mut stream);
                match stream.end {
                    Some(End::Abandoned) => Ok(None),
                    Some(End::EngineFailed(error)) => Err(DeviceFailure(error).into()),
                    Some(End::Whole) | None => taken.map(|()| Some(stream.rows)),
                }
            });
            let finished = self.run(activity, auditor, self.record_limit, Some(target));
            if finished.as_ref().is_ok_and(|Outcome { result, .. }| !result.has_failed && !result.has_misfit) {
                // A sink that has gone away has its own error to report.
                let _ = confirm.send(());
            }
            drop(confirm);
            (sink.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), finished)
        });
        // When the sink fails, the engine only knows that it has stopped. So the sink's error comes first.
        let rows = rows?;
        let duplicates = self.plan.options.shaping.options.dedupe.as_ref().map(|_| repeats.marks.dropped.count());
        Ok(Outcome { rows, duplicates, ..finished? })
    }
}

enum End {
    Whole,
    Abandoned,
    EngineFailed(anyhow::Error),
}

/// A table's row groups, in order. They end in an error unless the pass confirms that the table is whole.
struct RowGroupStream {
    places: Receiver<Place>,
    /// What is left of the latest place.
    ready: std::vec::IntoIter<Result<Group>>,
    confirmation: Receiver<()>,
    cancel: CancelToken,
    rows: u64,
    end: Option<End>,
}

impl RowGroupStream {
    fn receive(&mut self) -> Result<Group, End> {
        loop {
            if self.cancel.is_cancelled() {
                return Err(End::Abandoned);
            }
            if let Some(group) = self.ready.next() {
                return group.map_err(End::EngineFailed);
            }
            let Ok(place) = self.places.recv() else {
                return Err(if self.confirmation.recv().is_ok() { End::Whole } else { End::Abandoned });
            };
            self.ready = groups_of(place).into_iter();
        }
    }
}

impl Iterator for RowGroupStream {
    type Item = Result<Group>;

    fn next(&mut self) -> Option<Result<Group>> {
        if self.end.is_some() {
            return None;
        }
        match self.receive() {
            Ok(group) => {
                self.rows += group.rows as u64;
                Some(Ok(group))
            }
            Err(end) => (!matches!(self.end.insert(end), End::Whole)).then(|| Err(anyhow!("the table is not whole"))),
        }
    }
}
