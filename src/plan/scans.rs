//! Which columns one pass reads, and the rules by which an engine reads them in each layout.

use super::Plan;
use crate::abi::*;
use crate::detect::diagnosis::{ColumnCheck, TypeSource};
use crate::dialect::Spaces;
use crate::engine::Scan;
use crate::error;
use crate::infer::{ADDRESS_PATTERN, Candidate, Formats, Step, Summary};
use crate::messages::quoted;
use crate::schema::{ColumnFormat, Declaration, Type};
use crate::values::{Regex, RegexUse, Rules};
use anyhow::Result;

pub struct Scans<'a> {
    pub plan: &'a Plan,
    /// For each rule, its column and how it reads that. A column may have several.
    pub reads: Vec<(usize, ColumnRead)>,
    pub max_record_bytes: u32,
    /// Records are listed as they stand: none is padded, shortened or taken for a header.
    pub is_listing: bool,
    /// Whether each input is a text of its own, so that no tally spans two.
    pub keeps_inputs_apart: bool,
}

pub enum ColumnRead {
    /// A value that does not fit is an error, and so is one that has any of the `refused` traits.
    Checked { declaration: Box<Declaration>, source: TypeSource, format: ColumnFormat, refused: u32 },
    /// The values are converted, and weighed against every type.
    Inferred(ColumnFormat),
    /// They are only weighed. The format is one that is likely to take the shortcut.
    Weighed(ColumnFormat),
    /// Counts those that one format of a declared column reads.
    Trial(Candidate),
    /// Counts those that are IP addresses.
    Addresses,
}

impl Plan {
    /// The columns that a pass converts come first. It also reads those that can refuse a value or bear on a type.
    /// With `None`, it needs no inferred types.
    pub fn scans(&self, formats: &Formats, converted: Option<&[usize]>) -> Scans<'_> {
        let columns = &self.columns.all;
        let written = converted.unwrap_or_default();
        let mut reads: Vec<_> = written.iter().map(|&index| (index, self.read_of(index, formats))).collect();
        let mut is_written = vec![false; columns.len()];
        for &index in written {
            is_written[index] = true;
        }

