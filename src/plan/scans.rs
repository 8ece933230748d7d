//! Which columns one pass reads, and the rules by which an engine reads them in each layout.

use super::{Plan, Typing};
use crate::abi::*;
use crate::diagnosis::{Check, TypeSource};
use crate::dialect::{Spaces, TextOptions};
use crate::display::quoted;
use crate::engine::Scan;
use crate::error;
use crate::schema::{Declaration, Reading, Summary, Type};
use crate::source::Sources;
use anyhow::Result;

pub struct Scans<'a> {
    plan: &'a Plan<'a>,
    /// The column that each rule reads.
    pub columns: Vec<usize>,
    /// For each rule, how it reads.
    readers: Vec<ColumnReader<'a>>,
    pub max_record_bytes: u32,
    /// Records are listed as they stand: none is padded, shortened or taken for a header.
    is_listing: bool,
}

enum ColumnReader<'a> {
    Declared(&'a Declaration, &'a Reading),
    /// By a type that earlier records decided. A value with any of the traits would have changed that type.
    Fixed {
        source: TypeSource,
        declaration: Box<Declaration>,
        reading: Reading,
        refused: u32,
    },
    /// Its values are weighed as they are converted.
    Inferred(Reading),
}

/// The types under which a pass reads.
#[derive(Clone, Copy)]
pub enum Types<'a> {
    /// The pass finds out whether they are right.
    Tried(&'a Typing),
    /// The same, for a typing that reads only some of the table's columns.
    TriedInPart(&'a Typing),
    /// An earlier pass has, so this one need not read the columns that only bear on them.
    Known(&'a Typing),
}

impl<'a> Types<'a> {
    pub fn typing(self) -> &'a Typing {
        let (Types::Tried(typing) | Types::TriedInPart(typing) | Types::Known(typing)) = self;
        typing
    }
}

impl<'a> Plan<'a> {
    /// With a typing, its output comes first, and every column that bears on a type is weighed. Without,
    /// only the columns that can refuse a value are read.
    pub fn scans(&'a self, types: Option<Types>) -> Scans<'a> {
        let typing = types.map(Types::typing);
        let mut columns = typing.map_or(Vec::new(), |typing| typing.output.clone());
        let written = columns.len();
        let mut is_written = vec![false; self.declared.len()];
        for &index in &columns {
            is_written[index] = true;
        }
        columns.extend((0..is_written.len()).filter(|&index| !is_written[index] && self.matters(index, types)));
        let reader = |(place, &index): (usize, &usize)| self.reader(index, if place < written { typing } else { None });
        let readers = columns.iter().enumerate().map(reader).collect();
        Scans { plan: self, columns, readers, max_record_bytes: u32::MAX, is_listing: false }
    }

    /// Scans that read no values.
    pub fn listing(&'a self) -> Scans<'a> {
        Scans { plan: self, columns: Vec::new(), readers: Vec::new(), max_record_bytes: u32::MAX, is_listing: true }
    }

    /// Whether a column that is not written must be read all the same.
    fn matters(&self, index: usize, types: Option<Types>) -> bool {
        let column = &self.columns.all[index];
        match (&column.declaration, self.fixed()) {
            (Some(declaration), _) => declaration.can_refuse(),
            (None, Some(_)) => column.is_spare || types.is_none(),
            // One column can settle the number style of another, so selecting must not hide it.
            (None, None) => {
                matches!(types, Some(Types::Tried(_) | Types::TriedInPart(_)))
                    && (column.is_spare || self.has_two_styles())
            }
        }
    }

    /// `typing` is given if the column is written.
    fn reader(&'a self, index: usize, typing: Option<&Typing>) -> ColumnReader<'a> {
        let column = &self.columns.all[index];
        if let (Some(declaration), Some(reading)) = (&column.declaration, &self.declared[index]) {
            if !column.is_bound {
                return ColumnReader::Declared(declaration, reading);
            }
            return ColumnReader::Fixed {
                source: TypeSource::Dataset,
                declaration: Box::new(declaration.clone()),
                reading: reading.clone(),
                refused: self.lossy_traits(reading.kind),
            };
        }
        if let Some((fixed, summaries)) = self.fixed() {
            // A column that was dropped for having no values must go on having none.
            let is_dropped = column.is_spare && !fixed.output.contains(&index);
            let reading =
                if is_dropped { Reading::of(Type::Varchar(0)) } else { fixed.decisions[index].reading.clone() };
            let refused = self.refused_traits(&reading, &summaries[index]);
            let declaration = Declaration {
                // A formula would have made any other column text.
                reads_formulas: reading.kind == Type::String,
                times: self.options.types.times.clone(),
                ..reading.kind.into()
            };
            return ColumnReader::Fixed {
                source: TypeSource::FirstRecords,
                declaration: Box::new(declaration),
                reading,
                refused,
            };
        }
        ColumnReader::Inferred(typing.map_or(Reading::of(Type::Bool), |typing| typing.decisions[index].reading.clone()))
    }

    /// The traits that a declared column takes, but that would have given this one another type.
    fn refused_traits(&self, reading: &Reading, first_records: &Summary) -> u32 {
        let seen = first_records.number_traits(usize::from(reading.style.mark == b','));
        // Until a fraction has shown which mark is which, 1,250 may be one.
        let is_style_open = self.has_two_styles() && seen & NUMBER_FRACTION == 0;
        let grouping = NUMBER_SPACED | if is_style_open { NUMBER_GROUPED } else { 0 };
        let traits = match reading.kind {
            Type::Int(_) => grouping | NUMBER_FRACTION | NUMBER_SCIENTIFIC,
            Type::Float(_) => grouping | NUMBER_PAST_FLOAT,
            Type::Decimal { .. } => grouping,
            Type::Date => return TRAIT_CLOCK | NUMBER_CODE,
            _ => return self.lossy_traits(reading.kind),
        };
        traits & !seen | NUMBER_CODE
    }

    /// The traits of values that a declared column takes, though it loses something of them.
    fn lossy_traits(&self, kind: Type) -> u32 {
        let own = match kind {
            Type::Float(8) => NUMBER_PAST_FLOAT,
            Type::Timestamp { zoned: true, .. } if self.options.types.times.zone.is_none() => TRAIT_LOCAL,
            _ => 0,
        };
        own | NUMBER_CODE
    }
}

impl<'a> Scans<'a> {
    pub fn sources(&self) -> &'a Sources {
        self.plan.sources
    }

    pub fn text_options(&self) -> &'a TextOptions {
        self.plan.options.text
    }

    pub fn is_listing(&self) -> bool {
        self.is_listing
    }

    /// How an engine reads the inputs that have one layout.
    pub fn of_layout(&self, index: usize) -> Result<Scan> {
        let plan = self.plan;
        let layout = &plan.sources.layouts[index];
        let fields = plan.columns.fields_in(index);
        let mut rules = plan.blank.clone();
        rules.spellings.trim = layout.grammar.dialect.spaces == Spaces::Trimmed;
        for (&index, reader) in self.columns.iter().zip(&self.readers) {
            let column = &plan.columns.all[index];
            let mut declared = |declaration: &Declaration, reading| {
                let rule = declaration.rule(reading, fields[index], &mut rules);
                rule.map_err(|reason| {
                    error::usage(format!("--schema: field {}: {reason}", quoted(&column.name)), "fix the constraint")
                })
            };
            let mut rule = match reader {
                ColumnReader::Declared(declaration, reading) => declared(declaration, reading)?,
                ColumnReader::Fixed { declaration, reading, refused, .. } => {
                    ColumnRule { refused: *refused, ..declared(declaration, reading)? }
                }
                ColumnReader::Inferred(reading) => {
                    let mut rule = reading.rule(fields[index], column.candidates);
                    rule.flags |= RULE_FORMULAS;
                    plan.options.types.times.apply(&mut rule, &mut rules);
                    rule
                }
            };
            if layout.grammar.dialect.unescapes {
                rule.flags &= !RULE_VERBATIM;
            }
            plan.add_own_nulls(index, &mut rule, &mut rules);
            // A field that a record lacks reaches the reader as an empty one, and must be null.
            if rule.flags & RULE_EMPTY_IS_VALUE != 0 && (rule.source == SOURCE_ABSENT || layout.shape.pad_short) {
                rule.missing = rules.extend_words(rule.missing, &[String::new()]);
            }
            if column.has_any_format() {
                rule.candidates = column.candidates & plan.columns.patterns.suiting(rule.kind);
            }
            rules.columns.push(rule);
        }
        let shape = RecordShape {
            max_record_bytes: layout.shape.max_record_bytes.min(self.max_record_bytes),
            pad_short: layout.shape.pad_short && !self.is_listing,
            drops_empty_extras: layout.shape.drops_empty_extras
                && (layout.shape.trailing_delimiter || !self.is_listing),
            ..layout.shape
        };
        let header = if self.is_listing { Vec::new() } else { layout.repeated_header.clone() };
        Ok(Scan { grammar: layout.grammar.clone(), shape, header, rules })
    }

    /// For each rule, what it checks its values against.
    pub fn checks(&self) -> Vec<Option<Check<'_>>> {
        let names = self.columns.iter().map(|&index| self.plan.columns.all[index].name.as_str());
        let checks = names.zip(&self.readers).map(|(name, reader)| match reader {
            ColumnReader::Declared(declaration, _) => Some(Check { name, declaration, source: TypeSource::User }),
            ColumnReader::Fixed { declaration, source, .. } => Some(Check { name, declaration, source: *source }),
            ColumnReader::Inferred(_) => None,
        });
        checks.collect()
    }

    /// The longest input name that a rule reads.
    pub fn max_name_bytes(&self) -> usize {
        let reads_names = self.columns.iter().any(|&index| self.plan.columns.all[index].is_source);
        if reads_names {
            self.plan.sources.all.iter().map(|source| source.input.path.len()).max().unwrap_or(0)
        } else {
            0
        }
    }
}
