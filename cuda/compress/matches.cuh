// Finds matches, for Snappy and zstd alike. A block takes a piece, BLOCK positions at a step: every thread
// looks for a match at its own position, and pointer jumping finds the ones that a greedy parse would
// take. Nothing depends on timing, so the output is always the same.
#pragma once

#include "../primitives/block.cuh"
#include "../primitives/bytes.cuh"

constexpr uint32_t HASH_BITS = 13;
constexpr uint32_t MAX_MATCH = 64;  // what one of Snappy's tags can copy
constexpr uint32_t GOOD_MATCH = 16; // not worth looking further for

struct MatchMemory {
    // By hash, the first position of the latest step that has it, above 16 more bits of the hash.
    alignas(16) uint32_t places[1 << HASH_BITS];
    uint16_t exits[BLOCK]; // where a parse that reaches this thread leaves its warp
};

struct Match {
    uint32_t offset, length;
};

// The greatest entry is the one that the table should keep, and none is zero.
DEVICE uint32_t entry_for(uint32_t at, uint32_t hash) {
    return ((at ^ (BLOCK - 1)) + BLOCK) << 16 | uint16_t(hash >> 3);
}

// Reads a piece, which starts at a multiple of four, a word at a time from any position.
struct WordReader {
    const uint32_t* next;
    uint32_t shift, held;

    DEVICE WordReader(Bytes input, uint32_t at)
        : next(reinterpret_cast<const uint32_t*>(input.data) + at / 4 + 1), shift(8 * at), held(next[-1]) {}

    DEVICE uint32_t take() {
        uint32_t low = held;
        held = *next++;
        return __funnelshift_r(low, held, shift);
    }
};

DEVICE Match match_with(Bytes input, uint32_t at, uint32_t own_entry, uint32_t entry) {
    uint32_t earlier = ((entry >> 16) - BLOCK) ^ (BLOCK - 1);
    if (uint16_t(entry) != uint16_t(own_entry) || earlier >= at) return {};
    WordReader mine(input, at), theirs(input, earlier);
    uint32_t limit = lesser(MAX_MATCH, input.length - at), length = 0, low, high;
    do {
        low = mine.take() ^ theirs.take();
        high = mine.take() ^ theirs.take();
        length += 8;
    } while ((low | high) == 0 && length < limit);
    if ((low | high) != 0) length -= low != 0 ? 8 - lowest_bit(low) / 8 : 4 - lowest_bit(high) / 8;
    return {at - earlier, lesser(length, limit)};
}

// This thread's match, of length 0 if it has none. `hash` is of its first MIN_MATCH bytes. Has barriers.
template <uint32_t MIN_MATCH> DEVICE Match find_match(MatchMemory& memory, Bytes input, uint32_t at, uint32_t hash) {
    bool active = at + MIN_MATCH <= input.length;
    uint32_t own_entry = entry_for(at, hash);
    uint32_t& slot = memory.places[hash >> (32 - HASH_BITS)];
    uint32_t in_earlier_step = slot;
    __syncthreads();
    if (active) atomicMax(&slot, own_entry);
    __syncthreads();
    Match near = active ? match_with(input, at, own_entry, slot) : Match{};
    Match far = active && near.length < GOOD_MATCH ? match_with(input, at, own_entry, in_earlier_step) : Match{};
    Match best = far.length > near.length ? far : near;
    if (best.length < MIN_MATCH) best.length = 0;
    // A match yields to a much longer one that starts a byte later.
    return from_lane(best.length, lesser<uint32_t>(lane() + 1, WARP - 1)) > best.length + 1 ? Match{} : best;
}

// The lanes of this warp at which the parse stops. `resume` is the thread at which it enters the step,
// and becomes that for the next step. Has a barrier.
DEVICE uint32_t parse(MatchMemory& memory, uint32_t length, uint32_t& resume) {
    uint32_t next = lane() + greater(length, 1u), stops = 1u << lane();
#pragma unroll
    for (uint32_t reach = 1; reach < WARP; reach *= 2) {
        uint32_t source = next < WARP ? next : lane();
        stops |= from_lane(stops, source);
        next = from_lane(next, source);
    }
    memory.exits[threadIdx.x] = warp() * WARP + next;
    __syncthreads();
    uint32_t entry = 0;
#pragma unroll
    for (uint32_t other = 0; other < WARPS; other++) {
        if (other == warp()) entry = resume - other * WARP;
        if (resume < (other + 1) * WARP) resume = memory.exits[resume];
    }
    resume -= BLOCK;
    stops = from_lane(stops, entry % WARP);
    return entry < WARP ? stops : 0;
}

DEVICE Bytes piece_of(const CompressInput& input, uint32_t index) {
    Piece piece = input.pieces[index];
    uint32_t section = input.section_lengths[piece.section];
    return {input.bytes + piece.from, lesser<uint32_t>(PIECE_BYTES, section - lesser(section, piece.skipped))};
}

// For each step, gives `write` the lanes of this warp at which the parse stops, this thread's match and
// its byte. Has barriers, and so may `write`.
template <uint32_t MIN_MATCH, class Write> DEVICE void for_each_step(MatchMemory& memory, Bytes input, Write write) {
    constexpr uint32_t WORDS = (MIN_MATCH + 3) / 4;
    for (uint32_t i = threadIdx.x; input.length > 0 && i < (1 << HASH_BITS) / 4; i += BLOCK)
        reinterpret_cast<uint4*>(memory.places)[i] = {};
    __syncthreads();
    uint32_t resume = 0, ahead[WORDS] = {};
    if (threadIdx.x < input.length) load_words(input.data + threadIdx.x, ahead);
    for (uint32_t step = 0; step < input.length; step += BLOCK) {
        uint32_t at = step + threadIdx.x, word = ahead[0], hash = word * 0x9e3779b1;
        if constexpr (WORDS > 1) hash += (ahead[1] & ~0u >> 8 * (8 - MIN_MATCH)) * 0x85ebca6b;
        if (at + BLOCK < input.length) load_words(input.data + at + BLOCK, ahead);
        Match match = find_match<MIN_MATCH>(memory, input, at, hash);
        uint32_t stops = parse(memory, match.length, resume);
        write(stops & lanes_where(at < input.length), match, uint8_t(word));
    }
}
