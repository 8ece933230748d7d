// One field to one cell: nulls, conversion, constraints, and evidence for the column's type.
// Mirrors src/values/cell.rs.
#pragma once

#include "../primitives/regex.cuh"
#include "standard.cuh"

// A Tally in registers, which locates records by row index.
struct ThreadTally {
    uint32_t traits, numbers[STYLES], pattern_mismatches, whole_digits[STYLES], fraction_digits[STYLES], values,
        fits[FAMILIES], first_mismatch[FAMILIES];
};

DEVICE ThreadTally no_evidence() { return {0, {}, 0, {}, {}, 0, {}, {NONE, NONE, NONE, NONE}}; }

DEVICE bool is_null_word(Bytes text) {
    if (text.length == 0) return true;
    if (text.length > 4 || ((text[0] | 0x20) != 'n' && text[0] != '#')) return false;
    return is_word(text, "NA") || is_word(text, "N/A") || is_word(text, "n/a") || is_word(text, "#N/A") ||
           is_word(text, "NULL") || is_word(text, "null");
}

// The bools that only a declared column reads: 1 or 0, and otherwise NONE.
DEVICE_RARE uint32_t loose_bool(Bytes text) {
    uint8_t byte = text.length == 1 ? text[0] : 0;
    uint8_t letter = byte | 0x20;
    if (byte == '1' || letter == 't' || letter == 'y' || is_word(text, "yes", true)) return 1;
    if (byte == '0' || letter == 'f' || letter == 'n' || is_word(text, "no", true)) return 0;
    return NONE;
}

// Whether a field is like ="0041", with no more quotes inside.
DEVICE bool is_formula(Bytes field) {
    if (field.length < 3 || field[0] != '=' || field[1] != '"') return false;
    uint32_t end = 2;
#pragma unroll 1
    while (end < field.length && field[end] != '"') end++;
    return end == field.length - 1;
}

// The status of a converted field whose column has limits.
DEVICE_RARE Status within_limits(RuleTables rules, const ColumnRule* rule, Bytes field, int128 cell) {
    if (rule->kind == Kind::Text) {
        uint32_t length = characters(field);
        if (length > rule->capacity) return Status::Mismatch;
        if (length < rule->min_length || length > rule->max_length) return Status::Violation;
    }
    if (rule->regex != NO_REGEX && !matches(rules.tables + rule->regex, field)) return Status::Violation;
    if (rule->kind != Kind::Text) {
        int128 key = order_key(rule->kind, rule->width, cell);
        if (key < widened(rule->minimum) || key > widened(rule->maximum)) return Status::Violation;
        field = {reinterpret_cast<const uint8_t*>(&cell), rule->width};
    }
    return rule->allowed.length == 0 || is_among(rules, rule->allowed, field) ? Status::Valid : Status::Violation;
}

// Whether a number has its rule's decimal mark, or a date starts with two numbers that differ, as day and month may.
DEVICE_RARE bool is_ambiguous(const ColumnRule* rule, Bytes text) {
    uint32_t at = 0, numbers[2] = {0, 0};
    if (is_numeric_kind(rule->kind)) {
        while (at < text.length && text[at] != rule->style.mark) at++;
        return at < text.length;
    }
    for (uint32_t& number : numbers) {
        for (uint32_t digits = 0; at < text.length && is_digit(text[at]); at++, digits++)
            if (digits < 2) number = number * 10 + (text[at] - '0');
        at++;
    }
    return numbers[0] != numbers[1];
}

