//! Which columns one pass reads, and the rules by which an engine reads them in each layout.

use super::Plan;
use crate::abi::*;
use crate::detect::diagnosis::{ColumnCheck, TypeSource};
use crate::dialect::{Dialect, Grammar, Spaces};
use crate::engine::Scan;
use crate::error;
use crate::infer::{COMMA, Candidate, Decision, Formats, Look, POINT, Step, Summary};
use crate::messages::quoted;
use crate::schema::{ColumnFormat, Declaration, Type};
use crate::values::Rules;
use anyhow::Result;

pub struct Scans<'a> {
    pub plan: &'a Plan,
    /// By column.
    decisions: &'a [Decision],
    /// For each rule, its column and how it reads that. A column may have several.
    pub reads: Vec<(usize, ColumnRead)>,
    pub max_record_bytes: u32,
    /// Records are listed as they stand: none is padded, shortened or taken for a header.
    pub is_listing: bool,
    /// Whether each input is a text of its own, so that no tally spans two.
    pub keeps_inputs_apart: bool,
    /// The inputs at which some column's format changes, in order.
    format_changes: Vec<usize>,
    /// An input in which quotes are read as plain text.
    pub unquoted_input: Option<usize>,
}

pub enum ColumnRead {
    /// A value that does not fit is an error, and so is one that has any of the `refused` traits.
    Checked { declaration: Box<Declaration>, source: TypeSource, refused: u32 },
    /// The values are converted, and weighed against every type.
    Inferred,
    /// They are only weighed.
    Weighed,
    /// Counts those that one format of a declared column reads.
    Trial(Candidate),
    /// Counts those that have a look.
    Look(Look),
}

impl Plan {
    /// The columns that a pass converts come first. It also reads those that can refuse a value or bear on a type.
    /// With `None`, it needs no inferred types.
    pub fn scans<'a>(&'a self, formats: &'a Formats, converted: Option<&[usize]>) -> Scans<'a> {
        let columns = &self.columns.all;
        let written = converted.unwrap_or_default();
        let mut reads: Vec<_> = written.iter().map(|&index| (index, self.read_of(index, formats))).collect();
        let mut is_written = vec![false; columns.len()];
        for &index in written {
            is_written[index] = true;
        }

        // One column can settle the decimal mark of another, so neither selecting nor declaring may hide it.
        let infers = converted.is_some() && columns.iter().any(|column| column.declaration.is_none());
        let has_open_style = columns.iter().any(|column| column.takes_affix() && column.formats.len() > 1);
        let needs_other_columns = (formats.probes.other_columns && (infers || has_open_style))
            || (formats.step == Step::Poll && has_open_style);
        let weighs_all = needs_other_columns && self.inference().has_two_styles();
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
            if !is_inferred && (weighs_all || (column.is_spare && infers && !formats.is_settled)) {
                reads.push((index, ColumnRead::Weighed));
            }
        }
        let looks = formats.probes.looks.iter().filter(|(index, _)| is_written[*index]);
        reads.extend(looks.map(|&(index, look)| (index, ColumnRead::Look(look))));

