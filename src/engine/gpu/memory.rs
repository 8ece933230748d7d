//! Device memory, within a budget. Allocation is slow, so freed buffers are kept for their pool to reuse.

use super::args::SLACK_BYTES;
use super::device::{Address, Device};
use super::ptr::Ptr;
use crate::trace::Trace;
use anyhow::{Result, bail};
use indicatif::HumanBytes;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard};

pub struct Memory<'a> {
    pub device: &'static dyn Device,
    pub trace: &'a Trace,
    budget: usize,
    pools: AtomicUsize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    held: usize,
    spare: Vec<Allocation>,
}

#[derive(Clone, Copy)]
struct Allocation {
    pool: usize,
    address: Address,
    bytes: usize,
}

impl<'a> Memory<'a> {
    pub fn new(device: &'static dyn Device, budget: usize, trace: &'a Trace) -> Self {
        Memory { device, trace, budget, pools: AtomicUsize::new(0), state: Mutex::default() }
    }

    pub fn pool(&'a self) -> Pool<'a> {
        Pool { memory: self, id: self.pools.fetch_add(1, Ordering::Relaxed) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }

    fn release(&self, state: &mut State, allocation: Allocation) {
        state.held -= allocation.bytes;
        // SAFETY: the address came from `allocate`, and its buffer is gone, so no later work can name it.
        unsafe { self.device.free(allocation.address, allocation.bytes) };
    }

    fn take(&self, pool: usize, needed: usize) -> Result<Allocation> {
        let mut state = self.state();
        let suits =
            |spare: &Allocation| spare.pool == pool && (needed..=needed.max(1 << 19) * 2).contains(&spare.bytes);
        if let Some((index, _)) =
            state.spare.iter().enumerate().filter(|(_, spare)| suits(spare)).min_by_key(|(_, spare)| spare.bytes)
        {
            return Ok(state.spare.swap_remove(index));
        }
        // A little extra lets the buffer serve the next chunk, which will be much the same size.
        let bytes = if self.device.allocates_slowly() { needed + needed / 16 } else { needed };
        while state.held + bytes > self.budget {
            if state.spare.is_empty() {
                bail!(
                    "this input needs more than {} of GPU memory\n  hint: raise --gpu-memory, or pass --engine cpu",
                    HumanBytes(self.budget as u64)
                );
            }
            let oldest = state.spare.remove(0);
            self.release(&mut state, oldest);
        }
        state.held += bytes;
        drop(state);
        Ok(Allocation { pool, address: self.trace.time("allocate", || self.device.allocate(bytes))?, bytes })
    }
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        let mut state = self.state();
        while let Some(allocation) = state.spare.pop() {
            self.trace.time("free", || self.release(&mut state, allocation));
        }
    }
}

/// Buffers that one stream fills. Reuse is safe because that stream runs in order: any other must
/// have finished with a buffer before it is dropped.
#[derive(Clone, Copy)]
pub struct Pool<'a> {
    memory: &'a Memory<'a>,
    id: usize,
}

impl<'a> Pool<'a> {
    /// Room for `length` items, with nothing in it yet.
    pub fn buffer<T>(&self, length: usize) -> Result<Buffer<'a, T>> {
        let allocation = self.memory.take(self.id, length * size_of::<T>() + SLACK_BYTES)?;
        Ok(Buffer { memory: self.memory, allocation, ptr: Ptr::at(allocation.address), length })
    }
}

pub struct Buffer<'a, T> {
    memory: &'a Memory<'a>,
    allocation: Allocation,
    ptr: Ptr<T>,
    length: usize,
}

impl<T> Buffer<'_, T> {
    pub fn ptr(&self) -> Ptr<T> {
        self.ptr
    }

    pub fn len(&self) -> usize {
        self.length
    }

    /// The address of a range of items, which must be inside the buffer.
    pub fn part(&self, start: usize, count: usize) -> Ptr<T> {
        assert!(start + count <= self.length, "a range outside its buffer");
        self.ptr.offset(start)
    }
}

impl<T> Drop for Buffer<'_, T> {
    fn drop(&mut self) {
        let mut state = self.memory.state();
        if self.memory.device.allocates_slowly() {
            state.spare.push(self.allocation);
        } else {
            self.memory.release(&mut state, self.allocation);
        }
    }
}
