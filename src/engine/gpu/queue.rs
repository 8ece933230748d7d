//! One thread's work on the device: launches, and small transfers.

use super::args::*;
use super::device::{Launch, Stream};
use super::memory::{Buffer, Memory, Pool, Ptr};
use super::pinned::Pinned;
use crate::runtime::Trace;
use anyhow::Result;
use bytemuck::{Pod, pod_read_unaligned};
use std::fmt::Debug;
use std::time::Instant;

/// A kernel, identified by the type of its argument.
pub trait Kernel: Debug + Copy {
    const NAME: &'static str;
}

macro_rules! kernels {
    ($($name:ident)*) => {$(
        impl Kernel for $name {
            const NAME: &'static str = stringify!($name);
        }
    )*};
}

kernels!(CopyBytes FillWords Gather ScanCounts);
kernels!(FindBlocks MeasureSpans WriteTokens CopyMatches JoinWindows WriteText SumText);
kernels!(DecodeBlocks FindSources FollowSources);
kernels!(MapTiles ChainTiles MarkDoomed CountTiles EmitIndex MeasureRecords CountVerdicts SelectRecords);
kernels!(ConvertFast Convert ConvertRare RejectRows RenumberRows MeasureRows FindCut AppendRows);
kernels!(Evaluate ListKept GatherRows MeasurePages SamplePages);
kernels!(SortTiles SplitRuns MergeRuns GatherSorted FindRow PickRows MarkChanges MarkRepeats ListRepeats);
kernels!(InsertValues SummarizePages WritePlain WriteRuns WriteArrow CopyText);
kernels!(MeasureCells PrintCells);
kernels!(ExtendBuffers WriteMatrix);
kernels!(WriteSnappy FindSequences WriteZstd);

pub struct Queue<'a> {
    /// It is dropped first, which waits for the work that uses the staging buffer.
    stream: Box<dyn Stream + 'a>,
    pub pool: Pool<'a>,
    pub trace: &'a Trace,
    /// Small transfers pass through here, by kernel, so as not to wait behind the large ones.
    staging: Pinned,
    /// Bytes of the staging buffer that queued kernels have yet to read.
    staged: usize,
}

impl<'a> Queue<'a> {
    pub fn new(memory: &'a Memory<'a>, staging_bytes: usize) -> Result<Self> {
        let staging = Pinned::new(memory, staging_bytes)?;
        let stream = memory.device.stream()?;
        let pool = memory.pool(Some(stream.id()));
        Ok(Queue { stream, pool, trace: memory.trace, staging, staged: 0 })
    }

    /// # Safety
    /// The argument and the number of blocks meet the kernel's contract. Its buffers are alive now,
    /// and come from this queue's pool or are kept until `finish`.
    pub unsafe fn launch<K: Kernel>(&self, blocks: usize, argument: K) -> Result<()> {
        if blocks == 0 {
            return Ok(());
        }
        let launch = Launch {
            name: K::NAME,
            blocks: blocks.try_into()?,
            threads: BLOCK as u32,
            argument: (&raw const argument).cast(),
            argument_bytes: size_of::<K>(),
        };
        // SAFETY: the argument is this kernel's, and the caller guarantees the rest.
        let run = || unsafe { self.stream.launch(&launch) };
        let Some(log) = &self.trace.launch_log else { return run() };
        let began = Instant::now();
        let result = self.trace.time(K::NAME, || run().and_then(|()| self.stream.finish()));
        log(&format!("launch {blocks} x {BLOCK}, {:.1?}: {argument:?}", began.elapsed()));
        result
    }

    pub fn finish(&mut self) -> Result<()> {
        self.staged = 0;
        self.stream.finish()
    }

    /// # Safety
    /// Both ranges are inside live buffers, as for `launch`, and do not overlap.
    pub unsafe fn copy(&self, to: Ptr<u8>, from: Ptr<u8>, length: usize) -> Result<()> {
        // SAFETY: the kernel touches only those ranges, and reads a little of the slack.
        unsafe { self.launch(length.div_ceil(COPY_BYTES), CopyBytes { to, from, length: length.try_into()? }) }
    }

    /// Allocates a buffer, and sets each of its 32-bit words to `value`.
    pub fn filled<T: Copy>(&self, items: usize, value: u32) -> Result<Buffer<T>> {
        let buffer = self.pool.buffer::<T>(items)?;
        let length = items * size_of::<T>() / 4;
        let fill = FillWords { to: buffer.ptr().cast(), count: length.try_into()?, value };
        // SAFETY: the kernel writes `length` words, which the items have between them.
        unsafe { self.launch((4 * length).div_ceil(COPY_BYTES), fill) }?;
        Ok(buffer)
    }

    /// An exclusive prefix sum of the tiles' counts, in place. The last item, which is no tile's, gets the total.
    pub fn scan(&self, counts: &Buffer<Counts>) -> Result<()> {
        // SAFETY: the kernel touches one item more than `length`.
        unsafe { self.launch(1, ScanCounts { counts: counts.ptr(), length: (counts.len() - 1).try_into()? }) }
    }

