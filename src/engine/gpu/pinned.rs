//! Host memory that the device can reach at the link's full speed.

use super::device::{Address, Device};
use anyhow::{Context, Result};
use memmap2::{Advice, MmapMut};
use rayon::prelude::*;

const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;

pub struct Pinned {
    device: &'static dyn Device,
    pub memory: MmapMut,
    pub address: Address,
}

impl Pinned {
    pub fn new(device: &'static dyn Device, bytes: usize) -> Result<Self> {
        let bytes = if bytes <= HUGE_PAGE / 2 { bytes.max(1) } else { bytes.next_multiple_of(HUGE_PAGE) };
        let mut memory = MmapMut::map_anon(bytes).context("cannot allocate memory")?;
        // Pinning costs by the page, so huge ones make it several times faster. The hint may be refused.
        let _ = memory.advise(Advice::HugePage);
        // Pinning would error the pages in on one thread, and hold up every other thread's mappings meanwhile.
        memory.par_chunks_mut(HUGE_PAGE).for_each(|pages| pages.iter_mut().step_by(PAGE).for_each(|byte| *byte = 1));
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
