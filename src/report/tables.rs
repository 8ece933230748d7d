//! The look of tables for people to read, and the table of a job's stages.

use crate::messages::counted;
use crate::runtime::Trace;
use comfy_table::{CellAlignment, ContentArrangement, Table, presets};
use std::time::Duration;

/// Of a terminal, and the last column's padding.
const WIDTH: u16 = 82;

pub(super) fn plain_table(header: &[&str]) -> Table {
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
        table.add_row([
            stage.name.into(),
            millis(stage.busy),
            stage.calls.to_string(),
            millis(stage.first),
            millis(stage.last),
        ]);
    }
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    let counts = trace.counts().into_iter().map(|(name, bytes)| format!("\n{name}: {}", counted(bytes as u64, "byte")));
    table.trim_fmt() + &counts.collect::<String>()
}
