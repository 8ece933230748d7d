//! Which of one load's inputs repeat another, or start with another.

use super::known::{Identity, KnownInputs, MAX_COMPARED, PIPE, digest_in, identity};
use crate::commit::LoadedInput;
use crate::input::Opener;
use crate::runtime::JobContext;
use crate::source::{Growth, Sources};
use anyhow::Result;
use foldhash::HashMap;

/// Something that two inputs share if one may be a copy of the other.
#[derive(PartialEq, Eq, Hash)]
enum Kinship<'a> {
    Head(Option<u32>, &'a [String]),
    Name(Identity<'a>),
}

fn kinships(entry: &LoadedInput) -> impl Iterator<Item = Kinship<'_>> {
    let name = (entry.name != PIPE).then(|| Kinship::Name(identity(entry)));
    [Kinship::Head(entry.head, &entry.labels)].into_iter().chain(name)
}

/// The inputs that have each kinship, from the shortest.
fn families(entries: &[LoadedInput]) -> HashMap<Kinship<'_>, Vec<usize>> {
    let mut families: HashMap<_, Vec<usize>> = HashMap::default();
    for (input, entry) in entries.iter().enumerate() {
        kinships(entry).for_each(|kinship| families.entry(kinship).or_default().push(input));
    }
    families.values_mut().for_each(|inputs| inputs.sort_by_key(|&input| entries[input].length));
    families
}

/// For each input, whether it must be read to be told from the others.
pub fn have_kin(entries: &[LoadedInput]) -> Vec<bool> {
    let (families, lacks_head) = (families(entries), entries.iter().any(|entry| entry.head.is_none()));
    entries.iter().map(|entry| lacks_head || kinships(entry).any(|kinship| families[&kinship].len() > 1)).collect()
}

/// For each input that is a copy of another, that other. It is one whose name is recorded, since only its end may be new,
/// and of those one that has changed.
pub fn originals(entries: &[LoadedInput], known: &KnownInputs) -> Vec<Option<usize>> {
    let mut order: Vec<usize> = (0..entries.len()).filter(|&input| entries[input].digest.is_some()).collect();
    order.sort_by_key(|&input| {
        let is_unchanged = known.latest(&entries[input]).map(|(_, latest)| latest.digest == entries[input].digest);
        (is_unchanged.is_none(), is_unchanged)
    });
    let (mut originals, mut firsts) = (vec![None; entries.len()], HashMap::default());
    for input in order {
        let first = *firsts.entry((&entries[input].digest, &entries[input].labels)).or_insert(input);
        originals[input] = (first != input).then_some(first);
    }
    originals
}

/// For each input that starts with others, as today's export does with yesterday's, the longest of those and what follows it.
pub fn predecessors(
    sources: &Sources,
    entries: &[LoadedInput],
    context: &JobContext,
) -> Result<Vec<Option<(usize, Growth)>>> {
    let families = families(entries);
    let shorter = |input: usize| {
        let (families, length) = (&families, entries[input].length);
        let in_family = move |kinship| {
            let family: &[usize] = &families[&kinship];
            let end = family.partition_point(|&other| entries[other].length < length);
            &family[end.saturating_sub(MAX_COMPARED)..end]
        };
        kinships(&entries[input]).flat_map(in_family).filter_map(|&other| Some((digest_in(&entries[other])?, other)))
    };
    let read =
        |input: usize, opener: &mut Opener| sources.all[input].starts_among(shorter(input).collect(), opener, context);
    let mut predecessors = vec![None; entries.len()];
    for (input, starts) in sources.read_each(|input| shorter(input).next().is_some(), read, context)? {
        predecessors[input] = starts?.pop();
    }
    Ok(predecessors)
}
