// Values other than strings. Mirrors write::text::values.
#pragma once

#include "../shape/format.cuh"

DEVICE void put_quote_if(FormatBuffer& out, bool is_wanted) {
    if (is_wanted) out.put('"');
}

// A finite float is written in full between these powers of ten, as the ryu crate does it.
DEVICE bool is_plain_exponent(int32_t leading, uint32_t width) {
    return width == 4 ? leading >= -6 && leading < 13 : leading >= -5 && leading < 16;
}

DEVICE void print_finite_size(FormatBuffer& out, double value, uint32_t width, const Wide* powers) {
    Digits found = shortest(value, width, powers);
    int32_t places = 0;
    for (uint64_t rest = found.digits; rest >= 10; rest /= 10) places++;
    int32_t leading = found.exponent + places;
    if (!is_plain_exponent(leading, width)) {
        put_digits(out, leading < 0 ? -leading : leading, 1);
        if (leading < 0) out.put('-');
        out.put('e');
        return put_decimal(out, found.digits, places);
    }
    for (; found.exponent >= 0; found.exponent--) found.digits *= 10;
    put_decimal(out, found.digits, -found.exponent);
}

// JSON has no number for NaN or the infinities, so there they are strings.
DEVICE void print_float(FormatBuffer& out, Cell cell, uint32_t width, bool is_json, const Wide* powers) {
    double value = cell.as_float();
    bool is_string = is_json && !is_finite(value);
    put_quote_if(out, is_string);
    if (is_finite(value))
        print_finite_size(out, value, width, powers);
    else if (value != value)
        out.put_word("NaN");
    else
        is_json ? out.put_word("Infinity") : out.put_word("inf");
    if (int64_t(cell.bits) < 0) out.put('-');
    put_quote_if(out, is_string);
}

// A second's fraction has 3, 6 or 9 digits, or none.
DEVICE void print_clock(FormatBuffer& out, uint64_t since_midnight, uint32_t places, uint64_t per_second) {
    uint32_t fraction = uint32_t(since_midnight % per_second);
    if (fraction > 0) {
        for (; fraction % 1000 == 0; fraction /= 1000) places -= 3;
        put_digits(out, fraction, places);
        out.put('.');
    }
    put_clock(out, since_midnight / per_second, 0, 1);
}

// In ISO 8601, a year that four digits do not hold has a sign.
DEVICE void print_date(FormatBuffer& out, int64_t days) {
    int64_t year = civil(Op::Year, days);
    put_date(out, days);
    if (year < 0 || year > 9999) out.put(year < 0 ? '-' : '+');
}

DEVICE void print_time(FormatBuffer& out, Kind kind, PrintedColumn column, int64_t value) {
    if (kind == Kind::Date) return print_date(out, value);
    int64_t per_second = column.places == 9 ? 1000000000 : column.places == 3 ? 1000 : 1000000;
    if (kind == Kind::Time) return print_clock(out, value, column.places, per_second);
    int128 per_day = 86400 * per_second, days = divide_down(value, per_day);
    if (column.is_zoned) out.put('Z');
    print_clock(out, uint64_t(value - days * per_day), column.places, per_second);
    out.put('T');
    print_date(out, int64_t(days));
}

DEVICE_RARE void print_value(FormatBuffer& out, Storage storage, PrintedColumn column, Cell cell, bool is_json,
                             const Wide* powers) {
    if (storage.kind == Kind::Bool) {
        cell.bits != 0 ? out.put_word("true") : out.put_word("false");
    } else if (storage.kind == Kind::Float) {
        print_float(out, cell, storage.width, is_json, powers);
    } else if (storage.kind >= Kind::Date) {
        put_quote_if(out, is_json);
        print_time(out, storage.kind, column, int64_t(cell.bits));
        put_quote_if(out, is_json);
    } else {
        put_decimal(out, magnitude(cell.bits), column.places);
        if (cell.bits < 0) out.put('-');
    }
}
