// Runs a regular expression's table. Mirrors src/values/regex.rs.
#pragma once

#include "bytes.cuh"

DEVICE bool matches(const uint32_t* table, Bytes text) {
    uint32_t state = table[REGEX_START];
    for (uint32_t at = 0; at < text.length && state > REGEX_MATCHED; at++) state = table[state + table[text[at]]];
    if (state > REGEX_MATCHED) state = table[state + table[REGEX_END_CLASS]];
    return state == REGEX_MATCHED;
}
