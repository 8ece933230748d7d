//! The closing line of `import` and `validate`.

use super::Console;
use csvgpu::program::counted;
use csvgpu::{Report, RunSummary};
use indicatif::{DecimalBytes, HumanCount};
use serde::Serialize;

/// The keys that `--messages json` prints.
#[derive(Serialize)]
struct Figures<'a> {
    rows_read: u64,
    rows_skipped: u64,
    #[serde(flatten)]
    run: &'a RunSummary,
}

pub fn print(report: &Report, console: &Console) {
    let Some(run) = &report.summary else { return };
    let input = DecimalBytes(run.input_bytes);
    let work = match run.rows_written.zip(run.output_bytes) {
        Some((rows, bytes)) => {
            let (read, written, skipped) =
                (counted(report.records, "row"), HumanCount(rows), HumanCount(report.rejected));
            let dropped = run.duplicates_dropped.map(|count| format!(", {} dropped", counted(count, "duplicate")));
            format!(
                "{read} read, {written} written, {skipped} skipped{}; {input} to {}",
                dropped.unwrap_or_default(),
                DecimalBytes(bytes)
            )
        }
        None => format!("{input} checked"),
    };
    let text = format!("{work} in {:.2} s on {} ({})", run.seconds, run.engine, run.hardware);
    console.summary(&text, Figures { rows_read: report.records, rows_skipped: report.rejected, run });
}
