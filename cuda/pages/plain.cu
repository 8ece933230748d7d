// PLAIN values: those of a data page, or those that a page adds to its dictionary.

#include "page.cuh"

// `to` is aligned to the width, if that is 4 or 8.
DEVICE void put_plain(uint8_t* to, int128 value, Storage storage) {
    if (storage.big_endian) {
        for (uint32_t i = storage.plain_width; i > 0; i--, value >>= 8) to[i - 1] = uint8_t(value);
    } else if (storage.plain_width == 8) {
        *reinterpret_cast<uint64_t*>(to) = uint64_t(value);
    } else {
        *reinterpret_cast<uint32_t*>(to) = uint32_t(value);
    }
}

// A block for each page. The bytes of a data page's strings, which have no bound, are left to CopyText.
KERNEL(WritePlain) {
    __shared__ PerWarp<uint64_t> shared;
    const GroupPlan& planned = args.planned;
    Page page(planned.groups, blockIdx.x);
    if (page.storage.kind == Kind::Bool) return;
    PagePlan plan = planned.plans[blockIdx.x];
    bool is_dictionary = plan.index_bits != 0;
    if (is_dictionary && plan.new_values == 0) return;
    if (!is_dictionary && !page.is_text() && plan.values == page.end - page.begin) {
        // Every row has a value of one width, so no scan is needed to place it.
        for (uint32_t i = threadIdx.x; i < plan.values; i += BLOCK)
            put_plain(planned.out + plan.values_at + i * page.storage.plain_width, page.value(page.begin + i),
                      page.storage);
        return;
    }
    // The entry's number in the high half, and its position in the low.
    uint64_t done = uint64_t(plan.first_entry) << 32 | (is_dictionary ? plan.entries_at : plan.values_at);
    for (uint32_t first = page.begin; first < page.end; first += BLOCK) {
        uint32_t row = first + threadIdx.x;
        bool writes = page.has_value(row) && (!is_dictionary || args.leaders[page.first_cell + row] == row);
        if (!__syncthreads_or(writes)) continue;
        Span span = writes && page.is_text() ? page.as<Span>(row) : Span{};
        ScanResult<uint64_t> sums =
            block_sum<uint64_t>(shared, writes ? uint64_t(1) << 32 | (page.storage.plain_width + span.length) : 0);
        uint32_t entry = (done + sums.before) >> 32, at = uint32_t(done + sums.before);
        done += sums.total;
        if (writes && page.is_text()) {
            for (uint32_t i = 0; i < 4; i++) planned.out[at++] = uint8_t(span.length >> 8 * i);
        } else if (writes) {
            put_plain(planned.out + at, page.value(row), page.storage);
        }
        if (writes && (is_dictionary || page.is_text()))
            planned.places[page.first_cell + row] = is_dictionary ? entry : at;
        if (is_dictionary && page.is_text()) warp_move(planned.out, page.text, {span.start, at, span.length});
    }
}

// For each text column of each page, `page_blocks` blocks, which take BLOCK rows each.
KERNEL(CopyText) {
    const GroupPlan& planned = args.planned;
    uint32_t column = args.text_columns[blockIdx.x % args.text_column_count];
    uint32_t block = blockIdx.x / args.text_column_count;
    Page page(planned.groups, column * planned.groups.pages + block / args.page_blocks);
    if (planned.plans[page.number].index_bits != 0) return;
    uint32_t row = page.begin + block % args.page_blocks * BLOCK + threadIdx.x;
    Span span = row < page.end ? page.as<Span>(row) : Span{};
    warp_move(planned.out, page.text,
              {span.start, span.length > 0 ? planned.places[page.first_cell + row] : 0, span.length});
}
