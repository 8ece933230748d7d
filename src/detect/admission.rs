//! The evidence that a delimiter needs before it may compete. The more often it occurs in text, the more it needs.

use super::header::{Evidence, evidence};
use super::sample::{Look, Row, look_of};
use super::titles;
use super::trial::Trial;
use std::net::Ipv6Addr;

/// Lines below a long preamble are a table if so many of their cells are typed.
const TYPED_SHARE_BELOW_PREAMBLE: f64 = 0.25;
/// With no header, spaces part a table if so many cells are typed.
const TYPED_SHARE_WITHOUT_HEADER: f64 = 0.5;
/// Past this, a table is one of numbers.
const TYPED_SHARE_OF_NUMBERS: f64 = 0.9;
/// A delimiter that is also punctuation must give so many of the table's records one width.
const EVEN_SHARE: f64 = 0.9;
/// A rare delimiter parts nothing but text only in so many rows: of three or more columns, or of two.
const ROWS_OF_WIDE_TEXT: usize = 3;
const ROWS_OF_TEXT_PAIRS: usize = 8;

/// For a comma, semicolon, tab or pipe.
pub fn admits_usual(trial: &Trial) -> bool {
    let has_table = splits_most_records(trial) || ends_with_typed_table(trial) || evident_table(trial).is_some();
    has_table && !has_commas_in_values(trial) && !only_pads(trial)
}

/// The records of a table that no preamble can hide: those with quotes round all their text, or those below prose.
pub fn evident_table<'a>(trial: &'a Trial) -> Option<&'a [Row]> {
    let is_quoted = |row: &Row| {
        row.width > 1
            && row.has_quoted_cell()
            && !row.has_quote_error()
            && row.cells.iter().all(|cell| cell.quoted || cell.look() != Look::Text)
    };
    let quoted = || titles::blocks(&trial.rows).find(|block| block.iter().filter(|row| is_quoted(row)).count() >= 2);
    let below_prose = titles::below_prose(&trial.rows).and_then(|first| titles::blocks(&trial.rows[first..]).next());
    below_prose.or_else(quoted)
}

/// Whether a delimiter splits only the lines around another's evident table, and makes no table of them.
pub fn splits_only_preamble(trial: &Trial, table: &[Row]) -> bool {
    let start = table[0].scanned.start;
    let splits = trial.count(|row| row.scanned.start >= start && row.width > 1 && !row.has_quote_error());
    let is_table = |block: &[Row]| block.len() >= 3 && block[0].width > 1 && evidence(block) == Evidence::Header;
    splits < table.len() && !titles::blocks(&trial.rows).any(is_table)
}

/// A list whose items are indented, or have tabs after them. A delimiter at the end of the header is a trailing one.
fn only_pads(trial: &Trial) -> bool {
    trial.dialect.delimiter == b"\t" && trial.skipped > 0 && trial.rows.iter().all(|row| row.filled() <= 1)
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

/// For `#`, `~`, `^` and the long delimiters. Lists of `Flat #3`, `user#1234`, `x^2` or `std::map` are no tables.
pub fn admits_rare(trial: &Trial) -> bool {
    let Some(table) = EvenTable::of(trial) else { return false };
    let is_address = |row: &&Row| {
        let has_prefix = row.cells[0].value.len() == "fe80".len();
        has_prefix && str::from_utf8(row.source(trial.text)).is_ok_and(|line| line.parse::<Ipv6Addr>().is_ok())
    };
    let is_list = table.rows.iter().all(|row| row.filled() <= 1) || table.rows.iter().all(is_address);
    let starts_comment =
        |row: &&Row| trial.dialect.delimiter == b"#" && row.width == 2 && row.cells[0].value.ends_with(b" ");
    if is_list || table.rows.iter().all(starts_comment) || table.rows.iter().all(|row| is_prefix_mark(row)) {
        return false;
    }
    let has_header = table.is_headed() && table.has_typed_column() && evidence(trial.table()) == Evidence::Header;
    let is_keyed = table.rows.len() >= 2 && table.has_no_text(0) && (trial.width > 2 || !table.has_no_text(1));
    let is_wide = trial.width > 2 && table.has_typed_column();
    has_header || table.is_quoted() || (table.is_whole_text && (is_keyed || is_wide || parts_text(trial, &table)))
}

/// Whether the last delimiter has a space before it and none after, as in `Flat #3` and `about ~5`.
fn is_prefix_mark(row: &Row) -> bool {
    matches!(&row.cells[..], [.., before, after] if before.value.ends_with(b" ") && !after.after_space)
}

/// With no types to go by, the delimiter must be no part of a path or a link, and the rows must be many.
fn parts_text(trial: &Trial, table: &EvenTable) -> bool {
    let least = match &trial.dialect.delimiter[..] {
        b"::" => return false,
        b"|~|" | b"||" => 1,
        _ if trial.width > 2 => ROWS_OF_WIDE_TEXT,
        _ => ROWS_OF_TEXT_PAIRS,
    };
    let is_link = |row: &&Row| memchr::memmem::find(&row.cells[0].value, b"://").is_some();
    table.rows.len() >= least && !table.has_typed_column() && !table.rows.iter().all(is_link)
}

/// For `\x01` and `\x1f`, which text does not have.
pub fn admits_control(trial: &Trial) -> bool {
    splits_most_records(trial) || ends_with_typed_table(trial)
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
        let rows: Vec<&Row> = table.iter().filter(|row| row.width == trial.width && !row.has_quote_error()).collect();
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

    #[test]
    fn quotes_or_prose_show_a_table_below_any_preamble() {
        let tables = ["a\nb\nc\n\"x\",\"y\"\n\"z\",1\nd\n", "a\nb\nc\n\nx,y\nz,1\nd\n"];
        check(|trial| evident_table(trial).is_some(), ",", &tables, &["a\n\"Go\", he said\n\"No\", she said\n"]);
    }

    #[test]
    fn tabs_round_the_items_of_a_list_part_nothing() {
        check(only_pads, "\t", &["a\n\tb\n\t\tc\n", "a\nb\t\nc\t\n"], &["a\t\nb\t\n", "a\nb\tc\n"]);
    }

    #[test]
    fn a_rare_delimiter_needs_a_header_a_key_or_many_fields() {
        let tables = ["v#n\na#1\n", "1#a\n2#b\n", "a#b#1\nc#d#2\n", "a#b#c\nd#e#f\ng#h#i\n", "\"a\"#b\n"];
        let lists = [
            "ann#12\nbo#34\n",
            "1#2\n3#4\n",
            "a#b\nc#d\n",
            "1 Oak #a\n2 Elm #b\n",
            "n\na#b#1\nc#d#2\n",
            "1 # one\n2 # two\n",
        ];
        check(admits_rare, "#", &tables, &lists);
        check(admits_rare, "::", &["1::a\n2::b\n"], &["a::b::c\nd::e::f\ng::h::i\n", "2001::a\n2002::b\n"]);
    }
}
