// What each operation on text does to one row. Mirrors expr::strings.
#pragma once

#include "../columns/cell.cuh"
#include "arena.cuh"
#include "format.cuh"

constexpr uint64_t EACH_BYTE = 0x0101010101010101, TOP_BITS = 0x80 * EACH_BYTE;

DEVICE bool starts_character(uint8_t byte) { return (byte & 0xc0) != 0x80; }

DEVICE uint32_t after_character(Bytes text, uint32_t at) {
    do at++;
    while (!starts_character(text.peek(at)));
    return at;
}

// Where a character starts, counted from 0, or the nearer end of the text.
DEVICE uint32_t offset_of(Bytes text, int128 character) {
    if (character >= text.length) return text.length;
    uint32_t wanted = uint32_t(greater<int128>(character, 0)), at = 0;
    for (; wanted >= 8 && (load_eight(text, at) & TOP_BITS) == 0; at += 8) wanted -= 8;
    for (; wanted > 0 && at < text.length; wanted--) at = after_character(text, at);
    return at;
}

DEVICE_RARE Span between(Bytes text, int128 from, int128 to) {
    uint32_t start = offset_of(text, from);
    return {start, offset_of(text, to) - start};
}

// Where a word that is not empty first stands, from a position on, or NONE.
DEVICE_RARE uint32_t find_word(Bytes text, Bytes word, uint32_t from) {
    for (uint32_t at = from; at + word.length <= text.length; at += 8) {
        uint64_t others = load_eight(text, at) ^ word[0] * EACH_BYTE;
        // This marks every byte that is 0, and perhaps a few above those.
        for (uint64_t marks = (others - EACH_BYTE) & ~others & TOP_BITS; marks != 0; marks &= marks - 1) {
            uint32_t place = at + (__ffsll(marks) - 1) / 8;
            if (place < text.length && starts_with(text.after(place), word)) return place;
        }
    }
    return NONE;
}

DEVICE Span without(Bytes text, Bytes unwanted, uint32_t ends) {
    uint32_t start = 0, end = text.length;
    while ((ends & TRIM_START) && start < end) {
        uint32_t next = after_character(text, start);
        if (find_word(unwanted, text.first(next).after(start), 0) == NONE) break;
        start = next;
    }
    while ((ends & TRIM_END) && start < end) {
        uint32_t last = end - 1;
        while (last > start && !starts_character(text[last])) last--;
        if (find_word(unwanted, text.first(end).after(last), 0) == NONE) break;
        end = last;
    }
    return {start, end - start};
}

// Parts count from 1, or back from -1. With no separator, each character is one.
DEVICE Span split_part(Bytes text, Bytes separator, int128 number) {
    if (separator.length == 0) {
        int128 index = number < 0 ? characters(text) + number : number - 1;
        return between(text, index, index + 1);
    }
    if (number < 0) {
        number += 2;
        for (uint32_t at = 0; (at = find_word(text, separator, at)) != NONE; at += separator.length) number++;
    }
    for (uint32_t start = 0; number > 0; number--) {
        uint32_t end = find_word(text, separator, start);
        if (number == 1) return {start, lesser(end, text.length) - start};
        if (end == NONE) break;
        start = end + separator.length;
    }
    return {};
}

DEVICE void put_replaced(StringWriter& out, Bytes text, Bytes old, Bytes with) {
    uint32_t from = 0;
    for (uint32_t at; old.length > 0 && (at = find_word(text, old, from)) != NONE; from = at + old.length) {
        out.put(text.first(at).after(from));
        out.put(with);
    }
    out.put(text.after(from));
}

// The bytes are ASCII.
DEVICE uint64_t ascii_in_other_case(uint64_t bytes, uint32_t first_letter) {
    uint64_t from_first = bytes + (0x80 - first_letter) * EACH_BYTE, past_last = from_first - 26 * EACH_BYTE;
    return bytes ^ (from_first & ~past_last & TOP_BITS) >> 2;
}

DEVICE uint32_t mapped(uint32_t code, const uint32_t* pairs, uint32_t count) {
    uint32_t pair = partition_point(0, count, [&](uint32_t other) { return pairs[2 * other] < code; });
    return pair < count && pairs[2 * pair] == code ? pairs[2 * pair + 1] : code;
}

DEVICE void put_character(StringWriter& out, uint32_t code) {
    uint32_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    uint64_t bytes = 0;
    for (uint32_t i = 1; i < length; i++, code >>= 6) bytes = bytes << 8 | 0x80 | (code & 0x3f);
    out.put(bytes << 8 | code | (length == 1 ? 0 : uint8_t(0xff00 >> length)), length);
}

