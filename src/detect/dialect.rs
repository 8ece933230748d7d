//! Chooses the delimiter, quoting and spacing that make a text look most like a table.

use super::TextOptions;
use super::sample::{Cell, Look, Row, Sample, Sampler, look_of, usual_width};
use crate::dialect::{Dialect, Grammar, Spaces};

/// In order of preference.
const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// These occur in much text that they do not part.
const WEAK_DELIMITERS: [u8; 2] = [b' ', b':'];
const WINDOWS: usize = 4;
/// Of one record.
const BYTES_JUDGED: usize = 4 << 20;
const CELLS_JUDGED: usize = 2000;

/// A text as one dialect reads it.
struct Trial {
    dialect: Dialect,
    /// Its records, `#` lines aside.
    rows: Vec<Row>,
    /// The commonest width above one, or one.
    width: usize,
    /// Records before the first that the delimiter splits.
    skipped: usize,
}

impl Trial {
    fn new(sampler: &Sampler, dialect: Dialect) -> Trial {
        let Sample { mut head, later, .. } = Sampler { limit: sampler.limit.min(BYTES_JUDGED), ..*sampler }
            .take(&Grammar::new(dialect.clone()), WINDOWS);
        head.drain(..super::titles::remarks(sampler.known.bytes, &head));
        head.extend(later);
        let width = usual_width(head.iter().filter(|row| row.width > 1)).unwrap_or(1);
        let skipped = head.iter().take_while(|row| row.width == 1).count();
        Trial { dialect, rows: head, width, skipped }
    }

    fn count(&self, is: impl Fn(&Row) -> bool) -> usize {
        self.rows.iter().filter(|row| is(row)).count()
    }

    /// The records from the first that has the table's width.
    fn table(&self) -> &[Row] {
        &self.rows[self.rows.iter().take_while(|row| row.width != self.width).count()..]
    }

    fn problems(&self) -> usize {
        let width = usual_width(self.rows.iter()).unwrap_or(1);
        let start = self.rows.iter().take_while(|row| row.width != width && !row.has_quote_fault()).count();
        self.rows[start..].iter().filter(|row| row.has_quote_fault() || row.width != width).count()
    }

    fn cells(&self) -> impl Iterator<Item = &Cell> {
        let step = 1 + self.rows.len() * self.width / CELLS_JUDGED;
        self.rows.iter().filter(|row| row.width > 1).step_by(step).flat_map(|row| &row.cells).take(2 * CELLS_JUDGED)
    }

    fn typed_share(&self) -> f64 {
        mean(self.cells().map(|cell| f64::from(cell.look().is_typed())))
    }

    /// Whether the delimiter splits most records, or all those of a plain table below a long preamble.
    fn splits_most(&self) -> bool {
        let split = self.count(|row| row.width > 1);
        let tail = self.rows.iter().rev().take_while(|row| row.width == self.width).count();
        let is_most = 2 * split > self.rows.len() || (self.skipped == 0 && 3 * split >= self.rows.len());
        split > 0 && (is_most || (tail >= 2 && self.typed_share() >= 0.25))
    }

    /// Whether a space or a colon is beyond doubt.
    fn is_plainly_tabular(&self, text: &[u8]) -> bool {
        let table = self.table();
        let even: Vec<&Row> = table.iter().filter(|row| row.width == self.width && !row.has_quote_fault()).collect();
        let is_one_value = |row: &&Row| look_of(text[row.scanned.start..row.scanned.end].trim_ascii()).is_typed();
        if self.width == 1 || 10 * even.len() < 9 * table.len() || even.iter().any(is_one_value) {
            return false;
        }
        let is_typed = |column: usize| {
            even[1..].iter().all(|row| row.cells.get(column).is_some_and(|cell| cell.look() != Look::Text))
        };
        let has_typed_column = even.len() >= 2 && (0..self.width).any(is_typed);
        let has_quoted_fields = even.iter().all(|row| row.cells.iter().any(|cell| cell.quoted));
        // Neither "weight" over "12 kg" nor a list of "Oak Road 12" is a table.
        let is_whole = table.len() == self.rows.len();
        let is_headed = even[0].is_all_text() && 2 * table.len() > self.rows.len();
        let is_evident = is_whole && (self.dialect.delimiter == b":" || self.typed_share() >= 0.5);
        let is_numbers = self.typed_share() > 0.9 && even.len() * self.width >= 3 && even.len() > self.skipped.min(2);
        is_numbers || (is_whole && has_quoted_fields) || (has_typed_column && (is_headed || is_evident))
    }

