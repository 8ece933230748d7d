// The fewest decimal digits that read back as a float, by Giulietti's Schubfach method.
#pragma once

#include "../columns/float.cuh"

// digits times 10 to the power of exponent. The digits do not end in 0, unless they are 0.
struct Digits {
    uint64_t digits;
    int32_t exponent;

    DEVICE bool operator==(Digits other) const { return digits == other.digits && exponent == other.exponent; }
};

// The greatest power of ten whose leading 128 bits are all that it has.
constexpr int32_t LAST_EXACT_POWER = 55;

// The top word of a product, which is made odd if any bit that matters was dropped.
DEVICE uint64_t scaled_to_odd(uint128 power, uint64_t value) {
    uint128 product = uint128(uint64_t(power >> 64)) * value + (uint128(uint64_t(power)) * value >> 64);
    return uint64_t(product >> 64) | (uint64_t(product) > 1);
}

DEVICE Digits without_zeros(uint64_t digits, int32_t exponent) {
    for (; digits % 10 == 0; digits /= 10) exponent++;
    return {digits, exponent};
}

// Of the size of a finite value, which a float of this width holds.
DEVICE_RARE Digits shortest(double value, uint32_t width, const Wide* powers) {
    if (value == 0) return {0, 0};
    FloatFormat format = float_format(width);
    uint64_t bits = width == 4 ? __float_as_uint(float(fabs(value))) : __double_as_longlong(fabs(value));
    uint64_t hidden = uint64_t(1) << format.fraction_bits, fraction = bits % hidden;
    int32_t biased = int32_t(bits >> format.fraction_bits);
    uint64_t significand = biased == 0 ? fraction : hidden | fraction;
    int32_t unit = format.least_unit + greater(biased - 1, 0);

    // The float below a power of two is nearer than the one above. The constants are logarithms: of 2 and of 4/3
    // to base 10, over 2^22, and of 10 to base 2, over 2^19.
    bool is_lopsided = fraction == 0 && biased > 1;
    int32_t exponent = (unit * 1262611 - (is_lopsided ? 524031 : 0)) >> 22;
    int32_t shift = unit + (-exponent * 1741647 >> 19) + 1;
    uint128 power = uint128(widened(powers[-exponent - LEAST_POWER])) + (exponent > 0 || -exponent > LAST_EXACT_POWER);

    // In quarters of the last digit. The ends belong to an even float, to which halfway cases round.
    uint64_t middle = scaled_to_odd(power, 4 * significand << shift);
    uint64_t low = scaled_to_odd(power, (4 * significand - 2 + is_lopsided) << shift) + significand % 2;
    uint64_t high = scaled_to_odd(power, (4 * significand + 2) << shift) - significand % 2;
    uint64_t below = middle / 4, tens = below / 10;
    bool is_up_inside = 40 * tens + 40 <= high;
    if (below >= 10 && (low <= 40 * tens) != is_up_inside) return without_zeros(tens + is_up_inside, exponent + 1);
    is_up_inside = 4 * below + 4 <= high;
    if ((low <= 4 * below) != is_up_inside) return without_zeros(below + is_up_inside, exponent);
    uint64_t half = 4 * below + 2;
    return without_zeros(below + (middle > half || (middle == half && below % 2 == 1)), exponent);
}