        let decisions = &formats.inferred.decisions;
        let changes = decisions.iter().flat_map(|decision| &decision.changes);
        let mut format_changes: Vec<_> = changes.map(|(input, _)| input.saturating_sub(self.inputs_before())).collect();
        format_changes.sort_unstable();
        let keeps_inputs_apart =
            formats.probes.each_input && (infers || columns.iter().any(|column| column.formats.len() > 1));
        Scans { decisions, reads, keeps_inputs_apart, format_changes, ..self.bare_scans() }
    }

    /// Scans that read no values.
    pub fn bare_scans(&self) -> Scans<'_> {
        Scans {
            plan: self,
            decisions: &[],
            reads: Vec::new(),
            max_record_bytes: u32::MAX,
            is_listing: false,
            keeps_inputs_apart: false,
            format_changes: Vec::new(),
            unquoted_input: None,
        }
    }

    /// Whether a value that does not fit its inferred type is an error. So it is once the first records have decided the
    /// types, or the whole input has under a time zone, where a timestamp may name no one instant.
    pub fn has_fixed_types(&self, formats: &Formats) -> bool {
        formats.is_settled && (self.options.text.infer_rows.is_some() || self.options.types.times.zone.is_some())
    }

    fn read_of(&self, index: usize, formats: &Formats) -> ColumnRead {
        let column = &self.columns.all[index];
        let format = &formats.inferred.decisions[index].format;
        if let Some(declaration) = &column.declaration {
            let (source, refused) = if column.is_bound {
                let mut operands = self.options.dataset.iter().flat_map(|dataset| &dataset.operands);
                let is_operand = operands.any(|(name, _)| *name == column.name);
                (if is_operand { TypeSource::Operand } else { TypeSource::Dataset }, self.lossy_traits(format.kind))
            } else {
                (TypeSource::User, 0)
            };
            return ColumnRead::Checked { declaration: Box::new(declaration.clone()), source, refused };
        }
        if !self.has_fixed_types(formats) {
            return ColumnRead::Inferred;
        }
        // A column that was dropped for having no values must go on having none.
        let is_dropped = column.is_spare && !formats.inferred.output.contains(&index);
        let kind = if is_dropped { Type::Varchar(0) } else { format.kind };
        let declaration = Box::new(Declaration {
            // A formula would have made any other column text.
            reads_formulas: kind == Type::String,
            times: self.options.types.times.clone(),
            ..kind.into()
        });
        // Where the whole input has decided the type, only a local time can be an error.
        let refused = match self.options.text.infer_rows {
            Some(_) => {
                self.refused_traits(&formats.inferred.decisions[index], &formats.evidence.columns[index].summary)
            }
            None => NUMBER_CODE,
        };
        ColumnRead::Checked { declaration, source: TypeSource::FirstRecords, refused }
    }

    /// The rule that reads a column from a field. It adds any words and tables that it needs to `rules`.
    /// `format` is the one that was decided for the field's input.
    pub(super) fn rule(
        &self,
        index: usize,
        read: &ColumnRead,
        format: &ColumnFormat,
        field: u32,
        rules: &mut Rules,
    ) -> Result<ColumnRule> {
        let column = &self.columns.all[index];
        let inferring = |format: &ColumnFormat| {
            let rule = format.rule(field, column.candidates);
            ColumnRule { flags: rule.flags | RULE_FORMULAS, ..rule }
        };
        // Whether 1.250 fits an integer says nothing of what it means. Nor do digits too fine for a time's unit.
        let trial = |format: ColumnFormat| {
            let kind = if format.kind.is_number() { Type::Float(8) } else { format.kind };
            let rule = ColumnFormat { kind, ..format }.rule(field, 0);
            let cuts = if rule.kind == Kind::Timestamp { RULE_CUTS } else { 0 };
            ColumnRule { flags: rule.flags | RULE_DECLARED | RULE_TRIAL | RULE_FORMULAS | cuts, ..rule }
        };
        let mut rule = match *read {
            ColumnRead::Checked { ref declaration, refused, .. } => {
                let format = ColumnFormat { kind: declaration.kind, ..*format };
                let mut rule = declaration.rule(&format, field, rules).map_err(|reason| {
                    error::usage(format!("⟨schema⟩: field {}: {reason}", quoted(&column.name)), "fix the constraint")
                })?;
                if column.has_any_format() {
                    rule.candidates = column.candidates & self.columns.patterns.suiting(rule.kind);
                }
                ColumnRule { refused, ..rule }
            }
            ColumnRead::Inferred => {
                let mut rule = inferring(format);
                self.options.types.times.apply(&mut rule, rules);
                rule
            }
            // These two types have the fast paths that take the most.
            ColumnRead::Weighed if format.kind.is_number() => {
                inferring(&ColumnFormat { style: format.style, ..ColumnFormat::of(Type::Float(8)) })
            }
            ColumnRead::Weighed => inferring(&ColumnFormat::TEXT),
            ColumnRead::Trial(candidate) => {
                let rule = trial(candidate.format(column));
                // A local time counts as it stands, but the zone's own names must be known.
                self.times_of(index).apply(&mut { rule }, rules);
                rule
            }
            ColumnRead::Look(Look::Amount(Candidate { affix, format })) => {
                let style = rules.spellings.styles[format];
                trial(ColumnFormat { style, affix, ..ColumnFormat::of(Type::Float(8)) })
            }
            ColumnRead::Look(look) => ColumnRule {
                flags: RULE_DECLARED | RULE_TRIAL | RULE_LIMITED,
                regex: look.regex().map_or(NO_REGEX, |regex| rules.add_table(&regex.table)),
                ..ColumnFormat::TEXT.rule(field, 0)
            },
        };
        self.add_own_nulls(index, &mut rule, rules);
        Ok(rule)
    }

    /// The traits that a declared column takes, but that would have given this one another type.
    fn refused_traits(&self, Decision { format, changes, .. }: &Decision, first_records: &Summary) -> u32 {
        let [point, comma] = first_records.traits.numbers;
        let own = if format.style.mark == b',' { COMMA } else { POINT };
        let seen = if changes.is_empty() { first_records.traits.numbers[own] } else { point | comma };
        // Until a fraction, or 950 among commas, has shown which mark is which, 1,250 may be one.
        let is_settled =
            seen & NUMBER_FRACTION != 0 || (self.blank.spellings.is_comma_delimited && first_records.has(TRAIT_BARE));
        let grouping =
            NUMBER_SPACED | if self.inference().has_two_styles() && !is_settled { NUMBER_GROUPED } else { 0 };
        let exponents = if seen & NUMBER_FRACTION == 0 { NUMBER_BARE_EXPONENT } else { 0 };
        let traits = match format.kind {
            Type::Int(_) => grouping | NUMBER_FRACTION | NUMBER_SCIENTIFIC,
            Type::Float(_) => grouping | exponents | NUMBER_ROUNDED | NUMBER_LONG_INTEGER,
            Type::Decimal { .. } => grouping | exponents,
            Type::Date => return TRAIT_CLOCK | TRAIT_UNLIKELY_DATE,
            _ => return self.lossy_traits(format.kind) | TRAIT_UNLIKELY_DATE,
        };
        traits & !seen | NUMBER_CODE
    }

    /// The traits of values that a declared column takes, though it loses something of them.
    fn lossy_traits(&self, kind: Type) -> u32 {
        let own = match kind {
            Type::Float(8) => NUMBER_ROUNDED | NUMBER_LONG_INTEGER,
            Type::Timestamp { zoned: true, .. } if self.options.types.times.zone.is_none() => TRAIT_LOCAL,
            _ => 0,
        };
        own | NUMBER_CODE
    }
}

