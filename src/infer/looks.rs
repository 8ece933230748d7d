//! What a column's values may look like besides their type. Counting them takes extra work, so it is done only where the
//! summary suggests a look, and the samples do not refute it.

use super::poll::Count;
use super::{COMMA, Candidate, Summary};
use crate::abi::*;
use crate::values::{Regex, RegexUse, affix_of, matches, reads_if_declared};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Look {
    /// An IP address that also reads as a number, such as `192.168.100.200` or `192.168.001.010`.
    Address,
    /// Like `20240131`, from 1900 to 2099.
    CompactDate,
    /// A number, perhaps with a word beside it, as in `5.00 DR`.
    WithWord,
    /// What a declared float64 reads in one style and with one sign, such as `($12.75)`.
    Amount(Candidate),
}

const ADDRESS: &str = concat!(
    r"([1-9][0-9]?|1[0-9]{2}|2[0-4][0-9]|25[0-5])(\.(1[0-9]{2}|2[0-4][0-9]|25[0-5])){3}",
    r"|(1[0-9]{2}|2[0-4][0-9]|25[0-5])(\.([01][0-9]{2}|2[0-4][0-9]|25[0-5])){2}",
    r"\.(00[1-9]|0[1-9][0-9]|1[0-9]{2}|2[0-4][0-9]|25[0-5])"
);
const COMPACT_DATE: &str = concat!(
    "(19|20)[0-9]{2}((0[1-9]|1[0-2])(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])(29|30)|(0[13578]|1[02])31)",
    "|((19|20)(0[48]|[2468][048]|[13579][26])|2000)0229"
);
/// A word follows after a space or a fraction, or a code such as `EUR` comes before a fraction.
const WITH_WORD: &str = concat!(
    r"[-+]?[0-9][0-9.,' ]*(( |[.,][0-9]+)[A-Za-z°µ][A-Za-z°µ²³/.]{0,6})?",
    r"|[A-Z]{2,3} ?-?[0-9][0-9.,' ]*[.,][0-9]+"
);

fn table_of(pattern: &str) -> Regex {
    Regex::new(&format!("[ \t]*({pattern})[ \t]*"), RegexUse::Whole).expect("the pattern is valid")
}

impl Look {
    /// What its values match, unless it is an amount.
    pub fn regex(self) -> Option<&'static Regex> {
        static ADDRESSES: LazyLock<Regex> = LazyLock::new(|| table_of(ADDRESS));
        static COMPACT_DATES: LazyLock<Regex> = LazyLock::new(|| table_of(COMPACT_DATE));
        static WITH_WORDS: LazyLock<Regex> = LazyLock::new(|| table_of(WITH_WORD));
        match self {
            Look::Address => Some(&ADDRESSES),
            Look::CompactDate => Some(&COMPACT_DATES),
            Look::WithWord => Some(&WITH_WORDS),
            Look::Amount(_) => None,
        }
    }

    fn is_of(self, value: &str) -> bool {
        self.regex().is_some_and(|regex| matches(&regex.table, value.as_bytes()))
    }

    /// The amounts that have a sign, in each style that is in use.
    pub fn amounts(affix: Option<char>, styles: [NumberStyle; STYLES]) -> impl Iterator<Item = Look> {
        (0..STYLES)
            .filter(move |&format| styles[format].mark != 0)
            .map(move |format| Look::Amount(Candidate { affix, format }))
    }

    /// Those that a column may have, to judge by its summary.
    pub fn suggested(summary: &Summary, styles: [NumberStyle; STYLES]) -> Vec<Look> {
        let traits = &summary.traits;
        if summary.has(TRAIT_FORMULA) {
            return Vec::new();
        }
        let Some(odd) = summary.first_other_than(FAMILY_NUMBER) else {
            let has_four_groups = traits.has(COMMA, NUMBER_GROUPED) && traits.whole_digits[COMMA] >= 10;
            let first = summary.first_other_than(FAMILY_BOOL).unwrap_or_default();
            let is_date =
                first.len() == "20240131".len() && first.starts_with(['1', '2']) && !first.contains(['.', ',']);
            return if has_four_groups && !traits.has(COMMA, NUMBER_MISMATCH) {
                vec![Look::Address]
            } else {
                Vec::from_iter((is_date && Look::CompactDate.is_of(first)).then_some(Look::CompactDate))
            };
        };
        if reads_if_declared(odd.as_bytes()) {
            return Look::amounts(affix_of(odd.as_bytes()), styles).collect();
        }
        let is_text = summary.fits[FAMILY_TIME] + summary.fits[FAMILY_DATE] == 0;
        let has_digit_and_word = odd.contains(|c: char| c.is_ascii_digit()) && odd.contains(char::is_alphabetic);
        Vec::from_iter((is_text && has_digit_and_word && Look::WithWord.is_of(odd)).then_some(Look::WithWord))
    }
}

/// The values that have each of the looks that were counted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LookCounts(Vec<(Look, Count)>);

impl LookCounts {
    pub fn add(&mut self, look: Look, count: Count) {
        match self.0.iter_mut().find(|(own, _)| *own == look) {
            Some((_, own)) => own.add(count),
            None => self.0.push((look, count)),
        }
    }

    pub fn merge(&mut self, other: &LookCounts) {
        other.0.iter().for_each(|&(look, count)| self.add(look, count));
    }

    pub(super) fn get(&self, look: Look) -> Option<Count> {
        self.0.iter().find(|(own, _)| *own == look).map(|&(_, count)| count)
    }

    /// The looks that all of some number of values have, in order.
    pub(super) fn of_all(&self, values: u64) -> Vec<Look> {
        let mut looks: Vec<_> =
            self.0.iter().filter(|(_, count)| count.votes == values).map(|&(look, _)| look).collect();
        looks.sort();
        looks
    }
}
