// The cells of a Table.
#pragma once

#include "../primitives/bytes.cuh"

struct Column {
    uint8_t* cells;
    Status* statuses;
    uint32_t width;

    DEVICE Column(const Table& table, uint32_t index, uint32_t width)
        : cells(table.cells + size_t(table.widths_before[index]) * table.capacity),
          statuses(table.statuses + size_t(index) * table.capacity), width(width) {}

    DEVICE bool is_valid(uint32_t row) const { return statuses[row] == Status::Valid; }

    template <class T> DEVICE T& as(uint32_t row) const { return reinterpret_cast<T*>(cells)[row]; }

    DEVICE uint128 bits(uint32_t row) const {
        switch (width) {
        case 8: return as<uint64_t>(row);
        case 4: return as<uint32_t>(row);
        case 2: return as<uint16_t>(row);
        case 1: return as<uint8_t>(row);
        default: return widened(as<Wide>(row));
        }
    }

    DEVICE void store(uint32_t row, uint128 bits) const {
        switch (width) {
        case 8: as<uint64_t>(row) = uint64_t(bits); break;
        case 4: as<uint32_t>(row) = uint32_t(bits); break;
        case 2: as<uint16_t>(row) = uint16_t(bits); break;
        case 1: as<uint8_t>(row) = uint8_t(bits); break;
        default: as<Wide>(row) = {uint64_t(bits), uint64_t(bits >> 64)};
        }
    }
};

DEVICE uint64_t span_bits(Span span) { return uint64_t(span.length) << 32 | span.start; }

// The integer in a cell's bits. Mirrors Storage::widen.
DEVICE int128 cell_value(Kind kind, uint32_t width, uint128 bits) {
    if (kind == Kind::Unsigned || kind == Kind::Float || width == 16) return int128(bits);
    uint32_t spare = 64 - 8 * width;
    return int64_t(uint64_t(bits) << spare) >> spare;
}

// Mirrors values::order_key.
DEVICE int128 order_key(Kind kind, uint32_t width, int128 cell) {
    if (kind != Kind::Float) return cell;
    uint64_t sign = uint64_t(1) << (8 * width - 1);
    int64_t size = uint64_t(cell) & (sign - 1);
    return uint64_t(cell) & sign ? -size : size;
}
