//! Host memory that the device can reach at the link's full speed.

use super::device::{Address, Device};
use anyhow::{Context, Result};
use bytes::Bytes;
use memmap2::{Advice, MmapMut};
use std::sync::{Arc, Mutex};

const HUGE_PAGE: usize = 2 << 20;

pub struct Pinned {
    device: &'static dyn Device,
    pub memory: MmapMut,
    pub address: Address,
}

impl Pinned {
    pub fn new(device: &'static dyn Device, bytes: usize) -> Result<Self> {
        let bytes = if bytes < HUGE_PAGE / 2 { bytes.max(1) } else { bytes.next_multiple_of(HUGE_PAGE) };
        let mut memory = MmapMut::map_anon(bytes).context("cannot allocate memory")?;
        // Pinning costs by the page, so huge ones make it several times faster. Both hints may be refused.
        let _ = memory.advise(Advice::HugePage);
        let _ = memory.advise(Advice::PopulateWrite);
        // SAFETY: `drop` unpins the mapping before it goes.
        let address = unsafe { device.pin(memory.as_mut_ptr(), bytes) }?;
        Ok(Pinned { device, memory, address })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: the memory was pinned in `new`, and its owner can queue no more work.
        unsafe { self.device.unpin(self.memory.as_mut_ptr()) };
    }
}

/// Buffers that carry row groups to the sink, and come back when the sink has written them.
#[derive(Clone)]
pub struct PinnedPool {
    device: &'static dyn Device,
    idle: Arc<Mutex<Vec<Pinned>>>,
}

impl PinnedPool {
    pub fn new(device: &'static dyn Device) -> Self {
        PinnedPool { device, idle: Arc::default() }
    }

    pub fn take(&self, length: usize) -> Result<PinnedBuffer> {
        let idle = {
            let mut idle = self.idle.lock().expect("no holder panics");
            let fitting = idle.iter().position(|pinned| pinned.memory.len() >= length);
            // A buffer that is too small makes way for its successor, which bounds their number.
            fitting.or(idle.len().checked_sub(1)).map(|index| idle.swap_remove(index))
        };
        let pinned = match idle {
            Some(pinned) if pinned.memory.len() >= length => pinned,
            _ => Pinned::new(self.device, length + length / 8)?,
        };
        Ok(PinnedBuffer { pinned: Some(pinned), length, pool: self.clone() })
    }
}

pub struct PinnedBuffer {
    pinned: Option<Pinned>,
    length: usize,
    pool: PinnedPool,
}

impl PinnedBuffer {
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.pinned.as_mut().expect("held until dropped").memory[..self.length]
    }

    pub fn into_bytes(self) -> Bytes {
        Bytes::from_owner(self)
    }
}

impl AsRef<[u8]> for PinnedBuffer {
    fn as_ref(&self) -> &[u8] {
        &self.pinned.as_ref().expect("held until dropped").memory[..self.length]
    }
}

impl Drop for PinnedBuffer {
    fn drop(&mut self) {
        self.pool.idle.lock().expect("no holder panics").extend(self.pinned.take());
    }
}
