// Hashes of values. Mirrors stats::sketches.
#pragma once

#include "bytes.cuh"

DEVICE uint64_t mixed(uint64_t word) {
    word = (word ^ word >> 30) * MIX_FIRST;
    word = (word ^ word >> 27) * MIX_SECOND;
    return word ^ word >> 31;
}

DEVICE uint64_t hash_cell(int128 key) { return mixed(uint64_t(key) ^ mixed(uint64_t(key >> 64) + MIX_STEP)); }

DEVICE uint64_t hash_bytes(Bytes text) {
    uint64_t hash = hash_cell(text.length);
    for (uint32_t at = 0; at < text.length; at += 8) hash = mixed(hash ^ load_eight(text, at));
    return hash;
}
