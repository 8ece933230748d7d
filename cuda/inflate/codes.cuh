// A block's Huffman codes, as tables in shared memory. A warp builds them, and each lane decodes alone.
#pragma once

#include "header.cuh"

namespace inflate {

constexpr uint32_t NO_SYMBOL = 511;

// An entry is a symbol, above four bits for the length of its word.
template <uint32_t SYMBOLS, uint32_t TABLE_BITS> struct Code {
    uint16_t table[1 << TABLE_BITS]; // 0 for a longer word
    uint16_t sorted[SYMBOLS];        // in the order of their words
    // By length: the end of its words, with zeros added to make them MAX_CODE_BITS long, and their first position in
    // `sorted`.
    uint16_t ends[MAX_CODE_BITS + 1];
    uint16_t firsts[MAX_CODE_BITS + 1];

    // The entry for a code word of the given length, or 0.
    DEVICE uint32_t search(uint32_t bits, uint32_t least, uint32_t most) const {
        uint32_t word = __brev(bits) >> (32 - MAX_CODE_BITS);
        for (uint32_t length = least; length <= most; length++)
            if (word < ends[length])
                return sorted[firsts[length] + ((word - ends[length - 1]) >> (MAX_CODE_BITS - length))] << 4 | length;
        return 0;
    }

    // The lengths use no more words than there are. All lanes must call it.
    DEVICE void build(const uint8_t* lengths) {
        uint32_t length = lane(), count = 0;
        bool has_length = length >= 1 && length <= MAX_CODE_BITS;
        for (uint32_t symbol = 0; has_length && symbol < SYMBOLS; symbol++) count += lengths[symbol] == length;
        uint32_t place = warp_running_sum(count) - count;
        uint32_t end = warp_running_sum(has_length ? count << (MAX_CODE_BITS - length) : 0);
        if (length <= MAX_CODE_BITS) {
            ends[length] = end;
            firsts[length] = place;
        }
        for (uint32_t symbol = 0; count > 0 && symbol < SYMBOLS; symbol++)
            if (lengths[symbol] == length) sorted[place++] = symbol;
        __syncwarp();
        for (uint32_t bits = lane(); bits < 1 << TABLE_BITS; bits += WARP) table[bits] = search(bits, 1, TABLE_BITS);
        __syncwarp();
    }

    // NO_SYMBOL for bits that start no word.
    DEVICE uint32_t look_up(uint32_t bits) const {
        uint32_t entry = table[bits % (1 << TABLE_BITS)];
        if (entry == 0) entry = search(bits, TABLE_BITS + 1, MAX_CODE_BITS);
        return entry == 0 ? NO_SYMBOL << 4 : entry;
    }
};

enum class TokenKind { Literal, Match, End, Invalid };

struct Token {
    TokenKind kind;
    uint32_t length;
    uint32_t value; // the byte, or the distance
};

struct Codes {
    // The fixed codes give words to two more symbols of each kind, which mean nothing.
    static constexpr uint32_t LITERALS = LITERAL_SYMBOLS + 2, DISTANCES = DISTANCE_SYMBOLS + 2;

    Code<LITERALS, 10> literals;
    Code<DISTANCES, 8> distances;
    uint8_t lengths[LITERALS + DISTANCES];

    // Takes up a fixed or dynamic block after its first three bits. All lanes must call it.
    DEVICE bool open(uint32_t type, BitReader& bits, uint32_t end) {
        __syncwarp();
        for (uint32_t i = lane(); i < LITERALS + DISTANCES; i += WARP)
            lengths[i] = type == DYNAMIC ? 0 : i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < LITERALS ? 8 : 5;
        __syncwarp();
        auto keep = [&](uint32_t symbol, uint32_t length) {
            if (lane() == 0) lengths[symbol] = length;
        };
        if (type == DYNAMIC && !read_lengths(bits, end, keep)) return false;
        __syncwarp();
        literals.build(lengths);
        distances.build(lengths + LITERALS);
        return true;
    }

    DEVICE Token decode(BitReader& bits) const {
        uint32_t word = bits.peek(), entry = literals.look_up(word), symbol = entry >> 4;
        uint32_t rank = symbol - 257, extra = rank >= 8 && rank < 28 ? rank / 4 - 1 : 0;
        bits.skip((entry & 15) + extra);
        if (symbol < END_OF_BLOCK) return {TokenKind::Literal, 1, symbol};
        if (symbol == END_OF_BLOCK) return {TokenKind::End, 0, 0};
        if (symbol >= LITERAL_SYMBOLS) return {TokenKind::Invalid, 0, 0};
        uint32_t least = rank < 8 ? rank + 3 : rank == 28 ? 258 : ((4 + rank % 4) << extra) + 3;
        uint32_t length = least + (word >> (entry & 15) & ((1 << extra) - 1));

        word = bits.peek();
        entry = distances.look_up(word);
        symbol = entry >> 4;
        if (symbol >= DISTANCE_SYMBOLS) return {TokenKind::Invalid, 0, 0};
        extra = symbol < 4 ? 0 : symbol / 2 - 1;
        bits.skip((entry & 15) + extra);
        least = symbol < 4 ? symbol + 1 : ((2 + symbol % 2) << extra) + 1;
        return {TokenKind::Match, length, least + (word >> (entry & 15) & ((1 << extra) - 1))};
    }
};

} // namespace inflate
