// Turns tokens into text. Each stretch copies its own matches, with markers for what lies before it.
// The last symbols of each are the next one's window, and a scan over those windows replaces their
// markers. The rest can then all be replaced at once.

#include "../primitives/warp.cuh"

namespace inflate {

constexpr uint32_t EACH = TILE_SYMBOLS / BLOCK;
// This plus a position in the tile stands for the symbol there, which is not yet known.
constexpr uint32_t LINK = 0x100;

DEVICE bool is_link(uint32_t symbol) { return symbol - LINK < TILE_SYMBOLS; }

DEVICE uint16_t* window_before(Symbols symbols, uint32_t stretch) { return symbols.all + stretch * STRETCH_SYMBOLS; }

// What a token makes of the symbol at a position, given all the stretch's symbols before the tile.
DEVICE uint32_t follow(uint32_t token, const uint16_t* stretch, int32_t tile_start, int32_t at) {
    if (token < MARKER) return uint8_t(token);
    int32_t from = at - int32_t(token - MARKER + 1);
    return from < 0 ? MARKER + WINDOW_BYTES + from : from < tile_start ? stretch[from] : LINK + from - tile_start;
}

// A block for each stretch.
KERNEL(CopyMatches) {
    __shared__ uint16_t tile[TILE_SYMBOLS];
    uint16_t* stretch = window_before(args.symbols, blockIdx.x) + WINDOW_BYTES;
    uint32_t length = lesser<uint32_t>(STRETCH_SYMBOLS, args.symbols.text_bytes - blockIdx.x * STRETCH_SYMBOLS);
    for (uint32_t start = 0; start < length; start += TILE_SYMBOLS) {
        uint32_t own[EACH];
#pragma unroll
        for (uint32_t i = 0; i < EACH; i++) own[i] = stretch[start + i * BLOCK + threadIdx.x];
#pragma unroll
        for (uint32_t i = 0; i < EACH; i++) {
            uint32_t tokens = (lanes_where(own[i] != 0) | 1) & (lanes_below() << 1 | 1);
            own[i] = follow(from_lane(own[i], highest_bit(tokens)), stretch, start, start + i * BLOCK + threadIdx.x);
        }
        // Each turn halves every chain of links.
        for (;;) {
            bool has_link = false;
#pragma unroll
            for (uint32_t i = 0; i < EACH; i++) {
                tile[i * BLOCK + threadIdx.x] = own[i];
                has_link |= is_link(own[i]);
            }
            if (!__syncthreads_or(has_link)) break;
#pragma unroll
            for (uint32_t i = 0; i < EACH; i++)
                if (is_link(own[i])) own[i] = tile[own[i] - LINK];
            __syncthreads();
        }
#pragma unroll
        for (uint32_t i = 0; i < EACH; i++) stretch[start + i * BLOCK + threadIdx.x] = own[i];
        __syncthreads();
    }
}

// This thread's symbols of a tile, with those of a window in place of their markers.
DEVICE void replace_markers(const uint16_t* tile, const uint16_t* window, uint32_t (&own)[EACH]) {
#pragma unroll
    for (uint32_t i = 0; i < EACH; i++) own[i] = tile[i * BLOCK + threadIdx.x];
#pragma unroll
    for (uint32_t i = 0; i < EACH; i++)
        if (own[i] >= MARKER) own[i] = window[own[i] - MARKER];
}

// A block for each tile of each window that is joined. Its markers name positions in the window a step before.
KERNEL(JoinWindows) {
    constexpr uint32_t TILES = WINDOW_BYTES / TILE_SYMBOLS;
    uint32_t window = args.first + blockIdx.x / TILES * 2 * args.step;
    uint16_t* tile = window_before(args.symbols, window) + blockIdx.x % TILES * TILE_SYMBOLS;
    uint32_t own[EACH];
    replace_markers(tile, window_before(args.symbols, window - args.step), own);
#pragma unroll
    for (uint32_t i = 0; i < EACH; i++) tile[i * BLOCK + threadIdx.x] = own[i];
}

// A block for each tile. No window has a marker left.
KERNEL(WriteText) {
    uint32_t start = blockIdx.x * TILE_SYMBOLS;
    uint32_t own[EACH];
    replace_markers(args.symbols.all + WINDOW_BYTES + start, window_before(args.symbols, start / STRETCH_SYMBOLS), own);
#pragma unroll
    for (uint32_t i = 0; i < EACH; i++) {
        uint32_t at = start + i * BLOCK + threadIdx.x;
        if (at < args.symbols.text_bytes) args.text[at] = own[i];
    }
}

} // namespace inflate
