// The exact state at every segment. Each thread finds what its bytes do to every state; such maps
// compose associatively, so a scan gives each thread the state that a serial reader would have.

#include "segment.cuh"

// For each of the 16 states, the state that it leads to, a byte each.
struct StateMap {
    uint32_t words[4];
};

DEVICE StateMap identity() { return {{0x03020100, 0x07060504, 0x0b0a0908, 0x0f0e0d0c}}; }

DEVICE uint32_t nibbles(uint32_t four_states) { return __byte_perm(four_states | four_states >> 4, 0, 0x4420); }

DEVICE uint64_t packed(StateMap map) {
    return uint64_t(nibbles(map.words[2]) | nibbles(map.words[3]) << 16) << 32 | nibbles(map.words[0]) |
           nibbles(map.words[1]) << 16;
}

// Byte-permute selectors that look four states up in a map: the low half picks a byte from each of
// the map's halves, and the high half picks the half.
DEVICE uint32_t selector(uint32_t four_nibbles) {
    return (four_nibbles & 0x7777) | (0x3210 | (four_nibbles & 0x8888) >> 1) << 16;
}

DEVICE uint32_t look_up(const StateMap& map, uint32_t selector) {
    return __byte_perm(__byte_perm(map.words[0], map.words[1], selector),
                       __byte_perm(map.words[2], map.words[3], selector), selector >> 16);
}

// What `first` and then `second` do.
DEVICE StateMap after(uint4 first, const StateMap& second) {
    return {{look_up(second, first.x), look_up(second, first.y), look_up(second, first.z), look_up(second, first.w)}};
}

DEVICE uint4 selectors(uint64_t map) {
    return {selector(uint16_t(map)), selector(uint16_t(map >> 16)), selector(uint16_t(map >> 32)),
            selector(uint16_t(map >> 48))};
}

DEVICE ScanResult<StateMap> block_compose(PerWarp<StateMap>& shared, StateMap mine) {
    return block_scan(shared, mine, identity(),
                      [](StateMap first, StateMap second) { return after(selectors(packed(first)), second); });
}

// A block for each tile.
KERNEL(MapTiles) {
    __shared__ Tables tables;
    __shared__ uint4 by_pair[STATES * STATES];
    __shared__ PerWarp<StateMap> shared;
    load_tables(tables, *args.run.automaton);
    // What each pair of classes does. The earlier byte's class is the low half of the index.
    uint32_t earlier = threadIdx.x % STATES, later = threadIdx.x / STATES;
    uint32_t first = args.run.backwards ? later : earlier, second = args.run.backwards ? earlier : later;
    uint64_t of_pair = 0;
#pragma unroll
    for (uint32_t state = 0; state < STATES; state++)
        of_pair |= uint64_t(tables.step(tables.step(state, first), second) & STEP_STATE) << 4 * state;
    by_pair[threadIdx.x] = selectors(of_pair);
    __syncthreads();

    // Composing from the last step to the first keeps the selectors constant.
    Segment segment = load_segment(args.run, tables);
    StateMap map = identity();
    if (args.run.backwards) {
#pragma unroll
        for (uint32_t i = 0; i < SEGMENT_BYTES; i += 2) map = after(by_pair[segment.pair(i)], map);
    } else {
#pragma unroll
        for (uint32_t i = 2; i <= SEGMENT_BYTES; i += 2) map = after(by_pair[segment.pair(SEGMENT_BYTES - i)], map);
    }
    ScanResult<StateMap> maps = block_compose(shared, map);
    args.run.segment_maps[grid_thread()] = packed(maps.before);
    if (threadIdx.x == 0) args.run.tiles[blockIdx.x] = packed(maps.total);
}

// One block.
KERNEL(ChainTiles) {
    __shared__ PerWarp<StateMap> shared;
    ThreadRange share = thread_range(args.length);
    StateMap map = identity();
    for (uint32_t i = share.end; i > share.begin; i--) map = after(selectors(args.tiles[i - 1]), map);
    uint64_t state = packed(block_compose(shared, map).before) >> 4 * args.first_state & 15;
    for (uint32_t i = share.begin; i < share.end; i++) {
        uint64_t next = args.tiles[i] >> 4 * state & 15;
        args.tiles[i] = state;
        state = next;
    }
    if (threadIdx.x == BLOCK - 1) args.tiles[args.length] = state;
}

// A block for each tile of a backward run of the closing automaton, in whose state bit 0 says that a
// quoted field open here would fail.
KERNEL(MarkDoomed) {
    __shared__ Tables tables;
    load_tables(tables, *args.run.automaton);
    Segment segment = load_segment(args.run, tables);
    uint32_t state = entry_state(args.run);
    uint64_t doomed = 0;
#pragma unroll
    for (uint32_t i = 1; i <= SEGMENT_BYTES; i++) {
        Class cls = Class(segment.cls(SEGMENT_BYTES - i));
        doomed = doomed << 1 | ((cls == Class::Cr || cls == Class::Lf) && (state & 1));
        state = tables.step(state, uint32_t(cls));
    }
    args.doomed[segment.start / SEGMENT_BYTES] = doomed;
}
