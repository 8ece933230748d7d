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
    // The number of digits after the mark that could be a thousands group in the other style.
    uint32_t ambiguous_digits;
    uint32_t values = 0, first_row = NONE, bare_digits = 0, whole_digits = 0, fraction_digits = 0;

    DEVICE FastPath(const ParseOptions& spellings, const ColumnRule& rule)
        : kind(rule.kind), mark(rule.style.mark), is_declared(rule.flags & RULE_DECLARED),
          ambiguous_digits(!is_declared && spellings.styles[0].mark != 0 && spellings.styles[1].mark != 0 ? 3 : NONE) {}

    DEVICE bool number(const Window& text, uint32_t length, uint64_t& cell) {
        if (length > SAFE_DIGITS) return false;
        uint32_t start = text[0] == '-', end = length;
        uint64_t digits = 0;
        double scale = 1;
        bool is_plain = true;
#pragma unroll
        for (uint32_t at = 0; at < SAFE_DIGITS; at++) {
            if (at == length) break;
            if (is_digit(text[at])) {
                digits = digits * 10 + (text[at] - '0');
                scale *= end < at ? 10 : 1;
            } else if (text[at] == mark && end == length) {
                end = at;
            } else {
                is_plain &= at < start;
            }
        }
        bool is_zero = (start ? text[1] : text[0]) == '0', is_bare = end == length;
        uint32_t whole = end - start, places = is_bare ? 0 : length - end - 1;
        if (!is_plain || whole == 0 || (is_zero && whole > 1)) return false;
        if (!is_bare && (kind != Kind::Float || places == 0 || places == ambiguous_digits)) return false;
        whole_digits = greater(whole_digits, whole - is_zero);
        bare_digits = greater(bare_digits, is_bare ? whole - is_zero : 0);
        fraction_digits = greater(fraction_digits, places);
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
        return !may_be_word && !(has_digit && is_one_of(text[0], "jfmasond"));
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

    DEVICE ThreadTally evidence(const ParseOptions& spellings) const {
        ThreadTally seen = no_evidence();
        if (values == 0) return seen;
        uint32_t own = kind == Kind::Text   ? NONE
                       : kind == Kind::Bool ? FAMILY_BOOL
                       : kind >= Kind::Date ? FAMILY_DATE
                                            : FAMILY_NUMBER;
        seen.values = values;
        seen.traits = TRAIT_PRESENT | (kind == Kind::Timestamp ? TRAIT_CLOCK | TRAIT_LOCAL : 0);
        seen.traits |= bare_digits > 0 ? TRAIT_BARE : 0;
        seen.pattern_mismatches = ~(uint32_t(own == FAMILY_DATE) << ISO_PATTERN);
#pragma unroll
        for (uint32_t family = 0; family < FAMILIES; family++) {
            seen.fits[family] = family == own ? values : 0;
            seen.first_mismatch[family] = family == own ? NONE : first_row;
        }
#pragma unroll
        for (uint32_t style = 0; style < STYLES; style++) {
            if (spellings.styles[style].mark == 0) continue;
            bool is_own = spellings.styles[style].mark == mark;
            seen.traits |= (fraction_digits == 0 ? (own == FAMILY_NUMBER ? 0 : NUMBER_MISMATCH)
                            : is_own             ? NUMBER_FRACTION
                                                 : NUMBER_MISMATCH)
                           << style * NUMBER_TRAITS;
            seen.whole_digits[style] = is_own ? whole_digits : bare_digits;
            seen.fraction_digits[style] = is_own ? fraction_digits : 0;
        }
        return seen;
    }
};
