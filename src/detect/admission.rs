//! The evidence that a delimiter needs before it may compete. The more often it occurs in text, the more it needs.

use super::candidate::Candidate;
use super::header::{Evidence, evidence};
use super::sample::{CellKind, Row, kind_of};
use super::titles;
use std::net::Ipv6Addr;

/// The share of typed cells that makes the lines below a long preamble a table.
const TYPED_SHARE_BELOW_PREAMBLE: f64 = 0.25;
/// The share of typed cells that a table with spaces for delimiters needs if it has no header.
const TYPED_SHARE_WITHOUT_HEADER: f64 = 0.5;
/// Past this, a table is one of numbers.
const TYPED_SHARE_OF_NUMBERS: f64 = 0.9;
/// The share of a table's records that must have one width, if the delimiter is also punctuation.
const EVEN_SHARE: f64 = 0.9;
/// The rows that a table of nothing but text needs with a rare delimiter: for three or more columns, and for two.
const ROWS_OF_WIDE_TEXT: usize = 3;
const ROWS_OF_TEXT_PAIRS: usize = 8;

/// For a comma, semicolon, tab or pipe.
pub fn admits_usual(candidate: &Candidate) -> bool {
    let has_table =
        splits_most_records(candidate) || ends_with_typed_table(candidate) || evident_table(candidate).is_some();
    has_table && !has_commas_in_values(candidate) && !only_pads(candidate)
}

/// The records of a table that no preamble can hide: those with all their text in quotes, or those below prose.
pub fn evident_table<'a>(candidate: &'a Candidate) -> Option<&'a [Row]> {
    let is_quoted = |row: &Row| {
        row.width > 1
            && row.has_quoted_cell()
            && !row.has_quote_error()
            && row.cells.iter().all(|cell| cell.quoted || cell.kind() != CellKind::Text)
    };
    let rows = &candidate.rows;
    let quoted = || titles::blocks(rows).find(|block| block.iter().filter(|row| is_quoted(row)).count() >= 2);
    let below_prose = titles::below_prose(rows).and_then(|first| titles::blocks(&rows[first..]).next());
    below_prose.or_else(quoted)
}

/// Whether a delimiter splits only the lines around another's evident table, and makes no table of them.
pub fn splits_only_preamble(candidate: &Candidate, table: &[Row]) -> bool {
    let start = table[0].scanned.start;
    let splits = candidate.count(|row| row.scanned.start >= start && row.width > 1 && !row.has_quote_error());
    let is_table = |block: &[Row]| block.len() >= 3 && block[0].width > 1 && evidence(block) == Evidence::Header;
    splits < table.len() && !titles::blocks(&candidate.rows).any(is_table)
}

/// A list whose items are indented, or have tabs after them. A delimiter at the end of the header is a trailing one.
fn only_pads(candidate: &Candidate) -> bool {
    candidate.dialect.delimiter == b"\t" && candidate.skipped > 0 && candidate.rows.iter().all(|row| row.filled() <= 1)
}

/// More than half; or a third, if the first is among them, since rows may be ragged.
fn splits_most_records(candidate: &Candidate) -> bool {
    let split = candidate.count(|row| row.width > 1);
    2 * split > candidate.rows.len() || (split > 0 && candidate.skipped == 0 && 3 * split >= candidate.rows.len())
}

/// A short table below a long preamble.
fn ends_with_typed_table(candidate: &Candidate) -> bool {
    let length = candidate.rows.iter().rev().take_while(|row| row.width == candidate.width).count();
    candidate.width > 1 && length >= 2 && candidate.typed_share() >= TYPED_SHARE_BELOW_PREAMBLE
}

/// One named column, of numbers like `12,5` or of text like `Smith, J`.
pub fn has_commas_in_values(candidate: &Candidate) -> bool {
    let [name, values @ ..] = &candidate.rows[..] else { return false };
    let is_number = |row: &Row| kind_of(row.source(candidate.text)) == CellKind::Number;
    let is_phrase =
        |row: &Row| row.is_all_text() && row.width <= 2 && row.cells[1..].iter().all(|cell| cell.after_space);
    let is_named = name.width == 1 && name.is_all_text() && values.first().is_some_and(|first| first.follows(name));
    // One comma among plain numbers is more likely a ragged row.
    let is_usual = 2 * candidate.count(|row| row.width > 1) > values.len();
    candidate.dialect.delimiter == b","
        && is_named
        && is_usual
        && (values.iter().all(is_number) || values.iter().all(is_phrase))
}

