//! Turns a row group into Parquet pages or Arrow buffers.

mod arrow;
mod dictionary;
mod parquet;
mod runs;
mod summary;

use super::group::RowGroup;
use crate::abi::{PAGE_ROWS, Storage};
use crate::engine::{Form, Group, GroupColumns};
use rayon::prelude::*;

pub fn encode(group: &RowGroup, storages: &[Storage], form: Form) -> Group {
    let columns = storages.par_iter().copied().enumerate();
    let columns = match form {
        Form::Arrow => GroupColumns::Arrow(
            columns
                .map(|(index, storage)| arrow::encode(group.column(index, storage, group.rows)[0].slice(storage)))
                .collect(),
        ),
        Form::Pages { snappy } => {
            let encode = |(index, storage)| {
                let pages = group.column(index, storage, PAGE_ROWS);
                parquet::encode(storage, &pages.iter().map(|page| page.slice(storage)).collect::<Vec<_>>(), snappy)
            };
            GroupColumns::Pages(columns.map(encode).collect())
        }
    };
    Group { rows: group.rows, columns }
}
