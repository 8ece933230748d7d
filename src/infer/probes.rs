//! Evidence that takes extra work, and so is gathered only where it could change a decision.

use super::{COMMA, ColumnEvidence, Evidence, Inference, InferredSchema, Look, POINT};
use crate::abi::*;
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Probes {
    /// The columns that are declared, or that the table does not need, are weighed too.
    pub other_columns: bool,
    pub each_input: bool,
    /// The looks that are counted, each with its column.
    pub looks: BTreeSet<(usize, Look)>,
}

impl Evidence {
    /// Whether the inputs of a family may be written in different ways.
    fn may_mix_formats(&self) -> bool {
        self.may_mix_styles() || self.may_mix_dates()
    }

    /// For the merged evidence of several machines: whether each must gather more than it saw a need for by itself.
    pub fn needs_closer_look(&self) -> bool {
        self.may_mix_formats()
            || self.has_split_vote()
            || self.columns.iter().any(|column| column.summary.may_be_versions())
    }
}

impl Inference<'_> {
    /// The probes of a pass, and any others that its evidence calls for. It ran under `guess`, which came from `samples`.
    pub(super) fn probes(
        &self,
        made: &Probes,
        evidence: &Evidence,
        guess: &InferredSchema,
        samples: &Evidence,
    ) -> Probes {
        let mut probes = made.clone();
        probes.each_input |= self.has_several_inputs && evidence.may_mix_formats();
        let departs = |&index: &usize| self.departs_from_memory(index, &guess.decisions[index]);
        probes.each_input |= self.has_several_inputs && self.needed.iter().any(departs);
        for (index, column) in self.columns.iter().enumerate().filter(|(_, column)| column.has_open_format()) {
            let ColumnEvidence { summary, rejected, .. } = &evidence.columns[index];
            let has_choice = self.has_several_inputs && column.formats.len() > 1;
            probes.each_input |= has_choice && rejected.beats(column, &guess.decisions[index].format);
            probes.other_columns |= has_choice && summary.has(TRAIT_THREE_DIGITS);
        }
        for &index in self.needed.iter().filter(|&&index| self.columns[index].declaration.is_none()) {
            let (summary, sampled) = (&evidence.columns[index].summary, &samples.columns[index]);
            let traits = &summary.traits;
            let fits_both = !traits.has(POINT, NUMBER_MISMATCH) && !traits.has(COMMA, NUMBER_MISMATCH);
            let is_open = traits.has_two_way_value() && (fits_both || self.has_several_inputs);
            probes.other_columns |= summary.is_all(FAMILY_NUMBER) && (is_open || traits.has(POINT, NUMBER_SPACED));

            // Every look but an address must be that of all the values.
            let is_unrefuted = |&look: &Look| look == Look::Address || sampled.looks.get(look).is_none();
            let suggested = Look::suggested(summary, self.styles).into_iter().filter(is_unrefuted);
            let looks = suggested.chain(sampled.looks.of_all(sampled.summary.values));
            probes.looks.extend(looks.map(|look| (index, look)));
        }
        probes
    }
}
