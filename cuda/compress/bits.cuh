// Writes bits, the lowest of each byte first.
#pragma once

#include "../primitives/warp.cuh"

namespace zstd {

// At most 64.
struct Bits {
    uint64_t value;
    uint32_t count;

    // `more` has no higher bits set.
    DEVICE void add(uint32_t more, uint32_t more_count) {
        value |= uint64_t(more) << count;
        count += more_count;
    }
};

// For one thread.
struct BitWriter {
    uint8_t* to;
    Bits held{};

    DEVICE void put(uint32_t value, uint32_t count) {
        for (held.add(value, count); held.count >= 8; held.count -= 8, held.value >>= 8) *to++ = uint8_t(held.value);
    }

    // Fills the last byte with zeros, and returns the end.
    DEVICE uint8_t* finish() {
        put(0, -held.count % 8);
        return to;
    }
};

// A byte that is begun, and 64 bits from each lane.
struct Staging {
    uint32_t words[2 * WARP + 2];
};

// For a warp, whose lanes' bits go end to end. All lanes must make each call.
struct WarpWriter {
    Staging& staging;
    uint8_t* to;
    uint32_t held = 0, held_count = 0;

    DEVICE void put(Bits mine) {
        uint32_t through = held_count + warp_running_sum(mine.count);
        uint32_t at = through - mine.count, total = from_lane(through, WARP - 1);
        for (uint32_t word = lane(); word <= total / 32; word += WARP) staging.words[word] = word == 0 ? held : 0;
        __syncwarp();
        uint32_t low = uint32_t(mine.value), high = mine.value >> 32, shift = at % 32;
        const uint32_t parts[3] = {low << shift, uint32_t(mine.value << shift >> 32),
                                   shift == 0 ? 0 : high >> (32 - shift)};
#pragma unroll
        for (uint32_t i = 0; i < 3; i++)
            if (parts[i] != 0) atomicOr(&staging.words[at / 32 + i], parts[i]);
        __syncwarp();
        const uint8_t* bytes = reinterpret_cast<const uint8_t*>(staging.words);
        for (uint32_t i = lane(); i < total / 8; i += WARP) to[i] = bytes[i];
        to += total / 8;
        held = bytes[total / 8];
        held_count = total % 8;
        __syncwarp();
    }

    // A reader starts from the end, which it knows by a last bit that is set. Returns the end.
    DEVICE uint8_t* close() {
        if (lane() == 0) *to = held | 1 << held_count;
        held = held_count = 0;
        return ++to;
    }
};

DEVICE void put_bytes(uint8_t* to, uint64_t value, uint32_t count) {
    if (lane() < count) to[lane()] = uint8_t(value >> 8 * lane());
}

} // namespace zstd
