//! Whether each input's numbers have a decimal point or a decimal comma.
//!
//! A column's own values come first, then the same column in the input's family, and then the other columns.

use super::known::Known;
use super::{COMMA, Delimiter, Evidence, Inference, POINT, Run, Traits, TypeWarning};
use crate::abi::*;
use foldhash::HashMap;

/// Something that holds for each style, or does not.
type ByStyle = [bool; STYLES];

const ONLY_POINT: ByStyle = [true, false];
const ONLY_COMMA: ByStyle = [false, true];
const BOTH: ByStyle = [true, true];
const NEITHER: ByStyle = [false, false];

fn either(one: ByStyle, other: ByStyle) -> ByStyle {
    [one[POINT] || other[POINT], one[COMMA] || other[COMMA]]
}

/// What one run's own values say of a column's style.
#[derive(Clone, Copy)]
pub struct StyleFit {
    pub fits: ByStyle,
    /// Whether a style finds a decimal mark in them.
    pub has_mark: ByStyle,
    /// Whether one is like `950`.
    pub has_bare: bool,
}

impl StyleFit {
    pub fn of(traits: &Traits, styles: [NumberStyle; STYLES]) -> StyleFit {
        StyleFit {
            fits: [POINT, COMMA].map(|style| styles[style].mark != 0 && !traits.has(style, NUMBER_MISMATCH)),
            has_mark: [POINT, COMMA].map(|style| traits.has(style, NUMBER_FRACTION)),
            has_bare: traits.flags & TRAIT_BARE != 0,
        }
    }
}

/// The decimal mark that a column of numbers has, if its own values settle that.
fn decimal_mark(traits: &Traits) -> ByStyle {
    [POINT, COMMA].map(|style| {
        let is_number = traits.flags & TRAIT_FORMULA == 0 && !traits.has(style, NUMBER_CODE | NUMBER_MISMATCH);
        is_number && traits.has(style, NUMBER_FRACTION) && traits.has(1 - style, NUMBER_MISMATCH)
    })
}

/// The decimal marks that a family's columns have.
#[derive(Clone, Copy, Default)]
struct FamilyMarks {
    seen: ByStyle,
    /// One column has a point in some input and a comma in another, so not all were written alike.
    is_mixed: bool,
    spaces_group: bool,
}

/// What a family's runs say of one column.
#[derive(Clone, Copy, Default)]
struct FamilyFit {
    /// The styles that some run's own values settle.
    settled: ByStyle,
    /// The decimal marks that those runs have, in any column.
    beside_settled: ByStyle,
    /// Of the other runs.
    has_mark: ByStyle,
    has_bare: bool,
}

/// What all the columns say of each one's marks.
pub struct Marks<'a> {
    runs: &'a [Run],
    has_two_styles: bool,
    /// The decimal marks that each run's columns have.
    of_runs: Vec<ByStyle>,
    families: HashMap<u64, FamilyMarks>,
    /// Those that a dataset remembers, of any column.
    remembered: Vec<Known>,
}

impl<'a> Marks<'a> {
    /// `runs` are some of the evidence's.
    pub fn new(inference: &Inference, evidence: &Evidence, runs: &'a [Run]) -> Marks<'a> {
        let mut of_runs = vec![NEITHER; runs.len()];
        let mut families: HashMap<u64, FamilyMarks> = HashMap::default();
        for (index, (column, evidence)) in inference.columns.iter().zip(&evidence.columns).enumerate() {
            if column.label.is_some()
                || !evidence.summary.is_all(FAMILY_NUMBER)
                || evidence.versions.collision().is_some()
            {
                continue;
            }
            let mut in_column: HashMap<u64, ByStyle> = HashMap::default();
            for (run, of_run) in runs.iter().zip(&mut of_runs) {
                let mark = decimal_mark(&run.traits[index]);
                let in_column = in_column.entry(run.origin.family).or_default();
                let family = families.entry(run.origin.family).or_default();
                *of_run = either(*of_run, mark);
                *in_column = either(*in_column, mark);
                family.seen = either(family.seen, mark);
                family.is_mixed |= *in_column == BOTH;
                family.spaces_group |= mark[COMMA] && run.origin.delimiter != Delimiter::Comma;
                family.spaces_group |= mark[POINT] && run.traits[index].has(POINT, NUMBER_SPACED);
            }
        }
        let remembered = (0..inference.columns.len()).filter_map(|index| inference.known_style(index)).collect();
        Marks { runs, has_two_styles: inference.has_two_styles(), of_runs, families, remembered }
    }

    /// For a column whose values were not written with the others, such as a folder's.
    pub fn without_other_columns(&self) -> Marks<'a> {
        Marks { of_runs: vec![NEITHER; self.runs.len()], families: HashMap::default(), remembered: Vec::new(), ..*self }
    }

    fn family(&self, run: &Run) -> FamilyMarks {
        self.families.get(&run.origin.family).copied().unwrap_or_default()
    }

    /// Whether the other columns show that a run groups its digits by spaces.
    pub fn spaces_group(&self, run: &Run) -> bool {
        self.family(run).spaces_group
    }

    /// Whether a run's commas are decimal marks only if the user says so.
    pub fn bars_decimal_commas(&self, run: &Run) -> bool {
        self.has_two_styles && run.origin.delimiter == Delimiter::Comma
    }

