// Exact arithmetic on 128 bits, and the calendar. Mirrors expr::operations.
#pragma once

#include "values.cuh"

// Returns whether the product's size fits 127 bits.
DEVICE bool multiply(int128 a, int128 b, int128& product) {
    uint128 large = greater(magnitude(a), magnitude(b)), small = lesser(magnitude(a), magnitude(b));
    uint128 low = uint128(uint64_t(large)) * uint64_t(small), high = (large >> 64) * uint64_t(small) + (low >> 64);
    uint128 size = high << 64 | uint64_t(low);
    product = int128((a < 0) != (b < 0) ? -size : size);
    return small >> 64 == 0 && high >> 63 == 0;
}

DEVICE_RARE uint128 wide_quotient(uint128 a, uint128 b) { return a / b; }
DEVICE uint128 quotient(uint128 a, uint128 b) {
    return (a | b) >> 64 == 0 ? uint64_t(a) / uint64_t(b) : wide_quotient(a, b);
}
DEVICE int128 with_sign_of(int128 sign, uint128 size) { return int128(sign < 0 ? -size : size); }
DEVICE int128 divide_down(int128 a, int128 b) {
    return with_sign_of(a, quotient(magnitude(a) + (a < 0 ? b - 1 : 0), b));
}

DEVICE uint32_t leading_zeros(uint128 bits) {
    return bits >> 64 ? __clzll(uint64_t(bits >> 64)) : 64 + __clzll(uint64_t(bits));
}

DEVICE double float_quotient(uint128 size, uint128 divisor) {
    if ((size | divisor) >> 53 == 0) return double(uint64_t(size)) / double(uint64_t(divisor));
    uint32_t size_shift = leading_zeros(size) - 1, divisor_shift = leading_zeros(divisor) - 1;
    uint64_t bits = 0;
    size <<= size_shift, divisor <<= divisor_shift;
#pragma unroll 1
    for (uint32_t i = 0; i < 64; i++) {
        bool goes = size >= divisor;
        size = (size - (goes ? divisor : 0)) << 1, bits = bits << 1 | goes;
    }
    return double(bits | (size != 0)) * __longlong_as_double(int64_t(1023 - 63 + divisor_shift - size_shift) << 52);
}

DEVICE int64_t civil(Op part, int64_t days) {
    int64_t cycle = int64_t(divide_down(days + 719468, 146097));
    uint32_t day = uint32_t(days + 719468 - cycle * 146097);
    uint32_t year = (4 * day + 3) / 146097 * 100 + (4 * ((4 * day + 3) % 146097 / 4) + 3) / 1461;
    uint32_t in_year = day - (365 * year + year / 4 - year / 100), month = (5 * in_year + 2) / 153;
    return part == Op::Year    ? 400 * cycle + year + (month >= 10)
           : part == Op::Month ? (month + 2) % 12 + 1
                               : in_year - (153 * month + 2) / 5 + 1;
}

// The first day of the period of `months` months that contains the given day.
DEVICE_RARE int64_t month_start(int64_t days, int64_t months) {
    while ((civil(Op::Month, days) - 1) % months != 0) days -= civil(Op::Day, days);
    return days - civil(Op::Day, days) + 1;
}
