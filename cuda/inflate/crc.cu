// CRC-32. The CRC of two texts is that of the first, times x for each bit of the second, plus that
// of the second. So each thread sums its own bytes, and multiplies by what follows them.

#include "../primitives/block.cuh"
#include "../primitives/bytes.cuh"

namespace inflate {

// Polynomials have their lowest power at the top.
constexpr uint32_t CRC_POLYNOMIAL = 0xedb88320, CRC_ONE = 0x80000000;
constexpr uint32_t THREAD_BYTES = SUM_BYTES / BLOCK;

DEVICE uint32_t times_x(uint32_t value) { return value >> 1 ^ (value & 1 ? CRC_POLYNOMIAL : 0); }

DEVICE uint32_t crc_product(uint32_t a, uint32_t b) {
    uint32_t product = 0;
    for (; a != 0; a <<= 1, b = times_x(b))
        if (a & CRC_ONE) product ^= b;
    return product;
}

// For each thread, x to the power of the bits that follow its own.
struct Shifts {
    uint32_t of[BLOCK];

    constexpr Shifts() : of() {
        uint32_t of_byte[256] = {};
        for (uint32_t byte = 0; byte < 256; byte++) {
            of_byte[byte] = byte;
            for (uint32_t bit = 0; bit < 8; bit++)
                of_byte[byte] = of_byte[byte] >> 1 ^ (of_byte[byte] & 1) * CRC_POLYNOMIAL;
        }
        uint32_t power = CRC_ONE;
        for (uint32_t& shift : of) {
            shift = power;
            for (uint32_t i = 0; i < THREAD_BYTES; i++) power = power >> 8 ^ of_byte[power & 255];
        }
    }
};

static __device__ constexpr Shifts SHIFTS;

DEVICE uint32_t crc_of(Bytes text, const uint32_t* of_byte) {
    uint32_t crc = ~0u, at = 0;
    for (; at + 32 <= text.length; at += 32) {
        uint32_t words[8];
        load_words(text.data + at, words);
#pragma unroll
        for (uint32_t word : words) {
            crc ^= word;
#pragma unroll
            for (uint32_t i = 0; i < 4; i++) crc = crc >> 8 ^ of_byte[crc & 255];
        }
    }
    for (; at < text.length; at++) crc = crc >> 8 ^ of_byte[(crc ^ text[at]) & 255];
    return ~crc;
}

// A block for each part, of at most SUM_BYTES. Threads take its bytes from the end.
KERNEL(SumText) {
    static_assert(BLOCK == 256, "a thread for each byte's entry");
    __shared__ uint32_t of_byte[256];
    __shared__ PerWarp<uint32_t> sums;
    uint32_t entry = threadIdx.x;
    for (uint32_t bit = 0; bit < 8; bit++) entry = times_x(entry);
    of_byte[threadIdx.x] = entry;
    __syncthreads();

    Bytes part = bytes_at(args.text, args.parts[blockIdx.x]);
    uint32_t end = part.length - lesser(part.length, threadIdx.x * THREAD_BYTES);
    uint32_t crc = crc_of(part.first(end).after(end - lesser(end, THREAD_BYTES)), of_byte);
    auto add = [](uint32_t a, uint32_t b) { return a ^ b; };
    crc = block_scan(sums, crc_product(crc, SHIFTS.of[threadIdx.x]), 0u, add).total;
    if (threadIdx.x == 0) args.crcs[blockIdx.x] = crc;
}

} // namespace inflate
