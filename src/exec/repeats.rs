//! The records that repeat a key, as the passes that look for them find them.

use crate::abi::Repeat;
use crate::engine::{LineSet, Marks};

#[derive(Default)]
pub struct Repeats {
    pub marks: Marks,
    keys: Vec<KeyRepeats>,
}

/// The records that repeat one unique key.
pub struct KeyRepeats {
    names: Vec<String>,
    lines: LineSet,
    /// The earliest repeats, each with the first record that has its key. There may be twice as many as are wanted.
    explained: Vec<Repeat>,
    wanted: usize,
    /// The key in hand: its first line, and its latest.
    chain: Option<Repeat>,
}

impl KeyRepeats {
    /// `wanted` is the number of repeats for which it remembers the key's first line.
    pub fn new(names: Vec<String>, wanted: usize) -> Self {
        KeyRepeats { names, lines: LineSet::default(), explained: Vec::new(), wanted, chain: None }
    }

    /// The repeats of one key must come together, and in order.
    pub fn add(&mut self, Repeat { earlier, later }: Repeat) {
        let first = self.chain.filter(|chain| chain.later == earlier).map_or(earlier, |chain| chain.earlier);
        let repeat = *self.chain.insert(Repeat { earlier: first, later });
        self.lines.insert(later);
        self.explained.push(repeat);
        if self.explained.len() / 2 > self.wanted {
            self.explained.select_nth_unstable_by_key(self.wanted, |repeat| repeat.later);
            self.explained.truncate(self.wanted);
        }
    }
}

impl Repeats {
    pub fn add_key(&mut self, mut key: KeyRepeats) {
        key.explained.sort_unstable_by_key(|repeat| repeat.later);
        self.marks.invalid.extend(&key.lines);
        self.keys.push(key);
    }

    /// The names of each key that a record repeats, and the line where that first stood, if the record is an early one.
    pub fn of_line(&self, line: u64) -> impl Iterator<Item = (&[String], Option<u64>)> {
        self.keys.iter().filter(move |key| key.lines.contains(line)).map(move |key| {
            let found = key.explained.binary_search_by_key(&line, |repeat| repeat.later);
            (&key.names[..], found.ok().map(|index| key.explained[index].earlier))
        })
    }
}
