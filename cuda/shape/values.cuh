// Cells as expressions, sorts and profiles see them. Mirrors expr::Cell.
#pragma once

#include "../columns/table.cuh"

constexpr int128 GREATEST_EXACT = int128(~uint128(0) >> 1);

struct Cell {
    int128 bits;
    Status status;

    DEVICE bool is(bool truth) const { return status == Status::Valid && bits == truth; }
    DEVICE double as_float() const { return __longlong_as_double(int64_t(bits)); }
};

DEVICE Cell null_cell() { return {0, Status::Null}; }
DEVICE Cell exact_cell(int128 value) { return {value, Status::Valid}; }
DEVICE Cell float_cell(double value) {
    return exact_cell(value != value ? QUIET_NAN : uint64_t(__double_as_longlong(value)));
}

// A cell of any kind but text.
DEVICE Cell load_cell(const Column& column, Kind kind, uint32_t row) {
    if (kind != Kind::Float) return exact_cell(cell_value(kind, column.width, column.bits(row)));
    return float_cell(column.width == 4 ? column.as<float>(row) : column.as<double>(row));
}

// The zeros are equal, and NaN is the greatest.
DEVICE int64_t float_key(Cell cell) { return int64_t(order_key(Kind::Float, 8, cell.bits)); }

DEVICE uint128 magnitude(int128 value) { return value < 0 ? -uint128(value) : uint128(value); }

// Correctly rounded: the bits past 64 only decide ties, so one bit can stand for them all.
DEVICE double size_to_float(uint128 size) {
    uint32_t excess = 64 - __clzll(uint64_t(size >> 64));
    uint64_t leading = uint64_t(size >> excess) | (size >> excess << excess != size);
    return double(leading) * __longlong_as_double(int64_t(1023 + excess) << 52);
}

DEVICE double to_float(int128 value) { return (value < 0 ? -1 : 1) * size_to_float(magnitude(value)); }

// What a cell of any kind but text is ordered by.
DEVICE int128 comparable(const Column& column, Kind kind, uint32_t row) {
    Cell cell = load_cell(column, kind, row);
    return kind == Kind::Float ? float_key(cell) : cell.bits;
}

// These give -1, 0 or 1. Each looks at the high-order part first, and further only if that is undecided.
template <class T> DEVICE int order_of(T a, T b) { return (b < a) - (a < b); }

DEVICE int order_of_exact(int128 a, int128 b) {
    int approximate = order_of(int64_t(a >> 64), int64_t(b >> 64));
    return approximate != 0 ? approximate : order_of(uint64_t(a), uint64_t(b));
}

DEVICE int order_of_strings(Bytes a, Bytes b) {
    for (uint32_t at = 0; at < lesser(a.length, b.length); at += 8)
        if (int approximate = order_of(string_key(a, at), string_key(b, at))) return approximate;
    return order_of(a.length, b.length);
}
