// Numbers in the format of the Table Schema standard. Mirrors src/values/standard_number.rs.
#pragma once

#include "rounding.cuh"
#include "extended_number.cuh"

DEVICE bool has_minus_at_an_end(Bytes text) {
    return minus_length(text) > 0 || strip_suffix(text, "-") || strip_suffix(text, "\xe2\x88\x92");
}

// The index of the first digit, or the length.
DEVICE uint32_t first_digit(Bytes text) {
    uint32_t at = 0;
    while (at < text.length && !is_digit(text[at])) at++;
    return at;
}

// Takes the sign and the text around it off a number that has a digit. (5) and 5- are refused, since stripping
// would lose what may be their sign.
DEVICE bool strip_text(Bytes& text, uint8_t mark, bool& negative) {
    uint32_t start = first_digit(text);
    uint32_t end = text.length;
    while (!is_digit(text[end - 1])) end--;
    // The point of Rs.5 is no decimal mark.
    if (start > 0 && text[start - 1] == mark && !(start > 1 && is_letter(text[start - 2]))) start--;
    Bytes before = trimmed(text.first(start));
    for (uint32_t i = 0; i < before.length; i++)
        if (before[i] == '(') return false;
    if (has_minus_at_an_end(trimmed(text.after(end)))) return false;
    negative = has_minus_at_an_end(before);
    text = text.first(end).after(start);
    return true;
}

// `group` may stand between any two digits of the whole part. It is empty if nothing may.
DEVICE bool scan_standard_number(Bytes body, const ColumnRule& rule, Bytes group, const Wide* powers, Number& number) {
    bool is_integer = rule.flags & RULE_INTEGER;
    number = {};
    if ((rule.flags & RULE_STRIPS_TEXT) && first_digit(body) < body.length) {
        if (!strip_text(body, rule.style.mark, number.negative)) return false;
    } else {
        number.negative = body.peek(0) == '-';
        body = body.after(number.negative || body.peek(0) == '+');
    }
    uint32_t at = take_digits(number, body);
    while (at > 0 && group.length > 0 && starts_with(body.after(at), group)) {
        uint32_t count = take_digits(number, body.after(at + group.length));
        if (count == 0) return false;
        number.traits |= NUMBER_GROUPED;
        at += group.length + count;
    }
    bool has_digits = at > 0;
    if (!is_integer && body.peek(at) == rule.style.mark) {
        uint32_t count = take_digits(number, body.after(at + 1));
        number.exponent = -int64_t(count);
        has_digits |= count > 0;
        at += 1 + count;
    }
    if (is_integer && (!has_digits || at < body.length)) return false;
    if (!has_digits) return take_special(number, body);
    number.digits = body.first(at);
    if (at < body.length && !take_exponent(number, body.after(at), NumberSyntax::Usual)) return false;
    if (!(rule.flags & RULE_UNROUNDED)) return true;
    return is_in_float_range(number, powers) && !(may_be_rounded(number) && is_rounded(number, powers));
}
