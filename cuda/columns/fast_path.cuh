// Fast paths for the commonest formats, which are read from registers and not tested against every type. Each accepts a
// value only if it can produce the same cell and tally as CellReader. Mirrors src/values/fast_path.rs.
#pragma once

#include "cell.cuh"

// The start of a field. Bytes past its end may be anything.
struct Window {
    uint32_t words[5];

    // `at` is a constant.
    DEVICE uint8_t operator[](uint32_t at) const { return uint8_t(words[at / 4] >> at % 4 * 8); }

    // Its last byte is then 0.
    DEVICE Window after_first() const {
        Window rest;
#pragma unroll
        for (uint32_t i = 0; i < 5; i++) rest.words[i] = __funnelshift_r(words[i], i < 4 ? words[i + 1] : 0, 8);
        return rest;
    }

    // The value of two digits. Other bytes give a value too large for any part of a date.
    DEVICE uint32_t pair(uint32_t at) const {
        return is_digit((*this)[at]) && is_digit((*this)[at + 1]) ? ((*this)[at] - '0') * 10 + ((*this)[at + 1] - '0')
                                                                  : 10000;
    }
};

// Compares only the low five bits, so a letter matches in either case.
template <uint32_t SIZE> DEVICE bool is_one_of(uint8_t letter, const char (&letters)[SIZE]) {
    uint32_t set = 0;
#pragma unroll
    for (uint32_t i = 0; i < SIZE - 1; i++) set |= 1u << letters[i] % 32;
    return set >> letter % 32 & 1;
}

// A column's fast path, with the evidence from the values that one thread has read.
struct FastPath {
    Kind kind;
    uint8_t mark;
    bool is_declared;
    uint32_t values = 0, first_row = NONE;
    // The counts of digits that have been seen, a bit for each: in numbers with no fraction, in all whole parts, and in
    // fractions. A lone 0 counts as none.
    uint32_t bare_digits = 0, whole_digits = 0, fraction_digits = 0;
    // The same for the whole parts of numbers that have three places, and for fractions that end in zero.
    uint32_t before_three_digits = 0, zero_ended_digits = 0;

    DEVICE explicit FastPath(const ColumnRule& rule)
        : kind(rule.kind), mark(rule.style.mark), is_declared(rule.flags & RULE_DECLARED) {}

    DEVICE bool number(const Window& text, uint32_t length, uint64_t& cell) {
        if (length > SAFE_DIGITS) return false;
        uint32_t start = text[0] == '-', end = length;
        uint64_t digits = 0;
        double scale = 1;
        bool is_plain = true, ends_in_zero = false;
#pragma unroll
        for (uint32_t at = 0; at < SAFE_DIGITS; at++) {
            if (at == length) break;
            if (is_digit(text[at])) {
                digits = digits * 10 + (text[at] - '0');
                scale *= end < at ? 10 : 1;
                ends_in_zero = text[at] == '0';
            } else if (text[at] == mark && end == length) {
                end = at;
            } else {
                is_plain &= at < start;
            }
        }
        bool is_zero = (start ? text[1] : text[0]) == '0', is_bare = end == length;
        uint32_t whole = end - start, places = is_bare ? 0 : length - end - 1;
        if (!is_plain || whole == 0 || (is_zero && whole > 1)) return false;
        if (!is_bare && (kind != Kind::Float || places == 0)) return false;
        uint32_t whole_bit = 1u << (whole - is_zero);
        whole_digits |= whole_bit;
        bare_digits |= is_bare ? whole_bit : 0;
        before_three_digits |= places == 3 ? whole_bit : 0;
        fraction_digits |= 1u << places;
        zero_ended_digits |= uint32_t(ends_in_zero) << places;
        cell = kind == Kind::Float ? __double_as_longlong(double(digits) / scale) | uint64_t(start) << 63
               : start             ? -digits
                                   : digits;
        return true;
    }

    DEVICE static bool truth(const Window& text, uint32_t length, uint64_t& cell) {
        constexpr uint32_t TRUE = 't' | 'r' << 8 | 'u' << 16 | 'e' << 24, FALS = 'f' | 'a' << 8 | 'l' << 16 | 's' << 24;
        uint32_t lower = text.words[0] | 0x20202020;
        cell = lower == TRUE;
        return length == 4 ? lower == TRUE : length == 5 && lower == FALS && (text[4] | 0x20) == 'e';
    }

    // Only years well inside the reach of nanoseconds.
    DEVICE bool datetime(const Window& text, uint32_t length, uint64_t& cell) const {
        DateTimeParser date{{}, text.pair(0) * 100 + text.pair(2), text.pair(5), text.pair(8)};
        if (length != (kind == Kind::Date ? 10 : 19) || text[4] != '-' || text[7] != '-' || date.year < 1800 ||
            date.year >= 2200 || !date.is_real_date())
            return false;
        int64_t days = date.days_since_1970();
        if (kind == Kind::Date) {
            cell = days;
            return true;
        }
        uint32_t hour = text.pair(11), minute = text.pair(14), second = text.pair(17);
        cell = (days * DAY_SECONDS + (hour * 3600 + minute * 60 + second)) * 1000000;
        return (text[10] == ' ' || text[10] == 'T') && text[13] == ':' && text[16] == ':' && hour < 24 && minute < 60 &&
               second < 60;
    }

