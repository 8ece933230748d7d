//! Chooses the engine, and starts CUDA while other work goes on.

use super::costs::{Costs, Load};
use super::{ReadOptions, Runtime, Work};
use crate::display::counted;
use crate::engine::cpu::CpuEngine;
use crate::engine::gpu::{self, Device, GpuEngine};
use crate::engine::{Engine, Settings};
use crate::events::{Event, Listener};
use crate::source::Sources;
use anyhow::{Result, anyhow};
use std::thread::{self, JoinHandle};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EngineChoice {
    Auto,
    Gpu,
    Cpu,
}

#[derive(Clone, Debug)]
pub struct EngineOptions {
    pub choice: EngineChoice,
    pub device: u32,
    pub threads: Option<u16>,
    pub gpu_memory: Option<usize>,
    pub host_memory: Option<usize>,
    pub chunk_size: Option<usize>,
    pub hold_size: Option<usize>,
}

fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

impl EngineOptions {
    pub fn threads(&self) -> usize {
        self.threads.map_or_else(cores, usize::from)
    }

    pub(super) fn settings(&self, holds_rows: bool) -> Settings {
        Settings {
            threads: self.threads(),
            chunk_bytes: self.chunk_size.map(|bytes| bytes.min(256 << 20)),
            gpu_memory: self.gpu_memory,
            host_memory: self.host_memory,
            holds_rows,
            hold_bytes: self.hold_size,
        }
    }
}

/// An engine that is yet to be chosen.
pub struct Starter<'a> {
    options: &'a EngineOptions,
    settings: Settings,
    runtime: &'a Runtime<'a>,
    costs: Costs,
    /// The latest seconds expected on the CPU and on the GPU: those that chose the GPU, if any did.
    expected: (f64, f64),
    /// `auto` must be able to finish on the CPU, and so takes no GPU for an input that cannot be read again.
    is_single_pass: bool,
    opening: Option<JoinHandle<Result<&'static dyn Device>>>,
}

impl<'a> Starter<'a> {
    pub fn new(
        read: &'a ReadOptions,
        settings: Settings,
        runtime: &'a Runtime<'a>,
        work: Work,
        is_single_pass: bool,
    ) -> Self {
        let options = &read.engine;
        let costs = Costs::new(work, &read.types, settings.holds_rows, settings.threads.min(cores()));
        Starter { options, settings, runtime, costs, expected: (0.0, 0.0), is_single_pass, opening: None }
    }

    /// Starts CUDA if so great a load calls for it.
    pub fn warm_up(&mut self, load: Load) {
        let (cpu, gpu) = self.costs.seconds(load);
        if self.opening.is_none() || gpu < cpu {
            self.expected = (cpu, gpu);
        }
        let substitute = self.runtime.substitute;
        let wants_gpu = match self.options.choice {
            EngineChoice::Auto => !self.is_single_pass && (substitute.is_some() || (gpu < cpu && gpu::has_driver())),
            EngineChoice::Gpu => true,
            EngineChoice::Cpu => false,
        };
        if wants_gpu && self.opening.is_none() {
            let index = self.options.device;
            self.opening = Some(thread::spawn(move || substitute.map_or_else(|| gpu::open(index), Ok)));
        }
    }

    /// Weighs the inputs. Pipes are copied aside until they end, or have shown themselves worth a GPU and that has started.
    pub fn weigh(&mut self, sources: &Sources, limit: Option<u64>) -> Result<()> {
        let mut load = Load::sampled(sources, limit);
        self.warm_up(load);
        if limit.is_some() || self.is_single_pass || self.options.choice == EngineChoice::Cpu {
            return Ok(());
        }
        for source in &sources.all {
            let Some(pipe) = source.input.pipe() else { continue };
            let mut counted = source.likely_bytes();
            while !self.opening.as_ref().is_some_and(JoinHandle::is_finished) && pipe.read_ahead()? {
                let bytes = source.likely_bytes();
                load = load.with_more(bytes - counted);
                counted = bytes;
                self.warm_up(load);
                let (cpu, gpu) = self.expected;
                if gpu < cpu && self.opening.is_none() {
                    return Ok(()); // there is no GPU to wait for
                }
            }
        }
        Ok(())
    }

    pub fn start(mut self) -> Result<Engines<'a>> {
        let Runtime { listener, trace, .. } = *self.runtime;
        let settings = self.settings;
        let is_auto = self.options.choice == EngineChoice::Auto;
        let mut engines = Engines {
            gpu: None,
            cpu: CpuEngine { settings, trace },
            may_fall_back: is_auto && self.opening.is_some(),
            listener,
        };
        if is_auto {
            listener.hear(Event::Detail(format!("auto: {}", self.reason())));
        }
        if let Some(opening) = self.opening.take() {
            let device =
                trace.time("wait for CUDA", || opening.join().unwrap_or_else(|_| Err(anyhow!("CUDA failed to start"))));
            match device.and_then(|device| GpuEngine::new(device, &settings, trace)) {
                Ok(engine) => engines.gpu = Some(engine),
                Err(error) => engines.fall_back(error)?,
            }
        }
        Ok(engines)
    }

    fn reason(&self) -> String {
        if self.is_single_pass {
            return "cpu, since a pipe that is read only once could not be read again if a GPU failed".into();
        }
        let engine = if self.opening.is_some() { "gpu" } else { "cpu" };
        let (cpu, gpu) = self.expected;
        if self.opening.is_none() && gpu < cpu {
            return "cpu, since there is no NVIDIA driver".into();
        }
        format!(
            "{engine}, expecting {cpu:.2} s on {} and {gpu:.2} s on a GPU",
            counted(self.costs.threads as u64, "thread")
        )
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
    listener: &'a dyn Listener,
}

impl Engines<'_> {
    pub fn current(&self) -> &dyn Engine {
        self.gpu.as_ref().map_or(&self.cpu, |gpu| gpu)
    }

    /// Gives the GPU up, if the user allows it; otherwise gives the error back.
    pub fn fall_back(&mut self, error: anyhow::Error) -> Result<()> {
        if !std::mem::take(&mut self.may_fall_back) {
            return Err(error);
        }
        let cause = format!("{error:#}");
        let cause = cause.lines().next().unwrap_or_default();
        self.listener
            .hear(Event::Warning(format!("{cause}, so the CPU does the work (--engine cpu skips the attempt)")));
        self.gpu = None;
        Ok(())
    }
}
