// Numbers in any style. Mirrors src/values/number.rs.
#pragma once

#include "../primitives/bytes.cuh"

constexpr uint32_t MANTISSA_DIGITS = 19, FLOAT_DIGITS = 17, DECIMAL_DIGITS = 38, PHONE_DIGITS = 7;
constexpr int64_t MAX_EXPONENT = int64_t(1) << 40;

enum class Special : uint8_t { No, NotANumber, Infinite };

// Its size is its digits, read as an integer, times ten to `exponent`.
struct Number {
    Bytes digits;      // with the marks between them
    uint64_t mantissa; // the first significant digits
    int64_t exponent;
    uint32_t significant; // digits from the first that is not zero
    uint32_t whole_digits, fraction_digits, traits;
    bool negative;
    Special special;
};

// A number's digits, from the first that is not zero.
struct DigitReader {
    Bytes rest;

    DEVICE explicit DigitReader(Bytes digits) : rest(digits) {
        while (rest.length > 0 && (!is_digit(rest[0]) || rest[0] == '0')) rest = rest.after(1);
    }

    DEVICE bool has_more() {
        while (rest.length > 0 && !is_digit(rest[0])) rest = rest.after(1);
        return rest.length > 0;
    }

    // Zeros follow the last.
    DEVICE uint32_t next() {
        if (!has_more()) return 0;
        uint32_t digit = rest[0] - '0';
        rest = rest.after(1);
        return digit;
    }
};

DEVICE uint32_t take_digits(Number& number, Bytes text) {
    uint32_t count = 0;
    for (uint8_t byte; is_digit(byte = text.peek(count)); count++) {
        if (number.significant < MANTISSA_DIGITS) number.mantissa = number.mantissa * 10 + (byte - '0');
        number.significant += number.mantissa != 0;
    }
    return count;
}

// The length of the thousands separator at the start of `rest`, or 0.
DEVICE uint32_t separator_length(Bytes rest, NumberStyle style) {
    if ((rest[0] == style.group && style.group != 0) || rest[0] == ' ') return 1;
    return starts_with(rest, "\xc2\xa0") ? 2 : starts_with(rest, "\xe2\x80\xaf") ? 3 : 0;
}

// Takes groups of three digits, each after the same separator.
DEVICE bool take_groups(Number& number, Bytes body, uint32_t& at, NumberStyle style) {
    Bytes separator = body.after(at).first(separator_length(body.after(at), style));
    while (separator.length > 0 && starts_with(body.after(at), separator)) {
        at += separator.length;
        if (take_digits(number, body.after(at)) != 3) return false;
        at += 3;
        number.traits |= separator[0] == ' ' && style.group != ' ' ? NUMBER_GROUPED | NUMBER_SPACED : NUMBER_GROUPED;
    }
    return true;
}

DEVICE bool take_exponent(Number& number, Bytes rest) {
    if ((rest[0] | 0x20) != 'e') return false;
    uint8_t sign = rest.peek(1);
    Bytes digits = rest.after(sign == '-' || sign == '+' ? 2 : 1);
    int64_t size = 0;
    for (uint32_t i = 0; i < digits.length; i++) {
        if (!is_digit(digits[i])) return false;
        size = lesser(MAX_EXPONENT, size * 10 + (digits[i] - '0'));
    }
    number.exponent += sign == '-' ? -size : size;
    number.traits |= NUMBER_SCIENTIFIC;
    return digits.length > 0;
}

DEVICE bool take_special(Number& number, Bytes word) {
    if (is_word(word, "nan", true)) number.special = Special::NotANumber;
    if (is_word(word, "inf", true) || is_word(word, "infinity", true)) number.special = Special::Infinite;
    number.traits = NUMBER_SCIENTIFIC;
    return number.special != Special::No;
}

// Notes which types would damage a number that has no exponent.
DEVICE void note_size(Number& number, bool has_plus) {
    if (!(number.traits & NUMBER_FRACTION)) {
        bool huge = number.significant > MANTISSA_DIGITS;
        if (has_plus) number.traits |= NUMBER_CODE;
        if (huge || number.mantissa > uint64_t(1) << 53) number.traits |= NUMBER_PAST_FLOAT;
        if (huge || number.mantissa > uint64_t(INT64_MAX) + number.negative) number.traits |= NUMBER_PAST_INT64;
        if (number.significant > DECIMAL_DIGITS) number.traits |= NUMBER_PAST_DECIMAL;
    } else if (number.significant > FLOAT_DIGITS) {
        uint32_t idle_zeros = 0;
        while (number.digits[number.digits.length - 1 - idle_zeros] == '0') idle_zeros++;
        if (number.significant - idle_zeros > FLOAT_DIGITS) number.traits |= NUMBER_PAST_FLOAT;
    }
}

DEVICE bool scan_number(Bytes text, NumberStyle style, Number& number) {
    number = {};
    uint8_t sign = text.peek(0);
    Bytes body = text.after(sign == '-' || sign == '+');
    number.negative = sign == '-';
    uint32_t leading = take_digits(number, body), at = leading;
    if (leading > 1 && body[0] == '0') number.traits |= NUMBER_CODE;
    if (at < body.length && body[at] != style.mark) {
        if (leading == 0) return take_special(number, body);
        if (leading <= 3 && body[0] != '0' && !take_groups(number, body, at, style)) return false;
    }
    number.whole_digits = number.significant;
    if (at < body.length && body[at] == style.mark) {
        uint32_t count = take_digits(number, body.after(at + 1));
        if (count == 0 && (leading == 0 || style.mark != '.')) return false;
        number.traits |= NUMBER_FRACTION;
        number.fraction_digits = count;
        number.exponent = -int64_t(count);
        at += 1 + count;
    } else if (leading == 0) {
        return false;
    }
    number.digits = body.first(at);
    if (at < body.length) return take_exponent(number, body.after(at));
    if (number.significant >= PHONE_DIGITS) note_size(number, sign == '+');
    return true;
}

// Takes a currency or percent sign off a number. Tells whether a minus went with it.
DEVICE bool strip_affix(Bytes& text, Bytes affix) {
    if (text.length >= affix.length && starts_with(text.after(text.length - affix.length), affix)) {
        text.length -= affix.length;
        text = text.length >= 2 && starts_with(text.after(text.length - 2), "\xc2\xa0") ? text.first(text.length - 2)
                                                                                        : trimmed(text);
        return false;
    }
    bool negative = text.peek(0) == '-';
    if (affix[0] == '%' || !starts_with(text.after(negative), affix)) return false;
    text = trimmed(text.after(negative + affix.length));
    return negative;
}

// The integer of the first `length` digits, or -1 if a later digit is not zero.
DEVICE_RARE int128 leading_digits(Bytes digits, uint32_t length) {
    DigitReader reader(digits);
    int128 size = 0;
    for (uint32_t i = 0; i < length; i++) size = size * 10 + reader.next();
    while (reader.has_more())
        if (reader.next() != 0) return -1;
    return size;
}

// The number times ten to `scale`, if that is an integer of at most `precision` digits.
DEVICE bool to_scaled(const Number& number, uint32_t precision, uint32_t scale, int128& value) {
    if (number.special != Special::No) return false;
    int64_t shift = number.exponent + scale, length = number.significant + shift;
    value = number.mantissa;
    if (number.significant != 0 && (shift != 0 || number.significant > lesser(MANTISSA_DIGITS, precision))) {
        if (length < 0 || length > precision) return false;
        value = leading_digits(number.digits, uint32_t(length));
        if (value < 0) return false;
    }
    if (number.negative) value = -value;
    return true;
}
