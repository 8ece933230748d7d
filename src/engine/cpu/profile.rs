//! Reduces each page of a column to its moments, and feeds the column's sketch.

use super::column::ColumnSlice;
use super::group::ChunkedColumn;
use super::summary::{bound_strings, count};
use crate::abi::*;
use crate::expr::{comparable, float_of_key};
use crate::stats::{ColumnMeasures, Sketch, hash_bytes, hash_cell, level_of};
use crate::values::characters;

/// `first_row` counts the rows of earlier groups.
pub fn measure(column: &ChunkedColumn, first_row: u64, sketch: &Sketch) -> ColumnMeasures {
    let storage = column.storage;
    let pages = column.pages(&column.cuts());
    let summaries: Vec<_> = pages.iter().map(|parts| count(parts)).collect();
    let least_level = sketch.admit(&summaries);
    let mut measured = ColumnMeasures { pages: Vec::new(), sample: Vec::new() };
    let most = summaries.iter().map(|page| page.values as usize).max().unwrap_or(0);
    let mut keys = Vec::with_capacity(most);
    let mut hashes = Vec::with_capacity(most);
    measured.sample.reserve(most >> least_level);
    let mut row = first_row;
    for (parts, mut summary) in pages.into_iter().zip(summaries) {
        keys.clear();
        hashes.clear();
        for part in &parts {
            for value in part.rows() {
                let level = level_of(row);
                row += 1;
                let Some(value) = value else { continue };
                let is_text = storage.kind == Kind::Text;
                let key = if is_text { characters(value).into() } else { comparable(storage, value) };
                hashes.push(if is_text { hash_bytes(value) } else { hash_cell(key) });
                keys.push(key);
                if level >= least_level {
                    measured.sample.push(Sampled::new(storage.kind, key, level));
                }
            }
        }
        sketch.distinct().add(&hashes);
        if storage.kind == Kind::Text {
            bound_strings(parts.iter().copied().flat_map(ColumnSlice::strings), &mut summary);
        }
        measured.pages.push((summary, moments(storage.kind, &keys)));
    }
    measured
}

/// Squares are taken about the page's own mean, so that they lose nothing to it.
fn moments(kind: Kind, keys: &[i128]) -> Moments {
    let (min, max) = keys.iter().fold((i128::MAX, i128::MIN), |(min, max), &key| (min.min(key), max.max(key)));
    let number = |&key: &i128| match kind {
        Kind::Float => float_of_key(key as i64),
        _ => u64::try_from(key.abs_diff(min)).map_or_else(|_| key.abs_diff(min) as f64, |small| small as f64),
    };
    let numbers: Vec<f64> = keys.iter().map(number).collect();
    let sum = sum_of(&numbers, |number| number);
    let mean = sum / keys.len() as f64;
    Moments {
        min: min.into(),
        max: max.into(),
        high_sum: keys.iter().map(|key| key >> 64).sum::<i128>().into(),
        low_sum: keys.iter().map(|&key| i128::from(key as u64)).sum::<i128>().into(),
        sum,
        squares: sum_of(&numbers, |number| (number - mean) * (number - mean)),
        sampled: 0,
    }
}

/// Sums of short runs gather less rounding error than one long one.
fn sum_of(numbers: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    numbers.chunks(64).map(|run| run.iter().map(|&number| term(number)).sum::<f64>()).sum()
}
