// Snappy. Every thread writes its own part of each step.

#include "matches.cuh"

constexpr uint32_t SNAPPY_MIN_MATCH = 4;

struct SnappyMemory {
    uint32_t literals[WARPS];
    uint32_t sizes[WARPS];
};

DEVICE bool has_short_tag(Match match) { return match.length < 12 && match.offset < 2048; }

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

// Writes the step's matches and literals, and returns the bytes that they took. Has barriers.
DEVICE uint32_t write_step(SnappyMemory& memory, uint8_t* to, uint32_t stops, Match match, uint8_t byte) {
    uint32_t chosen = stops & lanes_where(match.length > 0), literal = stops & ~chosen;
    uint32_t run = literal_length(memory, literal);
    bool is_chosen = chosen >> lane() & 1;
    // Every stop takes a byte; a tag takes two or three, and a literal's header one or two more.
    uint32_t second = chosen | lanes_where(run > 0), third = lanes_where(is_chosen ? !has_short_tag(match) : run > 60);
    auto size = [&](uint32_t lanes) { return __popc(stops & lanes) + __popc(second & lanes) + __popc(third & lanes); };
    if (lane() == 0) memory.sizes[warp()] = size(ALL_LANES);
    __syncthreads();
    uint32_t other_size = lane() < WARPS ? memory.sizes[lane()] : 0;
    uint32_t sums = warp_sum(other_size << 16 | (lane() < warp() ? other_size : 0));
    to += uint16_t(sums) + size(lanes_below());
    if (is_chosen) {
        to[0] =
            has_short_tag(match) ? 1 | (match.length - 4) << 2 | match.offset >> 8 << 5 : 2 | (match.length - 1) << 2;
        to[1] = uint8_t(match.offset);
        if (!has_short_tag(match)) to[2] = match.offset >> 8;
    } else if (literal >> lane() & 1) {
        if (run > 60) *to++ = 60 << 2;
        if (run > 0) *to++ = run > 60 ? run - 1 : (run - 1) << 2;
        *to = byte;
    }
    return sums >> 16;
}

// A block for each piece. It writes no length prefix, so pieces can be joined.
KERNEL_OF(WriteSnappy, 6) {
    __shared__ MatchMemory matches;
    __shared__ SnappyMemory memory;
    Bytes input = piece_of(args.input, blockIdx.x);
    uint8_t* out = args.to + args.input.pieces[blockIdx.x].to;
    uint32_t written = 0;
    for_each_step<SNAPPY_MIN_MATCH>(matches, input, [&](uint32_t stops, Match match, uint8_t byte) {
        written += write_step(memory, out + written, stops, match, byte);
    });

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
