//! The table's columns: matched by name across the inputs, with what the user says of each.

use super::TableOptions;
use super::labels::Label;
use crate::abi::*;
use crate::detect::MAX_COLUMNS;
use crate::dialect::column_names;
use crate::error;
use crate::messages::{column_option, listed, nearest, quoted};
use crate::schema::{Column, Declaration, TimeFormat, Type, TypeOptions};
use crate::source::{Sources, check_headings};
use crate::values::{CENTURY_START, Patterns};
use anyhow::Result;
use foldhash::HashMap;

/// One use of `--date-format` or `--timestamp-format`.
pub struct FormatFlag {
    pub option: &'static str,
    pub argument: String,
    /// The column that it names, if it names one.
    pub column: Option<usize>,
    pub pattern: u8,
}

/// A column that is read, or one that is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    Read(usize),
    Derived(usize),
}

#[derive(Default)]
pub struct Columns {
    pub all: Vec<Column>,
    /// The names of those that are computed.
    pub derived: Vec<String>,
    /// Those of them that are written, sorted by or part of a key, in order.
    pub stored: Vec<usize>,
    /// Those to write, in order, and those to sort by, with whether each is descending.
    pub written: Vec<Pick>,
    pub order: Vec<(Pick, bool)>,
    /// The names of those that are left out.
    pub dropped: Vec<String>,
    /// The number of leading sort keys that are partition keys.
    pub partition_keys: usize,
    /// The columns of each unique key, and those by which duplicates are dropped, if any are.
    pub unique: Vec<Vec<Pick>>,
    pub dedupe: Vec<Pick>,
    /// Those that must have a value in each row that is written, each as an error names it.
    pub required: Vec<(Pick, String)>,
    /// Those of `all` that are written, then the others that expressions, keys or sorting need.
    pub needed: Vec<usize>,
    pub in_expressions: Vec<usize>,
    pub patterns: Patterns,
    pub format_flags: Vec<FormatFlag>,
    /// Those that `--null` gives to all.
    pub null_words: Vec<String>,
    pub warnings: Vec<String>,
    /// For each layout, the column of each of its fields.
    pub(super) of_fields: Vec<Vec<usize>>,
    pub(super) labels: Vec<Label>,
    /// Which of the user's renames found a folder's key.
    pub(super) renames_used: Vec<usize>,
    pub(super) by_name: HashMap<String, usize>,
    /// Other inputs may have the columns that these lack.
    pub(super) is_partial: bool,
}

impl Columns {
    pub fn new(sources: &Sources, options: &TableOptions, styles: [NumberStyle; STYLES]) -> Result<Columns> {
        let types = &options.types;
        let is_partial = options.share.is_some() && options.survey().is_none();
        let mut columns = Columns { is_partial, ..Columns::default() };
        for (name, is_spare) in options.survey().iter().flat_map(|survey| &survey.columns) {
            let index = columns.add(name);
            columns.all[index].is_spare = *is_spare;
        }
        // A schema says which columns belong. A task's inputs are checked with those of the others.
        if options.saved.fields.is_empty() && options.share.is_none() && sources.layouts.len() > 1 {
            check_headings(&sources.headings())?;
        }
        columns.gather(sources, &options.saved.fields)?;
        columns.add_folder_columns(sources, options);
        if !columns.is_partial {
            if types.allow_missing || options.saved.allows_missing_columns {
                columns.add_missing(options);
            }
            columns.add_absent(options);
        }
        columns.warn_of_drift(sources, options);
        columns.match_schema(sources, options)?;
        columns.bind(options);
        columns.declare(types)?;
        columns.share_out_nulls(&types.nulls, options.share.is_none());
        columns.add_formats(types)?;
        if let Some(name) = &types.source_column {
            columns.add_source_column(name)?;
        }
        columns.select(options)?;
        for column in &mut columns.all {
            column.list_formats(styles, &columns.patterns);
            if let (Some(Declaration { kind, .. }), []) = (&column.declaration, &column.formats[..]) {
                let example = if *kind == Type::Time { "%H:%M" } else { "%Y-%m-%d" };
                let example = column_option("date_format", &column.name, example);
                let what =
                    format!("column {} is declared {kind}, and its format reads no {kind}", quoted(&column.name));
                return Err(error::usage(what, format!("give a format that suits a {kind}, as in {example}")));
            }
        }
        Ok(columns)
    }

