// One thread's SEGMENT_BYTES of a chunk, and their classes. A block's segments make a tile.
#pragma once

#include "../primitives/block.cuh"
#include "../primitives/bytes.cuh"

// The class of the positions past the end of a chunk, which change no state.
constexpr uint32_t PAST_END = STATES - 1;

// The automaton's tables, in shared memory.
struct Tables {
    uint8_t classes[256];
    uint16_t steps[STATES * STATES];

    DEVICE uint32_t step(uint32_t state, uint32_t cls) const { return steps[cls * STATES + (state & STEP_STATE)]; }
};

// Has a barrier.
DEVICE void load_tables(Tables& tables, const Automaton& automaton) {
    static_assert(BLOCK == 256 && BLOCK == STATES * STATES, "a thread loads one entry of each table");
    uint32_t cls = threadIdx.x / STATES, state = threadIdx.x % STATES;
    tables.classes[threadIdx.x] = uint8_t(automaton.classes[threadIdx.x]);
    tables.steps[threadIdx.x] = cls == PAST_END ? state : automaton.steps[cls][state];
    __syncthreads();
}

// The class of a byte where it depends on what follows. Mirrors Grammar::class_at.
DEVICE Class class_looking_ahead(const Automaton& automaton, Bytes rest, Class plain) {
    if (starts_with(rest, {automaton.delimiter, automaton.delimiter_length})) return Class::Delimiter;
    if (plain == Class::Cr && automaton.cr_needs_lf && rest.peek(1) != '\n') return Class::Other;
    if (plain != Class::Escape) return plain;
    if (rest.length < 2) return Class::Other;
    Class next = automaton.classes[rest[1]];
    bool needed = rest[1] == automaton.delimiter[0] || automaton.unescaped[rest[1]] != rest[1] ||
                  next == Class::Quote || next == Class::Escape || next == Class::Cr || next == Class::Lf;
    return needed ? Class::Escape : Class::Other;
}

DEVICE bool starts_byte_order_mark(const Chunk& chunk, uint32_t at) {
    return at + 2 < chunk.known && chunk.bytes[at] == 0xef && chunk.bytes[at + 1] == 0xbb &&
           chunk.bytes[at + 2] == 0xbf;
}

DEVICE bool is_in_byte_order_mark(const Chunk& chunk, uint32_t at) {
    uint8_t byte = chunk.bytes[at];
    uint32_t back = byte == 0xbb ? 1 : byte == 0xbf ? 2 : 0;
    return back <= at && starts_byte_order_mark(chunk, at - back);
}

// Corrects the classes of the eight bytes from `at`, for look-ahead, byte order marks, doomed line ends and the chunk's
// end.
DEVICE_RARE uint32_t mended(Chunk chunk, const Automaton* automaton, uint32_t at, uint32_t classes, uint32_t doomed) {
    uint32_t result = 0;
    for (uint32_t i = 0; i < 8; i++, at++) {
        Class cls = Class(classes >> 4 * i & 15);
        if (automaton->looks_ahead && at < chunk.known)
            cls = class_looking_ahead(*automaton, {chunk.bytes + at, chunk.known - at}, cls);
        if (cls == Class::Other && at < chunk.known && is_in_byte_order_mark(chunk, at)) cls = Class::Padding;
        if (at == chunk.known) cls = Class::Lf;
        if (doomed >> i & 1) cls = cls == Class::Cr ? Class::DoomedCr : Class::DoomedLf;
        result |= (at < chunk.length ? uint32_t(cls) : PAST_END) << 4 * i;
    }
    return result;
}

// Index it only with constants, from unrolled loops, so that it stays in registers.
struct Segment {
    uint32_t start;
    uint32_t words[SEGMENT_BYTES / 4];
    uint32_t classes[SEGMENT_BYTES / 8];

    DEVICE uint32_t byte(uint32_t i) const { return words[i / 4] >> 8 * (i % 4) & 255; }
    DEVICE uint32_t cls(uint32_t i) const { return classes[i / 8] >> 4 * (i % 8) & 15; }
    // The classes of two bytes, from an even position.
    DEVICE uint32_t pair(uint32_t i) const { return classes[i / 8] >> 4 * (i % 8) & 255; }
};

// Not 0 if one of the word's bytes has that value.
DEVICE uint32_t has_byte(uint32_t word, uint32_t byte) {
    uint32_t difference = word ^ byte * 0x01010101;
    return (difference - 0x01010101) & ~difference & 0x80808080;
}

// Whether some of a byte order mark may be in the segment.
DEVICE bool may_have_byte_order_mark(const Segment& segment) {
    uint32_t all = 0, firsts = 0, seconds = 0;
#pragma unroll
    for (uint32_t word : segment.words) all |= word;
    if (!(all & 0x80808080)) return false;
#pragma unroll
    for (uint32_t word : segment.words) firsts |= has_byte(word, 0xef), seconds |= has_byte(word, 0xbb);
    bool starts_inside = segment.byte(0) == 0xbf || (segment.byte(0) == 0xbb && segment.byte(1) == 0xbf);
    return (firsts && seconds) || starts_inside || segment.byte(SEGMENT_BYTES - 1) == 0xef;
}

DEVICE Segment load_segment(const AutomatonRun& run, const Tables& tables) {
    uint32_t index = run.backwards ? gridDim.x * BLOCK - 1 - grid_thread() : grid_thread();
    Segment segment{index * uint32_t(SEGMENT_BYTES), {}, {}};
    if (segment.start >= run.chunk.length) {
#pragma unroll
        for (uint32_t& classes : segment.classes) classes = PAST_END * 0x11111111;
        return segment;
    }
#pragma unroll
    for (uint32_t i = 0; i < SEGMENT_BYTES / 16; i++) {
        uint4 loaded = reinterpret_cast<const uint4*>(run.chunk.bytes + segment.start)[i];
        memcpy(segment.words + 4 * i, &loaded, 16);
    }
#pragma unroll
    for (uint32_t i = 0; i < SEGMENT_BYTES; i++)
        segment.classes[i / 8] |= uint32_t(tables.classes[segment.byte(i)]) << 4 * (i % 8);
    uint64_t doomed = run.chunk.doomed ? run.chunk.doomed[index] : 0;
    if (run.automaton->looks_ahead || doomed != 0 ||
        segment.start + SEGMENT_BYTES > lesser(run.chunk.length, run.chunk.known) ||
        may_have_byte_order_mark(segment)) {
#pragma unroll
        for (uint32_t i = 0; i < SEGMENT_BYTES / 8; i++)
            segment.classes[i] =
                mended(run.chunk, run.automaton, segment.start + 8 * i, segment.classes[i], uint8_t(doomed >> 8 * i));
    }
    return segment;
}

// The true state at this thread's segment, once ChainTiles has run.
DEVICE uint32_t entry_state(const AutomatonRun& run) {
    return run.segment_maps[grid_thread()] >> 4 * run.tiles[blockIdx.x] & 15;
}
