//! The evidence that a delimiter needs before it may compete. The more often it occurs in text, the more it needs.

use super::sample::{Look, Row, look_of};
use super::trial::Trial;

/// Lines below a long preamble are a table if so many of their cells are typed.
const TYPED_SHARE_BELOW_PREAMBLE: f64 = 0.25;
/// With no header, spaces part a table if so many cells are typed.
const TYPED_SHARE_WITHOUT_HEADER: f64 = 0.5;
/// Past this, a table is one of numbers.
const TYPED_SHARE_OF_NUMBERS: f64 = 0.9;
/// A delimiter that is also punctuation must give so many of the table's records one width.
const EVEN_SHARE: f64 = 0.9;

/// For a comma, semicolon, tab or pipe.
pub fn admits_usual(trial: &Trial) -> bool {
    (splits_most_records(trial) || ends_with_typed_table(trial)) && !has_commas_in_values(trial)
}

/// More than half; or a third, if the first is among them, since rows may be ragged.
fn splits_most_records(trial: &Trial) -> bool {
    let split = trial.count(|row| row.width > 1);
    2 * split > trial.rows.len() || (split > 0 && trial.skipped == 0 && 3 * split >= trial.rows.len())
}

/// A short table below a long preamble.
fn ends_with_typed_table(trial: &Trial) -> bool {
    let length = trial.rows.iter().rev().take_while(|row| row.width == trial.width).count();
    trial.width > 1 && length >= 2 && trial.typed_share() >= TYPED_SHARE_BELOW_PREAMBLE
}

/// One named column, of numbers like `12,5` or of text like `Smith, J`.
pub fn has_commas_in_values(trial: &Trial) -> bool {
    let [name, values @ ..] = &trial.rows[..] else { return false };
    let is_number = |row: &Row| look_of(row.source(trial.text)) == Look::Number;
    let is_phrase =
        |row: &Row| row.is_all_text() && row.width <= 2 && row.cells[1..].iter().all(|cell| cell.after_space);
    let is_named = name.width == 1 && name.is_all_text() && values.first().is_some_and(|first| first.follows(name));
    // One comma among plain numbers is more likely a ragged row.
    let is_usual = 2 * trial.count(|row| row.width > 1) > values.len();
    trial.dialect.delimiter == b","
        && is_named
        && is_usual
        && (values.iter().all(is_number) || values.iter().all(is_phrase))
}

/// For a space or a colon. Neither "weight" over "12 kg" nor a list of "Oak Road 12" is a table.
pub fn admits_weak(trial: &Trial) -> bool {
    let Some(table) = EvenTable::of(trial) else { return false };
    let typed_share = trial.typed_share();
    let is_numbers = typed_share > TYPED_SHARE_OF_NUMBERS
        && table.rows.len() * trial.width >= 3
        && table.rows.len() > trial.skipped.min(2);
    let needs_no_header =
        table.is_whole_text && (trial.dialect.delimiter == b":" || typed_share >= TYPED_SHARE_WITHOUT_HEADER);
    is_numbers || table.is_quoted() || (table.has_typed_column() && (table.is_headed() || needs_no_header))
}

/// The records of a table that is nearly all of one width.
struct EvenTable<'a> {
    /// At least one, each of that width.
    rows: Vec<&'a Row>,
    /// No lines are above the table.
    is_whole_text: bool,
    is_most_of_text: bool,
}

impl<'a> EvenTable<'a> {
    /// `None` too if the delimiter cuts a value in two, as a colon does `10:30`.
    fn of(trial: &'a Trial) -> Option<Self> {
        let table = trial.table();
        let rows: Vec<&Row> = table.iter().filter(|row| row.width == trial.width && !row.has_quote_fault()).collect();
        let is_one_value = |row: &&Row| look_of(row.source(trial.text).trim_ascii()).is_typed();
        if trial.width == 1 || (rows.len() as f64) < EVEN_SHARE * table.len() as f64 || rows.iter().any(is_one_value) {
            return None;
        }
        let is_whole_text = table.len() == trial.rows.len();
        Some(EvenTable { rows, is_whole_text, is_most_of_text: 2 * table.len() > trial.rows.len() })
    }

    /// Whether a column has no text below its first row.
    fn has_no_text(&self, column: usize) -> bool {
        self.rows[1..].iter().all(|row| row.cells.get(column).is_some_and(|cell| cell.look() != Look::Text))
    }

    fn has_typed_column(&self) -> bool {
        self.rows.len() >= 2 && (0..self.rows[0].width).any(|column| self.has_no_text(column))
    }

    fn is_quoted(&self) -> bool {
        self.is_whole_text && self.rows.iter().all(|row| row.has_quoted_cell())
    }

    fn is_headed(&self) -> bool {
        self.is_most_of_text && self.rows[0].is_all_text()
    }
}

#[cfg(test)]
mod tests {
    use super::super::trial::trial_of;
    use super::*;

    #[track_caller]
    fn check(rule: fn(&Trial) -> bool, delimiter: &str, passing: &[&str], failing: &[&str]) {
        for text in passing {
            assert!(rule(&trial_of(text, delimiter)), "{text:?} should pass");
        }
        for text in failing {
            assert!(!rule(&trial_of(text, delimiter)), "{text:?} should fail");
        }
    }

    #[test]
    fn a_usual_delimiter_splits_most_records() {
        check(splits_most_records, ";", &["a\nb;c\nd;e\n", "a;b\nc\nd\n"], &["a\nb;c\nd\n", "a;b\nc\nd\ne\n", ""]);
    }

    #[test]
    fn a_table_below_a_preamble_has_typed_cells() {
        check(ends_with_typed_table, ";", &["a\nb\nc\nx;y\n1;2\n"], &["a\nb\nc\nx;y\nz;w\n", "a\nb\n1;2\n"]);
    }

    #[test]
    fn commas_below_one_name_may_be_in_its_values() {
        check(has_commas_in_values, ",", &["n\n1,5\n2,5\n", "n\nLee, A\nDay, B\n"], &["n\n1\n2,3\n4\n", "n\na,b\n"]);
    }

    #[test]
    fn a_space_or_colon_needs_numbers_or_quotes() {
        let tables = ["1 2\n3 4\n", "\"a b\" c\n\"d\" e\n", "n v\n1 a\n", "a 1\nb 2\n"];
        check(admits_weak, " ", &tables, &["weight\n12 kg\n14 kg\n", "Oak Road 12\nElm Street 7\n", "a b\nc d\n"]);
        check(admits_weak, ":", &["root:x:0\nbin:x:1\n"], &["10:30\n11:45\n"]);
    }
}