    /// For each column, the index of its field in one layout, or one of the `SOURCE_` constants.
    pub fn fields_in(&self, layout: usize) -> Vec<u32> {
        let mut fields: Vec<u32> =
            self.all.iter().map(|column| column.label.map_or(SOURCE_ABSENT, |label| SOURCE_LABELS + label)).collect();
        for (field, &column) in self.of_fields[layout].iter().enumerate() {
            fields[column] = field as u32;
        }
        fields
    }

    /// The index of the column of that name, which is added if it is new.
    pub(super) fn add(&mut self, name: &str) -> usize {
        let index = *self.by_name.entry(name.into()).or_insert(self.all.len());
        if index == self.all.len() {
            self.all.push(Column::new(name));
        }
        index
    }

    fn gather(&mut self, sources: &Sources, saved: &[(String, Declaration)]) -> Result<()> {
        for layout in &sources.layouts {
            let names = &layout.names;
            let mut columns = Vec::new();
            for (field, name) in names.all.iter().enumerate() {
                // With no header, a saved schema's fields go by position.
                let is_numbered = !layout.has_header && *name == column_names::numbered(field);
                let index = match saved.get(field) {
                    Some((saved, _)) if is_numbered => self.add(saved),
                    _ => self.add(name),
                };
                self.all[index].is_spare &= field >= names.all.len() - names.unnamed_last;
                columns.push(index);
            }
            self.of_fields.push(columns);
        }
        if self.all.len() > MAX_COLUMNS {
            return Err(error::data(
                format!("the inputs have {} columns between them, past the limit of {MAX_COLUMNS}", self.all.len()),
                "import them apart",
            ));
        }
        Ok(())
    }

    /// Adds the schema's fields that no input has, unless they are required. Each follows the field before it in the schema.
    fn add_missing(&mut self, options: &TableOptions) {
        let mut places: Vec<(Option<usize>, usize)> = (0..self.all.len()).map(|index| (Some(index), 0)).collect();
        let mut previous = (None, 0);
        for (name, declaration) in &options.saved.fields {
            if let Some(&index) = self.by_name.get(name) {
                previous = places[index];
            } else if !declaration.constraints.required && Some(name) != options.types.source_column.as_ref() {
                let index = self.add(name);
                self.all[index].is_spare = false;
                previous = (previous.0, index + 1);
                places.push(previous);
            }
        }
        let mut placed: Vec<_> =
            places.into_iter().zip(std::mem::take(&mut self.all).into_iter().enumerate()).collect();
        placed.sort_by_key(|(place, _)| *place);
        let mut moved_to = vec![0; placed.len()];
        for (new, (_, (old, column))) in placed.into_iter().enumerate() {
            moved_to[old] = new;
            self.all.push(column);
        }
        for index in self.of_fields.iter_mut().flatten().chain(self.by_name.values_mut()) {
            *index = moved_to[*index];
        }
    }

    pub(super) fn unknown(&self, name: &str) -> (String, String) {
        let names = || self.all.iter().map(|column| &column.name).chain(&self.derived).map(String::as_str);
        let hint = match nearest(name, names()) {
            Some(nearest) => format!("did you mean {}?", quoted(nearest)),
            None => format!("the columns are {}", listed(names().map(quoted), 8)),
        };
        (format!("there is no column {}", quoted(name)), hint)
    }

    pub(super) fn not_found(&self, flag: &str, name: &str) -> anyhow::Error {
        let (what, hint) = self.unknown(name);
        error::usage(format!("{flag}: {what}"), hint)
    }

    fn find(&self, flag: &str, name: &str) -> Result<Option<usize>> {
        let found = self.by_name.get(name).or(self.by_name.get(name.trim())).copied();
        if found.is_some() || self.is_partial { Ok(found) } else { Err(self.not_found(flag, name)) }
    }

