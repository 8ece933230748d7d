//! What `import` and `stats` do once a pass has made their table, or has failed to.

use super::faults::{self, SideFiles};
use crate::pipeline::{Made, Passes};
use crate::report::{self, Advice};
use anyhow::Result;

/// Gives the table's rows, and what the user should be told once it is safe.
pub fn conclude(
    made: &mut Made,
    passes: &Passes,
    side_files: &mut SideFiles,
    durable: bool,
) -> Result<(u64, Vec<Advice>)> {
    if let Some(clash) = made.clash.take() {
        // These say why a column is text.
        report::warn(passes.plan, &made.outcome).into_iter().for_each(|advice| advice.tell(passes.console));
        return Err(clash);
    }
    side_files.conclude(&mut made.outcome.ledger, passes.plan.sources, durable)?;
    let mut advice = report::warn(passes.plan, &made.outcome);
    advice.extend(faults::skipped(&made.outcome.ledger).map(Advice::Warning));
    Ok((made.rows.unwrap_or(0), advice))
}
