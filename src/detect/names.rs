//! The names of an input's columns: distinct, and cleaned and renamed as the user asks.

use crate::dialect::TextOptions;
use crate::dialect::column_names::distinct;
use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ColumnNames {
    pub all: Vec<String>,
    /// How many of the last columns have no name, and so go if they have no values.
    pub unnamed_last: usize,
    /// Which of the user's renames found their column.
    pub renames_used: Vec<usize>,
    /// A name that cleaning or renaming gave to two columns whose own names differ.
    pub shared: Option<String>,
    /// Each column whose name the header has more than once, with that name.
    pub repeats: Vec<(usize, String)>,
}

impl ColumnNames {
    /// `given` has an empty name for each column that has none.
    pub fn new(given: &[String], options: &TextOptions) -> ColumnNames {
        let cleaned = |name: &String| if options.clean_names { snake_case(name) } else { name.clone() };
        let cleaned_names: Vec<String> = given.iter().map(cleaned).collect();
        let before = distinct(&cleaned_names);
        let mut renamed = before.clone();
        let mut renames_used = Vec::new();
        for (index, (old, new)) in options.renames.iter().enumerate() {
            let old = cleaned(old);
            if let Some(place) = before.iter().position(|name| *name == old) {
                renamed[place].clone_from(new);
                renames_used.push(index);
            }
        }
        let may_drop = !options.keep_empty && options.columns.is_none();
        let is_unnamed = |&place: &usize| may_drop && given[place].is_empty() && renamed[place] == before[place];
        let unnamed_last = (1..given.len()).rev().take_while(is_unnamed).count();
        let is_numbered = |name: &String| {
            (0..given.len()).any(|at| cleaned_names[at] == *name && before[at] != *name && renamed[at] == before[at])
        };
        let shared =
            first_shared(given, &cleaned_names).filter(is_numbered).or_else(|| first_shared(&before, &renamed));
        let mut counts = HashMap::<&String, usize>::default();
        cleaned_names.iter().for_each(|name| *counts.entry(name).or_default() += 1);
        let is_repeated = |(_, name): &(usize, String)| !name.is_empty() && counts[name] > 1;
        let repeats = cleaned_names.iter().cloned().enumerate().filter(is_repeated).collect();
        ColumnNames { all: distinct(&renamed), unnamed_last, renames_used, shared, repeats }
    }
}

/// The first new name that stands for two old ones.
fn first_shared(old: &[String], new: &[String]) -> Option<String> {
    let mut owners = HashMap::default();
    let is_shared = |&(old, new): &(_, &String)| !new.is_empty() && *owners.entry(new.clone()).or_insert(old) != old;
    old.iter().zip(new).find(is_shared).map(|(_, new)| new.clone())
}

/// `Order ID`, `orderId` and `ORDER-ID` give `order_id`. Letters of any script stay, with their marks.
pub fn snake_case(name: &str) -> String {
    let characters: Vec<char> = name.nfc().collect();
    let mut words = Vec::new();
    for run in characters.split(|&c| !c.is_alphanumeric() && !is_combining_mark(c)).filter(|run| !run.is_empty()) {
        let mut start = 0;
        for at in (1..run.len()).filter(|&at| starts_word(run, at)) {
            words.push(&run[start..at]);
            start = at;
        }
        words.push(&run[start..]);
    }
    words.iter().map(|word| String::from_iter(*word).to_lowercase()).collect::<Vec<_>>().join("_")
}

/// A capital starts a word after a small letter or a digit, and where it ends a run of capitals, as in `HTTPStatus`.
fn starts_word(run: &[char], at: usize) -> bool {
    let is_small = |at: usize| run.get(at).is_some_and(|c| c.is_lowercase());
    // As in: UserIDs
    let is_plural = run.get(at + 1) == Some(&'s') && !is_small(at + 2);
    run[at].is_uppercase() && (!run[at - 1].is_uppercase() || (is_small(at + 1) && !is_plural))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_snake_case_in_any_script() {
        let cases = [
            ("Order ID", "order_id"),
            ("orderId", "order_id"),
            ("ORDER-ID", "order_id"),
            ("  Price ($) ", "price"),
            ("HTTPStatus2xx", "http_status2xx"),
            ("UserIDs", "user_ids"),
            ("Q1Sales", "q1_sales"),
            ("Gro\u{308}ße cm", "größe_cm"),
            ("ΟΔΟΣ Α", "οδος_α"),
            ("注文 番号", "注文_番号"),
            ("क्रम संख्या", "क्रम_संख्या"),
            ("%", ""),
        ];
        for (name, expected) in cases {
            assert_eq!(snake_case(name), expected);
        }
    }
}