    fn declare(&mut self, options: &TypeOptions) -> Result<()> {
        // `--timezone` overrides a schema's type, but not one that `--type` gives.
        for declaration in self.all.iter_mut().filter_map(|column| column.declaration.as_mut()) {
            if let Type::Timestamp { zoned, .. } = &mut declaration.kind {
                *zoned |= options.times.zone.is_some() || declaration.times.zone.is_some();
            }
        }
        for &(ref name, kind) in &options.types {
            let Some(index) = self.find("⟨type⟩", name)? else { continue };
            let saved = self.all[index].declaration.take();
            self.all[index].declaration = Some(saved.map_or(kind.into(), |saved| saved.retyped(kind)));
        }
        for column in &mut self.all {
            column.is_spare &= column.declaration.is_none();
            if let Some(Declaration { standard: Some(standard), .. }) = &mut column.declaration {
                standard.fill_marks(options.decimal_comma, options.thousands);
            }
            if let Some(Declaration { kind: Type::Timestamp { unit, .. }, times, .. }) = &mut column.declaration {
                *times = options.times.or(times);
                *unit = times.unit.unwrap_or(*unit);
            }
            if options.all_strings {
                column.declaration.get_or_insert(Declaration { verbatim: true, ..Type::String.into() });
            }
        }
        Ok(())
    }

    /// The formats for one column are the only ones that it may have; a format for all is preferred to the built-in ones.
    fn add_formats(&mut self, options: &TypeOptions) -> Result<()> {
        let century_start = options.century_start.unwrap_or(CENTURY_START);
        let mut of_columns = vec![Vec::new(); self.all.len()];
        let mut shared = Patterns::BUILT_IN;
        let dates = options.date_format.iter().map(|text| ("date_format", text));
        for (option, text) in dates.chain(options.timestamp_format.iter().map(|text| ("timestamp_format", text))) {
            let flag = &format!("⟨{option}⟩");
            if let Some((name, format)) = text.rsplit_once('=') {
                let Some(index) = self.find(flag, name)? else { continue };
                of_columns[index].push((option, text, format));
            } else {
                let pattern = self.pattern(flag, &[text], century_start)?;
                shared |= 1 << pattern;
                self.format_flags.push(FormatFlag { option, argument: text.clone(), column: None, pattern });
            }
        }
        for (index, flags) in of_columns.into_iter().enumerate() {
            let mut own = 0;
            if let Some(&(option, text, _)) = flags.first() {
                let formats: Vec<&str> = flags.iter().map(|&(.., format)| format).collect();
                let pattern = self.pattern(&format!("⟨{option}⟩"), &formats, century_start)?;
                own = 1 << pattern;
                self.format_flags.push(FormatFlag { option, argument: text.clone(), column: Some(index), pattern });
            } else if let Some(declaration) =
                self.all[index].declaration.clone().filter(|saved| !saved.formats.is_empty())
            {
                let century_start = options.century_start.or(declaration.century_start).unwrap_or(CENTURY_START);
                let built_in = if let [only] = &declaration.formats[..] { self.patterns.built_in(only) } else { None };
                own =
                    1 << built_in.map_or_else(|| self.pattern("⟨schema⟩", &declaration.formats, century_start), Ok)?;
            }
            if let Some(Declaration { kind, standard: Some(standard), .. }) = &mut self.all[index].declaration {
                // A flag's format takes the place of the standard's default.
                if own != 0 {
                    standard.time_format = TimeFormat::Given;
                } else if standard.time_format == TimeFormat::Default {
                    let offered = shared & !Patterns::BUILT_IN & self.patterns.suiting(kind.kind());
                    if offered != 0 {
                        standard.time_format = TimeFormat::Given;
                    }
                    own = offered | if *kind == Type::Time { 1 << CLOCK_PATTERN } else { 1 << ISO_PATTERN };
                }
            }
            self.all[index].candidates = if own == 0 { shared } else { own };
        }
        Ok(())
    }

    fn pattern(&mut self, flag: &str, formats: &[impl AsRef<str>], century_start: u16) -> Result<u8> {
        let hint = "formats look like %d/%m/%Y or %Y-%m-%d %H:%M:%S%.f";
        let names = listed(formats.iter().map(|format| quoted(format.as_ref())), usize::MAX);
        let refuse = |reason| error::usage(format!("{flag}: cannot use {names}: {reason}"), hint);
        self.patterns.add(formats, century_start).map_err(refuse)
    }
}
