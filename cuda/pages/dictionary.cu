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

DEVICE Inserted insert(const Dictionaries& dictionaries, const GroupColumn& column, uint32_t row) {
    if (column.is_text() && column.string(row).length > MAX_DICTIONARY_STRING) return Inserted::Refused;
    uint32_t* slots = dictionaries.slots + size_t(column.index) * dictionaries.slot_count;
    uint32_t hash = hash_of(column, row);
    for (uint32_t probe = 0; probe < dictionaries.slot_count; probe++) {
        uint32_t slot = (hash + probe * (probe + 1) / 2) & (dictionaries.slot_count - 1);
        // A stale read does no harm: a slot keeps its value, and only changes to an earlier row of it.
        uint32_t holder = slots[slot];
        if (holder == NONE) holder = atomicCAS(&slots[slot], NONE, row);
        if (holder != NONE && !are_equal(column, row, holder)) continue;
        if (holder != NONE && row < holder) atomicMin(&slots[slot], row);
        dictionaries.leaders[column.first_cell + row] = slot;
        return holder == NONE ? Inserted::New : Inserted::Known;
    }
    return Inserted::Refused;
}

// A block for each column of each TILE_ROWS rows from `first_row`. Slots start as NONE and sizes as zero.
KERNEL(InsertValues) {
    const Table& table = args.group.table;
    GroupColumn column(args.group, blockIdx.x % table.columns);
    uint32_t first = args.first_row + blockIdx.x / table.columns * TILE_ROWS, added = 0;
    uint32_t* size = &args.dictionaries.sizes[column.index];
    bool is_open = *static_cast<volatile uint32_t*>(size) <= args.dictionaries.limit,
         refused = column.storage.kind == Kind::Bool;
    for (uint32_t row = first + threadIdx.x;
         is_open && !refused && row < lesser<uint32_t>(table.rows, first + TILE_ROWS); row += BLOCK) {
        Inserted inserted = column.is_valid(row) ? insert(args.dictionaries, column, row) : Inserted::Known;
        added += inserted == Inserted::New;
        refused = inserted == Inserted::Refused;
    }
    added = warp_sum(added);
    if (lanes_where(refused) != 0 && lane() == 0) atomicMax(size, args.dictionaries.limit + 1);
    if (added != 0 && lane() == 0) atomicAdd(size, added);
}
