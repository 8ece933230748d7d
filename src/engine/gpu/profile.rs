//! Measures a row group's pages, and keeps the columns' sketches on the device until the pass ends.
//! The kernels are in `cuda/shape/`.

use super::args::*;
use super::memory::Buffer;
use super::queue::Queue;
use crate::abi::*;
use crate::stats::{ColumnMeasures, Sketches};
use anyhow::Result;

const REGISTERS: usize = 1 << REGISTER_BITS;

pub struct Profiler<'a> {
    sketches: &'a Sketches,
    registers: Buffer<u32>,
    few: Buffer<u64>,
    few_counts: Buffer<u32>,
}

impl<'a> Profiler<'a> {
    pub fn new(queue: &Queue, sketches: &'a Sketches) -> Result<Self> {
        let columns = sketches.columns.len();
        let registers = queue.filled(columns * REGISTERS, 0)?;
        let few = queue.filled(columns * FEW_SLOTS, 0)?;
        Ok(Profiler { sketches, registers, few, few_counts: queue.filled(columns, 0)? })
    }

    /// `summaries` are the group's, and `first_row` counts the rows of earlier groups.
    pub fn measure(
        &self,
        queue: &mut Queue,
        group: PagedGroups,
        first_row: u64,
        summaries: &[PageSummary],
    ) -> Result<Vec<ColumnMeasures>> {
        let pages = group.pages as usize;
        let levels =
            self.sketches.columns.iter().zip(summaries.chunks(pages)).map(|(sketch, pages)| sketch.admit(pages));
        let levels = queue.upload(&levels.collect::<Vec<_>>())?;
        let lengths = queue.pool.buffer(group.cell_count())?;
        let profiled = ProfileInput { group, first_row, levels: levels.ptr(), lengths: lengths.ptr() };
        let (registers, few_counts) = (self.registers.ptr(), self.few_counts.ptr());
        let sketches = DeviceSketches { registers, few: self.few.ptr(), few_counts };
        let moments = queue.pool.buffer(summaries.len())?;
        // SAFETY: each column has its sketch and level, each cell its length, and each page its moments.
        unsafe { queue.launch(summaries.len(), MeasurePages { profiled, sketches, moments: moments.ptr() }) }?;
        let moments = queue.read_all(&moments)?;

        let mut total = 0;
        let mut starts = Vec::with_capacity(moments.len());
        for page in &moments {
            starts.push(total as u32);
            total += page.sampled as usize;
        }
        let starts = queue.upload(&starts)?;
        let sample = queue.pool.buffer(total.next_power_of_two())?;
        // SAFETY: the sample has room for what the same levels counted.
        unsafe { queue.launch(summaries.len(), SamplePages { profiled, starts: starts.ptr(), sample: sample.ptr() }) }?;
        let mut sample = queue.read(&sample, 0, total)?.into_iter();
        let column = |(summaries, moments): (&[PageSummary], &[Moments])| {
            let count = moments.iter().map(|page| page.sampled as usize).sum();
            let pages = summaries.iter().copied().zip(moments.iter().copied()).collect();
            ColumnMeasures { pages, sample: sample.by_ref().take(count).collect() }
        };
        Ok(summaries.chunks(pages).zip(moments.chunks(pages)).map(column).collect())
    }

    /// Merges the device's sketches into the host's, once every group has been measured.
    pub fn finish(&self, queue: &mut Queue) -> Result<()> {
        for (column, sketch) in self.sketches.columns.iter().enumerate() {
            let registers = queue.read(&self.registers, column * REGISTERS, REGISTERS)?;
            let few = queue.read(&self.few, column * FEW_SLOTS, FEW_SLOTS)?;
            sketch.distinct().merge(&registers, &few);
        }
        Ok(())
    }
}
