//! Stands in for the build helper of `cust`. csvgpu opens the driver at run time, so nothing is linked.

/// Links nothing.
pub fn include_cuda() {}
