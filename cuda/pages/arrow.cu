// Columns in Arrow's layout.

#include "page.cuh"

// A block for each page. The strings' bytes are left to CopyText.
KERNEL(WriteArrow) {
    __shared__ PerWarp<uint32_t> shared;
    const GroupPlan& planned = args.planned;
    Page page(planned.groups, blockIdx.x);
    PagePlan plan = planned.plans[blockIdx.x];
    uint32_t* validity = reinterpret_cast<uint32_t*>(planned.out + plan.levels_at);
    uint32_t* words = reinterpret_cast<uint32_t*>(planned.out + plan.values_at);
    uint32_t text_done = 0;
    for (uint32_t first = page.begin; first < page.end; first += BLOCK) {
        uint32_t row = first + threadIdx.x, i = row - page.begin;
        bool valid = page.has_value(row), leads = lane() == 0 && row < page.end;
        uint32_t valid_bits = lanes_where(valid);
        if (leads) validity[i / WARP] = valid_bits;
        if (page.storage.kind == Kind::Bool) {
            uint32_t true_bits = lanes_where(valid && page.as<uint8_t>(row));
            if (leads) words[i / WARP] = true_bits;
        } else if (page.is_text()) {
            uint32_t length = valid ? page.string(row).length : 0;
            ScanResult<uint32_t> sums = block_sum(shared, length);
            if (row < page.end) words[i + 1] = plan.first_entry + text_done + sums.before + length;
            if (valid) planned.places[page.first_cell + row] = plan.entries_at + text_done + sums.before;
            text_done += sums.total;
        }
    }
    uint32_t rows = page.end - page.begin;
    if (page.is_text()) {
        if (threadIdx.x == 0 && page.number == page.first_of_chunk) words[0] = 0;
    } else if (page.storage.kind != Kind::Bool) {
        team_copy(planned.out + plan.values_at, page.cells + size_t(page.begin) * page.width, rows * page.width,
                  threadIdx.x, BLOCK);
    }
}
