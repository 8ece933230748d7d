// A number as the cell of a column. Mirrors number_cell in src/values/cell.rs.
#pragma once

#include "float.cuh"
#include "table.cuh"

constexpr uint32_t INTEGER_DIGITS = 20;

DEVICE bool number_cell(const Number& number, const ColumnRule& rule, const Wide* powers, int128& cell) {
    if (rule.kind == Kind::Float) return to_float(number, rule.width, powers, cell);
    bool decimal = rule.kind == Kind::Decimal;
    if (!to_scaled(number, decimal ? rule.precision : INTEGER_DIGITS, rule.scale, cell)) return false;
    return decimal || cell == cell_value(rule.kind, rule.width, uint64_t(cell) & UINT64_MAX >> (64 - 8 * rule.width));
}
