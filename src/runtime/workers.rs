//! The threads that share the work on inputs: detecting, decompressing and transcoding.

use anyhow::{Context, Result};
use crossbeam_channel::Receiver;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::OnceLock;

/// The threads start when they are first needed, so a small input pays nothing for them.
pub struct Workers {
    pub threads: usize,
    pool: OnceLock<ThreadPool>,
}

impl Workers {
    pub fn new(threads: usize) -> Workers {
        Workers { threads, pool: OnceLock::new() }
    }

    pub fn pool(&self) -> Result<&ThreadPool> {
        if let Some(pool) = self.pool.get() {
            return Ok(pool);
        }
        let pool = ThreadPoolBuilder::new().num_threads(self.threads).build().context("cannot start threads")?;
        Ok(self.pool.get_or_init(|| pool))
    }

    /// Starts a task, which must wait for no other.
    pub fn start<T: Send + 'static>(&self, task: impl FnOnce() -> T + Send + 'static) -> Result<Pending<T>> {
        let (sender, result) = crossbeam_channel::bounded(1);
        // Nobody listens if the stream has been dropped.
        self.pool()?.spawn_fifo(move || drop(sender.send(task())));
        Ok(Pending(result))
    }
}

pub struct Pending<T>(Receiver<T>);

impl<T> Pending<T> {
    /// For work that has been done on the calling thread.
    pub fn ready(value: T) -> Self {
        let (sender, result) = crossbeam_channel::bounded(1);
        sender.send(value).expect("the receiver is here");
        Pending(result)
    }

    pub fn is_ready(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn wait(self) -> Result<T> {
        self.0.recv().context("a thread has stopped")
    }
}
