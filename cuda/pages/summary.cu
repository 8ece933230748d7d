// What each page holds: its sizes, for the planner, and its statistics.

#include "../columns/float.cuh"
#include "page.cuh"

// A row that may be the least or greatest, with a key that nearly always decides.
struct Candidate {
    int128 key;
    uint32_t row, length;
};

DEVICE Candidate candidate(const Page& page, uint32_t row) {
    if (!page.is_text()) return {order_key(page.storage.kind, page.width, page.value(row)), row, 0};
    Bytes string = page.string(row);
    return {int128(uint128(string_key(string, 0) ^ uint64_t(1) << 63) << 64 | string_key(string, 8)), row,
            string.length};
}

// Strings are compared only as far as a bound keeps them.
DEVICE bool is_less(const Page& page, const Candidate& a, const Candidate& b) {
    if (a.key != b.key) return a.key < b.key;
    for (uint32_t at = 16; at < lesser<uint32_t>(BOUND_BYTES, greater(a.length, b.length)); at += 8) {
        uint64_t mine = string_key(page.string(a.row), at), theirs = string_key(page.string(b.row), at);
        if (mine != theirs) return mine < theirs;
    }
    return a.length < b.length;
}

DEVICE Candidate winner(const Page& page, const Candidate& a, const Candidate& b, bool least) {
    if (a.row == NONE || b.row == NONE) return a.row == NONE ? b : a;
    return (least ? is_less(page, b, a) : is_less(page, a, b)) ? b : a;
}

// The least and greatest of this thread's rows. Keys that fit a word, as nearly all numbers' do, compare faster so.
DEVICE void find_candidates(const Page& page, Candidate& least, Candidate& greatest) {
    if (page.is_text() || page.width > 8 || page.storage.kind == Kind::Unsigned) {
        for (uint32_t row = page.begin + threadIdx.x; row < page.end; row += BLOCK) {
            if (!page.is_valid(row)) continue;
            Candidate mine = candidate(page, row);
            least = winner(page, least, mine, true);
            greatest = winner(page, greatest, mine, false);
        }
        return;
    }
    int64_t low = 0, high = 0;
#pragma unroll 4
    for (uint32_t row = page.begin + threadIdx.x; row < page.end; row += BLOCK) {
        int64_t key = int64_t(order_key(page.storage.kind, page.width, page.value(row)));
        if (!page.is_valid(row)) continue;
        if (least.row == NONE || key < low) low = key, least.row = row;
        if (greatest.row == NONE || key > high) high = key, greatest.row = row;
    }
    least.key = low;
    greatest.key = high;
}

// The whole block must call it.
DEVICE void write_bound(PerWarp<Candidate>& shared, const Page& page, Candidate mine, bool least, Bound& bound) {
    uint32_t row = block_scan(shared, mine, Candidate{0, NONE, 0}, [&](Candidate a, Candidate b) {
                       return winner(page, a, b, least);
                   }).total.row;
    Bytes value = row == NONE      ? Bytes{}
                  : page.is_text() ? page.string(row)
                                   : Bytes{page.cells + size_t(row) * page.width, page.width};
    if (threadIdx.x < BOUND_BYTES) bound.bytes[threadIdx.x] = value.peek(threadIdx.x);
    if (threadIdx.x == 0) bound.length = lesser<uint32_t>(value.length, BOUND_BYTES + 1);
}

// Has barriers.
DEVICE uint32_t count_nans(PerWarp<Counts>& shared, const Page& page, int128 infinity) {
    uint32_t nans = 0;
    for (uint32_t row = page.begin + threadIdx.x; row < page.end; row += BLOCK) {
        int128 key = order_key(Kind::Float, page.width, page.value(row));
        nans += page.is_valid(row) && (key > infinity || key < -infinity);
    }
    return block_sum(shared, Counts{{nans}}).total.of[0];
}

// A block for each page.
KERNEL_OF(SummarizePages, 4) {
    __shared__ PerWarp<Counts> shared_counts;
    __shared__ PerWarp<Candidate> shared_contenders;
    Page page(args.groups, blockIdx.x);
    const Dictionaries& dictionaries = args.dictionaries;
    bool has_dictionary = dictionaries.slots && dictionaries.sizes[page.first_of_chunk] <= page.most_values;
    uint32_t values = 0, text_bytes = 0, new_values = 0, new_text_bytes = 0;
#pragma unroll 4
    for (uint32_t row = page.begin + threadIdx.x; row < page.end; row += BLOCK) {
        if (!page.is_valid(row)) continue;
        uint32_t length = page.is_text() ? page.string(row).length : 0;
        values++;
        text_bytes += length;
        if (has_dictionary) {
            uint32_t& leader = dictionaries.leaders[page.first_cell + row];
            leader = page.slots(dictionaries)[leader];
            if (leader == row) new_values++, new_text_bytes += length;
        }
    }
    Candidate least{0, NONE, 0}, greatest = least;
    if (args.wants_bounds) find_candidates(page, least, greatest);
    // A NaN's key lies beyond infinity's.
    int128 infinity = float_format(page.width).infinity;
    bool has_nan =
        __syncthreads_or(page.storage.kind == Kind::Float && (greatest.key > infinity || least.key < -infinity));
    uint32_t nans = has_nan ? count_nans(shared_counts, page, infinity) : 0;
    Counts total = block_sum(shared_counts, Counts{{values, text_bytes, new_values, new_text_bytes}}).total;
    PageSummary& summary = args.summaries[blockIdx.x];
    write_bound(shared_contenders, page, least, true, summary.min);
    write_bound(shared_contenders, page, greatest, false, summary.max);
    if (threadIdx.x != 0) return;
    summary.values = total.of[0], summary.text_bytes = total.of[1];
    summary.new_values = total.of[2], summary.new_text_bytes = total.of[3];
    summary.has_dictionary = has_dictionary, summary.nans = nans;
}
