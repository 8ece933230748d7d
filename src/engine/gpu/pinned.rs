//! Host memory that the device can reach at the link's full speed.

use super::device::{Address, Device};
use super::memory::Memory;
use anyhow::{Context, Result};
use bytes::Bytes;
use memmap2::{Advice, MmapMut};
use rayon::prelude::*;
use std::sync::{Arc, Mutex};

const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;

pub struct Pinned {
    device: Arc<dyn Device>,
    pub memory: MmapMut,
    pub address: Address,
}

impl Pinned {
    pub fn new(owner: &Memory, bytes: usize) -> Result<Self> {
        let bytes = if bytes <= HUGE_PAGE / 2 { bytes.max(1) } else { bytes.next_multiple_of(HUGE_PAGE) };
        let mut memory = MmapMut::map_anon(bytes).context("cannot allocate memory")?;
        // Pinning costs by the page, so huge ones make it several times faster. The hint may be refused.
        let _ = memory.advise(Advice::HugePage);
        // Pinning would fault the pages in on one thread, and hold up every other thread's mappings meanwhile.
        let touch = |pages: &mut [u8]| pages.iter_mut().step_by(PAGE).for_each(|byte| *byte = 1);
        if bytes <= HUGE_PAGE {
            touch(&mut memory);
        } else {
            owner.workers.pool()?.install(|| memory.par_chunks_mut(HUGE_PAGE).for_each(touch));
        }
        // SAFETY: `drop` unpins the mapping before it goes.
        let address = unsafe { owner.device.pin(memory.as_mut_ptr(), bytes) }?;
        Ok(Pinned { device: owner.device.clone(), memory, address })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: the memory was pinned in `new`, and its owner can queue no more work.
        unsafe { self.device.unpin(self.memory.as_mut_ptr()) };
    }
}

/// A buffer for bulk transfers. It carries a row group to the sink, and is reused when the sink has written it.
pub struct PinnedBuffer {
    pinned: Option<Pinned>,
    length: usize,
    idle: Arc<Mutex<Vec<Pinned>>>,
}

impl PinnedBuffer {
    pub fn take(owner: &Memory, length: usize) -> Result<PinnedBuffer> {
        let idle = {
            let mut idle = owner.idle_pinned.lock().expect("no holder panics");
            let fitting = idle.iter().position(|pinned| pinned.memory.len() >= length);
            // If none fits, one is dropped and replaced, which bounds the number of buffers.
            fitting.or(idle.len().checked_sub(1)).map(|index| idle.swap_remove(index))
        };
        let pinned = match idle {
            Some(pinned) if pinned.memory.len() >= length => pinned,
            _ => Pinned::new(owner, length + length / 8)?,
        };
        Ok(PinnedBuffer { pinned: Some(pinned), length, idle: owner.idle_pinned.clone() })
    }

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
        self.idle.lock().expect("no holder panics").extend(self.pinned.take());
    }
}
