// Parquet's hybrid of runs and bit-packing, for definition levels and dictionary indices, and the
// packed bits of bools. A thread takes one stretch of values. Equal stretches in a row make one run,
// and mixed ones in a row make one bit-packed group.

#include "page.cuh"

static_assert(PAGE_ROWS == BLOCK * RUN_STRETCH, "a block takes a whole page");

struct RunMemory {
    uint32_t values[BLOCK][RUN_STRETCH + 1]; // padded against bank conflicts
    uint32_t common[BLOCK];                  // a stretch's one value, or NONE
    uint32_t heads[WARPS];                   // a bit for each stretch that starts a run or group
    PerWarp<uint32_t> sums;

    DEVICE uint32_t& value(uint32_t i) { return values[i / RUN_STRETCH][i % RUN_STRETCH]; }
};

// Fills the last byte with zeros, and so up to `bytes`. Whole words are stored wherever they are aligned.
DEVICE void pack(uint8_t* to, const uint32_t* values, uint32_t count, uint32_t bits, uint32_t bytes) {
    uint64_t pending = 0;
    uint32_t held = 0, taken = 0;
    for (const uint8_t* end = to + bytes; to < end;) {
        for (; held < 32; held += bits, taken++) pending |= uint64_t(taken < count ? values[taken] : 0) << held;
        uint32_t stored = uintptr_t(to) % 4 == 0 && end - to >= 4 ? 4 : 1;
        if (stored == 4) {
            *reinterpret_cast<uint32_t*>(to) = uint32_t(pending);
        } else {
            *to = uint8_t(pending);
        }
        to += stored;
        pending >>= 8 * stored;
        held -= 8 * stored;
    }
}

DEVICE uint32_t varint_bytes(uint32_t value) { return value < 1 << 7 ? 1 : value < 1 << 14 ? 2 : 3; }

// Returns the end.
DEVICE uint8_t* put_varint(uint8_t* to, uint32_t value) {
    for (; value >= 0x80; value >>= 7) *to++ = uint8_t(value | 0x80);
    *to = uint8_t(value);
    return to + 1;
}

DEVICE uint32_t stretch_length(uint32_t count) {
    return lesser<uint32_t>(RUN_STRETCH, count - lesser<uint32_t>(count, threadIdx.x * RUN_STRETCH));
}

DEVICE uint32_t next_head(const RunMemory& memory) {
    for (uint32_t word = warp(); word < WARPS; word++) {
        uint32_t later = word == warp() ? memory.heads[word] & ~lanes_below() << 1 : memory.heads[word];
        if (later != 0) return word * WARP + lowest_bit(later);
    }
    return BLOCK;
}

// Encodes the first `count` values, and returns the length. Has barriers.
DEVICE uint32_t write_hybrid(RunMemory& memory, uint8_t* to, uint32_t count, uint32_t bits) {
    const uint32_t* mine = memory.values[threadIdx.x];
    uint32_t length = stretch_length(count), common = length > 0 ? mine[0] : NONE;
    for (uint32_t i = 1; i < length; i++)
        if (mine[i] != common) common = NONE;
    memory.common[threadIdx.x] = common;
    __syncthreads();
    bool is_head = length > 0 && (threadIdx.x == 0 || memory.common[threadIdx.x - 1] != common);
    uint32_t heads = lanes_where(is_head);
    if (lane() == 0) memory.heads[warp()] = heads;
    __syncthreads();

    uint32_t header = 0, header_bytes = 0;
    if (is_head) {
        uint32_t covered = lesser<uint32_t>(count, next_head(memory) * RUN_STRETCH) - threadIdx.x * RUN_STRETCH;
        header = common == NONE ? (covered + 7) / 8 * 2 + 1 : covered * 2;
        header_bytes = varint_bytes(header);
    }
    uint32_t body_bytes = common == NONE ? (length + 7) / 8 * bits : is_head ? (bits + 7) / 8 : 0;
    ScanResult<uint32_t> sums = block_sum(memory.sums, header_bytes + body_bytes);
    to += sums.before;
    if (is_head) to = put_varint(to, header);
    pack(to, mine, common == NONE ? length : 1, bits, body_bytes);
    return sums.total;
}

// Collects `value_of` each row that is not null. Has barriers.
template <class ValueOf> DEVICE void collect(RunMemory& memory, const Page& page, uint32_t count, ValueOf value_of) {
    if (count == page.end - page.begin) {
#pragma unroll 4
        for (uint32_t i = threadIdx.x; i < count; i += BLOCK) memory.value(i) = value_of(page.begin + i);
    } else {
        for (uint32_t first = page.begin, done = 0; done < count; first += BLOCK) {
            bool valid = page.has_value(first + threadIdx.x);
            uint32_t value = valid ? value_of(first + threadIdx.x) : 0;
            ScanResult<uint32_t> sums = block_sum<uint32_t>(memory.sums, valid);
            if (valid) memory.value(done + sums.before) = value;
            done += sums.total;
        }
    }
    __syncthreads();
}

// Returns the length. Has barriers.
DEVICE uint32_t write_levels(RunMemory& memory, const Page& page, uint32_t values, uint8_t* to) {
    uint32_t rows = page.end - page.begin;
    if (values == rows) {
        if (threadIdx.x == 0) *put_varint(to, 2 * rows) = 1;
        return varint_bytes(2 * rows) + 1;
    }
    for (uint32_t i = threadIdx.x; i < rows; i += BLOCK) memory.value(i) = page.is_valid(page.begin + i);
    __syncthreads();
    return write_hybrid(memory, to, rows, 1);
}

// Two blocks for each page: one for its levels, one for its indices or bools.
KERNEL(WriteRuns) {
    __shared__ RunMemory memory;
    const GroupPlan& planned = args.planned;
    Page page(planned.groups, blockIdx.x / 2);
    PagePlan plan = planned.plans[blockIdx.x / 2];
    uint8_t* levels = planned.out + plan.levels_at;
    uint8_t* values = planned.out + plan.values_at;
    if (blockIdx.x % 2 == 0) {
        uint32_t length = write_levels(memory, page, plan.values, levels + 4);
        if (threadIdx.x == 0) *reinterpret_cast<uint32_t*>(levels) = length, args.lengths[blockIdx.x] = 4 + length;
    } else if (plan.index_bits != 0) {
        collect(memory, page, plan.values,
                [&](uint32_t row) { return planned.places[page.first_cell + args.leaders[page.first_cell + row]]; });
        uint32_t length = write_hybrid(memory, values + 1, plan.values, plan.index_bits);
        if (threadIdx.x == 0) values[0] = plan.index_bits, args.lengths[blockIdx.x] = 1 + length;
    } else if (page.storage.kind == Kind::Bool) {
        collect(memory, page, plan.values, [&](uint32_t row) { return page.as<uint8_t>(row); });
        uint32_t length = stretch_length(plan.values);
        pack(values + threadIdx.x * (RUN_STRETCH / 8), memory.values[threadIdx.x], length, 1, (length + 7) / 8);
    }
}
