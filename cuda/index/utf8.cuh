// UTF-8, checked a byte at a time from its neighbours, so that no thread waits for another.
#pragma once

#include "../primitives/bytes.cuh"

DEVICE bool is_continuation(uint8_t byte) { return (byte & 0xc0) == 0x80; }

// How many bytes a first byte claims.
DEVICE uint32_t claimed_length(uint8_t first) { return first < 0xc0 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4; }

// For a byte that is not ASCII. A first byte answers for its whole character, so a continuation
// need only be claimed by one.
DEVICE bool is_valid_utf8_at(Bytes text, uint32_t at) {
    uint8_t byte = text[at];
    if (is_continuation(byte)) {
        for (uint32_t back = 1; back <= 3 && back <= at; back++)
            if (!is_continuation(text[at - back])) return claimed_length(text[at - back]) > back;
        return false;
    }
    for (uint32_t i = 1; i < claimed_length(byte); i++)
        if (!is_continuation(text.peek(at + i))) return false;
    uint8_t second = text[at + 1];
    bool overlong = byte < 0xc2 || (byte == 0xe0 && second < 0xa0) || (byte == 0xf0 && second < 0x90);
    bool surrogate = byte == 0xed && second >= 0xa0;
    bool too_large = byte > 0xf4 || (byte == 0xf4 && second >= 0x90);
    return !(overlong || surrogate || too_large);
}
