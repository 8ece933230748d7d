//! The emulator, and parts of the engines that tests drive by themselves. Not a stable interface.

pub use crate::stats::hash_bytes;

use crate::engine::gpu::{self, Device, Emulator, GpuEngine};
use crate::engine::{Engine, Settings};
use crate::exec::DeviceCache;
use crate::importer::Importer;
use crate::input::{Input, Opener};
use crate::runtime::{Trace, Workers};
use anyhow::Result;
use bytes::Bytes;
use std::sync::{Arc, LazyLock};

/// What `--engine gpu` runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gpu {
    Hardware,
    Emulated,
    EmulatedBackwards,
    /// An emulator on which the launch that compresses pages fails.
    Failing,
    FailingToInflate,
}

impl Gpu {
    fn substitute(self) -> Option<&'static dyn Device> {
        match self {
            Gpu::Hardware => None,
            Gpu::Emulated => Some(Emulator { backwards: false, broken_kernel: None }.open()),
            Gpu::EmulatedBackwards => Some(Emulator { backwards: true, broken_kernel: None }.open()),
            Gpu::Failing => Some(Emulator { backwards: false, broken_kernel: Some(c"WriteSnappy") }.open()),
            Gpu::FailingToInflate => Some(Emulator { backwards: false, broken_kernel: Some(c"WriteTokens") }.open()),
        }
    }

    /// An importer that has this for its GPU. All share the hardware, so that CUDA need only start once.
    pub fn lend_to(self, mut importer: Importer) -> Importer {
        static HARDWARE: LazyLock<Arc<DeviceCache>> = LazyLock::new(Arc::default);
        importer.0.devices =
            self.substitute().map_or_else(|| HARDWARE.clone(), |device| DeviceCache::with_substitute(device).into());
        importer
    }

    fn engine(self, chunk_bytes: Option<usize>, trace: &Trace) -> Result<GpuEngine<'_>> {
        let device = self.substitute().map_or_else(|| gpu::open(0), Ok)?;
        GpuEngine::new(device, &Settings { threads: 4, chunk_bytes, ..Settings::default() }, trace)
    }
}

/// What inflates a stream.
#[derive(Clone, Copy, Debug)]
pub enum Decoder {
    Zlib,
    Threads { piece_bytes: usize },
    Kernels { gpu: Gpu, chunk_bytes: Option<usize> },
}

pub struct Inflated {
    /// The text, or the message.
    pub result: Result<Vec<u8>, String>,
    /// The bytes of text that kernels wrote.
    pub by_kernels: usize,
}

/// Inflates a gzip file, whatever its text.
pub fn inflate(decoder: Decoder, gzip: &[u8]) -> Inflated {
    let input = Input::of_gzip(Bytes::copy_from_slice(gzip));
    let trace = Trace::new(None);
    let read = |mut opener: Opener| Ok(opener.open(&input)?.peek(usize::MAX)?.to_vec());
    let result = match decoder {
        Decoder::Zlib => read(Opener::default()),
        Decoder::Threads { piece_bytes } => {
            read(Opener::new(piece_bytes, Arc::new(Workers::new(3)), Arc::new(true.into()), Default::default()))
        }
        Decoder::Kernels { gpu, chunk_bytes } => inflate_in_kernels(&input, gpu, chunk_bytes, &trace),
    };
    let by_kernels = trace.counts().get(gpu::INFLATED_ON_GPU).copied().unwrap_or(0);
    Inflated { result: result.map_err(|error| error.to_string()), by_kernels }
}

fn inflate_in_kernels(input: &Input, gpu: Gpu, chunk_bytes: Option<usize>, trace: &Trace) -> Result<Vec<u8>> {
    let engine = gpu.engine(chunk_bytes, trace)?;
    let mut text = Vec::new();
    engine.inflater().expect("the GPU engine has one").inflate(&[input], &mut |texts| {
        while let Some(piece) = texts.next()? {
            text.extend_from_slice(&piece.fetch()?);
        }
        Ok(())
    })?;
    Ok(text)
}

/// Has the kernels compress each run of bytes, by a codec that `--compression` could name.
pub fn compress(gpu: Gpu, codec: &str, raw: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
    let trace = Trace::new(None);
    let bodies = gpu.engine(None, &trace)?.compress(raw, codec.parse().map_err(anyhow::Error::msg)?)?;
    Ok(bodies.into_iter().map(|body| body.bytes.into()).collect())
}
