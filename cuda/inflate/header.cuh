// Deflate's bits, and the header of a dynamic block (RFC 1951). One thread does each of these alone.
#pragma once

#include "../primitives/warp.cuh"

namespace inflate {

constexpr uint32_t MAX_CODE_BITS = 15, END_OF_BLOCK = 256;
constexpr uint32_t LITERAL_SYMBOLS = 286, DISTANCE_SYMBOLS = 30;
constexpr uint32_t STORED = 0, FIXED = 1, DYNAMIC = 2;

// Reads bits, the lowest of each byte first. It loads up to 12 bytes past its position, so callers
// stop once that is past the end of the input.
struct BitReader {
    const uint32_t* words;
    uint32_t position;
    uint32_t low, high; // the word that holds the position, and the next

    DEVICE BitReader(DeflateInput input, uint32_t position)
        : words(reinterpret_cast<const uint32_t*>(input.bytes)), position(position), low(words[position / 32]),
          high(words[position / 32 + 1]) {}

    DEVICE uint32_t peek() const { return __funnelshift_r(low, high, position); }

    // At most 32.
    DEVICE void skip(uint32_t count) {
        uint32_t word = position / 32;
        position += count;
        if (position / 32 != word) {
            low = high;
            high = words[word + 2];
        }
    }

    DEVICE uint32_t take(uint32_t count) {
        uint32_t value = peek() & ((1u << count) - 1);
        skip(count);
        return value;
    }
};

// The code that encodes a header's code lengths. Plane b has bit b of each of its 19 symbols' lengths.
struct Precode {
    uint32_t planes[3];

    DEVICE uint32_t symbols_of_length(uint32_t length) const {
        return (length & 1 ? planes[0] : ~planes[0]) & (length & 2 ? planes[1] : ~planes[1]) &
               (length & 4 ? planes[2] : ~planes[2]);
    }

    // Returns whether its words are all used.
    DEVICE bool read(BitReader& bits) {
        const uint8_t order[19] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
        uint32_t count = bits.take(4) + 4, used = 0;
        planes[0] = planes[1] = planes[2] = 0;
#pragma unroll
        for (uint32_t i = 0; i < 19; i++) {
            uint32_t length = i < count ? bits.take(3) : 0;
            used += (128 >> length) % 128;
#pragma unroll
            for (uint32_t plane = 0; plane < 3; plane++) planes[plane] |= (length >> plane & 1) << order[i];
        }
        return used == 128;
    }

    DEVICE uint32_t decode(BitReader& bits) const {
        // The rank of the bits so far among all those that no shorter word starts.
        uint32_t word = bits.peek(), rank = 0, length = 0, symbols = 0;
        do {
            rank = 2 * (rank - __popc(symbols)) + (word >> length & 1);
            symbols = symbols_of_length(++length);
        } while (rank >= uint32_t(__popc(symbols)));
        bits.skip(length);
        for (; rank > 0; rank--) symbols &= symbols - 1;
        return lowest_bit(symbols);
    }
};

// Reads a dynamic block's header, after its first three bits, and gives `each` the symbols that have
// a code: literals and lengths as they are, and distances from LITERAL_SYMBOLS + 2 on. Returns whether
// the codes can be used. A code for literals that leaves words unused is refused, though zlib takes one.
template <class Each> DEVICE bool read_lengths(BitReader& bits, uint32_t end, Each each) {
    constexpr uint32_t ALL_WORDS = 1 << MAX_CODE_BITS;
    uint32_t literals = bits.take(5) + 257, distances = bits.take(5) + 1;
    Precode precode;
    if (literals > LITERAL_SYMBOLS || distances > DISTANCE_SYMBOLS || !precode.read(bits)) return false;
    uint32_t length = 0, literal_words = 0, distance_words = 0, distance_codes = 0;
    bool has_end = false;
    for (uint32_t at = 0; at < literals + distances;) {
        uint32_t symbol = precode.decode(bits);
        uint32_t times = symbol < 16    ? 1
                         : symbol == 16 ? 3 + bits.take(2)
                         : symbol == 17 ? 3 + bits.take(3)
                                        : 11 + bits.take(7);
        if (bits.position > end || (symbol == 16 && at == 0) || at + times > literals + distances) return false;
        if (symbol != 16) length = symbol < 16 ? symbol : 0;
        for (uint32_t i = at; length > 0 && i < at + times; i++) {
            if (i < literals) {
                literal_words += ALL_WORDS >> length;
                has_end |= i == END_OF_BLOCK;
                each(i, length);
            } else {
                distance_words += ALL_WORDS >> length;
                distance_codes++;
                each(i - literals + LITERAL_SYMBOLS + 2, length);
            }
        }
        if (literal_words > ALL_WORDS) return false;
        at += times;
    }
    bool is_sparse = distance_codes <= 1 && distance_words == distance_codes * ALL_WORDS / 2;
    return has_end && literal_words == ALL_WORDS && (distance_words == ALL_WORDS || is_sparse);
}

} // namespace inflate
