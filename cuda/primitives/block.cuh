// Operations of a whole block. Each has a barrier: threads past the end of the data must call it
// too, passing the identity. Callers own the shared memory, and may use it again at once.
#pragma once

#include "warp.cuh"

constexpr uint32_t WARPS = BLOCK / WARP;

template <class T> struct PerWarp {
    T of[WARPS];
};

template <class T> struct ScanResult {
    T before; // the values of lower threads
    T total;
};

template <class T, class Combine>
DEVICE ScanResult<T> block_scan(PerWarp<T>& shared, T value, T identity, Combine combine) {
    T through = warp_scan(value, combine);
    T in_warp = from_below(through, 1);
    if (lane() == WARP - 1) shared.of[warp()] = through;
    __syncthreads();
    ScanResult<T> result{identity, identity};
#pragma unroll
    for (uint32_t other = 0; other < WARPS; other++) {
        if (other == warp()) result.before = result.total;
        result.total = combine(result.total, shared.of[other]);
    }
    __syncthreads();
    if (lane() > 0) result.before = combine(result.before, in_warp);
    return result;
}

DEVICE Counts operator+(Counts a, Counts b) {
    return {{a.of[0] + b.of[0], a.of[1] + b.of[1], a.of[2] + b.of[2], a.of[3] + b.of[3]}};
}

template <class T> DEVICE ScanResult<T> block_sum(PerWarp<T>& shared, T value) {
    return block_scan(shared, value, T{}, [](T a, T b) { return a + b; });
}

// Four counts of under 65,536, which add as one word.
DEVICE uint64_t packed_count(uint32_t which, uint32_t count) { return uint64_t(count) << 16 * which; }
DEVICE Counts unpacked(uint64_t counts) {
    return {{uint16_t(counts), uint16_t(counts >> 16), uint16_t(counts >> 32), uint16_t(counts >> 48)}};
}

// The value of the thread below: by shuffle inside a warp, through shared memory between warps.
// Only thread 0 uses `before_block`.
template <class T> DEVICE T block_predecessor(PerWarp<T>& shared, T mine, T before_block) {
    T below = from_below(mine, 1);
    if (lane() == WARP - 1) shared.of[warp()] = mine;
    __syncthreads();
    if (lane() == 0) below = warp() == 0 ? before_block : shared.of[warp() - 1];
    __syncthreads();
    return below;
}

// One thread's share of an array that a single block scans.
struct ThreadRange {
    uint32_t begin, end;
};

DEVICE ThreadRange thread_range(uint32_t length) {
    uint32_t each = (length + BLOCK - 1) / BLOCK;
    return {lesser(length, threadIdx.x * each), lesser(length, (threadIdx.x + 1) * each)};
}

// The last of low to high that passes a test, which low is taken to pass and nothing passes after a failure. Has
// barriers.
template <class Test>
DEVICE uint32_t block_search(PerWarp<uint32_t>& shared, uint32_t low, uint32_t high, Test passes) {
    while (low < high) {
        uint32_t stride = (high - low + BLOCK - 1) / BLOCK, mine = low + (threadIdx.x + 1) * stride;
        low += block_sum<uint32_t>(shared, mine <= high && passes(mine)).total * stride;
        high = lesser(high, low + stride - 1);
    }
    return low;
}
