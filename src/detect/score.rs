//! Scores a candidate dialect: how even the records' widths are, times how much the cells look like values.

use super::candidate::{Candidate, mean};
use super::sample::{Cell, CellKind, Row};

// What a record adds to evenness.
const EVEN_RECORD: f64 = 1.0;
const RAGGED_RECORD: f64 = 0.6;
const MISQUOTED_RECORD: f64 = 0.1;
const UNSPLIT_RECORD: f64 = 0.0;

// The weight of each stretch of the text. A preamble costs little, since the table is what comes last.
const BELOW_TITLES_WEIGHT: f64 = 0.55;
const WHOLE_TEXT_WEIGHT: f64 = 0.2;
const LAST_RECORDS_WEIGHT: f64 = 0.25;
const LAST_RECORDS: usize = 3;

/// Divided by the width, since more columns are less likely to line up by chance.
const NARROWNESS_PENALTY: f64 = 0.1;

// What a cell adds to plausibility. A wrong delimiter leaves the right one, and loose quotes, inside its cells.
const VALUE: f64 = 1.0;
const PLAIN_TEXT: f64 = 0.9;
const PUNCTUATED_TEXT: f64 = 0.7;
const LIKELY_FIELDS: f64 = 0.35;
const EVIDENT_FIELDS: f64 = 0.15;

/// From 0 to 1.
pub fn score(candidate: &Candidate) -> f64 {
    let filled = candidate.cells().filter(|cell| !cell.value.is_empty());
    evenness(candidate) * mean(filled.map(plausibility)) * (1.0 - NARROWNESS_PENALTY / candidate.width as f64)
}

fn evenness(candidate: &Candidate) -> f64 {
    let of = |rows: &[Row]| mean(rows.iter().map(|row| fit(row, candidate.width)));
    let last = candidate.rows.len().saturating_sub(LAST_RECORDS).max(candidate.skipped);
    BELOW_TITLES_WEIGHT * of(&candidate.rows[candidate.skipped..])
        + WHOLE_TEXT_WEIGHT * of(&candidate.rows)
        + LAST_RECORDS_WEIGHT * of(&candidate.rows[last..])
}

fn fit(row: &Row, width: usize) -> f64 {
    if row.has_quote_error() {
        MISQUOTED_RECORD
    } else if row.width == 1 {
        UNSPLIT_RECORD
    } else if row.width == width {
        EVEN_RECORD
    } else {
        RAGGED_RECORD
    }
}

fn plausibility(cell: &Cell) -> f64 {
    let text = cell.text();
    // Prose has a space after its punctuation.
    let has_tight = |mark: u8| text.windows(2).any(|pair| pair[0] == mark && pair[1] != b' ');
    if cell.quoted || cell.kind() != CellKind::Text {
        VALUE
    } else if text.contains(&b'\t') || text.starts_with(b"\"") || text.ends_with(b"\"") || has_tight(b';') {
        EVIDENT_FIELDS
    } else if text.contains(&b'|') || has_tight(b',') || text.ends_with(b",") {
        LIKELY_FIELDS
    } else if text.contains(&b';') || text.contains(&b',') || cell.after_space {
        PUNCTUATED_TEXT
    } else {
        PLAIN_TEXT
    }
}

#[cfg(test)]
mod tests {
    use super::super::candidate::candidate_of;
    use super::*;

    fn is_descending(scores: &[f64]) -> bool {
        scores.is_sorted_by(|better, worse| better > worse)
    }

    #[test]
    fn a_cell_counts_for_less_the_more_it_looks_like_several() {
        let candidate = candidate_of("12.5~bolt~bolt, hex~bolt,3~bolt;3\n", "~");
        assert!(is_descending(&candidate.cells().map(plausibility).collect::<Vec<_>>()));
    }

    #[test]
    fn a_record_counts_for_less_the_worse_it_fits() {
        let candidate = candidate_of("1,2\n1,2,3\n\"1\"x,2\n1\n", ",");
        assert!(is_descending(&candidate.rows.iter().map(|row| fit(row, 2)).collect::<Vec<_>>()));
    }

    #[test]
    fn an_unsplit_line_costs_least_above_the_table_and_most_at_its_end() {
        let rows = "1,2\n".repeat(4);
        let texts = [format!("x\n{rows}{rows}"), format!("{rows}x\n{rows}"), format!("{rows}{rows}x\n")];
        assert!(is_descending(&texts.map(|text| score(&candidate_of(&text, ",")))));
    }

    #[test]
    fn of_two_even_readings_the_wider_wins() {
        assert!(is_descending(&["1,2,3\n", "1,2\n"].map(|text| score(&candidate_of(text, ",")))));
    }
}
