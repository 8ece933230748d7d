//! What a finished job has to say.

mod advice;
mod idle;
mod placeholders;
mod preview;
mod profile;
mod schema;

pub use advice::advise;
pub use idle::idle_options;
pub use preview::preview;
pub use profile::TableStats;
pub use schema::TableSchema;

use crate::infer::{Evidence, InferredSchema};
use crate::messages::counted;
use crate::plan::Plan;
use crate::runtime::Trace;
use comfy_table::{CellAlignment, ContentArrangement, Table, presets};
use std::time::Duration;

/// Of a terminal, and the last column's padding.
const WIDTH: u16 = 82;

/// A table's types, and what they were decided from.
#[derive(Clone, Copy)]
pub struct Findings<'a> {
    pub plan: &'a Plan,
    pub inferred: &'a InferredSchema,
    pub evidence: &'a Evidence,
}

fn plain_table(header: &[&str]) -> Table {
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .set_header(header)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(WIDTH);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table
}

/// Stages overlap, and several threads may be busy in one.
pub fn stage_table(trace: &Trace) -> String {
    let mut table = plain_table(&["stage", "busy ms", "calls", "from ms", "to ms"]);
    let millis = |time: Duration| format!("{:.1}", time.as_secs_f64() * 1e3);
    for stage in trace.stages() {
        let [busy, first, last] = [stage.busy, stage.first, stage.last].map(millis);
        table.add_row([stage.name.into(), busy, stage.calls.to_string(), first, last]);
    }
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    let counts = trace.counts().into_iter().map(|(name, bytes)| format!("\n{name}: {}", counted(bytes as u64, "byte")));
    table.trim_fmt() + &counts.collect::<String>()
}
