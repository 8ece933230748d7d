//! Chooses the dialect that makes a text look most like a table.
//!
//! Each delimiter that occurs is tried with the quoting that suits it (`quoting`). Those with enough evidence
//! (`admission`) compete on their scores (`score`). If there are none, the text is one column.

use super::admission::{
    admits_control, admits_rare, admits_usual, admits_weak, evident_table, has_commas_in_values, splits_only_preamble,
};
use super::candidate::Candidate;
use super::header::{Evidence, evidence};
use super::quoting::best_candidate;
use super::sample::Sampler;
use super::score::score;
use crate::dialect::{Dialect, LineEnd, TextOptions};
use memchr::memmem;

/// In order of preference.
const USUAL: [u8; 4] = *b",;\t|";
/// These occur in much text where they are not delimiters.
const WEAK: [u8; 2] = *b" :";
/// Hive's delimiter, and ASCII's own.
const CONTROLS: [u8; 2] = *b"\x01\x1f";
/// In order of preference.
const RARE: [&[u8]; 6] = [b"|~|", b"||", b"::", b"#", b"~", b"^"];
/// A rare delimiter is tried only if it occurs once per two lines in these first bytes. That keeps plain files quick.
const COUNTED_BYTES: usize = 16 << 10;
/// The bytes at the start in which a delimiter must occur to be tried.
const SEARCHED_BYTES: usize = 1 << 20;
/// Below this score, a usual delimiter that does not split the first record gives way to a weak one.
const CONVINCING_SCORE: f64 = 0.7;
const ROWS_PER_BAD_ROW: usize = 10;

/// Whether a delimiter other than this one occurs in a text.
pub fn has_rival(text: &[u8], delimiter: &[u8]) -> bool {
    let short = USUAL.chunks(1).chain(CONTROLS.chunks(1));
    short.chain(RARE).any(|other| other != delimiter && memmem::find(text, other).is_some())
}

/// Whether it takes more than an equal header to show that a text has this delimiter.
pub fn is_rare(delimiter: &[u8]) -> bool {
    RARE.contains(&delimiter)
}

/// The dialect, and whether each whole line is one value although some hold commas.
pub fn detect(sampler: &Sampler, options: &TextOptions, stated: Option<&[u8]>) -> (Dialect, bool) {
    if let Some(delimiter) = stated {
        return (best_candidate(sampler, options, delimiter).dialect, false);
    }
    let head = &sampler.known.bytes[sampler.start..sampler.known.start_length.min(sampler.start + SEARCHED_BYTES)];
    let sniffer = Sniffer { sampler, options, head };
    match sniffer.named_tabs().or_else(|| sniffer.control()).or_else(|| sniffer.best_rare_or(sniffer.best_common())) {
        Some(candidate) => (candidate.dialect, false),
        None => sniffer.one_column(),
    }
}

struct Sniffer<'a> {
    sampler: &'a Sampler<'a>,
    options: &'a TextOptions,
    head: &'a [u8],
}

impl<'a> Sniffer<'a> {
    fn occurs(&self, delimiter: u8) -> bool {
        memchr::memchr(delimiter, self.head).is_some()
    }

    /// Whether the user has given a byte another meaning.
    fn is_taken(&self, byte: u8) -> bool {
        self.options.characters().any(|own| own == byte) || self.options.line_end == Some(LineEnd::Byte(byte))
    }

