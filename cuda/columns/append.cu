// Moves a chunk's rows into row groups, which take their strings with them.

#include "../primitives/block.cuh"
#include "table.cuh"

// The bytes of text in the rows before this one, once the block counts are scanned.
DEVICE uint32_t text_before(const TextLayout& layout, uint32_t row) {
    return layout.block_counts[row / BLOCK].of[COUNT_BYTES] + layout.in_block[row];
}

// A thread for each row, and one more.
KERNEL(MeasureRows) {
    __shared__ PerWarp<uint64_t> shared;
    uint32_t row = grid_thread(), bytes = 0;
    for (uint32_t i = 0; row < args.table.rows && i < args.text_column_count; i++) {
        uint32_t index = args.text_columns[i];
        args.layout.in_row[size_t(index) * args.table.capacity + row] = bytes;
        bytes += Column(args.table, index, sizeof(Span)).as<Span>(row).length;
    }
    ScanResult<uint64_t> sums = block_sum<uint64_t>(shared, bytes);
    if (row <= args.table.rows) args.layout.in_block[row] = uint32_t(sums.before);
    if (threadIdx.x == 0)
        args.layout.block_counts[blockIdx.x] = {{uint32_t(sums.total), uint32_t(sums.total >> 10), 0, 0}};
}

// One block. Finds the most rows that fit the room.
KERNEL(FindCut) {
    __shared__ PerWarp<uint32_t> shared;
    uint32_t origin = text_before(args.layout, args.first_row);
    uint32_t most = block_search(shared, args.least_rows, args.most_rows, [&](uint32_t rows) {
        uint32_t text_bytes = text_before(args.layout, args.first_row + rows) - origin;
        return uint64_t(rows) * args.fixed_row_bytes + text_bytes <= args.room;
    });
    if (threadIdx.x == 0) *args.cut = {most, text_before(args.layout, args.first_row + most) - origin};
}

// A block for each column of each BLOCK rows.
KERNEL(AppendRows) {
    uint32_t index = blockIdx.x % args.to.columns, i = blockIdx.x / args.to.columns * BLOCK + threadIdx.x;
    Storage storage = args.storages[index];
    Column from(args.from, index, storage.width), to(args.to, index, storage.width);
    uint32_t source = args.first_row + i, target = args.to.rows + i;
    if (i < args.rows) to.statuses[target] = from.statuses[source];
    if (storage.kind != Kind::Text) {
        if (i < args.rows) to.store(target, from.bits(source));
        return;
    }
    Move move{};
    if (i < args.rows) {
        Span span = from.as<Span>(source);
        uint32_t row_start =
            args.text_used + text_before(args.layout, source) - text_before(args.layout, args.first_row);
        move = {span.start, row_start + args.layout.in_row[size_t(index) * args.from.capacity + source], span.length};
        to.as<Span>(target) = {move.to, move.length};
    }
    if (args.texts == nullptr) return warp_move(args.to.text, args.from.text, move);
    uintptr_t mine = i < args.rows ? uintptr_t(args.texts[source]) : 0;
    auto source_of = [=](uint32_t owner) {
        return reinterpret_cast<const uint8_t*>(uintptr_t(from_lane(mine >> 32, owner)) << 32 |
                                                from_lane(uint32_t(mine), owner));
    };
    warp_move_each(args.to.text, source_of, move);
}
