//! How much of one input is new, by what its dataset records.

use super::known::{KnownInputs, Recorded, digest_in, identity};
use crate::commit::{Load, LoadedInput, Record};
use crate::dialect::Position;
use crate::input::Opener;
use crate::request::{OnChanged, Request};
use crate::runtime::JobContext;
use crate::source::{Growth, HEAD_BYTES, Source};
use anyhow::Result;
use serde::{Deserialize, Serialize};

/// How much of an input is new.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Take {
    Whole,
    From(Position),
    Nothing,
}

/// The recorded texts that an input starts with, from the shortest.
pub type Starts<'a> = Vec<(Recorded<'a>, Growth)>;

/// How an input differs from what was loaded of it.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub load: &'a Load,
    /// A few words, to follow the load's number.
    pub how: &'static str,
    /// Whether the input starts with so much stored text that it cannot be a new delivery.
    pub repeats_rows: bool,
}

/// How a load treats what it has seen before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    TakeAll,
    TakeNew(OnChanged),
    AssumeLoaded,
}

pub struct Judge<'a> {
    record: &'a Record,
    pub known: KnownInputs<'a>,
    pub rule: Rule,
    /// Whether new rows take the place of stored ones, by an upsert or a correction.
    pub replaces_rows: bool,
    pub skips_footer: bool,
}

impl<'a> Judge<'a> {
    pub fn new(record: &'a Record, rule: Rule, request: &Request) -> Self {
        Judge {
            record,
            known: if rule == Rule::TakeAll { KnownInputs::default() } else { KnownInputs::of(record) },
            rule,
            replaces_rows: request.shape.upsert.is_some() || rule == Rule::TakeNew(OnChanged::Replace),
            skips_footer: request.text.footer_records() > 0,
        }
    }

    /// Reads all of an input, so its digest is then known too.
    pub fn starts(
        &self,
        source: &Source,
        entry: &LoadedInput,
        opener: &mut Opener,
        context: &JobContext,
    ) -> Result<Starts<'a>> {
        // Under an upsert, a new file that starts as an old one did says all those rows again.
        let ancestors = if self.replaces_rows { Vec::new() } else { self.known.ancestors(entry) };
        let ancestors = self.known.latest(entry).into_iter().chain(ancestors);
        let texts: Vec<_> = ancestors.filter_map(|recorded| Some((digest_in(recorded.1)?, recorded))).collect();
        if texts.is_empty() {
            return source.find_digest(opener, context).map(|()| Starts::new());
        }
        source.starts_among(texts, opener, context)
    }

    /// Whether the load that took a text left out its last records.
    fn had_footer(&self, text: &LoadedInput) -> bool {
        let options = self.known.with_text_of(text).next().and_then(|(load, _)| self.record.options_of(load.number));
        options.and_then(|options| options.get("skip_footer")).is_some_and(|count| *count != 0)
    }

    /// What follows the longest stored text that an input starts with.
    pub fn new_part(&self, entry: &LoadedInput, starts: &Starts<'a>) -> Result<Take, Change<'a>> {
        let latest = self.known.latest(entry);
        // Where new rows replace old ones, going back to earlier contents is a change too.
        let goes_back =
            |(_, earlier): Recorded| earlier.digest != entry.digest && !self.known.is_rotated(entry, earlier);
        if self.known.has_contents(entry) && !(self.replaces_rows && latest.is_some_and(goes_back)) {
            return Ok(Take::Nothing);
        }
        let mut longest = starts.last();
        if let Some((load, earlier)) = latest {
            let own = starts.iter().find(|((_, start), _)| start.digest == earlier.digest);
            let takes_deliveries = self.rule == Rule::TakeNew(OnChanged::Append);
            // A long text tells its file under any name, as when logs are rotated. A short one may only have come again.
            let telling = longest.filter(|((_, start), _)| start.length >= Some(HEAD_BYTES) && has_rows(starts));
            let has_moved_here = |((_, start), _): &&(Recorded, Growth)| {
                earlier.head != entry.head || (takes_deliveries && identity(start) != identity(entry))
            };
            longest = match own {
                Some(_) if takes_deliveries => telling.or(own),
                Some(_) => longest,
                None => telling.filter(has_moved_here),
            };
            if longest.is_none() {
                let how = if earlier.digest.is_none() { " took only its first rows" } else { "" };
                return Err(Change { load, how, repeats_rows: false });
            }
        }
        let Some(&((load, start), growth)) = longest else { return Ok(Take::Whole) };
        let repeats_rows = !self.replaces_rows && start.length >= Some(HEAD_BYTES);
        match growth {
            Growth::Nothing => Ok(Take::Nothing),
            Growth::AllRecords => Ok(Take::Whole),
            Growth::Records(next) if !self.skips_footer && !self.had_footer(start) => Ok(Take::From(next)),
            // The records that were cut as a footer may have been rows, and the new footer has taken their place.
            Growth::Records(_) => Err(Change { load, how: " left out its last records as a footer", repeats_rows }),
            Growth::LastLine => Err(Change { load, how: " took its last line before that was complete", repeats_rows }),
        }
    }
}

/// Whether an input starts with a recorded text that is more than a header.
pub fn has_rows(starts: &Starts) -> bool {
    starts.last().is_some_and(|(_, growth)| !matches!(growth, Growth::AllRecords))
}