    fn candidates(&self, delimiters: &[u8]) -> impl Iterator<Item = Candidate<'a>> {
        delimiters
            .iter()
            .filter(|&&delimiter| self.occurs(delimiter) && !self.is_taken(delimiter))
            .map(|&delimiter| best_candidate(self.sampler, self.options, &[delimiter]))
    }

    fn is_frequent(&self, delimiter: &[u8]) -> bool {
        let start = &self.head[..self.head.len().min(COUNTED_BYTES)];
        let count = memmem::find_iter(start, delimiter).count();
        count > 0 && 2 * count >= self.options.line_end.unwrap_or_default().places(start).count()
    }

    /// A `.tsv` is split at its tabs if they give even rows, a few bad ones aside.
    fn named_tabs(&self) -> Option<Candidate<'a>> {
        let tabs: &[u8] = if self.sampler.known.is_tsv { b"\t" } else { b"" };
        self.candidates(tabs).find(|tabs| admits_usual(tabs) && tabs.problems() <= tabs.rows.len() / ROWS_PER_BAD_ROW)
    }

    /// A control byte that splits the records is their delimiter, unless it is inside the values of a named column.
    fn control(&self) -> Option<Candidate<'a>> {
        let frequent: Vec<u8> = CONTROLS.into_iter().filter(|&control| self.is_frequent(&[control])).collect();
        let control = self.candidates(&frequent).find(admits_control)?;
        let is_in_values = control.skipped > 0
            && self.best_usual().is_some_and(|(_, usual)| usual.problems() == 0 && usual.skipped < control.skipped);
        (!is_in_values).then_some(control)
    }

    /// The first rare delimiter that is admitted and reads the text better than the common one does.
    fn best_rare_or(&self, common: Option<Candidate<'a>>) -> Option<Candidate<'a>> {
        // A rare delimiter that is missing from the first line of a sound table is in its values.
        let sound = common.as_ref().filter(|common| common.skipped == 0 && common.problems() == 0);
        let first_line = sound.map(|sound| sound.rows[0].source(sound.text));
        let rare = RARE
            .into_iter()
            .filter(|delimiter| first_line.is_none_or(|line| memmem::find(line, delimiter).is_some()))
            .filter(|delimiter| self.is_frequent(delimiter) && !delimiter.iter().any(|&byte| self.is_taken(byte)))
            .map(|delimiter| best_candidate(self.sampler, self.options, delimiter))
            .find(|rare| admits_rare(rare) && common.as_ref().is_none_or(|common| outranks(rare, common)));
        rare.or(common)
    }

    /// The highest score. Of equals, the one that leaves fewer titles, and then the preferred one.
    fn best_usual(&self) -> Option<(f64, Candidate<'a>)> {
        let mut admitted: Vec<Candidate> = self.candidates(&USUAL).filter(admits_usual).collect();
        if admitted.len() > 1
            && let Some(table) = admitted.iter().find_map(evident_table).map(<[_]>::to_vec)
        {
            admitted.retain(|candidate| !splits_only_preamble(candidate, &table));
        }
        admitted.into_iter().map(|candidate| (score(&candidate), candidate)).reduce(|best, other| {
            let is_better = other.0 > best.0 || (other.0 == best.0 && other.1.skipped < best.1.skipped);
            if is_better { other } else { best }
        })
    }

    /// The best usual delimiter, unless there is doubt about it and a weak one is admitted.
    fn best_common(&self) -> Option<Candidate<'a>> {
        let weak = || self.candidates(&WEAK).find(admits_weak);
        let Some((score, usual)) = self.best_usual() else { return weak() };
        if may_cut_spaced_numbers(&usual) {
            weak().filter(|weak| weak.typed_share() > usual.typed_share()).or(Some(usual))
        } else if score < CONVINCING_SCORE && usual.skipped > 0 {
            weak().or(Some(usual))
        } else {
            Some(usual)
        }
    }

    /// A comma in a column of text is text. Among numbers it is an error, unless it is their decimal mark.
    /// Commas are kept by reading with a delimiter that does not occur.
    fn one_column(&self) -> (Dialect, bool) {
        let comma = best_candidate(self.sampler, self.options, b",");
        let unsplit = comma.count(|row| row.width == 1);
        let is_text = 2 * comma.count(|row| row.width == 1 && row.is_all_text()) > unsplit + 1;
        let keeps_commas = comma.width > 1 && comma.skipped > 0 && (is_text || has_commas_in_values(&comma));
        if keeps_commas && let Some(absent) = USUAL.into_iter().find(|&delimiter| !self.occurs(delimiter)) {
            return (Dialect { delimiter: vec![absent], ..comma.dialect }, true);
        }
        (comma.dialect, false)
    }
}

/// Whether a candidate's commas might be decimal marks, in numbers that spaces separate.
fn may_cut_spaced_numbers(candidate: &Candidate) -> bool {
    let last = candidate.rows.last().map_or(&[][..], |row| row.source(candidate.text));
    candidate.dialect.delimiter == b","
        && last.contains(&b' ')
        && last.iter().all(|byte| b"0123456789 ,+-eE".contains(byte))
}

/// Whether an admitted rare delimiter reads a text better than a common one.
fn outranks(rare: &Candidate, common: &Candidate) -> bool {
    if rare.problems() > common.problems() {
        return false;
    }
    if rare.dialect.delimiter.starts_with(&common.dialect.delimiter) {
        return rare.problems() < common.problems() || !may_be_empty_fields(rare);
    }
    // As in 1#a,b#2, of which commas make nothing but text.
    if common.typed_share() == 0.0 && rare.width > common.width && rare.table()[0].cells[0].kind().is_typed() {
        return true;
    }
    let is_more_even = rare.problems() < common.problems() || rare.skipped < common.skipped;
    let finds_more = rare.typed_share() > common.typed_share() || (is_more_even && rare.width >= common.width);
    finds_more && score(rare) > score(common)
}

/// Whether `||` may be two pipes around an empty field: as in `a|b||d`, or in `1||3` with no header.
fn may_be_empty_fields(candidate: &Candidate) -> bool {
    let table = candidate.table();
    let has_lone_pipe = table[0].cells.iter().any(|cell| !cell.quoted && cell.value.contains(&b'|'));
    candidate.dialect.delimiter == b"||"
        && (has_lone_pipe || (candidate.width == 2 && evidence(table) == Evidence::Data))
}
