//! A table's first rows, for people to read.

use super::plain_table;
use crate::messages::{OptionNames, counted, listed, shortened};
use crate::write::FirstRows;
use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use comfy_table::{CellAlignment, ContentArrangement};
use unicode_width::UnicodeWidthStr;

const NULL: &str = "null";
/// Between two columns.
const GAP: usize = 2;
/// The most columns that are named when they do not fit.
const MOST_NAMED: usize = 40;

/// Shows as many columns as fit in `width`, and names the others.
pub fn preview(first: &FirstRows, width: Option<usize>, option_names: OptionNames) -> Result<String> {
    // Each is a name, a type and then the values.
    let mut columns: Vec<Vec<String>> = Vec::new();
    let mut used = 0;
    for (index, (name, kind)) in first.fields.iter().enumerate() {
        let mut cells = vec![shortened(name), kind.to_string()];
        for batch in &first.batches {
            cells.extend(values(batch.column(index))?);
        }
        used += cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
        if index > 0 && width.is_some_and(|width| used > width) {
            break;
        }
        used += GAP;
        columns.push(cells);
    }

    let rows = first.rows();
    let line = |number: usize| columns.iter().map(move |cells| cells[number].as_str());
    let mut table = plain_table(&line(0).collect::<Vec<_>>());
    table.set_content_arrangement(ContentArrangement::Disabled).add_rows((1..rows + 2).map(line));
    for (column, (_, kind)) in table.column_iter_mut().zip(&first.fields) {
        if kind.is_number() {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }

    let mut text = table.trim_fmt();
    text += &format!("\n\n{}, {}", counted(rows as u64, "row"), counted(first.fields.len() as u64, "column"));
    let hidden = &first.fields[columns.len()..];
    if !hidden.is_empty() {
        let names = hidden.iter().map(|(name, kind)| format!("{} ({kind})", shortened(name)));
        text += &format!("; no room for {}; {} picks columns", listed(names, MOST_NAMED), option_names("select", None));
    }
    Ok(text)
}

fn values(array: &ArrayRef) -> Result<Vec<String>> {
    if let Some(strings) = array.as_string_opt::<i32>() {
        return Ok(strings.iter().map(|string| string.map_or(NULL.into(), shown_string)).collect());
    }
    let formatter = ArrayFormatter::try_new(array, &FormatOptions::new().with_null(NULL))?;
    Ok((0..array.len()).map(|row| formatter.value(row).to_string()).collect())
}

/// A string is quoted if it could not otherwise be seen, or told from a null.
fn shown_string(string: &str) -> String {
    let is_unclear = string.is_empty() || string == NULL || string.trim() != string || string.starts_with('"');
    if is_unclear { format!("\"{}\"", shortened(string)) } else { shortened(string) }
}
