//! Which GPUs there are, or why none can be used.

use super::driver;
use anyhow::Result;
use cust::device::{Device, DeviceAttribute};
use cust::error::CudaError;
use cust::{CudaApiVersion, CudaFlags};

/// The architectures that this build has kernels for, or `none`.
pub const KERNELS: &str = env!("CSVGPU_KERNELS");
const LEAST_CAPABILITY: (i32, i32) = (7, 5);

/// Why the GPU engine cannot run.
#[derive(Debug, thiserror::Error)]
#[error("{problem}\n  hint: {remedy}")]
pub struct Unavailable {
    pub problem: String,
    pub remedy: &'static str,
}

impl Unavailable {
    pub fn from_error(error: anyhow::Error) -> Self {
        error.downcast().unwrap_or_else(|other| unavailable(other.to_string(), "see what nvidia-smi says of the card"))
    }
}

pub(super) const UPDATE_DRIVER: &str =
    "update the NVIDIA driver, or build csvgpu with an nvcc no newer than the driver's CUDA version";

pub struct Card {
    pub index: u32,
    pub name: String,
    pub memory: usize,
    pub capability: (i32, i32),
}

impl Card {
    pub fn is_supported(&self) -> bool {
        self.capability >= LEAST_CAPABILITY
    }
}

pub(super) fn unavailable(problem: impl Into<String>, remedy: &'static str) -> Unavailable {
    Unavailable { problem: problem.into(), remedy }
}

/// What is missing, as far as can be told without starting CUDA.
pub fn missing_parts() -> Vec<Unavailable> {
    let no_driver = (!driver::is_installed()).then(|| {
        unavailable(
            "no NVIDIA driver was found (libcuda.so.1)",
            "install the driver from your distribution or from nvidia.com/drivers; in a container, pass the GPU in (--gpus all)",
        )
    });
    let no_kernels = (KERNELS == "none").then(|| {
        unavailable(
            "this csvgpu was built without nvcc, so it has no GPU kernels",
            "run scripts/setup nvcc in the checkout, or set NVCC or CUDA_PATH, and build again",
        )
    });
    no_driver.into_iter().chain(no_kernels).collect()
}

/// The newest CUDA that the driver runs, as `13.0`.
pub fn driver_version() -> Option<String> {
    CudaApiVersion::get().ok().map(|version| format!("{}.{}", version.major(), version.minor()))
}

/// Starts CUDA, and lists at least one card.
pub fn cards() -> Result<Vec<Card>, Unavailable> {
    let list = || {
        cust::init(CudaFlags::empty())?;
        let cards = (0..Device::num_devices()?).map(|index| {
            let device = Device::get_device(index)?;
            let capability = (
                device.get_attribute(DeviceAttribute::ComputeCapabilityMajor)?,
                device.get_attribute(DeviceAttribute::ComputeCapabilityMinor)?,
            );
            Ok(Card { index, name: device.name()?, memory: device.total_memory()?, capability })
        });
        cards
            .collect::<Result<Vec<_>, _>>()
            .and_then(|cards| if cards.is_empty() { Err(CudaError::NoDevice) } else { Ok(cards) })
    };
    list().map_err(|error| match error {
        CudaError::NoDevice => {
            unavailable("the NVIDIA driver finds no GPU", "check nvidia-smi and CUDA_VISIBLE_DEVICES")
        }
        other => unavailable(
            format!("the NVIDIA driver does not start ({other:?})"),
            "check nvidia-smi; after a driver update, restart the machine",
        ),
    })
}
