//! What a dataset remembers of its columns' formats. For a later input whose own values leave a format open, it counts as one
//! more input.

use super::{COMMA, Decision, Delimiter, Evidence, Inference, InferredSchema, POINT};
use crate::abi::*;
use crate::schema::{ColumnFormat, KnownFormat, KnownFormats};

const PADDED: u32 = TRAIT_PADDED | TRAIT_PADDED << 1;
const UNPADDED: u32 = TRAIT_UNPADDED | TRAIT_UNPADDED << 1;

/// A column's style of numbers or pattern of dates in earlier loads, and how the input that showed it was written.
#[derive(Clone, Copy)]
pub struct Known {
    pub format: usize,
    pub delimiter: Delimiter,
    /// Some of `TRAIT_PADDINGS`.
    pub padding: u32,
    /// Whether the other reading has been seen too.
    pub is_disputed: bool,
}

impl Known {
    fn new(format: usize, known: &KnownFormat) -> Known {
        let delimiter = Delimiter::of(&Vec::from_iter(known.delimiter.map(|delimiter| delimiter as u8)));
        Known {
            format,
            delimiter,
            is_disputed: known.is_disputed,
            padding: known.is_padded.map_or(0, |is_padded| if is_padded { PADDED } else { UNPADDED }),
        }
    }
}

impl Inference<'_> {
    pub(super) fn known_style(&self, index: usize) -> Option<Known> {
        let known = self.columns[index].known.as_ref()?;
        Some(Known::new(if known.decimal_mark? == ',' { COMMA } else { POINT }, known))
    }

    pub(super) fn known_pattern(&self, index: usize) -> Option<Known> {
        let known = self.columns[index].known.as_ref()?;
        Some(Known::new(self.patterns.built_in(known.date_format.as_ref()?)?.into(), known))
    }

    /// Whether some input is read otherwise than earlier ones were, so that it must not speak for the rest.
    pub(super) fn departs_from_memory(&self, index: usize, decision: &Decision) -> bool {
        let shown = decision.last_shown.as_ref().and_then(|(format, _)| self.reading_of(format));
        let known = self.columns[index].known.as_ref();
        known.zip(shown).is_some_and(|(known, shown)| known.is_disputed || known.contradicts(&shown))
    }

    /// `None` if no value could be read in another way.
    fn reading_of(&self, format: &ColumnFormat) -> Option<KnownFormat> {
        let mut known = KnownFormat::default();
        if format.kind.is_number() {
            known.decimal_mark = Some(format.style.mark.into());
        } else if DAY_MONTH_PATTERNS >> format.pattern & 1 == 1 {
            known.date_format = Some(self.patterns.format(format.pattern).into());
        } else {
            return None;
        }
        Some(known)
    }

    /// What a load adds to the memory.
    pub fn shown_formats(&self, inferred: &InferredSchema, evidence: &Evidence) -> KnownFormats {
        let shown = |index: usize| {
            let decision = &inferred.decisions[index];
            let (format, delimiter) = decision.last_shown.as_ref()?;
            let mut known = self.reading_of(format)?;
            known.delimiter = match delimiter {
                Delimiter::Comma => Some(','),
                Delimiter::Semicolon => Some(';'),
                Delimiter::Other => None,
            };
            if known.date_format.is_some() {
                let flags = evidence.columns[index].summary.traits.flags;
                known.is_padded = Some(flags & PADDED != 0).filter(|&is_padded| is_padded != (flags & UNPADDED != 0));
            }
            let all = decision.changes.iter().map(|(_, format)| format).chain([&decision.format]);
            known.is_disputed = all.filter_map(|format| self.reading_of(format)).any(|other| other.contradicts(&known));
            Some((self.columns[index].name.clone(), known))
        };
        inferred.output.iter().copied().filter_map(shown).collect()
    }
}
