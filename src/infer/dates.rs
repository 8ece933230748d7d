//! Which pattern reads each input's dates.
//!
//! An input's own values come first. Where they leave the order of day and month open, the inputs of its family that pad
//! their numbers as it does may settle that.

use super::known::Known;
use super::{Evidence, Run, TypeWarning};
use crate::abi::*;
use std::collections::BTreeSet;

/// What one run's own values say of a column's pattern.
#[derive(Clone, Copy)]
pub struct PatternFit {
    /// The one that reads them, or two that differ in the order of day and month, or none if there are no values.
    pub patterns: u32,
    /// Whether those two would give different dates.
    pub is_telling: bool,
}

/// Whether one writer pads a number with a zero where the other does not.
fn differ_in_padding(one: u32, other: u32) -> bool {
    (0..2).any(|number| {
        let of_number = |traits: u32| traits >> number & (TRAIT_PADDED | TRAIT_UNPADDED);
        matches!((of_number(one), of_number(other)), (TRAIT_PADDED, TRAIT_UNPADDED) | (TRAIT_UNPADDED, TRAIT_PADDED))
    })
}

/// The pattern of a column in each run, or `None` where it has no values.
pub fn choose(
    runs: &[Run],
    column: usize,
    fits: &[PatternFit],
    known: Option<Known>,
) -> Result<Vec<Option<u8>>, TypeWarning> {
    let padding = |run: &Run| run.traits[column].flags & TRAIT_PADDINGS;
    let settled = runs.iter().zip(fits).filter(|(_, fit)| fit.patterns.count_ones() == 1);
    let settled: BTreeSet<_> = settled.map(|(run, fit)| (run.origin.family, padding(run), fit.patterns)).collect();
    let choose = |(run, fit): (&Run, &PatternFit)| {
        let first = fit.patterns.trailing_zeros() as u8;
        if fit.patterns.count_ones() <= 1 {
            return Ok((fit.patterns != 0).then_some(first));
        }
        let family = settled.range((run.origin.family, 0, 0)..=(run.origin.family, u32::MAX, u32::MAX));
        let alike = family.filter(|&&(_, other, _)| !differ_in_padding(padding(run), other));
        let known = known
            .filter(|known| known.delimiter == run.origin.delimiter && !differ_in_padding(padding(run), known.padding));
        let remembered = known.map_or(0, |known| if known.is_disputed { u32::MAX } else { 1 << known.format });
        match alike.fold(remembered, |all, (.., pattern)| all | pattern) & fit.patterns {
            one if one.count_ones() == 1 => Ok(Some(one.trailing_zeros() as u8)),
            _ if !fit.is_telling => Ok(Some(first)),
            _ => Err(TypeWarning::DateOrder(first, fit.patterns.ilog2() as u8)),
        }
    };
    runs.iter().zip(fits).map(choose).collect()
}

impl Evidence {
    /// Whether some input of a family may write its dates otherwise than the rest.
    pub(super) fn may_mix_dates(&self) -> bool {
        self.columns.iter().map(|column| &column.summary).any(|summary| {
            let flags = summary.traits.flags;
            let pads_unevenly = differ_in_padding(flags & (3 * TRAIT_PADDED), flags & (3 * TRAIT_UNPADDED));
            let is_dates = summary.is_all(FAMILY_DATE);
            // A declared column tallies no types.
            (pads_unevenly && (is_dates || summary.values == 0))
                || (is_dates && summary.traits.pattern_mismatches == u32::MAX)
        })
    }
}
