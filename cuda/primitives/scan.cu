// The middle step of count, allocate, write.

#include "block.cuh"

// One block. Replaces each tile's counts by the sum of those before it, and appends the total.
KERNEL(ScanCounts) {
    __shared__ PerWarp<Counts> shared;
    ThreadRange share = thread_range(args.length);
    Counts mine{};
    for (uint32_t i = share.begin; i < share.end; i++) mine = mine + args.counts[i];
    ScanResult<Counts> sums = block_sum(shared, mine);
    for (uint32_t i = share.begin; i < share.end; i++) {
        Counts own = args.counts[i];
        args.counts[i] = sums.before;
        sums.before = sums.before + own;
    }
    if (threadIdx.x == 0) args.counts[args.length] = sums.total;
}
