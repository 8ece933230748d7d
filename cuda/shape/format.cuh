// Values as text, and floats as decimal digits. Mirrors expr::format.
#pragma once

#include "arithmetic.cuh"
#include "shortest.cuh"

DEVICE bool is_finite(double value) { return value - value == 0; }

// A float as a decimal with `places` fractional digits, if that loses none of its shortest digits.
DEVICE bool to_exact(double value, uint32_t width, int32_t places, const Wide* powers, int128& exact) {
    double size = fabs(value);
    if (!(size < 0x1p127)) return false;
    if (floor(size) == size) {
        double high = floor(size * 0x1p-64);
        exact = int128(uint64_t(high)) << 64 | uint64_t(size - high * 0x1p64);
    } else {
        Digits digits = shortest(size, width, powers);
        exact = digits.digits;
        places += digits.exponent;
    }
    if (value < 0) exact = -exact;
    for (int32_t place = 0; place < places; place++)
        if (!multiply(exact, 10, exact)) return false;
    return places >= 0;
}

// Whether a float32 is the value, or has its shortest digits.
DEVICE bool fits_float32(double value, const Wide* powers) {
    double narrow = float(value);
    return value != value || narrow == value ||
           (is_finite(narrow) && shortest(narrow, 4, powers) == shortest(value, 8, powers));
}

// A value's text, which is written from its end.
struct FormatBuffer {
    static constexpr uint32_t MOST = 48;
    alignas(4) uint8_t bytes[MOST + 12]; // load_eight reads past the end
    uint32_t start = MOST;

    DEVICE Bytes text() const { return {bytes + start, MOST - start}; }
    DEVICE void put(uint8_t byte) { bytes[--start] = byte; }

    template <uint32_t SIZE> DEVICE void put_word(const char (&word)[SIZE]) {
        for (uint32_t i = SIZE - 1; i > 0; i--) put(word[i - 1]);
    }
};

// Writes a number, padded with zeros to a minimum width, with `places` digits after a point.
DEVICE_RARE void put_digits(FormatBuffer& out, uint128 digits, uint32_t least, uint32_t places = 0) {
    for (uint32_t count = 0; count < least || digits != 0; count++) {
        if (count == places && places > 0) out.put('.');
        uint128 rest = quotient(digits, 10);
        out.put('0' + uint8_t(digits - 10 * rest));
        digits = rest;
    }
}

DEVICE void put_decimal(FormatBuffer& out, uint128 digits, uint32_t places) {
    put_digits(out, digits, places + 1, places);
}

DEVICE void put_float_size(FormatBuffer& out, double value, uint32_t width, const Wide* powers) {
    if (value != value) return out.put_word("nan");
    if (!is_finite(value)) return out.put_word("inf");
    Digits found = shortest(value, width, powers);
    int32_t places = 0;
    for (uint64_t rest = found.digits; rest >= 10; rest /= 10) places++;
    int32_t leading = found.exponent + places;
    if (leading < LEAST_PLAIN_EXPONENT || leading > GREATEST_PLAIN_EXPONENT) {
        put_digits(out, leading < 0 ? -leading : leading, 2);
        out.put(leading < 0 ? '-' : '+');
        out.put('e');
        return put_decimal(out, found.digits, places);
    }
    for (; found.exponent >= 0; found.exponent--) found.digits *= 10;
    put_decimal(out, found.digits, -found.exponent);
}

// Without the year's sign.
DEVICE void put_date(FormatBuffer& out, int64_t days) {
    put_digits(out, civil(Op::Day, days), 2);
    out.put('-');
    put_digits(out, civil(Op::Month, days), 2);
    out.put('-');
    put_digits(out, magnitude(civil(Op::Year, days)), 4);
}

// A second has 10 to the power of `places` units.
DEVICE void put_clock(FormatBuffer& out, uint64_t since_midnight, uint32_t places, uint64_t per_second) {
    uint64_t fraction = since_midnight % per_second, seconds = since_midnight / per_second;
    if (fraction > 0) {
        for (; fraction % 10 == 0; fraction /= 10) places--;
        put_digits(out, fraction, places);
        out.put('.');
    }
    put_digits(out, seconds % 60, 2);
    out.put(':');
    put_digits(out, seconds / 60 % 60, 2);
    out.put(':');
    put_digits(out, seconds / 3600, 2);
}

DEVICE void put_offset(FormatBuffer& out, int32_t offset) {
    uint32_t seconds = offset < 0 ? -offset : offset;
    if (seconds % 60 != 0) put_digits(out, seconds % 60, 2), out.put(':');
    if (seconds % 3600 != 0) put_digits(out, seconds / 60 % 60, 2), out.put(':');
    put_digits(out, seconds / 3600, 2);
    out.put(offset < 0 ? '-' : '+');
}

DEVICE void format_value(FormatBuffer& out, const ColumnRule& rule, Cell cell, int32_t offset, const Wide* powers) {
    uint32_t places = rule.flags & RULE_NANOS ? 9 : rule.flags & RULE_MILLIS ? 3 : 6;
    int64_t per_second = places == 9 ? 1000000000 : places == 3 ? 1000 : 1000000, per_day = 86400 * per_second;
    if (rule.kind == Kind::Bool) {
        cell.bits != 0 ? out.put_word("true") : out.put_word("false");
    } else if (rule.kind == Kind::Float) {
        put_float_size(out, cell.as_float(), rule.width, powers);
        if (int64_t(cell.bits) < 0) out.put('-');
    } else if (rule.kind >= Kind::Date) {
        int128 days = rule.kind == Kind::Timestamp ? divide_down(cell.bits, per_day)
                      : rule.kind == Kind::Date    ? cell.bits
                                                   : 0;
        if (rule.flags & RULE_ZONED) put_offset(out, offset);
        if (rule.kind != Kind::Date) put_clock(out, uint64_t(cell.bits - days * per_day), places, per_second);
        if (rule.kind == Kind::Timestamp) out.put(' ');
        if (rule.kind != Kind::Time) put_date(out, int64_t(days));
    } else {
        put_decimal(out, magnitude(cell.bits), rule.scale);
        if (cell.bits < 0) out.put('-');
    }
}
