//! Profiles for people to read: a few narrow tables, each with the columns that it suits.

use super::figures::{Figure, Figures};
use super::tables::plain_table;
use crate::abi::Kind;
use crate::display::{counted, escaped, shortened};
use comfy_table::{CellAlignment, ColumnConstraint};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn profile_tables(rows: u64, columns: &[Figures]) -> String {
    let is_text = |column: &Figures| column.kind.kind() == Kind::Text;
    let tables = [
        table(columns, |_| true, &["type", "count", "nulls", "distinct", "histogram"]),
        table(columns, |column| column.kind.is_number(), &["min", "p25", "median", "p75", "max"]),
        table(
            columns,
            |column| column.kind.is_number() || column.kind.kind() == Kind::Bool,
            &["sum", "mean", "stddev"],
        ),
        table(columns, |column| column.kind.is_temporal(), &["min", "median", "max"]),
        table(columns, is_text, &["min", "max"]),
        table(columns, is_text, &["min_length", "mean_length", "max_length"]),
    ];
    let size = format!("{}, {}", counted(rows, "row"), counted(columns.len() as u64, "column"));
    let key = "~ marks an approximate figure. The histogram of a string is of its length.".to_string();
    let mut sections = vec![size];
    sections.extend(tables.into_iter().flatten());
    sections.push(key);
    sections.join("\n\n")
}

fn table(columns: &[Figures], suits: fn(&Figures) -> bool, names: &[&str]) -> Option<String> {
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

fn cell(column: &Figures, name: &str) -> String {
    let (figure, is_approximate) = column.get(name);
    let text = match (name, figure) {
        ("type", _) => return column.kind.to_string(),
        ("histogram", _) => return bars(&column.histogram),
        (_, Figure::None) => return String::new(),
        (_, Figure::Bool(truth)) => truth.to_string(),
        ("count" | "nulls" | "distinct" | "sum", Figure::Exact(digits)) => grouped(digits),
        (_, Figure::Exact(digits)) => digits.clone(),
        ("sum", Figure::Float(value)) => grouped(&rounded(*value, 12)),
        ("min" | "max", Figure::Float(value)) => format!("{value:?}").trim_end_matches(".0").into(),
        ("p25" | "median" | "p75", Figure::Float(value)) => rounded(*value, 9),
        (_, Figure::Float(value)) => rounded(*value, 6),
        (_, Figure::Text(text)) => shortened(text),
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
