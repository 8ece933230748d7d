//! Profiles for people to read: a few narrow tables, each with the columns that it suits.

use super::plain_table;
use crate::abi::Kind;
use crate::messages::{counted, escaped, shortened};
use crate::stats::{ColumnStats, Statistic};
use comfy_table::{CellAlignment, ColumnConstraint};
use std::fmt;

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// A profile of each column. It serializes as the JSON that the manual describes, and displays as tables for people.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct TableStats {
    /// The rows of the table.
    pub rows: u64,
    /// Its columns, in order.
    pub columns: Vec<ColumnStats>,
}

impl fmt::Display for TableStats {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let TableStats { rows, ref columns } = *self;
        let is_text = |column: &ColumnStats| column.kind.kind() == Kind::Text;
        let adds_up = |column: &ColumnStats| column.kind.is_number() || column.kind.kind() == Kind::Bool;
        let tables = [
            table(columns, |_| true, &["type", "count", "nulls", "distinct", "histogram"]),
            table(columns, |column| column.kind.is_number(), &["min", "p25", "median", "p75", "max"]),
            table(columns, adds_up, &["sum", "mean", "stddev"]),
            table(columns, |column| column.kind.is_temporal(), &["min", "median", "max"]),
            table(columns, is_text, &["min", "max"]),
            table(columns, is_text, &["min_length", "mean_length", "max_length"]),
        ];
        writeln!(f, "{}, {}\n", counted(rows, "row"), counted(columns.len() as u64, "column"))?;
        tables.iter().flatten().try_for_each(|table| writeln!(f, "{table}\n"))?;
        write!(f, "~ marks an approximate figure. The histogram of a string is of its length.")
    }
}

fn table(columns: &[ColumnStats], suits: fn(&ColumnStats) -> bool, names: &[&str]) -> Option<String> {
    let mut table = plain_table(&[&["column"], names].concat());
    let first = columns.iter().find(|column| suits(column))?;
    for column in columns.iter().filter(|column| suits(column)) {
        table.add_row([escaped(&column.name)].into_iter().chain(names.iter().map(|name| cell(column, name))));
    }
    for (name, column) in names.iter().zip(table.column_iter_mut().skip(1)) {
        if !matches!(*name, "type" | "histogram")
            && (first.kind.is_number() || !matches!(*name, "min" | "median" | "max"))
        {
            column.set_constraint(ColumnConstraint::ContentWidth).set_cell_alignment(CellAlignment::Right);
        }
    }
    Some(table.trim_fmt())
}

fn cell(column: &ColumnStats, name: &str) -> String {
    let (figure, is_approximate) = column.get(name);
    let text = match (name, figure) {
        ("type", _) => return column.kind.to_string(),
        ("histogram", _) => return bars(&column.histogram),
        (_, Statistic::None) => return String::new(),
        (_, Statistic::Bool(truth)) => truth.to_string(),
        ("count" | "nulls" | "distinct" | "sum", Statistic::Exact(digits)) => grouped(digits),
        (_, Statistic::Exact(digits)) => digits.clone(),
        ("sum", Statistic::Float(value)) => grouped(&rounded(*value, 12)),
        ("min" | "max", Statistic::Float(value)) => format!("{value:?}").trim_end_matches(".0").into(),
        ("p25" | "median" | "p75", Statistic::Float(value)) => rounded(*value, 9),
        (_, Statistic::Float(value)) => rounded(*value, 6),
        (_, Statistic::Text(text)) => shortened(text),
    };
    if is_approximate { format!("~{text}") } else { text }
}

fn bars(bins: &[usize]) -> String {
    let tallest = bins.iter().copied().max().unwrap_or(1);
    bins.iter().map(|&count| if count == 0 { ' ' } else { BARS[(count * BARS.len() - 1) / tallest] }).collect()
}

fn rounded(value: f64, significant_digits: i32) -> String {
    if value == 0.0 || !value.is_finite() {
        return value.to_string();
    }
    let digits = value.abs().log10().floor() as i32 + 1;
    if !(-3..=15).contains(&digits) {
        return format!("{value:.3e}");
    }
    let text = format!("{value:.*}", (significant_digits - digits).max(1) as usize);
    text.trim_end_matches('0').trim_end_matches('.').into()
}

/// With commas between the thousands of the leading digits.
fn grouped(number: &str) -> String {
    let (sign, rest) = number.split_at(usize::from(number.starts_with('-')));
    let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{sign}{}{rest}", groups.join(","))
}
