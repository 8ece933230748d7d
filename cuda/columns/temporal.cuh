// Runs a pattern over a value. Mirrors src/values/temporal.rs.
#pragma once

#include "number.cuh"

constexpr int64_t DAY_SECONDS = 86400, NANOS_RANGE = 9223372035;

constexpr uint32_t SEPTEMBER = 9;

// The months, then the weekdays.
static __device__ const char NAMES[19][10] = {
    "january",  "february", "march",  "april",   "may",       "june",     "july",   "august",   "september", "october",
    "november", "december", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};

struct DateTime {
    int64_t seconds;
    uint32_t nanos, traits;
};

// Adds the traits that say which units can count it.
DEVICE DateTime make_datetime(int64_t seconds, uint32_t nanos, uint32_t traits) {
    if (nanos % 1000 != 0) traits |= TRAIT_NANOS;
    if (seconds > NANOS_RANGE || seconds < -NANOS_RANGE) traits |= TRAIT_PAST_NANOS;
    return {seconds, nanos, traits};
}

// The traits that tell what a date's writer meant, if a built-in pattern other than ISO's has read it from `text`.
DEVICE uint32_t spelling_traits(const DateTime& datetime, Bytes text, uint32_t pattern) {
    int64_t seconds = datetime.seconds;
    bool is_near = (seconds >= START_OF_1800 && seconds < START_OF_2201) || seconds >= START_OF_9999;
    bool is_version =
        pattern == DOTTED_PATTERN && text.length < sizeof "2023.01.02" - 1 && text[text.length - 1] != '.';
    uint32_t unlikely = is_version || !is_near ? TRAIT_UNLIKELY_DATE : 0;
    if (!(DAY_MONTH_PATTERNS >> pattern & 1)) return unlikely;
    auto padding = [&](uint32_t at) {
        return text[at] == '0' ? TRAIT_PADDED : is_digit(text[at + 1]) ? 0 : TRAIT_UNPADDED;
    };
    return unlikely | padding(0) | padding(is_digit(text[1]) ? 3 : 2) << 1;
}

// The parts of a value that have been read, and the text that has not.
struct DateTimeParser {
    Bytes rest;
    uint32_t year = 1970, month = 1, day = 1, hour = 0, minute = 0, second = 0, nanos = 0;
    int32_t meridiem = -1; // hours to add to a 12-hour clock
    int32_t zone = 0;      // seconds east of UTC
    bool has_clock = false, has_zone = false;

    DEVICE bool take(uint8_t byte) {
        bool found = rest.peek(0) == byte;
        rest = rest.after(found);
        return found;
    }

    // Takes a space, which may be U+00A0 or U+202F.
    DEVICE bool take_space() {
        uint8_t first = rest.peek(0);
        uint32_t length = first < 0x80 ? first == ' ' : no_break_space_length(rest);
        rest = rest.after(length);
        return length > 0;
    }

    DEVICE bool take_minus() {
        uint32_t length = minus_length(rest);
        rest = rest.after(length);
        return length > 0;
    }

    template <uint32_t SIZE> DEVICE bool take_word(const char (&word)[SIZE]) {
        bool found = starts_with(rest, word, true);
        if (found) rest = rest.after(SIZE - 1);
        return found;
    }

    DEVICE bool digits(uint32_t least, uint32_t most, uint32_t& value) {
        uint32_t count = 0;
        value = 0;
        for (uint8_t byte; count < most && is_digit(byte = rest.peek(count)); count++)
            value = value * 10 + (byte - '0');
        rest = rest.after(count);
        return count >= least;
    }

    // Takes one of `count` names, whole or as three letters, and returns its number from 1.
    DEVICE bool name(uint32_t first, uint32_t count, uint32_t& number) {
        if ((rest.peek(0) | 0x20) < 'a') return false;
#pragma unroll 1
        for (number = 1; number <= count; number++) {
            const char* word = NAMES[first + number - 1];
            uint32_t same = 0;
            while (word[same] != 0 && (rest.peek(same) | 0x20) == word[same]) same++;
            if (same < 3) continue;
            rest = rest.after(word[same] == 0 ? same : 3);
            return true;
        }
        return false;
    }

    DEVICE bool any_weekday() {
        uint32_t unused;
        if ((rest.peek(3) != ' ' && rest.peek(3) != ',') || !name(12, 7, unused)) return true;
        take(',');
        return take_space();
    }

    DEVICE bool month_name() {
        uint32_t before = rest.length;
        if (!name(0, 12, month)) return false;
        // The fourth letter of Sept, unless it could be the T before a time.
        if (month == SEPTEMBER && before - rest.length == 3 && !is_digit(rest.peek(1))) take_word("t");
        return true;
    }

    DEVICE bool fraction() {
        uint32_t before = rest.length;
        if (!digits(1, 9, nanos)) return false;
        for (uint32_t count = before - rest.length; count < 9; count++) nanos *= 10;
        while (take('0')) {
        }
        return true;
    }

    DEVICE bool take_meridiem() {
        int32_t shift = take_word("am") ? 0 : take_word("pm") ? 12 : -1;
        if (shift >= 0) meridiem = shift;
        return shift >= 0;
    }

    DEVICE bool clock() {
        has_clock = true;
        if (!digits(1, 2, hour) || !take(':') || !digits(2, 2, minute)) return false;
        if (take(':') && (!digits(2, 2, second) || (take('.') && !fraction()))) return false;
        Bytes before = rest;
        take_space();
        if (!take_meridiem()) rest = before;
        return true;
    }

