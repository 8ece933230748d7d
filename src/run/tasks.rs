//! Shares the inputs out among the tasks of a cluster: small files go together, and a large plain one is cut.

use super::costs::Costs;
use super::{ReadOptions, Work};
use crate::events::{Event, Listener};
use crate::input::{InputList, NamedFile, Workers};
use crate::plan::Shaping;
use crate::source::Sources;
use anyhow::Result;
use serde::Serialize;
use std::ffi::OsStr;
use std::sync::Arc;

/// Unless the user says otherwise, a task gets an equal share for each worker, within these sizes. Each task writes its own
/// parts, so smaller tasks would make small files.
const TASK_BYTES: std::ops::Range<usize> = 128 << 20..2 << 30;
/// Opening an input takes about as long as reading so many bytes.
const OPENING_BYTES: usize = 16 << 10;

#[derive(Default, Serialize)]
pub struct Task {
    inputs: Vec<String>,
    bytes: usize,
    /// The offsets at which its one input may be cut into smaller tasks.
    cuts: Vec<usize>,
}

/// The least input that `auto` is sure to give to a GPU, in each of a task's two steps.
#[derive(Serialize)]
pub struct GpuThresholds {
    survey: Option<usize>,
    import: Option<usize>,
}

impl GpuThresholds {
    pub fn new(options: &ReadOptions) -> Self {
        let of = |work| Costs::new(work, &options.types, false, options.engine.threads()).least_bytes_for_gpu();
        GpuThresholds { survey: of(Work::Infer), import: of(Work::Table(&Shaping::default())) }
    }
}

/// For JSON, since a path need not be UTF-8.
pub fn encoded(path: &OsStr) -> String {
    percent_encoding::percent_encode(path.as_encoded_bytes(), percent_encoding::NON_ALPHANUMERIC).collect()
}

pub fn usual_task_bytes(inputs: &InputList, workers: usize) -> usize {
    let total: usize = inputs.files.iter().map(|file| file.length + OPENING_BYTES).sum();
    total.div_ceil(workers.max(1)).clamp(TASK_BYTES.start, TASK_BYTES.end)
}

/// The tasks are in the inputs' order.
pub fn share_out(inputs: InputList, options: &ReadOptions, task_bytes: usize) -> Result<Vec<Task>> {
    let mut tasks: Vec<Task> = Vec::new();
    let mut room = 0;
    for file in inputs.files {
        let weight = file.length + OPENING_BYTES;
        // A file goes where most of it fits.
        if weight / 2 >= room || file.length > task_bytes {
            tasks.push(Task::default());
            room = task_bytes;
        }
        room = room.saturating_sub(weight);
        let task = tasks.last_mut().expect("there was no room at first");
        task.inputs.push(encoded(&file.word()));
        task.bytes += file.length;
        if file.length > task_bytes && file.url.is_none() {
            task.cuts = cuts(file, options, task_bytes)?;
        }
    }
    Ok(tasks)
}

fn cuts(file: NamedFile, options: &ReadOptions, task_bytes: usize) -> Result<Vec<usize>> {
    let slices = file.length.div_ceil(task_bytes);
    let mut options = options.clone();
    options.load_schema(&Deaf)?;
    let list = InputList { files: vec![file], ..InputList::default() };
    match Sources::open(&list, &options.inputs, &options.text, &Arc::new(Workers::new(1)), &Deaf) {
        Ok(sources) if sources.all.len() == 1 => sources.all[0].cuts(slices, &options.text),
        // The task that reads an input tells what is wrong with it, and writes the report.
        _ => Ok(Vec::new()),
    }
}

/// The tasks will say the same.
struct Deaf;

impl Listener for Deaf {
    fn hear(&self, _: Event) {}
}
