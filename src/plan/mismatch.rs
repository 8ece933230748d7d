//! Inputs whose columns are not those of their schema.

use super::columns::Columns;
use crate::detect::snake_case;
use crate::display::{listed, quoted};
use crate::error::Failure;
use crate::schema::{Declaration, TypeOptions};
use crate::source::Sources;
use anyhow::Result;

const PREFIX: &str = "the input does not match the schema";
/// So many columns are named in a message, and only so many get a suggestion, which takes a search of all the names.
const SHOWN: usize = 5;

/// The cause of a failure, for its report.
#[derive(Debug, thiserror::Error)]
#[error("{PREFIX}")]
pub struct SchemaMismatch(pub Vec<MismatchedColumn>);

/// A column that only the schema has, or only an input.
#[derive(Debug)]
pub struct MismatchedColumn {
    pub name: String,
    /// The first input that has it or lacks it.
    pub file: String,
    /// From 1, if the input has it.
    pub number: Option<usize>,
    pub message: String,
    pub hint: String,
}

impl Columns {
    /// Fails if the inputs lack a field of the schema, or have a column that the schema forbids.
    pub(super) fn match_schema(
        &mut self,
        sources: &Sources,
        options: &TypeOptions,
        saved: &[(String, Declaration)],
    ) -> Result<()> {
        let mut mismatches = Vec::new();
        for (name, declaration) in saved.iter().filter(|(name, _)| Some(name) != options.source_column.as_ref()) {
            match self.by_name.get(name) {
                Some(&index) => self.all[index].declaration = Some(declaration.clone()),
                None if self.is_partial => {}
                None => mismatches.push(self.absent(name, declaration, sources, mismatches.len() < SHOWN)),
            }
        }
        let is_other = |&index: &usize| self.all[index].declaration.is_none() && !self.all[index].is_spare;
        let others: Vec<usize> = (0..self.all.len()).filter(is_other).collect();
        if options.schema.is_some() && !others.is_empty() {
            if options.strict || options.forbids_other_columns {
                mismatches.extend(others.iter().filter_map(|&index| self.unexpected(index, sources, options)));
            } else {
                let names = listed(others.iter().map(|&index| quoted(&self.all[index].name)), SHOWN);
                self.warnings.push(format!("the schema says nothing of {names}"));
            }
        }
        let Some(first) = mismatches.first() else { return Ok(()) };
        let causes = listed(mismatches.iter().map(|column| column.message.clone()), SHOWN);
        let failure = Failure::Data(format!("{PREFIX}: {causes}\n  hint: {}", first.hint));
        Err(anyhow::Error::new(SchemaMismatch(mismatches)).context(failure))
    }

    fn absent(&self, name: &str, declaration: &Declaration, sources: &Sources, suggests: bool) -> MismatchedColumn {
        let remedy = if declaration.constraints.required {
            "the schema requires it"
        } else {
            "--allow-missing fills it with nulls"
        };
        let needs_cleaning = || self.all.iter().any(|column| snake_case(&column.name) == name);
        let hint = match suggests.then(|| self.unknown(name).1) {
            Some(_) if needs_cleaning() => "pass --clean-names, which gives a column that name".into(),
            Some(question) if question.ends_with('?') => format!("{question} If not, {remedy}"),
            Some(names) => format!("{names}; {remedy}"),
            None => remedy.into(),
        };
        let message = format!("there is no column {}", quoted(name));
        MismatchedColumn { name: name.into(), file: sources.all[0].input.path.to_string(), number: None, message, hint }
    }

    /// `None` if only another machine's input has the column.
    fn unexpected(&self, index: usize, sources: &Sources, options: &TypeOptions) -> Option<MismatchedColumn> {
        let field_in = |layout: usize| self.of_fields[layout].iter().position(|&column| column == index);
        let mut inputs = sources.all.iter().zip(&sources.layout_of);
        let (source, field) = inputs.find_map(|(source, &layout)| Some((source, field_in(layout)?)))?;
        let name = &self.all[index].name;
        let cause = if options.forbids_other_columns { "change its fieldsMatch" } else { "leave out --strict" };
        Some(MismatchedColumn {
            name: name.clone(),
            file: source.input.path.to_string(),
            number: Some(field + 1),
            message: format!("the schema has no field for column {} of {}", quoted(name), source.input.name()),
            hint: format!("add the field to the schema, or {cause}"),
        })
    }
}
