//! Turns a row group into Parquet pages or Arrow buffers.

mod arrow;
mod parquet;
mod runs;
mod summary;

use super::group::RowGroup;
use crate::abi::Storage;
use crate::engine::{Form, Group, GroupColumns};
use rayon::prelude::*;

pub fn encode(group: &RowGroup, storages: &[Storage], form: Form) -> Group {
    let columns = storages.par_iter().enumerate().map(|(index, &storage)| (group.column(index), storage));
    let columns = match form {
        Form::Arrow => {
            GroupColumns::Arrow(columns.map(|(column, storage)| arrow::encode(column.slice(storage))).collect())
        }
        Form::Pages { snappy } => GroupColumns::Pages(
            columns.map(|(column, storage)| parquet::encode(column.slice(storage), snappy)).collect(),
        ),
    };
    Group { rows: group.rows, columns }
}
