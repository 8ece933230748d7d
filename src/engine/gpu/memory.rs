//! Device memory, within a budget. Allocation is slow, so freed buffers are kept for their pool to reuse.

use super::args::SLACK_BYTES;
use super::device::{Address, Device, StreamId};
use super::ptr::Ptr;
use crate::error;
use crate::runtime::Trace;
use anyhow::Result;
use bytes::Bytes;
use indicatif::HumanBytes;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

/// The driver gives whole pages to a buffer of more than half of one.
const PAGE_BYTES: usize = 2 << 20;

pub struct Memory<'a> {
    heap: Arc<Heap>,
    pub trace: &'a Trace,
    pools: AtomicUsize,
}

struct Heap {
    device: &'static dyn Device,
    budget: usize,
    state: Mutex<HeapState>,
}

#[derive(Default)]
struct HeapState {
    /// The bytes in all allocations, in use or spare.
    held: usize,
    /// The same, rounded up to the driver's pages. Spare buffers are freed to keep this within the budget too.
    mapped: usize,
    spare: Vec<Allocation>,
}

impl HeapState {
    fn charge(&mut self, bytes: usize) {
        self.held += bytes;
        self.mapped += mapped_bytes(bytes);
    }

    fn refund(&mut self, bytes: usize) {
        self.held -= bytes;
        self.mapped -= mapped_bytes(bytes);
    }
}

#[derive(Clone, Copy)]
struct Allocation {
    pool: PoolId,
    address: Address,
    bytes: usize,
    /// The bytes that its latest buffer asked for, slack included.
    needed: usize,
}

#[derive(Clone, Copy, PartialEq)]
struct PoolId {
    number: usize,
    stream: Option<StreamId>,
}

fn mapped_bytes(bytes: usize) -> usize {
    if bytes > PAGE_BYTES / 2 { bytes.next_multiple_of(PAGE_BYTES) } else { bytes }
}

impl<'a> Memory<'a> {
    pub fn new(device: &'static dyn Device, budget: usize, trace: &'a Trace) -> Self {
        Memory { heap: Arc::new(Heap { device, budget, state: Mutex::default() }), trace, pools: AtomicUsize::new(0) }
    }

    pub fn device(&self) -> &'static dyn Device {
        self.heap.device
    }

    /// A pool for the buffers that `stream` fills, or with `None` for buffers that any stream may fill.
    pub fn pool(&'a self, stream: Option<StreamId>) -> Pool<'a> {
        Pool { memory: self, id: PoolId { number: self.pools.fetch_add(1, Ordering::Relaxed), stream } }
    }
}

impl Heap {
    fn state(&self) -> MutexGuard<'_, HeapState> {
        self.state.lock().expect("no holder panics")
    }

    fn release(&self, state: &mut HeapState, allocation: Allocation) {
        state.refund(allocation.bytes);
        // SAFETY: the address came from `allocate`, and its buffer is gone, so no later work can name it.
        unsafe { self.device.free(allocation.address, allocation.bytes) };
    }

    fn take(&self, pool: PoolId, needed: usize, trace: &Trace) -> Result<Allocation> {
        let mut state = self.state();
        let suits =
            |spare: &Allocation| spare.pool == pool && (needed..=needed.max(1 << 19) * 2).contains(&spare.bytes);
        if let Some((index, _)) =
            state.spare.iter().enumerate().filter(|(_, spare)| suits(spare)).min_by_key(|(_, spare)| spare.bytes)
        {
            return Ok(Allocation { needed, ..state.spare.swap_remove(index) });
        }
        // A little extra lets the buffer serve the next chunk, which will be much the same size.
        let bytes = needed + needed / 16;
        while state.mapped + mapped_bytes(bytes) > self.budget && !state.spare.is_empty() {
            let oldest = state.spare.remove(0);
            self.release(&mut state, oldest);
        }
        if state.held + bytes > self.budget {
            return Err(error::system(
                format!("this input needs more than {} of GPU memory", HumanBytes(self.budget as u64)),
                "raise ⟨gpu_memory⟩, or pass ⟨engine=cpu⟩",
            ));
        }
        // The budget is charged first, so that other threads can use the heap during the slow allocation.
        state.charge(bytes);
        drop(state);
        let address =
            trace.time("allocate", || self.device.allocate(bytes)).inspect_err(|_| self.state().refund(bytes))?;
        Ok(Allocation { pool, address, bytes, needed })
    }

    fn give_back(&self, allocation: Allocation) {
        // SAFETY: the range is the dropped buffer's, and only its pool's stream may have work queued on it.
        unsafe { self.device.retire(allocation.address, allocation.needed, allocation.pool.stream) };
        self.state().spare.push(allocation);
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        let mut state = self.state();
        while let Some(allocation) = state.spare.pop() {
            self.release(&mut state, allocation);
        }
    }
}

/// Buffers that are reused without a wait. That is safe for the pool's own stream, which runs in order. Every other
/// stream must have finished with a buffer before it is dropped.
#[derive(Clone, Copy)]
pub struct Pool<'a> {
    memory: &'a Memory<'a>,
    id: PoolId,
}

impl Pool<'_> {
    /// Room for `length` items, with nothing in it yet.
    pub fn buffer<T>(&self, length: usize) -> Result<Buffer<T>> {
        let Memory { heap, trace, .. } = self.memory;
        let allocation = heap.take(self.id, length * size_of::<T>() + SLACK_BYTES, trace)?;
        Ok(Buffer { heap: heap.clone(), allocation, ptr: Ptr::at(allocation.address), length })
    }
}

/// An owned device array, which returns to its pool when it is dropped.
pub struct Buffer<T> {
    heap: Arc<Heap>,
    allocation: Allocation,
    ptr: Ptr<T>,
    length: usize,
}

impl<T> Buffer<T> {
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

    /// The bytes that it takes of the budget.
    pub fn footprint(&self) -> usize {
        self.allocation.bytes
    }
}

impl Buffer<u8> {
    /// Copies without a queue, on any thread. The stream that wrote the bytes must have finished.
    pub fn download(&self, range: Range<usize>) -> Result<Bytes> {
        let mut bytes = vec![0; range.len()];
        // SAFETY: `part` checks the source.
        unsafe { self.heap.device.read(&mut bytes, self.part(range.start, range.len()).0) }?;
        Ok(bytes.into())
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        self.heap.give_back(self.allocation);
    }
}
