//! Where a column's times were taken, and how finely they are stored.

use super::{TimestampUnit, Type};
use crate::abi::*;
use crate::messages::{nearest, quoted};
use crate::values::Rules;
use jiff::Timestamp;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use std::collections::BTreeSet;
use std::str::FromStr;
use std::sync::Arc;

/// No offset from UTC is so large.
const TWO_DAYS: i64 = 2 * 86_400;

/// How timestamps are stored.
#[derive(Clone, Debug, Default)]
pub struct TimeOptions {
    /// Where times with no zone were taken.
    pub zone: Option<Zone>,
    /// Without it, a local time that names no one instant is an error.
    pub dst: Option<Dst>,
    /// Digits that are finer than this unit are cut.
    pub unit: Option<TimestampUnit>,
}

/// Which instant a local time means, if a change of the clocks skipped or repeated it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dst {
    /// The earlier of the two.
    Earlier,
    /// The later of the two.
    Later,
    /// In a repeated hour, the earlier until the rows' times go back. A skipped time is an error.
    InOrder,
}

/// A zone of the IANA database. Parse one from its name, such as `Europe/Berlin`.
#[derive(Clone, Debug)]
pub struct Zone {
    pub(crate) name: String,
    transitions: Arc<[Transition]>,
    /// Its abbreviations that have had one offset since 1970, in lower case, with that in quarters of an hour.
    abbreviations: Vec<(String, i8)>,
}

impl TimeOptions {
    /// These options, with those of `fallback` where they are silent.
    pub(crate) fn or(&self, fallback: &TimeOptions) -> TimeOptions {
        TimeOptions {
            zone: self.zone.clone().or_else(|| fallback.zone.clone()),
            dst: self.dst.or(fallback.dst),
            unit: self.unit.or(fallback.unit),
        }
    }

    /// Changes nothing but a timestamp's rule.
    pub(crate) fn apply(&self, rule: &mut ColumnRule, rules: &mut Rules) {
        if rule.kind != Kind::Timestamp {
            return;
        }
        if self.unit.is_some() {
            rule.flags |= RULE_CUTS;
        }
        let Some(zone) = &self.zone else { return };
        if rule.flags & RULE_ZONED == 0 || spells_utc(&rules.spellings.patterns[usize::from(rule.pattern)]) {
            return;
        }
        zone.apply(self.dst.map_or(0, Dst::flags), rule, rules);
    }

    /// Those that bear on a column of the type.
    pub(crate) fn for_type(&self, kind: Type) -> TimeOptions {
        match kind {
            Type::Timestamp { zoned: true, .. } if self.zone.is_some() => self.clone(),
            Type::Timestamp { .. } => TimeOptions { unit: self.unit, ..TimeOptions::default() },
            _ => TimeOptions::default(),
        }
    }
}

/// Whether a format has its zone as plain text, as `%FT%TZ` has.
fn spells_utc(pattern: &Pattern) -> bool {
    let words: [&[u8]; 5] = [b"Z\0", b"UTC", b"GMT", b"+00:00", b"+0000"];
    words.iter().any(|word| pattern.ops.windows(word.len()).any(|ops| ops == *word))
}

impl Zone {
    /// Has a rule take times in this zone. `choices` are its flags for those that were skipped or repeated.
    pub(crate) fn apply(&self, choices: u32, rule: &mut ColumnRule, rules: &mut Rules) {
        rule.zone = rules.add_zone(&self.transitions);
        rule.flags |= RULE_LOCAL_ZONE | choices;
        for (word, quarters) in &self.abbreviations {
            rules.spellings.names.settle_zone(word, *quarters);
        }
    }
}

impl Dst {
    pub(crate) fn flags(self) -> u32 {
        match self {
            Dst::Earlier => RULE_SKIPPED_EARLIER | RULE_REPEATED_EARLIER,
            Dst::Later => RULE_SKIPPED_LATER | RULE_REPEATED_LATER,
            // The program moves the rows of the second pass.
            Dst::InOrder => RULE_REPEATED_EARLIER,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Dst::Earlier => "earlier",
            Dst::Later => "later",
            Dst::InOrder => "in-order",
        }
    }
}

impl FromStr for Dst {
    type Err = String;

    fn from_str(text: &str) -> Result<Dst, String> {
        let found = [Dst::Earlier, Dst::Later, Dst::InOrder].into_iter().find(|dst| dst.name() == text);
        found.ok_or("expected earlier, later or in-order".into())
    }
}

impl FromStr for Zone {
    type Err = String;