impl Scans<'_> {
    /// Whether an input is read just as an earlier one is, and may share its text.
    pub fn reads_alike(&self, earlier: usize, later: usize) -> bool {
        let layout_of = &self.plan.sources.layout_of;
        let changes_by = |input| self.format_changes.partition_point(|&change| change <= input);
        let are_apart = self.keeps_inputs_apart || [Some(earlier), Some(later)].contains(&self.unquoted_input);
        !are_apart && layout_of[earlier] == layout_of[later] && changes_by(earlier) == changes_by(later)
    }

    /// How an engine reads an input.
    pub fn of_input(&self, input: usize) -> Result<Scan> {
        let plan = self.plan;
        let layout_index = plan.sources.layout_of[input];
        let layout = &plan.sources.layouts[layout_index];
        let fields = plan.columns.fields_in(layout_index);
        let mut rules = plan.blank.clone();
        rules.spellings.trim = layout.grammar.dialect.spaces == Spaces::Trimmed;
        for (index, read) in &self.reads {
            let format = self.decisions[*index].format_of(plan.inputs_before() + input);
            let mut rule = plan.rule(*index, read, format, fields[*index], &mut rules)?;
            if layout.grammar.dialect.unescapes {
                rule.flags &= !RULE_VERBATIM;
            }
            // A field that a record lacks reaches the reader as an empty one, and must be null.
            if rule.flags & RULE_EMPTY_IS_VALUE != 0 && (rule.source >= SOURCE_LABELS || layout.shape.pad_short) {
                rule.missing = rules.extend_words(rule.missing, &[String::new()]);
            }
            rules.columns.push(rule);
        }
        let shape = RecordShape {
            max_record_bytes: layout.shape.max_record_bytes.min(self.max_record_bytes),
            pad_short: layout.shape.pad_short && !self.is_listing,
            drops_empty_extras: layout.shape.drops_empty_extras
                && (layout.shape.trailing_delimiter || !self.is_listing)
                && !plan.strict_families.contains(&plan.origins[layout_index].family),
            ..layout.shape
        };
        let header = if self.is_listing { Vec::new() } else { layout.repeated_header.clone() };
        let grammar = if self.unquoted_input == Some(input) {
            Grammar::new(Dialect { quote: None, ..layout.grammar.dialect.clone() })
        } else {
            layout.grammar.clone()
        };
        Ok(Scan { grammar, shape, header, rules })
    }

    /// For each rule, what it checks its values against.
    pub fn checks(&self) -> Vec<Option<ColumnCheck<'_>>> {
        let checks = self.reads.iter().map(|(index, read)| {
            let ColumnRead::Checked { declaration, source, .. } = read else { return None };
            Some(ColumnCheck { name: &self.plan.columns.all[*index].name, declaration, source: *source })
        });
        checks.collect()
    }

    /// Whether every column is weighed against every type.
    pub fn weighs_all(&self) -> bool {
        let weighed = self.reads.iter().filter(|(_, read)| matches!(read, ColumnRead::Inferred | ColumnRead::Weighed));
        weighed.count() == self.plan.columns.all.iter().filter(|column| !column.is_source).count()
    }

    /// The most bytes that one input's labels have, if a rule reads any.
    pub fn max_label_bytes(&self) -> usize {
        if !self.reads.iter().any(|(index, _)| self.plan.columns.all[*index].label.is_some()) {
            return 0;
        }
        let bytes = |input| self.plan.labels(input).iter().map(String::len).sum();
        (0..self.plan.sources.all.len()).map(bytes).max().unwrap_or(0)
    }
}
