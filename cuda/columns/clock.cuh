// Converts dates and times to cells, for columns whose times are shifted from a zone to UTC or truncated to a unit.
// Mirrors src/values/clock.rs.
#pragma once

#include "temporal.cuh"

struct TemporalCell {
    int64_t cell;
    bool is_read;
    bool was_cut; // it lost digits that were not zeros
};

// The last transition that has begun by a time, or else the first. The time becomes the one that the table has for it.
DEVICE Transition transition_by(const Transition* transitions, const ColumnRule& rule, int64_t& time, bool is_local) {
    if (time >= TRANSITIONS_END) time = TRANSITIONS_END - CALENDAR_CYCLE + (time - TRANSITIONS_END) % CALENDAR_CYCLE;
    auto has_begun = [&](uint32_t index) {
        Transition transition = transitions[index];
        return transition.start - (is_local ? 0 : lesser(transition.before, transition.after)) <= time;
    };
    return transitions[partition_point(rule.zone.start + 1, rule.zone.start + rule.zone.length, has_begun) - 1];
}

// Finds the seconds east of UTC, unless the local time has no one offset and the rule chooses none.
DEVICE bool offset_at(const Transition* transitions, const ColumnRule& rule, int64_t local, int32_t& offset) {
    if (rule.zone.length == 0) return false;
    Transition transition = transition_by(transitions, rule, local, true);
    int32_t least = lesser(transition.before, transition.after), most = greater(transition.before, transition.after);
    if (local >= transition.start + (most - least)) {
        offset = transition.after;
        return true;
    }
    bool is_skipped = transition.after > transition.before;
    bool is_earlier = rule.flags & (is_skipped ? RULE_SKIPPED_EARLIER : RULE_REPEATED_EARLIER);
    offset = is_earlier ? most : least;
    return is_earlier || (rule.flags & (is_skipped ? RULE_SKIPPED_LATER : RULE_REPEATED_LATER));
}

// Seconds east of UTC at an instant.
DEVICE int32_t offset_at_instant(const Transition* transitions, const ColumnRule& rule, int64_t instant) {
    return transition_by(transitions, rule, instant, false).after;
}

// For a rule with any of RULE_ADJUSTS_TIME.
DEVICE_RARE TemporalCell adjusted_cell(const Transition* transitions, const ColumnRule* column, DateTime datetime) {
    const ColumnRule& rule = *column;
    const TemporalCell refused{0, false, false};
    // A bare date is a local midnight. Seconds since 1970 have a clock that is not local.
    bool is_local = (datetime.traits & TRAIT_LOCAL) || !(datetime.traits & TRAIT_CLOCK);
    if ((rule.flags & RULE_LOCAL_ZONE) && is_local) {
        int32_t offset;
        if (!offset_at(transitions, rule, datetime.seconds, offset)) return refused;
        datetime = make_datetime(datetime.seconds - offset, datetime.nanos, datetime.traits & ~TRAIT_PAST_NANOS);
    }
    bool loses_zone = (datetime.traits & TRAIT_ZONED) && !(rule.flags & RULE_ZONED);
    bool is_out_of_reach = (datetime.traits & TRAIT_PAST_NANOS) && (rule.flags & RULE_NANOS);
    uint32_t units_per_second = rule.flags & RULE_NANOS ? 1000000000 : rule.flags & RULE_MILLIS ? 1000 : 1000000;
    uint32_t unit_nanos = 1000000000 / units_per_second;
    bool was_cut = datetime.nanos % unit_nanos != 0;
    if (loses_zone || is_out_of_reach || (was_cut && !(rule.flags & RULE_CUTS))) return refused;
    return {datetime.seconds * units_per_second + datetime.nanos / unit_nanos, true, was_cut};
}
