// Dates and times that only declared columns and the user's formats read, once the usual parse has failed.
// Mirrors src/values/extended_datetime.rs.
#pragma once

#include "temporal.cuh"

// Whether the text starts with the name, in any case. An accented letter is 0xc3 and a byte which, like a
// plain letter, is 0x20 less in the capital.
DEVICE bool starts_with_name(Bytes text, const Name& name) {
    for (uint32_t i = 0; i < name.length; i++) {
        uint8_t byte = text.peek(i);
        uint8_t letter = name.letters[i];
        if (byte != letter && (letter == 0xc3 || byte != letter - 0x20)) return false;
    }
    return true;
}

DEVICE bool is_in_region_name(uint8_t byte) {
    return is_letter(byte) || is_digit(byte) || byte == '/' || byte == '_' || byte == '+' || byte == '-' || byte == ':';
}

struct ExtendedParser {
    DateTimeParser parts;
    const Names& names;
    bool has_date = false;
    bool has_epoch = false;
    bool is_before_epoch = false;
    int64_t epoch_seconds = 0;

    // Takes the longest of the names that stand next, and returns its value.
    DEVICE bool name(const Name* table, uint32_t count, int32_t& value) {
        uint32_t longest = 0;
#pragma unroll 1
        for (uint32_t i = 0; i < count; i++) {
            if (table[i].length <= longest || !starts_with_name(parts.rest, table[i])) continue;
            longest = table[i].length;
            value = table[i].value;
        }
        parts.rest = parts.rest.after(longest);
        return longest > 0;
    }

    // A dot after the name goes with it, unless the pattern needs that dot.
    DEVICE bool month(uint8_t next_op) {
        int32_t number = 0;
        if (!name(names.months, MONTH_NAMES, number)) return false;
        parts.month = number;
        if (next_op != '.' || starts_with(parts.rest, "..")) parts.take('.');
        return true;
    }

    DEVICE bool epoch() {
        has_epoch = true;
        is_before_epoch = parts.take_minus();
        uint32_t count = 0;
        for (; is_digit(parts.rest.peek(count)); count++) {
            if (count == SAFE_DIGITS) return false;
            epoch_seconds = epoch_seconds * 10 + (parts.rest[count] - '0');
        }
        parts.rest = parts.rest.after(count);
        return count > 0;
    }

    DEVICE bool zone() {
        int32_t quarters = 0;
        if (name(names.zones, ZONE_NAMES, quarters)) {
            parts.has_zone = true;
            parts.zone = quarters * 900;
        } else if (!parts.take_zone()) {
            return false;
        }
        skip_region();
        return true;
    }

    // Skips [America/Toronto], since the offset before it has fixed the instant.
    DEVICE void skip_region() {
        if (parts.rest.peek(0) != '[') return;
        uint32_t end = 1;
        while (is_in_region_name(parts.rest.peek(end))) end++;
        if (end > 1 && parts.rest.peek(end) == ']') parts.rest = parts.rest.after(end + 1);
    }

    DEVICE bool run(uint8_t op, uint8_t next_op, const Pattern& pattern, bool is_custom) {
        has_date |= op == OP_YEAR || op == OP_SHORT_YEAR;
        if (op == OP_MONTH_NAME && is_custom) return month(next_op);
        if (op == OP_EPOCH) return epoch();
        if (op != OP_ZONE && op != OP_ANY_TIME) return parts.run(op, pattern);
        bool needs_zone = true;
        if (op == OP_ANY_TIME && !parts.any_clock(needs_zone)) return false;
        return !needs_zone || zone();
    }

    DEVICE bool finish_epoch(bool is_declared, DateTime& datetime) const {
        int64_t seconds = is_before_epoch ? -epoch_seconds : epoch_seconds;
        uint32_t nanos = parts.nanos;
        if (is_before_epoch && nanos > 0) {
            seconds--;
            nanos = 1000000000 - nanos;
        }
        // It is in UTC, but names no zone that a declared timestamp would lose.
        datetime = make_datetime(seconds, nanos, TRAIT_CLOCK | (is_declared ? 0 : TRAIT_ZONED));
        return parts.rest.length == 0 && seconds >= FIRST_SECOND && seconds <= LAST_SECOND;
    }

    DEVICE bool finish(DateTime& datetime) {
        bool ends_day = has_date && parts.hour == 24 && parts.minute == 0 && parts.second == 0 && parts.nanos == 0;
        // With AM or PM, hour 0 is refused just as hour 24 is.
        if (ends_day) parts.hour = 0;
        return parts.finish(ends_day ? DAY_SECONDS : 0, datetime);
    }
};

// Adds 24:00 and the names of zones and, in the user's own patterns, %s, months in other languages, and the patterns
// that follow in their list. Text that does not match gives a date or time with TRAIT_REFUSED.
DEVICE_RARE DateTime parse_extended_datetime(Bytes text, const ParseOptions* spellings, uint32_t index,
                                             bool is_declared) {
    bool is_custom = spellings->custom_patterns >> index & 1;
    do {
        const Pattern& pattern = spellings->patterns[index];
        ExtendedParser rare{DateTimeParser{text}, spellings->names};
        const uint8_t* op = pattern.ops;
        while (*op != OP_END && rare.run(op[0], op[1], pattern, is_custom)) op++;
        DateTime datetime;
        if (*op == OP_END && (rare.has_epoch ? rare.finish_epoch(is_declared, datetime) : rare.finish(datetime)))
            return datetime;
        index = pattern.next;
    } while (index != 0);
    return {0, 0, TRAIT_REFUSED};
}
