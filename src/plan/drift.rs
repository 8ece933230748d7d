//! Warnings about inputs whose columns differ. What many inputs have in common is told once.

use super::TableOptions;
use super::columns::Columns;
use crate::abi::SOURCE_ABSENT;
use crate::messages::{counted, listed, quoted};
use crate::source::{Source, Sources, and_others};
use foldhash::HashMap;

/// The most columns that one warning names, and the most sets of absent columns that get a warning each.
const SHOWN: usize = 5;

impl Columns {
    pub(super) fn warn_of_drift(&mut self, sources: &Sources, options: &TableOptions) {
        self.warn_of_absences(sources);
        if !options.text.clean_names {
            self.warn_of_case();
        }
        // Another machine's input may have the column.
        if options.share.is_none() {
            self.warn_of_renames(sources, &options.text.renames);
        }
    }

    fn warn_of_absences(&mut self, sources: &Sources) {
        let absent_from = |layout: usize| {
            let columns = self.all.iter().zip(self.fields_in(layout));
            let absent = columns.filter(|(column, field)| *field == SOURCE_ABSENT && !column.is_spare);
            listed(absent.map(|(column, _)| quoted(&column.name)), SHOWN)
        };
        let absent: Vec<String> = (0..sources.layouts.len()).map(absent_from).collect();
        // Each set of absent columns, with the first input that lacks it and the number that do.
        let mut groups: Vec<(&str, &Source, u64)> = Vec::new();
        let mut other_inputs = 0;
        for (source, &layout) in sources.all.iter().zip(&sources.layout_of) {
            match groups.iter().position(|(columns, ..)| *columns == absent[layout]) {
                _ if absent[layout].is_empty() => {}
                Some(index) => groups[index].2 += 1,
                None if groups.len() < SHOWN => groups.push((&absent[layout], source, 1)),
                None => other_inputs += 1,
            }
        }
        for (columns, first, inputs) in groups {
            let names = and_others(&first.input.name(), inputs);
            let (lack, their) = if inputs == 1 { ("lacks", "its") } else { ("lack", "their") };
            self.warnings.push(format!("{names} {lack} {columns}, so {their} rows are null there"));
        }
        if other_inputs > 0 {
            self.warnings
                .push(format!("other columns are absent, and so null, in {}", counted(other_inputs, "more input")));
        }
    }

    fn warn_of_case(&mut self) {
        let mut first_spelling = HashMap::default();
        let mut pairs = Vec::new();
        for column in &self.all {
            let first = *first_spelling.entry(column.name.to_lowercase()).or_insert(&column.name);
            if *first != column.name {
                pairs.push(format!("{} and {}", quoted(first), quoted(&column.name)));
            }
        }
        if !pairs.is_empty() {
            let what = "some names differ only in case, and DuckDB and Spark cannot tell such columns apart";
            self.warnings.push(format!("{what}: {}; see ⟨clean_names⟩ and ⟨rename⟩", listed(pairs, SHOWN)));
        }
    }

    fn warn_of_renames(&mut self, sources: &Sources, renames: &[(String, String)]) {
        for (index, (old, _)) in renames.iter().enumerate() {
            let is_in_header = sources.layouts.iter().any(|layout| layout.names.renames_used.contains(&index));
            if !is_in_header && !self.renames_used.contains(&index) {
                let (what, hint) = self.unknown(old);
                self.warnings.push(format!("⟨rename⟩ has no effect, since {what}; {hint}"));
            }
        }
    }
}
