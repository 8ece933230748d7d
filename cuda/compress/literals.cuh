// The literals' section of a zstd block (RFC 8878, section 3.1.1.3.1). A warp writes it.
#pragma once

#include "../primitives/bytes.cuh"
#include "huffman.cuh"

namespace zstd {

constexpr uint32_t RAW_LITERALS = 0, REPEATED_LITERAL = 1, CODED_LITERALS = 2;
// Headers are always of the kind that has room for any size.
constexpr uint32_t LONG_SIZES = 3 << 2, RAW_HEADER_BYTES = 3, CODED_HEADER_BYTES = 5;
constexpr uint32_t STREAMS = 4, JUMP_TABLE_BYTES = 2 * (STREAMS - 1);
constexpr uint32_t LEAST_CODED_LITERALS = 64;

struct LiteralsMemory {
    HuffmanCode code;
    FseTable weights;
    Staging staging;
};

// The literals start at a multiple of four.
DEVICE void count_bytes(uint32_t* counts, Bytes literals) {
    for (uint32_t byte = lane(); byte < BYTE_VALUES; byte += WARP) counts[byte] = 0;
    __syncwarp();
    const uint32_t* words = reinterpret_cast<const uint32_t*>(literals.data);
#pragma unroll 4
    for (uint32_t i = lane(); i < literals.length / 4; i += WARP) {
        uint32_t word = words[i];
#pragma unroll
        for (uint32_t shift = 0; shift < 32; shift += 8) atomicAdd(&counts[word >> shift & 255], 1);
    }
    if (lane() < literals.length % 4) atomicAdd(&counts[literals[literals.length - 1 - lane()]], 1);
    __syncwarp();
}

// From the last literal to the first. Returns the end.
DEVICE uint8_t* write_stream(LiteralsMemory& memory, Bytes literals, uint8_t* to) {
    constexpr uint32_t EACH = 64 / MAX_WORD_BITS;
    WarpWriter out{memory.staging, to};
    for (uint32_t done = 0; done < literals.length; done += EACH * WARP) {
        Bits bits{};
#pragma unroll
        for (uint32_t i = 0; i < EACH; i++) {
            uint32_t back = done + lane() * EACH + i;
            uint32_t entry = back < literals.length ? memory.code.words[literals[literals.length - 1 - back]] : 0;
            bits.add(entry >> 4, entry & 15);
        }
        out.put(bits);
    }
    return out.close();
}

// Returns the section's size, or 0 if a code would gain too little.
DEVICE uint32_t write_coded_literals(LiteralsMemory& memory, Bytes literals, uint32_t distinct, uint8_t* to) {
    HuffmanCode& code = memory.code;
    uint32_t longest = code.choose_lengths(distinct, literals.length);
    uint32_t size = CODED_HEADER_BYTES + JUMP_TABLE_BYTES + STREAMS + code.coded_bits() / 8;
    uint32_t worthwhile = literals.length - literals.length / 64;
    if (size >= worthwhile) return 0;
    uint32_t described =
        from_lane(lane() == 0 ? code.describe(memory.weights, longest, to + CODED_HEADER_BYTES) : 0, 0);
    __syncwarp();
    if (described == 0 || size + described >= worthwhile) return 0;
    code.choose_words(longest);

    uint8_t* jump_table = to + CODED_HEADER_BYTES + described;
    uint8_t* end = jump_table + JUMP_TABLE_BYTES;
    uint32_t each = (literals.length + STREAMS - 1) / STREAMS;
    for (uint32_t stream = 0; stream < STREAMS; stream++) {
        Bytes rest = literals.after(stream * each);
        uint8_t* start = end;
        end = write_stream(memory, rest.first(lesser(each, rest.length)), start);
        if (stream + 1 < STREAMS) put_bytes(jump_table + 2 * stream, end - start, 2);
    }
    size = end - to;
    uint64_t sizes = uint64_t(size - CODED_HEADER_BYTES) << 22 | literals.length << 4;
    put_bytes(to, sizes | LONG_SIZES | CODED_LITERALS, CODED_HEADER_BYTES);
    return size;
}

// Returns the section's size. All lanes must call it.
DEVICE uint32_t write_literals(LiteralsMemory& memory, Bytes literals, uint8_t* to) {
    uint32_t distinct = 0;
    if (literals.length >= LEAST_CODED_LITERALS) {
        count_bytes(memory.code.counts, literals);
        distinct = memory.code.sort();
    }
    uint32_t size = distinct > 1 ? write_coded_literals(memory, literals, distinct, to) : 0;
    if (size > 0) return size;
    uint32_t kept = distinct == 1 ? 1 : literals.length;
    put_bytes(to, literals.length << 4 | LONG_SIZES | (distinct == 1 ? REPEATED_LITERAL : RAW_LITERALS),
              RAW_HEADER_BYTES);
    team_copy(to + RAW_HEADER_BYTES, literals.data, kept, lane(), WARP);
    return RAW_HEADER_BYTES + kept;
}

} // namespace zstd
