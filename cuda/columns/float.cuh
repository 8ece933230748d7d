// Correctly rounded floats. A product with 128 bits of a power of ten decides nearly every value
// (Eisel and Lemire's method); exact arithmetic settles those too near halfway between two floats.
#pragma once

#include "number.cuh"

// An unsigned integer with room for ten times 2^1075, the most that the comparison below reaches.
struct BigInteger {
    static constexpr uint32_t WORDS = 36;
    uint32_t words[WORDS];

    DEVICE explicit BigInteger(uint64_t value) : words{uint32_t(value), uint32_t(value >> 32)} {}

    DEVICE void multiply(uint32_t factor) {
        uint64_t carry = 0;
#pragma unroll 1
        for (uint32_t& word : words) {
            carry += uint64_t(word) * factor;
            word = uint32_t(carry);
            carry >>= 32;
        }
    }

    DEVICE void multiply_by_power(uint32_t base, int32_t exponent) {
        while (exponent > 0) {
            uint32_t factor = 1;
            for (; exponent > 0 && factor < 1 << 28; exponent--) factor *= base;
            multiply(factor);
        }
    }

    // Subtracts `other` unless it is larger.
    DEVICE bool take(const BigInteger& other) {
        uint32_t top = WORDS - 1;
        while (top > 0 && words[top] == other.words[top]) top--;
        if (words[top] < other.words[top]) return false;
        int64_t borrow = 0;
#pragma unroll 1
        for (uint32_t i = 0; i < WORDS; i++) {
            borrow += int64_t(words[i]) - other.words[i];
            words[i] = uint32_t(borrow);
            borrow >>= 32;
        }
        return true;
    }

    DEVICE bool is_zero() const {
#pragma unroll 1
        for (uint32_t word : words)
            if (word != 0) return false;
        return true;
    }
};

// Whether 0.digits * 10^magnitude rounds above `below` * 2^unit. Long division generates the digits of the point
// halfway to the next float, until one differs.
DEVICE_RARE bool rounds_up(Bytes digits, int32_t magnitude, uint64_t below, int32_t unit) {
    BigInteger remainder(2 * below + 1), divisor(1);
    remainder.multiply_by_power(2, unit - 1);
    remainder.multiply_by_power(10, -magnitude);
    divisor.multiply_by_power(2, 1 - unit);
    divisor.multiply_by_power(10, magnitude);
    for (DigitReader reader(digits); reader.has_more();) {
        uint32_t digit = reader.next(), halfway_digit = 0;
        remainder.multiply(10);
        while (remainder.take(divisor)) halfway_digit++;
        if (digit != halfway_digit) return digit > halfway_digit;
    }
    return remainder.is_zero() && below % 2 == 1;
}

constexpr int32_t GREATEST_FINITE_POWER = 308;

struct FloatFormat {
    int32_t fraction_bits;
    int32_t least_unit; // the exponent of the smallest float
    uint64_t infinity;
};

DEVICE FloatFormat float_format(uint32_t width) {
    return width == 4 ? FloatFormat{23, -149, 0x7f800000} : FloatFormat{52, -1074, 0x7ff0000000000000};
}

// The bits of the float nearest to a number's size; infinity if it is too large.
DEVICE uint64_t nearest_float(const Number& number, FloatFormat format, const Wide* powers) {
    bool cut = number.significant > MANTISSA_DIGITS;
    int64_t exponent = number.exponent + (cut ? number.significant - MANTISSA_DIGITS : 0);
    if (number.mantissa == 0 || exponent < LEAST_POWER) return 0;
    if (exponent > GREATEST_FINITE_POWER) return format.infinity;

    // The size is in [product, product + error) * 2^scale, and the product has 125 or 126 bits.
    int32_t shift = __clzll(number.mantissa);
    uint64_t mantissa = number.mantissa << shift;
    Wide power = powers[exponent - LEAST_POWER];
    uint128 product = (uint128(mantissa) * power.high + (uint128(mantissa) * power.low >> 64)) >> 2;
    uint128 error = 2 + (cut ? uint128(1) << (62 + shift) : 0);
    int32_t scale = (217706 * int32_t(exponent) >> 16) - 61 - shift; // 217706 / 2^16 is log2(10)

    int32_t top_bit = product >> 125 ? 125 : 124;
    int32_t unit = greater(top_bit + scale - format.fraction_bits, format.least_unit);
    int32_t dropped = unit - scale;
    if (dropped >= 128) return 0;
    uint64_t below = uint64_t(product >> dropped);
    uint64_t bits = (uint64_t(unit - format.least_unit) << format.fraction_bits) + below;
    if (bits >= format.infinity) return format.infinity;
    uint128 half = uint128(1) << (dropped - 1), rest = product & (2 * half - 1);
    if (rest > half || rest + error <= half) return bits + (rest > half);
    return bits + rounds_up(number.digits, int32_t(number.magnitude()), below, unit);
}

// Fails if the number is too large.
DEVICE bool to_float(const Number& number, uint32_t width, const Wide* powers, int128& cell) {
    FloatFormat format = float_format(width);
    uint64_t quiet = number.special == Special::NotANumber ? uint64_t(1) << (format.fraction_bits - 1) : 0;
    uint64_t bits = number.special == Special::No ? nearest_float(number, format, powers) : format.infinity | quiet;
    cell = bits | uint64_t(number.negative) << (8 * width - 1);
    return bits != format.infinity || number.special == Special::Infinite;
}

DEVICE_RARE bool is_finite_and_not_zero(Number number, const Wide* powers) {
    uint64_t bits = nearest_float(number, float_format(8), powers);
    return bits != 0 && bits != float_format(8).infinity;
}

// Whether a float64 holds it without becoming infinite or zero.
DEVICE bool is_in_float_range(const Number& number, const Wide* powers) {
    int64_t magnitude = number.magnitude();
    if (number.significant == 0 || (magnitude > -300 && (magnitude < 300 || !(number.traits & NUMBER_SCIENTIFIC))))
        return true;
    return is_finite_and_not_zero(number, powers);
}
