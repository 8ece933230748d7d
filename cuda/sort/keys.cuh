// The order of rows that are held in several tables. Mirrors engine::sorting::keys.
#pragma once

#include "../primitives/hash.cuh"
#include "../shape/values.cuh"

// One cell of a row, whose number has its table's above `row_bits`.
struct KeyCell : Column {
    Kind kind;
    uint32_t row;
    const uint8_t* text;

    DEVICE KeyCell(const SortInput& sorting, uint32_t index, uint32_t number)
        : Column(sorting.tables[number >> sorting.row_bits], index, sorting.storages[index].width),
          kind(sorting.storages[index].kind), row(number & ((1u << sorting.row_bits) - 1)),
          text(sorting.tables[number >> sorting.row_bits].text) {}

    DEVICE bool is_null() const { return !is_valid(row); }
    DEVICE Bytes string() const { return bytes_at(text, as<Span>(row)); }
    DEVICE int128 number() const { return comparable(*this, kind, row); }
};

// From one of the keys on, with no regard for hashes. Nulls go last in either direction.
DEVICE_RARE int order_of_rows(SortInput sorting, uint32_t first_key, uint32_t a_row, uint32_t b_row) {
    for (uint32_t i = first_key; i < sorting.key_count; i++) {
        SortKey key = sorting.keys[i];
        KeyCell a(sorting, key.column, a_row), b(sorting, key.column, b_row);
        if (a.is_null() != b.is_null()) return a.is_null() ? 1 : -1;
        if (a.is_null()) continue;
        int order =
            a.kind == Kind::Text ? order_of_strings(a.string(), b.string()) : order_of_exact(a.number(), b.number());
        if (order != 0) return key.descending ? -order : order;
    }
    return 0;
}

DEVICE uint64_t hash_of_row(const SortInput& sorting, uint32_t row) {
    uint64_t hash = 0;
    for (uint32_t i = 0; i < sorting.key_count; i++) {
        KeyCell cell(sorting, sorting.keys[i].column, row);
        uint64_t own = cell.is_null()            ? 0
                       : cell.kind == Kind::Text ? hash_bytes(cell.string())
                                                 : hash_cell(cell.number());
        hash = hash_cell(int128(uint128(hash) << 64 | own));
    }
    return hash;
}

// A row, and two words from its keys that decide most comparisons.
struct Entry {
    uint64_t first, second;
    uint32_t row;
};

constexpr uint64_t LAST_WORD = ~uint64_t(0), SIGN = uint64_t(1) << 63;
constexpr uint32_t WORD_BYTES = 7;

// How one key becomes words.
struct KeyWords {
    uint32_t column;
    bool is_text;
    uint64_t flip;

    DEVICE KeyWords(const SortInput& sorting, uint32_t key)
        : column(sorting.keys[key].column), is_text(sorting.storages[column].kind == Kind::Text),
          flip(sorting.keys[key].descending ? LAST_WORD : 0) {}

    // A string gives seven bytes from a position, and the count of those left, up to 8. A number beyond 64 bits gives
    // the end that it passes.
    DEVICE uint64_t word(const SortInput& sorting, uint32_t row, uint32_t at) const {
        KeyCell cell(sorting, column, row);
        if (cell.is_null()) return LAST_WORD;
        if (!is_text)
            return flip ^ SIGN ^ uint64_t(greater<int128>(INT64_MIN, lesser<int128>(INT64_MAX, cell.number())));
        Bytes string = cell.string();
        return flip ^ ((string_key(string, at) & ~uint64_t(0xff)) | lesser(string.length - at, WORD_BYTES + 1));
    }

    DEVICE bool goes_on(uint64_t word) const { return is_text && uint8_t(word ^ flip) == WORD_BYTES + 1; }
    // Whether rows that agree up to and in this word have the same key.
    DEVICE bool settles(uint64_t word) const { return word != 0 && word != LAST_WORD && !goes_on(word); }
};

struct EntryComparator {
    const SortInput& sorting;
    KeyWords lead, next;

    DEVICE EntryComparator(const SortInput& sorting)
        : sorting(sorting), lead(sorting, 0), next(sorting, sorting.key_count > 1) {}

    // The second word is more of a long string, or else the next key's.
    DEVICE Entry entry(uint32_t row) const {
        if (sorting.by_hash) return {hash_of_row(sorting, row), lead.word(sorting, row, 0), row};
        uint64_t first = lead.word(sorting, row, 0);
        if (lead.goes_on(first)) return {first, lead.word(sorting, row, WORD_BYTES), row};
        return {first, lead.settles(first) ? next.word(sorting, row, 0) : 0, row};
    }

    // How many keys are the same in rows that have an entry's words.
    DEVICE uint32_t settled_keys(Entry entry) const {
        if (sorting.by_hash || lead.goes_on(entry.first)) return lead.settles(entry.second);
        return lead.settles(entry.first) ? 1 + next.settles(entry.second) : 0;
    }

    // Of entries that have the same words.
    DEVICE int order_of_ties(Entry a, Entry b) const {
        uint32_t settled = settled_keys(a);
        return settled >= sorting.key_count ? 0 : order_of_rows(sorting, settled, a.row, b.row);
    }

    // Equal rows keep their order, so no two entries tie. NONE pads a tile, and goes last.
    DEVICE bool is_less(Entry a, Entry b) const {
        if (a.first != b.first) return a.first < b.first;
        if (a.second != b.second) return a.second < b.second;
        int order = a.row == NONE || b.row == NONE ? 0 : order_of_ties(a, b);
        return order != 0 ? order < 0 : a.row < b.row;
    }
};

DEVICE Entry entry_at(const Entries& entries, uint32_t at) {
    return {entries.firsts[at], entries.seconds[at], entries.rows[at]};
}

DEVICE void put_entry(const Entries& entries, uint32_t at, Entry entry) {
    entries.firsts[at] = entry.first;
    entries.seconds[at] = entry.second;
    entries.rows[at] = entry.row;
}
