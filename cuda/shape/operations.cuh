// What each operation does to one row. Mirrors expr::operations.
#pragma once

#include "random.cuh"
#include "values.cuh"

// Tells whether the product's size fits 127 bits.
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

DEVICE uint32_t after_character(Bytes text, uint32_t at) {
    do at++;
    while ((text.peek(at) & 0xc0) == 0x80);
    return at;
}

DEVICE bool is_like(Bytes text, Bytes pattern, uint32_t escape) {
    for (uint32_t at = 0, step = 0, from = 0, resume = NONE;;) {
        bool is_escaped = step + 1 < pattern.length && pattern[step] == escape;
        step += is_escaped;
        bool has_step = step < pattern.length;
        uint8_t wanted = pattern.peek(step), wildcard = is_escaped ? 0 : wanted;
        if (wildcard == '%' && step + 1 == pattern.length) return true;
        if (wildcard == '%')
            from = at, resume = ++step;
        else if (at == text.length)
            return !has_step;
        else if (wildcard == '_')
            at = after_character(text, at), step++;
        else if (has_step && wanted == text[at])
            at++, step++;
        else if (resume == NONE)
            return false;
        else
            at = from = after_character(text, from), step = resume;
    }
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

// The library's functions reduce any argument exactly, which the intrinsics do not.
DEVICE_RARE double transcendental(Op op, double x, double y) {
    double sine, cosine;
    switch (op) {
    case Op::Exp: return exp(x);
    case Op::Ln: return log(x);
    case Op::Pow: return pow(x, y);
    case Op::Asin: return asin(x);
    case Op::Atan2: return atan2(x, y);
    default: return sincos(x, &sine, &cosine), op == Op::Sin ? sine : cosine;
    }
}

// Where strings are: literals follow a chunk's own text.
struct Strings {
    const uint8_t* text;
    uint32_t literals_at;

    DEVICE Span span(Cell cell) const {
        return {uint32_t(cell.bits) + (cell.bits >> 64 == 0 ? literals_at : 0), uint32_t(cell.bits >> 32)};
    }
    DEVICE Bytes operator()(Cell cell) const { return bytes_at(text, span(cell)); }
};

DEVICE Cell constant_cell(const Value& constant) { return {widened(constant.bits), constant.status}; }

DEVICE bool is_among(Cell cell, const Value* items, uint32_t count, bool is_text, Strings text) {
    for (uint32_t low = 0, high = count; low < high;) {
        uint32_t middle = (low + high) / 2;
        Cell item = constant_cell(items[middle]);
        int order = is_text ? order_of_strings(text(item), text(cell)) : order_of_exact(item.bits, cell.bits);
        if (order == 0) return true;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

// The first overflow, else a null, else a.
DEVICE Cell unknown(Cell a, Cell b, Cell c) {
    if (a.status == Status::Mismatch) return a;
    if (b.status == Status::Mismatch) return b;
    if (c.status == Status::Mismatch) return c;
    return b.status == Status::Null || c.status == Status::Null ? null_cell() : a;
}

// The result of the instruction at `place`, which neither loads, stores nor requires.
DEVICE Cell apply(uint32_t place, const Instruction& instruction, Cell a, Cell b, Cell c, uint64_t record,
                  const Value* constants, Strings text) {
    Op op = instruction.op;
    if (op < Op::And && (a.status != Status::Valid || b.status != Status::Valid || c.status != Status::Valid))
        return unknown(a, b, c);
    Cell overflow{place, Status::Mismatch};
    auto accepts = [&](int order) { return exact_cell(instruction.detail >> (order + 1) & 1); };
    int128 m = a.bits, n = b.bits, result;
    double x = a.as_float(), y = b.as_float();
    switch (op) {
    case Op::Add:
        return result = int128(uint128(m) + n), ((result ^ m) & (result ^ n)) < 0 ? overflow : exact_cell(result);
    case Op::Subtract:
        return result = int128(uint128(m) - n), ((m ^ n) & (result ^ m)) < 0 ? overflow : exact_cell(result);
    case Op::Multiply: return multiply(m, n, result) ? exact_cell(result) : overflow;
    case Op::Remainder:
        return n == 0 ? null_cell()
                      : exact_cell(with_sign_of(m, magnitude(m) - quotient(magnitude(m), magnitude(n)) * magnitude(n)));
    case Op::Rescale: return exact_cell(multiply(m, n, result) ? result : with_sign_of(m, GREATEST_EXACT));
    case Op::DivideDown: return exact_cell(divide_down(m, n));
    case Op::DivideToNearest: return exact_cell(with_sign_of(m, quotient(magnitude(m) + uint128(n) / 2, n)));
    case Op::Fit: return n <= m && m <= c.bits ? a : overflow;
    case Op::ToFloat: return float_cell((m < 0 ? -1 : 1) * float_quotient(magnitude(m), n));
    case Op::FloatAdd: return float_cell(x + y);
    case Op::FloatSubtract: return float_cell(x - y);
    case Op::FloatMultiply: return float_cell(x * y);
    case Op::FloatDivide: return y == 0 ? null_cell() : float_cell(x / y);
    case Op::FloatRemainder: return y == 0 ? null_cell() : float_cell(fmod(x, y));
    case Op::FloatAbs: return float_cell(fabs(x));
    case Op::Round:
        return x = x * y / c.as_float(), fabs(x) < WHOLE_FLOATS ? float_cell(round(x) * c.as_float() / y) : a;
    case Op::Floor: return float_cell(floor(x));
    case Op::Ceil: return float_cell(ceil(x));
    case Op::Sqrt: return float_cell(sqrt(x));
    case Op::Compare: return accepts(order_of_exact(m, n));
    case Op::CompareFloats: return accepts(order_of(float_key(a), float_key(b)));
    case Op::CompareTexts: return accepts(order_of_strings(text(a), text(b)));
    case Op::Among: return exact_cell(is_among(a, constants + uint32_t(n), uint32_t(c.bits), instruction.detail, text));
    case Op::Like: return exact_cell(is_like(text(a), text(b), instruction.detail));
    case Op::Length: return exact_cell(characters(text(a)));
    case Op::Year:
    case Op::Month:
    case Op::Day: return exact_cell(civil(op, int64_t(m)));
    case Op::Random: return float_cell(uniform(uint64_t(m), record));
    case Op::And:
    case Op::Or: return a.is(op == Op::Or) || b.is(op == Op::Or) ? exact_cell(op == Op::Or) : unknown(a, b, c);
    case Op::IsNull: return a.status == Status::Mismatch ? a : exact_cell(a.status == Status::Null);
    case Op::Choose: return a.status == Status::Mismatch ? a : a.is(true) ? b : c;
    case Op::Coalesce: return a.status == Status::Null ? b : a;
    default: return float_cell(transcendental(op, x, y));
    }
}
