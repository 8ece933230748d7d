//! The CUDA driver's errors, with causes and remedies for those that are the machine's.

use cust::error::CudaError;
use std::fmt;

/// A `CUresult` that is not success. It is kept as a number, since new drivers bring new ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DriverError(u32);

impl DriverError {
    const INVALID_VALUE: Self = Self(1);
    pub const OUT_OF_MEMORY: Self = Self(2);
    const STUB_LIBRARY: Self = Self(34);
    const DEVICE_UNAVAILABLE: Self = Self(46);
    pub const NO_DEVICE: Self = Self(100);
    const SYSTEM_NOT_READY: Self = Self(802);
    const SYSTEM_DRIVER_MISMATCH: Self = Self(803);
    const COMPAT_NOT_SUPPORTED_ON_DEVICE: Self = Self(804);

    /// The error of the call that has just failed on this thread.
    pub fn last() -> Self {
        Self(super::LAST_FAILURE.get())
    }

    /// The cause and the remedy, if the error says that CUDA cannot start on this machine as it is set up.
    pub fn diagnosis(self) -> Option<(&'static str, &'static str)> {
        Some(match self {
            Self::STUB_LIBRARY => (
                "libcuda.so.1 is the CUDA toolkit's stub, not a driver",
                "take the toolkit's stubs folder out of LD_LIBRARY_PATH; in a container, pass the GPU in (--gpus all)",
            ),
            Self::DEVICE_UNAVAILABLE => (
                "the GPU is busy or unavailable",
                "see with nvidia-smi whether its compute mode is exclusive or prohibited, and which process has it; \
                 wait for that one, or pick another ⟨device⟩",
            ),
            Self::NO_DEVICE => ("the NVIDIA driver finds no GPU", "check nvidia-smi and CUDA_VISIBLE_DEVICES"),
            Self::SYSTEM_NOT_READY => (
                "a service that the NVIDIA driver needs is not ready",
                "on a machine with NVSwitch, check that nvidia-fabricmanager is running, and has the driver's version",
            ),
            Self::SYSTEM_DRIVER_MISMATCH => (
                "libcuda.so.1 and the NVIDIA kernel module have versions that do not match",
                "after a driver update, restart the machine; in a container, take cuda/compat out of the library path",
            ),
            Self::COMPAT_NOT_SUPPORTED_ON_DEVICE => (
                "libcuda.so.1 is newer than the NVIDIA kernel module, and this GPU has no forward compatibility",
                "take cuda/compat out of the library path, or update the driver and restart the machine",
            ),
            _ => return None,
        })
    }
}

/// `cust` sees every failure of the driver as unknown. Any other error is its own refusal of an argument.
impl From<CudaError> for DriverError {
    fn from(error: CudaError) -> Self {
        if error == CudaError::UnknownError { Self::last() } else { Self::INVALID_VALUE }
    }
}

impl fmt::Display for DriverError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "CUDA error {}", self.0)?;
        match super::error_name(self.0) {
            Some(name) => write!(formatter, ", {name}"),
            None => Ok(()),
        }
    }
}