    // It can be no bool, null word, NaN, infinity, number, date or formula. Whatever has more than one space before
    // it is left to CellReader.
    DEVICE static bool is_clearly_text(Window text, uint32_t length) {
        if (text[0] == ' ' && length > 1) text = text.after_first(), length--;
        bool has_digit = false, is_past_words = false, is_past_signed_words = false;
#pragma unroll
        for (uint32_t at = 0; at < 14; at++) {
            has_digit |= at < length && at < 11 && is_digit(text[at]);
            is_past_words |= at < length && at >= 8 && text[at] > ' ';
            is_past_signed_words |= at < length && at >= 11 && text[at] > ' ';
        }
        if (!is_letter(text[0])) return text[0] > ' ' && text[0] != '=' && is_past_signed_words && !has_digit;
        bool may_be_word = length > 1 && !is_past_words && is_one_of(text[0], "tfni") && is_one_of(text[1], "raun/");
        // The first two letters of a month or a weekday.
        bool may_be_date = has_digit && is_one_of(text[0], "jfmasondtw") && is_one_of(text[1], "aepucorh");
        return !may_be_word && !may_be_date;
    }

    // Leaves the value in `cell`, unless the column is text.
    DEVICE bool read(const Window& text, uint32_t length, uint32_t row, uint64_t& cell) {
        if (length == 0) return false;
        bool is_taken = kind == Kind::Text
                            ? (is_declared ? text[0] != '\\' && text[0] != '=' : is_clearly_text(text, length))
                        : kind == Kind::Bool ? truth(text, length, cell)
                        : kind >= Kind::Date ? datetime(text, length, cell)
                                             : number(text, length, cell);
        if (is_taken) {
            values++;
            first_row = lesser(first_row, row);
        }
        return is_taken;
    }

    // The greatest of some counts, which have a bit each.
    DEVICE static uint32_t most(uint32_t counts) { return 31 - __clz(counts | 1); }

    // Notes its numbers as the style at an index reads them.
    DEVICE void note_numbers(ThreadTally& seen, uint32_t index, NumberStyle style) const {
        constexpr uint32_t PLAIN = NUMBER_DIGITS | NUMBER_NO_PLUS, LEADING_DIGITS = 0b1110;
        uint32_t fractions = fraction_digits & ~1u;
        if (style.mark == mark) {
            seen.numbers[index] =
                PLAIN | (fractions ? NUMBER_FRACTION : 0) | place_traits(fractions, zero_ended_digits);
            seen.whole_digits[index] = most(whole_digits);
            seen.fraction_digits[index] = most(fractions);
            return;
        }
        // The other style takes 1.250 for 1250.
        uint32_t grouped = style.group == mark ? before_three_digits & LEADING_DIGITS : 0;
        uint32_t wholes = bare_digits | grouped << 3;
        bool has_mismatch = (fractions & ~(1u << 3)) || before_three_digits != grouped;
        seen.numbers[index] =
            (wholes ? PLAIN : 0) | (grouped ? NUMBER_GROUPED : 0) | (has_mismatch ? NUMBER_MISMATCH : 0);
        seen.whole_digits[index] = most(wholes);
    }

    DEVICE ThreadTally evidence(const ParseOptions& spellings) const {
        ThreadTally seen = no_evidence();
        if (values == 0) return seen;
        if (is_declared) {
            seen.traits = TRAIT_PRESENT | (fraction_digits > 1 ? TRAIT_MARKED : 0) |
                          (before_three_digits ? TRAIT_THREE_DIGITS : 0);
            return seen;
        }
        uint32_t own = kind == Kind::Text   ? NONE
                       : kind == Kind::Bool ? FAMILY_BOOL
                       : kind >= Kind::Date ? FAMILY_DATE
                                            : FAMILY_NUMBER;
        seen.values = values;
        seen.traits = TRAIT_PRESENT | (kind == Kind::Timestamp ? TRAIT_CLOCK | TRAIT_LOCAL : 0);
        seen.traits |= bare_digits > 1 ? TRAIT_BARE : 0;
        seen.pattern_mismatches = ~(uint32_t(own == FAMILY_DATE) << ISO_PATTERN);
#pragma unroll
        for (uint32_t family = 0; family < FAMILIES; family++) {
            seen.fits[family] = family == own ? values : 0;
            seen.first_mismatch[family] = family == own ? NONE : first_row;
        }
#pragma unroll
        for (uint32_t style = 0; style < STYLES; style++) {
            if (spellings.styles[style].mark == 0) continue;
            if (own == FAMILY_NUMBER)
                note_numbers(seen, style, spellings.styles[style]);
            else
                seen.numbers[style] = NUMBER_MISMATCH;
        }
        return seen;
    }
};
