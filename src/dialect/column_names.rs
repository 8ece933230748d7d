//! The names of columns that have none, or share one. Headers and saved schemas follow the same rule.

use foldhash::{HashMap, HashSet};

/// `index` counts from 0.
pub fn numbered(index: usize) -> String {
    format!("column_{}", index + 1)
}

/// Names the blank columns by their numbers, and numbers the repeats.
pub fn distinct(names: &[String]) -> Vec<String> {
    let given: HashSet<&String> = names.iter().collect();
    let mut taken = HashSet::default();
    let mut last_suffix = HashMap::<String, usize>::default();
    let name_of = |(index, name): (usize, &String)| {
        let stem = if name.is_empty() { numbered(index) } else { name.clone() };
        let mut chosen = stem.clone();
        while taken.contains(&chosen) || (chosen != *name && given.contains(&chosen)) {
            let suffix = last_suffix.entry(stem.clone()).or_insert(1);
            *suffix += 1;
            chosen = format!("{stem}_{suffix}");
        }
        taken.insert(chosen.clone());
        chosen
    };
    names.iter().enumerate().map(name_of).collect()
}
