// The real kernels, compiled for the host, and three that show what the emulator catches.

#include "shim.h"

#include "../kernels.cu"

struct Rotate {
    uint32_t* out;
};
using RotateWithoutBarrier = Rotate;
using LeaveBeforeBarrier = Rotate;

// Each thread passes its number to the one above.
static void rotate(uint32_t* shared, uint32_t* out, bool with_barrier) {
    shared[(threadIdx.x + 1) % BLOCK] = threadIdx.x;
    if (with_barrier) __syncthreads();
    out[threadIdx.x] = shared[threadIdx.x];
}

KERNEL(Rotate) {
    __shared__ uint32_t shared[BLOCK];
    rotate(shared, args.out, true);
}

KERNEL(RotateWithoutBarrier) {
    __shared__ uint32_t shared[BLOCK];
    rotate(shared, args.out, false);
}

KERNEL(LeaveBeforeBarrier) {
    __shared__ uint32_t shared[BLOCK];
    if (threadIdx.x < 100) rotate(shared, args.out, true);
}
