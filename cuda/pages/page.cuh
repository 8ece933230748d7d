// One column of a row group, and one page of it.
#pragma once

#include "../columns/table.cuh"
#include "../primitives/block.cuh"

struct GroupColumn : Column {
    uint32_t index;
    Storage storage;
    const uint8_t* text;
    size_t first_cell; // in the arrays that have a word for each cell

    DEVICE GroupColumn(const PagedGroup& group, uint32_t index)
        : Column(group.table, index, group.storages[index].width), index(index), storage(group.storages[index]),
          text(group.table.text), first_cell(size_t(index) * group.table.rows) {}

    DEVICE bool is_text() const { return storage.kind == Kind::Text; }
    DEVICE Bytes string(uint32_t row) const { return bytes_at(text, as<Span>(row)); }
    DEVICE int128 value(uint32_t row) const { return cell_value(storage.kind, width, bits(row)); }
};

// Pages are numbered column by column.
struct Page : GroupColumn {
    uint32_t begin, end;

    DEVICE Page(const PagedGroup& group, uint32_t number)
        : GroupColumn(group, number / group.pages), begin(number % group.pages * PAGE_ROWS),
          end(lesser<uint32_t>(group.table.rows, begin + PAGE_ROWS)) {}

    DEVICE bool has_value(uint32_t row) const { return row < end && is_valid(row); }
};
