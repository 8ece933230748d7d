//! The names of months and time zones that only declared columns and the user's formats read.

use crate::abi::*;

/// In English, French, German, Spanish, Italian, Portuguese and Dutch. `jui` could be June or July, so it is neither.
const MONTHS: [&str; 12] = [
    "jan january janv janvier januar jän jänner ene enero gen genn gennaio janeiro januari",
    "feb february fév févr février fev fevr fevrier febr februar febrero febb febbraio fevereiro februari",
    "mar march mars mär märz mrz maerz marzo março marco mrt maart",
    "apr april avr avril abr abril aprile",
    "may mai mayo mag magg maggio maio mei",
    "jun june juin juni junio giu giugno junho",
    "jul july juil juill juillet juli julio lug lugl luglio julho",
    "aug august aoû août aou aout ago agosto augustus",
    "sep sept september septembre septiembre set sett setiembre settembre setembro",
    "oct october octobre okt oktober octubre ott ottobre out outubro",
    "nov november novembre noviembre novembro",
    "dec december déc décembre decembre dez dezember dic diciembre dicembre dezembro",
];

/// By quarters of an hour east of UTC. A name with two meanings has no place here: AST, BST, CDT, CST, IST and PST
/// each name zones on different continents, and MSK and KST have changed their offsets.
const ZONES: [(i8, &str); 21] = [
    (-40, "hst"),
    (-36, "akst"),
    (-32, "akdt"),
    (-28, "mst pdt"),
    (-24, "mdt"),
    (-20, "est"),
    (-16, "edt"),
    (0, "wet"),
    (4, "cet met mez west wat"),
    (8, "cest mest mesz eet cat sast"),
    (12, "eest eat"),
    (20, "pkt"),
    (28, "wib"),
    (32, "awst hkt sgt wita"),
    (36, "jst wit"),
    (38, "acst"),
    (40, "aest"),
    (42, "acdt"),
    (44, "aedt"),
    (48, "nzst"),
    (52, "nzdt"),
];

impl Names {
    pub fn new() -> Self {
        Names { months: table((1..).zip(MONTHS)), zones: table(ZONES) }
    }

    /// Gives a zone's name the meaning that it has where the times were taken, if there is room.
    pub fn settle_zone(&mut self, word: &str, quarters: i8) {
        let name = Name::new(word, quarters);
        if let Some(slot) = self.zones.iter_mut().find(|slot| slot.letters == name.letters || slot.length == 0) {
            *slot = name;
        }
    }
}

fn table<const COUNT: usize>(lists: impl IntoIterator<Item = (i8, &'static str)>) -> [Name; COUNT] {
    let words = lists.into_iter().flat_map(|(value, list)| list.split(' ').map(move |word| Name::new(word, value)));
    let mut names: Vec<Name> = words.collect();
    assert!(names.len() <= COUNT, "the ABI counts the names");
    names.resize(COUNT, Name::new("", 0));
    names.try_into().expect("resized above")
}

impl Name {
    fn new(word: &str, value: i8) -> Name {
        let mut letters = [0; NAME_BYTES];
        letters[..word.len()].copy_from_slice(word.as_bytes());
        Name { letters, length: word.len() as u8, value }
    }

    /// Whether the text starts with the name, in any case.
    pub fn starts(&self, text: &[u8]) -> bool {
        let letters = &self.letters[..self.length.into()];
        // An accented letter is 0xc3 and a byte which, like a plain letter, is 0x20 less in the capital.
        let is_same = |(&byte, &letter): (&u8, &u8)| byte == letter || (letter != 0xc3 && byte == letter - 0x20);
        (1..=text.len()).contains(&letters.len()) && text.iter().zip(letters).all(is_same)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn no_name_has_two_meanings() {
        let names = Names::new();
        for table in [&names.months[..], &names.zones[..]] {
            let used = || table.iter().filter(|name| name.length > 0).map(|name| name.letters);
            assert_eq!(used().collect::<HashSet<_>>().len(), used().count());
        }
    }
}
