//! Inputs whose columns are not those of their schema.

use super::TableOptions;
use super::columns::Columns;
use crate::detect::snake_case;
use crate::error::{DataError, DataErrorKind, Error, ErrorKind};
use crate::messages::{listed, quoted};
use crate::schema::Declaration;
use crate::source::Sources;
use anyhow::Result;

const PREFIX: &str = "the input does not match the schema";
/// The most columns that a message names. Only these get a suggestion, which takes a search of all the names.
const SHOWN: usize = 5;

impl Columns {
    /// Fails if the inputs lack a field of the schema, or have a column that the schema forbids.
    pub(super) fn match_schema(&mut self, sources: &Sources, options: &TableOptions) -> Result<()> {
        let TableOptions { types, saved, .. } = options;
        let mut mismatches = Vec::new();
        for (name, declaration) in saved.fields.iter().filter(|(name, _)| Some(name) != types.source_column.as_ref()) {
            match self.by_name.get(name) {
                Some(&index) => self.all[index].declaration = Some(declaration.clone()),
                None if self.is_partial => {}
                None => mismatches.push(self.absent(name, declaration, sources, mismatches.len() < SHOWN)),
            }
        }
        let is_other = |&index: &usize| self.all[index].declaration.is_none() && !self.all[index].is_spare;
        let others: Vec<usize> = (0..self.all.len()).filter(is_other).collect();
        if types.schema.is_some() && !others.is_empty() {
            if types.strict || saved.forbids_other_columns {
                mismatches.extend(others.iter().filter_map(|&index| self.unexpected(index, sources, options)));
            } else {
                let names = listed(others.iter().map(|&index| quoted(&self.all[index].name)), SHOWN);
                self.warnings.push(format!("the schema says nothing of {names}"));
            }
        }
        let Some(first) = mismatches.first() else { return Ok(()) };
        let causes = listed(mismatches.iter().map(|column| column.message.clone()), SHOWN);
        let mut error = Error::new(ErrorKind::Data, format!("{PREFIX}: {causes}"), &first.hint);
        error.details = mismatches;
        Err(error.into())
    }

    fn absent(&self, name: &str, declaration: &Declaration, sources: &Sources, suggests: bool) -> DataError {
        let remedy = if declaration.constraints.required {
            "the schema requires it"
        } else {
            "⟨allow_missing⟩ fills it with nulls"
        };
        let needs_cleaning = || self.all.iter().any(|column| snake_case(&column.name) == name);
        let hint = match suggests.then(|| self.unknown(name).1) {
            Some(_) if needs_cleaning() => "pass ⟨clean_names⟩, which gives a column that name".into(),
            Some(question) if question.ends_with('?') => format!("{question} If not, {remedy}"),
            Some(names) => format!("{names}; {remedy}"),
            None => remedy.into(),
        };
        let message = format!("there is no column {}", quoted(name));
        let file = Some(&*sources.all[0].input.path);
        DataError {
            column_name: Some(name.into()),
            ..DataError::new(DataErrorKind::SchemaMismatch, file, message, hint)
        }
    }

    /// `None` if only another machine's input has the column.
    fn unexpected(&self, index: usize, sources: &Sources, options: &TableOptions) -> Option<DataError> {
        let field_in = |layout: usize| self.of_fields[layout].iter().position(|&column| column == index);
        let mut inputs = sources.all.iter().zip(&sources.layout_of);
        let (source, field) = inputs.find_map(|(source, &layout)| Some((source, field_in(layout)?)))?;
        let name = &self.all[index].name;
        let cause =
            if options.saved.forbids_other_columns { "change its fieldsMatch" } else { "leave out ⟨strict⟩" };
        let message = format!("the schema has no field for column {} of {}", quoted(name), source.input.name());
        let hint = format!("add the field to the schema, or {cause}");
        let error = DataError::new(DataErrorKind::SchemaMismatch, Some(&source.input.path), message, hint);
        Some(DataError { column: Some(field + 1), column_name: Some(name.clone()), ..error })
    }
}
