//! Continuation-style tasks, so that no pool thread ever blocks on another.
//!
//! A thread that waited would steal other work meanwhile, and hold up the oldest row group behind it.

use anyhow::{Context, Result};
use crossbeam_channel::Receiver;
use rayon::ScopeFifo;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// Receives a task's result. The task may call it from a later task.
pub type Continuation<'s, T> = Box<dyn FnOnce(&ScopeFifo<'s>, T) + Send + 's>;

/// Starts a task for each item, of which there is at least one. The last to finish passes all the results, in order, to
/// `then`.
pub fn fan_out<'s, I: Send + 's, T: Send + 's>(
    scope: &ScopeFifo<'s>,
    items: Vec<I>,
    task: impl Fn(&ScopeFifo<'s>, I, Continuation<'s, T>) + Send + Sync + 's,
    then: impl FnOnce(&ScopeFifo<'s>, Vec<T>) + Send + 's,
) {
    let task = Arc::new(task);
    let shared = Arc::new(Mutex::new((Vec::new(), then)));
    let shares = std::iter::repeat_n(shared, items.len());
    for ((place, item), shared) in items.into_iter().enumerate().zip(shares) {
        let give = move |scope: &ScopeFifo<'s>, result| {
            shared.lock().expect("no holder panics").0.push((place, result));
            if let Some((mut results, then)) = Arc::into_inner(shared).and_then(|last| last.into_inner().ok()) {
                results.sort_unstable_by_key(|(place, _)| *place);
                then(scope, results.into_iter().map(|(_, result)| result).collect());
            }
        };
        let task = task.clone();
        scope.spawn_fifo(move |scope| task(scope, item, Box::new(give)));
    }
}

/// Tasks whose results are taken in the order that they were started, by a thread outside the pool.
pub struct OrderedTasks<T>(VecDeque<Receiver<T>>);

impl<'s, T: Send + 's> OrderedTasks<T> {
    pub fn new() -> Self {
        OrderedTasks(VecDeque::new())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn start(&mut self, scope: &ScopeFifo<'s>, task: impl FnOnce() -> T + Send + 's) {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        // The receiver is gone if the pass has stopped.
        scope.spawn_fifo(move |_| drop(sender.send(task())));
        self.0.push_back(receiver);
    }

    /// Waits for the oldest task's result.
    pub fn next(&mut self) -> Result<Option<T>> {
        self.0.pop_front().map(|receiver| receiver.recv().context("a thread has stopped")).transpose()
    }
}
