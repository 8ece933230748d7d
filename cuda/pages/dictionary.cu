// Finds, for each value, the first row that has it. Entries are later numbered in that order, so the
// dictionary does not depend on which thread won which slot.

#include "page.cuh"

DEVICE uint64_t mixed(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

DEVICE uint32_t hash_of(const GroupColumn& column, uint32_t row) {
    if (!column.is_text()) return mixed(mixed(0, uint64_t(column.bits(row))), uint64_t(column.bits(row) >> 64)) >> 32;
    Bytes string = column.string(row);
    uint64_t hash = mixed(0, string.length);
    for (uint32_t at = 0; at < string.length; at += 8) hash = mixed(hash, load_eight(string, at));
    return mixed(hash, 0) >> 32;
}

// Floats are compared by their bits.
DEVICE bool are_equal(const GroupColumn& column, uint32_t row, uint32_t other) {
    if (!column.is_text()) return column.bits(row) == column.bits(other);
    Bytes a = column.string(row), b = column.string(other);
    if (a.length != b.length) return false;
    for (uint32_t at = 0; at < a.length; at += 8)
        if (load_eight(a, at) != load_eight(b, at)) return false;
    return true;
}

enum class Inserted { Known, New, Refused };

DEVICE Inserted insert(const Dictionaries& dictionaries, const Page& page, uint32_t row) {
    if (page.is_text() && page.string(row).length > MAX_DICTIONARY_STRING) return Inserted::Refused;
    uint32_t* slots = page.slots(dictionaries);
    uint32_t hash = hash_of(page, row);
    for (uint32_t probe = 0; probe < page.slot_count; probe++) {
        uint32_t slot = (hash + probe * (probe + 1) / 2) & (page.slot_count - 1);
        // A stale read does no harm: a slot keeps its value, and only changes to an earlier row of it.
        uint32_t holder = slots[slot];
        if (holder == NONE) holder = atomicCAS(&slots[slot], NONE, row);
        if (holder != NONE && !are_equal(page, row, holder)) continue;
        if (holder != NONE && row < holder) atomicMin(&slots[slot], row);
        dictionaries.leaders[page.first_cell + row] = slot;
        return holder == NONE ? Inserted::New : Inserted::Known;
    }
    return Inserted::Refused;
}

// A block for each column of each page's first `page_tiles` tiles. Slots start as NONE and sizes as zero.
KERNEL(InsertValues) {
    uint32_t columns = args.groups.table.columns, tile = blockIdx.x / columns, added = 0;
    Page page(args.groups, blockIdx.x % columns * args.groups.pages + tile / args.page_tiles);
    uint32_t first = page.begin + tile % args.page_tiles * TILE_ROWS;
    bool is_seed = page.number == page.first_of_chunk && first == page.begin;
    if (is_seed != args.is_seeding) return;
    uint32_t* size = &args.dictionaries.sizes[page.first_of_chunk];
    bool is_open = *static_cast<volatile uint32_t*>(size) <= page.most_values,
         refused = page.storage.kind == Kind::Bool;
    for (uint32_t row = first + threadIdx.x; is_open && !refused && row < lesser<uint32_t>(page.end, first + TILE_ROWS);
         row += BLOCK) {
        Inserted inserted = page.is_valid(row) ? insert(args.dictionaries, page, row) : Inserted::Known;
        added += inserted == Inserted::New;
        refused = inserted == Inserted::Refused;
    }
    added = warp_sum(added);
    if (lanes_where(refused) != 0 && lane() == 0) atomicMax(size, page.most_values + 1);
    if (added != 0 && lane() == 0) atomicAdd(size, added);
}
