// Looks at every bit for the start of a dynamic block, and at every byte for that of a gzip member.
// The host keeps only the starts that follow on from one another, so a false one does no harm, and
// one that is missed only leaves its block to the host.

#include "header.cuh"

namespace inflate {

// About one bit in a thousand passes the quick tests.
constexpr uint32_t MAX_CANDIDATES = 4 * BLOCK;
constexpr uint32_t MAX_NAME_BYTES = 1024;

struct FindMemory {
    uint8_t used_words[1 << 12]; // by four lengths of the precode; 255 at most
    uint32_t candidates[MAX_CANDIDATES];
    uint32_t count;
};

// Of a word's first 32 bits, those that are followed by the dynamic type, and by two counts that are each under 30.
DEVICE uint32_t plausible_headers(uint64_t word) {
    uint64_t four_ones = word & word >> 1 & word >> 2 & word >> 3;
    return uint32_t(~(word >> 1) & word >> 2 & ~(four_ones >> 4) & ~(four_ones >> 9));
}

DEVICE bool has_complete_precode(const FindMemory& memory, const uint32_t (&words)[4], uint32_t bit) {
    uint32_t first = __funnelshift_r(words[0], words[1], bit), second = __funnelshift_r(words[1], words[2], bit),
             third = __funnelshift_r(words[2], words[3], bit);
    uint64_t lengths = uint64_t(__funnelshift_r(second, third, 17)) << 32 | __funnelshift_r(first, second, 17);
    lengths &= (uint64_t(1) << 3 * ((first >> 13 & 15) + 4)) - 1;
    uint32_t used = 0;
#pragma unroll
    for (uint32_t four = 0; four < 5; four++) used += memory.used_words[lengths >> 12 * four & 0xfff];
    return used == 128;
}

DEVICE void add_start(const FindBlocks& args, uint32_t position) {
    uint32_t place = atomicAdd(args.count, 1);
    if (place < args.room) args.starts[place] = position;
}

// Adds the first block of a member whose signature is at a byte.
DEVICE_RARE void add_member(const FindBlocks& args, uint32_t at) {
    constexpr uint32_t HAS_CRC = 2, HAS_EXTRA = 4, HAS_NAME = 8, HAS_COMMENT = 16;
    const uint8_t* bytes = args.input.bytes;
    if (at + 12 > args.input.length) return;
    uint32_t flags = bytes[at + 3];
    at += 10;
    if (flags & HAS_EXTRA) at += 2 + bytes[at] + (bytes[at + 1] << 8);
    uint32_t end = lesser(args.input.length, at + MAX_NAME_BYTES), strings = __popc(flags & (HAS_NAME | HAS_COMMENT));
    for (; strings > 0 && at < end; at++) strings -= bytes[at] == 0;
    if (flags & HAS_CRC) at += 2;
    if (at < end) add_start(args, 8 * at);
}

// A block for each SEARCH_BYTES.
KERNEL(FindBlocks) {
    __shared__ FindMemory memory;
    for (uint32_t lengths = threadIdx.x; lengths < 1 << 12; lengths += BLOCK) {
        uint32_t used = 0;
        for (uint32_t shift = 0; shift < 12; shift += 3) used += (128 >> (lengths >> shift & 7)) % 128;
        memory.used_words[lengths] = lesser(used, 255u);
    }
    if (threadIdx.x == 0) memory.count = 0;
    __syncthreads();

    uint32_t end = lesser<uint32_t>(args.searched, (blockIdx.x + 1) * SEARCH_BYTES);
    for (uint32_t at = blockIdx.x * SEARCH_BYTES + 4 * threadIdx.x; at < end; at += 4 * BLOCK) {
        const uint32_t* from = reinterpret_cast<const uint32_t*>(args.input.bytes + at);
        const uint32_t words[4] = {from[0], from[1], from[2], from[3]};
        for (uint32_t bits = plausible_headers(uint64_t(words[1]) << 32 | words[0]); bits != 0; bits &= bits - 1) {
            if (!has_complete_precode(memory, words, lowest_bit(bits))) continue;
            uint32_t place = atomicAdd(&memory.count, 1);
            if (place < MAX_CANDIDATES) memory.candidates[place] = 8 * at + lowest_bit(bits);
        }
#pragma unroll
        for (uint32_t skew = 0; skew < 4; skew++)
            if ((__funnelshift_r(words[0], words[1], 8 * skew) & 0xe0ffffff) == 0x088b1f) add_member(args, at + skew);
    }
    __syncthreads();

    for (uint32_t i = threadIdx.x; i < lesser(memory.count, MAX_CANDIDATES); i += BLOCK) {
        BitReader bits(args.input, memory.candidates[i] + 3);
        if (read_lengths(bits, 8 * args.input.length, [](uint32_t, uint32_t) {})) add_start(args, memory.candidates[i]);
    }
}

} // namespace inflate
