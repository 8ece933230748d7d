// Finite State Entropy (RFC 8878, section 4.1). One thread makes a table and codes with it, alone.
#pragma once

#include "bits.cuh"

namespace zstd {

constexpr uint32_t FSE_SYMBOLS = 48, MIN_FSE_LOG = 6, MAX_FSE_LOG = 8;

struct FseTable {
    // How often each symbol occurs, until `normalize` makes it the symbol's share of the states.
    uint32_t counts[FSE_SYMBOLS];
    uint8_t firsts[FSE_SYMBOLS]; // in `states`
    uint8_t symbols[1 << MAX_FSE_LOG];
    uint8_t states[1 << MAX_FSE_LOG]; // by symbol, and then in order
    uint32_t log;

    DEVICE uint32_t commonest() const {
        uint32_t best = 0;
        for (uint32_t symbol = 1; symbol < FSE_SYMBOLS; symbol++)
            if (counts[symbol] > counts[best]) best = symbol;
        return best;
    }

    // Every symbol that occurs keeps a state.
    DEVICE void normalize(uint32_t total) {
        uint32_t size = 1 << log, sum = 0;
        for (uint32_t& count : counts) {
            if (count > 0) count = greater(1u, (count * size + total / 2) / total);
            sum += count;
        }
        for (; sum > size; sum--) counts[commonest()]--;
        counts[commonest()] += size - sum;
    }

    // For a total of at least two symbols, which differ.
    DEVICE void build(uint32_t total, uint32_t table_log) {
        log = table_log;
        normalize(total);
        uint32_t size = 1 << log, step = size / 2 + size / 8 + 3, state = 0, end = 0;
        for (uint32_t symbol = 0; symbol < FSE_SYMBOLS; symbol++) {
            for (uint32_t i = 0; i < counts[symbol]; i++, state = (state + step) & (size - 1)) symbols[state] = symbol;
            end += counts[symbol];
            firsts[symbol] = end;
        }
        // An end of 256 is held as 0, and comes right as it counts down.
        for (state = size; state-- > 0;) states[--firsts[symbols[state]]] = state;
    }

    // Writes the shares, and returns the end. They take at most 64 bytes.
    DEVICE uint8_t* describe(uint8_t* to) const {
        BitWriter out{to};
        out.put(log - 5, 4);
        for (uint32_t symbol = 0, left = (1 << log) + 1; left > 1;) {
            uint32_t count = counts[symbol++], value = count + 1;
            // A value is at most `left`. The words that this spares make the least values a bit shorter.
            uint32_t bits = highest_bit(left) + 1, spare = (1 << bits) - 1 - left;
            out.put(value >> (bits - 1) ? value + spare : value, bits - (value < spare));
            left -= count;
            if (count > 0) continue;
            uint32_t zeros = 0;
            for (; counts[symbol] == 0; symbol++) zeros++;
            for (; zeros >= 3; zeros -= 3) out.put(3, 2);
            out.put(zeros, 2);
        }
        return out.finish();
    }

    // Symbols are coded from the last. This is a state for that one, from which a reader takes at least a bit.
    DEVICE uint32_t last_state(uint32_t symbol) const { return states[firsts[symbol]]; }

    // Moves to the state of the symbol before, and returns the bits that lead a reader back.
    DEVICE Bits encode(uint32_t& state, uint32_t symbol) const {
        uint32_t count = counts[symbol], whole = state + (1 << log), bits = log - highest_bit(count);
        if (whole >> bits < count) bits--;
        state = states[firsts[symbol] + (whole >> bits) - count];
        return {whole & ((1u << bits) - 1), bits};
    }
};

} // namespace zstd