    /// From 0 to 1: how even the widths are, times how much the cells look like values.
    fn score(&self) -> f64 {
        let evenness = |rows: &[Row]| {
            mean(rows.iter().map(|row| match row.width {
                _ if row.has_quote_fault() => 0.1,
                1 => 0.0,
                width if width == self.width => 1.0,
                _ => 0.6,
            }))
        };
        // A preamble costs little, since the table is what comes last. More columns are less likely to line up by chance.
        let last = &self.rows[self.rows.len().saturating_sub(3).max(self.skipped)..];
        let evenness = 0.55 * evenness(&self.rows[self.skipped..]) + 0.2 * evenness(&self.rows) + 0.25 * evenness(last);
        let filled = self.cells().filter(|cell| !cell.value.is_empty());
        evenness * mean(filled.map(plausibility)) * (1.0 - 0.1 / self.width as f64)
    }

    /// Whether its commas might be decimal marks, in numbers that spaces part.
    fn may_cut_spaced_numbers(&self, text: &[u8]) -> bool {
        let last = self.rows.last().map_or(&[][..], |row| &text[row.scanned.start..row.scanned.end]);
        self.dialect.delimiter == b","
            && last.contains(&b' ')
            && last.iter().all(|byte| b"0123456789 ,+-eE".contains(byte))
    }

    /// Whether this is one named column, of numbers like `12,5` or of text like `Smith, J`.
    fn has_commas_in_values(&self, text: &[u8]) -> bool {
        let [name, values @ ..] = &self.rows[..] else { return false };
        let is_number = |row: &Row| look_of(&text[row.scanned.start..row.scanned.end]) == Look::Number;
        let is_phrase =
            |row: &Row| row.is_all_text() && row.width <= 2 && row.cells[1..].iter().all(|cell| cell.after_space);
        let is_named = name.width == 1
            && name.is_all_text()
            && values.first().is_some_and(|first| first.scanned.start == name.scanned.next);
        // One comma among plain numbers is more likely a ragged row.
        let is_usual = 2 * self.count(|row| row.width > 1) > values.len();
        self.dialect.delimiter == b","
            && is_named
            && is_usual
            && (values.iter().all(is_number) || values.iter().all(is_phrase))
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    sum / f64::from(count.max(1))
}

/// A wrong delimiter leaves the right one, and loose quotes, inside its cells.
fn plausibility(cell: &Cell) -> f64 {
    let text = cell.text();
    let has_tight = |mark: u8| text.windows(2).any(|pair| pair[0] == mark && pair[1] != b' ');
    if cell.quoted || cell.look() != Look::Text {
        1.0
    } else if text.contains(&b'\t') || text.starts_with(b"\"") || text.ends_with(b"\"") || has_tight(b';') {
        0.15
    } else if text.contains(&b'|') || has_tight(b',') || text.ends_with(b",") {
        0.35
    } else if text.contains(&b';') || text.contains(&b',') || cell.after_space {
        0.7
    } else {
        0.9
    }
}

/// The quoting and spacing that suit one delimiter.
fn best_trial(sampler: &Sampler, options: &TextOptions, delimiter: &[u8]) -> Trial {
    let is_free = |byte: &u8| !delimiter.contains(byte);
    let quote = options.quote.map_or(Some(b'"').filter(is_free), |quote| quote.0);
    let (escape, comment) = (options.escape.and_then(|escape| escape.0), options.comment.and_then(|comment| comment.0));
    let spaces = options.spaces.unwrap_or(Spaces::Kept);
    let plain = Trial::new(sampler, Dialect { delimiter: delimiter.into(), quote, escape, comment, spaces });
    let spaced = options.spaces.is_none().then(|| without_spaces(sampler, &plain)).flatten().unwrap_or(plain);
    other_quoting(sampler, options, &spaced).unwrap_or(spaced)
}

/// Drops the spaces after delimiters if every unquoted field has them, or if they align columns.
fn without_spaces(sampler: &Sampler, plain: &Trial) -> Option<Trial> {
    let with = |spaces| Trial::new(sampler, Dialect { spaces, ..plain.dialect.clone() });
    let mut cells = plain.rows.iter().flat_map(|row| &row.cells);
    if plain.dialect.delimiter == b" " {
        let aligned = cells.any(|cell| cell.value.is_empty()).then(|| with(Spaces::Trimmed))?;
        return (aligned.problems() <= plain.problems()).then_some(aligned);
    }
    let spaced = cells.any(|cell| cell.after_space).then(|| with(Spaces::AfterDelimiter))?;
    let later = || spaced.table().iter().flat_map(|row| row.cells.iter().skip(1));
    let is_everywhere = later().any(|cell| cell.after_space)
        && later().all(|cell| cell.after_space || cell.quoted || cell.value.is_empty());
    is_everywhere.then_some(spaced)
}

/// Backslash escapes or single quotes, if the text uses them and only they can read it.
fn other_quoting(sampler: &Sampler, options: &TextOptions, usual: &Trial) -> Option<Trial> {
    let (Dialect { delimiter, quote, escape, .. }, problems) = (&usual.dialect, usual.problems());
    let text = sampler.known.bytes;
    let is_escaped = |pair: &[u8]| pair[0] == b'\\' && [b'"', b'\'', b'\n', delimiter[0]].contains(&pair[1]);
    let has_escape =
        |row: &Row| text[row.scanned.start..text.len().min(row.scanned.end + 1)].windows(2).any(is_escaped);
    let has_apostrophe = |row: &Row| row.cells.iter().any(|cell| cell.text().starts_with(b"'"));
    let escapes = options.escape.is_none() && !delimiter.contains(&b'\\') && usual.count(has_escape) > 0;
    let apostrophes = options.quote.is_none() && !delimiter.contains(&b'\'') && usual.count(has_apostrophe) > 0;
    let others = [
        (escapes, *quote, Some(b'\\')),
        (apostrophes, Some(b'\''), *escape),
        (escapes && apostrophes, Some(b'\''), Some(b'\\')),
    ];
    let others = others.into_iter().filter(|&(is_in_use, ..)| is_in_use && problems > 0);
    let mut trials =
        others.map(|(_, quote, escape)| Trial::new(sampler, Dialect { quote, escape, ..usual.dialect.clone() }));
    // It must mend nearly everything: a file may have a bad row as well.
    trials.find(|other| other.problems() * 4 < problems)
}

/// Whether a delimiter other than this one occurs in a text.
pub fn has_rival(text: &[u8], delimiter: &[u8]) -> bool {
    DELIMITERS.iter().any(|&other| delimiter != [other] && text.contains(&other))
}

/// The dialect, and whether each whole line is one value although some hold commas.
pub fn detect(sampler: &Sampler, options: &TextOptions, stated: Option<&[u8]>) -> (Dialect, bool) {
    if let Some(delimiter) = stated {
        return (best_trial(sampler, options, delimiter).dialect, false);
    }
    let text = sampler.known.bytes;
    let head = &text[sampler.start..sampler.known.start_length.min(sampler.start + (1 << 20))];
    let taken = [options.quote, options.escape, options.comment].map(|flag| flag.and_then(|flag| flag.0));
    let is_present = |delimiter: &u8| memchr::memchr(*delimiter, head).is_some();
    let trials = |delimiters: &'static [u8]| {
        delimiters
            .iter()
            .filter(|&delimiter| is_present(delimiter) && !taken.contains(&Some(*delimiter)))
            .map(|&delimiter| best_trial(sampler, options, &[delimiter]))
    };

