// zstd (RFC 8878). Each piece becomes a block that needs no other, with a Huffman code and FSE tables of
// its own. The host puts the headers of blocks and frames between them.

#include "matches.cuh"

#include "literals.cuh"
#include "sequences.cuh"

namespace zstd {

static_assert(SECTIONS_PER_BLOCK * WARP == BLOCK, "a warp for each section");

DEVICE Sequence* sequences_of(const ParsedPieces& parsed, Piece piece) {
    return parsed.sequences + piece.to / ZSTD_MIN_MATCH;
}

// A block for each piece.
KERNEL_OF(FindSequences, 6) {
    __shared__ MatchMemory matches;
    __shared__ uint32_t of_warp[WARPS];
    Piece piece = args.input.pieces[blockIdx.x];
    // A count of sequences, above one of literals.
    uint32_t done = 0;
    auto write = [&](uint32_t stops, Match match, uint8_t byte) {
        uint32_t chosen = stops & lanes_where(match.length > 0), literal = stops & ~chosen;
        auto count = [&](uint32_t lanes) { return __popc(chosen & lanes) << 16 | __popc(literal & lanes); };
        if (lane() == 0) of_warp[warp()] = count(ALL_LANES);
        __syncthreads();
        uint32_t other = lane() < WARPS ? of_warp[lane()] : 0;
        uint32_t before = done + warp_sum(lane() < warp() ? other : 0) + count(lanes_below());
        done += warp_sum(other);
        if (literal >> lane() & 1) args.parsed.literals[piece.to + uint16_t(before)] = byte;
        if (chosen >> lane() & 1)
            sequences_of(args.parsed, piece)[before >> 16] = {uint16_t(before), uint16_t(match.offset),
                                                              uint16_t(match.length)};
    };
    for_each_step<ZSTD_MIN_MATCH>(matches, piece_of(args.input, blockIdx.x), write);
    if (threadIdx.x == 0) args.parsed.counts[blockIdx.x] = {uint16_t(done), done >> 16};
}

union SectionMemory {
    LiteralsMemory literals;
    SequencesMemory sequences;
};

// Two warps for each piece: one for its literals, one for its sequences.
KERNEL(WriteZstd) {
    __shared__ SectionMemory memory[SECTIONS_PER_BLOCK];
    uint32_t section = grid_thread() / WARP, index = section / 2;
    if (index >= args.piece_count) return;
    Piece piece = args.input.pieces[index];
    ParsedCounts counts = args.parsed.counts[index];
    uint8_t* to = args.to + piece.to;
    uint32_t size =
        section % 2 == 0
            ? write_literals(memory[warp()].literals, {args.parsed.literals + piece.to, counts.literals}, to)
            : write_sequences(memory[warp()].sequences, sequences_of(args.parsed, piece), counts.sequences,
                              piece_of(args.input, index).length, to + args.second_half);
    if (lane() == 0) args.section_bytes[section] = size;
}

} // namespace zstd