    pub fn upload<T: Copy>(&mut self, items: &[T]) -> Result<Buffer<T>> {
        let buffer = self.pool.buffer(items.len())?;
        self.write(&buffer, 0, items)?;
        Ok(buffer)
    }

    /// Takes room in the staging buffer that no queued work reads, and returns its offset.
    fn stage(&mut self, bytes: usize) -> Result<usize> {
        if self.staged + bytes > self.staging.len() {
            self.finish()?;
        }
        let offset = self.staged;
        self.staged += bytes.next_multiple_of(16);
        Ok(offset)
    }

    pub fn write<T: Copy>(&mut self, buffer: &Buffer<T>, mut start: usize, items: &[T]) -> Result<()> {
        for part in items.chunks(self.staging.len() / size_of::<T>()) {
            let bytes = size_of_val(part);
            let offset = self.stage(bytes)?;
            // SAFETY: `stage` found the room, and `part` checks the other end.
            unsafe {
                self.staging.as_mut_ptr().add(offset).copy_from_nonoverlapping(part.as_ptr().cast(), bytes);
                self.copy(
                    buffer.part(start, part.len()).cast(),
                    Ptr::at(self.staging.address()).offset(offset),
                    bytes,
                )?;
            }
            start += part.len();
        }
        Ok(())
    }

    /// A bulk transfer, which takes the staging buffer a quarter at a time so that filling and sending overlap.
    pub fn send(&mut self, buffer: &Buffer<u8>, mut start: usize, bytes: &[u8]) -> Result<()> {
        for part in bytes.chunks(self.staging.len() / 4) {
            let offset = self.stage(part.len())?;
            let slot = &mut self.staging[offset..][..part.len()];
            slot.copy_from_slice(part);
            // SAFETY: `part` checks the target, and the slot is next filled after `finish`.
            unsafe { self.stream.send(buffer.part(start, part.len()).0, slot) }?;
            start += part.len();
        }
        Ok(())
    }

    /// A bulk transfer from pinned memory. Waits for the queue.
    pub fn send_pinned(&mut self, buffer: &Buffer<u8>, bytes: &[u8]) -> Result<()> {
        // SAFETY: `part` checks the target, and the bytes are borrowed until `finish`.
        unsafe { self.stream.send(buffer.part(0, bytes.len()).0, bytes) }?;
        self.finish()
    }

    /// Waits for the queue, unless there is nothing to read.
    pub fn read<T: Pod>(&mut self, buffer: &Buffer<T>, mut start: usize, count: usize) -> Result<Vec<T>> {
        let mut items = vec![T::zeroed(); count];
        for part in items.chunks_mut(self.staging.len() / size_of::<T>()) {
            let bytes = size_of_val(part);
            // SAFETY: `part` checks the source; earlier posts are read before this kernel overwrites them.
            unsafe { self.copy(Ptr::at(self.staging.address()), buffer.part(start, part.len()).cast(), bytes) }?;
            self.finish()?;
            bytemuck::cast_slice_mut(part).copy_from_slice(&self.staging[..bytes]);
            start += part.len();
        }
        Ok(items)
    }

    pub fn read_all<T: Pod>(&mut self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        self.read(buffer, 0, buffer.len())
    }

    pub fn read_one<T: Pod>(&mut self, buffer: &Buffer<T>, index: usize) -> Result<T> {
        Ok(self.read(buffer, index, 1)?[0])
    }

    /// An item of each of three buffers, for the price of one wait.
    pub fn read_three<A: Pod, B: Pod, C: Pod>(
        &mut self,
        a: (&Buffer<A>, usize),
        b: (&Buffer<B>, usize),
        c: (&Buffer<C>, usize),
    ) -> Result<(A, B, C)> {
        const APART: usize = 64;
        const { assert!(size_of::<A>() <= APART && size_of::<B>() <= APART && size_of::<C>() <= APART) };
        let items = [
            (a.0.part(a.1, 1).cast(), size_of::<A>()),
            (b.0.part(b.1, 1).cast(), size_of::<B>()),
            (c.0.part(c.1, 1).cast(), size_of::<C>()),
        ];
        for (place, (from, bytes)) in items.into_iter().enumerate() {
            // SAFETY: as for `read`; a staging buffer is far longer than three items.
            unsafe { self.copy(Ptr::at(self.staging.address()).offset(place * APART), from, bytes) }?;
        }
        self.finish()?;
        let item = |place: usize| &self.staging[place * APART..][..items[place].1];
        Ok((pod_read_unaligned(item(0)), pod_read_unaligned(item(1)), pod_read_unaligned(item(2))))
    }

    /// A bulk transfer to pinned memory. Waits for the queue.
    pub fn download(&mut self, buffer: &Buffer<u8>) -> Result<Pinned> {
        let mut pinned = self.trace.time("pin", || Pinned::new(self.pool.memory, buffer.len()))?;
        // A copy that is queued early would hold up other streams' copies while it waits for its kernels.
        self.finish()?;
        // SAFETY: the two buffers have the same length.
        self.trace.time("download", || unsafe { self.stream.receive(&mut pinned, buffer.ptr().0) })?;
        Ok(pinned)
    }
}