    // Takes a separator and a clock, if they are there. Finds whether a zone must follow.
    DEVICE bool any_clock(bool& needs_zone) {
        needs_zone = false;
        bool has_comma = take(',');
        if (!(!has_comma && take('T')) && !take_space()) return !has_comma;
        if (!clock()) return false;
        needs_zone = rest.length > 0;
        take_space();
        return true;
    }

    DEVICE bool take_zone() {
        has_zone = true;
        zone = 0;
        if (take('Z')) return true;
        bool is_named = take_word("utc") || take_word("gmt");
        int32_t sign = take('+') ? 1 : take_minus() ? -1 : 0;
        if (sign == 0) return is_named;
        uint32_t hours, minutes = 0;
        if (!digits(is_named ? 1 : 2, 2, hours)) return false;
        if ((take(':') || is_digit(rest.peek(0))) && !digits(2, 2, minutes)) return false;
        zone = sign * int32_t(hours * 3600 + minutes * 60);
        // As JavaScript writes it: GMT+0100 (Central European Time)
        if (is_named && starts_with(rest, " (") && rest[rest.length - 1] == ')') rest = rest.after(rest.length);
        return hours < 24 && minutes < 60;
    }

    DEVICE bool run(uint8_t op, const Pattern& pattern) {
        if (op > ' ') return take(op);
        if (op == ' ') return take_space();
        uint32_t unused;
        bool needs_zone;
        switch (op) {
        case OP_YEAR: return digits(4, 4, year);
        case OP_SHORT_YEAR:
            if (!digits(2, 2, year)) return false;
            year = pattern.century_start + (year + 100 - pattern.century_start % 100) % 100;
            return true;
        case OP_MONTH: return digits(1, 2, month);
        case OP_MONTH_NAME: return month_name();
        case OP_DAY: return digits(1, 2, day);
        case OP_HOUR: has_clock = true; return digits(1, 2, hour);
        case OP_MINUTE:
        case OP_SHORT_MINUTE: return digits(op == OP_MINUTE ? 2 : 1, 2, minute);
        case OP_SECOND:
        case OP_SHORT_SECOND: return digits(op == OP_SECOND ? 2 : 1, 2, second);
        case OP_FRACTION: return fraction();
        case OP_ANY_FRACTION: return !take('.') || fraction();
        case OP_MERIDIEM: return take_meridiem();
        case OP_ZONE: return take_zone();
        case OP_CLOCK: return clock();
        case OP_ANY_TIME: return any_clock(needs_zone) && (!needs_zone || take_zone());
        case OP_WEEKDAY: return name(12, 7, unused);
        case OP_ANY_POINT: take('.'); return true;
        case OP_ANY_SPACE: take_space(); return true;
        case OP_ANY_WEEKDAY: return any_weekday();
        default: return false; // only parse_extended_datetime reads OP_EPOCH
        }
    }

    DEVICE bool is_real_date() const {
        bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        uint32_t longest = month == 2 ? 28 + leap : 30 + ((month + month / 8) & 1);
        return year != 0 && month >= 1 && month <= 12 && day >= 1 && day <= longest;
    }

    DEVICE int32_t days_since_1970() const {
        // Years counted from March put the leap day last.
        uint32_t years = month > 2 ? year : year - 1, months = month > 2 ? month - 3 : month + 9;
        return int32_t(years * 365 + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day) - 719469;
    }

    // Returns the date and time that is `later` seconds after the one that was read.
    DEVICE bool finish(int64_t later, DateTime& datetime) {
        if (meridiem >= 0) {
            if (hour < 1 || hour > 12) return false;
            hour = hour % 12 + meridiem;
        }
        if (rest.length > 0 || hour > 23 || minute > 59 || second > 59 || !is_real_date()) return false;
        int64_t seconds = days_since_1970() * DAY_SECONDS + (int32_t(hour * 3600 + minute * 60 + second) - zone);
        uint32_t traits = !has_clock ? 0 : TRAIT_CLOCK | (has_zone ? TRAIT_ZONED : TRAIT_LOCAL);
        datetime = make_datetime(seconds + later, nanos, traits);
        return true;
    }
};

DEVICE bool parse_datetime(Bytes text, const Pattern& pattern, DateTime& datetime) {
    DateTimeParser parts{text};
    for (const uint8_t* op = pattern.ops; *op != OP_END; op++)
        if (!parts.run(*op, pattern)) return false;
    return parts.finish(0, datetime);
}

// The cell that holds a date or time under a rule, if nothing is lost.
DEVICE bool temporal_cell(const DateTime& datetime, const ColumnRule& rule, int128& cell) {
    if (rule.kind == Kind::Date) {
        cell = datetime.seconds / DAY_SECONDS;
        return !(datetime.traits & TRAIT_CLOCK);
    }
    if ((datetime.traits & TRAIT_ZONED) && !(rule.flags & RULE_ZONED)) return false;
    bool in_nanos = rule.flags & RULE_NANOS;
    if (datetime.traits & (in_nanos ? TRAIT_PAST_NANOS : TRAIT_NANOS)) return false;
    cell =
        in_nanos ? datetime.seconds * 1000000000 + datetime.nanos : datetime.seconds * 1000000 + datetime.nanos / 1000;
    return true;
}
