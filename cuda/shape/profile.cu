// Reduces each page to its moments, and feeds the columns' sketches. Mirrors stats::sketches and cpu::shape::profile.

#include "../pages/page.cuh"
#include "../primitives/hash.cuh"
#include "values.cuh"

DEVICE uint32_t level_of(uint64_t row) { return __clzll(mixed((row + 1) * MIX_STEP)); }

// A plain read nearly always shows that there is nothing to add. One that is stale costs only an atomic.
DEVICE void add_to_sketch(const DeviceSketches& sketches, uint32_t column, uint64_t hash) {
    uint32_t* rank = sketches.registers + (size_t(column) << REGISTER_BITS) + (hash >> (64 - REGISTER_BITS));
    uint32_t mine = __clzll(hash << REGISTER_BITS | 1 << (REGISTER_BITS - 1)) + 1;
    if (*rank < mine) atomicMax(rank, mine);

    unsigned long long *few = reinterpret_cast<unsigned long long*>(sketches.few) + size_t(column) * FEW_SLOTS,
                       mark = greater<uint64_t>(hash, 1);
    const volatile uint32_t& count = sketches.few_counts[column];
    for (uint32_t at = mark % FEW_SLOTS; few[at] != mark && count <= FEW_VALUES; at = (at + 1) % FEW_SLOTS) {
        unsigned long long old = atomicCAS(few + at, 0, mark);
        if (old == 0) atomicAdd(sketches.few_counts + column, 1);
        if (old == 0 || old == mark) return;
    }
}

// A string's characters are counted once, and kept in `lengths`.
DEVICE int128 measure(const ProfileInput& profiled, const Page& page, uint32_t row) {
    return page.is_text() ? profiled.lengths[page.first_cell + row] : comparable(page, page.storage.kind, row);
}

struct Totals {
    int128 min, max, high_sum, low_sum;
};

DEVICE Totals operator+(Totals a, Totals b) {
    return {lesser(a.min, b.min), greater(a.max, b.max), a.high_sum + b.high_sum, a.low_sum + b.low_sum};
}
DEVICE Wide narrowed(int128 value) { return {uint64_t(value), uint64_t(value >> 64)}; }

// A block for each page. Squares are taken about the page's own mean, so that they lose nothing to it.
KERNEL_OF(MeasurePages, 3) {
    __shared__ PerWarp<Totals> shared_totals;
    __shared__ PerWarp<uint64_t> shared_counts;
    __shared__ PerWarp<double> shared_sums;
    const ProfileInput& profiled = args.profiled;
    Page page(profiled.group, blockIdx.x);
    const Totals none{GREATEST_EXACT, -GREATEST_EXACT, 0, 0};
    Totals totals = none;
    uint64_t counts = 0;
    for (uint32_t row = page.begin + threadIdx.x; row < page.end; row += BLOCK) {
        if (!page.is_valid(row)) continue;
        if (page.is_text()) profiled.lengths[page.first_cell + row] = characters(page.string(row));
        int128 key = measure(profiled, page, row);
        add_to_sketch(args.sketches, page.index, page.is_text() ? hash_bytes(page.string(row)) : hash_cell(key));
        totals = totals + Totals{key, key, key >> 64, uint64_t(key)};
        counts += packed_count(COUNT_ROWS, 1) +
                  packed_count(COUNT_LISTED, level_of(profiled.first_row + row) >= profiled.levels[page.index]);
    }
    totals = block_scan(shared_totals, totals, none, [](Totals a, Totals b) { return a + b; }).total;
    Counts counted = unpacked(block_sum(shared_counts, counts).total);

    auto sum_of = [&](auto term) {
        double sum = 0;
        for (uint32_t row = page.begin + threadIdx.x; row < page.end; row += BLOCK) {
            if (!page.is_valid(row)) continue;
            bool is_float = page.storage.kind == Kind::Float;
            sum += term(is_float ? load_cell(page, Kind::Float, row).as_float()
                                 : size_to_float(uint128(measure(profiled, page, row)) - totals.min));
        }
        return block_sum(shared_sums, sum).total;
    };
    double sum = sum_of([](double x) { return x; }), mean = sum / counted.of[COUNT_ROWS];
    double squares = sum_of([&](double x) { return (x - mean) * (x - mean); });
    if (threadIdx.x != 0) return;
    args.moments[blockIdx.x] = {narrowed(totals.min),
                                narrowed(totals.max),
                                narrowed(totals.high_sum),
                                narrowed(totals.low_sum),
                                sum,
                                squares,
                                counted.of[COUNT_LISTED]};
}

// A block for each page. The order inside a page's part of the sample does not matter.
KERNEL(SamplePages) {
    __shared__ uint32_t next;
    const ProfileInput& profiled = args.profiled;
    Page page(profiled.group, blockIdx.x);
    if (threadIdx.x == 0) next = args.starts[blockIdx.x];
    __syncthreads();
    for (uint32_t row = page.begin + threadIdx.x; row < page.end; row += BLOCK) {
        uint32_t level = level_of(profiled.first_row + row);
        if (level < profiled.levels[page.index] || !page.is_valid(row)) continue;
        int128 key = measure(profiled, page, row);
        if (page.storage.kind == Kind::Decimal) key = float_key(float_cell(to_float(key)));
        if (page.storage.kind == Kind::Unsigned) key ^= uint64_t(1) << 63;
        args.sample[atomicAdd(&next, 1)] = {uint32_t(key), uint32_t(key >> 32), level};
    }
}
