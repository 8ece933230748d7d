//! All that differs when several machines make one table: each surveys its inputs, and then converts them under the
//! merged surveys.
//!
//! `csvgpu.ray` is the only user, and always runs one version of the program, so the form of a survey is not stable.

use super::Plan;
use crate::abi::TRAIT_PRESENT;
use crate::error;
use crate::schema::{Decision, Doubt, Poll, Summary};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct ClusterOptions {
    pub is_partial: bool,
    /// The merged surveys, and this run's place among them.
    pub part: Option<(PathBuf, usize)>,
}

/// What a run is to its table.
pub enum Role {
    Whole,
    /// It surveys some of the inputs, which may lack columns that flags name.
    Surveyor,
    /// It converts some of the inputs.
    Part {
        survey: Survey,
        number: usize,
        places: HashMap<String, usize>,
    },
}

impl Role {
    pub fn load(options: &ClusterOptions) -> Result<Role> {
        let Some((path, number)) = &options.part else {
            return Ok(if options.is_partial { Role::Surveyor } else { Role::Whole });
        };
        let survey = Survey::merged(&std::fs::read(path).context("cannot read the survey")?)?;
        Ok(Role::Part { places: survey.places(), survey, number: *number })
    }

    pub fn is_whole(&self) -> bool {
        matches!(self, Role::Whole)
    }

    pub(super) fn is_partial(&self) -> bool {
        matches!(self, Role::Surveyor)
    }

    pub(super) fn survey(&self) -> Option<&Survey> {
        if let Role::Part { survey, .. } = self { Some(survey) } else { None }
    }

    /// The table's columns, each with whether it is spare, if the surveys have fixed them.
    pub(super) fn known_columns(&self) -> impl Iterator<Item = (&str, bool)> {
        self.survey()
            .into_iter()
            .flat_map(|survey| &survey.columns)
            .map(|column| (column.name.as_str(), column.is_spare))
    }

    fn surveyed(&self, name: &str) -> Option<&Surveyed> {
        let Role::Part { survey, places, .. } = self else { return None };
        places.get(name).map(|&place| &survey.columns[place])
    }

    pub(super) fn summary(&self, name: &str) -> Option<&Summary> {
        self.surveyed(name).map(|column| &column.summary)
    }

    pub(super) fn poll(&self, name: &str) -> Option<&Poll> {
        self.surveyed(name).map(|column| &column.poll)
    }

    /// In the parts before this one.
    pub(super) fn records_before(&self) -> u64 {
        if let Role::Part { survey, number, .. } = self { survey.records.iter().take(*number).sum() } else { 0 }
    }

    /// A stray value is told of by the part that holds it.
    pub(super) fn localize(&self, mut decision: Decision) -> Decision {
        if let (Role::Part { number, .. }, Some(Doubt::Stray { first, .. })) = (self, &decision.doubt)
            && first.part != *number
        {
            decision.doubt = None;
        }
        decision
    }
}

#[derive(Serialize, Deserialize)]
pub struct Survey {
    version: String,
    /// For each part, its records, good and bad.
    records: Vec<u64>,
    /// Whether commas part the fields, and whether numbers were weighed in two styles because they do not.
    pub is_comma_delimited: bool,
    has_two_styles: bool,
    pub has_semicolons: bool,
    columns: Vec<Surveyed>,
}

#[derive(Serialize, Deserialize)]
struct Surveyed {
    name: String,
    is_spare: bool,
    summary: Summary,
    /// On its spelling, if it is declared.
    poll: Poll,
}

impl Survey {
    /// `summaries` are those of a pass over so many records.
    pub fn of(plan: &Plan, summaries: &[Summary], records: u64) -> Survey {
        let columns = plan.columns.all.iter().enumerate().filter(|(_, column)| !column.is_source);
        let surveyed = columns.map(|(index, column)| {
            let mut summary = plan.evidence(summaries, index).cloned().unwrap_or_default();
            summary.traits |= summaries[index].traits & TRAIT_PRESENT;
            Surveyed { name: column.name.clone(), is_spare: column.is_spare, summary, poll: plan.polls[index].clone() }
        });
        Survey {
            version: env!("CARGO_PKG_VERSION").into(),
            records: vec![records],
            is_comma_delimited: plan.is_comma_delimited,
            has_semicolons: plan.has_semicolons,
            has_two_styles: plan.has_two_styles(),
            columns: surveyed.collect(),
        }
    }

    fn places(&self) -> HashMap<String, usize> {
        self.columns.iter().map(|column| column.name.clone()).zip(0..).collect()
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
        let mut places = all.places();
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
            all.has_semicolons |= survey.has_semicolons;
            all.records.extend(survey.records);
        }
        Ok(all)
    }
}
