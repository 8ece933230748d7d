//! A pool of pinned buffers for bulk transfers.

use super::device::Device;
use super::memory::Buffer;
use super::pinned::Pinned;
use super::queue::Queue;
use anyhow::Result;
use bytes::Bytes;
use std::sync::{Arc, Mutex};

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

    /// Waits for the queue.
    pub fn download(&self, queue: &mut Queue, buffer: &Buffer<u8>) -> Result<PinnedBuffer> {
        let mut pinned = queue.trace.time("pin", || self.take(buffer.len()))?;
        queue.download(pinned.bytes_mut(), buffer)?;
        Ok(pinned)
    }

    pub fn take(&self, length: usize) -> Result<PinnedBuffer> {
        let idle = {
            let mut idle = self.idle.lock().expect("no holder panics");
            let fitting = idle.iter().position(|pinned| pinned.memory.len() >= length);
            // If none fits, one is dropped and replaced, which bounds the number of buffers.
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
