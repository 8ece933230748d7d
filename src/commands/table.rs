//! What `import`, `head` and `stats` do once a pass has made their table, or has failed to.

use super::faults::{self, SideFiles};
use crate::report::{self, Advice};
use crate::run::{Passes, TableOutcome};
use anyhow::Result;

/// Gives what the user should be told once it is safe.
pub fn conclude(
    made: &mut TableOutcome,
    passes: &Passes,
    side_files: &mut SideFiles,
    durable: bool,
) -> Result<Vec<Advice>> {
    if let Some(clash) = made.clash.take() {
        // These say why a column is text.
        for advice in report::warn(passes.plan, &made.outcome) {
            passes.runtime.listener.hear(advice.into());
        }
        return Err(clash);
    }
    side_files.stop_if_fatal(&mut made.outcome.ledger, durable)?;
    let mut advice = report::warn(passes.plan, &made.outcome);
    advice.extend(faults::skipped(&made.outcome.ledger).map(Advice::Warning));
    Ok(advice)
}
