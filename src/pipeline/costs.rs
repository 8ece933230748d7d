//! How long each engine would take, from measured costs. `--engine auto` takes the quicker.

use super::{Shaping, Source};
use crate::schema::TypeOptions;

const GPU_START_SECONDS: f64 = 0.3;
const GPU_BYTES_PER_SECOND: f64 = 25e9;
const NANOS_PER_RECORD: f64 = 60.0;

/// What a command does with the text.
#[derive(Clone, Copy)]
pub enum Work<'a> {
    /// It finds records, and reads only declared columns.
    Check,
    Infer,
    Table(&'a Shaping),
}

/// How much there is to read.
#[derive(Clone, Copy, Default)]
pub struct Load {
    bytes: f64,
    fields: f64,
    records: f64,
}

impl Load {
    /// The least that so much text can be.
    pub fn at_least(bytes: usize) -> Load {
        Load { bytes: bytes as f64, ..Load::default() }
    }

    /// For text that has not been sampled yet.
    pub fn typical(bytes: usize) -> Load {
        Load { bytes: bytes as f64, fields: bytes as f64 / 8.0, records: bytes as f64 / 128.0 }
    }

    pub fn sampled(sources: &[Source]) -> Load {
        sources.iter().fold(Load::default(), |load, Source { layout, .. }| {
            let bytes = layout.end.saturating_sub(layout.data.offset) as f64;
            let sampled_bytes: usize = layout.sample.iter().map(|row| row.scanned.next - row.scanned.start).sum();
            let records = bytes * layout.sample.len() as f64 / sampled_bytes.max(1) as f64;
            let fields = records * f64::from(layout.shape.columns);
            Load { bytes: load.bytes + bytes, fields: load.fields + fields, records: load.records + records }
        })
    }
}

/// One command on one machine.
pub struct Costs {
    nanos_per_byte: f64,
    nanos_per_field: f64,
    pub threads: usize,
}

impl Costs {
    pub fn new(work: Work, types: &TypeOptions, threads: usize) -> Costs {
        let (nanos_per_byte, nanos_per_field) = match work {
            Work::Table(_) => (6.0, 25.0),
            Work::Check if types.schema.is_none() => (0.5, 3.0),
            _ => (1.0, 20.0),
        };
        Costs { nanos_per_byte, nanos_per_field, threads }
    }

    /// On the CPU, and on the GPU. CUDA can start, though not stop, while spooled text arrives.
    pub fn seconds(&self, load: Load, is_spooled: bool) -> (f64, f64) {
        let nanos =
            load.bytes * self.nanos_per_byte + load.fields * self.nanos_per_field + load.records * NANOS_PER_RECORD;
        let start = if is_spooled { GPU_START_SECONDS / 2.0 } else { GPU_START_SECONDS };
        (nanos / 1e9 / self.threads as f64, start + load.bytes / GPU_BYTES_PER_SECOND)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_choice_follows_size_shape_work_and_threads() {
        let (shaping, narrow) = (Shaping::default(), Load { bytes: 1e9, fields: 2.5e8, records: 2.5e8 });
        let cases = [
            (Work::Table(&shaping), Load::typical(400_000_000), 16, false),
            (Work::Table(&shaping), Load::typical(700_000_000), 16, true),
            (Work::Table(&shaping), Load::typical(100_000_000), 2, true),
            (Work::Check, Load::typical(1_000_000_000), 16, false),
            (Work::Check, narrow, 16, true),
        ];
        for (index, (work, load, threads, gpu_wins)) in cases.into_iter().enumerate() {
            let (cpu, gpu) = Costs::new(work, &TypeOptions::default(), threads).seconds(load, false);
            assert_eq!(gpu < cpu, gpu_wins, "case {index}");
        }
    }
}
