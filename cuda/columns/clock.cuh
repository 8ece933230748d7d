// Converts dates and times to cells, for columns whose times are shifted from a zone to UTC or truncated to a unit.
// Mirrors src/values/clock.rs.
#pragma once

#include "temporal.cuh"

struct TemporalCell {
    int64_t cell;
    bool is_read;
    bool was_cut; // it lost digits that were not zeros
};

// Finds the seconds east of UTC, unless the local time has no one offset and the rule chooses none.
DEVICE bool offset_at(const Transition* transitions, const ColumnRule& rule, int64_t local, int32_t& offset) {
    if (rule.zone.length == 0) return false;
    if (local >= TRANSITIONS_END) local = TRANSITIONS_END - CALENDAR_CYCLE + (local - TRANSITIONS_END) % CALENDAR_CYCLE;
    // The last transition that starts by then, or else the first.
    auto has_begun = [&](uint32_t index) { return transitions[index].start <= local; };
    uint32_t next = partition_point(rule.zone.start + 1, rule.zone.start + rule.zone.length, has_begun);
    Transition transition = transitions[next - 1];
    int32_t least = lesser(transition.before, transition.after), most = greater(transition.before, transition.after);
    if (local >= transition.start + (most - least)) {
        offset = transition.after;
        return true;
    }
    offset = rule.flags & RULE_DST_EARLIER ? most : least;
    return rule.flags & (RULE_DST_EARLIER | RULE_DST_LATER);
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