    let strong = trials(&DELIMITERS)
        .filter(|trial| trial.splits_most() && !trial.has_commas_in_values(text))
        .map(|trial| (trial.score(), trial));
    let best =
        strong.reduce(|best, other| if (other.0, best.1.skipped) > (best.0, other.1.skipped) { other } else { best });
    let weak = || trials(&WEAK_DELIMITERS).find(|trial| trial.is_plainly_tabular(text));
    let chosen = match best {
        Some((_, trial)) if trial.may_cut_spaced_numbers(text) => {
            weak().filter(|weak| weak.typed_share() > trial.typed_share()).or(Some(trial))
        }
        Some((score, trial)) if score < 0.7 && trial.skipped > 0 => weak().or(Some(trial)),
        Some((_, trial)) => Some(trial),
        None => weak(),
    };
    if let Some(trial) = chosen {
        return (trial.dialect, false);
    }

    // One column. A comma in a column of text is text; among numbers it is a fault, unless it is their decimal mark.
    let comma = best_trial(sampler, options, b",");
    let is_text = 2 * comma.count(|row| row.width == 1 && row.is_all_text()) > comma.count(|row| row.width == 1) + 1;
    let keeps_commas = comma.width > 1 && comma.skipped > 0 && (is_text || comma.has_commas_in_values(text));
    match DELIMITERS.iter().find(|delimiter| keeps_commas && !is_present(delimiter)) {
        Some(&absent) => (Dialect { delimiter: vec![absent], ..comma.dialect }, true),
        None => (comma.dialect, false),
    }
}
