// What every kernel starts from. For the emulator, shim.h has defined CUDA's own names already.
#pragma once

#include <stdint.h>

template <class T> using Ptr = T*;
#include "abi.h" // made by build.rs

using int128 = __int128;
using uint128 = unsigned __int128;

#ifdef __CUDACC__
#define MOST_BLOCKS (__CUDA_ARCH__ == 750 ? 4 : 6)
#define DEVICE __device__ __forceinline__
// For rare paths, which would otherwise cost the common one its registers.
#define DEVICE_RARE static __device__ __noinline__
#define KERNEL_OF(Name, blocks)                                                                                        \
    extern "C" __global__ void __launch_bounds__(BLOCK, blocks > MOST_BLOCKS ? MOST_BLOCKS : blocks)                   \
        run##Name(const Name args)
#endif

// A kernel is named after its one argument, and its blocks have BLOCK threads. KERNEL_OF limits its registers so that
// `blocks` blocks fit on a multiprocessor.
#define KERNEL(Name) KERNEL_OF(Name, 1)

template <class T> DEVICE T lesser(T a, T b) { return b < a ? b : a; }
template <class T> DEVICE T greater(T a, T b) { return a < b ? b : a; }

// The first index from `low` that fails a test, or `high` if all before it pass. None may pass after one that fails.
template <class Test> DEVICE uint32_t partition_point(uint32_t low, uint32_t high, Test passes) {
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (passes(middle))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

DEVICE uint32_t grid_thread() { return blockIdx.x * BLOCK + threadIdx.x; }

DEVICE int128 widened(Wide value) { return int128(uint128(value.high) << 64 | value.low); }
