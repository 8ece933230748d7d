//! Converts dates and times to cells, for columns whose times are shifted from a zone to UTC or truncated to a unit.

use super::{DateTime, Rules};
use crate::abi::*;

/// What a change of the clocks did to a local time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClockChange {
    Skipped,
    Repeated,
}

impl ColumnRule {
    /// The number of a timestamp's units in a second.
    pub fn units_per_second(&self) -> i64 {
        if self.flags & RULE_NANOS != 0 {
            1_000_000_000
        } else if self.flags & RULE_MILLIS != 0 {
            1000
        } else {
            1_000_000
        }
    }
}

impl Rules {
    /// The cell that holds a date or time under a rule, if nothing is lost that the rule may not cut.
    /// The tally counts it if digits other than zeros are cut.
    #[inline(always)]
    pub(super) fn temporal_cell(&self, rule: &ColumnRule, datetime: DateTime, tally: &mut Tally) -> Option<i128> {
        if rule.flags & RULE_ADJUSTS_TIME != 0 {
            return self.adjusted_cell(rule, datetime, tally);
        }
        datetime.to_cell(rule).map(i128::from)
    }

    #[inline(never)]
    fn adjusted_cell(&self, rule: &ColumnRule, mut datetime: DateTime, tally: &mut Tally) -> Option<i128> {
        // A bare date is a local midnight. Seconds since 1970 have a clock that is not local.
        let is_local = datetime.traits & TRAIT_LOCAL != 0 || datetime.traits & TRAIT_CLOCK == 0;
        if rule.flags & RULE_LOCAL_ZONE != 0 && is_local {
            let seconds = datetime.seconds - i64::from(self.offset_at(rule, datetime.seconds)?);
            datetime = DateTime::new(seconds, datetime.nanos, datetime.traits & !TRAIT_PAST_NANOS);
        }
        let loses_zone = datetime.traits & TRAIT_ZONED != 0 && rule.flags & RULE_ZONED == 0;
        let is_out_of_reach = datetime.traits & TRAIT_PAST_NANOS != 0 && rule.flags & RULE_NANOS != 0;
        let unit_nanos = (1_000_000_000 / rule.units_per_second()) as u32;
        let was_cut = !datetime.nanos.is_multiple_of(unit_nanos);
        if loses_zone || is_out_of_reach || (was_cut && rule.flags & RULE_CUTS == 0) {
            return None;
        }
        tally.cut += u32::from(was_cut);
        Some((datetime.seconds * rule.units_per_second() + i64::from(datetime.nanos / unit_nanos)).into())
    }

    /// The last transition that has begun by a time, and that time as the table has it. `start` says when one begins.
    fn transition_by(&self, rule: &ColumnRule, mut time: i64, start: fn(&Transition) -> i64) -> (Transition, i64) {
        if time >= TRANSITIONS_END {
            time = TRANSITIONS_END - CALENDAR_CYCLE + (time - TRANSITIONS_END) % CALENDAR_CYCLE;
        }
        let table = &self.transitions[rule.zone.range()];
        (table[table[1..].partition_point(|transition| start(transition) <= time)], time)
    }

    /// The last transition that starts by a local time, and whether the time is one that it skips or repeats.
    fn transition_at(&self, rule: &ColumnRule, local: i64) -> (Transition, bool) {
        let (transition, local) = self.transition_by(rule, local, |transition| transition.start);
        (transition, local < transition.start + i64::from(transition.before.abs_diff(transition.after)))
    }

    /// Seconds east of UTC, unless the local time has no one offset and the rule chooses none.
    pub fn offset_at(&self, rule: &ColumnRule, local: i64) -> Option<i32> {
        let (Transition { before, after, .. }, is_in_change) = self.transition_at(rule, local);
        let (earlier, later) = if after > before {
            (RULE_SKIPPED_EARLIER, RULE_SKIPPED_LATER)
        } else {
            (RULE_REPEATED_EARLIER, RULE_REPEATED_LATER)
        };
        if !is_in_change {
            Some(after)
        } else if rule.flags & earlier != 0 {
            Some(before.max(after))
        } else {
            (rule.flags & later != 0).then_some(before.min(after))
        }
    }

    /// Seconds east of UTC at an instant.
    pub fn offset_at_instant(&self, rule: &ColumnRule, instant: i64) -> i32 {
        let start = |transition: &Transition| transition.start - i64::from(transition.before.min(transition.after));
        self.transition_by(rule, instant, start).0.after
    }

    /// For a rule with `RULE_LOCAL_ZONE`, and a local time in seconds since 1970.
    pub fn clock_change(&self, rule: &ColumnRule, local: i64) -> Option<ClockChange> {
        let (Transition { before, after, .. }, is_in_change) = self.transition_at(rule, local);
        is_in_change.then_some(if after > before { ClockChange::Skipped } else { ClockChange::Repeated })
    }
}
