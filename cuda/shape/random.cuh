// Threefry-2x32-20. Mirrors expr::random.
#pragma once

#include "../primitives/base.cuh"

DEVICE uint64_t threefry(uint64_t key, uint64_t counter) {
    const uint32_t rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};
    const uint32_t keys[3] = {uint32_t(key), uint32_t(key >> 32), 0x1bd11bda ^ uint32_t(key) ^ uint32_t(key >> 32)};
    uint32_t low = uint32_t(counter) + keys[0], high = uint32_t(counter >> 32) + keys[1];
#pragma unroll
    for (uint32_t round = 0; round < 20; round++) {
        uint32_t rotation = rotations[round % 8], injection = round / 4 + 1;
        low += high;
        high = (high << rotation | high >> (32 - rotation)) ^ low;
        if (round % 4 == 3) low += keys[injection % 3], high += keys[(injection + 1) % 3] + injection;
    }
    return uint64_t(high) << 32 | low;
}

DEVICE double uniform(uint64_t key, uint64_t counter) { return double(threefry(key, counter) >> 11) * 0x1p-53; }
