//! The table's columns: matched by name across the inputs, with what the user says of each.

use super::Wishes;
use super::sources::Source;
use crate::abi::*;
use crate::detect::MAX_COLUMNS;
use crate::display::{listed, nearest, quoted};
use crate::error;
use crate::schema::{Declaration, Type, TypeOptions};
use crate::values::Patterns;
use anyhow::Result;
use foldhash::HashMap;

pub struct Column {
    pub name: String,
    /// For each input, the index of its field there.
    pub fields: Vec<u32>,
    pub declaration: Option<Declaration>,
    /// The patterns that its values may have.
    pub candidates: u32,
    /// It goes if it has no values.
    pub is_spare: bool,
}

impl Column {
    /// Whether it holds its input's name.
    pub fn is_source(&self) -> bool {
        self.fields[0] == SOURCE_NAME
    }
}

/// A column that is read, or one that is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    Read(usize),
    Derived(usize),
}

pub struct Columns {
    pub all: Vec<Column>,
    /// The names of those that are computed.
    pub derived: Vec<String>,
    /// Those to write, in order, and those to sort by, with whether each is descending.
    pub written: Vec<Pick>,
    pub order: Vec<(Pick, bool)>,
    /// Those of `all` that are written, then the others that expressions or sorting need.
    pub needed: Vec<usize>,
    pub in_expressions: Vec<usize>,
    pub patterns: Patterns,
    pub warnings: Vec<String>,
    pub(super) by_name: HashMap<String, usize>,
    /// Other inputs may have the columns that these lack.
    is_partial: bool,
}

impl Columns {
    pub fn new(sources: &[Source], wishes: &Wishes) -> Result<Columns> {
        let (options, saved, shaping) = (wishes.types, &wishes.saved, wishes.shaping);
        let mut columns = Columns {
            all: Vec::new(),
            derived: Vec::new(),
            written: Vec::new(),
            order: Vec::new(),
            needed: Vec::new(),
            in_expressions: Vec::new(),
            patterns: Patterns::default(),
            warnings: Vec::new(),
            by_name: HashMap::default(),
            is_partial: wishes.is_partial,
        };
        for surveyed in wishes.part.iter().flat_map(|part| &part.survey.columns) {
            columns.named(&surveyed.name, vec![SOURCE_ABSENT; sources.len()]).is_spare = surveyed.is_spare;
        }
        columns.gather(sources, saved)?;
        columns.declare(options, saved)?;
        columns.add_formats(options)?;
        if let Some(name) = &options.source_column {
            columns.require_new("--source-column", name)?;
            let column = columns.named(name, vec![SOURCE_NAME; sources.len()]);
            (column.declaration, column.is_spare) =
                (Some(Declaration { verbatim: true, ..Type::String.into() }), false);
        }
        columns.select(options, shaping)?;
        Ok(columns)
    }

    /// The column of that name, which is added if it is new.
    fn named(&mut self, name: &str, fields: Vec<u32>) -> &mut Column {
        let index = *self.by_name.entry(name.into()).or_insert(self.all.len());
        if index == self.all.len() {
            self.all.push(Column {
                name: name.into(),
                fields,
                declaration: None,
                candidates: Patterns::BUILT_IN,
                is_spare: true,
            });
        }
        &mut self.all[index]
    }

    fn gather(&mut self, sources: &[Source], saved: &[(String, Declaration)]) -> Result<()> {
        for (input, Source { layout, .. }) in sources.iter().enumerate() {
            for (field, name) in layout.names.iter().enumerate() {
                // With no header, a saved schema's fields go by position.
                let name = saved
                    .get(field)
                    .filter(|_| !layout.has_header && *name == format!("column_{}", field + 1))
                    .map_or(name, |(saved, _)| saved);
                let column = self.named(name, vec![SOURCE_ABSENT; sources.len()]);
                column.fields[input] = field as u32;
                column.is_spare &= field >= layout.names.len() - layout.unnamed_last;
            }
        }
        if self.all.len() > MAX_COLUMNS {
            return Err(error::data(
                format!("the inputs have {} columns between them, past the limit of {MAX_COLUMNS}", self.all.len()),
                "import them apart",
            ));
        }
        for (input, source) in sources.iter().enumerate() {
            let absent = listed(
                self.all
                    .iter()
                    .filter(|column| column.fields[input] == SOURCE_ABSENT && !column.is_spare)
                    .map(|column| quoted(&column.name)),
                5,
            );
            if !absent.is_empty() {
                self.warnings.push(format!("{} lacks {absent}, so its rows are null there", source.input.name));
            }
        }
        Ok(())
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

    fn declare(&mut self, options: &TypeOptions, saved: &[(String, Declaration)]) -> Result<()> {
        for (name, declaration) in saved.iter().filter(|(name, _)| Some(name) != options.source_column.as_ref()) {
            let Some(&index) = self.by_name.get(name) else {
                if self.is_partial {
                    continue;
                }
                let (what, hint) = self.unknown(name);
                return Err(error::data(format!("the input does not match the schema: {what}"), hint));
            };
            self.all[index].declaration = Some(declaration.clone());
        }
        let others = listed(
            self.all
                .iter()
                .filter(|column| column.declaration.is_none() && !column.is_spare)
                .map(|column| quoted(&column.name)),
            5,
        );
        if options.schema.is_some() && !others.is_empty() {
            self.warnings.push(format!("the schema says nothing of {others}"));
        }
        for (name, kind) in &options.types {
            let Some(index) = self.find("--type", name)? else { continue };
            let saved = self.all[index].declaration.take();
            self.all[index].declaration = Some(Declaration {
                constraints: saved.map(|saved| saved.constraints).unwrap_or_default(),
                ..(*kind).into()
            });
        }
        for column in &mut self.all {
            column.is_spare &= column.declaration.is_none();
            if options.all_strings {
                column.declaration.get_or_insert(Declaration { verbatim: true, ..Type::String.into() });
            }
        }
        Ok(())
    }

    /// A format for one column is the only one that it may have; a format for all is preferred to the built-in ones.
    fn add_formats(&mut self, options: &TypeOptions) -> Result<()> {
        let mut own = vec![0; self.all.len()];
        let mut shared = Patterns::BUILT_IN;
        let flags = [("--date-format", &options.date_format), ("--timestamp-format", &options.timestamp_format)];
        for (flag, text) in flags.into_iter().flat_map(|(flag, texts)| texts.iter().map(move |text| (flag, text))) {
            let (column, format) =
                text.rsplit_once('=').map_or((None, text.as_str()), |(column, format)| (Some(column), format));
            let pattern = 1 << self.pattern(flag, format)?;
            match column {
                Some(name) => self.find(flag, name)?.into_iter().for_each(|index| own[index] |= pattern),
                None => shared |= pattern,
            }
        }
        for (index, mut own) in own.into_iter().enumerate() {
            if let (0, Some(format)) =
                (own, self.all[index].declaration.as_ref().and_then(|declared| declared.format.clone()))
            {
                own = 1 << self.patterns.built_in(&format).map_or_else(|| self.pattern("--schema", &format), Ok)?;
            }
            self.all[index].candidates = if own == 0 { shared } else { own };
        }
        Ok(())
    }

    fn pattern(&mut self, flag: &str, format: &str) -> Result<u8> {
        self.patterns.add(format).map_err(|reason| {
            error::usage(
                format!("{flag}: cannot use {}: {reason}", quoted(format)),
                "formats look like %d/%m/%Y or %Y-%m-%d %H:%M:%S%.f",
            )
        })
    }
}
