//! Chooses the dialect that makes a text look most like a table.
//!
//! Each delimiter that occurs is tried with the quoting that suits it (`quoting`). Those with enough evidence
//! (`admission`) compete on their scores (`score`). If there are none, the text is one column.

use super::TextOptions;
use super::admission::{admits_usual, admits_weak, has_commas_in_values};
use super::quoting::best_trial;
use super::sample::Sampler;
use super::score::score;
use super::trial::Trial;
use crate::dialect::Dialect;

/// In order of preference.
const USUAL: [u8; 4] = *b",;\t|";
/// These occur in much text that they do not part.
const WEAK: [u8; 2] = *b" :";
/// A delimiter is tried only if it occurs so near the start.
const SEARCHED_BYTES: usize = 1 << 20;
/// Below this score, a usual delimiter that does not split the first record gives way to a weak one.
const CONVINCING_SCORE: f64 = 0.7;

/// Whether a delimiter other than this one occurs in a text.
pub fn has_rival(text: &[u8], delimiter: &[u8]) -> bool {
    USUAL.iter().any(|&other| delimiter != [other] && text.contains(&other))
}

/// The dialect, and whether each whole line is one value although some hold commas.
pub fn detect(sampler: &Sampler, options: &TextOptions, stated: Option<&[u8]>) -> (Dialect, bool) {
    if let Some(delimiter) = stated {
        return (best_trial(sampler, options, delimiter).dialect, false);
    }
    let head = &sampler.known.bytes[sampler.start..sampler.known.start_length.min(sampler.start + SEARCHED_BYTES)];
    let contest = Contest { sampler, options, head };
    match contest.best_common() {
        Some(trial) => (trial.dialect, false),
        None => contest.one_column(),
    }
}

struct Contest<'a> {
    sampler: &'a Sampler<'a>,
    options: &'a TextOptions,
    head: &'a [u8],
}

impl<'a> Contest<'a> {
    fn occurs(&self, delimiter: u8) -> bool {
        memchr::memchr(delimiter, self.head).is_some()
    }

    /// Whether the user has given a byte another meaning.
    fn is_taken(&self, byte: u8) -> bool {
        let flags = [self.options.quote, self.options.escape, self.options.comment];
        flags.into_iter().flatten().any(|flag| flag.0 == Some(byte))
    }

    fn trials(&self, delimiters: &[u8]) -> impl Iterator<Item = Trial<'a>> {
        delimiters
            .iter()
            .filter(|&&delimiter| self.occurs(delimiter) && !self.is_taken(delimiter))
            .map(|&delimiter| best_trial(self.sampler, self.options, &[delimiter]))
    }

    /// The highest score. Of equals, the one that leaves fewer titles, and then the preferred one.
    fn best_usual(&self) -> Option<(f64, Trial<'a>)> {
        let admitted = self.trials(&USUAL).filter(admits_usual);
        admitted.map(|trial| (score(&trial), trial)).reduce(|best, other| {
            let is_better = other.0 > best.0 || (other.0 == best.0 && other.1.skipped < best.1.skipped);
            if is_better { other } else { best }
        })
    }

    /// The best usual delimiter, unless there is doubt about it and a weak one is admitted.
    fn best_common(&self) -> Option<Trial<'a>> {
        let weak = || self.trials(&WEAK).find(admits_weak);
        let Some((score, usual)) = self.best_usual() else { return weak() };
        if may_cut_spaced_numbers(&usual) {
            weak().filter(|weak| weak.typed_share() > usual.typed_share()).or(Some(usual))
        } else if score < CONVINCING_SCORE && usual.skipped > 0 {
            weak().or(Some(usual))
        } else {
            Some(usual)
        }
    }

    /// A comma in a column of text is text. Among numbers it is a fault, unless it is their decimal mark.
    /// Commas are kept by reading with a delimiter that does not occur.
    fn one_column(&self) -> (Dialect, bool) {
        let comma = best_trial(self.sampler, self.options, b",");
        let unsplit = comma.count(|row| row.width == 1);
        let is_text = 2 * comma.count(|row| row.width == 1 && row.is_all_text()) > unsplit + 1;
        let keeps_commas = comma.width > 1 && comma.skipped > 0 && (is_text || has_commas_in_values(&comma));
        if keeps_commas && let Some(absent) = USUAL.into_iter().find(|&delimiter| !self.occurs(delimiter)) {
            return (Dialect { delimiter: vec![absent], ..comma.dialect }, true);
        }
        (comma.dialect, false)
    }
}

/// Whether a trial's commas might be decimal marks, in numbers that spaces part.
fn may_cut_spaced_numbers(trial: &Trial) -> bool {
    let last = trial.rows.last().map_or(&[][..], |row| row.source(trial.text));
    trial.dialect.delimiter == b","
        && last.contains(&b' ')
        && last.iter().all(|byte| b"0123456789 ,+-eE".contains(byte))
}
