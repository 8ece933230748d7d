//! The table that a set of inputs makes: its columns, their types, and the rules that tell an engine so.

mod cluster;
mod columns;
mod dataset;
mod drift;
mod mismatch;
mod nulls;
mod samples;
mod scans;
mod selection;
mod shaping;
mod spelling;
mod survey;
mod table;

pub use cluster::{Brief, ClusterOptions, Role};
pub use mismatch::SchemaMismatch;
pub use scans::{Scans, Types};
pub use shaping::{Arrangement, Dedupe, Defines, ShapeOptions, Shaping};
pub use spelling::{INPUTS_DIFFER, READ_APART, Search};
pub use survey::Survey;
pub use table::{Key, OutputTable};

use crate::abi::*;
use crate::dialect::TextOptions;
use crate::schema::{Clues, Decision, Declaration, Doubt, Inference, Poll, Reading, Summary, TimeOptions, TypeOptions};
use crate::source::Sources;
use crate::values::Rules;
use anyhow::Result;
use columns::Columns;
use samples::Sample;

/// All that the user says of the table.
pub struct TableOptions<'a> {
    pub text: &'a TextOptions,
    pub types: &'a TypeOptions,
    /// What a saved schema declares.
    pub saved: Vec<(String, Declaration)>,
    pub shaping: &'a Shaping,
    /// The most rows, if some are dropped before they are counted.
    pub limit: Option<u64>,
    /// Whether the keys of the saved schema are enforced.
    pub checks_keys: bool,
    pub role: Role,
}

impl TableOptions<'_> {
    /// Each key that the saved schema says is unique, as its fields' names.
    fn saved_keys(&self) -> impl Iterator<Item = &[String]> {
        let fields = self.saved.iter().filter(|(_, declaration)| declaration.constraints.unique);
        self.types.keys.all().map(Vec::as_slice).chain(fields.map(|(name, _)| std::slice::from_ref(name)))
    }

    /// Whether the rows are held until the last has come, to sort or partition them.
    pub fn sorts_all_rows(&self) -> bool {
        let Arrangement { sort_by, partition_by, .. } = &self.shaping.arrangement;
        sort_by.is_some()
            || partition_by.is_some()
            || self.types.dataset.as_ref().is_some_and(|dataset| !dataset.keys.is_empty())
    }

    /// Whether some pass must look for repeated keys.
    pub fn has_keys(&self) -> bool {
        self.shaping.has_keys() || (self.checks_keys && self.saved_keys().next().is_some())
    }
}

pub struct Plan<'a> {
    pub sources: &'a Sources,
    pub columns: Columns,
    pub options: &'a TableOptions<'a>,
    pub search: Search,
    is_comma_delimited: bool,
    has_semicolons: bool,
    /// Rules with no columns.
    blank: Rules,
    /// Of the inputs that have one.
    samples: Vec<Sample<'a>>,
    /// For each column, what the samples show; for a part, what the survey does.
    sampled: Vec<Summary>,
    clues: Vec<Clues>,
    /// For each declared column, its reading.
    declared: Vec<Option<Reading>>,
    polls: Vec<Poll>,
    /// The types that a pass has decided, and the summaries that decided them.
    settled: Option<(Typing, Vec<Summary>)>,
}

/// A reading for every column.
#[derive(Clone)]
pub struct Typing {
    pub decisions: Vec<Decision>,
    /// The columns that the table is made from.
    pub output: Vec<usize>,
    /// The columns that expressions name, and that are text only for want of values.
    pub blank: Vec<usize>,
}

impl Typing {
    pub fn readings(&self) -> impl Iterator<Item = (usize, &Reading)> {
        self.output.iter().map(|&index| (index, &self.decisions[index].reading))
    }

    pub fn storages(&self) -> Vec<Storage> {
        self.readings().map(|(_, reading)| reading.kind.storage()).collect()
    }
}

impl<'a> Plan<'a> {
    pub fn new(sources: &'a Sources, options: &'a TableOptions<'a>, search: Search) -> Result<Self> {
        let columns = Columns::new(sources, options)?;
        let is_comma_delimited = match options.role.survey() {
            Some(survey) => survey.is_comma_delimited,
            None => sources.layouts.iter().all(|layout| layout.grammar.dialect.delimiter == b","),
        };
        let has_semicolons = match options.role.survey() {
            Some(survey) => survey.has_semicolons,
            None => sources.layouts.iter().any(|layout| layout.grammar.dialect.delimiter == b";"),
        };
        let styles = options.types.styles(is_comma_delimited);
        let mut spellings = columns.patterns.spellings(styles, false);
        spellings.has_thousands_flag = options.types.thousands.is_some();
        let blank = Rules::new(spellings, &columns.null_words);
        let sampled_inputs =
            sources.all.iter().zip(&sources.layout_of).filter(|(source, _)| !source.detected.sample.is_empty());
        let samples =
            sampled_inputs.map(|(source, &layout)| Sample { source, fields: columns.fields_in(layout) }).collect();
        let mut plan = Plan {
            sources,
            columns,
            options,
            search,
            is_comma_delimited,
            has_semicolons,
            blank,
            samples,
            sampled: Vec::new(),
            clues: Vec::new(),
            declared: Vec::new(),
            polls: Vec::new(),
            settled: None,
        };
        plan.sampled = (0..plan.columns.all.len()).map(|index| plan.summarize_sample(index)).collect();
        plan.clues = plan.gather_clues();
        let file_style = plan.sampled_inference().file_style();
        let spellings = (0..plan.columns.all.len()).map(|index| plan.spelling_of(index, file_style));
        (plan.declared, plan.polls) = spellings.collect::<Result<_>>()?;
        Ok(plan)
    }