    /// The style of a column in each run, or `None` where both read it alike.
    pub fn choose(&self, fits: &[StyleFit], known: Option<Known>) -> Result<Vec<Option<usize>>, TypeWarning> {
        let mut in_families: HashMap<u64, FamilyFit> = HashMap::default();
        for ((run, fit), &own) in self.runs.iter().zip(fits).zip(&self.of_runs) {
            let family = in_families.entry(run.origin.family).or_default();
            match fit.fits {
                NEITHER => return Err(TypeWarning::MixedSpellings { family: FAMILY_NUMBER }),
                BOTH => {
                    family.has_mark = either(family.has_mark, fit.has_mark);
                    family.has_bare |= fit.has_bare;
                }
                only => {
                    family.settled = either(family.settled, only);
                    family.beside_settled = either(family.beside_settled, own);
                }
            }
        }
        if let Some((_, fit)) =
            self.runs.iter().zip(fits).find(|(run, fit)| fit.fits == ONLY_COMMA && self.bars_decimal_commas(run))
        {
            return Err(TypeWarning::CommaAmongCommas { has_fraction: fit.has_mark[COMMA] });
        }
        let choose = |((run, fit), &own): ((&Run, &StyleFit), &ByStyle)| match fit.fits {
            ONLY_POINT => Ok(Some(POINT)),
            ONLY_COMMA => Ok(Some(COMMA)),
            _ if fit.has_mark == NEITHER => Ok(None),
            _ => self.settle(run, own, in_families[&run.origin.family], known).map(Some),
        };
        self.runs.iter().zip(fits).zip(&self.of_runs).map(choose).collect()
    }

    /// The style of a run's values that are like `1.250`. `own` has the marks of the run's other columns.
    fn settle(&self, run: &Run, own: ByStyle, column: FamilyFit, known: Option<Known>) -> Result<usize, TypeWarning> {
        let family = self.family(run);
        let is_alike = |known: &Known| known.delimiter == run.origin.delimiter;
        let earlier = known.filter(is_alike).map_or(NEITHER, Known::styles);
        let settled = either(column.settled, earlier);
        let is_mixed = family.is_mixed || (settled == BOTH && earlier != NEITHER);
        let is_written_apart = is_mixed && matches!(own, ONLY_POINT | ONLY_COMMA);
        // It has only the mark that the runs which settle the column never have.
        let is_unlike = matches!((own, column.beside_settled), (ONLY_POINT, ONLY_COMMA) | (ONLY_COMMA, ONLY_POINT));
        match (column.settled, settled) {
            (ONLY_POINT, ONLY_POINT) if !is_unlike => return Ok(POINT),
            (ONLY_COMMA, ONLY_COMMA) if !is_unlike => return Ok(COMMA),
            (NEITHER, _) | (_, BOTH) if is_written_apart => return by_other_columns(column, own, run.origin.delimiter),
            (NEITHER, NEITHER | ONLY_POINT | ONLY_COMMA) => {}
            _ => return Err(TypeWarning::InputsDiffer),
        }
        let had_other_mark =
            |style: usize| self.remembered.iter().any(|other| is_alike(other) && other.styles()[1 - style]);
        match (known.filter(|known| !known.is_disputed), by_other_columns(column, family.seen, run.origin.delimiter)) {
            (None, Err(warning)) => Err(warning),
            (None, Ok(style)) if family.seen != NEITHER || !had_other_mark(style) => Ok(style),
            (Some(known), Ok(style)) if style == known.format => Ok(style),
            // Nothing here speaks against what earlier loads showed.
            (Some(known), _) if is_alike(&known) && (family.seen[known.format] || family.seen == NEITHER) => {
                Ok(known.format)
            }
            _ if column.has_mark == ONLY_POINT => Err(TypeWarning::PointOrThousands),
            _ => Err(TypeWarning::NumberStyle),
        }
    }
}

impl Known {
    fn styles(self) -> ByStyle {
        [POINT, COMMA].map(|style| self.is_disputed || style == self.format)
    }
}

/// The style of values that all fit both. `seen` has the decimal marks of the other columns.
fn by_other_columns(column: FamilyFit, seen: ByStyle, delimiter: Delimiter) -> Result<usize, TypeWarning> {
    let of_points = match (seen, delimiter) {
        (ONLY_POINT, _) | (NEITHER, Delimiter::Comma | Delimiter::Other) => Some(POINT),
        (ONLY_COMMA, Delimiter::Semicolon) => Some(COMMA),
        _ => None,
    };
    let of_commas = match (seen, delimiter) {
        (ONLY_POINT, _) => Some(POINT),
        (_, Delimiter::Comma) => column.has_bare.then_some(POINT),
        (ONLY_COMMA, _) => Some(COMMA),
        _ => None,
    };
    match column.has_mark {
        ONLY_POINT => of_points.ok_or(TypeWarning::PointOrThousands),
        ONLY_COMMA => of_commas.ok_or(TypeWarning::NumberStyle),
        _ => of_commas.filter(|_| of_commas == of_points).ok_or(TypeWarning::NumberStyle),
    }
}

impl Evidence {
    /// Whether some input of a family may have another style of numbers than the rest.
    pub(super) fn may_mix_styles(&self) -> bool {
        let summaries = || self.columns.iter().map(|column| &column.summary);
        let numbers = || summaries().filter(|summary| summary.is_all(FAMILY_NUMBER)).map(|summary| &summary.traits);
        let has_both_marks = numbers().map(decimal_mark).fold(NEITHER, either) == BOTH;
        let has_two_way =
            summaries().any(|summary| summary.traits.has_two_way_value() || summary.has(TRAIT_THREE_DIGITS));
        (has_both_marks && has_two_way)
            || numbers().any(|traits| (0..STYLES).all(|style| traits.has(style, NUMBER_MISMATCH)))
    }
}