// Reads the fields of one column. Declared and inferred columns share each parser's one call, which
// keeps the kernel small. IS_RARE says whether the column has any of RULE_RARE.
template <bool IS_RARE> struct CellReader {
    const RuleTables& rules;
    const ColumnRule& rule;
    ThreadTally seen;
    int128 cell;
    bool converted;
    uint32_t cut, votes, ambiguous;

    DEVICE bool is_declared() const { return rule.flags & RULE_DECLARED; }
    DEVICE bool is_numeric() const { return is_numeric_kind(rule.kind); }
    DEVICE bool is_temporal() const { return rule.kind >= Kind::Date; }

    // Notes a number's traits under one style or, if it is bare, under that and the later ones.
    DEVICE void note_number(const Number& number, uint32_t traits, uint32_t index, bool is_bare) {
#pragma unroll
        for (uint32_t style = 0; style < STYLES; style++) {
            if (style != index && !(is_bare && style > index)) continue;
            seen.numbers[style] |= traits;
            seen.whole_digits[style] = greater(seen.whole_digits[style], number.whole_digits);
            seen.fraction_digits[style] = greater(seen.fraction_digits[style], number.fraction_digits);
        }
    }

    // Whether it matters that a number is rounded: its rule refuses that, or no number so far has been.
    DEVICE bool weighs_rounding() const {
        return is_declared() ? rule.refused & NUMBER_ROUNDED : !(seen.numbers[0] & seen.numbers[1] & NUMBER_ROUNDED);
    }

    DEVICE bool scan(Bytes text, NumberStyle style, Number& number) const {
        if (scan_with_affix(text, style, affix_of(rule), number)) return true;
        NumberSyntax syntax = syntax_of(rule, *rules.spellings);
        if (syntax == NumberSyntax::Usual) return false;
        number = scan_extended_number(text, style, syntax, affix_of(rule));
        return !(number.traits & NUMBER_MISMATCH);
    }

    DEVICE bool read_number(Bytes text) {
        if (is_declared() && !is_numeric()) return false;
        bool fits = false;
#pragma unroll 1
        for (uint32_t index = 0; index < (is_declared() ? 1 : STYLES); index++) {
            NumberStyle style = is_declared() ? rule.style : rules.spellings->styles[index];
            if (style.mark == 0) continue;
            Number number;
            bool may_underflow = accepts_extended_formats(rule);
            bool is_read = scan(text, style, number) && (may_underflow || is_in_float_range(number, rules.powers));
            if (is_read && may_be_rounded(number) && weighs_rounding() && is_rounded(number, rules.powers))
                number.traits |= NUMBER_ROUNDED;
            if (!is_read || (number.traits & rule.refused)) {
                note_number({}, NUMBER_MISMATCH, index, false);
                continue;
            }
            fits = true;
            // Bare digits read alike in every style.
            bool is_bare = !(number.traits & (NUMBER_FRACTION | NUMBER_GROUPED));
            if (!is_declared()) {
                note_number(number, number.traits | spelling_traits(number, text), index, is_bare);
                if (is_bare && number.whole_digits > 0) seen.traits |= TRAIT_BARE;
            } else if (!is_bare) {
                bool has_three = (number.traits & NUMBER_GROUPED) || number.fraction_digits == 3;
                seen.traits |= has_three ? TRAIT_MARKED | TRAIT_THREE_DIGITS : TRAIT_MARKED;
            }
            if (is_numeric() && (is_bare || (style.mark == rule.style.mark && style.group == rule.style.group)))
                converted = number_cell(number, rule, rules.powers, cell);
            if (is_bare) break;
        }
        return fits;
    }

    DEVICE bool read_bool(Bytes text) {
        uint32_t value = is_word(text, "true", true) ? 1 : is_word(text, "false", true) ? 0 : NONE;
        if (rule.kind != Kind::Bool) return value != NONE;
        if (value == NONE && accepts_extended_formats(rule)) value = loose_bool(text);
        cell = value;
        converted = value != NONE;
        return converted;
    }

    DEVICE uint32_t candidates_for(Bytes text, bool is_number) const {
        if (is_declared()) return is_temporal() ? 1u << rule.pattern : 0;
        // Built-in patterns read no number, and each needs a digit near the start.
        if (!is_number)
            for (uint32_t i = 0; i < lesser(11u, text.length); i++)
                if (is_digit(text[i])) return rule.candidates;
        return rule.candidates & rules.spellings->custom_patterns;
    }

    // The value under one pattern.
    DEVICE bool parse(Bytes text, uint32_t index, DateTime& datetime) const {
        bool is_custom = rules.spellings->custom_patterns >> index & 1;
        if (!parse_datetime(text, rules.spellings->patterns[index], datetime)) {
            if (!is_custom && !accepts_extended_formats(rule)) return false;
            datetime = parse_extended_datetime(text, rules.spellings, index, is_declared());
            if (datetime.traits & TRAIT_REFUSED) return false;
        }
        if (!is_custom && index > ISO_PATTERN) datetime.traits |= spelling_traits(datetime, text, index);
        return true;
    }

    DEVICE bool convert_datetime(const DateTime& datetime) {
        if constexpr (IS_RARE) {
            TemporalCell adjusted = adjusted_cell(rules.transitions, &rule, datetime);
            cell = adjusted.cell;
            cut += adjusted.was_cut;
            return adjusted.is_read;
        } else {
            return temporal_cell(datetime, rule, cell);
        }
    }

    // The candidates that match. The rule's own pattern goes first, since a match rules out most others.
    DEVICE uint32_t read_datetime(Bytes text, uint32_t candidates) {
        uint32_t matched = 0;
        while (candidates != 0) {
            uint32_t index = candidates >> rule.pattern & 1 ? rule.pattern : lowest_bit(candidates);
            const Pattern& pattern = rules.spellings->patterns[index];
            candidates &= ~(1u << index);
            DateTime datetime;
            if (!parse(text, index, datetime) || (datetime.traits & rule.refused)) continue;
            matched |= 1u << index;
            candidates &= pattern.rivals;
            seen.traits |= is_declared() ? datetime.traits & TRAIT_PADDINGS : datetime.traits;
            if (index == rule.pattern && is_temporal()) converted = convert_datetime(datetime);
        }
        return matched;
    }

    DEVICE void read_value(Bytes text, uint32_t row) {
        bool fits[FAMILIES];
        fits[FAMILY_NUMBER] = read_number(text);
        fits[FAMILY_BOOL] = read_bool(text);
        uint32_t matched = read_datetime(text, candidates_for(text, fits[FAMILY_NUMBER]));
        fits[FAMILY_TIME] = matched & 1 << CLOCK_PATTERN;
        fits[FAMILY_DATE] = matched & ~(1u << CLOCK_PATTERN);
        seen.pattern_mismatches |= ~matched;
        seen.values++;
#pragma unroll
        for (uint32_t family = 0; family < FAMILIES; family++) {
            seen.fits[family] += fits[family];
            if (!fits[family]) seen.first_mismatch[family] = lesser(seen.first_mismatch[family], row);
        }
    }

    // A field's status before its constraints are checked.
    DEVICE Status read_usual(Bytes field, bool quoted, uint32_t row) {
        Bytes text = trimmed(field);
        bool is_null = (!quoted && (field.length == 0 || (is_word(field, "\\N") && !(rule.flags & RULE_VERBATIM)))) ||
                       is_null_text(rules, rule, text);
        bool has_value = !is_null && !is_null_word(text);
        NullMatch null = has_value && has_null_numbers(rules, rule)
                             ? match_null_number({rules.spellings, rules.words, rules.word_bytes, &rule}, text)
                             : NullMatch::No;
        converted = false;
        if (null == NullMatch::Certain)
            seen.traits |= is_declared() ? 0 : TRAIT_NULL_NUMBER;
        else if (has_value)
            read_value(text, row);
        if (null != NullMatch::No) {
            has_value = false;
            converted = false;
        }
        if (rule.kind == Kind::Text ? !is_null : converted) return Status::Valid;
        return has_value ? Status::Mismatch : Status::Null;
    }

    // Counts a value that a trial rule has read.
    DEVICE void vote(Bytes text) {
        votes++;
        if (is_ambiguous(&rule, text))
            ambiguous++;
        else if (is_numeric() && order_key(rule.kind, rule.width, cell) != 0)
            seen.traits |= TRAIT_BARE;
    }

    // Leaves the value in `cell`, unless the column is text.
    DEVICE Status read(Bytes field, bool quoted, uint32_t row) {
        if (field.length > 0) seen.traits |= TRAIT_PRESENT;
        Status status;
        if (IS_RARE && (rule.flags & RULE_STANDARD)) {
            StandardCell standard = read_standard(rules, &rule, field);
            cell = standard.cell;
            cut += standard.was_cut;
            status = standard.status;
        } else {
            status = read_usual(field, quoted, row);
        }
        if (status == Status::Null && (rule.flags & RULE_NOT_NULL)) status = Status::Violation;
        if (status == Status::Valid && (rule.flags & RULE_LIMITED)) status = within_limits(rules, &rule, field, cell);
        if (IS_RARE && (rule.flags & RULE_TRIAL)) {
            if (status == Status::Valid) vote(trimmed(field));
            return Status::Null;
        }
        if (status > Status::Valid) seen.traits |= TRAIT_REFUSED;
        return status;
    }
};
