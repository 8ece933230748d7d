//! What every command has to hand. It turns a run's events into text.

use crate::console::Console;
use crate::engine::gpu::Device;
use crate::events::{Event, Listener};
use crate::run::Runtime;
use crate::trace::Trace;
use indicatif::ProgressBar;
use std::sync::Mutex;

pub struct Context {
    pub console: Console,
    pub trace: Trace,
    /// Stands in for the GPU in tests.
    pub substitute: Option<&'static dyn Device>,
    pub is_last_run: bool,
    /// Of the pass that is under way.
    pub progress: Mutex<Option<ProgressBar>>,
}

impl Context {
    pub fn runtime(&self) -> Runtime<'_> {
        Runtime { listener: self, trace: &self.trace, substitute: self.substitute, is_last_run: self.is_last_run }
    }
}

impl Listener for Context {
    fn hear(&self, event: Event) {
        let mut progress = self.progress.lock().expect("no holder panics");
        match event {
            Event::Warning(text) => self.console.warning(text),
            Event::Note(text) => self.console.note(text),
            Event::Detail(text) => self.console.detail(text),
            Event::PassStarted { doing, bytes } => *progress = Some(self.console.progress(doing, bytes)),
            Event::Progress(bytes) => {
                if let Some(bar) = &*progress {
                    bar.inc(bytes as u64);
                }
            }
            Event::PassEnded => *progress = None,
        }
    }
}