        // One column can settle the decimal mark of another, so neither selecting nor declaring may hide it.
        let infers = converted.is_some() && columns.iter().any(|column| column.declaration.is_none());
        let has_open_style = infers || columns.iter().any(|column| column.takes_affix() && column.formats.len() > 1);
        let weighs_all = !formats.is_settled && has_open_style && self.inference().has_two_styles();
        let is_fixed = self.has_fixed_types(formats);
        for (index, column) in columns.iter().enumerate().filter(|(_, column)| !column.is_source) {
            let is_checked = match &column.declaration {
                Some(declaration) => declaration.can_refuse(),
                None => is_fixed && (column.is_spare || converted.is_none()),
            };
            if formats.step == Step::Poll && column.has_open_format() {
                let candidates = formats.evidence.columns[index].poll.candidates(column);
                reads.extend(candidates.into_iter().map(|candidate| (index, ColumnRead::Trial(candidate))));
            } else if formats.step != Step::Poll && is_checked && !is_written[index] {
                reads.push((index, self.read_of(index, formats)));
            }
            let is_inferred = is_written[index] && column.declaration.is_none();
            let is_weighed = weighs_all || (column.is_spare && infers && !formats.is_settled);
            if is_weighed && !is_inferred {
                let guess = &formats.inferred.decisions[index].format;
                let kind = if guess.kind.is_number() { Type::Float(8) } else { Type::String };
                reads.push((index, ColumnRead::Weighed(ColumnFormat { style: guess.style, ..ColumnFormat::of(kind) })));
            }
            if is_inferred && formats.probes.addresses.contains(&index) {
                reads.push((index, ColumnRead::Addresses));
            }
        }
        let keeps_inputs_apart = formats.probes.each_input && weighs_all;
        Scans { plan: self, reads, max_record_bytes: u32::MAX, is_listing: false, keeps_inputs_apart }
    }

    /// Scans that read no values.
    pub fn listing(&self) -> Scans<'_> {
        Scans { plan: self, reads: Vec::new(), max_record_bytes: u32::MAX, is_listing: true, keeps_inputs_apart: false }
    }

    /// Whether a value that does not fit its inferred type is an error. So it is once the first records have decided the
    /// types, or the whole input has under a time zone, where a timestamp may name no one instant.
    pub fn has_fixed_types(&self, formats: &Formats) -> bool {
        formats.is_settled && (self.options.text.infer_rows.is_some() || self.options.types.times.zone.is_some())
    }

    fn read_of(&self, index: usize, formats: &Formats) -> ColumnRead {
        let column = &self.columns.all[index];
        let mut format = formats.inferred.decisions[index].format.clone();
        if let Some(declaration) = &column.declaration {
            let (source, refused) = if column.is_bound {
                (TypeSource::Dataset, self.lossy_traits(format.kind))
            } else {
                (TypeSource::User, 0)
            };
            return ColumnRead::Checked { declaration: Box::new(declaration.clone()), source, format, refused };
        }
        if !self.has_fixed_types(formats) {
            return ColumnRead::Inferred(format);
        }
        // A column that was dropped for having no values must go on having none.
        if column.is_spare && !formats.inferred.output.contains(&index) {
            format = ColumnFormat::of(Type::Varchar(0));
        }
        let declaration = Box::new(Declaration {
            // A formula would have made any other column text.
            reads_formulas: format.kind == Type::String,
            times: self.options.types.times.clone(),
            ..format.kind.into()
        });
        let refused = self.refused_traits(&format, &formats.evidence.columns[index].summary);
        ColumnRead::Checked { declaration, source: TypeSource::FirstRecords, format, refused }
    }

    /// The rule that reads a column from a field. It adds any words and tables that it needs to `rules`.
    pub(super) fn rule(&self, index: usize, read: &ColumnRead, field: u32, rules: &mut Rules) -> Result<ColumnRule> {
        let column = &self.columns.all[index];
        let mut rule = match read {
            ColumnRead::Checked { declaration, format, refused, .. } => {
                let mut rule = declaration.rule(format, field, rules).map_err(|reason| {
                    error::usage(format!("⟨schema⟩: field {}: {reason}", quoted(&column.name)), "fix the constraint")
                })?;
                if column.has_any_format() {
                    rule.candidates = column.candidates & self.columns.patterns.suiting(rule.kind);
                }
                ColumnRule { refused: *refused, ..rule }
            }
            ColumnRead::Inferred(format) | ColumnRead::Weighed(format) => {
                let mut rule = format.rule(field, column.candidates);
                rule.flags |= RULE_FORMULAS;
                self.options.types.times.apply(&mut rule, rules);
                rule
            }
            ColumnRead::Trial(candidate) => {
                // Whether 1.250 fits an integer says nothing of what it means. Nor do digits too fine for a time's unit.
                let format = candidate.format(column);
                let kind = if format.kind.is_number() { Type::Float(8) } else { format.kind };
                let mut rule = ColumnFormat { kind, ..format }.rule(field, 0);
                rule.flags |= RULE_DECLARED | RULE_TRIAL | RULE_FORMULAS;
                if rule.kind == Kind::Timestamp {
                    rule.flags |= RULE_CUTS;
                }
                rule
            }
            ColumnRead::Addresses => {
                let pattern = Regex::new(ADDRESS_PATTERN, RegexUse::Whole).expect("the pattern is valid");
                let rule = ColumnFormat::TEXT.rule(field, 0);
                ColumnRule {
                    flags: RULE_DECLARED | RULE_TRIAL | RULE_LIMITED,
                    regex: rules.add_table(&pattern.table),
                    ..rule
                }
            }
        };
        self.add_own_nulls(index, &mut rule, rules);
        Ok(rule)
    }

    /// The traits that a declared column takes, but that would have given this one another type.
    fn refused_traits(&self, format: &ColumnFormat, first_records: &Summary) -> u32 {
        let seen = first_records.number_traits(usize::from(format.style.mark == b','));
        // Until a fraction has shown which mark is which, 1,250 may be one.
        let is_style_open = self.inference().has_two_styles() && seen & NUMBER_FRACTION == 0;
        let grouping = NUMBER_SPACED | if is_style_open { NUMBER_GROUPED } else { 0 };
        let traits = match format.kind {
            Type::Int(_) => grouping | NUMBER_FRACTION | NUMBER_SCIENTIFIC,
            Type::Float(_) => grouping | NUMBER_PAST_FLOAT,
            Type::Decimal { .. } => grouping,
            Type::Date => return TRAIT_CLOCK | NUMBER_CODE,
            _ => return self.lossy_traits(format.kind),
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

impl Scans<'_> {
    /// How an engine reads the inputs that have one layout.
    pub fn of_layout(&self, index: usize) -> Result<Scan> {
        let plan = self.plan;
        let layout = &plan.sources.layouts[index];
        let fields = plan.columns.fields_in(index);
        let mut rules = plan.blank.clone();
        rules.spellings.trim = layout.grammar.dialect.spaces == Spaces::Trimmed;
        for (index, read) in &self.reads {
            let mut rule = plan.rule(*index, read, fields[*index], &mut rules)?;
            if layout.grammar.dialect.unescapes {
                rule.flags &= !RULE_VERBATIM;
            }
            // A field that a record lacks reaches the reader as an empty one, and must be null.
            if rule.flags & RULE_EMPTY_IS_VALUE != 0 && (rule.source == SOURCE_ABSENT || layout.shape.pad_short) {
                rule.missing = rules.extend_words(rule.missing, &[String::new()]);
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
    pub fn checks(&self) -> Vec<Option<ColumnCheck<'_>>> {
        let checks = self.reads.iter().map(|(index, read)| {
            let ColumnRead::Checked { declaration, source, .. } = read else { return None };
            Some(ColumnCheck { name: &self.plan.columns.all[*index].name, declaration, source: *source })
        });
        checks.collect()
    }

    /// The longest input name that a rule reads.
    pub fn max_name_bytes(&self) -> usize {
        let reads_names = self.reads.iter().any(|(index, _)| self.plan.columns.all[*index].is_source);
        let lengths = self.plan.sources.all.iter().map(|source| source.input.path.len());
        if reads_names { lengths.max().unwrap_or(0) } else { 0 }
    }
}
