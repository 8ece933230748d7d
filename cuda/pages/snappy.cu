// Snappy. A block takes a piece, BLOCK places at a step: every thread looks for a match at its own
// place, pointer jumping finds the ones that a greedy parse would take, and every thread writes its
// own part. Nothing depends on timing, so the output is always the same.

#include "../primitives/block.cuh"
#include "../primitives/bytes.cuh"

constexpr uint32_t HASH_BITS = 13;
constexpr uint32_t MIN_MATCH = 4, MAX_MATCH = 64; // what one tag can copy
constexpr uint32_t GOOD_MATCH = 16;               // not worth looking further for

struct SnappyMemory {
    // By hash, the first place of the latest step that has it, above 16 more bits of the hash.
    alignas(16) uint32_t places[1 << HASH_BITS];
    uint16_t exits[BLOCK]; // where a parse that reaches this thread leaves its warp
    uint32_t literals[WARPS];
    uint32_t sizes[WARPS];
};

struct Match {
    uint32_t offset, length;

    DEVICE bool has_short_tag() const { return length < 12 && offset < 2048; }
};

// The greatest entry is the one that the table should keep, and none is zero.
DEVICE uint32_t entry_for(uint32_t at, uint32_t hash) {
    return ((at ^ (BLOCK - 1)) + BLOCK) << 16 | uint16_t(hash >> 3);
}

DEVICE Match match_with(Bytes input, uint32_t at, uint32_t own_entry, uint32_t entry) {
    uint32_t earlier = ((entry >> 16) - BLOCK) ^ (BLOCK - 1);
    if (uint16_t(entry) != uint16_t(own_entry) || earlier >= at) return {};
    uint32_t limit = lesser(MAX_MATCH, input.length - at), length = 0;
    for (uint32_t same = 8; same == 8 && length < limit; length += same) {
        uint32_t mine[2], theirs[2];
        load_words(input.data + at + length, mine);
        load_words(input.data + earlier + length, theirs);
        same = mine[0] != theirs[0]   ? lowest_bit(mine[0] ^ theirs[0]) / 8
               : mine[1] != theirs[1] ? 4 + lowest_bit(mine[1] ^ theirs[1]) / 8
                                      : 8;
    }
    length = lesser(length, limit);
    return {at - earlier, length >= MIN_MATCH ? length : 0};
}

// This thread's match, of length 0 if it has none. Has barriers.
DEVICE Match find_match(SnappyMemory& memory, Bytes input, uint32_t at, uint32_t word) {
    bool active = at + MIN_MATCH <= input.length;
    uint32_t hash = word * 0x9e3779b1, own_entry = entry_for(at, hash);
    uint32_t& slot = memory.places[hash >> (32 - HASH_BITS)];
    uint32_t in_earlier_step = slot;
    __syncthreads();
    if (active) atomicMax(&slot, own_entry);
    __syncthreads();
    Match near = active ? match_with(input, at, own_entry, slot) : Match{};
    Match far = active && near.length < GOOD_MATCH ? match_with(input, at, own_entry, in_earlier_step) : Match{};
    Match best = far.length > near.length ? far : near;
    // A match yields to a much longer one that starts a byte later.
    return from_lane(best.length, lesser<uint32_t>(lane() + 1, WARP - 1)) > best.length + 1 ? Match{} : best;
}

