//! How each column is to be read, and the scans that tell an engine so.

use super::Wishes;
use super::columns::{Column, Columns};
use super::sources::Source;
use crate::abi::*;
use crate::detect::Cell;
use crate::dialect::Spaces;
use crate::display::quoted;
use crate::engine::Scan;
use crate::error;
use crate::schema::{Decision, Doubt, Inference, Poll, Reading, Summary};
use crate::values::{CellReader, Rules};
use anyhow::Result;

pub struct Plan<'a> {
    pub sources: &'a [Source],
    pub columns: Columns,
    pub wishes: &'a Wishes<'a>,
    pub is_comma_delimited: bool,
    /// Rules with no columns.
    pub(super) blank: Rules,
    /// For each column, what the samples show; for a part, what the survey does.
    sampled: Vec<Summary>,
    /// For each declared column, its reading.
    declared: Vec<Option<Reading>>,
    pub(super) polls: Vec<Poll>,
}

/// A reading for every column.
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

/// The inputs as one pass reads them.
pub struct Scans<'a> {
    pub each: Vec<Scan<'a>>,
    /// The column that each rule reads.
    pub columns: Vec<usize>,
}

impl<'a> Plan<'a> {
    pub fn new(sources: &'a [Source], wishes: &'a Wishes<'a>) -> Result<Self> {
        let (columns, options) = (Columns::new(sources, wishes)?, wishes.types);
        let is_comma_delimited = match &wishes.part {
            Some(part) => part.survey.is_comma_delimited,
            None => sources.iter().all(|source| source.layout.grammar.dialect.delimiter == b","),
        };
        let styles = options.styles(is_comma_delimited);
        let blank = Rules::new(columns.patterns.spellings(styles, false), &options.nulls);
        let mut plan = Plan {
            sources,
            columns,
            wishes,
            is_comma_delimited,
            blank,
            sampled: Vec::new(),
            declared: Vec::new(),
            polls: Vec::new(),
        };
        plan.sampled = plan.columns.all.iter().map(|column| plan.summarize_sample(column)).collect();
        for (own, surveyed) in plan.sampled.iter_mut().zip(wishes.part.iter().flat_map(|part| &part.survey.columns)) {
            own.clone_from(&surveyed.summary);
        }
        let file_style = Inference::new(&plan.columns.patterns, styles, plan.sampled.iter()).file_style();
        let spellings = (0..plan.columns.all.len()).map(|index| plan.spelling_of(index, file_style));
        (plan.declared, plan.polls) = spellings.collect::<Result<_>>()?;
        Ok(plan)
    }

    /// A column's cells in the samples.
    pub fn sample<'s>(&'s self, column: &'s Column) -> impl Iterator<Item = &'a Cell> + 's {
        self.sources.iter().zip(&column.fields).flat_map(|(source, &field)| {
            source.layout.sample.iter().filter_map(move |row| row.cells.get(field as usize))
        })
    }

    fn summarize_sample(&self, column: &Column) -> Summary {
        let rule = Reading::TEXT.rule(0, column.candidates);
        let mut reader = CellReader::new(&self.blank, &rule);
        for cell in self.sample(column) {
            reader.read(&cell.value, cell.quoted, 0);
        }
        let mut summary = Summary::default();
        summary.add(&reader.tally, 0, self.sources[0].layout.data);
        summary
    }

    /// The types that the samples suggest.
    pub fn hint(&self) -> Typing {
        self.decide(&self.sampled)
    }

    pub fn has_two_styles(&self) -> bool {
        self.blank.spellings.styles.iter().all(|style| style.mark != 0)
    }

    /// What a column says of types, its own or the others'.
    pub fn evidence<'s>(&'s self, summaries: &'s [Summary], index: usize) -> Option<&'s Summary> {
        match &self.declared[index] {
            Some(reading) => reading.kind.is_number().then_some(&self.sampled[index]),
            None => Some(&summaries[index]),
        }
    }

    /// A stray value is told of by the part that holds it.
    fn localized(&self, mut decision: Decision) -> Decision {
        if let (Some(part), Some(Doubt::Stray { first, .. })) = (&self.wishes.part, &mut decision.doubt)
            && std::mem::take(&mut first.input) != part.input
        {
            decision.doubt = None;
        }
        decision
    }

    /// `summaries` has one for each column; those of declared columns say only whether they have values.
    pub fn decide(&self, summaries: &[Summary]) -> Typing {
        let summaries = if self.wishes.part.is_some() { &self.sampled } else { summaries };
        let evidence = (0..summaries.len()).filter_map(|index| self.evidence(summaries, index));
        let inference = Inference::new(&self.columns.patterns, self.blank.spellings.styles, evidence);
        let decide = |index: usize| match &self.declared[index] {
            Some(reading) => Decision { reading: reading.clone(), doubt: None },
            None => self.localized(inference.decide(&summaries[index], self.columns.all[index].candidates)),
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

    /// With a typing, its output comes first, and every column that bears on a type is weighed. Without,
    /// only declared columns are read. `ends` says where each input stops.
    pub fn scans(&self, typing: Option<&Typing>, ends: &[usize]) -> Result<Scans<'a>> {
        let mut columns = typing.map_or(Vec::new(), |typing| typing.output.clone());
        let (written, mut is_written) = (columns.len(), vec![false; self.declared.len()]);
        columns.iter().for_each(|&index| is_written[index] = true);
        // One column can settle the number style of another, so selecting must not hide it.
        let has_two_styles = self.has_two_styles();
        let matters = |column: &Column| match &column.declaration {
            Some(declaration) if declaration.can_refuse() => true,
            declaration => typing.is_some() && (column.is_spare || (has_two_styles && declaration.is_none())),
        };
        columns.extend((0..is_written.len()).filter(|&index| !is_written[index] && matters(&self.columns.all[index])));

        let scan = |(input, (source, &end)): (usize, (&'a Source, &usize))| {
            let layout = &source.layout;
            let mut rules = self.blank.clone();
            rules.spellings.trim = layout.grammar.dialect.spaces == Spaces::Trimmed;
            for (place, &index) in columns.iter().enumerate() {
                let Column { name, fields, declaration, candidates, .. } = &self.columns.all[index];
                let rule = match (declaration, &self.declared[index], typing.filter(|_| place < written)) {
                    (Some(declaration), Some(reading), _) => {
                        declaration.rule(reading, fields[input], &mut rules).map_err(|reason| {
                            error::usage(format!("--schema: field {}: {reason}", quoted(name)), "mend the constraint")
                        })?
                    }
                    (_, _, Some(typing)) => typing.decisions[index].reading.rule(fields[input], *candidates),
                    _ => Reading::of(crate::schema::Type::Bool).rule(fields[input], *candidates),
                };
                if rule.source == SOURCE_NAME {
                    rules.input_name = source.input.path.clone().into_bytes();
                }
                rules.columns.push(rule);
            }
            Ok(Scan {
                text: &source.input.text()[..end],
                start: layout.data,
                grammar: &layout.grammar,
                shape: layout.shape,
                rules,
            })
        };
        Ok(Scans { each: self.sources.iter().zip(ends).enumerate().map(scan).collect::<Result<_>>()?, columns })
    }
}
