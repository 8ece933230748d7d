// The sequences' section of a zstd block (RFC 8878, section 3.1.1.3.2). A warp writes it.
//
// A sequence has three numbers, each coded as a symbol and extra bits. The symbols of each kind go
// through a chain of states, which one lane follows. All else is done by a lane for each sequence.
#pragma once

#include "fse.cuh"

namespace zstd {

// In the order of their tables.
constexpr uint32_t LITERAL_LENGTH = 0, OFFSET = 1, MATCH_LENGTH = 2, KINDS = 3;
constexpr uint32_t ONE_SYMBOL_MODE = 1, OWN_TABLE_MODE = 2;

struct SequencesMemory {
    FseTable tables[KINDS];
    // For each lane's sequence: its symbols, and then in their place the states' bits, above four for their count.
    uint16_t links[KINDS][WARP];
    Staging staging;
};

struct Coded {
    uint32_t symbol, extra_bits, extra;
};

DEVICE Coded with_extra(uint32_t symbol, uint32_t value, uint32_t bits) {
    return {symbol, bits, value & ((1u << bits) - 1)};
}

DEVICE Coded code_literal_length(uint32_t length) {
    if (length < 16) return {length, 0, 0};
    if (length < 24) return with_extra(8 + length / 2, length, 1);
    if (length < 32) return with_extra(14 + length / 4, length, 2);
    if (length < 48) return with_extra(18 + length / 8, length, 3);
    if (length < 64) return with_extra(24, length, 4);
    return with_extra(19 + highest_bit(length), length, highest_bit(length));
}

// Up to 66, match lengths follow the pattern of literal lengths, 16 symbols later.
DEVICE Coded code_match_length(uint32_t length) {
    static_assert(MAX_MATCH <= 66, "longer matches have other symbols");
    if (length - 3 < 16) return {length - 3, 0, 0};
    Coded coded = code_literal_length(length - 3 - 16);
    coded.symbol += 16;
    return coded;
}

// Blocks are written side by side, so the only earlier offset that one knows is that of its own last sequence.
DEVICE void code_sequence(const Sequence* sequences, uint32_t index, Coded (&coded)[KINDS]) {
    Sequence own = sequences[index], before = index > 0 ? sequences[index - 1] : Sequence{};
    uint32_t literals = own.literals_before - before.literals_before;
    uint32_t offset = own.offset == before.offset && literals > 0 ? 1 : own.offset + 3;
    coded[LITERAL_LENGTH] = code_literal_length(literals);
    coded[OFFSET] = with_extra(highest_bit(offset), offset, highest_bit(offset));
    coded[MATCH_LENGTH] = code_match_length(own.length);
}

DEVICE void count_symbols(SequencesMemory& memory, const Sequence* sequences, uint32_t count) {
    for (uint32_t i = lane(); i < KINDS * FSE_SYMBOLS; i += WARP)
        memory.tables[i / FSE_SYMBOLS].counts[i % FSE_SYMBOLS] = 0;
    __syncwarp();
#pragma unroll 2
    for (uint32_t index = lane(); index < count; index += WARP) {
        Coded coded[KINDS];
        code_sequence(sequences, index, coded);
#pragma unroll
        for (uint32_t kind = 0; kind < KINDS; kind++) atomicAdd(&memory.tables[kind].counts[coded[kind].symbol], 1);
    }
    __syncwarp();
}

// Makes and writes the tables, and returns the end. A kind that has one symbol gets a log of 0.
DEVICE uint8_t* write_tables(SequencesMemory& memory, uint32_t count, uint8_t* to) {
    if (lane() < KINDS) {
        FseTable& table = memory.tables[lane()];
        table.log = 0;
        if (table.counts[table.commonest()] < count) table.build(count, count < 256 ? MIN_FSE_LOG : MAX_FSE_LOG);
    }
    __syncwarp();
    uint8_t* end = to + 1;
    if (lane() == 0) {
        uint32_t modes = 0;
        for (const FseTable& table : memory.tables) {
            modes = (modes | (table.log > 0 ? OWN_TABLE_MODE : ONE_SYMBOL_MODE)) << 2;
            if (table.log > 0) {
                end = table.describe(end);
            } else {
                *end++ = table.commonest();
            }
        }
        *to = modes;
    }
    return to + from_lane(end - to, 0);
}

// Replaces the symbols of one kind by the bits of their states. The block's last sequence has none.
DEVICE void follow_states(const FseTable& table, uint16_t* links, uint32_t count, bool starts_at_last,
                          uint32_t& state) {
    for (uint32_t i = 0; i < count; i++) {
        Bits bits{};
        if (table.log > 0 && starts_at_last && i == 0) {
            state = table.last_state(links[i]);
        } else if (table.log > 0) {
            bits = table.encode(state, links[i]);
        }
        links[i] = uint32_t(bits.value) << 4 | bits.count;
    }
}

// Returns the section's size. It gives up once that passes `most`, by then having written less than
// ZSTD_SPARE_BYTES more. All lanes must call it.
DEVICE uint32_t write_sequences(SequencesMemory& memory, const Sequence* sequences, uint32_t count, uint32_t most,
                                uint8_t* to) {
    uint32_t count_bytes = count < 128 ? 1 : 2;
    put_bytes(to, count < 128 ? count : (count & 255) << 8 | 128 | count >> 8, count_bytes);
    if (count == 0) return count_bytes;
    count_symbols(memory, sequences, count);
    WarpWriter out{memory.staging, write_tables(memory, count, to + count_bytes)};

    // From the last sequence to the first, and within each, the reverse of the order that it is read in.
    uint32_t state = 0;
    for (uint32_t done = 0; done < count && out.to <= to + most; done += WARP) {
        bool has_sequence = done + lane() < count;
        Coded coded[KINDS] = {};
        if (has_sequence) code_sequence(sequences, count - 1 - done - lane(), coded);
#pragma unroll
        for (uint32_t kind = 0; kind < KINDS; kind++) memory.links[kind][lane()] = coded[kind].symbol;
        __syncwarp();
        if (lane() < KINDS)
            follow_states(memory.tables[lane()], memory.links[lane()], lesser(WARP, count - done), done == 0, state);
        __syncwarp();
        Bits bits{};
        auto add_link = [&](uint32_t kind) {
            bits.add(memory.links[kind][lane()] >> 4, memory.links[kind][lane()] & 15);
        };
        auto add_extra = [&](uint32_t kind) { bits.add(coded[kind].extra, coded[kind].extra_bits); };
        add_link(OFFSET);
        add_link(MATCH_LENGTH);
        add_link(LITERAL_LENGTH);
        add_extra(LITERAL_LENGTH);
        add_extra(MATCH_LENGTH);
        add_extra(OFFSET);
        out.put(bits);
    }

    // The lanes that hold the states write them, in the reverse of their own order.
    uint32_t kind = KINDS - 1 - lesser(lane(), KINDS - 1);
    state = from_lane(state, kind);
    out.put(lane() < KINDS ? Bits{state, memory.tables[kind].log} : Bits{});
    return out.close() - to;
}

} // namespace zstd
