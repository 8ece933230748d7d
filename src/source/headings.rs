//! Whether the inputs are parts of one table, by their columns' names.

use super::{Source, Sources};
use crate::detect::{Layout, Topic, snake_case};
use crate::error;
use crate::messages::{listed, quoted};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const NAMES_SHOWN: usize = 5;

/// The names that some inputs have.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Heading {
    /// The first of those inputs.
    input: String,
    names: Vec<String>,
    repeats: Vec<(usize, String)>,
    /// Whether its first row was taken for names only because it could be.
    is_guessed: bool,
}

impl Heading {
    pub fn is_like(&self, other: &Heading) -> bool {
        self.names == other.names && self.repeats == other.repeats
    }

    /// The names up to the last column that has this one, if several do.
    fn up_to_repeats(&self, name: &str) -> Option<&[String]> {
        self.repeats.iter().rfind(|(_, own)| own == name).map(|&(last, _)| &self.names[..=last])
    }
}

impl Source {
    fn has_notice(&self, topic: Topic) -> bool {
        self.detected.notices.iter().any(|notice| notice.topic == topic)
    }

    /// Whether its rows could go on from another's.
    fn continues(&self, earlier: &Source) -> bool {
        let (own, other) = (self.layout(), earlier.layout());
        own.names.all.len() == other.names.all.len()
            && self.detected.context.kinds.agree_with(earlier.detected.context.kinds)
    }
}

/// Each input's layout. One that proved to have no header takes the names of the last that has, if it is like that.
pub(super) fn layouts(sources: &[Arc<Source>]) -> impl Iterator<Item = Arc<Layout>> {
    let mut headed: Option<&Source> = None;
    sources.iter().map(move |source| match headed {
        Some(headed) if source.has_notice(Topic::NoHeader) && source.continues(headed) => {
            Arc::new(Layout { names: headed.layout().names.clone(), ..source.layout().clone() })
        }
        _ => {
            headed = if source.layout().has_header { Some(source) } else { headed };
            source.detected.layout.clone()
        }
    })
}

impl Sources {
    /// One for each layout.
    pub fn headings(&self) -> Vec<Heading> {
        let mut headings = Vec::new();
        for (source, &layout) in self.all.iter().zip(&self.layout_of) {
            if layout == headings.len() {
                let names = &self.layouts[layout].names;
                headings.push(Heading {
                    input: source.input.name(),
                    names: names.all.clone(),
                    repeats: names.repeats.clone(),
                    is_guessed: source.has_notice(Topic::TextHeader),
                });
            }
        }
        headings
    }
}

/// Fails if matching columns by their names would join unrelated tables, or be a guess.
pub fn check_headings(headings: &[Heading]) -> Result<()> {
    refuse_strangers(headings)?;
    refuse_moved_repeats(headings)
}

/// Every input must be linked to the first by the names that inputs share.
fn refuse_strangers(headings: &[Heading]) -> Result<()> {
    let Some((first, rest)) = headings.split_first() else { return Ok(()) };
    let mut known: HashSet<&String> = first.names.iter().collect();
    let mut strangers: Vec<&Heading> = rest.iter().collect();
    loop {
        let (linked, others): (Vec<&Heading>, _) =
            strangers.iter().partition(|heading| heading.names.iter().any(|name| known.contains(name)));
        strangers = others;
        if linked.is_empty() {
            break;
        }
        known.extend(linked.iter().flat_map(|heading| &heading.names));
    }
    let Some(stranger) = strangers.first() else { return Ok(()) };
    let names = |heading: &Heading| listed(heading.names.iter().map(quoted), NAMES_SHOWN);
    let what = format!(
        "{} has the columns {}, and shares none with {}, which has {}",
        stranger.input,
        names(stranger),
        first.input,
        names(first)
    );
    let cleaned: HashSet<String> = first.names.iter().map(|name| snake_case(name)).collect();
    let hint = if stranger.names.iter().any(|name| cleaned.contains(&snake_case(name))) {
        "pass ⟨clean_names⟩ to match names however they are spelled"
    } else if stranger.is_guessed && stranger.names.len() == first.names.len() {
        "if the inputs have no header, pass ⟨header=false⟩; if only the first has, give its names with ⟨names⟩"
    } else {
        "leave it out, or import it apart; if its columns are the same under other names, pass ⟨rename=OLD=NEW⟩"
    };
    Err(error::data(what, hint))
}

/// Columns of one name are matched by their order, which holds only while all that comes before them is the same.
fn refuse_moved_repeats(headings: &[Heading]) -> Result<()> {
    let mut owners: HashMap<&str, &Heading> = HashMap::default();
    for heading in headings {
        for (_, name) in &heading.repeats {
            owners.entry(name).or_insert(heading);
        }
    }
    for heading in headings.iter().filter(|_| headings.len() > 1) {
        for (name, owner) in heading.names.iter().filter_map(|name| owners.get_key_value(name.as_str())) {
            if heading.up_to_repeats(name) != owner.up_to_repeats(name) {
                let what = format!(
                    "{} has several columns named {}, and {} has other columns, so they cannot be matched",
                    owner.input,
                    quoted(name),
                    heading.input
                );
                return Err(error::data(what, "give each a name of its own in the header, or import the two apart"));
            }
        }
    }
    Ok(())
}
