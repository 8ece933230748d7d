// Sorts rows' numbers. Tiles are sorted in shared memory, and then merged in pairs.

#include "keys.cuh"

struct SharedTile {
    uint64_t firsts[TILE_ROWS], seconds[TILE_ROWS];
    uint32_t rows[TILE_ROWS];

    DEVICE Entries entries() { return {firsts, seconds, rows}; }
};

// Converts an index over all the tables' rows to a row number.
DEVICE uint32_t row_number(const SortTiles& args, uint32_t place) {
    auto has_begun = [&](uint32_t table) { return args.rows_before[table] <= place; };
    uint32_t table = partition_point(1, args.table_count, has_begun) - 1;
    return table << args.sorting.row_bits | (place - args.rows_before[table]);
}

// A block for each TILE_ROWS rows, which a bitonic network sorts.
KERNEL_OF(SortTiles, 4) {
    __shared__ SharedTile shared;
    Entries tile = shared.entries();
    EntryComparator sorter(args.sorting);
    uint32_t first = blockIdx.x * TILE_ROWS, count = lesser<uint32_t>(TILE_ROWS, args.sorting.rows - first);
    for (uint32_t i = threadIdx.x; i < TILE_ROWS; i += BLOCK)
        put_entry(tile, i, i < count ? sorter.entry(row_number(args, first + i)) : Entry{LAST_WORD, LAST_WORD, NONE});
    __syncthreads();
    for (uint32_t run = 2; run <= TILE_ROWS && run < 2 * count; run *= 2) {
        for (uint32_t stride = run / 2; stride > 0; stride /= 2) {
            for (uint32_t pair = threadIdx.x; pair < TILE_ROWS / 2; pair += BLOCK) {
                uint32_t lower = 2 * pair - (pair & (stride - 1));
                Entry low = entry_at(tile, lower), high = entry_at(tile, lower + stride);
                if (sorter.is_less(high, low) != ((lower & run) == 0)) continue;
                put_entry(tile, lower, high);
                put_entry(tile, lower + stride, low);
            }
            __syncthreads();
        }
    }
    for (uint32_t i = threadIdx.x; i < count; i += BLOCK) put_entry(args.to, first + i, entry_at(tile, i));
}

// Two sorted runs, one after the other.
struct RunPair {
    uint32_t begin, middle, end;

    // The position in the first run after a given number of entries have been merged.
    DEVICE uint32_t left_after(const EntryComparator& sorter, const Entries& entries, uint32_t merged) const {
        uint32_t low = begin + merged - lesser(merged, end - middle), high = lesser(begin + merged, middle);
        return partition_point(low, high, [&](uint32_t left) {
            uint32_t rival = middle + (merged - 1 - (left - begin));
            return sorter.is_less(entry_at(entries, left), entry_at(entries, rival));
        });
    }
};

// The pair of runs that a tile's entries come from.
DEVICE RunPair pair_of(const MergePass& merging, uint32_t tile) {
    uint32_t rows = merging.sorting.rows, begin = tile * TILE_ROWS & ~(2 * merging.run - 1);
    uint32_t middle = lesser(rows, begin + merging.run);
    return {begin, middle, lesser(rows, middle + merging.run)};
}

// A thread for each TILE_ROWS rows. Finds where that tile of the merged entries starts in its first run.
KERNEL(SplitRuns) {
    const MergePass& merging = args.merging;
    uint32_t tile = grid_thread();
    if (uint64_t(tile) * TILE_ROWS >= merging.sorting.rows) return;
    RunPair runs = pair_of(merging, tile);
    merging.splits[tile] =
        runs.left_after(EntryComparator(merging.sorting), merging.from, tile * TILE_ROWS - runs.begin);
}

// A block for each TILE_ROWS rows. It brings its part of both runs into shared memory, where each thread merges a few.
KERNEL_OF(MergeRuns, 4) {
    constexpr uint32_t SHARE = TILE_ROWS / BLOCK;
    __shared__ SharedTile shared;
    __shared__ uint16_t sources[TILE_ROWS];
    const MergePass& merging = args.merging;
    Entries tile = shared.entries();
    RunPair runs = pair_of(merging, blockIdx.x);
    uint32_t first = blockIdx.x * TILE_ROWS, count = lesser<uint32_t>(TILE_ROWS, runs.end - first);
    uint32_t left = merging.splits[blockIdx.x], right = runs.middle + (first - left);
    uint32_t from_left = (first + count == runs.end ? runs.middle : merging.splits[blockIdx.x + 1]) - left;
    for (uint32_t i = threadIdx.x; i < count; i += BLOCK)
        put_entry(tile, i, entry_at(merging.from, i < from_left ? left + i : right + (i - from_left)));
    __syncthreads();

    EntryComparator sorter(merging.sorting);
    uint32_t mine = lesser(count, threadIdx.x * SHARE);
    left = RunPair{0, from_left, count}.left_after(sorter, tile, mine);
    right = from_left + (mine - left);
    for (uint32_t at = mine; at < lesser(count, mine + SHARE); at++) {
        bool takes_left =
            right == count || (left < from_left && sorter.is_less(entry_at(tile, left), entry_at(tile, right)));
        sources[at] = takes_left ? left++ : right++;
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < count; i += BLOCK) put_entry(args.to, first + i, entry_at(tile, sources[i]));
}
