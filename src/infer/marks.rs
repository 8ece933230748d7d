//! What a point or a comma means, in a column whose own values fit both, such as one of `1.250`.

use super::summary::number_traits;
use super::{Evidence, Inference, Summary, TypeWarning};
use crate::abi::*;

/// The indexes of the two styles, by their decimal marks.
pub const POINT: usize = 0;
pub const COMMA: usize = 1;

/// The IP addresses that also read as numbers, such as `192.168.100.200` or `192.168.001.010`.
pub const ADDRESS_PATTERN: &str = concat!(
    r"[ \t]*(([1-9][0-9]?|1[0-9]{2}|2[0-4][0-9]|25[0-5])(\.(1[0-9]{2}|2[0-4][0-9]|25[0-5])){3}",
    r"|(1[0-9]{2}|2[0-4][0-9]|25[0-5])(\.([01][0-9]{2}|2[0-4][0-9]|25[0-5])){2}",
    r"\.(00[1-9]|0[1-9][0-9]|1[0-9]{2}|2[0-4][0-9]|25[0-5]))[ \t]*"
);

/// Whether a column would be read as numbers, some of which have four groups as addresses do.
pub fn may_be_addresses(summary: &Summary) -> bool {
    let traits = summary.number_traits(COMMA) & (NUMBER_MISMATCH | NUMBER_GROUPED);
    summary.is_all_numbers() && traits == NUMBER_GROUPED && summary.whole_digits[COMMA] >= 10
}

fn has(traits: u32, style: usize, wanted: u32) -> bool {
    number_traits(traits, style) & wanted != 0
}

/// The style whose decimal mark a column of numbers has, if that is the only one that fits.
fn decimal_mark(styles: [NumberStyle; STYLES], traits: u32) -> Option<usize> {
    let fits = |style: usize| styles[style].mark != 0 && !has(traits, style, NUMBER_MISMATCH);
    let only = (0..STYLES).find(|&style| fits(style) && !fits(1 - style))?;
    let is_number = traits & TRAIT_FORMULA == 0 && !has(traits, only, NUMBER_CODE);
    (is_number && has(traits, only, NUMBER_FRACTION)).then_some(only)
}

/// Whether some value may be like `1.250`: a fraction in one style, and thousands in the other.
fn has_two_way_value(traits: u32) -> bool {
    (0..STYLES).any(|style| has(traits, style, NUMBER_FRACTION) && has(traits, 1 - style, NUMBER_GROUPED))
}

/// What all the columns say of each one's marks.
pub struct Marks {
    has_semicolons: bool,
    /// For each style, whether some column has its decimal mark.
    is_seen: [bool; STYLES],
    /// Whether spaces are known to group digits.
    pub spaces_group: bool,
    /// For each style, whether some input may be in it.
    is_an_inputs: [bool; STYLES],
    /// For each column and style, whether an input in that style has a value there that the other style would change.
    is_needed: Vec<[bool; STYLES]>,
}

impl Marks {
    pub fn new(inference: &Inference, evidence: &Evidence) -> Marks {
        let mut marks = Marks {
            has_semicolons: inference.delimiters.has_semicolons,
            is_seen: [false; STYLES],
            spaces_group: false,
            is_an_inputs: [false; STYLES],
            is_needed: vec![[false; STYLES]; evidence.columns.len()],
        };
        let is_numbers = |index: usize| evidence.columns[index].summary.is_all_numbers();
        for traits in evidence.number_columns() {
            if let Some(style) = decimal_mark(inference.styles, traits) {
                marks.is_seen[style] = true;
                marks.spaces_group |= style == COMMA || has(traits, style, NUMBER_SPACED);
            }
        }
        for input in &evidence.inputs {
            let numbers = input.traits.iter().enumerate().filter(|&(index, _)| is_numbers(index));
            let mut shown = numbers.filter_map(|(_, &traits)| decimal_mark(inference.styles, traits));
            let first = shown.next().filter(|&first| shown.all(|other| other == first));
            let Some(own) = (if input.has_commas { Some(POINT) } else { first }) else { continue };
            marks.is_an_inputs[own] = true;
            // Beside an input with commas, decimal commas are weighed only for the other inputs' sake.
            marks.is_an_inputs[COMMA] |= input.has_commas;
            for (is_needed, &traits) in marks.is_needed.iter_mut().zip(&input.traits) {
                is_needed[own] |= has_two_way_value(traits);
            }
        }
        marks
    }

    /// The style of a column that fits both. `has_mark` says which styles find a decimal mark in it.
    pub fn choose(&self, has_mark: [bool; STYLES]) -> Result<usize, TypeWarning> {
        match (has_mark, self.is_seen) {
            ([false, false], [false, true]) => Ok(COMMA),
            ([false, false], _) | (_, [true, false]) => Ok(POINT),
            ([false, true], [false, true]) => Ok(COMMA),
            ([_, _], [false, true]) if self.has_semicolons => Ok(COMMA),
            ([true, false], [false, false]) if !self.has_semicolons => Ok(POINT),
            ([true, false], _) => Err(TypeWarning::PointOrThousands),
            ([_, true], _) => Err(TypeWarning::NumberStyle),
        }
    }

    /// Whether a style would change what one of the inputs means by a value in the column.
    pub fn changes_an_input(&self, column: usize, style: usize) -> bool {
        self.is_an_inputs[style] && self.is_needed[column][1 - style]
    }
}

impl Evidence {
    /// The traits of each column that holds only numbers.
    fn number_columns(&self) -> impl Iterator<Item = u32> + Clone {
        let summaries = self.columns.iter().map(|column| &column.summary);
        summaries.filter(|summary| summary.is_all_numbers()).map(|summary| summary.traits)
    }
}

impl Inference<'_> {
    /// Whether the decision could depend on which input each value is in. If not, merged evidence is enough.
    pub(super) fn needs_each_input(&self, evidence: &Evidence) -> bool {
        let is_only = |traits, style| has(traits, style, NUMBER_FRACTION) && has(traits, 1 - style, NUMBER_MISMATCH);
        let is_seen = |style| evidence.number_columns().any(|traits| is_only(traits, style));
        let may_differ = self.delimiters.has_commas || (is_seen(POINT) && is_seen(COMMA));
        let has_two_way = evidence.columns.iter().any(|column| has_two_way_value(column.summary.traits));
        self.has_several_inputs && self.has_two_styles() && may_differ && has_two_way
    }
}
