//! What the inputs of a cluster's tasks say of their table. Each task makes a survey, and they are merged in order.
//!
//! `csvgpu.ray` is the only user, and always runs one version of the program, so the form of a survey is not stable.

use super::Plan;
use crate::abi::TRAIT_PRESENT;
use crate::error;
use crate::fault::Extent;
use crate::schema::{Clues, Poll, Summary};
use crate::source::InputHash;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

#[derive(Clone, Serialize, Deserialize)]
pub struct Survey {
    version: String,
    pub(super) tasks: Vec<SurveyedTask>,
    /// Whether commas part the fields, and whether numbers were weighed in two styles because they do not.
    pub is_comma_delimited: bool,
    has_two_styles: bool,
    pub has_semicolons: bool,
    pub(super) columns: Vec<SurveyedColumn>,
    /// Of the inputs, if an append is to be named by them.
    pub hashes: Vec<InputHash>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SurveyedTask {
    /// All that `random()` counts: bad ones and repeated headers too.
    pub records: u64,
    /// Whether it reads the slice after that of the task before it. Until the merge, it then counts its lines from 0.
    goes_on: bool,
    /// If it reads a slice, the line and the number of the record at each end.
    pub start: (u64, u64),
    end: (u64, u64),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct SurveyedColumn {
    pub name: String,
    pub is_spare: bool,
    pub summary: Summary,
    pub clues: Clues,
    /// On its format, if it is declared.
    pub poll: Poll,
}

impl Survey {
    /// `summaries` are those of a pass over so much text.
    pub fn of(plan: &Plan, summaries: &[Summary], extent: Extent, hashes: Vec<InputHash>) -> Survey {
        let slice = plan.sources.slice();
        let goes_on = slice.is_some_and(|slice| slice.start.is_some());
        let mut columns = Vec::new();
        for (index, column) in plan.columns.all.iter().enumerate().filter(|(_, column)| !column.is_source) {
            let mut surveyed =
                SurveyedColumn { name: column.name.clone(), is_spare: column.is_spare, ..Default::default() };
            surveyed.clues = plan.clues[index];
            // A declared column's evidence is from the whole file, so only the first slice gives it.
            if !goes_on || column.declaration.is_none() {
                surveyed.summary = plan.evidence(summaries, index).cloned().unwrap_or_default();
                surveyed.poll = plan.polls[index].clone();
            }
            surveyed.summary.traits |= summaries[index].traits & TRAIT_PRESENT;
            for stray in surveyed.summary.first_mismatch.iter_mut().flatten() {
                stray.may_be_footer &= slice.is_none_or(|slice| slice.end.is_none());
            }
            columns.push(surveyed);
        }
        let start = plan.sources.all[0].data_start();
        let end = start.advanced(extent);
        Survey {
            version: env!("CARGO_PKG_VERSION").into(),
            tasks: vec![SurveyedTask {
                records: extent.records,
                goes_on,
                start: (start.line, start.record),
                end: (end.line, end.record),
            }],
            is_comma_delimited: plan.is_comma_delimited,
            has_semicolons: plan.has_semicolons,
            has_two_styles: plan.has_two_styles(),
            columns,
            hashes,
        }
    }

    pub(super) fn places(&self) -> HashMap<String, usize> {
        self.columns.iter().map(|column| column.name.clone()).zip(0..).collect()
    }

    /// The surveys are those of single tasks, in the order of their inputs.
    pub fn merged(surveys: Vec<serde_json::Value>) -> Result<Survey> {
        let read = |survey| match serde_json::from_value::<Survey>(survey) {
            Ok(survey) if survey.version == env!("CARGO_PKG_VERSION") => Ok(survey),
            _ => Err(other_version()),
        };
        let mut surveys = surveys.into_iter().map(read);
        let mut all = surveys.next().ok_or_else(other_version)??;
        let mut places = all.places();
        for survey in surveys {
            let mut survey = survey?;
            if survey.has_two_styles != all.has_two_styles {
                let what = "some inputs have commas between their fields and some do not, so their numbers may be written differently";
                return Err(error::usage(what, "pass --decimal-comma, or --thousands ,"));
            }
            if survey.tasks[0].goes_on {
                survey.place_after(all.tasks[all.tasks.len() - 1].end);
            }
            for column in survey.columns {
                let place = *places.entry(column.name.clone()).or_insert(all.columns.len());
                if place == all.columns.len() {
                    all.columns.push(SurveyedColumn { name: column.name, is_spare: true, ..Default::default() });
                }
                all.columns[place].poll.merge(&column.poll);
                all.columns[place].clues.merge(column.clues);
                all.columns[place].is_spare &= column.is_spare;
                all.columns[place].summary.merge(&column.summary, all.tasks.len());
            }
            all.has_semicolons |= survey.has_semicolons;
            all.tasks.extend(survey.tasks);
            all.hashes.extend(survey.hashes);
        }
        Ok(all)
    }

    /// Turns a slice's own lines and records into the file's.
    fn place_after(&mut self, (line, record): (u64, u64)) {
        let task = &mut self.tasks[0];
        task.start = (line, record);
        task.end = (line + task.end.0, record + task.end.1);
        for stray in self.columns.iter_mut().flat_map(|column| column.summary.first_mismatch.iter_mut().flatten()) {
            stray.line += line;
        }
    }
}

pub(super) fn other_version() -> anyhow::Error {
    error::usage("the machines have different versions of csvgpu", "install one version on every machine")
}
