// The user's null words. Each matches by its text, and one that is a number also by its value.
// Mirrors src/values/nulls.rs.
#pragma once

#include "extended_number.cuh"

// How a field compares with the null words that are numbers.
enum class NullMatch : uint8_t {
    No,
    Certain,    // in every style that reads it, so it is no evidence of the type
    InOwnStyle, // in its column's style but not in the other, so it is still evidence of the style
};

DEVICE bool is_numeric_kind(Kind kind) { return kind >= Kind::Signed && kind <= Kind::Decimal; }

DEVICE bool is_among(const RuleTables& rules, Span words, Bytes value) {
    for (uint32_t i = words.start; i < words.start + words.length; i++)
        if (rules.words[i].length == value.length && starts_with(value, bytes_at(rules.word_bytes, rules.words[i])))
            return true;
    return false;
}

DEVICE bool is_null_text(const RuleTables& rules, const ColumnRule& rule, Bytes text) {
    return is_among(rules, rules.spellings->null_words, text) || is_among(rules, rule.nulls, text);
}

DEVICE bool has_null_numbers(const RuleTables& rules, const ColumnRule& rule) {
    return rules.spellings->null_numbers.length > 0 || rule.null_numbers.length > 0;
}

// The first digit before any letter that is not zero, or else zero. Equal numbers have the same, in any format.
DEVICE uint8_t leading_digit(Bytes text) {
    for (uint32_t i = 0; i < text.length && !is_letter(text[i]); i++)
        if (is_digit(text[i]) && text[i] != '0') return text[i];
    return '0';
}

// The numbers that mean null in one column: those of every column, then its own.
struct NullNumbers {
    const ParseOptions* spellings;
    const Span* words;
    const uint8_t* word_bytes;
    const ColumnRule* rule;

    DEVICE uint32_t count() const { return spellings->null_numbers.length + rule->null_numbers.length; }

    DEVICE Bytes word(uint32_t i) const {
        Span shared = spellings->null_numbers;
        uint32_t index = i < shared.length ? shared.start + i : rule->null_numbers.start + (i - shared.length);
        return bytes_at(word_bytes, words[index]);
    }

    DEVICE bool may_hold(Bytes text) const {
        uint8_t digit = leading_digit(text);
        for (uint32_t i = 0; i < count(); i++)
            if (leading_digit(word(i)) == digit) return true;
        return false;
    }

    DEVICE bool holds(const Number& number) const {
#pragma unroll 1
        for (uint32_t i = 0; i < count(); i++)
            if (are_equal(scan_extended_number(word(i), {'.', 0}, NumberSyntax::Usual, {}), number)) return true;
        return false;
    }
};

enum class Verdict : uint8_t { Unread, Null, Value };

// What the text is in one style. Only a declared column reads a code such as -0999 as a number.
DEVICE_RARE Verdict judge_number(NullNumbers nulls, Bytes text, NumberStyle style, NumberSyntax syntax) {
    if (style.mark == 0) return Verdict::Unread;
    Number number = scan_extended_number(text, style, syntax, affix_of(*nulls.rule));
    if (number.traits & NUMBER_MISMATCH) return Verdict::Unread;
    bool is_code = syntax != NumberSyntax::Declared && (number.traits & NUMBER_CODE);
    return !is_code && nulls.holds(number) ? Verdict::Null : Verdict::Value;
}

DEVICE_RARE NullMatch match_null_number(NullNumbers nulls, Bytes text) {
    if (!nulls.may_hold(text)) return NullMatch::No;
    const ColumnRule& rule = *nulls.rule;
    bool is_numeric = is_numeric_kind(rule.kind);
    if (is_numeric && accepts_extended_formats(rule)) {
        Verdict own = judge_number(nulls, text, rule.style, NumberSyntax::Declared);
        if (own != Verdict::Unread) return own == Verdict::Null ? NullMatch::Certain : NullMatch::No;
    }
    NumberSyntax syntax = inferred_syntax(*nulls.spellings);
    bool may_be_null = false;
    bool may_be_value = false;
#pragma unroll 1
    for (uint32_t style = 0; style < STYLES; style++) {
        Verdict verdict = judge_number(nulls, text, nulls.spellings->styles[style], syntax);
        may_be_null |= verdict == Verdict::Null;
        may_be_value |= verdict == Verdict::Value;
    }
    if (may_be_null && !may_be_value) return NullMatch::Certain;
    if (is_numeric && judge_number(nulls, text, rule.style, syntax) == Verdict::Null) return NullMatch::InOwnStyle;
    return NullMatch::No;
}
