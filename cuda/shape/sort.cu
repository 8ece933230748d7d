// Sorts a row group's row numbers. Tiles are sorted in shared memory, and then merged in pairs.

#include "../pages/page.cuh"
#include "values.cuh"

// A row, and a key from its first sort column that decides most comparisons.
struct Entry {
    uint64_t key;
    uint32_t row;
};

constexpr uint64_t LAST_KEY = ~uint64_t(0), SIGN = uint64_t(1) << 63;

// Mirrors cpu::shape::sort.
struct Sorter {
    const Sorting& sorting;
    GroupColumn first;
    uint64_t flip;

    DEVICE Sorter(const Sorting& sorting)
        : sorting(sorting), first(sorting.group, sorting.keys[0].column),
          flip(sorting.keys[0].descending ? LAST_KEY : 0) {}

    // A string gives seven bytes and its length, up to 8. A number beyond 64 bits gives the end that it passes.
    DEVICE uint64_t key(uint32_t row) const {
        if (!first.is_valid(row)) return LAST_KEY;
        if (first.is_text())
            return flip ^ ((string_key(first.string(row), 0) & ~uint64_t(0xff)) | lesser(first.string(row).length, 8u));
        int128 value = comparable(first, first.storage.kind, row);
        return flip ^ SIGN ^ uint64_t(greater<int128>(INT64_MIN, lesser<int128>(INT64_MAX, value)));
    }

    // Whether rows with this key have the same first column.
    DEVICE bool is_exact(uint64_t key) const {
        return key != 0 && key != LAST_KEY && (!first.is_text() || uint8_t(key ^ flip) < 8);
    }

    // Equal rows keep their order, so no two entries tie. NONE pads a tile, and goes last.
    DEVICE bool is_less(Entry a, Entry b) const {
        if (a.key != b.key) return a.key < b.key;
        for (uint32_t i = is_exact(a.key); i < sorting.key_count && a.row != NONE && b.row != NONE; i++) {
            GroupColumn column(sorting.group, sorting.keys[i].column);
            if (column.is_valid(a.row) != column.is_valid(b.row)) return column.is_valid(a.row);
            if (!column.is_valid(a.row)) continue;
            Kind kind = column.storage.kind;
            int order = column.is_text()
                            ? order_of_strings(column.string(a.row), column.string(b.row))
                            : order_of_exact(comparable(column, kind, a.row), comparable(column, kind, b.row));
            if (order != 0) return (order < 0) != sorting.keys[i].descending;
        }
        return a.row < b.row;
    }
};

DEVICE Entry entry_at(const Entries& entries, uint32_t at) { return {entries.keys[at], entries.rows[at]}; }
DEVICE void put_entry(const Entries& entries, uint32_t at, Entry entry) {
    entries.keys[at] = entry.key, entries.rows[at] = entry.row;
}

// Each word of an entry has an array of its own, so consecutive entries are on consecutive banks.
struct SharedTile {
    uint32_t high[TILE_ROWS], low[TILE_ROWS], rows[TILE_ROWS];

    DEVICE Entry get(uint32_t at) const { return {uint64_t(high[at]) << 32 | low[at], rows[at]}; }
    DEVICE void put(uint32_t at, Entry entry) {
        high[at] = uint32_t(entry.key >> 32), low[at] = uint32_t(entry.key), rows[at] = entry.row;
    }
};

// A block for each TILE_ROWS rows, which a bitonic network sorts.
KERNEL_OF(SortTiles, 4) {
    __shared__ SharedTile tile;
    Sorter sorter(args.sorting);
    uint32_t first = blockIdx.x * TILE_ROWS, count = lesser<uint32_t>(TILE_ROWS, args.sorting.group.table.rows - first);
    for (uint32_t i = threadIdx.x; i < TILE_ROWS; i += BLOCK)
        tile.put(i, i < count ? Entry{sorter.key(first + i), first + i} : Entry{LAST_KEY, NONE});
    __syncthreads();
    for (uint32_t run = 2; run <= TILE_ROWS && run < 2 * count; run *= 2) {
        for (uint32_t stride = run / 2; stride > 0; stride /= 2) {
            for (uint32_t pair = threadIdx.x; pair < TILE_ROWS / 2; pair += BLOCK) {
                // At short strides the lower ends of a warp's pairs share half the banks, so half the lanes start at
                // the upper.
                uint32_t lower = 2 * pair - pair % stride,
                         mine = stride < WARP && lane() >= WARP / 2 ? lower + stride : lower;
                Entry own = tile.get(mine), other = tile.get(mine ^ stride);
                bool wants_less = (mine == lower) == ((lower & run) == 0);
                if (sorter.is_less(other, own) == wants_less) tile.put(mine, other), tile.put(mine ^ stride, own);
            }
            __syncthreads();
        }
    }
    for (uint32_t i = threadIdx.x; i < count; i += BLOCK) put_entry(args.to, first + i, tile.get(i));
}

// A block for each TILE_ROWS rows. A thread finds by bisection where its share of a merged run starts in the two
// halves.
KERNEL_OF(MergeRuns, 4) {
    constexpr uint32_t SHARE = TILE_ROWS / BLOCK;
    uint32_t rows = args.sorting.group.table.rows, first = grid_thread() * SHARE;
    if (first >= rows) return;
    Sorter sorter(args.sorting);
    uint32_t begin = first - first % (2 * args.run), middle = lesser(rows, begin + args.run),
             end = lesser(rows, middle + args.run);
    // The places in the two halves add up to this.
    uint32_t sum = first + middle, left = greater(begin + end, sum) - end, high = lesser(first, middle);
    while (left < high) {
        uint32_t probe = (left + high) / 2;
        if (sorter.is_less(entry_at(args.from, probe), entry_at(args.from, sum - 1 - probe)))
            left = probe + 1;
        else
            high = probe;
    }
    for (uint32_t at = first, right = sum - left; at < lesser(end, first + SHARE); at++) {
        bool takes_left =
            right == end || (left < middle && sorter.is_less(entry_at(args.from, left), entry_at(args.from, right)));
        put_entry(args.to, at, entry_at(args.from, takes_left ? left++ : right++));
    }
}
