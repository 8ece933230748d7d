// Bytes at any alignment. Loads may touch the aligned words around them, which SLACK_BYTES allows for.
#pragma once

#include "warp.cuh"

struct Bytes {
    const uint8_t* data;
    uint32_t length;

    DEVICE uint8_t operator[](uint32_t at) const { return data[at]; }
    // 0 past the end.
    DEVICE uint8_t peek(uint32_t at) const { return at < length ? data[at] : 0; }
    DEVICE Bytes first(uint32_t count) const { return {data, count}; }
    DEVICE Bytes after(uint32_t count) const { return {data + count, length - count}; }
};

DEVICE Bytes bytes_at(const uint8_t* base, Span span) { return {base + span.start, span.length}; }

DEVICE bool is_digit(uint8_t byte) { return uint8_t(byte - '0') < 10; }

DEVICE bool starts_with(Bytes text, Bytes start) {
    if (text.length < start.length) return false;
    for (uint32_t i = 0; i < start.length; i++)
        if (text[i] != start[i]) return false;
    return true;
}

// Whether the text starts with a word. With `any_case`, the word is of lower-case letters.
template <uint32_t SIZE> DEVICE bool starts_with(Bytes text, const char (&word)[SIZE], bool any_case = false) {
    if (text.length < SIZE - 1) return false;
#pragma unroll
    for (uint32_t i = 0; i < SIZE - 1; i++)
        if ((text[i] | (any_case ? 0x20 : 0)) != uint8_t(word[i])) return false;
    return true;
}

template <uint32_t SIZE> DEVICE bool is_word(Bytes text, const char (&word)[SIZE], bool any_case = false) {
    return text.length == SIZE - 1 && starts_with(text, word, any_case);
}

// Without the spaces and tabs around it.
DEVICE Bytes trimmed(Bytes text) {
    while (text.length > 0 && (text[0] == ' ' || text[0] == '\t')) text = text.after(1);
    while (text.length > 0 && (text[text.length - 1] == ' ' || text[text.length - 1] == '\t')) text.length--;
    return text;
}

template <uint32_t COUNT> DEVICE void load_words(const uint8_t* from, uint32_t (&words)[COUNT]) {
    uint32_t skew = uintptr_t(from) % 4;
    const uint32_t* aligned = reinterpret_cast<const uint32_t*>(from - skew);
#pragma unroll
    for (uint32_t i = 0; i < COUNT; i++) words[i] = __funnelshift_r(aligned[i], aligned[i + 1], 8 * skew);
}

// Eight bytes from `at`, which is inside the text, with zeros for those past its end.
DEVICE uint64_t load_eight(Bytes text, uint32_t at) {
    uint32_t words[2];
    load_words(text.data + at, words);
    uint64_t eight = uint64_t(words[1]) << 32 | words[0];
    return text.length - at >= 8 ? eight : eight & ((uint64_t(1) << 8 * (text.length - at)) - 1);
}

// Eight bytes of a string that compare as an integer.
DEVICE uint64_t string_key(Bytes string, uint32_t at) {
    uint64_t eight = at < string.length ? load_eight(string, at) : 0;
    return uint64_t(__byte_perm(uint32_t(eight), 0, 0x0123)) << 32 | __byte_perm(uint32_t(eight >> 32), 0, 0x0123);
}

// The bytes that continue a character have 10 at the top.
DEVICE uint32_t characters(Bytes text) {
    uint32_t count = text.length;
    for (uint32_t at = 0; at < text.length; at += 8) {
        uint64_t eight = load_eight(text, at);
        count -= __popcll(eight & ~(eight << 1) & 0x8080808080808080);
    }
    return count;
}

// A copy by `team` threads, of which the caller is number `rank`.
DEVICE void team_copy(uint8_t* __restrict__ to, const uint8_t* __restrict__ from, uint32_t length, uint32_t rank,
                      uint32_t team) {
    uint32_t head = lesser(length, uint32_t(-uintptr_t(to) % 16));
    uint32_t body = (length - head) / 16;
    for (uint32_t i = rank; i < head; i += team) to[i] = from[i];
#pragma unroll 2
    for (uint32_t i = rank; i < body; i += team) {
        const uint8_t* source = from + head + 16 * i;
        uint4* target = reinterpret_cast<uint4*>(to + head) + i;
        if (uintptr_t(source) % 16 == 0) {
            *target = *reinterpret_cast<const uint4*>(source);
        } else {
            uint32_t words[4];
            load_words(source, words);
            *target = {words[0], words[1], words[2], words[3]};
        }
    }
    for (uint32_t i = head + 16 * body + rank; i < length; i += team) to[i] = from[i];
}

// Every lane's move, which may be empty. Eight lanes share a short one and the warp a long one, so
// that stores coalesce whatever the lengths. All lanes must call it, and all call `source_of` together, which gives
// the buffer that a lane's move is from.
template <class Source> DEVICE void warp_move_each(uint8_t* __restrict__ to, Source source_of, Move mine) {
    constexpr uint32_t TEAM = 8, SHORT = 96;
    uint32_t long_ones = lanes_where(mine.length > SHORT);
    if (lanes_where(mine.length > 0) != long_ones) {
        for (uint32_t turn = 0; turn < TEAM; turn++) {
            uint32_t owner = turn * (WARP / TEAM) + lane() / TEAM;
            Move move{from_lane(mine.from, owner), from_lane(mine.to, owner), from_lane(mine.length, owner)};
            const uint8_t* __restrict__ from = source_of(owner);
            if (move.length > SHORT) continue;
#pragma unroll 4
            for (uint32_t i = lane() % TEAM; i < move.length; i += TEAM) to[move.to + i] = from[move.from + i];
        }
    }
    for (; long_ones != 0; long_ones &= long_ones - 1) {
        uint32_t owner = lowest_bit(long_ones);
        Move move{from_lane(mine.from, owner), from_lane(mine.to, owner), from_lane(mine.length, owner)};
        team_copy(to + move.to, source_of(owner) + move.from, move.length, lane(), WARP);
    }
}

DEVICE void warp_move(uint8_t* __restrict__ to, const uint8_t* __restrict__ from, Move mine) {
    warp_move_each(to, [=](uint32_t) { return from; }, mine);
}
