// Fields in the strict formats of the Table Schema standard, without the leniency of other declared columns. Mirrors
// src/values/standard.rs.
#pragma once

#include "clock.cuh"
#include "nulls.cuh"
#include "number_cell.cuh"
#include "extended_datetime.cuh"
#include "standard_number.cuh"

constexpr uint32_t DATE_AND_SEPARATOR = sizeof "2024-01-31T" - 1;

// Whether its time is hh:mm:ss, with at most a fraction and an offset after it.
DEVICE bool has_iso_clock(Bytes text, Kind kind) {
    uint32_t start = kind == Kind::Time ? 0 : DATE_AND_SEPARATOR;
    if (text.peek(start + 2) != ':' || text.peek(start + 5) != ':') return false;
    for (uint32_t at = start + 6; at < text.length; at++) {
        uint8_t byte = text[at];
        if (!is_digit(byte) && byte != '.' && byte != ':' && byte != '+' && byte != '-' && byte != 'Z') return false;
    }
    return true;
}

DEVICE bool standard_datetime(const ParseOptions* spellings, const ColumnRule& rule, Bytes field, DateTime& datetime) {
    if ((rule.flags & RULE_ISO_CLOCK) && !has_iso_clock(field, rule.kind)) return false;
    Bytes text = rule.candidates == 0 ? field : trimmed(field);
    datetime = parse_extended_datetime(text, spellings, rule.pattern, true);
    if (!(datetime.traits & TRAIT_REFUSED)) return true;
    // Another format will do, unless it swaps the column's day and month, or the value could mean two things.
    bool is_read = false;
    for (uint32_t others = rule.candidates & ~spellings->patterns[rule.pattern].rivals; others != 0;
         others &= others - 1) {
        DateTime other = parse_extended_datetime(text, spellings, lowest_bit(others), true);
        if (other.traits & TRAIT_REFUSED) continue;
        bool is_same =
            other.seconds == datetime.seconds && other.nanos == datetime.nanos && other.traits == datetime.traits;
        if (is_read && !is_same) return false;
        datetime = other;
        is_read = true;
    }
    return is_read;
}

// Whether one of the user's null words matches, by its text or by its value.
DEVICE bool is_users_null(const RuleTables& rules, const ColumnRule& rule, Bytes text) {
    if (is_null_text(rules, rule, text)) return true;
    return rule.kind != Kind::Text && has_null_numbers(rules, rule) &&
           match_null_number({rules.spellings, rules.words, rules.word_bytes, &rule}, text) != NullMatch::No;
}

struct StandardCell {
    int128 cell;
    Status status;
    bool was_cut;
};

// A field's status before its constraints are checked and, unless the column is text, its cell.
DEVICE_RARE StandardCell read_standard(RuleTables rules, const ColumnRule* column, Bytes field) {
    const ColumnRule& rule = *column;
    Bytes text = trimmed(field);
    if (is_among(rules, rule.missing, field) || is_users_null(rules, rule, text)) return {0, Status::Null, false};
    int128 cell = 0;
    bool is_read = true;
    if (rule.kind == Kind::Bool) {
        cell = is_among(rules, rule.true_words, field);
        is_read = cell != 0 || is_among(rules, rule.false_words, field);
    } else if (is_numeric_kind(rule.kind)) {
        Number number;
        is_read = scan_standard_number(text, rule, bytes_at(rules.word_bytes, rule.group_char), rules.powers, number) &&
                  number_cell(number, rule, rules.powers, cell);
    } else if (rule.kind != Kind::Text) {
        DateTime datetime;
        is_read = standard_datetime(rules.spellings, rule, field, datetime);
        if (is_read && (rule.flags & RULE_ADJUSTS_TIME)) {
            TemporalCell adjusted = adjusted_cell(rules.transitions, column, datetime);
            return {adjusted.cell, adjusted.is_read ? Status::Valid : Status::Mismatch, adjusted.was_cut};
        }
        is_read = is_read && temporal_cell(datetime, rule, cell);
    }
    return {cell, is_read ? Status::Valid : Status::Mismatch, false};
}
