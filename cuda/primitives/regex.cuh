// Runs a regular expression's tables. Mirrors src/values/regex.rs and groups.rs.
#pragma once

#include "bytes.cuh"

DEVICE bool matches(const uint32_t* table, Bytes text) {
    uint32_t state = table[REGEX_START];
    for (uint32_t at = 0; at < text.length && state > REGEX_MATCHED; at++) state = table[state + table[text[at]]];
    if (state > REGEX_MATCHED) state = table[state + table[REGEX_END_CLASS]];
    return state == REGEX_MATCHED;
}

// Where a group opens or closes in the first match, or 0 if it is in none.
DEVICE_RARE uint32_t find_bound(const uint32_t* table, Bytes text, uint32_t bound) {
    uint32_t places[2][MAX_THREADS], state = table[REGEX_START], found = 0;
    places[0][0] = 0;
    for (uint32_t at = 0;; at++) {
        const uint32_t* move = table + table[state + table[at < text.length ? text[at] : REGEX_END_CLASS]];
        auto place_after = [&](uint32_t step) { return step & bound ? at : places[at & 1][step & STEP_THREAD]; };
        if (move[1] != NO_STEP) found = place_after(move[1]);
        if (move[2] == 0) return found;
        for (uint32_t i = 0; i < move[2]; i++) places[~at & 1][i] = place_after(move[3 + i]);
        state = move[0];
    }
}

DEVICE Span find_group(const uint32_t* table, Bytes text) {
    uint32_t start = find_bound(table, text, STEP_OPENS);
    return {start, find_bound(table, text, STEP_CLOSES) - start};
}