// The lanes of this warp at which the parse stops. `resume` is the thread at which it enters the step,
// and becomes that for the next step. Has a barrier.
DEVICE uint32_t parse(SnappyMemory& memory, uint32_t length, uint32_t& resume) {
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

// The length of the literal that starts at this thread, or 0. Literals end with the step. Has a barrier.
DEVICE uint32_t literal_length(SnappyMemory& memory, uint32_t literal) {
    if (lane() == 0) memory.literals[warp()] = literal;
    __syncthreads();
    uint32_t continued = literal << 1 | (warp() > 0 ? memory.literals[warp() - 1] >> 31 : 0);
    if (!((literal & ~continued) >> lane() & 1)) return 0;
    uint32_t word = warp(), others = ~literal & ~lanes_below();
    while (others == 0 && ++word < WARPS) others = ~memory.literals[word];
    return word * WARP + (others == 0 ? 0 : lowest_bit(others)) - threadIdx.x;
}

// Writes the step's matches and literals, and gives the bytes that they took. Has barriers.
DEVICE uint32_t write_step(SnappyMemory& memory, uint8_t* to, uint32_t stops, Match match, uint8_t byte) {
    uint32_t chosen = stops & lanes_where(match.length > 0), literal = stops & ~chosen;
    uint32_t run = literal_length(memory, literal);
    bool is_chosen = chosen >> lane() & 1;
    // Every stop takes a byte; a tag takes two or three, and a literal's header one or two more.
    uint32_t second = chosen | lanes_where(run > 0), third = lanes_where(is_chosen ? !match.has_short_tag() : run > 60);
    auto size = [&](uint32_t lanes) { return __popc(stops & lanes) + __popc(second & lanes) + __popc(third & lanes); };
    if (lane() == 0) memory.sizes[warp()] = size(ALL_LANES);
    __syncthreads();
    uint32_t other_size = lane() < WARPS ? memory.sizes[lane()] : 0;
    uint32_t sums = warp_sum(other_size << 16 | (lane() < warp() ? other_size : 0));
    to += uint16_t(sums) + size(lanes_below());
    if (is_chosen) {
        to[0] =
            match.has_short_tag() ? 1 | (match.length - 4) << 2 | match.offset >> 8 << 5 : 2 | (match.length - 1) << 2;
        to[1] = uint8_t(match.offset);
        if (!match.has_short_tag()) to[2] = match.offset >> 8;
    } else if (literal >> lane() & 1) {
        if (run > 60) *to++ = 60 << 2;
        if (run > 0) *to++ = run > 60 ? run - 1 : (run - 1) << 2;
        *to = byte;
    }
    return sums >> 16;
}

// A block for each piece. It writes no length prefix, so pieces can be joined.
KERNEL_OF(Compress, 6) {
    __shared__ SnappyMemory memory;
    Piece piece = args.pieces[blockIdx.x];
    uint32_t section = args.section_lengths[piece.section];
    Bytes input{args.from + piece.from, lesser<uint32_t>(PIECE_BYTES, section - lesser(section, piece.skipped))};
    uint8_t* out = args.to + piece.to;
    for (uint32_t i = threadIdx.x; i < (1 << HASH_BITS) / 4; i += BLOCK)
        reinterpret_cast<uint4*>(memory.places)[i] = {};
    __syncthreads();

    uint32_t written = 0, resume = 0, ahead[1] = {};
    if (threadIdx.x < input.length) load_words(input.data + threadIdx.x, ahead);
    for (uint32_t step = 0; step < input.length; step += BLOCK) {
        uint32_t at = step + threadIdx.x, word = ahead[0];
        if (at + BLOCK < input.length) load_words(input.data + at + BLOCK, ahead);
        Match match = find_match(memory, input, at, word);
        uint32_t stops = parse(memory, match.length, resume);
        written += write_step(memory, out + written, stops & lanes_where(at < input.length), match, uint8_t(word));
    }

    // What would not shrink is one literal.
    constexpr uint32_t HEADER = 3;
    if (written > input.length + HEADER) {
        __syncthreads();
        if (threadIdx.x < HEADER) out[threadIdx.x] = uint8_t((61 << 2 | (input.length - 1) << 8) >> 8 * threadIdx.x);
        team_copy(out + HEADER, input.data, input.length, threadIdx.x, BLOCK);
        written = input.length + HEADER;
    }
    if (threadIdx.x == 0) args.compressed_lengths[blockIdx.x] = written;
}
