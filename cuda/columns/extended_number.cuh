// Numbers as ledgers and Fortran write them, which only declared columns read, and the signs that stand
// beside them. Mirrors src/values/extended_number.rs.
#pragma once

#include "number.cuh"

// Whether a column reads the formats that inference does not.
DEVICE bool accepts_extended_formats(const ColumnRule& rule) {
    return (rule.flags & RULE_DECLARED) && rule.refused == 0;
}

DEVICE NumberSyntax inferred_syntax(const ParseOptions& spellings) {
    return spellings.has_thousands_flag ? NumberSyntax::Lakhs : NumberSyntax::Usual;
}

DEVICE NumberSyntax syntax_of(const ColumnRule& rule, const ParseOptions& spellings) {
    return accepts_extended_formats(rule) ? NumberSyntax::Declared : inferred_syntax(spellings);
}

// A column's currency or percent sign, which may be empty.
DEVICE Bytes affix_of(const ColumnRule& rule) {
    return {rule.affix, accepts_extended_formats(rule) ? rule.affix_length : 0u};
}

DEVICE bool ends_with(Bytes text, Bytes end) {
    return text.length >= end.length && starts_with(text.after(text.length - end.length), end);
}

// Takes a word off the end of the text, if it is there.
template <uint32_t SIZE> DEVICE bool strip_suffix(Bytes& text, const char (&word)[SIZE]) {
    bool found = text.length >= SIZE - 1 && starts_with(text.after(text.length - (SIZE - 1)), word);
    if (found) text.length -= SIZE - 1;
    return found;
}

// Takes the affix off the text. Returns whether a minus went with it, as in -$5.
DEVICE bool strip_usual_affix(Bytes& text, Bytes affix) {
    if (ends_with(text, affix)) {
        text.length -= affix.length;
        if (!strip_suffix(text, "\xc2\xa0")) text = trimmed(text);
        return false;
    }
    bool has_minus = text.peek(0) == '-';
    if (affix[0] == '%' || !starts_with(text.after(has_minus), affix)) return false;
    text = trimmed(text.after(has_minus + affix.length));
    return has_minus;
}

// The usual scan, with the affix allowed before or after the digits.
DEVICE bool scan_with_affix(Bytes text, NumberStyle style, Bytes affix, Number& number) {
    bool has_minus = affix.length > 0 && strip_usual_affix(text, affix);
    if (!scan_number(text, style, NumberSyntax::Usual, number) || (has_minus && number.negative)) return false;
    number.negative |= has_minus;
    return true;
}

// Takes the affix and the spaces beside it off the text, if it has the affix.
DEVICE bool strip_affix(Bytes& text, Bytes affix) {
    if (affix.length == 0) return false;
    if (ends_with(text, affix)) {
        text.length -= affix.length;
        if (!strip_suffix(text, "\xc2\xa0") && !strip_suffix(text, "\xe2\x80\xaf")) text = trimmed(text);
        return true;
    }
    if (affix[0] == '%' || !starts_with(text, affix)) return false;
    text = text.after(affix.length);
    uint32_t space = no_break_space_length(text);
    text = space > 0 ? text.after(space) : trimmed(text);
    return true;
}

// Takes brackets, or a minus at either end, off the text, if it has them.
DEVICE bool strip_negation(Bytes& text) {
    if (text.peek(0) == '(' && strip_suffix(text, ")")) {
        text = trimmed(text.after(1));
        return true;
    }
    if (strip_suffix(text, "-") || strip_suffix(text, "\xe2\x88\x92")) return true;
    uint32_t minus = minus_length(text);
    text = text.after(minus);
    return minus > 0;
}

// Text that is no number gives one with NUMBER_MISMATCH. In the declared forms, the affix may stand inside or
// outside what makes the number negative.
DEVICE_RARE Number scan_extended_number(Bytes text, NumberStyle style, NumberSyntax syntax, Bytes affix) {
    bool is_negated = false;
    if (syntax == NumberSyntax::Declared) {
        bool had_affix = strip_affix(text, affix);
        is_negated = strip_negation(text);
        if (is_negated && !had_affix) strip_affix(text, affix);
    }
    // A second sign, NaN and infinity are all refused here.
    bool starts_well = !is_negated || is_digit(text.peek(0)) || text.peek(0) == style.mark;
    Number number;
    if (!scan_number(text, style, syntax, number) || !starts_well) number.traits |= NUMBER_MISMATCH;
    number.negative |= is_negated;
    return number;
}
