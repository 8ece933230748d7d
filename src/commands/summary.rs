//! The closing line of `import` and `validate`. Its fields are the keys that `--messages json` prints.

use crate::display::counted;
use crate::run::{Ledger, Passes};
use indicatif::{DecimalBytes, HumanCount};
use serde::Serialize;
use std::fmt;

#[derive(Serialize)]
pub struct Summary {
    rows_read: u64,
    rows_skipped: u64,
    input_bytes: u64,
    #[serde(flatten)]
    pub written: Option<Written>,
    pub seconds: f64,
    /// `gpu` or `cpu`.
    engine: &'static str,
    #[serde(skip)]
    hardware: String,
}

#[derive(Serialize)]
pub struct Written {
    pub rows_written: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duplicates_dropped: Option<u64>,
    pub output_bytes: u64,
}

impl Summary {
    pub fn of_reading(passes: &Passes, ledger: &Ledger) -> Summary {
        Summary {
            rows_read: ledger.records(),
            rows_skipped: ledger.rejected,
            input_bytes: passes.plan.sources.stored_bytes() as u64,
            written: None,
            seconds: passes.runtime.trace.elapsed().as_secs_f64(),
            engine: passes.engine.name(),
            hardware: passes.engine.hardware(),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let input = DecimalBytes(self.input_bytes);
        if let Some(Written { rows_written, duplicates_dropped, output_bytes }) = self.written {
            let read = counted(self.rows_read, "row");
            write!(f, "{read} read, {} written, {} skipped", HumanCount(rows_written), HumanCount(self.rows_skipped))?;
            if let Some(count) = duplicates_dropped {
                write!(f, ", {} dropped", counted(count, "duplicate"))?;
            }
            write!(f, "; {input} to {}", DecimalBytes(output_bytes))?;
        } else {
            write!(f, "{input} checked")?;
        }
        write!(f, " in {:.2} s on {} ({})", self.seconds, self.engine, self.hardware)
    }
}