    /// The database is the one in the program, so that every machine gives the same table.
    fn from_str(name: &str) -> Result<Zone, String> {
        let database = TimeZoneDatabase::bundled();
        if let Some(zone) = database.get(name).ok().filter(|zone| !zone.is_unknown()) {
            let name = zone.iana_name().unwrap_or(name).into();
            return Ok(Zone { name, transitions: transitions(&zone).into(), abbreviations: abbreviations(&zone) });
        }
        let known: Vec<String> = database.available().map(|name| name.to_string()).collect();
        Err(match nearest(name, known.iter().map(String::as_str)) {
            Some(nearest) => format!("there is no such time zone; did you mean {}?", quoted(nearest)),
            None => "expected an IANA time zone, such as Europe/Berlin or UTC".into(),
        })
    }
}

fn abbreviations(zone: &TimeZone) -> Vec<(String, i8)> {
    let first = zone.to_offset_info(Timestamp::UNIX_EPOCH);
    let changes =
        zone.following(Timestamp::UNIX_EPOCH).take_while(|change| change.timestamp().as_second() < START_OF_2201);
    let mut all: BTreeSet<_> =
        changes.map(|change| (change.abbreviation().to_lowercase(), change.offset().seconds())).collect();
    all.insert((first.abbreviation().to_lowercase(), first.offset().seconds()));
    let is_usable = |(word, seconds): &&(String, i32)| {
        // The usual parser reads GMT and UTC, and any offset after them.
        let is_name = word.bytes().all(|byte| byte.is_ascii_lowercase()) && word != "gmt" && word != "utc";
        is_name && seconds % 900 == 0 && all.iter().filter(|(other, _)| other == word).count() == 1
    };
    all.iter().filter(is_usable).map(|(word, seconds)| (word.clone(), (seconds / 900) as i8)).collect()
}

/// Each change of a zone's offset until `TRANSITIONS_END`, after an entry for the time before them all.
fn transitions(zone: &TimeZone) -> Vec<Transition> {
    let mut before = zone.to_offset(Timestamp::MIN).seconds();
    let mut table = vec![Transition { start: i64::MIN, before, after: before }];
    for change in zone.following(Timestamp::MIN) {
        let instant = change.timestamp().as_second();
        if instant > TRANSITIONS_END + TWO_DAYS {
            break;
        }
        let after = change.offset().seconds();
        if after != before {
            table.push(Transition { start: instant + i64::from(before.min(after)), before, after });
        }
        before = after;
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::ColumnFormat;
    use crate::values::{CellReader, Patterns};
    use jiff::tz::Offset;

    /// The instant at which a zone's clocks show a time, if there is just one.
    fn only_instant(zone: &TimeZone, wall: i64) -> Option<Timestamp> {
        let offset_at = |second: i64| i64::from(zone.to_offset(Timestamp::from_second(second).unwrap()).seconds());
        let mut instants: Vec<i64> = [-86_400, 0, 86_400].map(|shift| wall - offset_at(wall + shift)).into();
        instants.retain(|&instant| instant + offset_at(instant) == wall);
        instants.dedup();
        if let [instant] = instants[..] { Timestamp::from_second(instant).ok() } else { None }
    }

    #[test]
    fn the_table_agrees_with_the_database_round_every_change() {
        let database = TimeZoneDatabase::bundled();
        let kind = Type::Timestamp { zoned: true, unit: TimestampUnit::Micros };
        for name in database.available().map(|name| name.to_string()) {
            let zone = database.get(&name).unwrap();
            let mut rules = Rules::new(Patterns::default().spellings(Default::default(), false), &[]);
            let mut rule = ColumnFormat { pattern: ISO_PATTERN, ..ColumnFormat::of(kind) }.rule(0, 0);
            rule.flags |= RULE_DECLARED;
            TimeOptions { zone: Some(name.parse().unwrap()), ..TimeOptions::default() }.apply(&mut rule, &mut rules);
            let starts = [Timestamp::MIN, "2499-01-01T00:00Z".parse().unwrap(), "9000-01-01T00:00Z".parse().unwrap()];
            for change in starts.into_iter().flat_map(|start| zone.following(start).take(150)) {
                for seconds in [-3601, -3600, -1, 0, 1799, 3599, 3600] {
                    let wall = change.timestamp().as_second() + i64::from(change.offset().seconds()) + seconds;
                    let local = Offset::UTC.to_datetime(Timestamp::from_second(wall).unwrap());
                    let expected = only_instant(&zone, wall);
                    let (status, cell) = CellReader::new(&rules, &rule).read(local.to_string().as_bytes(), false, 0);
                    let found = (status == Status::Valid).then_some(cell as i64);
                    assert_eq!(found, expected.map(Timestamp::as_microsecond), "{local} in {name}");
                }
            }
        }
    }
}
