//! What the sampled rows say of each column.

use super::Plan;
use crate::abi::*;
use crate::detect::{Cell, Row};
use crate::schema::{Clues, Declaration, Reading, Stray, Summary, Type};
use crate::source::Source;
use crate::values::{CellReader, Number, formula_text};
use std::convert::Infallible;
use std::net::Ipv4Addr;

/// The sample of one input.
pub(super) struct Sample<'a> {
    pub source: &'a Source,
    /// Each column's field in its rows.
    pub fields: Vec<u32>,
}

impl<'a> Sample<'a> {
    fn cells(&self, index: usize) -> impl Iterator<Item = &'a Cell> + use<'a> {
        let field = self.fields[index] as usize;
        self.source.detected.sample.iter().filter_map(move |row: &Row| row.cells.get(field))
    }
}

impl<'a> Plan<'a> {
    /// A column's cells in the samples.
    pub fn sample(&self, index: usize) -> impl Iterator<Item = &'a Cell> {
        self.samples.iter().flat_map(move |sample| sample.cells(index))
    }

    /// A sampled cell's value, which is the text inside it if it is a formula and its column reads such.
    pub fn value_of<'c>(&self, index: usize, cell: &'c Cell) -> &'c [u8] {
        let reads_formulas = self.columns.all[index].declaration.as_ref().is_none_or(Declaration::unwraps_formulas);
        match formula_text(&cell.value) {
            Some(text) if reads_formulas => text,
            _ => &cell.value,
        }
    }

    pub(super) fn summarize_sample(&self, index: usize) -> Summary {
        match self.options.role.summary(&self.columns.all[index].name) {
            Some(surveyed) => surveyed.clone(),
            None => self.summarize(index, self.sample(index)),
        }
    }

    fn summarize(&self, index: usize, cells: impl Iterator<Item = &'a Cell>) -> Summary {
        let column = &self.columns.all[index];
        let (rules, mut rule) = self.with_own_nulls(index, Reading::TEXT.rule(0, column.candidates));
        // A declared column's formulas are evidence of its numbers' style, and not of text.
        if column.declaration.is_none() {
            rule.flags |= RULE_FORMULAS;
        }
        let mut reader = CellReader::new(&rules, &rule);
        for cell in cells {
            let value = if column.declaration.is_some() { self.value_of(index, cell) } else { &cell.value };
            reader.read(value, cell.quoted, 0);
        }
        let mut summary = Summary::default();
        let Ok(()) = summary.add(&reader.tally, |_| Ok::<_, Infallible>(Stray::default()));
        summary
    }

    /// For each column. The samples must have been summarised.
    pub(super) fn gather_clues(&self) -> Vec<Clues> {
        let role = &self.options.role;
        if role.survey().is_some() {
            return self.columns.all.iter().map(|column| role.clues(&column.name).unwrap_or_default()).collect();
        }
        let mut clues: Vec<Clues> = (0..self.sampled.len()).map(|index| self.address_clues(index)).collect();
        if self.has_two_styles() && self.has_several_inputs() {
            for sample in &self.samples {
                self.add_needed_style(sample, &mut clues);
            }
        }
        clues
    }

    /// Whether all of a column's sampled values are IP addresses.
    pub fn has_addresses(&self, index: usize) -> bool {
        self.clues[index].are_addresses()
    }

    fn address_clues(&self, index: usize) -> Clues {
        if self.declared_type(index).is_some_and(|kind| kind.is_number()) {
            return Clues::default();
        }
        let is_null = self.null_test(index, Reading::of(Type::Bool));
        let mut values =
            self.sample(index).filter(|cell| !is_null(&cell.value, cell.quoted)).map(Cell::text).peekable();
        let has_addresses = values.peek().is_some_and(|first| is_address(first));
        Clues { has_addresses, has_other_values: !values.all(is_address), ..Clues::default() }
    }

    /// Notes the columns in which an input's values depend on the style that it would have if it were read alone.
    fn add_needed_style(&self, sample: &Sample<'a>, clues: &mut [Clues]) {
        let styles = self.blank.spellings.styles;
        let layout = sample.source.layout();
        let has_commas = layout.grammar.dialect.delimiter == b"," && layout.names.all.len() > 1;
        let own = if has_commas { Some(NumberStyle::DECIMAL_POINT) } else { self.style_shown(sample, clues) };
        let Some(own) = styles.iter().position(|&style| Some(style) == own) else { return };
        let is_ambiguous = |cell: &Cell| {
            let text = cell.text();
            text.iter().any(|byte| b".,".contains(byte))
                && styles.iter().all(|&style| Number::scan(text, style).is_some())
        };
        for (index, clues) in clues.iter_mut().enumerate() {
            clues.meets_style[own] = true;
            if has_commas {
                // The other style is weighed only for the other inputs' sake.
                clues.meets_style = [true; STYLES];
            }
            let mut ambiguous = sample.cells(index).filter(|cell| is_ambiguous(cell)).peekable();
            if ambiguous.peek().is_some() {
                // Those that mean null do not count.
                clues.needs_style[own] |= self.summarize(index, ambiguous).values > 0;
            }
        }
    }

    fn style_shown(&self, sample: &Sample<'a>, clues: &[Clues]) -> Option<NumberStyle> {
        let has_numbers = |&index: &usize| {
            let all = &self.sampled[index];
            let is_declared_other = self.declared_type(index).is_some_and(|kind| !kind.is_number());
            all.values > 0
                && all.fits[FAMILY_NUMBER] == all.values
                && !is_declared_other
                && !clues[index].are_addresses()
        };
        let summarize = |index| self.summarize(index, sample.cells(index));
        let summaries: Vec<Summary> = (0..clues.len()).filter(has_numbers).map(summarize).collect();
        self.inference(summaries.iter()).file_style()
    }

    fn declared_type(&self, index: usize) -> Option<Type> {
        self.columns.all[index].declaration.as_ref().map(|declared| declared.kind)
    }
}

/// Whether it is like `192.168.100.200`, or padded like `192.168.001.010`.
fn is_address(value: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(value) else { return false };
    let is_padded_byte = |part: &str| part.len() == 3 && part.parse::<u8>().is_ok();
    let is_padded = || text.split('.').count() == 4 && text.split('.').all(is_padded_byte) && !text.ends_with(".000");
    text.parse::<Ipv4Addr>().is_ok() || is_padded()
}
