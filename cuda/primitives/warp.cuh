// Operations of a whole warp: all 32 lanes must call each one together.
#pragma once

#include "base.cuh"

constexpr uint32_t WARP = 32, ALL_LANES = 0xffffffff;

DEVICE uint32_t lane() { return threadIdx.x % WARP; }
DEVICE uint32_t warp() { return threadIdx.x / WARP; }
DEVICE uint32_t lanes_below() { return (1u << lane()) - 1; }

DEVICE uint32_t lowest_bit(uint32_t mask) { return __ffs(mask) - 1; }
DEVICE uint32_t highest_bit(uint32_t mask) { return 31 - __clz(mask); }

DEVICE uint32_t lanes_where(bool vote) { return __ballot_sync(ALL_LANES, vote); }
DEVICE uint32_t from_lane(uint32_t value, uint32_t source) { return __shfl_sync(ALL_LANES, value, source); }

// The value of the lane `distance` below, or the lane's own where there is none.
template <class T> DEVICE T from_below(T value, uint32_t distance) {
    static_assert(sizeof(T) % 4 == 0, "shuffles move whole words");
    uint32_t words[sizeof(T) / 4];
    memcpy(words, &value, sizeof(T));
#pragma unroll
    for (uint32_t& word : words) word = __shfl_up_sync(ALL_LANES, word, distance);
    memcpy(&value, words, sizeof(T));
    return value;
}

// Each lane's value combined with those below it. `combine` need not commute.
template <class T, class Combine> DEVICE T warp_scan(T value, Combine combine) {
#pragma unroll
    for (uint32_t distance = 1; distance < WARP; distance *= 2) {
        T below = from_below(value, distance);
        if (lane() >= distance) value = combine(below, value);
    }
    return value;
}

DEVICE uint32_t warp_running_sum(uint32_t value) {
    return warp_scan(value, [](uint32_t a, uint32_t b) { return a + b; });
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
template <class Combine> DEVICE uint32_t warp_reduce(uint32_t value, Combine combine) {
    return from_lane(warp_scan(value, combine), WARP - 1);
}
DEVICE uint32_t warp_sum(uint32_t value) { return from_lane(warp_running_sum(value), WARP - 1); }
DEVICE uint32_t warp_or(uint32_t value) {
    return warp_reduce(value, [](uint32_t a, uint32_t b) { return a | b; });
}
DEVICE uint32_t warp_min(uint32_t value) {
    return warp_reduce(value, [](uint32_t a, uint32_t b) { return lesser(a, b); });
}
DEVICE uint32_t warp_max(uint32_t value) {
    return warp_reduce(value, [](uint32_t a, uint32_t b) { return greater(a, b); });
}
#else
DEVICE uint32_t warp_sum(uint32_t value) { return __reduce_add_sync(ALL_LANES, value); }
DEVICE uint32_t warp_or(uint32_t value) { return __reduce_or_sync(ALL_LANES, value); }
DEVICE uint32_t warp_min(uint32_t value) { return __reduce_min_sync(ALL_LANES, value); }
DEVICE uint32_t warp_max(uint32_t value) { return __reduce_max_sync(ALL_LANES, value); }
#endif
