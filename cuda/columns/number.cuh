// Numbers in any style. Mirrors src/values/number.rs.
#pragma once

#include "../primitives/bytes.cuh"

constexpr uint32_t MANTISSA_DIGITS = 19, PHONE_DIGITS = 7;
constexpr int64_t MAX_EXPONENT = int64_t(1) << 40;

enum class Special : uint8_t { No, NotANumber, Infinite };

// The syntax that a scan accepts. Each level includes those before it.
enum class NumberSyntax : uint8_t {
    Usual,
    Lakhs,    // India's groups, as in 1,23,456
    Declared, // apostrophes between thousands in any style, D for an exponent's E, and a space for its plus
};

// Its size is its digits, read as an integer, times ten to `exponent`.
struct Number {
    Bytes digits;      // with the marks between them
    uint64_t mantissa; // the first significant digits
    int64_t exponent;
    uint32_t significant; // digits from the first that is not zero
    uint32_t whole_digits, fraction_digits, traits;
    bool negative;
    Special special;

    // Unless it is zero, its size is under ten to this power, and at least a tenth of that.
    DEVICE int64_t magnitude() const { return exponent + significant; }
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

DEVICE bool is_letter(uint8_t byte) { return uint8_t((byte | 0x20) - 'a') < 26; }

// The length of the hyphen or U+2212 at the start of the text, or 0.
DEVICE uint32_t minus_length(Bytes text) {
    uint8_t first = text.peek(0);
    if (first != 0xe2) return first == '-';
    return starts_with(text, "\xe2\x88\x92") ? 3 : 0;
}

// The length of the U+00A0 or U+202F at the start of the text, or 0.
DEVICE uint32_t no_break_space_length(Bytes text) {
    return starts_with(text, "\xc2\xa0") ? 2 : starts_with(text, "\xe2\x80\xaf") ? 3 : 0;
}

// Takes any sign off the text, and returns whether it was a minus.
DEVICE bool take_sign(Bytes& text) {
    uint32_t minus = minus_length(text);
    text = text.after(text.peek(0) == '+' ? 1 : minus);
    return minus > 0;
}

// The length of the thousands separator at the start of `rest`, which is not empty, or 0.
DEVICE uint32_t separator_length(Bytes rest, NumberStyle style, NumberSyntax syntax) {
    if ((rest[0] == style.group && style.group != 0) || rest[0] == ' ') return 1;
    if (style.group == '\'' || syntax == NumberSyntax::Declared) {
        if (rest[0] == '\'') return 1;
        if (starts_with(rest, "\xe2\x80\x99")) return 3;
    }
    return no_break_space_length(rest);
}

// Takes the pairs of digits in 1,23,45,678, each of which has a comma on both sides.
DEVICE void take_pairs(Number& number, Bytes body, uint32_t& at) {
    while (body.peek(at) == ',' && is_digit(body.peek(at + 1)) && is_digit(body.peek(at + 2)) &&
           body.peek(at + 3) == ',')
        at += 1 + take_digits(number, body.after(at + 1));
}

// Takes groups of three digits, each after the same separator; or pairs and then one such group.
DEVICE bool take_groups(Number& number, Bytes body, uint32_t& at, NumberStyle style, NumberSyntax syntax) {
    uint32_t leading = at;
    if (syntax != NumberSyntax::Usual && style.group == ',' && leading <= 2) take_pairs(number, body, at);
    uint32_t pairs_end = at;
    Bytes separator = body.after(at).first(separator_length(body.after(at), style, syntax));
    while (separator.length > 0 && starts_with(body.after(at), separator)) {
        at += separator.length;
        if (take_digits(number, body.after(at)) != 3) return false;
        at += 3;
        number.traits |= separator[0] == ' ' && style.group != ' ' ? NUMBER_GROUPED | NUMBER_SPACED : NUMBER_GROUPED;
    }
    return pairs_end == leading || at == pairs_end + 4;
}

// A count of digits, as far as it matters to a decimal.
DEVICE uint32_t bounded_digits(int64_t count) {
    return uint32_t(greater<int64_t>(0, lesser<int64_t>(count, DECIMAL_DIGITS + 1)));
}

DEVICE bool take_exponent(Number& number, Bytes rest, NumberSyntax syntax) {
    uint8_t letter = rest[0] | 0x20;
    if (letter != 'e' && !(letter == 'd' && syntax == NumberSyntax::Declared)) return false;
    Bytes digits = rest.after(1);
    bool negative = false;
    if (syntax == NumberSyntax::Declared && digits.peek(0) == ' ')
        digits = digits.after(1);
    else
        negative = take_sign(digits);
    int64_t size = 0;
    for (uint32_t i = 0; i < digits.length; i++) {
        if (!is_digit(digits[i])) return false;
        size = lesser(MAX_EXPONENT, size * 10 + (digits[i] - '0'));
    }
    number.exponent += negative ? -size : size;
    number.traits |= NUMBER_SCIENTIFIC;
    number.whole_digits = number.significant == 0 ? 0 : bounded_digits(number.magnitude());
    number.fraction_digits = bounded_digits(-number.exponent);
    return digits.length > 0;
}

DEVICE bool take_special(Number& number, Bytes word) {
    if (is_word(word, "nan", true)) number.special = Special::NotANumber;
    if (is_word(word, "inf", true) || is_word(word, "infinity", true)) number.special = Special::Infinite;
    number.traits = NUMBER_SCIENTIFIC | NUMBER_SPECIAL;
    return number.special != Special::No;
}

// Notes which types would damage an integer.
DEVICE void note_size(Number& number, bool has_plus) {
    bool huge = number.significant > MANTISSA_DIGITS;
    if (has_plus) number.traits |= NUMBER_CODE;
    if (huge || number.mantissa > uint64_t(1) << 53) number.traits |= NUMBER_LONG_INTEGER;
    if (huge || number.mantissa > uint64_t(INT64_MAX) + number.negative) number.traits |= NUMBER_PAST_INT64;
}

// Each argument has a bit for each number of decimal places: of some numbers, and of those of them that end in zero.
DEVICE uint32_t place_traits(uint32_t places, uint32_t zero_ended) {
    return (places & VERSION_PLACES) * NUMBER_PLACES | (zero_ended & VERSION_PLACES) * NUMBER_LAST_ZERO;
}

// The traits that only tell numbers from codes. `text` is what the number was read from.
DEVICE uint32_t spelling_traits(const Number& number, Bytes text) {
    if (number.special != Special::No) return is_word(text, "NaN") || is_word(text, "nan") ? 0 : NUMBER_WORD;
    uint32_t places = number.traits & NUMBER_SCIENTIFIC ? 0 : 1u << lesser(number.fraction_digits, 4u);
    return NUMBER_DIGITS | (text[0] == '+' ? 0 : NUMBER_NO_PLUS) |
           place_traits(places, text[text.length - 1] == '0' ? places : 0);
}

DEVICE bool scan_number(Bytes text, NumberStyle style, NumberSyntax syntax, Number& number) {
    number = {};
    bool has_plus = text.peek(0) == '+';
    Bytes body = text;
    number.negative = take_sign(body);
    uint32_t leading = take_digits(number, body);
    uint32_t at = leading;
    if (leading > 1 && body[0] == '0') number.traits |= NUMBER_CODE;
    if (at < body.length && body[at] != style.mark) {
        if (leading == 0) return take_special(number, body);
        if (leading <= 3 && body[0] != '0' && !take_groups(number, body, at, style, syntax)) return false;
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
    if (at < body.length) {
        if (at == leading && is_digit(text[0]) && is_digit(body.peek(at + 1))) number.traits |= NUMBER_BARE_EXPONENT;
        return take_exponent(number, body.after(at), syntax);
    }
    if (number.significant >= PHONE_DIGITS && !(number.traits & NUMBER_FRACTION)) note_size(number, has_plus);
    return true;
}

// Whether two numbers have exactly one value. NaN and infinity equal nothing.
DEVICE bool are_equal(const Number& one, const Number& other) {
    if (one.special != Special::No || other.special != Special::No) return false;
    if (one.significant == 0 || other.significant == 0) return one.significant == other.significant;
    if (one.negative != other.negative || one.magnitude() != other.magnitude()) return false;
    DigitReader ours(one.digits);
    DigitReader theirs(other.digits);
    while (ours.has_more() || theirs.has_more())
        if (ours.next() != theirs.next()) return false;
    return true;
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
