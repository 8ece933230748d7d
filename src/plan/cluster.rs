//! All that differs when several machines make one table: each task surveys its inputs, and then converts them under the
//! merged surveys.

use super::shaping::Shaping;
use super::survey::{self, Survey, SurveyedColumn};
use crate::fault::Position;
use crate::schema::{Clues, DatasetSchema, Decision, Doubt, Poll, Summary};
use crate::source::Slice;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct ClusterOptions {
    pub brief: Option<PathBuf>,
    /// The task's place among all.
    pub task: usize,
    /// The offsets of the slice that it reads, if its input is cut.
    pub slice_start: Option<usize>,
    pub slice_end: Option<usize>,
}

/// What every task is told.
#[derive(Serialize, Deserialize)]
pub struct Brief {
    /// The dataset that the table is added to.
    pub dataset: Option<DatasetSchema>,
    pub wants_hashes: bool,
    /// `None` until the tasks have made theirs.
    pub survey: Option<Survey>,
}

impl Brief {
    /// A survey knows nothing of shaping or partitions, so it gets just the types that the dataset gives to the inputs.
    pub fn for_surveys(dataset: Option<&DatasetSchema>, shaping: &Shaping, wants_hashes: bool) -> Brief {
        let dataset = dataset.map(|dataset| {
            let types = dataset.types().filter(|(name, _)| !shaping.replaces(name));
            let columns = types.map(|(name, kind)| (name.clone(), kind)).collect();
            DatasetSchema { name: dataset.name.clone(), columns, keys: Vec::new(), may_grow: true }
        });
        Brief { dataset, wants_hashes, survey: None }
    }
}

impl ClusterOptions {
    /// The run's role, and the dataset that its brief names.
    pub fn load(&self) -> Result<(Role, Option<DatasetSchema>)> {
        let Some(path) = &self.brief else { return Ok((Role::Whole, None)) };
        let bytes = std::fs::read(path).context("cannot read the task's brief")?;
        let brief: Brief = serde_json::from_slice(&bytes).map_err(|_| survey::other_version())?;
        let role = match brief.survey {
            None => Role::Surveyor { wants_hashes: brief.wants_hashes },
            Some(survey) => Role::Part { places: survey.places(), survey, number: self.task },
        };
        Ok((role, brief.dataset))
    }

    pub fn slice(&self, role: &Role) -> Option<Slice> {
        self.slice_start.or(self.slice_end)?;
        let task = role.survey().and_then(|survey| survey.tasks.get(self.task));
        let (line, record) = task.map_or((0, 0), |task| task.start);
        Some(Slice { start: self.slice_start.map(|offset| Position { offset, line, record }), end: self.slice_end })
    }
}

/// What a run is to its table.
pub enum Role {
    Whole,
    /// It surveys some of the inputs, which may lack columns that flags name.
    Surveyor {
        wants_hashes: bool,
    },
    /// It converts some of the inputs.
    Part {
        survey: Survey,
        number: usize,
        places: HashMap<String, usize>,
    },
}

impl Role {
    pub fn is_whole(&self) -> bool {
        matches!(self, Role::Whole)
    }

    pub(super) fn is_partial(&self) -> bool {
        matches!(self, Role::Surveyor { .. })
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

    fn surveyed(&self, name: &str) -> Option<&SurveyedColumn> {
        let Role::Part { survey, places, .. } = self else { return None };
        places.get(name).map(|&place| &survey.columns[place])
    }

    pub(super) fn summary(&self, name: &str) -> Option<&Summary> {
        self.surveyed(name).map(|column| &column.summary)
    }

    pub(super) fn clues(&self, name: &str) -> Option<Clues> {
        self.surveyed(name).map(|column| column.clues)
    }

    pub(super) fn poll(&self, name: &str) -> Option<&Poll> {
        self.surveyed(name).map(|column| &column.poll)
    }

    /// In the parts before this one.
    pub(super) fn records_before(&self) -> u64 {
        let Role::Part { survey, number, .. } = self else { return 0 };
        survey.tasks.iter().take(*number).map(|task| task.records).sum()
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
