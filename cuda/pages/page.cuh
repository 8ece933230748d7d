// One column of some row groups, and one page of it.
#pragma once

#include "../columns/table.cuh"
#include "../primitives/block.cuh"

struct GroupColumn : Column {
    uint32_t index;
    Storage storage;
    const uint8_t* text;
    size_t first_cell; // in the arrays that have a word for each cell

    DEVICE GroupColumn(const PagedGroups& groups, uint32_t index)
        : Column(groups.table, index, groups.storages[index].width), index(index), storage(groups.storages[index]),
          text(groups.table.text), first_cell(size_t(index) * groups.table.rows) {}

    DEVICE bool is_text() const { return storage.kind == Kind::Text; }
    DEVICE Bytes string(uint32_t row) const { return bytes_at(text, as<Span>(row)); }
    DEVICE int128 value(uint32_t row) const { return cell_value(storage.kind, width, bits(row)); }
};

// Pages are numbered column by column.
struct Page : GroupColumn, PageRows {
    uint32_t number;
    uint32_t first_of_chunk; // the number of the first page that has its column and its row group

    DEVICE Page(const PagedGroups& groups, uint32_t number)
        : GroupColumn(groups, number / groups.pages), PageRows(groups.page_rows[number % groups.pages]), number(number),
          first_of_chunk(index * groups.pages + first_page) {}

    DEVICE bool has_value(uint32_t row) const { return row < end && is_valid(row); }
    DEVICE uint32_t* slots(const Dictionaries& all) const {
        return all.slots + size_t(index) * all.column_slots + first_slot;
    }
};
