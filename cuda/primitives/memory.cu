// Copies and fills. As kernels they do not queue behind the bulk transfers on the copy engines.

#include "bytes.cuh"

// A block for each COPY_BYTES.
KERNEL(CopyBytes) {
    uint32_t at = blockIdx.x * COPY_BYTES;
    team_copy(args.to + at, args.from + at, lesser<uint32_t>(COPY_BYTES, args.length - at), threadIdx.x, BLOCK);
}

// A block for each COPY_BYTES.
KERNEL(FillWords) {
    constexpr uint32_t WORDS = COPY_BYTES / 4;
    uint32_t end = lesser(args.count, (blockIdx.x + 1) * WORDS);
    for (uint32_t i = blockIdx.x * WORDS + threadIdx.x; i < end; i += BLOCK) args.to[i] = args.value;
}

// A block for each move.
KERNEL(Gather) {
    Move move = args.moves[blockIdx.x];
    team_copy(args.to + move.to, args.from + move.from, move.length, threadIdx.x, BLOCK);
}