/// For a space or a colon. Neither "weight" over "12 kg" nor a list of "Oak Road 12" is a table.
pub fn admits_weak(candidate: &Candidate) -> bool {
    let Some(table) = EvenTable::of(candidate) else { return false };
    let typed_share = candidate.typed_share();
    let is_numbers = typed_share > TYPED_SHARE_OF_NUMBERS
        && table.rows.len() * candidate.width >= 3
        && table.rows.len() > candidate.skipped.min(2);
    let needs_no_header =
        table.is_whole_text && (candidate.dialect.delimiter == b":" || typed_share >= TYPED_SHARE_WITHOUT_HEADER);
    is_numbers || table.is_quoted() || (table.has_typed_column() && (table.is_headed() || needs_no_header))
}

/// For `#`, `~`, `^` and the long delimiters. Lists of `Flat #3`, `user#1234`, `x^2` or `std::map` are no tables.
pub fn admits_rare(candidate: &Candidate) -> bool {
    let Some(table) = EvenTable::of(candidate) else { return false };
    let is_address = |row: &&Row| {
        let has_prefix = row.cells[0].value.len() == "fe80".len();
        has_prefix && str::from_utf8(row.source(candidate.text)).is_ok_and(|line| line.parse::<Ipv6Addr>().is_ok())
    };
    let is_list = table.rows.iter().all(|row| row.filled() <= 1) || table.rows.iter().all(is_address);
    let starts_comment =
        |row: &&Row| candidate.dialect.delimiter == b"#" && row.width == 2 && row.cells[0].value.ends_with(b" ");
    if is_list || table.rows.iter().all(starts_comment) || table.rows.iter().all(|row| is_prefix_mark(row)) {
        return false;
    }
    let has_header = table.is_headed() && table.has_typed_column() && evidence(candidate.table()) == Evidence::Header;
    let is_keyed = table.rows.len() >= 2 && table.has_no_text(0) && (candidate.width > 2 || !table.has_no_text(1));
    let is_wide = candidate.width > 2 && table.has_typed_column();
    has_header || table.is_quoted() || (table.is_whole_text && (is_keyed || is_wide || splits_text(candidate, &table)))
}

/// Whether the last delimiter has a space before it and none after, as in `Flat #3` and `about ~5`.
fn is_prefix_mark(row: &Row) -> bool {
    matches!(&row.cells[..], [.., before, after] if before.value.ends_with(b" ") && !after.after_space)
}

/// With no types to go by, the delimiter must be no part of a path or a link, and the rows must be many.
fn splits_text(candidate: &Candidate, table: &EvenTable) -> bool {
    let least = match &candidate.dialect.delimiter[..] {
        b"::" => return false,
        b"|~|" | b"||" => 1,
        _ if candidate.width > 2 => ROWS_OF_WIDE_TEXT,
        _ => ROWS_OF_TEXT_PAIRS,
    };
    let is_link = |row: &&Row| memchr::memmem::find(&row.cells[0].value, b"://").is_some();
    table.rows.len() >= least && !table.has_typed_column() && !table.rows.iter().all(is_link)
}

/// For `\x01` and `\x1f`, which text does not have.
pub fn admits_control(candidate: &Candidate) -> bool {
    splits_most_records(candidate) || ends_with_typed_table(candidate)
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
    fn of(candidate: &'a Candidate) -> Option<Self> {
        let table = candidate.table();
        let &Candidate { text, width, .. } = candidate;
        let rows: Vec<&Row> = table.iter().filter(|row| row.width == width && !row.has_quote_error()).collect();
        let is_one_value = |row: &&Row| kind_of(row.source(text).trim_ascii()).is_typed();
        if width == 1 || (rows.len() as f64) < EVEN_SHARE * table.len() as f64 || rows.iter().any(is_one_value) {
            return None;
        }
        let is_whole_text = table.len() == candidate.rows.len();
        Some(EvenTable { rows, is_whole_text, is_most_of_text: 2 * table.len() > candidate.rows.len() })
    }

    /// Whether a column has no text below its first row.
    fn has_no_text(&self, column: usize) -> bool {
        self.rows[1..].iter().all(|row| row.cells.get(column).is_some_and(|cell| cell.kind() != CellKind::Text))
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
    use super::super::candidate::candidate_of;
    use super::*;

    #[track_caller]
    fn check(rule: fn(&Candidate) -> bool, delimiter: &str, passing: &[&str], failing: &[&str]) {
        for text in passing {
            assert!(rule(&candidate_of(text, delimiter)), "{text:?} should pass");
        }
        for text in failing {
            assert!(!rule(&candidate_of(text, delimiter)), "{text:?} should fail");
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
        let prose = ["a\n\"Go\", he said\n\"No\", she said\n"];
        check(|candidate| evident_table(candidate).is_some(), ",", &tables, &prose);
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
