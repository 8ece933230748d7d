// What each operation does to one row. Mirrors expr::operations.
#pragma once

#include "random.cuh"
#include "strings.cuh"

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

// The library's functions reduce any argument exactly, which the intrinsics do not.
DEVICE_RARE double transcendental(Op op, double x, double y) {
    double sine, cosine;
    switch (op) {
    case Op::Exp: return exp(x);
    case Op::Ln: return log(x);
    case Op::Pow: return pow(x, y);
    case Op::Asin: return asin(x);
    case Op::Atan2: return atan2(x, y);
    default: sincos(x, &sine, &cosine); return op == Op::Sin ? sine : cosine;
    }
}

DEVICE double rounded(double value, double up, double down) {
    double scaled = value * up / down;
    if (fabs(scaled) >= WHOLE_FLOATS) return value;
    double excess = up > 1 ? fma(value, up, -scaled) : fma(down, -scaled, value);
    bool is_under_half = fabs(scaled - trunc(scaled)) == 0.5 && excess * scaled < 0;
    return (is_under_half ? trunc(scaled) : round(scaled)) * down / up;
}

DEVICE Cell constant_cell(const Value& constant) { return {widened(constant.bits), constant.status}; }

DEVICE bool is_among(Cell cell, const Value* items, uint32_t count, bool is_text, const Strings& text) {
    auto order_of = [&](uint32_t index) {
        Cell item = constant_cell(items[index]);
        return is_text ? order_of_strings(text(item), text(cell)) : order_of_exact(item.bits, cell.bits);
    };
    uint32_t found = partition_point(0, count, [&](uint32_t index) { return order_of(index) < 0; });
    return found < count && order_of(found) == 0;
}

// The first overflow, else a null, else a.
DEVICE Cell unknown(Cell a, Cell b, Cell c) {
    if (a.status == Status::Mismatch) return a;
    if (b.status == Status::Mismatch) return b;
    if (c.status == Status::Mismatch) return c;
    return b.status == Status::Null || c.status == Status::Null ? null_cell() : a;
}

// The result of the instruction at `place`, which comes before Load.
DEVICE Cell apply(uint32_t place, const Instruction& instruction, Cell a, Cell b, Cell c, uint64_t record,
                  const Value* constants, const Strings& text) {
    Op op = instruction.op;
    if (op < Op::And && (a.status != Status::Valid || b.status != Status::Valid || c.status != Status::Valid))
        return unknown(a, b, c);
    Cell overflow{place, Status::Mismatch};
    if (op >= Op::Substring && op < Op::And) return apply_to_text(op, instruction.detail, a, b, c, overflow, text);
    auto accepts = [&](int order) { return exact_cell(instruction.detail >> (order + 1) & 1); };
    int128 m = a.bits, n = b.bits, result;
    double x = a.as_float(), y = b.as_float();
    switch (op) {
    case Op::Add:
        result = int128(uint128(m) + n);
        return ((result ^ m) & (result ^ n)) < 0 ? overflow : exact_cell(result);
    case Op::Subtract:
        result = int128(uint128(m) - n);
        return ((m ^ n) & (result ^ m)) < 0 ? overflow : exact_cell(result);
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
    case Op::Round: return float_cell(rounded(x, y, c.as_float()));
    case Op::Floor: return float_cell(floor(x));
    case Op::Ceil: return float_cell(ceil(x));
    case Op::Sqrt: return float_cell(sqrt(x));
    case Op::Compare: return accepts(order_of_exact(m, n));
    case Op::CompareFloats: return accepts(order_of(float_key(a), float_key(b)));
    case Op::CompareTexts: return accepts(order_of_strings(text(a), text(b)));
    case Op::Among: return exact_cell(is_among(a, constants + uint32_t(n), uint32_t(c.bits), instruction.detail, text));
    case Op::Rank: {
        auto is_reached = [&](uint32_t index) { return constant_cell(constants[uint32_t(n) + index]).bits <= m; };
        return exact_cell(partition_point(0, uint32_t(c.bits), is_reached));
    }
    case Op::Like: return exact_cell(is_like(text(a), text(b), instruction.detail));
    case Op::Length: return exact_cell(characters(text(a)));
    case Op::Year:
    case Op::Month:
    case Op::Day: return exact_cell(civil(op, int64_t(m)));
    case Op::Random: return float_cell(uniform(uint64_t(m), record));
    case Op::MonthStart: return exact_cell(month_start(int64_t(m), int64_t(n)));
    case Op::And:
    case Op::Or: return a.is(op == Op::Or) || b.is(op == Op::Or) ? exact_cell(op == Op::Or) : unknown(a, b, c);
    case Op::IsNull: return a.status == Status::Mismatch ? a : exact_cell(a.status == Status::Null);
    case Op::Choose: return a.status == Status::Mismatch ? a : a.is(true) ? b : c;
    case Op::Coalesce: return a.status == Status::Null ? b : a;
    case Op::Try: return a.status == Status::Mismatch && b.status != Status::Mismatch ? null_cell() : a;
    default: return float_cell(transcendental(op, x, y));
    }
}
