//! What inputs show of their columns, in a form that machines can exchange and merge.
//!
//! `csvgpu.ray` is its only user, and always runs one version of the program, so the form is not stable.

use super::passes::Outcome;
use super::plan::Plan;
use crate::abi::TRAIT_PRESENT;
use crate::error;
use crate::schema::{Poll, Summary};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, clap::Args)]
pub struct PartOptions {
    /// The input is one of several, and may lack columns that flags name
    #[arg(long, hide = true)]
    pub partial: bool,
    /// Take the columns and their types from this merged survey
    #[arg(long, hide = true, requires = "part")]
    pub survey: Option<PathBuf>,
    /// The input's place in the survey, from 0
    #[arg(long, hide = true, requires = "survey")]
    pub part: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct Survey {
    version: String,
    /// For each input, its records, good and bad.
    records: Vec<u64>,
    /// Whether commas part the fields, and whether numbers were weighed in two styles because they do not.
    pub is_comma_delimited: bool,
    has_two_styles: bool,
    pub columns: Vec<Surveyed>,
}

#[derive(Serialize, Deserialize)]
pub struct Surveyed {
    pub name: String,
    pub is_spare: bool,
    pub summary: Summary,
    /// On its spelling, if it is declared.
    pub poll: Poll,
}

/// One input's place in a table that several processes write.
pub struct Part {
    pub survey: Survey,
    pub input: usize,
    pub records_before: u64,
}

impl PartOptions {
    pub fn load(&self) -> Result<Option<Part>> {
        let Some((path, input)) = self.survey.as_ref().zip(self.part) else { return Ok(None) };
        let survey = Survey::load(path)?;
        Ok(Some(Part { records_before: survey.records.iter().take(input).sum(), survey, input }))
    }
}

impl Survey {
    pub fn of(plan: &Plan, outcome: &Outcome) -> Survey {
        let columns = plan.columns.all.iter().enumerate().filter(|(_, column)| !column.is_source());
        let surveyed = columns.map(|(index, column)| {
            let mut summary = plan.evidence(&outcome.summaries, index).cloned().unwrap_or_default();
            summary.traits |= outcome.summaries[index].traits & TRAIT_PRESENT;
            Surveyed { name: column.name.clone(), is_spare: column.is_spare, summary, poll: plan.polls[index].clone() }
        });
        Survey {
            version: env!("CARGO_PKG_VERSION").into(),
            records: vec![outcome.ledger.rows + outcome.ledger.rejected],
            is_comma_delimited: plan.is_comma_delimited,
            has_two_styles: plan.has_two_styles(),
            columns: surveyed.collect(),
        }
    }

    fn load(path: &Path) -> Result<Survey> {
        let json = std::fs::read(path).context("cannot read the survey")?;
        Survey::merged(&json)
    }

    /// Merges surveys that stand one after another, in the order of their inputs.
    pub fn merged(json: &[u8]) -> Result<Survey> {
        let unusable =
            || error::usage("this is not a survey by this version of csvgpu", "install one version on every machine");
        let read = |survey: serde_json::Result<Survey>| {
            survey.ok().filter(|survey| survey.version == env!("CARGO_PKG_VERSION")).ok_or_else(unusable)
        };
        let mut surveys = serde_json::Deserializer::from_slice(json).into_iter().map(read);
        let mut all = surveys.next().ok_or_else(unusable)??;
        let mut places: HashMap<String, usize> =
            all.columns.iter().map(|column| column.name.clone()).zip(0..).collect();
        for survey in surveys {
            let survey = survey?;
            if survey.has_two_styles != all.has_two_styles {
                let what = "some inputs have commas between their fields and some do not, so their numbers may be spelled differently";
                return Err(error::usage(what, "pass --decimal-comma, or --thousands ,"));
            }
            for Surveyed { name, is_spare, summary, poll } in survey.columns {
                let place = *places.entry(name.clone()).or_insert(all.columns.len());
                if place == all.columns.len() {
                    all.columns.push(Surveyed { name, is_spare, summary: Summary::default(), poll: Poll::default() });
                }
                all.columns[place].poll.merge(&poll);
                all.columns[place].is_spare &= is_spare;
                all.columns[place].summary.merge(&summary, all.records.len());
            }
            all.records.extend(survey.records);
        }
        Ok(all)
    }
}
