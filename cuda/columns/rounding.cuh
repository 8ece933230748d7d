// Whether a number comes back from a float64. Mirrors src/values/rounding.rs.
#pragma once

#include "float.cuh"

constexpr int64_t LEAST_SAFE_MAGNITUDE = -300, QUICK_PLACES = 32;
constexpr uint32_t SHORTEST_DIGITS = 17, EXACT_DIGITS = 767;
constexpr uint64_t HIDDEN_BIT = uint64_t(1) << 52;

// A float in units of a number's last digit.
struct ScaledFloat {
    int32_t difference; // of its whole part from the number's digits; only 0 and -1 are exact
    int32_t fraction;   // -1, 0 or 1, as that compares with a half
    bool has_fraction;
};

// The float is `significand` times two to `unit`, and the number is `digits` over ten to `places`.
DEVICE ScaledFloat scaled_quickly(uint64_t significand, int32_t unit, uint64_t digits, int32_t places) {
    uint128 numerator = significand;
    for (int32_t left = places; left > 0; left -= left >= 8 ? 8 : 1) numerator *= left >= 8 ? 390625 : 5;
    int32_t dropped = greater(-(unit + places), 0);
    numerator <<= greater(unit + places, 0);
    uint128 one = uint128(1) << dropped, whole = numerator >> dropped, twice = 2 * (numerator & (one - 1));
    return {whole == digits ? 0 : whole + 1 == digits ? -1 : 1, (twice > one) - (twice < one), twice != 0};
}

// Long division generates the float's digits beside the number's first `count`.
DEVICE_RARE ScaledFloat scaled_exactly(uint64_t significand, int32_t unit, Bytes digits, uint32_t count,
                                       int32_t magnitude) {
    BigInteger remainder(significand), divisor(1);
    remainder.multiply_by_power(2, unit);
    remainder.multiply_by_power(10, -magnitude);
    divisor.multiply_by_power(2, -unit);
    divisor.multiply_by_power(10, magnitude);
    int32_t difference = 0;
    for (DigitReader reader(digits); count > 0; count--) {
        difference = 10 * difference - int32_t(reader.next());
        remainder.multiply(10);
        while (remainder.take(divisor)) difference++;
        if (difference < -1 || difference > 1) return {1, 0, false};
    }
    bool has_fraction = !remainder.is_zero();
    remainder.multiply(2);
    return {difference, !remainder.take(divisor) ? -1 : !remainder.is_zero(), has_fraction};
}

DEVICE bool may_be_rounded(const Number& number) {
    bool is_short_integer = number.exponent == 0 && number.mantissa <= uint64_t(1) << 53;
    bool is_tiny = number.significant > 0 && number.magnitude() < LEAST_SAFE_MAGNITUDE;
    return (number.significant > SAFE_DIGITS && !is_short_integer) || is_tiny;
}

// For a number that may be rounded: whether the nearest float64, written with as many digits, is another number.
// Zeros at the end do not count.
DEVICE_RARE bool is_rounded(Number number, const Wide* powers) {
    uint64_t bits = nearest_float(number, float_format(8), powers);
    if (bits == 0 || bits == float_format(8).infinity) return true;
    uint32_t digits = number.significant;
    uint64_t mantissa = number.mantissa;
    for (uint32_t at = number.digits.length - 1; number.digits[at] == '0' || !is_digit(number.digits[at]); at--)
        if (number.digits[at] == '0') digits--, mantissa /= 10;
    int64_t exponent = number.magnitude() - digits;
    if (digits <= SAFE_DIGITS && number.magnitude() >= LEAST_SAFE_MAGNITUDE) return false;
    if (digits > EXACT_DIGITS) return true;

    uint64_t significand = bits < HIDDEN_BIT ? bits : bits % HIDDEN_BIT | HIDDEN_BIT;
    int32_t unit = greater(int32_t(bits / HIDDEN_BIT), 1) - 1075;
    ScaledFloat scaled = number.significant <= MANTISSA_DIGITS && exponent >= -QUICK_PLACES && exponent <= 0
                             ? scaled_quickly(significand, unit, mantissa, int32_t(-exponent))
                             : scaled_exactly(significand, unit, number.digits, digits, int32_t(number.magnitude()));
    // The float below a power of two is the nearer one, so its shortest digits may have to be rounded up.
    bool is_shortest = significand == HIDDEN_BIT && digits <= SHORTEST_DIGITS && scaled.has_fraction;
    bool rounds_down = scaled.difference == 0 && scaled.fraction <= 0;
    bool rounds_up = scaled.difference == -1 && (scaled.fraction >= 0 || is_shortest);
    return !rounds_down && !rounds_up;
}
