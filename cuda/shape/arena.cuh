// Where a program's strings are, and how it makes new ones.
#pragma once

#include "values.cuh"

// A cell with this status stops its row: the arena is full, and the host will try again with a larger one.
constexpr Status NO_ROOM = Status::Violation;

// One buffer holds a chunk's own text, then the literals, and then the arena.
struct Strings {
    uint8_t* text;
    uint32_t literals_at;
    const StringArena* arena;

    DEVICE Span span(Cell cell) const {
        return {uint32_t(cell.bits) + (cell.bits >> 64 == 0 ? literals_at : 0), uint32_t(cell.bits >> 32)};
    }
    DEVICE Bytes operator()(Cell cell) const { return bytes_at(text, span(cell)); }
};

DEVICE Cell text_cell(Span span) { return exact_cell(int128(1) << 64 | span_bits(span)); }

// Writes a string in whole words or, with nowhere to write, only measures it.
struct StringWriter {
    uint64_t* to;
    uint64_t length = 0, pending = 0;

    // The word has zeros past its first `count` bytes.
    DEVICE void put(uint64_t word, uint32_t count = 1) {
        uint32_t filled = length % 8;
        length += count;
        if (to == nullptr) return;
        pending |= word << 8 * filled;
        if (filled + count < 8) return;
        *to++ = pending;
        pending = filled == 0 ? 0 : word >> 8 * (8 - filled);
    }

    DEVICE void put(Bytes text) {
        if (to == nullptr) {
            length += text.length;
            return;
        }
        for (uint32_t at = 0; at < text.length; at += 8) put(load_eight(text, at), lesser(8u, text.length - at));
    }

    DEVICE void finish() {
        if (length % 8 != 0) *to = pending;
    }
};

// The string that `write` gives a writer. It is called twice: to measure, and to fill.
template <class Write> DEVICE Cell made_string(const Strings& strings, Cell too_long, Write write) {
    const StringArena& arena = *strings.arena;
    StringWriter writer{nullptr};
    Span span{};
#pragma unroll 1
    for (;;) {
        write(writer);
        if (writer.to != nullptr) break;
        if (writer.length > arena.max_string_bytes) return too_long;
        unsigned long long room = (writer.length + 7) / 8 * 8;
        uint64_t start = arena.arena_at + atomicAdd(reinterpret_cast<unsigned long long*>(arena.used), room);
        if (start + room > arena.arena_end) return {0, NO_ROOM};
        span = {uint32_t(start), uint32_t(writer.length)};
        writer = {reinterpret_cast<uint64_t*>(strings.text + start)};
    }
    writer.finish();
    return text_cell(span);
}