DEVICE void put_in_other_case(StringWriter& out, Bytes text, uint32_t first_letter, const uint32_t* pairs,
                              uint32_t count) {
    for (uint32_t at = 0; at < text.length;) {
        uint64_t eight = load_eight(text, at), wide = eight & TOP_BITS;
        uint32_t length = wide == 0 ? lesser(8u, text.length - at) : (__ffsll(wide) - 1) / 8;
        if (length > 0) {
            out.put(ascii_in_other_case(eight & ~uint64_t(0) >> 8 * (8 - length), first_letter), length);
        } else {
            length = __clz(~(uint32_t(eight) << 24));
            uint32_t code = uint32_t(eight) & 0x7f >> length;
            for (uint32_t i = 1; i < length; i++) code = code << 6 | (uint32_t(eight >> 8 * i) & 0x3f);
            put_character(out, mapped(code, pairs, count));
        }
        at += length;
    }
}

DEVICE_RARE Cell parsed(const RuleTables* rules, uint32_t index, Bytes text, Cell error) {
    CellReader<false> reader{*rules, rules->columns[index], no_evidence(), 0, false, 0, 0, 0};
    if (text.length > 0) reader.read_value(text, 0);
    if (!reader.converted) return error;
    Cell cell = exact_cell(reader.cell);
    return reader.rule.kind == Kind::Float ? float_cell(cell.as_float()) : cell;
}

DEVICE_RARE Cell formatted(Strings text, uint32_t index, Cell cell, int32_t offset, Cell error) {
    const RuleTables& rules = text.arena->rules;
    FormatBuffer buffer;
    format_value(buffer, rules.columns[index], cell, offset, rules.powers);
    return made_string(text, error, [&](StringWriter& out) { out.put(buffer.text()); });
}

// No operand is null or an error.
DEVICE_RARE Cell apply_to_text(Op op, uint32_t detail, Cell a, Cell b, Cell c, Cell error, Strings text) {
    const RuleTables& rules = text.arena->rules;
    Bytes x = text(a), y = text(b);
    int128 n = b.bits;
    auto part = [&](Span span) { return text_cell({text.span(a).start + span.start, span.length}); };
    switch (op) {
    case Op::Substring: {
        int128 from = n < 0 ? characters(x) + n : n - 1;
        return part(between(x, lesser(from, from + c.bits), greater(from, from + c.bits)));
    }
    case Op::Left: return part(between(x, 0, n < 0 ? characters(x) + n : n));
    case Op::Right: return part(between(x, n < 0 ? -n : characters(x) - n, GREATEST_EXACT));
    case Op::Trim: return part(without(x, y, detail));
    case Op::SplitPart: return part(split_part(x, y, c.bits));
    case Op::StartsWith: return exact_cell(starts_with(x, y));
    case Op::EndsWith: return exact_cell(x.length >= y.length && starts_with(x.after(x.length - y.length), y));
    case Op::Contains: return exact_cell(y.length == 0 || find_word(x, y, 0) != NONE);
    case Op::Matches: return exact_cell(matches(rules.tables + detail, x));
    case Op::Extract: return part(find_group(rules.tables + detail, x));
    case Op::OffsetAtInstant:
        return exact_cell(offset_at_instant(rules.transitions, rules.columns[detail], int64_t(a.bits)));
    case Op::OffsetAtLocal: {
        int32_t offset;
        return offset_at(rules.transitions, rules.columns[detail], int64_t(a.bits), offset) ? exact_cell(offset)
                                                                                            : error;
    }
    case Op::Parse: return parsed(&rules, detail, trimmed(x), error);
    case Op::ToExact: return to_exact(a.as_float(), detail, int32_t(b.bits), rules.powers, n) ? exact_cell(n) : error;
    case Op::Narrow: return fits_float32(a.as_float(), rules.powers) ? float_cell(float(a.as_float())) : error;
    case Op::Format: return formatted(text, detail, a, int32_t(n), error);
    case Op::ChangeCase:
        return made_string(text, error, [&](StringWriter& out) {
            put_in_other_case(out, x, detail, rules.tables + uint32_t(n), uint32_t(c.bits));
        });
    case Op::Concat:
        return made_string(text, error, [&](StringWriter& out) {
            out.put(x);
            out.put(y);
        });
    default: return made_string(text, error, [&](StringWriter& out) { put_replaced(out, x, y, text(c)); });
    }
}
