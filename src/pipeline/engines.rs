//! Chooses the engine, and starts CUDA while other work goes on.

use super::ReadOptions;
use super::costs::{Costs, Load, Work};
use crate::console::Console;
use crate::display::counted;
use crate::engine::cpu::CpuEngine;
use crate::engine::gpu::{self, Device, GpuEngine};
use crate::engine::{Engine, Settings};
use crate::trace::Trace;
use anyhow::{Result, anyhow};
use std::cell::{Cell, OnceCell};
use std::thread::{self, JoinHandle};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Choice {
    /// Whichever will finish first
    Auto,
    /// Fail rather than fall back
    Gpu,
    Cpu,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Engine")]
pub struct EngineOptions {
    /// Where the work is done
    #[arg(long, value_enum, env = "CSVGPU_ENGINE", default_value_t = Choice::Auto, hide_possible_values = false)]
    pub engine: Choice,
    /// Which GPU, as `csvgpu devices` numbers them
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub device: u32,
    /// How many CPU threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// The most GPU memory to use [default: 3.5GiB]
    #[arg(long, value_name = "SIZE", value_parser = crate::size::between(1, 1 << 50))]
    pub gpu_memory: Option<usize>,
    /// How much text to read at a time; the result is the same
    #[arg(long, value_name = "SIZE", value_parser = crate::size::between(64, 1 << 50))]
    pub chunk_size: Option<usize>,
}

fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

impl EngineOptions {
    pub fn settings(&self) -> Settings {
        let threads = self.threads.map_or_else(cores, usize::from);
        Settings {
            threads,
            chunk_bytes: self.chunk_size.map(|bytes| bytes.min(256 << 20)),
            gpu_memory: self.gpu_memory,
        }
    }
}

/// An engine failed, as opposed to the data or a file.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct EngineFailure(pub anyhow::Error);

/// An engine that is yet to be chosen.
pub struct Starter<'a> {
    options: &'a EngineOptions,
    /// Stands in for the GPU in tests.
    substitute: Option<&'static dyn Device>,
    costs: Costs,
    spooled: Cell<usize>,
    /// The latest seconds expected on the CPU and on the GPU: those that chose the GPU, if any did.
    expected: Cell<(f64, f64)>,
    opening: OnceCell<JoinHandle<Result<&'static dyn Device>>>,
}

impl<'a> Starter<'a> {
    /// `bytes` is what is known of the inputs' size before they are opened.
    pub fn new(read: &'a ReadOptions, substitute: Option<&'static dyn Device>, bytes: usize, work: Work) -> Self {
        let (options, opening) = (&read.engine, OnceCell::new());
        let costs = Costs::new(work, &read.types, options.threads.map_or(usize::MAX, usize::from).min(cores()));
        let starter = Starter { options, substitute, costs, spooled: 0.into(), expected: Cell::default(), opening };
        starter.warm_up(Load::at_least(bytes));
        starter
    }

    /// Starts CUDA if so great a load calls for it.
    pub fn warm_up(&self, load: Load) {
        let (choice, index, substitute) = (self.options.engine, self.options.device, self.substitute);
        let (cpu, gpu) = self.costs.seconds(load, self.spooled.get() > 0);
        if self.opening.get().is_none() || gpu < cpu {
            self.expected.set((cpu, gpu));
        }
        if choice == Choice::Gpu || (choice == Choice::Auto && (gpu < cpu || substitute.is_some())) {
            self.opening.get_or_init(|| thread::spawn(move || substitute.map_or_else(|| gpu::open(index), Ok)));
        }
    }

    pub fn add_spooled(&self, bytes: usize) {
        self.spooled.set(self.spooled.get() + bytes);
        self.warm_up(Load::typical(self.spooled.get()));
    }

    pub fn start(mut self, console: &Console, trace: &'a Trace) -> Result<Engines<'a>> {
        let (settings, choice) = (self.options.settings(), self.options.engine);
        let mut engines =
            Engines { gpu: None, cpu: CpuEngine { settings, trace }, may_fall_back: choice == Choice::Auto };
        if choice == Choice::Auto {
            let (engine, (cpu, gpu)) = (if self.opening.get().is_some() { "gpu" } else { "cpu" }, self.expected.get());
            let threads = counted(self.costs.threads as u64, "thread");
            console.detail(format_args!("auto: {engine}, expecting {cpu:.2} s on {threads} and {gpu:.2} s on a GPU"));
        }
        if let Some(opening) = self.opening.take() {
            let device =
                trace.time("wait for CUDA", || opening.join().unwrap_or_else(|_| Err(anyhow!("CUDA failed to start"))));
            match device.and_then(|device| GpuEngine::new(device, &settings, trace)) {
                Ok(engine) => engines.gpu = Some(engine),
                Err(error) => engines.fall_back(error, console)?,
            }
        }
        Ok(engines)
    }
}

impl Drop for Starter<'_> {
    /// The driver must not be half started when the process exits.
    fn drop(&mut self) {
        self.opening.take().map(JoinHandle::join);
    }
}

pub struct Engines<'a> {
    gpu: Option<GpuEngine<'a>>,
    cpu: CpuEngine<'a>,
    may_fall_back: bool,
}

impl Engines<'_> {
    pub fn current(&self) -> &dyn Engine {
        self.gpu.as_ref().map_or(&self.cpu, |gpu| gpu)
    }

    /// Gives the GPU up, if the user allows it; otherwise gives the error back.
    pub fn fall_back(&mut self, error: anyhow::Error, console: &Console) -> Result<()> {
        if !std::mem::take(&mut self.may_fall_back) {
            return Err(error);
        }
        let cause = format!("{error:#}");
        console.warning(format_args!(
            "{}, so the CPU does the work (--engine cpu skips the attempt)",
            cause.lines().next().unwrap_or_default()
        ));
        self.gpu = None;
        Ok(())
    }
}