    /// What flags and the schema say of a column's times.
    pub fn times_of(&self, index: usize) -> &TimeOptions {
        self.columns.all[index].declaration.as_ref().map_or(&self.options.types.times, |declared| &declared.times)
    }

    fn inference<'s>(&self, columns: impl Iterator<Item = &'s Summary>) -> Inference<'_> {
        let times = &self.options.types.times;
        Inference::new(&self.columns.patterns, self.blank.spellings.styles, times, self.has_semicolons, columns)
    }

    fn sampled_inference(&self) -> Inference<'_> {
        let telling = self.sampled.iter().zip(&self.clues).filter(|(_, clues)| !clues.are_addresses());
        self.inference(telling.map(|(summary, _)| summary))
    }

    /// The types that the samples suggest.
    pub fn hint(&self) -> Typing {
        self.decide(&self.sampled)
    }

    /// The types that a pass has decided, if one has.
    pub fn settled(&self) -> Option<&Typing> {
        self.settled.as_ref().map(|(typing, _)| typing)
    }

    pub fn settle(&mut self, typing: Typing, summaries: Vec<Summary>) {
        self.settled = Some((typing, summaries));
    }

    /// The types, if a misfit is a fault. So it is once the first records have decided them under `--infer-rows`,
    /// or the whole input has under `--timezone`, where a timestamp may name no one instant.
    fn fixed(&self) -> Option<&(Typing, Vec<Summary>)> {
        let is_fixed = self.options.text.infer_rows.is_some() || self.options.types.times.zone.is_some();
        if is_fixed { self.settled.as_ref() } else { None }
    }

    /// Whether both read each declared column in the same way.
    pub fn declares_as(&self, other: &Plan) -> bool {
        self.declared == other.declared
    }

    /// Other tasks of a cluster may have the others.
    pub fn has_several_inputs(&self) -> bool {
        self.sources.all.len() > 1 || !self.options.role.is_whole()
    }

    fn has_two_styles(&self) -> bool {
        self.blank.spellings.styles.iter().all(|style| style.mark != 0)
    }

    pub fn reads_decimal_commas(&self) -> bool {
        self.blank.spellings.styles.iter().any(|style| style.mark == b',')
    }

    /// What a column says of types, its own or the others'.
    fn evidence<'s>(&'s self, summaries: &'s [Summary], index: usize) -> Option<&'s Summary> {
        match &self.declared[index] {
            Some(reading) => reading.kind.is_number().then_some(&self.sampled[index]),
            None => Some(&summaries[index]),
        }
    }

    /// The columns whose points are read as decimal, since a dataset has made them numbers, though nothing shows that.
    pub fn guessed_points(&self) -> impl Iterator<Item = usize> {
        let inference = self.sampled_inference();
        (0..self.declared.len()).filter(move |&index| {
            self.columns.all[index].is_bound
                && self.declared[index].as_ref().is_some_and(|reading| reading.style.mark == b'.')
                && inference.decide(&self.sampled[index], self.clues[index], 0).doubt == Some(Doubt::PointOrThousands)
        })
    }

    /// `summaries` has one for each column; those of declared columns say only whether they have values.
    pub fn decide(&self, summaries: &[Summary]) -> Typing {
        if let Some((typing, _)) = self.fixed() {
            return typing.clone();
        }
        let role = &self.options.role;
        let summaries = if role.survey().is_some() { &self.sampled } else { summaries };
        let telling = (0..summaries.len()).filter(|&index| !self.clues[index].are_addresses());
        let inference = self.inference(telling.filter_map(|index| self.evidence(summaries, index)));
        let decide = |index: usize| match &self.declared[index] {
            Some(reading) => Decision { reading: reading.clone(), doubt: None },
            None => {
                let candidates = self.columns.all[index].candidates;
                role.localize(inference.decide(&summaries[index], self.clues[index], candidates))
            }
        };
        // A spare column stays if it has values, or stands before one that has.
        let is_empty = |index: usize| self.columns.all[index].is_spare && summaries[index].traits & TRAIT_PRESENT == 0;
        let last_spare = (0..summaries.len()).rfind(|&index| self.columns.all[index].is_spare && !is_empty(index));
        let output =
            self.columns.needed.iter().copied().filter(|&index| !is_empty(index) || Some(index) < last_spare).collect();
        let is_blank = |&index: &usize| self.declared[index].is_none() && summaries[index].values == 0;
        let blank = self.columns.in_expressions.iter().copied().filter(is_blank).collect();
        Typing { blank, decisions: (0..summaries.len()).map(decide).collect(), output }
    }
}
