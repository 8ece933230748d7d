//! Where the time goes, for `-v` and `-vv`.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// The time spent in one stage, on all threads together.
#[derive(Clone)]
pub struct Stage {
    pub name: &'static str,
    pub busy: Duration,
    pub calls: u64,
    /// Since the run began.
    pub first: Duration,
    pub last: Duration,
}

pub type Log = Box<dyn Fn(&str) + Send + Sync>;

pub struct Trace {
    began: Instant,
    stages: Mutex<Vec<Stage>>,
    /// Bytes, by what was done with them.
    counts: Mutex<BTreeMap<&'static str, usize>>,
    /// Takes a line for each kernel launch. Launches then wait for their kernels, to time them.
    pub launch_log: Option<Log>,
}

impl Trace {
    pub fn new(launch_log: Option<Log>) -> Self {
        Trace { began: Instant::now(), stages: Mutex::default(), counts: Mutex::default(), launch_log }
    }

    pub fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn time<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let first = self.elapsed();
        let result = work();
        let last = self.elapsed();
        let mut stages = self.stages.lock().expect("no holder panics");
        match stages.iter_mut().find(|stage| stage.name == name) {
            Some(stage) => *stage = Stage { busy: stage.busy + (last - first), calls: stage.calls + 1, last, ..*stage },
            None => stages.push(Stage { name, busy: last - first, calls: 1, first, last }),
        }
        result
    }

    pub fn count(&self, name: &'static str, bytes: usize) {
        *self.counts.lock().expect("no holder panics").entry(name).or_default() += bytes;
    }

    pub fn counts(&self) -> BTreeMap<&'static str, usize> {
        self.counts.lock().expect("no holder panics").clone()
    }

    pub fn stages(&self) -> Vec<Stage> {
        self.stages.lock().expect("no holder panics").clone()
    }
}
