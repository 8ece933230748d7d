//! The table that a set of inputs makes: its columns, and the rules by which an engine reads and shapes them.
//! Nothing here reads an input.

mod columns;
mod dataset;
mod drift;
mod mismatch;
mod nulls;
mod samples;
mod scans;
mod selection;
mod shaping;
mod survey;
mod table;

pub use scans::{ColumnRead, Scans};
pub use shaping::{Dedupe, Defines, ShapeOptions, Shaping};
pub use survey::{Survey, TaskShare};
pub use table::{Key, OutputTable};

use crate::dialect::TextOptions;
use crate::infer::{Delimiters, Inference};
use crate::schema::saved::SavedSchema;
use crate::schema::{DatasetSchema, TimeOptions, TypeOptions};
use crate::source::Sources;
use crate::values::Rules;
use anyhow::Result;
use columns::Columns;
use std::sync::Arc;

/// All that is said of the table: by the user, a saved schema, and the dataset that it is added to.
pub struct TableOptions {
    pub text: TextOptions,
    pub types: TypeOptions,
    pub saved: SavedSchema,
    pub dataset: Option<DatasetSchema>,
    pub shaping: Shaping,
    /// The most rows, if some are dropped before they are counted.
    pub row_limit: Option<u64>,
    /// Whether the keys of the saved schema are enforced.
    pub checks_keys: bool,
    /// If other machines have the rest of the table's inputs.
    pub share: Option<TaskShare>,
}

impl TableOptions {
    /// Each key that the saved schema says is unique, as its fields' names.
    fn saved_keys(&self) -> impl Iterator<Item = &[String]> {
        let fields = self.saved.fields.iter().filter(|(_, declaration)| declaration.constraints.unique);
        self.saved.keys.all().map(Vec::as_slice).chain(fields.map(|(name, _)| std::slice::from_ref(name)))
    }

    /// Whether the rows are held until the last has come, to sort or partition them.
    pub fn sorts_all_rows(&self) -> bool {
        self.shaping.options.sort_by.is_some()
            || self.shaping.partition_by.is_some()
            || self.dataset.as_ref().is_some_and(|dataset| !dataset.keys.is_empty())
    }

    /// Whether some pass must look for repeated keys.
    pub fn has_keys(&self) -> bool {
        self.shaping.has_keys() || (self.checks_keys && self.saved_keys().next().is_some())
    }

    /// What all the machines' inputs have shown, once that is known.
    pub fn survey(&self) -> Option<&Survey> {
        self.share.as_ref()?.survey.as_ref()
    }
}

pub struct Plan {
    pub sources: Sources,
    pub columns: Columns,
    pub options: Arc<TableOptions>,
    delimiters: Delimiters,
    /// Rules with no columns.
    blank: Rules,
    /// Each input that has a sample, with each column's field in its rows.
    samples: Vec<(usize, Vec<u32>)>,
}

impl Plan {
    pub fn new(sources: Sources, options: Arc<TableOptions>) -> Result<Self> {
        let layouts =
            || sources.layouts.iter().map(|layout| (&layout.grammar.dialect.delimiter[..], layout.names.all.len()));
        let own_delimiters = Delimiters {
            are_all_commas: layouts().all(|(delimiter, _)| delimiter == b","),
            has_commas: layouts().any(|(delimiter, columns)| delimiter == b"," && columns > 1),
            has_semicolons: layouts().any(|(delimiter, _)| delimiter == b";"),
        };
        let delimiters = options.survey().map_or(own_delimiters, |survey| survey.delimiters);
        let styles = options.types.styles(delimiters.are_all_commas);
        let columns = Columns::new(&sources, &options, styles)?;
        let mut spellings = columns.patterns.spellings(styles, false);
        spellings.has_thousands_flag = options.types.thousands.is_some();
        let blank = Rules::new(spellings, &columns.null_words);
        let sampled = (0..sources.all.len()).filter(|&input| !sources.all[input].detected.sample.is_empty());
        let samples = sampled.map(|input| (input, columns.fields_in(sources.layout_of[input]))).collect();
        Ok(Plan { sources, columns, options, delimiters, blank, samples })
    }

    pub fn inference(&self) -> Inference<'_> {
        Inference {
            columns: &self.columns.all,
            needed: &self.columns.needed,
            in_expressions: &self.columns.in_expressions,
            patterns: &self.columns.patterns,
            styles: self.blank.spellings.styles,
            times: &self.options.types.times,
            delimiters: self.delimiters,
            has_several_inputs: self.has_several_inputs(),
        }
    }

    /// What the options and the schema say of a column's times.
    pub fn times_of(&self, index: usize) -> &TimeOptions {
        self.columns.all[index].declaration.as_ref().map_or(&self.options.types.times, |declared| &declared.times)
    }

    pub fn has_several_inputs(&self) -> bool {
        self.sources.all.len() > 1 || self.options.share.is_some()
    }

    pub fn reads_decimal_commas(&self) -> bool {
        self.blank.spellings.styles.iter().any(|style| style.mark == b',')
    }
}
