// Runs a kernel on the host, a block at a time and a fiber for each thread.
//
// Each thread runs as far as it can before the next starts, and each warp as far as it can before
// the next warp. That is as unfair as the hardware is allowed to be, so a missing barrier gives wrong
// results in one direction or the other. The caller keeps launches from overlapping.

// The fortified longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE
#include "shim.h"

#include <setjmp.h>
#include <ucontext.h>

Index threadIdx, blockIdx, gridDim;
extern char __start_emulated_shared[], __stop_emulated_shared[];

namespace emulator {
namespace {

constexpr uint32_t MAX_THREADS = 256, LANES = 32;

enum class Waiting { Nothing, Warp, Block, Launch };

struct Fiber {
    jmp_buf place;
    Waiting waiting;
    bool started;
    alignas(16) char stack[60 << 10];
};

Fiber fibers[MAX_THREADS];
jmp_buf scheduler;
const Kernel* kernels;
const Kernel* running;
const void* arguments;
uint32_t offered[LANES], exchanged[LANES];
bool voting, voted, backwards;

void resume(uint32_t thread);

// A lane hands over to the next one itself, which halves the switches. The last returns to the scheduler.
void wait_for(Waiting what) {
    Fiber& fiber = fibers[threadIdx.x];
    fiber.waiting = what;
    if (_setjmp(fiber.place) != 0) return;
    if (threadIdx.x % LANES == (backwards ? 0 : LANES - 1)) _longjmp(scheduler, 1);
    resume(backwards ? threadIdx.x - 1 : threadIdx.x + 1);
}

void fiber_main() {
    for (;;) {
        running->run(arguments);
        wait_for(Waiting::Launch);
    }
}

// Never returns. ucontext only starts a fiber: switching with it would cost a system call each time.
void resume(uint32_t thread) {
    threadIdx.x = thread;
    Fiber& fiber = fibers[thread];
    if (fiber.started) _longjmp(fiber.place, 1);
    fiber.started = true;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = fiber.stack;
    context.uc_stack.ss_size = sizeof fiber.stack;
    context.uc_link = nullptr;
    makecontext(&context, fiber_main, 0);
    setcontext(&context);
}

// What all the threads wait for, or Nothing if they differ.
Waiting agreed(uint32_t first, uint32_t count) {
    for (uint32_t i = 1; i < count; i++)
        if (fibers[first + i].waiting != fibers[first].waiting) return Waiting::Nothing;
    return fibers[first].waiting;
}

uint32_t in_order(uint32_t i, uint32_t count) { return backwards ? count - 1 - i : i; }

void run_lanes(uint32_t first) {
    if (_setjmp(scheduler) == 0) resume(first + in_order(0, LANES));
}

void run_warp(uint32_t first) {
    do {
        memcpy(exchanged, offered, sizeof offered);
        run_lanes(first);
    } while (agreed(first, LANES) == Waiting::Warp);
}

bool run_block() {
    memset(__start_emulated_shared, 0xa5, __stop_emulated_shared - __start_emulated_shared);
    uint32_t warps = running->threads / LANES;
    do {
        voted = voting;
        voting = false;
        for (uint32_t i = 0; i < warps; i++) run_warp(in_order(i, warps) * LANES);
    } while (agreed(0, running->threads) == Waiting::Block);
    return agreed(0, running->threads) == Waiting::Launch;
}

} // namespace

Kernel::Kernel(const char* name, uint32_t threads, size_t argument_bytes, void (*run)(const void*))
    : name(name), threads(threads), argument_bytes(argument_bytes), run(run), next(kernels) {
    kernels = this;
}

const uint32_t* exchange(uint32_t value) {
    offered[threadIdx.x % LANES] = value;
    wait_for(Waiting::Warp);
    return exchanged;
}

bool barrier(bool vote) {
    voting |= vote;
    wait_for(Waiting::Block);
    return voted;
}

// Returns null, or what went wrong.
extern "C" const char* csvgpu_emulate(const char* name, uint32_t blocks, uint32_t threads, const void* args,
                                      size_t bytes, bool is_backwards) {
    running = kernels;
    while (running && strcmp(running->name, name) != 0) running = running->next;
    if (!running) return "there is no such kernel";
    if (running->threads != threads || running->argument_bytes != bytes)
        return "the launch does not match the kernel's block or argument";
    arguments = args;
    backwards = is_backwards;
    gridDim.x = blocks;
    for (uint32_t i = 0; i < blocks; i++) {
        blockIdx.x = in_order(i, blocks);
        if (run_block()) continue;
        for (Fiber& fiber : fibers) fiber.started = false;
        return "some threads missed a barrier, shuffle or vote that others waited at";
    }
    return nullptr;
}

} // namespace emulator
