//! Unicode's case mappings, with one character for each.

use foldhash::HashMap;

/// No character past the first two planes has a case.
const CASED: std::ops::RangeInclusive<char> = '\u{80}'..='\u{1ffff}';

#[derive(Clone, Copy)]
pub enum Case {
    Lower,
    Upper,
}

impl Case {
    /// Each character past ASCII that changes, in order, and what it becomes.
    pub fn pairs(self) -> Vec<[u32; 2]> {
        // Only İ has a longer lower case, which is i and a dot.
        let lowered = CASED.filter_map(|from| Some((from, from.to_lowercase().next().filter(|&to| to != from)?)));
        let as_numbers = |(from, to): (char, char)| [from.into(), to.into()];
        if let Case::Lower = self {
            return lowered.map(as_numbers).collect();
        }
        // Where the upper case is longer, as SS is for ß, there may be one letter that lowers to the same.
        let raised: HashMap<char, char> = lowered.map(|(from, to)| (to, from)).collect();
        let upper = |from: char| {
            let mut upper = from.to_uppercase();
            let to = if upper.len() == 1 { upper.next()? } else { *raised.get(&from)? };
            (to != from).then_some((from, to))
        };
        CASED.filter_map(upper).map(as_numbers).collect()
    }
}
