// The part of CUDA that the kernels use, for the host. Each thread is a fiber (scheduler.cpp), and a
// barrier, shuffle or vote is a rendezvous. For tests only.
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct Index {
    uint32_t x;
};
extern Index threadIdx, blockIdx, gridDim;

struct alignas(16) uint4 {
    uint32_t x, y, z, w;
};

namespace emulator {

// Waits for the warp's other lanes, and returns the values of all 32.
const uint32_t* exchange(uint32_t value);
// Waits for the block's other threads, and returns whether any voted.
bool barrier(bool vote);

// A kernel adds itself to the list by being constructed.
struct Kernel {
    Kernel(const char* name, uint32_t threads, size_t argument_bytes, void (*run)(const void*));

    const char* name;
    uint32_t threads;
    size_t argument_bytes;
    void (*run)(const void*);
    const Kernel* next;
};

template <class Combine> uint32_t reduce(uint32_t value, Combine combine) {
    const uint32_t* all = exchange(value);
    uint32_t result = all[0];
    for (int i = 1; i < 32; i++) result = combine(result, all[i]);
    return result;
}

template <class T> T update(T* at, T value) {
    T old = *at;
    *at = value;
    return old;
}

} // namespace emulator

#define __device__
// One block runs at a time, and the scheduler poisons this section before each.
#define __shared__ static __attribute__((section("emulated_shared")))
#define DEVICE inline
#define DEVICE_RARE static inline
#define KERNEL_OF(Name, blocks)                                                                                        \
    static void run##Name(const Name args);                                                                            \
    static const emulator::Kernel kernel##Name(#Name, BLOCK, sizeof(Name),                                             \
                                               [](const void* args) { run##Name(*static_cast<const Name*>(args)); });  \
    static void run##Name(const Name args)

inline void __syncthreads() { emulator::barrier(false); }
inline int __syncthreads_or(int vote) { return emulator::barrier(vote); }
inline void __syncwarp() { emulator::exchange(0); }

inline uint32_t __shfl_sync(uint32_t, uint32_t value, uint32_t source) {
    return emulator::exchange(value)[source % 32];
}
inline uint32_t __shfl_up_sync(uint32_t mask, uint32_t value, uint32_t distance) {
    uint32_t lane = threadIdx.x % 32;
    return __shfl_sync(mask, value, lane >= distance ? lane - distance : lane);
}

inline uint32_t __reduce_add_sync(uint32_t, uint32_t value) {
    return emulator::reduce(value, [](uint32_t a, uint32_t b) { return a + b; });
}
inline uint32_t __reduce_or_sync(uint32_t, uint32_t value) {
    return emulator::reduce(value, [](uint32_t a, uint32_t b) { return a | b; });
}
inline uint32_t __reduce_min_sync(uint32_t, uint32_t value) {
    return emulator::reduce(value, [](uint32_t a, uint32_t b) { return a < b ? a : b; });
}
inline uint32_t __reduce_max_sync(uint32_t, uint32_t value) {
    return emulator::reduce(value, [](uint32_t a, uint32_t b) { return a > b ? a : b; });
}
inline uint32_t __ballot_sync(uint32_t mask, bool vote) {
    return __reduce_or_sync(mask, uint32_t(vote) << threadIdx.x % 32);
}

inline uint32_t atomicAdd(uint32_t* at, uint32_t value) { return emulator::update(at, *at + value); }
inline unsigned long long atomicAdd(unsigned long long* at, unsigned long long value) {
    return emulator::update(at, *at + value);
}
inline uint32_t atomicOr(uint32_t* at, uint32_t value) { return emulator::update(at, *at | value); }
inline uint32_t atomicMax(uint32_t* at, uint32_t value) { return emulator::update(at, *at > value ? *at : value); }
template <class T, class U> T atomicCAS(T* at, U expected, T value) {
    return emulator::update(at, *at == T(expected) ? value : *at);
}
template <class T> T atomicMin(T* at, T value) { return emulator::update(at, *at < value ? *at : value); }

// For the hardest arguments, glibc is as accurate as CUDA only in its wider type.
#define sincos(x, sine, cosine) (*(sine) = sinl(x), *(cosine) = cosl(x))

inline double __longlong_as_double(int64_t bits) { return __builtin_bit_cast(double, bits); }
inline uint32_t __float_as_uint(float value) { return __builtin_bit_cast(uint32_t, value); }
inline int64_t __double_as_longlong(double value) { return __builtin_bit_cast(int64_t, value); }

inline int __popc(uint32_t bits) { return __builtin_popcount(bits); }
inline int __popcll(uint64_t bits) { return __builtin_popcountll(bits); }
inline int __ffs(uint32_t bits) { return __builtin_ffs(bits); }
inline int __ffsll(uint64_t bits) { return __builtin_ffsll(bits); }
inline int __clz(uint32_t bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline int __clzll(uint64_t bits) { return bits == 0 ? 64 : __builtin_clzll(bits); }
inline uint32_t __brev(uint32_t bits) {
    bits = __builtin_bswap32(bits);
    bits = (bits & 0x0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f);
    bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
    return (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
}
inline uint32_t __funnelshift_r(uint32_t low, uint32_t high, uint32_t shift) {
    return (uint64_t(high) << 32 | low) >> shift % 32;
}

inline uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selector) {
    uint64_t bytes = uint64_t(high) << 32 | low;
    uint32_t result = 0;
    for (int i = 0; i < 4; i++) result |= uint32_t(bytes >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
    return result;
}
