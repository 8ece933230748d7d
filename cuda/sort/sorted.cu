// What is done with rows once they are in order.

#include "../primitives/block.cuh"
#include "keys.cuh"

// A block for each column of each TILE_ROWS rows. Strings stay where they are.
KERNEL(GatherSorted) {
    uint32_t index = blockIdx.x % args.to.columns, first_row = blockIdx.x / args.to.columns * TILE_ROWS;
    Column to(args.to, index, args.sorting.storages[index].width);
    uint32_t end = lesser<uint32_t>(args.to.rows, first_row + TILE_ROWS);
    for (uint32_t row = first_row + threadIdx.x; row < end; row += BLOCK) {
        KeyCell from(args.sorting, index, args.rows[row]);
        Status status = from.statuses[from.row];
        to.store(row, from.bits(from.row));
        to.statuses[row] = status;
        if (index == 0) args.texts[row] = const_cast<uint8_t*>(from.text);
    }
}

// A thread for each row.
KERNEL(FindRow) {
    uint32_t place = grid_thread();
    if (place < args.count && args.rows[place] == args.row) *args.position = place;
}

// A thread for each place.
KERNEL(PickRows) {
    if (grid_thread() < args.count) args.to[grid_thread()] = args.rows[args.places[grid_thread()]];
}

// Leaves what ListKept needs, for a thread's place among `count`. Has barriers.
DEVICE void mark_place(PerWarp<uint32_t>& shared, const Marking& marking, bool is_marked) {
    ScanResult<uint32_t> sums = block_sum<uint32_t>(shared, is_marked);
    if (grid_thread() < marking.count) marking.ranks[grid_thread()] = is_marked ? sums.before : NONE;
    Counts counts{};
    counts.of[COUNT_ROWS] = sums.total;
    if (threadIdx.x == 0) marking.tile_counts[blockIdx.x] = counts;
}

// A thread for each row. Marks the first, and those whose keys differ from the row's before.
KERNEL(MarkChanges) {
    __shared__ PerWarp<uint32_t> shared;
    uint32_t place = grid_thread();
    bool is_changed = place < args.marking.count &&
                      (place == 0 || order_of_rows(args.sorting, 0, args.rows[place - 1], args.rows[place]) != 0);
    mark_place(shared, args.marking, is_changed);
}

// A thread for each of the rows that are compared with the next.
KERNEL(MarkRepeats) {
    __shared__ PerWarp<uint32_t> shared;
    uint32_t place = grid_thread();
    bool is_repeated = false;
    if (place < args.marking.count) {
        Entry own = entry_at(args.entries, args.first + place), next = entry_at(args.entries, args.first + place + 1);
        is_repeated = own.first == next.first && own.second == next.second &&
                      EntryComparator(args.sorting).order_of_ties(own, next) == 0;
    }
    mark_place(shared, args.marking, is_repeated);
}

// A thread for each of the rows that the next repeats.
KERNEL(ListRepeats) {
    if (grid_thread() >= args.count) return;
    const uint32_t* pair = args.rows + args.positions[grid_thread()];
    KeyCell earlier(args.sorting, args.line_column, pair[0]), later(args.sorting, args.line_column, pair[1]);
    args.repeats[grid_thread()] = {earlier.as<uint64_t>(earlier.row), later.as<uint64_t>(later.row)};
}
