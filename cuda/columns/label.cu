// Tells each row which input it is from, in a chunk that holds several.

#include "table.cuh"

// A thread for each row. The first input starts at 0.
KERNEL(LabelRows) {
    uint32_t index = grid_thread();
    if (index >= args.table.rows) return;
    Row& row = args.rows[index];
    uint32_t start = args.records[row.record].start;
    uint32_t input = partition_point(1, args.inputs, [&](uint32_t other) { return args.starts[other] <= start; }) - 1;
    // A fence ends each earlier input, and is no record of the user's.
    row.ordinal -= input;
    if (args.name_column == NONE) return;
    Column column(args.table, args.name_column, sizeof(Span));
    column.statuses[index] = Status::Valid;
    column.as<Span>(index) = args.names[input];
}
